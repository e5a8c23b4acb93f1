// Package corral is for writing Corral plugins: MCP tools, resources and prompts in a sandbox.
//
// Register handlers in an init function, since main never runs. Every call starts a fresh
// instance and runs init again, so keep it to registering.
package corral

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"corral/internal/abi"
)

// Plugin is what a plugin says about itself.
type Plugin struct {
	Name, Version string
	Title         string
	Summary       string
	WebsiteURL    string
	Icons         []Icon
	// URIPrefixes are the URIs that it answers for. The default is the scheme of each resource.
	URIPrefixes []string
	// Permissions are shown to the operator. Asking grants nothing.
	Permissions []Permission
	Meta        Meta
}

// Meta is sent as MCP's _meta.
type Meta map[string]any

// Grant is a kind of access that an operator can give.
type Grant uint8

// The kinds of grant.
const (
	Read     Grant = abi.PermissionKindRead
	Write    Grant = abi.PermissionKindWrite
	Net      Grant = abi.PermissionKindNet
	Env      Grant = abi.PermissionKindEnv
	Store    Grant = abi.PermissionKindStore
	Secret   Grant = abi.PermissionKindSecret
	Sampling Grant = abi.PermissionKindSampling
	Roots    Grant = abi.PermissionKindRoots
	Dynamic  Grant = abi.PermissionKindDynamic
)

// Permission is a grant that the plugin would like.
type Permission struct {
	Kind Grant
	// Target is the folder, host, variable or secret. Empty leaves the choice to the operator.
	Target string
	Reason string
}

// Icon is a picture that a client may show beside a name.
type Icon struct {
	// Src is an https: or data: URI.
	Src      string
	MIMEType string
	Sizes    []string
	Theme    Theme
}

// Theme is the background that an icon suits.
type Theme uint8

// The themes.
const (
	AnyTheme Theme = iota
	Light
	Dark
)

// registry is all that init has registered. Definitions are functions, so that only listing
// pays for schemas.
type registry struct {
	plugin      Plugin
	tools       []toolEntry
	prompts     []promptEntry
	resources   []resourceEntry
	templates   []templateEntry
	completions []completionEntry
	settings    []func() abi.Setting
	list        func(*Call, string) (ResourcePage, error)
	dynamic     func(*Call) error
}

var registered registry

func init() { abi.Exports = &registered }

// Describe names the plugin. Every plugin calls it once.
func Describe(plugin Plugin) { registered.plugin = plugin }

// SetDynamic runs add before each listing or use of tools and prompts. Those that it adds last
// for that request. Clients see them only with the Dynamic grant.
func SetDynamic(add func(*Call) error) { registered.dynamic = add }

func (r *registry) withDynamic(call *Call) (*registry, error) {
	if r.dynamic == nil {
		return r, nil
	}
	defer func(fixed registry) { *r = fixed }(*r)
	err := r.dynamic(call)
	return new(*r), err
}

func (r *registry) Describe() abi.Description {
	plugin := r.plugin
	if plugin.Name == "" {
		panic("corral: call corral.Describe with a Name from init; main never runs")
	}
	return abi.Description{
		Name:        plugin.Name,
		Version:     cmp.Or(plugin.Version, "0.0.0"),
		Title:       optional(plugin.Title),
		Summary:     optional(plugin.Summary),
		WebsiteUrl:  optional(plugin.WebsiteURL),
		Icons:       each(plugin.Icons, Icon.wire),
		Tools:       each(r.tools, toolEntry.wire),
		Prompts:     each(r.prompts, promptEntry.wire),
		UriPrefixes: r.uriPrefixes(),
		Templates:   each(r.templates, templateEntry.wire),
		Settings:    each(r.settings, func(define func() abi.Setting) abi.Setting { return define() }),
		Permissions: each(plugin.Permissions, Permission.wire),
		Meta:        plugin.Meta.wire(),
	}
}

func (r *registry) uriPrefixes() (prefixes []string) {
	if r.plugin.URIPrefixes != nil {
		return r.plugin.URIPrefixes
	}
	uris := each(r.resources, func(it resourceEntry) string { return it.URI })
	for _, uri := range append(uris, each(r.templates, func(it templateEntry) string { return it.URI })...) {
		scheme, rest, _ := strings.Cut(uri, ":")
		prefix := scheme + ":"
		if strings.HasPrefix(rest, "//") {
			prefix += "//"
		}
		if !slices.Contains(prefixes, prefix) {
			prefixes = append(prefixes, prefix)
		}
	}
	return prefixes
}

func (p Permission) wire() abi.PermissionRequest {
	return abi.PermissionRequest{Kind: abi.PermissionKind(p.Kind), Target: optional(p.Target), Reason: p.Reason}
}

func (i Icon) wire() abi.Icon {
	icon := abi.Icon{Src: i.Src, MimeType: optional(i.MIMEType), Sizes: i.Sizes}
	switch i.Theme {
	case Light:
		icon.Theme = new(abi.Theme(abi.ThemeLight))
	case Dark:
		icon.Theme = new(abi.Theme(abi.ThemeDark))
	}
	return icon
}

func (m Meta) wire() *string {
	if m == nil {
		return nil
	}
	return new(encode(m))
}

// encode panics on a value that JSON cannot hold, which fails the call like any other panic.
func encode(value any) string {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		panic(fmt.Errorf("cannot send a %T: %w", value, err))
	}
	return strings.TrimSuffix(text.String(), "\n")
}

// optional makes none of a zero value.
func optional[T comparable](value T) *T {
	var zero T
	if value == zero {
		return nil
	}
	return &value
}

func orZero[T any](pointer *T) (value T) {
	if pointer != nil {
		value = *pointer
	}
	return value
}

func each[A, B any](items []A, convert func(A) B) []B {
	converted := make([]B, len(items))
	for i, item := range items {
		converted[i] = convert(item)
	}
	return converted
}
