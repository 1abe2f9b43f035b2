// Package uncheckable names the parts of an input schema that do not compile, and so check nothing. Call [Parts].
package uncheckable

import (
	"encoding/json"

	"github.com/didwba/didwba/internal/document"
)

// Parts returns one error for each argument whose schema does not compile, and one more if the rules for the arguments
// as a whole do not. [document.CompileSchema] names only the first, which would suggest that the rest is checked.
func Parts(inputSchema json.RawMessage) []error {
	var parts []document.Object
	var wholeRules document.Object

	for _, keyword := range document.Lenient[document.Object](inputSchema) {
		if keyword.Name != "properties" {
			wholeRules = append(wholeRules, keyword)
			continue
		}

		for _, argument := range document.Lenient[document.Object](keyword.Value) {
			alone := document.Object{argument}
			parts = append(parts, document.Object{{Name: "properties", Value: alone.JSON()}})
		}
	}
	parts = append(parts, wholeRules)

	var errs []error
	for _, part := range parts {
		if _, err := document.CompileSchema(part.JSON()); err != nil {
			errs = append(errs, err)
		}
	}

	return errs
}
