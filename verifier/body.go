package verifier

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"time"

	"github.com/didwba/didwba/did"
	"github.com/didwba/didwba/internal/wire"
)

const (
	// A body is read in pieces, so it takes memory only as it arrives. The first
	// piece is outside the shared memory: large bodies can never keep a small one out.
	pieceSize = 64 << 10

	// The least rate is progressSize bytes in each timeout.
	progressSize              = 16 << 10
	progressTimeout           = 30 * time.Second
	progressTimeoutInShortage = 5 * time.Second
)

var (
	errPastLimit = errors.New("the body is past its limit")
	errTooSlow   = fmt.Errorf("less than %d KiB of the body arrived in %s", progressSize>>10, progressTimeout)
)

// checkBody reads r's body, checks it against its digest and puts it back, so
// that a handler never sees a byte that was not signed.
func (v *Verifier) checkBody(r *http.Request, c *claim) *Refusal {
	var pieces [][]byte
	if r.Body != nil && r.Body != http.NoBody {
		if refusal := v.readBody(r, c); refusal != nil {
			return refusal
		}

		pieces = c.body.pieces
		r.Body = c.body.reader()
		r.ContentLength = c.body.size
		r.TransferEncoding = nil
	}

	if r.Header[wire.HeaderContentDigest] != nil {
		if err := wire.CheckDigest(r.Header, pieces...); err != nil {
			return unauthorized(InvalidContentDigest, err.Error())
		}
	}

	return nil
}

// readBody sets c.body, which its caller must release after a refusal too.
func (v *Verifier) readBody(r *http.Request, c *claim) *Refusal {
	covered := c.signature.Covers(wire.ContentDigest)
	upload := upload{memory: v.bodyMemory, caller: c.caller.DID, declared: r.ContentLength}
	if covered { // if not, the limit is zero: a chunked body shows itself only now
		upload.limit = v.config.MaxBodySize
	}

	c.body = new(heldBody)
	err := upload.read(r.Context(), r.Body, c.body)

	switch {
	case err == nil:
		return nil
	case errors.Is(err, errPastLimit) && !covered:
		return uncoveredBody()
	case errors.Is(err, errPastLimit):
		return v.tooLarge()
	case errors.Is(err, errBodyMemory):
		return unavailable(err)
	case errors.Is(err, errTooSlow), errors.Is(err, errReclaimed), errors.Is(err, os.ErrDeadlineExceeded):
		return refuse(http.StatusRequestTimeout, InvalidRequest, "the body arrived too slowly").because(err)
	default:
		return refuse(http.StatusBadRequest, InvalidRequest, "the body could not be read").because(err)
	}
}

// An upload is a body on its way into memory.
type upload struct {
	memory   *bodyMemory
	caller   did.DID
	declared int64 // its Content-Length, or -1
	limit    int64

	// When it last met the least rate, and its size then.
	progressAt   time.Time
	progressSize int64
}

// read fills body from src. A body that declares itself large gets its memory before
// the first read, so a caller that sent "Expect: 100-continue" uploads nothing in vain.
func (u *upload) read(ctx context.Context, src io.Reader, body *heldBody) error {
	if u.declared > pieceSize {
		u.limit = min(u.limit, u.declared)
		if err := u.reserve(ctx, body); err != nil {
			return err
		}
	}

	expected := u.declared
	if expected < 0 {
		expected = 4 << 10 // a guess
	}
	piece := make([]byte, 0, min(expected, u.limit, pieceSize)+1) // with room to see the end

	for {
		n, err := src.Read(piece[len(piece):cap(piece)])
		piece = piece[:len(piece)+n]
		body.size += int64(n)

		_, capped := errors.AsType[*http.MaxBytesError](err) // by an outer handler
		switch {
		case body.size > u.limit || capped:
			return errPastLimit
		case err == io.EOF: //nolint:errorlint // a Reader ends with exactly this
			return body.finish(piece)
		case err != nil:
			return err
		}

		if err := u.checkRate(body); err != nil {
			return err
		}

		if len(piece) == cap(piece) {
			if piece, err = u.makeRoom(ctx, body, piece); err != nil {
				return err
			}
		}
	}
}

// reserve takes all the memory that the body may need.
func (u *upload) reserve(ctx context.Context, body *heldBody) (err error) {
	body.lease, err = u.memory.reserve(ctx, ownerOf(u.caller), u.limit-pieceSize)
	u.progressAt = time.Time{} // the wait is not the caller's fault

	return err
}

// checkRate holds a body to the least rate. One that arrives in a single read does
// not even look at the clock.
func (u *upload) checkRate(body *heldBody) error {
	if body.size == u.declared {
		return nil
	}

	now := time.Now()
	if !u.progressAt.IsZero() && body.size-u.progressSize < progressSize {
		if now.Sub(u.progressAt) > progressTimeout {
			return errTooSlow
		}

		return nil
	}

	u.progressAt = now
	u.progressSize = body.size

	if body.lease == nil {
		return nil
	}

	return body.lease.progress(nil)
}

// makeRoom returns the piece to read into, after one that is full.
func (u *upload) makeRoom(ctx context.Context, body *heldBody, full []byte) ([]byte, error) {
	if body.size <= pieceSize {
		return append(make([]byte, 0, pieceSize+1), full...), nil
	}

	if body.lease == nil { // it did not declare its length
		if err := u.reserve(ctx, body); err != nil {
			return nil, err
		}
	}

	if err := body.lease.progress(full); err != nil {
		return nil, err
	}

	return make([]byte, 0, pieceSize), nil
}

// A heldBody is a body in memory.
type heldBody struct {
	pieces net.Buffers // reading drops each in turn
	size   int64
	lease  *lease // nil for a small body
}

func (b *heldBody) finish(lastPiece []byte) (err error) {
	if b.lease != nil {
		if b.pieces, err = b.lease.complete(max(b.size-pieceSize, 0)); err != nil {
			return err
		}
	}

	b.pieces = append(b.pieces, lastPiece)

	return nil
}

// large reports whether b, which may be nil, has shared memory to release.
func (b *heldBody) large() bool { return b != nil && b.lease != nil }

// release gives b's memory back. It may be called again.
func (b *heldBody) release() {
	if b.large() {
		b.lease.release()
	}
}

func (b *heldBody) reader() io.ReadCloser {
	if len(b.pieces) == 1 { // net/http knows this type, and can send it on in one write with its headers
		return io.NopCloser(bytes.NewReader(b.pieces[0]))
	}
	return io.NopCloser(b)
}

func (b *heldBody) Read(p []byte) (int, error) {
	n, err := b.pieces.Read(p)
	if len(b.pieces) == 0 { // the response may last much longer
		b.release()
	}
	return n, err
}

func uncoveredBody() *Refusal {
	return unauthorized(InvalidRequest, "the request has a body, so the signature must cover content-digest")
}

func (v *Verifier) tooLarge() *Refusal {
	detail := fmt.Sprintf("a signed body may have at most %d bytes", v.config.MaxBodySize)
	return refuse(http.StatusRequestEntityTooLarge, InvalidRequest, detail)
}
