package resolver

import (
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/didwba/didwba/did"
)

const (
	// A proof that is dated further ahead than this was made by a wrong clock.
	maxProofLead = time.Minute
	// A document may have been proved this long before its host began to serve it.
	deployTime = 5 * time.Minute
	// Each list of a record holds this many digests.
	maxDigests = 16
)

// A digest stands for a text that only needs to be recognised again. Zero is none.
type digest uint64

func digestOf(text string) digest {
	sum := sha256.Sum256([]byte(text))

	return digest(binary.BigEndian.Uint64(sum[:]))
}

// A record is what has been seen of one DID: enough to know an earlier document when it returns.
// Its methods return a changed copy, and never write to its lists.
type record struct {
	// NotBefore is the earliest date that a new document's proof may have.
	NotBefore time.Time `json:"not_before,omitzero"`

	// Version and Created belong to the last active document that had a dated proof.
	Version          digest    `json:"document,omitzero"`
	Created          time.Time `json:"created,omitzero"`
	ReplacedVersions []digest  `json:"replaced_documents,omitempty"`

	// Keys and KeySet are the last document's authentication keys, one by one and together.
	Keys            []digest `json:"keys,omitempty"`
	KeySet          digest   `json:"key_set,omitzero"`
	ReplacedKeySets []digest `json:"replaced_key_sets,omitempty"`

	// Deactivated means that the DID's owner ended it.
	Deactivated bool `json:"deactivated,omitzero"`
	// Successor is the only successor that it may name, or noSuccessor. Zero leaves that open.
	Successor digest `json:"successor,omitzero"`
}

// noSuccessor is the Successor of a DID that was retired: the digest of the zero DID.
var noSuccessor = digestOf(did.DID{}.String())

// A sighting is what a record needs to know of a fetched document.
type sighting struct {
	at time.Time

	// version and created are zero if the document has no dated proof.
	version digest
	created time.Time

	keys   []digest
	keySet digest

	profile     did.Profile
	deactivated bool
	// endProved means that the DID's binding key or a known recovery key deactivated it.
	endProved bool
	successor digest
}

// sight does the costly part of judging a document, so that no lock is held for it.
func sight(doc *did.Document, endProved bool, now time.Time) sighting {
	successor, _ := doc.Successor()

	seen := sighting{
		at:          now,
		profile:     doc.ID().Profile(),
		deactivated: doc.Deactivated(),
		endProved:   endProved,
		successor:   digestOf(successor.String()),
	}

	if version, dated := doc.Version(); dated {
		seen.created = version.Created.UTC()
		seen.version = digestOf(version.Content + seen.created.Format(time.RFC3339Nano))
	}

	var thumbprints []string
	for _, method := range doc.Authentication() {
		thumbprints = append(thumbprints, method.Key.Thumbprint())
	}
	slices.Sort(thumbprints)
	thumbprints = slices.Compact(thumbprints)

	seen.keySet = digestOf(strings.Join(thumbprints, " "))
	for _, thumbprint := range thumbprints {
		seen.keys = append(seen.keys, digestOf(thumbprint))
	}

	return seen
}

func (s sighting) dated() bool {
	return s.version != 0
}

// datedAhead reports whether the proof's date cannot be believed. Such a date is no
// bound for later documents, or one wrong clock would lock the owner out.
func (s sighting) datedAhead() bool {
	return s.created.After(s.at.Add(maxProofLead))
}

var (
	errRevived     = errors.New("the DID was deactivated for good")
	errOtherEnding = errors.New("it was proved before to end in another way")
)

// after returns the record that follows a sighting, or why that document must be refused.
func (r record) after(seen sighting) (record, error) {
	switch {
	case seen.deactivated && r.Successor != 0 && seen.successor != r.Successor:
		return r, errOtherEnding
	case seen.deactivated:
		return r.afterDeactivation(seen), nil
	case r.Deactivated:
		return r, errRevived
	}

	if err := r.checkVersion(seen); err != nil {
		return r, err
	}
	if err := r.checkKeys(seen); err != nil {
		return r, err
	}

	return r.withKeys(seen).withVersion(seen), nil
}

// superseded reports whether the DID's successor has been proved.
func (r record) superseded() bool {
	return r.Successor != 0 && r.Successor != noSuccessor
}

// checkVersion refuses a document whose proof shows it to be older than one seen before, or hides that.
func (r record) checkVersion(seen sighting) error {
	if !seen.dated() && r.Version != 0 && r.needsProof(seen.profile) {
		return errors.New("it has no dated proof, and a document with one has been seen")
	}
	if !seen.dated() || seen.version == r.Version {
		return nil
	}

	latest := r.NotBefore
	if seen.datedAhead() {
		latest = r.Created // the same wrong clock still puts its own versions in order
	}

	if seen.created.Before(latest) {
		return fmt.Errorf("its proof is dated %s, and a document of %s or later has been seen",
			seen.created.Format(time.RFC3339), latest.Format(time.RFC3339))
	}
	if slices.Contains(r.ReplacedVersions, seen.version) {
		return errors.New("this version has been replaced by another")
	}

	return nil
}

// checkKeys refuses the return of a dropped key, where no date shows the document to be newer.
func (r record) checkKeys(seen sighting) error {
	if r.isSurelyNewer(seen) || seen.keySet == r.KeySet || !slices.Contains(r.ReplacedKeySets, seen.keySet) {
		return nil
	}

	for _, key := range seen.keys {
		if !slices.Contains(r.Keys, key) {
			return errors.New("it has the keys of an earlier version, one of which has been dropped")
		}
	}

	return nil
}

func (r record) isSurelyNewer(seen sighting) bool {
	return seen.created.After(r.NotBefore) && !seen.datedAhead()
}

func (r record) withKeys(seen sighting) record {
	if seen.keySet == r.KeySet {
		return r
	}

	// A return to fewer keys, with no date, may be a CDN's stale answer. The keys that it
	// lacks must then be able to come back.
	maybeStale := !seen.dated() && slices.Contains(r.ReplacedKeySets, seen.keySet)
	if !maybeStale {
		r.ReplacedKeySets = withDigest(r.ReplacedKeySets, r.KeySet)
	}

	r.KeySet = seen.keySet
	r.Keys = slices.Clone(seen.keys[:min(len(seen.keys), maxDigests)])

	return r
}

func (r record) withVersion(seen sighting) record {
	if !seen.dated() {
		return r
	}

	if r.isSurelyNewer(seen) {
		r.NotBefore = seen.created
	}

	// Whatever follows a document with a wrong date was not yet served when that one was first seen.
	firstSeen := seen.at.UTC().Add(-deployTime)
	if seen.datedAhead() && seen.version != r.Version && firstSeen.After(r.NotBefore) {
		r.NotBefore = firstSeen
	}

	if seen.version != r.Version {
		r.ReplacedVersions = withDigest(r.ReplacedVersions, r.Version)
	}

	r.Version = seen.version
	r.Created = seen.created

	return r
}

// afterDeactivation makes the owner's deactivation final. One that the host could have forged
// must not be, or a brief break-in there would end the DID for good.
func (r record) afterDeactivation(seen sighting) record {
	switch {
	case seen.endProved || !r.needsProof(seen.profile):
		r.Deactivated = true

		// A successor is fixed only once its chain has passed.
		if seen.successor == noSuccessor {
			r.Successor = noSuccessor
		}

	case seen.dated():
		// A recovery key that is unknown here may have proved it. Only a later document undoes that.
		r = r.withVersion(seen)
	}

	return r
}

// needsProof reports whether only a key speaks for the DID. Otherwise its host does.
func (r record) needsProof(profile did.Profile) bool {
	return profile == did.E1 || profile == did.K1 && r.Version != 0
}

// withDigest returns a new list that ends in last, without the oldest entries if it is full.
func withDigest(list []digest, last digest) []digest {
	if last == 0 || slices.Contains(list, last) {
		return list
	}

	kept := list[max(0, len(list)-maxDigests+1):]

	return slices.Concat(kept, []digest{last})
}

// hasEnded reports whether a version or the DID itself is known to have ended.
func (r record) hasEnded() bool {
	return r.Deactivated || len(r.ReplacedVersions) > 0 || len(r.ReplacedKeySets) > 0
}
