package serving

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/didwba/didwba/cmd/internal/cmdline"
	"github.com/didwba/didwba/cmd/internal/terminal"
	"github.com/didwba/didwba/did"
	"github.com/didwba/didwba/internal/wire"
	"github.com/didwba/didwba/verifier/policy"
)

func policyCommand(u *group) *cli.Command {
	return &cli.Command{
		Name:      "policy",
		Usage:     "check a gateway's policy, and explain its decision on a request",
		ArgsUsage: "[FILE]",
		Description: "It is offline. A request that would be refused exits with status 3.\n\n" +
			"Example: didwba policy policy.yaml --did did:wba:example.com:alice --request 'POST /orders'",
		Flags: append(ruleFlags(),
			&cli.StringFlag{Name: "did", Usage: "the caller's `DID`", DefaultText: "an unsigned request"},
			&cli.StringFlag{Name: "request", Usage: "the request, as `'METHOD PATH'`", DefaultText: "GET /"},
			cmdline.JsonFlag()),
		Action: u.policy,
	}
}

type policyResult struct {
	Valid bool `json:"valid"`
}

func (u *group) policy(c *cli.Context) error {
	if c.Args().First() == "" && !c.IsSet("allow") {
		return cmdline.UsageErrorf(c, "name a policy FILE, or give --allow")
	}
	r, err := rules(c, c.Args().First())
	if err != nil {
		return err
	}
	p, err := r.Load()
	if err != nil {
		return err
	}
	if !c.IsSet("did") && !c.IsSet("request") {
		return u.Result(c, policyResult{true}, "the policy is valid")
	}
	var id did.DID
	if c.IsSet("did") {
		if id, err = did.Parse(cmdline.FlagText(c, "did")); err != nil {
			return cmdline.UsageErrorf(c, "--did: %w", err)
		}
	}
	method, target, ok := requestLine(cmp.Or(c.String("request"), "/"))
	if !ok {
		return cmdline.UsageErrorf(c, "--request wants a method and a path, such as 'POST /orders'")
	}
	decision := p.Explain(id, method, target)
	if err := u.Result(c, decision, describeDecision(decision)); err != nil {
		return err
	}
	if decision.Outcome != policy.OutcomeDeny {
		return nil
	}
	err = terminal.WithStatus(errors.New("the gateway would refuse this request"), terminal.ExitRefused)
	if len(decision.Predecessors) > 0 {
		return terminal.WithHint(err, "unless the DID inherits a level, which takes the network to tell: see 'didwba resolve --follow %s'", decision.Predecessors[0].Text)
	}
	return err
}

// requestLine reads "[METHOD] PATH", where a URL may stand for the path.
func requestLine(text string) (method, target string, ok bool) {
	words := strings.Fields(text)
	if len(words) == 1 {
		words = []string{http.MethodGet, words[0]}
	}
	if len(words) != 2 {
		return "", "", false
	}
	if absolute, err := wire.ParseTarget(words[1]); err == nil {
		words[1] = absolute.URI
	}
	return strings.ToUpper(words[0]), words[1], strings.HasPrefix(words[1], "/")
}

func describeDecision(d policy.Decision) string {
	var text strings.Builder
	fmt.Fprintf(&text, "%s: %s\n", d.Outcome, d.Reason)
	for _, rule := range d.Rules {
		fmt.Fprintf(&text, "  %-5s  %s (%s)\n", rule.Kind, strings.TrimSuffix(rule.Text+" -> "+rule.Level, " -> "), ruleSource(rule))
	}
	for _, quota := range d.Quotas {
		fmt.Fprintf(&text, "  quota  %s for %s\n", quota.Rate, cmp.Or(quota.Pool, "this DID"))
	}
	for _, rule := range d.Predecessors {
		fmt.Fprintf(&text, "  but as the verified successor of %s it would have the level %s (%s)\n", rule.Text, rule.Level, ruleSource(rule))
	}
	return text.String()
}

func ruleSource(rule policy.Rule) string {
	if rule.Line == 0 {
		return "--allow"
	}
	return fmt.Sprint("line ", rule.Line)
}
