package schema

import (
	"bytes"
	"encoding"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"
)

// Schema is a JSON Schema.
type Schema map[string]any

// constraints are the tags that become the keyword of the same name.
var constraints = []string{"enum", "pattern", "format", "minimum", "maximum", "minLength", "maxLength", "minItems", "maxItems"}

// Input describes what decodes into t. Like Output and Form, it panics on a type or tag that has
// no schema, which fails the build.
func Input(t reflect.Type) Schema { return (&walker{}).describe(pointee(t)) }

// Output describes what encoding/json makes of t.
func Output(t reflect.Type) Schema { return (&walker{isOutput: true}).describe(pointee(t)) }

// Form is Input within the keywords that MCP allows at the top of a form.
func Form(t reflect.Type) Schema {
	form := Input(t)
	delete(form, "additionalProperties")
	return form
}

type walker struct {
	isOutput bool
	// inside has the types around the one in hand.
	inside []reflect.Type
}

func (w *walker) describe(t reflect.Type) Schema {
	if slices.Contains(w.inside, t) {
		// Many clients cannot follow $ref, so a type within itself is left open.
		return Schema{}
	}
	w.inside = append(w.inside, t)
	defer func() { w.inside = w.inside[:len(w.inside)-1] }()

	switch {
	case t.Kind() == reflect.Pointer:
		return w.nilable(w.describe(t.Elem()))
	case t == reflect.TypeFor[time.Time]():
		return Schema{"type": "string", "format": "date-time"}
	case t == reflect.TypeFor[json.Number]():
		return Schema{"type": "number"}
	case hasCodec[json.Unmarshaler, json.Marshaler](w, t):
		return Schema{}
	case hasCodec[encoding.TextUnmarshaler, encoding.TextMarshaler](w, t):
		return Schema{"type": "string"}
	}
	switch zero := reflect.Zero(t); {
	case t.Kind() == reflect.Bool:
		return Schema{"type": "boolean"}
	case t.Kind() == reflect.String:
		return Schema{"type": "string"}
	case zero.CanInt():
		return Schema{"type": "integer"}
	case zero.CanUint():
		return Schema{"type": "integer", "minimum": 0}
	case zero.CanFloat():
		return Schema{"type": "number"}
	case t.Kind() == reflect.Interface:
		return Schema{}
	case t.Kind() == reflect.Slice && t.Elem().Kind() == reflect.Uint8:
		return w.nilable(Schema{"type": "string", "contentEncoding": "base64"})
	case t.Kind() == reflect.Slice:
		return w.nilable(Schema{"type": "array", "items": w.describe(t.Elem())})
	case t.Kind() == reflect.Array:
		return Schema{"type": "array", "items": w.describe(t.Elem()), "minItems": t.Len(), "maxItems": t.Len()}
	case t.Kind() == reflect.Map:
		return w.nilable(Schema{"type": "object", "additionalProperties": w.describe(t.Elem())})
	case t.Kind() == reflect.Struct:
		return w.object(t)
	}
	panic(fmt.Sprintf("corral: JSON cannot hold a %s", t))
}

func hasCodec[Decoder, Encoder any](w *walker, t reflect.Type) bool {
	if w.isOutput {
		return reflect.PointerTo(t).Implements(reflect.TypeFor[Encoder]())
	}
	return reflect.PointerTo(t).Implements(reflect.TypeFor[Decoder]())
}

// nilable allows the null that a nil is encoded as. A result's own type stays plain, as clients
// look for "object" there.
func (w *walker) nilable(schema Schema) Schema {
	if name, ok := schema["type"].(string); ok && w.isOutput && (len(w.inside) > 1 || name != "object") {
		schema["type"] = []string{name, "null"}
	}
	return schema
}

func (w *walker) object(t reflect.Type) Schema {
	listed, required := properties{}, []string{}
	for _, field := range fields(t) {
		schema := w.describe(field.Type)
		if field.isQuoted {
			schema = Schema{"type": "string"}
		}
		if err := w.applyTags(field, schema); err != nil {
			panic(fmt.Sprintf("corral: %s.%s: %v", t, field.Name, err))
		}
		listed = append(listed, property{field.Name, schema})
		if w.isOutput && !field.mayBeOmitted || !w.isOutput && field.Required() {
			required = append(required, field.Name)
		}
	}
	object := Schema{"type": "object", "properties": listed}
	if len(required) > 0 {
		object["required"] = required
	}
	if !w.isOutput {
		object["additionalProperties"] = false
	}
	return object
}

func (w *walker) applyTags(field Field, schema Schema) (err error) {
	for _, keyword := range append([]string{"title", "description", "default"}, constraints...) {
		text, ok := field.Tag.Lookup(keyword)
		if !ok {
			continue
		}
		switch keyword {
		case "title", "description", "pattern", "format":
			schema[keyword] = text
		case "default":
			if len(w.inside) > 1 && !w.isOutput {
				return fmt.Errorf("`default` works only on the outermost struct's fields")
			}
			schema[keyword], err = parse(field.Type, text)
		case "enum":
			err = applyEnum(field.Type, schema, text)
		default:
			schema[keyword], err = parse(reflect.TypeFor[json.Number](), text)
			if !json.Valid([]byte(text)) {
				err = fmt.Errorf("%q is not a number", text)
			}
		}
		if err != nil {
			return fmt.Errorf("`%s`: %w", keyword, err)
		}
	}
	return nil
}

// applyEnum limits a value, or each item of a list, to the choices between commas.
func applyEnum(t reflect.Type, schema Schema, text string) error {
	if items, ok := schema["items"].(Schema); ok {
		return applyEnum(pointee(t).Elem(), items, text)
	}
	var choices []any
	for choice := range strings.SplitSeq(text, ",") {
		value, err := parse(t, choice)
		if err != nil {
			return err
		}
		choices = append(choices, value)
	}
	if _, isNilable := schema["type"].([]string); isNilable {
		choices = append(choices, nil)
	}
	schema["enum"] = choices
	return nil
}

func parse(t reflect.Type, text string) (any, error) {
	pointer := reflect.New(t).Interface()
	return pointer, DecodeText(text, pointer)
}

type property struct {
	name   string
	schema Schema
}

// properties keeps the struct's order, which is the order of a form's inputs.
type properties []property

func (p properties) MarshalJSON() ([]byte, error) {
	var members [][]byte
	for _, it := range p {
		member, err := json.Marshal(map[string]Schema{it.name: it.schema})
		if err != nil {
			return nil, err
		}
		members = append(members, member[1:len(member)-1])
	}
	return fmt.Appendf(nil, "{%s}", bytes.Join(members, []byte(","))), nil
}
