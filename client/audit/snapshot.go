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

	"github.com/didwba/didwba/client"
	"github.com/didwba/didwba/internal/crossorigin"
	"github.com/didwba/didwba/internal/document"
	"github.com/didwba/didwba/internal/wire"
	"github.com/didwba/didwba/protocol/a2a"
)

// The limits of one survey.
const (
	maxRequests   = 100
	maxBytes      = 64 << 20
	maxConcurrent = 6
	fetchTimeout  = 15 * time.Second
)

// errSkipped is wrapped by the error for a request that the audit chose not to send, which is
// not the site's fault. In a discovery it becomes a problem with [client.ProblemSkipped].
var errSkipped = client.WithCode(client.ProblemSkipped, errors.New("not fetched"))

// The reasons to skip a request.
var (
	errPending  = fmt.Errorf("%w yet", errSkipped)
	errEndpoint = fmt.Errorf("%w, since it is an action's endpoint", errSkipped)
	errPrivate  = fmt.Errorf("%w, since its address is not public", errSkipped)
	errBudget   = fmt.Errorf("%w, since the limit is %d requests and %d MiB", errSkipped, maxRequests, maxBytes>>20)
)

// A request is all that can vary in what the audit sends. It has no method, and no place for
// a credential.
type request struct {
	url string
	// a2aVersion and origin are the values of the headers A2A-Version and Origin, or empty.
	a2aVersion string
	origin     string
}

func (r request) compare(other request) int {
	return cmp.Or(
		strings.Compare(r.url, other.url),
		strings.Compare(r.a2aVersion, other.a2aVersion),
		strings.Compare(r.origin, other.origin),
	)
}

func (r request) header() http.Header {
	header := http.Header{}
	header.Set("User-Agent", "didwba-audit")
	header.Set("Accept", "application/json, application/ld+json, application/yaml;q=0.9, */*;q=0.5")
	header.Set("AWAS-Version", "1.1")

	if r.a2aVersion != "" {
		header.Set(a2a.VersionHeader, r.a2aVersion)
	}
	if r.origin != "" {
		header.Set("Origin", r.origin)
	}

	return header
}

// An answer is a recorded response, or the failure to get one. Only a 200 has its body, since
// the body of an error may hold a nonce or the time.
type answer struct {
	status int
	header http.Header
	body   []byte
	err    error
}

// A snapshot is a transport that replays what a site has answered, and notes what else its
// readers ask for. Only [snapshot.settle] sends anything, and it does so between two readings.
// Each link is thus compared with the endpoints of all the documents before it, in every
// protocol, and no race decides what is fetched.
type snapshot struct {
	network   http.RoundTripper
	endpoints endpoints

	answers map[request]answer
	// reached has the origins that have responded, and failures has each origin's first failure to respond.
	reached  map[wire.Origin]bool
	failures map[wire.Origin]error

	requestsSent  int
	bytesReceived int

	// mu guards wanted, which has the requests of the current reading that have no answer yet.
	mu     sync.Mutex
	wanted map[request]*url.URL
}

func newSnapshot(network http.RoundTripper) *snapshot {
	return &snapshot{
		network:   network,
		endpoints: endpoints{},
		answers:   map[request]answer{},
		reached:   map[wire.Origin]bool{},
		failures:  map[wire.Origin]error{},
	}
}

func (s *snapshot) client() *http.Client {
	return &http.Client{Transport: s}
}

// requests returns the requests that have an answer, in a fixed order.
func (s *snapshot) requests() []request {
	return slices.SortedFunc(maps.Keys(s.answers), request.compare)
}

// RoundTrip replays the answer to a request. If there is none yet, it notes the request and fails.
func (s *snapshot) RoundTrip(r *http.Request) (*http.Response, error) {
	if r.Method != http.MethodGet {
		return nil, fmt.Errorf("%w, since an audit sends no %s", errSkipped, r.Method)
	}

	address := *r.URL
	address.User = nil
	address.Fragment = ""
	if address.Path == "" {
		address.Path = "/"
	}

	key := request{url: address.String(), a2aVersion: r.Header.Get(a2a.VersionHeader), origin: r.Header.Get("Origin")}

	recorded, known := s.answers[key]
	if !known {
		s.want(key, &address)
		return nil, errPending
	}
	if recorded.err != nil {
		return nil, repeatable(recorded.err)
	}

	return &http.Response{
		StatusCode: recorded.status,
		Header:     recorded.header,
		Body:       io.NopCloser(bytes.NewReader(recorded.body)),
		Request:    r,
	}, nil
}

func (s *snapshot) want(key request, address *url.URL) {
	s.mu.Lock()
	defer s.mu.Unlock()

	s.wanted[key] = address
}

// repeatable words a failure without the ports and times that differ from run to run.
func repeatable(err error) error {
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return errors.New("its certificate is not trusted")
	}

	switch {
	case errors.Is(err, errSkipped):
		return err
	case errors.Is(err, client.ErrBlocked):
		return errPrivate
	default:
		return errors.New("it gave no whole answer")
	}
}

// settle runs read, fetches what it asked for, and runs it again, until it asks for nothing new.
func (s *snapshot) settle(ctx context.Context, read func()) error {
	for ctx.Err() == nil {
		s.wanted = map[request]*url.URL{}

		read()
		if len(s.wanted) == 0 {
			break
		}

		for batch := range slices.Chunk(s.wantedFirst(), maxConcurrent) {
			s.fetchAll(ctx, batch)
		}
	}

	return context.Cause(ctx)
}

// wantedFirst returns the wanted requests of the earliest stage, in a fixed order.
func (s *snapshot) wantedFirst() []request {
	earliest := stageHomePage
	for _, address := range s.wanted {
		earliest = min(earliest, stageOf(address))
	}

	wanted := slices.SortedFunc(maps.Keys(s.wanted), request.compare)

	return filter(wanted, func(key request) bool { return stageOf(s.wanted[key]) == earliest })
}

// A stage orders the fetches. What can name an endpoint comes first, and what is likely to be an
// endpoint comes last.
type stage int

const (
	stageReservedPaths stage = iota
	stageLinks
	stageHomePage
)

func stageOf(address *url.URL) stage {
	switch {
	case isReserved(address.Path):
		return stageReservedPaths
	case address.Path == homePath:
		return stageHomePage
	default:
		return stageLinks
	}
}

// fetchAll sends a batch of requests at once, and records their answers.
func (s *snapshot) fetchAll(ctx context.Context, batch []request) {
	answers := make([]answer, len(batch))

	var fetching sync.WaitGroup
	for i, key := range batch {
		if err := s.maySend(s.wanted[key]); err != nil {
			answers[i] = answer{err: err}
			continue
		}

		s.requestsSent++
		fetching.Go(func() { answers[i] = s.fetch(ctx, key) })
	}
	fetching.Wait()

	for i, key := range batch {
		s.record(key, answers[i])
	}
}

// maySend returns the reason not to request an address, or nil.
func (s *snapshot) maySend(address *url.URL) error {
	origin := wire.OriginOf(address)

	switch {
	case s.endpoints.has(address):
		return errEndpoint
	case s.requestsSent >= maxRequests || s.bytesReceived >= maxBytes:
		return errBudget
	case s.failures[origin] != nil && !s.reached[origin]:
		return s.failures[origin]
	}

	return nil
}

func (s *snapshot) record(key request, received answer) {
	s.answers[key] = received
	s.bytesReceived += len(received.body)

	origin := wire.OriginOf(s.wanted[key])
	if received.status != 0 {
		s.reached[origin] = true
		return
	}

	if !errors.Is(received.err, errSkipped) && s.failures[origin] == nil {
		s.failures[origin] = received.err
	}
}

// fetch sends one request. A redirect is recorded as it is: the reader follows it, so that its
// address is judged like any other.
func (s *snapshot) fetch(ctx context.Context, key request) answer {
	ctx, cancel := context.WithTimeout(ctx, fetchTimeout)
	defer cancel()

	req, err := http.NewRequestWithContext(ctx, http.MethodGet, key.url, nil)
	if err != nil {
		return answer{err: err}
	}

	req.Header = key.header()
	if req.URL.Path == homePath {
		req.Header.Set("Accept", "text/html, */*;q=0.5")
	}

	resp, err := crossorigin.FollowNone(s.network, req)
	if err != nil {
		return answer{err: err}
	}
	defer resp.Body.Close()

	received := answer{status: resp.StatusCode, header: resp.Header}
	if resp.StatusCode == http.StatusOK {
		// One byte past the limit lets a reader see that the document is too large.
		received.body, received.err = io.ReadAll(io.LimitReader(resp.Body, document.MaxSize+1))
	}

	return received
}
