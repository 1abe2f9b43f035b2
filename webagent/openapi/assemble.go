package openapi

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/didwba/didwba/internal/document"
	"github.com/didwba/didwba/webagent/internal/compact"
)

// OpenAPI implements webagent.Routes. It returns the operator's file at the public origin, with only these actions and
// the schemas, tags, examples and security schemes that they use. It ignores an id that is not the service's.
func (s *Service) OpenAPI(actionIDs []string, note string) json.RawMessage {
	var shown []*operation
	for _, id := range actionIDs {
		if offered, ok := s.byID[id]; ok {
			shown = append(shown, offered)
		}
	}

	used := s.parts.usedBy(shown)

	root := slices.Clone(s.parts.head)
	if note != "" {
		root = with(root, "info", infoWithNote(root.Get("info"), note))
	}

	if used.fileSecurity && s.parts.security != nil {
		root = with(root, "security", s.parts.security)
	}

	if tags := s.parts.usedTags(used); tags != nil {
		root = with(root, "tags", compact.JSON(tags))
	}

	defaultServer := s.origin.String()
	if len(shown) > 0 {
		defaultServer = shown[0].server.String()
	}

	root = append(root, s.parts.usedComponents(used)...)
	root = with(root, "servers", servers(defaultServer))
	root = with(root, "paths", paths(shown, defaultServer))

	return root.JSON()
}

// A usage is what some operations need of the operator's file.
type usage struct {
	components map[*component]bool
	tags       map[string]bool
	// scopes holds the scopes that are required, by security scheme.
	scopes map[string]map[string]bool
	// fileSecurity is true if an operation has no security requirements of its own.
	fileSecurity bool
}

func (f *fileParts) usedBy(operations []*operation) *usage {
	used := &usage{components: map[*component]bool{}, tags: map[string]bool{}, scopes: map[string]map[string]bool{}}

	for _, shown := range operations {
		used.addComponents(shown.parts.uses...)
		used.addComponents(shown.parts.pathParameters.uses...)

		for _, name := range shown.parts.tags {
			used.tags[name] = true
		}

		if shown.parts.security == nil {
			used.fileSecurity = true
		} else {
			used.addSecurity(shown.parts.security)
		}
	}

	if used.fileSecurity {
		used.addSecurity(f.security)
	}

	for _, listed := range f.components {
		if listed.section == securitySection && used.scopes[listed.name] != nil {
			used.addComponents(listed)
		}
	}

	return used
}

// addComponents adds components, and all that they use in turn.
func (u *usage) addComponents(components ...*component) {
	queue := slices.Clone(components)

	for len(queue) > 0 {
		next := queue[0]
		queue = queue[1:]

		if !u.components[next] {
			u.components[next] = true
			queue = append(queue, next.uses...)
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

func (f *fileParts) usedTags(used *usage) []json.RawMessage {
	var tags []json.RawMessage
	for _, listed := range f.tags {
		if used.tags[listed.name] {
			tags = append(tags, listed.text)
		}
	}

	return tags
}

// usedComponents returns the members "components" and "definitions", unless they would be empty.
func (f *fileParts) usedComponents(used *usage) document.Object {
	var sections nestedObject
	var definitions document.Object

	for _, listed := range f.components {
		if !used.components[listed] {
			continue
		}

		switch listed.section {
		case "":
			definitions = append(definitions, document.Member{Name: listed.name, Value: listed.text})
		case securitySection:
			sections.add(listed.section, listed.name, withOnlyScopes(listed.text, used.scopes[listed.name]))
		default:
			sections.add(listed.section, listed.name, listed.text)
		}
	}

	var members document.Object
	if sections.names != nil {
		members = with(members, "components", sections.JSON())
	}
	if definitions != nil {
		members = with(members, "definitions", definitions.JSON())
	}

	return members
}

// withOnlyScopes returns a security scheme whose OAuth flows list no other scopes than these.
func withOnlyScopes(scheme json.RawMessage, scopes map[string]bool) json.RawMessage {
	members := document.Lenient[document.Object](scheme)

	flows := document.Lenient[document.Object](members.Get("flows"))
	if flows == nil {
		return scheme
	}

	for i, flow := range flows {
		settings := document.Lenient[document.Object](flow.Value)

		listed := document.Lenient[document.Object](settings.Get("scopes"))
		if listed == nil {
			continue
		}

		kept := slices.DeleteFunc(listed, func(scope document.Member) bool { return !scopes[scope.Name] })
		flows[i].Value = with(settings, "scopes", kept.JSON()).JSON()
	}

	return with(members, "flows", flows.JSON()).JSON()
}

func infoWithNote(info json.RawMessage, note string) json.RawMessage {
	members := document.Lenient[document.Object](info)

	description := document.Lenient[string](members.Get("description"))
	description = strings.TrimSpace(description + "\n\n" + note)

	return with(members, "description", document.Quote(description)).JSON()
}

// servers returns the value of a "servers" member with one URL.
func servers(address string) json.RawMessage {
	return compact.JSON([]map[string]string{{"url": address}})
}

// paths returns the value of the "paths" member.
func paths(operations []*operation, defaultServer string) json.RawMessage {
	var items nestedObject

	for _, shown := range operations {
		parts := shown.parts

		text := parts.text
		server := shown.server.String()
		if server != defaultServer {
			members := document.Lenient[document.Object](text)
			text = with(members, "servers", servers(server)).JSON()
		}

		isFirstOfPath := items.members[parts.path] == nil
		if isFirstOfPath && parts.pathParameters.text != nil {
			items.add(parts.path, "parameters", parts.pathParameters.text)
		}

		items.add(parts.path, parts.method, text)
	}

	return items.JSON()
}

// A nestedObject is a JSON object of objects, whose members stay in the order in which they are added.
type nestedObject struct {
	names   []string
	members map[string]document.Object
}

func (n *nestedObject) add(outer, inner string, value json.RawMessage) {
	if n.members == nil {
		n.members = map[string]document.Object{}
	}
	if n.members[outer] == nil {
		n.names = append(n.names, outer)
	}

	n.members[outer] = append(n.members[outer], document.Member{Name: inner, Value: value})
}

// JSON returns the object's text.
func (n *nestedObject) JSON() json.RawMessage {
	outer := make(document.Object, len(n.names))
	for i, name := range n.names {
		outer[i] = document.Member{Name: name, Value: n.members[name].JSON()}
	}

	return outer.JSON()
}
