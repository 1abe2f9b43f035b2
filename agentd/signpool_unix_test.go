//go:build unix

package agentd_test

import (
	"fmt"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/didwba/didwba/agentd"
	"github.com/didwba/didwba/internal/testenv"
	"github.com/didwba/didwba/signer"
)

// BenchmarkSign compares the client's own pool with net/http's transport. The two take
// turns in short rounds, so that other load on the machine falls on both alike. The daemon
// runs in this process, so its share is in every figure.
func BenchmarkSign(b *testing.B) {
	socket, _, cleanUp := stage()
	defer cleanUp()

	pool := testenv.Must(agentd.NewClient(agentd.DialConfig{Socket: socket}))
	defer pool.Close()

	netHTTP := testenv.Must(agentd.NewClient(agentd.DialConfig{Socket: socket}))
	netHTTP.SignThroughNetHTTP()
	defer netHTTP.Close()

	for _, callers := range []int{1, 8} {
		b.Run(fmt.Sprint("callers=", callers), func(b *testing.B) {
			var poolCost, netHTTPCost cost
			for b.Loop() {
				poolCost.addRound(b, pool, callers)
				netHTTPCost.addRound(b, netHTTP, callers)
			}

			b.ReportMetric(0, "ns/op") // One operation is a round of each.
			b.ReportMetric(float64(netHTTPCost.wall)/float64(poolCost.wall), "wall-ratio")
			b.ReportMetric(float64(netHTTPCost.cpu)/float64(poolCost.cpu), "cpu-ratio")
			poolCost.report(b, "pool", pool)
			netHTTPCost.report(b, "net/http", netHTTP)
		})
	}
}

const signaturesPerCaller = 25

// A cost is the sum over the rounds of one client.
type cost struct {
	wall, cpu  time.Duration
	signatures int
}

func (c *cost) addRound(b *testing.B, client *agentd.Client, callers int) {
	wallBefore := time.Now()
	cpuBefore := cpuTime()

	var running sync.WaitGroup
	for range callers {
		running.Go(func() {
			for range signaturesPerCaller {
				signOnce(b, client)
			}
		})
	}
	running.Wait()

	c.wall += time.Since(wallBefore)
	c.cpu += cpuTime() - cpuBefore
	c.signatures += callers * signaturesPerCaller
}

func (c *cost) report(b *testing.B, name string, client *agentd.Client) {
	b.ReportMetric(float64(c.cpu.Microseconds())/float64(c.signatures), name+"-cpu-µs/signature")
	b.ReportMetric(testing.AllocsPerRun(100, func() { signOnce(b, client) }), name+"-allocs/signature")
}

func signOnce(b *testing.B, client *agentd.Client) {
	testenv.Must(client.Sign(b.Context(), signer.Request{Method: "GET", URL: "https://api.test/weather"}))
}

func cpuTime() time.Duration {
	var usage syscall.Rusage
	testenv.Check(syscall.Getrusage(syscall.RUSAGE_SELF, &usage))

	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
