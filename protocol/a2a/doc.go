// Package a2a defines the documents and messages of the Agent2Agent protocol, versions 1.0 and 0.3,
// for both ends of a call. It does no I/O. To call an agent, use package
// [github.com/didwba/didwba/client/a2a].
//
// An agent describes itself in a [Card]. Messages and tasks are spelled differently in each version
// and binding, so the methods of a [Dialect] write and read them. Writing keeps to the one dialect.
// Reading goes by the shape of the JSON, and so takes the other dialects too.
//
// # Calling
//
// Give the agent's card to [ReadCard], and choose one of its interfaces. Write a [Request] with
// [Dialect.WriteParams]. Send it under its [Dialect.MethodName] over JSON-RPC, or to its [Dialect.Route] over
// HTTP+JSON. Check the response with [FindError], and then read the result with the function that the
// [Method] names.
//
// # Serving
//
// Encode a [Card] as JSON, and serve it at [CardPath]. Find a request's dialect with [DialectOf], decode
// its [SendParams], and answer with [Dialect.WriteReply] or [Dialect.WriteTask].
package a2a
