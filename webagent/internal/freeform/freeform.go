// Package freeform turns a message in words into the arguments of an action. Call [For].
package freeform

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/didwba/didwba/internal/document"
)

// A Mapping says which of an action's arguments take a message's words.
type Mapping struct {
	// hasSubjectAndBody is true if the action has text arguments of those two names.
	hasSubjectAndBody bool
	// argument otherwise takes the whole message.
	argument string
}

// For chooses among the text arguments of an input schema: "subject" and "body" if it has both, or else the first
// that is required, or else the first. It reports false if no argument takes text.
func For(inputSchema json.RawMessage) (Mapping, bool) {
	schema := document.Lenient[struct {
		Properties document.Object
		Required   []string
	}](inputSchema)

	var textArguments []string
	for _, property := range schema.Properties {
		types := document.Lenient[struct{ Type document.List[string] }](property.Value).Type
		if slices.Contains(types, "string") {
			textArguments = append(textArguments, property.Name)
		}
	}

	if len(textArguments) == 0 {
		return Mapping{}, false
	}

	if slices.Contains(textArguments, "subject") && slices.Contains(textArguments, "body") {
		return Mapping{hasSubjectAndBody: true}, true
	}

	for _, name := range textArguments {
		if slices.Contains(schema.Required, name) {
			return Mapping{argument: name}, true
		}
	}

	return Mapping{argument: textArguments[0]}, true
}

// Arguments returns the arguments for a message. The subject may be empty.
func (m Mapping) Arguments(subject, body string) map[string]json.RawMessage {
	if !m.hasSubjectAndBody {
		text := strings.TrimSpace(subject + "\n\n" + body)
		return map[string]json.RawMessage{m.argument: document.Quote(text)}
	}

	if subject == "" {
		subject = fmt.Sprintf("%.80s", body)
	}

	return map[string]json.RawMessage{"subject": document.Quote(subject), "body": document.Quote(body)}
}
