package signproxy

import (
	"fmt"
	"net/http"
	"slices"

	"github.com/didwba/didwba/agentd"
	"github.com/didwba/didwba/internal/override"
	"github.com/didwba/didwba/verifier"
)

// checkMethodField holds a _method field to the grant. Many frameworks act on that
// field in place of the request's own method, which is all that the daemon judges.
func (e *exchange) checkMethodField(body []byte) *verifier.Refusal {
	asked := override.InQuery(e.target) | methodsInBody(e.r.Header, body)
	if asked == 0 || e.config.Grant == nil {
		return nil
	}

	grant, err := e.config.Grant(e.r.Context())
	switch {
	case agentd.CodeOf(err) == agentd.CodeNotFound:
		return nil // the owner's socket has no limits
	case err != nil:
		return e.failure(signingError{err})
	}

	for method := range asked.Methods() {
		outside := len(grant.Methods) > 0 && !slices.Contains(grant.Methods, method)
		unapproved := grant.Approve == agentd.ApproveWrites && onlyReads(e.r.Method) && !onlyReads(method)

		if outside || unapproved {
			return forbidden(fmt.Sprintf(
				"the service may find a _method field that asks for %s, which this grant does not allow here", method))
		}
	}

	return nil
}

func methodsInBody(header http.Header, body []byte) override.Set {
	if len(body) == 0 {
		return 0
	}

	scanner := override.NewScanner(header)
	if scanner == nil {
		return 0
	}

	scanner.Scan(body)
	scanner.End()

	return scanner.Found()
}

// onlyReads reports the methods that [agentd.ApproveWrites] lets pass.
func onlyReads(method string) bool {
	return method == http.MethodGet || method == http.MethodHead || method == http.MethodOptions
}
