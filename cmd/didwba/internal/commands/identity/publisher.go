package identity

import (
	"context"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/didwba/didwba/agentd"
	"github.com/didwba/didwba/agentd/publish"
	"github.com/didwba/didwba/cmd/didwba/internal/daemonconn"
	"github.com/didwba/didwba/cmd/internal/cmdline"
	"github.com/didwba/didwba/cmd/internal/terminal"
	"github.com/didwba/didwba/did"
	"github.com/didwba/didwba/internal/textfile"
	"github.com/didwba/didwba/internal/wire"
)

const maxInviteFileSize = 4 << 10

// publishingFlags returns the flags of every command that changes a document.
func publishingFlags(defaultWait time.Duration) []cli.Flag {
	wait := &cli.DurationFlag{Name: "wait", Value: defaultWait, Usage: "give the document `DURATION` to go live"}
	if defaultWait == 0 {
		wait.DefaultText = "one check"
	}

	own := []cli.Flag{
		&cli.StringFlag{Name: "dir", Usage: "the `WEBROOT` that the identity's host serves"},
		&cli.StringFlag{Name: "exec", Usage: "deploy that folder with the shell `COMMAND`; '' forgets it"},
		&cli.StringFlag{Name: "to", Usage: "the `URL` of a didwba host, in place of --dir"},
		&cli.StringFlag{
			Name:        "invite-file",
			Usage:       "read the host's invite from `FILE`, or - for stdin",
			DefaultText: "DIDWBA_INVITE, or a prompt",
		},
		wait,
		cmdline.SwitchFlag("replace",
			"undo an edit with no proof, or replace a plain or did:web DID that was made anew"),
	}
	grouped := cmdline.Grouped("Publishing (the place is remembered)", slices.Concat(own, cmdline.NetworkFlags())...)

	return append(grouped, cmdline.IdentityFlag(), cmdline.JSONFlag())
}

// chosenPublisher returns the identity that the command line picks, and a publisher for its daemon.
func (g *group) chosenPublisher(c *cli.Context) (*publish.Publisher, agentd.Identity, error) {
	session, identity, err := daemonconn.ChosenIdentity(g.UI, c)
	if err != nil {
		return nil, agentd.Identity{}, err
	}

	publisher, err := g.newPublisher(c, session)

	return publisher, identity, err
}

// newPublisher reads those of the [publishingFlags] that the command has.
func (g *group) newPublisher(c *cli.Context, session *daemonconn.Session) (*publish.Publisher, error) {
	target, err := readTarget(c)
	if err != nil {
		return nil, err
	}

	trust, err := cmdline.Network(c)
	if err != nil {
		return nil, err
	}

	return publish.New(publish.Config{
		Daemon:     session.Client,
		Target:     target,
		Wait:       c.Duration("wait"),
		Replace:    c.Bool("replace"),
		RootCAs:    trust.RootCAs,
		ExecInput:  os.Stdin,
		ExecOutput: g.Stderr,
		Notify:     g.printNotice,
		Invite: func(_ context.Context, id did.DID) (string, error) {
			return g.readInvite(c, id)
		},
		WrapDaemonCall: func(ctx context.Context, call func(context.Context) error) error {
			_, err := daemonconn.Call(ctx, session, func(ctx context.Context) (struct{}, error) {
				return struct{}{}, call(ctx)
			})

			return err
		},
	})
}

func readTarget(c *cli.Context) (publish.Target, error) {
	target := publish.Target{Dir: cmdline.FlagText(c, "dir"), Exec: cmdline.FlagText(c, "exec")}
	target.ForgetExec = c.IsSet("exec") && target.Exec == ""

	hostURL := cmdline.FlagText(c, "to")
	if hostURL == "" {
		return target, nil
	}

	if target.Dir != "" {
		return publish.Target{}, cmdline.UsageErrorf(c, "give --dir or --to, not both")
	}

	if !strings.Contains(hostURL, "://") {
		hostURL = "https://" + hostURL
	}

	if _, err := wire.ParseOrigin(hostURL); err != nil {
		return publish.Target{}, cmdline.UsageErrorf(c, "--to: %w", err)
	}
	target.URL = hostURL

	return target, nil
}

// readInvite takes the invite from a file, the environment or a prompt. No flag takes the
// invite itself, since other accounts can read an argument list.
func (g *group) readInvite(c *cli.Context, id did.DID) (string, error) {
	path := cmdline.FlagText(c, "invite-file")
	if path != "" {
		text, err := g.ReadInput(path, maxInviteFileSize)
		if err != nil {
			return "", err
		}

		return strings.Join(textfile.Lines(text), ""), nil
	}

	invite := cmdline.Getenv("DIDWBA_INVITE")
	if invite != "" {
		return invite, nil
	}

	if !terminal.HasTerminal() {
		return "", nil // the host says what is missing
	}

	return g.ReadPassphrase(c.Context, "Invite for "+id.Stable().String()+": ")
}

func (g *group) printNotice(notice publish.Notice) {
	switch notice.Kind {
	case publish.NoticeReplaceRefused:
		g.Notef("--replace does not apply: %v", notice.Err)
	case publish.NoticeNewRecoveryKey:
		g.Notef("%s; if that is not yours, run 'didwba recovery FILE'", notice.Text)
	default:
		g.Notef("%s", notice.Text)
	}
}
