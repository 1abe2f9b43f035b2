package audit

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
)

// A Baseline says how a report differs from an earlier one.
type Baseline struct {
	// Target and Score are those of the earlier report.
	Target  string   `json:"target,omitempty"`
	Score   int      `json:"score"`
	Changes []Change `json:"changes"`
}

// A Change is a signal whose status differs between two reports. From or To is empty if that
// report lacks the signal.
type Change struct {
	ID   string `json:"id"`
	From Status `json:"from"`
	To   Status `json:"to"`
}

// ParseReport reads a report's JSON.
func ParseReport(text []byte) (*Report, error) {
	// The version is read first, since a newer format may not fit a Report.
	var head struct {
		Version int
		Score   *int
	}
	if err := json.Unmarshal(text, &head); err != nil {
		return nil, fmt.Errorf("it is not the JSON of a report: %w", err)
	}

	if head.Version > reportVersion {
		return nil, fmt.Errorf("it is of version %d, from a newer didwba; this one reads version %d",
			head.Version, reportVersion)
	}

	report := &Report{}
	if err := json.Unmarshal(text, report); err != nil {
		return nil, fmt.Errorf("it is not the JSON of a report: %w", err)
	}

	if head.Score == nil || report.Signals == nil {
		return nil, errors.New("it is not a report: it has no score or no signals")
	}

	statuses := []Status{Pass, Partial, Fail, NA}
	for i, signal := range report.Signals {
		if signal.ID == "" || !slices.Contains(statuses, signal.Status) {
			return nil, fmt.Errorf("signal %d has no id, or a status that is not pass, partial, fail or na", i+1)
		}
	}

	return report, nil
}

// Compare sets [Report.Baseline] to what has changed since an earlier report.
func (r *Report) Compare(earlier *Report) {
	before := statusByID(earlier.Signals)
	now := statusByID(r.Signals)

	changes := []Change{}
	for _, signal := range r.Signals {
		if before[signal.ID] != signal.Status {
			changes = append(changes, Change{ID: signal.ID, From: before[signal.ID], To: signal.Status})
		}
	}

	for _, signal := range earlier.Signals {
		if _, ok := now[signal.ID]; !ok {
			changes = append(changes, Change{ID: safeLine(signal.ID), From: signal.Status})
		}
	}

	r.Baseline = &Baseline{Target: safeLine(earlier.Target), Score: earlier.Score, Changes: changes}
}

func statusByID(signals []Signal) map[string]Status {
	statuses := map[string]Status{}
	for _, signal := range signals {
		statuses[signal.ID] = signal.Status
	}

	return statuses
}
