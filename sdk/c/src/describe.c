// Tells the host what is in the manifest's tables. No call runs this.
#include "wire.h"

typedef corral_plugin_definitions_description_t description;

static sdk_option_bool_t hint(corral_hint said) {
    return (sdk_option_bool_t){said != CORRAL_UNSAID, said == CORRAL_YES};
}

// The bit of each grant is the place of its kind in the contract.
static corral_plugin_definitions_permission_kind_t first_kind(unsigned grants) {
    return (corral_plugin_definitions_permission_kind_t)__builtin_ctz(grants);
}

static corral_plugin_definitions_list_tool_definition_t tools(void) {
    corral_plugin_definitions_list_tool_definition_t all = {0};
    EACH (tool, corral_manifest.tools, name) {
        const corral_json *output = tool->output ? corral_object_schema(tool->output, false) : NULL;
        corral_plugin_definitions_tool_definition_t definition = {
            .name = wire_cstr(tool->name),
            .title = wire_optional(tool->title),
            .description = wire_optional(tool->description),
            .input_schema = wire_json(corral_object_schema(tool->input, true)),
            .output_schema = OPTIONAL_JSON(output),
            .hints = {hint(tool->read_only), hint(tool->destructive), hint(tool->idempotent),
                      hint(tool->open_world)},
            .meta = {tool->meta != NULL, wire_cstr(tool->meta)},
        };
        for (unsigned left = tool->needs; left; left &= left - 1)
            *PUSH(definition.needs) = first_kind(left);
        *PUSH(all) = definition;
    }
    return all;
}

static corral_plugin_definitions_list_prompt_definition_t prompts(void) {
    corral_plugin_definitions_list_prompt_definition_t all = {0};
    EACH (prompt, corral_manifest.prompts, name) {
        corral_plugin_definitions_prompt_definition_t definition = {
            .name = wire_cstr(prompt->name),
            .title = wire_optional(prompt->title),
            .description = wire_optional(prompt->description),
        };
        EACH (argument, prompt->arguments, name) {
            *PUSH(definition.arguments) = (corral_plugin_definitions_prompt_argument_t){
                .name = wire_cstr(argument->name),
                .title = wire_optional(argument->title),
                .description = wire_optional(argument->description),
                .required = !argument->optional,
            };
        }
        *PUSH(all) = definition;
    }
    return all;
}

static void add_scheme(sdk_list_string_t *prefixes, const char *uri) {
    size_t length = strcspn(uri, ":");
    if (uri[length]) length += strncmp(uri + length, "://", 3) == 0 ? 3 : 1;
    const char *prefix = corral_copy((corral_str){uri, length}).ptr;
    for (size_t at = 0; at < prefixes->len; at++) {
        if (corral_equals(from_wire(prefixes->ptr[at]), prefix)) return;
    }
    *PUSH(*prefixes) = wire_cstr(prefix);
}

static void describe_resources(description *plugin) {
    const char *const *prefixes = corral_manifest.uri_prefixes;
    for (const char *const *it = prefixes; it && *it; it++)
        *PUSH(plugin->uri_prefixes) = wire_cstr(*it);
    EACH (resource, corral_manifest.resources, uri) {
        if (!prefixes) add_scheme(&plugin->uri_prefixes, resource->uri);
        if (!is_template(resource)) continue;
        *PUSH(plugin->templates) = (corral_plugin_definitions_resource_template_t){
            .uri_template = wire_cstr(resource->uri),
            .name = wire_cstr(resource->name ? resource->name : resource->uri),
            .title = wire_optional(resource->title),
            .description = wire_optional(resource->description),
            .mime_type = wire_optional(resource->mime_type),
        };
    }
}

void exports_corral_plugin_manifest_describe(description *ret) {
    *ret = (description){
        .name = wire_cstr(corral_manifest.name),
        .version = wire_cstr(corral_manifest.version),
        .title = wire_optional(corral_manifest.title),
        .summary = wire_optional(corral_manifest.summary),
        .website_url = wire_optional(corral_manifest.website_url),
        .tools = tools(),
        .prompts = prompts(),
    };
    describe_resources(ret);
    EACH (setting, corral_manifest.settings, name) {
        const corral_json *fallback = corral_default_of(setting);
        *PUSH(ret->settings) = (corral_plugin_definitions_setting_t){
            .name = wire_cstr(setting->name),
            .description = wire_cstr(setting->description),
            .schema = wire_json(corral_field_schema(setting, true)),
            .default_value = OPTIONAL_JSON(fallback),
            .required = corral_is_required(setting),
        };
    }
    EACH (permission, corral_manifest.permissions, kind) {
        *PUSH(ret->permissions) = (corral_plugin_definitions_permission_request_t){
            .kind = first_kind(permission->kind),
            .target = wire_optional(permission->target),
            .reason = wire_cstr(permission->reason),
        };
    }
}

// The tables are constant, so `dynamic = true` gives the same lists.

bool exports_corral_plugin_listings_list_tools(
    corral_plugin_types_context_t *ctx, exports_corral_plugin_listings_list_tool_definition_t *ret,
    corral_plugin_types_failure_t *err) {
    (void)ctx, (void)err;
    corral_plugin_definitions_list_tool_definition_t all = tools();
    *ret = (exports_corral_plugin_listings_list_tool_definition_t){all.ptr, all.len};
    return true;
}

bool exports_corral_plugin_listings_list_prompts(
    corral_plugin_types_context_t *ctx,
    exports_corral_plugin_listings_list_prompt_definition_t *ret,
    corral_plugin_types_failure_t *err) {
    (void)ctx, (void)err;
    corral_plugin_definitions_list_prompt_definition_t all = prompts();
    *ret = (exports_corral_plugin_listings_list_prompt_definition_t){all.ptr, all.len};
    return true;
}
