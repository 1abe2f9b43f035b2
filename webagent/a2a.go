package webagent

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"net/http"
	"slices"
	"strings"

	"github.com/didwba/didwba/internal/document"
	"github.com/didwba/didwba/protocol/a2a"
)

type card struct {
	Name         string          `json:"name"`
	Description  string          `json:"description"`
	Version      string          `json:"version"`
	Interfaces   []a2a.Interface `json:"supportedInterfaces"`
	Capabilities capabilities    `json:"capabilities"`
	Schemes      json.RawMessage `json:"securitySchemes"`
	Requirements json.RawMessage `json:"securityRequirements"`
	InputModes   []string        `json:"defaultInputModes"`
	OutputModes  []string        `json:"defaultOutputModes"`
	Skills       []a2a.Skill     `json:"skills"`

	// These are for clients of 0.3.
	URL       string `json:"url,omitempty"`
	Protocol  string `json:"protocolVersion,omitempty"`
	Transport string `json:"preferredTransport,omitempty"`
}

type capabilities struct {
	Streaming  bool            `json:"streaming"`
	Push       bool            `json:"pushNotifications"`
	Extensions []a2a.Extension `json:"extensions"`
}

const cardSchemes = `{"didwba":{"httpAuthSecurityScheme":` +
	`{"scheme":"DIDWba","description":"An HTTP message signature by a did:wba identity"}}}`

const skillsNote = `Each skill's effect and arguments. Run one with the data part {"skill": id, ...arguments}.`

func (v view) card(withOld bool) []byte {
	endpoint := v.url(pathA2A)
	c := card{
		Name:        v.name,
		Description: v.introduction(),
		Version:     v.version,
		Interfaces: []a2a.Interface{
			{URL: endpoint, Binding: a2a.JSONRPC, Version: "1.0"},
			{URL: endpoint, Binding: a2a.JSONRPC, Version: "0.3"},
		},
		Schemes:      json.RawMessage(cardSchemes),
		Requirements: json.RawMessage(`[{"schemes":{"didwba":{"list":[]}}}]`),
		InputModes:   []string{"application/json"},
		OutputModes:  []string{"application/json", "text/plain"},
		Skills:       []a2a.Skill{},
	}
	if slices.Contains(v.shown, v.freeForm) {
		c.InputModes = append(c.InputModes, "text/plain")
	}

	details := a2a.SkillsParams{Skills: map[string]a2a.SkillDetail{}}
	for _, one := range v.shown {
		skill := a2a.Skill{ID: one.ID, Name: one.ID, Description: one.summary, Tags: []string{one.effect()}}
		c.Skills = append(c.Skills, skill)
		details.Skills[one.ID] = a2a.SkillDetail{Effect: one.effect(), InputSchema: one.schema}
	}
	c.Capabilities.Extensions = []a2a.Extension{
		{URI: a2a.SkillsExtension, Params: encode(details), Description: skillsNote},
	}

	if withOld {
		c.URL = endpoint
		c.Protocol = "0.3.0"
		c.Transport = a2a.JSONRPC
	}
	return encode(c)
}

// The codes of JSON-RPC and of A2A.
const (
	rpcParse, rpcRequest, rpcMethod, rpcParams, rpcInternal = -32700, -32600, -32601, -32602, -32603
	rpcNoTask, rpcNoPush, rpcUnsupported                    = -32001, -32003, -32004
	rpcNoExtendedCard, rpcVersion                           = -32007, -32009
)

// serveA2A answers each message at once with a message, so it keeps no tasks.
func (a *Agent) serveA2A(x *exchange) {
	var request struct {
		JSONRPC string          `json:"jsonrpc"`
		ID      json.RawMessage `json:"id"`
		Method  string          `json:"method"`
		Params  struct {
			Message json.RawMessage `json:"message"`
		} `json:"params"`
	}

	version := cmp.Or(x.Header.Get(a2a.VersionHeader), x.URL.Query().Get(a2a.VersionHeader))
	dialect, known := dialectOf(version)

	response := a2a.Response{JSONRPC: "2.0"}
	status := http.StatusOK

	switch err := x.decode(&request); {
	case err != nil && err.status == http.StatusServiceUnavailable:
		response.Error = &a2a.Error{Code: rpcInternal, Message: err.message}
		status = err.status
	case err != nil:
		response.Error = &a2a.Error{Code: rpcParse, Message: err.message}
	case request.JSONRPC != "2.0" || request.Method == "":
		response.Error = &a2a.Error{Code: rpcRequest, Message: "want one request of JSON-RPC 2.0"}
	case !known:
		response.Error = &a2a.Error{Code: rpcVersion, Message: "this agent speaks versions 1.0 and 0.3"}
	case request.Method != dialect.Name(a2a.SendMessage):
		response.Error = unsupported(dialect, request.Method)
	default:
		if response.Result, err = a.reply(x, dialect, request.Params.Message); err != nil {
			response.Error, status = err.inRPC()
		}
	}

	response.ID = request.ID
	if response.ID == nil {
		response.ID = json.RawMessage("null")
	}
	x.sendJSON(status, response)
}

func dialectOf(version string) (_ a2a.Dialect, known bool) {
	version = strings.TrimSpace(version) + "."
	if strings.HasPrefix(version, "1.0.") || version == "1." {
		return a2a.V1, true
	}
	return a2a.V03, version == "." || strings.HasPrefix(version, "0.3.")
}

func unsupported(d a2a.Dialect, name string) *a2a.Error {
	switch name {
	case d.Name(a2a.GetTask), d.Name(a2a.CancelTask):
		return &a2a.Error{Code: rpcNoTask, Message: "this agent answers at once, and keeps no tasks"}
	case d.Name(a2a.StreamMessage), d.Name(a2a.SubscribeToTask), d.Name(a2a.ListTasks):
		return &a2a.Error{Code: rpcUnsupported, Message: "this agent neither streams nor keeps tasks"}
	case d.Name(a2a.SetPush), d.Name(a2a.GetPush), d.Name(a2a.ListPushes), d.Name(a2a.DeletePush):
		return &a2a.Error{Code: rpcNoPush, Message: "this agent sends no push notifications"}
	case d.Name(a2a.GetExtendedCard):
		return &a2a.Error{Code: rpcNoExtendedCard, Message: "this agent has no extended card"}
	}
	return &a2a.Error{Code: rpcMethod, Message: "there is no such method in version " + d.Version() + ", which the A2A-Version header selects"}
}

// inRPC leaves to HTTP what A2A does: who may call, and how often.
func (f *fault) inRPC() (_ *a2a.Error, status int) {
	e := &a2a.Error{Code: rpcInternal, Message: f.message}
	if f.upstream != nil {
		e.Data = encode(struct {
			Status int             `json:"status"`
			Body   json.RawMessage `json:"body"`
		}{f.upstream.status, f.upstream.excerpt()})
	}
	switch f.status {
	case http.StatusForbidden, http.StatusTooManyRequests:
		return e, f.status
	case http.StatusBadRequest:
		e.Code = rpcParams
	}
	return e, http.StatusOK
}

func (a *Agent) reply(x *exchange, d a2a.Dialect, raw json.RawMessage) (json.RawMessage, *fault) {
	message, err := d.ReadMessage(raw)
	if err != nil {
		return nil, badArguments("params.message: %v", err)
	}

	part, failure := a.answerMessage(x, message)
	if failure != nil {
		return nil, failure
	}
	if d == a2a.V03 && part.Data != nil && part.Data[0] != '{' {
		part.Data = a2a.Wrap("result", part.Data) // there, data is an object
	}

	result, err := d.WriteMessage(a2a.Message{
		ID:        rand.Text(),
		FromAgent: true,
		ContextID: cmp.Or(message.ContextID, message.ID, rand.Text()),
		Parts:     []a2a.Part{part},
	})
	if err != nil {
		return nil, &fault{status: http.StatusInternalServerError, message: err.Error()}
	}

	if d == a2a.V1 {
		result = a2a.Wrap("message", result)
	}
	return result, nil
}

func (a *Agent) answerMessage(x *exchange, message a2a.Message) (a2a.Part, *fault) {
	one, arguments, failure := a.skillOf(x, message)
	if failure != nil {
		return a2a.Part{}, failure
	}
	if one == nil {
		return a2a.Part{Data: x.menu()}, nil
	}

	answer, failure := x.run(one, arguments)
	if failure != nil {
		return a2a.Part{}, failure
	}

	var part a2a.Part
	part.Text, part.Data = answer.content()
	if part.Data == nil && !answer.isText() {
		part.File = &a2a.File{MediaType: answer.header.Get("Content-Type"), Content: answer.body}
	}
	return part, nil
}

// skillOf returns no action for words that no operation receives.
func (a *Agent) skillOf(x *exchange, message a2a.Message) (*action, map[string]json.RawMessage, *fault) {
	var words []string
	for _, part := range message.Parts {
		if part.Data != nil {
			return a.skillInData(part.Data)
		}
		words = append(words, part.Text)
	}

	if !x.takesWords() {
		return nil, nil, nil
	}
	return a.freeForm, a.freeForm.fromWords("", strings.Join(words, "\n")), nil
}

func (a *Agent) skillInData(data json.RawMessage) (*action, map[string]json.RawMessage, *fault) {
	arguments := document.Lenient[map[string]json.RawMessage](data)

	one := a.byID[document.Lenient[string](arguments["skill"])]
	if one == nil {
		return nil, nil, badArguments(`a data part must be {"skill": id, ...arguments}, with an id from the agent card`)
	}
	delete(arguments, "skill")

	nested := document.Lenient[map[string]json.RawMessage](arguments["arguments"])
	if nested != nil && len(arguments) == 1 {
		return one, nested, nil
	}
	return one, arguments, nil
}
