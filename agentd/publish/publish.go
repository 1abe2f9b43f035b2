// Package publish puts an identity's documents where verifiers will look, reads
// them back, and leads the daemon through a rotation. Fill in a [Publisher].
//
// The live document is the truth. It is read before each write, and is replaced
// only by a version that follows from it.
package publish

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/didwba/didwba/agentd"
	"github.com/didwba/didwba/did"
)

var (
	// ErrNotLive wraps why a document that was written is not served.
	ErrNotLive = errors.New("not live")
	// ErrUnreadable wraps why the live document is unknown.
	ErrUnreadable = errors.New("the live document cannot be read, so nothing was published")
	// ErrUnknownVersion means that the DID's document was changed from elsewhere, as when
	// an old backup is restored or a plain DID is made on two machines.
	ErrUnknownVersion = errors.New("holds a version of this DID's document that this machine never had")
	// ErrDeactivated means that the DID was ended from elsewhere.
	ErrDeactivated = errors.New("deactivated, which is final")
	// ErrSuperseded means that it was given a successor from elsewhere.
	ErrSuperseded = errors.New("that is final")
	// ErrUnproved means that the host names a successor, with no proof.
	ErrUnproved = errors.New("no key proved that")
	// ErrEdited means that the published document was changed with no key.
	ErrEdited = errors.New("was edited, and none of this identity's keys proved that")
	// ErrUnpublished is the answer of [Publisher.Check] for an identity that nobody can look up yet.
	ErrUnpublished = errors.New("the identity has not been published")
)

// A Publisher publishes one identity.
type Publisher struct {
	Daemon *agentd.Client
	// Ask, if set, makes each call to the daemon, and may clear what stands in its way.
	Ask  func(context.Context, func(context.Context) error) error
	Name string
	// Target is remembered once it has taken a document.
	Target agentd.Publication
	// Replace undoes an edit, or lets a DID that was made anew replace the earlier one. See [agentd.AdoptRequest].
	Replace bool
	// Wait bounds the checks of each step. Zero makes one check.
	Wait time.Duration
	// Resolver returns a new one each time, since a cache would hide a change.
	Resolver func() Resolver

	// Transport is for a didwba host, and for a rotation, which reads the document's headers.
	Transport http.RoundTripper
	// Invite is called only if a host wants one.
	Invite func() (string, error)
	// Recovery signs uploads in place of a lost binding key.
	Recovery *agentd.Recovery

	// Notef, if set, takes progress.
	Notef func(format string, args ...any)
	// Output takes what the deploy command prints.
	Output io.Writer

	// newSuccessor is a DID that this publisher has just had made, so nothing can be published for it yet.
	newSuccessor did.DID
}

func (p *Publisher) ask(ctx context.Context, call func(context.Context) error) error {
	if p.Ask == nil {
		return call(ctx)
	}

	return p.Ask(ctx, call)
}

// ask is [Publisher.ask] for a call with a result.
func ask[T any](ctx context.Context, p *Publisher, call func(context.Context) (T, error)) (result T, _ error) {
	err := p.ask(ctx, func(ctx context.Context) (err error) {
		result, err = call(ctx)

		return err
	})

	return result, err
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
	// withdraw ends a successor that never came into force. doc is its deactivated document.
	withdraw(ctx context.Context, doc *did.Document) error
	// successors returns the active documents that claim to succeed id or a predecessor, other than id's own.
	successors(id did.DID, predecessors []did.DID) []*did.Document
	// deploy follows the last put.
	deploy(ctx context.Context, id did.DID, handle *did.HandleRecord) error
}

func (p *Publisher) target() target {
	if p.Target.URL != "" {
		return &host{Publisher: p, stored: map[did.DID]storedDocument{}}
	}

	return folder{p}
}

// editions returns what the daemon would have published, and the identity's current document.
func (p *Publisher) editions(ctx context.Context) (agentd.Editions, *did.Document, error) {
	own, err := ask(ctx, p, func(ctx context.Context) (agentd.Editions, error) { return p.Daemon.Editions(ctx, p.Name) })
	if err != nil {
		return own, nil, err
	}

	if own.Identity.DID.IsZero() {
		return own, nil, errors.New("the daemon is older than this command; run 'didwba agentd stop', and try again")
	}

	current, err := did.ParseDocument([]byte(own.Identity.Document))
	if err != nil {
		return own, nil, fmt.Errorf("the stored document of %s: %w", p.Name, err)
	}

	return own, current, nil
}

// An edition is a document to publish.
type edition struct {
	agentd.Edition
	doc *did.Document
	// unchanged marks a document that is written only so that a deploy does not bring an older one.
	unchanged bool
}

func parseEditions(own agentd.Editions) (list []edition, _ error) {
	for _, one := range own.Documents {
		doc, err := did.ParseDocument([]byte(one.Document))
		if err != nil {
			return nil, fmt.Errorf("a stored document of %s: %w", own.Identity.Name, err)
		}

		list = append(list, edition{Edition: one, doc: doc})
	}

	return list, nil
}

// Publish writes all of the identity's documents, and returns nil once they are live.
func (p *Publisher) Publish(ctx context.Context) error {
	if err := p.replaceOlder(ctx); err != nil {
		return err
	}

	_, err := p.publish(ctx)

	return err
}

// replaceOlder applies [Publisher.Replace].
func (p *Publisher) replaceOlder(ctx context.Context) error {
	if !p.Replace {
		return nil
	}

	own, ours, err := p.editions(ctx)
	if err != nil {
		return err
	}

	if other := p.look(ctx, p.target(), ours.ID()).foreign(ours, own); other != nil {
		_, _, err = p.outdate(ctx, other)
	}

	return err
}

// publish returns since when the current document has been live.
func (p *Publisher) publish(ctx context.Context) (since time.Time, _ error) {
	own, current, err := p.editions(ctx)
	if err != nil {
		return since, err
	}

	to := p.target()
	planned, err := p.plan(ctx, to, own, current)
	if err != nil {
		return since, err
	}

	for _, one := range planned.writes {
		write := to.put
		if one.Withdrawn {
			write = to.withdraw
		}

		switch err := write(ctx, one.doc); {
		case err != nil && one.Past:
			p.notef("the document of the earlier DID %s was not published: %v", one.doc.ID(), err)
		case err != nil:
			return since, err
		}
	}

	err = p.ask(ctx, func(ctx context.Context) error { return p.Daemon.SetPublication(ctx, p.Name, p.Target) })
	if err != nil {
		return since, err
	}

	if err := to.deploy(ctx, own.Identity.DID, own.Handle); err != nil {
		return since, err
	}

	if err := p.confirm(ctx, planned.awaited); err != nil {
		return since, err
	}

	if planned.wasLive && !own.LiveSince.IsZero() && own.LiveSince.Before(time.Now()) {
		return own.LiveSince, nil
	}

	return time.Now(), nil
}

// confirm waits for editions to be live, and tells the daemon of each that is.
func (p *Publisher) confirm(ctx context.Context, editions []edition) error {
	deadline := time.Now().Add(p.Wait)

	for _, one := range editions {
		if err := p.await(ctx, one, deadline); err != nil {
			return fmt.Errorf("%w: %w", ErrNotLive, err)
		}

		if err := p.ask(ctx, func(ctx context.Context) error { return p.Daemon.Seen(ctx, p.Name, one.doc) }); err != nil {
			return err
		}
	}

	return nil
}
