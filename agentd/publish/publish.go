// Package publish puts an identity's documents where verifiers will look, and changes them
// safely: it rotates keys, edits services and deactivates.
//
// Call [New] with a client of the daemon, then [Publisher.Publish] or one of the changes.
// The daemon holds the keys and uses no network. This package does the reading and writing.
//
// Every call that publishes follows the same rules:
//
//   - It waits for any other call, in any process, that is changing the same identity.
//   - It reads the live document first, and replaces it only by a version that follows from it.
//     An old backup therefore cannot bring back a key that was dropped.
//   - It reads the new document back from its public URL, and fails unless that is live.
//   - The daemon records each step, so a call that was interrupted can be made again.
package publish

import (
	"context"
	"crypto/x509"
	"errors"
	"io"
	"time"

	"github.com/didwba/didwba/agentd"
	"github.com/didwba/didwba/did"
)

// Config sets up a [Publisher]. Only Daemon is required.
type Config struct {
	// Daemon is a client of the owner's socket.
	Daemon *agentd.Client

	// Target is where documents go. The daemon remembers a target once a document was written
	// there, and the zero value uses the remembered one.
	Target Target

	// Wait is how long each document gets to go live. Zero makes one check.
	Wait time.Duration

	// Replace lets a publish undo an edit that no key proved, or replace a plain or did:web DID
	// that was made anew with other keys. It never lets a dropped key return.
	Replace bool

	// RootCAs replaces the system's roots. The identity's own host may have a private address.
	RootCAs *x509.CertPool

	// Invite returns the invite that a didwba host wants with an identity's first upload.
	Invite func(ctx context.Context, id did.DID) (string, error)

	// ExecInput and ExecOutput are the streams of the deploy command. Nil is the null device.
	ExecInput  io.Reader
	ExecOutput io.Writer

	// Notify is told of progress, and of what the owner should check.
	Notify func(Notice)

	// WrapDaemonCall, if set, makes each call to the daemon. After a failure it may start the
	// daemon or open the key store, and then make the call again.
	WrapDaemonCall func(ctx context.Context, call func(context.Context) error) error
}

// A Publisher publishes and changes the identities of one daemon. It is safe for concurrent use.
//
// Its methods take an identity's name or DID. The empty name stands for the identity that
// [Config.Daemon] signs for. [Publisher.Deactivate] and [Publisher.Remove] cannot be undone,
// and so take only the DID.
type Publisher struct {
	config Config

	// connect and refetchInterval are fields so that tests can replace them.
	connect         func(id did.DID, target agentd.Publication) network
	refetchInterval time.Duration
}

// New checks config and returns a publisher. It contacts nobody.
func New(config Config) (*Publisher, error) {
	if config.Daemon == nil {
		return nil, errors.New("publish: Config.Daemon is required")
	}

	target, err := config.Target.normalize()
	if err != nil {
		return nil, err
	}
	config.Target = target

	publisher := &Publisher{config: config, refetchInterval: refetchInterval}
	publisher.connect = publisher.newNetwork

	return publisher, nil
}

// A Result says where an identity's document is. It is also filled in beside [ErrNotLive].
type Result struct {
	// DID is the identity's current DID. Its URL method gives the document's public URL.
	DID did.DID
	// Target is where the document was written. It is zero if the identity has no target yet.
	Target agentd.Publication
	// File is the document's path, if the target is a folder.
	File string
	// Live says that the public URL serves the document. A change succeeds without being live
	// only if the identity has never been published, so that no verifier knows the old version.
	Live bool
	// Rotating says that a rotation is unfinished. [Publisher.Rotate] goes on with it.
	Rotating bool
}

// Publish writes all of an identity's documents to the target, and returns nil once they are live.
func (p *Publisher) Publish(ctx context.Context, name string) (Result, error) {
	operation, err := p.begin(ctx, name)
	if err != nil {
		return Result{}, err
	}
	defer operation.unlock()

	if operation.target.IsZero() {
		return Result{}, ErrNoTarget
	}

	return operation.makeLive(ctx)
}

// callDaemon makes one call through [Config.WrapDaemonCall].
func (p *Publisher) callDaemon(ctx context.Context, call func(context.Context) error) error {
	if p.config.WrapDaemonCall == nil {
		return call(ctx)
	}

	return p.config.WrapDaemonCall(ctx, call)
}

// callDaemon is [Publisher.callDaemon] for a call with a result.
func callDaemon[T any](ctx context.Context, p *Publisher, call func(context.Context) (T, error)) (T, error) {
	var result T

	err := p.callDaemon(ctx, func(ctx context.Context) error {
		var err error
		result, err = call(ctx)

		return err
	})

	return result, err
}
