package daemon

import (
	"cmp"
	"context"
	"fmt"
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

func grantCommands(u *group) []*cli.Command {
	return []*cli.Command{{
		Name:  "grant",
		Usage: "open a second socket that signs only what you allow",
		Description: "Give the agent that socket as DIDWBA_SOCK, and nothing else of yours. Prints the\n" +
			"grant's id.\n\n" +
			"Example: didwba agentd grant --allow https://api.example.com/weather --methods GET --socket /tmp/agent/didwba.sock",
		Flags: []cli.Flag{
			&cli.GenericFlag{Name: "allow", Value: &cmdline.Repeated{}, Usage: "sign for URLs below `URLPREFIX`; may be repeated (required)"},
			&cli.StringFlag{Name: "socket", Usage: "listen at `PATH`, in a folder of its own (required)"},
			cmdline.ListFlag("methods", "sign only these `METHODS`, such as GET,HEAD"),
			&cli.StringFlag{Name: "expires", Value: "24h", Usage: "end after `DURATION`, such as 90m or 7d, or never"},
			&cli.IntFlag{Name: "uid", Usage: "also let the account with this `NUMBER` connect", DefaultText: "none"},
			&cli.StringFlag{Name: "approve", Usage: "hold `WHICH` requests for your yes: all or writes"},
			&cli.DurationFlag{Name: "approve-within", Usage: "take no answer in `DURATION` for a no; at most 5m", DefaultText: "1m"},
			cmdline.SwitchFlag("legacy", "also sign the legacy header, which is good for a whole host"),
			cmdline.IdentityFlag(), cmdline.JsonFlag(),
		},
		Action: u.grant,
	}, {
		Name:        "grants",
		Usage:       "list the grants in force",
		Description: "Example: didwba agentd grants",
		Flags:       []cli.Flag{cmdline.JsonFlag()},
		Action:      u.listGrants,
	}, {
		Name:        "revoke",
		Usage:       "end a grant and its open connections",
		ArgsUsage:   "ID",
		Description: "Example: didwba agentd revoke 3f9a1c07",
		Action:      u.revoke,
	}}
}

func (u *group) grant(c *cli.Context) error {
	terms, err := grantTerms(c)
	if err != nil {
		return err
	}
	grant, err := daemonconn.AskOnce(u.UI, c, func(client *agentd.Client, ctx context.Context) (agentd.Grant, error) {
		return client.Grant(ctx, terms)
	})
	if agentd.CodeOf(err) == agentd.CodeBadRequest {
		return cmdline.UsageError(c, err)
	} else if err != nil {
		return err
	}
	if err := u.Result(c, grant, grant.ID); err != nil {
		return err
	}
	u.Notef("%s may sign %s below %s; it expires %s", grant.Identity, methodsOf(grant), strings.Join(grant.Allow, " and "), expiryOf(grant))
	u.Notef("give the agent DIDWBA_SOCK=%s; end it with 'didwba agentd revoke %s'", terminal.ShellQuote(grant.Socket), grant.ID)
	if closed := closedFolder(grant.Socket); grant.UID != nil && closed != "" {
		u.Notef("uid %d may be unable to reach the socket, since %s is closed to other accounts", *grant.UID, closed)
	}
	return nil
}

func grantTerms(c *cli.Context) (t agentd.Terms, err error) {
	t = agentd.Terms{
		Identity: cmdline.FlagText(c, "identity"), Methods: cmdline.List(c, "methods"), Legacy: c.Bool("legacy"),
		Approve:         agentd.Approval(strings.ToLower(cmdline.FlagText(c, "approve"))),
		ApprovalSeconds: int(math.Ceil(c.Duration("approve-within").Seconds())),
	}
	for _, prefixes := range cmdline.RepeatedValues(c, "allow") {
		// A comma is also a character of paths, so it parts only whole URLs.
		t.Allow = append(t.Allow, strings.Fields(strings.NewReplacer(",http://", " http://", ",https://", " https://", ", ", " ").Replace(prefixes))...)
	}
	switch {
	case t.Allow == nil:
		return t, cmdline.UsageErrorf(c, "name what may be signed with --allow, such as https://api.example.com/weather")
	case cmdline.FlagText(c, "socket") == "":
		return t, cmdline.UsageErrorf(c, "name the new socket's path with --socket")
	case c.IsSet("methods") && len(t.Methods) == 0: // an unset shell variable must not allow all
		return t, cmdline.UsageErrorf(c, "--methods is empty; to allow all, leave it out")
	case c.IsSet("approve") && t.Approve == "":
		return t, cmdline.UsageErrorf(c, "--approve is empty: want all or writes")
	}
	if err := cmdline.CheckCompanions(c, [2]string{"approve-within", "approve"}); err != nil {
		return t, err
	}
	if c.IsSet("uid") {
		t.UID = new(c.Int("uid"))
	}
	if text := cmdline.FlagText(c, "expires"); !strings.EqualFold(text, "never") {
		lifetime, ok := cmdline.ParseSpan(text)
		if !ok {
			return t, cmdline.UsageErrorf(c, "--expires is %q: want a duration such as 90m or 7d, or never", text)
		}
		t.Expires = time.Now().Add(lifetime)
	}
	t.Socket, err = filepath.Abs(cmdline.FlagText(c, "socket"))
	return t, err
}

// closedFolder returns a folder above path that other accounts cannot enter, or "".
func closedFolder(path string) string {
	for dir := filepath.Dir(path); dir != path; dir, path = filepath.Dir(dir), dir {
		if info, err := os.Stat(dir); err == nil && info.Mode()&0o001 == 0 {
			return dir
		}
	}
	return ""
}

func methodsOf(g agentd.Grant) string { return cmp.Or(strings.Join(g.Methods, ","), "any method") }

func expiryOf(g agentd.Grant) string {
	if g.Expires.IsZero() {
		return "never"
	}
	return g.Expires.Local().Format(time.RFC3339)
}

func (u *group) listGrants(c *cli.Context) error {
	grants, err := daemonconn.AskOnce(u.UI, c, (*agentd.Client).Grants)
	if err != nil {
		return err
	}
	t := terminal.Table{Heading: "ID IDENTITY EXPIRES METHODS ALLOW SOCKET NOTES", Empty: "there is no grant"}
	for _, g := range grants {
		var notes []string
		if g.UID != nil {
			notes = append(notes, "uid "+strconv.Itoa(*g.UID))
		}
		if g.Approve != "" {
			notes = append(notes, fmt.Sprint("approve ", g.Approve))
		}
		if g.Legacy {
			notes = append(notes, "legacy")
		}
		if g.Problem != "" {
			notes = append(notes, "closed: "+g.Problem)
		}
		t.Add(g.ID, g.Identity, expiryOf(g), methodsOf(g), strings.Join(g.Allow, " "), g.Socket, strings.Join(notes, ", "))
	}
	return u.Table(c, grants, t)
}

func (u *group) revoke(c *cli.Context) error {
	err := daemonconn.Tell(u.UI, c, func(client *agentd.Client, ctx context.Context) error { return client.Revoke(ctx, c.Args().First()) })
	if err == nil {
		u.Notef("revoked; a signature that it has already made stays good for up to five minutes")
	}
	return err
}
