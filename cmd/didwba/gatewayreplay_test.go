package main

import (
	"crypto/rand"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/didwba/didwba/did"
	"github.com/didwba/didwba/internal/testenv"
	"github.com/didwba/didwba/internal/wire"
)

// signWithLead signs as a client whose clock is ahead by lead.
func signWithLead(key did.Credential, lead time.Duration, nonce string) http.Header {
	created := time.Now().Add(lead).Unix()
	covered := []string{wire.Method, wire.TargetURI}
	params := wire.FormatSignatureParams(covered, created, created+300, nonce, key.ID)

	message := wire.Message{Method: http.MethodGet, Scheme: "https", Host: publicHost, URI: "/", Header: http.Header{}}
	base := testenv.Must(message.AppendBase(nil, covered, params))
	wire.SetSignature(message.Header, params, testenv.Must(key.Key.Sign(base)))

	return message.Header
}

func legacyWithLead(key did.Credential, lead time.Duration) http.Header {
	header := testenv.Must(wire.SignLegacy(key.Key, key.ID, rand.Text(), publicHost, time.Now().Add(lead)))
	return http.Header{"Authorization": {header}}
}

// answerChallenge returns a signature with the nonce that a refusal asks for.
func answerChallenge(refusal answer, key did.Credential, lead time.Duration) http.Header {
	return signWithLead(key, lead, wire.Challenges(refusal.header)[0].Params["nonce"])
}

// awaitReadiness waits until a gateway with --metrics-listen gives /readyz that status.
func (s *site) awaitReadiness(gateway *process, status int) {
	s.t.Helper()
	address := regexp.MustCompile(`serving metrics" address=(\S+)`).FindStringSubmatch(gateway.log())[1]

	if !eventually(func() bool {
		resp := testenv.Must(s.client.Get("http://" + address + "/readyz"))
		resp.Body.Close()
		return resp.StatusCode == status
	}) {
		s.t.Fatalf("/readyz never said %d:\n%s", status, gateway.log())
	}
}

func TestSignatureDatedAheadStaysSpentAfterACrash(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	gateway, alice := s.gateway("--legacy"), s.caller("alice")

	captured := []http.Header{
		signWithLead(alice, 3*time.Second, rand.Text()),
		signWithLead(alice, 30*time.Second, rand.Text()),
		legacyWithLead(alice, 59*time.Second),
	}
	for _, request := range captured {
		s.expect(gateway, request, http.StatusOK, alice.ID)
	}

	for range 2 {
		gateway.kill()
		gateway = s.gateway("--legacy")

		s.expect(gateway, signWithLead(alice, 3*time.Second, rand.Text()), http.StatusOK, alice.ID)
		for _, request := range captured {
			s.expect(gateway, request, http.StatusUnauthorized, "invalid_nonce")
		}
	}
}

func TestGatewayWithNowhereToWriteStaysSafe(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.env = append(s.env, "DIDWBA_HOME="+filepath.Join(s.save([]byte("a file")), "home"))
	gateway, alice := s.gateway(), s.caller("alice")

	const farLead = 30 * time.Second
	challenge := s.expect(gateway, signWithLead(alice, farLead, rand.Text()), http.StatusUnauthorized, "invalid_nonce")
	captured := []http.Header{answerChallenge(challenge, alice, farLead), signWithLead(alice, 2*time.Second, rand.Text())}
	for _, request := range captured {
		s.expect(gateway, request, http.StatusOK, alice.ID)
	}

	gateway.kill()
	gateway = s.gateway()
	for _, request := range captured {
		s.expect(gateway, request, http.StatusUnauthorized, "invalid_nonce")
	}
}

func TestNonceStaysSpentWhenRedisForgets(t *testing.T) {
	t.Parallel()
	for name, forget := range map[string]func(*testenv.RedisServer){
		"restart": func(redis *testenv.RedisServer) {
			redis.Kill()
			redis.Start()
		},
		"flush": func(redis *testenv.RedisServer) { testenv.Check(redis.Do("FLUSHALL").Error()) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s, redis := newSite(t), testenv.Redis(t)
			alice := s.caller("alice")

			// The replicas share nothing but Redis, as on two machines.
			first := s.gateway("--redis", redis.URL)
			s.expect(first, s.sign(alice), http.StatusOK, alice.ID)
			s.env = append(s.env, "DIDWBA_HOME="+testenv.ShortDir(t))
			second := s.gateway("--redis", redis.URL, "--metrics-listen", "0")

			captured := []http.Header{s.sign(alice), signWithLead(alice, 5*time.Second, rand.Text())}
			for _, request := range captured {
				s.expect(first, request, http.StatusOK, alice.ID)
			}

			forget(redis)
			s.awaitReadiness(second, http.StatusOK)

			s.expect(second, s.sign(alice), http.StatusOK, alice.ID)
			s.expect(second, signWithLead(alice, 3*time.Second, rand.Text()), http.StatusOK, alice.ID)
			s.expect(second, captured[1], http.StatusUnauthorized, "invalid_nonce")

			// A challenge from one replica can be answered at another, with no shared secret.
			challenge := s.expect(second, captured[0], http.StatusUnauthorized, "invalid_nonce")
			s.expect(first, answerChallenge(challenge, alice, -time.Minute), http.StatusOK, alice.ID)
		})
	}
}

func TestGatewayFollowsARedisFailover(t *testing.T) {
	t.Parallel()
	s, old, promoted := newSite(t), testenv.Redis(t), testenv.Redis(t)
	relay := testenv.NewRelay(t, old.Addr)
	gateway, alice := s.gateway("--redis", "redis://"+relay.Addr, "--metrics-listen", "0"), s.caller("alice")

	captured := s.sign(alice)
	s.expect(gateway, captured, http.StatusOK, alice.ID)

	host, port, _ := strings.Cut(promoted.Addr, ":")
	testenv.Check(old.Do("REPLICAOF", host, port).Error())
	s.awaitReadiness(gateway, http.StatusServiceUnavailable)

	relay.Move(promoted.Addr)
	s.awaitReadiness(gateway, http.StatusOK)
	s.expect(gateway, s.sign(alice), http.StatusOK, alice.ID)
	s.expect(gateway, captured, http.StatusUnauthorized, "invalid_nonce")
}

func TestGatewayIsNotReadyWhileRedisRefusesWrites(t *testing.T) {
	t.Parallel()
	s, redis := newSite(t), testenv.Redis(t)
	gateway, alice := s.gateway("--redis", redis.URL, "--metrics-listen", "0"), s.caller("alice")

	for _, setting := range []string{"maxmemory", "min-replicas-to-write"} {
		testenv.Check(redis.Do("CONFIG", "SET", setting, "1").Error())
		s.expect(gateway, s.sign(alice), http.StatusServiceUnavailable, "temporarily_unavailable")
		s.awaitReadiness(gateway, http.StatusServiceUnavailable)

		testenv.Check(redis.Do("CONFIG", "SET", setting, "0").Error())
		s.awaitReadiness(gateway, http.StatusOK)
		s.expect(gateway, s.sign(alice), http.StatusOK, alice.ID)
	}
}

func TestUnlistedDIDCausesNoFetch(t *testing.T) {
	t.Parallel()
	s := newSite(t)

	var fetches atomic.Int64
	host := testenv.Serve(t, s.cert, http.HandlerFunc(func(http.ResponseWriter, *http.Request) { fetches.Add(1) })).Host
	alice, stranger := s.caller("alice"), newKey(host+"/stranger", "key")
	listed, _, _ := strings.Cut(alice.ID, "#")

	dir := t.TempDir()
	gateway := startProcess(t, dir, s.env, filepath.Join(dir, "log"),
		"gateway", "--origin", "https://"+publicHost, "--listen", "0", "--upstream", s.service, "--legacy",
		"--allow", listed, "--follow-successors", "--allow-private", "localhost", "--ca-file", s.save(s.cert.PEM()))

	s.expect(gateway, s.sign(stranger), http.StatusForbidden, "forbidden_did")
	s.expect(gateway, legacyWithLead(stranger, 0), http.StatusForbidden, "forbidden_did")
	s.expect(gateway, s.sign(alice), http.StatusOK, alice.ID)

	if got := fetches.Load(); got != 0 {
		t.Errorf("the stranger's host was asked %d times", got)
	}
}

func TestCommentIsNotTheTokenSecret(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	start := func() *process {
		file := filepath.Join(t.TempDir(), "secrets")
		text := "# gateway token secrets, newest first\n" + rand.Text() + rand.Text() + "\n"
		testenv.Check(os.WriteFile(file, []byte(text), 0o600))

		return s.gateway("--tokens", "--secret-file", file)
	}
	first, second := start(), start()

	token := s.token(first, s.caller("alice"))
	s.expect(first, token, http.StatusOK, "by token")
	s.expect(second, token, http.StatusUnauthorized, "invalid_access_token")
}
