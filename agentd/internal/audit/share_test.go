package audit

import (
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/didwba/didwba/agentd"
	"github.com/didwba/didwba/internal/testenv"
)

func TestSharesAreReadInTheOrderOfWriting(t *testing.T) {
	l := open(t, t.TempDir())
	follower := l.NewReader()
	random := rand.New(rand.NewPCG(1, 1))

	var all, unread []int
	for pid := range 1000 {
		l.addTo(Share{Name: fmt.Sprint("s", random.IntN(5)), FileSize: 8 << 10}, pid)
		all = append(all, pid)
		unread = append(unread, pid)

		if random.IntN(100) == 0 {
			wantPIDs(t, follower, unread...)
			unread = nil
		}
	}

	wantPIDs(t, l.NewReader(), all...)
}

func TestFloodPushesOutOnlyItsOwnShare(t *testing.T) {
	l := open(t, t.TempDir())
	l.add(1)
	l.addTo(Share{Name: "a", FileSize: 1000}, 2)
	for range 500 {
		l.addTo(Share{Name: "a-refused", FileSize: 1000}, 3)
	}

	kept := l.NewReader().events()
	if kept[0].PID != 1 || kept[1].PID != 2 || len(kept) > 100 {
		t.Errorf("%d events are kept, from %+v on", len(kept), kept[:2])
	}
}

func TestRetiredSharesGiveWayLargestFirstAndThenOldest(t *testing.T) {
	l := open(t, t.TempDir())
	ended := func(share string) bool { return strings.HasPrefix(share, "ended") }
	long := agentd.Event{PID: 4, Detail: strings.Repeat("x", maxText)}

	l.addTo(Share{Name: "live", FileSize: 1000}, 1)
	l.addTo(Share{Name: "ended-old", FileSize: 1000}, 2)
	l.addTo(Share{Name: "ended-new", FileSize: 1000}, 3)
	testenv.Check(os.Chtimes(filePath(l.dir, "ended-old", 1), time.Time{}, time.Now().Add(-time.Hour)))
	for range 100 {
		testenv.Check(l.Append(Share{Name: "ended-flood", FileSize: 2 * leastFileCost}, long, false))
	}

	wantKept := func(limit int64, want ...int) {
		t.Helper()
		testenv.Check(l.Retire(ended, limit))

		var got []int
		for _, e := range l.NewReader().events() {
			got = append(got, e.PID)
		}
		if got = slices.Compact(got); !slices.Equal(got, want) {
			t.Errorf("within %d bytes: got %v, want %v", limit, got, want)
		}
	}
	wantKept(4*leastFileCost, 1, 2, 3, 4)
	wantKept(2*leastFileCost, 1, 2, 3)
	wantKept(leastFileCost, 1, 3)

	if len(l.writers) != 1 {
		t.Errorf("%d files are open", len(l.writers))
	}
}

// The fixture is what users' logs hold. Add others, and never change it.
func TestVersion1Shares(t *testing.T) {
	wantPIDs(t, open(t, "testdata/v1-shares").NewReader(), 1, 2, 3, 4)
}
