package identity

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/didwba/didwba/agentd"
	"github.com/didwba/didwba/agentd/publish"
	"github.com/didwba/didwba/cmd/didwba/internal/daemonconn"
	"github.com/didwba/didwba/cmd/internal/cmdline"
	"github.com/didwba/didwba/cmd/internal/terminal"
	"github.com/didwba/didwba/did"
	"github.com/didwba/didwba/internal/atomicfile"
)

func recoveryCommand(u *group) *cli.Command {
	return &cli.Command{
		Name:      "recovery",
		Usage:     "make an offline key that can name a successor if the binding key is lost",
		ArgsUsage: "FILE",
		Description: "FILE is the only copy. Use it with 'didwba rotate --recovery FILE'. It ends any earlier\n" +
			"recovery key, so it asks first.\n\n" +
			"Example: didwba recovery /media/usb/alice-recovery.age",
		Flags: append(targetFlags(0),
			cmdline.SwitchFlag("force", "replace FILE if it exists, once the new key is live"),
			cmdline.YesFlag(),
			cmdline.PassphraseFlag("the new key's"),
		),
		Action: u.makeRecovery,
	}
}

func (u *group) makeRecovery(c *cli.Context) error {
	path := c.Args().First()
	if err := refuseOverwrite(c, path); err != nil {
		return err
	}

	ch, err := u.startChange(c)
	if err != nil {
		return err
	}
	defer ch.close()

	if err := ch.catchUp(); err != nil {
		return err
	}

	doc, err := did.ParseDocument([]byte(ch.identity.Document))
	if err != nil {
		return err
	}

	written := waitingKeyFile(path, doc)
	if written == "" {
		if written, err = ch.addRecoveryKey(path, doc); err != nil {
			return err
		}
	}

	err = ch.publish(ch.identity.DID.URL())
	switch {
	case err != nil && written != path:
		return terminal.WithHint(err, "%s is unchanged, and the new key waits in %s; keep both, and run this command again",
			path, written)
	case err != nil:
		return terminal.WithHint(err, "the key in %s works only once that is live; until then, keep any earlier one", path)
	case written != path:
		if err := os.Rename(written, path); err != nil {
			return terminal.WithHint(err, "the new key is live, and is in %s", written)
		}
	}

	u.Notef("the recovery key is in %s; take it off this machine", path)

	return nil
}

// addRecoveryKey makes a key, and lists it in place of the earlier one. It returns the key's file,
// which is beside path if that exists: the live document may still need what is there.
func (ch *change) addRecoveryKey(path string, doc *did.Document) (written string, _ error) {
	for _, earlier := range doc.RecoveryKeys() {
		if _, fragment, _ := strings.Cut(earlier.ID, "#"); strings.HasPrefix(fragment, "recovery-") {
			ch.UI.Notef("this ends the recovery key #%s, whose file will then be of no use", fragment)
			if err := ch.UI.Consent(ch.c, "Replace the recovery key of "+ch.identity.Name+"?"); err != nil {
				return "", err
			}
		}
	}

	passphrase, err := ch.UI.FilePassphrase(ch.c, "the recovery key", true)
	if err != nil {
		return "", err
	}

	owner := recoveryKeyOwner(ch.Session, ch.c.Context, path, passphrase)
	if !owner.IsZero() && owner.Stable() != doc.ID().Stable() {
		return "", errHoldsRecoveryKey(path, owner)
	}

	recovery, err := daemonconn.Ask(ch.c.Context, ch.Session, func(ctx context.Context) (agentd.Recovery, error) {
		return ch.Client.NewRecovery(ctx, ch.identity.Name, passphrase)
	})
	if err != nil {
		return "", err
	}

	written = path
	if _, err := os.Lstat(path); !errors.Is(err, fs.ErrNotExist) {
		written = besideFile(path, recovery.Key)
	}

	if err := atomicfile.Write(written, recovery.File, 0o600); err != nil { // before the document relies on it
		return "", err
	}

	err = ch.edit(func(ctx context.Context) (agentd.Identity, error) { return ch.Client.SetRecovery(ctx, recovery) })
	if err != nil {
		return "", terminal.WithHint(err, "the key in %s is of no use unless 'didwba show' lists it", written)
	}

	return written, nil
}

// besideFile names the file in which a key waits to replace path.
func besideFile(path, keyID string) string {
	_, fragment, _ := strings.Cut(keyID, "#")

	return path + "." + url.PathEscape(fragment)
}

// waitingKeyFile returns the file of a key that doc lists and that has yet to replace path, or "".
func waitingKeyFile(path string, doc *did.Document) string {
	for _, key := range doc.RecoveryKeys() {
		if _, err := os.Lstat(besideFile(path, key.ID)); err == nil {
			return besideFile(path, key.ID)
		}
	}

	return ""
}

// offerWaitingKey points from a recovery key that was refused to one that was made to replace it.
func offerWaitingKey(c *cli.Context, err error) error {
	if !c.IsSet("recovery") || agentd.CodeOf(err) != agentd.CodeBadRequest {
		return err
	}

	dir, name := filepath.Split(cmdline.FlagText(c, "recovery"))
	files, _ := os.ReadDir(cmp.Or(dir, "."))

	for _, file := range files {
		if strings.HasPrefix(file.Name(), name+".recovery-") {
			err = terminal.WithHint(err, "try %s, which was made to replace it", filepath.Join(dir, file.Name()))
		}
	}

	return err
}

// recoveryKeyOwner returns the DID whose recovery key is in a file, if passphrase opens it as one.
func recoveryKeyOwner(s *daemonconn.Session, ctx context.Context, path, passphrase string) did.DID {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return did.DID{}
	}

	file, _ := readSealed(path)
	owner, _ := daemonconn.Ask(ctx, s, func(ctx context.Context) (did.DID, error) {
		return s.Client.RecoveryDID(ctx, agentd.Recovery{File: file, Passphrase: passphrase})
	})

	return owner
}

func errHoldsRecoveryKey(path string, owner did.DID) error {
	err := fmt.Errorf("%s is the only copy of a recovery key of %s, and was left alone", path, owner)

	return terminal.WithHint(err, "pick another name, or delete it yourself if that key has ended")
}

// startRecovery finds the identity of a recovery key: here, or else where it is published.
func (u *group) startRecovery(c *cli.Context, request *agentd.RotateRequest) (_ *change, err error) {
	var recovery agentd.Recovery
	if recovery.File, err = readSealed(cmdline.FlagText(c, "recovery")); err != nil {
		return nil, err
	}

	if recovery.Passphrase, err = u.FilePassphrase(c, "the recovery key", false); err != nil {
		return nil, err
	}

	request.Recovery = &recovery
	if request.Store, err = daemonconn.StoreSetting(); err != nil {
		return nil, err
	}

	s, err := daemonconn.Open(u.UI, c)
	if err != nil {
		return nil, err
	}

	id, err := daemonconn.Ask(c.Context, s, func(ctx context.Context) (did.DID, error) { return s.Client.RecoveryDID(ctx, recovery) })
	if err != nil {
		return nil, err
	}

	identities, err := daemonconn.Ask(c.Context, s, s.Client.List)
	if err != nil {
		return nil, err
	}

	if identity, ok := identityWith(identities, id); ok {
		return startChangeOf(s, c, identity)
	}

	publisher, err := newPublisher(s, c, agentd.Identity{DID: id})
	if err != nil {
		return nil, err
	}

	trail, err := publisher.Follow(c.Context, id)
	if errors.Is(err, publish.ErrDeactivated) || errors.Is(err, publish.ErrUnproved) {
		return nil, explainPublishing(err, id)
	}
	if err != nil {
		err = fmt.Errorf("the identity is not here, so its live document is needed: %w", err)

		return nil, terminal.WithHint(err, "%s", publish.Advice(err, id))
	}

	for _, doc := range append(trail.Superseded, trail.Current) { // it may be here under a later DID
		if identity, ok := identityWith(identities, doc.ID()); ok {
			return startChangeOf(s, c, identity)
		}
	}

	trail.StartFrom(request)

	return startChangeOf(s, c, agentd.Identity{DID: trail.Current.ID()})
}

// identityWith returns the identity whose DID is id, or was, or is about to be.
func identityWith(identities []agentd.Identity, id did.DID) (agentd.Identity, bool) {
	for _, identity := range identities {
		rotating := identity.Rotation != nil && (identity.Rotation.From == id || identity.Rotation.To == id)
		if identity.DID == id || rotating || slices.Contains(identity.Predecessors, id) {
			return identity, true
		}
	}

	return agentd.Identity{}, false
}
