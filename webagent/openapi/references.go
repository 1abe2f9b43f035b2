package openapi

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/didwba/didwba/internal/document"
	"github.com/didwba/didwba/webagent/internal/compact"
)

// newPart returns a piece of the file whose references all point to components.
func (s *splitter) newPart(text json.RawMessage, where position) part {
	var made part
	made.text = s.rewrite(&made, text, where)

	return made
}

// rewrite points a value's references at components, and adds those to the uses of the part that holds the value. It
// drops the links of responses, since a link names another operation.
func (s *splitter) rewrite(holder *part, value json.RawMessage, where position) json.RawMessage {
	if !mayRefer(value) {
		return value
	}

	if value[0] == '[' {
		items := document.Lenient[[]json.RawMessage](value)
		for i, item := range items {
			items[i] = s.rewrite(holder, item, position{parent: where.name})
		}

		return compact.JSON(items)
	}

	members := document.Lenient[document.Object](value)

	// "properties" below "responses" is not a response, but part of the schema of a property with that name.
	isResponse := where.parent == "responses" && where.name != "properties"
	if isResponse {
		members = without(members, "links")
	}

	for i, member := range members {
		switch {
		case member.Name == "$ref" && member.Value[0] == '"':
			ref := s.use(holder, document.Lenient[string](member.Value))
			members[i].Value = document.Quote(ref)
		case member.Name == "mapping" && where.name == "discriminator":
			members[i].Value = s.rewriteMapping(holder, member.Value)
		default:
			members[i].Value = s.rewrite(holder, member.Value, position{parent: where.name, name: member.Name})
		}
	}

	return members.JSON()
}

// mayRefer reports whether a value may need rewriting. It spares most values the cost of being parsed.
func mayRefer(value json.RawMessage) bool {
	if len(value) == 0 {
		return false
	}
	if value[0] != '{' && value[0] != '[' {
		return false
	}

	// A \u00 escape could spell any of the names.
	signs := []string{`"$ref"`, `"mapping"`, `"links"`, `\u00`}

	return slices.ContainsFunc(signs, func(sign string) bool { return bytes.Contains(value, []byte(sign)) })
}

// rewriteMapping follows a discriminator's choices, which are references or the names of schemas.
func (s *splitter) rewriteMapping(holder *part, mapping json.RawMessage) json.RawMessage {
	choices := document.Lenient[document.Object](mapping)

	for i, choice := range choices {
		target := document.Lenient[string](choice.Value)
		if strings.HasPrefix(target, "#") {
			choices[i].Value = document.Quote(s.use(holder, target))
		} else {
			s.use(holder, "#/components/schemas/"+target)
		}
	}

	return compact.JSON(choices)
}

// use records that a part needs a reference's target, and returns the reference to write in its place.
func (s *splitter) use(holder *part, ref string) string {
	pointer, err := url.PathUnescape(ref)
	if err != nil {
		return ref
	}

	target := s.byRef[pointer]
	if target == nil {
		target = s.addSharedComponent(ref, pointer)
	}
	if target == nil {
		return ref
	}

	names := strings.Split(pointer, "/")
	s.enqueue(target, position{parent: names[len(names)-2], name: names[len(names)-1]})
	holder.uses = append(holder.uses, target)

	if target.section == sharedSection {
		return "#/components/" + sharedSection + "/" + target.name
	}

	return ref
}

// addSharedComponent makes a component from a reference's target. It returns nil if there is no target, or if a copy of
// the target could reveal hidden operations.
func (s *splitter) addSharedComponent(ref, pointer string) *component {
	text, err := s.refs.Find(ref)
	if err != nil || holdsManyParts(pointer) {
		return nil
	}

	shared := &component{part: part{text: text}, section: sharedSection, name: fmt.Sprint("part", len(s.byRef))}
	s.byRef[pointer] = shared
	s.parts.components = append(s.parts.components, shared)

	return shared
}

// holdsManyParts reports whether a JSON pointer leads to the whole file, to all of a section, or to whole operations.
func holdsManyParts(pointer string) bool {
	names := strings.Split(pointer, "/")[1:]
	if len(names) == 0 {
		return true
	}

	switch names[0] {
	case "paths", "webhooks", "components":
		return len(names) <= 3
	case "definitions", "tags":
		return len(names) == 1
	default:
		return false
	}
}
