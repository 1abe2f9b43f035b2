package redisstore

import (
	"context"
	_ "embed" // the script
	"strconv"
	"time"

	"github.com/valkey-io/valkey-go"
)

//go:embed keep.lua
var keepSource string

var keepScript = valkey.NewLuaScript(keepSource)

func (s *Store) shelf(name string) string { return s.prefix + "{shelf " + name + "}" }

// Keep shares a value among replicas, under an id that is new and not empty. A shelf
// drops its oldest values past size bytes, and goes once it is unchanged for lifetime.
func (s *Store) Keep(ctx context.Context, shelf, id string, value []byte, size int, lifetime time.Duration) error {
	keys := []string{s.shelf(shelf) + "v", s.shelf(shelf) + "o"}
	args := []string{id, string(value), strconv.Itoa(size), strconv.FormatInt(lifetime.Milliseconds(), 10)}
	return s.call(ctx, func(ctx context.Context, client valkey.Client) error {
		return failure(keepScript.Exec(ctx, client, keys, args).Error())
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
