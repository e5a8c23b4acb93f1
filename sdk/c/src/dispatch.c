// Takes each request to its handler, and the handler's result back.
#include "wire.h"

#include <stdio.h>
#include <stdlib.h>

typedef corral_plugin_types_context_t context;
typedef corral_plugin_types_failure_t failure;

static call_state begin(const context *ctx, const corral_json *arguments) {
    corral_json *scopes = corral_json_array();
    for (size_t at = 0; at < ctx->scopes.len; at++) {
        corral_json_push(scopes, corral_json_str(from_wire(ctx->scopes.ptr[at])));
    }
    corral_call call = {
        .arguments = arguments,
        .user = from_wire(ctx->user),
        .client = from_wire(ctx->client),
        .client_version = from_wire(ctx->client_version),
        .scopes = scopes,
        .meta = ctx->meta.is_some ? corral_json_parse(from_wire(ctx->meta.val)) : NULL,
        .state = from_optional_bytes(ctx->state),
    };
    return (call_state){.call = call, .context = ctx};
}

static const corral_json *object_of(sdk_list_tuple2_string_string_t pairs) {
    corral_json *object = corral_json_object();
    for (size_t at = 0; at < pairs.len; at++) {
        corral_json_add(object, from_wire(pairs.ptr[at].f0),
                        corral_json_str(from_wire(pairs.ptr[at].f1)));
    }
    return object;
}

static bool refuse(corral_status error, failure *err) {
    // The error kinds are in the contract's order, and those with a message share its place.
    *err = (failure){.tag = (uint8_t)error->kind, .val.failed = wire_str(error->message)};
    if (error->kind == CORRAL_MISSING_CAPABILITY)
        err->val.missing_capability = (uint8_t)error->missing;
    return false;
}

static bool run(corral_handler *handler, call_state *state, failure *err) {
    if (!handler) return refuse(corral_fail("the plugin's table gives this no `run`"), err);
    // Each fresh instance would otherwise repeat the same numbers.
    srand((unsigned)wasi_random_random_get_random_u64());
    corral_status error = handler(&state->call);
    // A plugin never exits, so nothing else would.
    (void)fflush(NULL);
    return error ? refuse(error, err) : true;
}

bool exports_corral_plugin_tools_call_tool(context *ctx, sdk_string_t *name,
                                           sdk_string_t *arguments,
                                           exports_corral_plugin_tools_tool_outcome_t *ret,
                                           failure *err) {
    const corral_tool *tool = NULL;
    EACH (it, corral_manifest.tools, name) {
        if (!tool && corral_equals(from_wire(*name), it->name)) tool = it;
    }
    if (!tool) return refuse(corral_not_found("there is no tool `%s`", from_wire(*name).ptr), err);
    const corral_json *parsed = corral_json_parse(from_wire(*arguments));
    if (!parsed) return refuse(corral_invalid_argument("the arguments are nested too deeply"), err);
    call_state state = begin(ctx, corral_with_defaults(parsed, tool->input));
    if (!run(tool->run, &state, err)) return false;
    if (state.asked.questions.len) {
        ret->tag = EXPORTS_CORRAL_PLUGIN_TOOLS_TOOL_OUTCOME_INPUT_REQUIRED;
        ret->val.input_required = state.asked;
        return true;
    }
    ret->tag = EXPORTS_CORRAL_PLUGIN_TOOLS_TOOL_OUTCOME_COMPLETE;
    ret->val.complete = (exports_corral_plugin_tools_tool_result_t){
        .structured = OPTIONAL_JSON(state.structured),
        .meta = OPTIONAL_JSON(state.meta),
    };
    for (size_t at = 0; at < state.messages.len; at++) {
        *PUSH(ret->val.complete.content) = state.messages.ptr[at].content;
    }
    return true;
}

bool exports_corral_plugin_resources_list_resources(
    context *ctx, sdk_string_t *maybe_cursor, exports_corral_plugin_resources_resource_page_t *ret,
    failure *err) {
    *ret = (exports_corral_plugin_resources_resource_page_t){0};
    EACH (resource, corral_manifest.resources, uri) {
        if (maybe_cursor || is_template(resource)) continue;
        *PUSH(ret->items) = (corral_plugin_types_resource_definition_t){
            .uri = wire_cstr(resource->uri),
            .name = wire_cstr(resource->name ? resource->name : resource->uri),
            .title = wire_optional(resource->title),
            .description = wire_optional(resource->description),
            .mime_type = wire_optional(resource->mime_type),
        };
    }
    if (!corral_manifest.list_resources) return true;
    call_state state = begin(ctx, corral_json_object());
    if (maybe_cursor) state.call.cursor = from_wire(*maybe_cursor);
    if (!run(corral_manifest.list_resources, &state, err)) return false;
    if (state.asked.questions.len) return refuse(corral_fail("a resource list cannot ask"), err);
    for (size_t at = 0; at < state.messages.len; at++) {
        const corral_plugin_types_block_t *block = &state.messages.ptr[at].content.block;
        if (block->tag != CORRAL_PLUGIN_TYPES_BLOCK_LINK) {
            return refuse(corral_fail("a resource list holds only links"), err);
        }
        *PUSH(ret->items) = block->val.link;
    }
    ret->next_cursor = state.next_cursor;
    ret->cache = state.cache;
    return true;
}

static const corral_resource *find_resource(sdk_string_t uri, bool templated) {
    EACH (resource, corral_manifest.resources, uri) {
        if (is_template(resource) == templated && corral_equals(from_wire(uri), resource->uri))
            return resource;
    }
    return NULL;
}

bool exports_corral_plugin_resources_read_resource(
    context *ctx, exports_corral_plugin_resources_read_request_t *request,
    exports_corral_plugin_resources_read_outcome_t *ret, failure *err) {
    const corral_resource *resource = find_resource(request->uri, false);
    if (!resource && request->template_.is_some)
        resource = find_resource(request->template_.val, true);
    corral_str uri = from_wire(request->uri);
    if (!resource) return refuse(corral_not_found("there is no resource %s", uri.ptr), err);
    call_state state = begin(ctx, object_of(request->variables));
    state.call.uri = uri;
    state.resource = resource;
    if (!run(resource->run, &state, err)) return false;
    if (state.asked.questions.len) {
        ret->tag = EXPORTS_CORRAL_PLUGIN_RESOURCES_READ_OUTCOME_INPUT_REQUIRED;
        ret->val.input_required = state.asked;
        return true;
    }
    ret->tag = EXPORTS_CORRAL_PLUGIN_RESOURCES_READ_OUTCOME_COMPLETE;
    ret->val.complete = (exports_corral_plugin_resources_read_result_t){
        .cache = state.cache,
        .meta = OPTIONAL_JSON(state.meta),
    };
    for (size_t at = 0; at < state.messages.len; at++) {
        const corral_plugin_types_block_t *block = &state.messages.ptr[at].content.block;
        if (block->tag != CORRAL_PLUGIN_TYPES_BLOCK_EMBEDDED) {
            return refuse(corral_fail("a resource holds only text and bytes"), err);
        }
        *PUSH(ret->val.complete.contents) = block->val.embedded;
    }
    return true;
}

static const corral_prompt *find_prompt(sdk_string_t wanted) {
    EACH (prompt, corral_manifest.prompts, name) {
        if (corral_equals(from_wire(wanted), prompt->name)) return prompt;
    }
    return NULL;
}

bool exports_corral_plugin_prompts_get_prompt(context *ctx, sdk_string_t *name,
                                              sdk_list_tuple2_string_string_t *arguments,
                                              exports_corral_plugin_prompts_prompt_outcome_t *ret,
                                              failure *err) {
    const corral_prompt *prompt = find_prompt(*name);
    if (!prompt)
        return refuse(corral_not_found("there is no prompt `%s`", from_wire(*name).ptr), err);
    call_state state = begin(ctx, object_of(*arguments));
    if (!run(prompt->run, &state, err)) return false;
    if (state.asked.questions.len) {
        ret->tag = EXPORTS_CORRAL_PLUGIN_PROMPTS_PROMPT_OUTCOME_INPUT_REQUIRED;
        ret->val.input_required = state.asked;
        return true;
    }
    ret->tag = EXPORTS_CORRAL_PLUGIN_PROMPTS_PROMPT_OUTCOME_COMPLETE;
    ret->val.complete = (exports_corral_plugin_prompts_prompt_result_t){
        .description = wire_optional(prompt->description),
        .messages = state.messages,
        .meta = OPTIONAL_JSON(state.meta),
    };
    return true;
}

static const corral_completion *completions_of(exports_corral_plugin_completion_subject_t subject) {
    if (subject.tag == EXPORTS_CORRAL_PLUGIN_COMPLETION_SUBJECT_PROMPT) {
        const corral_prompt *prompt = find_prompt(subject.val.prompt);
        return prompt ? prompt->completions : NULL;
    }
    const corral_resource *resource = find_resource(subject.val.template_, true);
    return resource ? resource->completions : NULL;
}

bool exports_corral_plugin_completion_complete(
    context *ctx, exports_corral_plugin_completion_completion_request_t *request,
    exports_corral_plugin_completion_suggestions_t *ret, failure *err) {
    call_state state = begin(ctx, object_of(request->filled));
    corral_str typed = state.call.typed = from_wire(request->value);
    EACH (completion, completions_of(request->subject), argument) {
        if (!corral_equals(from_wire(request->argument), completion->argument)) continue;
        for (const char *const *value = completion->values; value && *value; value++) {
            if (strlen(*value) >= typed.len && memcmp(*value, typed.ptr, typed.len) == 0) {
                corral_suggest(&state.call, corral_cstr(*value));
            }
        }
        if (completion->run && !run(completion->run, &state, err)) return false;
    }
    if (state.asked.questions.len) return refuse(corral_fail("a completion cannot ask"), err);
    *ret = (exports_corral_plugin_completion_suggestions_t){
        .values = state.suggestions,
        .total = {true, (uint32_t)state.suggestions.len},
    };
    return true;
}
