package redisstore

import (
	"context"
	"strings"
	"sync"

	"github.com/valkey-io/valkey-go"
)

// warnOfUnsafeSettings logs the settings with which Redis can lose data unnoticed. It asks
// replicas too, since they may be promoted.
func (s *Store) warnOfUnsafeSettings(ctx context.Context, client valkey.Client) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()

	var checks sync.WaitGroup
	for address, node := range client.Nodes() {
		checks.Go(func() { s.checkNodeSettings(ctx, address, node) })
	}
	checks.Wait()
}

// checkNodeSettings uses INFO, because hosted services disable CONFIG.
func (s *Store) checkNodeSettings(ctx context.Context, address string, node valkey.Client) {
	command := node.B().Info().Section("memory").Build()
	info, err := node.Do(ctx, command).ToString() // After an error, both fields below are empty.

	limit := infoField(info, "maxmemory")
	policy := infoField(info, "maxmemory_policy")

	neverEvicts := limit == "0" || policy == "noeviction"
	if neverEvicts {
		return
	}

	if policy == "" {
		const message = "cannot tell when Redis restarts or fails over, which can let a request be replayed; " +
			"allow this user the INFO command"
		s.log.WarnContext(ctx, message, "node", address, "error", redisError(err))

		return
	}

	const message = "Redis evicts keys when it is full, and a quota whose count is evicted starts afresh; " +
		"set maxmemory-policy to noeviction"
	s.log.WarnContext(ctx, message, "node", address, "policy", policy, "maxmemory", limit)
}

// infoField returns a field of the reply to INFO, or "" if there is no such field.
func infoField(info, name string) string {
	for line := range strings.Lines(info) {
		if value, ok := strings.CutPrefix(line, name+":"); ok {
			return strings.TrimSpace(value)
		}
	}

	return ""
}
