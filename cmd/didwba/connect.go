package main

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/didwba/didwba/agentd"
	"github.com/didwba/didwba/cmd/didwba/internal/launch"
	"github.com/didwba/didwba/internal/unixsock"
	"github.com/didwba/didwba/signer"
)

// A session is the command's use of the daemon. It starts the daemon and opens
// the file store when a call turns out to need that.
type session struct {
	ui     *ui
	client *agentd.Client
	// endsLock is set by 'agentd unlock'. No other command's passphrase ends a lock.
	endsLock bool
}

func (u *ui) connect(c *cli.Context) (*session, error) {
	client, err := agentd.NewClient(agentd.DialConfig{Identity: c.String("identity")})
	if errors.Is(err, unixsock.ErrTooLong) {
		return nil, withHint(err, "use a shorter DIDWBA_HOME, or set DIDWBA_SOCK to a short path and run 'didwba agentd start'")
	}
	return &session{ui: u, client: client}, err
}

// ask makes one call, again after each obstacle that it can clear.
func ask[T any](ctx context.Context, s *session, call func(context.Context) (T, error)) (T, error) {
	result, err := call(ctx)
	if errors.Is(err, agentd.ErrNotRunning) {
		if setting("DIDWBA_SOCK") != "" {
			return result, withHint(err, "DIDWBA_SOCK is set, so none is started for you; run 'didwba agentd start'")
		}
		if err = launch.Daemon(ctx, s.client); err == nil {
			result, err = call(ctx)
		}
	}
	switch agentd.CodeOf(err) {
	case agentd.CodeNeedPassphrase, agentd.CodeNewPassphrase, agentd.CodeWrongPassphrase:
		if err = s.unlock(ctx, err); err == nil {
			result, err = call(ctx)
		}
	}
	return result, explain(err)
}

// askOnce is [ask] for a command that makes a single call.
func askOnce[T any](u *ui, c *cli.Context, call func(*agentd.Client, context.Context) (T, error)) (none T, _ error) {
	s, err := u.connect(c)
	if err != nil {
		return none, err
	}
	return ask(c.Context, s, func(ctx context.Context) (T, error) { return call(s.client, ctx) })
}

// tell is [askOnce] for a call with no result.
func tell(u *ui, c *cli.Context, call func(*agentd.Client, context.Context) error) error {
	_, err := askOnce(u, c, func(client *agentd.Client, ctx context.Context) (struct{}, error) {
		return struct{}{}, call(client, ctx)
	})
	return err
}

// chosenIdentity returns the identity that a NAME argument or --identity picks.
func (u *ui) chosenIdentity(c *cli.Context) (s *session, identity agentd.Identity, err error) {
	if c.Command.ArgsUsage == "[NAME]" && c.NArg() == 1 {
		if strings.TrimSpace(c.Args().First()) == "" { // an unset shell variable must not pick the only one
			return nil, identity, usagef(c, "NAME is empty")
		}
		err = c.Set("identity", c.Args().First())
	}
	if err == nil {
		s, err = u.connect(c)
	}
	if err == nil {
		identity, err = ask(c.Context, s, s.client.Identity)
	}
	return s, identity, err
}

// Sign implements [signer.Signer].
func (s *session) Sign(ctx context.Context, r signer.Request) (signer.Signed, error) {
	defer time.AfterFunc(500*time.Millisecond, func() {
		if grant, err := s.client.OwnGrant(ctx); err == nil && grant.Approve != "" {
			s.ui.notef("waiting up to %d s for the owner, who can answer with 'didwba agentd approve'", grant.ApprovalSeconds)
		}
	}).Stop()
	return ask(ctx, s, func(ctx context.Context) (signer.Signed, error) { return s.client.Sign(ctx, r) })
}

// unlock answers the daemon's wish for a passphrase, or returns that wish.
func (s *session) unlock(ctx context.Context, wish error) error {
	err := s.openStore(ctx, agentd.CodeOf(wish) == agentd.CodeNewPassphrase)
	if errors.Is(err, errNoPassphrase) {
		return withHint(wish, "%v", err)
	}

	return err
}

// openStore sends the daemon the file store's passphrase.
func (s *session) openStore(ctx context.Context, isNew bool) error {
	passphrase, err := s.ui.passphrase(ctx, "the file store", isNew)
	if err != nil {
		return err
	}

	err = s.client.OpenStore(ctx, agentd.OpenStoreRequest{Passphrase: passphrase, Unlock: s.endsLock})
	if path := setting("DIDWBA_PASSPHRASE_FILE"); path != "" && agentd.CodeOf(err) == agentd.CodeWrongPassphrase {
		return withHint(err, "it was read from %s, which DIDWBA_PASSPHRASE_FILE names", path)
	}

	return err
}

// explain adds the next step to a daemon's error.
func explain(err error) error {
	switch agentd.CodeOf(err) {
	case agentd.CodeForbidden, agentd.CodeNotApproved, agentd.CodeLocked, agentd.CodeDeactivated:
		return withStatus(err, exitRefused)
	case agentd.CodeAmbiguous:
		return withStatus(err, exitUsage)
	case agentd.CodeStoreLocked:
		return withHint(err, "unlock it, for example by logging in to the desktop, and try again")
	case agentd.CodeStoreUnreachable:
		return withHint(err, "if the daemon was started outside your desktop session, run 'didwba agentd stop' and try again")
	case agentd.CodeKeyMissing:
		return withHint(err, "no replacement is made; put the store back as it was, or run 'didwba restore' on a backup")
	}
	return err
}

// storeSetting returns the store that new keys go to; "" leaves it to the daemon.
func storeSetting() (agentd.StoreName, error) {
	switch name := agentd.StoreName(strings.ToLower(setting("DIDWBA_STORE"))); name {
	case "", agentd.StoreKeyring, agentd.StoreFile:
		return name, nil
	default:
		return "", withStatus(fmt.Errorf("DIDWBA_STORE is %q: want keyring or file", name), exitUsage)
	}
}

// offerFileStore is for a command that could not store a new key.
func offerFileStore(err error) error {
	if code := agentd.CodeOf(err); code == agentd.CodeStoreUnreachable || code == agentd.CodeStoreLocked {
		return withHint(err, "to keep keys in an encrypted file instead, set DIDWBA_STORE=file (and DIDWBA_PASSPHRASE_FILE to run unattended)")
	}
	return err
}
