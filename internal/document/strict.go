package document

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"unicode/utf8"

	"go.yaml.in/yaml/v4"
)

// CheckJSON refuses JSON that is malformed or that repeats a name in an object, since a decoder would silently
// keep only one of the two members. It is for files that a person wrote, and its errors name the line.
func CheckJSON(text []byte) error {
	if !utf8.Valid(text) {
		return errors.New("it is not UTF-8")
	}

	if err := CheckDepth(text); err != nil {
		return err
	}

	if err := checkSyntax(text); err != nil {
		return err
	}

	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber() // With this, no number is out of range.

	if err := checkNames(decoder); err != nil {
		return fmt.Errorf("line %d: %w", lineAt(text, decoder.InputOffset()), err)
	}

	return nil
}

// checkSyntax refuses text that is not JSON, and names the line of the fault.
func checkSyntax(text []byte) error {
	err := json.Unmarshal(text, &struct{}{})

	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return fmt.Errorf("bad JSON on line %d: %w", lineAt(text, syntax.Offset), syntax)
	}

	return nil
}

// lineAt returns the line of the last byte that a parser has read.
func lineAt(text []byte, bytesRead int64) int {
	before := text[:max(bytesRead-1, 0)]

	return 1 + bytes.Count(before, []byte("\n"))
}

// checkNames reads one value, and stops at the first repeated name in it.
func checkNames(decoder *json.Decoder) error {
	opening, err := decoder.Token()
	if err != nil {
		return err
	}

	isObject := opening == json.Delim('{')
	if !isObject && opening != json.Delim('[') {
		return nil
	}

	seen := map[json.Token]bool{}
	for decoder.More() {
		if isObject {
			name, err := decoder.Token()
			if err != nil {
				return err
			}

			if seen[name] {
				return repeatedName(name)
			}
			seen[name] = true
		}

		if err := checkNames(decoder); err != nil {
			return err
		}
	}

	_, err = decoder.Token() // This is the closing bracket.
	return err
}

func repeatedName(name any) error {
	return fmt.Errorf("%.80q appears twice in one object; keep one", name)
}

// CheckUnambiguous refuses a JSON or YAML file of which [ToJSON] would lose a part: one with a repeated name, or
// with a second document. It is for the user's own files, which they can mend. Call it once ToJSON has succeeded.
func CheckUnambiguous(text []byte) error {
	if looksLikeJSON(text) {
		return CheckJSON(text)
	}

	decoder := yaml.NewDecoder(bytes.NewReader(text))
	for first := true; ; first = false {
		var root yaml.Node

		err := decoder.Decode(&root)
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}

		if !first && !isEmptyDocument(&root) {
			return fmt.Errorf("line %d: a second YAML document starts; the file must hold one", root.Line)
		}

		if err := checkYAMLNames(&root); err != nil {
			return err
		}
	}
}

func looksLikeJSON(text []byte) bool {
	text = bytes.TrimSpace(text)

	return bytes.HasPrefix(text, []byte("{")) || bytes.HasPrefix(text, []byte("["))
}

// isEmptyDocument reports whether a YAML document has no content, like the one after a final "---".
func isEmptyDocument(root *yaml.Node) bool {
	return len(root.Content) == 0 || root.Content[0].ShortTag() == "!!null"
}

// checkYAMLNames refuses the first repeated key in a node or below it. The merge key may repeat.
func checkYAMLNames(node *yaml.Node) error {
	seen := map[string]bool{}

	for i, child := range node.Content {
		isName := node.Kind == yaml.MappingNode && i%2 == 0 && child.ShortTag() != mergeTag
		if isName {
			if seen[child.Value] {
				return fmt.Errorf("line %d: %w", child.Line, repeatedName(child.Value))
			}
			seen[child.Value] = true
		}

		if err := checkYAMLNames(child); err != nil {
			return err
		}
	}

	return nil
}
