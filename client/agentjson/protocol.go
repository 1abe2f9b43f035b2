// Package agentjson calls sites that speak agent.json. Such a site lists its actions, takes messages
// in one inbox, and may answer them later. The messages are the types of
// [github.com/didwba/didwba/protocol/agentjson].
//
// Give [Protocol] to [client.New]. To send free-form messages or use threads, make an [Inbox] whose URL
// is an action's endpoint. To receive answers as callbacks, see [NewCallbackHandler].
//
// This package sends no bearer token of its own: the [net/http.Client] must add it.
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
	"github.com/didwba/didwba/protocol/agentjson"
	"github.com/didwba/didwba/protocol/native"
)

// The action that sends a free-form message has the first of these ids that the site does not use.
const (
	freeFormID         = "message"
	freeFormFallbackID = "free-form-message"
)

// maxNamedMembers bounds the members of a foreign document that its problem names.
const maxNamedMembers = 6

// Protocol finds agent.json descriptions for a [client.Client].
type Protocol struct {
	// From is the sender of each action's message. Its Agent defaults to "didwba".
	From agentjson.Sender
}

// Name implements [client.Protocol].
func (Protocol) Name() string { return "agent-json" }

// Probe implements [client.Protocol]. Several protocols share the path of the description. A document
// there that belongs to none of them is reported as a problem of this one.
func (p Protocol) Probe(ctx context.Context, visit *client.Visit) []client.Agent {
	doc := visit.Probe(ctx, agentjson.DescriptionPath, nil)
	if doc == nil {
		return nil
	}

	if !agentjson.IsDescription(doc.JSON) && !isOfOtherProtocol(doc.JSON) {
		visit.Report(doc.URL.String(), client.WithCode(client.ProblemWrongKind, foreignFormatError(doc.JSON)))
	}
	return p.Read(ctx, visit, doc)
}

// isOfOtherProtocol reports whether a document is an Agent Native manifest or an A2A card, which are also
// served at the path of a description.
func isOfOtherProtocol(raw json.RawMessage) bool {
	markers := document.Lenient[struct {
		Protocol            string
		SupportedInterfaces json.RawMessage
		Skills              json.RawMessage
		URL                 json.RawMessage
	}](raw)

	isCard := markers.SupportedInterfaces != nil || (markers.Skills != nil && markers.URL != nil)
	return isCard || markers.Protocol == native.ProtocolID
}

// foreignFormatError describes a document of no known protocol by its first members.
func foreignFormatError(raw json.RawMessage) error {
	members := document.Lenient[document.Object](raw)

	var names []string
	for _, member := range members[:min(len(members), maxNamedMembers)] {
		names = append(names, member.Name)
	}
	firstMembers := cmp.Or(strings.Join(names, ", "), "none")

	return fmt.Errorf("it is in a foreign format: neither agent.json, an A2A card nor an Agent Native manifest "+
		"(its first members: %.200s)", firstMembers)
}

// Read implements [client.Protocol]. It takes a description. Besides the actions that the site lists, the
// agent gets the unlisted action "message", which sends a free-form message.
func (p Protocol) Read(_ context.Context, visit *client.Visit, doc *client.Document) []client.Agent {
	if !agentjson.IsDescription(doc.JSON) {
		return nil
	}
	description := agentjson.ReadDescription(doc.JSON)

	inbox := Inbox{HTTP: visit.Calls, URL: doc.Resolve(description.MessageEndpoint)}
	if inbox.URL == "" {
		visit.Report(doc.URL.String(), errors.New("its message_endpoint is no http or https URL"))
	}

	reader := actionReader{
		visit:       visit,
		url:         doc.URL.String(),
		description: description,
		refs:        document.NewRefs(doc.JSON),
		runner:      runner{inbox: inbox, from: p.From, polls: description.OffersPolling()},
	}
	actions := reader.listedActions()

	freeForm := reader.freeFormAction()
	if slices.ContainsFunc(actions, func(action client.Action) bool { return action.ID == freeFormID }) {
		freeForm.ID = freeFormFallbackID
	}

	return []client.Agent{{
		Name:        description.Name,
		Description: description.Description,
		URL:         doc.URL.String(),
		Provenance:  doc.Provenance,
		Actions:     actions,
		Unlisted:    []client.Action{freeForm},
		Notes:       notesOf(description, freeForm.ID),
	}}
}

// An actionReader makes the actions of one description.
type actionReader struct {
	visit *client.Visit
	// url is the address of the description.
	url         string
	description *agentjson.Description
	refs        *document.Refs
	// runner sends free-form messages. The runners of the listed actions are copies of it.
	runner runner
}

// freeFormAction returns the action that every site has, whatever it lists.
func (r actionReader) freeFormAction() client.Action {
	required := `["subject"]`
	if r.description.IsFirstDraft() {
		required = `["subject","body"]`
	}

	schema := `{"type":"object","properties":{` +
		`"subject":{"type":"string","minLength":1,"maxLength":500},` +
		`"body":{"type":"string","maxLength":50000},` +
		`"priority":{"type":"string","enum":["low","normal","high","urgent"]},` +
		`"thread_id":{"type":"string","maxLength":200}},` +
		`"required":` + required + `,"additionalProperties":false}`

	return client.Action{
		ID:          freeFormID,
		Description: "Send a free-form message",
		Effect:      client.Write,
		InputSchema: json.RawMessage(schema),
		Endpoint:    r.runner.inbox.URL,
		Runner:      r.runner,
	}
}

// listedActions returns the actions that the description names, and reports those that cannot be used.
func (r actionReader) listedActions() []client.Action {
	var actions []client.Action
	seen := map[string]bool{}

	for i, entry := range entriesOf(r.description) {
		if strings.TrimSpace(entry.Name) == "" || seen[entry.Name] {
			r.visit.Report(r.url, fmt.Errorf("action %d was skipped, since it has no name of its own", i+1))
			continue
		}

		seen[entry.Name] = true
		actions = append(actions, r.listedAction(entry))
	}
	return actions
}

func (r actionReader) listedAction(entry agentjson.Action) client.Action {
	action := r.freeFormAction()
	action.ID = entry.Name
	action.Description = entry.Description
	if isWord(entry.Effect, "read") {
		action.Effect = client.Read
	}

	// An intent of the first draft is a free-form message with a label.
	actionRunner := r.runner
	if r.description.IsFirstDraft() {
		actionRunner.intent = entry.Name
		action.Runner = actionRunner
		return action
	}

	actionRunner.action = entry.Name
	action.Runner = actionRunner

	schema, err := r.refs.Schema(entry.Parameters)
	if err != nil {
		problem := fmt.Errorf("action %.100s: %w", entry.Name, err)
		r.visit.ReportAction(r.url, entry.Name, client.WithCode(client.ProblemSchema, problem))

		action.InputSchema = nil
		action.Unavailable = "its parameters cannot be read: " + err.Error()
		return action
	}

	action.InputSchema = schema
	return action
}

// entriesOf returns a description's actions, or what the first draft has in their place.
func entriesOf(description *agentjson.Description) []agentjson.Action {
	if !description.IsFirstDraft() {
		return description.Actions
	}
	if len(description.Intents) > 0 {
		return description.Intents
	}

	var entries []agentjson.Action
	for _, name := range description.Capabilities {
		entries = append(entries, agentjson.Action{Name: name})
	}
	return entries
}

// notesOf returns what a caller should know of a site besides its actions.
func notesOf(description *agentjson.Description, freeFormAction string) []string {
	var notes []string
	add := func(format string, args ...any) {
		notes = append(notes, fmt.Sprintf(format, args...))
	}

	add("It also takes free-form messages: call %q with subject and body.", freeFormAction)

	authentication := description.Authentication
	if isWord(authentication.Type, "bearer") {
		add("It declares a bearer token, in the %.60s header.", cmp.Or(authentication.Header, "Authorization"))
	} else if authentication.Type != "" && !isWord(authentication.Type, "none") {
		add("It declares authentication of the type %.60q.", authentication.Type)
	}

	if description.RateLimit.RequestsPerMinute > 0 {
		add("It takes %d requests a minute.", description.RateLimit.RequestsPerMinute)
	}
	if !description.OffersPolling() {
		add("It offers no polling, so a call returns only its acknowledgement.")
	}

	majorVersion, _, _ := strings.Cut(description.Version, ".")
	if majorVersion != "" && majorVersion != "1" {
		add("Its version is %.20s, and it was read as 1.0.", description.Version)
	}

	return notes
}

// isWord compares a site's text with a word, and ignores case and surrounding space.
func isWord(text, word string) bool {
	return strings.EqualFold(strings.TrimSpace(text), word)
}
