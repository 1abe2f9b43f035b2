package identity

import (
	"github.com/urfave/cli/v2"

	"github.com/didwba/didwba/agentd"
	"github.com/didwba/didwba/cmd/didwba/internal/daemonconn"
	"github.com/didwba/didwba/cmd/internal/cmdline"
	"github.com/didwba/didwba/cmd/internal/terminal"
)

func listCommand(g *group) *cli.Command {
	return &cli.Command{
		Name:        "list",
		Usage:       "list the identities",
		Description: "Example: didwba list --json",
		Flags:       []cli.Flag{cmdline.JSONFlag()},
		Action:      g.list,
	}
}

func (g *group) list(c *cli.Context) error {
	session, err := daemonconn.Open(g.UI, c)
	if err != nil {
		return err
	}

	identities, err := daemonconn.Call(c.Context, session, session.Client.List)
	if err != nil {
		return err
	}

	table := terminal.Table{
		Heading: "NAME STORE PUBLISHED DID",
		Empty:   "there is no identity yet; make one with 'didwba new HOST/PATH'",
	}
	for _, identity := range identities {
		table.Add(identity.Name, string(identity.Store), publicationState(identity), identity.DID.String())
	}

	return g.Table(c, identities, table)
}

// publicationState returns the word for the PUBLISHED column, or "" if the identity has no target.
func publicationState(identity agentd.Identity) string {
	switch {
	case identity.Deactivated && identity.Live:
		return "deactivated"
	case identity.Rotation != nil:
		return "rotating"
	case identity.Live:
		return "live"
	case !identity.Publication.IsZero():
		return "pending"
	default:
		return ""
	}
}
