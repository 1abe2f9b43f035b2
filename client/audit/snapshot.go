package audit

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/didwba/didwba/internal/document"
	"github.com/didwba/didwba/internal/guard"
	"github.com/didwba/didwba/internal/wire"
	"github.com/didwba/didwba/protocol/a2a"
)

const (
	maxRequests  = 100
	maxBytes     = 64 << 20
	atOnce       = 6
	fetchTimeout = 15 * time.Second
)

// errSkipped marks the audit's own restraint, which is not the site's fault.
var (
	errSkipped  = errors.New("not fetched")
	errPending  = fmt.Errorf("%w yet", errSkipped)
	errEndpoint = fmt.Errorf("%w, since it is an action's endpoint", errSkipped)
	errPrivate  = fmt.Errorf("%w, since its address is not public", errSkipped)
	errBudget   = fmt.Errorf("%w, since the limit is %d requests and %d MiB", errSkipped, maxRequests, maxBytes>>20)
)

// A request is all that can vary in what the audit sends. It has no method and no
// place for a credential.
type request struct{ url, a2aVersion, origin string }

func (r request) compare(other request) int {
	return cmp.Or(strings.Compare(r.url, other.url), strings.Compare(r.a2aVersion, other.a2aVersion), strings.Compare(r.origin, other.origin))
}

func (r request) header() http.Header {
	h := http.Header{}
	for name, value := range map[string]string{
		"User-Agent": "didwba-audit", "Accept": "application/json, application/ld+json, application/yaml;q=0.9, */*;q=0.5",
		"AWAS-Version": "1.1", a2a.VersionHeader: r.a2aVersion, "Origin": r.origin,
	} {
		if value != "" {
			h.Set(name, value)
		}
	}
	return h
}

// An answer has only a body that was asked for: an error's may hold a nonce or the time.
type answer struct {
	status int
	header http.Header
	body   []byte
	err    error
}

// A snapshot is a transport that replays what a site has answered, and notes what
// else its readers want. Only [snapshot.settle] sends anything, between readings. So
// each link is compared with the endpoints of all the documents before it, in every
// protocol, and no race decides what is fetched.
type snapshot struct {
	network   http.RoundTripper
	endpoints endpoints

	answers map[request]answer
	reached map[wire.Origin]bool
	silent  map[wire.Origin]error
	sent    int
	bytes   int

	mu     sync.Mutex
	wanted map[request]*url.URL
}

func newSnapshot(network http.RoundTripper) *snapshot {
	return &snapshot{network: network, endpoints: endpoints{}, answers: map[request]answer{}, reached: map[wire.Origin]bool{}, silent: map[wire.Origin]error{}}
}

func (s *snapshot) RoundTrip(r *http.Request) (*http.Response, error) {
	if r.Method != http.MethodGet {
		return nil, fmt.Errorf("%w, since an audit sends no %s", errSkipped, r.Method)
	}
	address := *r.URL
	address.User, address.Fragment, address.Path = nil, "", cmp.Or(address.Path, "/")
	key := request{address.String(), r.Header.Get(a2a.VersionHeader), r.Header.Get("Origin")}
	a, known := s.answers[key]
	if !known {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.wanted[key] = &address
		return nil, errPending
	}
	if a.err != nil {
		return nil, steady(a.err)
	}
	return &http.Response{StatusCode: a.status, Header: a.header, Body: io.NopCloser(bytes.NewReader(a.body)), Request: r}, nil
}

func (s *snapshot) client() *http.Client {
	return &http.Client{Transport: s}
}

// settle runs read until it wants nothing more.
func (s *snapshot) settle(ctx context.Context, read func()) error {
	for ctx.Err() == nil {
		s.wanted = map[request]*url.URL{}
		if read(); len(s.wanted) == 0 {
			break
		}
		keys := slices.SortedFunc(maps.Keys(s.wanted), request.compare)
		first := slices.MinFunc(keys, func(a, b request) int { return turn(s.wanted[a]) - turn(s.wanted[b]) })
		keys = slices.DeleteFunc(keys, func(key request) bool { return turn(s.wanted[key]) != turn(s.wanted[first]) })
		for batch := range slices.Chunk(keys, atOnce) {
			s.fetchAll(ctx, batch)
		}
	}
	return context.Cause(ctx)
}

// turn puts first what can name an endpoint, and last what is likely to be one.
func turn(u *url.URL) int {
	switch {
	case isConventional(u.Path):
		return 0
	case u.Path != "/":
		return 1
	}
	return 2
}

func (s *snapshot) fetchAll(ctx context.Context, batch []request) {
	answers := make([]answer, len(batch))
	var all sync.WaitGroup
	for i, key := range batch {
		switch origin := wire.OriginOf(s.wanted[key]); {
		case s.endpoints.has(s.wanted[key]):
			answers[i].err = errEndpoint
		case s.sent >= maxRequests || s.bytes >= maxBytes:
			answers[i].err = errBudget
		case s.silent[origin] != nil && !s.reached[origin]:
			answers[i].err = s.silent[origin]
		default:
			s.sent++
			all.Go(func() { answers[i] = s.fetch(ctx, key) })
		}
	}
	all.Wait()
	for i, key := range batch {
		a, origin := answers[i], wire.OriginOf(s.wanted[key])
		s.answers[key], s.bytes = a, s.bytes+len(a.body)
		if a.status != 0 {
			s.reached[origin] = true
		} else if !errors.Is(a.err, errSkipped) {
			s.silent[origin] = cmp.Or(s.silent[origin], a.err)
		}
	}
}

func (s *snapshot) fetch(ctx context.Context, key request) (a answer) {
	ctx, cancel := context.WithTimeout(ctx, fetchTimeout)
	defer cancel()
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, key.url, nil)
	if err != nil {
		return answer{err: err}
	}
	if req.Header = key.header(); req.URL.Path == "/" {
		req.Header.Set("Accept", "text/html, */*;q=0.5")
	}
	resp, err := s.network.RoundTrip(req)
	if err != nil {
		return answer{err: err}
	}
	defer resp.Body.Close()
	if a.status, a.header = resp.StatusCode, resp.Header; a.status == http.StatusOK {
		a.body, a.err = io.ReadAll(io.LimitReader(resp.Body, document.MaxSize+1)) // its readers refuse the last byte
	}
	return a
}

// steady words a failure without the ports and times that differ from run to run.
func steady(err error) error {
	if _, untrusted := errors.AsType[*tls.CertificateVerificationError](err); untrusted {
		return errors.New("its certificate is not trusted")
	}
	switch {
	case errors.Is(err, errSkipped):
		return err
	case errors.Is(err, guard.ErrBlocked):
		return errPrivate
	}
	return errors.New("it gave no whole answer")
}
