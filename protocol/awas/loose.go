package awas

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/didwba/didwba/internal/document"
)

// synonyms gives the standard's name for each name that another implementation writes. All of them are
// in the form that [normalizeName] returns.
var synonyms = map[string]string{
	// in a manifest
	"schemaversion":   "specversion",
	"appname":         "name",
	"sitename":        "name",
	"sitedescription": "description",
	"auth":            "authentication",
	"ratelimit":       "ratelimits",

	// in an action
	"actionid":      "id",
	"httpmethod":    "method",
	"url":           "endpoint",
	"path":          "endpoint",
	"sideeffects":   "sideeffect",
	"requestschema": "inputschema",
	"inputs":        "parameters",
	"params":        "parameters",
	"authrequired":  "authenticationrequired",

	// in a parameter
	"in": "location",
}

// normalizeName gives snake_case, kebab-case and camelCase the same form.
func normalizeName(name string) string {
	name = strings.ReplaceAll(name, "_", "")
	name = strings.ReplaceAll(name, "-", "")
	return strings.ToLower(name)
}

// loose decodes an object into a struct T, whatever the case and separators of its names, and also by
// their [synonyms]. The JSON names of the fields of T must have no separators.
type loose[T any] struct {
	object T
	// scalar is set instead where a site has written a single value in the object's place.
	scalar scalar
}

// UnmarshalJSON implements [json.Unmarshaler].
func (l *loose[T]) UnmarshalJSON(raw []byte) error {
	var renamed, standard document.Object

	for _, member := range document.Lenient[document.Object](raw) {
		name := normalizeName(member.Name)

		if standardName, ok := synonyms[name]; ok {
			renamed = append(renamed, document.Member{Name: standardName, Value: member.Value})
		} else if string(member.Value) != "null" {
			standard = append(standard, document.Member{Name: name, Value: member.Value})
		}
	}

	// The last member of a name wins, so a standard name wins over its synonym.
	members := slices.Concat(renamed, standard)

	l.object = document.Lenient[T](members.JSON())
	l.scalar = document.Lenient[scalar](raw)
	return nil
}

// readLoose decodes an object as [loose] does.
func readLoose[T any](raw json.RawMessage) T {
	return document.Lenient[loose[T]](raw).object
}

// A scalar is a JSON string, number or boolean, as text. Any other value leaves it as it is.
type scalar string

// UnmarshalJSON implements [json.Unmarshaler].
func (s *scalar) UnmarshalJSON(raw []byte) error {
	switch raw[0] {
	case '{', '[', 'n': // An object, a list or null is no scalar.
	case '"':
		*s = scalar(strings.TrimSpace(document.Lenient[string](raw)))
	default:
		*s = scalar(raw)
	}
	return nil
}
