package daemon

import (
	"cmp"
	"context"
	"math"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/didwba/didwba/agentd"
	"github.com/didwba/didwba/cmd/didwba/internal/daemonconn"
	"github.com/didwba/didwba/cmd/internal/cmdline"
	"github.com/didwba/didwba/cmd/internal/terminal"
)

func grantCommands(g *group) []*cli.Command {
	return []*cli.Command{{
		Name:  "grant",
		Usage: "open a second socket that signs only what you allow",
		Description: "Give the agent that socket as DIDWBA_SOCK, and nothing else of yours. Prints the\n" +
			"grant's id.\n\n" +
			"Example: didwba agentd grant --allow https://api.example.com/weather --methods GET " +
			"--socket /tmp/agent/didwba.sock",
		Flags: []cli.Flag{
			&cli.GenericFlag{
				Name:  "allow",
				Usage: "sign for URLs below `URLPREFIX`; may be repeated (required)",
				Value: &cmdline.Repeated{},
			},
			&cli.StringFlag{Name: "socket", Usage: "listen at `PATH`, in a folder of its own (required)"},
			cmdline.ListFlag("methods", "sign only these `METHODS`, such as GET,HEAD"),
			&cli.StringFlag{Name: "expires", Value: "24h", Usage: "end after `DURATION`, such as 90m or 7d, or never"},
			&cli.IntFlag{Name: "uid", Usage: "also let the account with this `NUMBER` connect", DefaultText: "none"},
			&cli.StringFlag{Name: "approve", Usage: "hold `WHICH` requests for your yes: all or writes"},
			&cli.DurationFlag{
				Name:        "approve-within",
				Usage:       "take no answer in `DURATION` for a no; at most 5m",
				DefaultText: "1m",
			},
			cmdline.SwitchFlag("legacy", "also sign the legacy header, which is good for a whole host"),
			cmdline.IdentityFlag(),
			cmdline.JSONFlag(),
		},
		Action: g.grant,
	}, {
		Name:        "grants",
		Usage:       "list the grants in force",
		Description: "Example: didwba agentd grants",
		Flags:       []cli.Flag{cmdline.JSONFlag()},
		Action:      g.listGrants,
	}, {
		Name:        "revoke",
		Usage:       "end a grant and its open connections",
		ArgsUsage:   "ID",
		Description: "Example: didwba agentd revoke 3f9a1c07",
		Action:      g.revoke,
	}}
}

func (g *group) grant(c *cli.Context) error {
	terms, err := grantTerms(c)
	if err != nil {
		return err
	}

	grant, err := daemonconn.CallOnce(g.UI, c, func(client *agentd.Client, ctx context.Context) (agentd.Grant, error) {
		return client.Grant(ctx, terms)
	})

	// The daemon is what checks the flags' values.
	if agentd.CodeOf(err) == agentd.CodeBadRequest {
		return cmdline.UsageError(c, err)
	}
	if err != nil {
		return err
	}

	if err := g.Result(c, grant, grant.ID); err != nil {
		return err
	}

	g.Notef("%s may sign %s below %s; it expires %s",
		grant.Identity, methodsText(grant), strings.Join(grant.Allow, " and "), expiryText(grant))
	g.Notef("give the agent DIDWBA_SOCK=%s; end it with 'didwba agentd revoke %s'",
		terminal.ShellQuote(grant.Socket), grant.ID)

	closed := closedFolderAbove(grant.Socket)
	if grant.UID != nil && closed != "" {
		g.Notef("uid %d may be unable to reach the socket, since %s is closed to other accounts", *grant.UID, closed)
	}

	return nil
}

// grantTerms reads a grant's terms from the flags. The daemon checks their values.
func grantTerms(c *cli.Context) (agentd.Terms, error) {
	terms := agentd.Terms{
		Identity:        cmdline.FlagText(c, "identity"),
		Socket:          cmdline.FlagText(c, "socket"),
		Allow:           splitPrefixes(cmdline.RepeatedValues(c, "allow")),
		Methods:         cmdline.List(c, "methods"),
		Legacy:          c.Bool("legacy"),
		Approve:         agentd.Approval(strings.ToLower(cmdline.FlagText(c, "approve"))),
		ApprovalSeconds: int(math.Ceil(c.Duration("approve-within").Seconds())),
	}
	if c.IsSet("uid") {
		terms.UID = new(c.Int("uid"))
	}

	err := checkGrantFlags(c, terms)
	if err != nil {
		return agentd.Terms{}, err
	}

	terms.Expires, err = grantExpiry(c)
	if err != nil {
		return agentd.Terms{}, err
	}

	terms.Socket, err = filepath.Abs(terms.Socket)
	if err != nil {
		return agentd.Terms{}, err
	}

	return terms, nil
}

// checkGrantFlags refuses a missing flag. It also refuses an empty limit,
// so that an unset shell variable cannot widen a grant.
func checkGrantFlags(c *cli.Context, terms agentd.Terms) error {
	switch {
	case len(terms.Allow) == 0:
		return cmdline.UsageErrorf(c, "name what may be signed with --allow, such as https://api.example.com/weather")
	case terms.Socket == "":
		return cmdline.UsageErrorf(c, "name the new socket's path with --socket")
	case c.IsSet("methods") && len(terms.Methods) == 0:
		return cmdline.UsageErrorf(c, "--methods is empty; to allow all, leave it out")
	case c.IsSet("approve") && terms.Approve == "":
		return cmdline.UsageErrorf(c, "--approve is empty: want all or writes")
	default:
		return cmdline.CheckCompanions(c, [2]string{"approve-within", "approve"})
	}
}

// splitPrefixes splits the values of --allow at spaces and commas. A path may hold
// a comma too, so a comma counts only before a space or before another URL.
func splitPrefixes(values []string) []string {
	commasToSpaces := strings.NewReplacer(",http://", " http://", ",https://", " https://", ", ", " ")

	var prefixes []string
	for _, value := range values {
		prefixes = append(prefixes, strings.Fields(commasToSpaces.Replace(value))...)
	}

	return prefixes
}

// grantExpiry returns the time that --expires gives, or zero for never.
func grantExpiry(c *cli.Context) (time.Time, error) {
	text := cmdline.FlagText(c, "expires")
	if strings.EqualFold(text, "never") {
		return time.Time{}, nil
	}

	lifetime, ok := cmdline.ParseDuration(text)
	if !ok {
		return time.Time{}, cmdline.UsageErrorf(c, "--expires is %q: want a duration such as 90m or 7d, or never", text)
	}

	return time.Now().Add(lifetime), nil
}

// closedFolderAbove returns a folder above path that other accounts cannot enter, or "".
func closedFolderAbove(path string) string {
	const othersMayEnter = 0o001

	for path != filepath.Dir(path) {
		path = filepath.Dir(path)

		info, err := os.Stat(path)
		if err == nil && info.Mode()&othersMayEnter == 0 {
			return path
		}
	}

	return ""
}

func (g *group) listGrants(c *cli.Context) error {
	grants, err := daemonconn.CallOnce(g.UI, c, (*agentd.Client).Grants)
	if err != nil {
		return err
	}

	table := terminal.Table{Heading: "ID IDENTITY EXPIRES METHODS ALLOW SOCKET NOTES", Empty: "there is no grant"}
	for _, grant := range grants {
		allow := strings.Join(grant.Allow, " ")
		notes := notesText(grant)
		table.Add(grant.ID, grant.Identity, expiryText(grant), methodsText(grant), allow, grant.Socket, notes)
	}

	return g.Table(c, grants, table)
}

func methodsText(grant agentd.Grant) string {
	return cmp.Or(strings.Join(grant.Methods, ","), "any method")
}

func expiryText(grant agentd.Grant) string {
	if grant.Expires.IsZero() {
		return "never"
	}

	return grant.Expires.Local().Format(time.RFC3339)
}

// notesText lists a grant's rarer terms, and any problem with its socket.
func notesText(grant agentd.Grant) string {
	var list []string
	if grant.UID != nil {
		list = append(list, "uid "+strconv.Itoa(*grant.UID))
	}
	if grant.Approve != "" {
		list = append(list, "approve "+string(grant.Approve))
	}

	if grant.Legacy {
		list = append(list, "legacy")
	}
	if grant.Problem != "" {
		list = append(list, "closed: "+grant.Problem)
	}

	return strings.Join(list, ", ")
}

func (g *group) revoke(c *cli.Context) error {
	err := daemonconn.CallOnceNoResult(g.UI, c, func(client *agentd.Client, ctx context.Context) error {
		return client.Revoke(ctx, c.Args().First())
	})
	if err != nil {
		return err
	}

	g.Notef("revoked; a signature that it has already made stays good for up to five minutes")

	return nil
}
