package signer

import (
	"net/http"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/maypok86/otter/v2"

	"github.com/didwba/didwba/internal/wire"
)

const (
	maxTokens = 1024
	// defaultTokenLifetime is that of the official SDKs' tokens.
	defaultTokenLifetime = time.Hour
)

// A token is an access token that a server has issued in answer to a signed request.
type token struct {
	value   string
	expires time.Time

	// keyID is the DID URL of the key that earned the token, and keyInProcess is as in [Signed].
	keyID        string
	keyInProcess bool
}

// A tokenCache keeps one token for each origin. A token that it evicts costs one more signature. The zero
// value is empty, and takes no memory until a server issues a token, which most never do.
type tokenCache struct {
	byOrigin atomic.Pointer[otter.Cache[wire.Origin, token]]
}

// get returns an origin's token, unless that has expired.
func (c *tokenCache) get(origin wire.Origin) (token, bool) {
	tokens := c.byOrigin.Load()
	if tokens == nil {
		return token{}, false
	}

	cached, ok := tokens.GetIfPresent(origin)

	return cached, ok && time.Now().Before(cached.expires)
}

// keep stores any token that a server issued in its response to credentials. A token that travelled
// unencrypted over the network is not kept.
func (c *tokenCache) keep(origin wire.Origin, credentials Signed, response http.Header) {
	value, lifetime := issuedToken(response)

	wellFormed := value != "" && len(value) <= wire.MaxHeaderSize && wire.Printable(value)
	if !wellFormed || !origin.Secure() {
		return
	}

	if c.byOrigin.Load() == nil {
		c.byOrigin.CompareAndSwap(nil, otter.Must(&otter.Options[wire.Origin, token]{MaximumSize: maxTokens}))
	}

	c.byOrigin.Load().Set(origin, token{
		value: value,
		// The token is given up a tenth early, so that no request is sent just as it expires.
		expires:      time.Now().Add(lifetime - lifetime/10),
		keyID:        keyIDOf(credentials.Header),
		keyInProcess: credentials.keyInProcess,
	})
}

// drop forgets one token, but not a newer one that another request has earned since.
func (c *tokenCache) drop(origin wire.Origin, value string) {
	tokens := c.byOrigin.Load()
	if tokens == nil {
		return
	}

	tokens.ComputeIfPresent(origin, func(cached token) (token, otter.ComputeOp) {
		if cached.value == value {
			return token{}, otter.InvalidateOp
		}

		return cached, otter.CancelOp
	})
}

// dropOrigin forgets whatever token an origin has.
func (c *tokenCache) dropOrigin(origin wire.Origin) {
	tokens := c.byOrigin.Load()
	if tokens != nil {
		tokens.Invalidate(origin)
	}
}

// issuedToken returns the bearer token in a response's headers, or "".
func issuedToken(header http.Header) (value string, lifetime time.Duration) {
	// Whatever comes before a syntax error is still usable.
	infos, _ := wire.ParseAuth(strings.Join(header[wire.HeaderAuthInfo], ", "))

	for _, info := range infos {
		accessToken := info.Params["access_token"]
		tokenType := info.Params["token_type"]

		isBearer := tokenType == "" || strings.EqualFold(tokenType, schemeBearer)
		if accessToken != "" && isBearer {
			return accessToken, parseLifetime(info.Params["expires_in"])
		}
	}

	// The first generation of servers answers in an Authorization header.
	if value, ok := wire.CutScheme(header.Get(wire.HeaderAuthorization), schemeBearer); ok {
		return value, defaultTokenLifetime
	}

	return "", 0
}

func parseLifetime(expiresIn string) time.Duration {
	seconds, err := strconv.ParseInt(expiresIn, 10, 32)
	if err != nil {
		return defaultTokenLifetime
	}

	return time.Duration(seconds) * time.Second
}
