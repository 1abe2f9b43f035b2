package signproxy

import (
	"fmt"
	"net/http"
	"slices"

	"github.com/didwba/didwba/agentd"
	"github.com/didwba/didwba/internal/override"
	"github.com/didwba/didwba/verifier"
)

// checkMethodField applies the grant's limits to a _method field. Many frameworks act on that
// field in place of the request's own method, and the daemon sees only the latter.
func (e *exchange) checkMethodField(body []byte) *verifier.Refusal {
	asked := override.InQuery(e.target) | methodsInBody(e.request.Header, body)
	if asked == 0 || e.config.Grant == nil {
		return nil
	}

	grant, err := e.config.Grant(e.request.Context())
	if agentd.CodeOf(err) == agentd.CodeNotFound {
		return nil // This is the owner's socket, which has no limits.
	}
	if err != nil {
		return e.refusalFor(signingError{error: err})
	}

	for method := range asked.Methods() {
		notGranted := len(grant.Methods) > 0 && !slices.Contains(grant.Methods, method)
		avoidsApproval := grant.Approve == agentd.ApproveWrites && onlyReads(e.request.Method) && !onlyReads(method)

		if notGranted || avoidsApproval {
			const format = "the service may find a _method field that asks for %s, which this grant does not allow here"
			return forbidden(fmt.Sprintf(format, method))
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

// onlyReads reports whether [agentd.ApproveWrites] lets a method pass with no approval.
func onlyReads(method string) bool {
	return method == http.MethodGet || method == http.MethodHead || method == http.MethodOptions
}
