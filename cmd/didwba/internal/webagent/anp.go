package webagent

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/didwba/didwba/internal/document"
)

func (a *Agent) collection() []byte {
	type item struct {
		Type string `json:"@type"`
		Name string `json:"name"`
		ID   string `json:"@id"`
	}
	return encode(struct {
		Context map[string]string `json:"@context"`
		Type    string            `json:"@type"`
		URL     string            `json:"url"`
		Items   []item            `json:"items"`
	}{
		map[string]string{"@vocab": "https://schema.org/", "ad": "https://agent-network-protocol.com/ad#"},
		"CollectionPage", a.url(pathCollection), []item{{"ad:AgentDescription", a.name, a.url(pathDescription)}},
	})
}

func (a *Agent) description() []byte {
	type scheme struct {
		Scheme string `json:"scheme"`
		In     string `json:"in"`
		Name   string `json:"name"`
	}
	type link struct {
		Type        string `json:"type"`
		Protocol    string `json:"protocol"`
		URL         string `json:"url"`
		Description string `json:"description"`
	}
	return encode(struct {
		ProtocolType    string            `json:"protocolType"`
		ProtocolVersion string            `json:"protocolVersion"`
		Type            string            `json:"type"`
		URL             string            `json:"url"`
		Name            string            `json:"name"`
		Description     string            `json:"description"`
		Schemes         map[string]scheme `json:"securityDefinitions"`
		Security        string            `json:"security"`
		Interfaces      []link            `json:"interfaces"`
	}{
		"ANP", "1.0.0", "AgentDescription", a.url(pathDescription), a.name, a.about,
		map[string]scheme{"didwba_sc": {"didwba", "header", "Authorization"}}, "didwba_sc",
		[]link{{"StructuredInterface", "YAML", a.url(pathInterface), "OpenAPI, as JSON. Each operation's x-effect says whether it writes."}},
	})
}

// openAPI is the operator's file with only what is offered, at the public origin.
func (a *Agent) openAPI(source json.RawMessage) []byte {
	root, refs := document.Lenient[document.Object](source), document.NewRefs(source)
	byRoute := map[string]*action{}
	for _, one := range a.actions {
		byRoute[one.Route()] = one
	}
	usual := a.actions[0].server.String()
	servers := func(address string) json.RawMessage { return encode([]map[string]string{{"url": address}}) }
	paths := document.Object{}
	for _, path := range document.Lenient[document.Object](root.Get("paths")) {
		item := document.Lenient[document.Object](path.Value)
		if target, err := refs.Find(document.Lenient[string](item.Get("$ref"))); err == nil {
			item = document.Lenient[document.Object](target)
		}
		var kept document.Object
		for _, m := range item {
			if one := byRoute[strings.ToUpper(m.Name)+" "+path.Name]; one != nil {
				operation := append(without(m.Value, "servers", "callbacks", "x-effect"), document.Member{Name: "x-effect", Value: document.Quote(one.effect())})
				if one.server.String() != usual {
					operation = append(operation, document.Member{Name: "servers", Value: servers(one.server.String())})
				}
				kept = append(kept, document.Member{Name: m.Name, Value: encode(operation)})
			}
		}
		if shared := item.Get("parameters"); kept != nil && shared != nil {
			kept = append(kept, document.Member{Name: "parameters", Value: shared})
		}
		if kept != nil {
			paths = append(paths, document.Member{Name: path.Name, Value: encode(kept)})
		}
	}
	out := slices.DeleteFunc(root, func(m document.Member) bool {
		return !slices.Contains([]string{"openapi", "info", "jsonSchemaDialect", "security", "tags", "components", "definitions"}, m.Name)
	})
	for i, m := range out {
		if m.Name == "components" { // these hold operations too
			out[i].Value = encode(without(m.Value, "pathItems", "callbacks"))
		}
	}
	return encode(append(out, document.Member{Name: "servers", Value: servers(usual)}, document.Member{Name: "paths", Value: encode(paths)}))
}

func without(object json.RawMessage, names ...string) document.Object {
	return slices.DeleteFunc(document.Lenient[document.Object](object), func(m document.Member) bool { return slices.Contains(names, m.Name) })
}
