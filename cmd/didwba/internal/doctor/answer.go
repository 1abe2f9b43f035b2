package doctor

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"

	"github.com/didwba/didwba/internal/wire"
	"github.com/didwba/didwba/verifier"
)

const maxRefusalSize = 8 << 10

// An answer is what a server said to one GET.
type answer struct {
	status int
	header http.Header

	// code and detail are the reason that a refusal gives, if any.
	code   verifier.Code
	detail string
	// realm is that of the challenge which gave the code.
	realm string
}

// A refusalBody is the JSON of a did:wba server's refusal.
type refusalBody struct {
	Error       verifier.Code `json:"error"`
	Description string        `json:"error_description"`
	// Code is a string in the refusal of a superseded DID, and the HTTP status in any other.
	Code any `json:"code"`
}

// readAnswer takes a refusal's reason from its body, or better from a challenge.
func readAnswer(response *http.Response) answer {
	read := answer{status: response.StatusCode, header: response.Header}
	if read.status < http.StatusBadRequest {
		return read
	}

	var body refusalBody
	_ = json.NewDecoder(io.LimitReader(response.Body, maxRefusalSize)).Decode(&body) // another body gives no reason

	read.code = body.Error
	read.detail = body.Description

	if code, ok := body.Code.(string); ok && verifier.Code(code) == verifier.DIDSuperseded {
		read.code = verifier.DIDSuperseded
	}

	for _, challenge := range wire.Challenges(response.Header) {
		if challenge.Params["error"] == "" {
			continue
		}

		read.code = verifier.Code(challenge.Params["error"])
		read.realm = challenge.Params["realm"]

		description := challenge.Params["error_description"]
		if description != "" {
			read.detail = description
		}

		break
	}

	return read
}

// String returns the status and the reason, cut to a length that fits a step.
func (a answer) String() string {
	text := fmt.Sprintf("HTTP %d", a.status)

	if a.code != "" {
		text += ": " + string(a.code)
	}

	if a.detail != "" {
		text += ": " + a.detail
	}

	return fmt.Sprintf("%.400s", text)
}

// withWantedScheme is [answer.String] with the authentication scheme that the server asks for, if any.
func (a answer) withWantedScheme() string {
	challenges := wire.Challenges(a.header)
	if len(challenges) == 0 {
		return a.String()
	}

	return fmt.Sprintf("%s; it asks for %.40s", a, challenges[0].Scheme)
}

func (a answer) refused() bool {
	return a.status == http.StatusUnauthorized || a.status == http.StatusForbidden
}

func (a answer) hasDIDWbaChallenge() bool {
	return slices.ContainsFunc(wire.Challenges(a.header), func(challenge wire.Auth) bool {
		return challenge.Is(wire.AuthScheme)
	})
}

// expectsOtherHost reports whether the server does not answer for the origin that was asked.
// A verifier's realm is the host name that was asked, unless that is not one of its own.
func (a answer) expectsOtherHost(asked wire.Origin) bool {
	if a.status == http.StatusMisdirectedRequest {
		return true
	}

	otherRealm := a.realm != "" && !strings.EqualFold(a.realm, asked.Hostname())

	return a.code == verifier.InvalidRequest && a.hasDIDWbaChallenge() && otherRealm
}

func (a answer) retryAfter() string {
	value := a.header.Get("Retry-After")
	if value == "" {
		return "not given"
	}

	return value
}
