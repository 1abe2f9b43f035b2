// Package uuid makes the ids of messages and requests, for the servers that insist on a UUID. Call [New].
//
// The usual library is not used because it links database/sql/driver, and the program that holds
// keys links no SQL code.
package uuid

import (
	"crypto/rand"
	"fmt"
)

// New returns a random UUID (RFC 9562, version 4).
func New() string {
	var id [16]byte
	_, _ = rand.Read(id[:]) // It never fails.

	id[6] = id[6]&0x0f | 0x40 // version
	id[8] = id[8]&0x3f | 0x80 // variant

	return fmt.Sprintf("%x-%x-%x-%x-%x", id[:4], id[4:6], id[6:8], id[8:10], id[10:])
}
