// Package policy decides who may call what. A policy has levels of callers, a deny
// list, routes and quotas, and is made from patterns or a YAML file. docs/policy.md
// describes both.
//
// Call [New], and set the Authorize and Open fields of a [verifier.Config] to
// the policy's methods of those names.
package policy

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	"github.com/didwba/didwba/did"
	"github.com/didwba/didwba/verifier"
)

// MaxFileSize is the largest size of [Config.File], in bytes.
const MaxFileSize = 8 << 20

// A Config holds the sources of a policy.
type Config struct {
	// File is a policy in YAML. It may be nil.
	File []byte

	// Allow lists patterns that get the level "default". A pattern is a DID, a prefix
	// that ends in ":*", or "*". The level is the lowest, unless File lists a level of
	// that name. A pattern that File lists too keeps the level it has there.
	Allow []string

	// Quota, unless zero, replaces the file's top-level quota per DID.
	Quota verifier.Rate

	// FollowSuccessors, like the file's follow_successors, gives a caller the level of
	// a listed DID from which a verified chain of successors leads to the caller.
	// Whoever holds the listed DID's binding key and can publish on its path can then
	// pass the level on.
	FollowSuccessors bool

	// Resolver follows those chains. Use the verifier's resolver, so that the two share
	// one cache. The default is a resolver with a zero config.
	Resolver Follower
}

// A Policy never changes once it is made, and is safe for concurrent use.
type Policy struct {
	levels     []*level // highest first
	allowed    index
	denied     index
	routes     routes
	successors *successors // nil unless successors are followed
}

var (
	errUseless = errors.New("the policy admits nobody and opens nothing: " +
		"allow a pattern, give a level some callers, or open a route")
	errUnsigned = errors.New("the request is not signed, and is not to an open route")
	errNoLevel  = errors.New("no level lists the DID")
)

// New compiles a policy. An error in the file's text starts with "line N: ".
func New(config Config) (*Policy, error) {
	hasQuota := config.Quota != verifier.Rate{}
	if hasQuota && (config.Quota.Limit <= 0 || config.Quota.Per <= 0) {
		return nil, fmt.Errorf("the quota %s must have a positive limit and window", config.Quota)
	}

	policy, err := load(config)
	if err != nil {
		return nil, err
	}

	admitsNobody := policy.allowed.size == 0 || policy.denied.byScope[everyone] != nil
	if admitsNobody && !policy.routes.anyOpen {
		return nil, errUseless
	}

	return policy, nil
}

// Open reports whether a request needs no caller. Every path that a server could take the
// request's path for must be on an open route.
func (p *Policy) Open(r *http.Request) bool {
	return p.routes.isOpen(methodOf(r), targetOf(r))
}

// Authorize is a [verifier.Authorizer]. Its error names the rule that refused the caller,
// and quotes nothing from the request. With a nil request it acts as [Policy.MayAdmit].
func (p *Policy) Authorize(caller verifier.Caller, r *http.Request) (verifier.Permit, error) {
	if r == nil {
		return verifier.Permit{}, p.MayAdmit(caller.DID)
	}

	matched, err := p.matchWithSuccessors(r.Context(), caller.DID)
	if err != nil {
		return verifier.Permit{}, err
	}

	if err := p.checkRoutes(matched.level, methodOf(r), targetOf(r)); err != nil {
		return verifier.Permit{}, err
	}

	return matched.level.permit(caller.DID), nil
}

// Admit is [Policy.Authorize] without the routes. It is for an endpoint at which the body
// decides which route a request reaches. Call Authorize too, once the route is known.
func (p *Policy) Admit(caller verifier.Caller, r *http.Request) (verifier.Permit, error) {
	if r == nil {
		return verifier.Permit{}, p.MayAdmit(caller.DID)
	}

	matched, err := p.matchWithSuccessors(r.Context(), caller.DID)
	if err != nil {
		return verifier.Permit{}, err
	}

	return matched.level.permit(caller.DID), nil
}

// MayAdmit is for [verifier.Config.MayAdmit]. It refuses a DID that is denied, or that
// has no level and could inherit none. It fetches nothing.
func (p *Policy) MayAdmit(id did.DID) error {
	_, err := p.match(id)
	if errors.Is(err, errNoLevel) && len(p.predecessors(id)) > 0 {
		return nil
	}

	return err
}

// match returns the pattern that gives a DID its level. For a denied DID it returns the
// pattern of the deny list, together with an error. It fetches nothing.
func (p *Policy) match(id did.DID) (*pattern, error) {
	if id.IsZero() {
		return nil, errUnsigned
	}

	name := canonical(id)
	if denial := p.denied.findDenial(name); denial != nil {
		return denial, fmt.Errorf("the DID is denied by %s (line %d)", denial.text, denial.line)
	}

	grant := p.allowed.findGrant(name)
	if grant == nil {
		return nil, errNoLevel
	}

	return grant, nil
}

// matchWithSuccessors is [Policy.match], except that a pattern which the DID inherits from
// a listed predecessor wins over a wider one. It may fetch documents.
func (p *Policy) matchWithSuccessors(ctx context.Context, id did.DID) (*pattern, error) {
	own, err := p.match(id)
	if err != nil && !errors.Is(err, errNoLevel) {
		return nil, err
	}

	inherited, chainErr := p.inherit(ctx, id)

	switch {
	case inherited != nil:
		return inherited, nil
	case own != nil:
		return own, nil
	case chainErr != nil:
		return nil, fmt.Errorf("%w, and %w", errNoLevel, chainErr)
	default:
		return nil, errNoLevel
	}
}

// checkRoutes returns an error unless a level satisfies every route that a request matches.
func (p *Policy) checkRoutes(held *level, method, target string) error {
	matched, err := p.routes.match(make([]*route, 0, 4), method, target)
	if err != nil {
		return err
	}

	for _, route := range matched {
		if route.needsLevel() && route.needs.outranks(held) {
			return fmt.Errorf("the route %s (line %d) needs the level %s, and the DID has %s",
				route, route.line, route.needs.name, held.name)
		}
	}

	return nil
}

// allow adds a pattern to the allowed ones. It returns the pattern that is in force for the
// key, which is an earlier one if the key is listed twice.
func (p *Policy) allow(key patternKey, listed *pattern) *pattern {
	first := p.allowed.add(key, listed)
	if first == listed && p.successors != nil {
		p.successors.add(key, listed)
	}

	return first
}

// methodOf follows net/http, in which an empty method means GET.
func methodOf(r *http.Request) string {
	if r.Method == "" {
		return http.MethodGet
	}

	return r.Method
}

// targetOf returns the request target as it arrived, if that is known. r.URL has been
// decoded, and a router may have rewritten it.
func targetOf(r *http.Request) string {
	if r.RequestURI != "" {
		return r.RequestURI
	}

	return r.URL.RequestURI()
}
