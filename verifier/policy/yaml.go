package policy

import (
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"go.yaml.in/yaml/v4"
)

// parseYAML returns the root of the text's one document, or nil if it has none.
func parseYAML(text string) (*yaml.Node, error) {
	decoder := yaml.NewDecoder(strings.NewReader(text))

	var first yaml.Node
	err := decoder.Decode(&first)
	if errors.Is(err, io.EOF) {
		return nil, nil
	}
	if err != nil {
		return nil, syntaxError(text, err)
	}

	var second yaml.Node
	err = decoder.Decode(&second)
	if err == nil {
		return nil, fmt.Errorf("line %d: a second YAML document starts here: a policy is one", second.Line)
	}
	if !errors.Is(err, io.EOF) {
		return nil, syntaxError(text, err)
	}

	return first.Content[0], nil
}

// syntaxError words an error of the YAML library like every other error in a policy.
func syntaxError(text string, err error) error {
	fault, ok := errors.AsType[*yaml.LoadError](err)
	if !ok {
		return err
	}

	// An unclosed bracket is reported at the end of the file, so take the last line with text.
	lines := splitLines(strings.TrimRightFunc(text, unicode.IsSpace))
	number := min(max(fault.Mark.Line, 1), len(lines))
	line := strings.TrimSpace(lines[number-1])

	unquotedWildcard := regexp.MustCompile(`^([^#]*[\s\[{,])?\*(\W|$)`)
	if unquotedWildcard.MatchString(line) {
		const advice = `put the pattern in quotes, as in "*" or "*.example.com"`
		return fmt.Errorf("line %d: YAML reads a leading * as an alias: %s", number, advice)
	}

	return fmt.Errorf("line %d: not valid YAML at %.40q: %.200s", number, line, fault.Message)
}

// splitLines splits at the line ends of every operating system, as YAML does.
func splitLines(text string) []string {
	return regexp.MustCompile(`\r\n?|\n`).Split(text, -1)
}

// invisibleFault looks in a file that was refused for a cause that an editor does not
// show. It returns nil if it finds none.
func invisibleFault(text string) error {
	for i, line := range splitLines(text) {
		code := before(line, "#")
		content := strings.TrimLeftFunc(code, unicode.IsSpace)
		indentation := strings.TrimSuffix(code, content)

		switch {
		case !utf8.ValidString(line):
			return fmt.Errorf("line %d: not UTF-8: save the file in that encoding", i+1)
		case strings.ContainsFunc(line, isControl):
			return fmt.Errorf("line %d: has a control character: remove it, or save the file as UTF-8", i+1)
		case strings.Contains(code, "\u00a0"):
			return fmt.Errorf("line %d: has a no-break space, as from a web page: replace it with a plain space", i+1)
		case content != "" && strings.Trim(indentation, " ") != "":
			return fmt.Errorf("line %d: indented with a tab or a special space: YAML takes plain spaces only", i+1)
		}
	}

	return nil
}

func isControl(char rune) bool {
	return unicode.IsControl(char) && char != '\t'
}
