package verifier

import (
	"encoding/json"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/didwba/didwba/did"
	"github.com/didwba/didwba/internal/wire"
)

// A Code is the protocol's name for a refusal.
type Code string

// The codes of did:wba. The last two are this package's own.
const (
	InvalidRequest            Code = "invalid_request"
	InvalidContentDigest      Code = "invalid_content_digest"
	InvalidTimestamp          Code = "invalid_timestamp"
	InvalidDID                Code = "invalid_did"
	InvalidVerificationMethod Code = "invalid_verification_method"
	InvalidSignature          Code = "invalid_signature"
	InvalidNonce              Code = "invalid_nonce"
	InvalidAccessToken        Code = "invalid_access_token" //nolint:gosec // a name, not a token
	DIDSuperseded             Code = "did_superseded"
	ForbiddenDID              Code = "forbidden_did"
	QuotaExceeded             Code = "quota_exceeded"
	Unavailable               Code = "temporarily_unavailable"
)

// A Refusal is why a request was not admitted.
type Refusal struct {
	Status int
	Code   Code
	// Detail is what the caller is told: what it can fix. It may quote the query.
	Detail string
	// Cause, which may be nil, is for the operator alone.
	Cause error
	// Claimed is who the request said it came from. It may be zero, or a lie.
	Claimed Caller

	realm      string
	nonce      string // to sign next
	successor  did.DID
	retryAfter time.Duration
}

func refuse(status int, code Code, detail string) *Refusal {
	return &Refusal{Status: status, Code: code, Detail: detail}
}

func unauthorized(code Code, detail string) *Refusal {
	return refuse(http.StatusUnauthorized, code, detail)
}

func unavailable(cause error) *Refusal {
	r := refuse(http.StatusServiceUnavailable, Unavailable, "the request cannot be checked now; try again shortly")
	r.retryAfter = time.Second
	return r.because(cause)
}

func (r *Refusal) because(cause error) *Refusal {
	r.Cause = cause
	return r
}

// Reason returns the text for a log: the whole cause, and no query.
func (r *Refusal) Reason() string {
	if r.Cause != nil {
		return r.Cause.Error()
	}
	return r.Detail
}

type refusalJSON struct {
	Code   int    `json:"code"`
	Error  Code   `json:"error"`
	Detail string `json:"error_description"`
	Nonce  string `json:"nonce,omitempty"`
}

// supersededJSON follows the method specification, whose "code" is a string.
type supersededJSON struct {
	Code      Code    `json:"code"`
	Error     Code    `json:"error"`
	Detail    string  `json:"error_description"`
	Requested did.DID `json:"requestedDid"`
	Current   did.DID `json:"currentDid,omitzero"`
	Subject   string  `json:"stableSubjectId"`
}

// Write sends the refusal as a response. It leaves Cause out.
func (r *Refusal) Write(w http.ResponseWriter) {
	r.setHeaders(w.Header())

	var body any = refusalJSON{r.Status, r.Code, r.Detail, r.nonce}
	if r.Code == DIDSuperseded {
		subject := strings.TrimPrefix(r.Claimed.DID.Stable().String(), "did:wba:")
		body = supersededJSON{r.Code, r.Code, r.Detail, r.Claimed.DID, r.successor, subject}
	}

	w.WriteHeader(r.Status)
	_ = json.NewEncoder(w).Encode(body) // a caller that has gone needs no answer
}

func (r *Refusal) setHeaders(h http.Header) {
	values := []string{"application/json", "nosniff", "no-store"} // one allocation for the three
	h["Content-Type"] = values[0:1:1]
	h["X-Content-Type-Options"] = values[1:2:2]
	h["Cache-Control"] = values[2:3:3]

	switch r.Status {
	case http.StatusUnauthorized:
		params := wire.FormatParamList(
			"realm", r.realm, "error", string(r.Code), "error_description", r.Detail, "nonce", r.nonce)
		h[wire.HeaderChallenge] = []string{wire.Scheme + " " + params}
		h[wire.HeaderAccept] = []string{wire.AcceptSignature}
	case http.StatusRequestTimeout:
		h.Set("Connection", "close") // or net/http would wait for the rest of the body first
	}

	if r.retryAfter > 0 {
		h.Set("Retry-After", strconv.Itoa(int((r.retryAfter+time.Second-1)/time.Second)))
	}
}
