package webagent

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/didwba/didwba/internal/document"
)

// sharedSection is the section of components for the targets of references that are no
// component, such as a part of another operation. That operation may be hidden.
const sharedSection = "x-shared"

// securitySchemes is the section whose components are used by name, and not by reference.
const securitySchemes = "securitySchemes"

// A source is the operator's file, cut into parts from which any view's file can be put together.
type source struct {
	// head holds the members that say nothing of any operation.
	head     document.Object
	security json.RawMessage
	tags     []tag
	// components are in the file's order.
	components []*component
}

type tag struct {
	name string
	text json.RawMessage
}

// A part is a piece of the file, with the components that it refers to.
type part struct {
	text json.RawMessage
	uses []*component
}

// A component is what a reference can point to.
type component struct {
	part
	// section is the member of "components" that holds it. It is empty for one of "definitions".
	section string
	name    string
	reached bool
}

// A sourceOperation is an action as the file has it.
type sourceOperation struct {
	part
	// path and method are spelt as in the file.
	path, method string
	// shared holds the parameters of the whole path.
	shared part
	tags   []string
	// security is nil if the file's own applies.
	security json.RawMessage
}

// A cutter makes a source.
type cutter struct {
	source *source
	refs   *document.Refs
	// byRef holds the components by their references, unescaped.
	byRef map[string]*component
	// pending holds those that are reached, and whose own references are still to follow.
	pending []pendingComponent
}

type pendingComponent struct {
	*component
	at place
}

// A place is the name of a value in the file, and that of the object which holds it.
type place struct{ parent, name string }

// cut reads the file, and gives each action its part of it.
func cut(file json.RawMessage, actions []*action) *source {
	file = encode(file) // the parts are joined as they are, so they lose their white space here

	root := document.Lenient[document.Object](file)
	c := &cutter{source: &source{security: root.Get("security")}, refs: document.NewRefs(file)}

	for _, member := range root {
		if member.Name == "openapi" || member.Name == "info" || member.Name == "jsonSchemaDialect" {
			c.source.head = append(c.source.head, member)
		}
	}
	for _, text := range document.Lenient[[]json.RawMessage](root.Get("tags")) {
		c.source.tags = append(c.source.tags, tag{document.Lenient[struct{ Name string }](text).Name, text})
	}

	c.listComponents(root)
	c.cutPaths(root.Get("paths"), actions)

	for _, one := range c.source.components {
		if one.section == securitySchemes {
			c.reach(one, place{securitySchemes, one.name})
		}
	}

	for len(c.pending) > 0 {
		next := c.pending[0]
		c.pending = c.pending[1:]
		next.part = c.part(next.text, next.at)
	}

	return c.source
}

func (c *cutter) listComponents(root document.Object) {
	c.byRef = map[string]*component{}
	escaper := strings.NewReplacer("~", "~0", "/", "~1")

	list := func(section, prefix string, members json.RawMessage) {
		for _, member := range document.Lenient[document.Object](members) {
			one := &component{part: part{text: member.Value}, section: section, name: member.Name}
			c.byRef[prefix+escaper.Replace(member.Name)] = one
			c.source.components = append(c.source.components, one)
		}
	}

	for _, section := range document.Lenient[document.Object](root.Get("components")) {
		holdsOperations := section.Name == "pathItems" || section.Name == "callbacks"
		if !holdsOperations && section.Name != sharedSection {
			list(section.Name, "#/components/"+section.Name+"/", section.Value)
		}
	}
	list("", "#/definitions/", root.Get("definitions"))
}

func (c *cutter) cutPaths(paths json.RawMessage, actions []*action) {
	byRoute := map[string]*action{}
	for _, one := range actions {
		byRoute[one.Route()] = one
	}

	for _, path := range document.Lenient[document.Object](paths) {
		item := c.pathItem(path.Value)
		shared := c.part(item.Get("parameters"), place{})

		for _, member := range item {
			one := byRoute[strings.ToUpper(member.Name)+" "+strings.TrimSpace(path.Name)]
			if one == nil || one.source.text != nil {
				continue
			}

			members := without(member.Value, "servers", "callbacks", "x-effect")
			members = append(members, document.Member{Name: "x-effect", Value: document.Quote(one.effect())})
			one.source = sourceOperation{
				part:     c.part(join(members), place{}),
				path:     path.Name,
				method:   member.Name,
				shared:   shared,
				tags:     document.Lenient[[]string](members.Get("tags")),
				security: members.Get("security"),
			}
		}
	}
}

// pathItem returns the members of a path, or of what it refers to.
func (c *cutter) pathItem(text json.RawMessage) document.Object {
	item := document.Lenient[document.Object](text)

	for range document.MaxDepth {
		target, err := c.refs.Find(document.Lenient[string](item.Get("$ref")))
		if err != nil {
			break
		}
		item = document.Lenient[document.Object](target)
	}

	return item
}

func (c *cutter) part(text json.RawMessage, at place) part {
	var p part
	p.text = c.rewrite(&p, text, at)

	return p
}

// rewrite points a value's references at components, and notes those in p. It drops the
// links of responses, which name other operations.
func (c *cutter) rewrite(p *part, value json.RawMessage, at place) json.RawMessage {
	if !mayRefer(value) {
		return value
	}

	if value[0] == '[' {
		items := document.Lenient[[]json.RawMessage](value)
		for i, item := range items {
			items[i] = c.rewrite(p, item, place{parent: at.name})
		}
		return encode(items)
	}

	members := document.Lenient[document.Object](value)
	if at.parent == "responses" && at.name != "properties" {
		members = slices.DeleteFunc(members, func(m document.Member) bool { return m.Name == "links" })
	}

	for i, member := range members {
		switch {
		case member.Name == "$ref" && member.Value[0] == '"':
			members[i].Value = document.Quote(c.use(p, document.Lenient[string](member.Value)))
		case member.Name == "mapping" && at.name == "discriminator":
			members[i].Value = c.rewriteMapping(p, member.Value)
		default:
			members[i].Value = c.rewrite(p, member.Value, place{at.name, member.Name})
		}
	}

	return join(members)
}

// mayRefer spares most values the cost of being parsed. An escape could spell any name.
func mayRefer(value json.RawMessage) bool {
	if len(value) == 0 || value[0] != '{' && value[0] != '[' {
		return false
	}

	return slices.ContainsFunc([]string{`"$ref"`, `"mapping"`, `"links"`, `\u00`}, func(word string) bool {
		return bytes.Contains(value, []byte(word))
	})
}

// rewriteMapping follows a discriminator's choices, which are references or the names of schemas.
func (c *cutter) rewriteMapping(p *part, mapping json.RawMessage) json.RawMessage {
	choices := document.Lenient[document.Object](mapping)

	for i, choice := range choices {
		target := document.Lenient[string](choice.Value)
		if strings.HasPrefix(target, "#") {
			choices[i].Value = document.Quote(c.use(p, target))
		} else {
			c.use(p, "#/components/schemas/"+target)
		}
	}

	return encode(choices)
}

// use notes that p needs a reference's target, and returns the reference to write.
func (c *cutter) use(p *part, ref string) string {
	unescaped, err := url.PathUnescape(ref)
	if err != nil {
		return ref
	}

	target := c.byRef[unescaped]
	if target == nil {
		text, err := c.refs.Find(ref)
		if err != nil || holdsManyParts(unescaped) {
			return ref
		}

		target = &component{part: part{text: text}, section: sharedSection, name: fmt.Sprint("part", len(c.byRef))}
		c.byRef[unescaped] = target
		c.source.components = append(c.source.components, target)
	}

	names := strings.Split(unescaped, "/")
	c.reach(target, place{names[len(names)-2], names[len(names)-1]})
	p.uses = append(p.uses, target)

	if target.section == sharedSection {
		return "#/components/" + sharedSection + "/" + target.name
	}
	return ref
}

func (c *cutter) reach(target *component, at place) {
	if !target.reached {
		target.reached = true
		c.pending = append(c.pending, pendingComponent{target, at})
	}
}

// holdsManyParts reports a reference to the whole file, to all of a section, or to whole operations.
func holdsManyParts(ref string) bool {
	names := strings.Split(ref, "/")[1:]
	if len(names) == 0 {
		return true
	}

	switch names[0] {
	case "paths", "webhooks", "components":
		return len(names) <= 3
	case "definitions", "tags":
		return len(names) == 1
	}
	return false
}

func without(object json.RawMessage, names ...string) document.Object {
	named := func(m document.Member) bool { return slices.Contains(names, m.Name) }

	return slices.DeleteFunc(document.Lenient[document.Object](object), named)
}
