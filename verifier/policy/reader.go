package policy

import (
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"
)

// Aliases let a small file expand into a huge one. Each value that is read therefore
// counts against maxRead, with its length plus valueCost.
const (
	maxRead   = 4 * MaxFileSize
	valueCost = 8
)

// A reader takes values out of YAML nodes. It keeps the first error, and from then on
// treats every node as absent, so its user checks err only once, at the end.
//
// A nil node stands for a member that is absent. A parameter named "what" says what
// errors call the node.
type reader struct {
	err       error
	bytesRead int
}

// A mapping holds the values of a YAML mapping, by their names in lower case.
type mapping map[string]*yaml.Node

// failf records an error at a node's line, unless there is an earlier error.
func (r *reader) failf(node *yaml.Node, format string, args ...any) {
	if r.err == nil {
		r.err = fmt.Errorf("line %d: %w", node.Line, fmt.Errorf(format, args...))
	}
}

// resolve follows an alias. It returns nil for an absent or null value.
func (r *reader) resolve(node *yaml.Node) *yaml.Node {
	if node == nil {
		return nil
	}
	if node.Kind == yaml.AliasNode {
		node = node.Alias
	}

	r.bytesRead += len(node.Value) + valueCost
	if r.bytesRead > maxRead {
		r.failf(node, "the policy is too large, counting each use of an alias")
	}

	if node.Style&yaml.TaggedStyle != 0 {
		r.failf(node, "YAML reads a leading ! as a tag, and a policy has none")
	}

	if r.err != nil || node.ShortTag() == "!!null" {
		return nil
	}

	return node
}

// members reads a mapping, which may have only the known names.
func (r *reader) members(node *yaml.Node, what string, known ...string) mapping {
	node = r.resolve(node)
	if node == nil {
		return nil
	}
	if node.Kind != yaml.MappingNode {
		r.failf(node, "%s must be a mapping of name: value, with the members %s", what, strings.Join(known, ", "))
		return nil
	}

	members := mapping{}

	for pair := range slices.Chunk(node.Content, 2) {
		nameNode := pair[0]
		name := r.memberName(nameNode)

		switch {
		case !slices.Contains(known, name):
			r.failf(nameNode, "unknown member %.40q in %s: want %s", name, what, strings.Join(known, ", "))
		case members[name] != nil:
			r.failf(nameNode, "%s appears twice in %s", name, what)
		}

		members[name] = pair[1]
	}

	return members
}

// memberName trims only plain spaces. To YAML, a special space in the indentation is part
// of the name. If it were trimmed, the member would silently move to an outer mapping.
func (r *reader) memberName(node *yaml.Node) string {
	name := r.scalar(node, "a member's name")

	return strings.ToLower(strings.Trim(name, " "))
}

// list reads a sequence. A single value counts as a list of one.
func (r *reader) list(node *yaml.Node, what string) []*yaml.Node {
	node = r.resolve(node)
	if node == nil {
		return nil
	}

	switch node.Kind {
	case yaml.MappingNode:
		r.failf(node, `%s must be a list: start each item with "- "`, what)
		return nil
	case yaml.SequenceNode:
		return node.Content
	default:
		return []*yaml.Node{node}
	}
}

// scalar reads a single value, which must not be blank. The node must not be nil.
func (r *reader) scalar(node *yaml.Node, what string) string {
	value := r.resolve(node)

	switch {
	case value != nil && value.Kind != yaml.ScalarNode:
		r.failf(node, "%s must be a single value, not a list or a mapping", what)
		return ""
	case value == nil || strings.TrimSpace(value.Value) == "":
		r.failf(node, "%s is empty", what)
		return ""
	default:
		return value.Value
	}
}

// text is [reader.scalar] without the spaces around the value.
func (r *reader) text(node *yaml.Node, what string) string {
	return strings.TrimSpace(r.scalar(node, what))
}

// flag reads true or false. An absent member is false.
func (r *reader) flag(node *yaml.Node, what string) bool {
	if node == nil {
		return false
	}

	return parseValue(r, node, what, parseBool)
}

// parseValue passes the result of [reader.text] through a parser.
func parseValue[T any](r *reader, node *yaml.Node, what string, parse func(string) (T, error)) T {
	text := r.text(node, what)

	value, err := parse(text)
	if err != nil {
		r.failf(node, "%s %.100q: %w", what, text, err)
	}

	return value
}
