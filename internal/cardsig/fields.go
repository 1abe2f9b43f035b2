package cardsig

import "sync"

// fields describes one message of a2a.proto, by the JSON names of its fields. The value of a field
// that has no fields of its own is signed as it stands.
type fields map[string]field

type field struct {
	// keepsDefault is set if the field is REQUIRED or optional in the proto file. Such a field is
	// signed even when it has its default value.
	keepsDefault bool
	// isMap says that the value is an object whose names the card's author chooses.
	isMap bool
	// of describes the value, each item of a list, or each value of a map.
	of fields
}

// IsCardMember reports whether a card of A2A 1.0 has a signed member of that name.
func IsCardMember(name string) bool {
	_, ok := cardFields()[name]
	return ok
}

// cardFields describes the message AgentCard. It is built on first use, to keep start-up fast.
var cardFields = sync.OnceValue(func() fields {
	kept := field{keepsDefault: true}
	requirements := field{of: fields{
		"schemes": {isMap: true, of: fields{"list": {}}},
	}}

	return fields{
		"name":               kept,
		"description":        kept,
		"version":            kept,
		"documentationUrl":   kept,
		"iconUrl":            kept,
		"defaultInputModes":  kept,
		"defaultOutputModes": kept,
		"provider":           {of: fields{"url": kept, "organization": kept}},
		"supportedInterfaces": {keepsDefault: true, of: fields{
			"url":             kept,
			"protocolBinding": kept,
			"protocolVersion": kept,
			"tenant":          {},
		}},
		"capabilities": {keepsDefault: true, of: fields{
			"streaming":         kept,
			"pushNotifications": kept,
			"extendedAgentCard": kept,
			"extensions":        {of: fields{"params": kept, "uri": {}, "description": {}, "required": {}}},
		}},
		"securitySchemes":      {isMap: true, of: securitySchemeFields()},
		"securityRequirements": requirements,
		"skills": {keepsDefault: true, of: fields{
			"id":                   kept,
			"name":                 kept,
			"description":          kept,
			"tags":                 kept,
			"examples":             {},
			"inputModes":           {},
			"outputModes":          {},
			"securityRequirements": requirements,
		}},
	}
})

// securitySchemeFields describes the message SecurityScheme.
func securitySchemeFields() fields {
	kept := field{keepsDefault: true}
	flows := fields{
		"authorizationCode": {of: fields{
			"authorizationUrl": kept,
			"tokenUrl":         kept,
			"scopes":           kept,
			"refreshUrl":       {},
			"pkceRequired":     {},
		}},
		"deviceCode": {of: fields{
			"deviceAuthorizationUrl": kept,
			"tokenUrl":               kept,
			"scopes":                 kept,
			"refreshUrl":             {},
		}},
		"clientCredentials": {of: fields{"tokenUrl": kept, "scopes": kept, "refreshUrl": {}}},
		"implicit":          {of: fields{"authorizationUrl": {}, "refreshUrl": {}, "scopes": {}}},
		"password":          {of: fields{"tokenUrl": {}, "refreshUrl": {}, "scopes": {}}},
	}

	return fields{
		"apiKeySecurityScheme":        {of: fields{"location": kept, "name": kept, "description": {}}},
		"httpAuthSecurityScheme":      {of: fields{"scheme": kept, "description": {}, "bearerFormat": {}}},
		"openIdConnectSecurityScheme": {of: fields{"openIdConnectUrl": kept, "description": {}}},
		"mtlsSecurityScheme":          {of: fields{"description": {}}},
		"oauth2SecurityScheme": {of: fields{
			"flows":             {keepsDefault: true, of: flows},
			"description":       {},
			"oauth2MetadataUrl": {},
		}},
	}
}

// unknownMembers says what becomes of the members that the proto file does not define.
type unknownMembers bool

const (
	keepUnknown unknownMembers = true
	dropUnknown unknownMembers = false
)

// withoutDefaults returns a copy of decoded JSON without the members that have their default value.
func (f fields) withoutDefaults(value any, unknown unknownMembers) any {
	if list, ok := value.([]any); ok {
		pruned := make([]any, len(list))
		for i, item := range list {
			pruned[i] = f.withoutDefaults(item, unknown)
		}
		return pruned
	}

	members, ok := value.(map[string]any)
	if !ok || f == nil {
		return value
	}

	pruned := map[string]any{}
	for name, member := range members {
		definition, isKnown := f[name]
		if !isKnown && unknown == dropUnknown {
			continue
		}
		if isKnown && definition.omits(member) {
			continue
		}
		pruned[name] = definition.withoutDefaults(member, unknown)
	}
	return pruned
}

// withoutDefaults prunes the value of one field.
func (f field) withoutDefaults(value any, unknown unknownMembers) any {
	entries, isObject := value.(map[string]any)
	if !isObject || !f.isMap {
		return f.of.withoutDefaults(value, unknown)
	}

	pruned := map[string]any{}
	for key, entry := range entries {
		pruned[key] = f.of.withoutDefaults(entry, unknown)
	}
	return pruned
}

// omits reports whether the field is left out when it has that value.
func (f field) omits(value any) bool {
	// A nested message counts as present, however empty it is.
	_, isObject := value.(map[string]any)
	isMessage := isObject && f.of != nil && !f.isMap
	if f.keepsDefault || isMessage {
		return false
	}

	return value == false || isEmpty(value)
}

// withoutEmpty returns a copy of decoded JSON without its empty strings, lists and objects, and
// without null. It returns nil if nothing is left.
func withoutEmpty(value any) any {
	switch container := value.(type) {
	case []any:
		var items []any
		for _, item := range container {
			pruned := withoutEmpty(item)
			if pruned != nil {
				items = append(items, pruned)
			}
		}
		value = items

	case map[string]any:
		members := map[string]any{}
		for name, member := range container {
			pruned := withoutEmpty(member)
			if pruned != nil {
				members[name] = pruned
			}
		}
		value = members
	}

	if isEmpty(value) {
		return nil
	}
	return value
}

func isEmpty(value any) bool {
	switch container := value.(type) {
	case []any:
		return len(container) == 0
	case map[string]any:
		return len(container) == 0
	default:
		return value == nil || value == ""
	}
}
