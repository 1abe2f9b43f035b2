// Package anp defines the documents of the Agent Network Protocol, for the site that serves them and
// for the caller that reads them. It does no I/O.
//
// A site's [Collection] links to each agent's [Description], which links to the documents of the
// agent's interfaces. A server encodes these types as JSON. A caller uses the Read functions, which
// take both the JSON-LD form and the plain form, and the spellings of the known SDKs.
package anp

// CollectionPath is where a site lists its agents.
const CollectionPath = "/.well-known/agent-descriptions"

// The markers of a [Description] in the plain form.
const (
	ProtocolType    = "ANP"
	ProtocolVersion = "1.0.0"
)

// The types of the documents and of their parts.
const (
	TypeCollection  = "CollectionPage"
	TypeDescription = "AgentDescription"
	// TypeItem is the type of a collection's items: TypeDescription as a JSON-LD term.
	TypeItem = "ad:AgentDescription"

	TypeStructuredInterface      = "StructuredInterface"
	TypeNaturalLanguageInterface = "NaturalLanguageInterface"
)

// These bound what the Read functions keep of one document.
const (
	// MaxURLLength is the length of the longest link that is used.
	MaxURLLength = 2048
	// MaxInterfaces bounds the interfaces of a description.
	MaxInterfaces = 1000
	// MaxEntries bounds the items of a collection's page, and the endpoints or methods of an interface.
	MaxEntries = 10_000
)

// A Base is the document that is being read, against which its links are resolved.
type Base interface {
	// Resolve returns a link as an absolute http or https URL, or "" if it is neither.
	Resolve(link string) string
}
