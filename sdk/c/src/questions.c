// Questions to the client, and its answers in the next round.
#include "wire.h"

static const corral_plugin_types_context_t *context_of(const corral_call *call) {
    return ((const call_state *)call)->context;
}

bool corral_can_ask(const corral_call *call, corral_question_kind kind) {
    corral_plugin_types_list_input_kind_t kinds = context_of(call)->can_ask;
    return kinds.len && memchr(kinds.ptr, (int)kind, kinds.len);
}

corral_status corral_ask(corral_call *call, const char *key, corral_question_kind kind,
                         const corral_json *params) {
    if (!corral_can_ask(call, kind)) {
        corral_error *error = corral_alloc(1, sizeof *error);
        *error = (corral_error){CORRAL_MISSING_CAPABILITY,
                                corral_format("the client cannot be asked `%s`", key), kind};
        return error;
    }
    *PUSH(state_of(call)->asked.questions) = (corral_plugin_types_question_t){
        .key = wire_cstr(key),
        .kind = (uint8_t)kind,
        .params = wire_json(params ? params : corral_json_object()),
    };
    return CORRAL_OK;
}

corral_status corral_ask_form(corral_call *call, const char *key, const char *message,
                              const corral_field *fields) {
    corral_json *params = corral_json_object();
    corral_json_set(params, "message", corral_json_str(corral_cstr(message)));
    corral_json_set(params, "requestedSchema", corral_object_schema(fields, false));
    return corral_ask(call, key, CORRAL_FORM, params);
}

void corral_keep_state(corral_call *call, corral_str state) {
    state_of(call)->asked.state =
        (sdk_option_list_u8_t){state.ptr != NULL, wire_bytes(corral_copy(state))};
}

const corral_json *corral_answer(const corral_call *call, const char *key) {
    corral_plugin_types_list_answer_t answers = context_of(call)->answers;
    for (size_t at = 0; at < answers.len; at++) {
        if (corral_equals(from_wire(answers.ptr[at].key), key))
            return corral_json_parse(from_wire(answers.ptr[at].value));
    }
    return NULL;
}

const corral_json *corral_accepted(const corral_call *call, const char *key) {
    const corral_json *answer = corral_answer(call, key);
    if (!corral_equals(corral_as_str(corral_json_get(answer, "action")), "accept")) return NULL;
    const corral_json *content = corral_json_get(answer, "content");
    return content ? content : corral_json_object();
}
