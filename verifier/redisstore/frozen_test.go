//go:build unix

package redisstore

import (
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/didwba/didwba/internal/testenv"
	"github.com/didwba/didwba/verifier"
)

func TestFrozen(t *testing.T) {
	eachKind(t, func(t *testing.T, nodes []*testenv.RedisServer) {
		f, spent := newFleet(t, nodes[0].URL), fresh("alice")
		f.want(spent, admitted)
		for _, node := range nodes {
			node.Signal(syscall.SIGSTOP)
		}
		eventually(t, func() error { // a signal takes a moment
			if f.next().Ping(t.Context()) == nil {
				return syscall.EAGAIN
			}
			return nil
		})
		start := time.Now()
		// More than the client's queues hold.
		for got := range f.race(2200, func(int) verifier.Charge { return fresh("alice") }) {
			if !strings.HasPrefix(got, "redis: ") {
				t.Errorf("got %q, want a failure", got)
			}
		}
		t.Log("failed after", time.Since(start))
		for _, node := range nodes {
			node.Signal(syscall.SIGCONT)
		}
		for _, s := range f.stores {
			eventually(t, func() error { return use(t.Context(), s) })
		}
		f.want(spent, replay)
	})
}
