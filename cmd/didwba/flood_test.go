package main

import (
	"bytes"
	"fmt"
	"net/http"
	"os"
	"regexp"
	"runtime"
	"runtime/debug"
	"slices"
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	"github.com/didwba/didwba/internal/testenv"
)

// TestStrangersFlood logs its figures under -v. It is not parallel, since it
// would starve the other tests.
func TestStrangersFlood(t *testing.T) {
	const strangers, samples, maxMemory = 1000, 200, 200 << 20
	// The ports share the places of one name with the known caller's host.
	ports := 5
	if raceDetector() {
		ports = 1
	}
	huge := append([]byte(`{"id":"`), bytes.Repeat([]byte("a"), 20_000_000)...)
	for _, name := range []string{"hangs", "20 MB", "20 MB with no length"} {
		t.Run(name, func(t *testing.T) {
			s, release := newSite(t), make(chan struct{})
			var hanging atomic.Int64
			var hosts []string
			for range ports {
				hosts = append(hosts, testenv.Serve(t, s.cert, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
					switch name {
					case "hangs":
						hanging.Add(1)
						select {
						case <-release:
						case <-t.Context().Done():
						}
						return
					case "20 MB":
						w.Header().Set("Content-Length", strconv.Itoa(len(huge)))
					}
					_, _ = w.Write(huge) // the gateway hangs up
				})).Host)
			}
			requests := make([]http.Header, strangers)
			for i := range requests {
				requests[i] = s.sign(newKey(fmt.Sprint(hosts[i%ports], "/", i), "key"))
			}
			g, alice := s.gateway(), s.caller("alice")
			measure := func(busy func() bool) string {
				var took []time.Duration
				for len(took) < samples || busy() {
					request, start := s.sign(alice), time.Now()
					s.expect(g, request, http.StatusOK, alice.ID)
					took = append(took, time.Since(start))
					time.Sleep(time.Millisecond) // or the quiet moments would get most samples
				}
				slices.Sort(took)
				return fmt.Sprintf("p50 %s, p99 %s of %d", took[len(took)/2], took[len(took)*99/100], len(took))
			}
			before := measure(func() bool { return false })

			// The known caller keeps a connection of its own.
			crowd := &site{user: s.user, client: &http.Client{Transport: &http.Transport{}}}
			statuses := make(chan int, strangers)
			for _, request := range requests {
				go func() { statuses <- crowd.send(g, request).status }()
			}
			during := measure(func() bool { return len(statuses)+int(hanging.Load()) < strangers })
			// Its document can be renewed while strangers hold every place for a fetch.
			next := newKey(s.host+"/alice", "next")
			s.publish(alice, next)
			s.expect(g, s.sign(next), http.StatusOK, next.ID)

			close(release)
			got := tally{}
			for range strangers {
				got[<-statuses]++
			}
			if got[http.StatusUnauthorized] == 0 || got[http.StatusUnauthorized]+got[http.StatusServiceUnavailable] != strangers {
				t.Errorf("the strangers got %v, want 401 and at most 503 besides", got)
			}
			t.Logf("before: %s; during: %s; the strangers got %v", before, during, got)
			if runtime.GOOS == "linux" && !raceDetector() {
				peak := peakMemory(g.Pid)
				t.Logf("peak RSS %d MiB; load %s", peak>>20, bytes.Fields(testenv.Must(os.ReadFile("/proc/loadavg")))[0])
				if peak >= maxMemory {
					t.Errorf("want a peak below %d MiB", maxMemory>>20)
				}
			}
		})
	}
}

func raceDetector() bool {
	info, _ := debug.ReadBuildInfo()
	return slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
}

func peakMemory(pid int) int {
	status := testenv.Must(os.ReadFile(fmt.Sprintf("/proc/%d/status", pid)))
	return testenv.Must(strconv.Atoi(string(regexp.MustCompile(`VmHWM:\s*(\d+) kB`).FindSubmatch(status)[1]))) << 10
}
