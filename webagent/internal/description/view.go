package description

import (
	"encoding/json"
	"strings"

	"github.com/didwba/didwba/internal/document"
	"github.com/didwba/didwba/internal/staticpage"
	"github.com/didwba/didwba/protocol/a2a"
	"github.com/didwba/didwba/protocol/agentjson"
	"github.com/didwba/didwba/protocol/anp"
	"github.com/didwba/didwba/protocol/awas"
	"github.com/didwba/didwba/webagent/internal/compact"
)

// moreNote is in each public description that leaves out actions which some level is shown.
const moreNote = "Some callers are offered more actions. " +
	"Sign the request for a description with a did:wba identity to get those of your own level."

// A view is the agent as some readers are shown it. Every page is written from a view, and names no action but those
// in shown.
type view struct {
	config *Config
	shown  []*Action

	// These are as in [pageKey].
	saysMore bool
	withV03  bool
}

// page writes the page at a path for which [IsDescription] or [IsPage] holds.
func (v view) page(path string) *staticpage.Page {
	switch path {
	case anp.CollectionPath:
		return jsonPage(v.anpCollection())
	case anpPath:
		return jsonPage(v.anpDescription())
	case openAPIPath:
		return staticpage.New(staticpage.JSON, v.openAPI())
	case awas.ManifestPath:
		return jsonPage(v.awasManifest())
	case agentjson.DescriptionPath:
		return jsonPage(v.agentJSON())
	case a2a.CardPath:
		return jsonPage(v.a2aCard())
	case llmsPath:
		return staticpage.New(staticpage.Text, v.llmsText())
	case robotsPath:
		return staticpage.New(staticpage.Text, v.robotsText())
	default:
		return staticpage.New(staticpage.HTML, v.homePage())
	}
}

func jsonPage(description any) *staticpage.Page {
	return staticpage.New(staticpage.JSON, compact.JSON(description))
}

func (v view) url(path string) string {
	return v.config.Origin.String() + path
}

// note returns [moreNote] if the view is to say so.
func (v view) note() string {
	if v.saysMore {
		return moreNote
	}

	return ""
}

// introduction is what each description says of the agent as a whole.
func (v view) introduction() string {
	return strings.TrimSpace(v.config.Description + " " + v.note())
}

func (v view) ids() []string {
	ids := make([]string, len(v.shown))
	for i, action := range v.shown {
		ids[i] = action.ID
	}

	return ids
}

// inputSchema returns the schema that descriptions give for an action. One that takes more than its share of a
// document is cut to an outline, so that clients can still read the document. Calls are checked against all of it.
func (v view) inputSchema(action *Action) json.RawMessage {
	share := document.MaxSize / 2 / len(v.config.Actions)
	if len(action.InputSchema) > share {
		return outline(action.InputSchema)
	}

	return action.InputSchema
}

// outline returns an input schema with only the names and types of its arguments.
func outline(schema json.RawMessage) json.RawMessage {
	type property struct {
		Type json.RawMessage `json:"type,omitempty"`
	}

	return compact.JSON(document.Lenient[struct {
		Type       string              `json:"type"`
		Required   []string            `json:"required,omitempty"`
		Properties map[string]property `json:"properties"`
	}](schema))
}
