// Makes JSON values, and looks inside them.
#include "internal.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

static corral_json *new_value(corral_json_kind kind, corral_str text) {
    corral_json *value = corral_alloc(1, sizeof *value);
    *value = (corral_json){.kind = kind, .text = text};
    return value;
}

static bool is(const corral_json *value, corral_json_kind kind) {
    return value && value->kind == kind;
}

const corral_json *corral_json_str(corral_str text) {
    return text.ptr ? new_value(CORRAL_JSON_STRING, corral_copy(text)) : NULL;
}

const corral_json *corral_json_int(int64_t number) {
    return new_value(CORRAL_JSON_NUMBER, corral_format("%" PRId64, number));
}

const corral_json *corral_json_double(double number) {
    if (!isfinite(number)) return NULL;
    // 17 digits are always exact, but would turn 0.1 into 0.10000000000000001.
    corral_str text = corral_format("%.15g", number);
    if (strtod(text.ptr, NULL) != number) text = corral_format("%.17g", number);
    return new_value(CORRAL_JSON_NUMBER, text);
}

const corral_json *corral_json_bool(bool truth) {
    return new_value(CORRAL_JSON_BOOL, corral_cstr(truth ? "true" : "false"));
}

corral_json *corral_json_array(void) { return new_value(CORRAL_JSON_ARRAY, (corral_str){0}); }

corral_json *corral_json_object(void) { return new_value(CORRAL_JSON_OBJECT, (corral_str){0}); }

void corral_json_add(corral_json *container, corral_str key, const corral_json *value) {
    container->items =
        corral_make_room(container->items, container->count, sizeof(corral_json_item));
    container->items[container->count++] = (corral_json_item){key, value};
}

void corral_json_push(corral_json *array, const corral_json *value) {
    corral_json_add(array, (corral_str){0}, value);
}

// Of repeated keys the last counts, as it does when the host validates.
static corral_json_item *find(const corral_json *object, const char *key) {
    for (size_t at = is(object, CORRAL_JSON_OBJECT) ? object->count : 0; at-- > 0;) {
        if (corral_equals(object->items[at].key, key)) return &object->items[at];
    }
    return NULL;
}

void corral_json_set(corral_json *object, const char *key, const corral_json *value) {
    corral_json_item *item = find(object, key);
    if (item) {
        item->value = value;
    } else {
        corral_json_add(object, corral_copy(corral_cstr(key)), value);
    }
}

const corral_json *corral_json_get(const corral_json *object, const char *key) {
    const corral_json_item *item = find(object, key);
    return item ? item->value : NULL;
}

corral_str corral_as_str(const corral_json *value) {
    return is(value, CORRAL_JSON_STRING) ? value->text : (corral_str){0};
}

double corral_as_double(const corral_json *value) {
    return is(value, CORRAL_JSON_NUMBER) ? strtod(value->text.ptr, NULL) : 0;
}

int64_t corral_as_int(const corral_json *value) {
    if (!is(value, CORRAL_JSON_NUMBER)) return 0;
    char *end = NULL;
    int64_t whole = strtoll(value->text.ptr, &end, 10);
    if (!*end) return whole;
    // JSON Schema takes 2.0 and 1e3 for integers.
    double number = corral_as_double(value);
    if (number >= 0x1p63) return INT64_MAX;
    return number <= -0x1p63 ? INT64_MIN : (int64_t)number;
}

bool corral_as_bool(const corral_json *value) {
    return is(value, CORRAL_JSON_BOOL) && value->text.ptr[0] == 't';
}
