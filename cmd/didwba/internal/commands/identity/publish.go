package identity

import (
	"context"
	"errors"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/didwba/didwba/agentd"
	"github.com/didwba/didwba/agentd/publish"
	"github.com/didwba/didwba/cmd/didwba/internal/daemonconn"
	"github.com/didwba/didwba/cmd/internal/cmdline"
	"github.com/didwba/didwba/cmd/internal/terminal"
	"github.com/didwba/didwba/did"
)

func publishCommand(u *group) *cli.Command {
	return &cli.Command{
		Name:  "publish",
		Usage: "put an identity's document where verifiers will look, and check it",
		Description: "It reads the live document first, and never replaces it by an older one. It exits with\n" +
			"status 1 until the document is live, so run it again after a deploy of your own.\n\n" +
			"Example: didwba publish --dir ./site --exec 'rsync -r site/ web:/srv/www' --wait 2m",
		Flags:  append(targetFlags(0), &cli.StringFlag{Name: "handle", Usage: "also publish the short `NAME`, such as alice.example.com"}),
		Action: u.publish,
	}
}

type publishResult struct {
	DID     did.DID `json:"did"`
	URL     string  `json:"url"`
	File    string  `json:"file,omitempty"`
	Live    bool    `json:"live"`
	Problem string  `json:"problem,omitempty"`
}

// A change is a command's hold on one identity, from reading it to publishing it.
type change struct {
	*daemonconn.Session
	c         *cli.Context
	identity  agentd.Identity
	publisher *publish.Publisher
	close     func()
}

func (u *group) startChange(c *cli.Context) (*change, error) {
	s, identity, err := daemonconn.ChosenIdentity(u.UI, c)
	if err != nil {
		return nil, err
	}
	return startChangeOf(s, c, identity)
}

func startChangeOf(s *daemonconn.Session, c *cli.Context, identity agentd.Identity) (*change, error) {
	publisher, err := newPublisher(s, c, identity)
	if err != nil {
		return nil, err
	}

	release, err := takeTurn(s, c.Context, identity.DID)
	if err != nil {
		return nil, err
	}

	return &change{Session: s, c: c, identity: identity, publisher: publisher, close: release}, nil
}

// catchUp reads the live document, so that the next edit builds on it.
func (ch *change) catchUp() error {
	identity, err := ch.publisher.CatchUp(ch.c.Context)
	if err != nil {
		return explainPublishing(err, ch.identity.DID)
	}

	ch.identity = identity

	return nil
}

// edit has the daemon change the identity.
func (ch *change) edit(call func(context.Context) (agentd.Identity, error)) error {
	identity, err := daemonconn.Ask(ch.c.Context, ch.Session, call)
	if err == nil {
		ch.identity = identity
	}
	return err
}

func (ch *change) setService(r agentd.ServiceRequest) error {
	r.Identity = ch.identity.Name
	return ch.edit(func(ctx context.Context) (agentd.Identity, error) { return ch.Client.SetService(ctx, r) })
}

// publish ends a change, and prints text as its result. It fails unless the change is live,
// or nothing has been published that it could change.
func (ch *change) publish(text string) error {
	const needPlace = "run 'didwba publish --dir WEBROOT' or 'didwba publish --to URL'"

	id := ch.identity.DID
	target := ch.publisher.Target

	var err error
	if target.IsZero() {
		err = ch.publisher.Check(ch.c.Context)
	} else {
		err = ch.publisher.Publish(ch.c.Context)
	}

	result := publishResult{DID: id, URL: id.URL(), Live: err == nil}
	switch {
	case errors.Is(err, publish.ErrUnpublished):
		ch.UI.Notef("verifiers see the change only once you " + needPlace)

		return ch.UI.Result(ch.c, result, text)
	case errors.Is(err, publish.ErrNotLive):
		result.Problem = err.Error()
	case err != nil:
		return explainPublishing(err, id)
	}

	if target.Dir != "" {
		result.File, _ = publish.FileIn(target.Dir, id.URL()) // it has just been written
	}

	if err := ch.UI.Result(ch.c, result, text); err != nil {
		return err
	}

	if ch.identity.Rotation != nil {
		ch.UI.Notef("a rotation is unfinished; 'didwba rotate' goes on with it")
	}

	switch {
	case result.Live:
		ch.UI.Notef("it is live")

		return nil
	case target.IsZero():
		return terminal.WithHint(err, "this machine does not know where it is published; "+needPlace)
	}

	err = terminal.WithHint(err, "the document is written; once %s serves it, run 'didwba publish --identity %s' to check",
		id.Host(), terminal.ShellQuote(ch.identity.Name))

	return explainPublishing(err, id)
}

func (u *group) publish(c *cli.Context) error {
	ch, err := u.startChange(c)
	if err != nil {
		return err
	}
	defer ch.close()
	if ch.publisher.Target.IsZero() {
		return needTarget(c, ch.identity.DID)
	}
	if !c.IsSet("handle") {
		return ch.publish(ch.identity.DID.URL())
	}
	undo, err := ch.claimHandle(c.String("handle"))
	if err != nil {
		return err
	}
	err = ch.publish(ch.identity.DID.URL())
	if _, refused := errors.AsType[*publish.HostError](err); refused { // or every later upload would be refused too
		return errors.Join(err, ch.setService(undo))
	}
	return err
}

// claimHandle points the document at a handle's record, and returns what takes that back.
func (ch *change) claimHandle(name string) (undo agentd.ServiceRequest, _ error) {
	id := ch.identity.DID
	if name = strings.TrimSpace(name); !strings.Contains(name, ".") {
		name += "." + id.Hostname()
	}
	handle, err := did.ParseHandle(name)
	if err != nil {
		return undo, cmdline.UsageError(ch.c, err)
	}
	if handle.Domain() != id.Hostname() {
		return undo, cmdline.UsageErrorf(ch.c, "a handle is on its DID's own domain, as %s.%s is", handle.Local(), id.Hostname())
	}
	if dir := ch.publisher.Target.Dir; dir != "" {
		if err := publish.CheckHandle(dir, handle, id); err != nil {
			return undo, err
		}
	}

	if err := ch.catchUp(); err != nil {
		return undo, err
	}

	undo.ID = "handle"
	if doc, err := did.ParseDocument([]byte(ch.identity.Document)); err == nil {
		if before, ok := doc.Handle(); ok {
			undo.Type, undo.Endpoint = did.HandleService, before.URL()
		}
	}
	return undo, ch.setService(agentd.ServiceRequest{ID: undo.ID, Type: did.HandleService, Endpoint: handle.URL()})
}
