package audit

import "slices"

const (
	// reportVersion is the version of a report's JSON, which users store as a baseline.
	reportVersion = 1
	// maxFirstFixes is how many fixes a report for people opens with.
	maxFirstFixes = 5
)

// A Report is a site's score, with the reasons for it. Its JSON is a stable format, which
// [ParseReport] reads.
type Report struct {
	// Version is that of the JSON format.
	Version int `json:"version"`
	// Target is the origin that was audited.
	Target string `json:"target"`
	// Score is the share of the weight that was earned, from 0 to 100.
	Score  int    `json:"score"`
	Counts Counts `json:"counts"`
	// FixFirst has the ids of the signals that lose weight, the one that loses the most first.
	FixFirst []string `json:"fix_first"`
	// Baseline is set by [Report.Compare].
	Baseline *Baseline `json:"baseline,omitempty"`
	// Signals are in the order of [Rules].
	Signals []Signal `json:"signals"`
}

// Counts say how many signals have each status.
type Counts struct {
	Pass    int `json:"pass"`
	Partial int `json:"partial"`
	Fail    int `json:"fail"`
	NA      int `json:"na"`
}

func (c *Counts) add(status Status) {
	switch status {
	case Pass:
		c.Pass++
	case Partial:
		c.Partial++
	case Fail:
		c.Fail++
	case NA:
		c.NA++
	}
}

// A Signal is the finding of one rule.
type Signal struct {
	Rule
	Status Status `json:"status"`
	// Evidence is one line for people. It may quote the site.
	Evidence string `json:"evidence"`
}

// possiblePoints returns what the signal can earn. A point is half a unit of weight, so that a
// partial signal earns a whole number of points.
func (s Signal) possiblePoints() int {
	if s.Status == NA {
		return 0
	}

	return 2 * s.Weight
}

// lostPoints returns the possible points that the signal has not earned.
func (s Signal) lostPoints() int {
	switch s.Status {
	case Fail:
		return s.possiblePoints()
	case Partial:
		return s.possiblePoints() / 2
	default:
		return 0
	}
}

// Report applies every rule to the site. The trial is nil unless an action was really called.
func (s *Site) Report(trial *Trial) *Report {
	judged := *s
	judged.trial = trial

	report := &Report{Version: reportVersion, Target: s.origin.String(), FixFirst: []string{}}

	for _, rule := range Rules() {
		found := rule.judge(&judged)
		rule.Checks = "" // A report leaves out the long text of each rule.

		report.Signals = append(report.Signals, Signal{Rule: rule, Status: found.status, Evidence: found.evidence})
		report.Counts.add(found.status)
	}

	report.Score = score(report.Signals)
	for _, signal := range report.Fixes() {
		report.FixFirst = append(report.FixFirst, signal.ID)
	}

	return report
}

// score rounds down, so that 100 means no fault at all.
func score(signals []Signal) int {
	var possible, lost int
	for _, signal := range signals {
		possible += signal.possiblePoints()
		lost += signal.lostPoints()
	}

	return 100 * (possible - lost) / max(possible, 1)
}

// Fixes returns the signals of [Report.FixFirst].
func (r *Report) Fixes() []Signal {
	fixes := filter(r.Signals, func(signal Signal) bool { return signal.lostPoints() != 0 })
	slices.SortStableFunc(fixes, func(a, b Signal) int { return b.lostPoints() - a.lostPoints() })

	return fixes
}

// FirstFixes returns the first five of [Report.Fixes], which a report for people opens with.
func (r *Report) FirstFixes() []Signal {
	fixes := r.Fixes()

	return fixes[:min(len(fixes), maxFirstFixes)]
}
