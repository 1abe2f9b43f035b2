package description

import (
	"bytes"
	_ "embed" // for the home page
	"fmt"
	"html/template"
	"strings"

	"github.com/didwba/didwba/protocol/a2a"
	"github.com/didwba/didwba/protocol/agentjson"
	"github.com/didwba/didwba/protocol/awas"
)

// A link leads to one protocol's description.
type link struct {
	Protocol string
	URL      string
}

func (v view) links() []link {
	links := []link{
		{Protocol: "ANP", URL: v.url(anpPath)},
		{Protocol: "OpenAPI", URL: v.url(openAPIPath)},
		{Protocol: "AWAS", URL: v.url(awas.ManifestPath)},
	}
	if v.config.Static {
		return links
	}

	return append(links,
		link{Protocol: "A2A", URL: v.url(a2a.CardPath)},
		link{Protocol: "agent.json", URL: v.url(agentjson.DescriptionPath)})
}

func (v view) robotsText() []byte {
	return fmt.Appendf(nil, "User-agent: *\nAllow: /\n\n%s: %s\n", awas.RobotsDirective, v.url(awas.ManifestPath))
}

func (v view) llmsText() []byte {
	var text bytes.Buffer

	title := strings.Join(strings.Fields(v.config.Name), " ")
	fmt.Fprintf(&text, "# %s\n\n> %s\n\n", title, withoutLineBreaks(v.introduction()))

	if !v.config.Unauthenticated {
		text.WriteString("Callers sign their requests with a did:wba identity (RFC 9421).\n\n")
	}

	text.WriteString("## Descriptions\n\n")
	for _, link := range v.links() {
		fmt.Fprintf(&text, "- [%s](%s)\n", link.Protocol, link.URL)
	}

	text.WriteString("\n## Actions\n\n")
	for _, action := range v.shown {
		fmt.Fprintf(&text, "- %q (%s): %s\n", action.ID, Effect(action.ReadOnly), withoutLineBreaks(action.Description))
	}

	return text.Bytes()
}

func withoutLineBreaks(text string) string {
	return strings.ReplaceAll(text, "\n", " ")
}

//go:embed home.html
var homeTemplate string

// homeData is what home.html shows.
type homeData struct {
	Name          string
	About         string
	Origin        string
	Authenticated bool
	Links         []link
	Actions       []homeAction
}

type homeAction struct {
	ID      string
	Effect  string
	Summary string
}

func (v view) homePage() []byte {
	data := homeData{
		Name:          v.config.Name,
		About:         v.introduction(),
		Origin:        v.url(""),
		Authenticated: !v.config.Unauthenticated,
		Links:         v.links(),
	}

	for _, action := range v.shown {
		data.Actions = append(data.Actions, homeAction{
			ID:      action.ID,
			Effect:  Effect(action.ReadOnly),
			Summary: action.Description,
		})
	}

	// The template and the type of its data are fixed, so neither step can fail.
	parsed := template.Must(template.New("home").Parse(homeTemplate))

	var page bytes.Buffer
	if err := parsed.Execute(&page, data); err != nil {
		panic(err)
	}

	return page.Bytes()
}
