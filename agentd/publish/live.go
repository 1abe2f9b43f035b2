package publish

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/didwba/didwba/agentd"
	"github.com/didwba/didwba/did"
	"github.com/didwba/didwba/internal/authorship"
	"github.com/didwba/didwba/resolver"
)

// A sighting is what is published for one DID.
type sighting struct {
	id did.DID
	// live is what the public URL serves. If it is nil, liveErr says why.
	live    *did.Document
	liveErr error
	// stored is what the target has, or nil. It may be waiting for a deploy.
	stored *did.Document
	place  string
	// storedErr says why the target cannot be read, or must not be written.
	storedErr error
}

// look reads a DID's document at its public URL and at the target.
func (p *Publisher) look(ctx context.Context, to target, id did.DID) sighting {
	seen := sighting{id: id}

	if id == p.newSuccessor {
		seen.liveErr = resolver.ErrNotFound // to ask would leave a 404 in the host's caches
	} else {
		seen.live, seen.liveErr = p.Resolver().Resolve(ctx, id)
	}

	if !p.Target.IsZero() {
		seen.stored, seen.place, seen.storedErr = readStored(ctx, to, id)
	}

	return seen
}

func readStored(ctx context.Context, to target, id did.DID) (doc *did.Document, place string, err error) {
	text, place, err := to.get(ctx, id)
	if err != nil || text == nil {
		return nil, place, err
	}

	switch existing := did.Inspect(text); existing.ID {
	case id.String():
		return existing.Document, place, nil // nil if it is broken, and then anything is better
	case "":
		return nil, place, fmt.Errorf("%s exists and is not a DID document, so it was left alone; move it away first", place)
	default:
		return nil, place, fmt.Errorf(
			"%s holds the document of another DID, %.200q, so it was left alone; check --dir, or move it away first",
			place, existing.ID)
	}
}

// versions returns the documents that were seen.
func (s sighting) versions() []*did.Document {
	return slices.DeleteFunc([]*did.Document{s.live, s.stored}, func(doc *did.Document) bool { return doc == nil })
}

// ended returns a deactivated version, or nil.
func (s sighting) ended() *did.Document {
	for _, doc := range s.versions() {
		if doc.Deactivated() {
			return doc
		}
	}

	return nil
}

// absent reports whether the host says that it has no document.
func (s sighting) absent() bool { return errors.Is(s.liveErr, resolver.ErrNotFound) }

// unreadable returns [ErrUnreadable] if a newer version could be hidden behind the host's failure.
func (s sighting) unreadable(own agentd.Editions) error {
	if s.live != nil || s.absent() || own.First {
		return nil
	}

	// A broken file, or a home page in its place, is what publishing again is for.
	broken := errors.Is(s.liveErr, resolver.ErrMalformed) ||
		errors.Is(s.liveErr, resolver.ErrTooLarge) ||
		errors.Is(s.liveErr, resolver.ErrProof) ||
		errors.Is(s.liveErr, resolver.ErrWrongID)
	if broken && !own.Restored {
		return nil
	}

	return fmt.Errorf("%w: %w", ErrUnreadable, s.liveErr)
}

// where names the place of one of the versions.
func (s sighting) where(doc *did.Document) string {
	if doc == s.stored {
		return s.place
	}

	return s.id.URL()
}

// foreign returns the newest active version that ours does not follow from, or nil.
func (s sighting) foreign(ours *did.Document, own agentd.Editions) (newest *did.Document) {
	for _, doc := range s.versions() {
		if doc.Deactivated() || doc.Equal(ours) || isEarlier(doc, ours, own) {
			continue
		}

		if newest == nil || dateOf(doc).After(dateOf(newest)) {
			newest = doc
		}
	}

	return newest
}

// isEarlier reports whether ours follows from other. The date of ours cannot tell: a change
// to an old backup has a late date, and old keys.
func isEarlier(other, ours *did.Document, own agentd.Editions) bool {
	if slices.Contains(own.Earlier, other.Digest()) {
		return true
	}

	date := dateOf(other)
	if date.IsZero() {
		// Anyone at the host can write a k1 document with no proof.
		return ours.ID() != ours.ID().Stable() && !dateOf(ours).IsZero()
	}

	return other.ID() == own.Identity.DID && date.Before(own.Published)
}

// dateOf returns the date of a document's proof, or zero.
func dateOf(doc *did.Document) time.Time {
	version, _ := doc.Version()

	return version.Created
}

// sameEffect reports whether a verifier makes the same of both. Two machines may each have ended a DID.
func sameEffect(other, ours *did.Document) bool {
	if other.Equal(ours) {
		return true
	}

	if !sameEnding(other, ours) {
		return false
	}

	// No verifier follows a successor that the owner's keys did not prove.
	_, superseded := ours.Successor()

	return !superseded || authorship.ProvedBy(other, authorship.Authorities(ours))
}

// sameEnding reports whether both are deactivated, with the same successor or none.
func sameEnding(a, b *did.Document) bool {
	if !a.Deactivated() || !b.Deactivated() {
		return false
	}

	successorA, _ := a.Successor()
	successorB, _ := b.Successor()

	return successorA == successorB
}

// errEnded describes a deactivated document that is not this machine's.
func errEnded(seen sighting, doc *did.Document) error {
	successor, superseded := doc.Successor()
	if !superseded {
		return fmt.Errorf("%s says that this DID is %w", seen.where(doc), ErrDeactivated)
	}

	cause := ErrSuperseded
	if _, proved := doc.Prover(); !proved {
		cause = ErrUnproved
	}

	return fmt.Errorf("%s says that this DID is superseded by %s: %w", seen.where(doc), successor, cause)
}

// answer returns the status and headers of a document's public URL, which a resolver does not show.
func (p *Publisher) answer(ctx context.Context, id did.DID) (status int, header http.Header, err error) {
	ctx, cancel := context.WithTimeout(ctx, hostTimeout)
	defer cancel()

	request, err := http.NewRequestWithContext(ctx, http.MethodGet, id.URL(), nil)
	if err != nil {
		return 0, nil, err
	}
	request.Header.Set("User-Agent", "didwba")

	response, err := p.Transport.RoundTrip(request)
	if err != nil {
		return 0, nil, fmt.Errorf("%s: %w", id.URL(), err)
	}
	defer response.Body.Close()

	return response.StatusCode, response.Header, nil
}

// withdrawn reports whether a successor has been given up: by a deactivated document, or by a host's 410.
func (p *Publisher) withdrawn(ctx context.Context, seen sighting) bool {
	if ended := seen.ended(); ended != nil {
		_, superseded := ended.Successor()

		return !superseded
	}

	if !seen.absent() || seen.stored != nil || seen.id == p.newSuccessor {
		return false
	}

	status, _, _ := p.answer(ctx, seen.id)

	return status == http.StatusGone
}
