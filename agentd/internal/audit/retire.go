package audit

import (
	"cmp"
	"errors"
	"os"
	"slices"
	"time"
)

// leastFileCost is the least that a file counts for, so that a limit on the total
// size also bounds the number of files.
const leastFileCost = 16 << 10

// A retiredShare is a share that gets no more events.
type retiredShare struct {
	files   []retiredFile // oldest first
	cost    int64
	written time.Time
}

type retiredFile struct {
	path string
	cost int64
}

// Retire closes the shares that have ended, and deletes their files until limit bytes are left.
// The largest share loses a file first, so that a flood costs a quiet share nothing.
// Among shares of equal size, the oldest loses first.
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
		largest := slices.MaxFunc(retired, compareSizeThenAge)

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

func compareSizeThenAge(a, b *retiredShare) int {
	return cmp.Or(cmp.Compare(a.cost, b.cost), b.written.Compare(a.written))
}

// closeWriters closes the writers of the ended shares. It holds no lock while they flush.
func (l *Log) closeWriters(ended func(share string) bool) error {
	var closing []*writer

	l.mu.Lock()
	for name, shareWriter := range l.writers {
		if ended(name) {
			closing = append(closing, shareWriter)
			delete(l.writers, name)
		}
	}
	l.mu.Unlock()

	var failures []error
	for _, shareWriter := range closing {
		failures = append(failures, shareWriter.close())
	}

	return errors.Join(failures...)
}

// measure finds the size and the age of a share's files.
func (l *Log) measure(name string, numbers []int) *retiredShare {
	share := &retiredShare{}
	for _, number := range numbers {
		path := filePath(l.dir, name, number)
		info, err := os.Stat(path)
		if err != nil {
			continue // Someone has deleted the file.
		}

		cost := max(info.Size(), leastFileCost)
		share.files = append(share.files, retiredFile{path: path, cost: cost})
		share.cost += cost
		share.written = info.ModTime()
	}

	return share
}
