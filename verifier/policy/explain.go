package policy

import (
	"context"

	"github.com/didwba/didwba/did"
)

// An Outcome is what becomes of a request.
type Outcome string

// The outcomes.
const (
	// OutcomeOpen passes the request on with no caller, signed or not.
	OutcomeOpen  Outcome = "open"
	OutcomeAllow Outcome = "allow"
	OutcomeDeny  Outcome = "deny"
)

// A Decision is an outcome with its grounds.
type Decision struct {
	Outcome Outcome `json:"outcome"`
	// Level is the caller's, if it has one and the request is not open.
	Level string `json:"level,omitempty"`
	// Rules are those that matched: the caller's first, then the routes.
	Rules []Rule `json:"rules"`
	// Quotas are what an allowed request spends.
	Quotas []Quota `json:"quotas"`
	Reason string  `json:"reason"`
	// Predecessors are the listed DIDs whose level the caller takes instead, if a
	// verified chain leads from one to it. The outcome is that with no such chain.
	Predecessors []Rule `json:"predecessors,omitempty"`
}

// A Kind is the part of a policy that a rule is from.
type Kind string

// The kinds of rule.
const (
	KindDeny  Kind = "deny"
	KindLevel Kind = "level"
	KindRoute Kind = "route"
)

// A Rule is one pattern or route of a policy.
type Rule struct {
	Kind Kind `json:"kind"`
	// Text is a pattern as written, or a route's methods and path.
	Text string `json:"text"`
	// Level is what a pattern gives or a route needs. An open route has none.
	Level string `json:"level,omitempty"`
	// Line is the line in the file, or 0 for a pattern of [Config.Allow].
	Line int `json:"line,omitempty"`
}

// A Quota is a [verifier.Quota] in words.
type Quota struct {
	// Pool names the callers who share the quota. If empty, the DID has it to itself.
	Pool string `json:"pool,omitempty"`
	Rate string `json:"rate"`
}

// Explain returns what [Policy.Open] and then [Policy.Authorize] make of a
// request. A zero id is an unsigned request. The target is as in a request line:
// a path with any query, or a URL. It fetches nothing, and so follows no chain.
func (p *Policy) Explain(id did.DID, method, target string) Decision {
	d := Decision{Outcome: OutcomeOpen, Rules: []Rule{}, Quotas: []Quota{}, Reason: "the route is open, so the request is not authenticated"}
	if !p.routes.open(method, target) {
		d.addCaller(p, id, method, target)
	}
	matched, _ := p.routes.match(nil, method, target) // an error is the reason already, or comes after it
	for _, r := range matched {
		if r != nil {
			d.Rules = append(d.Rules, r.rule())
		}
	}
	return d
}

func (d *Decision) addCaller(p *Policy, id did.DID, method, target string) {
	e, err := p.admit(context.Background(), nil, id, method, target)
	if denied := e != nil && e.level == nil; !denied && !id.IsZero() {
		for _, old := range p.predecessors(id, canonical(id)) {
			d.Predecessors = append(d.Predecessors, Rule{KindLevel, old.text, old.level.name, old.line})
		}
	}
	switch {
	case e == nil:
	case e.level == nil:
		d.Rules = append(d.Rules, Rule{KindDeny, e.text, "", e.line})
	default:
		d.Level = e.level.name
		d.Rules = append(d.Rules, Rule{KindLevel, e.text, d.Level, e.line})
	}
	if err != nil {
		d.Outcome, d.Reason = OutcomeDeny, err.Error()
		return
	}
	d.Outcome, d.Reason = OutcomeAllow, "the DID has the level "+d.Level+", and the request needs none higher"
	for _, q := range e.level.permit(id).Quotas {
		d.Quotas = append(d.Quotas, Quota{q.Pool, q.Rate.String()})
	}
}

func (r *route) rule() Rule {
	if r.isOpen() {
		return Rule{KindRoute, r.String(), "", r.line}
	}
	return Rule{KindRoute, r.String(), r.needs.name, r.line}
}
