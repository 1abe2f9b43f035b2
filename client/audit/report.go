package audit

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
)

// version is that of a report's JSON, which comes back as a baseline.
const version = 1

// A Report is a site's score, with the reasons for it.
type Report struct {
	Version int    `json:"version"`
	Target  string `json:"target"`
	// Score is the share of the weight that was earned, from 0 to 100.
	Score  int    `json:"score"`
	Counts Counts `json:"counts"`
	// FixFirst has the ids of the signals that lose weight, the most first.
	FixFirst []string  `json:"fix_first"`
	Baseline *Baseline `json:"baseline,omitempty"`
	Signals  []Signal  `json:"signals"`
}

// Counts say how many signals have each status.
type Counts struct {
	Pass    int `json:"pass"`
	Partial int `json:"partial"`
	Fail    int `json:"fail"`
	NA      int `json:"na"`
}

// A Signal is a rule's finding. Its evidence quotes the site.
type Signal struct {
	Rule
	Status   Status `json:"status"`
	Evidence string `json:"evidence"`
}

// lost is in halves of a weight.
func (s Signal) lost() int { return s.Weight * map[Status]int{Partial: 1, Fail: 2}[s.Status] }

// Report applies every rule. The trial is nil unless the user named an action.
func (s *Site) Report(trial *Trial) *Report {
	site := *s
	site.trial = trial
	r := &Report{Version: version, Target: s.origin.String(), FixFirst: []string{}}
	counts := map[Status]*int{Pass: &r.Counts.Pass, Partial: &r.Counts.Partial, Fail: &r.Counts.Fail, NA: &r.Counts.NA}
	possible, lost := 0, 0
	for _, rule := range Rules() {
		v := rule.judge(&site)
		rule.Checks = ""
		signal := Signal{rule, v.status, v.evidence}
		r.Signals = append(r.Signals, signal)
		if *counts[v.status]++; v.status != NA {
			possible, lost = possible+2*rule.Weight, lost+signal.lost()
		}
	}
	r.Score = 100 * (possible - lost) / max(possible, 1) // rounded down, so 100 means no fault
	for _, signal := range r.Fixes() {
		r.FixFirst = append(r.FixFirst, signal.ID)
	}
	return r
}

// Fixes returns the signals of [Report.FixFirst].
func (r *Report) Fixes() []Signal {
	fixes := slices.DeleteFunc(slices.Clone(r.Signals), func(s Signal) bool { return s.lost() == 0 })
	slices.SortStableFunc(fixes, func(a, b Signal) int { return b.lost() - a.lost() })
	return fixes
}

// A Baseline says how a report differs from an earlier one.
type Baseline struct {
	Target  string   `json:"target,omitempty"`
	Score   int      `json:"score"`
	Changes []Change `json:"changes"`
}

// A Change is a signal with another status. From or To is empty if that report lacks it.
type Change struct {
	ID   string `json:"id"`
	From Status `json:"from"`
	To   Status `json:"to"`
}

// ParseReport reads a report's JSON.
func ParseReport(text []byte) (*Report, error) {
	var head struct {
		Version int
		Score   *int
	}
	if err := json.Unmarshal(text, &head); err != nil {
		return nil, fmt.Errorf("it is not the JSON of a report: %w", err)
	} else if head.Version > version {
		return nil, fmt.Errorf("it is of version %d, from a newer didwba; this one reads version %d", head.Version, version)
	}
	r := &Report{}
	if err := json.Unmarshal(text, r); err != nil {
		return nil, fmt.Errorf("it is not the JSON of a report: %w", err)
	} else if head.Score == nil || r.Signals == nil {
		return nil, errors.New("it is not a report: it has no score or no signals")
	}
	for i, s := range r.Signals {
		if s.ID == "" || !slices.Contains([]Status{Pass, Partial, Fail, NA}, s.Status) {
			return nil, fmt.Errorf("signal %d has no id, or a status that is not pass, partial, fail or na", i+1)
		}
	}
	return r, nil
}

// Compare sets r's baseline.
func (r *Report) Compare(earlier *Report) {
	r.Baseline = &Baseline{Target: plain(earlier.Target), Score: earlier.Score, Changes: []Change{}}
	was := map[string]Status{}
	for _, s := range earlier.Signals {
		was[s.ID] = s.Status
	}
	for _, s := range r.Signals {
		if was[s.ID] != s.Status {
			r.Baseline.Changes = append(r.Baseline.Changes, Change{s.ID, was[s.ID], s.Status})
		}
		delete(was, s.ID)
	}
	for _, s := range earlier.Signals {
		if was[s.ID] != "" {
			r.Baseline.Changes = append(r.Baseline.Changes, Change{ID: plain(s.ID), From: s.Status})
		}
	}
}
