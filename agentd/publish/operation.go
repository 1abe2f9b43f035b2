package publish

import (
	"context"
	"fmt"
	"hash/crc32"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"github.com/didwba/didwba/agentd"
	"github.com/didwba/didwba/did"
)

const lockRetryInterval = 50 * time.Millisecond

// An operation is the work of one of the [Publisher]'s methods on one identity.
type operation struct {
	*Publisher
	daemon  *agentd.Client
	network network

	// identity is as the daemon last returned it. It has only a DID while an identity
	// that is not on this machine is being recovered.
	identity agentd.Identity
	// target is zero if none is given and none is remembered.
	target agentd.Publication
	// unlock lets the next operation on the identity begin.
	unlock func()

	// recovery signs uploads in place of a lost binding key.
	recovery *agentd.Recovery
	// newSuccessor is a DID that the daemon has just made, so nothing can be published for it yet.
	newSuccessor did.DID
}

// begin starts an operation on the named identity. The caller must call its unlock.
func (p *Publisher) begin(ctx context.Context, name string) (*operation, error) {
	identity, err := p.findIdentity(ctx, name)
	if err != nil {
		return nil, err
	}

	return p.beginOn(ctx, identity)
}

// beginOn is [Publisher.begin] for an identity that was found already.
func (p *Publisher) beginOn(ctx context.Context, identity agentd.Identity) (*operation, error) {
	unlock, err := p.lock(ctx, identity.DID)
	if err != nil {
		return nil, err
	}

	// The last holder of the lock may have changed the identity or its target.
	if identity.Name != "" {
		identity, err = p.findIdentity(ctx, identity.Name)
		if err != nil {
			unlock()
			return nil, err
		}
	}

	op, err := p.newOperation(identity)
	if err != nil {
		unlock()
		return nil, err
	}
	op.unlock = unlock

	return op, nil
}

// newOperation returns an operation that holds no lock, and so must write no document.
func (p *Publisher) newOperation(identity agentd.Identity) (*operation, error) {
	target, err := p.config.Target.merge(identity.Publication)
	if err != nil {
		return nil, err
	}

	return &operation{
		Publisher: p,
		daemon:    p.config.Daemon,
		network:   p.connect(identity.DID, target),
		identity:  identity,
		target:    target,
	}, nil
}

func (p *Publisher) findIdentity(ctx context.Context, name string) (agentd.Identity, error) {
	if name == "" {
		return callDaemon(ctx, p, p.config.Daemon.Identity)
	}

	local, err := p.readLocal(ctx, name)

	return local.Identity, err
}

// lock keeps two operations from writing one identity's versions out of order. The lock is
// a file beside the daemon's socket, and is shared by a DID and all of its successors.
func (p *Publisher) lock(ctx context.Context, id did.DID) (unlock func(), _ error) {
	status, err := callDaemon(ctx, p, p.config.Daemon.Status)
	if err != nil {
		return nil, err
	}

	name := fmt.Sprintf("publish-%08x.lock", crc32.ChecksumIEEE([]byte(id.Stable().String())))
	file := flock.New(filepath.Join(filepath.Dir(status.Socket), name))

	locked, err := file.TryLock()
	if err != nil {
		return nil, err
	}

	if !locked {
		p.progressf("waiting for another command that is publishing this identity")

		if _, err := file.TryLockContext(ctx, lockRetryInterval); err != nil {
			return nil, err
		}
	}

	return func() { file.Close() }, nil
}

// edit makes a call to the daemon that changes the identity.
func (op *operation) edit(ctx context.Context, call func(context.Context) (agentd.Identity, error)) error {
	identity, err := callDaemon(ctx, op.Publisher, call)
	if err != nil {
		return err
	}

	op.identity = identity

	return nil
}

// A localState is what the daemon holds of an identity, and would have published.
type localState struct {
	agentd.DocumentSet
	// current is the document of the identity's current DID.
	current *did.Document
}

func (p *Publisher) readLocal(ctx context.Context, name string) (localState, error) {
	held, err := callDaemon(ctx, p, func(ctx context.Context) (agentd.DocumentSet, error) {
		return p.config.Daemon.DocumentSet(ctx, name)
	})
	if err != nil {
		return localState{}, err
	}

	if held.Identity.DID.IsZero() {
		return localState{}, ErrOldDaemon
	}

	current, err := did.ParseDocument([]byte(held.Identity.Document))
	if err != nil {
		return localState{}, fmt.Errorf("the stored document of %s: %w", name, err)
	}

	return localState{DocumentSet: held, current: current}, nil
}

// A localDocument is one DID's document that the daemon would have published.
type localDocument struct {
	doc *did.Document
	// past marks a predecessor whose keys are gone. A failure to publish it stops nothing.
	past bool
	// withdrawn marks a successor that never came into force. It is enough if its URL serves nothing.
	withdrawn bool
	// unchanged marks a document that is written only so that a deploy does not bring an older one.
	unchanged bool
}

// documents returns the identity's documents in the order in which they must go live.
func (s localState) documents() ([]localDocument, error) {
	var documents []localDocument

	for _, held := range s.Documents {
		doc, err := did.ParseDocument([]byte(held.Document))
		if err != nil {
			return nil, fmt.Errorf("a stored document of %s: %w", s.Identity.Name, err)
		}

		documents = append(documents, localDocument{doc: doc, past: held.Past, withdrawn: held.Withdrawn})
	}

	return documents, nil
}

// documentTexts returns documents as the daemon's requests carry them.
func documentTexts(documents []*did.Document) []string {
	var texts []string
	for _, doc := range documents {
		texts = append(texts, string(doc.JSON()))
	}

	return texts
}
