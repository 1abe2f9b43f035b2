package openapi

import (
	"net/http"
	"slices"
	"strings"

	"github.com/didwba/didwba/internal/document"
	spec "github.com/didwba/didwba/internal/openapi"
	"github.com/didwba/didwba/protocol/awas"
)

// An Operation is one method of one path of the service.
type Operation struct {
	Method string
	// Path starts with the path of the operation's server, and may have placeholders.
	Path     string
	ReadOnly bool

	serverPath string
	operation  *spec.Operation
}

// Matches reports whether the operation's Path can stand for the unescaped path of a request.
func (o Operation) Matches(path string) bool {
	rest, isBelowServer := strings.CutPrefix(path, o.serverPath)

	return isBelowServer && o.operation.Matches(rest)
}

// Operations returns the operations of the file, also those that are not offered as actions.
func (s *Service) Operations() []Operation {
	var operations []Operation

	for _, listed := range s.all {
		server, err := s.serverOf(listed)
		if err != nil {
			continue
		}

		operations = append(operations, Operation{
			Method:     listed.Method,
			Path:       server.Path + listed.Path,
			ReadOnly:   !listed.Writes,
			serverPath: server.Path,
			operation:  listed,
		})
	}

	return operations
}

// AWASRoute implements webagent.Routes. It gives an operation's own route only if any AWAS client would build the
// right request for it.
func (s *Service) AWASRoute(actionID string) (awas.Action, bool) {
	offered, ok := s.byID[actionID]
	if !ok {
		return awas.Action{}, false
	}

	places, isPlain := offered.Places()
	if !isPlain || !offered.fitsAWAS(places) {
		return awas.Action{}, false
	}

	route := awas.Action{Method: offered.Method, Endpoint: offered.server.EscapedPath() + offered.Path}

	required := document.Lenient[struct{ Required []string }](offered.Input).Required
	for _, place := range places {
		route.Parameters = append(route.Parameters, awas.Parameter{
			Name:     place.Name,
			Location: place.In,
			Required: slices.Contains(required, place.Name),
		})
	}

	return route, true
}

// fitsAWAS reports whether the operation's arguments go where AWAS clients put those of its method.
func (o *operation) fitsAWAS(places []spec.Place) bool {
	onlyInPath := !slices.ContainsFunc(places, func(place spec.Place) bool { return place.In != "path" })

	switch o.Method {
	case http.MethodGet:
		return !o.HasBody()
	case http.MethodDelete:
		return !o.HasBody() && onlyInPath
	case http.MethodPost, http.MethodPut, http.MethodPatch:
		return o.HasBody() && onlyInPath
	default:
		return false
	}
}
