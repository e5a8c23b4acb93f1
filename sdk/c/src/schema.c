// What tables of fields mean: their JSON Schemas and their defaults.
#include "internal.h"

#include <stdio.h>
#include <stdlib.h>

static const corral_json *string(const char *text) { return corral_json_str(corral_cstr(text)); }

// `corral build` describes the plugin, so a mistake in a table stops the build.
static _Noreturn void reject(const corral_field *field, const char *why) {
    (void)fprintf(stderr, "the field `%s` has %s\n", field->name, why);
    abort();
}

bool corral_is_required(const corral_field *field) {
    return !field->optional && !field->default_json;
}

const corral_json *corral_default_of(const corral_field *field) {
    const corral_json *value = corral_json_parse(corral_cstr(field->default_json));
    if (field->default_json && !value) reject(field, "a `default_json` that is not JSON");
    return value;
}

static corral_json *item_schema(const corral_field *field, bool closed) {
    static const char *const types[] = {"string", "integer", "number", "boolean", "object"};
    if (field->fields && field->type != CORRAL_OBJECT) reject(field, "`fields`, but is no object");
    if (field->choices && field->type != CORRAL_STRING)
        reject(field, "`choices`, but is no string");
    if (field->fields) return corral_object_schema(field->fields, closed);
    corral_json *schema = corral_json_object();
    if (field->type != CORRAL_ANY) corral_json_set(schema, "type", string(types[field->type]));
    if (field->choices) {
        corral_json *choices = corral_json_array();
        for (const char *const *it = field->choices; *it; it++)
            corral_json_push(choices, string(*it));
        corral_json_set(schema, "enum", choices);
    }
    return schema;
}

const corral_json *corral_field_schema(const corral_field *field, bool closed) {
    corral_json *schema = item_schema(field, closed);
    if (field->list) {
        const corral_json *items = schema;
        schema = corral_json_object();
        corral_json_set(schema, "type", string("array"));
        corral_json_set(schema, "items", items);
    }
    if (field->description) corral_json_set(schema, "description", string(field->description));
    if (field->default_json) corral_json_set(schema, "default", corral_default_of(field));
    if (field->keywords) {
        const corral_json *more = corral_json_parse(corral_cstr(field->keywords));
        if (!more || more->kind != CORRAL_JSON_OBJECT)
            reject(field, "`keywords` that are no JSON object");
        for (size_t at = 0; at < more->count; at++) {
            corral_json_set(schema, more->items[at].key.ptr, more->items[at].value);
        }
    }
    return schema;
}

corral_json *corral_object_schema(const corral_field *fields, bool closed) {
    corral_json *properties = corral_json_object();
    corral_json *required = corral_json_array();
    EACH (field, fields, name) {
        corral_json_set(properties, field->name, corral_field_schema(field, closed));
        if (corral_is_required(field)) corral_json_push(required, string(field->name));
    }
    corral_json *schema = corral_json_object();
    corral_json_set(schema, "type", string("object"));
    corral_json_set(schema, "properties", properties);
    if (required->count) corral_json_set(schema, "required", required);
    if (closed) corral_json_set(schema, "additionalProperties", corral_json_bool(false));
    return schema;
}

const corral_json *corral_with_defaults(const corral_json *value, const corral_field *fields) {
    if (!value || !fields) return value;
    if (value->kind == CORRAL_JSON_ARRAY) {
        corral_json *array = corral_json_array();
        for (size_t at = 0; at < value->count; at++) {
            corral_json_push(array, corral_with_defaults(value->items[at].value, fields));
        }
        return array;
    }
    if (value->kind != CORRAL_JSON_OBJECT) return value;
    corral_json *object = corral_json_object();
    for (size_t at = 0; at < value->count; at++) {
        corral_json_add(object, value->items[at].key, value->items[at].value);
    }
    EACH (field, fields, name) {
        const corral_json *member = corral_json_get(value, field->name);
        if (!member) member = corral_default_of(field);
        if (member)
            corral_json_set(object, field->name, corral_with_defaults(member, field->fields));
    }
    return object;
}
