// Package schema reads struct types and their tags: as JSON Schemas when a plugin is described,
// and as targets for arguments when it is called.
package schema

import (
	"encoding"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"
)

// Field is a struct's field, under the name that encoding/json gives it.
type Field struct {
	Name  string
	Type  reflect.Type
	Tag   reflect.StructTag
	index []int
	// mayBeOmitted is true with omitempty or omitzero, and inside an embedded pointer.
	mayBeOmitted bool
	isQuoted     bool
}

// Required reports whether an input must have the field.
func (f Field) Required() bool {
	_, hasDefault := f.Tag.Lookup("default")
	return !f.mayBeOmitted && !hasDefault && f.Type.Kind() != reflect.Pointer
}

// in gives the field of a struct, and makes the embedded structs on the way to it.
func (f Field) in(value reflect.Value) reflect.Value {
	for _, i := range f.index {
		value = allocate(value).Field(i)
	}
	return value
}

func allocate(value reflect.Value) reflect.Value {
	for value.Kind() == reflect.Pointer {
		if value.IsNil() {
			value.Set(reflect.New(value.Type().Elem()))
		}
		value = value.Elem()
	}
	return value
}

func pointee(t reflect.Type) reflect.Type {
	for t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	return t
}

// fields includes those of embedded structs, and is empty for a type that is no struct.
func fields(t reflect.Type) []Field {
	all := appendFields(nil, pointee(t), nil, false)
	return slices.DeleteFunc(slices.Clone(all), func(field Field) bool {
		return slices.ContainsFunc(all, func(it Field) bool { return it.Name == field.Name && len(it.index) < len(field.index) })
	})
}

func appendFields(all []Field, t reflect.Type, path []int, mayBeOmitted bool) []Field {
	if t.Kind() != reflect.Struct {
		return all
	}
	for i := range t.NumField() {
		field, index := t.Field(i), append(slices.Clip(path), i)
		tag := field.Tag.Get("json")
		name, options, _ := strings.Cut(tag, ",")
		switch {
		case field.Anonymous && name == "" && pointee(field.Type).Kind() == reflect.Struct:
			all = appendFields(all, pointee(field.Type), index, mayBeOmitted || field.Type.Kind() == reflect.Pointer)
		case field.IsExported() && tag != "-":
			if name == "" {
				name = field.Name
			}
			omits := mayBeOmitted || strings.Contains(options, "omit")
			all = append(all, Field{name, field.Type, field.Tag, index, omits, strings.Contains(options, "string")})
		}
	}
	return all
}

// TextFields gives the fields of a prompt's arguments. It panics on a constraint, since those have
// no schema for the host to enforce.
func TextFields(t reflect.Type) []Field {
	all := fields(t)
	for _, field := range all {
		for _, keyword := range constraints {
			if _, ok := field.Tag.Lookup(keyword); ok {
				panic(fmt.Sprintf("corral: %s.%s: a prompt's argument cannot have `%s`", t, field.Name, keyword))
			}
		}
	}
	return all
}

// Decode fills the target of a pointer from JSON, and from its defaults where that is silent.
func Decode(data []byte, pointer any) error {
	if err := json.Unmarshal(data, pointer); err != nil {
		return err
	}
	value := reflect.ValueOf(pointer).Elem()
	var present map[string]ignored
	for _, field := range fields(value.Type()) {
		fallback, ok := field.Tag.Lookup("default")
		if !ok || !field.in(value).IsZero() {
			continue
		}
		// Only a zero value needs a second look, to tell whether it was sent.
		if present == nil {
			if err := json.Unmarshal(data, &present); err != nil {
				return err
			}
		}
		if _, ok := present[field.Name]; !ok {
			if err := setText(field.in(value), fallback); err != nil {
				return err
			}
		}
	}
	return nil
}

type ignored struct{}

func (*ignored) UnmarshalJSON([]byte) error { return nil }

// DecodeForm is Decode for a form's content, which a client may leave out or leave incomplete.
func DecodeForm(data []byte, pointer any) error {
	if len(data) == 0 {
		data = []byte("{}")
	}
	var present map[string]ignored
	if err := json.Unmarshal(data, &present); err != nil {
		return err
	}
	for _, field := range fields(reflect.TypeOf(pointer)) {
		if _, ok := present[field.Name]; !ok && field.Required() {
			return fmt.Errorf("%q is missing", field.Name)
		}
	}
	return Decode(data, pointer)
}

// DecodeTexts fills a struct from a prompt's arguments or a template's variables. Clients send an
// untouched input as empty, so an optional one that is empty counts as absent.
func DecodeTexts(texts map[string]string, pointer any) error {
	value := reflect.ValueOf(pointer).Elem()
	for _, field := range fields(value.Type()) {
		text, ok := texts[field.Name]
		if !ok {
			// As in encoding/json, an untagged Name also takes "name".
			text, ok = texts[strings.ToLower(field.Name)]
		}
		if text == "" && !field.Required() {
			text, ok = field.Tag.Lookup("default")
		}
		if ok {
			if err := setText(field.in(value), text); err != nil {
				return fmt.Errorf("%s: %w", field.Name, err)
			}
		}
	}
	return nil
}

// DecodeText fills the target of a pointer from a string as it is, or any other value as JSON.
func DecodeText(text string, pointer any) error {
	return setText(reflect.ValueOf(pointer).Elem(), text)
}

func setText(value reflect.Value, text string) error {
	value = allocate(value)
	target := value.Addr().Interface()
	if parser, ok := target.(encoding.TextUnmarshaler); ok {
		return parser.UnmarshalText([]byte(text))
	}
	if value.Kind() == reflect.String || value.Kind() == reflect.Interface && !json.Valid([]byte(text)) {
		reflected := reflect.ValueOf(text)
		value.Set(reflected.Convert(value.Type()))
	} else if json.Unmarshal([]byte(text), target) != nil {
		return fmt.Errorf("%q is not a valid %s", text, value.Type())
	}
	return nil
}
