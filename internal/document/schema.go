package document

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"
)

// ErrExternalRef is wrapped by the error for a $ref that leaves its document.
var ErrExternalRef = errors.New("external references are never fetched")

const (
	// An inlined schema past schemaSize keeps only its upper levels.
	schemaSize  = 64 << 10
	schemaDepth = 24
)

// Refs resolves the references within one document. It is not safe for concurrent use.
type Refs struct {
	values map[string]json.RawMessage            // by pointer
	opened map[string]map[string]json.RawMessage // the members of those that were looked into
	budget int                                   // for all that its references can make us write
	spent  int
	bulk   int // the part of spent that went on large schemas
}

// NewRefs returns the Refs of a document.
func NewRefs(root json.RawMessage) *Refs {
	return &Refs{values: map[string]json.RawMessage{"#": root}, opened: map[string]map[string]json.RawMessage{}, budget: MaxSize + 7*len(root)}
}

// Find returns what a reference such as #/components/schemas/Pet points to.
func (r *Refs) Find(ref string) (json.RawMessage, error) {
	if value, ok := r.values[ref]; ok {
		return value, nil
	}
	if !strings.HasPrefix(ref, "#") {
		return nil, fmt.Errorf("$ref %.200q: %w", ref, ErrExternalRef)
	}
	dangling := fmt.Errorf("$ref %.200q points to nothing", ref)
	cut := strings.LastIndexByte(ref, '/')
	if cut < 0 || strings.Count(ref, "/") > MaxDepth {
		return nil, dangling
	}
	members, ok := r.opened[ref[:cut]]
	if !ok {
		parent, err := r.Find(ref[:cut])
		if err != nil {
			return nil, dangling
		}
		if members = Lenient[map[string]json.RawMessage](parent); members == nil {
			members = map[string]json.RawMessage{}
			for i, item := range Lenient[[]json.RawMessage](parent) {
				members[strconv.Itoa(i)] = item
			}
		}
		r.opened[ref[:cut]], r.spent = members, r.spent+len(parent)
	}
	name, _ := url.PathUnescape(ref[cut+1:])
	value, ok := members[strings.NewReplacer("~1", "/", "~0", "~").Replace(name)]
	if !ok || r.spent > r.budget {
		return nil, dangling
	}
	r.values[ref] = value
	return value, nil
}

// Schema returns a JSON Schema that stands alone: references inlined, and older
// dialects' forms rewritten. Where it would recur or grow too large, it allows anything.
func (r *Refs) Schema(schema json.RawMessage) (json.RawMessage, error) {
	for depth := schemaDepth; r.spent <= r.budget; depth /= 2 {
		// Where all refers to all, every schema would be large: follow ever fewer references.
		in := inliner{Refs: r, nesting: max(2, schemaDepth>>(r.bulk/(4*schemaSize)))}
		text := in.schema(schema, depth)
		if in.size > schemaSize/4 {
			r.bulk += in.size
		}
		if r.spent += in.size; in.err != nil || in.size <= schemaSize || depth <= 1 {
			return text, in.err
		}
	}
	return nil, fmt.Errorf("%w: its references expand past %d MiB", ErrLimit, r.budget>>20)
}

type inliner struct {
	*Refs
	open    []string // the references being inlined
	nesting int      // how many of them there may be
	size    int
	err     error
}

func (in *inliner) schema(raw json.RawMessage, depth int) json.RawMessage {
	source := Lenient[Object](raw)
	if string(raw) == "false" {
		return raw
	}
	// Past the size, this try is dropped for a shallower one; the top level always stays.
	if in.size += len(raw) / 8; source == nil || depth < 0 || in.size > schemaSize && len(in.open) > 1 {
		return json.RawMessage("{}")
	}
	if ref := Lenient[string](source.Get("$ref")); ref != "" {
		return in.reference(ref, source, depth)
	}
	out := Object{}
	for _, m := range source {
		if m.Value = in.keyword(source, m, depth); m.Value != nil {
			out = append(out, m)
		}
	}
	text, _ := out.MarshalJSON()
	return text
}

func (in *inliner) reference(ref string, source Object, depth int) json.RawMessage {
	target, err := in.Find(ref)
	if in.err == nil {
		in.err = err
	}
	if err != nil || slices.Contains(in.open, ref) || len(in.open) >= in.nesting {
		return json.RawMessage("{}")
	}
	in.open = append(in.open, ref)
	defer func() { in.open = in.open[:len(in.open)-1] }()
	in.size += len(target)
	text := in.schema(target, depth)
	if description, members := source.Get("description"), Lenient[Object](text); description != nil && members != nil {
		members = slices.DeleteFunc(members, func(m Member) bool { return m.Name == "description" })
		text, _ = append(members, Member{"description", description}).MarshalJSON()
	}
	return text
}

// keyword returns a member's new value, or nil to leave it out.
func (in *inliner) keyword(source Object, m Member, depth int) json.RawMessage {
	isList, isFlag := m.Value[0] == '[', m.Value[0] == 't' || m.Value[0] == 'f'
	var value any
	switch m.Name {
	case "$schema", "$id", "id", "$defs", "definitions", "$ref", "$anchor", "$dynamicRef", "$dynamicAnchor", "dependencies", "additionalItems", "nullable", "discriminator", "xml":
		return nil
	case "properties", "patternProperties", "dependentSchemas":
		members := Lenient[Object](m.Value)
		for i := range members {
			members[i].Value = in.schema(members[i].Value, depth-1)
		}
		value = members
	case "allOf", "anyOf", "oneOf", "prefixItems":
		list := Lenient[[]json.RawMessage](m.Value)
		for i := range list {
			// A choice that allows anything would make oneOf refuse all the others.
			if list[i] = in.schema(list[i], depth-1); m.Name == "oneOf" && string(list[i]) == "{}" {
				return nil
			}
		}
		value = list
	case "items", "additionalProperties", "unevaluatedProperties", "unevaluatedItems", "propertyNames", "contains", "not", "if", "then", "else", "contentSchema":
		if text := in.schema(m.Value, depth-1); !isList && (string(text) != "{}" || m.Name == "items" || m.Name == "additionalProperties") {
			return text
		}
		return nil
	case "type":
		if !Lenient[bool](source.Get("nullable")) || isList {
			return m.Value
		}
		value = []string{Lenient[string](m.Value), "null"}
	case "exclusiveMinimum", "exclusiveMaximum":
		if !isFlag {
			return m.Value
		} else if m.Value[0] == 'f' {
			return nil
		}
		return source.Get("m" + m.Name[len("exclusiveM"):])
	case "required", "examples":
		if !isList {
			return nil
		}
		return m.Value
	default:
		return m.Value
	}
	text, _ := json.Marshal(value) // its parts are JSON already
	return text
}
