package calling

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"github.com/urfave/cli/v2"

	"github.com/didwba/didwba/client/audit"
	"github.com/didwba/didwba/cmd/internal/cmdline"
	"github.com/didwba/didwba/cmd/internal/terminal"
	"github.com/didwba/didwba/internal/atomicfile"
)

// A ruleList is what audit --list prints with --json.
type ruleList struct {
	Signals []audit.Rule `json:"signals"`
}

func (g *group) listRules(c *cli.Context) error {
	rules := audit.Rules()

	table := terminal.Table{Heading: "SIGNAL WEIGHT MEANING"}
	for _, rule := range rules {
		table.Add(rule.ID, strconv.Itoa(rule.Weight), rule.Title)
	}

	return g.Table(c, ruleList{Signals: rules}, table)
}

func (g *group) printRule(c *cli.Context, rule audit.Rule) error {
	return g.Result(c, rule, describeRule(rule))
}

func describeRule(rule audit.Rule) string {
	return fmt.Sprintf("%s (weight %d): %s\nRule: %s\nFix: %s", rule.ID, rule.Weight, rule.Title, rule.Checks, rule.Fix)
}

// printReport prints the whole report, or only the finding of the explained rule if there is one.
func (g *group) printReport(c *cli.Context, report *audit.Report, explained *audit.Rule) error {
	if explained != nil {
		return g.printFinding(c, report, *explained)
	}
	if c.Bool("json") {
		return g.JSON(report)
	}

	counts := report.Counts
	g.Linef("Score %d of 100 for %s", report.Score, report.Target)
	g.Linef("%d pass, %d partial, %d fail; %d could not be checked (na)",
		counts.Pass, counts.Partial, counts.Fail, counts.NA)

	g.printFirstFixes(report.FirstFixes())
	g.printChanges(report)

	table := terminal.Table{Heading: "STATUS SIGNAL WEIGHT EVIDENCE"}
	for _, signal := range report.Signals {
		table.Add(string(signal.Status), signal.ID, strconv.Itoa(signal.Weight), brief(signal.Evidence, 110))
	}
	g.Linef("")

	return g.Table(c, nil, table)
}

// printFinding prints a rule in full, with its signal from the report.
func (g *group) printFinding(c *cli.Context, report *audit.Report, rule audit.Rule) error {
	// A new report has a signal for every rule.
	i := slices.IndexFunc(report.Signals, func(signal audit.Signal) bool { return signal.ID == rule.ID })

	signal := report.Signals[i]
	signal.Rule = rule

	return g.Result(c, signal, fmt.Sprintf("%s\nFound: %s: %s", describeRule(rule), signal.Status, signal.Evidence))
}

func (g *group) printFirstFixes(fixes []audit.Signal) {
	if len(fixes) == 0 {
		return
	}

	g.Linef("")
	g.Linef("Fix first")

	for i, signal := range fixes {
		g.Linef("  %d. %s: %s", i+1, signal.ID, signal.Evidence)
		g.Linef("     %s", signal.Fix)
	}
}

// printChanges prints how a report differs from its baseline, if it has one.
func (g *group) printChanges(report *audit.Report) {
	baseline := report.Baseline
	if baseline == nil {
		return
	}

	g.Linef("")
	g.Linef("Since the baseline: %d -> %d (%+d)", baseline.Score, report.Score, report.Score-baseline.Score)

	for _, change := range baseline.Changes {
		g.Linef("  %s: %s -> %s", change.ID, cmp.Or(change.From, "not listed"), cmp.Or(change.To, "not listed"))
	}
	if len(baseline.Changes) == 0 {
		g.Linef("  no signal has changed")
	}
}

// writeReportPage writes the report to the file of any --html.
func (g *group) writeReportPage(c *cli.Context, report *audit.Report) error {
	if !c.IsSet("html") {
		return nil
	}

	var page bytes.Buffer
	if err := report.WriteHTML(&page); err != nil {
		return err
	}

	path := cmdline.FlagText(c, "html")
	if err := atomicfile.Write(path, page.Bytes(), 0o644); err != nil {
		return fmt.Errorf("--html %s: %w", path, err)
	}
	g.Notef("wrote %s", path)

	return nil
}
