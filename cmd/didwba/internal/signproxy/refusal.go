package signproxy

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	"github.com/didwba/didwba/agentd"
	"github.com/didwba/didwba/cmd/didwba/internal/gateway/relay"
	"github.com/didwba/didwba/signer"
	"github.com/didwba/didwba/verifier"
)

// These are the proxy's own codes. Its refusals have the same form as a verifier's.
const (
	codeForbidden    verifier.Code = "forbidden"
	codeBodyTooLarge verifier.Code = "body_too_large"
	codeCannotSign   verifier.Code = "cannot_sign"
)

func refuse(status int, code verifier.Code, detail string) *verifier.Refusal {
	return &verifier.Refusal{Status: status, Code: code, Detail: detail}
}

func forbidden(detail string) *verifier.Refusal {
	return refuse(http.StatusForbidden, codeForbidden, detail)
}

func badRequest(detail string) *verifier.Refusal {
	return refuse(http.StatusBadRequest, verifier.InvalidRequest, detail)
}

func bodyTooLarge(limit int64) *verifier.Refusal {
	detail := fmt.Sprintf("the body is above this proxy's --max-body of %d bytes", limit)

	return refuse(http.StatusRequestEntityTooLarge, codeBodyTooLarge, detail)
}

// leaksSecret refuses a request that has the secret in the named part.
func leaksSecret(part string) *verifier.Refusal {
	return badRequest("the request's " + part + " holds the secret of this proxy's base URL, " +
		"which must not reach the service; name the service's own URL there")
}

// refusalFor answers for a request that could not be signed or sent. It tells the client the
// whole cause, since the client acts for the proxy's owner.
func (p *Proxy) refusalFor(err error) *verifier.Refusal {
	code := agentd.CodeOf(err)
	daemonRefused := code == agentd.CodeForbidden || code == agentd.CodeNotApproved || code == agentd.CodeLocked
	_, signingFailed := errors.AsType[signingError](err)

	switch {
	case daemonRefused:
		return refuse(http.StatusForbidden, verifier.Code(code), "the daemon refused to sign: "+err.Error())
	case errors.Is(err, signer.ErrInvalidRequest):
		return badRequest(err.Error())
	case signingFailed && !errors.Is(err, context.Canceled):
		return refuse(http.StatusServiceUnavailable, codeCannotSign, err.Error())
	default:
		return relay.Failure(err, fmt.Sprintf("%s did not answer: %v", p.config.Origin, err))
	}
}

// A signingError marks a failure of the daemon, to tell it from a failure of the origin.
type signingError struct {
	error
}

func (e signingError) Unwrap() error {
	return e.error
}

// An errorMarkingSigner wraps each error of a signer in a [signingError].
type errorMarkingSigner struct {
	signer.Signer
}

// Sign implements [signer.Signer].
func (s errorMarkingSigner) Sign(ctx context.Context, request signer.Request) (signer.Signed, error) {
	signed, err := s.Signer.Sign(ctx, request)
	if err != nil {
		return signed, signingError{error: err}
	}

	return signed, nil
}
