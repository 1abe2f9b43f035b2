package calling

import (
	"crypto/tls"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/didwba/didwba/client"
	"github.com/didwba/didwba/client/audit"
	"github.com/didwba/didwba/cmd/didwba/internal/advice"
	"github.com/didwba/didwba/cmd/internal/cmdline"
	"github.com/didwba/didwba/cmd/internal/terminal"
)

// maxBaselineFile bounds the file that --baseline names.
const maxBaselineFile = 1 << 20

func auditCommand(g *group) *cli.Command {
	reportFlags := []cli.Flag{
		cmdline.SwitchFlag("list", "list all signals"),
		&cli.StringFlag{Name: "explain", Usage: "give the rule of the signal `ID`, and with a TARGET its finding"},
		&cli.StringFlag{Name: "baseline", Usage: "show what changed since the --json report in `FILE`"},
		&cli.IntFlag{Name: "fail-under", Usage: "exit with 1 if the score is below `N`", DefaultText: "never"},
		&cli.StringFlag{Name: "html", Usage: "also write the report to `FILE`, as one page"},
	}

	callFlags := cmdline.Grouped("A live call",
		&cli.StringFlag{Name: "call", Usage: "also run `ACTION`, as 'didwba call' would"},
		&cli.GenericFlag{
			Name:  "arg",
			Usage: "give it the argument `name=value`; repeat for more",
			Value: &cmdline.Repeated{},
		},
		waitFlag(),
		protocolFlag(),
		cmdline.YesFlag(),
	)

	return &cli.Command{
		Name:      "audit",
		Usage:     "score how well agents can find and call a site, and say what to fix first",
		ArgsUsage: "[TARGET]",
		Description: "It reads only public documents, unsigned, and calls no action unless --call names\n" +
			"one. Only that call uses your identity and credentials. A low score is no failure.\n\n" +
			"Example: didwba audit example.com --html report.html --fail-under 80",
		Flags:  slices.Concat(siteFlags(), reportFlags, callFlags),
		Action: g.audit,
	}
}

func (g *group) audit(c *cli.Context) error {
	if err := checkAuditFlags(c); err != nil {
		return err
	}

	if c.Bool("list") {
		return g.listRules(c)
	}

	explained, err := ruleToExplain(c)
	if err != nil {
		return err
	}
	if c.NArg() == 0 {
		return g.printRule(c, *explained)
	}

	report, err := g.makeReport(c)
	if err != nil {
		return err
	}

	printErr := g.printReport(c, report, explained)
	pageErr := g.writeReportPage(c, report)
	if err := errors.Join(printErr, pageErr); err != nil {
		return err
	}

	if report.Score < c.Int("fail-under") {
		return fmt.Errorf("the score is %d, and --fail-under is %d", report.Score, c.Int("fail-under"))
	}

	return nil
}

// checkAuditFlags refuses a flag that would do nothing. After it, a command with no TARGET has
// --list or --explain.
func checkAuditFlags(c *cli.Context) error {
	for _, name := range []string{"arg", "protocol", "wait", "token-file"} {
		if c.IsSet(name) && !c.IsSet("call") {
			return cmdline.UsageErrorf(c, "--%s is for a live call: name its action with --call", name)
		}
	}

	lowestScore := c.Int("fail-under")
	asksAboutRules := c.Bool("list") || c.IsSet("explain")
	asksAboutSite := slices.ContainsFunc([]string{"baseline", "fail-under", "html", "call"}, c.IsSet)

	switch {
	case lowestScore < 0 || lowestScore > 100:
		return cmdline.UsageErrorf(c, "--fail-under is %d: want a score from 0 to 100", lowestScore)
	case c.Bool("list") && (c.NArg() > 0 || c.IsSet("explain")):
		return cmdline.UsageErrorf(c, "--list takes no TARGET and no --explain")
	case c.IsSet("html") && cmdline.FlagText(c, "html") == cmdline.FlagText(c, "baseline"):
		return cmdline.UsageErrorf(c, "--html needs a file of its own")
	case c.NArg() == 0 && (!asksAboutRules || asksAboutSite):
		return cmdline.UsageErrorf(c, "missing TARGET")
	}

	return nil
}

// ruleToExplain returns the rule that --explain names, or nil without that flag.
func ruleToExplain(c *cli.Context) (*audit.Rule, error) {
	if !c.IsSet("explain") {
		return nil, nil
	}

	id := strings.ToLower(cmdline.FlagText(c, "explain"))
	for _, rule := range audit.Rules() {
		if rule.ID == id {
			return &rule, nil
		}
	}

	err := terminal.WithStatus(fmt.Errorf("there is no signal %q", id), terminal.ExitUsage)

	return nil, terminal.WithHint(err, "'didwba audit --list' shows them all")
}

// makeReport surveys the target, runs any --call, and compares with any --baseline.
func (g *group) makeReport(c *cli.Context) (*audit.Report, error) {
	target, err := targetArgument(c)
	if err != nil {
		return nil, err
	}

	baseline, err := g.readBaseline(c)
	if err != nil {
		return nil, err
	}

	site, err := surveyTarget(c, target)
	if err != nil {
		return nil, err
	}

	trial, err := g.tryAction(c)
	if err != nil {
		return nil, err
	}

	report := site.Report(trial)
	if baseline == nil {
		return report, nil
	}

	report.Compare(baseline)
	if baseline.Target != "" && baseline.Target != report.Target {
		g.Notef("warning: the baseline is of another site, %s", report.Baseline.Target)
	}

	return report, nil
}

// readBaseline returns nil without --baseline.
func (g *group) readBaseline(c *cli.Context) (*audit.Report, error) {
	if !c.IsSet("baseline") {
		return nil, nil
	}

	path := cmdline.FlagText(c, "baseline")
	explain := func(err error) error {
		err = fmt.Errorf("the baseline %s: %w", path, err)
		return terminal.WithHint(err, "make one with 'didwba audit TARGET --json > FILE'")
	}

	text, err := g.ReadInput(path, maxBaselineFile)
	if err != nil {
		return nil, explain(err)
	}

	baseline, err := audit.ParseReport(text)
	if err != nil {
		return nil, explain(err)
	}

	return baseline, nil
}

func surveyTarget(c *cli.Context, target client.Target) (*audit.Site, error) {
	network, err := cmdline.Network(c)
	if err != nil {
		return nil, err
	}

	applyTimeout(c)
	config := client.Config{RootCAs: network.RootCAs, AllowPrivate: network.AllowPrivate, TrustedTarget: target}

	site, err := audit.Survey(c.Context, config, target)
	if _, ok := errors.AsType[tls.RecordHeaderError](err); ok {
		return nil, withPlainHTTPHint(err)
	}
	if err != nil {
		return nil, advice.ForNetwork(err)
	}

	return site, nil
}

// tryAction runs the action of --call, or returns nil without that flag. The site's refusal is
// a finding of the audit. Any other failure is an error.
func (g *group) tryAction(c *cli.Context) (*audit.Trial, error) {
	if !c.IsSet("call") {
		return nil, nil
	}

	visit, err := g.openSite(c)
	if err != nil {
		return nil, err
	}

	site, err := visit.client.DiscoverWithoutSchemaCheck(c.Context, visit.target)
	if err != nil {
		return nil, explainDiscovery(err, visit.target)
	}

	agent, action, err := site.Find(c.String("call"))
	if err != nil {
		return nil, terminal.WithStatus(err, terminal.ExitUsage)
	}

	arguments, err := action.ParseArguments(cmdline.RepeatedValues(c, "arg"))
	if err != nil {
		return nil, explainAction(c, err, action)
	}

	call := client.Call{Arguments: arguments, Approve: g.approver(c, arguments), Wait: c.Duration("wait")}
	result, err := action.Call(c.Context, call)

	refusal, siteRefused := errors.AsType[*client.Error](err)
	if err != nil && !siteRefused {
		return nil, explainAction(c, err, action)
	}
	if siteRefused {
		g.Notef("%s: %v", action.ID, err)
	}

	return &audit.Trial{Protocol: agent.Protocol, Action: action.ID, Result: result, Refusal: refusal}, nil
}
