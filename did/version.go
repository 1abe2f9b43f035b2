package did

import (
	"crypto/sha256"
	"encoding/hex"
	"time"
)

// digestSize is how many bytes of a SHA-256 identify a document.
const digestSize = 16

// Digest identifies the whole document, including its proof. Documents that are [Document.Equal] have
// the same digest.
func (d *Document) Digest() string {
	text, err := canonical(d.root())
	if err != nil {
		text = d.text // it has no canonical form, as when a number does not fit a float64
	}

	sum := sha256.Sum256(text)

	return hex.EncodeToString(sum[:digestSize])
}

// A Version places a proved document among the other documents of its DID.
type Version struct {
	// Created is the date of the proof. Two versions can have the same date.
	Created time.Time
	// Content is a digest of everything except the proof. Unlike [Document.Digest], it stays the same
	// when someone without the key encodes the signature another way.
	Content string
}

// Version returns the document's version, if it has a dated proof by a key that it lists. It does not
// say whether that key may speak for the DID: see [Document.BindingKey].
func (d *Document) Version() (version Version, dated bool) {
	root := d.root()

	created, err := proofDate(root)
	if err != nil {
		return Version{}, false
	}

	checkedByParsing := d.id.hasFingerprint() && !d.deactivated
	if !checkedByParsing {
		if _, err := d.verifyOwnProof(root); err != nil {
			return Version{}, false
		}
	}

	content, err := hashWithout(root, "proof")
	if err != nil {
		return Version{}, false
	}

	return Version{Created: created, Content: hex.EncodeToString(content[:digestSize])}, true
}

// proofDate returns the date that a document's proof claims.
func proofDate(root object) (time.Time, error) {
	proof := asObject(root["proof"])

	return time.Parse(time.RFC3339, proof.str("created"))
}
