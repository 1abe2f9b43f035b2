package main

import (
	"crypto/rand"
	"net/http"
	"testing"
	"time"

	"github.com/didwba/didwba/internal/testenv"
)

func TestReplicasShareState(t *testing.T) {
	t.Parallel()
	for name, start := range map[string]func(testing.TB) string{
		"server":  func(t testing.TB) string { return testenv.Redis(t).URL },
		"cluster": testenv.RedisCluster,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newSite(t)
			flags := []string{"--redis", start(t), "--quota", "20/hour", "--tokens", "--secret-file", s.save([]byte(rand.Text() + rand.Text()))}
			one, two := s.gateway(flags...), s.gateway(flags...)
			alice, bob, carol := s.caller("alice"), s.caller("bob"), s.caller("carol")

			s.expect(two, s.token(one, carol), http.StatusOK, carol.ID+" by token")
			s.expect(one, s.token(two, carol), http.StatusOK, carol.ID+" by token")
			s.served.Store(0)

			request := s.sign(alice)
			s.burst(100, func(int) http.Header { return request }, one, two).mustBe(t, "copies", tally{200: 1, 401: 99})
			s.burst(60, func(int) http.Header { return s.sign(bob) }, one, two).mustBe(t, "a quota", tally{200: 20, 429: 40})
			if got := s.served.Load(); got != 21 {
				t.Errorf("the service saw %d requests, want 21", got)
			}
			// The copies spent none of her quota.
			s.expect(two, s.sign(alice), http.StatusOK, alice.ID)
		})
	}
}

func TestRedisOutage(t *testing.T) {
	t.Parallel()
	s, redis := newSite(t), testenv.Redis(t)
	g, alice := s.gateway("--redis", redis.URL, "--tokens"), s.caller("alice")
	token := s.token(g, alice)

	redis.Kill()
	killed := time.Now()
	refusal := s.expect(g, s.sign(alice), http.StatusServiceUnavailable, "temporarily_unavailable")
	t.Logf("503 after %s", time.Since(killed))
	if refusal.header.Get("Retry-After") == "" {
		t.Error("the 503 has no Retry-After")
	}
	s.burst(20, func(int) http.Header { return s.sign(alice) }, g).mustBe(t, "with no Redis", tally{503: 20})
	s.expect(g, token, http.StatusOK, "by token") // it has no quota to spend

	redis.Start()
	back := time.Now()
	if !eventually(func() bool { return s.send(g, s.sign(alice)).status == http.StatusOK }) {
		t.Fatalf("service did not return:\n%s", g.log())
	}
	t.Logf("200 after %s", time.Since(back))
}

func TestReplayAfterCrash(t *testing.T) {
	t.Parallel()
	for name, flags := range map[string]func(*testing.T) []string{
		"memory": func(*testing.T) []string { return nil },
		"redis":  func(t *testing.T) []string { return []string{"--redis", testenv.Redis(t).URL} },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s, flags := newSite(t), flags(t)
			g, alice := s.gateway(flags...), s.caller("alice")
			captured := s.sign(alice)
			s.expect(g, captured, http.StatusOK, alice.ID)
			g.kill()
			g = s.gateway(flags...)
			s.expect(g, s.sign(alice), http.StatusOK, alice.ID)
			s.expect(g, captured, http.StatusUnauthorized, "invalid_nonce")
		})
	}
}

func TestKeyChanges(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	g, old, next := s.gateway("--tokens"), s.caller("alice"), newKey(s.host+"/alice", "next")
	oldToken := s.token(g, old)

	s.publish(old, next)
	nextToken := s.token(g, next)
	s.expect(g, oldToken, http.StatusOK, old.ID+" by token")

	// The bound is the host's max-age. The gateway's clock is its own, so this
	// waits; a slow machine only waits longer.
	s.publish(next)
	time.Sleep(5 * time.Second)
	s.expect(g, oldToken, http.StatusUnauthorized, "invalid_access_token")
	s.expect(g, s.sign(old), http.StatusUnauthorized, "invalid_verification_method")
	s.expect(g, nextToken, http.StatusOK, next.ID+" by token")
}
