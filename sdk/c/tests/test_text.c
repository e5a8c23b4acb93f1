#include "check.h"

static bool mends(const char *text, const char *expected) {
    return corral_equals(corral_valid_utf8(corral_cstr(text)), expected);
}

static void bad_utf8_is_mended(void) {
    CHECK(mends("aé✓🐎\U0010FFFF", "aé✓🐎\U0010FFFF"));
    CHECK(mends("x\xFFy\xC3", "x\uFFFDy\uFFFD"));
    CHECK(mends("\xC0\x80", "\uFFFD\uFFFD"));
    CHECK(mends("\xED\xA0\x80", "\uFFFD\uFFFD\uFFFD"));
    CHECK(mends("\xF4\x90\x80\x80", "\uFFFD\uFFFD\uFFFD\uFFFD"));
}

// One odd byte at any place among ordinary ones, so at any place in a word or after the last.
static void any_odd_byte_is_found(void) {
    size_t length = 1 + below(40);
    size_t place = below((uint32_t)length);
    // Its own allocation, so that the sanitizer sees a read past the end.
    char *bytes = malloc(length);
    if (!bytes) abort();
    for (size_t at = 0; at < length; at++) bytes[at] = " !#[]~\x7F"[below(7)];
    uint32_t odd = below(256);
    bytes[place] = (char)odd;
    corral_str text = {bytes, length};
    CHECK(corral_json_plain(text) == (odd < 0x20 || odd == '"' || odd == '\\' ? place : length));
    CHECK(corral_valid_utf8(text).len == (odd < 0x80 ? length : length + 2));
    free(bytes);
}

static void urls_are_split_and_encoded(void) {
    corral_url url;
    CHECK(!corral_split_url(corral_cstr("HTTPS://example.com:8443?q=é b%20c#part"), &url));
    CHECK(url.secure && corral_equals(url.authority, "example.com:8443"));
    CHECK(corral_equals(url.path, "/?q=%C3%A9%20b%20c"));
    CHECK(corral_split_url(corral_cstr("ftp://example.com"), &url));
    CHECK(corral_split_url(corral_cstr("http:///path"), &url));
    CHECK(corral_split_url((corral_str){"http://a\0b", 10}, &url));
    CHECK(corral_equals(corral_url_encode((corral_str){"a&b/\0~", 6}), "a%26b%2F%00~"));
}

int main(void) {
    bad_utf8_is_mended();
    for_each_seed(20000, any_odd_byte_is_found);
    urls_are_split_and_encoded();
}
