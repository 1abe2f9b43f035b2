// Package policy decides who may call what: levels of callers, a deny list,
// routes and quotas, from patterns or a YAML file. docs/policy.md describes both.
//
// Call [New], and set the Authorize and Open fields of a [verifier.Config] to
// the methods of those names.
package policy

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"

	"github.com/didwba/didwba/did"
	"github.com/didwba/didwba/verifier"
)

// MaxFileSize is the most that [Config.File] may hold.
const MaxFileSize = 8 << 20

// A Config is the sources of a policy.
type Config struct {
	// File is a policy in YAML. It may be nil.
	File []byte
	// Allow gives the level "default" to patterns: a DID, a prefix that ends in
	// ":*", or "*". That level is the lowest, unless File places it. A pattern
	// that File lists too keeps the level it has there.
	Allow []string
	// Quota, unless zero, replaces the file's top-level quota per DID.
	Quota verifier.Rate
	// FollowSuccessors, like the file's follow_successors, gives a caller the place
	// of a listed DID from which a verified chain leads to it. Whoever holds that
	// DID's binding key and can publish on its path can then pass the place on.
	FollowSuccessors bool
	// Resolver walks those chains. Give it the verifier's, to share one cache. The
	// default is [resolver.New] with a zero config.
	Resolver Follower
}

// A Policy does not change, and is safe for concurrent use.
type Policy struct {
	levels  []*level // highest first
	allowed index
	denied  index
	routes  routes
	lineage *lineage // nil unless successors are followed
}

var (
	errUseless  = errors.New("the policy admits nobody and opens nothing: allow a pattern, give a level some callers, or open a route")
	errUnsigned = errors.New("the request is not signed, and is not to an open route")
	errNoLevel  = errors.New("no level lists the DID")
)

// New compiles a policy. An error in the file's text starts with "line N: ".
func New(c Config) (*Policy, error) {
	if c.Quota != (verifier.Rate{}) && (c.Quota.Limit <= 0 || c.Quota.Per <= 0) {
		return nil, fmt.Errorf("the quota %s must have a positive limit and window", c.Quota)
	}
	p := new(Policy)
	if err := p.load(c); err != nil {
		return nil, err
	}
	if (p.allowed.size == 0 || p.denied.by[everyone] != nil) && !p.routes.anyOpen {
		return nil, errUseless
	}
	return p, nil
}

// Open reports whether a request needs no caller: whether every reading of its
// path is on an open route.
func (p *Policy) Open(r *http.Request) bool {
	return p.routes.open(cmp.Or(r.Method, http.MethodGet), target(r))
}

// Authorize is a [verifier.Authorizer]. Its error names the rule at fault, and
// holds nothing of the request. With a nil request it is [Policy.MayAdmit].
func (p *Policy) Authorize(c verifier.Caller, r *http.Request) (verifier.Permit, error) {
	if r == nil {
		return verifier.Permit{}, p.MayAdmit(c.DID)
	}

	e, err := p.admit(r.Context(), p.lineage, c.DID, cmp.Or(r.Method, http.MethodGet), target(r))
	if err != nil {
		return verifier.Permit{}, err
	}

	return e.level.permit(c.DID), nil
}

// Admit is [Policy.Authorize] without the routes, for an endpoint whose body says
// which route it reaches. Call Authorize too, once that is known.
func (p *Policy) Admit(c verifier.Caller, r *http.Request) (verifier.Permit, error) {
	if r == nil {
		return verifier.Permit{}, p.MayAdmit(c.DID)
	}

	e, err := p.place(r.Context(), p.lineage, c.DID)
	if err != nil {
		return verifier.Permit{}, err
	}

	return e.level.permit(c.DID), nil
}

// MayAdmit is for [verifier.Config.MayAdmit]. It refuses a DID that is denied, or that
// has no level and could inherit none. It fetches nothing.
func (p *Policy) MayAdmit(id did.DID) error {
	_, err := p.place(context.Background(), nil, id)
	if errors.Is(err, errNoLevel) && len(p.predecessors(id, canonical(id))) > 0 {
		return nil
	}

	return err
}

// place returns the pattern that decides who the caller is, if one does. With no
// lineage it fetches nothing.
func (p *Policy) place(ctx context.Context, l *lineage, id did.DID) (*entry, error) {
	if id.IsZero() {
		return nil, errUnsigned
	}
	name := canonical(id)
	if e := p.denied.denial(name); e != nil {
		return e, fmt.Errorf("the DID is denied by %s (line %d)", e.text, e.line)
	}
	e := p.allowed.grant(name)
	if l != nil {
		inherited, err := l.inherit(ctx, id, p.predecessors(id, name))
		if e = cmp.Or(inherited, e); e == nil && err != nil {
			return nil, fmt.Errorf("%w, and %w", errNoLevel, err)
		}
	}
	if e == nil {
		return nil, errNoLevel
	}
	return e, nil
}

func (p *Policy) admit(ctx context.Context, l *lineage, id did.DID, method, target string) (*entry, error) {
	e, err := p.place(ctx, l, id)
	if err != nil {
		return e, err
	}
	matched, err := p.routes.match(make([]*route, 0, 4), method, target)
	if err != nil {
		return e, err
	}
	for _, r := range matched {
		if r != nil && r.needs != nil && e.level.rank > r.needs.rank {
			return e, fmt.Errorf("the route %s (line %d) needs the level %s, and the DID has %s", r, r.line, r.needs.name, e.level.name)
		}
	}
	return e, nil
}

func (p *Policy) level(name string) *level {
	if i := slices.IndexFunc(p.levels, func(l *level) bool { return l.name == name }); i >= 0 {
		return p.levels[i]
	}
	return nil
}

// target prefers what arrived: r.URL has been decoded, and may have been
// rewritten by a router.
func target(r *http.Request) string {
	if r.RequestURI != "" {
		return r.RequestURI
	}
	return r.URL.RequestURI()
}
