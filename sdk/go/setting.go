package corral

import (
	"fmt"
	"reflect"

	"corral/internal/abi"
	"corral/internal/schema"
)

// Setting is a value that the operator may set. The host checks it against T's schema at load.
type Setting[T any] struct{ name string }

// NewSetting declares a setting with a default. A default of nil means that it may have no value.
func NewSetting[T any](name, description string, fallback T) Setting[T] {
	return declareSetting(name, description, &fallback)
}

// RequiredSetting declares a setting without which the plugin does not load.
func RequiredSetting[T any](name, description string) Setting[T] {
	return declareSetting[T](name, description, nil)
}

func declareSetting[T any](name, description string, fallback *T) Setting[T] {
	registered.settings = append(registered.settings, func() abi.Setting {
		setting := abi.Setting{
			Name: name, Description: description, Required: fallback == nil,
			Schema: encode(schema.Input(reflect.TypeFor[T]())),
		}
		if text := encode(fallback); text != "null" {
			setting.DefaultValue = &text
		}
		return setting
	})
	return Setting[T]{name}
}

// Get gives the operator's value, else the default. Call it from a handler, not from init.
func (s Setting[T]) Get() (value T, err error) {
	found := abi.ConfigGet(s.name)
	if found.Failed() {
		return value, fmt.Errorf("cannot read the setting %q: %s", s.name, found.Err.Upstream+found.Err.Io)
	}
	if found.Ok != nil {
		if err := schema.DecodeText(*found.Ok, &value); err != nil {
			return value, fmt.Errorf("the setting %q: %w", s.name, err)
		}
	}
	return value, nil
}
