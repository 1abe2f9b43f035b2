// Package form submits a site's plain HTML forms with no browser, as the HTTP Form
// Bridge 0.1-draft. Call [New], then [Bridge.Inspect], [Bridge.Prepare] and, once
// the preview is approved, [Bridge.Submit].
//
// It sends the bytes that a browser would, once, and only as approved. It never
// says that a submission worked. No result or error holds a value, a cookie or
// the path of a URL.
package form

import (
	"cmp"
	"context"
	"crypto/hmac"
	"errors"
	"net/http"
	"sync"
	"time"

	"github.com/didwba/didwba/client/form/internal/htmlform"
	"github.com/didwba/didwba/client/form/internal/weburl"
)

// Config says where a bridge keeps its state. With no files it is in memory.
type Config struct {
	// HTTP is required. Its transport alone is used: the bridge has its own
	// cookies and rules for redirects. It must add no credential.
	HTTP *http.Client
	// SessionFile holds one origin's cookies.
	SessionFile string
	// ApprovalFile holds what Submit needs from Prepare. It needs a SessionFile.
	ApprovalFile string
	// Lifetime is how long a preview can be submitted: 5 minutes if zero, an hour at most.
	Lifetime time.Duration
}

// A Bridge uses the forms of one origin, in one call at a time.
type Bridge struct {
	transport http.RoundTripper
	lifetime  time.Duration

	busy              sync.Mutex
	session, approval privateFile
}

// New returns a bridge. It reads no file yet.
func New(config Config) (*Bridge, error) {
	switch {
	case config.HTTP == nil:
		return nil, errors.New("form: Config.HTTP is required")
	case config.Lifetime < 0 || config.Lifetime > time.Hour:
		return nil, problem(CodeBadInput, "a preview lasts an hour at most")
	case config.ApprovalFile != "" && (config.SessionFile == "" || samePath(config.SessionFile, config.ApprovalFile)):
		return nil, problem(CodeBadInput, "the approval file needs a session file, and they must be two files")
	}
	return &Bridge{
		transport: cmp.Or(config.HTTP.Transport, http.DefaultTransport),
		lifetime:  cmp.Or(config.Lifetime, 5*time.Minute),
		session:   privateFile{path: config.SessionFile, kind: "session"},
		approval:  privateFile{path: config.ApprovalFile, kind: "approval"},
	}, nil
}

// A Submission is what to send. Prepare and Submit must be given the same one.
type Submission struct {
	URL         string // of the page
	OperationID string
	// Input is a JSON object with a member for every field that a user could edit.
	Input []byte
	// PerFetch names further hidden fields and cookies that may change on every
	// fetch. Submit does not read it.
	PerFetch []string
}

// Inspect fetches a page and lists its operations. One that offers none that can
// be sent is no error: see [Contract.Refusals].
func (b *Bridge) Inspect(ctx context.Context, url string) (contract *Contract, err error) {
	err = b.visit(url, func(v *visit) error {
		page, err := v.load(ctx)
		if err == nil {
			contract = newContract(v.url, page)
		}
		return err
	})
	return contract, err
}

// Prepare fetches the page twice, to learn which values change by themselves,
// and previews the request. It submits nothing.
func (b *Bridge) Prepare(ctx context.Context, s Submission) (preview *Preview, err error) {
	values, err := htmlform.ReadValues(s.Input)
	if err != nil {
		return nil, asProblem(err)
	}
	err = b.visit(s.URL, func(v *visit) error {
		if _, err := b.approval.read(&approval{}); err != nil {
			return err // it is something else, which must not be replaced
		}
		first, err := v.plan(ctx, s.OperationID, values)
		if err != nil {
			return err
		}
		second, err := v.plan(ctx, s.OperationID, values)
		if err != nil {
			return err
		}
		a := newApproval(v.session, b.lifetime)
		if a.Unbound, err = compare(first, second, s.PerFetch); err != nil {
			return err
		}
		preview = newPreview(a, second)
		a.Digest, a.PreviewID, a.PreviewDigest = preview.ApprovalBindingDigest, preview.ID, preview.Digest
		return b.approval.write(a)
	})
	if err != nil {
		return nil, err
	}
	return preview, nil
}

// Submit fetches the page again and, if the request is still the one whose
// [Preview.ApprovalBindingDigest] was approved, spends the approval and sends it.
// From then on there is a receipt, also with an error.
func (b *Bridge) Submit(ctx context.Context, s Submission, approved string) (receipt *Receipt, err error) {
	values, err := htmlform.ReadValues(s.Input)
	if err != nil {
		return nil, asProblem(err)
	}
	err = b.visit(s.URL, func(v *visit) error {
		var a approval
		switch found, err := b.approval.read(&a); {
		case err != nil:
			return err
		case !found:
			return problem(CodeApprovalRequired, "there is no approval: it was used, or never prepared")
		case !hmac.Equal([]byte(approved), []byte(a.Digest)):
			return problem(CodeApprovalMismatch, "the digest is not that of the prepared request")
		}
		if err := a.usable(v.session); err != nil {
			return err
		}
		fresh, err := v.plan(ctx, s.OperationID, values)
		if err != nil {
			return asDrift(err)
		}
		if a.binding(fresh) != approved {
			return problem(CodeApprovalMismatch, "the form, a hidden value, a cookie or the input is not as approved, so nothing was sent")
		}
		if err := a.usable(v.session); err != nil { // the fetch took time
			return err
		}
		// Raised first, and on disk: no copy of the approval survives this.
		v.session.Generation++
		if err := cmp.Or(b.session.write(v.session), b.approval.remove()); err != nil {
			return err
		}
		receipt, err = v.dispatch(ctx, &a, fresh)
		return err
	})
	return receipt, err
}

// visit runs use with the session locked, and then saves its cookies.
func (b *Bridge) visit(url string, use func(*visit) error) error {
	at, err := parseTyped(url)
	if err != nil {
		return err
	}
	unlock, err := b.lock()
	if err != nil {
		return err
	}
	defer unlock()
	s := newSession(at.Origin)
	if _, err := b.session.read(s); err != nil {
		return err
	}
	if s.Origin != at.Origin.String() {
		return problem(CodeBadInput, "the session is for %s: use one session file for each origin", s.Origin)
	}
	err = use(&visit{transport: b.transport, url: at, session: s})
	return asProblem(cmp.Or(err, b.session.write(s)))
}

func parseTyped(url string) (weburl.URL, error) {
	at, err := weburl.Resolve(weburl.URL{}, url)
	switch {
	case err != nil || at.Origin.Scheme != "https" && at.Origin.Scheme != "http":
		return at, problem(CodeBadInput, "the URL must be whole, from https:// on")
	case at.UserInfo:
		return at, problem(CodeBadInput, "the URL holds a user name or password")
	case !at.Origin.Secure():
		return at, problem(CodeTLSRequired, "plain HTTP is for loopback only: use https://")
	}
	return at, nil
}
