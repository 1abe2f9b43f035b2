package awas

import (
	"cmp"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/didwba/didwba/client"
	"github.com/didwba/didwba/internal/robots"
	"github.com/didwba/didwba/internal/wire"
)

// action takes the items of the site's lists for ids, types, or words within an id.
func (s *site) action(e *entry, limits, lists robots.Hints) client.Action {
	if e.Method = strings.ToUpper(strings.TrimSpace(e.Method)); e.Method == "" && e.claimsToRead() {
		e.Method = http.MethodGet
	}
	r := &runner{site: s, entry: e, effect: e.effect(), limits: limits}
	r.own.Limit(e.rate())
	if origin(e.PreviewURL) == origin(e.Endpoint) && e.PreviewURL != e.Endpoint && r.effect != client.Read {
		r.previewURL = e.PreviewURL
	}
	a := client.Action{
		ID: e.ID, Description: cmp.Or(e.Description, e.Name), Effect: r.effect,
		InputSchema: e.InputSchema, Unavailable: r.obstacle(), Notes: r.notes(), Runner: r,
	}
	if origin(e.Endpoint) != "" && len(e.Endpoint) <= maxURLLength {
		a.Endpoint = e.Endpoint
	}
	id, kind := words(e.ID), words(e.Type)
	listed := func(list []string) bool {
		return slices.ContainsFunc(list, func(item string) bool { return item == kind || strings.Contains(id, item) })
	}
	switch {
	case listed(lists.Restricted) && (!slices.Contains(lists.Allowed, id) || slices.Contains(lists.Restricted, id)):
		a.Unavailable = cmp.Or(a.Unavailable, "the site lists it among the actions that are restricted for agents")
	case listed(lists.HumanVerified):
		a.NeedsHuman = true
	case len(lists.Allowed) > 0 && !listed(lists.Allowed):
		a.NeedsHuman, a.Notes = true, append(a.Notes, "It is not among the actions that the site allows agents.")
	}
	return a
}

// origin is "" for anything but an http or https URL.
func origin(address string) string {
	address, _, _ = strings.Cut(address, " ") // a site's path may be unescaped
	if target, err := wire.ParseTarget(address); err == nil {
		return target.Origin.String()
	}
	return ""
}

func (e *entry) claimsToRead() bool {
	return among(e.Intent, "read") || among(e.Type, "search", "filter", "data_retrieval")
}

// effect believes any claim to write, and a claim to read only of a GET.
func (e *entry) effect() client.Effect {
	changes := slices.ContainsFunc(e.SideEffect, func(w word) bool { return !among(w, "safe", "false", "none", "") })
	switch {
	case changes || among(e.Intent, "write", "delete", "execute") || among(e.Type, "state_change"):
		return client.Write
	case e.Method == "":
		return client.Unknown
	case !among(e.Method, "get", "head", "navigate"):
		return client.Write
	case e.claimsToRead() || e.SideEffect != nil || e.Type == "" && !e.onPage:
		return client.Read
	}
	return client.Unknown // such as a link that adds to a wish list
}

func (e *entry) rate() robots.Rate {
	hint := e.RateLimitHint
	return robots.ParseRate(string(cmp.Or(hint.word, hint.is.Requests+"/"+hint.is.Window)))
}

var wordBreak = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`([a-z0-9])([A-Z])|[^\pL\pN]+`)
})

// words gives addToCart, add-to-cart and add_to_cart as " add to cart ".
func words(name string) string {
	return " " + strings.ToLower(strings.TrimSpace(wordBreak().ReplaceAllString(name, "$1 $2"))) + " "
}

// lists returns the action lists of robots.txt and of the page, as [words].
func (s *site) lists() robots.Hints {
	join := func(a, b []string) (list []string) {
		for _, item := range slices.Concat(a[:min(len(a), maxActions)], b[:min(len(b), maxActions)]) {
			if among(item, "*", "all") {
				list = append(list, " ") // which every id holds
			} else if item = words(item); strings.TrimSpace(item) != "" {
				list = append(list, item)
			}
		}
		return list
	}
	a, b := &s.rules.Hints, &s.page.hints
	return robots.Hints{Allowed: join(a.Allowed, b.Allowed), Restricted: join(a.Restricted, b.Restricted), HumanVerified: join(a.HumanVerified, b.HumanVerified)}
}

// level is the higher of the manifest's and the action's, or 0.
func (r *runner) level() (level int) {
	for _, w := range []word{r.manifest.ConformanceLevel, r.ConformanceLevel} {
		n, _ := strconv.Atoi(strings.TrimLeft(string(w), "Ll"))
		level = max(level, n)
	}
	return level
}

func (r *runner) obstacle() string {
	switch {
	case r.fault != nil:
		return "its inputs cannot be read: " + r.fault.Error()
	case r.Method == "NAVIGATE":
		return "it is a link for a browser"
	case r.ambiguous:
		return "the page has it several times, with different endpoints"
	case r.onPage && r.Endpoint == "":
		return "the page gives it no endpoint, so it needs a browser"
	case origin(r.Endpoint) == "" || len(r.Endpoint) > maxURLLength:
		return "it has no http or https endpoint"
	case r.Method == "":
		return "it names no method"
	case !among(r.Method, "get", "head", "post", "put", "patch", "delete"):
		return fmt.Sprintf("the method %.20q is not supported", r.Method)
	case r.level() > 3:
		return fmt.Sprintf("it is of level L%d, and this client implements %s", r.level(), ConformanceLevel)
	}
	return r.rules.forbid(r.Endpoint)
}

// forbid returns why a URL is not for us, or "". The rules bind only their own origin.
func (r rules) forbid(address string) string {
	target, err := wire.ParseTarget(strings.ReplaceAll(address, " ", "%20"))
	switch {
	case err != nil || target.Origin != wire.OriginOf(r.url) && target.Origin != r.asked:
	case r.err != nil:
		return "the site's robots.txt could not be read, which forbids everything for now"
	case !r.Allows(product, target.URI):
		return "the site's robots.txt disallows its path"
	}
	return ""
}

// limits returns all that bind the whole site, so the strictest decides.
func (s *site) limits() (limits robots.Hints) {
	stated := s.manifest.RateLimits.is
	for _, rate := range slices.Concat([]robots.Rate{
		{Requests: stated.BurstLimit, Window: robots.BurstWindow}, {Requests: stated.RequestsPerMinute, Window: time.Minute},
		{Requests: stated.RequestsPerHour, Window: time.Hour}, {Requests: stated.RequestsPerDay, Window: 24 * time.Hour},
	}, s.rules.Hints.Rates, s.page.hints.Rates) {
		limits.Limit(rate)
	}
	for _, n := range []int{stated.ConcurrentRequests, s.rules.Hints.Concurrent, s.page.hints.Concurrent} {
		limits.LimitConcurrent(n)
	}
	return limits
}
