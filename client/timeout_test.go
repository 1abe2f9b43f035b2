package client_test

import (
	"context"
	"errors"
	"io"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/didwba/didwba/client"
	"github.com/didwba/didwba/client/native"
	"github.com/didwba/didwba/internal/testenv"
	nativeprotocol "github.com/didwba/didwba/protocol/native"
)

// A drip answers every request with one piece a second.
type drip struct {
	mediaType, piece string
	pieces           int // or 0 for no end
	// signing is the time that passes before a request goes out.
	signing time.Duration
}

func (d drip) RoundTrip(r *http.Request) (*http.Response, error) {
	time.Sleep(d.signing)

	reader, writer := io.Pipe()
	go func() {
		for sent := 0; d.pieces == 0 || sent < d.pieces; sent++ {
			select {
			case <-r.Context().Done():
				writer.CloseWithError(r.Context().Err())
				return
			case <-time.After(time.Second):
			}

			if _, err := io.WriteString(writer, d.piece); err != nil {
				return
			}
		}

		writer.Close()
	}()

	header := http.Header{"Content-Type": {d.mediaType}}

	return &http.Response{StatusCode: http.StatusOK, Header: header, Body: reader, Request: r}, nil
}

const nativeManifest = `{"protocol": "agent-resource-web",
	"endpoints": {"capabilities": "/list", "actions": "/act", "commits": "/commit", "events": "/events"}}`

func (d drip) call(ctx context.Context, t *testing.T, description string, wait time.Duration) (time.Duration, error) {
	sites := &web{pages: map[string]string{
		"https://a.test/agent-card.json": description,
		"https://a.test/list":            `{"actions": [{"name": "act"}]}`,
	}}
	_, site := discoverWith(t, sites.plain(), &http.Client{Transport: d}, "https://a.test/agent-card.json")

	approve := func(context.Context, client.Consent) error { return nil }
	start := time.Now()
	_, err := site.Agents[0].Actions[0].Call(ctx, client.Call{Approve: approve, Wait: wait})

	return time.Since(start), err
}

func TestDrippingAnswerEnds(t *testing.T) {
	for _, description := range []string{readingAPI, readingManifest, readingInbox, readingCard, nativeManifest} {
		for _, d := range []drip{
			{mediaType: "application/json", piece: " "},
			{mediaType: "application/json", piece: "1,"},
			{mediaType: "text/event-stream", piece: ": heartbeat\n\n"},
		} {
			synctest.Test(t, func(t *testing.T) {
				took, err := d.call(t.Context(), t, description, 15*time.Second)
				if !errors.Is(err, client.ErrTimeout) || took != 45*time.Second {
					t.Errorf("%.30s with %q: %v after %s", description, d.piece, err, took)
				}
			})
		}
	}
}

func TestHonestAnswerMayTakeLong(t *testing.T) {
	const stream = "text/event-stream"

	for name, c := range map[string]struct {
		drip
		wait, deadline time.Duration
		ends           bool
	}{
		"a stream":          {drip: drip{mediaType: stream, piece: "data: word\n\n", pieces: 300}},
		"a download":        {drip: drip{piece: strings.Repeat("x", 8<<10), pieces: 300}},
		"a long wait":       {drip: drip{piece: " ", pieces: 300}, wait: 5 * time.Minute},
		"a long deadline":   {drip: drip{piece: " ", pieces: 300}, deadline: time.Hour},
		"a late approval":   {drip: drip{piece: " ", pieces: 1, signing: 4 * time.Minute}},
		"an endless stream": {drip: drip{mediaType: stream, piece: "data: word\n\n"}, ends: true},
	} {
		synctest.Test(t, func(t *testing.T) {
			ctx := t.Context()
			if c.deadline > 0 {
				var cancel context.CancelFunc
				ctx, cancel = context.WithTimeout(ctx, c.deadline)
				defer cancel()
			}

			took, err := c.call(ctx, t, readingAPI, c.wait)
			if (err != nil) != c.ends || took > 11*time.Minute {
				t.Errorf("%s: %v after %s", name, err, took)
			}
		})
	}
}

func TestNativeSiteEndsItsWaits(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		sites := &web{pages: map[string]string{"https://a.test/m": nativeManifest}}
		c, _ := discoverWith(t, sites.plain(), nil, "https://a.test/m")

		calls := &http.Client{Transport: drip{mediaType: "text/event-stream", piece: ": heartbeat\n\n"}}
		site := testenv.Must(native.OpenWith(t.Context(), c, calls, testenv.Must(client.ParseTarget("https://a.test/m"))))
		start := time.Now()

		_, err := site.Commit(t.Context(), &nativeprotocol.Preview{ID: "p"})
		if _, unclear := errors.AsType[*native.UnclearError](err); !unclear || time.Since(start) != 30*time.Second {
			t.Errorf("a commit: %v after %s", err, time.Since(start))
		}

		for _, err := range site.CatchUp(t.Context(), nativeprotocol.State{}) {
			if !errors.Is(err, client.ErrTimeout) {
				t.Errorf("catching up: %v", err)
			}
		}
	})
}
