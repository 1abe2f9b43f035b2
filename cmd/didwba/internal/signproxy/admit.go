package signproxy

import (
	"crypto/subtle"
	"fmt"
	"net"
	"net/http"
	"strings"

	"github.com/didwba/didwba/internal/wire"
	"github.com/didwba/didwba/verifier"
)

// LoopbackAddress turns PORT or HOST:PORT into an address to listen on. It refuses an address
// that other machines could reach.
func LoopbackAddress(typed string) (string, error) {
	address := strings.ToLower(strings.TrimSpace(typed))
	if !strings.Contains(address, ":") {
		address = "localhost:" + address
	}

	host, port, err := net.SplitHostPort(address)
	if host == "localhost" { // A DNS resolver could give this name another address.
		host = "127.0.0.1"
	}

	if err != nil || !net.ParseIP(host).IsLoopback() {
		const want = "want PORT or 127.0.0.1:PORT"
		return "", fmt.Errorf("%q is not on loopback, so the secret would cross the network; %s", typed, want)
	}

	return net.JoinHostPort(host, port), nil
}

// admit checks that r may be signed, and returns the target that it is to have at the origin.
func (p *Proxy) admit(r *http.Request) (string, *verifier.Refusal) {
	target, refusal := p.checkSecret(r)
	if refusal != nil {
		return "", refusal
	}

	// The response to TRACE would quote the signed headers.
	if strings.EqualFold(r.Method, http.MethodTrace) || strings.EqualFold(r.Method, http.MethodConnect) {
		const detail = "this proxy passes neither TRACE nor CONNECT; use it as a base URL, not as HTTPS_PROXY"
		return "", refuse(http.StatusNotImplemented, verifier.InvalidRequest, detail)
	}

	return target, nil
}

// checkSecret checks that r is from a local program that knows the secret, if the proxy has
// one. It returns r's target without the secret.
func (p *Proxy) checkSecret(r *http.Request) (string, *verifier.Refusal) {
	target := wire.RequestTarget(r)
	if p.secret == "" {
		return target, nil
	}

	if refusal := checkLocalProgram(r); refusal != nil {
		return "", refusal
	}

	target, ok := p.cutSecret(target)
	if !ok {
		return "", forbidden("the path must start with the secret of the base URL that 'didwba proxy' printed; " +
			"some clients drop it when joining a path that starts with /")
	}

	if part := p.partWithSecret(r, target); part != "" {
		return "", leaksSecret(part)
	}

	return target, nil
}

// checkLocalProgram keeps browsers out, even if they have the secret. A page from the service
// could read the secret in its own address.
func checkLocalProgram(r *http.Request) *verifier.Refusal {
	// After DNS rebinding, a browser sends the attacker's host name.
	hostname := wire.NewOrigin("http", r.Host).Hostname()
	if !wire.IsLoopback(hostname) {
		return forbidden("the Host header must name this machine, as the base URL does")
	}

	// Node's fetch sends Sec-Fetch-Mode, and WebSocket libraries send the origin that they
	// dial. So neither of those marks a browser.
	origin := strings.Join(r.Header["Origin"], ",")
	hasForeignOrigin := origin != "" && !strings.EqualFold(origin, "http://"+r.Host)
	if hasForeignOrigin || r.Header["Sec-Fetch-Site"] != nil {
		return forbidden("this proxy serves programs, not browsers; send neither Origin nor Sec-Fetch-Site")
	}

	return nil
}

// cutSecret removes the first segment of target, and reports whether that was the secret.
func (p *Proxy) cutSecret(target string) (rest string, ok bool) {
	prefix := "/" + p.secret

	end := min(len(target), len(prefix))
	if subtle.ConstantTimeCompare([]byte(target[:end]), []byte(prefix)) != 1 {
		return "", false
	}

	rest = target[end:]
	if rest == "" || rest[0] == '?' {
		return "/" + rest, true
	}

	return rest, rest[0] == '/'
}

// partWithSecret names the part of r that would tell the service the secret, or returns "".
// A callback URL that was made from the base URL would do that. Referer is not checked,
// because the proxy removes that header.
func (p *Proxy) partWithSecret(r *http.Request, target string) string {
	if strings.Contains(r.Method+" "+target, p.secret) {
		return "path or query"
	}

	for name, values := range r.Header {
		// The secret is in upper case, and net/http has changed the case of header names.
		line := strings.ToUpper(name) + ":" + strings.Join(values, ",")
		if name != "Referer" && strings.Contains(line, p.secret) {
			return "header"
		}
	}

	return ""
}
