// Package webagent serves Go functions to AI agents. An [Agent] is an [http.Handler] that describes a list of actions,
// and takes calls to them, in four protocols: ANP, A2A, agent.json and AWAS.
//
// Make each action with [Read] or [Write], pass them to [New], and serve the result at the root of its origin. Package
// webagent/openapi makes actions from an HTTP service and its OpenAPI file.
//
// Descriptions are public. A call is authenticated by did:wba, and its arguments are checked against the action's
// schema, before the action runs. The action finds its caller with [verifier.CallerFrom], and refuses a call by
// returning a [*Refusal]. The caller learns nothing about any other error.
package webagent

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"github.com/didwba/didwba/internal/fairstore"
	"github.com/didwba/didwba/internal/wire"
	"github.com/didwba/didwba/protocol/awas"
	"github.com/didwba/didwba/verifier"
	"github.com/didwba/didwba/webagent/internal/description"
	"github.com/didwba/didwba/webagent/internal/freeform"
)

// Config describes an [Agent]. Origin is required, and so is either Authorize or Verifier, unless every action's
// Access is [Anyone].
type Config struct {
	// Origin is where callers reach the agent, such as "https://api.example.com". Plain http is allowed for loopback
	// hosts.
	Origin string
	// Name defaults to the origin's host.
	Name string
	// Description says in a few sentences what the agent is for.
	Description string
	// Version is the agent's own. The default is "1.0.0".
	Version string

	// Authorize decides which callers are admitted. To admit every DID, use [verifier.AnyCaller]. The agent makes its
	// own verifier from Origin, Authorize, Resolver and Logger.
	Authorize verifier.Authorizer
	// Resolver, if set, finds callers' documents for that verifier. The default reaches only public addresses.
	Resolver verifier.Resolver
	// Verifier replaces Authorize and Resolver, for other settings such as tokens or a store that replicas share. The
	// agent calls it, so do not also wrap the agent in its middleware.
	Verifier *verifier.Verifier
	// Levels lists the levels that callers are given, highest first, as those of a policy. [Action.Level] names one.
	Levels []string

	// FreeForm is the id of the action that receives messages in words. They go to its arguments "subject" and "body",
	// or else to one that takes text. Without it, such a message is answered with the list of actions.
	FreeForm string
	// Routes, if set, says that the actions also have HTTP routes of their own on the origin.
	Routes Routes
	// Results keeps the results that agent.json's callers poll for. The default is this process's memory.
	Results ResultStore
	// Logger gets what callers are not told: the causes of refusals, and actions' errors. The default is
	// [slog.Default].
	Logger *slog.Logger
}

// Routes describes HTTP routes that run an agent's actions, and that another handler serves. Clients of ANP and AWAS
// are sent to those routes in place of the agent's own endpoint.
type Routes interface {
	// OpenAPI returns an OpenAPI file, in JSON, that names only these actions. A note, if there is one, is to be added
	// to the file's description.
	OpenAPI(actionIDs []string, note string) json.RawMessage
	// AWASRoute returns the Method, Endpoint and Parameters of an action's route. If it reports false, AWAS clients
	// call the action at the agent's endpoint.
	AWASRoute(actionID string) (awas.Action, bool)
}

// A ResultStore keeps results for a while, in buckets of a fixed size. A *redisstore.Store is one that replicas share.
type ResultStore interface {
	// PutResult stores a value under a new id, in a bucket that holds capacity bytes. The id ends in a space and the
	// DID of the value's owner, if it has one. A full bucket should drop the values of those who have the most in it.
	PutResult(ctx context.Context, bucket, id string, value []byte, capacity int, lifetime time.Duration) error
	// GetResult returns the value that is stored under an id, or nil.
	GetResult(ctx context.Context, bucket, id string) ([]byte, error)
}

// An Agent is an [http.Handler] that offers a list of actions. It is safe for concurrent use.
type Agent struct {
	// verifier is nil if no action needs a caller.
	verifier *verifier.Verifier
	levels   []string
	log      *slog.Logger

	actions map[string]*servedAction
	// strangersMayCall is true if some action can run without a caller.
	strangersMayCall bool
	// freeForm is nil if no action receives messages in words.
	freeForm        *servedAction
	freeFormMapping freeform.Mapping

	catalog *description.Catalog
	results ResultStore
	memory  *memory
}

// memory is the state that an agent hands on when it is reconfigured.
type memory struct {
	// A call holds its message while it waits to hold its answer, so one budget for both could deadlock.
	messages budget
	answers  budget
	// results is the default ResultStore.
	results fairstore.Memory
}

// New checks the config and the actions, and returns an agent that offers them in this order. With Authorize it may
// take up to a second, as [verifier.New] does.
func New(config Config, actions ...Action) (*Agent, error) {
	blank := &Agent{memory: &memory{}}

	return blank.Reconfigured(config, actions...)
}

// Reconfigured is [New] for an agent that is to take this one's place, as after a reload. The two share their results
// in memory, and their bounds on the memory that a caller may use. To keep spent nonces and quotas too, give both the
// same Verifier.
func (a *Agent) Reconfigured(config Config, actions ...Action) (*Agent, error) {
	origin, err := wire.ParseOrigin(config.Origin)
	if err != nil {
		return nil, fmt.Errorf("webagent: bad origin: %w", err)
	}

	next := &Agent{
		levels:  slices.Clone(config.Levels),
		log:     cmp.Or(config.Logger, slog.Default()),
		actions: map[string]*servedAction{},
		results: config.Results,
		memory:  a.memory,
	}
	if next.results == nil {
		next.results = &a.memory.results
	}

	if err := config.check(actions); err != nil {
		return nil, fmt.Errorf("webagent: %w", err)
	}

	for _, action := range actions {
		if err := next.add(action, config, a.actions[action.ID]); err != nil {
			return nil, fmt.Errorf("webagent: action %q: %w", action.ID, err)
		}
	}

	if err := next.setFreeForm(config.FreeForm); err != nil {
		return nil, fmt.Errorf("webagent: %w", err)
	}

	next.verifier, err = config.newVerifier()
	if err != nil {
		return nil, err
	}

	next.catalog = next.newCatalog(config, origin, actions)

	return next, nil
}

func (c Config) check(actions []Action) error {
	needsCaller := slices.ContainsFunc(actions, func(action Action) bool { return action.Access != Anyone })

	switch {
	case len(actions) == 0:
		return errors.New("an agent needs at least one action")
	case c.Verifier != nil && (c.Authorize != nil || c.Resolver != nil):
		return errors.New("with a Verifier, Authorize and Resolver belong in its own config")
	case c.Verifier == nil && c.Authorize == nil && needsCaller:
		return errors.New("either Authorize or Verifier is required; to admit every DID, use verifier.AnyCaller, " +
			"and to ask for no signature, set each action's Access to webagent.Anyone")
	case slices.Contains(c.Levels, ""):
		return errors.New("a level has no name")
	case len(slices.Compact(slices.Sorted(slices.Values(c.Levels)))) != len(c.Levels):
		return errors.New("a level is listed twice")
	default:
		return nil
	}
}

// newVerifier returns nil if the config asks for no authentication.
func (c Config) newVerifier() (*verifier.Verifier, error) {
	if c.Authorize == nil {
		return c.Verifier, nil
	}

	return verifier.New(verifier.Config{
		Origins:   []string{c.Origin},
		Authorize: c.Authorize,
		Resolver:  c.Resolver,
		Logger:    c.Logger,
	})
}

// add offers an action. earlier is the action of the same id in the agent that is being replaced, or nil.
func (a *Agent) add(action Action, config Config, earlier *servedAction) error {
	if a.actions[action.ID] != nil {
		return errors.New("its id is taken")
	}

	served, err := newServedAction(action, config)
	if err != nil {
		return err
	}

	if err := served.compileSchema(earlier, a.log); err != nil {
		return err
	}

	a.actions[action.ID] = served
	a.strangersMayCall = a.strangersMayCall || action.Access != AdmittedCallers

	return nil
}

func (a *Agent) setFreeForm(id string) error {
	if id == "" {
		return nil
	}

	action, ok := a.actions[id]
	if !ok {
		return fmt.Errorf("there is no action %q to receive free-form messages", id)
	}

	mapping, ok := freeform.For(action.InputSchema)
	if !ok {
		return fmt.Errorf("action %q has no text argument, so it cannot receive free-form messages", id)
	}

	a.freeForm = action
	a.freeFormMapping = mapping

	return nil
}

func (a *Agent) newCatalog(config Config, origin wire.Origin, actions []Action) *description.Catalog {
	described := make([]description.Action, len(actions))
	for i, action := range actions {
		described[i] = a.actions[action.ID].described()
	}

	name := cmp.Or(config.Name, origin.Host)

	return description.New(description.Config{
		Origin:          origin,
		Name:            name,
		Description:     cmp.Or(config.Description, "The actions of "+name+"."),
		Version:         cmp.Or(config.Version, "1.0.0"),
		Actions:         described,
		Levels:          a.levels,
		FreeForm:        config.FreeForm,
		Routes:          config.Routes,
		Unauthenticated: a.verifier == nil,
	})
}

// SignDescriptions has the agent serve signed copies of its public ANP description and A2A card. Call it before the
// agent serves.
//
// sign is given each one's URL path and JSON, and returns the signed copy: see SignDescription and SignCard in package
// agentd. A description stays unsigned, and is named in the error, if sign fails or returns other content.
func (a *Agent) SignDescriptions(sign func(path string, unsigned []byte) ([]byte, error)) error {
	var errs []error

	for _, path := range description.SignablePaths() {
		signed, err := sign(path, slices.Clone(a.catalog.Public(path)))
		if err != nil {
			errs = append(errs, err)
			continue
		}

		if err := a.catalog.UseSigned(path, signed); err != nil {
			errs = append(errs, err)
		}
	}

	return errors.Join(errs...)
}
