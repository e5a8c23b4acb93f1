// From JSON text to values.
#include "internal.h"

#include <string.h>

enum { DEEPEST = 128 };

typedef struct {
    const char *at, *end;
} reader;

static bool take(reader *in, char wanted) {
    if (in->at == in->end || *in->at != wanted) return false;
    in->at++;
    return true;
}

static void skip_space(reader *in) {
    while (take(in, ' ') || take(in, '\n') || take(in, '\r') || take(in, '\t')) continue;
}

static bool take_word(reader *in, const char *word) {
    size_t length = strlen(word);
    if ((size_t)(in->end - in->at) < length || memcmp(in->at, word, length) != 0) return false;
    in->at += length;
    return true;
}

static bool take_digits(reader *in) {
    const char *start = in->at;
    while (in->at < in->end && *in->at >= '0' && *in->at <= '9') in->at++;
    return in->at > start;
}

static bool take_number(reader *in) {
    take(in, '-');
    if (!take(in, '0') && !take_digits(in)) return false;
    if (take(in, '.') && !take_digits(in)) return false;
    if (!take(in, 'e') && !take(in, 'E')) return true;
    if (!take(in, '+')) take(in, '-');
    return take_digits(in);
}

static bool take_hex(reader *in, uint32_t *code) {
    static const char digits[] = "0123456789abcdefABCDEF";
    *code = 0;
    for (int count = 0; count < 4; count++) {
        const char *digit = in->at < in->end ? memchr(digits, *in->at++, sizeof digits - 1) : NULL;
        if (!digit) return false;
        uint32_t place = (uint32_t)(digit - digits);
        *code = *code << 4 | (place < 16 ? place : place - 6);
    }
    return true;
}

// Reads what follows a backslash. Half a surrogate pair becomes U+FFFD.
static bool take_escape(reader *in, uint32_t *code) {
    for (const char *pair = "\"\"\\\\//b\bf\fn\nr\rt\t"; *pair; pair += 2) {
        *code = (uint32_t)pair[1];
        if (take(in, pair[0])) return true;
    }
    if (!take(in, 'u') || !take_hex(in, code)) return false;
    if (*code < 0xD800 || *code > 0xDFFF) return true;
    reader ahead = *in;
    uint32_t low = 0;
    if (*code < 0xDC00 && take_word(&ahead, "\\u") && take_hex(&ahead, &low) && low >> 10 == 0x37) {
        *code = 0x10000 + ((*code & 0x3FF) << 10 | (low & 0x3FF));
        *in = ahead;
    } else {
        *code = 0xFFFD;
    }
    return true;
}

static size_t put_utf8(char *out, uint32_t code) {
    static const uint32_t leads[] = {0x00, 0xC0, 0xE0, 0xF0};
    size_t tail = (size_t)(code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
    for (size_t at = tail; at > 0; at--, code >>= 6) out[at] = (char)(0x80 | (code & 0x3F));
    out[0] = (char)(leads[tail] | code);
    return tail + 1;
}

static size_t plain_between(const char *start, const char *end) {
    return corral_json_plain((corral_str){start, (size_t)(end - start)});
}

static bool take_string(reader *in, corral_str *text) {
    if (!take(in, '"')) return false;
    const char *close = in->at;
    for (;; close += 2) {
        close += plain_between(close, in->end);
        if (in->end - close < 2 || *close != '\\') break;
    }
    if (close == in->end || *close != '"') return false;

    // No escape is shorter than what it stands for.
    char *out = corral_alloc((size_t)(close - in->at) + 1, 1);
    size_t length = 0;
    reader inside = {in->at, close};
    while (inside.at < close) {
        size_t plain = plain_between(inside.at, close);
        memcpy(out + length, inside.at, plain);
        length += plain;
        inside.at += plain;
        if (!take(&inside, '\\')) break;
        uint32_t code = 0;
        if (!take_escape(&inside, &code)) return false;
        length += put_utf8(out + length, code);
    }
    in->at = close + 1;
    *text = (corral_str){out, length};
    return true;
}

static const corral_json *take_value(reader *in, int depth);

static const corral_json *take_items(reader *in, corral_json *container, int depth) {
    bool keyed = container->kind == CORRAL_JSON_OBJECT;
    char close = keyed ? '}' : ']';
    if (depth > DEEPEST) return NULL;
    skip_space(in);
    if (take(in, close)) return container;
    do {
        corral_str key = {0};
        if (keyed) {
            skip_space(in);
            if (!take_string(in, &key)) return NULL;
            skip_space(in);
            if (!take(in, ':')) return NULL;
        }
        const corral_json *value = take_value(in, depth);
        if (!value) return NULL;
        corral_json_add(container, key, value);
        skip_space(in);
    } while (take(in, ','));
    return take(in, close) ? container : NULL;
}

static const corral_json *take_value(reader *in, int depth) {
    skip_space(in);
    if (take(in, '{')) return take_items(in, corral_json_object(), depth + 1);
    if (take(in, '[')) return take_items(in, corral_json_array(), depth + 1);
    corral_json *value = corral_alloc(1, sizeof *value);
    const char *start = in->at;
    if (start < in->end && *start == '"') {
        value->kind = CORRAL_JSON_STRING;
        return take_string(in, &value->text) ? value : NULL;
    }
    if (take_word(in, "true") || take_word(in, "false")) {
        value->kind = CORRAL_JSON_BOOL;
    } else if (take_word(in, "null")) {
        value->kind = CORRAL_JSON_NULL;
    } else if (take_number(in)) {
        value->kind = CORRAL_JSON_NUMBER;
    } else {
        return NULL;
    }
    value->text = corral_copy((corral_str){start, (size_t)(in->at - start)});
    return value;
}

const corral_json *corral_json_parse(corral_str text) {
    if (!text.ptr) return NULL;
    reader in = {text.ptr, text.ptr + text.len};
    const corral_json *value = take_value(&in, 0);
    skip_space(&in);
    return in.at == in.end ? value : NULL;
}
