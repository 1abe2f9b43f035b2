package a2a

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/didwba/didwba/internal/document"
)

// VersionHeader names the version that a request is in. Without it, that is 0.3.
const VersionHeader = "A2A-Version"

// A Dialect is one way to spell messages and tasks.
type Dialect int

const (
	// V1 is 1.0, over either binding.
	V1 Dialect = iota
	// V03 is 0.3 over JSON-RPC, where each object has a kind.
	V03
	// V03REST is 0.3 over HTTP+JSON, which has the names of that version's proto file.
	V03REST
)

// Version returns the value of [VersionHeader].
func (d Dialect) Version() string {
	if d == V1 {
		return "1.0"
	}
	return "0.3"
}

// ExtensionsHeader returns the name of the header that asks for extensions.
func (d Dialect) ExtensionsHeader() string {
	if d == V1 {
		return "A2A-Extensions"
	}
	return "X-A2A-Extensions"
}

// The wire types have the members of every dialect.
type (
	wirePart struct {
		Kind      string          `json:"kind,omitempty"`
		Text      *string         `json:"text,omitempty"`
		Data      json.RawMessage `json:"data,omitempty"`
		Raw       blob            `json:"raw,omitzero"`
		URL       string          `json:"url,omitempty"`
		Filename  string          `json:"filename,omitempty"`
		MediaType string          `json:"mediaType,omitempty"`
		File      *wireFile       `json:"file,omitempty"`
	}
	wireFile struct {
		Bytes         blob   `json:"bytes,omitzero"`
		URI           string `json:"uri,omitempty"`
		FileWithBytes blob   `json:"fileWithBytes,omitzero"`
		FileWithURI   string `json:"fileWithUri,omitempty"`
		Name          string `json:"name,omitempty"`
		MimeType      string `json:"mimeType,omitempty"`
	}
	wireMessage struct {
		Kind      string          `json:"kind,omitempty"`
		MessageID string          `json:"messageId"`
		Role      string          `json:"role"`
		TaskID    string          `json:"taskId,omitempty"`
		ContextID string          `json:"contextId,omitempty"`
		Parts     []wirePart      `json:"parts,omitzero"`
		Content   []wirePart      `json:"content,omitzero"`
		Metadata  json.RawMessage `json:"metadata,omitempty"`
	}
	wireStatus struct {
		State     string          `json:"state"`
		Message   *wireMessage    `json:"message,omitempty"`
		Timestamp json.RawMessage `json:"timestamp,omitempty"`
	}
	wireArtifact struct {
		ArtifactID string     `json:"artifactId"`
		Name       string     `json:"name,omitempty"`
		Parts      []wirePart `json:"parts"`
	}
	wireTask struct {
		Kind      string         `json:"kind,omitempty"`
		ID        string         `json:"id"`
		ContextID string         `json:"contextId"`
		Status    *wireStatus    `json:"status"`
		Artifacts []wireArtifact `json:"artifacts,omitempty"`
		History   []wireMessage  `json:"history,omitempty"`
	}
)

// A blob is written as base64, and read in any of the forms that ProtoJSON allows.
type blob []byte

func (b *blob) UnmarshalText(text []byte) (err error) {
	standard := strings.NewReplacer("-", "+", "_", "/", "=", "").Replace(string(text))
	*b, err = base64.RawStdEncoding.DecodeString(standard)
	return err
}

// WriteMessage returns a message's JSON. It fails only on data that is not JSON.
func (d Dialect) WriteMessage(m Message) (json.RawMessage, error) {
	return json.Marshal(d.message(m))
}

// WriteTask returns a task's JSON, as the answer to a get or a cancel.
func (d Dialect) WriteTask(t Task) (json.RawMessage, error) {
	w := wireTask{Kind: d.kind("task"), ID: t.ID, ContextID: t.ContextID, Status: &wireStatus{State: d.WriteState(t.Status.State)}}
	if t.Status.Message != nil {
		w.Status.Message = new(d.message(*t.Status.Message))
	}
	if t.Status.Timestamp != "" {
		w.Status.Timestamp = document.Quote(t.Status.Timestamp)
	}
	w.Artifacts = each(t.Artifacts, func(a Artifact) wireArtifact { return wireArtifact{a.ID, a.Name, each(a.Parts, d.part)} })
	w.History = each(t.History, d.message)
	return json.Marshal(w)
}

// WriteState returns a state's name.
func (d Dialect) WriteState(s State) string {
	switch {
	case d == V03:
		return string(s)
	case s == Unknown:
		s = "unspecified"
	case s == Canceled && d == V03REST:
		s = "cancelled" //nolint:misspell // that proto file's spelling
	}
	return "TASK_STATE_" + strings.ToUpper(strings.ReplaceAll(string(s), "-", "_"))
}

// ReadState takes any dialect's name for a state, in any case. All else is [Unknown].
func ReadState(name string) State {
	name = strings.TrimPrefix(strings.ToLower(strings.TrimSpace(name)), "task_state_")
	switch s := State(strings.ReplaceAll(name, "_", "-")); {
	case s == "cancelled": //nolint:misspell // as above
		return Canceled
	case s == Submitted || s == Working || s.Settled():
		return s
	}
	return Unknown
}

func (d Dialect) kind(name string) string {
	if d == V03 {
		return name
	}
	return ""
}

func (d Dialect) message(m Message) wireMessage {
	w := wireMessage{Kind: d.kind("message"), MessageID: m.ID, Role: "user", TaskID: m.TaskID, ContextID: m.ContextID, Parts: each(m.Parts, d.part), Metadata: m.Metadata}
	if m.FromAgent {
		w.Role = "agent"
	}
	if d != V03 {
		w.Role = "ROLE_" + strings.ToUpper(w.Role)
	}
	if d == V03REST {
		w.Parts, w.Content = nil, w.Parts
	}
	return w
}

func (d Dialect) part(p Part) wirePart {
	switch {
	case p.File != nil:
		return d.file(*p.File)
	case p.Data != nil && d == V03REST:
		return wirePart{Data: Wrap("data", p.Data)}
	case p.Data != nil:
		return wirePart{Kind: d.kind("data"), Data: p.Data}
	}
	return wirePart{Kind: d.kind("text"), Text: &p.Text}
}

func (d Dialect) file(f File) wirePart {
	if f.Content != nil {
		f.URL = ""
	} else if f.URL == "" {
		f.Content = []byte{}
	}
	switch d {
	case V03:
		return wirePart{Kind: "file", File: &wireFile{Bytes: f.Content, URI: f.URL, Name: f.Name, MimeType: f.MediaType}}
	case V03REST:
		return wirePart{File: &wireFile{FileWithBytes: f.Content, FileWithURI: f.URL, Name: f.Name, MimeType: f.MediaType}}
	}
	return wirePart{Raw: f.Content, URL: f.URL, Filename: f.Name, MediaType: f.MediaType}
}

// Wrap returns an object with one member.
func Wrap(name string, value json.RawMessage) json.RawMessage {
	text, _ := document.Object{{Name: name, Value: value}}.MarshalJSON()
	return text
}

// ReadMessage reads a message.
func (d Dialect) ReadMessage(raw json.RawMessage) (Message, error) {
	var w wireMessage
	err := json.Unmarshal(raw, &w)
	return d.readMessage(w), err
}

// ReadEvent reads a message, a task or a change to one, with or without the wrapper of 1.0.
func (d Dialect) ReadEvent(raw json.RawMessage) (e Event, err error) {
	for _, m := range document.Lenient[document.Object](raw) {
		if m.Value[0] == '{' && (m.Name == "message" || m.Name == "task" || m.Name == "statusUpdate" || m.Name == "artifactUpdate") {
			raw = m.Value
		}
	}
	var w struct {
		wireTask
		TaskID            string
		Artifact          *wireArtifact
		Append, LastChunk bool
		Parts, Content    json.RawMessage
		MessageID         string
	}
	if err := json.Unmarshal(raw, &w); err != nil {
		return e, fmt.Errorf("the answer is malformed: %w", err)
	}
	e = Event{TaskID: cmp.Or(w.TaskID, w.ID), ContextID: w.ContextID, Append: w.Append, LastChunk: w.LastChunk}
	switch {
	case w.Parts != nil || w.Content != nil || w.MessageID != "":
		m, err := d.ReadMessage(raw)
		if err != nil {
			return e, fmt.Errorf("the answer is malformed: %w", err)
		}
		return Event{Message: &m, TaskID: m.TaskID, ContextID: m.ContextID}, nil
	case w.Artifact != nil && e.TaskID != "":
		e.Artifact = new(d.readArtifact(*w.Artifact))
	case w.Status != nil && w.ID != "":
		e.TaskID = w.ID
		e.Task = &Task{w.ID, w.ContextID, d.readStatus(*w.Status), each(w.Artifacts, d.readArtifact), each(w.History, d.readMessage)}
	case w.Status != nil && w.TaskID != "":
		e.Status = new(d.readStatus(*w.Status))
	default:
		return e, errors.New("the answer is neither an A2A message nor a task")
	}
	return e, nil
}

func (d Dialect) readStatus(w wireStatus) Status {
	s := Status{State: ReadState(w.State), Timestamp: document.Lenient[string](w.Timestamp)}
	if w.Message != nil {
		s.Message = new(d.readMessage(*w.Message))
	}
	return s
}

func (d Dialect) readArtifact(w wireArtifact) Artifact {
	return Artifact{w.ArtifactID, w.Name, each(w.Parts, d.readPart)}
}

func (d Dialect) readMessage(w wireMessage) Message {
	fromAgent := strings.HasSuffix(strings.ToLower(w.Role), "agent")
	return Message{w.MessageID, fromAgent, w.TaskID, w.ContextID, each(append(w.Parts, w.Content...), d.readPart), w.Metadata}
}

func (d Dialect) readPart(w wirePart) Part {
	switch f := w.File; {
	case w.Text != nil:
		return Part{Text: *w.Text}
	case f != nil:
		if f.Bytes == nil {
			f.Bytes = f.FileWithBytes
		}
		return Part{File: &File{f.Name, f.MimeType, f.Bytes, cmp.Or(f.URI, f.FileWithURI)}}
	case w.Raw != nil || w.URL != "":
		return Part{File: &File{w.Filename, w.MediaType, w.Raw, w.URL}}
	}
	if d == V03REST && w.Kind == "" {
		if inner := document.Lenient[document.Object](w.Data); len(inner) == 1 && inner[0].Name == "data" {
			w.Data = inner[0].Value
		}
	}
	return Part{Data: w.Data}
}

// each never returns nil, since a missing list is not an empty one on the wire.
func each[From, To any](list []From, convert func(From) To) []To {
	out := make([]To, len(list))
	for i, item := range list {
		out[i] = convert(item)
	}
	return out
}
