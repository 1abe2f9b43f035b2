package main

import (
	"context"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/didwba/didwba/agentd"
	"github.com/didwba/didwba/cmd/didwba/internal/publish"
	"github.com/didwba/didwba/did"
)

// cacheWarning holds for verifiers that cache as ours does.
const cacheWarning = "a verifier's cache may accept the old keys and their tokens for up to 5 minutes more (1 minute unless your host's Cache-Control says otherwise), and 5 longer if it cannot reach your host"

func rotateCommand(u *ui) *cli.Command {
	return &cli.Command{
		Name:  "rotate",
		Usage: "replace an identity's request key, with no outage",
		Description: "The DID stays, unless you add --binding. If it is interrupted, run it again.\n\n" +
			"Example: didwba rotate --now",
		Flags: append([]cli.Flag{
			switchFlag("now", "after a leak: drop the old key at once"),
			switchFlag("binding", "replace the binding key too; an e1 or k1 DID then changes"),
			&cli.DurationFlag{Name: "grace", Value: 10 * time.Second, Usage: "give the old key's requests `DURATION` to arrive"},
			&cli.StringFlag{Name: "recovery", Usage: "name the successor with the recovery key in `FILE`, as the binding key is lost"},
			passphraseFlag("the recovery key's"),
		}, targetFlags(time.Minute)...),
		Action: u.rotate,
	}
}

type rotateResult struct {
	DID      did.DID `json:"did"`
	Key      string  `json:"key"`
	Previous did.DID `json:"previous,omitzero"`
}

func (u *ui) rotate(c *cli.Context) (err error) {
	if c.Duration("grace") < 0 {
		return usagef(c, "--grace is negative")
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
	before, p := ch.identity, ch.publisher
	if p.Target.IsZero() {
		return needTarget(c, before.DID)
	}
	request.Identity = before.Name
	if err := ch.edit(func(ctx context.Context) (agentd.Identity, error) { return ch.client.Rotate(ctx, request) }); err != nil {
		return explainLostKey(err)
	}
	r := *ch.identity.Rotation
	if before.Rotation != nil {
		u.notef("going on from an unfinished rotation")
	}
	p.Name, p.Recovery = ch.identity.Name, request.Recovery
	p.Replace = p.Replace || r.Now // after a leak, whatever is there must go
	after, err := p.Finish(c.Context, ch.identity, publish.Pace{Grace: c.Duration("grace"), Refetch: publish.RefetchInterval})
	if err != nil {
		if r.Now {
			err = withHint(err, "the old key may STILL be accepted")
		}
		return withHint(explainPublishing(err, before.DID), "the rotation is unfinished and nothing is lost; run the same command again")
	}

	result := rotateResult{DID: after.DID, Key: after.KeyID}
	switch doc, _ := did.ParseDocument([]byte(after.Document)); {
	case r.From != r.To:
		result.Previous = r.From
		u.notef("THE DID HAS CHANGED: %s is superseded, and %s now signs as its successor", r.From, after.Name)
		u.notef("tell the services that list the old DID, and keep its document online for good")
		u.notef(cacheWarning)
	case !r.Binding && doc != nil && isBinding(doc, before.KeyID) && before.Rotation == nil:
		u.notef("added a request key; the key that signed until now is the binding key, and stays valid")
	default:
		u.notef("the old key is gone, and the DID is the same")
		u.notef(cacheWarning)
	}
	u.notef("earlier backups lack the new keys; make one with 'didwba backup FILE'")
	return u.result(c, result, after.DID.String())
}

func isBinding(doc *did.Document, keyID string) bool {
	binding, _ := doc.BindingKey()
	return binding.ID == keyID
}

func explainLostKey(err error) error {
	if agentd.CodeOf(err) == agentd.CodeKeyMissing {
		return withHint(err, "if you made a recovery key, run 'didwba rotate --recovery FILE'")
	}
	return err
}
