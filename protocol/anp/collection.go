package anp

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
