// What the SDK's files share, apart from the bindings. All of it also builds natively.
#ifndef CORRAL_INTERNAL_H
#define CORRAL_INTERNAL_H

#include <corral.h>
#include <stdarg.h>

// Visits a table, which may be NULL, up to the entry that has no `key`.
#define EACH(entry, table, key)                                                                    \
    for (__typeof__ (&*(table))(entry) = (table); (entry) && (entry)->key; (entry)++)

// Adds a zeroed item to a list with `ptr` and `len`, and gives its address.
#define PUSH(list)                                                                                 \
    ((list).ptr = corral_make_room((list).ptr, (list).len, sizeof *(list).ptr),                    \
     &(list).ptr[(list).len++])

// Room for one more item, in an array that has only ever grown through this function.
__attribute__((returns_nonnull)) void *corral_make_room(void *items, size_t count, size_t size);
void corral_release_memory(void);

corral_str corral_vformat(const char *format, va_list arguments);
// `text` itself if it is UTF-8, else a copy with U+FFFD for each bad byte.
corral_str corral_valid_utf8(corral_str text);

// How many bytes at the start of `text` stand for themselves in a JSON string.
size_t corral_json_plain(corral_str text);

// Unlike `corral_json_set`, it neither copies the key nor looks for it.
void corral_json_add(corral_json *container, corral_str key, const corral_json *value);

bool corral_is_required(const corral_field *field);
const corral_json *corral_default_of(const corral_field *field);
const corral_json *corral_field_schema(const corral_field *field, bool closed);
// A closed object, and those inside it, refuse unknown members.
corral_json *corral_object_schema(const corral_field *fields, bool closed);
const corral_json *corral_with_defaults(const corral_json *value, const corral_field *fields);

typedef struct {
    bool secure;
    corral_str authority, path;
} corral_url;

CORRAL_CHECKED corral_status corral_split_url(corral_str text, corral_url *url);

#endif
