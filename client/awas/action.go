package awas

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/didwba/didwba/client"
	"github.com/didwba/didwba/internal/robots"
	"github.com/didwba/didwba/protocol/awas"
)

const (
	// supportedLevel is the highest conformance level whose actions are run.
	supportedLevel = 3
	// idempotencyLevel is the conformance level from which every write gets an idempotency key.
	idempotencyLevel = 3
)

// methodNavigate is what some manifests give as the method of a link for a browser.
const methodNavigate = "NAVIGATE"

// A runner previews and runs one action.
type runner struct {
	site   *site
	entry  *actionEntry
	effect client.Effect
	// previewURL is empty if the action has no preview that is safe to use.
	previewURL string

	siteLimits   robots.Hints
	actionLimits robots.Hints
}

func newRunner(owner *site, entry *actionEntry, siteLimits robots.Hints) *runner {
	r := &runner{site: owner, entry: entry, effect: entry.effect(), siteLimits: siteLimits}
	r.actionLimits.Limit(robots.ParseRate(entry.RateLimitHint))

	// A preview at the endpoint itself would run the action, and one on another origin would leak
	// the arguments before anyone has approved the call.
	sameOrigin := originOf(entry.PreviewURL) == originOf(entry.Endpoint)
	if sameOrigin && entry.PreviewURL != entry.Endpoint && r.effect != client.Read {
		r.previewURL = entry.PreviewURL
	}

	return r
}

// action returns the action that r runs.
func (r *runner) action() client.Action {
	action := client.Action{
		ID:          r.entry.ID,
		Description: cmp.Or(r.entry.Description, r.entry.Name),
		Effect:      r.effect,
		InputSchema: r.entry.InputSchema,
		Unavailable: r.whyUnavailable(),
		Notes:       r.notes(),
		Runner:      r,
		Provenance:  r.site.manifest.provenance,
	}
	if r.entry.onPage {
		action.Provenance = r.site.page.provenance
	}
	if r.entry.hasUsableEndpoint() {
		action.Endpoint = r.entry.Endpoint
	}
	return action
}

// normalizeMethod puts the method in upper case. An action that names no method and claims to read is a GET.
func (e *actionEntry) normalizeMethod() {
	e.Method = strings.ToUpper(strings.TrimSpace(e.Method))
	if e.Method == "" && e.claimsToRead() {
		e.Method = http.MethodGet
	}
}

func (e *actionEntry) hasUsableEndpoint() bool {
	return originOf(e.Endpoint) != "" && len(e.Endpoint) <= maxURLLength
}

func (e *actionEntry) claimsToRead() bool {
	return isOneOf(e.Intent, "read") || isOneOf(e.Type, "search", "filter", "data_retrieval")
}

func (e *actionEntry) claimsToWrite() bool {
	hasSideEffect := slices.ContainsFunc(e.SideEffect, func(effect string) bool {
		return !isOneOf(effect, awas.Safe, "false", "none", "")
	})

	return hasSideEffect || isOneOf(e.Intent, "write", "delete", "execute") || isOneOf(e.Type, "state_change")
}

// effect believes any claim to write, but a claim to read only of a method such as GET.
func (e *actionEntry) effect() client.Effect {
	if e.claimsToWrite() {
		return client.Write
	}

	if e.Method == "" {
		return client.Unknown
	}
	if !isOneOf(e.Method, "get", "head", "navigate") {
		return client.Write
	}

	claimsNoSideEffect := e.SideEffect != nil
	isPlainManifestEntry := e.Type == "" && !e.onPage
	if e.claimsToRead() || claimsNoSideEffect || isPlainManifestEntry {
		return client.Read
	}

	// Any other GET may write, as a link that adds a product to a basket does.
	return client.Unknown
}

// level returns the higher of the manifest's and the action's conformance levels, or 0 if neither has one.
func (r *runner) level() int {
	return max(0, parseLevel(r.site.manifest.ConformanceLevel), parseLevel(r.entry.ConformanceLevel))
}

// parseLevel reads "L2" or "2", and returns 0 for a text with no number.
func parseLevel(text string) int {
	level, _ := strconv.Atoi(strings.TrimLeft(text, "Ll"))
	return level
}

// whyUnavailable returns the reason why the action cannot be called, or "" if it can.
func (r *runner) whyUnavailable() string {
	entry := r.entry

	switch {
	case entry.schemaErr != nil:
		return "its inputs cannot be read: " + entry.schemaErr.Error()
	case entry.Method == methodNavigate:
		return "it is a link for a browser"
	case entry.ambiguous:
		return "the page has it several times, with different endpoints"
	case entry.onPage && entry.Endpoint == "":
		return "the page gives it no endpoint, so it needs a browser"
	case !entry.hasUsableEndpoint():
		return "it has no http or https endpoint"
	case entry.Method == "":
		return "it names no method"
	case !isOneOf(entry.Method, "get", "head", "post", "put", "patch", "delete"):
		return fmt.Sprintf("the method %.20q is not supported", entry.Method)
	case r.level() > supportedLevel:
		return fmt.Sprintf("it is of level L%d, and this client implements L%d", r.level(), supportedLevel)
	default:
		return r.site.robots.forbids(entry.Endpoint)
	}
}

// rateLimits returns the limits of the manifest, robots.txt and the page together, so that the
// strictest decides.
func (s *site) rateLimits() robots.Hints {
	stated := s.manifest.RateLimits

	var limits robots.Hints
	limits.Limit(robots.Rate{Requests: stated.BurstLimit, Window: robots.BurstWindow})
	limits.Limit(robots.Rate{Requests: stated.RequestsPerMinute, Window: time.Minute})
	limits.Limit(robots.Rate{Requests: stated.RequestsPerHour, Window: time.Hour})
	limits.Limit(robots.Rate{Requests: stated.RequestsPerDay, Window: 24 * time.Hour})
	limits.LimitConcurrent(stated.ConcurrentRequests)

	for _, hints := range []robots.Hints{s.robots.file.Hints, s.page.hints} {
		for _, rate := range hints.Rates {
			limits.Limit(rate)
		}
		limits.LimitConcurrent(hints.Concurrent)
	}

	return limits
}
