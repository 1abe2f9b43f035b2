package main

import (
	"context"
	"errors"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/didwba/didwba/agentd"
	"github.com/didwba/didwba/cmd/didwba/internal/publish"
	"github.com/didwba/didwba/did"
)

func publishCommand(u *ui) *cli.Command {
	return &cli.Command{
		Name:  "publish",
		Usage: "put an identity's document where verifiers will look, and check it",
		Description: "Not being live yet is a failure only with --wait.\n\n" +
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
	*session
	c         *cli.Context
	identity  agentd.Identity
	publisher *publish.Publisher
	close     func()
}

func (u *ui) startChange(c *cli.Context) (*change, error) {
	s, identity, err := u.chosenIdentity(c)
	if err != nil {
		return nil, err
	}
	return s.startChange(c, identity)
}

func (s *session) startChange(c *cli.Context, identity agentd.Identity) (_ *change, err error) {
	ch := &change{session: s, c: c, identity: identity}
	if ch.publisher, err = s.publisher(c, identity); err == nil {
		ch.close, err = s.takeTurn(c.Context, identity.DID)
	}
	return ch, err
}

// edit has the daemon change the identity.
func (ch *change) edit(call func(context.Context) (agentd.Identity, error)) error {
	identity, err := ask(ch.c.Context, ch.session, call)
	if err == nil {
		ch.identity = identity
	}
	return err
}

func (ch *change) setService(r agentd.ServiceRequest) error {
	r.Identity = ch.identity.Name
	return ch.edit(func(ctx context.Context) (agentd.Identity, error) { return ch.client.SetService(ctx, r) })
}

// publish ends a change, and prints text as its result.
func (ch *change) publish(text string) error {
	u, c, id, target := ch.ui, ch.c, ch.identity.DID, ch.publisher.Target
	result := publishResult{DID: id, URL: id.URL()}
	if target.IsZero() {
		u.notef("verifiers see the change only once you run 'didwba publish --dir WEBROOT' or 'didwba publish --to URL'")
		return u.result(c, result, text)
	}
	err := ch.publisher.Publish(c.Context)
	if result.Live = err == nil; !result.Live && !errors.Is(err, publish.ErrNotLive) {
		return explainPublishing(err, id)
	} else if !result.Live {
		result.Problem = err.Error()
	}
	if target.Dir != "" {
		result.File, _ = publish.FileIn(target.Dir, id.URL()) // it has just been written
	}
	if err := u.result(c, result, text); err != nil {
		return err
	}
	switch {
	case result.Live:
		u.notef("it is live")
	case c.IsSet("wait") || c.Err() != nil:
		return explainPublishing(err, id)
	default:
		u.notef("not live yet%s", strings.TrimPrefix(err.Error(), publish.ErrNotLive.Error()))
		u.notef("hint: %s", publish.Advice(err, id))
		u.notef("hint: to check again, run 'didwba publish --identity %s --wait 2m'", shellQuote(ch.identity.Name))
	}
	if ch.identity.Rotation != nil {
		u.notef("a rotation is unfinished; 'didwba rotate' goes on with it")
	}
	return nil
}

func (u *ui) publish(c *cli.Context) error {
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
		return undo, usage(ch.c, err)
	}
	if handle.Domain() != id.Hostname() {
		return undo, usagef(ch.c, "a handle is on its DID's own domain, as %s.%s is", handle.Local(), id.Hostname())
	}
	if dir := ch.publisher.Target.Dir; dir != "" {
		if err := publish.CheckHandle(dir, handle, id); err != nil {
			return undo, err
		}
	}
	undo.ID = "handle"
	if doc, err := did.ParseDocument([]byte(ch.identity.Document)); err == nil {
		if before, ok := doc.Handle(); ok {
			undo.Type, undo.Endpoint = did.HandleService, before.URL()
		}
	}
	return undo, ch.setService(agentd.ServiceRequest{ID: undo.ID, Type: did.HandleService, Endpoint: handle.URL()})
}
