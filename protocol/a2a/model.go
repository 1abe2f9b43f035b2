// Package a2a holds the JSON of the Agent2Agent protocol, for both ends of a
// call. It does no I/O.
//
// Call [ReadCard] on a card, and the methods of a [Dialect] on what is sent. Reading
// goes by shape, so it takes any version; writing is exact.
package a2a

import (
	"encoding/json"
	"fmt"
	"slices"
)

// A Message is one turn of a conversation.
type Message struct {
	ID        string `json:"id"`
	FromAgent bool   `json:"from_agent"`
	// TaskID and ContextID continue a task. ContextID alone continues a conversation.
	TaskID    string          `json:"task_id,omitempty"`
	ContextID string          `json:"context_id,omitempty"`
	Parts     []Part          `json:"parts"`
	Metadata  json.RawMessage `json:"metadata,omitempty"`
}

// A Part is a file if File is set, or else data if Data is, or else text.
type Part struct {
	Text string          `json:"text,omitempty"`
	Data json.RawMessage `json:"data,omitempty"`
	File *File           `json:"file,omitempty"`
}

// A File has its content, or else a URL.
type File struct {
	Name      string `json:"name,omitempty"`
	MediaType string `json:"media_type,omitempty"`
	Content   []byte `json:"content,omitempty"`
	URL       string `json:"url,omitempty"`
}

// A Task is work that an agent has taken on.
type Task struct {
	ID        string     `json:"id"`
	ContextID string     `json:"context_id,omitempty"`
	Status    Status     `json:"status"`
	Artifacts []Artifact `json:"artifacts,omitempty"`
	History   []Message  `json:"history,omitempty"`
}

// A Status is where a task stands.
type Status struct {
	State   State    `json:"state"`
	Message *Message `json:"message,omitempty"`
	// Timestamp is as the agent wrote it, which is not always RFC 3339.
	Timestamp string `json:"timestamp,omitempty"`
}

// An Artifact is one of a task's results.
type Artifact struct {
	ID    string `json:"id"`
	Name  string `json:"name,omitempty"`
	Parts []Part `json:"parts"`
}

// A State is a task's, in the spelling of 0.3.
type State string

// The states.
const (
	Submitted     State = "submitted"
	Working       State = "working"
	InputRequired State = "input-required"
	AuthRequired  State = "auth-required"
	Completed     State = "completed"
	Failed        State = "failed"
	Canceled      State = "canceled"
	Rejected      State = "rejected"
	Unknown       State = "unknown"
)

// Final reports whether the task has ended.
func (s State) Final() bool { return s == Completed || s == Failed || s == Canceled || s == Rejected }

// Settled reports whether the task has ended, or waits for a further message.
func (s State) Settled() bool { return s.Final() || s == InputRequired || s == AuthRequired }

// An Event is an answer, or an item of a stream. Exactly one of its pointers is set.
type Event struct {
	Message *Message
	Task    *Task
	// Status and Artifact are changes to the task that TaskID and ContextID name.
	Status            *Status
	Artifact          *Artifact
	TaskID, ContextID string
	// Append joins Artifact to the one that has its ID.
	Append, LastChunk bool
}

const maxArtifacts = 1000

// Apply brings a task up to date with an event. It may start from the zero Task.
func (t *Task) Apply(e Event) error {
	if t.ID == "" {
		t.ID, t.ContextID = e.TaskID, e.ContextID
	}
	switch {
	case e.Message != nil:
		t.History = append(t.History, *e.Message)
	case e.TaskID != t.ID:
		return fmt.Errorf("the agent spoke of task %.100q in place of %.100q", e.TaskID, t.ID)
	case e.Task != nil:
		*t = *e.Task
		t.Artifacts, t.History = slices.Clone(t.Artifacts), slices.Clip(t.History)
	case e.Status != nil:
		if t.Status.Message != nil {
			t.History = append(t.History, *t.Status.Message)
		}
		t.Status = *e.Status
	case e.Artifact != nil:
		switch i := slices.IndexFunc(t.Artifacts, func(a Artifact) bool { return a.ID == e.Artifact.ID }); {
		case i < 0 && len(t.Artifacts) >= maxArtifacts:
			return fmt.Errorf("the task has more than the limit of %d artifacts", maxArtifacts)
		case i < 0:
			t.Artifacts = append(t.Artifacts, *e.Artifact)
		case e.Append:
			t.Artifacts[i].Parts = append(t.Artifacts[i].Parts, e.Artifact.Parts...)
		default:
			t.Artifacts[i] = *e.Artifact
		}
	}
	return nil
}

// A Push asks an agent to POST a task's changes to a URL.
type Push struct {
	// ID may be left to the agent.
	ID  string
	URL string
	// Token is sent back with each change.
	Token string
	// Scheme and Credentials make the Authorization header of each POST.
	Scheme, Credentials string
}
