package main

import (
	"log"
	"regexp"
	"strings"
)

// witType is a type as it was written. Kind is a primitive's name, a constructor such as "list"
// or "record", or "named" for a reference that resolve follows.
type witType struct {
	kind    string
	name    string
	members []member
	scope   *witInterface
}

// member is a field, case, parameter or type argument. A case without a payload has no type.
type member struct {
	name string
	of   *witType
}

type function struct {
	name     string
	role     string // "", "method", "static" or "constructor"
	resource *witType
	params   []member
	result   *witType
}

type witInterface struct {
	pkg, name, version string
	types              map[string]*witType
	uses               map[string][2]string // by local name: the interface and the name there
	functions          []function
}

func (i *witInterface) id() string { return i.pkg + "/" + i.name + "@" + i.version }

// interfaces has every parsed interface, by "namespace:package/name".
var interfaces = map[string]*witInterface{}

// exported has the names of the interfaces that the contract's worlds export.
var exported []string

var (
	comment = regexp.MustCompile(`//.*`)
	token   = regexp.MustCompile(`@\d+\.\d+\.\d+(-\w+(\.\d+)?)?|->|\w+(-\w+)*|[^\s%]`)
)

// parser reads the part of WIT's grammar that the contract uses.
type parser struct {
	tokens []string
	scope  *witInterface
}

func (p *parser) next() string {
	first := p.tokens[0]
	p.tokens = p.tokens[1:]
	return first
}

func (p *parser) take(want string) bool {
	if p.tokens[0] != want {
		return false
	}
	p.next()
	return true
}

func (p *parser) expect(want string) {
	if !p.take(want) {
		log.Fatalf("expected %q before %q", want, p.tokens[:min(8, len(p.tokens))])
	}
}

// path reads a name such as wasi:io/poll@0.2.12, and the token that ends it.
func (p *parser) path(end string) (name, version string) {
	for !p.take(end) {
		name += p.next()
	}
	name, version, _ = strings.Cut(name, "@")
	return name, version
}

func parse(source string) {
	p := parser{tokens: token.FindAllString(comment.ReplaceAllString(source, ""), -1)}
	p.expect("package")
	pkg, version := p.path(";")
	for len(p.tokens) > 0 {
		kind, name := p.next(), p.next()
		p.expect("{")
		if kind == "world" {
			for !p.take("}") {
				if p.next() == "export" {
					exported = append(exported, pkg+"/"+p.next())
				}
			}
			continue
		}
		p.scope = &witInterface{pkg, name, version, map[string]*witType{}, map[string][2]string{}, nil}
		interfaces[pkg+"/"+name] = p.scope
		for !p.take("}") {
			p.item()
		}
	}
}

func (p *parser) item() {
	switch word := p.next(); word {
	case "use":
		p.use()
	case "type":
		name := p.next()
		p.expect("=")
		p.scope.types[name] = p.typ()
		p.expect(";")
	case "record", "variant", "enum", "flags":
		t := p.declare(word)
		for !p.take("}") {
			m := member{name: p.next()}
			if p.take(":") || p.take("(") {
				m.of = p.typ()
				p.take(")")
			}
			t.members = append(t.members, m)
			p.take(",")
		}
	case "resource":
		t := p.declare(word)
		for !p.take("}") {
			p.function(p.next(), t)
		}
	default:
		p.function(word, nil)
	}
}

func (p *parser) use() {
	from, _ := p.path(".")
	if !strings.Contains(from, "/") {
		from = p.scope.pkg + "/" + from
	}
	p.expect("{")
	for !p.take("}") {
		name := p.next()
		local := name
		if p.take("as") {
			local = p.next()
		}
		p.scope.uses[local] = [2]string{from, name}
		p.take(",")
	}
	p.expect(";")
}

func (p *parser) declare(kind string) *witType {
	t := &witType{kind: kind, name: p.next(), scope: p.scope}
	p.scope.types[t.name] = t
	p.expect("{")
	return t
}

func (p *parser) function(name string, resource *witType) {
	f := function{name: name, resource: resource}
	if name == "constructor" {
		f.role, f.result = name, resource
	} else {
		p.expect(":")
		if p.take("static") {
			f.role = "static"
		} else if resource != nil {
			f.role, f.params = "method", []member{{"self", resource}}
		}
		p.expect("func")
	}
	p.expect("(")
	for !p.take(")") {
		name := p.next()
		p.expect(":")
		f.params = append(f.params, member{name, p.typ()})
		p.take(",")
	}
	if p.take("->") {
		f.result = p.typ()
	}
	p.expect(";")
	p.scope.functions = append(p.scope.functions, f)
}

func (p *parser) typ() *witType {
	word := p.next()
	var arguments [2]*witType
	if p.take("<") {
		for i := 0; !p.take(">"); i++ {
			arguments[i] = p.typ()
			p.take(",")
		}
	}
	first, second := arguments[0], arguments[1]
	switch word {
	case "_":
		return nil
	case "borrow":
		return first
	case "list":
		return &witType{kind: word, members: []member{{"item", first}}}
	case "option":
		return &witType{kind: word, members: []member{{"none", nil}, {"some", first}}}
	case "result":
		return &witType{kind: word, members: []member{{"ok", first}, {"err", second}}}
	case "tuple":
		return &witType{kind: word, members: []member{{"first", first}, {"second", second}}}
	}
	if _, ok := primitives[word]; ok {
		return &witType{kind: word}
	}
	return &witType{kind: "named", name: word, scope: p.scope}
}

func resolve(t *witType) *witType {
	for t != nil && t.kind == "named" {
		if used, ok := t.scope.uses[t.name]; ok {
			t = &witType{kind: "named", name: used[1], scope: interfaces[used[0]]}
		} else if declared, ok := t.scope.types[t.name]; ok {
			t = declared
		} else {
			log.Fatalf("%s has no type %s", t.scope.id(), t.name)
		}
	}
	return t
}
