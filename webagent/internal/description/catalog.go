// Package description writes and serves what an agent says about itself: the description of each protocol, the home
// page, llms.txt and robots.txt. Each reader is shown only the actions of its own level. Call [New].
package description

import (
	"context"
	"encoding/json"
	"math"

	"github.com/maypok86/otter/v2"

	"github.com/didwba/didwba/internal/document"
	"github.com/didwba/didwba/internal/staticpage"
	"github.com/didwba/didwba/internal/wire"
	"github.com/didwba/didwba/protocol/a2a"
	"github.com/didwba/didwba/protocol/anp"
	"github.com/didwba/didwba/protocol/awas"
)

// pageCacheSize bounds the bytes of the cached pages. A policy can have a thousand levels, so a level's page is
// written only when it is asked for.
const pageCacheSize = 128 << 20

// Config describes an agent. Most of its fields are those of webagent.Config.
type Config struct {
	Origin      wire.Origin
	Name        string
	Description string
	Version     string
	Actions     []Action
	// Levels are highest first, and include the Level of each action.
	Levels   []string
	FreeForm string
	Routes   Routes

	// Unauthenticated says that the agent asks for no credentials.
	Unauthenticated bool
	// Static leaves out what needs a running agent.
	Static bool
}

// Routes is webagent.Routes.
type Routes interface {
	OpenAPI(actionIDs []string, note string) json.RawMessage
	AWASRoute(actionID string) (awas.Action, bool)
}

// An Action holds the fields of webagent.Action that descriptions show.
type Action struct {
	ID           string
	Description  string
	ReadOnly     bool
	InputSchema  json.RawMessage
	OutputSchema json.RawMessage
	Level        string
	Hidden       bool
	// Query holds the arguments of an action that can be called with GET and a query. It is nil for any other.
	Query []awas.Parameter
}

// Effect returns the word by which descriptions say whether an action changes anything.
func Effect(readOnly bool) string {
	if readOnly {
		return "read"
	}

	return "write"
}

// A rank orders readers by what they are shown. The lowest level has rank 1, and each level above it one more. A
// reader is shown the actions that need no higher rank than its own.
type rank int

const (
	// publicRank is that of a reader who has no level.
	publicRank rank = 0
	hiddenRank rank = math.MaxInt
)

// A Catalog is an agent's descriptions. It is safe for concurrent use, except for [Catalog.UseSigned].
type Catalog struct {
	config Config
	// needs holds the rank that each action needs, by id.
	needs map[string]rank
	// rankOf holds each level's rank. Levels that are shown the same actions have the same, and so share pages.
	rankOf map[string]rank
	// hasMore is true if some level is shown more than the public.
	hasMore bool

	pages *otter.Cache[pageKey, *staticpage.Page]
	// signed holds the signed copies of public descriptions, by path.
	signed map[string]*staticpage.Page
}

// A pageKey is all that a page's content depends on.
type pageKey struct {
	path string
	rank rank
	// saysMore adds the note that some callers are shown more.
	saysMore bool
	// withV03 adds the members of A2A 0.3 to the card.
	withV03 bool
}

// New returns the catalog of an agent. It writes no page yet.
func New(config Config) *Catalog {
	catalog := &Catalog{
		config: config,
		needs:  map[string]rank{},
		rankOf: map[string]rank{},
		signed: map[string]*staticpage.Page{},
		pages: otter.Must(&otter.Options[pageKey, *staticpage.Page]{
			MaximumWeight: pageCacheSize,
			Weigher:       weighPage,
		}),
	}

	catalog.assignRanks()

	return catalog
}

func weighPage(_ pageKey, page *staticpage.Page) uint32 {
	return uint32(min(len(page.Body), pageCacheSize)) //nolint:gosec // the limit fits
}

// assignRanks fills in needs, rankOf and hasMore.
func (c *Catalog) assignRanks() {
	for i, level := range c.config.Levels {
		c.rankOf[level] = rank(len(c.config.Levels) - i)
	}

	isNeeded := map[rank]bool{publicRank: true}

	for _, action := range c.config.Actions {
		if action.Hidden {
			c.needs[action.ID] = hiddenRank
			continue
		}

		needed := c.rankOf[action.Level]
		c.needs[action.ID] = needed
		isNeeded[needed] = true
		c.hasMore = c.hasMore || needed != publicRank
	}

	// A level at which no action starts is shown the same as the level below it.
	for level, levelRank := range c.rankOf {
		for !isNeeded[levelRank] {
			levelRank--
		}
		c.rankOf[level] = levelRank
	}
}

// HasMore reports whether some level is shown more actions than the public.
func (c *Catalog) HasMore() bool {
	return c.hasMore
}

// Shows reports whether a level is shown an action. An unknown level, such as "", is shown what is public.
func (c *Catalog) Shows(level, actionID string) bool {
	return c.needs[actionID] <= c.rankOf[level]
}

// ShownIDs returns the ids of the actions that a level is shown. It never returns nil.
func (c *Catalog) ShownIDs(level string) []string {
	return c.viewFor(c.rankOf[level]).ids()
}

// Public returns the description at a path, as strangers are shown it.
func (c *Catalog) Public(path string) []byte {
	return c.page(c.publicKey(path)).Body
}

// StaticFiles returns the public descriptions that need no running agent, and the card, by path.
func (c *Catalog) StaticFiles() map[string][]byte {
	files := map[string][]byte{}
	for _, path := range []string{a2a.CardPath, anp.CollectionPath, awas.ManifestPath, anpPath, openAPIPath, llmsPath} {
		files[path] = c.Public(path)
	}

	return files
}

// OversizedPaths returns the paths of the public descriptions that are larger than clients read.
func (c *Catalog) OversizedPaths() []string {
	var paths []string
	for _, path := range descriptionPaths() {
		if len(c.Public(path)) > document.MaxSize {
			paths = append(paths, path)
		}
	}

	return paths
}

func (c *Catalog) publicKey(path string) pageKey {
	return pageKey{path: path, rank: publicRank, saysMore: c.hasMore}
}

// page returns a page from the cache, or writes it.
func (c *Catalog) page(key pageKey) *staticpage.Page {
	write := func(context.Context, pageKey) (*staticpage.Page, error) {
		view := c.viewFor(key.rank)
		view.saysMore = key.saysMore
		view.withV03 = key.withV03

		return view.page(key.path), nil
	}

	// Writing does no I/O, and cannot fail.
	page, _ := c.pages.Get(context.Background(), key, otter.LoaderFunc[pageKey, *staticpage.Page](write))

	return page
}

func (c *Catalog) viewFor(reader rank) view {
	return c.viewOf(func(action *Action) bool { return c.needs[action.ID] <= reader })
}

func (c *Catalog) viewOf(isShown func(*Action) bool) view {
	made := view{config: &c.config}
	for i := range c.config.Actions {
		action := &c.config.Actions[i]
		if isShown(action) {
			made.shown = append(made.shown, action)
		}
	}

	return made
}
