#include <corral.h>
#include <ctype.h>

static corral_status count_words(corral_call *call) {
    corral_str text = corral_arg(call, "text");
    int64_t shortest = corral_arg_int(call, "shortest");
    int64_t words = 0;
    int64_t length = 0;
    for (size_t at = 0; at < text.len; at++) {
        length = isspace((unsigned char)text.ptr[at]) ? 0 : length + 1;
        if (length == shortest) words++;
    }
    corral_json *result = corral_json_object();
    corral_json_set(result, "words", corral_json_int(words));
    return corral_structured(call, result);
}

const corral_plugin corral_manifest = {
    .name = "PLUGIN-NAME",
    .version = "0.1.0",
    .summary = "Measures texts.",
    .tools = CORRAL_TOOLS({
        .name = "count_words",
        .description = "Count the words in a text.",
        .run = count_words,
        .read_only = CORRAL_YES,
        .input = CORRAL_FIELDS({.name = "text", .description = "The text."},
                               {
                                   .name = "shortest",
                                   .description = "Leave out words of fewer bytes than this.",
                                   .type = CORRAL_INTEGER,
                                   .default_json = "1",
                                   .keywords = CORRAL_JSON({"minimum": 1}),
                                   }),
                               .output = CORRAL_FIELDS({.name = "words", .type = CORRAL_INTEGER}),
        }),
    };
