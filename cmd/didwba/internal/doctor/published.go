package doctor

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"net"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/didwba/didwba/agentd/publish"
	"github.com/didwba/didwba/did"
	"github.com/didwba/didwba/resolver"
)

const (
	fetchPatience = 10 * time.Second
	expiresSoon   = 14 * 24 * time.Hour
)

func (c *checkup) resolver() *resolver.Resolver {
	return resolver.New(resolver.Config{RootCAs: c.Network.RootCAs, AllowPrivate: c.Network.AllowPrivate, LookupIP: c.Network.LookupIP})
}

// A visit is what a host did when asked for a document.
type visit struct {
	id      did.DID
	doc     *did.Document
	err     error // the resolver's
	private bool
	// answer comes from a second fetch, since the resolver keeps no headers. It
	// may be nil, and has no body.
	answer *http.Response
}

func (v *visit) is(kinds ...error) bool {
	return slices.ContainsFunc(kinds, func(kind error) bool { return errors.Is(v.err, kind) })
}

// published runs the steps from a name to a checked document, which is nil if one fails.
func (c *checkup) published(ctx context.Context, id did.DID) *did.Document {
	v := c.visit(ctx, id)
	steps := []struct {
		name  string
		judge func(*visit) verdict
	}{
		{"dns", func(v *visit) verdict { return c.dns(ctx, v) }},
		{"tls", connection}, {"http", c.status}, {"document", document}, {"proof", proof}, {"headers", headers},
	}
	sound := true
	for _, step := range steps {
		if sound {
			sound = c.add(step.name, step.judge(v))
		} else {
			c.skip(step.name)
		}
	}
	return v.doc
}

func (c *checkup) visit(ctx context.Context, id did.DID) *visit {
	v := &visit{id: id}
	if id == c.identity.DID { // its owner typed this host
		c.Network.AllowPrivate = append(slices.Clip(c.Network.AllowPrivate), id.Hostname())
	}
	// First as a verifier with no exceptions, which shows whether one is needed.
	v.doc, v.err = resolver.New(resolver.Config{RootCAs: c.Network.RootCAs, LookupIP: c.Network.LookupIP}).Resolve(ctx, id)
	if v.private = v.is(resolver.ErrBlocked); v.private {
		v.doc, v.err = c.resolver().Resolve(ctx, id)
	}
	if _, unreached := errors.AsType[net.Error](v.err); unreached || v.is(resolver.ErrBlocked, resolver.ErrTLS) {
		return v
	}

	ctx, cancel := context.WithTimeout(ctx, fetchPatience)
	defer cancel()
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, id.URL(), nil)
	if err != nil {
		return v
	}
	req.Header.Set("User-Agent", "didwba")
	req.Header.Set("Origin", "https://verifier.invalid") // object stores send CORS headers only when asked
	transport := c.Network.Transport()
	transport.DisableKeepAlives = true
	sent := time.Now()
	if resp, err := transport.RoundTrip(req); err == nil {
		resp.Body.Close()
		v.answer, c.hostClock = resp, readClock(id.Host(), resp.Header, sent)
	}
	return v
}

// cause is a resolver's error without its URL.
func cause(err error) string {
	if e, ok := errors.AsType[*resolver.Error](err); ok {
		return strings.TrimPrefix(e.Error(), e.URL+": ")
	}
	return err.Error()
}

func connection(v *visit) verdict {
	_, unreached := errors.AsType[net.Error](v.err)
	switch {
	case v.is(resolver.ErrTLS):
		return connectionFault(v.id.Host(), v.err)
	case v.answer == nil && (unreached || v.is(resolver.ErrUnreachable)):
		return connectionFault(v.id.Host(), v.err)
	case v.answer == nil || v.answer.TLS == nil:
		return warned("the host answered once, and then not again").fixf("check the server's load and rate limits")
	}
	// The chain ends with its first certificate to expire.
	end := slices.MinFunc(v.answer.TLS.VerifiedChains[0], func(a, b *x509.Certificate) int { return a.NotAfter.Compare(b.NotAfter) }).NotAfter
	if time.Until(end) < expiresSoon {
		return warned("the certificate expires soon, at %s", end.UTC().Format(time.RFC3339)).fixf("renew it, or check that it renews itself")
	}
	return passed("the certificate is trusted until %s", end.UTC().Format(time.DateOnly))
}

// connectionFault explains why there is no TLS connection to an address of host.
func connectionFault(host string, err error) verdict {
	v := failed("%s: %.400s", host, cause(err))
	if _, ok := errors.AsType[x509.UnknownAuthorityError](err); ok {
		return v.fixf("serve a certificate from a public CA, with its intermediates; for a private CA, use --ca-file")
	}
	if _, ok := errors.AsType[x509.HostnameError](err); ok {
		return v.fixf("get a certificate for this name, or point the name at the right server")
	}
	if e, ok := errors.AsType[x509.CertificateInvalidError](err); ok && e.Reason == x509.Expired {
		return v.fixf("renew the certificate, or correct this machine's clock")
	}
	if _, ok := errors.AsType[tls.RecordHeaderError](err); ok {
		return v.fixf("that port does not speak TLS; serve HTTPS on it")
	}
	return v.fixf("check that a server with TLS 1.2 or later listens on that port, and that no firewall is in the way")
}

func (c *checkup) status(v *visit) verdict {
	if !v.is(resolver.ErrNotFound, resolver.ErrRedirect, resolver.ErrStatus, resolver.ErrUnreachable, resolver.ErrBusy) {
		return passed("HTTP 200 from %s", v.id.URL())
	}
	fault, own := failed("%v", v.err), v.id == c.identity.DID && c.grant == nil
	switch {
	case v.is(resolver.ErrUnreachable):
		return fault.fixf("the server is failing or overloaded; see its log")
	case v.is(resolver.ErrNotFound) && own && c.identity.Publication.IsZero():
		return fault.fixf("it was never published: run 'didwba publish' with --dir WEBROOT or --to URL")
	case v.is(resolver.ErrNotFound) && own && c.identity.Live:
		return fault.fixf("it was live before, so a later deploy may have removed it: run 'didwba publish'")
	}
	return fault.fixf("%s", publish.Advice(v.err, v.id))
}

func document(v *visit) verdict {
	switch {
	case v.is(resolver.ErrMalformed, resolver.ErrTooLarge) && v.answer != nil && mediaType(v.answer.Header) == "text/html":
		return failed("the host serves HTML in place of JSON").fixf("%s", publish.Advice(v.err, v.id))
	case v.is(resolver.ErrProof):
		return passed("it is a DID document")
	case v.err != nil:
		return failed("%.400s", cause(v.err)).fixf("%s", publish.Advice(v.err, v.id))
	case len(v.doc.Authentication()) == 0 && !v.doc.Deactivated():
		return failed("it has no usable key under authentication").fixf("'didwba inspect' on the file says why")
	}
	if problems := did.Inspect(v.doc.JSON()).Problems; len(problems) > 0 {
		return warned("%.400s", strings.Join(problems, "; ")).fixf("'didwba inspect' on the file lists every problem")
	}
	return passed("it is the document of this DID")
}

func proof(v *visit) verdict {
	const fix = "its owner publishes it again, unchanged: 'didwba publish'"
	if v.err != nil {
		return failed("the document was edited, or badly proved: %.400s", cause(v.err)).fixf(fix)
	}
	prover, proved := v.doc.Prover()
	if !proved {
		return passed("there is none, and this document needs none")
	}
	for _, m := range v.doc.Methods() {
		if m.ID == prover && v.doc.VerifyProof(m.Key) == nil {
			return passed("proved by %.100s", fragment(prover))
		}
	}
	return warned("the document was edited, or badly proved, which most verifiers ignore for this kind of DID").fixf(fix)
}

// chain says whether someone else's DID is still in force.
func (c *checkup) chain(ctx context.Context, live *did.Document) verdict {
	if !live.Deactivated() {
		return passed("the DID is active")
	}
	chain, err := c.resolver().Follow(ctx, live.ID())
	switch {
	case errors.Is(err, resolver.ErrDeactivated):
		return failed("%s", cause(err)).fixf("the identity is retired; ask its owner for another")
	case err != nil:
		return failed("the DID is superseded, and its chain fails: %v", err).fixf("ask the owner for the current DID by another channel")
	}
	return failed("the DID is superseded by %s (%s)", chain.Current.ID(), chain.Assurance).fixf("use that DID, if the assurance is enough for you")
}

// handle returns the DID that h's record names, which may be zero.
func (c *checkup) handle(ctx context.Context, h did.Handle) (did.DID, verdict) {
	const fix = "its owner runs 'didwba publish --handle', and serves the record on port 443"
	b, err := c.resolver().ResolveHandle(ctx, h)
	if lookup, ok := errors.AsType[*net.DNSError](err); ok && b.DID.IsZero() {
		return b.DID, c.explainDNS(ctx, h.Domain(), lookup)
	}
	switch {
	case errors.Is(err, resolver.ErrBlocked):
		return b.DID, failed("%s: %v", h, err).fixf("if you trust that host, name it with --allow-private")
	case errors.Is(err, resolver.ErrTLS):
		return b.DID, connectionFault(h.Domain(), err)
	case errors.Is(err, resolver.ErrRevoked), errors.Is(err, resolver.ErrSuspended):
		return b.DID, failed("%s: %v", h, err).fixf("use the DID, or ask the operator of %s", h.Domain())
	case err != nil:
		return b.DID, failed("%s: %v", h, err).fixf(fix)
	case b.Assurance == resolver.ProviderConfirmed:
		return b.DID, warned("%s is %s, but the document does not name this handle (%s)", h, b.DID, b.Assurance).fixf(fix)
	}
	return b.DID, passed("%s is %s (%s)", h, b.DID, b.Assurance)
}

// claimedHandle checks the handle that a document names.
func (c *checkup) claimedHandle(ctx context.Context, live *did.Document) verdict {
	h, claimed := live.Handle()
	if !claimed || live.Deactivated() {
		return skipped("the document has no handle in use")
	}
	id, v := c.handle(ctx, h)
	if v.status != Fail && id != live.ID() {
		return failed("%s names another DID, %s", h, id).fixf("its owner runs 'didwba publish', which brings the record up to date")
	}
	return v
}
