package resolver

import (
	"testing"
)

func (q *queue) countRunning() int {
	q.mu.Lock()
	defer q.mu.Unlock()

	return len(q.running)
}

// wantIdle checks that no finished fetch is still counted anywhere.
func wantIdle(t *testing.T, r *Resolver) {
	t.Helper()

	for _, q := range []*queue{r.newDIDs.fetches, r.newDIDs.largeReads, r.knownDIDs.fetches, r.knownDIDs.largeReads} {
		q.mu.Lock()
		if len(q.running)+len(q.waiting)+len(q.domains)+len(q.hosts) != 0 {
			t.Errorf("left over: %d running, %d waiting, %v, %v", len(q.running), len(q.waiting), q.domains, q.hosts)
		}
		q.mu.Unlock()
	}
}

func TestAFloodLeavesNothingBehind(t *testing.T) {
	onWeb(t, func(w *web) {
		w.hang("h%d.agents.test", 300, 2500).Wait()

		wantIdle(w.T, w.Resolver)
	})
}

func TestLargeDocumentsTakeTurns(t *testing.T) {
	onWeb(t, func(w *web) {
		for _, location := range numbered("agents.test/%d", 20) {
			doc := bare(location)
			w.set(doc.ID(), page{handler: text(padded(doc, 2*smallDocumentSize)), endless: true})

			go func() { _, _ = w.Resolve(w.Context(), doc.ID()) }()
		}
		w.openRequests()

		if reading := w.newDIDs.largeReads.countRunning(); reading == 0 || reading > 4 {
			w.Errorf("%d are being read", reading)
		}

		w.arrive([]string{"agents.test/small"}, 0, 0)
	})
}
