package datafile

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"strings"
	"time"

	"go.etcd.io/bbolt"

	"github.com/didwba/didwba/did"
	"github.com/didwba/didwba/verifier"
)

// The bucket "nonces" is a [verifier.Journal]. A key is a date, as eight big-endian bytes
// of milliseconds since 1970, then the DID, a space and the nonce. Values are empty. The
// bucket's sequence is the total length of its keys.
const (
	nonceBucket = "nonces"
	dateSize    = 8

	// nonceRetention is how long a nonce is kept after its date.
	nonceRetention = 30 * time.Second
	maxNonceBytes  = 64 << 20
	// recordTimeout is how long a request waits for the disk.
	recordTimeout = time.Second
)

var (
	errNoncesFull = errors.New("the data file has no room for more nonces")
	errSlowDisk   = errors.New("the data file was not written in time")
)

// A queuedNonce waits for the next write.
type queuedNonce struct {
	key     []byte
	outcome chan<- error
}

// Record implements [verifier.Journal]. Nonces that come during a write share the next.
func (f *File) Record(ctx context.Context, spent verifier.SpentNonce) error {
	outcome := make(chan error, 1)
	key := append(dateKey(spent.Date), spent.Caller.String()+" "+spent.Nonce...)
	if err := f.enqueue(queuedNonce{key: key, outcome: outcome}); err != nil {
		return err
	}

	select {
	case err := <-outcome:
		return err
	case <-time.After(recordTimeout):
		return errSlowDisk
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

func (f *File) enqueue(nonce queuedNonce) error {
	const maxQueued = 1 << 14 // a disk that hangs must not fill the memory

	f.mu.Lock()
	defer f.mu.Unlock()

	if len(f.queued) >= maxQueued {
		return errSlowDisk
	}
	f.queued = append(f.queued, nonce)

	if !f.writing {
		f.writing = true
		go f.writeQueued()
	}

	return nil
}

// dequeue returns all that is queued. If that is nothing, the writer must end.
func (f *File) dequeue() []queuedNonce {
	f.mu.Lock()
	defer f.mu.Unlock()

	batch := f.queued
	f.queued = nil
	f.writing = len(batch) > 0

	return batch
}

func (f *File) writeQueued() {
	for batch := f.dequeue(); len(batch) > 0; batch = f.dequeue() {
		began := time.Now()
		f.writeBatch(batch)

		// Another process only polls for the lock, so it must find it free now and then.
		time.Sleep(min(time.Since(began)/2, 20*time.Millisecond))
	}
}

func (f *File) writeBatch(batch []queuedNonce) {
	outcomes := make([]error, len(batch))

	err := f.update(func(tx *bbolt.Tx) error {
		bucket, err := tx.CreateBucketIfNotExists([]byte(nonceBucket))
		if err != nil {
			return err
		}
		if err := dropExpired(bucket); err != nil {
			return err
		}

		for i, nonce := range batch {
			outcomes[i] = addNonce(bucket, nonce.key)
		}

		return nil
	})

	for i, nonce := range batch {
		if err != nil {
			outcomes[i] = err
		}
		nonce.outcome <- outcomes[i]
	}
}

func addNonce(bucket *bbolt.Bucket, key []byte) error {
	if found, _ := bucket.Cursor().Seek(key); bytes.Equal(found, key) {
		return verifier.ErrReplay
	}

	total := bucket.Sequence() + uint64(len(key))
	if total > maxNonceBytes {
		return errNoncesFull
	}

	if err := bucket.Put(key, nil); err != nil {
		return err
	}

	return bucket.SetSequence(total)
}

func dropExpired(bucket *bbolt.Bucket) error {
	oldestKept := dateKey(time.Now().Add(-nonceRetention))

	// A cursor skips keys if they are deleted under it.
	var expired [][]byte
	cursor := bucket.Cursor()
	for key, _ := cursor.First(); key != nil && bytes.Compare(key, oldestKept) < 0; key, _ = cursor.Next() {
		expired = append(expired, key)
	}

	total := bucket.Sequence()
	for _, key := range expired {
		total -= uint64(len(key))
		if err := bucket.Delete(key); err != nil {
			return err
		}
	}

	return bucket.SetSequence(total)
}

// DatedFrom implements [verifier.Journal].
func (f *File) DatedFrom(ctx context.Context, from time.Time) ([]verifier.SpentNonce, error) {
	var found []verifier.SpentNonce

	err := f.view(ctx, func(tx *bbolt.Tx) error {
		bucket := tx.Bucket([]byte(nonceBucket))
		if bucket == nil {
			return nil
		}

		cursor := bucket.Cursor()
		for key, _ := cursor.Seek(dateKey(from)); key != nil; key, _ = cursor.Next() {
			spent, err := parseNonceKey(key)
			if err != nil {
				return err
			}
			found = append(found, spent)
		}

		return nil
	})

	return found, err
}

func dateKey(date time.Time) []byte {
	return binary.BigEndian.AppendUint64(nil, uint64(max(date.UnixMilli(), 0)))
}

func parseNonceKey(key []byte) (verifier.SpentNonce, error) {
	if len(key) < dateSize {
		return verifier.SpentNonce{}, errors.New("a nonce has no date")
	}

	date := time.UnixMilli(int64(binary.BigEndian.Uint64(key))) //nolint:gosec // as dateKey wrote it
	name, nonce, _ := strings.Cut(string(key[dateSize:]), " ")
	caller, err := did.Parse(name)

	return verifier.SpentNonce{Caller: caller, Nonce: nonce, Date: date}, err
}
