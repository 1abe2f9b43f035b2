package datafile

import (
	"context"
	"errors"
	"time"

	"go.etcd.io/bbolt"
)

const (
	// writeTimeout is how long a request waits for the disk.
	writeTimeout = time.Second
	// maxQueued keeps a disk that hangs from filling the memory.
	maxQueued = 1 << 14
)

var errSlowDisk = errors.New("the data file was not written in time")

// A queuedChange waits for the next transaction. If one change fails, the others are still written.
type queuedChange struct {
	apply   func(*bbolt.Tx) error
	outcome chan<- error
}

// write applies a change, and waits until it is on the disk or [writeTimeout] has passed.
// All changes that arrive during one transaction are written together in the next.
func (f *File) write(ctx context.Context, apply func(*bbolt.Tx) error) error {
	outcome := make(chan error, 1)
	if err := f.enqueue(queuedChange{apply: apply, outcome: outcome}); err != nil {
		return err
	}

	select {
	case err := <-outcome:
		return err
	case <-time.After(writeTimeout):
		return errSlowDisk
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

func (f *File) enqueue(change queuedChange) error {
	f.mu.Lock()
	defer f.mu.Unlock()

	if len(f.queued) >= maxQueued {
		return errSlowDisk
	}

	f.queued = append(f.queued, change)

	if !f.writing {
		f.writing = true
		go f.writeQueued()
	}

	return nil
}

// dequeue takes all queued changes. If there are none, the calling goroutine must end.
func (f *File) dequeue() []queuedChange {
	f.mu.Lock()
	defer f.mu.Unlock()

	batch := f.queued
	f.queued = nil
	f.writing = len(batch) > 0

	return batch
}

// writeQueued writes batches until the queue is empty.
func (f *File) writeQueued() {
	for {
		batch := f.dequeue()
		if len(batch) == 0 {
			return
		}

		began := time.Now()
		f.writeBatch(batch)

		// Another process polls for the file's lock, so the lock must be free now and then.
		time.Sleep(min(time.Since(began)/2, 20*time.Millisecond))
	}
}

// writeBatch applies the changes in one transaction, and tells each its outcome.
func (f *File) writeBatch(batch []queuedChange) {
	outcomes := make([]error, len(batch))

	err := f.update(func(tx *bbolt.Tx) error {
		if err := dropExpiredNonces(tx); err != nil {
			return err
		}

		for i, change := range batch {
			outcomes[i] = change.apply(tx)
		}

		return nil
	})

	for i, change := range batch {
		if err != nil { // The transaction failed, so no change was written.
			outcomes[i] = err
		}

		change.outcome <- outcomes[i]
	}
}
