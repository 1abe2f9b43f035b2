// Package agentjson speaks agent.json, where a site lists actions and takes
// messages in one inbox, to answer them later.
//
// Give [Protocol] to [client.New]. For free-form messages, threads and callbacks,
// make an [Inbox] of an action's endpoint, and see [NewCallbackHandler]. The
// [net/http.Client] adds any bearer token.
package agentjson

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/didwba/didwba/client"
	"github.com/didwba/didwba/internal/document"
)

const wellKnown = "/.well-known/agent.json"

// Protocol is agent.json.
type Protocol struct {
	// From is the sender of each action's message.
	From Sender
}

// Name implements [client.Protocol].
func (Protocol) Name() string { return "agent-json" }

// Probe implements [client.Protocol]. Other formats share the path, and one that
// no protocol of ours knows is reported here.
func (p Protocol) Probe(ctx context.Context, v *client.Visit) []client.Agent {
	doc := v.Probe(ctx, wellKnown, nil)
	if doc == nil {
		return nil
	}
	d := document.Lenient[description](doc.JSON)
	if !d.isOurs() && !d.isNative() && !d.isCard() {
		v.Report(doc.URL.String(), client.WithCode(client.ProblemWrongKind, foreign(doc.JSON)))
	}
	return p.Read(ctx, v, doc)
}

type description struct {
	Version           json.RawMessage
	Name, Description string
	MessageEndpoint   json.RawMessage `json:"message_endpoint"`
	Authentication    struct{ Type, Header string }
	Actions           []entry
	RateLimit         struct {
		PerMinute int `json:"requests_per_minute"`
	} `json:"rate_limit"`
	ResponseModes document.List[string] `json:"response_modes"`

	// The first draft had these in place of actions.
	Intents      []entry
	Capabilities []string

	// These mark the other formats.
	Protocol                         string
	SupportedInterfaces, Skills, URL json.RawMessage
}

type entry struct {
	Name, Description string
	Parameters        json.RawMessage
	Effect            string `json:"x-effect"`
}

func (d *description) isNative() bool { return d.Protocol == "agent-resource-web" }

func (d *description) isOurs() bool {
	return !d.isNative() && strings.HasPrefix(string(d.MessageEndpoint), `"`)
}

func (d *description) isCard() bool {
	return d.SupportedInterfaces != nil || d.Skills != nil && d.URL != nil
}

func foreign(raw json.RawMessage) error {
	members := document.Lenient[document.Object](raw)
	var names []string
	for _, m := range members[:min(len(members), 6)] {
		names = append(names, m.Name)
	}
	return fmt.Errorf("it is in a foreign format: neither agent.json, an A2A card nor an Agent Native manifest (its first members: %.200s)", cmp.Or(strings.Join(names, ", "), "none"))
}

// Read implements [client.Protocol].
func (p Protocol) Read(_ context.Context, v *client.Visit, doc *client.Document) []client.Agent {
	d := document.Lenient[description](doc.JSON)
	if !d.isOurs() {
		return nil
	}
	agent := client.Agent{Name: d.Name, Description: d.Description, URL: doc.URL.String(), Provenance: doc.Provenance}
	entries, structured := d.entries()
	run := runner{
		inbox: Inbox{HTTP: v.Calls, URL: doc.Resolve(document.Lenient[string](d.MessageEndpoint))},
		from:  p.From,
		polls: d.ResponseModes == nil && structured || slices.ContainsFunc(d.ResponseModes, func(mode string) bool { return is(mode, "poll") }),
	}
	if run.inbox.URL == "" {
		v.Report(agent.URL, errors.New("its message_endpoint is no http or https URL"))
	}
	message := client.Action{
		ID: "message", Description: "Send a free-form message", Effect: client.Write,
		InputSchema: freeFormSchema(!structured), Endpoint: run.inbox.URL, Runner: run,
	}
	refs, seen := document.NewRefs(doc.JSON), map[string]bool{}
	for i, e := range entries {
		action := message
		if action.ID, action.Description = e.Name, e.Description; strings.TrimSpace(e.Name) == "" || seen[e.Name] {
			v.Report(agent.URL, fmt.Errorf("action %d was skipped, since it has no name of its own", i+1))
			continue
		}
		if seen[e.Name] = true; is(e.Effect, "read") {
			action.Effect = client.Read
		}
		named := run
		if !structured {
			named.intent = e.Name
		} else {
			named.action = e.Name
			var err error
			if action.InputSchema, err = refs.Schema(e.Parameters); err != nil {
				action.InputSchema, action.Unavailable = nil, "its parameters cannot be read: "+err.Error()
				v.ReportAction(agent.URL, e.Name, client.WithCode(client.ProblemSchema, fmt.Errorf("action %.100s: %w", e.Name, err)))
			}
		}
		action.Runner = named
		agent.Actions = append(agent.Actions, action)
	}
	if seen[message.ID] {
		message.ID = "free-form-message"
	}
	agent.Unlisted = []client.Action{message}
	agent.Notes = d.notes(message.ID, run.polls)
	return []client.Agent{agent}
}

func freeFormSchema(firstDraft bool) json.RawMessage {
	required := `["subject"]`
	if firstDraft {
		required = `["subject","body"]`
	}
	return json.RawMessage(`{"type":"object","properties":{` +
		`"subject":{"type":"string","minLength":1,"maxLength":500},` +
		`"body":{"type":"string","maxLength":50000},` +
		`"priority":{"type":"string","enum":["low","normal","high","urgent"]},` +
		`"thread_id":{"type":"string","maxLength":200}},` +
		`"required":` + required + `,"additionalProperties":false}`)
}

// entries also reports whether they take parameters. The first draft's take only text.
func (d *description) entries() (entries []entry, structured bool) {
	if len(d.Actions) > 0 || len(d.Intents)+len(d.Capabilities) == 0 {
		return d.Actions, true
	}
	if len(d.Intents) > 0 {
		return d.Intents, false
	}
	for _, name := range d.Capabilities {
		entries = append(entries, entry{Name: name})
	}
	return entries, false
}

func (d *description) notes(message string, polls bool) []string {
	notes := []string{fmt.Sprintf("It also takes free-form messages: call %q with subject and body.", message)}
	if auth := d.Authentication; is(auth.Type, "bearer") {
		notes = append(notes, fmt.Sprintf("It declares a bearer token, in the %.60s header.", cmp.Or(auth.Header, "Authorization")))
	} else if auth.Type != "" && !is(auth.Type, "none") {
		notes = append(notes, fmt.Sprintf("It declares authentication of the type %.60q.", auth.Type))
	}
	if d.RateLimit.PerMinute > 0 {
		notes = append(notes, fmt.Sprintf("It takes %d requests a minute.", d.RateLimit.PerMinute))
	}
	if !polls {
		notes = append(notes, "It offers no polling, so a call returns only its acknowledgement.")
	}
	version := strings.Trim(string(d.Version), `"`)
	if major, _, _ := strings.Cut(version, "."); major != "" && major != "1" {
		notes = append(notes, fmt.Sprintf("Its version is %.20s, and it was read as 1.0.", version))
	}
	return notes
}

func is(text, word string) bool { return strings.EqualFold(strings.TrimSpace(text), word) }
