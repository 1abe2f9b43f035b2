package webagent

import (
	"bytes"
	"crypto/sha256"
	_ "embed" // the home page
	"fmt"
	"html/template"
	"strings"

	"github.com/didwba/didwba/protocol/a2a"
)

// moreNote is in each public description that leaves actions out.
const moreNote = "Some callers are offered more actions. " +
	"Sign the request for a description with a did:wba identity to get those of your own level."

// keyOldCard stands for the path of the card for clients that name no version.
const keyOldCard = "old card"

const (
	typeJSON = "application/json"
	typeText = "text/plain; charset=utf-8"
	typeHTML = "text/html; charset=utf-8"
)

// A view is the agent as some readers are shown it. Descriptions are written from a view, and
// name no action but those in shown.
type view struct {
	*Agent
	shown    []*action
	saysMore bool
}

type page struct {
	mediaType string
	etag      string
	body      []byte
}

func newPage(mediaType string, body []byte) *page {
	sum := sha256.Sum256(body)

	return &page{mediaType: mediaType, etag: fmt.Sprintf(`"%x"`, sum[:12]), body: body}
}

// page writes the page at one of the agent's own paths.
func (v view) page(path string) *page {
	switch path {
	case pathCollection:
		return newPage(typeJSON, v.collection())
	case pathDescription:
		return newPage(typeJSON, v.description())
	case pathInterface:
		return newPage(typeJSON, v.openAPI())
	case pathManifest:
		return newPage(typeJSON, v.manifest())
	case pathAgentJSON:
		return newPage(typeJSON, v.agentJSON())
	case a2a.CardPath, keyOldCard:
		return newPage(typeJSON, v.card(path == keyOldCard))
	case pathLLMs:
		return newPage(typeText, v.llms())
	case pathRobots:
		return newPage(typeText, []byte("User-agent: *\nAllow: /\n\nAI-Action-Manifest: "+v.url(pathManifest)+"\n"))
	default:
		return newPage(typeHTML, v.home())
	}
}

// note returns [moreNote] if the view is to say so.
func (v view) note() string {
	if v.saysMore {
		return moreNote
	}

	return ""
}

// introduction is what each description says of the agent as a whole.
func (v view) introduction() string { return strings.TrimSpace(v.about + " " + v.note()) }

func (v view) ids() []string {
	ids := make([]string, len(v.shown))
	for i, one := range v.shown {
		ids[i] = one.ID
	}

	return ids
}

type link struct{ Protocol, URL string }

func (a *Agent) links() []link {
	links := []link{{"ANP", a.url(pathDescription)}, {"OpenAPI", a.url(pathInterface)}, {"AWAS", a.url(pathManifest)}}
	if !a.config.Static {
		links = append(links, link{"A2A", a.url(a2a.CardPath)}, link{"agent.json", a.url(pathAgentJSON)})
	}

	return links
}

func (v view) llms() []byte {
	text := fmt.Appendf(nil, "# %s\n\n> %s\n\n", strings.Join(strings.Fields(v.name), " "), v.introduction())
	text = append(text, "Callers sign their requests with a did:wba identity (RFC 9421).\n\n## Descriptions\n\n"...)
	for _, l := range v.links() {
		text = fmt.Appendf(text, "- [%s](%s)\n", l.Protocol, l.URL)
	}

	text = append(text, "\n## Actions\n\n"...)
	for _, one := range v.shown {
		text = fmt.Appendf(text, "- %q (%s): %s\n", one.ID, one.effect(), one.summary)
	}

	return text
}

//go:embed home.html
var homeSource string

func (v view) home() []byte {
	type row struct{ ID, Effect, Summary string }
	data := struct {
		Name, About, Origin string
		Links               []link
		Actions             []row
	}{Name: v.name, About: v.introduction(), Origin: v.url(""), Links: v.links()}

	for _, one := range v.shown {
		data.Actions = append(data.Actions, row{one.ID, one.effect(), one.summary})
	}

	var text bytes.Buffer
	if err := template.Must(template.New("home").Parse(homeSource)).Execute(&text, data); err != nil {
		panic(err) // the template and the type of its data are fixed
	}
	return text.Bytes()
}
