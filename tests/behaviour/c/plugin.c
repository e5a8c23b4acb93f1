// The plugin that ../README.md describes.
#include <corral.h>
#include <stdlib.h>
#include <time.h>

static const char bucket[] = "behaviour";

static corral_str every_byte(void) {
    unsigned char *bytes = corral_alloc(256, 1);
    for (int value = 0; value < 256; value++) bytes[value] = (unsigned char)value;
    return (corral_str){(const char *)bytes, 256};
}

static corral_str joined(corral_str first, corral_str second) {
    corral_buffer both = {0};
    corral_append(&both, first);
    corral_append(&both, second);
    return corral_buffer_str(&both);
}

static corral_status echo(corral_call *call) { return corral_text(call, corral_arg(call, "text")); }

static corral_status repeat(corral_call *call) {
    int64_t times = corral_arg_int(call, "times");
    corral_buffer text = {0};
    for (int64_t done = 0; done < times; done++) corral_append(&text, corral_arg(call, "text"));
    corral_json *result = corral_json_object();
    corral_json_set(result, "text", corral_json_str(corral_buffer_str(&text)));
    corral_json_set(result, "times", corral_json_int(times));
    return corral_structured(call, result);
}

static corral_status picture(corral_call *call) {
    return corral_add(
        call,
        (corral_content){.kind = CORRAL_IMAGE, .data = every_byte(), .mime_type = "image/png"});
}

static corral_status fail(corral_call *call) {
    return corral_fail("%s", corral_arg(call, "message").ptr);
}

static corral_status spin(corral_call *call) {
    (void)call;
    for (;;) continue;
}

static corral_status surroundings(corral_call *call) {
    int random = rand(); // NOLINT(cert-msc*,misc-predictable-rand): its seeding is under test.
    return corral_textf(call, "%s %s %lld %d %s", call->user.ptr, call->client.ptr,
                        (long long)time(NULL), random,
                        corral_as_str(corral_setting("greeting")).ptr);
}

static corral_status read_file(corral_call *call) {
    corral_str text;
    CORRAL_TRY(corral_read_file(corral_arg(call, "path"), &text));
    return corral_text(call, text);
}

static corral_status write_file(corral_call *call) {
    CORRAL_TRY(corral_write_file(corral_arg(call, "path"), corral_arg(call, "text")));
    return corral_textf(call, "wrote");
}

static corral_status http(corral_call *call) {
    corral_request request = {
        .url = corral_arg(call, "url"),
        .headers = CORRAL_HEADERS({"x-from", "behaviour"}),
        .body = corral_arg(call, "body"),
    };
    corral_response response;
    CORRAL_TRY(corral_http(request, &response));
    return corral_text(call, joined(corral_format("%d ", response.status), response.body));
}

static corral_status count(corral_call *call) {
    int64_t steps = corral_arg_int(call, "steps");
    for (int64_t step = 1; step <= steps; step++)
        corral_progress((double)step, (double)steps, NULL);
    corral_log(CORRAL_LOG_INFO, "counted");
    return corral_textf(call, "counted");
}

static corral_status greet(corral_call *call) {
    if (!corral_answer(call, "who")) {
        corral_keep_state(call, corral_cstr("Hello"));
        return corral_ask_form(call, "who", "Who are you?", CORRAL_FIELDS({.name = "name"}));
    }
    corral_str name = corral_as_str(corral_json_get(corral_accepted(call, "who"), "name"));
    if (!name.ptr || !call->state.ptr) return corral_fail("there is nobody to greet");
    return corral_textf(call, "%s, %s!", call->state.ptr, name.ptr);
}

static corral_status store_put(corral_call *call) {
    CORRAL_TRY(corral_store_set(bucket, corral_arg(call, "key"), corral_arg(call, "value")));
    return corral_textf(call, "stored");
}

static corral_status store_get(corral_call *call) {
    corral_str key = corral_arg(call, "key");
    corral_str value;
    CORRAL_TRY(corral_store_get(bucket, key, &value));
    return value.ptr ? corral_text(call, value) : corral_not_found("%s has no value", key.ptr);
}

static corral_status add_to_end(corral_str *value, void *call) {
    *value = joined(*value, corral_arg(call, "value"));
    return CORRAL_OK;
}

static corral_status store_append(corral_call *call) {
    corral_str value;
    CORRAL_TRY(corral_store_update(bucket, corral_arg(call, "key"), add_to_end, call, &value));
    return corral_text(call, value);
}

static corral_status some_text(corral_call *call) { return corral_textf(call, "héllo ✓"); }

static corral_status some_bytes(corral_call *call) {
    return corral_add(call, (corral_content){.kind = CORRAL_BYTES, .data = every_byte()});
}

static corral_status note(corral_call *call) {
    corral_str name = corral_arg(call, "name");
    if (corral_equals(name, "missing")) return corral_not_found("there is no such note");
    return corral_text(call, joined(corral_cstr("note "), name));
}

static corral_status review(corral_call *call) {
    const char *topic = corral_arg(call, "topic").ptr;
    corral_str tone = corral_arg(call, "tone");
    return tone.len ? corral_textf(call, "Review %s (%s)", topic, tone.ptr)
                    : corral_textf(call, "Review %s", topic);
}

#define TEXT {.name = "text", .description = "The text."}
#define PATH {.name = "path", .description = "The file."}
#define KEY {.name = "key", .description = "The key."}
#define VALUE {.name = "value", .description = "The value."}

static const corral_tool tools[] = {
    {
        .name = "echo",
        .description = "Return a text.",
        .run = echo,
        .read_only = CORRAL_YES,
        .input = CORRAL_FIELDS(TEXT),
    },
    {
        .name = "repeat",
        .description = "Repeat a text.",
        .run = repeat,
        .read_only = CORRAL_YES,
        .input = CORRAL_FIELDS(TEXT, {.name = "times",
                                      .description = "How often.",
                                      .type = CORRAL_INTEGER,
                                      .default_json = "2"}),
        .output = CORRAL_FIELDS(TEXT, {.name = "times", .type = CORRAL_INTEGER}),
    },
    {
        .name = "picture",
        .description = "Return every byte as a picture.",
        .run = picture,
        .read_only = CORRAL_YES,
    },
    {
        .name = "fail",
        .description = "Fail with a message.",
        .run = fail,
        .read_only = CORRAL_YES,
        .input = CORRAL_FIELDS({.name = "message", .description = "What to say."}),
    },
    {
        .name = "spin",
        .description = "Never return.",
        .run = spin,
        .read_only = CORRAL_YES,
    },
    {
        .name = "surroundings",
        .description = "Tell the caller, the time, a random number and a setting.",
        .run = surroundings,
        .read_only = CORRAL_YES,
    },
    {
        .name = "read_file",
        .description = "Read a file.",
        .run = read_file,
        .read_only = CORRAL_YES,
        .input = CORRAL_FIELDS(PATH),
    },
    {
        .name = "write_file",
        .description = "Write a file.",
        .run = write_file,
        .read_only = CORRAL_NO,
        .input = CORRAL_FIELDS(PATH, TEXT),
    },
    {
        .name = "http",
        .description = "Send a request.",
        .run = http,
        .read_only = CORRAL_NO,
        .input = CORRAL_FIELDS({.name = "url", .description = "Where to."},
                               {.name = "body", .description = "What to post.", .optional = true}),
    },
    {
        .name = "count",
        .description = "Report progress.",
        .run = count,
        .read_only = CORRAL_YES,
        .input =
            CORRAL_FIELDS({.name = "steps", .description = "How far.", .type = CORRAL_INTEGER}),
    },
    {
        .name = "greet",
        .description = "Ask for a name, and greet it.",
        .run = greet,
        .read_only = CORRAL_YES,
    },
    {
        .name = "store_put",
        .description = "Store a value.",
        .run = store_put,
        .read_only = CORRAL_NO,
        .input = CORRAL_FIELDS(KEY, VALUE),
    },
    {
        .name = "store_get",
        .description = "Read a stored value.",
        .run = store_get,
        .read_only = CORRAL_YES,
        .input = CORRAL_FIELDS(KEY),
    },
    {
        .name = "store_append",
        .description = "Add to a stored value.",
        .run = store_append,
        .read_only = CORRAL_NO,
        .input = CORRAL_FIELDS(KEY, VALUE),
    },
    {0},
};

static const corral_resource resources[] = {
    {
        .uri = "behaviour://text",
        .name = "text",
        .description = "Some text.",
        .mime_type = "text/plain",
        .run = some_text,
    },
    {
        .uri = "behaviour://bytes",
        .name = "bytes",
        .description = "Every byte.",
        .mime_type = "application/octet-stream",
        .run = some_bytes,
    },
    {
        .uri = "behaviour://notes/{name}",
        .name = "note",
        .description = "One note.",
        .run = note,
        .completions =
            CORRAL_COMPLETIONS({.argument = "name", .values = CORRAL_STRINGS("a1", "a2", "b1")}),
    },
    {0},
};

const corral_plugin corral_manifest = {
    .name = "behaviour",
    .version = "0.1.0",
    .summary = "Shows that the C SDK behaves like the others.",
    .tools = tools,
    .resources = resources,
    .prompts = CORRAL_PROMPTS({
        .name = "review",
        .description = "Review a topic.",
        .run = review,
        .arguments = CORRAL_ARGUMENTS({.name = "topic", .description = "What to review."},
                                      {.name = "tone", .description = "How.", .optional = true}),
        .completions = CORRAL_COMPLETIONS(
            {.argument = "topic", .values = CORRAL_STRINGS("apples", "apricots", "pears")}),
    }),
    .settings = CORRAL_FIELDS(
        {.name = "greeting", .description = "How to greet.", .default_json = CORRAL_JSON("hi")}),
    };
