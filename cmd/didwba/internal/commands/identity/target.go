package identity

import (
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"net/http"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"
	"github.com/urfave/cli/v2"

	"github.com/didwba/didwba/agentd"
	"github.com/didwba/didwba/agentd/publish"
	"github.com/didwba/didwba/cmd/didwba/internal/advice"
	"github.com/didwba/didwba/cmd/didwba/internal/daemonconn"
	"github.com/didwba/didwba/cmd/internal/cmdline"
	"github.com/didwba/didwba/cmd/internal/terminal"
	"github.com/didwba/didwba/did"
	"github.com/didwba/didwba/internal/hosting"
	"github.com/didwba/didwba/internal/textfile"
	"github.com/didwba/didwba/internal/wire"
)

// targetFlags are those of every command that changes a document.
func targetFlags(wait time.Duration) []cli.Flag {
	waitFlag := &cli.DurationFlag{Name: "wait", Value: wait, Usage: "give the document `DURATION` to go live"}
	if wait == 0 {
		waitFlag.DefaultText = "one check"
	}
	return append(cmdline.Grouped("Publishing (the place is remembered)", append([]cli.Flag{
		&cli.StringFlag{Name: "dir", Usage: "the `WEBROOT` that the identity's host serves"},
		&cli.StringFlag{Name: "exec", Usage: "deploy that folder with the shell `COMMAND`; '' forgets it"},
		&cli.StringFlag{Name: "to", Usage: "the `URL` of a didwba host, in place of --dir"},
		&cli.StringFlag{Name: "invite-file", Usage: "read the host's invite from `FILE`, or - for stdin", DefaultText: "DIDWBA_INVITE, or a prompt"},
		waitFlag,
		cmdline.SwitchFlag("replace", "undo an edit with no proof, or replace a plain or did:web DID that was made anew"),
	}, cmdline.NetworkFlags()...)...), cmdline.IdentityFlag(), cmdline.JsonFlag())
}

// chooseTarget reads [targetFlags] over what is remembered.
func chooseTarget(c *cli.Context, t agentd.Publication) (_ agentd.Publication, err error) {
	switch dir, to := cmdline.FlagText(c, "dir"), cmdline.FlagText(c, "to"); {
	case dir != "" && to != "":
		return t, cmdline.UsageErrorf(c, "give --dir or --to, not both")
	case to != "":
		if !strings.Contains(to, "://") {
			to = "https://" + to
		}
		origin, err := wire.ParseOrigin(to)
		if err != nil {
			return t, cmdline.UsageErrorf(c, "--to: %w", err)
		}
		t = agentd.Publication{URL: origin.String()}
	case dir != "":
		if dir, err = filepath.Abs(dir); dir != t.Dir { // another folder's command would not deploy this one
			t = agentd.Publication{Dir: dir}
		}
	}
	if c.IsSet("exec") && err == nil {
		if t.Exec, t.ExecDir = cmdline.FlagText(c, "exec"), ""; t.Dir == "" {
			return t, cmdline.UsageErrorf(c, "--exec deploys a folder; name that with --dir")
		}
		if t.Exec != "" {
			t.ExecDir, err = filepath.Abs(".")
		}
	}
	return t, err
}

func needTarget(c *cli.Context, id did.DID) error {
	return cmdline.UsageErrorf(c, "name the folder that %s serves with --dir, or its didwba host with --to", id.Host())
}

// publisher reads [targetFlags]. Its Target may be zero.
func newPublisher(s *daemonconn.Session, c *cli.Context, identity agentd.Identity) (*publish.Publisher, error) {
	target, err := chooseTarget(c, identity.Publication)
	if err != nil {
		return nil, err
	}
	trust, err := cmdline.Network(c)
	if err != nil {
		return nil, err
	}
	trust.AllowPrivate = append(trust.AllowPrivate, identity.DID.Hostname()) // the owner chose this host
	typed, _ := wire.ParseOrigin(target.URL)
	return &publish.Publisher{
		Daemon: s.Client, Name: identity.Name, Target: target, Replace: c.Bool("replace"), Wait: c.Duration("wait"),
		Ask: func(ctx context.Context, call func(context.Context) error) error {
			_, err := daemonconn.Ask(ctx, s, func(ctx context.Context) (struct{}, error) { return struct{}{}, call(ctx) })
			return err
		},
		Resolver:  func() publish.Resolver { return cmdline.NewResolver(trust) },
		Transport: trust.Around(typed, time.Minute),
		Invite:    func() (string, error) { return (&group{UI: s.UI}).invite(c, identity.DID) },
		Notef:     s.UI.Notef, Output: s.UI.Stderr,
	}, nil
}

// takeTurn keeps two commands from writing one identity's versions out of order.
func takeTurn(s *daemonconn.Session, ctx context.Context, id did.DID) (release func(), err error) {
	status, err := daemonconn.Ask(ctx, s, s.Client.Status)
	if err != nil {
		return nil, err
	}
	turn := flock.New(filepath.Join(filepath.Dir(status.Socket), fmt.Sprintf("publish-%08x.lock", crc32.ChecksumIEEE([]byte(id.Stable().String())))))
	release = func() { turn.Close() }
	if free, err := turn.TryLock(); free || err != nil {
		return release, err
	}
	s.UI.Notef("waiting for another command that is publishing this identity")
	_, err = turn.TryLockContext(ctx, 50*time.Millisecond)
	return release, err
}

// invite is no flag's value, since other accounts can read an argument list.
func (u *group) invite(c *cli.Context, id did.DID) (string, error) {
	if path := cmdline.FlagText(c, "invite-file"); path != "" {
		text, err := u.ReadInput(path, 4<<10)
		return strings.Join(textfile.Lines(text), ""), err
	}
	if invite := cmdline.Setting("DIDWBA_INVITE"); invite != "" {
		return invite, nil
	}
	if !terminal.HasTerminal() {
		return "", nil // the host says what is missing
	}
	return u.ReadHidden(c.Context, "Invite for "+id.Stable().String()+": ")
}

// explainPublishing adds the next step to a [publish.Publisher]'s error.
func explainPublishing(err error, id did.DID) error {
	if refusal, ok := errors.AsType[*publish.HostError](err); ok {
		return explainHostRefusal(err, refusal, id)
	}

	if _, cached := errors.AsType[*publish.CachedError](err); cached {
		return terminal.WithHint(err, "the old key signs until you run this again after that time; a lower max-age avoids the wait")
	}

	const newerBackup = "restore a backup from the machine that published it"

	switch {
	case errors.Is(err, publish.ErrUnknownVersion) && id == id.Stable():
		return terminal.WithHint(err, newerBackup+", or lock that machine out with 'didwba rotate --binding --now'; "+
			"if you have made this DID anew, add --replace")
	case errors.Is(err, publish.ErrUnknownVersion):
		return terminal.WithHint(err, newerBackup+", or go on from that version with new keys: 'didwba rotate --now'")
	case errors.Is(err, publish.ErrEdited):
		return terminal.WithHint(err, "undo the edit with 'didwba publish --replace', or after a leak 'didwba rotate --now'; "+
			"if it was not yours, someone else can write there")
	case errors.Is(err, publish.ErrUnproved):
		return terminal.WithHint(err, "someone else may be able to write there; put back the file that didwba wrote, "+
			"or delete this one, and run the command again")
	case errors.Is(err, publish.ErrSuperseded):
		return terminal.WithHint(err, newerBackup+", or use your recovery key: 'didwba rotate --recovery FILE'")
	case errors.Is(err, publish.ErrDeactivated):
		return terminal.WithHint(err, "make a new identity with 'didwba new'")
	case errors.Is(err, publish.ErrNotLive), errors.Is(err, publish.ErrUnreadable):
		return terminal.WithHint(err, "%s", publish.Advice(err, id))
	case agentd.CodeOf(err) == agentd.CodeKeyMissing && id == id.Stable():
		return terminal.WithHint(err, "in a folder, 'didwba rotate --binding --now' gives this DID new keys without the old ones")
	case agentd.CodeOf(err) == agentd.CodeKeyMissing:
		return terminal.WithHint(err, "if you made a recovery key, run 'didwba rotate --recovery FILE'")
	}

	return advice.ForNetwork(err)
}

func explainHostRefusal(err error, refusal *publish.HostError, id did.DID) error {
	if refusal.Code == hosting.CodeNeedInvite {
		place := strings.TrimPrefix(strings.TrimSuffix(id.Stable().URL(), "/did.json"), "https://")
		err = terminal.WithHint(err, "its operator makes one with 'didwba host invite %s'; pass it with --invite-file", place)
	}

	if refusal.Status == http.StatusUnauthorized || refusal.Status == http.StatusForbidden {
		return terminal.WithStatus(err, terminal.ExitRefused)
	}

	return err
}
