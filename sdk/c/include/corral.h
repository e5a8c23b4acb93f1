// Corral's C SDK. A plugin defines `corral_manifest`, whose tables name its handlers.
//
// Whatever the SDK gives you lasts until the call ends, and is never passed to `free`.
// Results are copied, so they may come from the stack.
#ifndef CORRAL_H
#define CORRAL_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define CORRAL_PRINTF(at) __attribute__((format(printf, at, (at) + 1)))
#define CORRAL_CHECKED __attribute__((warn_unused_result))

// ---- Memory and strings

// Text or bytes, which may hold NUL. Those from the SDK have one more NUL after `len`.
// A null `ptr` means that there is no value.
typedef struct {
    const char *ptr;
    size_t len;
} corral_str;

// Starts as {0}, and grows in the call's memory.
typedef struct {
    char *ptr;
    size_t len, capacity;
} corral_buffer;

// Zeroed room for `count` items. It never returns NULL: the `memory` limit ends the call instead.
__attribute__((returns_nonnull)) void *corral_alloc(size_t count, size_t size);
corral_str corral_cstr(const char *text);
corral_str corral_copy(corral_str text);
bool corral_equals(corral_str text, const char *other);
CORRAL_PRINTF(1) corral_str corral_format(const char *format, ...);
void corral_append(corral_buffer *buffer, corral_str text);
corral_str corral_buffer_str(const corral_buffer *buffer);

// ---- Errors

typedef enum {
    CORRAL_NOT_FOUND,
    CORRAL_INVALID_ARGUMENT,
    CORRAL_MISSING_CAPABILITY,
    CORRAL_FAILED
} corral_error_kind;

typedef enum { CORRAL_FORM, CORRAL_URL, CORRAL_SAMPLING, CORRAL_ROOTS } corral_question_kind;

typedef struct {
    corral_error_kind kind;
    corral_str message;           // The model reads it, so name the next move.
    corral_question_kind missing; // For CORRAL_MISSING_CAPABILITY.
} corral_error;

typedef const corral_error *corral_status;
#define CORRAL_OK ((corral_status)0)

// Returns from this function if `step` fails.
#define CORRAL_TRY(step)                                                                           \
    do {                                                                                           \
        corral_status corral_tried = (step);                                                       \
        if (corral_tried) return corral_tried;                                                     \
    } while (0)

CORRAL_CHECKED CORRAL_PRINTF(1) corral_status corral_fail(const char *format, ...);
CORRAL_CHECKED CORRAL_PRINTF(1) corral_status corral_not_found(const char *format, ...);
CORRAL_CHECKED CORRAL_PRINTF(1) corral_status corral_invalid_argument(const char *format, ...);

// ---- JSON

typedef enum {
    CORRAL_JSON_NULL,
    CORRAL_JSON_BOOL,
    CORRAL_JSON_NUMBER,
    CORRAL_JSON_STRING,
    CORRAL_JSON_ARRAY,
    CORRAL_JSON_OBJECT
} corral_json_kind;

typedef struct corral_json corral_json;

typedef struct {
    corral_str key; // Absent in an array.
    const corral_json *value;
} corral_json_item;

struct corral_json {
    corral_json_kind kind;
    corral_str text; // A string's contents, or any other scalar as it is written.
    corral_json_item *items;
    size_t count;
};

// JSON text without the backslashes: CORRAL_JSON({"minimum": 1}).
#define CORRAL_JSON(...) #__VA_ARGS__

// NULL unless `text` is one JSON value, at most 128 levels deep.
const corral_json *corral_json_parse(corral_str text);
corral_str corral_json_write(const corral_json *value);

// These take NULL or a value of another kind, and then give NULL, 0 or false.
const corral_json *corral_json_get(const corral_json *object, const char *key);
corral_str corral_as_str(const corral_json *value);
int64_t corral_as_int(const corral_json *value); // Rounds toward zero, and saturates.
double corral_as_double(const corral_json *value);
bool corral_as_bool(const corral_json *value);

// A NULL value, an absent string and a number that is not finite are all written as null.
const corral_json *corral_json_str(corral_str text);
const corral_json *corral_json_int(int64_t number);
const corral_json *corral_json_double(double number);
const corral_json *corral_json_bool(bool truth);
corral_json *corral_json_array(void);
corral_json *corral_json_object(void);
void corral_json_push(corral_json *array, const corral_json *value);
void corral_json_set(corral_json *object, const char *key, const corral_json *value);

// ---- Handlers

typedef struct {
    // A tool's arguments with their defaults, a prompt's, or a template's variables.
    // In a completion, those that are already filled in.
    const corral_json *arguments;
    corral_str user, client, client_version;
    const corral_json *scopes; // An array of strings.
    const corral_json *meta;   // The request's `_meta`, or NULL.
    corral_str state;          // What the previous round gave to `corral_keep_state`.
    corral_str uri;            // In a read.
    corral_str cursor;         // In a resource list, after the first page. It is untrusted.
    corral_str typed;          // In a completion.
} corral_call;

typedef corral_status corral_handler(corral_call *call);

corral_str corral_arg(const corral_call *call, const char *name);
int64_t corral_arg_int(const corral_call *call, const char *name);
double corral_arg_double(const corral_call *call, const char *name);
bool corral_arg_bool(const corral_call *call, const char *name);

// ---- Definitions. Each table ends with an entry of zeros, which these macros add.

#define CORRAL_TABLE(type, ...) ((type const[]){__VA_ARGS__, {0}})
#define CORRAL_FIELDS(...) CORRAL_TABLE(corral_field, __VA_ARGS__)
#define CORRAL_TOOLS(...) CORRAL_TABLE(corral_tool, __VA_ARGS__)
#define CORRAL_RESOURCES(...) CORRAL_TABLE(corral_resource, __VA_ARGS__)
#define CORRAL_PROMPTS(...) CORRAL_TABLE(corral_prompt, __VA_ARGS__)
#define CORRAL_ARGUMENTS(...) CORRAL_TABLE(corral_prompt_argument, __VA_ARGS__)
#define CORRAL_COMPLETIONS(...) CORRAL_TABLE(corral_completion, __VA_ARGS__)
#define CORRAL_PERMISSIONS(...) CORRAL_TABLE(corral_permission, __VA_ARGS__)
#define CORRAL_HEADERS(...) CORRAL_TABLE(corral_header, __VA_ARGS__)
#define CORRAL_STRINGS(...) ((const char *const[]){__VA_ARGS__, NULL})

typedef enum {
    CORRAL_STRING,
    CORRAL_INTEGER,
    CORRAL_NUMBER,
    CORRAL_BOOLEAN,
    CORRAL_OBJECT,
    CORRAL_ANY
} corral_type;

// An argument, a part of a structured result or of a form, or a setting.
typedef struct corral_field {
    const char *name, *description;
    corral_type type;
    bool list;                         // An array of `type`.
    bool optional;                     // A default makes it optional too.
    const char *default_json;          // Such as "10" or CORRAL_JSON("en").
    const char *const *choices;        // The strings that it may be.
    const struct corral_field *fields; // Of a CORRAL_OBJECT.
    const char *keywords;              // More JSON Schema, such as CORRAL_JSON({"minimum": 1}).
} corral_field;

typedef enum { CORRAL_UNSAID, CORRAL_YES, CORRAL_NO } corral_hint;

typedef enum {
    CORRAL_GRANT_READ = 1 << 0,
    CORRAL_GRANT_WRITE = 1 << 1,
    CORRAL_GRANT_NET = 1 << 2,
    CORRAL_GRANT_ENV = 1 << 4,
    CORRAL_GRANT_STORE = 1 << 5,
    CORRAL_GRANT_SECRET = 1 << 6,
    CORRAL_GRANT_SAMPLING = 1 << 7,
    CORRAL_GRANT_ROOTS = 1 << 8
} corral_grant;

typedef struct {
    const char *name, *title, *description;
    corral_handler *run;
    const corral_field *input;
    const corral_field *output; // With it, every success must call `corral_structured`.
    corral_hint read_only, destructive, idempotent, open_world;
    unsigned needs;   // Grants joined with |. The tool is hidden while it has none of them.
    const char *meta; // A JSON object.
} corral_tool;

typedef struct {
    const char *argument;
    const char *const *values; // Those that start with the typed text are suggested.
    corral_handler *run;       // May add more, with `corral_suggest`.
} corral_completion;

typedef struct {
    const char *uri; // One with {variables} is a template. Any other is listed.
    const char *name, *title, *description, *mime_type;
    corral_handler *run;
    const corral_completion *completions;
} corral_resource;

typedef struct {
    const char *name, *title, *description;
    bool optional;
} corral_prompt_argument;

typedef struct {
    const char *name, *title, *description;
    corral_handler *run;
    const corral_prompt_argument *arguments;
    const corral_completion *completions;
} corral_prompt;

// Asking grants nothing. Without a target, the operator chooses one.
typedef struct {
    corral_grant kind;
    const char *target, *reason;
} corral_permission;

typedef struct {
    const char *name, *version, *title, *summary, *website_url;
    const corral_tool *tools;
    const corral_resource *resources;
    corral_handler *list_resources;  // Lists more of them, by adding a CORRAL_LINK for each.
    const char *const *uri_prefixes; // Default: the scheme of each resource, such as "notes://".
    const corral_prompt *prompts;
    const corral_field *settings;
    const corral_permission *permissions;
} corral_plugin;

extern const corral_plugin corral_manifest;

// ---- Results. Those with a status give CORRAL_OK, so that a handler can end on one.

typedef enum {
    CORRAL_TEXT,
    CORRAL_BYTES,
    CORRAL_IMAGE,
    CORRAL_AUDIO,
    CORRAL_LINK
} corral_content_kind;

typedef enum { CORRAL_DEFAULT_ROLE = 0, CORRAL_USER = 1, CORRAL_ASSISTANT = 2 } corral_role;

// Text or bytes with a `uri` are an embedded resource. In a read, `uri` and `mime_type` default
// to those of the resource. Text that is not UTF-8 gets U+FFFD for each bad byte.
typedef struct {
    corral_content_kind kind;
    corral_str data;
    const char *mime_type, *uri;
    const char *name, *title, *description; // Of a link.
    corral_role speaker;                    // In a prompt. Default: the user.
    unsigned audience;                      // Roles joined with |. Default: everyone.
    const double *priority;                 // From 0 to 1.
    const char *last_modified;              // ISO 8601.
    const corral_json *meta;
} corral_content;

// Adds to a tool's result, a resource's contents, a prompt's messages or a resource list.
// It fails if the content lacks a `uri` or `mime_type` that its kind needs.
CORRAL_CHECKED corral_status corral_add(corral_call *call, corral_content content);
corral_status corral_text(corral_call *call, corral_str text);
CORRAL_PRINTF(2) corral_status corral_textf(corral_call *call, const char *format, ...);
corral_status corral_structured(corral_call *call, const corral_json *value); // In a tool.
void corral_result_meta(corral_call *call, const corral_json *object);
void corral_cache(corral_call *call, uint64_t ttl_ms, bool shared); // In a read or resource list.
void corral_next_page(corral_call *call, corral_str cursor);        // In a resource list.
void corral_suggest(corral_call *call, corral_str value);           // In a completion.

// ---- Questions. Ask and return; the host calls the handler again, from the top, with the answers.

bool corral_can_ask(const corral_call *call, corral_question_kind kind);
// `params` are those of the MCP request for `kind`. These fail if it cannot be asked.
CORRAL_CHECKED corral_status corral_ask(corral_call *call, const char *key,
                                        corral_question_kind kind, const corral_json *params);
CORRAL_CHECKED corral_status corral_ask_form(corral_call *call, const char *key,
                                             const char *message, const corral_field *fields);
void corral_keep_state(corral_call *call, corral_str state);
// The MCP result, or NULL before there is one. It is untrusted.
const corral_json *corral_answer(const corral_call *call, const char *key);
// What the user entered in a form, or NULL unless they accepted it.
const corral_json *corral_accepted(const corral_call *call, const char *key);

// ---- Notices, settings and files

typedef enum {
    CORRAL_LOG_DEBUG,
    CORRAL_LOG_INFO,
    CORRAL_LOG_NOTICE,
    CORRAL_LOG_WARNING,
    CORRAL_LOG_ERROR,
    CORRAL_LOG_CRITICAL,
    CORRAL_LOG_ALERT,
    CORRAL_LOG_EMERGENCY
} corral_log_level;

// A `total` of 0 is unknown, and `message` may be NULL.
void corral_progress(double done, double total, const char *message);
CORRAL_PRINTF(2) void corral_log(corral_log_level level, const char *format, ...);
void corral_log_json(corral_log_level level, const corral_json *data);
void corral_resource_updated(corral_str uri);
void corral_resources_changed(void);

// The value of a declared setting, or NULL if it has none.
const corral_json *corral_setting(const char *name);

// A whole file, through stdio.
CORRAL_CHECKED corral_status corral_read_file(corral_str path, corral_str *contents);
CORRAL_CHECKED corral_status corral_write_file(corral_str path, corral_str contents);

// ---- The store. Every bucket exists; an absent value has a null `ptr`.

CORRAL_CHECKED corral_status corral_store_get(const char *bucket, corral_str key,
                                              corral_str *value);
CORRAL_CHECKED corral_status corral_store_set(const char *bucket, corral_str key, corral_str value);
CORRAL_CHECKED corral_status corral_store_delete(const char *bucket, corral_str key);
// Every key, as an array of strings in the order of their bytes.
CORRAL_CHECKED corral_status corral_store_keys(const char *bucket, const corral_json **keys);
CORRAL_CHECKED corral_status corral_store_increment(const char *bucket, corral_str key,
                                                    int64_t delta, int64_t *sum);

// Replaces `*value` with the new one. It runs again if another call wrote meanwhile, so give it
// no other effect. Nothing is written if it fails, or leaves the value absent.
typedef corral_status corral_change(corral_str *value, void *data);
CORRAL_CHECKED corral_status corral_store_update(const char *bucket, corral_str key,
                                                 corral_change *change, void *data,
                                                 corral_str *written);

// ---- HTTP

typedef struct {
    const char *name, *value;
} corral_header;

typedef struct {
    corral_str url;
    const char *method; // Default: POST with a body, else GET.
    const corral_header *headers;
    corral_str body;
    size_t max_body; // A longer response is an error. Default: 16 MiB.
} corral_request;

typedef struct {
    int status;
    const corral_header *headers;
    corral_str body;
} corral_response;

// Waits for the whole response. Any status is a success, and no redirect is followed.
CORRAL_CHECKED corral_status corral_http(corral_request request, corral_response *response);
// The first header of that name in any case, or NULL.
const char *corral_find_header(const corral_header *headers, const char *name);
// Percent-encodes a query value or a path segment.
corral_str corral_url_encode(corral_str text);

#endif
