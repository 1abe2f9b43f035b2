package webagent

import (
	"encoding/json"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/didwba/didwba/internal/document"
	"github.com/didwba/didwba/internal/openapi"
)

type awasAction struct {
	ID           string          `json:"id"`
	Name         string          `json:"name"`
	Description  string          `json:"description"`
	Method       string          `json:"method"`
	Endpoint     string          `json:"endpoint"`
	Intent       string          `json:"intent"`
	SideEffect   string          `json:"sideEffect"`
	InputSchema  json.RawMessage `json:"inputSchema"`
	Parameters   []awasParameter `json:"parameters,omitempty"`
	AuthRequired bool            `json:"authentication_required"`

	// viaEndpoint says that it is called through [pathActions].
	viaEndpoint bool
}

type awasParameter struct {
	Name     string `json:"name"`
	Location string `json:"location"`
	Required bool   `json:"required"`
}

// inAWAS names the operation's own route if any client would build the right request
// for it. Others are called through [pathActions], which builds it for them.
func (a *action) inAWAS() awasAction {
	out := awasAction{
		ID:           a.ID,
		Name:         a.ID,
		Description:  a.summary,
		Method:       a.Method,
		Endpoint:     a.server.EscapedPath() + a.Path,
		Intent:       a.effect(),
		SideEffect:   "safe",
		InputSchema:  a.schema,
		AuthRequired: true,
	}
	if a.Writes {
		out.SideEffect = "destructive"
	}

	places, plain := a.Places()
	if !plain || !a.fitsAWAS(places) {
		out.Method = http.MethodPost
		out.Endpoint = pathActions + url.PathEscape(a.ID)
		out.viaEndpoint = true
		return out
	}

	required := document.Lenient[struct{ Required []string }](a.Input).Required
	for _, p := range places {
		out.Parameters = append(out.Parameters, awasParameter{p.Name, p.In, slices.Contains(required, p.Name)})
	}
	return out
}

// fitsAWAS reports whether the arguments go where AWAS clients put those of the method.
func (a *action) fitsAWAS(places []openapi.Place) bool {
	onlyInPath := !slices.ContainsFunc(places, func(p openapi.Place) bool { return p.In != "path" })

	switch a.Method {
	case http.MethodGet:
		return !a.HasBody()
	case http.MethodDelete:
		return !a.HasBody() && onlyInPath
	case http.MethodPost, http.MethodPut, http.MethodPatch:
		return a.HasBody() && onlyInPath
	}
	return false
}

func (v view) manifest() []byte {
	type authentication struct {
		Required bool     `json:"required"`
		Methods  []string `json:"methods"`
	}
	manifest := struct {
		SpecVersion    string         `json:"specVersion"`
		Version        string         `json:"version"`
		Name           string         `json:"name"`
		Description    string         `json:"description"`
		Level          string         `json:"conformanceLevel,omitempty"`
		Authentication authentication `json:"authentication"`
		Actions        []awasAction   `json:"actions"`
	}{"1.1", v.version, v.name, v.introduction(), "L1", authentication{true, []string{"didwba"}}, []awasAction{}}

	for _, one := range v.shown {
		if one.awas.viaEndpoint && v.config.Static {
			continue
		}
		if one.Writes || one.awas.Method != http.MethodGet {
			manifest.Level = "" // L2 would need a preview of each write
		}
		manifest.Actions = append(manifest.Actions, one.awas)
	}

	return encode(manifest)
}

// serveAction takes the arguments as one JSON object, and answers as the service does.
func (a *Agent) serveAction(x *exchange) {
	var arguments map[string]json.RawMessage
	if err := x.decode(&arguments); err != nil {
		x.failPlainly(err)
		return
	}

	one := a.byID[strings.TrimPrefix(x.URL.Path, pathActions)]
	if one == nil {
		x.failPlainly(&fault{status: http.StatusNotFound, message: "there is no such action"})
		return
	}

	answer, err := x.run(one, arguments)
	if answer == nil {
		x.failPlainly(err)
		return
	}

	x.w.Header()["Content-Type"] = answer.header["Content-Type"]
	x.send(answer.status, answer.body)
}
