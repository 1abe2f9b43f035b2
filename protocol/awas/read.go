package awas

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/didwba/didwba/internal/document"
	"github.com/didwba/didwba/protocol/native"
)

// MaxActions bounds the actions and the workflows that [ReadManifest] reads.
const MaxActions = 500

// ErrNoManifest is wrapped by the error for a document that is not an AWAS manifest.
var ErrNoManifest = errors.New("it is no AWAS manifest")

// The wire types are the manifest and its parts in the loosest shapes that sites serve.
type (
	wireManifest struct {
		SpecVersion      scalar
		Version          scalar
		Name             string
		Description      string
		ConformanceLevel scalar
		BaseURL          string
		Authentication   loose[wireAuthentication]
		Security         loose[wireSecurity]
		RateLimits       loose[wireRateLimits]
		Actions          []json.RawMessage
		Workflows        []wireWorkflow
	}

	wireAuthentication struct {
		Required    bool
		Methods     document.List[string]
		OptionalFor document.List[string]
		Type        string
		HeaderName  string
	}

	wireSecurity struct {
		CSRFRequired    bool
		CSRFTokenHeader string
		RequiredHeaders document.List[string]
	}

	wireRateLimits struct {
		RequestsPerMinute  int
		RequestsPerHour    int
		RequestsPerDay     int
		BurstLimit         int
		ConcurrentRequests int
	}

	wireWorkflow struct {
		ID           string
		Name         string
		Steps        []loose[struct{ ID, Action scalar }]
		Conditionals []json.RawMessage
	}

	wireAction struct {
		ID                      string
		Name                    string
		Description             string
		Method                  string
		Endpoint                string
		Type                    string
		Intent                  string
		SideEffect              document.List[scalar]
		ConformanceLevel        scalar
		InputSchema             json.RawMessage
		Parameters              json.RawMessage
		Outputs                 loose[struct{ ErrorCodes map[string]string }]
		AuthenticationRequired  bool
		AuthScopes              document.List[string]
		AuthHeaders             document.List[string]
		Preconditions           document.List[string]
		PreviewURL              string
		DryRunSupported         bool
		IdempotencyKeySupported bool
		IdempotencyKeyHeader    string
		RateLimitHint           loose[wireRate]
		OpenAPI                 OpenAPILink
	}

	wireRate struct {
		Requests scalar
		Window   scalar
	}

	wireParameter struct {
		Name        string
		Location    string
		Required    scalar
		Type        string
		Description string
		Default     json.RawMessage
		Enum        []json.RawMessage
		Items       json.RawMessage
		Validation  loose[Validation]
	}
)

// IsManifest reports whether a document of unknown kind is a manifest. Other formats have "actions"
// too, so it asks for an action that has an id, a method and an endpoint.
func IsManifest(raw json.RawMessage) bool {
	markers := readLoose[struct {
		Actions         []json.RawMessage
		MessageEndpoint scalar
		Protocol        scalar
	}](raw)

	isAgentJSON := markers.MessageEndpoint != ""
	isAgentNative := markers.Protocol == native.ProtocolID
	if isAgentJSON || isAgentNative {
		return false
	}

	for _, item := range markers.Actions[:min(len(markers.Actions), MaxActions)] {
		action := readLoose[wireAction](item)
		if action.ID != "" && action.Method != "" && action.Endpoint != "" {
			return true
		}
	}
	return false
}

// ReadManifest reads a manifest, and leaves out each value of the wrong type. It refuses only a manifest of
// another major version, and, with [ErrNoManifest], a document that has no list of actions.
//
// The actions are as the site wrote them: an id may be missing or repeated, and an endpoint relative.
func ReadManifest(raw json.RawMessage) (*Manifest, error) {
	wire := readLoose[wireManifest](raw)
	if wire.Actions == nil {
		return nil, fmt.Errorf("%w, since it has no list of actions", ErrNoManifest)
	}
	if !isVersion1(string(wire.SpecVersion)) {
		return nil, fmt.Errorf("it is of AWAS %.20s, and only 1.x is supported", wire.SpecVersion)
	}

	security := wire.Security.object
	manifest := &Manifest{
		SpecVersion:      string(wire.SpecVersion),
		Version:          string(wire.Version),
		Name:             wire.Name,
		Description:      wire.Description,
		ConformanceLevel: string(wire.ConformanceLevel),
		BaseURL:          wire.BaseURL,
		Authentication:   wire.Authentication.object.read(),
		Security: Security{
			CSRFRequired:    security.CSRFRequired,
			CSRFTokenHeader: security.CSRFTokenHeader,
			RequiredHeaders: security.RequiredHeaders,
		},
		RateLimits: RateLimits(wire.RateLimits.object),
		Truncated:  len(wire.Actions) > MaxActions,
	}

	for _, item := range wire.Actions[:min(len(wire.Actions), MaxActions)] {
		manifest.Actions = append(manifest.Actions, readLoose[wireAction](item).read())
	}
	for _, workflow := range wire.Workflows[:min(len(wire.Workflows), MaxActions)] {
		manifest.Workflows = append(manifest.Workflows, workflow.read())
	}

	return manifest, nil
}

// isVersion1 is also true of an empty version, since manifests of version 1.0 state none.
func isVersion1(version string) bool {
	major, _, _ := strings.Cut(version, ".")
	major = strings.ToLower(strings.TrimSpace(major))

	return major == "" || major == "1" || major == "v1"
}

func (w wireAuthentication) read() Authentication {
	methods := w.Methods
	if w.Type != "" { // Another implementation names its one method there.
		methods = append(methods, w.Type)
	}

	return Authentication{Required: w.Required, Methods: methods, OptionalFor: w.OptionalFor, HeaderName: w.HeaderName}
}

// read takes each step as the id of an action, or as an object that holds the id.
func (w wireWorkflow) read() Workflow {
	workflow := Workflow{ID: w.ID, Name: w.Name, Conditionals: w.Conditionals}
	for _, step := range w.Steps {
		actionID := cmp.Or(step.scalar, step.object.Action, step.object.ID)
		workflow.Steps = append(workflow.Steps, string(actionID))
	}
	return workflow
}

func (w wireAction) read() Action {
	parameters, parametersSchema := readParameters(w.Parameters)

	action := Action{
		ID:                      w.ID,
		Name:                    w.Name,
		Description:             w.Description,
		Method:                  w.Method,
		Endpoint:                w.Endpoint,
		Type:                    w.Type,
		Intent:                  w.Intent,
		SideEffect:              readSideEffect(w.SideEffect),
		ConformanceLevel:        string(w.ConformanceLevel),
		InputSchema:             w.InputSchema,
		Parameters:              parameters,
		Outputs:                 Outputs{ErrorCodes: w.Outputs.object.ErrorCodes},
		AuthenticationRequired:  w.AuthenticationRequired,
		AuthScopes:              w.AuthScopes,
		AuthHeaders:             w.AuthHeaders,
		Preconditions:           w.Preconditions,
		PreviewURL:              w.PreviewURL,
		DryRunSupported:         w.DryRunSupported,
		IdempotencyKeySupported: w.IdempotencyKeySupported,
		IdempotencyKeyHeader:    w.IdempotencyKeyHeader,
		RateLimitHint:           readRate(w.RateLimitHint),
		OpenAPI:                 w.OpenAPI,
	}
	if action.InputSchema == nil {
		action.InputSchema = parametersSchema
	}
	return action
}

// readSideEffect returns nil only for a missing list. An empty list is a claim that there is no side effect.
func readSideEffect(wire []scalar) SideEffect {
	if wire == nil {
		return nil
	}

	effects := SideEffect{}
	for _, effect := range wire {
		effects = append(effects, string(effect))
	}
	return effects
}

// readRate takes a string, or an object of "requests" and "window".
func readRate(wire loose[wireRate]) string {
	isObject := wire.scalar == "" && wire.object != (wireRate{})
	if !isObject {
		return string(wire.scalar)
	}
	return string(wire.object.Requests + "/" + wire.object.Window)
}

// readParameters takes a list of parameters or an object of them by name. Some sites put a whole JSON
// Schema there instead, which is returned as schema.
func readParameters(raw json.RawMessage) (parameters []Parameter, schema json.RawMessage) {
	byName := document.Lenient[document.Object](raw)
	if byName.Get("properties") != nil {
		return nil, raw
	}

	// A lone word is a name in a list, and a type in an object.
	for _, item := range document.Lenient[[]loose[wireParameter]](raw) {
		parameter := item.object.read()
		parameter.Name = cmp.Or(parameter.Name, string(item.scalar))
		parameters = append(parameters, parameter)
	}

	for _, member := range byName {
		value := document.Lenient[loose[wireParameter]](member.Value)
		parameter := value.object.read()
		parameter.Name = member.Name
		parameter.Type = cmp.Or(parameter.Type, string(value.scalar))
		parameters = append(parameters, parameter)
	}

	return parameters, nil
}

func (w wireParameter) read() Parameter {
	return Parameter{
		Name:        w.Name,
		Location:    w.Location,
		Required:    strings.EqualFold(string(w.Required), "true"),
		Type:        w.Type,
		Description: w.Description,
		Default:     w.Default,
		Enum:        w.Enum,
		Items:       w.Items,
		Validation:  w.Validation.object,
	}
}
