package redisstore

import (
	"context"
	"errors"
	"maps"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/didwba/didwba/internal/testenv"
	"github.com/didwba/didwba/verifier"
)

func TestSpend(t *testing.T) {
	tests := map[string]func(*fleet){
		"copies": testCopies, "exact quotas": testExactQuotas, "nonces": testNonces,
		"all or none": testAllOrNone, "longest wait": testLongestWait, "windows": testWindows,
		"one count": testOneCount, "refund": testRefund, "keys": testKeys,
		"script flush": testScriptFlush, "ended": testEnded,
	}
	eachKind(t, func(t *testing.T, nodes []*testenv.RedisServer) {
		var all sync.WaitGroup // each new prefix takes a second to settle
		for name, test := range tests {
			all.Go(func() { t.Run(name, func(t *testing.T) { test(newFleet(t, nodes[0].URL)) }) })
		}
		all.Wait()
	})
}

func testCopies(f *fleet) {
	own, pool := quota("", 2, time.Hour), quota("pool", 2, time.Hour)
	for i, quotas := range [][]verifier.Quota{nil, {own}, {pool}, {own, quota("other", 2, time.Hour)}} {
		c := fresh(strconv.Itoa(i), quotas...)
		if got := f.race(100, func(int) verifier.Charge { return c }); !maps.Equal(got, map[string]int{admitted: 1, replay: 99}) {
			f.Errorf("%v: %v", quotas, got)
		}
		f.want(fresh(strconv.Itoa(i), quotas...), admitted) // the replays spent nothing
	}
}

func testExactQuotas(f *fleet) {
	for name, tt := range map[string]struct {
		callers int
		quotas  []verifier.Quota // the first is the tightest
	}{
		"own":           {1, []verifier.Quota{quota("", 20, time.Hour)}},
		"own-in-a-pool": {1, []verifier.Quota{quota("", 20, time.Hour), quota("a", 21, time.Hour)}},
		"pool":          {60, []verifier.Quota{quota("b", 20, time.Hour)}},
		"pools":         {6, []verifier.Quota{quota("c", 20, time.Hour), quota("d", 21, time.Hour), quota("", 10, time.Hour)}},
	} {
		got := f.race(60, func(i int) verifier.Charge { return fresh(name+strconv.Itoa(i%tt.callers), tt.quotas...) })
		if !maps.Equal(got, map[string]int{admitted: 20, tt.quotas[0].String(): 40}) {
			f.Errorf("%s: %v", name, got)
		}
	}
}

func testNonces(f *fleet) {
	f.want(verifier.Charge{Caller: caller("alice"), Nonce: "n"}, admitted)
	f.want(verifier.Charge{Caller: caller("bob"), Nonce: "n"}, admitted)
	f.want(verifier.Charge{Caller: caller("alice")}, admitted)
	for _, q := range []verifier.Quota{quota("", 2, time.Hour), quota("pool", 2, time.Hour)} {
		f.want(verifier.Charge{Caller: caller("alice"), Nonce: "n", Quotas: []verifier.Quota{q}}, replay)
		token := verifier.Charge{Caller: caller("alice"), Quotas: []verifier.Quota{q}}
		f.want(token, admitted)
		f.want(token, admitted)
		f.want(token, q.String())
		refused := fresh("alice", q)
		f.want(refused, q.String())
		f.want(refused, replay)
	}
}

func testAllOrNone(f *fleet) {
	for i := range 4 {
		name := strconv.Itoa(i)
		all := []verifier.Quota{
			quota("", 1, time.Hour), quota("", 1, time.Minute), quota("a"+name, 1, time.Hour), quota("b"+name, 1, time.Hour),
		}

		f.want(fresh(name, all[i]), admitted)
		f.want(fresh(name, all...), all[i].String())
		for j, other := range all {
			if j != i {
				f.want(fresh(name, other), admitted)
			}
		}
	}
}

func testLongestWait(f *fleet) {
	for name, pools := range map[string][2]string{"own": {"", ""}, "own-pool": {"", "a"}, "pool-own": {"b", ""}, "pools": {"c", "d"}} {
		short, long := quota(pools[0], 1, time.Minute), quota(pools[1], 1, time.Hour)
		f.want(fresh(name, short, long), admitted)
		for _, c := range []verifier.Charge{fresh(name, short, long), fresh(name, long, short)} {
			over, ok := errors.AsType[*verifier.QuotaError](f.next().Spend(f.Context(), c))
			if !ok || over.Quota != long || over.RetryAfter > time.Hour || over.RetryAfter < 59*time.Minute {
				f.Errorf("%s: got %#v", name, over)
			}
		}
	}
}

func testWindows(f *fleet) {
	q := quota("", 1, 100*time.Millisecond)
	for range 4 { // whoever waits as long as told gets in
		if over, ok := errors.AsType[*verifier.QuotaError](f.next().Spend(f.Context(), fresh("alice", q))); ok {
			time.Sleep(over.RetryAfter + time.Millisecond)
			f.want(fresh("alice", q), admitted)
		}
	}
	none := quota("", 0, time.Hour)
	f.want(fresh("alice", none), none.String())
}

func testOneCount(f *fleet) {
	two, three, closed := quota("", 2, time.Hour), quota("", 3, time.Hour), quota("pool", 0, time.Hour)
	f.want(fresh("alice", two, three), admitted)
	f.want(fresh("alice", two, three, closed), closed.String())
	f.want(fresh("alice", three, two), admitted)
	f.want(fresh("alice", three, two), two.String())
	f.want(fresh("alice", three), admitted)
	f.want(fresh("alice", three), three.String())
}

func testRefund(f *fleet) {
	ctx, client := f.Context(), f.client()
	p := spender{client: client, keys: f.stores[0].keys(caller("alice"))}
	quotas := []verifier.Quota{quota("", 1, time.Hour)}
	ends := testenv.Must(p.runScript(ctx, verifier.Charge{Quotas: quotas}, modeCount))
	p.refund(ctx, quotas, []int64{ends[0] - 1}) // of an earlier window
	f.want(fresh("alice", quotas...), quotas[0].String())
	for range 2 { // the second time, the window has gone
		p.refund(ctx, quotas, ends)
		if testenv.Must(client.Do(ctx, client.B().Exists().Key(p.keys.window(quotas[0])).Build()).AsBool()) {
			f.Error("an empty window is left")
		}
	}
}

func testKeys(f *fleet) {
	odd := strings.Repeat("}{x}\r\n", 1000)
	f.want(verifier.Charge{Caller: caller("alice"), Nonce: odd}, admitted)
	for range 2 {
		f.want(fresh("alice", quota("", 5, verifier.NonceLifetime), quota(odd, 5, verifier.NonceLifetime)), admitted)
	}
	found := 0
	for _, node := range f.client().Nodes() {
		for _, key := range testenv.Must(node.Do(f.Context(), node.B().Keys().Pattern(f.stores[0].prefix+"*").Build()).AsStrSlice()) {
			found++
			left := time.Duration(testenv.Must(node.Do(f.Context(), node.B().Pttl().Key(key).Build()).AsInt64())) * time.Millisecond
			if len(key) > 100 || strings.Count(key, "{") != 1 || left > verifier.NonceLifetime || left < verifier.NonceLifetime-time.Minute {
				f.Errorf("%q lasts %s", key, left)
			}
		}
	}
	if sets := nonceSetCount(f.client()); found != sets+2 {
		f.Errorf("%d keys, want %d sets of nonces and 2 windows", found, sets)
	}
}

func testScriptFlush(f *fleet) {
	own, pool := quota("", 3, time.Hour), quota("pool", 2, time.Hour)
	for _, want := range []string{admitted, admitted, pool.String(), pool.String()} {
		f.want(fresh("alice", own, pool), want)
		for _, node := range f.client().Nodes() {
			testenv.Check(node.Do(f.Context(), node.B().ScriptFlush().Build()).Error())
		}
	}
}

func testEnded(f *fleet) {
	ctx, cancel := context.WithCancel(f.Context())
	cancel()
	c := fresh("alice")
	if err := f.next().Spend(ctx, c); !errors.Is(err, context.Canceled) {
		f.Errorf("cancelled: %v", err)
	}
	f.want(c, admitted)
	f.stores[0].Close()
	if err := f.stores[0].Spend(f.Context(), fresh("alice")); !errors.Is(err, errClosed) {
		f.Errorf("closed: %v", err)
	}
}
