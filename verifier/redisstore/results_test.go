package redisstore

import (
	"strconv"
	"testing"
	"time"

	"github.com/didwba/didwba/internal/testenv"
)

func TestBucketDropsItsOldest(t *testing.T) {
	eachKind(t, func(t *testing.T, nodes []*testenv.RedisServer) {
		f := newFleet(t, nodes[0].URL)
		for i := range 5 {
			testenv.Check(f.next().PutResult(t.Context(), "a", strconv.Itoa(i), []byte("ten bytes!"), 30, time.Hour))
		}
		for i := range 6 {
			if got := testenv.Must(f.next().GetResult(t.Context(), "a", strconv.Itoa(i))); (string(got) == "ten bytes!") != (i >= 2 && i < 5) {
				t.Errorf("%d: got %q", i, got)
			}
		}
	})
}
