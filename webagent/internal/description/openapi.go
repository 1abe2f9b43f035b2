package description

import (
	"encoding/json"

	"github.com/didwba/didwba/internal/document"
	"github.com/didwba/didwba/internal/staticpage"
	"github.com/didwba/didwba/webagent/internal/compact"
)

// These are the members of OpenAPI 3.1 that it takes to describe the agent's own endpoints.
type (
	openAPIFile struct {
		OpenAPI string          `json:"openapi"`
		Info    openAPIInfo     `json:"info"`
		Servers []openAPIServer `json:"servers"`
		Paths   json.RawMessage `json:"paths"`
	}

	openAPIInfo struct {
		Title       string `json:"title"`
		Version     string `json:"version"`
		Description string `json:"description"`
	}

	openAPIServer struct {
		URL string `json:"url"`
	}

	openAPIPathItem struct {
		Post openAPIOperation `json:"post"`
	}

	openAPIOperation struct {
		ID          string                 `json:"operationId"`
		Summary     string                 `json:"summary"`
		Effect      string                 `json:"x-effect"`
		RequestBody openAPIBody            `json:"requestBody"`
		Responses   map[string]openAPIBody `json:"responses"`
	}

	// An openAPIBody is a request's body or a response.
	openAPIBody struct {
		Description string                  `json:"description,omitempty"`
		Required    bool                    `json:"required,omitempty"`
		Content     map[string]openAPIMedia `json:"content,omitempty"`
	}

	openAPIMedia struct {
		Schema json.RawMessage `json:"schema"`
	}
)

// openAPI returns the file that the ANP description links to. Unless the actions have routes of their own, each is a
// POST of its arguments to the agent's endpoint.
func (v view) openAPI() []byte {
	if v.config.Routes != nil {
		return v.config.Routes.OpenAPI(v.ids(), v.note())
	}

	paths := document.Object{}
	for _, action := range v.shown {
		item := openAPIPathItem{Post: v.openAPIOperation(action)}
		paths = append(paths, document.Member{Name: actionPath(action), Value: compact.JSON(item)})
	}

	return compact.JSON(openAPIFile{
		OpenAPI: "3.1.0",
		Info:    openAPIInfo{Title: v.config.Name, Version: v.config.Version, Description: v.introduction()},
		Servers: []openAPIServer{{URL: v.url("")}},
		Paths:   paths.JSON(),
	})
}

func (v view) openAPIOperation(action *Action) openAPIOperation {
	result := openAPIBody{Description: "The action's result"}
	if action.OutputSchema != nil {
		result.Content = jsonContent(action.OutputSchema)
	}

	return openAPIOperation{
		ID:          action.ID,
		Summary:     action.Description,
		Effect:      Effect(action.ReadOnly),
		RequestBody: openAPIBody{Required: true, Content: jsonContent(v.inputSchema(action))},
		Responses:   map[string]openAPIBody{"200": result},
	}
}

func jsonContent(schema json.RawMessage) map[string]openAPIMedia {
	return map[string]openAPIMedia{staticpage.JSON: {Schema: schema}}
}
