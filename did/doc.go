// Package did holds did:wba and did:web identifiers, with their documents, keys and proofs. It does no
// I/O: package resolver fetches documents.
//
// # Reading
//
// Call [Parse] on an identifier, and [ParseDocument] on the JSON found at its [DID.URL]. Only validation
// can build either type, so every [*Document] has already passed the checks of its key binding and its
// proof. [Inspect] explains what is wrong with a document that does not pass.
//
// # Writing
//
// [Create] makes a new identity. [Document.Revise] changes its keys and services, or deactivates it.
// [Document.Succeed] makes the identity that replaces it under a new binding key.
//
// # Keys
//
// The binding key proves the document, and an [E1] or [K1] DID ends in that key's fingerprint. The
// authentication keys sign requests. A recovery key signs no requests, but can name a successor once the
// binding key is lost.
package did
