package a2a

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"maps"

	"github.com/didwba/didwba/client"
	"github.com/didwba/didwba/internal/document"
	"github.com/didwba/didwba/protocol/a2a"
)

// maxExamples bounds the examples of a skill that become notes.
const maxExamples = 3

// textSchema is the input schema of a skill whose card gives none. It allows further arguments.
const textSchema = `{"type":"object","properties":` +
	`{"text":{"type":"string","description":"what to ask, in plain words"}}}`

// skillActions makes an action of each of a card's skills.
func skillActions(visit *client.Visit, cardURL string, card *a2a.Card) []client.Action {
	details, extensions := skillDetails(card)
	agent, clientErr := NewClient(visit.Calls, card, extensions...)

	var actions []client.Action
	for _, skill := range card.Skills {
		action, schemaErr := newAction(agent, skill, details[skill.ID])
		if schemaErr != nil {
			problem := fmt.Errorf("the schema of %.100q: %w", skill.ID, schemaErr)
			visit.ReportAction(cardURL, skill.ID, client.WithCode(client.ProblemSchema, problem))
		}

		switch {
		case clientErr != nil:
			action.Unavailable = clientErr.Error()
		case schemaErr != nil:
			action.Unavailable = schemaErr.Error()
		default:
			action.Endpoint = agent.Interface().URL
		}
		actions = append(actions, action)
	}
	return actions
}

// skillDetails returns what the card's [a2a.SkillsExtension] says of each skill, and the extensions
// that requests must then ask for. Both are nil if the card does not have that extension.
func skillDetails(card *a2a.Card) (details map[string]a2a.SkillDetail, extensions []string) {
	for _, extension := range card.Extensions {
		if extension.URI == a2a.SkillsExtension {
			params := document.Lenient[a2a.SkillsParams](extension.Params)
			return params.Skills, []string{a2a.SkillsExtension}
		}
	}
	return nil, nil
}

// newAction makes the action for a skill. If the skill's schema cannot be read, it returns both the action
// and an error, so that the action can still be listed.
func newAction(agent *Client, skill a2a.Skill, detail a2a.SkillDetail) (client.Action, error) {
	effect := client.Effect(detail.Effect)
	if effect != client.Read && effect != client.Write {
		effect = client.Unknown
	}
	hasSchema := document.Lenient[document.Object](detail.InputSchema) != nil

	action := client.Action{
		ID:          skill.ID,
		Description: cmp.Or(skill.Description, skill.Name),
		Effect:      effect,
		InputSchema: json.RawMessage(textSchema),
		Runner:      &skillRunner{client: agent, id: skill.ID, effect: effect, hasSchema: hasSchema},
	}
	for _, example := range skill.Examples[:min(len(skill.Examples), maxExamples)] {
		action.Notes = append(action.Notes, fmt.Sprintf("for example: %.300s", example))
	}

	if !hasSchema {
		return action, nil
	}

	schema, err := document.NewRefs(detail.InputSchema).Schema(detail.InputSchema)
	action.InputSchema = schema
	return action, err
}

// ClientOf returns the client behind the actions of an agent that [Protocol] has found. It has the
// credentials and the address guard of the [client.Client] that found the agent.
func ClientOf(agent *client.Agent) (*Client, error) {
	reason := "the agent has no A2A skill"

	for _, action := range agent.Actions {
		if runner, ok := action.Runner.(*skillRunner); ok && runner.client != nil {
			return runner.client, nil
		}
		if action.Unavailable != "" {
			reason = action.Unavailable
		}
	}

	return nil, fmt.Errorf("%w: %s", client.ErrUnavailable, reason)
}

// A skillRunner runs one of a card's skills as an action.
type skillRunner struct {
	// client is nil if the card has no endpoint that can be used. The action is then unavailable.
	client *Client
	id     string
	effect client.Effect
	// hasSchema says that the card gives the skill's input schema, in [a2a.SkillsExtension].
	hasSchema bool
}

// Run implements [client.Runner].
func (s *skillRunner) Run(ctx context.Context, call client.Call) (*client.Result, error) {
	return s.send(ctx, call, &a2a.Task{})
}

// Resume implements [client.Resumer]. With arguments it sends the task a further message, and with
// none it only waits for the task.
func (s *skillRunner) Resume(ctx context.Context, call client.Call) (*client.Result, error) {
	task, err := s.client.Task(ctx, call.Resume)
	if err != nil {
		return nil, err
	}

	if len(call.Arguments) > 0 {
		if task.Status.State.Final() {
			return nil, fmt.Errorf("%w: the task is %s, and takes no more", client.ErrArguments, task.Status.State)
		}
		return s.send(ctx, call, task)
	}

	watcher := newWatcher(s.client, call, task)
	watcher.acknowledged = true

	subscribes := s.streams(call) && !task.Status.State.Settled() && call.Wait > 0
	if !subscribes {
		return watcher.follow(ctx, noEvents)
	}
	return watcher.follow(ctx, func(ctx context.Context) iter.Seq2[a2a.Event, error] {
		return s.client.Subscribe(ctx, task.ID)
	})
}

// streams reports whether both the agent and the caller want text as it is written.
func (s *skillRunner) streams(call client.Call) bool {
	return s.client.streaming && call.OnText != nil
}

// send sends a call's arguments as a message, and follows what comes of it. The message continues
// task, unless that is the zero Task.
func (s *skillRunner) send(ctx context.Context, call client.Call, task *a2a.Task) (*client.Result, error) {
	parts, err := s.messageParts(call.Arguments)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", client.ErrArguments, err)
	}

	metadata := document.Object{{Name: "skill", Value: document.Quote(s.id)}}
	message := a2a.Message{
		TaskID:    task.ID,
		ContextID: task.ContextID,
		Parts:     parts,
		Metadata:  metadata.JSON(),
	}

	method := a2a.SendMessage
	if s.streams(call) {
		method = a2a.StreamMessage
	}

	watcher := newWatcher(s.client, call, task)
	watcher.statusBefore = task.Status

	return watcher.follow(ctx, func(ctx context.Context) iter.Seq2[a2a.Event, error] {
		return s.client.send(ctx, method, message, s.effect)
	})
}

// messageParts puts the arguments in a data part. For a skill with no schema, the argument "text" becomes a
// text part instead. If it is the only argument, there is no data part, since many agents take only text.
func (s *skillRunner) messageParts(arguments client.Arguments) ([]a2a.Part, error) {
	var parts []a2a.Part

	if arguments["text"] != nil && !s.hasSchema {
		var text string
		if err := json.Unmarshal(arguments["text"], &text); err != nil {
			return nil, errors.New("text must be a string")
		}
		parts = append(parts, a2a.Part{Text: text})

		arguments = maps.Clone(arguments)
		delete(arguments, "text")
		if len(arguments) == 0 {
			return parts, nil
		}
	}

	data, err := a2a.WriteSkillData(s.id, arguments, s.hasSchema)
	if err != nil {
		return nil, err
	}
	return append(parts, a2a.Part{Data: data}), nil
}
