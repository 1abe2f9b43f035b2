package daemonconn

import (
	"context"
	"errors"
	"fmt"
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

// A Session is the command's use of the daemon. It starts the daemon and opens
// the file store when a call turns out to need that.
type Session struct {
	UI     *terminal.UI
	Client *agentd.Client
	// endsLock is set by 'agentd unlock'. No other command's passphrase ends a lock.
	EndsLock bool
}

func Open(u *terminal.UI, c *cli.Context) (*Session, error) {
	client, err := agentd.NewClient(agentd.DialConfig{Identity: c.String("identity")})
	if errors.Is(err, unixsock.ErrTooLong) {
		return nil, terminal.WithHint(err, "use a shorter DIDWBA_HOME, or set DIDWBA_SOCK to a short path and run 'didwba agentd start'")
	}
	return &Session{UI: u, Client: client}, err
}

// Ask makes one call, again after each obstacle that it can clear.
func Ask[T any](ctx context.Context, s *Session, call func(context.Context) (T, error)) (T, error) {
	result, err := call(ctx)
	if errors.Is(err, agentd.ErrNotRunning) {
		if cmdline.Setting("DIDWBA_SOCK") != "" {
			return result, terminal.WithHint(err, "DIDWBA_SOCK is set, so none is started for you; run 'didwba agentd start'")
		}
		if err = launch.Daemon(ctx, s.Client); err == nil {
			result, err = call(ctx)
		}
	}
	switch agentd.CodeOf(err) {
	case agentd.CodeNeedPassphrase, agentd.CodeNewPassphrase, agentd.CodeWrongPassphrase:
		if err = s.unlock(ctx, err); err == nil {
			result, err = call(ctx)
		}
	}
	return result, Explain(err)
}

// AskOnce is [Ask] for a command that makes a single call.
func AskOnce[T any](u *terminal.UI, c *cli.Context, call func(*agentd.Client, context.Context) (T, error)) (none T, _ error) {
	s, err := Open(u, c)
	if err != nil {
		return none, err
	}
	return Ask(c.Context, s, func(ctx context.Context) (T, error) { return call(s.Client, ctx) })
}

// Tell is [AskOnce] for a call with no result.
func Tell(u *terminal.UI, c *cli.Context, call func(*agentd.Client, context.Context) error) error {
	_, err := AskOnce(u, c, func(client *agentd.Client, ctx context.Context) (struct{}, error) {
		return struct{}{}, call(client, ctx)
	})
	return err
}

// ChosenIdentity returns the identity that a NAME argument or --identity picks.
func ChosenIdentity(u *terminal.UI, c *cli.Context) (s *Session, identity agentd.Identity, err error) {
	if c.Command.ArgsUsage == "[NAME]" && c.NArg() == 1 {
		if strings.TrimSpace(c.Args().First()) == "" { // an unset shell variable must not pick the only one
			return nil, identity, cmdline.UsageErrorf(c, "NAME is empty")
		}
		err = c.Set("identity", c.Args().First())
	}
	if err == nil {
		s, err = Open(u, c)
	}
	if err == nil {
		identity, err = Ask(c.Context, s, s.Client.Identity)
	}
	return s, identity, err
}

// Sign implements [signer.Signer].
func (s *Session) Sign(ctx context.Context, r signer.Request) (signer.Signed, error) {
	defer time.AfterFunc(500*time.Millisecond, func() {
		if grant, err := s.Client.OwnGrant(ctx); err == nil && grant.Approve != "" {
			s.UI.Notef("waiting up to %d s for the owner, who can answer with 'didwba agentd approve'", grant.ApprovalSeconds)
		}
	}).Stop()
	return Ask(ctx, s, func(ctx context.Context) (signer.Signed, error) { return s.Client.Sign(ctx, r) })
}

// unlock answers the daemon's wish for a passphrase, or returns that wish.
func (s *Session) unlock(ctx context.Context, wish error) error {
	err := s.OpenStore(ctx, agentd.CodeOf(wish) == agentd.CodeNewPassphrase)
	if errors.Is(err, terminal.ErrNoPassphrase) {
		return terminal.WithHint(wish, "%v", err)
	}

	return err
}

// OpenStore sends the daemon the file store's passphrase.
func (s *Session) OpenStore(ctx context.Context, isNew bool) error {
	passphrase, err := s.UI.Passphrase(ctx, "the file store", isNew)
	if err != nil {
		return err
	}

	err = s.Client.OpenStore(ctx, agentd.OpenStoreRequest{Passphrase: passphrase, Unlock: s.EndsLock})
	if path := cmdline.Setting("DIDWBA_PASSPHRASE_FILE"); path != "" && agentd.CodeOf(err) == agentd.CodeWrongPassphrase {
		return terminal.WithHint(err, "it was read from %s, which DIDWBA_PASSPHRASE_FILE names", path)
	}

	return err
}

// Explain adds the next step to a daemon's error.
func Explain(err error) error {
	switch agentd.CodeOf(err) {
	case agentd.CodeForbidden, agentd.CodeNotApproved, agentd.CodeLocked, agentd.CodeDeactivated:
		return terminal.WithStatus(err, terminal.ExitRefused)
	case agentd.CodeAmbiguous:
		return terminal.WithStatus(err, terminal.ExitUsage)
	case agentd.CodeStoreLocked:
		return terminal.WithHint(err, "unlock it, for example by logging in to the desktop, and try again")
	case agentd.CodeStoreUnreachable:
		return terminal.WithHint(err, "if the daemon was started outside your desktop session, run 'didwba agentd stop' and try again")
	case agentd.CodeKeyMissing:
		return terminal.WithHint(err, "no replacement is made; put the store back as it was, or run 'didwba restore' on a backup")
	}
	return err
}

// StoreSetting returns the store that new keys go to; "" leaves it to the daemon.
func StoreSetting() (agentd.StoreName, error) {
	switch name := agentd.StoreName(strings.ToLower(cmdline.Setting("DIDWBA_STORE"))); name {
	case "", agentd.StoreKeyring, agentd.StoreFile:
		return name, nil
	default:
		return "", terminal.WithStatus(fmt.Errorf("DIDWBA_STORE is %q: want keyring or file", name), terminal.ExitUsage)
	}
}

// OfferFileStore is for a command that could not store a new key.
func OfferFileStore(err error) error {
	if code := agentd.CodeOf(err); code == agentd.CodeStoreUnreachable || code == agentd.CodeStoreLocked {
		return terminal.WithHint(err, "to keep keys in an encrypted file instead, set DIDWBA_STORE=file (and DIDWBA_PASSPHRASE_FILE to run unattended)")
	}
	return err
}
