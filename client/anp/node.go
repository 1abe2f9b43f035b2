package anp

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/didwba/didwba/client"
	"github.com/didwba/didwba/internal/document"
)

// A node is an object whose members are found however the two forms spell them:
// with or without "ad:" and "@", in any case, with or without "_".
type node document.Object

func nodeOf(raw json.RawMessage) node {
	n := node(document.Lenient[document.Object](raw))
	for i := range n {
		n[i].Name = bare(n[i].Name)
	}
	return n
}

func bare(term string) string {
	term = strings.ToLower(strings.TrimSpace(term))
	if i := strings.LastIndexByte(term, '#'); i >= 0 { // a term written out in full
		term = term[i+1:]
	}
	return strings.ReplaceAll(strings.TrimPrefix(strings.TrimPrefix(term, "ad:"), "@"), "_", "")
}

// all returns the values under those names, in the names' order.
func (n node) all(names ...string) (values []json.RawMessage) {
	for _, name := range names {
		name = strings.ToLower(name)
		for _, m := range n {
			if m.Name == name && string(m.Value) != "null" {
				values = append(values, m.Value)
			}
		}
	}
	return values
}

func (n node) get(names ...string) json.RawMessage {
	if values := n.all(names...); values != nil {
		return values[0]
	}
	return nil
}

// list joins the lists under those names, and reads a lone value as a list of one.
func (n node) list(names ...string) (items []json.RawMessage) {
	for _, value := range n.all(names...) {
		items = append(items, document.Lenient[document.List[json.RawMessage]](value)...)
	}
	return items
}

// texts returns the strings under those names, also those with a language tag.
func (n node) texts(names ...string) (texts []string) {
	for _, item := range n.list(names...) {
		if item[0] == '{' {
			item = nodeOf(item).get("value")
		}
		if text := strings.TrimSpace(document.Lenient[string](item)); text != "" {
			texts = append(texts, text)
		}
	}
	return texts
}

func (n node) text(names ...string) string { return append(n.texts(names...), "")[0] }

func (n node) is(kind string) bool {
	return slices.ContainsFunc(n.texts("type"), func(t string) bool { return bare(t) == bare(kind) })
}

// flag is true for anything but a plain no, such as "required".
func (n node) flag(names ...string) bool {
	return slices.ContainsFunc(n.all(names...), func(value json.RawMessage) bool {
		return !slices.Contains([]string{"false", "no", "0", ""}, strings.ToLower(strings.Trim(string(value), `" `)))
	})
}

// link returns the first http or https URL under those names.
func (n node) link(doc *client.Document, names ...string) string {
	for _, text := range n.texts(names...) {
		if address := doc.Resolve(text); address != "" && len(address) <= maxURL {
			return address
		}
	}
	return ""
}

// entryOf reads an item of a list, where a string stands for an object with that member.
func entryOf(raw json.RawMessage, member string) node {
	if raw[0] == '"' {
		return node{{Name: member, Value: raw}}
	}
	return nodeOf(raw)
}
