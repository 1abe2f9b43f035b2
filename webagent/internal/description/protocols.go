package description

import (
	"net/http"
	"net/url"
	"slices"

	"github.com/didwba/didwba/protocol/a2a"
	"github.com/didwba/didwba/protocol/agentjson"
	"github.com/didwba/didwba/protocol/anp"
	"github.com/didwba/didwba/protocol/awas"
	"github.com/didwba/didwba/webagent/internal/compact"
)

// schemeName is what the descriptions call authentication with did:wba.
const schemeName = "didwba"

func (v view) anpCollection() anp.Collection {
	return anp.Collection{
		Context:     anp.CollectionContext(),
		Type:        anp.TypeCollection,
		URL:         v.url(anp.CollectionPath),
		Description: v.note(),
		Items:       []anp.Item{{Type: anp.TypeItem, Name: v.config.Name, URL: v.url(anpPath)}},
	}
}

func (v view) anpDescription() anp.Description {
	description := anp.Description{
		ProtocolType:    anp.ProtocolType,
		ProtocolVersion: anp.ProtocolVersion,
		Type:            anp.TypeDescription,
		URL:             v.url(anpPath),
		Name:            v.config.Name,
		Description:     v.introduction(),
		Interfaces: []anp.Interface{{
			Type:        anp.TypeStructuredInterface,
			Protocol:    "YAML", // This is ANP's name for OpenAPI, and JSON is YAML too.
			URL:         v.url(openAPIPath),
			Description: "OpenAPI, as JSON. Each operation's x-effect says whether it writes.",
		}},
	}

	if !v.config.Unauthenticated {
		description.Security = "didwba_sc"
		description.SecurityDefinitions = map[string]anp.SecurityScheme{
			description.Security: {Scheme: anp.SchemeDIDWBA, In: "header", Name: "Authorization"},
		}
	}

	return description
}

func (v view) a2aCard() a2a.Card {
	endpoint := v.url(A2APath)
	card := a2a.Card{
		Name:        v.config.Name,
		Description: v.introduction(),
		Version:     v.config.Version,
		Interfaces: []a2a.Interface{
			{URL: endpoint, Binding: a2a.JSONRPC, Version: a2a.Version1},
			{URL: endpoint, Binding: a2a.JSONRPC, Version: a2a.Version03},
		},
		InputModes:  []string{"application/json"},
		OutputModes: []string{"application/json", "text/plain"},
	}

	if slices.Contains(v.ids(), v.config.FreeForm) {
		card.InputModes = append(card.InputModes, "text/plain")
	}

	v.addSkills(&card)

	if !v.config.Unauthenticated {
		scheme := &a2a.HTTPScheme{Scheme: "DIDWba", Description: "An HTTP message signature by a did:wba identity"}
		card.SecuritySchemes = map[string]a2a.SecurityScheme{schemeName: {HTTP: scheme}}
		card.SecurityRequirements = []a2a.SecurityRequirement{
			{Schemes: map[string]a2a.Scopes{schemeName: {List: []string{}}}},
		}
	}

	if v.withV03 {
		card.URL = endpoint
		card.ProtocolVersion = "0.3.0"
		card.PreferredTransport = a2a.JSONRPC
	}

	return card
}

// addSkills gives a card one skill for each action, and the extension that has the skills' effects and schemas.
func (v view) addSkills(card *a2a.Card) {
	card.Skills = []a2a.Skill{}
	details := map[string]a2a.SkillDetail{}

	for _, action := range v.shown {
		effect := Effect(action.ReadOnly)
		card.Skills = append(card.Skills, a2a.Skill{
			ID:          action.ID,
			Name:        action.ID,
			Description: action.Description,
			Tags:        []string{effect},
		})
		details[action.ID] = a2a.SkillDetail{Effect: effect, InputSchema: v.inputSchema(action)}
	}

	card.Extensions = []a2a.Extension{{
		URI:         a2a.SkillsExtension,
		Description: `Each skill's effect and arguments. Run one with the data part {"skill": id, ...arguments}.`,
		Params:      compact.JSON(a2a.SkillsParams{Skills: details}),
	}}
}

func (v view) agentJSON() agentjson.Description {
	description := agentjson.Description{
		Version:         agentjson.Version,
		Name:            v.config.Name,
		Description:     v.introduction(),
		MessageEndpoint: v.url(InboxPath),
		Actions:         []agentjson.Action{},
		ResponseModes:   []string{agentjson.ModeSync, agentjson.ModePoll},
	}

	if !v.config.Unauthenticated {
		description.Authentication = agentjson.Authentication{Type: schemeName, Header: "Signature"}
	}

	for _, action := range v.shown {
		description.Actions = append(description.Actions, agentjson.Action{
			Name:        action.ID,
			Description: action.Description,
			Parameters:  v.inputSchema(action),
			Effect:      Effect(action.ReadOnly),
		})
	}

	return description
}

func (v view) awasManifest() awas.Manifest {
	manifest := awas.Manifest{
		SpecVersion:      awas.Version,
		Version:          v.config.Version,
		Name:             v.config.Name,
		Description:      v.introduction(),
		ConformanceLevel: awas.Level1,
		Actions:          []awas.Action{},
	}

	if !v.config.Unauthenticated {
		manifest.Authentication = awas.Authentication{Required: true, Methods: []string{schemeName}}
	}

	for _, action := range v.shown {
		route, ok := v.awasRoute(action)
		if !ok {
			continue
		}

		sideEffect := awas.Safe
		if !action.ReadOnly {
			sideEffect = awas.Destructive
		}

		// Level 1 has only reads by GET. Level 2 would need a preview of each write, so no level is claimed.
		if !action.ReadOnly || route.Method != http.MethodGet {
			manifest.ConformanceLevel = ""
		}

		manifest.Actions = append(manifest.Actions, awas.Action{
			ID:                     action.ID,
			Name:                   action.ID,
			Description:            action.Description,
			Method:                 route.Method,
			Endpoint:               route.Endpoint,
			Intent:                 Effect(action.ReadOnly),
			SideEffect:             awas.SideEffect{sideEffect},
			InputSchema:            v.inputSchema(action),
			Parameters:             route.Parameters,
			AuthenticationRequired: !v.config.Unauthenticated,
		})
	}

	return manifest
}

// awasRoute returns the Method, Endpoint and Parameters by which AWAS clients call an action: its own route if it has
// one, or else the agent's endpoint. It reports false if a static manifest would need that endpoint.
func (v view) awasRoute(action *Action) (awas.Action, bool) {
	if v.config.Routes != nil {
		if route, ok := v.config.Routes.AWASRoute(action.ID); ok {
			return route, true
		}
	}

	if v.config.Static {
		return awas.Action{}, false
	}

	if action.Query != nil {
		return awas.Action{Method: http.MethodGet, Endpoint: actionPath(action), Parameters: action.Query}, true
	}

	return awas.Action{Method: http.MethodPost, Endpoint: actionPath(action)}, true
}

func actionPath(action *Action) string {
	return ActionsPrefix + url.PathEscape(action.ID)
}
