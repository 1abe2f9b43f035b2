package a2a

import "encoding/json"

// A Message is one turn of a conversation.
//
// The JSON tags here and on [Task] give one form for storing and printing. A [Dialect] writes the
// form that is sent.
type Message struct {
	ID string `json:"id"`
	// FromAgent is false for a message from the caller.
	FromAgent bool `json:"from_agent"`
	// TaskID, together with ContextID, continues a task.
	TaskID string `json:"task_id,omitempty"`
	// ContextID continues a conversation.
	ContextID string          `json:"context_id,omitempty"`
	Parts     []Part          `json:"parts"`
	Metadata  json.RawMessage `json:"metadata,omitempty"`
}

// A Part is a piece of content. It is a file if File is set, or else data if Data is set, or else text.
type Part struct {
	Text string          `json:"text,omitempty"`
	Data json.RawMessage `json:"data,omitempty"`
	File *File           `json:"file,omitempty"`
}

// A File has its Content, or else the URL of its content.
type File struct {
	Name      string `json:"name,omitempty"`
	MediaType string `json:"media_type,omitempty"`
	Content   []byte `json:"content,omitempty"`
	URL       string `json:"url,omitempty"`
}
