package document

import (
	"bytes"
	"encoding/json"
	"fmt"
	"regexp"

	"go.yaml.in/yaml/v3"
)

// maxYAMLNodes bounds the parser's memory, at some 200 bytes a node.
const maxYAMLNodes = 1_000_000

func fromYAML(text []byte) (json.RawMessage, error) {
	marks := 0 // every node follows one of these
	for _, mark := range []string{": ", ":\n", ":\r", "- ", "-\n", "-\r", "? ", "?\n", "?\r", ",", "[", "{"} {
		marks += bytes.Count(text, []byte(mark))
	}
	if marks > maxYAMLNodes/2 {
		return nil, fmt.Errorf("%w: the YAML has more than %d entries", ErrLimit, maxYAMLNodes/2)
	}
	var root yaml.Node
	if err := yaml.Unmarshal(text, &root); err != nil {
		return nil, fmt.Errorf("neither JSON nor valid YAML: %w%s", err, invisibleFault(text))
	}
	if len(root.Content) == 0 {
		return json.RawMessage("null"), nil
	}
	var c converter
	err := c.value(root.Content[0], 1)
	return c.out, err
}

// invisibleFault names a likely cause of a syntax error that an editor does not show.
func invisibleFault(text []byte) string {
	at := regexp.MustCompile(`(?m)^ *[\t\x{a0}]|:\x{a0}`).FindIndex(text)
	if at == nil {
		return ""
	}
	return fmt.Sprintf("; line %d has a tab or a no-break space where YAML takes a plain space", 1+bytes.Count(text[:at[0]], []byte("\n")))
}

type converter struct {
	out   []byte
	steps int
}

// enter returns what an alias stands for, if the bounds allow one more node.
func (c *converter) enter(n *yaml.Node, depth int) (*yaml.Node, error) {
	if n.Kind == yaml.AliasNode {
		n = n.Alias
	}
	if c.steps++; len(c.out) > MaxSize || c.steps > maxYAMLNodes {
		return nil, fmt.Errorf("%w: its YAML aliases expand past %d MiB or %d values", ErrLimit, MaxSize>>20, maxYAMLNodes)
	}
	if depth > MaxDepth && n.Kind != yaml.ScalarNode {
		return nil, errDeep
	}
	return n, nil
}

func (c *converter) value(n *yaml.Node, depth int) (err error) {
	if n, err = c.enter(n, depth); err != nil {
		return err
	}
	switch n.Kind {
	case yaml.SequenceNode:
		c.out = append(c.out, '[')
		for i := 0; i < len(n.Content) && err == nil; i++ {
			c.separate()
			err = c.value(n.Content[i], depth+1)
		}
		c.out = append(c.out, ']')
	case yaml.MappingNode:
		c.out = append(c.out, '{')
		err = c.members(n, depth, map[string]bool{})
		c.out = append(c.out, '}')
	default:
		c.out = append(c.out, scalar(n)...)
	}
	return err
}

func (c *converter) separate() {
	if last := c.out[len(c.out)-1]; last != '[' && last != '{' {
		c.out = append(c.out, ',')
	}
}

// members writes a mapping's own members, and then those that << merges in.
func (c *converter) members(n *yaml.Node, depth int, seen map[string]bool) error {
	var merged []*yaml.Node
	for i := 0; i+1 < len(n.Content); i += 2 {
		key, err := c.enter(n.Content[i], depth)
		switch value := n.Content[i+1]; {
		case err != nil:
			return err
		case key.ShortTag() == "!!merge" && value.Kind == yaml.SequenceNode:
			merged = append(merged, value.Content...)
		case key.ShortTag() == "!!merge":
			merged = append(merged, value)
		case !seen[key.Value]:
			seen[key.Value] = true
			c.separate()
			c.out = append(append(c.out, Quote(key.Value)...), ':')
			if err := c.value(value, depth+1); err != nil {
				return err
			}
		}
	}
	for _, other := range merged {
		other, err := c.enter(other, depth+1)
		if err == nil && other.Kind == yaml.MappingNode {
			err = c.members(other, depth+1, seen)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// scalar leaves as text what JSON has no form for, such as a date.
func scalar(n *yaml.Node) []byte {
	switch n.ShortTag() {
	case "!!null", "!!bool", "!!int", "!!float":
		var value any
		if n.Decode(&value) == nil {
			if text, err := json.Marshal(value); err == nil {
				return text
			}
		}
	}
	return Quote(n.Value)
}
