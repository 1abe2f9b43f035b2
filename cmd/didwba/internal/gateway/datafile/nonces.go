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
)

var errNoncesFull = errors.New("the data file has no room for more nonces")

// Record implements [verifier.Journal].
func (f *File) Record(ctx context.Context, spent verifier.SpentNonce) error {
	return f.write(ctx, func(tx *bbolt.Tx) error { return addNonce(tx, spent) })
}

func addNonce(tx *bbolt.Tx, spent verifier.SpentNonce) error {
	bucket, err := tx.CreateBucketIfNotExists([]byte(nonceBucket))
	if err != nil {
		return err
	}

	key := append(dateKey(spent.Date), spent.Caller.String()+" "+spent.Nonce...)

	// Get cannot tell an empty value from a missing one.
	found, _ := bucket.Cursor().Seek(key)
	if bytes.Equal(found, key) {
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

func dropExpiredNonces(tx *bbolt.Tx) error {
	bucket := tx.Bucket([]byte(nonceBucket))
	if bucket == nil {
		return nil
	}

	oldestKept := dateKey(time.Now().Add(-nonceRetention))

	// The keys are collected first, because a cursor skips keys if some are deleted as it moves.
	var expired [][]byte
	cursor := bucket.Cursor()

	for key, _ := cursor.First(); key != nil; key, _ = cursor.Next() {
		if bytes.Compare(key, oldestKept) >= 0 {
			break
		}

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

	date := time.UnixMilli(int64(binary.BigEndian.Uint64(key))) //nolint:gosec // dateKey wrote an int64.
	name, nonce, _ := strings.Cut(string(key[dateSize:]), " ")

	caller, err := did.Parse(name)
	if err != nil {
		return verifier.SpentNonce{}, err
	}

	return verifier.SpentNonce{Caller: caller, Nonce: nonce, Date: date}, nil
}
