// What the files that speak to the host share.
#ifndef CORRAL_WIRE_H
#define CORRAL_WIRE_H

#include "internal.h"

#include <sdk.h>
#include <string.h>

// A handler's `corral_call` is the start of this.
typedef struct {
    corral_call call;
    const corral_plugin_types_context_t *context;
    const corral_resource *resource; // The one being read.
    exports_corral_plugin_prompts_list_message_t messages;
    const corral_json *structured, *meta;
    corral_plugin_types_input_required_t asked;
    exports_corral_plugin_resources_option_cache_hint_t cache;
    sdk_option_string_t next_cursor;
    sdk_list_string_t suggestions;
} call_state;

static inline call_state *state_of(corral_call *call) { return (call_state *)call; }

static inline corral_str from_bytes(const uint8_t *bytes, size_t length) {
    return (corral_str){length ? (const char *)bytes : "", length};
}

static inline corral_str from_wire(sdk_string_t text) { return from_bytes(text.ptr, text.len); }

static inline corral_str from_optional_bytes(sdk_option_list_u8_t bytes) {
    return bytes.is_some ? from_bytes(bytes.val.ptr, bytes.val.len) : (corral_str){0};
}

static inline sdk_list_u8_t wire_bytes(corral_str bytes) {
    return (sdk_list_u8_t){(uint8_t *)bytes.ptr, bytes.len};
}

// The host traps on a string that is not UTF-8.
static inline sdk_string_t wire_str(corral_str text) {
    corral_str valid = corral_valid_utf8(text);
    return (sdk_string_t){(uint8_t *)valid.ptr, valid.len};
}

static inline sdk_string_t wire_cstr(const char *text) {
    return wire_str(corral_copy(corral_cstr(text)));
}

static inline sdk_option_string_t wire_optional(const char *text) {
    return (sdk_option_string_t){text != NULL, wire_cstr(text)};
}

static inline sdk_string_t wire_json(const corral_json *value) {
    corral_str text = corral_json_write(value);
    return (sdk_string_t){(uint8_t *)text.ptr, text.len};
}

// Each interface has a type of its own for this, so it is an initialiser.
#define OPTIONAL_JSON(value) {(value) != NULL, (value) ? wire_json(value) : (sdk_string_t){0}}

static inline bool is_template(const corral_resource *resource) {
    return strchr(resource->uri, '{') != NULL;
}

#endif
