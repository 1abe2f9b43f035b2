package main

import (
	"errors"
	"testing"

	"github.com/didwba/didwba/did"
	"github.com/didwba/didwba/internal/testenv/didsite"
	"github.com/didwba/didwba/resolver"
)

func TestARecoveryFollowsOnlyItsOwnKeysHops(t *testing.T) {
	t.Parallel()

	site := didsite.New(t)
	first := site.Create("alice")
	recovery := site.AddRecovery(first)

	follow := func() (*did.Document, error) {
		cold := resolver.New(resolver.Config{RootCAs: site.Cert.Pool(), AllowPrivate: []string{"localhost"}})
		return followForRecovery(t.Context(), cold, first.Document.ID())
	}

	second := site.Rotate(first, recovery)
	third := site.Rotate(second, second.Binding)
	if end, err := follow(); err != nil || !end.Equal(third.Document) {
		t.Errorf("after an earlier recovery: %v", err)
	}

	// The host's choice lists the owner's recovery key too, since that is public.
	chosen := site.Rotate(first, did.Credential{})
	if _, err := follow(); !errors.Is(err, resolver.ErrUnproved) {
		t.Errorf("with no proof: %v", err)
	}

	site.Supersede(first, chosen.Document.ID(), site.AddRecovery(chosen))
	if _, err := follow(); !errors.Is(err, resolver.ErrUnproved) {
		t.Errorf("with a key of the host's: %v", err)
	}
}
