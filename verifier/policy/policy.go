// Package policy decides who may call what.
package policy

import (
	"errors"
	"net/http"

	"github.com/didwba/didwba/did"
	"github.com/didwba/didwba/verifier"
)

// MaxFileSize is the most that [Config.File] may hold.
const MaxFileSize = 8 << 20

// A Config is the sources of a policy.
type Config struct {
	File  []byte
	Allow []string
	Quota verifier.Rate
}

// A Policy is immutable.
type Policy struct{}

// New compiles a policy.
func New(Config) (*Policy, error) { return nil, errors.ErrUnsupported }

// Authorize is a [verifier.Authorizer].
func (*Policy) Authorize(verifier.Caller, *http.Request) (verifier.Permit, error) {
	return verifier.Permit{}, errors.ErrUnsupported
}

// Open reports whether a request needs no caller.
func (*Policy) Open(*http.Request) bool { return false }

// Explain gives a decision with its grounds.
func (*Policy) Explain(did.DID, string, string) Decision { return Decision{Outcome: OutcomeDeny} }
