package a2a

import (
	"encoding/base64"
	"encoding/json"
	"strings"
)

// VersionHeader names the version that a request is in. A request without it is in version 0.3.
const VersionHeader = "A2A-Version"

// The versions that this package reads and writes, as [VersionHeader] and an [Interface] name them.
const (
	Version1  = "1.0"
	Version03 = "0.3"
)

// A Dialect is one way to spell messages and tasks.
type Dialect int

const (
	// V1 is version 1.0, over either binding.
	V1 Dialect = iota
	// V03 is version 0.3 over JSON-RPC, where each object has a "kind".
	V03
	// V03REST is version 0.3 over HTTP+JSON, which uses the names in that version's proto file.
	V03REST
)

// DialectOf returns the JSON-RPC dialect that a value of [VersionHeader] selects. For a version that
// is not supported, it returns [V03] and false.
func DialectOf(version string) (dialect Dialect, supported bool) {
	version = strings.TrimSpace(version)

	switch {
	case version == "1", version == Version1, strings.HasPrefix(version, Version1+"."):
		return V1, true
	case version == "", version == Version03, strings.HasPrefix(version, Version03+"."):
		return V03, true
	default:
		return V03, false
	}
}

// Version returns the dialect's value of [VersionHeader].
func (d Dialect) Version() string {
	if d == V1 {
		return Version1
	}
	return Version03
}

// ExtensionsHeader returns the name of the header that asks for extensions.
func (d Dialect) ExtensionsHeader() string {
	if d == V1 {
		return "A2A-Extensions"
	}
	return "X-A2A-Extensions"
}

// The wire types have the members of every dialect, so that one decoding reads them all.
type (
	wirePart struct {
		Kind      string          `json:"kind,omitempty"`
		Text      *string         `json:"text,omitempty"`
		Data      json.RawMessage `json:"data,omitempty"`
		Raw       base64Bytes     `json:"raw,omitzero"`
		URL       string          `json:"url,omitempty"`
		Filename  string          `json:"filename,omitempty"`
		MediaType string          `json:"mediaType,omitempty"`
		File      *wireFile       `json:"file,omitempty"`
	}

	wireFile struct {
		Bytes         base64Bytes `json:"bytes,omitzero"`
		URI           string      `json:"uri,omitempty"`
		FileWithBytes base64Bytes `json:"fileWithBytes,omitzero"`
		FileWithURI   string      `json:"fileWithUri,omitempty"`
		Name          string      `json:"name,omitempty"`
		MimeType      string      `json:"mimeType,omitempty"`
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

// base64Bytes is written as standard base64. It is read in either alphabet and with or without
// padding, as ProtoJSON allows.
type base64Bytes []byte

// UnmarshalText implements [encoding.TextUnmarshaler].
func (b *base64Bytes) UnmarshalText(text []byte) error {
	standard := strings.NewReplacer("-", "+", "_", "/", "=", "").Replace(string(text))

	decoded, err := base64.RawStdEncoding.DecodeString(standard)
	*b = decoded
	return err
}

// convertAll converts each item of a list. It never returns nil, since on the wire a missing list
// differs from an empty one.
func convertAll[From, To any](list []From, convert func(From) To) []To {
	converted := make([]To, len(list))
	for i, item := range list {
		converted[i] = convert(item)
	}
	return converted
}
