package redisstore

import (
	"testing"
	"time"

	"github.com/didwba/didwba/internal/testenv"
	"github.com/didwba/didwba/verifier"
)

func BenchmarkSpend(b *testing.B) {
	own, pool := quota("", 1e9, time.Hour), quota("pool", 1e9, time.Hour)
	for _, kind := range [][2]string{{"single", testenv.Redis(b).URL}, {"cluster", testenv.RedisCluster(b)}} {
		s, _ := open(b, Config{URL: kind[1]})
		for n, name := range []string{"nonce", "quota", "pool"} {
			quotas := []verifier.Quota{own, pool}[:n]
			b.Run(kind[0]+"/"+name, func(b *testing.B) {
				b.ReportAllocs()
				b.SetParallelism(32)
				b.RunParallel(func(pb *testing.PB) {
					for pb.Next() {
						charge := fresh("alice", quotas...)
						charge.Date = time.Now()

						if err := s.Spend(b.Context(), charge); err != nil {
							b.Error(err)
							return
						}
					}
				})
			})
		}
	}
}
