// As much of URLs as the HTTP client needs.
#include "internal.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

static void encode(corral_buffer *out, corral_str text, const char *kept) {
    static const char hex[] = "0123456789ABCDEF";
    for (size_t at = 0; at < text.len; at++) {
        unsigned char byte = (unsigned char)text.ptr[at];
        bool plain = byte && (isalnum(byte) || strchr(kept, byte));
        char escape[] = {'%', hex[byte >> 4], hex[byte & 0xF]};
        corral_append(out, plain ? (corral_str){text.ptr + at, 1} : (corral_str){escape, 3});
    }
}

corral_str corral_url_encode(corral_str text) {
    corral_buffer out = {0};
    encode(&out, text, "-._~");
    return corral_buffer_str(&out);
}

corral_status corral_split_url(corral_str text, corral_url *url) {
    const char *whole = text.ptr ? corral_copy(text).ptr : "";
    if (strlen(whole) != text.len) return corral_invalid_argument("a URL cannot hold NUL");
    url->secure = strncasecmp(whole, "https://", strlen("https://")) == 0;
    if (!url->secure && strncasecmp(whole, "http://", strlen("http://")) != 0) {
        return corral_invalid_argument("the URL \"%s\" must start with https:// or http://", whole);
    }
    const char *host = whole + strlen(url->secure ? "https://" : "http://");
    url->authority = (corral_str){host, strcspn(host, "/?#")};
    if (!url->authority.len) return corral_invalid_argument("the URL \"%s\" has no host", whole);
    const char *rest = host + url->authority.len;
    corral_buffer path = {0};
    if (*rest != '/') corral_append(&path, corral_cstr("/"));
    encode(&path, (corral_str){rest, strcspn(rest, "#")}, "-._~%/?:@!$&'()*+,;=[]");
    url->path = corral_buffer_str(&path);
    return CORRAL_OK;
}
