package redisstore

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/didwba/didwba/internal/fairstore"
	"github.com/didwba/didwba/internal/testenv"
)

type resultStore interface {
	PutResult(ctx context.Context, bucket, id string, value []byte, size int, lifetime time.Duration) error
	GetResult(ctx context.Context, bucket, id string) ([]byte, error)
}

func TestEachOwnerHasAShareOfABucket(t *testing.T) {
	t.Run("memory", func(t *testing.T) { checkBucketShares(t, &fairstore.Memory{}) })

	eachKind(t, func(t *testing.T, nodes []*testenv.RedisServer) {
		checkBucketShares(t, newFleet(t, nodes[0].URL).next())
	})
}

func checkBucketShares(t *testing.T, store resultStore) {
	const bucketSize = 10_000

	for bucket, flooder := range map[string]func(int) string{
		"one DID":       func(int) string { return "did:wba:flood.test" },
		"a neighbour":   func(int) string { return "did:wba:host.test:flood" },
		"many DIDs":     func(i int) string { return fmt.Sprint("did:wba:flood.test:n", i) },
		"many hosts":    func(i int) string { return fmt.Sprint("did:wba:n", i, ".flood.test") },
		"unsigned ones": func(int) string { return "" },
	} {
		keep := func(id string, size int) error {
			return store.PutResult(t.Context(), bucket, id, make([]byte, size), bucketSize, time.Hour)
		}
		has := func(id string) bool { return testenv.Must(store.GetResult(t.Context(), bucket, id)) != nil }

		early := fairstore.ID("early", "did:wba:host.test:alice")
		testenv.Check(keep(early, 2000))
		for i := range 100 {
			if err := keep(fairstore.ID(fmt.Sprint(i), flooder(i)), 200); !errors.Is(err, fairstore.ErrNoRoom) {
				testenv.Check(err)
			}
		}
		late := fairstore.ID("late", "did:wba:other.test")
		testenv.Check(keep(late, 2000))

		flood := 0
		for i := range 100 {
			if has(fairstore.ID(fmt.Sprint(i), flooder(i))) {
				flood += fairstore.Size(flooder(i), make([]byte, 200))
			}
		}
		if !has(early) || !has(late) || flood > 6000 || flood < 5500 {
			t.Errorf("%s: early is kept: %t; late: %t; the flood has %d bytes", bucket, has(early), has(late), flood)
		}

		if err := keep(fairstore.ID("large", "did:wba:large.test"), 9000); !errors.Is(err, fairstore.ErrNoRoom) {
			t.Errorf("%s: a value past its share got %v", bucket, err)
		}
	}
}

func TestBucketOutlivesAnEvictedKey(t *testing.T) {
	store := newFleet(t, testenv.Redis(t).URL).next()
	client := store.connection.Load().client

	for _, part := range []string{"v", "ledger", "domains", "owners", "items", "ends"} {
		for i := range 5 {
			testenv.Check(store.PutResult(t.Context(), "a", fmt.Sprint(part, i), []byte("ten bytes!"), 30, time.Hour))
		}
		testenv.Check(client.Do(t.Context(), client.B().Del().Key(store.bucketPrefix("a")+part).Build()).Error())
	}
}
