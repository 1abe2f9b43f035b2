package verifier

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/didwba/didwba/did"
)

const (
	// pieceSize is the unit in which a body is read, so that it takes memory only as it
	// arrives. The first piece does not count against the shared memory, so large bodies
	// can never keep a small one out.
	pieceSize = 64 << 10

	// guessedSize is the size of the first buffer for a body that declares no length.
	guessedSize = 4 << 10

	// The minimum rate of an upload is minProgress bytes in each progressTimeout. While
	// other bodies wait for memory, the shorter timeout applies.
	minProgress              = 16 << 10
	progressTimeout          = 30 * time.Second
	contendedProgressTimeout = 5 * time.Second
)

var (
	errPastLimit = errors.New("the body is past its limit")
	errTooSlow   = fmt.Errorf("less than %d KiB of the body arrived in %s", minProgress>>10, progressTimeout)
)

// An upload reads one body into memory, within a size limit and above a minimum rate.
type upload struct {
	memory       *bodyMemory
	caller       did.DID
	declaredSize int64 // the Content-Length, or -1
	limit        int64

	// progressAt is when the body last met the minimum rate, and sizeAtProgress was its size then.
	progressAt     time.Time
	sizeAtProgress int64
}

// read fills body from source.
func (u *upload) read(ctx context.Context, source io.Reader, body *heldBody) error {
	// A body that declares a large size gets its memory before the first read. A caller
	// that sent "Expect: 100-continue" then uploads nothing if there is no room.
	if u.declaredSize > pieceSize {
		u.limit = min(u.limit, u.declaredSize)
		if err := u.reserve(ctx, body); err != nil {
			return err
		}
	}

	piece := make([]byte, 0, u.firstBufferSize())

	for {
		n, err := source.Read(piece[len(piece):cap(piece)])
		piece = piece[:len(piece)+n]
		body.size += int64(n)

		_, pastOuterLimit := errors.AsType[*http.MaxBytesError](err) // from an outer handler

		switch {
		case body.size > u.limit || pastOuterLimit:
			return errPastLimit
		case err == io.EOF: //nolint:errorlint // A Reader ends with exactly this error.
			return body.finish(piece)
		case err != nil:
			return err
		}

		if err := u.checkRate(body); err != nil {
			return err
		}

		if len(piece) == cap(piece) {
			piece, err = u.nextBuffer(ctx, body, piece)
			if err != nil {
				return err
			}
		}
	}
}

// firstBufferSize includes one spare byte, so that a read can find the end of the body
// with no second buffer.
func (u *upload) firstBufferSize() int64 {
	expected := u.declaredSize
	if expected < 0 {
		expected = guessedSize
	}

	return min(expected, u.limit, pieceSize) + 1
}

// reserve takes all the shared memory that the body may need.
func (u *upload) reserve(ctx context.Context, body *heldBody) error {
	granted, err := u.memory.reserve(ctx, ownerOf(u.caller), u.limit-pieceSize)
	if err != nil {
		return err
	}

	body.lease = granted
	u.progressAt = time.Time{} // The wait for memory does not count against the minimum rate.

	return nil
}

// checkRate returns an error for a body that has fallen below the minimum rate.
func (u *upload) checkRate(body *heldBody) error {
	// A complete body cannot be too slow. Most arrive in one read, and so never read the clock.
	if body.size == u.declaredSize {
		return nil
	}

	now := time.Now()

	madeProgress := u.progressAt.IsZero() || body.size-u.sizeAtProgress >= minProgress
	if !madeProgress {
		if now.Sub(u.progressAt) > progressTimeout {
			return errTooSlow
		}

		return nil
	}

	u.progressAt = now
	u.sizeAtProgress = body.size

	if body.lease == nil {
		return nil
	}

	return body.lease.recordProgress(nil)
}

// nextBuffer returns the buffer to read into, once the current one is full.
func (u *upload) nextBuffer(ctx context.Context, body *heldBody, full []byte) ([]byte, error) {
	if body.size <= pieceSize { // The first piece has not reached its full size.
		grown := make([]byte, 0, pieceSize+1)
		return append(grown, full...), nil
	}

	if body.lease == nil { // The body did not declare its length.
		if err := u.reserve(ctx, body); err != nil {
			return nil, err
		}
	}

	if err := body.lease.recordProgress(full); err != nil {
		return nil, err
	}

	return make([]byte, 0, pieceSize), nil
}
