package main

import "log"

var primitives = map[string]struct {
	goType string
	size   int
	flat   string
}{
	"bool": {"bool", 1, "uint32"}, "u8": {"uint8", 1, "uint32"}, "u16": {"uint16", 2, "uint32"},
	"u32": {"uint32", 4, "uint32"}, "u64": {"uint64", 8, "uint64"}, "s64": {"int64", 8, "uint64"},
	"f64": {"float64", 8, "float64"}, "string": {goType: "string"},
}

// layout is where the canonical ABI puts a type in memory.
type layout struct {
	size, align int
	offsets     []int // of each member
}

func roundUp(n, align int) int { return (n + align - 1) / align * align }

func layoutOf(t *witType) layout {
	t = resolve(t)
	if t == nil {
		return layout{align: 1}
	}
	whole := layout{align: 1}
	switch t.kind {
	case "string", "list":
		return layout{size: 8, align: 4}
	case "resource":
		return layout{size: 4, align: 4}
	case "enum", "flags":
		requireOneByte(t)
		return layout{size: 1, align: 1}
	case "record", "tuple":
		for _, m := range t.members {
			part := layoutOf(m.of)
			offset := roundUp(whole.size, part.align)
			whole = layout{offset + part.size, max(whole.align, part.align), append(whole.offsets, offset)}
		}
	case "variant", "option", "result":
		requireOneByte(t)
		for _, m := range t.members {
			part := layoutOf(m.of)
			whole.size, whole.align = max(whole.size, part.size), max(whole.align, part.align)
		}
		// The payload follows a one-byte tag, at the alignment of the widest case.
		whole.size += whole.align
		for range t.members {
			whole.offsets = append(whole.offsets, whole.align)
		}
	default:
		return layout{size: primitives[t.kind].size, align: primitives[t.kind].size}
	}
	whole.size = roundUp(whole.size, whole.align)
	return whole
}

func requireOneByte(t *witType) {
	if len(t.members) > 256 || t.kind == "flags" && len(t.members) > 8 {
		log.Fatalf("%s has more cases than one byte holds", t.name)
	}
}

// flatten gives the core values that carry t. A slot that cases disagree on is "mixed", which
// is good for counting but does not compile.
func flatten(t *witType) (flat []string) {
	t = resolve(t)
	if t == nil {
		return nil
	}
	switch t.kind {
	case "string", "list":
		return []string{"uint32", "uint32"}
	case "resource", "enum", "flags":
		return []string{"uint32"}
	case "record", "tuple":
		for _, m := range t.members {
			flat = append(flat, flatten(m.of)...)
		}
		return flat
	case "variant", "option", "result":
		for _, m := range t.members {
			for i, slot := range flatten(m.of) {
				if i == len(flat) {
					flat = append(flat, slot)
				} else if flat[i] != slot {
					flat[i] = "mixed"
				}
			}
		}
		return append([]string{"uint32"}, flat...)
	}
	return []string{primitives[t.kind].flat}
}
