package redisstore

import (
	"context"
	"strings"
	"sync"

	"github.com/valkey-io/valkey-go"
)

// warnOfEviction asks every node, replicas too, since they may be promoted. It uses
// INFO because hosted services disable CONFIG.
func (s *Store) warnOfEviction(ctx context.Context, client valkey.Client) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	var nodes sync.WaitGroup
	for address, node := range client.Nodes() {
		nodes.Go(func() {
			info, err := node.Do(ctx, node.B().Info().Section("memory").Build()).ToString()
			limit, policy := infoField(info, "maxmemory"), infoField(info, "maxmemory_policy")
			switch {
			case limit == "0" || policy == "noeviction":
			case policy == "":
				s.log.WarnContext(ctx, "cannot tell when Redis restarts or fails over, which can let a request be replayed; "+
					"allow this user the INFO command",
					"node", address, "error", failure(err))
			default:
				s.log.WarnContext(ctx, "Redis evicts keys when it is full, and a quota whose count is evicted starts afresh; "+
					"set maxmemory-policy to noeviction",
					"node", address, "policy", policy, "maxmemory", limit)
			}
		})
	}
	nodes.Wait()
}

func infoField(info, name string) string {
	for line := range strings.Lines(info) {
		if value, ok := strings.CutPrefix(line, name+":"); ok {
			return strings.TrimSpace(value)
		}
	}
	return ""
}
