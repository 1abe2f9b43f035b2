package audit

import (
	"fmt"
	"slices"
	"strings"

	"github.com/didwba/didwba/client"
)

// A format is one protocol's kind of description.
type format struct {
	protocol string
	// noun is what evidence calls the description.
	noun string
	// path is where clients look for it.
	path string
}

var (
	anpFormat       = format{protocol: "anp", noun: "ANP description", path: collectionPath}
	a2aFormat       = format{protocol: "a2a", noun: "A2A card", path: cardPath}
	awasFormat      = format{protocol: "awas", noun: "AWAS manifest", path: manifestPath}
	agentJSONFormat = format{protocol: "agent-json", noun: "agent.json description", path: agentJSONPath}
	nativeFormat    = format{protocol: "agent-native", noun: "Agent Native manifest", path: nativePath}
)

// present judges whether the format's usual path gives a description.
func (f format) present(site *Site) verdict {
	agents := site.agentsOf(f.protocol)
	usual := site.pages[f.path]

	fault := usual.fault()
	if fault == nil && !f.usualPathGivesAgent(site) {
		fault = f.explainNoAgent(site)
	}

	switch {
	case fault == nil:
		first := agents[0]
		return Pass.because("%s gives %.80q, with %s", usual.name, first.Name, count(len(first.Actions), "action"))
	case len(agents) > 0:
		return Partial.because("there is one at %s, but %s", site.shortName(agents[0].URL), fault)
	case usual.wasSkipped():
		return NA.because("%s", fault)
	default:
		return Fail.because("%s", fault)
	}
}

func (f format) usualPathGivesAgent(site *Site) bool {
	agents := site.agentsOf(f.protocol)
	address := site.pages[f.path].url.String()

	if slices.ContainsFunc(agents, func(agent client.Agent) bool { return agent.URL == address }) {
		return true
	}

	// ANP's path holds a collection, which only leads to the descriptions.
	return f == anpFormat && len(agents) > 0 && !slices.ContainsFunc(site.problemsAt(address), isUnusable)
}

// isUnusable reports whether a problem means that nothing could be taken from its document.
func isUnusable(problem client.Problem) bool {
	return problem.Code == client.ProblemWrongKind || problem.Code == client.ProblemUnreadable
}

// explainNoAgent says why the file at the usual path gave no agent, as far as the problems tell.
func (f format) explainNoAgent(site *Site) error {
	usual := site.pages[f.path]

	reasons := messagesOf(site.problemsAt(usual.url.String()))
	if len(reasons) == 0 {
		reasons = site.describeProblems(f.problems(site))
	}

	if len(reasons) == 0 {
		return fmt.Errorf("%s gives no %s", usual.name, f.noun)
	}

	return fmt.Errorf("%s gives no %s: %s", usual.name, f.noun, firstFew(reasons, "; "))
}

// problems returns the problems in the format's own documents, without those that have a signal
// of their own.
func (f format) problems(site *Site) []client.Problem {
	return filter(site.problems, func(problem client.Problem) bool {
		hasOwnSignal := problem.Code == client.ProblemProof || problem.Code == client.ProblemVersion

		return problem.Protocol == f.protocol && !hasOwnSignal && f.ownsDocument(site, problem.URL)
	})
}

// ownsDocument reports whether a document that the format's client has read is meant for the
// format. A client also tries usual paths at which the site need have nothing of its kind.
func (f format) ownsDocument(site *Site, address string) bool {
	if slices.ContainsFunc(site.agentsOf(f.protocol), func(agent client.Agent) bool { return agent.URL == address }) {
		return true
	}

	path := site.shortName(address)
	if path == f.path && site.pages[path].isFile() {
		return true
	}

	onlyTried := []string{homePath, robotsPath, collectionPath, cardPath, manifestPath, agentJSONPath, nativePath}

	return !slices.Contains(onlyTried, path)
}

// valid judges the faults in the format's documents.
func (f format) valid(site *Site) verdict {
	agents := site.agentsOf(f.protocol)
	if len(agents) == 0 {
		return NA.because("there is no %s", f.noun)
	}

	// A document that was skipped is not the site's fault.
	var skipped, problems []client.Problem
	for _, problem := range f.problems(site) {
		if problem.Code == client.ProblemSkipped {
			skipped = append(skipped, problem)
		} else {
			problems = append(problems, problem)
		}
	}

	faults := site.describeProblems(problems)
	callable := 0
	for _, agent := range agents {
		faults = append(faults, f.missingMembers(site, agent)...)
		faults = append(faults, describeUnavailable(agent.Actions, problems)...)
		callable += len(filter(agent.Actions, isCallable))
	}

	switch {
	case len(faults) > 0 && callable == 0 && len(skipped) == 0:
		return Fail.because("%s", firstFew(faults, "; "))
	case len(faults) > 0:
		return Partial.because("%s", firstFew(faults, "; "))
	case callable == 0 && len(skipped) > 0:
		return NA.because("%s", firstFew(site.describeProblems(skipped), "; "))
	case callable == 0:
		return Partial.because("it has no fault, but lists no action")
	default:
		return Pass.because("no fault, and %s can be called", count(callable, "action"))
	}
}

func isCallable(action client.Action) bool {
	return action.Unavailable == ""
}

// describeUnavailable says which actions cannot be called. It gives each reason once, and leaves
// out an action that one of the problems names already.
func describeUnavailable(actions []client.Action, problems []client.Problem) []string {
	reported := map[string]bool{}
	for _, problem := range problems {
		if problem.Action != "" {
			reported[problem.Action] = true
		}
	}

	var faults []string
	givenReasons := map[string]bool{}

	for _, action := range actions {
		if isCallable(action) || reported[action.ID] || givenReasons[action.Unavailable] {
			continue
		}
		givenReasons[action.Unavailable] = true

		faults = append(faults, fmt.Sprintf("%.80s cannot be called: %.200s", action.ID, action.Unavailable))
	}

	return faults
}

// missingMembers returns a fault if a description lacks members that its protocol requires. A
// client can do without these, so the discovery does not report them.
func (f format) missingMembers(site *Site, agent client.Agent) []string {
	var missing []string

	switch f {
	case anpFormat, agentJSONFormat:
		if agent.Name == "" {
			missing = []string{"name"}
		}
	case a2aFormat:
		card := site.members(agent)
		required := []string{"description", "version", "defaultInputModes", "defaultOutputModes"}
		missing = filter(required, func(name string) bool { return card.Get(name) == nil })
	}

	if len(missing) == 0 {
		return nil
	}

	return []string{site.shortName(agent.URL) + ": it has no " + strings.Join(missing, ", ")}
}

// describeProblems words each problem as evidence, with the name of its document.
func (s *Site) describeProblems(problems []client.Problem) []string {
	var lines []string
	for _, problem := range problems {
		lines = append(lines, s.shortName(problem.URL)+": "+problem.Message)
	}

	return lines
}

func messagesOf(problems []client.Problem) []string {
	var messages []string
	for _, problem := range problems {
		messages = append(messages, problem.Message)
	}

	return messages
}
