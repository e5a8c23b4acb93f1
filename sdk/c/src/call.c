// A handler's arguments, and the result that it builds.
#include "wire.h"

corral_str corral_arg(const corral_call *call, const char *name) {
    return corral_as_str(corral_json_get(call->arguments, name));
}

int64_t corral_arg_int(const corral_call *call, const char *name) {
    return corral_as_int(corral_json_get(call->arguments, name));
}

double corral_arg_double(const corral_call *call, const char *name) {
    return corral_as_double(corral_json_get(call->arguments, name));
}

bool corral_arg_bool(const corral_call *call, const char *name) {
    return corral_as_bool(corral_json_get(call->arguments, name));
}

static corral_plugin_types_option_annotations_t annotations_of(const corral_content *content) {
    corral_plugin_types_annotations_t notes = {
        .priority = {content->priority != NULL, content->priority ? *content->priority : 0},
        .last_modified = wire_optional(content->last_modified),
    };
    if (content->audience & CORRAL_USER) *PUSH(notes.audience) = CORRAL_PLUGIN_TYPES_ROLE_USER;
    if (content->audience & CORRAL_ASSISTANT)
        *PUSH(notes.audience) = CORRAL_PLUGIN_TYPES_ROLE_ASSISTANT;
    bool any = content->audience || content->priority || content->last_modified;
    return (corral_plugin_types_option_annotations_t){any, notes};
}

static corral_plugin_types_block_t block_of(const corral_content *content) {
    corral_str data = corral_copy(content->data);
    corral_plugin_types_block_t block = {0};
    if (content->kind == CORRAL_IMAGE || content->kind == CORRAL_AUDIO) {
        block.tag = content->kind == CORRAL_IMAGE ? CORRAL_PLUGIN_TYPES_BLOCK_IMAGE
                                                  : CORRAL_PLUGIN_TYPES_BLOCK_AUDIO;
        block.val.image =
            (corral_plugin_types_media_t){wire_bytes(data), wire_cstr(content->mime_type)};
    } else if (content->kind == CORRAL_LINK) {
        block.tag = CORRAL_PLUGIN_TYPES_BLOCK_LINK;
        block.val.link = (corral_plugin_types_resource_definition_t){
            .uri = wire_cstr(content->uri),
            .name = wire_cstr(content->name ? content->name : content->uri),
            .title = wire_optional(content->title),
            .description = wire_optional(content->description),
            .mime_type = wire_optional(content->mime_type),
            .annotations = annotations_of(content),
            .meta = OPTIONAL_JSON(content->meta),
        };
    } else if (content->uri) {
        corral_plugin_types_body_t body = {CORRAL_PLUGIN_TYPES_BODY_BLOB,
                                           {.blob = wire_bytes(data)}};
        if (content->kind == CORRAL_TEXT) {
            body = (corral_plugin_types_body_t){CORRAL_PLUGIN_TYPES_BODY_TEXT,
                                                {.text = wire_str(data)}};
        }
        block.tag = CORRAL_PLUGIN_TYPES_BLOCK_EMBEDDED;
        block.val.embedded = (corral_plugin_types_resource_contents_t){
            .uri = wire_cstr(content->uri),
            .mime_type = wire_optional(content->mime_type),
            .body = body,
            .meta = OPTIONAL_JSON(content->meta),
        };
    } else {
        block.tag = CORRAL_PLUGIN_TYPES_BLOCK_TEXT;
        block.val.text = wire_str(data);
    }
    return block;
}

corral_status corral_add(corral_call *call, corral_content content) {
    call_state *state = state_of(call);
    if (state->resource && !content.uri) content.uri = call->uri.ptr;
    if (state->resource && !content.mime_type) content.mime_type = state->resource->mime_type;
    if ((content.kind == CORRAL_BYTES || content.kind == CORRAL_LINK) && !content.uri) {
        return corral_fail("the plugin gave bytes or a link without a `uri`");
    }
    if ((content.kind == CORRAL_IMAGE || content.kind == CORRAL_AUDIO) && !content.mime_type) {
        return corral_fail("the plugin gave a picture or a sound without a `mime_type`");
    }
    *PUSH(state->messages) = (exports_corral_plugin_prompts_message_t){
        .role = content.speaker == CORRAL_ASSISTANT ? CORRAL_PLUGIN_TYPES_ROLE_ASSISTANT
                                                    : CORRAL_PLUGIN_TYPES_ROLE_USER,
        .content = {block_of(&content), annotations_of(&content), OPTIONAL_JSON(content.meta)},
    };
    return CORRAL_OK;
}

corral_status corral_text(corral_call *call, corral_str text) {
    return corral_add(call, (corral_content){.data = text});
}

corral_status corral_textf(corral_call *call, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    corral_str text = corral_vformat(format, arguments);
    va_end(arguments);
    return corral_text(call, text);
}

corral_status corral_structured(corral_call *call, const corral_json *value) {
    state_of(call)->structured = value;
    return CORRAL_OK;
}

void corral_result_meta(corral_call *call, const corral_json *object) {
    state_of(call)->meta = object;
}

void corral_cache(corral_call *call, uint64_t ttl_ms, bool shared) {
    state_of(call)->cache =
        (exports_corral_plugin_resources_option_cache_hint_t){true, {ttl_ms, shared}};
}

void corral_next_page(corral_call *call, corral_str cursor) {
    state_of(call)->next_cursor =
        (sdk_option_string_t){cursor.ptr != NULL, wire_str(corral_copy(cursor))};
}

void corral_suggest(corral_call *call, corral_str value) {
    *PUSH(state_of(call)->suggestions) = wire_str(corral_copy(value));
}
