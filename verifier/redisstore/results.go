package redisstore

import (
	"context"
	_ "embed" // for the script
	"strconv"
	"time"

	"github.com/valkey-io/valkey-go"

	"github.com/didwba/didwba/internal/fairstore"
)

//go:embed results.lua
var resultsSource string

var resultsScript = valkey.NewLuaScript(resultsSource)

// valuesSuffix ends the key of the hash that holds a bucket's values.
const valuesSuffix = "v"

// PutResult stores a result, such as a finished task, so that every replica can read it until its
// lifetime ends. The id must be new and not empty. It may end in a space and the DID of the
// result's owner.
//
// A bucket holds at most capacity bytes. When it is full, it finds the domain that holds most,
// and drops the oldest result of that domain's largest owner. If that is the new result, PutResult
// returns an error.
func (s *Store) PutResult(
	ctx context.Context, bucket, id string, value []byte, capacity int, lifetime time.Duration,
) error {
	// These are the KEYS and ARGV of results.lua.
	var keys []string
	for _, suffix := range []string{valuesSuffix, "ledger", "domains", "owners", "items", "ends"} {
		keys = append(keys, s.bucketPrefix(bucket)+suffix)
	}

	owner, domain := fairstore.Owner(id)
	args := []string{
		id,
		string(value),
		strconv.Itoa(capacity),
		strconv.FormatInt(lifetime.Milliseconds(), 10),
		digest(domain),
		digest(owner),
		strconv.Itoa(fairstore.Size(owner, value)),
	}

	return s.call(ctx, func(ctx context.Context, client valkey.Client) error {
		stored, err := resultsScript.Exec(ctx, client, keys, args).AsInt64()
		if err != nil {
			return redisError(err)
		}
		if stored == 0 {
			return fairstore.ErrNoRoom
		}

		return nil
	})
}

// GetResult returns a result that [Store.PutResult] has stored, or nil if there is none with this id.
func (s *Store) GetResult(ctx context.Context, bucket, id string) ([]byte, error) {
	var value []byte

	err := s.call(ctx, func(ctx context.Context, client valkey.Client) error {
		command := client.B().Hget().Key(s.bucketPrefix(bucket) + valuesSuffix).Field(id).Build()

		found, err := client.Do(ctx, command).AsBytes()
		if valkey.IsValkeyNil(err) {
			return nil
		}
		value = found

		return redisError(err)
	})
	if err != nil {
		return nil, err
	}

	return value, nil
}
