package verifier

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"

	"github.com/didwba/didwba/internal/wire"
)

// checkBody reads r's body into memory, checks it against its digest and puts it back,
// so that a handler never sees a byte that was not signed.
func (v *Verifier) checkBody(r *http.Request, claimed *claim) *Refusal {
	var pieces [][]byte
	if r.Body != nil && r.Body != http.NoBody {
		if refusal := v.readBody(r, claimed); refusal != nil {
			return refusal
		}

		pieces = claimed.body.pieces
		r.Body = claimed.body.reader()
		r.ContentLength = claimed.body.size
		r.TransferEncoding = nil
	}

	if r.Header[wire.HeaderContentDigest] == nil {
		return nil
	}

	if err := wire.CheckDigest(r.Header, pieces...); err != nil {
		return unauthorized(InvalidContentDigest, err.Error())
	}

	return nil
}

// readBody reads r's body into claimed.body, which must be released even after a refusal.
func (v *Verifier) readBody(r *http.Request, claimed *claim) *Refusal {
	// If the signature covers no digest, the body must be empty. A chunked request
	// declares no length, so that can be checked only by reading.
	var limit int64
	covered := claimed.signature.Covers(wire.ContentDigest)
	if covered {
		limit = v.config.MaxBodySize
	}

	incoming := upload{
		memory:       v.bodyMemory,
		caller:       claimed.caller.DID,
		declaredSize: r.ContentLength,
		limit:        limit,
	}
	claimed.body = new(heldBody)
	err := incoming.read(r.Context(), r.Body, claimed.body)

	switch {
	case err == nil:
		return nil
	case errors.Is(err, errPastLimit) && !covered:
		return uncoveredBody()
	case errors.Is(err, errPastLimit):
		return v.bodyTooLarge()
	case errors.Is(err, errBodyMemory):
		return unavailable(err)
	case errors.Is(err, errTooSlow), errors.Is(err, errReclaimed), errors.Is(err, os.ErrDeadlineExceeded):
		return refuse(http.StatusRequestTimeout, InvalidRequest, "the body arrived too slowly").because(err)
	default:
		return refuse(http.StatusBadRequest, InvalidRequest, "the body could not be read").because(err)
	}
}

func uncoveredBody() *Refusal {
	return unauthorized(InvalidRequest, "the request has a body, so the signature must cover content-digest")
}

func (v *Verifier) bodyTooLarge() *Refusal {
	detail := fmt.Sprintf("a signed body may have at most %d bytes", v.config.MaxBodySize)

	return refuse(http.StatusRequestEntityTooLarge, InvalidRequest, detail)
}

// A heldBody is a request's body in memory.
type heldBody struct {
	pieces net.Buffers // Reading drops each piece in turn.
	size   int64
	lease  *lease // nil for a body that fits in one piece
}

// finish gathers the pieces of a body that has arrived in full.
func (b *heldBody) finish(lastPiece []byte) error {
	if b.lease != nil {
		sharedSize := max(b.size-pieceSize, 0)

		earlierPieces, err := b.lease.complete(sharedSize)
		if err != nil {
			return err
		}
		b.pieces = earlierPieces
	}

	b.pieces = append(b.pieces, lastPiece)

	return nil
}

// holdsSharedMemory reports whether b, which may be nil, has a lease to release.
func (b *heldBody) holdsSharedMemory() bool {
	return b != nil && b.lease != nil
}

// release gives b's shared memory back. It may be called more than once, and on nil.
func (b *heldBody) release() {
	if b.holdsSharedMemory() {
		b.lease.release()
	}
}

// reader returns the body for the handler to read.
func (b *heldBody) reader() io.ReadCloser {
	// When a proxy forwards a bytes.Reader, net/http sends it in one write with the headers.
	if len(b.pieces) == 1 {
		return io.NopCloser(bytes.NewReader(b.pieces[0]))
	}

	return io.NopCloser(b)
}

// Read releases the body's memory after the last byte, since the response may take much longer.
func (b *heldBody) Read(p []byte) (int, error) {
	n, err := b.pieces.Read(p)
	if len(b.pieces) == 0 {
		b.release()
	}

	return n, err
}
