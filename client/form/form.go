// Package form submits a site's plain HTML forms with no browser, as the HTTP Form Bridge 0.1-draft describes.
//
// Call [New], then [Bridge.Inspect] to list a page's forms, [Bridge.Prepare] to preview a submission and, once
// the preview is approved, [Bridge.Submit].
//
// A bridge sends the bytes that a browser would, once, and only as approved. It never says that a submission
// worked. No result or error holds a field's value, a cookie, or the path of a URL.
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

const (
	defaultLifetime = 5 * time.Minute
	maxLifetime     = time.Hour
)

// Config configures a [Bridge]. With no files, the bridge keeps its state in memory.
type Config struct {
	// HTTP is required. Only its transport is used, since the bridge has its own cookies and its own rules for
	// redirects. The transport must add no credential.
	HTTP *http.Client
	// SessionFile is the path of a file that holds one origin's cookies.
	SessionFile string
	// ApprovalFile is the path of a file that holds what Submit needs from Prepare. It needs a SessionFile.
	ApprovalFile string
	// Lifetime is how long a preview can be submitted. Zero means 5 minutes, and an hour is the most.
	Lifetime time.Duration
}

// A Bridge uses the forms of one origin. It serves one call at a time: a second one fails with
// [CodeSessionConflict]. Every error of its methods is a [*Problem].
type Bridge struct {
	transport http.RoundTripper
	lifetime  time.Duration

	// mu guards the two files within this process. See [Bridge.lock].
	mu           sync.Mutex
	sessionFile  privateFile
	approvalFile privateFile
}

// New returns a bridge. It reads no file yet.
func New(config Config) (*Bridge, error) {
	if config.HTTP == nil {
		return nil, errors.New("form: Config.HTTP is required")
	}
	if config.Lifetime < 0 || config.Lifetime > maxLifetime {
		return nil, problemf(CodeBadInput, "a preview lasts an hour at most")
	}

	if config.ApprovalFile != "" {
		if config.SessionFile == "" || samePath(config.SessionFile, config.ApprovalFile) {
			return nil, problemf(CodeBadInput, "the approval file needs a session file, and they must be two files")
		}
	}

	return &Bridge{
		transport:    cmp.Or(config.HTTP.Transport, http.DefaultTransport),
		lifetime:     cmp.Or(config.Lifetime, defaultLifetime),
		sessionFile:  privateFile{path: config.SessionFile, kind: sessionKind},
		approvalFile: privateFile{path: config.ApprovalFile, kind: approvalKind},
	}, nil
}

// A Submission says what to send. Prepare and Submit must be given the same one.
type Submission struct {
	// URL is the address of the page that has the form.
	URL string
	// OperationID is the [Operation.ID] of the form and button to use.
	OperationID string
	// Input is a JSON object with a member for every field that a user could edit.
	Input []byte
	// PerFetch names further hidden fields and cookies whose values may change on every fetch of the page.
	// Only Prepare reads it.
	PerFetch []string
}

// Inspect fetches a page and lists its operations. If none of them can be sent, that is no error:
// see [Contract.Refusals].
func (b *Bridge) Inspect(ctx context.Context, url string) (*Contract, error) {
	var contract *Contract

	err := b.withSession(url, func(current *visit) error {
		loaded, err := current.loadPage(ctx)
		if err != nil {
			return err
		}
		contract = newContract(current.url, loaded)

		return nil
	})

	return contract, err
}

// Prepare previews a submission, and sends nothing. It fetches the page twice, to learn which values change by
// themselves.
func (b *Bridge) Prepare(ctx context.Context, submission Submission) (*Preview, error) {
	values, err := htmlform.ReadValues(submission.Input)
	if err != nil {
		return nil, asProblem(err)
	}

	var preview *Preview
	err = b.withSession(submission.URL, func(current *visit) (err error) {
		preview, err = b.prepare(ctx, current, submission, values)
		return err
	})
	if err != nil {
		return nil, err
	}

	return preview, nil
}

// prepare does the work of Prepare, with the session locked.
func (b *Bridge) prepare(
	ctx context.Context, current *visit, submission Submission, values htmlform.Values,
) (*Preview, error) {
	// The file is replaced below, so it must hold an approval or nothing.
	if _, err := b.approvalFile.read(&approval{}); err != nil {
		return nil, err
	}

	first, err := current.planSubmission(ctx, submission.OperationID, values)
	if err != nil {
		return nil, err
	}

	second, err := current.planSubmission(ctx, submission.OperationID, values)
	if err != nil {
		return nil, err
	}

	tokens, err := findPerFetchTokens(first, second, submission.PerFetch)
	if err != nil {
		return nil, err
	}

	pending := newApproval(current.session, b.lifetime, tokens)
	preview := newPreview(pending, second)
	pending.Digest = preview.ApprovalBindingDigest
	pending.PreviewID = preview.ID
	pending.PreviewDigest = preview.Digest

	if err := b.approvalFile.write(pending); err != nil {
		return nil, err
	}

	return preview, nil
}

// Submit sends a prepared submission. approvedDigest is the [Preview.ApprovalBindingDigest] that was approved.
//
// Submit fetches the page again. Only if that leads to the approved request does it spend the approval and send.
// From then on it returns a receipt, even together with an error.
func (b *Bridge) Submit(ctx context.Context, submission Submission, approvedDigest string) (*Receipt, error) {
	values, err := htmlform.ReadValues(submission.Input)
	if err != nil {
		return nil, asProblem(err)
	}

	var receipt *Receipt
	err = b.withSession(submission.URL, func(current *visit) (err error) {
		receipt, err = b.submit(ctx, current, submission.OperationID, values, approvedDigest)
		return err
	})

	return receipt, err
}

// submit does the work of Submit, with the session locked.
func (b *Bridge) submit(
	ctx context.Context, current *visit, operationID string, values htmlform.Values, approvedDigest string,
) (*Receipt, error) {
	approved, err := b.readApproval(approvedDigest)
	if err != nil {
		return nil, err
	}
	if err := approved.checkUsable(current.session); err != nil {
		return nil, err
	}

	fresh, err := current.planSubmission(ctx, operationID, values)
	if err != nil {
		return nil, asMismatch(err)
	}
	if approved.bindingDigest(fresh) != approvedDigest {
		return nil, problemf(CodeApprovalMismatch,
			"the form, a hidden value, a cookie or the input is not as approved, so nothing was sent")
	}

	// The approval may have expired during the fetch.
	if err := approved.checkUsable(current.session); err != nil {
		return nil, err
	}

	if err := b.spendApproval(current.session); err != nil {
		return nil, err
	}

	return current.dispatch(ctx, approved, fresh)
}

// readApproval returns the stored approval, and refuses it unless its digest is approvedDigest.
func (b *Bridge) readApproval(approvedDigest string) (*approval, error) {
	var stored approval

	found, err := b.approvalFile.read(&stored)
	if err != nil {
		return nil, err
	}
	if !found {
		return nil, problemf(CodeApprovalRequired, "there is no approval: it was used, or never prepared")
	}

	if !hmac.Equal([]byte(approvedDigest), []byte(stored.Digest)) {
		return nil, problemf(CodeApprovalMismatch, "the digest is not that of the prepared request")
	}

	return &stored, nil
}

// spendApproval makes the approval unusable before anything is sent. Saving the next generation of the session
// voids every copy of the approval too. The approval is removed even if the session cannot be saved.
func (b *Bridge) spendApproval(current *session) error {
	current.Generation++

	saveErr := b.sessionFile.write(current)
	removeErr := b.approvalFile.remove()

	return cmp.Or(saveErr, removeErr)
}

// withSession locks and loads the session for a page's URL, and calls use. It then saves the session's cookies,
// even if use has failed.
func (b *Bridge) withSession(url string, use func(*visit) error) error {
	pageURL, err := parsePageURL(url)
	if err != nil {
		return err
	}

	unlock, err := b.lock()
	if err != nil {
		return err
	}
	defer unlock()

	loaded := newSession(pageURL.Origin)
	if _, err := b.sessionFile.read(loaded); err != nil {
		return err
	}
	if loaded.Origin != pageURL.Origin.String() {
		return problemf(CodeBadInput, "the session is for %s: use one session file for each origin", loaded.Origin)
	}

	useErr := use(&visit{transport: b.transport, url: pageURL, session: loaded})
	saveErr := b.sessionFile.write(loaded)
	if useErr != nil {
		return asProblem(useErr)
	}

	return saveErr
}

// parsePageURL reads the URL that the user gave, and checks that the bridge may fetch it.
func parsePageURL(url string) (weburl.URL, error) {
	parsed, err := weburl.Parse(url)
	isHTTP := parsed.Origin.Scheme == "https" || parsed.Origin.Scheme == "http"

	switch {
	case err != nil || !isHTTP:
		return weburl.URL{}, problemf(CodeBadInput, "the URL must be whole, from https:// on")
	case parsed.UserInfo:
		return weburl.URL{}, problemf(CodeBadInput, "the URL holds a user name or password")
	case !parsed.Origin.Secure():
		return weburl.URL{}, problemf(CodeTLSRequired, "plain HTTP is for loopback only: use https://")
	}

	return parsed, nil
}
