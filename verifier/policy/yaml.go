package policy

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"sort"
	"strings"
	"unicode"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"

	"github.com/didwba/didwba/internal/textfile"
)

// Aliases can make much of a small file, so each value that is read counts its
// length and valueCost against maxRead.
const (
	maxRead   = 4 * MaxFileSize
	valueCost = 8
)

// parseYAML returns the file's one document, or nil if it has none.
func parseYAML(file []byte) (*yaml.Node, error) {
	// The loop below checks for UTF-8, and words its error as all others in a policy.
	text, err := textfile.ReadAnyEncoding(bytes.NewReader(file), "the policy", MaxFileSize)
	if err != nil {
		return nil, err
	}
	tidy := strings.NewReplacer("\r\n", "\n", "\r", "\n", "\u00a0", " ") // web pages paste no-break spaces
	lines := strings.Split(tidy.Replace(string(text)), "\n")
	for i, line := range lines {
		content := strings.TrimLeftFunc(line, unicode.IsSpace)
		indent := line[:len(line)-len(content)]
		switch {
		case !utf8.ValidString(line):
			return nil, fmt.Errorf("line %d: not UTF-8: save the file in that encoding", i+1)
		case content == "" || content[0] == '#':
			lines[i] = content
		case strings.Trim(indent, " ") != "":
			return nil, fmt.Errorf("line %d: indented with a tab or a special space: YAML takes plain spaces only", i+1)
		default:
			lines[i] = strings.TrimRightFunc(line, unicode.IsSpace)
		}
	}
	documents, err := decodeLines(lines)
	switch {
	case err != nil:
		return nil, syntaxError(lines, err)
	case len(documents) > 1:
		return nil, fmt.Errorf("line %d: a second YAML document starts here: a policy is one", documents[1].Line)
	case len(documents) == 0:
		return nil, nil
	}
	return documents[0].Content[0], nil
}

// decodeLines stops at the second document.
func decodeLines(lines []string) (documents []*yaml.Node, err error) {
	decoder := yaml.NewDecoder(strings.NewReader(strings.Join(lines, "\n")))
	for range 2 {
		document := new(yaml.Node)
		if err := decoder.Decode(document); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, err
		}
		documents = append(documents, document)
	}
	return documents, nil
}

// syntaxError blames the line with which the error first appears. The library
// names no line for some errors, and the start of the enclosing block for others.
func syntaxError(lines []string, err error) error {
	problem := problemOf(err)
	line := 1 + sort.Search(len(lines)-1, func(i int) bool {
		_, shorter := decodeLines(lines[:i+1])
		return shorter != nil && shorter.Error() == err.Error()
	})
	if strings.Contains(lines[line-1], "*") && (strings.Contains(problem, "alphabetic") || strings.Contains(problem, "unknown anchor")) {
		return fmt.Errorf(`line %d: YAML reads a leading * as an alias: put the pattern in quotes, as in "*" or "*.example.com"`, line)
	}
	return fmt.Errorf("line %d: not valid YAML at %.40q: %.200s", line, strings.TrimSpace(lines[line-1]), problem)
}

func problemOf(err error) string {
	problem := strings.TrimPrefix(err.Error(), "yaml: ")
	if strings.HasPrefix(problem, "line ") {
		_, problem, _ = strings.Cut(problem, ": ")
	}
	return problem
}

// A reader takes values out of YAML nodes. It keeps the first error, and after
// that reads every node as absent.
type reader struct {
	err  error
	read int
}

func (r *reader) failf(n *yaml.Node, format string, args ...any) {
	if r.err == nil {
		r.err = fmt.Errorf("line %d: %w", n.Line, fmt.Errorf(format, args...))
	}
}

// resolve follows an alias, and returns nil for an absent or empty value.
func (r *reader) resolve(n *yaml.Node) *yaml.Node {
	if n == nil {
		return nil
	}
	if n.Kind == yaml.AliasNode {
		n = n.Alias
	}
	if r.read += len(n.Value) + valueCost; r.read > maxRead {
		r.failf(n, "the policy is too large, counting each use of an alias")
	}
	if n.Style&yaml.TaggedStyle != 0 {
		r.failf(n, "YAML reads a leading ! as a tag, and a policy has none")
	}
	if r.err != nil || n.ShortTag() == "!!null" {
		return nil
	}
	return n
}

// members returns the values of a mapping, which may have only the known names.
func (r *reader) members(n *yaml.Node, what string, known ...string) map[string]*yaml.Node {
	if n = r.resolve(n); n == nil {
		return nil
	}
	if n.Kind != yaml.MappingNode {
		r.failf(n, "%s must be a mapping of name: value, with the members %s", what, strings.Join(known, ", "))
		return nil
	}
	members := map[string]*yaml.Node{}
	for pair := range slices.Chunk(n.Content, 2) {
		name := strings.ToLower(r.text(pair[0], "a member's name"))
		if !slices.Contains(known, name) {
			r.failf(pair[0], "unknown member %.40q in %s: want %s", name, what, strings.Join(known, ", "))
		} else if members[name] != nil {
			r.failf(pair[0], "%s appears twice in %s", name, what)
		}
		members[name] = pair[1]
	}
	return members
}

// list takes a scalar as a list of one.
func (r *reader) list(n *yaml.Node, what string) []*yaml.Node {
	switch n = r.resolve(n); {
	case n == nil:
		return nil
	case n.Kind == yaml.MappingNode:
		r.failf(n, `%s must be a list: start each item with "- "`, what)
		return nil
	case n.Kind == yaml.SequenceNode:
		return n.Content
	}
	return []*yaml.Node{n}
}

// text returns a scalar, which must not be empty, without the spaces around it.
func (r *reader) text(n *yaml.Node, what string) string {
	value := r.resolve(n)
	switch {
	case value != nil && value.Kind != yaml.ScalarNode:
		r.failf(n, "%s must be a single value, not a list or a mapping", what)
	case value == nil || strings.TrimSpace(value.Value) == "":
		r.failf(n, "%s is empty", what)
	default:
		return strings.TrimSpace(value.Value)
	}
	return ""
}

// parsed is [reader.text] through a parser.
func parsed[T any](r *reader, n *yaml.Node, what string, parse func(string) (T, error)) T {
	text := r.text(n, what)
	value, err := parse(text)
	if err != nil {
		r.failf(n, "%s %.100q: %w", what, text, err)
	}
	return value
}
