#include "check.h"

#include <math.h>
#include <string.h>

static const corral_json *parse(const char *text) { return corral_json_parse(corral_cstr(text)); }

static bool same_text(corral_str one, corral_str other) {
    return one.len == other.len && (!one.len || memcmp(one.ptr, other.ptr, one.len) == 0);
}

static bool same(const corral_json *one, const corral_json *other) {
    if (!one || !other || one->kind != other->kind || one->count != other->count) return false;
    for (size_t at = 0; at < one->count; at++) {
        corral_json_item left = one->items[at];
        corral_json_item right = other->items[at];
        if (!same_text(left.key, right.key) || !same(left.value, right.value)) return false;
    }
    return same_text(one->text, other->text);
}

static corral_str any_text(void) {
    static const char *const wide[] = {"é", "✓", "🐎", "\\u0041"};
    corral_buffer text = {0};
    for (uint32_t left = below(12); left; left--) {
        char ascii = (char)below(128);
        corral_append(&text, below(3) ? (corral_str){&ascii, 1} : corral_cstr(wide[below(4)]));
    }
    return corral_buffer_str(&text);
}

static int64_t any_int(void) {
    return (int64_t)((uint64_t)below(UINT32_MAX) << 32 | below(UINT32_MAX));
}

static double any_double(void) { return ldexp((double)any_int(), (int)below(2000) - 1100); }

static const corral_json *any_value(int depth) {
    uint32_t kind = below(depth ? 9 : 5);
    if (kind == 0) return parse("null");
    if (kind == 1) return corral_json_bool(below(2));
    if (kind == 2) return corral_json_int(any_int());
    if (kind == 3) return corral_json_double(any_double());
    if (kind == 4) return corral_json_str(any_text());
    corral_json *container = kind % 2 ? corral_json_array() : corral_json_object();
    for (uint32_t left = below(6); left; left--) {
        corral_json_add(container, kind % 2 ? (corral_str){0} : any_text(), any_value(depth - 1));
    }
    return container;
}

static void what_is_written_reads_back(void) {
    const corral_json *value = any_value(4);
    CHECK(same(value, corral_json_parse(corral_json_write(value))));
    int64_t whole = any_int();
    CHECK(corral_as_int(corral_json_int(whole)) == whole);
    double number = any_double();
    CHECK(corral_as_double(corral_json_double(number)) == number);
}

static void damaged_text_is_refused_or_written_validly(void) {
    corral_str text = corral_json_write(any_value(3));
    size_t length = below(2) ? text.len : 1 + below((uint32_t)text.len);
    // Its own allocation, so that the sanitizer sees a read past the end.
    char *damaged = malloc(length);
    if (!damaged) abort();
    memcpy(damaged, text.ptr, length);
    damaged[below((uint32_t)length)] = (char)below(256);
    const corral_json *value = corral_json_parse((corral_str){damaged, length});
    free(damaged);
    if (!value) return;
    corral_str written = corral_json_write(value);
    CHECK(corral_valid_utf8(written).ptr == written.ptr);
    CHECK(same_text(written, corral_json_write(corral_json_parse(written))));
}

static void only_json_is_read(void) {
    const char *const *bad =
        CORRAL_STRINGS("", "01", "1.", "-", "+1", "1e", "nul", "[1,]", "[1 2]", "{1:2}", "{\"a\"}",
                       "\"\\x\"", "\"\\u12\"", "\"\n\"", "\"\\", "1 1");
    for (; *bad; bad++) CHECK(!parse(*bad));
    CHECK(corral_equals(corral_json_write(parse(" { \"a\" :\t[ -0.5E+1 ,\r\n{ } ] } ")),
                        "{\"a\":[-0.5E+1,{}]}"));
    char nested[2 * 129];
    memset(nested, '[', 129);
    memset(nested + 129, ']', 129);
    CHECK(corral_json_parse((corral_str){nested + 1, sizeof nested - 2}));
    CHECK(!corral_json_parse((corral_str){nested, sizeof nested}));
}

static void escapes_and_numbers_have_their_meaning(void) {
    CHECK(corral_equals(corral_as_str(parse("\"\\u00e9\\u2713\\uD83D\\uDC0E\\/\\b\\f\"")),
                        "é✓🐎/\b\f"));
    CHECK(corral_equals(corral_as_str(parse("\"\\uD83D\\u0041\"")), "\uFFFDA"));
    CHECK(corral_as_int(parse("2.0")) == 2 && corral_as_int(parse("1e3")) == 1000);
    CHECK(corral_as_int(parse("1e99")) == INT64_MAX && corral_as_int(parse("-1e99")) == INT64_MIN);
    CHECK(corral_equals(corral_json_write(corral_json_double(0.1)), "0.1"));
    CHECK(corral_equals(corral_json_write(corral_json_double(NAN)), "null"));
    CHECK(corral_as_int(corral_json_get(parse("{\"a\":1,\"a\":2}"), "a")) == 2);
    CHECK(!corral_as_str(corral_json_get(NULL, "a")).ptr && !corral_as_bool(parse("\"true\"")));
}

int main(void) {
    only_json_is_read();
    escapes_and_numbers_have_their_meaning();
    for_each_seed(5000, what_is_written_reads_back);
    for_each_seed(20000, damaged_text_is_refused_or_written_validly);
}
