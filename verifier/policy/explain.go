package policy

import "github.com/didwba/didwba/did"

// An Outcome is what a policy does with a request.
type Outcome string

const (
	// OutcomeOpen passes the request on with no caller, whether or not it is signed.
	OutcomeOpen Outcome = "open"
	// OutcomeAllow admits the caller.
	OutcomeAllow Outcome = "allow"
	// OutcomeDeny refuses the request.
	OutcomeDeny Outcome = "deny"
)

// A Decision is an outcome with the reasons for it.
type Decision struct {
	Outcome Outcome `json:"outcome"`
	// Level is the caller's level, if the caller has one and the request is not open.
	Level string `json:"level,omitempty"`
	// Rules are the rules that matched: first the caller's pattern, then the routes.
	Rules []Rule `json:"rules"`
	// Quotas are the quotas in which an allowed request is counted.
	Quotas []Quota `json:"quotas"`
	// Reason is a sentence for people to read.
	Reason string `json:"reason"`
	// Predecessors are the listed DIDs whose level the caller would inherit, if a verified
	// chain led from one of them to the caller. Outcome assumes that there is no such chain.
	Predecessors []Rule `json:"predecessors,omitempty"`
}

// A Kind is the part of a policy that a rule is from.
type Kind string

// A rule is a pattern of the deny list, a pattern of a level, or a route.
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
	// Level is the level that a pattern gives or a route needs. An open route has none.
	Level string `json:"level,omitempty"`
	// Line is the line in the file, or 0 for a pattern of [Config.Allow].
	Line int `json:"line,omitempty"`
}

// A Quota is one of the verifier's quotas, written for people to read.
type Quota struct {
	// Pool names the callers who share the quota. If it is empty, each DID has its own.
	Pool string `json:"pool,omitempty"`
	// Rate has a form such as "60/minute".
	Rate string `json:"rate"`
}

// Explain returns what [Policy.Open] and then [Policy.Authorize] decide about a request.
// A zero id stands for an unsigned request. The target is as in a request line: a path with
// an optional query, or a URL. Explain fetches nothing, and so follows no chain of successors.
func (p *Policy) Explain(id did.DID, method, target string) Decision {
	decision := Decision{Rules: []Rule{}, Quotas: []Quota{}}
	p.explainOutcome(&decision, id, method, target)

	// If matching fails, the decision is already to deny, and has its reason.
	matched, _ := p.routes.match(nil, method, target)
	for _, route := range matched {
		if route != nil {
			decision.Rules = append(decision.Rules, route.rule())
		}
	}

	return decision
}

func (p *Policy) explainOutcome(decision *Decision, id did.DID, method, target string) {
	if p.routes.isOpen(method, target) {
		decision.Outcome = OutcomeOpen
		decision.Reason = "the route is open, so the request is not authenticated"
		return
	}

	if err := p.explainCaller(decision, id, method, target); err != nil {
		decision.Outcome = OutcomeDeny
		decision.Reason = err.Error()
		return
	}

	decision.Outcome = OutcomeAllow
	decision.Reason = "the DID has the level " + decision.Level + ", and the request needs none higher"
}

// explainCaller adds the caller's pattern, level, predecessors and quotas to a decision.
// Its error is the reason to deny the request.
func (p *Policy) explainCaller(decision *Decision, id did.DID, method, target string) error {
	matched, err := p.match(id)
	if matched != nil {
		decision.Rules = append(decision.Rules, matched.rule())
	}

	isDenied := matched != nil && matched.isDenial()
	if !isDenied {
		for _, listed := range p.predecessors(id) {
			decision.Predecessors = append(decision.Predecessors, listed.pattern.rule())
		}
	}

	if err != nil {
		return err
	}
	decision.Level = matched.level.name

	if err := p.checkRoutes(matched.level, method, target); err != nil {
		return err
	}

	for _, quota := range matched.level.permit(id).Quotas {
		decision.Quotas = append(decision.Quotas, Quota{Pool: quota.Pool, Rate: quota.Rate.String()})
	}

	return nil
}

func (p *pattern) rule() Rule {
	if p.isDenial() {
		return Rule{Kind: KindDeny, Text: p.text, Line: p.line}
	}

	return Rule{Kind: KindLevel, Text: p.text, Level: p.level.name, Line: p.line}
}

func (r *route) rule() Rule {
	if r.isOpen() {
		return Rule{Kind: KindRoute, Text: r.String(), Line: r.line}
	}

	return Rule{Kind: KindRoute, Text: r.String(), Level: r.needs.name, Line: r.line}
}
