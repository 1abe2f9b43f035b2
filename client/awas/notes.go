package awas

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/didwba/didwba/client"
	"github.com/didwba/didwba/internal/robots"
	"github.com/didwba/didwba/protocol/awas"
)

// A noteList collects the sentences that tell a caller about a site or an action.
type noteList []string

func (n *noteList) add(note string) {
	*n = append(*n, note)
}

// addItems adds a note of the form "Label: a; b.", unless every item is empty.
func (n *noteList) addItems(label string, items ...string) {
	items = slices.DeleteFunc(slices.Clone(items), func(item string) bool { return item == "" })
	items = slices.Compact(items)

	if len(items) > 0 {
		n.add(fmt.Sprintf("%s: %.1000s.", label, strings.Join(items, "; ")))
	}
}

// notes returns what a caller should know of the whole site. actions are needed to check its workflows.
func (s *site) notes(actions []client.Action) []string {
	fromRobots := s.robots.file.Hints
	fromPage := s.page.hints

	var notes noteList
	if level := s.manifest.ConformanceLevel; level != "" {
		notes.add(fmt.Sprintf("It is of level %.10s, and this client implements L%d.", level, supportedLevel))
	}

	notes.addItems("Credentials that it takes", s.manifest.Authentication.Methods...)
	notes.addItems("Their header", s.manifest.Authentication.HeaderName)
	notes.addItems("It asks agents for", slices.Concat(fromRobots.Credentials, fromPage.Credentials)...)
	notes.addItems("Headers that it requires", headersNotSent(s.manifest.Security.RequiredHeaders)...)
	notes.addItems("Limits on requests", describeLimits(s.rateLimits())...)

	if fromRobots.NoTraining || fromPage.NoTraining {
		notes.add("It asks that its data not be used for training.")
	}
	if fromRobots.RespectPrivacy || fromPage.RespectPrivacy {
		notes.add("It asks that its users' privacy be respected.")
	}

	knownIDs := map[string]bool{}
	for _, action := range actions {
		knownIDs[action.ID] = true
	}
	for _, workflow := range s.manifest.Workflows {
		notes.add(describeWorkflow(workflow, knownIDs))
	}

	return notes
}

// headersNotSent returns those of the required headers that this package does not send by itself.
func headersNotSent(required []string) []string {
	return slices.DeleteFunc(slices.Clone(required), func(name string) bool {
		return isOneOf(name, "content-type", "accept", "user-agent", "x-ai-agent", "x-ai-agent-name")
	})
}

func describeWorkflow(workflow awas.Workflow, knownIDs map[string]bool) string {
	var steps []string
	for _, step := range workflow.Steps {
		if !knownIDs[step] {
			step += " (no such action)"
		}
		steps = append(steps, step)
	}

	name := cmp.Or(workflow.ID, workflow.Name)
	note := fmt.Sprintf("Workflow %.200s: %.1000s.", name, strings.Join(steps, ", then "))
	if len(workflow.Conditionals) > 0 {
		note += " It has conditions, which are not evaluated."
	}
	return note
}

// notes returns what a caller should know of one action.
func (r *runner) notes() []string {
	entry := r.entry
	authentication := r.site.manifest.Authentication

	var notes noteList
	siteNeedsCredentials := authentication.Required && !slices.Contains(authentication.OptionalFor, entry.ID)
	if entry.AuthenticationRequired || siteNeedsCredentials {
		notes.add("It needs credentials.")
	}

	sideEffects := slices.DeleteFunc(slices.Clone(entry.SideEffect), func(effect string) bool {
		return isOneOf(effect, awas.Safe, "none", "true", "false")
	})

	notes.addItems("Their headers", entry.AuthHeaders...)
	notes.addItems("Scopes", entry.AuthScopes...)
	notes.addItems("Preconditions", entry.Preconditions...)
	notes.addItems("Side effects", sideEffects...)
	notes.addItems("Limit on requests", describeLimits(r.actionLimits)...)

	offersDryRun := entry.DryRunSupported || entry.PreviewURL != ""
	if r.previewURL != "" {
		notes.add("It is previewed before it is approved.")
	} else if offersDryRun && r.effect != client.Read {
		notes.add("Its dry run is not used, since it has no preview URL of its own on the same origin.")
	}

	return notes
}

func describeLimits(limits robots.Hints) []string {
	var items []string
	for _, rate := range limits.Rates {
		items = append(items, describeRate(rate))
	}
	if limits.Concurrent > 0 {
		items = append(items, describeConcurrency(limits.Concurrent))
	}
	return items
}

// describeRate returns a text such as "60 in 1m", without the zeros that end "1m0s" and "1h0m0s".
func describeRate(rate robots.Rate) string {
	window := rate.Window.String()
	if strings.HasSuffix(window, "m0s") {
		window = strings.TrimSuffix(window, "0s")
	}
	if strings.HasSuffix(window, "h0m") {
		window = strings.TrimSuffix(window, "0m")
	}

	return fmt.Sprintf("%d in %s", rate.Requests, window)
}

func describeConcurrency(limit int) string {
	return fmt.Sprintf("%d at once", limit)
}
