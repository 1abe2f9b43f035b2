package a2a

import (
	"fmt"
	"slices"
)

// maxArtifacts bounds the artifacts that a stream can add to one task.
const maxArtifacts = 1000

// A Task is work that an agent has taken on.
type Task struct {
	ID string `json:"id"`
	// ContextID names the conversation that the task belongs to.
	ContextID string     `json:"context_id,omitempty"`
	Status    Status     `json:"status"`
	Artifacts []Artifact `json:"artifacts,omitempty"`
	History   []Message  `json:"history,omitempty"`
}

// A Status is where a task stands.
type Status struct {
	State State `json:"state"`
	// Message is what the agent says about the state, such as its question. It may be nil.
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

// A State is the stage that a task has reached, in the spelling of version 0.3.
type State string

// The states of a task.
const (
	// The task is under way.
	Submitted State = "submitted"
	Working   State = "working"

	// The task waits for an answer or for credentials from the caller.
	InputRequired State = "input-required"
	AuthRequired  State = "auth-required"

	// The task has ended.
	Completed State = "completed"
	Failed    State = "failed"
	Canceled  State = "canceled"
	Rejected  State = "rejected"

	// Unknown stands for every other name of a state.
	Unknown State = "unknown"
)

// Final reports whether the task has ended.
func (s State) Final() bool {
	return s == Completed || s == Failed || s == Canceled || s == Rejected
}

// Settled reports whether the task has ended, or waits for a further message.
func (s State) Settled() bool {
	return s.Final() || s == InputRequired || s == AuthRequired
}

// An Event is an agent's answer, or one item of a stream. Exactly one of its pointers is set.
type Event struct {
	Message *Message
	Task    *Task
	// Status is the new status of the task that TaskID names.
	Status *Status
	// Artifact is a new or changed artifact of the task that TaskID names.
	Artifact *Artifact

	// TaskID and ContextID name the task and the conversation that the event is about. A message that
	// belongs to no task has no TaskID.
	TaskID    string
	ContextID string

	// Append says that the parts of Artifact continue the artifact that has the same ID.
	Append bool
	// LastChunk says that no more parts of Artifact will follow.
	LastChunk bool
}

// Apply brings a task up to date with an event. The zero Task takes on the event's ids. Apply fails
// if the event changes another task, or would add an artifact past the limit of 1,000.
func (t *Task) Apply(event Event) error {
	if t.ID == "" {
		t.ID = event.TaskID
		t.ContextID = event.ContextID
	}

	if event.Message != nil {
		t.History = append(t.History, *event.Message)
		return nil
	}

	if event.TaskID != t.ID {
		return fmt.Errorf("the agent spoke of task %.100q in place of %.100q", event.TaskID, t.ID)
	}

	switch {
	case event.Task != nil:
		*t = *event.Task

		// Later events must not write to the slices of event.Task, which the caller still holds.
		t.Artifacts = slices.Clone(t.Artifacts)
		t.History = slices.Clip(t.History)

	case event.Status != nil:
		if t.Status.Message != nil {
			t.History = append(t.History, *t.Status.Message)
		}
		t.Status = *event.Status

	case event.Artifact != nil:
		return t.applyArtifact(*event.Artifact, event.Append)
	}
	return nil
}

// applyArtifact adds an artifact, or else continues or replaces the one that has its ID.
func (t *Task) applyArtifact(artifact Artifact, continues bool) error {
	i := slices.IndexFunc(t.Artifacts, func(known Artifact) bool { return known.ID == artifact.ID })

	switch {
	case i < 0 && len(t.Artifacts) >= maxArtifacts:
		return fmt.Errorf("the task has more than the limit of %d artifacts", maxArtifacts)
	case i < 0:
		t.Artifacts = append(t.Artifacts, artifact)
	case continues:
		t.Artifacts[i].Parts = append(t.Artifacts[i].Parts, artifact.Parts...)
	default:
		t.Artifacts[i] = artifact
	}
	return nil
}
