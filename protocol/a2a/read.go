package a2a

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/didwba/didwba/internal/document"
)

// ReadState returns the state that a name stands for in any dialect, in upper or lower case. For every
// other name it returns [Unknown].
func ReadState(name string) State {
	name = strings.ToLower(strings.TrimSpace(name))
	name = strings.TrimPrefix(name, "task_state_")
	state := State(strings.ReplaceAll(name, "_", "-"))

	switch {
	case state == canceledInV03REST:
		return Canceled
	case state == Submitted, state == Working, state.Settled():
		return state
	default:
		return Unknown
	}
}

// ReadMessage reads a message, such as [SendParams.Message]. It fails if a member has the wrong type.
func (d Dialect) ReadMessage(raw json.RawMessage) (Message, error) {
	var wire wireMessage
	if err := json.Unmarshal(raw, &wire); err != nil {
		return Message{}, err
	}

	return d.readMessage(wire), nil
}

// A wireEvent has the members that tell a message, a task and the two kinds of update apart.
type wireEvent struct {
	wireTask
	TaskID string

	Artifact  *wireArtifact
	Append    bool
	LastChunk bool

	MessageID string
	Parts     json.RawMessage
	Content   json.RawMessage
}

// ReadEvent reads a message, a task or a change to a task, with or without the wrapper of version 1.0.
func (d Dialect) ReadEvent(raw json.RawMessage) (Event, error) {
	raw = unwrapEvent(raw)

	var wire wireEvent
	if err := json.Unmarshal(raw, &wire); err != nil {
		return Event{}, fmt.Errorf("the answer is malformed: %w", err)
	}

	isMessage := wire.Parts != nil || wire.Content != nil || wire.MessageID != ""
	if isMessage {
		message, err := d.ReadMessage(raw)
		if err != nil {
			return Event{}, fmt.Errorf("the answer is malformed: %w", err)
		}
		return Event{Message: &message, TaskID: message.TaskID, ContextID: message.ContextID}, nil
	}

	event := Event{
		TaskID:    cmp.Or(wire.TaskID, wire.ID),
		ContextID: wire.ContextID,
		Append:    wire.Append,
		LastChunk: wire.LastChunk,
	}

	switch {
	case wire.Artifact != nil && event.TaskID != "":
		event.Artifact = new(d.readArtifact(*wire.Artifact))
	case wire.Status != nil && wire.ID != "":
		event.TaskID = wire.ID
		event.Task = d.readTask(wire.wireTask)
	case wire.Status != nil && wire.TaskID != "":
		event.Status = new(d.readStatus(*wire.Status))
	default:
		return Event{}, errors.New("the answer is neither an A2A message nor a task")
	}
	return event, nil
}

// ReadTasks reads the result of [ListTasks]. The token of the next page is empty on the last one.
func (d Dialect) ReadTasks(result json.RawMessage) (tasks []Task, nextPageToken string, err error) {
	var page struct {
		Tasks         []json.RawMessage
		NextPageToken string
	}
	if err := json.Unmarshal(result, &page); err != nil {
		return nil, "", fmt.Errorf("the list of tasks is malformed: %w", err)
	}

	for _, item := range page.Tasks {
		event, err := d.ReadEvent(item)
		if err != nil || event.Task == nil {
			return nil, "", errors.Join(errors.New("the list holds something that is no task"), err)
		}
		tasks = append(tasks, *event.Task)
	}

	return tasks, page.NextPageToken, nil
}

// unwrapEvent returns the object inside a wrapper such as {"task": {...}}, or else raw itself.
func unwrapEvent(raw json.RawMessage) json.RawMessage {
	event := raw
	for _, member := range document.Lenient[document.Object](raw) {
		switch member.Name {
		case "message", "task", "statusUpdate", "artifactUpdate":
			if member.Value[0] == '{' {
				event = member.Value
			}
		}
	}
	return event
}

func (d Dialect) readTask(wire wireTask) *Task {
	return &Task{
		ID:        wire.ID,
		ContextID: wire.ContextID,
		Status:    d.readStatus(*wire.Status),
		Artifacts: convertAll(wire.Artifacts, d.readArtifact),
		History:   convertAll(wire.History, d.readMessage),
	}
}

func (d Dialect) readStatus(wire wireStatus) Status {
	status := Status{
		State:     ReadState(wire.State),
		Timestamp: document.Lenient[string](wire.Timestamp),
	}
	if wire.Message != nil {
		status.Message = new(d.readMessage(*wire.Message))
	}
	return status
}

func (d Dialect) readArtifact(wire wireArtifact) Artifact {
	return Artifact{
		ID:    wire.ArtifactID,
		Name:  wire.Name,
		Parts: convertAll(wire.Parts, d.readPart),
	}
}

func (d Dialect) readMessage(wire wireMessage) Message {
	// Over HTTP+JSON, version 0.3 has the parts under "content".
	parts := slices.Concat(wire.Parts, wire.Content)

	return Message{
		ID:        wire.MessageID,
		FromAgent: strings.HasSuffix(strings.ToLower(wire.Role), "agent"),
		TaskID:    wire.TaskID,
		ContextID: wire.ContextID,
		Parts:     convertAll(parts, d.readPart),
		Metadata:  wire.Metadata,
	}
}

func (d Dialect) readPart(wire wirePart) Part {
	switch {
	case wire.Text != nil:
		return Part{Text: *wire.Text}

	case wire.File != nil:
		return Part{File: readFile(*wire.File)}

	case wire.Raw != nil || wire.URL != "":
		file := File{Name: wire.Filename, MediaType: wire.MediaType, Content: wire.Raw, URL: wire.URL}
		return Part{File: &file}
	}

	// Over HTTP+JSON, version 0.3 nests the data in a second "data".
	if d == V03REST && wire.Kind == "" {
		inner := document.Lenient[document.Object](wire.Data)
		if len(inner) == 1 && inner[0].Name == "data" {
			return Part{Data: inner[0].Value}
		}
	}
	return Part{Data: wire.Data}
}

// readFile reads the "file" member of version 0.3, in either binding's spelling.
func readFile(wire wireFile) *File {
	content := wire.Bytes
	if content == nil {
		content = wire.FileWithBytes
	}

	return &File{
		Name:      wire.Name,
		MediaType: wire.MimeType,
		Content:   content,
		URL:       cmp.Or(wire.URI, wire.FileWithURI),
	}
}
