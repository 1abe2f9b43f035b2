// Package daemonconn is how commands use the daemon. It starts the daemon and asks for
// the file store's passphrase when a call needs that, and adds advice to the daemon's errors.
//
// A command with a single call uses [CallOnce]. Any other calls [Open], and then [Call] for each call.
package daemonconn

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/didwba/didwba/agentd"
	"github.com/didwba/didwba/cmd/didwba/internal/launch"
	"github.com/didwba/didwba/cmd/internal/cmdline"
	"github.com/didwba/didwba/cmd/internal/terminal"
	"github.com/didwba/didwba/internal/unixsock"
	"github.com/didwba/didwba/signer"
)

// approvalNoticeDelay is how long a signature may take before the user is told that it waits for approval.
const approvalNoticeDelay = 500 * time.Millisecond

// A Session is one command's use of the daemon.
type Session struct {
	UI     *terminal.UI
	Client *agentd.Client
	// EndsLock has a passphrase also end the daemon's lock. Only 'agentd unlock' sets it.
	EndsLock bool
}

// Open returns a session for the identity that the command's flags pick. It makes no contact yet.
func Open(ui *terminal.UI, c *cli.Context) (*Session, error) {
	client, err := agentd.NewClient(agentd.DialConfig{Identity: c.String("identity")})
	if errors.Is(err, unixsock.ErrTooLong) {
		return nil, terminal.WithHint(err,
			"use a shorter DIDWBA_HOME, or set DIDWBA_SOCK to a short path and run 'didwba agentd start'")
	}
	if err != nil {
		return nil, err
	}

	return &Session{UI: ui, Client: client}, nil
}

// Call makes a call to the daemon. If the daemon is not running, or needs the
// file store's passphrase, Call sees to that and makes the call again.
func Call[T any](ctx context.Context, session *Session, call func(context.Context) (T, error)) (T, error) {
	result, err := call(ctx)

	if errors.Is(err, agentd.ErrNotRunning) {
		if cmdline.Getenv("DIDWBA_SOCK") != "" {
			return result, terminal.WithHint(err,
				"DIDWBA_SOCK is set, so none is started for you; run 'didwba agentd start'")
		}
		if err := launch.Daemon(ctx, session.Client); err != nil {
			return result, Explain(err)
		}

		result, err = call(ctx)
	}

	if needsPassphrase(err) {
		if err := session.supplyPassphrase(ctx, err); err != nil {
			return result, Explain(err)
		}

		result, err = call(ctx)
	}

	return result, Explain(err)
}

// CallOnce is [Open] and [Call], for a command that makes a single call.
func CallOnce[T any](
	ui *terminal.UI, c *cli.Context, call func(*agentd.Client, context.Context) (T, error),
) (T, error) {
	session, err := Open(ui, c)
	if err != nil {
		var none T
		return none, err
	}

	return Call(c.Context, session, func(ctx context.Context) (T, error) {
		return call(session.Client, ctx)
	})
}

// CallOnceNoResult is [CallOnce] for a call with no result.
func CallOnceNoResult(ui *terminal.UI, c *cli.Context, call func(*agentd.Client, context.Context) error) error {
	_, err := CallOnce(ui, c, func(client *agentd.Client, ctx context.Context) (struct{}, error) {
		return struct{}{}, call(client, ctx)
	})

	return err
}

// ChosenIdentity opens a session, and returns the identity that a NAME argument or --identity picks.
func ChosenIdentity(ui *terminal.UI, c *cli.Context) (*Session, agentd.Identity, error) {
	if c.Command.ArgsUsage == "[NAME]" && c.NArg() == 1 {
		name := c.Args().First()

		// An unset shell variable must not pick the only identity.
		if strings.TrimSpace(name) == "" {
			return nil, agentd.Identity{}, cmdline.UsageErrorf(c, "NAME is empty")
		}
		if err := c.Set("identity", name); err != nil {
			return nil, agentd.Identity{}, err
		}
	}

	session, err := Open(ui, c)
	if err != nil {
		return nil, agentd.Identity{}, err
	}

	identity, err := Call(c.Context, session, session.Client.Identity)

	return session, identity, err
}

// Sign implements [signer.Signer].
func (s *Session) Sign(ctx context.Context, request signer.Request) (signer.Signed, error) {
	notice := time.AfterFunc(approvalNoticeDelay, func() { s.noteWaitForApproval(ctx) })
	defer notice.Stop()

	return Call(ctx, s, func(ctx context.Context) (signer.Signed, error) {
		return s.Client.Sign(ctx, request)
	})
}

// noteWaitForApproval tells the user why a signature is slow, if the session's grant needs approvals.
func (s *Session) noteWaitForApproval(ctx context.Context) {
	grant, err := s.Client.OwnGrant(ctx)
	if err != nil || grant.Approve == "" {
		return
	}

	s.UI.Notef("waiting up to %d s for the owner, who can answer with 'didwba agentd approve'", grant.ApprovalSeconds)
}

func needsPassphrase(err error) bool {
	switch agentd.CodeOf(err) {
	case agentd.CodeNeedPassphrase, agentd.CodeNewPassphrase, agentd.CodeWrongPassphrase:
		return true
	default:
		return false
	}
}

// supplyPassphrase answers a refusal that asks for the file store's passphrase.
// If there is no way to get the passphrase, it returns that refusal with a hint.
func (s *Session) supplyPassphrase(ctx context.Context, refusal error) error {
	isNew := agentd.CodeOf(refusal) == agentd.CodeNewPassphrase

	err := s.OpenStore(ctx, isNew)
	if errors.Is(err, terminal.ErrNoPassphrase) {
		return terminal.WithHint(refusal, "%v", err)
	}

	return err
}

// OpenStore gets the file store's passphrase from its file or from the user, and sends it to the daemon.
func (s *Session) OpenStore(ctx context.Context, isNew bool) error {
	passphrase, err := s.UI.Passphrase(ctx, "the file store", isNew)
	if err != nil {
		return err
	}

	err = s.Client.OpenStore(ctx, agentd.OpenStoreRequest{Passphrase: passphrase, Unlock: s.EndsLock})

	path := cmdline.Getenv("DIDWBA_PASSPHRASE_FILE")
	if path != "" && agentd.CodeOf(err) == agentd.CodeWrongPassphrase {
		return terminal.WithHint(err, "it was read from %s, which DIDWBA_PASSPHRASE_FILE names", path)
	}

	return err
}

// Explain adds an exit status or the next step to an error of the daemon.
func Explain(err error) error {
	switch agentd.CodeOf(err) {
	case agentd.CodeForbidden, agentd.CodeNotApproved, agentd.CodeLocked, agentd.CodeDeactivated:
		return terminal.WithStatus(err, terminal.ExitRefused)
	case agentd.CodeAmbiguous:
		return terminal.WithStatus(err, terminal.ExitUsage)
	case agentd.CodeStoreLocked:
		return terminal.WithHint(err, "unlock it, for example by logging in to the desktop, and try again")
	case agentd.CodeStoreUnreachable:
		return terminal.WithHint(err,
			"if the daemon was started outside your desktop session, run 'didwba agentd stop' and try again")
	case agentd.CodeKeyMissing:
		return terminal.WithHint(err,
			"no replacement is made; put the store back as it was, or run 'didwba restore' on a backup")
	default:
		return err
	}
}
