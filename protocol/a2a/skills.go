package a2a

import (
	"encoding/json"
	"maps"

	"github.com/didwba/didwba/internal/document"
)

// SkillsExtension is the URI of this project's extension, which gives a card's skills what the
// protocol lacks: an effect and an input schema. Its params are [SkillsParams].
const SkillsExtension = "https://github.com/didwba/didwba/a2a/skills/v1"

// SkillsParams are the params of [SkillsExtension].
type SkillsParams struct {
	// Skills holds the details by the id of their skill.
	Skills map[string]SkillDetail `json:"skills"`
}

// A SkillDetail is what [SkillsExtension] says about one skill.
type SkillDetail struct {
	// Effect is "read" or "write".
	Effect string `json:"effect,omitempty"`
	// InputSchema is the JSON Schema of the skill's arguments.
	InputSchema json.RawMessage `json:"inputSchema,omitempty"`
}

// WriteSkillData returns the [Part.Data] that runs a skill: {"skill": id, ...arguments}.
//
// If an argument's name would clash, the data is {"skill": id, "arguments": {...}} instead. The name
// "skill" always clashes. The name "arguments" clashes if hasExtension says that the agent has
// [SkillsExtension], since such an agent would take that argument for the nested form.
func WriteSkillData(id string, arguments map[string]json.RawMessage, hasExtension bool) (json.RawMessage, error) {
	data := map[string]json.RawMessage{"skill": document.Quote(id)}

	nameIsTaken := arguments["skill"] != nil || (hasExtension && arguments["arguments"] != nil)
	if !nameIsTaken {
		maps.Copy(data, arguments)
		return json.Marshal(data)
	}

	nested, err := json.Marshal(arguments)
	if err != nil {
		return nil, err
	}
	data["arguments"] = nested

	return json.Marshal(data)
}

// ReadSkillData is the reverse of [WriteSkillData], for an agent that has [SkillsExtension]. The id is
// empty if the data names no skill.
func ReadSkillData(data json.RawMessage) (id string, arguments map[string]json.RawMessage) {
	arguments = document.Lenient[map[string]json.RawMessage](data)
	id = document.Lenient[string](arguments["skill"])
	delete(arguments, "skill")

	nested := document.Lenient[map[string]json.RawMessage](arguments["arguments"])
	if nested != nil && len(arguments) == 1 {
		return id, nested
	}
	return id, arguments
}
