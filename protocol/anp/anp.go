// Package anp defines the documents of the Agent Network Protocol, for the site that serves them and
// for the caller that reads them. It does no I/O. To call an agent, use package
// [github.com/didwba/didwba/client/anp].
//
// A site's [Collection] links to each agent's [Description], which links to the documents of the
// agent's interfaces. A server encodes the first two as JSON. A caller follows the links with
// [ReadCollection], [ReadDescription] and [ReadInterfaceDocument], and then gets the JSON Schema of each
// operation's arguments from [Schemas].
//
// The protocol has two forms of its documents: JSON-LD, with names such as "ad:interfaces", and plain
// JSON. The Read functions take both, and the spellings of the known SDKs. They never fail: what they
// cannot use is left out, and text that is not JSON gives an empty result.
package anp

// CollectionPath is where a site lists its agents.
const CollectionPath = "/.well-known/agent-descriptions"

// The values of [Description.ProtocolType] and [Description.ProtocolVersion], which mark the plain form.
const (
	ProtocolType    = "ANP"
	ProtocolVersion = "1.0.0"
)

// The values of the Type fields.
const (
	// TypeCollection is the type of a [Collection].
	TypeCollection = "CollectionPage"
	// TypeDescription is the type of a [Description].
	TypeDescription = "AgentDescription"
	// TypeItem is the type of a collection's items: TypeDescription as a JSON-LD term.
	TypeItem = "ad:AgentDescription"

	// TypeStructuredInterface is the type of an [Interface] that takes typed arguments.
	TypeStructuredInterface = "StructuredInterface"
	// TypeNaturalLanguageInterface is the type of an [Interface] that takes requests in plain words.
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

// A Base resolves the links of the document that is being read, against that document's URL. Each Read
// function that takes a Base needs one. A [*github.com/didwba/didwba/client.Document] is a Base.
type Base interface {
	// Resolve returns a link as an absolute http or https URL, or "" if it is neither.
	Resolve(link string) string
}
