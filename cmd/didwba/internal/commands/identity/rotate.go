package identity

import (
	"time"

	"github.com/urfave/cli/v2"

	"github.com/didwba/didwba/agentd"
	"github.com/didwba/didwba/agentd/publish"
	"github.com/didwba/didwba/cmd/didwba/internal/daemonconn"
	"github.com/didwba/didwba/cmd/internal/cmdline"
	"github.com/didwba/didwba/cmd/internal/terminal"
	"github.com/didwba/didwba/did"
)

// cacheWarning holds for verifiers that cache as ours does.
const cacheWarning = "a verifier's cache may accept the old keys and their tokens for up to 5 minutes more " +
	"(1 minute unless your host's Cache-Control says otherwise), and 5 longer if it cannot reach your host"

func rotateCommand(g *group) *cli.Command {
	flags := []cli.Flag{
		cmdline.SwitchFlag("now", "after a leak: drop the old key at once"),
		cmdline.SwitchFlag("binding", "replace the binding key too; an e1 or k1 DID then changes"),
		&cli.DurationFlag{
			Name:  "grace",
			Value: publish.DefaultGrace,
			Usage: "give the old key's requests `DURATION` to arrive",
		},
		&cli.StringFlag{
			Name:  "recovery",
			Usage: "name the successor with the recovery key in `FILE`, as the binding key is lost",
		},
		cmdline.PassphraseFlag("the recovery key's"),
	}

	return &cli.Command{
		Name:  "rotate",
		Usage: "replace an identity's request key, with no outage",
		Description: "The DID stays, unless you add --binding. If it is interrupted, run it again.\n\n" +
			"Example: didwba rotate --now",
		Flags:  append(flags, publishingFlags(time.Minute)...),
		Action: g.rotate,
	}
}

func (g *group) rotate(c *cli.Context) error {
	options := publish.RotateOptions{Binding: c.Bool("binding"), Now: c.Bool("now"), Grace: c.Duration("grace")}
	if options.Grace < 0 {
		return cmdline.UsageErrorf(c, "--grace is negative")
	}
	if options.Grace == 0 {
		options.Grace = publish.NoGrace
	}

	if c.IsSet("recovery") {
		return g.rotateByRecoveryKey(c, options)
	}

	publisher, identity, err := g.chosenPublisher(c)
	if err != nil {
		return err
	}

	result, err := publisher.Rotate(c.Context, identity.Name, options)
	if err != nil {
		return explainRotation(c, err, identity.DID, result.Rotation)
	}

	return g.reportRotated(c, result)
}

func (g *group) rotateByRecoveryKey(c *cli.Context, options publish.RotateOptions) error {
	path := cmdline.FlagText(c, "recovery")

	file, err := readEncryptedFile(path)
	if err != nil {
		return err
	}

	passphrase, err := g.FilePassphrase(c, "the recovery key", false)
	if err != nil {
		return err
	}

	store, err := daemonconn.StoreSetting()
	if err != nil {
		return err
	}

	session, err := daemonconn.Open(g.UI, c)
	if err != nil {
		return err
	}

	publisher, err := g.newPublisher(c, session)
	if err != nil {
		return err
	}

	key := agentd.Recovery{File: file, Passphrase: passphrase}

	result, err := publisher.Recover(c.Context, key, publish.RecoverOptions{RotateOptions: options, Store: store})
	if err != nil {
		return explainRecovery(c, err, result, path)
	}

	return g.reportRotated(c, result)
}

// explainRecovery is [explainRotation] for a rotation by the recovery key in path.
func explainRecovery(c *cli.Context, err error, result publish.RotateResult, path string) error {
	if result.Before.DID.IsZero() {
		return err // the key's file could not be opened
	}

	keyRefused := agentd.CodeOf(err) == agentd.CodeBadRequest && !isUnfinished(err)
	if keyRefused {
		for _, waiting := range publish.WaitingKeyFiles(path) {
			err = terminal.WithHint(err, "try %s, which was made to replace it", waiting)
		}
	}

	return explainRotation(c, err, result.Before.DID, result.Rotation)
}

// explainRotation is [explainPublishing], and also says where a rotation that has started now stands.
func explainRotation(c *cli.Context, err error, id did.DID, rotation agentd.Rotation) error {
	if !isUnfinished(err) {
		return explainPublishing(c, err, id)
	}

	if rotation.Now {
		err = terminal.WithHint(err, "the old key may STILL be accepted")
	}

	err = explainPublishing(c, err, id)

	return terminal.WithHint(err, "the rotation is unfinished and nothing is lost; run the same command again")
}

type rotateResult struct {
	DID      did.DID `json:"did"`
	Key      string  `json:"key"`
	Previous did.DID `json:"previous,omitzero"`
}

// reportRotated says what a rotation has changed and what is left to the owner, and prints the result.
func (g *group) reportRotated(c *cli.Context, result publish.RotateResult) error {
	after := result.After
	output := rotateResult{DID: after.DID, Key: after.KeyID}

	doc, err := did.ParseDocument([]byte(after.Document))
	if err != nil {
		return err
	}

	switch {
	case result.Rotation.From != result.Rotation.To:
		output.Previous = result.Rotation.From

		g.Notef("THE DID HAS CHANGED: %s is superseded, and %s now signs as its successor", output.Previous, after.Name)
		g.Notef("tell the services that list the old DID, and keep its document online for good")
		g.Notef(cacheWarning)

		if len(doc.RecoveryKeys()) == 0 {
			g.Notef("the successor has no recovery key; make one with 'didwba recovery FILE'")
		}
	case addedFirstRequestKey(result, doc):
		g.Notef("added a request key; the key that signed until now is the binding key, and stays valid")
	default:
		g.Notef("the old key is gone, and the DID is the same")
		g.Notef(cacheWarning)
	}

	g.Notef("earlier backups lack the new keys; make one with 'didwba backup FILE'")

	return g.Result(c, output, after.DID.String())
}

// addedFirstRequestKey reports whether the identity had a single key before the rotation that led to doc.
func addedFirstRequestKey(result publish.RotateResult, doc *did.Document) bool {
	// In the middle of an emergency rotation the binding key signs, although the identity has had a request key.
	if result.Rotation.Binding || result.Before.Rotation != nil {
		return false
	}

	binding, _ := doc.BindingKey()

	return binding.ID == result.Before.KeyID
}
