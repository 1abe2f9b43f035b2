package redisstore

import (
	"cmp"
	"context"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/didwba/didwba/internal/testenv"
	"github.com/didwba/didwba/verifier"
)

// use spends on every node, by every path, and returns the first error.
func use(ctx context.Context, s *Store) (err error) {
	for i := range 12 {
		name := strconv.Itoa(i)
		err = cmp.Or(err, s.Spend(ctx, fresh(name)), s.Spend(ctx, fresh(name, quota("", 1e6, time.Hour), quota("pool", 1e6, time.Hour))))
	}
	return cmp.Or(err, s.Ping(ctx))
}

func wantOutage(t *testing.T, s *Store) {
	t.Helper()
	token := verifier.Charge{Caller: caller("alice"), Quotas: []verifier.Quota{quota("pool", 1e6, time.Hour)}}
	for _, c := range []verifier.Charge{fresh("alice"), fresh("alice", quota("", 1e6, time.Hour)), token} {
		if err := s.Spend(t.Context(), c); !isFailure(err) {
			t.Errorf("got %q, want a failure", outcome(err))
		}
	}
}

func TestKilled(t *testing.T) {
	eachKind(t, func(t *testing.T, nodes []*testenv.RedisServer) {
		before, _ := open(t, Config{URL: nodes[0].URL})
		testenv.Check(use(t.Context(), before))
		for _, node := range nodes {
			node.Kill()
		}
		during, log := open(t, Config{URL: nodes[0].URL})
		if !strings.Contains(log(), "cannot connect") {
			t.Errorf("log: %s", log())
		}
		for _, s := range []*Store{before, during} {
			wantOutage(t, s)
			if s.Ping(t.Context()) == nil {
				t.Error("Ping passes")
			}
		}
		for _, node := range nodes {
			node.Start()
		}
		for _, s := range []*Store{before, during} {
			eventually(t, func() error { return use(t.Context(), s) })
		}
	})
}

func TestMemory(t *testing.T) {
	eachKind(t, func(t *testing.T, nodes []*testenv.RedisServer) {
		last := nodes[len(nodes)-1]
		for _, tt := range []struct {
			limit, policy string
			warnings      int
		}{{"0", "allkeys-lru", 0}, {"1gb", "allkeys-lru", 1}, {"1gb", "volatile-ttl", 1}, {"1gb", "noeviction", 0}} {
			testenv.Check(last.Do("CONFIG", "SET", "maxmemory", tt.limit, "maxmemory-policy", tt.policy).Error())
			_, log := open(t, Config{URL: nodes[0].URL})
			if strings.Count(log(), "WARN") != tt.warnings || strings.Count(log(), last.Addr+" policy="+tt.policy) != tt.warnings {
				t.Errorf("%v: log: %s", tt, log())
			}
		}
		s, _ := open(t, Config{URL: nodes[0].URL})
		testenv.Check(use(t.Context(), s))
		for _, node := range nodes {
			testenv.Check(node.Do("CONFIG", "SET", "maxmemory", "1").Error())
		}
		wantOutage(t, s)
	})
}

func TestUnknownEvictionPolicy(t *testing.T) {
	s, log := open(t, Config{URL: testenv.Redis(t, "--rename-command", "INFO", "").URL})
	if err := use(t.Context(), s); err != nil || !strings.Contains(log(), "cannot tell") {
		t.Errorf("%v; log: %s", err, log())
	}
}

func TestSeedDown(t *testing.T) {
	t.Parallel()
	dead := testenv.Redis(t)
	seeds := strings.NewReplacer("redis://", "?addr=", "?", "&").Replace(testenv.RedisCluster(t))
	dead.Kill()
	s, _ := open(t, Config{URL: dead.URL + seeds})
	if err := use(t.Context(), s); err != nil {
		t.Error(err)
	}
}
