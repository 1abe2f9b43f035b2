package document

import (
	"encoding/json"
	"fmt"
	"slices"
)

const (
	// maxSchemaSize is the size past which an inlined schema keeps only its upper levels.
	maxSchemaSize = 64 << 10
	// largeSchemaSize is the size from which a schema counts as large.
	largeSchemaSize = maxSchemaSize / 4
	// maxSchemaDepth is the most levels of subschemas, and of references, that are inlined.
	maxSchemaDepth = 24

	// anySchema allows any value. It takes the place of whatever is not inlined.
	anySchema = "{}"
)

// Schema returns a JSON Schema that stands alone: its references are inlined, and the keywords of older dialects
// are rewritten. Where the schema would recur or grow too large, it allows anything.
func (r *Refs) Schema(schema json.RawMessage) (json.RawMessage, error) {
	// Each attempt that comes out too large is followed by one of half the depth.
	for depth := maxSchemaDepth; r.spent <= r.budget; depth /= 2 {
		attempt := inliner{refs: r, maxOpenRefs: r.maxOpenRefs()}
		inlined := attempt.inline(schema, depth)

		r.spent += attempt.size
		if attempt.size > largeSchemaSize {
			r.spentOnLarge += attempt.size
		}

		if attempt.err != nil || attempt.size <= maxSchemaSize || depth <= 1 {
			return inlined, attempt.err
		}
	}

	return nil, fmt.Errorf("%w: its references expand past %d MiB", ErrLimit, r.budget>>20)
}

// maxOpenRefs returns how many references deep the next schema is inlined. In a document whose schemas all refer
// to each other, every one would be large and the budget would run out. So the limit halves as large ones add up.
func (r *Refs) maxOpenRefs() int {
	halvings := r.spentOnLarge / (4 * maxSchemaSize)

	return max(2, maxSchemaDepth>>halvings)
}

// An inliner makes one attempt to inline a schema.
type inliner struct {
	refs *Refs
	// openRefs are the references that are being inlined, the outermost first.
	openRefs    []string
	maxOpenRefs int
	// size estimates the bytes that the attempt has handled.
	size int
	// err is the first reference that could not be resolved.
	err error
}

// inline returns a schema with depth levels of its subschemas inlined.
func (in *inliner) inline(raw json.RawMessage, depth int) json.RawMessage {
	if string(raw) == "false" {
		return raw
	}

	// The text of a subschema is read again at each level above it, so only a share of it counts.
	in.size += len(raw) / 8

	// An attempt that is too large will be dropped, so it follows no further references. The outermost one is
	// still inlined, because the last attempt is kept whatever its size.
	tooLarge := in.size > maxSchemaSize && len(in.openRefs) > 1

	schema := Lenient[Object](raw)
	if schema == nil || depth < 0 || tooLarge {
		return json.RawMessage(anySchema)
	}

	if ref := Lenient[string](schema.Get("$ref")); ref != "" {
		return in.inlineRef(ref, schema.Get("description"), depth)
	}

	rewritten := Object{}
	for _, keyword := range schema {
		value := in.rewriteKeyword(schema, keyword, depth)
		if value != nil {
			rewritten = append(rewritten, Member{Name: keyword.Name, Value: value})
		}
	}

	return rewritten.JSON()
}

// inlineRef returns the schema that a reference points to. A description beside the reference replaces its own.
func (in *inliner) inlineRef(ref string, description json.RawMessage, depth int) json.RawMessage {
	target, err := in.refs.Find(ref)
	if err != nil {
		if in.err == nil {
			in.err = err
		}

		return json.RawMessage(anySchema)
	}

	if slices.Contains(in.openRefs, ref) || len(in.openRefs) >= in.maxOpenRefs {
		return json.RawMessage(anySchema)
	}

	in.size += len(target)
	in.openRefs = append(in.openRefs, ref)
	inlined := in.inline(target, depth)
	in.openRefs = in.openRefs[:len(in.openRefs)-1]

	if description == nil {
		return inlined
	}

	return replaceDescription(inlined, description)
}

// rewriteKeyword returns the new value of one keyword of a schema, or nil to leave the keyword out.
func (in *inliner) rewriteKeyword(schema Object, keyword Member, depth int) json.RawMessage {
	switch keyword.Name {
	case "$schema", "$id", "id", "$defs", "definitions", "$ref", "$anchor", "$dynamicRef", "$dynamicAnchor":
		return nil // These mean nothing once the references are gone.

	case "dependencies", "additionalItems", "nullable", "discriminator", "xml":
		return nil // These belong to older drafts or to OpenAPI.

	case "properties", "patternProperties", "dependentSchemas":
		return in.inlineEachMember(keyword.Value, depth-1)

	case "allOf", "anyOf", "oneOf", "prefixItems":
		return in.inlineEachItem(keyword, depth-1)

	case "items", "additionalProperties", "unevaluatedProperties", "unevaluatedItems", "propertyNames", "contains",
		"not", "if", "then", "else", "contentSchema":
		return in.inlineSubschema(keyword, depth-1)

	case "type":
		return typeWithNullable(schema, keyword.Value)

	case "exclusiveMinimum":
		return exclusiveBound(keyword.Value, schema.Get("minimum"))

	case "exclusiveMaximum":
		return exclusiveBound(keyword.Value, schema.Get("maximum"))

	case "required", "examples":
		if !isArray(keyword.Value) {
			return nil // Older dialects have a boolean or an object here.
		}
	}

	return keyword.Value
}

// inlineEachMember inlines an object whose members are schemas.
func (in *inliner) inlineEachMember(object json.RawMessage, depth int) json.RawMessage {
	members := Lenient[Object](object)
	for i, member := range members {
		members[i].Value = in.inline(member.Value, depth)
	}

	return marshal(members)
}

// inlineEachItem inlines a keyword whose value is a list of schemas. It returns nil to leave the keyword out.
func (in *inliner) inlineEachItem(keyword Member, depth int) json.RawMessage {
	items := Lenient[[]json.RawMessage](keyword.Value)

	for i, item := range items {
		items[i] = in.inline(item, depth)

		// A choice that allows anything would make oneOf refuse every value that fits another choice.
		if keyword.Name == "oneOf" && string(items[i]) == anySchema {
			return nil
		}
	}

	return marshal(items)
}

// inlineSubschema inlines a keyword whose value is one schema. It returns nil to leave the keyword out.
func (in *inliner) inlineSubschema(keyword Member, depth int) json.RawMessage {
	inlined := in.inline(keyword.Value, depth)

	if isArray(keyword.Value) {
		return nil // Older drafts have a list of schemas under "items".
	}

	// A subschema that allows anything may stand for one that was cut off. Under "not" or "if", it would refuse
	// values that the document allows. The two keywords that keep it tell readers that a list or a map is meant.
	keepsAnySchema := keyword.Name == "items" || keyword.Name == "additionalProperties"
	if string(inlined) == anySchema && !keepsAnySchema {
		return nil
	}

	return inlined
}

// typeWithNullable returns the value of "type", with "null" added if the schema has OpenAPI 3.0's "nullable".
func typeWithNullable(schema Object, typeName json.RawMessage) json.RawMessage {
	if !Lenient[bool](schema.Get("nullable")) || isArray(typeName) {
		return typeName
	}

	return marshal([]string{Lenient[string](typeName), "null"})
}

// exclusiveBound returns the number for exclusiveMinimum or exclusiveMaximum, or nil. In older dialects the
// keyword is a boolean that says whether the inclusive bound beside it is exclusive.
func exclusiveBound(value, inclusiveBound json.RawMessage) json.RawMessage {
	switch string(value) {
	case "true":
		return inclusiveBound
	case "false":
		return nil
	}

	return value
}

// WithDescription returns a schema with a description in place of its own. An empty description changes nothing.
func WithDescription(schema json.RawMessage, description string) json.RawMessage {
	if description == "" {
		return schema
	}

	return replaceDescription(schema, Quote(description))
}

func replaceDescription(schema, description json.RawMessage) json.RawMessage {
	keywords := Lenient[Object](schema)
	if keywords == nil {
		return schema // The schema false has no place for a description.
	}

	keywords = slices.DeleteFunc(keywords, func(keyword Member) bool { return keyword.Name == "description" })
	keywords = append(keywords, Member{Name: "description", Value: description})

	return keywords.JSON()
}

func isArray(value json.RawMessage) bool {
	return value[0] == '['
}

// marshal encodes a value that is made only of strings and of valid JSON, so that encoding cannot fail.
func marshal(value any) json.RawMessage {
	text, _ := json.Marshal(value)

	return text
}
