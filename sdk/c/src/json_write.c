// From values to compact JSON text.
#include "internal.h"

static void put(corral_buffer *out, const char *text) { corral_append(out, corral_cstr(text)); }

static void write_escape(corral_buffer *out, char byte) {
    for (const char *pair = "\"\"\\\\\nn\rr\tt"; *pair; pair += 2) {
        if (pair[0] != byte) continue;
        put(out, (char[]){'\\', pair[1], '\0'});
        return;
    }
    put(out, "\\u00");
    put(out, (char[]){byte < 0x10 ? '0' : '1', "0123456789abcdef"[byte & 0xF], '\0'});
}

static void write_string(corral_buffer *out, corral_str raw) {
    corral_str text = corral_valid_utf8(raw.ptr ? raw : corral_cstr(""));
    put(out, "\"");
    for (;;) {
        size_t plain = corral_json_plain(text);
        corral_append(out, (corral_str){text.ptr, plain});
        if (plain == text.len) break;
        write_escape(out, text.ptr[plain]);
        text = (corral_str){text.ptr + plain + 1, text.len - plain - 1};
    }
    put(out, "\"");
}

static void write_value(corral_buffer *out, const corral_json *value) {
    if (!value || value->kind == CORRAL_JSON_NULL) {
        put(out, "null");
    } else if (value->kind == CORRAL_JSON_STRING) {
        write_string(out, value->text);
    } else if (value->kind == CORRAL_JSON_BOOL || value->kind == CORRAL_JSON_NUMBER) {
        corral_append(out, value->text);
    } else {
        bool keyed = value->kind == CORRAL_JSON_OBJECT;
        put(out, keyed ? "{" : "[");
        for (size_t at = 0; at < value->count; at++) {
            if (at) put(out, ",");
            if (keyed) {
                write_string(out, value->items[at].key);
                put(out, ":");
            }
            write_value(out, value->items[at].value);
        }
        put(out, keyed ? "}" : "]");
    }
}

corral_str corral_json_write(const corral_json *value) {
    corral_buffer out = {0};
    write_value(&out, value);
    return corral_buffer_str(&out);
}
