package audit

import (
	_ "embed" // The page's template is embedded.
	"html/template"
	"io"
)

//go:embed report.html
var pageTemplate string

// The scores from which the page shows a site as passing, or as partly passing.
const (
	passingScore = 80
	partialScore = 50
)

// A reportView is what the page's template is given.
type reportView struct {
	*Report
	// Grade sets the colour of the score.
	Grade Status
	// First are the fixes that the page opens with.
	First  []Signal
	Groups []signalGroup
}

// A signalGroup has the signals under one heading.
type signalGroup struct {
	Name    string
	Signals []Signal
}

// WriteHTML writes the report as one page that loads nothing, runs nothing and links only to itself.
func (r *Report) WriteHTML(w io.Writer) error {
	page, err := template.New("report").Parse(pageTemplate)
	if err != nil {
		return err
	}

	view := reportView{Report: r, Grade: grade(r.Score), First: r.FirstFixes(), Groups: groupSignals(r.Signals)}

	return page.Execute(w, view)
}

func grade(score int) Status {
	switch {
	case score >= passingScore:
		return Pass
	case score >= partialScore:
		return Partial
	default:
		return Fail
	}
}

// groupSignals starts a new group wherever a signal's group differs from the one before it.
func groupSignals(signals []Signal) []signalGroup {
	var groups []signalGroup

	for _, signal := range signals {
		if len(groups) == 0 || groups[len(groups)-1].Name != signal.Group {
			groups = append(groups, signalGroup{Name: signal.Group})
		}

		last := &groups[len(groups)-1]
		last.Signals = append(last.Signals, signal)
	}

	return groups
}
