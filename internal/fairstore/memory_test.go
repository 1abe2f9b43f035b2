package fairstore

import (
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/didwba/didwba/internal/testenv"
)

// Package redisstore tests the shares, for both kinds of store.

func TestExpiredValuesMakeRoom(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var memory Memory
		for i := range 9 {
			id := ID("old", fmt.Sprint("did:wba:d", i, ".test"))
			testenv.Check(memory.PutResult(t.Context(), "a", id, make([]byte, 80), 1000, time.Hour))
		}

		time.Sleep(time.Hour)
		if value := testenv.Must(memory.GetResult(t.Context(), "a", ID("old", "did:wba:d0.test"))); value != nil {
			t.Error("a value has outlived its lifetime")
		}

		id := ID("new", "did:wba:new.test")
		if err := memory.PutResult(t.Context(), "a", id, make([]byte, 900), 1000, time.Hour); err != nil {
			t.Error(err)
		}
		if domains := len(memory.buckets["a"].total.parts); domains != 1 {
			t.Errorf("the bucket remembers %d domains", domains)
		}
	})
}
