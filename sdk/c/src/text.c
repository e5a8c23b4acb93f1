// Counted strings, buffers and UTF-8.
#include "internal.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

corral_str corral_cstr(const char *text) { return (corral_str){text, text ? strlen(text) : 0}; }

corral_str corral_copy(corral_str text) {
    if (!text.ptr) return (corral_str){0};
    return (corral_str){memcpy(corral_alloc(text.len + 1, 1), text.ptr, text.len), text.len};
}

bool corral_equals(corral_str text, const char *other) {
    return text.ptr && text.len == strlen(other) && memcmp(text.ptr, other, text.len) == 0;
}

corral_str corral_vformat(const char *format, va_list arguments) {
    va_list again;
    va_copy(again, arguments);
    int length = vsnprintf(NULL, 0, format, again);
    va_end(again);
    if (length < 0) abort();
    char *text = corral_alloc((size_t)length + 1, 1);
    (void)vsnprintf(text, (size_t)length + 1, format, arguments);
    return (corral_str){text, (size_t)length};
}

corral_str corral_format(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    corral_str text = corral_vformat(format, arguments);
    va_end(arguments);
    return text;
}

void corral_append(corral_buffer *buffer, corral_str text) {
    if (!text.ptr || !text.len) return;
    size_t needed = buffer->len + text.len + 1;
    if (!buffer->ptr || needed > buffer->capacity) {
        // The slack saves a doubling when a short end follows one long piece.
        buffer->capacity = (needed > 2 * buffer->capacity ? needed : 2 * buffer->capacity) + 64;
        char *larger = corral_alloc(buffer->capacity, 1);
        buffer->ptr = buffer->ptr ? memcpy(larger, buffer->ptr, buffer->len) : larger;
    }
    memcpy(buffer->ptr + buffer->len, text.ptr, text.len);
    buffer->len += text.len;
    buffer->ptr[buffer->len] = '\0';
}

corral_str corral_buffer_str(const corral_buffer *buffer) {
    return (corral_str){buffer->ptr ? buffer->ptr : "", buffer->len};
}

// Long texts are searched eight bytes at a time, since each turn of a loop also counts fuel.
#define EACH_BYTE(value) (UINT64_C(0x0101010101010101) * (value))

static uint64_t word_at(const char *bytes) {
    uint64_t word = 0;
    memcpy(&word, bytes, sizeof word);
    return word;
}

static bool has_byte_below(uint64_t word, uint8_t bound) {
    return (word - EACH_BYTE(bound)) & ~word & EACH_BYTE(0x80);
}

size_t corral_json_plain(corral_str text) {
    size_t at = 0;
    for (; text.len - at >= 8; at += 8) {
        uint64_t word = word_at(text.ptr + at);
        if (has_byte_below(word, 0x20) || has_byte_below(word ^ EACH_BYTE('"'), 1) ||
            has_byte_below(word ^ EACH_BYTE('\\'), 1))
            break;
    }
    for (; at < text.len; at++) {
        char byte = text.ptr[at];
        if ((unsigned char)byte < 0x20 || byte == '"' || byte == '\\') break;
    }
    return at;
}

// The length of the character that is not ASCII at `bytes`, or 0 if there is no valid one.
static size_t wide_character(const unsigned char *bytes, size_t available) {
    static const uint32_t smallest[] = {0, 0, 0x80, 0x800, 0x10000};
    size_t length = 2 + (bytes[0] >= 0xE0) + (bytes[0] >= 0xF0);
    if (bytes[0] < 0xC0 || bytes[0] > 0xF4 || length > available) return 0;
    uint32_t code = bytes[0] & (0x7FU >> length);
    for (size_t at = 1; at < length; at++) {
        if ((bytes[at] & 0xC0) != 0x80) return 0;
        code = code << 6 | (bytes[at] & 0x3FU);
    }
    bool surrogate = code >= 0xD800 && code <= 0xDFFF;
    return code < smallest[length] || code > 0x10FFFF || surrogate ? 0 : length;
}

corral_str corral_valid_utf8(corral_str text) {
    if (!text.ptr) return (corral_str){0};
    const unsigned char *bytes = (const unsigned char *)text.ptr;
    corral_buffer mended = {0};
    size_t copied = 0;
    for (size_t at = 0; at < text.len;) {
        if (text.len - at >= 8 && !(word_at(text.ptr + at) & EACH_BYTE(0x80))) {
            at += 8;
            continue;
        }
        size_t length = bytes[at] < 0x80 ? 1 : wide_character(bytes + at, text.len - at);
        at += length;
        if (length) continue;
        corral_append(&mended, (corral_str){text.ptr + copied, at - copied});
        corral_append(&mended, corral_cstr("\xEF\xBF\xBD"));
        copied = ++at;
    }
    if (!copied) return text;
    corral_append(&mended, (corral_str){text.ptr + copied, text.len - copied});
    return corral_buffer_str(&mended);
}
