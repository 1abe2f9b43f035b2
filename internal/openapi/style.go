package openapi

import (
	"cmp"
	"encoding/json"
	"strconv"
	"strings"

	"github.com/didwba/didwba/internal/document"
)

// The styles in which a parameter's value is spelled. The examples are for id=[1,2], not exploded.
const (
	styleSimple         = "simple"         // 1,2
	styleLabel          = "label"          // .1,2
	styleMatrix         = "matrix"         // ;id=1,2
	styleForm           = "form"           // id=1,2
	styleSpaceDelimited = "spaceDelimited" // id=1%202
	stylePipeDelimited  = "pipeDelimited"  // id=1%7C2
	styleDeepObject     = "deepObject"     // id[0]=1&id[1]=2
)

// maxDeepNameLength is the length of name past which a deepObject is not split further, since each pair repeats
// the name.
const maxDeepNameLength = 256

// defaultStyle returns the style of a parameter in a place, if the file names none.
func defaultStyle(place string) string {
	if place == inPath || place == inHeader {
		return styleSimple
	}

	return styleForm
}

// supportsStyle reports whether a parameter can be sent in a place with a style.
func supportsStyle(place, style string) bool {
	switch style {
	case styleSimple:
		return place == inPath || place == inHeader
	case styleLabel, styleMatrix:
		return place == inPath
	case styleForm, styleSpaceDelimited, stylePipeDelimited, styleDeepObject:
		return place == inQuery
	}

	return false
}

// exploded reports whether each item of a list, and each member of an object, is spelled as a value of its own.
func (p parameter) exploded() bool {
	if p.Explode != nil {
		return *p.Explode
	}

	return p.Style == styleForm
}

// items returns the pieces that a style joins: the items of a list, the members of an object, or a lone value.
// A member is name=value if the parameter is exploded, and otherwise two pieces. Each text goes through encode.
func (p parameter) items(value json.RawMessage, encode func(string) string) []string {
	var items []string

	switch {
	case isArray(value):
		for _, item := range document.Lenient[[]json.RawMessage](value) {
			items = append(items, encode(plainText(item)))
		}

	case isObject(value):
		for _, member := range document.Lenient[document.Object](value) {
			name := encode(member.Name)
			text := encode(plainText(member.Value))

			if p.exploded() {
				items = append(items, name+"="+text)
			} else {
				items = append(items, name, text)
			}
		}

	default:
		items = append(items, encode(plainText(value)))
	}

	return items
}

// pathText returns the escaped text that takes the place of the parameter's placeholder.
func (p parameter) pathText(value json.RawMessage) string {
	if p.Style == styleMatrix {
		return ";" + strings.Join(p.pairs(value), ";")
	}

	items := p.items(value, escape)

	switch {
	case p.Style == styleLabel && p.exploded():
		return "." + strings.Join(items, ".")
	case p.Style == styleLabel:
		return "." + strings.Join(items, ",")
	}

	return strings.Join(items, ",")
}

// pairs returns each escaped name=value that spells a value in a query, a form or a matrix.
func (p parameter) pairs(value json.RawMessage) []string {
	name := escape(p.Name)
	if p.Style == styleDeepObject {
		return deepPairs(name, value)
	}

	items := p.items(value, escape)

	switch {
	case len(items) == 0:
		return nil
	case !p.exploded():
		return []string{name + "=" + strings.Join(items, p.delimiter())}
	case isObject(value):
		return items // Each has its member's name already.
	}

	for i, item := range items {
		items[i] = name + "=" + item
	}

	return items
}

// delimiter returns the escaped text between the items of a value that is not exploded.
func (p parameter) delimiter() string {
	switch p.Style {
	case styleSpaceDelimited:
		return "%20"
	case stylePipeDelimited:
		return "%7C"
	}

	return ","
}

// deepPairs spells a value as a[b][0]=c. OpenAPI defines one level, but the servers that use the style read more.
func deepPairs(escapedName string, value json.RawMessage) []string {
	isScalar := !isObject(value) && !isArray(value)
	if isScalar || len(escapedName) > maxDeepNameLength {
		return []string{escapedName + "=" + escape(plainText(value))}
	}

	// The items of a list count as members that are named by their index.
	members := document.Lenient[document.Object](value)
	for i, item := range document.Lenient[[]json.RawMessage](value) {
		members = append(members, document.Member{Name: strconv.Itoa(i), Value: item})
	}

	var pairs []string
	for _, member := range members {
		memberName := escapedName + escape("["+member.Name+"]")
		pairs = append(pairs, deepPairs(memberName, member.Value)...)
	}

	return pairs
}

// formPairs returns the escaped pairs of a form or a query with the given fields. It leaves out those that are null.
func formPairs(fields document.Object, fieldStyles map[string]parameter) []string {
	var pairs []string

	for _, field := range fields {
		value := field.Value
		if isNull(value) {
			continue
		}

		// An object with no declared style is sent as JSON, so that its members cannot pose as other fields.
		declared := fieldStyles[field.Name]
		if isObject(value) && declared.Style == "" && declared.Explode == nil {
			value = document.Quote(string(value))
		}

		declared.Name = field.Name
		declared.Style = cmp.Or(declared.Style, styleForm)
		pairs = append(pairs, declared.pairs(value)...)
	}

	return pairs
}
