package resolver

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/didwba/didwba/did"
	"github.com/didwba/didwba/internal/textfile"
)

const (
	maxRecordSize     = smallDocument
	maxRedirects      = 3
	recordMemoryBytes = 4 << 20
)

// The assurances of a handle, strongest first. Below them is [Unverified].
const (
	// ExactHandle means that the document points to this very handle's record. Demand
	// it wherever the name itself matters.
	ExactHandle Assurance = "exact-handle"
	// ProviderConfirmed means that the domain confirms the DID to have some handle.
	ProviderConfirmed Assurance = "provider-confirmed"
	// DomainOnly means that a did:web document points to the handle's domain, which is
	// all that is checked for that method.
	DomainOnly Assurance = "domain-only"
)

// A Binding is a handle's record, with the document that it leads to.
type Binding struct {
	did.HandleRecord
	Document  *did.Document
	Assurance Assurance
}

// ResolveHandle fetches h's record, and checks that the document of its DID
// points back. A handle outlives a rotation, and so is no proof that today's DID
// succeeds yesterday's: that takes [Resolver.Follow].
//
// Records are not cached, but one older than r has seen is refused. With an
// error, the binding is [Unverified] and has as much of the record as was read.
func (r *Resolver) ResolveHandle(ctx context.Context, h did.Handle) (Binding, error) {
	b := Binding{Assurance: Unverified}
	if h.IsZero() {
		return b, &Error{Kind: ErrNotFound, Cause: did.ErrHandleSyntax}
	}
	var err error
	if b.HandleRecord, err = r.record(ctx, h); err != nil {
		return b, cmp.Or(ctx.Err(), err)
	}
	doc, err := r.Refresh(ctx, b.DID) // as fresh as the record
	if err != nil {
		return b, err
	}
	if doc.Deactivated() {
		return b, &Error{b.DID.URL(), ErrDeactivated, fmt.Errorf("the record of %s still names it", h)}
	}
	if b.Assurance, err = r.reverse(ctx, h, doc); err != nil {
		return b, cmp.Or(ctx.Err(), error(&Error{b.DID.URL(), ErrUnconfirmed, err}))
	}
	b.Document = doc
	return b, nil
}

// record returns h's record, with an error unless that is active.
func (r *Resolver) record(ctx context.Context, h did.Handle) (did.HandleRecord, error) {
	var record did.HandleRecord
	fail := func(kind, cause error) error { return &Error{h.URL(), kind, cause} }
	// A redirect only says where to look: what is there passes every check, for h.
	switch err := r.getJSON(ctx, h.URL(), true, &record); {
	case errors.Is(err, ErrRevoked):
		r.noteGone(h)
		return did.HandleRecord{Handle: h, Status: did.HandleRevoked}, err
	case err != nil:
		return did.HandleRecord{Handle: h}, err
	}
	if err := checkRecord(h, record); err != nil {
		return did.HandleRecord{Handle: h}, fail(ErrRecord, err)
	}
	if err := r.advance(record); err != nil {
		return record, fail(ErrRollback, err)
	}
	switch {
	case record.Status == did.HandleRevoked:
		return record, fail(ErrRevoked, nil)
	case record.Status == did.HandleSuspended:
		return record, fail(ErrSuspended, nil)
	case record.DID.Profile() != did.Web && record.DID.Hostname() != h.Domain():
		return record, fail(ErrUnconfirmed, fmt.Errorf("%s is not on the handle's domain", record.DID))
	}
	return record, nil
}

func checkRecord(h did.Handle, record did.HandleRecord) error {
	switch g := record.Generation; {
	case record.Handle != h:
		return fmt.Errorf("its handle is %q", record.Handle)
	case record.DID.IsZero():
		return errors.New("it has no did")
	case !slices.Contains([]did.HandleStatus{did.HandleActive, did.HandleSuspended, did.HandleRevoked}, record.Status):
		return fmt.Errorf("its status is %.40q", record.Status)
	case g == "" || g[0] == '0' || strings.Trim(g, "0123456789") != "":
		return fmt.Errorf("its binding_generation is %.40q: want a positive decimal with no leading zero", g)
	}
	return nil
}

// advance remembers record, unless a later one has been seen or the handle has been revoked.
func (r *Resolver) advance(record did.HandleRecord) error {
	r.mu.Lock()
	defer r.mu.Unlock()

	seen, _ := r.records.GetIfPresent(record.Handle)
	order := cmp.Or(
		cmp.Compare(len(record.Generation), len(seen.Generation)),
		cmp.Compare(record.Generation, seen.Generation),
	)

	switch {
	case seen.Status == did.HandleRevoked && record.Status != did.HandleRevoked:
		return errors.New("the handle was revoked, and is never given out again")
	case order < 0:
		return fmt.Errorf("generation %.40s follows %.40s", record.Generation, seen.Generation)
	case order == 0 && record != seen:
		return fmt.Errorf("its DID or status changed within generation %.40s", seen.Generation)
	}

	r.records.Set(record.Handle, record)

	return nil
}

// noteGone records a 410, which has no generation, so that no record can return.
func (r *Resolver) noteGone(h did.Handle) {
	r.mu.Lock()
	defer r.mu.Unlock()

	seen, _ := r.records.GetIfPresent(h)
	seen.Status = did.HandleRevoked
	r.records.Set(h, seen)
}

// reverse says how far doc owns up to h, whose record names it.
func (r *Resolver) reverse(ctx context.Context, h did.Handle, doc *did.Document) (Assurance, error) {
	var endpoints []string
	for _, s := range doc.Services() {
		u, err := url.Parse(s.Endpoint)
		if err == nil && slices.Contains(s.Types, did.HandleService) && fetchable(u) && strings.EqualFold(u.Hostname(), h.Domain()) {
			endpoints = append(endpoints, s.Endpoint)
		}
	}
	switch {
	case endpoints == nil:
		return Unverified, fmt.Errorf("the document has no %s at https://%s", did.HandleService, h.Domain())
	case doc.ID().Profile() == did.Web:
		return DomainOnly, nil
	case slices.Contains(endpoints, h.URL()): // what it returns has just been read
		return ExactHandle, nil
	}
	var answer struct {
		DID       string          `json:"did"`
		Confirmed bool            `json:"confirmed"`
		Handle    json.RawMessage `json:"handle"`
	}
	if err := r.getJSON(ctx, endpoints[0], false, &answer); err != nil {
		return Unverified, err
	}
	if answer.DID != doc.ID().String() || !answer.Confirmed || answer.Handle != nil {
		return Unverified, fmt.Errorf("the document points to %.200q, which is neither this handle's record nor a confirmation of the DID", endpoints[0])
	}
	return ProviderConfirmed, nil
}

func fetchable(u *url.URL) bool { return u.Scheme == "https" && u.Hostname() != "" && u.User == nil }

// getJSON reads a small answer into value, as one fetch of a stranger's.
// Only a record can have moved, or be revoked.
func (r *Resolver) getJSON(ctx context.Context, address string, isRecord bool, value any) error {
	location, err := url.Parse(address)
	if err != nil {
		return &Error{address, ErrUnreachable, err}
	}

	var body []byte
	host := strings.ToLower(location.Host)

	failure := r.inLane(ctx, r.strangers, host, address, func(ctx context.Context, _ attempt) (failure *Error) {
		body, failure = r.getSmall(ctx, location, isRecord)
		return failure
	})
	if failure != nil {
		return failure
	}

	text, err := textfile.ReadFrom(bytes.NewReader(body), "it", maxRecordSize)
	if err != nil {
		return &Error{address, ErrRecord, err}
	}
	if err := json.Unmarshal(text, value); err != nil {
		return &Error{address, ErrRecord, err}
	}

	return nil
}

// getSmall returns the body at location, up to one byte more than a record may have.
func (r *Resolver) getSmall(ctx context.Context, location *url.URL, isRecord bool) ([]byte, *Error) {
	address := location.String()
	fail := func(kind, cause error) *Error { return &Error{address, kind, cause} }

	resp, err := r.get(ctx, address)
	for redirects := 0; err == nil && isRecord && redirects < maxRedirects; redirects++ {
		location = movedTo(resp, location)
		if location == nil {
			break
		}

		resp.Body.Close()
		resp, err = r.get(ctx, location.String())
	}
	if err != nil {
		return nil, fail(connectionFault(err), err)
	}
	defer resp.Body.Close()

	if isRecord && resp.StatusCode == http.StatusGone {
		return nil, fail(ErrRevoked, errors.New("HTTP 410"))
	}
	if resp.StatusCode != http.StatusOK {
		return nil, fail(statusFault(resp))
	}

	body, err := io.ReadAll(io.LimitReader(resp.Body, maxRecordSize+1))
	if err := cmp.Or(ctx.Err(), err); err != nil {
		return nil, fail(ErrUnreachable, err)
	}

	return body, nil
}

// movedTo returns where a permanent redirect from location leads, or nil if resp is none that may be followed.
func movedTo(resp *http.Response, location *url.URL) *url.URL {
	permanent := resp.StatusCode == http.StatusMovedPermanently || resp.StatusCode == http.StatusPermanentRedirect
	target := resp.Header.Get("Location")
	if !permanent || target == "" {
		return nil
	}

	next, err := location.Parse(target)
	if err != nil || !fetchable(next) {
		return nil
	}

	return next
}
