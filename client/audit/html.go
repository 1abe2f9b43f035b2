package audit

import (
	_ "embed" // for the page
	"html/template"
	"io"
)

//go:embed report.html
var pageTemplate string

// FirstFixes is how many fixes a report for people opens with.
const FirstFixes = 5

type group struct {
	Name    string
	Signals []Signal
}

// WriteHTML writes one page that loads nothing, runs nothing and links only to itself.
func (r *Report) WriteHTML(w io.Writer) error {
	t, err := template.New("report").Parse(pageTemplate)
	if err != nil {
		return err
	}
	view := struct {
		*Report
		Grade  Status
		First  []Signal
		Groups []group
	}{Report: r, Grade: Fail, First: r.Fixes()[:min(len(r.FixFirst), FirstFixes)]}
	if r.Score >= 80 {
		view.Grade = Pass
	} else if r.Score >= 50 {
		view.Grade = Partial
	}
	for _, s := range r.Signals {
		if n := len(view.Groups); n == 0 || view.Groups[n-1].Name != s.Group {
			view.Groups = append(view.Groups, group{Name: s.Group})
		}
		last := &view.Groups[len(view.Groups)-1]
		last.Signals = append(last.Signals, s)
	}
	return t.Execute(w, view)
}
