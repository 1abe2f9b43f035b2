package webagent

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/didwba/didwba/internal/document"
)

// A usage is what the actions of a view need of the operator's file.
type usage struct {
	components map[*component]bool
	tags       map[string]bool
	// scopes holds the scopes that are asked for, by security scheme.
	scopes map[string]map[string]bool
	// fileSecurity says that an action has no security requirements of its own.
	fileSecurity bool
}

func (v view) usage() *usage {
	used := &usage{components: map[*component]bool{}, tags: map[string]bool{}, scopes: map[string]map[string]bool{}}

	for _, one := range v.shown {
		used.addComponents(one.source.uses)
		used.addComponents(one.source.shared.uses)

		for _, name := range one.source.tags {
			used.tags[name] = true
		}

		if one.source.security == nil {
			used.fileSecurity = true
		} else {
			used.addSecurity(one.source.security)
		}
	}

	if used.fileSecurity {
		used.addSecurity(v.source.security)
	}
	for _, one := range v.source.components {
		if one.section == securitySchemes && used.scopes[one.name] != nil {
			used.addComponents([]*component{one})
		}
	}

	return used
}

func (u *usage) addComponents(components []*component) {
	pending := slices.Clone(components)

	for len(pending) > 0 {
		next := pending[0]
		pending = pending[1:]

		if !u.components[next] {
			u.components[next] = true
			pending = append(pending, next.uses...)
		}
	}
}

func (u *usage) addSecurity(requirements json.RawMessage) {
	for _, requirement := range document.Lenient[[]map[string][]string](requirements) {
		for scheme, scopes := range requirement {
			if u.scopes[scheme] == nil {
				u.scopes[scheme] = map[string]bool{}
			}
			for _, scope := range scopes {
				u.scopes[scheme][scope] = true
			}
		}
	}
}

// openAPI is the operator's file at the public origin, with only the view's actions and what they use.
func (v view) openAPI() []byte {
	used := v.usage()

	root := slices.Clone(v.source.head)
	if v.saysMore {
		root = with(root, "info", infoWithNote(root.Get("info")))
	}
	if used.fileSecurity && v.source.security != nil {
		root = with(root, "security", v.source.security)
	}

	var tags []json.RawMessage
	for _, t := range v.source.tags {
		if used.tags[t.name] {
			tags = append(tags, t.text)
		}
	}
	if tags != nil {
		root = with(root, "tags", encode(tags))
	}

	usualServer := v.url("")
	if len(v.shown) > 0 {
		usualServer = v.shown[0].server.String()
	}

	root = append(root, v.components(used)...)
	root = with(root, "servers", servers(usualServer))
	root = with(root, "paths", v.paths(usualServer))

	return join(root)
}

func infoWithNote(info json.RawMessage) json.RawMessage {
	members := document.Lenient[document.Object](info)
	description := document.Lenient[string](members.Get("description")) + "\n\n" + moreNote

	return join(with(members, "description", document.Quote(strings.TrimSpace(description))))
}

func servers(address string) json.RawMessage { return encode([]map[string]string{{"url": address}}) }

// components returns the members "components" and "definitions", unless they would be empty.
func (v view) components(used *usage) document.Object {
	var sections groups
	var definitions document.Object

	for _, one := range v.source.components {
		switch {
		case !used.components[one]:
		case one.section == "":
			definitions = append(definitions, document.Member{Name: one.name, Value: one.text})
		case one.section == securitySchemes:
			sections.add(one.section, one.name, withScopes(one.text, used.scopes[one.name]))
		default:
			sections.add(one.section, one.name, one.text)
		}
	}

	var members document.Object
	if sections.names != nil {
		members = with(members, "components", sections.join())
	}
	if definitions != nil {
		members = with(members, "definitions", join(definitions))
	}
	return members
}

// withScopes leaves only some scopes in the OAuth flows of a security scheme.
func withScopes(scheme json.RawMessage, scopes map[string]bool) json.RawMessage {
	members := document.Lenient[document.Object](scheme)
	flows := document.Lenient[document.Object](members.Get("flows"))
	if flows == nil {
		return scheme
	}

	for i, flow := range flows {
		settings := document.Lenient[document.Object](flow.Value)
		if listed := document.Lenient[document.Object](settings.Get("scopes")); listed != nil {
			kept := slices.DeleteFunc(listed, func(scope document.Member) bool { return !scopes[scope.Name] })
			flows[i].Value = join(with(settings, "scopes", join(kept)))
		}
	}

	return join(with(members, "flows", join(flows)))
}

func (v view) paths(usualServer string) json.RawMessage {
	var paths groups

	for _, one := range v.shown {
		operation := one.source.text
		if server := one.server.String(); server != usualServer {
			operation = join(with(document.Lenient[document.Object](operation), "servers", servers(server)))
		}

		isNew := paths.members[one.source.path] == nil
		if isNew && one.source.shared.text != nil {
			paths.add(one.source.path, "parameters", one.source.shared.text)
		}
		paths.add(one.source.path, one.source.method, operation)
	}

	return paths.join()
}

// groups makes an object of objects, in the order in which their members are added.
type groups struct {
	names   []string
	members map[string]document.Object
}

func (g *groups) add(group, name string, value json.RawMessage) {
	if g.members == nil {
		g.members = map[string]document.Object{}
	}
	if g.members[group] == nil {
		g.names = append(g.names, group)
	}

	g.members[group] = append(g.members[group], document.Member{Name: name, Value: value})
}

func (g *groups) join() json.RawMessage {
	all := make(document.Object, len(g.names))
	for i, name := range g.names {
		all[i] = document.Member{Name: name, Value: join(g.members[name])}
	}

	return join(all)
}

// with sets a member of an object, which it may change in place.
func with(object document.Object, name string, value json.RawMessage) document.Object {
	object = slices.DeleteFunc(object, func(m document.Member) bool { return m.Name == name })

	return append(object, document.Member{Name: name, Value: value})
}

// join is [encode] for an object, without the cost of checking its members again.
func join(object document.Object) json.RawMessage {
	text, _ := object.MarshalJSON() // it cannot fail

	return text
}
