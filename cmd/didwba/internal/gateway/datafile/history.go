package datafile

import (
	"bytes"
	"context"
	"log/slog"
	"time"

	"go.etcd.io/bbolt"
	"golang.org/x/time/rate"
)

// A History is a [resolver.HistoryStore]. Each origin has its own bucket, "history ORIGIN",
// since one service's callers must not crowd out another's. The resolver defines the keys
// and the values, and bounds them.
type History struct {
	file   *File
	bucket []byte
	// atStart holds the records that were in the file at the start, for Load to return.
	atStart map[string][]byte

	log      *slog.Logger
	warnings rate.Sometimes
}

// History reads what the gateways of an origin have seen of their callers' documents. It
// reads at once, so that a damaged file keeps the gateway from starting, and fails no request.
func (f *File) History(ctx context.Context, origin string, log *slog.Logger) (*History, error) {
	history := &History{
		file:     f,
		bucket:   []byte("history " + origin),
		atStart:  map[string][]byte{},
		log:      log,
		warnings: rate.Sometimes{Interval: time.Minute},
	}

	err := f.view(ctx, func(tx *bbolt.Tx) error {
		bucket := tx.Bucket(history.bucket)
		if bucket == nil {
			return nil
		}

		return bucket.ForEach(func(key, record []byte) error {
			history.atStart[string(key)] = bytes.Clone(record)
			return nil
		})
	})
	if err != nil {
		return nil, err
	}

	return history, nil
}

// Load implements [resolver.HistoryStore].
func (h *History) Load(context.Context) (map[string][]byte, error) {
	return h.atStart, nil
}

// Save implements [resolver.HistoryStore].
func (h *History) Save(ctx context.Context, key string, record []byte) error {
	err := h.file.write(ctx, func(tx *bbolt.Tx) error {
		bucket, err := tx.CreateBucketIfNotExists(h.bucket)
		if err != nil {
			return err
		}

		if record == nil {
			return bucket.Delete([]byte(key))
		}

		return bucket.Put([]byte(key), record)
	})

	if err != nil {
		h.warnings.Do(func() {
			h.log.Warn("a caller's newest document is remembered in memory only", "cause", err)
		})
	}

	return err
}
