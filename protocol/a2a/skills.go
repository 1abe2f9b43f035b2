package a2a

import (
	"encoding/json"
	"maps"

	"github.com/didwba/didwba/internal/document"
)

// SkillsExtension gives a card's skills what the protocol lacks: an effect and an
// input schema. Its params are [SkillsParams].
const SkillsExtension = "https://github.com/didwba/didwba/a2a/skills/v1"

// SkillsParams are the params of [SkillsExtension].
type SkillsParams struct {
	Skills map[string]SkillDetail `json:"skills"`
}

// A SkillDetail describes one skill. Its Effect is "read" or "write".
type SkillDetail struct {
	Effect      string          `json:"effect,omitempty"`
	InputSchema json.RawMessage `json:"inputSchema,omitempty"`
}

// SkillData returns the data part that runs a skill: {"skill": id, …arguments}, or
// {"skill": id, "arguments": {…}} if one of them is named skill. Under
// [SkillsExtension] one named arguments nests them too, so that name has one meaning.
func SkillData(id string, arguments map[string]json.RawMessage, extended bool) (json.RawMessage, error) {
	data := map[string]json.RawMessage{"skill": document.Quote(id)}
	if arguments["skill"] != nil || extended && arguments["arguments"] != nil {
		nested, err := json.Marshal(arguments)
		if err != nil {
			return nil, err
		}
		data["arguments"] = nested
	} else {
		maps.Copy(data, arguments)
	}
	return json.Marshal(data)
}
