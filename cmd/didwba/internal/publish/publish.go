// Package publish puts an identity's documents where verifiers will look, reads
// them back, and leads the daemon through a rotation. Fill in a [Publisher].
package publish

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"time"

	"github.com/didwba/didwba/agentd"
	"github.com/didwba/didwba/did"
)

var (
	// ErrNotLive wraps why a document that was written is not served.
	ErrNotLive = errors.New("not live")
	// ErrUnknownVersion means that the target has the same DID as someone else left
	// it, as when a backup is restored or a plain DID is made on two machines.
	ErrUnknownVersion = errors.New("holds a version of this DID's document that this machine never had")
)

// A Publisher publishes one identity.
type Publisher struct {
	Daemon *agentd.Client
	// Ask, if set, makes each call to the daemon, and may clear what stands in its way.
	Ask  func(context.Context, func(context.Context) error) error
	Name string
	// Target is remembered once it has taken a document.
	Target agentd.Publication
	// Replace overrides [ErrUnknownVersion].
	Replace bool
	// Wait bounds the checks of each step. Zero makes one check.
	Wait time.Duration
	// Resolver returns a new one each time, since a cache would hide a change.
	Resolver func() Resolver

	// Transport and Invite are for a host. Invite is called only if the host wants one.
	Transport http.RoundTripper
	Invite    func() (string, error)
	// Recovery signs uploads in place of a lost binding key.
	Recovery *agentd.Recovery

	// Notef, if set, takes progress.
	Notef func(format string, args ...any)
	// Output takes what the deploy command prints.
	Output io.Writer
}

func (p *Publisher) ask(ctx context.Context, call func(context.Context) error) error {
	if p.Ask == nil {
		return call(ctx)
	}
	return p.Ask(ctx, call)
}

func (p *Publisher) notef(format string, args ...any) {
	if p.Notef != nil {
		p.Notef(format, args...)
	}
}

// A target is a folder or a host.
type target interface {
	// get returns the text that is there for id, or nil, and where that is.
	get(ctx context.Context, id did.DID) (text []byte, place string, err error)
	put(ctx context.Context, doc *did.Document) error
	// deploy follows the last put.
	deploy(ctx context.Context, id did.DID, handle *did.HandleRecord) error
}

func (p *Publisher) target() target {
	if p.Target.URL != "" {
		return &host{Publisher: p, stored: map[did.DID]storedDocument{}}
	}
	return folder{p}
}

// Publish writes all of the identity's documents, and returns nil once they are live.
func (p *Publisher) Publish(ctx context.Context) error { return p.publish(ctx, true) }

func (p *Publisher) publish(ctx context.Context, withPast bool) error {
	var editions agentd.Editions
	if err := p.ask(ctx, func(ctx context.Context) (err error) {
		editions, err = p.Daemon.Editions(ctx, p.Name)
		return err
	}); err != nil {
		return err
	}
	to := p.target()
	var written []*did.Document
	for _, edition := range editions.Documents {
		if edition.Past && !withPast {
			continue
		}
		doc, err := did.ParseDocument([]byte(edition.Document))
		if err != nil {
			return fmt.Errorf("a stored document of %s: %w", p.Name, err)
		}
		switch err := p.write(ctx, to, doc, editions.Earlier); {
		case err != nil && edition.Past:
			p.notef("the document of the earlier DID %s was not published: %v", doc.ID(), err)
		case err != nil:
			return err
		case !edition.Past:
			written = append(written, doc)
		}
	}
	if err := p.ask(ctx, func(ctx context.Context) error { return p.Daemon.SetPublication(ctx, p.Name, p.Target) }); err != nil {
		return err
	}
	if err := to.deploy(ctx, written[0].ID(), editions.Handle); err != nil {
		return err
	}
	deadline := time.Now().Add(p.Wait)
	for _, doc := range written {
		if err := p.await(ctx, doc, deadline); err != nil {
			return fmt.Errorf("%w: %w", ErrNotLive, err)
		}
		if err := p.ask(ctx, func(ctx context.Context) error { return p.Daemon.Seen(ctx, p.Name, doc) }); err != nil {
			return err
		}
	}
	return nil
}

// write replaces only what this identity itself has published before.
func (p *Publisher) write(ctx context.Context, to target, doc *did.Document, earlier []string) error {
	text, place, err := to.get(ctx, doc.ID())
	if err != nil {
		return err
	}
	switch existing := did.Inspect(text); {
	case text == nil:
	case existing.ID == "":
		return fmt.Errorf("%s exists and is not a DID document, so it was left alone; move it away first", place)
	case existing.ID != doc.ID().String():
		return fmt.Errorf("%s holds the document of another DID, %.200q, so it was left alone; check --dir, or move it away first", place, existing.ID)
	case existing.Document == nil: // ours, and broken
	case existing.Document.Equal(doc):
		return nil
	case existing.Document.Deactivated():
		return fmt.Errorf("%s says that this DID is deactivated, which is final; restore a newer backup if it has a successor", place)
	case !p.Replace && !slices.Contains(earlier, existing.Document.Digest()):
		return fmt.Errorf("%s %w", place, ErrUnknownVersion)
	}
	return to.put(ctx, doc)
}
