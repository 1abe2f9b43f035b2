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

// A Code is the protocol's name for a kind of refusal.
type Code string

// These are the codes that did:wba defines.
const (
	InvalidRequest            Code = "invalid_request"
	InvalidContentDigest      Code = "invalid_content_digest"
	InvalidTimestamp          Code = "invalid_timestamp"
	InvalidDID                Code = "invalid_did"
	InvalidVerificationMethod Code = "invalid_verification_method"
	InvalidSignature          Code = "invalid_signature"
	InvalidNonce              Code = "invalid_nonce"
	InvalidAccessToken        Code = "invalid_access_token" //nolint:gosec // This is a name, not a token.
	DIDSuperseded             Code = "did_superseded"
	ForbiddenDID              Code = "forbidden_did"
)

// These codes are this package's own.
const (
	QuotaExceeded Code = "quota_exceeded"
	Unavailable   Code = "temporarily_unavailable"
)

// A Refusal says why a request was not admitted.
type Refusal struct {
	// Status is the HTTP status of the response.
	Status int
	Code   Code
	// Detail tells the caller what it can fix. It may quote the request's query.
	Detail string
	// Cause is for the operator alone, and is never sent. It may be nil.
	Cause error
	// Claimed is the caller that the request named. It may be zero, or forged.
	Claimed Caller

	realm      string
	nonce      string // the challenge for the caller's next signature, if there is one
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
	const detail = "the request cannot be checked now; try again shortly"

	refusal := refuse(http.StatusServiceUnavailable, Unavailable, detail)
	refusal.retryAfter = time.Second

	return refusal.because(cause)
}

// because sets the refusal's cause, and returns the refusal.
func (r *Refusal) because(cause error) *Refusal {
	r.Cause = cause

	return r
}

// Reason returns the text for a log. It has the whole cause, and never the query.
func (r *Refusal) Reason() string {
	if r.Cause != nil {
		return r.Cause.Error()
	}

	return r.Detail
}

// Write sends the refusal as a response. It leaves Cause out.
func (r *Refusal) Write(w http.ResponseWriter) {
	r.setHeaders(w.Header())
	w.WriteHeader(r.Status)

	_ = json.NewEncoder(w).Encode(r.body()) // This fails only if the caller has gone.
}

func (r *Refusal) setHeaders(header http.Header) {
	// The three values share one allocation, since strangers can cause many refusals.
	values := []string{"application/json", "nosniff", "no-store"}
	header["Content-Type"] = values[0:1:1]
	header["X-Content-Type-Options"] = values[1:2:2]
	header["Cache-Control"] = values[2:3:3]

	switch r.Status {
	case http.StatusUnauthorized:
		params := wire.FormatAuthParams(
			"realm", r.realm,
			"error", string(r.Code),
			"error_description", r.Detail,
			"nonce", r.nonce,
		)
		header[wire.HeaderChallenge] = []string{wire.AuthScheme + " " + params}
		header[wire.HeaderAcceptSignature] = []string{wire.AcceptSignature}
	case http.StatusRequestTimeout:
		// Otherwise net/http would wait for the rest of the body before it responds.
		header.Set("Connection", "close")
	}

	if r.retryAfter > 0 {
		seconds := (r.retryAfter + time.Second - 1) / time.Second // rounded up
		header.Set("Retry-After", strconv.Itoa(int(seconds)))
	}
}

// refusalBody is the JSON body of every refusal but [DIDSuperseded].
type refusalBody struct {
	Status int    `json:"code"`
	Error  Code   `json:"error"`
	Detail string `json:"error_description"`
	Nonce  string `json:"nonce,omitempty"`
}

// supersededBody follows the method specification, in which "code" is a string.
type supersededBody struct {
	Code      Code    `json:"code"`
	Error     Code    `json:"error"`
	Detail    string  `json:"error_description"`
	Requested did.DID `json:"requestedDid"`
	Current   did.DID `json:"currentDid,omitzero"`
	Subject   string  `json:"stableSubjectId"`
}

func (r *Refusal) body() any {
	if r.Code != DIDSuperseded {
		return refusalBody{Status: r.Status, Error: r.Code, Detail: r.Detail, Nonce: r.nonce}
	}

	return supersededBody{
		Code:      r.Code,
		Error:     r.Code,
		Detail:    r.Detail,
		Requested: r.Claimed.DID,
		Current:   r.successor,
		Subject:   strings.TrimPrefix(r.Claimed.DID.Stable().String(), "did:wba:"),
	}
}
