package native

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"github.com/tmaxmax/go-sse"

	"github.com/didwba/didwba/internal/document"
	"github.com/didwba/didwba/internal/watchdog"
)

// An Event is one step of the site's state.
type Event struct {
	BaseSequence int64  `json:"base_sequence"`
	Sequence     int64  `json:"sequence"`
	Type         string `json:"type"`
	// Patch is of the whole state, whatever the scope.
	Patch      json.RawMessage `json:"patch"`
	ReceiptID  string          `json:"caused_by_receipt,omitempty"`
	OccurredAt time.Time       `json:"occurred_at,omitzero"`
}

// A Change is a new state, with the Event that led to it. With none, events were
// lost, the state was fetched afresh, and Resync says why.
type Change struct {
	State
	Event  *Event `json:"event,omitempty"`
	Resync string `json:"resync,omitempty"`
}

// Follow yields each change after a state, until ctx ends or an error is yielded. It
// resumes a broken stream. If from has no Value, only the sequence is kept up.
func (s *Site) Follow(ctx context.Context, from State) iter.Seq2[Change, error] {
	return s.changes(ctx, from, false)
}

// CatchUp is [Site.Follow] as far as the present.
func (s *Site) CatchUp(ctx context.Context, from State) iter.Seq2[Change, error] {
	return s.changes(ctx, from, true)
}

func (s *Site) changes(ctx context.Context, from State, once bool) iter.Seq2[Change, error] {
	from.Scope = cmp.Or(from.Scope, wholeScope)
	return func(yield func(Change, error) bool) {
		ctx := ctx

		// Catching up has an end, which heartbeats must not put off.
		if once {
			var cancel context.CancelFunc
			ctx, cancel = watchdog.With(ctx, watchdog.DefaultTimeout)
			defer cancel()
		}

		f := follower{site: s, state: from, once: once, yield: yield}
		if err := f.run(ctx); !errors.Is(err, errDone) {
			yield(Change{}, cmp.Or(context.Cause(ctx), err))
		}
	}
}

// errDone means that the caller has all that it wants.
var errDone = errors.New("done")

// outOfStep is a fault that a new baseline mends.
type outOfStep struct{ error }

type follower struct {
	site  *Site
	state State
	once  bool
	yield func(Change, error) bool
	// failures counts the tries since the stream last showed that it works.
	failures int
}

func (f *follower) run(ctx context.Context) error {
	u, err := f.site.endpoint("events", f.site.manifest.Endpoints.Events)
	if err != nil {
		return err
	}
	if f.once {
		u = with(u, "once", "true")
	}
	for idle := 0; ; idle++ {
		before := f.state.Sequence
		err := f.stream(ctx, u)
		if lost, ok := errors.AsType[outOfStep](err); ok {
			err = f.resync(ctx, lost)
		}
		if errors.Is(err, errDone) || refusalOf(err).Status/100 == 4 && !busy(err) {
			return err
		}
		if f.state.Sequence != before {
			idle, f.failures = 0, 0
		}
		if f.failures++; f.failures >= attempts || !pause(ctx, idle, err) {
			return fmt.Errorf("the events stop at %d: %w", f.state.Sequence, err)
		}
	}
}

// resync returns its cause once the state is fresh, for the case that this never helps.
func (f *follower) resync(ctx context.Context, cause outOfStep) error {
	state, err := f.site.State(ctx, f.state.Scope)
	if err != nil {
		return err
	}
	if f.state = state; !f.yield(Change{State: state, Resync: fmt.Sprintf("%.500s", cause)}, nil) || f.once {
		return errDone
	}
	return cause
}

// stream reads one connection, and says why that ended.
func (f *follower) stream(ctx context.Context, u *url.URL) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	silence := time.AfterFunc(maxSilence, func() { cancel(errSlow) })
	defer silence.Stop()
	since := strconv.FormatInt(f.state.Sequence, 10)
	resp, err := f.site.send(ctx, request{url: with(u, "since", since), header: http.Header{"Accept": {"text/event-stream"}, "Last-Event-Id": {since}}})
	if code := refusalOf(err).Code; code == "RESYNC_REQUIRED" || code == "INVALID_SEQUENCE" {
		return outOfStep{err}
	} else if err != nil {
		return err
	}
	defer resp.Body.Close()
	if got := mediaTypeOf(resp.Header); got != "text/event-stream" {
		return fmt.Errorf("the answer is %.100q, not a stream of events", got)
	}

	present := int64(-1)
	for message, err := range sse.Read(watched{resp.Body, silence}, &sse.ReadConfig{MaxEventSize: document.MaxSize}) {
		switch {
		case errors.Is(err, bufio.ErrTooLong):
			return outOfStep{fmt.Errorf("an event is larger than the limit of %d MiB", document.MaxSize>>20)}
		case err != nil:
			return f.ended(present, err)
		case message.Type == "ready":
			present, err = f.ready(message.Data)
		case message.Type == "patch":
			watchdog.From(ctx).Progress()
			err = f.patch(message.Data)
		}
		if err != nil {
			return err
		}
		if f.once && present >= 0 && f.state.Sequence >= present {
			return errDone
		}
	}
	if f.state.Sequence < present {
		return outOfStep{fmt.Errorf("a gap: the events end at %d, and the site is at %d", f.state.Sequence, present)}
	}
	return f.ended(present, errors.New("the site closed the stream"))
}

// ended forgives the end of a stream that had caught up: proxies cut quiet ones.
func (f *follower) ended(present int64, err error) error {
	if present >= 0 && f.state.Sequence >= present {
		f.failures = 0
	}
	return err
}

func (f *follower) ready(data string) (present int64, _ error) {
	var ready struct {
		Sequence int64 `json:"current_sequence"`
	}
	if err := unmarshal([]byte(data), &ready); err != nil {
		return 0, fmt.Errorf("the stream's first event does not fit the contract: %w", err)
	}
	if ready.Sequence < f.state.Sequence {
		return 0, outOfStep{fmt.Errorf("the site has gone back from %d to %d", f.state.Sequence, ready.Sequence)}
	}
	return ready.Sequence, nil
}

func (f *follower) patch(data string) error {
	var event Event
	if err := unmarshal([]byte(data), &event); err != nil {
		return outOfStep{fmt.Errorf("an event does not fit the contract: %w", err)}
	}
	if event.Sequence <= event.BaseSequence {
		return outOfStep{errors.New("an event does not advance the sequence")}
	}
	if event.Sequence <= f.state.Sequence {
		return nil // sent twice
	}
	next, err := f.state.after(&event)
	if err != nil {
		return outOfStep{err}
	}
	if f.state = next; !f.yield(Change{State: next, Event: &event}, nil) {
		return errDone
	}
	return nil
}

// watched times each read, so that a heartbeat counts and a slow caller does not.
type watched struct {
	io.Reader
	silence *time.Timer
}

func (w watched) Read(p []byte) (int, error) {
	w.silence.Reset(maxSilence)
	defer w.silence.Stop()
	return w.Reader.Read(p)
}
