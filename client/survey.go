package client

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"net/url"
	"slices"
	"strings"
	"sync"

	"github.com/didwba/didwba/did"
	"github.com/didwba/didwba/internal/crossorigin"
	"github.com/didwba/didwba/internal/document"
	"github.com/didwba/didwba/resolver"
)

const maxProblems = 200

// A survey is one discovery: the fetches and problems that its protocols share.
type survey struct {
	*Client
	target Target

	mu       sync.Mutex
	fetches  map[string]*fetch
	problems []Problem
	answered bool  // the site has answered something
	silence  error // why it has not
	more     string
}

func (s *survey) visit(protocol string, base *url.URL, named string) *Visit {
	return &Visit{Base: base, Calls: s.config.Calls, Resolver: s.config.Resolver, survey: s, protocol: protocol, named: named}
}

// each runs every protocol at once, and returns their agents in its order.
func (s *survey) each(base *url.URL, named string, look func(Protocol, *Visit) []Agent) []Agent {
	found := make([][]Agent, len(s.config.Protocols))
	var all sync.WaitGroup
	for i, p := range s.config.Protocols {
		all.Go(func() {
			v := s.visit(p.Name(), base, named)
			found[i] = look(p, v)
			for j := range found[i] {
				v.complete(&found[i][j])
			}
		})
	}
	all.Wait()
	return slices.Concat(found...)
}

// byURL reads the document that the target names, or else probes its site.
func (s *survey) byURL(ctx context.Context) []Agent {
	base, named := s.target.url, s.target.Origin()
	if base.RequestURI() != "/" {
		if agents := s.read(ctx, base, named); agents != nil {
			return agents
		}
	}
	return s.each(base, named, func(p Protocol, v *Visit) []Agent { return p.Probe(ctx, v) })
}

func (s *survey) read(ctx context.Context, address *url.URL, named string) []Agent {
	v := s.visit("", address, named)
	doc, err := v.Get(ctx, address.String(), nil)
	if err != nil {
		v.Report(address.String(), err)
		return nil
	}
	agents := s.each(address, named, func(p Protocol, v *Visit) []Agent { return p.Read(ctx, v, doc) })
	if agents == nil && !doc.HTML {
		v.Report(address.String(), cmp.Or(doc.Err, WithCode(ProblemWrongKind, errors.New("it describes no agent in a known protocol"))))
	}
	return agents
}

type handleResolver interface {
	ResolveHandle(context.Context, did.Handle) (resolver.Binding, error)
}

// byName follows a DID or a handle to the descriptions that its document lists.
func (s *survey) byName(ctx context.Context) (agents []Agent) {
	t := s.target
	var doc *did.Document
	var err error
	if t.handle.IsZero() {
		doc, err = s.config.Resolver.Resolve(ctx, t.did)
	} else if handles, ok := s.config.Resolver.(handleResolver); ok {
		var binding resolver.Binding
		binding, err = handles.ResolveHandle(ctx, t.handle)
		doc = binding.Document
	} else {
		err = errors.New("the resolver knows no handles")
	}
	if err == nil && doc.Deactivated() {
		err = errors.New("the DID is deactivated; 'didwba resolve --follow' finds any successor")
	}
	if err != nil {
		if t.url == nil { // or it was only a host after all
			s.noteSilence(err)
		}
		return nil
	}
	s.noteAnswer()
	named := "https://" + doc.ID().Host()
	home, _ := url.Parse(named + "/") // a DID's host is valid
	v, listed := s.visit("", home, named), 0
	for _, service := range doc.Services() {
		if address, err := home.Parse(service.Endpoint); err == nil && slices.Contains(service.Types, "AgentDescription") && listed < MaxDocuments {
			listed++
			agents = append(agents, s.read(ctx, address, named)...)
		}
	}
	if listed == 0 && doc.ID().Segments() == nil { // the whole host is this DID's
		return s.each(home, named, func(p Protocol, v *Visit) []Agent { return p.Probe(ctx, v) })
	} else if listed == 0 {
		v.Report(doc.ID().URL(), errors.New("the DID's document lists no AgentDescription service"))
	}
	return agents
}

func (s *survey) noteAnswer() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.answered = true
}

func (s *survey) noteMore(more string) {
	s.mu.Lock()
	defer s.mu.Unlock()

	// The longest has a cause, and does not depend on which fetch ended first.
	if len(more) > len(s.more) {
		s.more = more
	}
}

func (s *survey) noteSilence(err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.silence = cmp.Or(s.silence, err)
}

// outcome returns the problems in a fixed order, or why the site never answered.
// A name that was a handle is no host, so that host's silence is no problem.
func (s *survey) outcome(byName bool) (problems []Problem, unreachable error) {
	if !s.answered {
		return []Problem{}, s.silence
	}
	problems = slices.DeleteFunc(append([]Problem{}, s.problems...), func(p Problem) bool {
		return byName && s.target.url != nil && originOf(p.URL) == s.target.Origin()
	})
	slices.SortStableFunc(problems, func(a, b Problem) int {
		return cmp.Or(strings.Compare(a.URL, b.URL), strings.Compare(a.Message, b.Message), strings.Compare(a.Protocol, b.Protocol))
	})
	return slices.CompactFunc(problems, func(a, b Problem) bool { return a.URL == b.URL && a.Message == b.Message }), nil
}

// complete fills in what is the same for every protocol.
func (v *Visit) complete(agent *Agent) {
	agent.Protocol = v.protocol
	agent.Actions = append([]Action{}, agent.Actions...)

	if agent.Provenance == nil {
		agent.Provenance = crossorigin.Union(Provenance{v.named, originOf(agent.URL)})
	}

	for _, action := range agent.all() {
		action.named = v.named
		action.proofInvalid = agent.Proof == ProofInvalid
		action.Effect = cmp.Or(action.Effect, Unknown)

		if action.Provenance == nil {
			action.Provenance = agent.Provenance
		}

		if document.Lenient[document.Object](action.InputSchema) == nil {
			action.InputSchema = json.RawMessage(`{"type":"object"}`)
		}

		if action.Unavailable == "" && (action.Runner == nil || originOf(action.Endpoint) == "") {
			action.Unavailable = "it has no http or https endpoint"
		}
	}
}
