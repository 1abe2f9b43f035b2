package main

import (
	"net/http"
	"testing"
)

func TestDroppedKeyStaysDroppedAfterACrash(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	gateway := s.gateway()

	dropped := s.caller("alice")
	s.expect(gateway, s.sign(dropped), http.StatusOK, dropped.ID)

	current := newKey(s.host+"/alice", "second")
	s.publish(current)
	s.expect(gateway, s.sign(current), http.StatusOK, current.ID)

	gateway.kill()
	s.publish(dropped)
	gateway = s.gateway()
	s.expect(gateway, s.sign(dropped), http.StatusUnauthorized, "invalid_did")

	// The owner's document passes again once it is back.
	gateway.kill()
	s.publish(current)
	gateway = s.gateway()
	s.expect(gateway, s.sign(current), http.StatusOK, current.ID)
}
