package anp

import (
	"encoding/json"
	"path"
	"strings"
)

// An Interface is one way to call an agent.
type Interface struct {
	// Type is [TypeStructuredInterface], [TypeNaturalLanguageInterface] or a type of the agent's own.
	Type string `json:"type"`
	// Protocol names the format of the interface document, such as "YAML" or "openrpc", or else a
	// protocol such as "HTTP" or "MCP".
	Protocol string `json:"protocol"`
	// URL is the address of the interface document. With the protocol "HTTP" it is the endpoint itself.
	URL         string `json:"url,omitempty"`
	Name        string `json:"name,omitempty"`
	Description string `json:"description"`
	// Content is the interface document itself, in place of a URL. It is an object, or a string that
	// holds JSON or YAML.
	Content json.RawMessage `json:"content,omitempty"`
	// HumanAuthorization says that a person must approve each call.
	HumanAuthorization bool `json:"humanAuthorization,omitempty"`

	// Only [ReadDescription] sets the remaining fields.

	// Kind says where the interface's operations are described.
	Kind InterfaceKind `json:"-"`
	// Endpoint is the one operation of an interface of [KindEndpoint], and is otherwise nil.
	Endpoint *Endpoint `json:"-"`
	// WrittenURL is the URL as the description has it, which may have another scheme than http or https.
	WrittenURL string `json:"-"`
}

// An InterfaceKind says where the operations of an [Interface] are described.
type InterfaceKind int

const (
	// KindLinked means that they are in the document at [Interface.URL].
	KindLinked InterfaceKind = iota
	// KindInline means that they are in [Interface.Content].
	KindInline
	// KindEndpoint means that the interface is itself one operation, [Interface.Endpoint].
	KindEndpoint
	// KindOtherProtocol means that the interface speaks another protocol, such as MCP, so that ANP does
	// not describe its operations.
	KindOtherProtocol
)

// LinksToFile reports whether the URL ends like the name of a JSON or YAML file. Such a URL is taken
// for a document, and not for an endpoint.
func (i Interface) LinksToFile() bool {
	address, _, _ := strings.Cut(strings.ToLower(i.URL), "?")
	extension := path.Ext(address)

	return extension == ".json" || extension == ".yaml" || extension == ".yml"
}

func readInterface(raw json.RawMessage, base Base) Interface {
	object := itemOf(raw, "url")
	parsed := Interface{
		Type:               object.text("type"),
		Protocol:           object.text("protocol"),
		URL:                object.link(base, "url", "endpoint", "id"),
		Name:               object.text("name"),
		Description:        object.text("description"),
		Content:            object.get("content"),
		HumanAuthorization: object.flag("humanAuthorization"),
		WrittenURL:         object.text("url"),
	}
	if object.hasType(TypeNaturalLanguageInterface) {
		parsed.Type = TypeNaturalLanguageInterface
	}

	parsed.Kind = kindOf(parsed, object)
	if parsed.Kind == KindEndpoint {
		parsed.Endpoint = new(readEndpoint(object, parsed.URL))
	}
	return parsed
}

func kindOf(parsed Interface, object node) InterfaceKind {
	isHTTP := false
	switch protocolName(parsed.Protocol) {
	case "mcp", "webrtc", "a2a", "grpc", "websocket", "ws", "wss", "graphql":
		return KindOtherProtocol
	case "http", "https", "rest":
		isHTTP = true
	}

	if parsed.Content != nil {
		return KindInline
	}

	// Some descriptions give the protocol "HTTP" to what is only a link to an interface document.
	describesOperation := object.has("method", "name") || !parsed.LinksToFile()
	if isHTTP && describesOperation {
		return KindEndpoint
	}
	return KindLinked
}

// protocolName returns the first word of a value such as "HTTP/1.1" or "MCP 2025", in lower case.
func protocolName(protocol string) string {
	words := strings.FieldsFunc(protocol, func(r rune) bool { return strings.ContainsRune(" /+-", r) })
	if len(words) == 0 {
		return ""
	}
	return strings.ToLower(words[0])
}
