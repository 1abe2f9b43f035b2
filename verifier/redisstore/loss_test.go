package redisstore

import (
	"context"
	"errors"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/didwba/didwba/internal/testenv"
	"github.com/didwba/didwba/verifier"
)

// dated is a charge with a new nonce, whose date counts.
func dated(name string) verifier.Charge {
	charge := fresh(name)
	charge.Date = time.Now()

	return charge
}

// spendMany returns charges that have passed, enough to be in every set of a cluster.
func spendMany(f *fleet) (spent []verifier.Charge) {
	for i := range 100 {
		charge := dated(strconv.Itoa(i))
		f.want(charge, admitted)
		spent = append(spent, charge)
	}

	return spent
}

// wantStillSpent replays charges, from the first moment at which Redis answers.
func wantStillSpent(f *fleet, spent []verifier.Charge) {
	f.Helper()
	for _, charge := range spent {
		eventually(f.T, func() error {
			err := f.next().Spend(f.Context(), charge)
			if err == nil {
				f.Fatal("a replay passed")
			}
			if errors.Is(err, verifier.ErrForgotten) || errors.Is(err, verifier.ErrReplay) {
				return nil
			}

			return err
		})
	}

	for _, s := range f.stores {
		eventually(f.T, func() error { return s.Ping(f.Context()) })
	}
	f.want(dated("alice"), admitted)
}

func TestRestartFromAnOldSnapshotIsALoss(t *testing.T) {
	eachKind(t, func(t *testing.T, nodes []*testenv.RedisServer) {
		f, last := newFleet(t, nodes[0].URL), nodes[len(nodes)-1]
		testenv.Check(last.Do("SAVE").Error())
		spent := spendMany(f)

		last.Kill()
		last.Start()
		wantStillSpent(f, spent)
	})
}

func TestFlushOfOneNodeIsALoss(t *testing.T) {
	eachKind(t, func(t *testing.T, nodes []*testenv.RedisServer) {
		f := newFleet(t, nodes[0].URL)
		spent := spendMany(f)

		testenv.Check(nodes[len(nodes)-1].Do("FLUSHDB").Error())
		wantStillSpent(f, spent)
	})
}

func TestEvictionIsALoss(t *testing.T) {
	t.Parallel()
	redis := testenv.Redis(t, "--maxmemory-policy", "allkeys-random")
	f := newFleet(t, redis.URL)
	spent := spendMany(f)

	testenv.Check(redis.Do("CONFIG", "SET", "maxmemory", "1").Error())
	eventually(t, func() error {
		if testenv.Must(redis.Do("DBSIZE").AsInt64()) > 0 {
			return errors.New("nothing is evicted yet")
		}
		return nil
	})
	testenv.Check(redis.Do("CONFIG", "SET", "maxmemory", "0").Error())

	wantStillSpent(f, spent)
}

func TestFailoverToALaggingReplicaIsALoss(t *testing.T) {
	t.Parallel()
	primary, replica := testenv.Redis(t, "--repl-diskless-sync-delay", "0"), testenv.Redis(t)
	relay := testenv.NewRelay(t, primary.Addr)
	f := newFleet(t, "redis://"+relay.Addr)

	follow := func(follower, leader *testenv.RedisServer) {
		host, port, _ := strings.Cut(leader.Addr, ":")
		testenv.Check(follower.Do("REPLICAOF", host, port).Error())
	}

	follow(replica, primary)
	eventually(t, func() error {
		if testenv.Must(replica.Do("DBSIZE").AsInt64()) == 0 {
			return errors.New("nothing is replicated yet")
		}
		return nil
	})

	testenv.Check(replica.Do("REPLICAOF", "NO", "ONE").Error())
	spent := spendMany(f) // the replica has the marker, and none of these

	follow(primary, replica)
	relay.Move(replica.Addr)
	wantStillSpent(f, spent)
}

type fixedJournal []verifier.SpentNonce

func (fixedJournal) Record(context.Context, verifier.SpentNonce) error { return nil }

func (j fixedJournal) DatedFrom(context.Context, time.Time) ([]verifier.SpentNonce, error) {
	return j, nil
}

func TestOneReplicaRestoresItsJournalForAll(t *testing.T) {
	eachKind(t, func(t *testing.T, nodes []*testenv.RedisServer) {
		f, ahead := newFleet(t, nodes[0].URL), dated("alice")
		ahead.Date = ahead.Date.Add(30 * time.Second)
		f.want(ahead, admitted)
		f.stores[0].RestoreFrom(fixedJournal{{Caller: ahead.Caller, Nonce: ahead.Nonce, Date: ahead.Date}})

		for _, node := range nodes {
			testenv.Check(node.Do("FLUSHALL").Error())
		}

		if got := outcome(f.stores[1].Spend(t.Context(), ahead)); got != replay {
			t.Errorf("got %q, want %q", got, replay)
		}
	})
}

func TestFullRedisDropsExpiredNonces(t *testing.T) {
	t.Parallel()
	redis := testenv.Redis(t)
	s, _ := open(t, Config{URL: redis.URL})
	set := nonceSetKey(defaultPrefix, 0)

	testenv.Check(redis.Do("EVAL", `
		redis.call('ZADD', KEYS[1], 1, 'expired')
		redis.call('ZADD', KEYS[1], 9e15, 'live')
		return 1`, "1", set).Error())
	testenv.Check(redis.Do("CONFIG", "SET", "maxmemory", "1").Error())

	if s.Ping(t.Context()) == nil {
		t.Error("Ping passes")
	}

	left := testenv.Must(redis.Do("ZRANGEBYSCORE", set, "0", "+inf").AsStrSlice())
	if len(left) != 1 || left[0] != "live" {
		t.Errorf("the nonces are %q", left)
	}
}

func TestRedisThatStartsAMomentLaterIsAwaited(t *testing.T) {
	t.Parallel()
	redis := testenv.Redis(t)
	redis.Kill()

	opened := make(chan *Store)
	go func() {
		s, _ := open(t, Config{URL: redis.URL})
		opened <- s
	}()

	time.Sleep(checkInterval)
	began := time.Now()
	redis.Start()
	slowStart := time.Since(began) > startupGrace/2

	s, charge := <-opened, fresh("alice")
	if slowStart {
		t.Skip("redis-server took too long to start")
	}

	charge.Date = time.Now().Truncate(time.Second)
	if got := outcome(s.Spend(t.Context(), charge)); got != admitted {
		t.Errorf("a signature of this second: %s", got)
	}
}
