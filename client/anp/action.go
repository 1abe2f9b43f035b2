package anp

import (
	"cmp"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/didwba/didwba/client"
	"github.com/didwba/didwba/internal/wire"
	"github.com/didwba/didwba/protocol/anp"
)

// withDistinctIDs gives each action an id of its own. An action that several interfaces offer is kept
// once, and different actions with one id are numbered: "search", "search-2".
func withDistinctIDs(actions []client.Action) []client.Action {
	var kept []client.Action
	indexByID := map[string]int{}
	repeatsByID := map[string]int{}

	isTaken := func(id string) bool {
		_, ok := indexByID[id]
		return ok
	}

	for _, action := range actions {
		if i, ok := indexByID[action.ID]; ok && merge(&kept[i], &action) {
			continue
		}

		writtenID := action.ID
		for isTaken(action.ID) {
			repeatsByID[writtenID]++
			action.ID = fmt.Sprintf("%s-%d", writtenID, repeatsByID[writtenID]+1)
		}

		indexByID[action.ID] = len(kept)
		kept = append(kept, action)
	}
	return kept
}

// merge combines two actions that have one id into kept, and reports whether it could. Two actions
// cannot be combined if both can be called and they go to different places.
//
// The combined action can be called if either can, and has the most caution that either asks for.
func merge(kept, other *client.Action) bool {
	sameTarget := other.Endpoint == kept.Endpoint && slices.Equal(other.Aliases, kept.Aliases)
	bothAvailable := kept.Unavailable == "" && other.Unavailable == ""
	if bothAvailable && !sameTarget {
		return false
	}

	needsHuman := kept.NeedsHuman || other.NeedsHuman
	onlyOtherWrites := other.Effect == client.Write && kept.Effect != client.Write
	if kept.Unavailable != "" || (bothAvailable && onlyOtherWrites) {
		*kept = *other
	}

	kept.NeedsHuman = needsHuman
	return true
}

// chooseServer returns the first server that is on the document's origin, or else the first that is an
// http or https URL, or else "".
func chooseServer(doc *client.Document, servers []string) string {
	var first string

	for _, server := range servers {
		address := doc.Resolve(server)
		if len(address) > anp.MaxURLLength {
			continue
		}
		if sameOrigin(doc, address) {
			return address
		}
		if first == "" {
			first = address
		}
	}
	return first
}

func sameOrigin(doc *client.Document, address string) bool {
	parsed, err := url.Parse(address)
	return err == nil && wire.OriginOf(parsed) == wire.OriginOf(doc.URL)
}

// effectOf reads the value of "x-effect".
func effectOf(written string) client.Effect {
	effect := client.Effect(strings.ToLower(written))
	if effect != client.Read && effect != client.Write {
		return client.Unknown
	}
	return effect
}

// joinDescription keeps both texts of an operation, since a summary may be a sentence or only a name.
func joinDescription(summary, description string) string {
	summary = strings.TrimSpace(summary)
	description = strings.TrimSpace(description)

	if description == "" || strings.Contains(description, summary) {
		return cmp.Or(description, summary)
	}
	return strings.TrimRight(summary, ".。") + ": " + description
}
