package daemon

import (
	"slices"
	"strings"
	"time"

	"github.com/didwba/didwba/did"
)

// This file has small questions about DIDs and documents that several changes ask.

// hasFingerprint reports whether a DID names its binding key, and so changes with that key.
func hasFingerprint(id did.DID) bool {
	return id.Stable() != id
}

// dateOf returns the date of a document's proof, or zero.
func dateOf(doc *did.Document) time.Time {
	version, _ := doc.Version()

	return version.Created.UTC()
}

// isRequestKey reports whether didwba made the key with this ID for signing requests.
func isRequestKey(id string) bool {
	return strings.Contains(id, "#request-")
}

// isRecoveryKey reports whether didwba made the key with this ID as a recovery key.
func isRecoveryKey(id string) bool {
	return strings.Contains(id, "#recovery-")
}

// containsKey reports whether one of methods has a key, under any ID.
func containsKey(methods []did.Method, key did.PublicKey) bool {
	return slices.ContainsFunc(methods, func(method did.Method) bool { return method.Key.Equal(key) })
}

// addedAuthenticationKeys returns the IDs of the keys that may sign requests by later, and not by earlier.
func addedAuthenticationKeys(earlier, later *did.Document) []string {
	var ids []string
	for _, method := range later.Authentication() {
		if !containsKey(earlier.Authentication(), method.Key) {
			ids = append(ids, method.ID)
		}
	}

	return ids
}
