package document

import (
	"bytes"
	"encoding/json"
	"fmt"
	"regexp"

	"go.yaml.in/yaml/v4"
)

const (
	// maxYAMLNodes limits the parser's memory, of which a node takes some 200 bytes.
	maxYAMLNodes = 1_000_000
	// maxYAMLEntries is the same limit in entries, each of which may be a key and a value.
	maxYAMLEntries = maxYAMLNodes / 2

	// mergeTag is the tag of the key <<, which merges other mappings into its own.
	mergeTag = "!!merge"
)

// fromYAML converts the first document in a YAML text to JSON.
func fromYAML(text []byte) (json.RawMessage, error) {
	if estimateYAMLEntries(text) > maxYAMLEntries {
		return nil, fmt.Errorf("%w: the YAML has more than %d entries", ErrLimit, maxYAMLEntries)
	}

	var root yaml.Node
	if err := yaml.Unmarshal(text, &root); err != nil {
		return nil, fmt.Errorf("neither JSON nor valid YAML: %w%s", err, invisibleFaultHint(text))
	}
	if len(root.Content) == 0 {
		return json.RawMessage("null"), nil
	}

	var converter yamlConverter
	if err := converter.writeValue(root.Content[0], 1); err != nil {
		return nil, err
	}

	return converter.output, nil
}

// estimateYAMLEntries returns an upper bound on a text's entries without parsing it: each follows an indicator.
func estimateYAMLEntries(text []byte) int {
	indicators := []string{": ", ":\n", ":\r", "- ", "-\n", "-\r", "? ", "?\n", "?\r", ",", "[", "{"}

	count := 0
	for _, indicator := range indicators {
		count += bytes.Count(text, []byte(indicator))
	}

	return count
}

// invisibleFaultHint returns the end of an error message that names a likely cause of a syntax error which an
// editor does not show. It returns "" if it finds none.
func invisibleFaultHint(text []byte) string {
	// This matches a tab or a no-break space in an indentation, and a no-break space after a colon.
	wrongSpace := regexp.MustCompile(`(?m)^ *[\t\x{a0}]|:\x{a0}`)

	match := wrongSpace.FindIndex(text)
	if match == nil {
		return ""
	}
	line := 1 + bytes.Count(text[:match[0]], []byte("\n"))

	return fmt.Sprintf("; line %d has a tab or a no-break space where YAML takes a plain space", line)
}

// A yamlConverter writes a tree of YAML nodes as JSON. It expands aliases, and limits what they expand to.
type yamlConverter struct {
	output []byte
	// visited counts the nodes so far. A node counts again each time that an alias leads to it.
	visited int
}

// visit counts a node against the limits. It returns the node, or for an alias the node that it stands for.
func (c *yamlConverter) visit(node *yaml.Node, depth int) (*yaml.Node, error) {
	if node.Kind == yaml.AliasNode {
		node = node.Alias
	}

	c.visited++
	if len(c.output) > MaxSize || c.visited > maxYAMLNodes {
		return nil, fmt.Errorf("%w: its YAML aliases expand past %d MiB or %d values",
			ErrLimit, MaxSize>>20, maxYAMLNodes)
	}

	if depth > MaxDepth && node.Kind != yaml.ScalarNode {
		return nil, errTooDeep
	}

	return node, nil
}

func (c *yamlConverter) writeValue(node *yaml.Node, depth int) error {
	node, err := c.visit(node, depth)
	if err != nil {
		return err
	}

	switch node.Kind {
	case yaml.SequenceNode:
		c.output = append(c.output, '[')
		for _, item := range node.Content {
			c.writeComma()
			if err := c.writeValue(item, depth+1); err != nil {
				return err
			}
		}
		c.output = append(c.output, ']')

	case yaml.MappingNode:
		c.output = append(c.output, '{')
		if err := c.writeMembers(node, depth, map[string]bool{}); err != nil {
			return err
		}
		c.output = append(c.output, '}')

	default:
		c.output = append(c.output, scalarJSON(node)...)
	}

	return nil
}

// writeComma writes a comma, unless a list or an object has only just been opened.
func (c *yamlConverter) writeComma() {
	last := c.output[len(c.output)-1]
	if last != '[' && last != '{' {
		c.output = append(c.output, ',')
	}
}

// writeMembers writes a mapping's own members, and then those that << merges in. Of two members with the same
// name, the first is kept; written has the names so far.
func (c *yamlConverter) writeMembers(mapping *yaml.Node, depth int, written map[string]bool) error {
	var merged []*yaml.Node

	// A mapping's keys and values alternate.
	for i := 0; i+1 < len(mapping.Content); i += 2 {
		key, err := c.visit(mapping.Content[i], depth)
		if err != nil {
			return err
		}
		value := mapping.Content[i+1]

		switch {
		case key.ShortTag() == mergeTag && value.Kind == yaml.SequenceNode:
			merged = append(merged, value.Content...)
		case key.ShortTag() == mergeTag:
			merged = append(merged, value)
		case !written[key.Value]:
			written[key.Value] = true
			if err := c.writeMember(key.Value, value, depth+1); err != nil {
				return err
			}
		}
	}

	for _, node := range merged {
		source, err := c.visit(node, depth+1)
		if err != nil {
			return err
		}
		if source.Kind != yaml.MappingNode {
			continue
		}

		if err := c.writeMembers(source, depth+1, written); err != nil {
			return err
		}
	}

	return nil
}

func (c *yamlConverter) writeMember(name string, value *yaml.Node, depth int) error {
	c.writeComma()
	c.output = append(c.output, Quote(name)...)
	c.output = append(c.output, ':')

	return c.writeValue(value, depth)
}

// scalarJSON converts a scalar. What JSON has no type for, such as a date or infinity, becomes a string.
func scalarJSON(node *yaml.Node) []byte {
	tag := node.ShortTag()
	if tag != "!!null" && tag != "!!bool" && tag != "!!int" && tag != "!!float" {
		return Quote(node.Value)
	}

	var value any
	if err := node.Decode(&value); err != nil {
		return Quote(node.Value)
	}

	text, err := json.Marshal(value)
	if err != nil {
		return Quote(node.Value)
	}

	return text
}
