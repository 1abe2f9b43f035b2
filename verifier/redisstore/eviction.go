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
				s.log.WarnContext(ctx, "cannot tell whether Redis evicts live nonces; check that maxmemory-policy is noeviction",
					"node", address, "error", failure(err))
			default:
				s.log.WarnContext(ctx, "Redis evicts live nonces when it is full, which lets requests be replayed; set maxmemory-policy to noeviction",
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
