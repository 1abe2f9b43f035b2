package a2a

import (
	"encoding/json"
	"strings"

	"github.com/didwba/didwba/internal/document"
)

// WriteReply returns an agent's message as the result of [SendMessage]. Version 0.3 allows only an
// object as a part's data, so there any other value is sent as {"result": value}.
func (d Dialect) WriteReply(message Message) (json.RawMessage, error) {
	if d == V03 {
		message.Parts = convertAll(message.Parts, withObjectData)
	}

	text, err := json.Marshal(d.writeMessage(message))
	if err != nil {
		return nil, err
	}

	if d == V03 {
		return text, nil
	}
	return wrap("message", text), nil
}

// withObjectData wraps the data of a part in an object, unless the data is an object already.
func withObjectData(part Part) Part {
	if len(part.Data) > 0 && part.Data[0] != '{' {
		part.Data = wrap("result", part.Data)
	}
	return part
}

// WriteTask returns a task's JSON, as the result of [GetTask] or [CancelTask].
func (d Dialect) WriteTask(task Task) (json.RawMessage, error) {
	status := wireStatus{State: d.writeState(task.Status.State)}
	if task.Status.Message != nil {
		status.Message = new(d.writeMessage(*task.Status.Message))
	}
	if task.Status.Timestamp != "" {
		status.Timestamp = document.Quote(task.Status.Timestamp)
	}

	return json.Marshal(wireTask{
		Kind:      d.kind("task"),
		ID:        task.ID,
		ContextID: task.ContextID,
		Status:    &status,
		Artifacts: convertAll(task.Artifacts, d.writeArtifact),
		History:   convertAll(task.History, d.writeMessage),
	})
}

// writeState returns the dialect's name for a state.
func (d Dialect) writeState(state State) string {
	if d == V03 {
		return string(state)
	}

	name := strings.ReplaceAll(string(state), "-", "_")
	if state == Unknown {
		name = "unspecified"
	}
	if state == Canceled && d == V03REST {
		name = canceledInV03REST
	}

	return "TASK_STATE_" + strings.ToUpper(name)
}

const canceledInV03REST = "cancelled" //nolint:misspell // the spelling of that version's proto file

// wrap returns a JSON object with one member.
func wrap(name string, value json.RawMessage) json.RawMessage {
	object := document.Object{{Name: name, Value: value}}
	return object.JSON()
}

// kind returns the value of an object's "kind", which only [V03] has.
func (d Dialect) kind(name string) string {
	if d == V03 {
		return name
	}
	return ""
}

func (d Dialect) writeArtifact(artifact Artifact) wireArtifact {
	return wireArtifact{
		ArtifactID: artifact.ID,
		Name:       artifact.Name,
		Parts:      convertAll(artifact.Parts, d.writePart),
	}
}

func (d Dialect) writeMessage(message Message) wireMessage {
	role := "user"
	if message.FromAgent {
		role = "agent"
	}
	if d != V03 {
		role = "ROLE_" + strings.ToUpper(role)
	}

	wire := wireMessage{
		Kind:      d.kind("message"),
		MessageID: message.ID,
		Role:      role,
		TaskID:    message.TaskID,
		ContextID: message.ContextID,
		Metadata:  message.Metadata,
	}

	parts := convertAll(message.Parts, d.writePart)
	if d == V03REST {
		wire.Content = parts
	} else {
		wire.Parts = parts
	}
	return wire
}

func (d Dialect) writePart(part Part) wirePart {
	switch {
	case part.File != nil:
		return d.writeFile(*part.File)
	case part.Data != nil && d == V03REST:
		return wirePart{Data: wrap("data", part.Data)}
	case part.Data != nil:
		return wirePart{Kind: d.kind("data"), Data: part.Data}
	default:
		return wirePart{Kind: d.kind("text"), Text: &part.Text}
	}
}

func (d Dialect) writeFile(file File) wirePart {
	// A file is sent with exactly one of its content and its URL.
	if file.Content != nil {
		file.URL = ""
	} else if file.URL == "" {
		file.Content = []byte{}
	}

	if d == V1 {
		return wirePart{Raw: file.Content, URL: file.URL, Filename: file.Name, MediaType: file.MediaType}
	}

	wire := wireFile{Name: file.Name, MimeType: file.MediaType}
	if d == V03 {
		wire.Bytes = file.Content
		wire.URI = file.URL
	} else {
		wire.FileWithBytes = file.Content
		wire.FileWithURI = file.URL
	}
	return wirePart{Kind: d.kind("file"), File: &wire}
}
