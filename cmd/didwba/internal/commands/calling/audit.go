package calling

import (
	"bytes"
	"cmp"
	"crypto/tls"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/didwba/didwba/client"
	"github.com/didwba/didwba/client/audit"
	"github.com/didwba/didwba/cmd/didwba/internal/advice"
	"github.com/didwba/didwba/cmd/internal/cmdline"
	"github.com/didwba/didwba/cmd/internal/terminal"
	"github.com/didwba/didwba/internal/atomicfile"
	"github.com/didwba/didwba/internal/wire"
)

func auditCommand(u *group) *cli.Command {
	return &cli.Command{
		Name:      "audit",
		Usage:     "score how well agents can find and call a site, and say what to fix first",
		ArgsUsage: "[TARGET]",
		Description: "It reads only public documents, unsigned, and calls no action unless --call names\n" +
			"one. Only that call uses your identity and credentials. A low score is no failure.\n\n" +
			"Example: didwba audit example.com --html report.html --fail-under 80",
		Flags: slices.Concat(siteFlags(), []cli.Flag{
			cmdline.SwitchFlag("list", "list all signals"),
			&cli.StringFlag{Name: "explain", Usage: "give the rule of the signal `ID`, and with a TARGET its finding"},
			&cli.StringFlag{Name: "baseline", Usage: "show what changed since the --json report in `FILE`"},
			&cli.IntFlag{Name: "fail-under", Usage: "exit with 1 if the score is below `N`", DefaultText: "never"},
			&cli.StringFlag{Name: "html", Usage: "also write the report to `FILE`, as one page"},
		}, cmdline.Grouped("A live call",
			&cli.StringFlag{Name: "call", Usage: "also run `ACTION`, as 'didwba call' would"},
			&cli.GenericFlag{Name: "arg", Usage: "give it the argument `name=value`; repeat for more", Value: &cmdline.Repeated{}},
			&cli.DurationFlag{Name: "wait", Value: 15 * time.Second, Usage: "wait `DURATION` for an answer that comes later"},
			protocolFlag(), cmdline.YesFlag())),
		Action: u.audit,
	}
}

func (u *group) audit(c *cli.Context) error {
	if err := checkAuditFlags(c); err != nil {
		return err
	}
	rules, id := audit.Rules(), strings.ToLower(cmdline.FlagText(c, "explain"))
	explained := slices.IndexFunc(rules, func(r audit.Rule) bool { return r.ID == id })
	switch {
	case c.Bool("list"):
		return u.listSignals(c, rules)
	case c.IsSet("explain") && explained < 0:
		return terminal.WithHint(terminal.WithStatus(fmt.Errorf("there is no signal %q", id), terminal.ExitUsage), "'didwba audit --list' shows them all")
	case c.NArg() == 0:
		return u.explainSignal(c, rules[explained], nil)
	}
	report, err := u.auditReport(c)
	if err != nil {
		return err
	}
	switch {
	case explained >= 0:
		err = u.explainSignal(c, rules[explained], &report.Signals[explained])
	case c.Bool("json"):
		err = u.JSON(report)
	default:
		err = u.printAudit(c, report)
	}
	if err := errors.Join(err, u.writeAuditPage(c, report)); err != nil {
		return err
	}
	if least := c.Int("fail-under"); report.Score < least {
		return fmt.Errorf("the score is %d, and --fail-under is %d", report.Score, least)
	}
	return nil
}

// checkAuditFlags refuses a flag that would do nothing.
func checkAuditFlags(c *cli.Context) error {
	for _, name := range []string{"arg", "protocol", "wait", "token-file"} {
		if c.IsSet(name) && !c.IsSet("call") {
			return cmdline.UsageErrorf(c, "--%s is for a live call: name its action with --call", name)
		}
	}
	switch least := c.Int("fail-under"); {
	case least < 0 || least > 100:
		return cmdline.UsageErrorf(c, "--fail-under is %d: want a score from 0 to 100", least)
	case c.Bool("list") && (c.NArg() > 0 || c.IsSet("explain")):
		return cmdline.UsageErrorf(c, "--list takes no TARGET and no --explain")
	case c.IsSet("html") && cmdline.FlagText(c, "html") == cmdline.FlagText(c, "baseline"):
		return cmdline.UsageErrorf(c, "--html needs a file of its own")
	case c.NArg() == 0 && (!c.Bool("list") && !c.IsSet("explain") || slices.ContainsFunc([]string{"baseline", "fail-under", "html", "call"}, c.IsSet)):
		return cmdline.UsageErrorf(c, "missing TARGET")
	}
	return nil
}

func (u *group) auditReport(c *cli.Context) (*audit.Report, error) {
	target, err := client.ParseTarget(c.Args().First())
	if err != nil {
		return nil, cmdline.UsageErrorf(c, "TARGET is a host, a URL, a DID or a handle: %w", err)
	}
	earlier, err := u.readBaseline(c)
	if err != nil {
		return nil, err
	}
	trust, err := cmdline.Network(c)
	if err != nil {
		return nil, err
	}

	applyTimeout(c)

	typed, _ := wire.ParseTarget(target.Origin())
	site, err := audit.Survey(c.Context, audit.Config{
		Transport: trust.Around(typed.Origin, time.Minute),
		Resolver:  resolverFor(target, trust),
		Protocols: protocols(),
	}, target)
	if _, plain := errors.AsType[tls.RecordHeaderError](err); plain {
		return nil, terminal.WithHint(err, "for a site with no TLS, start the target with http://")
	} else if err != nil {
		return nil, advice.ForNetwork(err)
	}
	var trial *audit.Trial
	if c.IsSet("call") {
		if trial, err = u.tryAction(c); err != nil {
			return nil, err
		}
	}
	report := site.Report(trial)
	if earlier != nil {
		if report.Compare(earlier); earlier.Target != "" && earlier.Target != report.Target {
			u.Notef("warning: the baseline is of another site, %s", report.Baseline.Target)
		}
	}
	return report, nil
}

func (u *group) readBaseline(c *cli.Context) (earlier *audit.Report, err error) {
	if !c.IsSet("baseline") {
		return nil, nil
	}
	path := cmdline.FlagText(c, "baseline")
	text, err := u.ReadInput(path, 1<<20)
	if err == nil {
		earlier, err = audit.ParseReport(text)
	}
	if err != nil {
		return nil, terminal.WithHint(fmt.Errorf("the baseline %s: %w", path, err), "make one with 'didwba audit TARGET --json > FILE'")
	}
	return earlier, nil
}

// tryAction makes a finding of the site's refusal. Any other failure is an error.
func (u *group) tryAction(c *cli.Context) (*audit.Trial, error) {
	v, err := u.openSite(c)
	if err != nil {
		return nil, err
	}
	site, err := v.discover(c.Context)
	if err != nil {
		return nil, err
	}
	agent, action, err := site.Find(c.String("call"))
	if err != nil {
		return nil, terminal.WithStatus(err, terminal.ExitUsage)
	}
	arguments, err := action.ParseArguments(cmdline.RepeatedValues(c, "arg"))
	if err != nil {
		return nil, explainArguments(c, err, action)
	}
	trial := &audit.Trial{Protocol: agent.Protocol, Action: action.ID}
	trial.Result, err = action.Call(c.Context, client.Call{Arguments: arguments, Approve: u.approver(c, arguments), Wait: c.Duration("wait")})
	if refusal, ok := errors.AsType[*client.Error](err); ok {
		trial.Refusal = refusal
		u.Notef("%s: %v", action.ID, err)
	} else if err != nil {
		return nil, explainArguments(c, err, action)
	}
	return trial, nil
}

func (u *group) writeAuditPage(c *cli.Context, r *audit.Report) error {
	if !c.IsSet("html") {
		return nil
	}
	var page bytes.Buffer
	path := cmdline.FlagText(c, "html")
	if err := r.WriteHTML(&page); err != nil {
		return err
	} else if err := atomicfile.Write(path, page.Bytes(), 0o644); err != nil {
		return fmt.Errorf("--html %s: %w", path, err)
	}
	u.Notef("wrote %s", path)
	return nil
}

func (u *group) printAudit(c *cli.Context, r *audit.Report) error {
	u.Linef("Score %d of 100 for %s", r.Score, r.Target)
	u.Linef("%d pass, %d partial, %d fail; %d could not be checked (na)", r.Counts.Pass, r.Counts.Partial, r.Counts.Fail, r.Counts.NA)
	for i, s := range r.Fixes()[:min(len(r.FixFirst), audit.FirstFixes)] {
		if i == 0 {
			fmt.Fprint(u.Stdout, "\nFix first\n")
		}
		u.Linef("  %d. %s: %s", i+1, s.ID, s.Evidence)
		u.Linef("     %s", s.Fix)
	}
	if was := r.Baseline; was != nil {
		fmt.Fprintf(u.Stdout, "\nSince the baseline: %d -> %d (%+d)\n", was.Score, r.Score, r.Score-was.Score)
		for _, change := range was.Changes {
			u.Linef("  %s: %s -> %s", change.ID, cmp.Or(change.From, "not listed"), cmp.Or(change.To, "not listed"))
		}
		if len(was.Changes) == 0 {
			u.Linef("  no signal has changed")
		}
	}
	u.Linef("")
	t := terminal.Table{Heading: "STATUS SIGNAL WEIGHT EVIDENCE"}
	for _, s := range r.Signals {
		t.Add(string(s.Status), s.ID, fmt.Sprint(s.Weight), brief(s.Evidence, 110))
	}
	return u.Table(c, nil, t)
}

func (u *group) listSignals(c *cli.Context, rules []audit.Rule) error {
	t := terminal.Table{Heading: "SIGNAL WEIGHT MEANING"}
	for _, r := range rules {
		t.Add(r.ID, fmt.Sprint(r.Weight), r.Title)
	}
	return u.Table(c, struct {
		Signals []audit.Rule `json:"signals"`
	}{rules}, t)
}

// explainSignal has a finding only where a site was named.
func (u *group) explainSignal(c *cli.Context, rule audit.Rule, found *audit.Signal) error {
	text := fmt.Sprintf("%s (weight %d): %s\nRule: %s\nFix: %s", rule.ID, rule.Weight, rule.Title, rule.Checks, rule.Fix)
	if found == nil {
		return u.Result(c, rule, text)
	}
	return u.Result(c, audit.Signal{Rule: rule, Status: found.Status, Evidence: found.Evidence}, fmt.Sprintf("%s\nFound: %s: %s", text, found.Status, found.Evidence))
}
