package identity

import (
	"errors"

	"github.com/urfave/cli/v2"

	"github.com/didwba/didwba/agentd/publish"
	"github.com/didwba/didwba/cmd/internal/cmdline"
	"github.com/didwba/didwba/cmd/internal/terminal"
)

func recoveryCommand(g *group) *cli.Command {
	return &cli.Command{
		Name:      "recovery",
		Usage:     "make an offline key that can name a successor if the binding key is lost",
		ArgsUsage: "FILE",
		Description: "FILE is the only copy. Use it with 'didwba rotate --recovery FILE'. It ends any earlier\n" +
			"recovery key, so it asks first.\n\n" +
			"Example: didwba recovery /media/usb/alice-recovery.age",
		Flags: append(publishingFlags(0),
			cmdline.SwitchFlag("force", "replace FILE if it exists, once the new key is live"),
			cmdline.YesFlag(),
			cmdline.PassphraseFlag("the new key's"),
		),
		Action: g.makeRecoveryKey,
	}
}

func (g *group) makeRecoveryKey(c *cli.Context) error {
	path := c.Args().First()
	if err := refuseOverwrite(c, path); err != nil {
		return err
	}

	publisher, identity, err := g.chosenPublisher(c)
	if err != nil {
		return err
	}

	result, err := publisher.SetRecoveryKey(c.Context, identity.Name, publish.RecoveryKeyOptions{
		Path:      path,
		Overwrite: c.Bool("force"),
		Passphrase: func() (string, error) {
			return g.FilePassphrase(c, "the recovery key", true)
		},
		ConfirmReplace: func(fragment string) error {
			g.Notef("this ends the recovery key #%s, whose file will then be of no use", fragment)

			return g.Consent(c, "Replace the recovery key of "+identity.Name+"?")
		},
	})

	if errors.Is(err, publish.ErrKeyNotMoved) {
		return terminal.WithHint(err, "the new key is live, and is in %s", result.KeyFile)
	}

	// The key's file was written, and then the daemon failed to add the key to the document.
	notListed := err != nil && result.KeyFile != "" && !isUnfinished(err)
	if notListed {
		return terminal.WithHint(err, "the key in %s is of no use unless 'didwba show' lists it", result.KeyFile)
	}

	err = g.reportPublished(c, identity, result.Result, err, result.DID.URL())
	if isUnfinished(err) {
		return explainKeyNotLive(err, path, result.KeyFile)
	}
	if err != nil {
		return err
	}

	g.Notef("the recovery key is in %s; take it off this machine", path)

	return nil
}

// explainKeyNotLive says which files to keep while the key in keyFile, which was made for path, is not live.
func explainKeyNotLive(err error, path, keyFile string) error {
	if keyFile == path {
		return terminal.WithHint(err,
			"the key in %s works only once that is live; until then, keep any earlier one", path)
	}

	return terminal.WithHint(err,
		"%s is unchanged, and the new key waits in %s; keep both, and run this command again", path, keyFile)
}
