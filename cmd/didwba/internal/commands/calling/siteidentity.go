package calling

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"sync"

	"github.com/urfave/cli/v2"

	"github.com/didwba/didwba/agentd"
	"github.com/didwba/didwba/cmd/didwba/internal/daemonconn"
	"github.com/didwba/didwba/cmd/internal/cmdline"
	"github.com/didwba/didwba/cmd/internal/terminal"
	"github.com/didwba/didwba/signer"
)

// An optionalIdentity is a signer for a user who may have no identity. It looks for the identity
// only when a request is to be signed, so that reading a public site starts no daemon.
type optionalIdentity struct {
	ui      *terminal.UI
	command *cli.Context

	mu sync.Mutex
	// daemon is nil until an identity has been found.
	daemon *daemonconn.Session
}

// exists reports whether there is an identity to sign with. It is the client's MaySign.
func (o *optionalIdentity) exists(ctx context.Context, _ string) (bool, error) {
	daemon, err := o.session(ctx)

	return daemon != nil, err
}

// Sign implements [signer.Signer].
func (o *optionalIdentity) Sign(ctx context.Context, request signer.Request) (signer.Signed, error) {
	daemon, err := o.session(ctx)
	if err != nil {
		return signer.Signed{}, err
	}
	if daemon == nil {
		return signer.Signed{}, errors.New("there is no identity to sign with")
	}

	return daemon.Sign(ctx, request)
}

// session returns the connection to the daemon, or nil if the user has no identity.
func (o *optionalIdentity) session(ctx context.Context) (*daemonconn.Session, error) {
	o.mu.Lock()
	defer o.mu.Unlock()

	if o.daemon != nil {
		return o.daemon, nil
	}

	isNamed := cmdline.FlagText(o.command, "identity") != ""
	if !isNamed && cmdline.Getenv("DIDWBA_SOCK") == "" && !homeHasState() {
		return nil, nil
	}

	daemon, err := o.connect(ctx)
	if agentd.CodeOf(err) == agentd.CodeNotFound && !isNamed {
		return nil, nil
	}
	if err != nil {
		return nil, terminal.WithHint(err, "to go on unsigned, add --anonymous")
	}
	o.daemon = daemon

	return daemon, nil
}

// connect reaches the daemon, and checks that it has the identity.
func (o *optionalIdentity) connect(ctx context.Context) (*daemonconn.Session, error) {
	daemon, err := daemonconn.Open(o.ui, o.command)
	if err != nil {
		return nil, err
	}

	if _, err := daemonconn.Call(ctx, daemon, daemon.Client.Identity); err != nil {
		return nil, err
	}

	return daemon, nil
}

// homeHasState is false if the daemon has never stored anything for this user.
func homeHasState() bool {
	home, err := agentd.DefaultHome()
	if err != nil {
		return false
	}

	_, err = os.Stat(filepath.Join(home, "state.json"))

	return !errors.Is(err, fs.ErrNotExist)
}
