package signer

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/didwba/didwba/internal/wire"
)

func issuing(value string) http.Header {
	return http.Header{wire.HeaderAuthInfo: {wire.FormatAuthParams("access_token", value)}}
}

func TestDroppingATokenSparesANewerOne(t *testing.T) {
	origin := wire.NewOrigin("https", "api.test")

	var tokens tokenCache
	tokens.drop(origin, "old")
	tokens.keep(origin, Signed{}, issuing("new"))
	tokens.drop(origin, "old")

	cached, ok := tokens.get(origin)
	if !ok || cached.value != "new" {
		t.Fatalf("the cache has %q", cached.value)
	}

	tokens.drop(origin, "new")

	if _, ok := tokens.get(origin); ok {
		t.Error("the dropped token is still used")
	}
}

func TestTheNumberOfTokensIsBounded(t *testing.T) {
	var tokens tokenCache
	for i := range 2 * maxTokens {
		tokens.keep(wire.NewOrigin("https", fmt.Sprintf("api%d.test", i)), Signed{}, issuing("token"))
	}

	cache := tokens.byOrigin.Load()
	cache.CleanUp()

	if cache.EstimatedSize() > maxTokens {
		t.Errorf("%d tokens are kept", cache.EstimatedSize())
	}
}
