package verifier

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/http"

	"github.com/didwba/didwba/internal/wire"
)

// checkBody reads r's body, checks it against its digest and puts it back, so
// that a handler never sees a byte that was not signed.
func (v *Verifier) checkBody(r *http.Request, c *claim) *Refusal {
	covered := c.signature.Covers(wire.ContentDigest)
	limit := v.config.MaxBodySize
	if !covered {
		limit = 0 // a chunked body shows itself only now
	}
	var body bytes.Buffer
	if r.Body != nil && r.Body != http.NoBody {
		// A declared length reserves little until the bytes really arrive.
		body.Grow(int(min(max(r.ContentLength, 0), 64<<10)) + bytes.MinRead)
		var overflow *http.MaxBytesError
		switch _, err := body.ReadFrom(http.MaxBytesReader(nil, r.Body, limit)); {
		case errors.As(err, &overflow) && !covered:
			return uncoveredBody()
		case errors.As(err, &overflow):
			return v.tooLarge()
		case err != nil:
			return refuse(http.StatusBadRequest, InvalidRequest, "the body could not be read").because(err)
		}
		r.Body, r.ContentLength, r.TransferEncoding = io.NopCloser(&body), int64(body.Len()), nil
	}
	if r.Header[wire.HeaderContentDigest] != nil {
		if err := wire.CheckDigest(r.Header, body.Bytes()); err != nil {
			return unauthorized(InvalidContentDigest, err.Error())
		}
	}
	return nil
}

func uncoveredBody() *Refusal {
	return unauthorized(InvalidRequest, "the request has a body, so the signature must cover content-digest")
}

func (v *Verifier) tooLarge() *Refusal {
	return refuse(http.StatusRequestEntityTooLarge, InvalidRequest, fmt.Sprintf("a signed body may have at most %d bytes", v.config.MaxBodySize))
}
