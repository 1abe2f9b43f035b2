package audit

import (
	"cmp"
	"errors"
	"os"
	"slices"
	"time"
)

// leastFileCost is what the smallest file counts for, so that a limit on their
// size also bounds their number.
const leastFileCost = 16 << 10

// A retiredShare is one that gets no more events.
type retiredShare struct {
	files   []retiredFile // oldest first
	cost    int64
	written time.Time
}

type retiredFile struct {
	path string
	cost int64
}

// Retire closes the shares that have ended, and keeps limit bytes of them all.
// The largest gives way first, so that a flood costs a quiet share nothing. Of
// equal ones the oldest does.
func (l *Log) Retire(ended func(share string) bool, limit int64) error {
	errClose := l.closeWriters(ended)

	shares, err := listFiles(l.dir)
	if err != nil {
		return err
	}

	var retired []*retiredShare
	var total int64
	for name, numbers := range shares {
		if ended(name) {
			share := l.measure(name, numbers)
			retired = append(retired, share)
			total += share.cost
		}
	}

	for total > limit {
		largest := slices.MaxFunc(retired, func(a, b *retiredShare) int {
			return cmp.Or(cmp.Compare(a.cost, b.cost), b.written.Compare(a.written))
		})

		oldest := largest.files[0]
		if err := os.Remove(oldest.path); err != nil {
			return err
		}

		largest.files = largest.files[1:]
		largest.cost -= oldest.cost
		total -= oldest.cost
	}

	return errClose
}

func (l *Log) closeWriters(ended func(share string) bool) error {
	var closing []*writer

	l.mu.Lock()
	for name, w := range l.writers {
		if ended(name) {
			closing = append(closing, w)
			delete(l.writers, name)
		}
	}
	l.mu.Unlock()

	var failures []error
	for _, w := range closing {
		failures = append(failures, w.close())
	}

	return errors.Join(failures...)
}

func (l *Log) measure(name string, numbers []int) *retiredShare {
	share := &retiredShare{}
	for _, number := range numbers {
		path := filePath(l.dir, name, number)
		info, err := os.Stat(path)
		if err != nil {
			continue // someone has deleted it
		}

		cost := max(info.Size(), leastFileCost)
		share.files = append(share.files, retiredFile{path, cost})
		share.cost += cost
		share.written = info.ModTime()
	}

	return share
}
