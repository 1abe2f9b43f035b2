package resolver

import (
	"context"
	"errors"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/didwba/didwba/did"
)

// at makes a call at a time since the start, and checks its error and whether
// it fetched.
func (s *site) at(t *testing.T, elapsed time.Duration, call func(context.Context, did.DID) (*did.Document, error), fetches int32, want error) {
	t.Helper()
	s.elapsed.Store(int64(elapsed))
	doc, err := call(t.Context(), s.doc.ID())
	s.mu.Lock()
	f := s.flights[s.doc.ID()]
	s.mu.Unlock()
	if f != nil {
		<-f.done // on a busy machine, a call may stop waiting first
	}
	if n := s.fetches.Swap(0); n != fetches || !errors.Is(err, want) || (doc == nil) != (want != nil) {
		t.Fatalf("at %s: %d fetches and %v, want %d and %v", elapsed, n, err, fetches, want)
	}
}

func TestLifetime(t *testing.T) {
	for header, seconds := range map[string]time.Duration{
		"Server: any":                                        60,
		"Cache-Control: public":                              60,
		"Cache-Control: max-age=120":                         120,
		`Cache-Control: Public , MAX-AGE="30"`:               30,
		"Cache-Control: max-age=0":                           5,
		"Cache-Control: max-age=-1":                          5,
		"Cache-Control: max-age=soon":                        5,
		"Cache-Control: max-age=86400":                       300,
		"Cache-Control: max-age=99999999999999999999":        300,
		"Cache-Control: no-store":                            5,
		"Cache-Control: max-age=99\nCache-Control: no-cache": 5,
		"Cache-Control: max-age=100\nAge: 70":                30,
		"Cache-Control: max-age=100\nAge: 700":               5,
	} {
		t.Run(header, func(t *testing.T) {
			s := newSite(t)
			s.handler.Store(text(s.doc.JSON(), strings.Split(header, "\n")...))
			s.at(t, 0, s.Resolve, 1, nil)
			s.at(t, seconds*time.Second-1, s.Resolve, 0, nil)
			s.at(t, seconds*time.Second, s.Resolve, 1, nil)
		})
	}
}

func TestLastGoodCopyServesFiveMinutesMore(t *testing.T) {
	s := newSite(t)
	s.at(t, 0, s.Resolve, 1, nil)
	s.handler.Store(status(503))
	s.at(t, time.Minute, s.Resolve, 1, nil)
	s.at(t, time.Minute+4*time.Second, s.Resolve, 0, nil)
	s.at(t, 6*time.Minute-1, s.Resolve, 1, nil) // failed tries do not extend it
	s.at(t, 6*time.Minute, s.Resolve, 0, ErrUnreachable)
	s.handler.Store(text(s.doc.JSON()))
	s.at(t, 6*time.Minute+5*time.Second, s.Resolve, 1, nil)
}

func TestHostsWordEndsTheCopyAtOnce(t *testing.T) {
	for _, tc := range []struct {
		handler http.HandlerFunc
		want    error
	}{
		{status(404), ErrNotFound},
		{status(410), ErrNotFound},
		{status(302), ErrRedirect},
		{text([]byte("{")), ErrMalformed},
		{text(document("agents.test/bob").JSON()), ErrWrongID},
	} {
		s := newSite(t)
		s.at(t, 0, s.Resolve, 1, nil)
		s.handler.Store(tc.handler)
		s.at(t, time.Second, s.Refresh, 1, tc.want)
		s.at(t, time.Second, s.Resolve, 0, tc.want) // remembered briefly
		s.handler.Store(status(503))
		s.at(t, 2*time.Second, s.Resolve, 1, ErrUnreachable) // an outage revives nothing
	}
}

func TestRefreshLimit(t *testing.T) {
	s := newSite(t)
	s.at(t, 0, s.Resolve, 1, nil)
	s.at(t, 0, s.Refresh, 1, nil) // an ordinary fetch does not count
	s.at(t, 5*time.Second-1, s.Refresh, 0, nil)
	s.at(t, 5*time.Second, s.Refresh, 1, nil)

	s.handler.Store(status(503))
	s.at(t, 10*time.Second, s.Refresh, 1, nil)
	s.at(t, 14*time.Second, s.Refresh, 0, nil) // a failed one counts
	s.at(t, time.Minute, s.Resolve, 0, nil)    // and leaves the copy fresh
}
