package calling

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/didwba/didwba/client"
	"github.com/didwba/didwba/cmd/internal/terminal"
)

func discoverCommand(u *group) *cli.Command {
	return &cli.Command{
		Name:      "discover",
		Usage:     "show what a site offers to agents, in any protocol",
		ArgsUsage: "TARGET [ACTION]",
		Description: "TARGET is a host, an origin, a description's URL, a DID or a handle. With an\n" +
			"ACTION it shows that one's arguments. With no agent found, the exit status is 4.\n\n" +
			"Example: didwba discover weather.example.com",
		Flags:  append(siteFlags(), protocolFlag()),
		Action: u.discover,
	}
}

func (u *group) discover(c *cli.Context) error {
	v, err := u.openSite(c)
	if err != nil {
		return err
	}
	site, err := v.discover(c.Context)
	if err == nil && c.NArg() == 2 {
		return u.describeAction(c, site, c.Args().Get(1))
	}
	if c.Bool("json") {
		return errors.Join(err, u.JSON(site))
	}
	for i, agent := range site.Agents {
		if i > 0 {
			u.Linef("")
		}
		u.Linef("%s (%s) %s", brief(cmp.Or(agent.Name, "unnamed"), 80), agent.Protocol, agent.URL)
		if !agent.DID.IsZero() || agent.Proof != "" && agent.Proof != client.ProofAbsent {
			u.Linef("  %s, proof %s", cmp.Or(agent.DID.String(), "no DID"), cmp.Or(agent.Proof, client.ProofAbsent))
		}
		for _, note := range agent.Notes {
			u.Linef("  note: %s", brief(note, 200))
		}
		t := terminal.Table{Heading: "ACTION EFFECT ARGUMENTS DESCRIPTION", Empty: "it lists no action", Indent: "  "}
		for _, action := range agent.Actions {
			description := action.Description
			if action.Unavailable != "" {
				description = "(cannot be called) " + description
			}
			t.Add(brief(action.ID, 200), string(action.Effect), brief(signature(action), 40), brief(description, 70))
		}
		err = errors.Join(err, u.Table(c, nil, t))
	}
	u.noteProblems(site)
	return err
}

// brief returns one line of at most so many characters.
func brief(text string, limit int) string {
	if runes := []rune(strings.Join(strings.Fields(text), " ")); len(runes) > limit {
		return string(runes[:limit-1]) + "…"
	}
	return strings.Join(strings.Fields(text), " ")
}

func signature(action client.Action) string {
	var required, optional []string
	for _, p := range action.Parameters() {
		if p.Required {
			required = append(required, p.Name)
		} else {
			optional = append(optional, "["+p.Name+"]")
		}
	}
	return strings.Join(append(required, optional...), " ")
}

func (u *group) describeAction(c *cli.Context, site *client.Site, id string) error {
	agent, action, err := site.Find(id)
	if err != nil {
		u.noteProblems(site)
		return terminal.WithStatus(err, terminal.ExitUsage)
	}
	if c.Bool("json") {
		return u.JSON(action)
	}
	u.Linef("%s (%s, %s) %s", action.ID, agent.Protocol, action.Effect, action.Endpoint)
	for _, text := range append([]string{action.Description, action.Unavailable}, action.Notes...) {
		if text != "" {
			u.Linef("  %s", brief(text, 2000))
		}
	}
	t := terminal.Table{Heading: "ARGUMENT TYPE REQUIRED DESCRIPTION", Empty: "it names no argument", Indent: "  "}
	for _, p := range action.Parameters() {
		t.Add(p.Name, strings.Join(p.Types, ","), fmt.Sprint(p.Required), brief(p.Description, 200))
	}
	return u.Table(c, nil, t)
}
