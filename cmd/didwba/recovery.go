package main

import (
	"context"
	"fmt"
	"slices"

	"github.com/urfave/cli/v2"

	"github.com/didwba/didwba/agentd"
	"github.com/didwba/didwba/cmd/didwba/internal/publish"
	"github.com/didwba/didwba/did"
	"github.com/didwba/didwba/internal/atomicfile"
)

func recoveryCommand(u *ui) *cli.Command {
	return &cli.Command{
		Name:      "recovery",
		Usage:     "make an offline key that can name a successor if the binding key is lost",
		ArgsUsage: "FILE",
		Description: "FILE is the only copy, and replaces any earlier recovery key. Use it with\n" +
			"'didwba rotate --recovery FILE'.\n\n" +
			"Example: didwba recovery /media/usb/alice-recovery.age",
		Flags:  append(targetFlags(0), switchFlag("force", "replace FILE if it exists"), passphraseFlag("the new key's")),
		Action: u.makeRecovery,
	}
}

func (u *ui) makeRecovery(c *cli.Context) error {
	path := c.Args().First()
	if err := refuseOverwrite(c, path); err != nil {
		return err
	}
	ch, err := u.startChange(c)
	if err != nil {
		return err
	}
	defer ch.close()
	passphrase, err := u.filePassphrase(c, "the recovery key", true)
	if err != nil {
		return err
	}
	recovery, err := ask(c.Context, ch.session, func(ctx context.Context) (agentd.Recovery, error) {
		return ch.client.NewRecovery(ctx, ch.identity.Name, passphrase)
	})
	if err != nil {
		return err
	}
	if err := atomicfile.Write(path, recovery.File, 0o600); err != nil { // before the document relies on it
		return err
	}
	if err := ch.edit(func(ctx context.Context) (agentd.Identity, error) { return ch.client.SetRecovery(ctx, recovery) }); err != nil {
		return withHint(err, "%s is not in the document, so it is of no use", path)
	}
	u.notef("wrote the recovery key to %s; take it off this machine", path)
	return ch.publish(ch.identity.DID.URL())
}

// startRecovery finds the identity of a recovery key: here, or else on the web.
func (u *ui) startRecovery(c *cli.Context, request *agentd.RotateRequest) (_ *change, err error) {
	var recovery agentd.Recovery
	if recovery.File, err = readSealed(flagText(c, "recovery")); err != nil {
		return nil, err
	}
	if recovery.Passphrase, err = u.filePassphrase(c, "the recovery key", false); err != nil {
		return nil, err
	}
	if request.Store, err = storeSetting(); err != nil {
		return nil, err
	}
	request.Recovery = &recovery
	s, err := u.connect(c)
	if err != nil {
		return nil, err
	}
	id, err := ask(c.Context, s, func(ctx context.Context) (did.DID, error) { return s.client.RecoveryDID(ctx, recovery) })
	if err != nil {
		return nil, err
	}
	identities, err := ask(c.Context, s, s.client.List)
	if err != nil {
		return nil, err
	}
	for _, identity := range identities {
		if identity.DID == id || slices.Contains(identity.Predecessors, id) || identity.DID.Stable() == id.Stable() && identity.Rotation != nil {
			return s.startChange(c, identity)
		}
	}

	trust, err := network(c)
	if err != nil {
		return nil, err
	}
	trust.AllowPrivate = append(trust.AllowPrivate, id.Hostname())
	chain, err := newResolver(trust).Follow(c.Context, id)
	if err != nil {
		return nil, withHint(fmt.Errorf("the identity is not here, so its live document is needed: %w", err), "%s", publish.Advice(err, id))
	}
	request.Document = string(chain.Current.JSON())
	for _, identity := range identities { // as after an earlier recovery
		if identity.DID == chain.Current.ID() {
			request.Document = ""
			return s.startChange(c, identity)
		}
	}
	return s.startChange(c, agentd.Identity{DID: chain.Current.ID()})
}
