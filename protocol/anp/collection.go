package anp

import "encoding/json"

// A Collection is one page of a site's list of agents.
type Collection struct {
	// Context is the JSON-LD context. A server sets it to [CollectionContext].
	Context map[string]string `json:"@context"`
	// Type is [TypeCollection].
	Type string `json:"@type"`
	// URL is the address of this page.
	URL         string `json:"url"`
	Description string `json:"description,omitempty"`
	Items       []Item `json:"items"`
	// Next is the address of the following page. It is empty on the last page.
	Next string `json:"next,omitempty"`
}

// An Item names one agent, and links to its [Description].
type Item struct {
	// Type is [TypeItem].
	Type string `json:"@type"`
	Name string `json:"name"`
	// URL is the address of the agent's description.
	URL         string `json:"@id"`
	Description string `json:"description,omitempty"`
}

// CollectionContext returns the JSON-LD context of a collection.
func CollectionContext() map[string]string {
	return map[string]string{
		"@vocab": "https://schema.org/",
		"ad":     "https://agent-network-protocol.com/ad#",
	}
}

// IsCollection reports whether a document of unknown kind says that it is a collection.
func IsCollection(raw json.RawMessage) bool {
	root := nodeOf(raw)
	if root.hasType(TypeCollection) && root.has("items") {
		return true
	}

	items := root.list("items")
	return len(items) > 0 && nodeOf(items[0]).hasType(TypeDescription)
}

// MayBeCollection is like [IsCollection], but is content with either the type or a list of items. It is
// for the document at [CollectionPath], where a collection is expected.
func MayBeCollection(raw json.RawMessage) bool {
	root := nodeOf(raw)
	return root.has("items") || root.hasType(TypeCollection)
}

// MayBeNextPage reports whether the document at a page's [Collection.Next] continues the collection: it
// must have items, or a further page.
func MayBeNextPage(raw json.RawMessage) bool {
	return nodeOf(raw).has("items", "next")
}

// ReadCollection reads one page of a collection, up to [MaxEntries] items. Each URL in the result
// is absolute, or else empty. The JSON-LD context is not read.
func ReadCollection(raw json.RawMessage, base Base) *Collection {
	root := nodeOf(raw)
	collection := &Collection{
		Type:        root.text("type"),
		URL:         root.link(base, "url"),
		Description: root.text("description"),
		Next:        root.link(base, "next"),
	}
	if collection.Next == "" {
		collection.Next = root.child("next").link(base, "id", "url")
	}

	for _, rawItem := range firstItems(root.list("items"), MaxEntries) {
		item := itemOf(rawItem, "url")
		collection.Items = append(collection.Items, Item{
			Type:        item.text("type"),
			Name:        item.text("name"),
			URL:         item.link(base, "id", "url"),
			Description: item.text("description"),
		})
	}

	return collection
}
