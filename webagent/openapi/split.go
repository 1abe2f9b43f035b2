package openapi

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/didwba/didwba/internal/document"
	"github.com/didwba/didwba/webagent/internal/compact"
	"github.com/didwba/didwba/webagent/internal/description"
)

// Each level is shown an OpenAPI file that has only its own operations, and only the components that those use. So
// the operator's file is split into parts once (this file and references.go), and each level's file is assembled from
// the parts (assemble.go).

const (
	// sharedSection is the section of components that is made for the targets of references which are no component,
	// such as a part of another operation. That operation may be hidden, so the reference cannot stay as it is.
	sharedSection = "x-shared"
	// securitySection is the one section whose components are used by name, and not by reference.
	securitySection = "securitySchemes"
)

// fileParts are the parts of the operator's file that belong to no single operation.
type fileParts struct {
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
	// section is the member of "components" that holds it. It is empty for a member of "definitions".
	section string
	name    string
	// queued is true once the splitter has found a use of the component.
	queued bool
}

// operationParts are an operation as the file has it.
type operationParts struct {
	part
	// path and method are spelt as in the file.
	path   string
	method string
	// pathParameters are those that all operations of the path share.
	pathParameters part
	tags           []string
	// security is nil if the file's own applies.
	security json.RawMessage
}

// A splitter holds the state of [split].
type splitter struct {
	parts *fileParts
	refs  *document.Refs
	// byRef holds the components by their references, unescaped.
	byRef map[string]*component
	// queue holds the components that are in use, and whose own references have not been followed yet.
	queue []queuedComponent
}

type queuedComponent struct {
	component *component
	at        position
}

// A position is the name of a value in the file, and the name of the object that holds it.
type position struct {
	parent string
	name   string
}

// split returns the parts of a file, and gives each operation its own.
func split(file json.RawMessage, operations []*operation) *fileParts {
	// The parts are joined as they are, so they lose their white space here.
	file = compact.JSON(file)
	root := document.Lenient[document.Object](file)

	state := &splitter{
		parts: &fileParts{security: root.Get("security")},
		refs:  document.NewRefs(file),
		byRef: map[string]*component{},
	}

	for _, member := range root {
		if member.Name == "openapi" || member.Name == "info" || member.Name == "jsonSchemaDialect" {
			state.parts.head = append(state.parts.head, member)
		}
	}

	for _, text := range document.Lenient[[]json.RawMessage](root.Get("tags")) {
		name := document.Lenient[struct{ Name string }](text).Name
		state.parts.tags = append(state.parts.tags, tag{name: name, text: text})
	}

	state.listComponents(root)
	state.splitPaths(root.Get("paths"), operations)

	for _, listed := range state.parts.components {
		if listed.section == securitySection {
			state.enqueue(listed, position{parent: securitySection, name: listed.name})
		}
	}

	for len(state.queue) > 0 {
		next := state.queue[0]
		state.queue = state.queue[1:]
		next.component.part = state.newPart(next.component.text, next.at)
	}

	return state.parts
}

// listComponents lists what references can point to. It skips the sections that hold operations, which may be hidden.
func (s *splitter) listComponents(root document.Object) {
	for _, section := range document.Lenient[document.Object](root.Get("components")) {
		holdsOperations := section.Name == "pathItems" || section.Name == "callbacks"
		if !holdsOperations && section.Name != sharedSection {
			s.listSection(section.Name, "#/components/"+section.Name+"/", section.Value)
		}
	}

	s.listSection("", "#/definitions/", root.Get("definitions"))
}

func (s *splitter) listSection(section, refPrefix string, members json.RawMessage) {
	pointerEscaper := strings.NewReplacer("~", "~0", "/", "~1")

	for _, member := range document.Lenient[document.Object](members) {
		listed := &component{part: part{text: member.Value}, section: section, name: member.Name}
		s.byRef[refPrefix+pointerEscaper.Replace(member.Name)] = listed
		s.parts.components = append(s.parts.components, listed)
	}
}

// splitPaths finds each operation in the file's "paths", and sets its parts.
func (s *splitter) splitPaths(paths json.RawMessage, operations []*operation) {
	byRoute := map[string]*operation{}
	for _, offered := range operations {
		byRoute[offered.Route()] = offered
	}

	for _, path := range document.Lenient[document.Object](paths) {
		item := s.pathItem(path.Value)
		pathParameters := s.newPart(item.Get("parameters"), position{})

		for _, method := range item {
			offered := byRoute[strings.ToUpper(method.Name)+" "+strings.TrimSpace(path.Name)]
			if offered == nil || offered.parts.text != nil {
				continue
			}

			members := document.Lenient[document.Object](method.Value)
			members = without(members, "servers", "callbacks")
			members = with(members, "x-effect", document.Quote(description.Effect(!offered.Writes)))

			offered.parts = operationParts{
				part:           s.newPart(members.JSON(), position{}),
				path:           path.Name,
				method:         method.Name,
				pathParameters: pathParameters,
				tags:           document.Lenient[[]string](members.Get("tags")),
				security:       members.Get("security"),
			}
		}
	}
}

// pathItem returns the members of a path, or of what the path refers to.
func (s *splitter) pathItem(text json.RawMessage) document.Object {
	item := document.Lenient[document.Object](text)

	for range document.MaxDepth {
		target, err := s.refs.Find(document.Lenient[string](item.Get("$ref")))
		if err != nil {
			break
		}
		item = document.Lenient[document.Object](target)
	}

	return item
}

func (s *splitter) enqueue(used *component, at position) {
	if used.queued {
		return
	}

	used.queued = true
	s.queue = append(s.queue, queuedComponent{component: used, at: at})
}

// with returns an object whose last member is the given one. It may change the object in place.
func with(object document.Object, name string, value json.RawMessage) document.Object {
	return append(without(object, name), document.Member{Name: name, Value: value})
}

// without returns an object with no members of these names. It may change the object in place.
func without(object document.Object, names ...string) document.Object {
	return slices.DeleteFunc(object, func(member document.Member) bool { return slices.Contains(names, member.Name) })
}
