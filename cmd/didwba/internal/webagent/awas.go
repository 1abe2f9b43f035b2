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
}

type awasParameter struct {
	Name     string `json:"name"`
	Location string `json:"location"`
	Required bool   `json:"required"`
}

// awas names the operation's own route if any client would build the right request
// for it. Others are called through [pathActions], which builds it for them.
func (a *action) awas() (_ awasAction, direct bool) {
	out := awasAction{
		ID: a.ID, Name: a.ID, Description: a.summary(), Method: a.Method, Endpoint: a.server.EscapedPath() + a.Path,
		Intent: a.effect(), SideEffect: "safe", InputSchema: a.schema, AuthRequired: true,
	}
	if a.Writes {
		out.SideEffect = "destructive"
	}
	places, direct := a.Places()
	switch a.Method {
	case http.MethodGet:
		direct = direct && !a.HasBody()
	case http.MethodPost, http.MethodPut, http.MethodPatch, http.MethodDelete:
		direct = direct && a.HasBody() == (a.Method != http.MethodDelete) && !slices.ContainsFunc(places, func(p openapi.Place) bool { return p.In != "path" })
	default:
		direct = false
	}
	if !direct {
		out.Method, out.Endpoint = http.MethodPost, pathActions+url.PathEscape(a.ID)
		return out, false
	}
	required := document.Lenient[struct{ Required []string }](a.Input).Required
	for _, p := range places {
		out.Parameters = append(out.Parameters, awasParameter{p.Name, p.In, slices.Contains(required, p.Name)})
	}
	return out, true
}

func (a *Agent) manifest() []byte {
	type authentication struct {
		Required bool     `json:"required"`
		Methods  []string `json:"methods"`
	}
	m := struct {
		SpecVersion    string         `json:"specVersion"`
		Version        string         `json:"version"`
		Name           string         `json:"name"`
		Description    string         `json:"description"`
		Level          string         `json:"conformanceLevel,omitempty"`
		Authentication authentication `json:"authentication"`
		Actions        []awasAction   `json:"actions"`
	}{"1.1", a.version, a.name, a.about, "L1", authentication{true, []string{"didwba"}}, []awasAction{}}
	for _, one := range a.actions {
		listed, direct := one.awas()
		if !direct && a.config.Static {
			a.Skipped = append(a.Skipped, one.ID+": AWAS cannot describe its request without the gateway")
			continue
		}
		if one.Writes || listed.Method != http.MethodGet {
			m.Level = "" // L2 would need a preview of each write
		}
		m.Actions = append(m.Actions, listed)
	}
	return encode(m)
}

// serveAction takes the arguments as one JSON object, and answers as the service does.
func (a *Agent) serveAction(x *exchange) {
	one := a.byID[strings.TrimPrefix(x.URL.Path, pathActions)]
	var arguments map[string]json.RawMessage
	var answer *answer
	switch err := x.decode(&arguments); {
	case err != nil:
		x.failPlainly(err)
	case one == nil:
		x.failPlainly(&fault{status: http.StatusNotFound, message: "there is no such action"})
	default:
		if answer, err = x.run(one, arguments); answer == nil {
			x.failPlainly(err)
			return
		}
		x.w.Header()["Content-Type"] = answer.header["Content-Type"]
		x.send(answer.status, answer.body)
	}
}
