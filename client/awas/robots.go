package awas

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/didwba/didwba/client"
	"github.com/didwba/didwba/internal/robots"
	"github.com/didwba/didwba/internal/wire"
	"github.com/didwba/didwba/protocol/awas"
)

// robotsRules are a site's robots.txt, or the reason why it is not known.
type robotsRules struct {
	// file is empty if the site has none.
	file *robots.File
	// askedOrigin is where the file was asked for. The rules bind that origin and the origin of url.
	askedOrigin wire.Origin
	url         *url.URL
	provenance  client.Provenance
	// err is set if the site may have a file that could not be fetched.
	err error
}

// fetchRobots fetches the robots.txt of the origin of base. As RFC 9309 says, a file that is absent or
// refused forbids nothing, and one that is unreachable forbids everything.
func fetchRobots(ctx context.Context, visit *client.Visit, base *url.URL) robotsRules {
	rules := robotsRules{file: &robots.File{}, askedOrigin: wire.OriginOf(base), url: onOrigin(base, "/robots.txt")}

	doc, err := visit.Get(ctx, rules.url.String(), nil)
	if err != nil {
		if !isAbsentOrRefused(err) {
			rules.err = err
		}
		return rules
	}
	if doc.HTML { // The site answers every path with a page.
		return rules
	}

	rules.file = robots.Parse(doc.Text)
	rules.provenance = doc.Provenance

	// A redirect to another robots.txt means that the whole site has moved, for example to www.
	if doc.URL.Path == rules.url.Path {
		rules.url = doc.URL
	}
	return rules
}

func isAbsentOrRefused(err error) bool {
	if errors.Is(err, client.ErrAbsent) {
		return true
	}

	refusal, ok := errors.AsType[*client.Error](err)
	return ok && refusal.Status < http.StatusInternalServerError
}

// forbids returns the reason why we may not request a URL, or "" if we may.
func (r robotsRules) forbids(address string) string {
	target, err := wire.ParseTarget(strings.ReplaceAll(address, " ", "%20"))
	if err != nil {
		return ""
	}

	isBound := target.Origin == wire.OriginOf(r.url) || target.Origin == r.askedOrigin
	switch {
	case !isBound:
		return ""
	case r.err != nil:
		return "the site's robots.txt could not be read, which forbids everything for now"
	case !r.file.Allows(userAgent, target.URI):
		return "the site's robots.txt disallows its path"
	default:
		return ""
	}
}

// actionLists are the lists in which a site's robots.txt and page say which actions agents may run.
type actionLists struct {
	allowed       actionList
	restricted    actionList
	humanVerified actionList
}

// An actionList holds ids of actions, types of actions, or words within an id, since the standard does
// not say which. Each item is in the form that [spacedWords] returns.
type actionList []string

// anyAction is the item that matches every action, since every result of [spacedWords] holds a space.
const anyAction = " "

func (s *site) actionLists() actionLists {
	fromRobots := s.robots.file.Hints
	fromPage := s.page.hints

	return actionLists{
		allowed:       newActionList(fromRobots.Allowed, fromPage.Allowed),
		restricted:    newActionList(fromRobots.Restricted, fromPage.Restricted),
		humanVerified: newActionList(fromRobots.HumanVerified, fromPage.HumanVerified),
	}
}

func newActionList(sources ...[]string) actionList {
	var list actionList

	for _, items := range sources {
		for _, item := range items[:min(len(items), awas.MaxActions)] {
			if isOneOf(item, "*", "all") {
				list = append(list, anyAction)
				continue
			}

			words := spacedWords(item)
			if strings.TrimSpace(words) != "" {
				list = append(list, words)
			}
		}
	}
	return list
}

// matches takes an action's id and type in the form that [spacedWords] returns.
func (l actionList) matches(id, actionType string) bool {
	return slices.ContainsFunc(l, func(item string) bool { return item == actionType || strings.Contains(id, item) })
}

// restrict makes an action unavailable, or makes it need a person's approval, as the lists ask.
func (l actionLists) restrict(action *client.Action, actionType string) {
	id := spacedWords(action.ID)
	actionType = spacedWords(actionType)

	// An action that is allowed by its exact id is restricted only by its exact id.
	isExempt := slices.Contains(l.allowed, id) && !slices.Contains(l.restricted, id)

	switch {
	case l.restricted.matches(id, actionType) && !isExempt:
		const reason = "the site lists it among the actions that are restricted for agents"
		action.Unavailable = cmp.Or(action.Unavailable, reason)

	case l.humanVerified.matches(id, actionType):
		action.NeedsHuman = true

	case len(l.allowed) > 0 && !l.allowed.matches(id, actionType):
		action.NeedsHuman = true
		action.Notes = append(action.Notes, "It is not among the actions that the site allows agents.")
	}
}

// wordBreak matches where one word of a name ends: at a capital letter, or at punctuation.
var wordBreak = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`([a-z0-9])([A-Z])|[^\pL\pN]+`)
})

// spacedWords turns addToCart, add-to-cart and add_to_cart into " add to cart ". The outer spaces make
// a search for one result within another match only whole words.
func spacedWords(name string) string {
	words := wordBreak().ReplaceAllString(name, "$1 $2")
	return " " + strings.ToLower(strings.TrimSpace(words)) + " "
}
