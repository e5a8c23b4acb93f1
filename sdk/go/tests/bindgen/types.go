package main

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// declarations has each Go type and function that something has asked for, by name.
type declarations map[string]string

func (d declarations) need(name string, write func() string) string {
	if _, ok := d[name]; !ok {
		d[name] = ""
		d[name] = write()
	}
	return name
}

func (d declarations) String() (all string) {
	for _, name := range slices.Sorted(maps.Keys(d)) {
		all += d[name] + "\n\n"
	}
	return all
}

var types, codecs = declarations{}, declarations{}

func camel(kebab string) (name string) {
	for word := range strings.SplitSeq(kebab, "-") {
		name += strings.ToUpper(word[:1]) + word[1:]
	}
	return name
}

// qualified puts the package's name before a name from WASI.
func qualified(scope *witInterface, name string) string {
	if pkg, ok := strings.CutPrefix(scope.pkg, "wasi:"); ok {
		return camel(pkg) + camel(name)
	}
	return camel(name)
}

func goType(t *witType) string {
	t = resolve(t)
	if t == nil {
		return "Unit"
	}
	switch t.kind {
	case "list":
		return "[]" + goType(t.members[0].of)
	case "option":
		return "*" + goType(t.members[1].of)
	case "result", "tuple":
		return fmt.Sprintf("%s[%s, %s]", camel(t.kind), goType(t.members[0].of), goType(t.members[1].of))
	}
	if primitive, ok := primitives[t.kind]; ok {
		return primitive.goType
	}
	name := qualified(t.scope, t.name)
	return types.need(name, func() string { return declare(name, t) })
}

func declare(name string, t *witType) string {
	var fields, constants, names string
	for i, m := range t.members {
		if m.of != nil {
			fields += fmt.Sprintf("%s %s\n", camel(m.name), goType(m.of))
		}
		if t.kind == "flags" {
			i = 1 << i
		}
		constants += fmt.Sprintf("%s%s = %d\n", name, camel(m.name), i)
		names += fmt.Sprintf("%q,\n", m.name)
	}
	switch t.kind {
	case "record":
		return fmt.Sprintf("type %s struct {\n%s}", name, fields)
	case "resource":
		return fmt.Sprintf("type %s uint32", name)
	case "variant":
		return fmt.Sprintf("type %s struct {\nTag uint8\n%s}\n\nconst (\n%s)\n\n", name, fields, constants) +
			fmt.Sprintf("func (v %s) Case() string {\nreturn [...]string{\n%s}[v.Tag]\n}", name, names)
	}
	return fmt.Sprintf("type %s uint8\n\nconst (\n%s)", name, constants)
}

var identifier = strings.NewReplacer("[]", "ListOf", "*", "Optional", "[", "Of", ", ", "And", "]", "")

func codecName(verb string, t *witType) string { return verb + camel(identifier.Replace(goType(t))) }

// load gives an expression that copies a t out of memory at the address at.
func load(t *witType, at string) string {
	t = resolve(t)
	switch t.kind {
	case "string":
		return fmt.Sprintf("string(bytesAt(%s))", at)
	case "list", "option", "record", "tuple", "variant", "result":
		name := codecName("load", t)
		return codecs.need(name, func() string {
			return fmt.Sprintf("func %s(p uint32) (v %s) {\n%sreturn v\n}", name, goType(t), loadBody(t))
		}) + "(" + at + ")"
	}
	return fmt.Sprintf("*at[%s](%s)", goType(t), at)
}

func loadBody(t *witType) (body string) {
	switch {
	case goType(t) == "[]uint8":
		return "v = append([]uint8{}, bytesAt(p)...)\n"
	case t.kind == "list":
		item := t.members[0].of
		return fmt.Sprintf("first, count := spanAt(p)\nv = make(%s, count)\nfor i := range count {\nv[i] = %s\n}\n",
			goType(t), load(item, fmt.Sprintf("first+i*%d", layoutOf(item).size)))
	case t.kind == "option":
		return fmt.Sprintf("if *at[bool](p) {\nv = new(%s)\n}\n", load(t.members[1].of, address(t, 1)))
	case t.kind == "variant" || t.kind == "result":
		body = "v.Tag = *at[uint8](p)\n"
	}
	return body + eachMember(t, "v", func(i int, of *witType, field string) string {
		return fmt.Sprintf("%s = %s\n", field, load(of, address(t, i)))
	})
}

// store gives a statement that writes value to memory at the address at.
func store(t *witType, at, value string) string {
	t = resolve(t)
	switch t.kind {
	case "string", "list":
		return fmt.Sprintf("*at[uint32](%s), *at[uint32](%[1]s+4) = %s\n", at, span(t, value))
	case "option", "record", "tuple", "variant", "result":
		name := codecName("store", t)
		codecs.need(name, func() string {
			body := eachMember(t, "v", func(i int, of *witType, field string) string {
				return store(of, address(t, i), field)
			})
			if t.kind != "record" && t.kind != "tuple" {
				body = fmt.Sprintf("*at[uint8](p) = %s\n", tag(t, "v")) + body
			}
			return fmt.Sprintf("func %s(f *frame, p uint32, v %s) {\n%s}", name, goType(t), body)
		})
		return fmt.Sprintf("%s(f, %s, %s)\n", name, at, value)
	}
	return fmt.Sprintf("*at[%s](%s) = %s\n", goType(t), at, value)
}

// span gives an expression for the address and length of a string or list.
func span(t *witType, value string) string {
	switch goType(t) {
	case "string":
		return "f.text(" + value + ")"
	case "[]uint8":
		return "f.bytes(" + value + ")"
	}
	name, item := codecName("lower", t), t.members[0].of
	return codecs.need(name, func() string {
		size := layoutOf(item).size
		return fmt.Sprintf("func %s(f *frame, v %s) (uint32, uint32) {\np := f.alloc(len(v) * %d)\n"+
			"for i := range uint32(len(v)) {\n%s}\nreturn p, uint32(len(v))\n}",
			name, goType(t), size, store(item, fmt.Sprintf("p+i*%d", size), "v[i]"))
	}) + "(f, " + value + ")"
}

// lower gives statements that spread value over the core variables in slots.
func lower(t *witType, value string, slots []string) string {
	t = resolve(t)
	switch t.kind {
	case "string", "list":
		return fmt.Sprintf("%s, %s = %s\n", slots[0], slots[1], span(t, value))
	case "record", "tuple":
		return eachMember(t, value, func(_ int, of *witType, field string) string {
			own := slots
			slots = slots[len(flatten(of)):]
			return lower(of, field, own)
		})
	case "variant", "option", "result":
		return fmt.Sprintf("%s = uint32(%s)\n", slots[0], tag(t, value)) +
			eachMember(t, value, func(_ int, of *witType, field string) string { return lower(of, field, slots[1:]) })
	}
	return fmt.Sprintf("%s = %s(%s)\n", slots[0], flatten(t)[0], value)
}

func address(t *witType, member int) string { return fmt.Sprintf("p+%d", layoutOf(t).offsets[member]) }

func tag(t *witType, value string) string {
	if t.kind == "option" {
		return "presence(" + value + ")"
	}
	return value + ".Tag"
}

// eachMember joins the statements for each field, or for whichever case value holds.
func eachMember(t *witType, value string, write func(i int, of *witType, field string) string) (body string) {
	for i, m := range t.members {
		switch {
		case m.of == nil:
		case t.kind == "record" || t.kind == "tuple":
			body += write(i, m.of, value+"."+camel(m.name))
		case t.kind == "option":
			body += fmt.Sprintf("if %s != nil {\n%s}\n", value, write(i, m.of, "(*"+value+")"))
		default:
			body += fmt.Sprintf("if %s.Tag == %d {\n%s}\n", value, i, write(i, m.of, value+"."+camel(m.name)))
		}
	}
	return body
}
