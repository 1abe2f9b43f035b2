package did

import (
	"bytes"
	"errors"
	"strings"
	"time"
)

// A Revision is a change to a document. Its removals are applied first. Members that it does not name
// stay as they are.
type Revision struct {
	// Remove holds the absolute ids of keys and services.
	Remove []string
	// Authentication and Assertion hold Ed25519 keys to add to those lists. A key may be in both.
	Authentication, Assertion []Method
	// Services are added. Each is written from its JSON if it has that, or else from its other fields.
	Services []Service
	// Deactivate retires the DID for good, in favour of Successor if that is set.
	Deactivate bool
	Successor  DID
	// After is the date of another version, which the result must be later than.
	After time.Time
}

// Revise returns the document with a revision applied, and proved by prover in the same form as before.
// Verifiers refuse a version that is older than one they have seen, so the new proof is dated later than
// d's, whatever the clock says.
//
// A deactivated document cannot change. It can only be proved again, by a revision that repeats its
// deactivation.
func (d *Document) Revise(revision Revision, prover Credential) (*Document, error) {
	if d.deactivated && !revision.onlyRepeatsDeactivation(d) {
		return nil, errors.New("a deactivated document is never changed")
	}

	revised := newDraft(d)
	revised.apply(revision)

	previous, _ := proofDate(revised.root) // zero if there is none

	return revised.prove(prover, nowOrAfter(previous, revision.After))
}

// onlyRepeatsDeactivation reports whether r says what a deactivated document already says, and no more.
func (r Revision) onlyRepeatsDeactivation(doc *Document) bool {
	changes := len(r.Remove) + len(r.Authentication) + len(r.Assertion) + len(r.Services)

	return changes == 0 && r.Deactivate && r.Successor == doc.successor
}

// nowOrAfter returns the current time in whole seconds. If that is not later than all the dates, it
// returns the first whole second that is.
func nowOrAfter(dates ...time.Time) time.Time {
	result := time.Now().Truncate(time.Second)

	for _, date := range dates {
		if !result.After(date) {
			result = date.Truncate(time.Second).Add(time.Second)
		}
	}

	return result
}

// Succeed makes new keys and a new DID on the same stable path. The new document has d's services and
// recovery keys, and names d in alsoKnownAs. Publish it before you deactivate d with [Document.Revise].
func (d *Document) Succeed() (*Identity, error) {
	if !d.id.hasFingerprint() {
		return nil, errors.New("only a DID that ends in a key fingerprint can have a successor")
	}

	successor, err := create(d.id.Stable(), d.id.Profile(), hasW3CProof(d.root()))
	if err != nil {
		return nil, err
	}

	revised := newDraft(successor.Document)
	revised.apply(d.inheritance(successor.Document.id))
	revised.add("alsoKnownAs", d.id)

	successor.Document, err = revised.prove(successor.Binding, time.Now())
	if err != nil {
		return nil, err
	}

	return successor, nil
}

// inheritance returns the revision that gives d's services and recovery keys to its successor.
func (d *Document) inheritance(successor DID) Revision {
	var inherited Revision

	// A service has the old DID at the start of strings such as its id and its serviceDid.
	oldPrefix := []byte(`"` + d.id.text)
	newPrefix := []byte(`"` + successor.text)

	for _, service := range d.services {
		service.JSON = bytes.ReplaceAll(service.JSON, oldPrefix, newPrefix)
		inherited.Services = append(inherited.Services, service)
	}

	for _, method := range d.RecoveryKeys() {
		if method.Key.curve != Ed25519 {
			continue
		}

		method.ID = successor.text + strings.TrimPrefix(method.ID, d.id.text)
		inherited.Assertion = append(inherited.Assertion, method)
	}

	return inherited
}
