package signproxy

import (
	"cmp"
	"crypto/subtle"
	"fmt"
	"net"
	"net/http"
	"strings"

	"github.com/didwba/didwba/internal/wire"
	"github.com/didwba/didwba/verifier"
)

// LoopbackAddress reads PORT or HOST:PORT, and refuses one that other machines could reach.
func LoopbackAddress(typed string) (string, error) {
	address := strings.ToLower(strings.TrimSpace(typed))
	if !strings.Contains(address, ":") {
		address = "localhost:" + address
	}
	host, port, err := net.SplitHostPort(address)
	if host == "localhost" { // a resolver could send the name elsewhere
		host = "127.0.0.1"
	}
	if err != nil || !net.ParseIP(host).IsLoopback() {
		return "", fmt.Errorf("%q is not on loopback, so the secret would cross the network; want PORT or 127.0.0.1:PORT", typed)
	}
	return net.JoinHostPort(host, port), nil
}

func refuse(status int, code verifier.Code, detail string) *verifier.Refusal {
	return &verifier.Refusal{Status: status, Code: code, Detail: detail}
}

func forbidden(detail string) *verifier.Refusal {
	return refuse(http.StatusForbidden, "forbidden", detail)
}

func badRequest(detail string) *verifier.Refusal {
	return refuse(http.StatusBadRequest, "invalid_request", detail)
}

func secretWithin(part string) *verifier.Refusal {
	return badRequest("the request's " + part + " holds the secret of this proxy's base URL, which must not reach the service; name the service's own URL there")
}

// admit returns the target that r is meant to have at the origin.
func (p *Proxy) admit(r *http.Request) (target string, refusal *verifier.Refusal) {
	target = wire.RequestTarget(r)
	if p.secret != "" {
		if refusal = checkLocal(r); refusal != nil {
			return "", refusal
		}
		var ok bool
		if target, ok = p.cutSecret(target); !ok {
			return "", forbidden("the path must start with the secret of the base URL that 'didwba proxy' printed; some clients drop it when joining a path that starts with /")
		}
		if part := p.findSecret(r, target); part != "" {
			return "", secretWithin(part)
		}
	}
	// The answer to TRACE would hold our credentials.
	if strings.EqualFold(r.Method, http.MethodTrace) || strings.EqualFold(r.Method, http.MethodConnect) {
		return "", refuse(http.StatusNotImplemented, "invalid_request", "this proxy passes neither TRACE nor CONNECT; use it as a base URL, not as HTTPS_PROXY")
	}
	return target, nil
}

// checkLocal keeps browsers out, even with the secret: a page from the service
// could read it in its own address. Node's fetch sends Sec-Fetch-Mode, and
// WebSocket libraries the Origin that they dial, so neither marks a browser.
func checkLocal(r *http.Request) *verifier.Refusal {
	if !wire.IsLoopback(wire.NewOrigin("http", r.Host).Hostname()) { // DNS rebinding
		return forbidden("the Host header must name this machine, as the base URL does")
	}
	origin := strings.Join(r.Header["Origin"], ",")
	if r.Header["Sec-Fetch-Site"] != nil || origin != "" && !strings.EqualFold(origin, "http://"+r.Host) {
		return forbidden("this proxy serves programs, not browsers; send neither Origin nor Sec-Fetch-Site")
	}
	return nil
}

func (p *Proxy) cutSecret(target string) (rest string, ok bool) {
	n := min(len(target), 1+len(p.secret))
	if subtle.ConstantTimeCompare([]byte(target[:n]), []byte("/"+p.secret)) != 1 {
		return "", false
	}
	if rest = target[n:]; rest == "" || rest[0] == '?' {
		return "/" + rest, true
	}
	return rest, rest[0] == '/'
}

// findSecret names the part of r that would tell the service the secret, as a
// callback URL made from the base URL would. Referer is left to editRequest.
func (p *Proxy) findSecret(r *http.Request, target string) string {
	if strings.Contains(r.Method+" "+target, p.secret) {
		return "path or query"
	}
	for name, values := range r.Header {
		if name != "Referer" && strings.Contains(strings.ToUpper(name)+":"+strings.Join(values, ","), p.secret) {
			return "header"
		}
	}
	return ""
}

// base is the base URL as this request's sender spells it.
func (e *exchange) base() string { return e.BaseURL(cmp.Or(e.r.Host, "localhost")) }
