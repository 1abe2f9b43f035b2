package serving

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/didwba/didwba/cmd/didwba/internal/gateway"
	"github.com/didwba/didwba/cmd/internal/cmdline"
	"github.com/didwba/didwba/cmd/internal/terminal"
	"github.com/didwba/didwba/did"
	"github.com/didwba/didwba/internal/wire"
	"github.com/didwba/didwba/verifier"
	"github.com/didwba/didwba/verifier/policy"
)

// ruleFlags make a policy without a file, or add to a file's.
func ruleFlags() []cli.Flag {
	return []cli.Flag{
		cmdline.ListFlag("allow", "admit `PATTERN`: a DID, a prefix that ends in :*, or * for every DID"),
		&cli.StringFlag{Name: "quota", Usage: "hold each DID to `N/UNIT`, per second, minute or hour"},
		cmdline.SwitchFlag("follow-successors", "give a listed DID's place to its verified successor"),
	}
}

// policySource reads [ruleFlags]. The name of the policy file may be empty.
func policySource(c *cli.Context, file string) (gateway.PolicySource, error) {
	source := gateway.PolicySource{
		File:             file,
		Allow:            cmdline.List(c, "allow"),
		FollowSuccessors: c.Bool("follow-successors"),
	}

	if source.File == "" && len(source.Allow) == 0 {
		return source, cmdline.UsageErrorf(c,
			"say who may call, with --allow or --policy; --allow '*' admits every DID")
	}

	// The patterns are compiled alone first, so that a mistake in one is not blamed on the file.
	if len(source.Allow) > 0 {
		if _, err := policy.New(policy.Config{Allow: source.Allow}); err != nil {
			return source, cmdline.UsageErrorf(c, "--allow: %w", err)
		}
	}

	if c.IsSet("quota") {
		quota, err := verifier.ParseRate(c.String("quota"))
		if err != nil {
			return source, cmdline.UsageErrorf(c, "--quota: %w", err)
		}
		source.Quota = quota
	}

	return source, nil
}

func policyCommand(g *group) *cli.Command {
	return &cli.Command{
		Name:      "policy",
		Usage:     "check a gateway's policy, and explain its decision on a request",
		ArgsUsage: "[FILE]",
		Description: "It is offline. A request that would be refused exits with status 3.\n\n" +
			"Example: didwba policy policy.yaml --did did:wba:example.com:alice --request 'POST /orders'",
		Flags: append(ruleFlags(),
			&cli.StringFlag{Name: "did", Usage: "the caller's `DID`", DefaultText: "an unsigned request"},
			&cli.StringFlag{Name: "request", Usage: "the request, as `'METHOD PATH'`", DefaultText: "GET /"},
			cmdline.JSONFlag()),
		Action: g.policy,
	}
}

type policyResult struct {
	Valid bool `json:"valid"`
}

func (g *group) policy(c *cli.Context) error {
	file := c.Args().First()
	if file == "" && !c.IsSet("allow") {
		return cmdline.UsageErrorf(c, "name a policy FILE, or give --allow")
	}

	source, err := policySource(c, file)
	if err != nil {
		return err
	}

	rules, err := source.Load()
	if err != nil {
		return err
	}

	if !c.IsSet("did") && !c.IsSet("request") {
		return g.Result(c, policyResult{Valid: true}, "the policy is valid")
	}

	return g.explainDecision(c, rules)
}

// explainDecision prints what a policy decides for --did and --request. A refusal is also returned as an error.
func (g *group) explainDecision(c *cli.Context, rules *policy.Policy) (err error) {
	var caller did.DID
	if c.IsSet("did") {
		caller, err = did.Parse(cmdline.FlagText(c, "did"))
		if err != nil {
			return cmdline.UsageErrorf(c, "--did: %w", err)
		}
	}

	method, target, ok := parseRequestLine(cmp.Or(c.String("request"), "/"))
	if !ok {
		return cmdline.UsageErrorf(c, "--request wants a method and a path, such as 'POST /orders'")
	}

	decision := rules.Explain(caller, method, target)
	if err := g.Result(c, decision, describeDecision(decision)); err != nil {
		return err
	}

	if decision.Outcome != policy.OutcomeDeny {
		return nil
	}

	refused := terminal.WithStatus(errors.New("the gateway would refuse this request"), terminal.ExitRefused)
	if len(decision.Predecessors) == 0 {
		return refused
	}

	return terminal.WithHint(refused,
		"unless the DID inherits a level, which takes the network to tell: see 'didwba resolve --follow %s'",
		decision.Predecessors[0].Text)
}

// parseRequestLine reads "[METHOD] PATH", where a URL may stand for the path.
func parseRequestLine(text string) (method, target string, ok bool) {
	words := strings.Fields(text)

	switch len(words) {
	case 1:
		method = http.MethodGet
		target = words[0]
	case 2:
		method = strings.ToUpper(words[0])
		target = words[1]
	default:
		return "", "", false
	}

	absolute, err := wire.ParseTarget(target)
	if err == nil {
		target = absolute.URI
	}

	return method, target, strings.HasPrefix(target, "/")
}

func describeDecision(decision policy.Decision) string {
	var text strings.Builder
	fmt.Fprintf(&text, "%s: %s\n", decision.Outcome, decision.Reason)

	for _, rule := range decision.Rules {
		summary := rule.Text
		if rule.Level != "" {
			summary += " -> " + rule.Level
		}
		fmt.Fprintf(&text, "  %-5s  %s (%s)\n", rule.Kind, summary, ruleOrigin(rule))
	}

	for _, quota := range decision.Quotas {
		fmt.Fprintf(&text, "  quota  %s for %s\n", quota.Rate, cmp.Or(quota.Pool, "this DID"))
	}

	for _, rule := range decision.Predecessors {
		fmt.Fprintf(&text, "  but as the verified successor of %s it would have the level %s (%s)\n",
			rule.Text, rule.Level, ruleOrigin(rule))
	}

	return text.String()
}

// ruleOrigin says where a rule was written.
func ruleOrigin(rule policy.Rule) string {
	if rule.Line == 0 {
		return "--allow"
	}

	return fmt.Sprint("line ", rule.Line)
}
