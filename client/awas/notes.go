package awas

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/didwba/didwba/client"
	"github.com/didwba/didwba/internal/robots"
)

type notes []string

func (n *notes) addIf(holds bool, note string) {
	if holds {
		*n = append(*n, note)
	}
}

// list adds a note unless it has no items.
func (n *notes) list(label string, items []string) {
	items = slices.Compact(slices.DeleteFunc(slices.Clone(items), func(item string) bool { return item == "" }))
	n.addIf(len(items) > 0, fmt.Sprintf("%s: %.1000s.", label, strings.Join(items, "; ")))
}

func describeRate(r robots.Rate) string {
	window := r.Window.String()
	for _, unit := range []string{"m0s", "h0m"} {
		if strings.HasSuffix(window, unit) {
			window = window[:len(window)-2]
		}
	}
	return fmt.Sprintf("%d in %s", r.Requests, window)
}

func describeLimits(limits robots.Hints) (items []string) {
	for _, rate := range limits.Rates {
		items = append(items, describeRate(rate))
	}
	if limits.Concurrent > 0 {
		items = append(items, fmt.Sprintf("%d at once", limits.Concurrent))
	}
	return items
}

func (s *site) notes(limits robots.Hints, actions map[string]bool) (n notes) {
	m, auth := s.manifest, s.manifest.Authentication.is
	n.addIf(m.ConformanceLevel != "", fmt.Sprintf("It is of level %.10s, and this client implements %s.", m.ConformanceLevel, ConformanceLevel))
	n.list("Credentials that it takes", append(slices.Clone(auth.Methods), auth.Type))
	n.list("Their header", []string{auth.HeaderName})
	n.list("It asks agents for", slices.Concat(s.rules.Hints.Credentials, s.page.hints.Credentials))
	n.list("Headers that it requires", slices.DeleteFunc(slices.Clone(m.Security.is.RequiredHeaders), func(name string) bool {
		return among(name, "content-type", "accept", "user-agent", "x-ai-agent", "x-ai-agent-name")
	}))
	n.list("Limits on requests", describeLimits(limits))
	n.addIf(s.rules.Hints.NoTraining || s.page.hints.NoTraining, "It asks that its data not be used for training.")
	n.addIf(s.rules.Hints.RespectPrivacy || s.page.hints.RespectPrivacy, "It asks that its users' privacy be respected.")
	for _, w := range m.Workflows[:min(len(m.Workflows), maxActions)] {
		var steps []string
		for _, step := range w.Steps {
			id := string(cmp.Or(step.word, step.is.Action, step.is.ID))
			if !actions[id] {
				id += " (no such action)"
			}
			steps = append(steps, id)
		}
		note := fmt.Sprintf("Workflow %.200s: %.1000s.", cmp.Or(w.ID, w.Name), strings.Join(steps, ", then "))
		if len(w.Conditionals) > 0 {
			note += " It has conditions, which are not evaluated."
		}
		n = append(n, note)
	}
	return n
}

func (r *runner) notes() (n notes) {
	auth := r.manifest.Authentication.is
	n.addIf(r.AuthenticationRequired || auth.Required && !slices.Contains(auth.OptionalFor, r.ID), "It needs credentials.")
	n.list("Their headers", r.AuthHeaders)
	n.list("Scopes", r.AuthScopes)
	n.list("Preconditions", r.Preconditions)
	var effects []string
	for _, effect := range r.SideEffect {
		if !among(effect, "safe", "none", "true", "false") {
			effects = append(effects, string(effect))
		}
	}
	n.list("Side effects", effects)
	n.list("Limit on requests", describeLimits(r.own))
	n.addIf(r.previewURL != "", "It is previewed before it is approved.")
	n.addIf(r.previewURL == "" && r.effect != client.Read && (r.DryRunSupported || r.PreviewURL != ""),
		"Its dry run is not used, since it has no preview URL of its own on the same origin.")
	return n
}
