package identity

import (
	"time"

	"github.com/urfave/cli/v2"

	"github.com/didwba/didwba/agentd"
	"github.com/didwba/didwba/agentd/publish"
	"github.com/didwba/didwba/cmd/internal/cmdline"
	"github.com/didwba/didwba/cmd/internal/terminal"
	"github.com/didwba/didwba/did"
)

// cacheWarning holds for verifiers that cache as ours does.
const cacheWarning = "a verifier's cache may accept the old keys and their tokens for up to 5 minutes more (1 minute unless your host's Cache-Control says otherwise), and 5 longer if it cannot reach your host"

func rotateCommand(u *group) *cli.Command {
	return &cli.Command{
		Name:  "rotate",
		Usage: "replace an identity's request key, with no outage",
		Description: "The DID stays, unless you add --binding. If it is interrupted, run it again.\n\n" +
			"Example: didwba rotate --now",
		Flags: append([]cli.Flag{
			cmdline.SwitchFlag("now", "after a leak: drop the old key at once"),
			cmdline.SwitchFlag("binding", "replace the binding key too; an e1 or k1 DID then changes"),
			&cli.DurationFlag{Name: "grace", Value: 10 * time.Second, Usage: "give the old key's requests `DURATION` to arrive"},
			&cli.StringFlag{Name: "recovery", Usage: "name the successor with the recovery key in `FILE`, as the binding key is lost"},
			cmdline.PassphraseFlag("the recovery key's"),
		}, targetFlags(time.Minute)...),
		Action: u.rotate,
	}
}

type rotateResult struct {
	DID      did.DID `json:"did"`
	Key      string  `json:"key"`
	Previous did.DID `json:"previous,omitzero"`
}

func (u *group) rotate(c *cli.Context) (err error) {
	if c.Duration("grace") < 0 {
		return cmdline.UsageErrorf(c, "--grace is negative")
	}

	request := agentd.RotateRequest{Binding: c.Bool("binding"), Now: c.Bool("now")}

	var ch *change
	if c.IsSet("recovery") {
		ch, err = u.startRecovery(c, &request)
	} else {
		ch, err = u.startChange(c)
	}
	if err != nil {
		return err
	}
	defer ch.close()

	before := ch.identity
	if ch.publisher.Target.IsZero() {
		return needTarget(c, before.DID)
	}

	started, err := ch.publisher.Start(c.Context, request)
	if err != nil {
		return explainPublishing(offerWaitingKey(c, err), before.DID)
	}

	rotation := *started.Rotation
	switch {
	case before.Rotation == nil:
	case before.Rotation.To != rotation.To || before.Document != "" && before.Document != started.Document:
		u.Notef("starting afresh with new keys, in place of an unfinished rotation")
	default:
		u.Notef("going on from an unfinished rotation")
	}

	pace := publish.Pace{Grace: c.Duration("grace"), Refetch: publish.RefetchInterval}
	after, err := ch.publisher.Finish(c.Context, started, pace)
	if err != nil {
		if rotation.Now {
			err = terminal.WithHint(err, "the old key may STILL be accepted")
		}

		err = explainPublishing(err, before.DID)

		return terminal.WithHint(err, "the rotation is unfinished and nothing is lost; run the same command again")
	}

	u.noteRotated(rotation, before, after)

	result := rotateResult{DID: after.DID, Key: after.KeyID}
	if rotation.From != rotation.To {
		result.Previous = rotation.From
	}

	return u.Result(c, result, after.DID.String())
}

// noteRotated says what a rotation has changed, and what is left to the owner.
func (u *group) noteRotated(rotation agentd.Rotation, before, after agentd.Identity) {
	doc, err := did.ParseDocument([]byte(after.Document))

	switch {
	case rotation.From != rotation.To:
		u.Notef("THE DID HAS CHANGED: %s is superseded, and %s now signs as its successor", rotation.From, after.Name)
		u.Notef("tell the services that list the old DID, and keep its document online for good")
		u.Notef(cacheWarning)

		if err == nil && len(doc.RecoveryKeys()) == 0 {
			u.Notef("the successor has no recovery key; make one with 'didwba recovery FILE'")
		}
	case !rotation.Binding && err == nil && isBinding(doc, before.KeyID) && before.Rotation == nil:
		u.Notef("added a request key; the key that signed until now is the binding key, and stays valid")
	default:
		u.Notef("the old key is gone, and the DID is the same")
		u.Notef(cacheWarning)
	}

	u.Notef("earlier backups lack the new keys; make one with 'didwba backup FILE'")
}

func isBinding(doc *did.Document, keyID string) bool {
	binding, _ := doc.BindingKey()
	return binding.ID == keyID
}
