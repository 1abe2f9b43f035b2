package anp

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net"
	"strings"

	"github.com/didwba/didwba/internal/document"
)

// maxServerVariables bounds the variables that are filled in for one server.
const maxServerVariables = 20

// An InterfaceDocument is what an [Interface] links to or holds. If both of its lists are nil, the
// document is OpenAPI or of an unknown format.
type InterfaceDocument struct {
	// Title and Description come from the member "info" of OpenAPI and OpenRPC.
	Title       string
	Description string

	// Endpoints is set if the document lists HTTP endpoints.
	Endpoints *EndpointList
	// Methods is set if the document lists JSON-RPC methods.
	Methods *MethodList
}

// An EndpointList is ANP's own short form of an interface document, which is usually in YAML.
type EndpointList struct {
	Title       string
	Description string
	Endpoints   []Endpoint
	// Truncated says that the document has more than [MaxEntries] endpoints.
	Truncated bool
}

// An Endpoint is an HTTP operation that has little more than a name and an address.
type Endpoint struct {
	Name        string
	Summary     string
	Description string
	// Method is the HTTP method, or "" if the document names none.
	Method string
	// URL is absolute, or else empty.
	URL string
	// Parameters are as the document has them. [Schemas.Input] turns them into a JSON Schema.
	Parameters json.RawMessage
	// Effect is "read" or "write". It comes from "x-effect", which is this project's extension.
	Effect string
	// Streams says that the answer may be a stream of server-sent events.
	Streams bool
	// HumanAuthorization says that a person must approve each call.
	HumanAuthorization bool
}

// A MethodList is an OpenRPC document, or a looser list of JSON-RPC methods.
type MethodList struct {
	// HasMarker says that the document names its format as OpenRPC, JSON-RPC or ANP.
	HasMarker bool
	// Servers are where the methods go. They may be relative.
	Servers []string
	// Endpoint is where the methods go if no server can be used. It is absolute, or else empty.
	Endpoint string
	Methods  []Method
	// Truncated says that the document has more than [MaxEntries] methods.
	Truncated bool
}

// A Method is one JSON-RPC method.
type Method struct {
	// Name is empty for an entry that cannot be used. Ref then holds its "$ref", if it has one.
	Name        string
	Ref         string
	Summary     string
	Description string
	// Servers replace those of the list. They may be relative.
	Servers []string
	// Parameters are as the document has them. [Schemas.Input] turns them into a JSON Schema.
	Parameters json.RawMessage
	// ByPosition says that the method takes its parameters only as a list.
	ByPosition bool
	// Effect is "read" or "write". It comes from "x-effect", which is this project's extension.
	Effect string
	// HumanAuthorization says that a person must approve each call.
	HumanAuthorization bool
	// IsPayment says that the method belongs to the AP2 payment protocol.
	IsPayment bool
}

// ReadInterfaceDocument reads a list of endpoints or of methods. It takes JSON, so a document in YAML must
// be converted first. It does not read the operations of OpenAPI.
func ReadInterfaceDocument(raw json.RawMessage, base Base) *InterfaceDocument {
	root := nodeOf(raw)
	info := root.child("info")
	parsed := &InterfaceDocument{Title: info.text("title"), Description: info.text("description")}

	shortForm := root.child("interface")
	if shortForm.has("endpoints") {
		parsed.Endpoints = readEndpointList(shortForm, base)
	}
	if root.has("methods") {
		parsed.Methods = readMethodList(root, base)
	}
	return parsed
}

func readEndpointList(object node, base Base) *EndpointList {
	entries := object.list("endpoints")
	list := &EndpointList{
		Title:       object.text("name", "title"),
		Description: object.text("description"),
		Truncated:   len(entries) > MaxEntries,
	}

	for _, raw := range firstItems(entries, MaxEntries) {
		entry := nodeOf(raw)
		address := entry.link(base, "path", "url")
		list.Endpoints = append(list.Endpoints, readEndpoint(entry, address))
	}
	return list
}

func readEndpoint(object node, address string) Endpoint {
	return Endpoint{
		Name:               object.text("name"),
		Summary:            object.text("summary"),
		Description:        object.text("description"),
		Method:             object.text("method", "httpMethod"),
		URL:                address,
		Parameters:         object.get("parameters", "params", "inputSchema"),
		Effect:             object.text("x-effect"),
		Streams:            object.flag("sseSupport"),
		HumanAuthorization: object.flag("humanAuthorization"),
	}
}

func readMethodList(root node, base Base) *MethodList {
	entries := root.list("methods")
	list := &MethodList{
		HasMarker: root.has("openrpc", "jsonrpc") || root.text("protocolType") == ProtocolType,
		Servers:   serversOf(root),
		Endpoint:  root.link(base, "endpoint"),
		Truncated: len(entries) > MaxEntries,
	}

	for _, raw := range firstItems(entries, MaxEntries) {
		list.Methods = append(list.Methods, readMethod(itemOf(raw, "name")))
	}
	return list
}

func readMethod(object node) Method {
	return Method{
		Name:               object.text("name"),
		Ref:                object.text("$ref"),
		Summary:            object.text("summary"),
		Description:        object.text("description"),
		Servers:            serversOf(object),
		Parameters:         object.get("params", "parameters"),
		ByPosition:         object.text("paramStructure") == "by-position",
		Effect:             object.text("x-effect"),
		HumanAuthorization: object.flag("humanAuthorization", "x-humanAuthorization"),
		IsPayment:          strings.HasPrefix(object.text("x-protocol"), "AP2"),
	}
}

// serversOf returns where JSON-RPC goes, from "servers" or else from "transport".
func serversOf(owner node) []string {
	var servers []string
	for _, raw := range owner.list("servers") {
		servers = append(servers, serverURL(itemOf(raw, "url")))
	}

	transport := owner.child("transport", "x-transport")
	if servers == nil && transport.text("host") != "" {
		return []string{transportURL(transport)}
	}
	return servers
}

// serverURL returns the URL of an OpenRPC server, with each variable replaced by its default.
func serverURL(server node) string {
	address := server.text("url")
	variables := document.Lenient[document.Object](server.get("variables"))

	for _, variable := range firstItems(variables, maxServerVariables) {
		value := nodeOf(variable.Value).literal("default")

		// Without this limit, each replacement could multiply the length of the address.
		if len(address) > MaxURLLength || len(value) > MaxURLLength {
			continue
		}

		placeholder := "{" + variable.Name + "}"
		address = strings.NewReplacer("$"+placeholder, value, placeholder, value).Replace(address)
	}
	return address
}

// transportURL joins the protocol, host, port and path of a "transport".
func transportURL(transport node) string {
	scheme := strings.ToLower(cmp.Or(transport.text("protocol"), "https"))

	host := transport.text("host")
	if port := transport.literal("port"); port != "" {
		host = net.JoinHostPort(host, port)
	}

	return scheme + "://" + host + "/" + strings.TrimPrefix(transport.text("path"), "/")
}

// An RPCError is the error in the response to a JSON-RPC method.
type RPCError struct {
	// Code is text, since not every agent writes a number.
	Code    string
	Message string
	Data    json.RawMessage
}

// ReadRPCError returns the error in a JSON-RPC response, or nil if the response has none. It also takes
// a bare string as the error. An error with no message is given the start of its own JSON as one.
func ReadRPCError(response json.RawMessage) *RPCError {
	raw := nodeOf(response).get("error")
	if raw == nil {
		return nil
	}

	object := itemOf(raw, "message")
	message := object.text("message")
	if message == "" {
		message = fmt.Sprintf("%.500s", raw)
	}

	return &RPCError{Code: object.literal("code"), Message: message, Data: object.get("data")}
}
