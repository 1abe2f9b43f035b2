// Package jsonrpc holds the envelope of JSON-RPC 2.0, for callers and servers alike. It does no I/O.
//
// A caller encodes the result of [NewRequest]. A server decodes a [Request], and answers with
// [Success] or [Failure].
package jsonrpc

import (
	"encoding/json"

	"github.com/didwba/didwba/internal/document"
)

// Version is the value of every envelope's "jsonrpc" member.
const Version = "2.0"

// The error codes that JSON-RPC itself defines.
const (
	CodeParseError     = -32700
	CodeInvalidRequest = -32600
	CodeMethodNotFound = -32601
	CodeInvalidParams  = -32602
	CodeInternalError  = -32603
)

// A Request calls one method, whose parameters are of the type P.
type Request[P any] struct {
	JSONRPC string          `json:"jsonrpc"`
	ID      json.RawMessage `json:"id"`
	Method  string          `json:"method"`
	Params  P               `json:"params"`
}

// NewRequest returns a request whose id is a string.
func NewRequest[P any](id, method string, params P) Request[P] {
	return Request[P]{JSONRPC: Version, ID: document.Quote(id), Method: method, Params: params}
}

// Valid reports whether the request is of version 2.0 and names a method.
func (r Request[P]) Valid() bool {
	return r.JSONRPC == Version && r.Method != ""
}

// A Response has either a Result or an Error. An ID of nil is written as null.
type Response struct {
	JSONRPC string          `json:"jsonrpc"`
	ID      json.RawMessage `json:"id"`
	Result  json.RawMessage `json:"result,omitempty"`
	Error   *Error          `json:"error,omitempty"`
}

// An Error says why a request has no result.
type Error struct {
	Code    int             `json:"code"`
	Message string          `json:"message"`
	Data    json.RawMessage `json:"data,omitempty"`
}

// Success returns the response that gives a result to the request with that id.
func Success(id, result json.RawMessage) Response {
	return Response{JSONRPC: Version, ID: id, Result: result}
}

// Failure returns the response that refuses the request with that id. The id is nil if the
// request could not be read.
func Failure(id json.RawMessage, failure *Error) Response {
	return Response{JSONRPC: Version, ID: id, Error: failure}
}

// ReadResponse reads valid JSON as a response, and leaves out each member of the wrong type.
func ReadResponse(raw json.RawMessage) Response {
	return document.Lenient[Response](raw)
}
