package did

import (
	"crypto/sha256"
	"encoding/hex"
	"time"
)

// A Version places a proved document among the others of its DID.
type Version struct {
	// Created is the date of the proof. Two versions can share one.
	Created time.Time
	// Content is a digest of all but the proof. Unlike [Document.Digest] it stays
	// the same when someone without the key writes the signature another way.
	Content string
}

// Version returns the document's version, if it has a dated proof by a key that it
// lists. Whether that key may speak for the DID is another matter: see [Document.BindingKey].
func (d *Document) Version() (version Version, dated bool) {
	root := asObject(d.text)

	created, err := time.Parse(time.RFC3339, asObject(root["proof"]).str("created"))
	if err != nil {
		return Version{}, false
	}

	checkedByParsing := d.id.fingerprint() != "" && !d.deactivated
	if !checkedByParsing {
		reader := parser{root: root, doc: *d}
		if _, err := reader.prover(); err != nil {
			return Version{}, false
		}
	}

	content, err := hashWithout(root, "proof")
	if err != nil {
		return Version{}, false
	}

	return Version{Created: created, Content: hex.EncodeToString(content[:sha256.Size/2])}, true
}
