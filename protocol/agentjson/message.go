package agentjson

import (
	"encoding/json"
	"time"

	"github.com/didwba/didwba/internal/document"
)

// MaxBodyLength is the largest number of characters in [Message.Body].
const MaxBodyLength = 50_000

// A Message is what a sender POSTs to an inbox. It is structured if it has an Action. Otherwise it
// is free-form, and needs a Subject.
type Message struct {
	From Sender `json:"from"`
	// Action is the name of one of the site's actions, and Parameters are its arguments.
	Action     string                     `json:"action,omitempty"`
	Parameters map[string]json.RawMessage `json:"parameters,omitzero"`
	// Subject and Body are the text of a free-form message.
	Subject string `json:"subject,omitempty"`
	Body    string `json:"body,omitempty"`
	// Intent says what a free-form message is about. It names one of [Description.Intents].
	Intent string `json:"intent,omitempty"`
	// Priority is "low", "normal", "high" or "urgent".
	Priority string `json:"priority,omitempty"`
	// ThreadID is the sender's own name for a conversation.
	ThreadID string          `json:"thread_id,omitempty"`
	Metadata json.RawMessage `json:"metadata,omitempty"`
}

// UnmarshalJSON refuses an action, parameters, subject or body of the wrong type. The other members
// do not decide what a site does, so any of them that has the wrong type is only left out.
func (m *Message) UnmarshalJSON(raw []byte) error {
	var wire struct {
		Action     string
		Parameters map[string]json.RawMessage
		Subject    string
		Body       string

		From     json.RawMessage
		Intent   json.RawMessage
		Priority json.RawMessage
		ThreadID json.RawMessage `json:"thread_id"`
		Metadata json.RawMessage
	}
	if err := json.Unmarshal(raw, &wire); err != nil {
		return err
	}

	*m = Message{
		From:       document.Lenient[Sender](wire.From),
		Action:     wire.Action,
		Parameters: wire.Parameters,
		Subject:    wire.Subject,
		Body:       wire.Body,
		Intent:     document.Lenient[string](wire.Intent),
		Priority:   document.Lenient[string](wire.Priority),
		ThreadID:   document.Lenient[string](wire.ThreadID),
		Metadata:   wire.Metadata,
	}
	return nil
}

// A Sender says who sent a message. It is a label that the site does not check.
type Sender struct {
	// Agent names the program that sends the message.
	Agent string `json:"agent"`
	// OnBehalfOf names the person for whom the program acts.
	OnBehalfOf string `json:"on_behalf_of,omitempty"`
	// CallbackURL asks the site to POST its answer there, as a [Callback].
	CallbackURL string `json:"callback_url,omitempty"`
}

// A State is the stage that a message has reached.
type State string

// The states of a message.
const (
	// Received means that the site has stored the message.
	Received State = "received"
	// Classifying means that the site is deciding which action a free-form message is for.
	Classifying State = "classifying"
	// Routed means that the site has passed the message on to whoever answers it.
	Routed State = "routed"
	// Failed means that the site has stored the message, but could not pass it on.
	Failed State = "failed"
	// Responded means that the message has an answer, in [Status.Response].
	Responded State = "responded"
)

// ActionGeneral is the [Status.Action] of a free-form message that fits none of a site's actions.
const ActionGeneral = "general"

// A Status says how far a message has come. It is both the acknowledgement and the answer to a poll.
type Status struct {
	// ID is the site's id for the message.
	ID    string `json:"id"`
	State State  `json:"status"`
	// Action is the action that the site took the message for.
	Action string `json:"action"`
	// AutoReply is a text that the site gives every sender of that action.
	AutoReply NullString `json:"auto_reply"`
	// RoutedTo is the mailbox that got the message.
	RoutedTo NullString `json:"routed_to"`
	// Message is the site's acknowledgement, in words.
	Message string `json:"message,omitempty"`
	// ReceivedAt is in ISO 8601, as the site wrote it. See [FormatTime].
	ReceivedAt string `json:"received_at"`
	// Response is the newest answer, or nil.
	Response *Response `json:"response"`
}

// A Response is an answer to a message.
type Response struct {
	ID string `json:"id"`
	// Body is the answer in words.
	Body NullString `json:"body"`
	// Data is the answer as an object. An answer in words alone has an empty object.
	Data json.RawMessage `json:"structured_data"`
	// RespondedAt is in ISO 8601, as the site wrote it. See [FormatTime].
	RespondedAt string `json:"responded_at"`
}

// ReadStatus reads a status, whose id may be a string or a number. It never fails: a value of the wrong
// type is left out, and text that is not JSON gives an empty status.
func ReadStatus(raw json.RawMessage) *Status {
	status := document.Lenient[Status](raw)
	if status.ID == "" {
		status.ID = document.Lenient[struct{ ID json.Number }](raw).ID.String()
	}

	return &status
}

// Answered reports whether the site has answered the message, and not only acknowledged it.
func (s *Status) Answered() bool {
	return s.Response != nil || s.State == Responded
}

// FormatTime returns a time as the protocol writes it.
func FormatTime(t time.Time) string {
	return t.UTC().Format(time.RFC3339Nano)
}

// A NullString is a string that is written as null when it is empty.
type NullString string

// MarshalJSON implements [json.Marshaler].
func (s NullString) MarshalJSON() ([]byte, error) {
	if s == "" {
		return []byte("null"), nil
	}
	return document.Quote(string(s)), nil
}

// A Refusal is the body of an inbox's error response. The protocol has no error codes.
type Refusal struct {
	Error string `json:"error"`
	// AvailableActions is sent with the refusal of an unknown action.
	AvailableActions []string `json:"available_actions,omitzero"`
}
