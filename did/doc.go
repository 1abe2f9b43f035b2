// Package did holds did:wba and did:web identifiers, their documents, keys and
// proofs. It does no I/O.
//
// Call [Parse] on an identifier and [ParseDocument] on the JSON found at its
// [DID.URL]. Only validation can build either type, so a [*Document] in hand has
// already passed its key binding and proof. [Inspect] explains what is wrong
// with one that does not, and [Create] makes a new one.
package did
