// What the behaviour plugin leaves out, for tests/e2e/test_sdk_c.py.
#include <corral.h>
#include <stdio.h>

static corral_status mirror(corral_call *call) { return corral_structured(call, call->arguments); }

static corral_status gallery(corral_call *call) {
    char on_the_stack[] = "a\xFFz";
    corral_str data = corral_cstr(on_the_stack);
    const corral_content all[] = {
        {.data = data, .audience = CORRAL_USER, .priority = &(double){0.5}},
        {.kind = CORRAL_AUDIO, .data = data, .mime_type = "audio/wav"},
        {.kind = CORRAL_LINK, .uri = "tour://pages/1", .name = "first"},
        {.data = corral_cstr("one"), .uri = "tour://pages/1"},
        {.kind = CORRAL_BYTES, .data = data, .uri = "tour://pages/2"},
    };
    for (size_t at = 0; at < sizeof all / sizeof *all; at++) CORRAL_TRY(corral_add(call, all[at]));
    corral_result_meta(call, corral_json_parse(corral_cstr(CORRAL_JSON({"example.com/room": 7}))));
    return CORRAL_OK;
}

static corral_status show_settings(corral_call *call) {
    corral_json *all = corral_json_object();
    for (const corral_field *it = corral_manifest.settings; it->name; it++) {
        corral_json_set(all, it->name, corral_setting(it->name));
    }
    return corral_structured(call, all);
}

static corral_status tally(corral_call *call) {
    int64_t sum = 0;
    const corral_json *keys = NULL;
    CORRAL_TRY(corral_store_increment("tally", corral_arg(call, "key"), 2, &sum));
    CORRAL_TRY(corral_store_delete("tally", corral_cstr("fleeting")));
    CORRAL_TRY(corral_store_keys("tally", &keys));
    return corral_textf(call, "%lld %s", (long long)sum, corral_json_write(keys).ptr);
}

static corral_status add_line(corral_call *call) {
    static int calls;
    FILE *file = fopen(corral_arg(call, "path").ptr, "a");
    if (!file) return corral_fail("cannot open it");
    bool wrote = fprintf(file, "%d\n", ++calls) > 0;
    if (fclose(file) != 0 || !wrote) return corral_fail("cannot write it");
    return corral_textf(call, "%d", calls);
}

static corral_status probe(corral_call *call) {
    corral_response response;
    corral_request request = {.url = corral_arg(call, "url"), .method = "PUT", .max_body = 4};
    CORRAL_TRY(corral_http(request, &response));
    return corral_text(call, corral_cstr(corral_find_header(response.headers, "X-Answer")));
}

static corral_status confirm(corral_call *call) {
    if (corral_answer(call, "sure"))
        return corral_textf(call, corral_accepted(call, "sure") ? "yes" : "no");
    return corral_ask_form(call, "sure", "Go on?", NULL);
}

static corral_status page(corral_call *call) {
    corral_cache(call, 5000, false);
    return corral_text(call, corral_arg(call, "number"));
}

static corral_status list_pages(corral_call *call) {
    if (!call->cursor.ptr) corral_next_page(call, corral_cstr("2"));
    corral_str uri = corral_format("tour://pages/%s", call->cursor.ptr ? call->cursor.ptr : "1");
    return corral_add(call, (corral_content){.kind = CORRAL_LINK, .uri = uri.ptr});
}

static corral_status longer_number(corral_call *call) {
    corral_suggest(call, corral_format("%s0", call->typed.ptr));
    return CORRAL_OK;
}

static corral_status dialogue(corral_call *call) {
    CORRAL_TRY(corral_textf(call, "Ready?"));
    return corral_add(call,
                      (corral_content){.data = corral_cstr("Yes."), .speaker = CORRAL_ASSISTANT});
}

static const corral_field stop[] = {
    {.name = "by", .choices = CORRAL_STRINGS("bus", "foot"), .default_json = CORRAL_JSON("foot")},
     {.name = "hours",
      .type = CORRAL_NUMBER,
      .keywords = CORRAL_JSON({"maximum": 24})}, {0},
     };

static const corral_tool tools[] = {
    {
        .name = "mirror",
        .run = mirror,
        .input =
            CORRAL_FIELDS({.name = "stops", .type = CORRAL_OBJECT, .list = true, .fields = stop},
                          {.name = "extra", .type = CORRAL_ANY, .optional = true}),
    },
    {.name = "gallery", .run = gallery, .read_only = CORRAL_YES, .open_world = CORRAL_NO},
    {.name = "show_settings", .run = show_settings},
    {
        .name = "tally",
        .run = tally,
        .input = CORRAL_FIELDS({.name = "key"}),
        .needs = CORRAL_GRANT_STORE,
    },
    {.name = "add_line", .run = add_line, .input = CORRAL_FIELDS({.name = "path"})},
    {.name = "probe", .run = probe, .input = CORRAL_FIELDS({.name = "url"})},
    {.name = "confirm", .run = confirm},
    {0},
};

const corral_plugin corral_manifest = {
    .name = "tour",
    .version = "0.1.0",
    .tools = tools,
    .resources = CORRAL_RESOURCES({
        .uri = "tour://pages/{number}",
        .run = page,
        .completions = CORRAL_COMPLETIONS({.argument = "number", .run = longer_number}),
    }),
    .list_resources = list_pages,
    .prompts = CORRAL_PROMPTS({.name = "dialogue", .run = dialogue}),
    .settings = CORRAL_FIELDS({.name = "code", .default_json = CORRAL_JSON("12")},
                               {.name = "days", .type = CORRAL_INTEGER, .default_json = "12"},
                               {.name = "regions", .list = true, .optional = true}),
    };
