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
		if i, ok := indexByID[action.ID]; ok && canMerge(kept[i], action) {
			kept[i] = merge(kept[i], action)
			continue
		}

		originalID := action.ID
		for isTaken(action.ID) {
			repeatsByID[originalID]++
			action.ID = fmt.Sprintf("%s-%d", originalID, repeatsByID[originalID]+1)
		}

		indexByID[action.ID] = len(kept)
		kept = append(kept, action)
	}
	return kept
}

// canMerge reports whether two actions with one id can be offered as one. They cannot if both can be
// called and they go to different places.
func canMerge(first, second client.Action) bool {
	sameTarget := first.Endpoint == second.Endpoint && slices.Equal(first.Aliases, second.Aliases)
	return sameTarget || first.Unavailable != "" || second.Unavailable != ""
}

// merge returns one action in place of two. It prefers one that can be called, and then one that says
// that it writes. The result needs a person's approval if either action does.
func merge(first, second client.Action) client.Action {
	onlySecondWrites := second.Effect == client.Write && first.Effect != client.Write

	merged := first
	if first.Unavailable != "" || (second.Unavailable == "" && onlySecondWrites) {
		merged = second
	}

	merged.NeedsHuman = first.NeedsHuman || second.NeedsHuman
	return merged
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
func effectOf(text string) client.Effect {
	effect := client.Effect(strings.ToLower(text))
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
