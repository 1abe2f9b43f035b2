package doctor

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/didwba/didwba/cmd/didwba/internal/advice"
	"github.com/didwba/didwba/did"
	"github.com/didwba/didwba/internal/crossorigin"
	"github.com/didwba/didwba/resolver"
)

const (
	fetchTimeout = 10 * time.Second
	// expiryWarning is how long before a certificate's end the doctor warns of it.
	expiryWarning = 14 * 24 * time.Hour
	// probeOrigin is sent as Origin, because object stores add CORS headers only when asked.
	probeOrigin = "https://verifier.invalid"
)

// runFetchSteps runs the steps from a DID to its checked document. It returns nil if the resolver has none.
func (c *checkup) runFetchSteps(ctx context.Context, id did.DID) *did.Document {
	fetched := c.fetch(ctx, id)

	steps := []struct {
		name  string
		check func(*fetchResult) verdict
	}{
		{name: stepDNS, check: func(fetched *fetchResult) verdict { return c.checkDNS(ctx, fetched) }},
		{name: stepTLS, check: checkTLS},
		{name: stepHTTP, check: c.checkHTTP},
		{name: stepDocument, check: checkDocument},
		{name: stepProof, check: checkProof},
		{name: stepHeaders, check: checkHeaders},
	}

	stopped := false

	for _, step := range steps {
		if stopped {
			c.skip(step.name)
			continue
		}

		outcome := step.check(fetched)
		c.add(step.name, outcome)
		stopped = outcome.status == Fail
	}

	return fetched.doc
}

// A fetchResult is what a host did when it was asked for a document.
type fetchResult struct {
	id did.DID
	// doc and err are the resolver's answer.
	doc *did.Document
	err error
	// private says that the host's address is not public, whether or not that is allowed here.
	private bool
	// response comes from a second fetch, since the resolver keeps no headers. It may be nil, and has no body.
	response *http.Response
}

// failedWith reports whether the resolver's error is of one of the kinds.
func (f *fetchResult) failedWith(kinds ...error) bool {
	return slices.ContainsFunc(kinds, func(kind error) bool { return errors.Is(f.err, kind) })
}

// failedInNetwork reports whether the resolver's error comes from a lookup or a connection.
func (f *fetchResult) failedInNetwork() bool {
	_, ok := errors.AsType[net.Error](f.err)

	return ok
}

// newResolver returns a resolver with an empty cache, which may reach the allowed private hosts.
func (c *checkup) newResolver() *resolver.Resolver {
	return resolver.New(resolver.Config{
		RootCAs:      c.Network.RootCAs,
		AllowPrivate: c.Network.AllowPrivate,
		LookupIP:     c.Network.LookupIP,
	})
}

func (c *checkup) fetch(ctx context.Context, id did.DID) *fetchResult {
	if id == c.identity.DID {
		// The owner chose this host, so it may be private.
		c.Network.AllowPrivate = append(slices.Clone(c.Network.AllowPrivate), id.Hostname())
	}

	// The first try is that of a verifier with no exceptions, which shows whether one is needed.
	strict := resolver.New(resolver.Config{RootCAs: c.Network.RootCAs, LookupIP: c.Network.LookupIP})

	fetched := &fetchResult{id: id}
	fetched.doc, fetched.err = strict.Resolve(ctx, id)

	if fetched.failedWith(resolver.ErrBlocked) {
		fetched.private = true
		fetched.doc, fetched.err = c.newResolver().Resolve(ctx, id)
	}

	if fetched.failedInNetwork() || fetched.failedWith(resolver.ErrBlocked, resolver.ErrTLS) {
		return fetched
	}

	fetched.response = c.fetchHeaders(ctx, id) //nolint:bodyclose // fetchHeaders has closed it

	return fetched
}

// fetchHeaders asks for a document again, and reads the host's clock. It returns nil if that fails.
func (c *checkup) fetchHeaders(ctx context.Context, id did.DID) *http.Response {
	ctx, cancel := context.WithTimeout(ctx, fetchTimeout)
	defer cancel()

	request, err := http.NewRequestWithContext(ctx, http.MethodGet, id.URL(), nil)
	if err != nil {
		return nil
	}
	request.Header.Set("User-Agent", "didwba")
	request.Header.Set("Origin", probeOrigin)

	transport := c.Network.Transport()
	transport.DisableKeepAlives = true

	sent := time.Now()

	response, err := crossorigin.FollowNone(transport, request)
	if err != nil {
		return nil
	}
	response.Body.Close()

	c.hostClock = readClock(id.Host(), response.Header, sent)

	return response
}

// withoutURL returns the text of an error, less the URL that a resolver's error starts with.
func withoutURL(err error) string {
	failure, ok := errors.AsType[*resolver.Error](err)
	if !ok {
		return err.Error()
	}

	if failure.Cause == nil {
		return failure.Kind.Error()
	}

	return fmt.Sprintf("%v: %v", failure.Kind, failure.Cause)
}

func checkTLS(fetched *fetchResult) verdict {
	response := fetched.response

	unreachable := fetched.failedInNetwork() || fetched.failedWith(resolver.ErrUnreachable)
	if fetched.failedWith(resolver.ErrTLS) || (unreachable && response == nil) {
		return connectionFault(fetched.id.Host(), fetched.err)
	}

	if response == nil || response.TLS == nil {
		return warned("the host answered once, and then not again").withFix("check the server's load and rate limits")
	}

	firstToExpire := slices.MinFunc(response.TLS.VerifiedChains[0], func(a, b *x509.Certificate) int {
		return a.NotAfter.Compare(b.NotAfter)
	})

	expiry := firstToExpire.NotAfter.UTC()
	if time.Until(expiry) < expiryWarning {
		return warned("the certificate expires soon, at %s", expiry.Format(time.RFC3339)).
			withFix("renew it, or check that it renews itself")
	}

	return passed("the certificate is trusted until %s", expiry.Format(time.DateOnly))
}

// connectionFault explains why there is no TLS connection to an address of host.
func connectionFault(host string, err error) verdict {
	fault := failed("%s: %.400s", host, withoutURL(err))

	if _, ok := errors.AsType[x509.UnknownAuthorityError](err); ok {
		return fault.withFix(
			"serve a certificate from a public CA, with its intermediates; for a private CA, use --ca-file")
	}

	if _, ok := errors.AsType[x509.HostnameError](err); ok {
		return fault.withFix("get a certificate for this name, or point the name at the right server")
	}

	if invalid, ok := errors.AsType[x509.CertificateInvalidError](err); ok && invalid.Reason == x509.Expired {
		return fault.withFix("renew the certificate, or correct this machine's clock")
	}

	if _, ok := errors.AsType[tls.RecordHeaderError](err); ok {
		return fault.withFix("that port does not speak TLS; serve HTTPS on it")
	}

	return fault.withFix(
		"check that a server with TLS 1.2 or later listens on that port, and that no firewall is in the way")
}

func (c *checkup) checkHTTP(fetched *fetchResult) verdict {
	notServed := fetched.failedWith(
		resolver.ErrNotFound, resolver.ErrRedirect, resolver.ErrStatus, resolver.ErrUnreachable, resolver.ErrBusy)
	if !notServed {
		return passed("HTTP 200 from %s", fetched.id.URL())
	}

	fault := failed("%v", fetched.err)

	// A grant does not show where, or whether, its identity was published.
	isOwner := fetched.id == c.identity.DID && c.grant == nil
	ownIsMissing := isOwner && fetched.failedWith(resolver.ErrNotFound)

	switch {
	case fetched.failedWith(resolver.ErrUnreachable):
		return fault.withFix("the server is failing or overloaded; see its log")
	case ownIsMissing && c.identity.Publication.IsZero():
		return fault.withFix("it was never published: run 'didwba publish' with --dir WEBROOT or --to URL")
	case ownIsMissing && c.identity.Live:
		return fault.withFix("it was live before, so a later deploy may have removed it: run 'didwba publish'")
	default:
		return fault.withFix("%s", advice.ForDocument(fetched.err, fetched.id))
	}
}

func checkDocument(fetched *fetchResult) verdict {
	servesHTML := fetched.response != nil && mediaType(fetched.response.Header) == "text/html"
	if servesHTML && fetched.failedWith(resolver.ErrMalformed, resolver.ErrTooLarge) {
		return failed("the host serves HTML in place of JSON").
			withFix("%s", advice.ForDocument(fetched.err, fetched.id))
	}

	if fetched.failedWith(resolver.ErrProof) {
		return passed("it is a DID document") // the next step reports the proof
	}

	if fetched.err != nil {
		return failed("%.400s", withoutURL(fetched.err)).withFix("%s", advice.ForDocument(fetched.err, fetched.id))
	}

	if len(fetched.doc.Authentication()) == 0 && !fetched.doc.Deactivated() {
		return failed("it has no usable key under authentication").withFix("'didwba inspect' on the file says why")
	}

	problems := did.Inspect(fetched.doc.JSON()).Problems
	if len(problems) > 0 {
		return warned("%.400s", strings.Join(problems, "; ")).
			withFix("'didwba inspect' on the file lists every problem")
	}

	return passed("it is the document of this DID")
}

func checkProof(fetched *fetchResult) verdict {
	const fix = "its owner publishes it again, unchanged: 'didwba publish'"

	if fetched.err != nil {
		return failed("the document was edited, or badly proved: %.400s", withoutURL(fetched.err)).withFix(fix)
	}

	prover, hasProof := fetched.doc.Prover()
	if !hasProof {
		return passed("there is none, and this document needs none")
	}

	for _, method := range fetched.doc.Methods() {
		if method.ID == prover && fetched.doc.VerifyProof(method.Key) == nil {
			return passed("proved by %.100s", shortKeyID(prover))
		}
	}

	return warned("the document was edited, or badly proved, which most verifiers ignore for this kind of DID").
		withFix(fix)
}
