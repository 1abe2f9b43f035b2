package native

import "encoding/json"

const (
	// SearchOperation is the only operation of a [Query] that the protocol itself names.
	SearchOperation = "products.search"
	// MaxQueryLimit is the largest [Query.Limit].
	MaxQueryLimit = 100
)

// A Query is a search. Its operations and filters are the site's own.
type Query struct {
	// Operation names the search, such as [SearchOperation].
	Operation string `json:"operation"`
	// Filter has a JSON value for each condition.
	Filter map[string]json.RawMessage `json:"filter,omitempty"`
	// Limit is the most items to return, up to [MaxQueryLimit]. With 0 the site chooses.
	Limit int `json:"limit,omitempty"`
}

// Matches are the answer to a [Query]. There is no way to ask for a next page.
type Matches struct {
	// Items are the first matches, in a shape of the site's own.
	Items []json.RawMessage `json:"items"`
	// Total counts all matches, also those past the limit.
	Total int `json:"total"`
	// Raw is the answer as it was received.
	Raw json.RawMessage `json:"-"`
}

const (
	// NLWebVersion is the version of NLWeb that an [AskRequest] follows.
	NLWebVersion = "0.55"
	// ResponseAnswer is the [AskResponseMeta.ResponseType] of a question that was answered.
	ResponseAnswer = "answer"
)

// An AskRequest is a question in plain words, in the format of NLWeb.
type AskRequest struct {
	Query Question       `json:"query"`
	Meta  AskRequestMeta `json:"meta"`
}

// A Question holds the words of an [AskRequest].
type Question struct {
	Text string `json:"text"`
}

// AskRequestMeta describes an [AskRequest].
type AskRequestMeta struct {
	// Version is [NLWebVersion].
	Version string `json:"version"`
}

// An AskResponse is the answer to an [AskRequest]. A failure comes with HTTP status 200 too.
type AskResponse struct {
	Meta AskResponseMeta `json:"_meta"`
	// Results are schema.org objects.
	Results []json.RawMessage `json:"results"`
	// Error is the reason for a failure. It usually has the shape of an [Error], but NLWeb does not promise that.
	Error json.RawMessage `json:"error,omitempty"`
}

// AskResponseMeta describes an [AskResponse].
type AskResponseMeta struct {
	// ResponseType is [ResponseAnswer], or the kind of a response that is no answer.
	ResponseType string `json:"response_type"`
}
