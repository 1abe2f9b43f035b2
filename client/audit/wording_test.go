package audit

import (
	"slices"
	"strings"
	"testing"

	"github.com/didwba/didwba/client"
)

// A rewordedError is the same error with another message.
type rewordedError struct {
	message string
	cause   error
}

func (e rewordedError) Error() string { return e.message }
func (e rewordedError) Unwrap() error { return e.cause }

func rewordError(err error, message string) error {
	if err == nil {
		return nil
	}

	return rewordedError{message: message, cause: err}
}

// reword replaces every message that this module has written about the site.
func reword(site *Site, message string) {
	for i := range site.problems {
		site.problems[i].Message = message
	}

	for i := range site.agents {
		agent := &site.agents[i]
		agent.Notes = []string{message}

		for j := range agent.Actions {
			action := &agent.Actions[j]
			action.Notes = []string{message}
			if action.Unavailable != "" {
				action.Unavailable = message
			}
		}
	}

	for path, usual := range site.pages {
		usual.err = rewordError(usual.err, message)
		site.pages[path] = usual
	}
	site.madeUpPage.err = rewordError(site.madeUpPage.err, message)

	for i := range site.identities {
		site.identities[i].err = rewordError(site.identities[i].err, message)
	}
}

// codedFault is a fault whose signal depends on the code of its problem.
type codedFault struct {
	edit   func(*fakeSite)
	code   client.ProblemCode
	signal string
	want   Status
}

func codedFaults() map[string]codedFault {
	return map[string]codedFault{
		"a bad proof is not a fault of the description": {
			edit: func(s *fakeSite) { s.replace("Shop", "Store", adPath) },
			code: client.ProblemProof, signal: "anp.valid", want: Pass,
		},
		"a missing version is not a fault of the card": {
			edit: func(s *fakeSite) { s.replace(`"protocolVersion":"1.0"`, `"v":"1.0"`, cardPath) },
			code: client.ProblemVersion, signal: "a2a.valid", want: Pass,
		},
		"a skipped link is not the site's fault": {
			edit: func(s *fakeSite) {
				s.replace(`"items":[`, `"items":[{"@id":"https://shop.test/find"},`, collectionPath)
			},
			code: client.ProblemSkipped, signal: "anp.valid", want: Pass,
		},
		"a refused link is the site's fault": {
			edit: func(s *fakeSite) {
				s.replace(`"items":[`, `"items":[{"@id":"https://shop.test/gone"},`, collectionPath)
			},
			code: client.ProblemRefused, signal: "anp.valid", want: Partial,
		},
		"a collection of the wrong kind": {
			edit: func(s *fakeSite) {
				s.origin += adPath
				s.files[collectionPath] = `{"hats": 3}`
			},
			code: client.ProblemWrongKind, signal: "anp.present", want: Partial,
		},
		"a collection that cannot be read": {
			edit: func(s *fakeSite) {
				s.origin += adPath
				s.files[collectionPath] = `{"items": [`
			},
			code: client.ProblemUnreadable, signal: "anp.present", want: Partial,
		},
	}
}

func TestSignalsFollowProblemCodes(t *testing.T) {
	for name, fault := range codedFaults() {
		fake := goodSite()
		fault.edit(fake)
		site := fake.survey(t)

		if !slices.ContainsFunc(site.problems, func(problem client.Problem) bool { return problem.Code == fault.code }) {
			t.Errorf("%s: no problem is %q among %v", name, fault.code, site.problems)
		}

		got := statusByID(site.Report(nil).Signals)[fault.signal]
		if got != fault.want {
			t.Errorf("%s: %s is %s, want %s", name, fault.signal, got, fault.want)
		}
	}
}

func TestRewordingChangesNoSignal(t *testing.T) {
	edits := map[string]func(*fakeSite){}
	for id, edit := range signalCases() {
		edits[id] = edit.fail
	}
	for name, fault := range codedFaults() {
		edits[name] = fault.edit
	}

	// All but the first are the words of some other problem.
	messages := []string{
		"something else",
		"its proof is not valid",
		"it has no protocolVersion",
		"it is not a collection",
		"not fetched, since it is an action's endpoint",
	}

	for name, edit := range edits {
		fake := goodSite()
		edit(fake)

		site := fake.survey(t)
		original := site.Report(fake.trial)

		for _, message := range messages {
			reword(site, message)

			reworded := site.Report(fake.trial)
			reworded.Compare(original)
			if len(reworded.Baseline.Changes) > 0 || reworded.Score != original.Score {
				t.Errorf("%s, with every message as %q: %v", name, message, reworded.Baseline.Changes)
			}
		}
	}
}

func TestSchemaThatDoesNotCompileCostsNothing(t *testing.T) {
	fake := goodSite()
	fake.replace(`"type":"string"`, `"type":"string","pattern":"^(?!x)"`, apiPath, cardPath)
	if !strings.Contains(fake.files[apiPath], "pattern") {
		t.Fatal("the edit changed nothing")
	}

	report := fake.report(t)
	report.Compare(goodSite().report(t))

	if len(report.Baseline.Changes) > 0 {
		t.Errorf("the changes are %v", report.Baseline.Changes)
	}
}
