package a2a

import (
	"encoding/json"
	"strings"

	"github.com/didwba/didwba/internal/document"
)

// WriteMessage returns a message's JSON. It fails only if a part's data is not JSON.
func (d Dialect) WriteMessage(message Message) (json.RawMessage, error) {
	return json.Marshal(d.writeMessage(message))
}

// WriteReply returns an agent's message as the result of [SendMessage]. Version 0.3 allows only an
// object as a part's data, so there any other value is sent as {"result": value}.
func (d Dialect) WriteReply(message Message) (json.RawMessage, error) {
	if d == V03 {
		message.Parts = convertAll(message.Parts, withObjectData)
	}

	written, err := d.WriteMessage(message)
	if err != nil {
		return nil, err
	}

	if d == V03 {
		return written, nil
	}
	return Wrap("message", written), nil
}

func withObjectData(part Part) Part {
	if len(part.Data) > 0 && part.Data[0] != '{' {
		part.Data = Wrap("result", part.Data)
	}
	return part
}

// WriteTask returns a task's JSON, as the result of [GetTask] or [CancelTask].
func (d Dialect) WriteTask(task Task) (json.RawMessage, error) {
	status := wireStatus{State: d.WriteState(task.Status.State)}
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

// WriteState returns the dialect's name for a state.
func (d Dialect) WriteState(state State) string {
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

// Wrap returns a JSON object with one member.
func Wrap(name string, value json.RawMessage) json.RawMessage {
	object := document.Object{{Name: name, Value: value}}
	text, _ := object.MarshalJSON() // It only joins the members, and cannot fail.
	return text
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

	written := wireMessage{
		Kind:      d.kind("message"),
		MessageID: message.ID,
		Role:      role,
		TaskID:    message.TaskID,
		ContextID: message.ContextID,
		Metadata:  message.Metadata,
	}

	parts := convertAll(message.Parts, d.writePart)
	if d == V03REST {
		written.Content = parts
	} else {
		written.Parts = parts
	}
	return written
}

func (d Dialect) writePart(part Part) wirePart {
	switch {
	case part.File != nil:
		return d.writeFile(*part.File)
	case part.Data != nil && d == V03REST:
		return wirePart{Data: Wrap("data", part.Data)}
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

	written := wireFile{Name: file.Name, MimeType: file.MediaType}
	if d == V03 {
		written.Bytes = file.Content
		written.URI = file.URL
	} else {
		written.FileWithBytes = file.Content
		written.FileWithURI = file.URL
	}
	return wirePart{Kind: d.kind("file"), File: &written}
}
