// Package a2a speaks the Agent2Agent protocol, 1.0 and 0.3, over JSON-RPC and HTTP+JSON.
//
// Give [Protocol] to [client.New], and each skill of a card is an action. For
// messages, files, tasks and push settings, call [FetchCard] and then [NewClient], or
// [ClientOf]. An agent's refusal is a [*client.Error] whose code, such as TASK_NOT_FOUND,
// is the same for every version and binding.
package a2a

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/didwba/didwba/client"
	"github.com/didwba/didwba/internal/document"
	"github.com/didwba/didwba/protocol/a2a"
)

// Protocol finds A2A cards for a [client.Client].
type Protocol struct{}

// Name implements [client.Protocol].
func (Protocol) Name() string { return "a2a" }

// Probe implements [client.Protocol]. A card below the path that was named is
// preferred to the host's own.
func (Protocol) Probe(ctx context.Context, v *client.Visit) []client.Agent {
	folders := []string{""}
	if path := strings.Trim(v.Base.EscapedPath(), "/"); path != "" && !strings.Contains(path, ".well-known") {
		folders = []string{"/" + path, ""}
	}
	found := make([]struct{ current, old *client.Document }, len(folders))
	var all sync.WaitGroup
	for i, folder := range folders {
		all.Go(func() { found[i].current = v.Probe(ctx, folder+a2a.CardPath, cardHeader()) })
		// With no header, this fetch is shared with the others who use the path.
		all.Go(func() { found[i].old = v.Probe(ctx, folder+a2a.OldCardPath, nil) })
	}
	all.Wait()
	for _, f := range found {
		var agents []client.Agent
		if f.current != nil && !a2a.IsCard(f.current.JSON, true) {
			v.Report(f.current.URL.String(), client.WithCode(client.ProblemWrongKind, errNoCard))
			f.current = nil
		}
		if f.current != nil {
			agents = append(agents, describe(ctx, v, f.current))
		}
		if f.old != nil && a2a.IsCard(f.old.JSON, false) && (f.current == nil || !sameAgent(f.current, f.old)) {
			agents = append(agents, describe(ctx, v, f.old))
		}
		if agents != nil {
			return agents
		}
	}
	return nil
}

// sameAgent also knows a card that was rewritten for an older version, or left stale.
func sameAgent(one, other *client.Document) bool {
	a, b := a2a.ReadCard(one.JSON, one.URL), a2a.ReadCard(other.JSON, other.URL)
	sameSkills := slices.EqualFunc(a.Skills, b.Skills, func(x, y Skill) bool { return x.ID == y.ID })
	sharedEndpoint := slices.ContainsFunc(a.Interfaces, func(x Interface) bool {
		return slices.ContainsFunc(b.Interfaces, func(y Interface) bool { return x.URL == y.URL })
	})
	return a.Name == b.Name && (sameSkills || sharedEndpoint)
}

// Read implements [client.Protocol].
func (Protocol) Read(ctx context.Context, v *client.Visit, doc *client.Document) []client.Agent {
	if !a2a.IsCard(doc.JSON, strings.HasSuffix(doc.URL.Path, "/agent-card.json")) {
		return nil
	}
	if strings.Contains(strings.ToLower(strings.Join(doc.Header.Values("Vary"), ",")), "a2a-version") {
		current, err := v.Follow(ctx, doc.Provenance, doc.URL.String(), cardHeader())
		if err == nil && a2a.IsCard(current.JSON, true) {
			doc = current
		}
	}
	return []client.Agent{describe(ctx, v, doc)}
}

func describe(ctx context.Context, v *client.Visit, doc *client.Document) client.Agent {
	address := doc.URL.String()

	card := a2a.ReadCard(doc.JSON, doc.URL)
	for _, problem := range card.Problems {
		code := client.ProblemInvalid
		if problem.OfVersion {
			code = client.ProblemVersion
		}
		v.Report(address, client.WithCode(code, errors.New(problem.Message)))
	}

	signed := prove(ctx, v.Resolver, doc.JSON)
	if signed.err != nil {
		v.Report(address, client.WithCode(client.ProblemProof, signed.err))
	} else if signed.covered != nil {
		card = a2a.ReadCard(signed.covered, doc.URL)
	}

	agent := client.Agent{
		Name:        card.Name,
		Description: card.Description,
		URL:         address,
		Provenance:  doc.Provenance,
		DID:         signed.signer,
		Proof:       signed.state,
		Notes:       signed.notes(doc.URL),
	}

	if link := doc.Resolve(card.DocumentationURL); link != "" {
		agent.Links = []client.Link{{URL: link, Title: "documentation"}}
	}
	if len(card.Security) > 0 {
		agent.Notes = append(agent.Notes, fmt.Sprintf("it asks for %.300s", strings.Join(card.Security, ", or ")))
	}

	var details a2a.SkillsParams
	var extensions []string
	if i := slices.IndexFunc(card.Extensions, func(e Extension) bool { return e.URI == a2a.SkillsExtension }); i >= 0 {
		details, extensions = document.Lenient[a2a.SkillsParams](card.Extensions[i].Params), []string{a2a.SkillsExtension}
	}
	c, unusable := NewClient(v.Calls, card, extensions...)
	for _, s := range card.Skills {
		action, err := actionOf(c, s, details.Skills[s.ID])
		if err != nil {
			v.ReportAction(address, s.ID, client.WithCode(client.ProblemSchema, fmt.Errorf("the schema of %.100q: %w", s.ID, err)))
		}
		if err = cmp.Or(unusable, err); err != nil {
			action.Unavailable = err.Error()
		} else {
			action.Endpoint = c.Interface().URL
		}
		agent.Actions = append(agent.Actions, action)
	}
	return agent
}

const openSchema = `{"type":"object","properties":{"text":{"type":"string","description":"what to ask, in plain words"}}}`

func actionOf(c *Client, s Skill, detail a2a.SkillDetail) (action client.Action, err error) {
	run := &skill{client: c, id: s.ID, effect: client.Unknown, typed: document.Lenient[document.Object](detail.InputSchema) != nil}
	if effect := client.Effect(detail.Effect); effect == client.Read || effect == client.Write {
		run.effect = effect
	}
	action = client.Action{ID: s.ID, Description: cmp.Or(s.Description, s.Name), Effect: run.effect, InputSchema: json.RawMessage(openSchema), Runner: run}
	for _, example := range s.Examples[:min(len(s.Examples), 3)] {
		action.Notes = append(action.Notes, fmt.Sprintf("for example: %.300s", example))
	}
	if run.typed {
		action.InputSchema, err = document.NewRefs(detail.InputSchema).Schema(detail.InputSchema)
	}
	return action, err
}
