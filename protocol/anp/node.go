package anp

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/didwba/didwba/internal/document"
)

// A node is a JSON object whose members are found however the protocol's two forms spell them: with
// or without "ad:" and "@", in any case, and with or without "_".
//
// The methods that take several names look for each of them in turn.
type node document.Object

// nodeOf returns an empty node for any JSON but an object.
func nodeOf(raw json.RawMessage) node {
	members := document.Lenient[document.Object](raw)
	for i := range members {
		members[i].Name = normalizeTerm(members[i].Name)
	}
	return node(members)
}

// itemOf reads an object, or a string that stands for an object with only the given member. With the
// member "url", the string "/a" is read as {"url": "/a"}.
func itemOf(raw json.RawMessage, member string) node {
	if raw[0] == '"' {
		return node{{Name: member, Value: raw}}
	}
	return nodeOf(raw)
}

// normalizeTerm gives all the spellings of a member's name or of a type the same form.
func normalizeTerm(term string) string {
	term = strings.ToLower(strings.TrimSpace(term))

	// A term may be written out as a whole URL.
	if i := strings.LastIndexByte(term, '#'); i >= 0 {
		term = term[i+1:]
	}

	term = strings.TrimPrefix(term, "ad:")
	term = strings.TrimPrefix(term, "@")
	return strings.ReplaceAll(term, "_", "")
}

// all returns every value but null under the names.
func (n node) all(names ...string) []json.RawMessage {
	var values []json.RawMessage
	for _, name := range names {
		name = strings.ToLower(name)
		for _, member := range n {
			if member.Name == name && string(member.Value) != "null" {
				values = append(values, member.Value)
			}
		}
	}
	return values
}

// get returns the first value under the names, or nil.
func (n node) get(names ...string) json.RawMessage {
	values := n.all(names...)
	if len(values) == 0 {
		return nil
	}
	return values[0]
}

// has reports whether there is a value under any of the names.
func (n node) has(names ...string) bool {
	return n.get(names...) != nil
}

// child returns the first value under the names as a node.
func (n node) child(names ...string) node {
	return nodeOf(n.get(names...))
}

// list joins the lists under the names. A lone value counts as a list of one.
func (n node) list(names ...string) []json.RawMessage {
	var items []json.RawMessage
	for _, value := range n.all(names...) {
		items = append(items, document.Lenient[document.List[json.RawMessage]](value)...)
	}
	return items
}

// texts returns the strings under the names that are not blank.
func (n node) texts(names ...string) []string {
	var texts []string
	for _, item := range n.list(names...) {
		if item[0] == '{' { // JSON-LD writes a string with a language tag as an object.
			item = nodeOf(item).get("value")
		}

		text := strings.TrimSpace(document.Lenient[string](item))
		if text != "" {
			texts = append(texts, text)
		}
	}
	return texts
}

// text returns the first of [node.texts], or "".
func (n node) text(names ...string) string {
	texts := n.texts(names...)
	if len(texts) == 0 {
		return ""
	}
	return texts[0]
}

// literal returns a value as it was written, but without quotes. It is for a value that may be a
// string, a number or a boolean.
func (n node) literal(name string) string {
	return strings.Trim(string(n.get(name)), `"`)
}

// hasType reports whether one of the node's types is the given one.
func (n node) hasType(name string) bool {
	return slices.ContainsFunc(n.texts("type"), func(nodeType string) bool {
		return normalizeTerm(nodeType) == normalizeTerm(name)
	})
}

// flag reports whether a flag is set under any of the names. Every value counts as set but "false", "no",
// "0" and the empty string, since some documents write a word such as "required".
func (n node) flag(names ...string) bool {
	for _, value := range n.all(names...) {
		switch strings.ToLower(strings.Trim(string(value), `" `)) {
		case "false", "no", "0", "":
		default:
			return true
		}
	}
	return false
}

// link returns the first http or https URL under the names, or "".
func (n node) link(base Base, names ...string) string {
	for _, text := range n.texts(names...) {
		address := base.Resolve(text)
		if address != "" && len(address) <= MaxURLLength {
			return address
		}
	}
	return ""
}

// firstItems returns at most limit items from the start of a list.
func firstItems[List ~[]Item, Item any](list List, limit int) List {
	return list[:min(len(list), limit)]
}
