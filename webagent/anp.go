package webagent

func (v view) collection() []byte {
	type item struct {
		Type string `json:"@type"`
		Name string `json:"name"`
		ID   string `json:"@id"`
	}

	return encode(struct {
		Context     map[string]string `json:"@context"`
		Type        string            `json:"@type"`
		URL         string            `json:"url"`
		Description string            `json:"description,omitempty"`
		Items       []item            `json:"items"`
	}{
		Context:     map[string]string{"@vocab": "https://schema.org/", "ad": "https://agent-network-protocol.com/ad#"},
		Type:        "CollectionPage",
		URL:         v.url(pathCollection),
		Description: v.note(),
		Items:       []item{{"ad:AgentDescription", v.name, v.url(pathDescription)}},
	})
}

const interfaceNote = "OpenAPI, as JSON. Each operation's x-effect says whether it writes."

func (v view) description() []byte {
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
		ProtocolType:    "ANP",
		ProtocolVersion: "1.0.0",
		Type:            "AgentDescription",
		URL:             v.url(pathDescription),
		Name:            v.name,
		Description:     v.introduction(),
		Schemes:         map[string]scheme{"didwba_sc": {"didwba", "header", "Authorization"}},
		Security:        "didwba_sc",
		Interfaces:      []link{{"StructuredInterface", "YAML", v.url(pathInterface), interfaceNote}},
	})
}
