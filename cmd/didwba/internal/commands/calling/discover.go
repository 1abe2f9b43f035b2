package calling

import (
	"cmp"
	"errors"
	"strconv"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/didwba/didwba/client"
	"github.com/didwba/didwba/cmd/internal/terminal"
)

func discoverCommand(g *group) *cli.Command {
	return &cli.Command{
		Name:      "discover",
		Usage:     "show what a site offers to agents, in any protocol",
		ArgsUsage: "TARGET [ACTION]",
		Description: "TARGET is a host, an origin, a description's URL, a DID or a handle. With an\n" +
			"ACTION it shows that one's arguments. With no agent found, the exit status is 4.\n\n" +
			"Example: didwba discover weather.example.com",
		Flags:  append(siteFlags(), protocolFlag()),
		Action: g.discover,
	}
}

func (g *group) discover(c *cli.Context) error {
	visit, err := g.openSite(c)
	if err != nil {
		return err
	}

	// The site is printed with an error too, since its problems explain the error.
	site, err := visit.client.Discover(c.Context, visit.target)
	discoveryErr := explainDiscovery(err, visit.target)

	namesAction := c.NArg() == 2
	if discoveryErr == nil && namesAction {
		return g.printAction(c, site, c.Args().Get(1))
	}

	printErr := g.printSite(c, site)

	return errors.Join(discoveryErr, printErr)
}

func (g *group) printSite(c *cli.Context, site *client.Site) error {
	if c.Bool("json") {
		return g.JSON(site)
	}

	for i, agent := range site.Agents {
		if i > 0 {
			g.Linef("")
		}

		if err := g.printAgent(c, agent); err != nil {
			return err
		}
	}
	g.noteProblems(site)

	return nil
}

func (g *group) printAgent(c *cli.Context, agent client.Agent) error {
	g.Linef("%s (%s) %s", brief(cmp.Or(agent.Name, "unnamed"), 80), agent.Protocol, agent.URL)

	proof := cmp.Or(agent.Proof, client.ProofAbsent)
	if !agent.DID.IsZero() || proof != client.ProofAbsent {
		g.Linef("  %s, proof %s", cmp.Or(agent.DID.String(), "no DID"), proof)
	}

	for _, note := range agent.Notes {
		g.Linef("  note: %s", brief(note, 200))
	}

	table := terminal.Table{Heading: "ACTION EFFECT ARGUMENTS DESCRIPTION", Empty: "it lists no action", Indent: "  "}
	for _, action := range agent.Actions {
		description := action.Description
		if action.Unavailable != "" {
			description = "(cannot be called) " + description
		}

		table.Add(brief(action.ID, 200), string(action.Effect), brief(signature(action), 40), brief(description, 70))
	}

	return g.Table(c, nil, table)
}

// printAction shows one action with its arguments.
func (g *group) printAction(c *cli.Context, site *client.Site, id string) error {
	agent, action, err := g.findAction(site, id)
	if err != nil {
		return err
	}

	if err := action.CheckSchema(); err != nil {
		g.Notef("warning: %v", err)
	}

	if c.Bool("json") {
		return g.JSON(action)
	}

	g.Linef("%s (%s, %s) %s", action.ID, agent.Protocol, action.Effect, action.Endpoint)
	for _, text := range append([]string{action.Description, action.Unavailable}, action.Notes...) {
		if text != "" {
			g.Linef("  %s", brief(text, 2000))
		}
	}

	table := terminal.Table{Heading: "ARGUMENT TYPE REQUIRED DESCRIPTION", Empty: "it names no argument", Indent: "  "}
	for _, parameter := range action.Parameters() {
		types := strings.Join(parameter.Types, ",")
		table.Add(parameter.Name, types, strconv.FormatBool(parameter.Required), brief(parameter.Description, 200))
	}

	return g.Table(c, nil, table)
}

// brief returns text as one line of at most limit characters.
func brief(text string, limit int) string {
	line := strings.Join(strings.Fields(text), " ")

	characters := []rune(line)
	if len(characters) > limit {
		return string(characters[:limit-1]) + "…"
	}

	return line
}

// signature lists the names of an action's arguments, with the optional ones last and in brackets.
func signature(action client.Action) string {
	var required, optional []string
	for _, parameter := range action.Parameters() {
		if parameter.Required {
			required = append(required, parameter.Name)
		} else {
			optional = append(optional, "["+parameter.Name+"]")
		}
	}

	return strings.Join(append(required, optional...), " ")
}
