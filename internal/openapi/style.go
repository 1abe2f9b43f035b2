package openapi

import (
	"encoding/json"
	"strconv"
	"strings"

	"github.com/didwba/didwba/internal/document"
)

// The styles are those of the table in OpenAPI's "Style Examples".

func (p parameter) exploded() bool {
	if p.Explode != nil {
		return *p.Explode
	}
	return p.Style == "form"
}

// words returns a list's items, an object's names and values, or a lone value.
func (p parameter) words(value json.RawMessage, escape func(string) string) (words []string) {
	switch value[0] {
	case '[':
		for _, item := range document.Lenient[[]json.RawMessage](value) {
			words = append(words, escape(plain(item)))
		}
	case '{':
		for _, m := range document.Lenient[document.Object](value) {
			if name, text := escape(m.Name), escape(plain(m.Value)); p.exploded() {
				words = append(words, name+"="+text)
			} else {
				words = append(words, name, text)
			}
		}
	default:
		words = append(words, escape(plain(value)))
	}
	return words
}

func (p parameter) inPath(value json.RawMessage) string {
	switch words := p.words(value, escape); {
	case p.Style == "matrix":
		return ";" + strings.Join(p.pairs(value), ";")
	case p.Style == "label" && p.exploded():
		return "." + strings.Join(words, ".")
	case p.Style == "label":
		return "." + strings.Join(words, ",")
	default:
		return strings.Join(words, ",")
	}
}

// pairs returns each name=value, escaped.
func (p parameter) pairs(value json.RawMessage) []string {
	if p.Style == "deepObject" {
		return deepPairs(escape(p.Name), value)
	}
	words, separator := p.words(value, escape), ","
	switch p.Style {
	case "spaceDelimited":
		separator = "%20"
	case "pipeDelimited":
		separator = "%7C"
	}
	if words != nil && !p.exploded() {
		words = []string{strings.Join(words, separator)}
	} else if value[0] == '{' {
		return words
	}
	for i := range words {
		words[i] = escape(p.Name) + "=" + words[i]
	}
	return words
}

// deepPairs writes a[b][0]=c. OpenAPI defines one level; servers that use the style read more.
func deepPairs(name string, value json.RawMessage) (pairs []string) {
	members := document.Lenient[document.Object](value)
	for i, item := range document.Lenient[[]json.RawMessage](value) {
		members = append(members, document.Member{Name: strconv.Itoa(i), Value: item})
	}
	if value[0] != '{' && value[0] != '[' || len(name) > 256 { // each pair repeats the name
		return []string{name + "=" + escape(plain(value))}
	}
	for _, m := range members {
		pairs = append(pairs, deepPairs(name+escape("["+m.Name+"]"), m.Value)...)
	}
	return pairs
}
