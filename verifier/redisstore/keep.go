package redisstore

import (
	"context"
	_ "embed" // the script
	"strconv"
	"time"

	"github.com/valkey-io/valkey-go"

	"github.com/didwba/didwba/internal/fairstore"
)

//go:embed keep.lua
var keepSource string

var keepScript = valkey.NewLuaScript(keepSource)

func (s *Store) shelf(name string) string { return s.prefix + "{shelf " + name + "}" }

// Keep shares a value among replicas for a lifetime, under an id that is new and not empty. An
// id may end in a space and the DID of the value's owner.
//
// Past size bytes, a shelf drops the oldest value of the owner who has the most, in the domain
// that has the most. If that is this value, Keep fails.
func (s *Store) Keep(ctx context.Context, shelf, id string, value []byte, size int, lifetime time.Duration) error {
	var keys []string
	for _, part := range []string{"v", "ledger", "domains", "owners", "items", "ends"} {
		keys = append(keys, s.shelf(shelf)+part)
	}

	owner, domain := fairstore.Owner(id)
	args := []string{
		id, string(value), strconv.Itoa(size), strconv.FormatInt(lifetime.Milliseconds(), 10),
		digest(domain), digest(owner), strconv.Itoa(fairstore.Size(owner, value)),
	}

	return s.call(ctx, func(ctx context.Context, client valkey.Client) error {
		kept, err := keepScript.Exec(ctx, client, keys, args).AsInt64()
		if err == nil && kept == 0 {
			return fairstore.ErrNoRoom
		}
		return failure(err)
	})
}

// Kept returns what [Store.Keep] has kept, or nil.
func (s *Store) Kept(ctx context.Context, shelf, id string) ([]byte, error) {
	found := make(chan []byte, 1)
	err := s.call(ctx, func(ctx context.Context, client valkey.Client) error {
		value, err := client.Do(ctx, client.B().Hget().Key(s.shelf(shelf)+"v").Field(id).Build()).AsBytes()
		if found <- value; valkey.IsValkeyNil(err) {
			return nil
		}
		return failure(err)
	})
	if err != nil {
		return nil, err
	}
	return <-found, nil
}
