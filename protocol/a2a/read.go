package a2a

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/didwba/didwba/internal/document"
)

// ReadState takes any dialect's name for a state, in any case. Every other name is [Unknown].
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

// ReadMessage reads a message.
func (d Dialect) ReadMessage(raw json.RawMessage) (Message, error) {
	var written wireMessage
	if err := json.Unmarshal(raw, &written); err != nil {
		return Message{}, err
	}

	return d.readMessage(written), nil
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

	var written wireEvent
	if err := json.Unmarshal(raw, &written); err != nil {
		return Event{}, fmt.Errorf("the answer is malformed: %w", err)
	}

	isMessage := written.Parts != nil || written.Content != nil || written.MessageID != ""
	if isMessage {
		message, err := d.ReadMessage(raw)
		if err != nil {
			return Event{}, fmt.Errorf("the answer is malformed: %w", err)
		}
		return Event{Message: &message, TaskID: message.TaskID, ContextID: message.ContextID}, nil
	}

	event := Event{
		TaskID:    cmp.Or(written.TaskID, written.ID),
		ContextID: written.ContextID,
		Append:    written.Append,
		LastChunk: written.LastChunk,
	}

	switch {
	case written.Artifact != nil && event.TaskID != "":
		event.Artifact = new(d.readArtifact(*written.Artifact))
	case written.Status != nil && written.ID != "":
		event.TaskID = written.ID
		event.Task = d.readTask(written.wireTask)
	case written.Status != nil && written.TaskID != "":
		event.Status = new(d.readStatus(*written.Status))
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

func (d Dialect) readTask(written wireTask) *Task {
	return &Task{
		ID:        written.ID,
		ContextID: written.ContextID,
		Status:    d.readStatus(*written.Status),
		Artifacts: convertAll(written.Artifacts, d.readArtifact),
		History:   convertAll(written.History, d.readMessage),
	}
}

func (d Dialect) readStatus(written wireStatus) Status {
	status := Status{
		State:     ReadState(written.State),
		Timestamp: document.Lenient[string](written.Timestamp),
	}
	if written.Message != nil {
		status.Message = new(d.readMessage(*written.Message))
	}
	return status
}

func (d Dialect) readArtifact(written wireArtifact) Artifact {
	return Artifact{
		ID:    written.ArtifactID,
		Name:  written.Name,
		Parts: convertAll(written.Parts, d.readPart),
	}
}

func (d Dialect) readMessage(written wireMessage) Message {
	return Message{
		ID:        written.MessageID,
		FromAgent: strings.HasSuffix(strings.ToLower(written.Role), "agent"),
		TaskID:    written.TaskID,
		ContextID: written.ContextID,
		Parts:     convertAll(append(written.Parts, written.Content...), d.readPart),
		Metadata:  written.Metadata,
	}
}

func (d Dialect) readPart(written wirePart) Part {
	switch {
	case written.Text != nil:
		return Part{Text: *written.Text}

	case written.File != nil:
		return Part{File: readFile(*written.File)}

	case written.Raw != nil || written.URL != "":
		file := File{Name: written.Filename, MediaType: written.MediaType, Content: written.Raw, URL: written.URL}
		return Part{File: &file}
	}

	// Over HTTP+JSON, version 0.3 nests the data in a second "data".
	if d == V03REST && written.Kind == "" {
		inner := document.Lenient[document.Object](written.Data)
		if len(inner) == 1 && inner[0].Name == "data" {
			return Part{Data: inner[0].Value}
		}
	}
	return Part{Data: written.Data}
}

// readFile reads the "file" member of version 0.3, in either binding's spelling.
func readFile(written wireFile) *File {
	content := written.Bytes
	if content == nil {
		content = written.FileWithBytes
	}

	return &File{
		Name:      written.Name,
		MediaType: written.MimeType,
		Content:   content,
		URL:       cmp.Or(written.URI, written.FileWithURI),
	}
}
