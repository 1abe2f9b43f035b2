package resolver

import (
	"crypto/sha256"
	"encoding/binary"
	"slices"
	"strings"
	"time"

	"github.com/didwba/didwba/did"
)

// maxProofLead is how far in the future a proof may be dated before its clock counts as wrong.
const maxProofLead = time.Minute

// A digest stands for a text that only needs to be recognised again. Zero stands for no text.
type digest uint64

func digestOf(text string) digest {
	sum := sha256.Sum256([]byte(text))

	return digest(binary.BigEndian.Uint64(sum[:]))
}

// An observation is what a [record] needs to know of a fetched document.
type observation struct {
	at      time.Time
	profile did.Profile

	// version and created are zero if the document has no dated proof.
	version digest
	created time.Time

	// keys and keySet are the authentication keys, one by one and together.
	keys   []digest
	keySet digest

	deactivated bool
	// deactivationProved means that the DID's binding key or a known recovery key deactivated the document.
	deactivationProved bool
	successor          digest
}

// observe does the hashing and the signature checks in advance, so that no lock is held for them.
func observe(doc *did.Document, deactivationProved bool, now time.Time) observation {
	successor, _ := doc.Successor()

	seen := observation{
		at:                 now,
		profile:            doc.ID().Profile(),
		deactivated:        doc.Deactivated(),
		deactivationProved: deactivationProved,
		successor:          digestOf(successor.String()),
	}

	if version, ok := doc.Version(); ok {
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

// dated reports whether the document has a dated proof.
func (o observation) dated() bool {
	return o.version != 0
}

// datedAhead reports whether the proof is dated in the future. Such a date must not become the lower
// bound for later documents. Otherwise one wrong clock would lock the owner out.
func (o observation) datedAhead() bool {
	return o.created.After(o.at.Add(maxProofLead))
}
