package verifier

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"net"
	"net/http"
	"sync/atomic"

	"github.com/didwba/didwba/internal/wire"
)

const (
	// A body is read in pieces, so it takes memory only as it arrives. The first
	// piece is outside the budget: large bodies can never keep a small one out.
	pieceSize     = 64 << 10
	minBodyBudget = 256 << 20
)

var errBodyBudget = errors.New("the memory for large signed bodies is used up")

// bodyBudget is the memory that all large bodies share.
func bodyBudget(maxBodySize int64) int64 {
	return max(minBodyBudget, 4*min(maxBodySize, math.MaxInt64/4))
}

// checkBody reads r's body, checks it against its digest and puts it back, so
// that a handler never sees a byte that was not signed.
func (v *Verifier) checkBody(r *http.Request, c *claim) *Refusal {
	covered := c.signature.Covers(wire.ContentDigest)
	limit := v.config.MaxBodySize
	if !covered {
		limit = 0 // a chunked body shows itself only now
	}
	var pieces [][]byte
	if r.Body != nil && r.Body != http.NoBody {
		body := &heldBody{budget: &v.bodyBudget}
		c.body = body
		switch err := body.fill(r.Body, r.ContentLength, limit); {
		case errors.Is(err, errPastLimit) && !covered:
			return uncoveredBody()
		case errors.Is(err, errPastLimit):
			return v.tooLarge()
		case errors.Is(err, errBodyBudget):
			return unavailable(err)
		case err != nil:
			return refuse(http.StatusBadRequest, InvalidRequest, "the body could not be read").because(err)
		}
		pieces = body.pieces
		r.Body, r.ContentLength, r.TransferEncoding = body.reader(), body.size, nil
	}
	if r.Header[wire.HeaderContentDigest] != nil {
		if err := wire.CheckDigest(r.Header, pieces...); err != nil {
			return unauthorized(InvalidContentDigest, err.Error())
		}
	}
	return nil
}

// A heldBody is a body in memory, with its share of the budget.
type heldBody struct {
	pieces net.Buffers // reading drops each in turn
	size   int64
	budget *atomic.Int64 // the bytes that no body has
	share  atomic.Int64
}

var errPastLimit = errors.New("the body is past its limit")

// fill reads src to its end. It never waits for memory: bodies that each held a
// part and waited for more would block each other.
func (b *heldBody) fill(src io.Reader, declared, limit int64) error {
	if declared < 0 {
		declared = 4 << 10 // a guess
	}
	piece := make([]byte, 0, min(declared, limit, pieceSize)+1) // with room to see the end
	for {
		n, err := src.Read(piece[len(piece):cap(piece)])
		piece, b.size = piece[:len(piece)+n], b.size+int64(n)
		_, capped := errors.AsType[*http.MaxBytesError](err) // by an outer handler
		switch {
		case b.size > limit || capped:
			return errPastLimit
		case err == io.EOF:
			b.pieces = append(b.pieces, piece)
			return nil
		case err != nil:
			return err
		case len(piece) < cap(piece):
		case b.size <= pieceSize:
			piece = append(make([]byte, 0, pieceSize+1), piece...)
		case b.take(pieceSize):
			b.pieces, piece = append(b.pieces, piece), make([]byte, 0, pieceSize)
		default:
			return errBodyBudget
		}
	}
}

func (b *heldBody) take(n int64) bool {
	if b.budget.Add(-n) < 0 {
		b.budget.Add(n)
		return false
	}
	b.share.Add(n)
	return true
}

// large reports whether b, which may be nil, has a share to release.
func (b *heldBody) large() bool { return b != nil && b.share.Load() > 0 }

// release gives b's share back. It may be called again.
func (b *heldBody) release() {
	if b.large() {
		b.budget.Add(b.share.Swap(0))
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
	return refuse(http.StatusRequestEntityTooLarge, InvalidRequest, fmt.Sprintf("a signed body may have at most %d bytes", v.config.MaxBodySize))
}
