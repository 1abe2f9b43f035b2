package signer

import (
	"net/http"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/didwba/didwba/internal/wire"
)

const (
	maxTokens = 1024
	// defaultTokenLifetime is that of the official SDKs' tokens.
	defaultTokenLifetime = time.Hour
)

// A tokenJar keeps one access token per origin. Its zero value is empty.
type tokenJar struct {
	mu     sync.Mutex
	tokens map[wire.Origin]token
}

type token struct {
	value   string
	expires time.Time
	// key is the DID URL of the key that earned it.
	key          string
	keyInProcess bool
}

func (j *tokenJar) get(origin wire.Origin) (token, bool) {
	j.mu.Lock()
	defer j.mu.Unlock()

	kept := j.tokens[origin]

	return kept, time.Now().Before(kept.expires)
}

// dropOrigin forgets any token of an origin.
func (j *tokenJar) dropOrigin(origin wire.Origin) {
	j.mu.Lock()
	defer j.mu.Unlock()

	delete(j.tokens, origin)
}

// drop forgets value, but not a newer token that another request has earned.
func (j *tokenJar) drop(origin wire.Origin, value string) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.tokens[origin].value == value {
		delete(j.tokens, origin)
	}
}

// keep stores the token that credentials have earned, unless the network could have read it.
func (j *tokenJar) keep(origin wire.Origin, credentials Signed, response http.Header) {
	value, lifetime := issuedToken(response)
	if value == "" || len(value) > wire.MaxHeaderSize || !wire.Printable(value) || !origin.Secure() {
		return
	}

	earned := token{
		value: value,
		// Stopping early spares a refused request at the end of its life.
		expires:      time.Now().Add(lifetime - lifetime/10),
		key:          keyOf(credentials.Header),
		keyInProcess: credentials.keyInProcess,
	}

	j.mu.Lock()
	defer j.mu.Unlock()

	if j.tokens == nil || len(j.tokens) >= maxTokens {
		j.tokens = map[wire.Origin]token{} // a lost token costs one signature
	}
	j.tokens[origin] = earned
}

func issuedToken(h http.Header) (value string, lifetime time.Duration) {
	info, _ := wire.ParseAuth(strings.Join(h[wire.HeaderAuthInfo], ", ")) // what is readable will do
	for _, a := range info {
		if kind := a.Params["token_type"]; a.Params["access_token"] == "" || kind != "" && !strings.EqualFold(kind, "Bearer") {
			continue
		}
		if seconds, err := strconv.ParseInt(a.Params["expires_in"], 10, 32); err == nil {
			return a.Params["access_token"], time.Duration(seconds) * time.Second
		}
		return a.Params["access_token"], defaultTokenLifetime
	}
	// The first generation answers in an Authorization header.
	if value, ok := wire.CutScheme(h.Get(wire.HeaderAuthorization), "Bearer"); ok {
		return value, defaultTokenLifetime
	}
	return "", 0
}
