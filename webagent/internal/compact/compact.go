// Package compact writes the JSON of an agent's documents and answers. Call [JSON].
package compact

import (
	"bytes"
	"encoding/json"
)

// JSON returns a value on one line, with <, > and & unescaped.
//
// It panics if the value cannot be encoded. So pass only fixed types whose raw parts are known to be valid JSON, and
// never a value from an action.
func JSON(value any) json.RawMessage {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)

	if err := encoder.Encode(value); err != nil {
		panic(err)
	}

	return bytes.TrimSpace(text.Bytes())
}
