package redisstore

import (
	"crypto/rand"
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/valkey-io/valkey-go"

	"github.com/didwba/didwba/did"
	"github.com/didwba/didwba/internal/testenv"
	"github.com/didwba/didwba/verifier"
)

const (
	admitted = "admitted"
	replay   = "replay"
)

func caller(name string) did.DID { return testenv.Must(did.Parse("did:wba:example.com:" + name)) }

func quota(pool string, limit int, per time.Duration) verifier.Quota {
	return verifier.Quota{Pool: pool, Rate: verifier.Rate{Limit: limit, Per: per}}
}

// fresh is a charge with a new nonce.
func fresh(name string, quotas ...verifier.Quota) verifier.Charge {
	return verifier.Charge{Caller: caller(name), Nonce: rand.Text(), Quotas: quotas}
}

// outcome is admitted, replay, the full quota, or another error's text.
func outcome(err error) string {
	switch over, isOver := errors.AsType[*verifier.QuotaError](err); {
	case err == nil:
		return admitted
	case errors.Is(err, verifier.ErrReplay):
		return replay
	case isOver:
		return over.Quota.String()
	}
	return err.Error()
}

// isFailure reports whether a verifier would answer 503.
func isFailure(err error) bool {
	_, isOver := errors.AsType[*verifier.QuotaError](err)
	return err != nil && !isOver && !errors.Is(err, verifier.ErrReplay)
}

// open returns a store, and a function that reads its log.
func open(t testing.TB, c Config) (*Store, func() string) {
	log := testenv.Must(os.Create(filepath.Join(t.TempDir(), "log")))
	t.Cleanup(func() { log.Close() })
	c.Logger = slog.New(slog.NewTextHandler(log, nil))
	s := testenv.Must(New(t.Context(), c))
	t.Cleanup(s.Close)
	return s, func() string { return string(testenv.Must(os.ReadFile(log.Name()))) }
}

// eachKind runs a test on a single server and on a cluster.
func eachKind(t *testing.T, test func(*testing.T, []*testenv.RedisServer)) {
	t.Parallel()
	t.Run("single", func(t *testing.T) {
		t.Parallel()
		test(t, []*testenv.RedisServer{testenv.Redis(t)})
	})
	t.Run("cluster", func(t *testing.T) {
		t.Parallel()
		test(t, testenv.RedisNodes(t))
	})
}

// A fleet is two stores that share a prefix, and take turns.
type fleet struct {
	*testing.T
	stores [2]*Store
	turn   int
}

func newFleet(t *testing.T, url string) *fleet {
	f, c := &fleet{T: t}, Config{URL: url, Prefix: rand.Text()}
	for i := range f.stores {
		f.stores[i], _ = open(t, c)
	}
	return f
}

func (f *fleet) next() *Store {
	f.turn++
	return f.stores[f.turn%2]
}

func (f *fleet) want(c verifier.Charge, want string) {
	f.Helper()
	if got := outcome(f.next().Spend(f.Context(), c)); got != want {
		f.Fatalf("got %q, want %q", got, want)
	}
}

// race spends n charges at once, and counts the outcomes.
func (f *fleet) race(n int, charge func(int) verifier.Charge) map[string]int {
	var all sync.WaitGroup
	results := make([]error, n)
	for i := range n {
		s := f.next()
		all.Go(func() { results[i] = s.Spend(f.Context(), charge(i)) })
	}
	all.Wait()
	counts := map[string]int{}
	for _, err := range results {
		counts[outcome(err)]++
	}
	return counts
}

func (f *fleet) client() valkey.Client { return f.stores[0].connection.Load().client }

func eventually(t *testing.T, try func() error) {
	t.Helper()
	start := time.Now()
	for err := try(); err != nil; err = try() {
		if time.Since(start) > 30*time.Second {
			t.Fatal(err)
		}
		time.Sleep(10 * time.Millisecond)
	}
	t.Log("waited", time.Since(start))
}
