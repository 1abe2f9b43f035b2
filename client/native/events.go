package native

import (
	"bufio"
	"cmp"
	"context"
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
	nativeprotocol "github.com/didwba/didwba/protocol/native"
)

const (
	// idleTimeout is the longest that a stream may be silent. Sites send a heartbeat every 15 seconds.
	idleTimeout = 2 * time.Minute

	eventStreamType = "text/event-stream"
)

var (
	errIdle = fmt.Errorf("the site took longer than %s", idleTimeout)

	// errDone ends the reading of events because the caller has all that it wants. The caller never sees it.
	errDone = errors.New("done")
)

// An outOfSyncError means that the events do not fit the state. Fetching the state afresh mends that.
type outOfSyncError struct{ error }

// outOfSync returns an [outOfSyncError] with a message as from [fmt.Errorf].
func outOfSync(format string, args ...any) error {
	return outOfSyncError{error: fmt.Errorf(format, args...)}
}

// A Change is a new state of the site, and how it came about.
type Change struct {
	nativeprotocol.State
	// Event led to the state. It is nil if events were lost and the state was fetched afresh.
	Event *nativeprotocol.Event `json:"event,omitempty"`
	// Resync says why the state was fetched afresh.
	Resync string `json:"resync,omitempty"`
}

// Follow yields each change after a state, until ctx ends or an error is yielded. It resumes a broken stream.
// If from has no Value, the changes have only a sequence.
func (s *Site) Follow(ctx context.Context, from nativeprotocol.State) iter.Seq2[Change, error] {
	return func(yield func(Change, error) bool) {
		events := follower{site: s, state: from, yield: yield}
		events.run(ctx)
	}
}

// CatchUp is like [Site.Follow], but ends when it has reached the site's present state.
func (s *Site) CatchUp(ctx context.Context, from nativeprotocol.State) iter.Seq2[Change, error] {
	return func(yield func(Change, error) bool) {
		// Only an event counts as progress here, so that heartbeats cannot put off the end for ever.
		ctx, cancel := watchdog.With(ctx, watchdog.DefaultTimeout)
		defer cancel()

		events := follower{site: s, state: from, yield: yield, stopAtPresent: true}
		events.run(ctx)
	}
}

// A follower keeps a state up to date from a site's events, over as many connections as that takes.
type follower struct {
	site          *Site
	state         nativeprotocol.State
	yield         func(Change, error) bool
	stopAtPresent bool

	// present is the sequence that the site announced on the current connection, or -1 before it has.
	present int64
	// failures counts the connections since the stream last showed that it works.
	failures int
}

// run yields the changes, and at last the error that ended them, if there was one.
func (f *follower) run(ctx context.Context) {
	f.state.Scope = cmp.Or(f.state.Scope, nativeprotocol.ScopeAll)

	err := f.readWithRetries(ctx)
	if errors.Is(err, errDone) {
		return
	}

	if cause := context.Cause(ctx); cause != nil {
		err = cause
	}
	f.yield(Change{}, err)
}

// readWithRetries connects again and again, until the caller is done or retrying is of no use.
func (f *follower) readWithRetries(ctx context.Context) error {
	endpoint, err := f.site.endpoint("events", f.site.manifest.Endpoints.Events)
	if err != nil {
		return err
	}
	if f.stopAtPresent {
		endpoint = withParameter(endpoint, "once", "true")
	}

	// retries counts the connections since the state last changed. It sets the wait before the next one.
	for retries := 0; ; retries++ {
		sequenceBefore := f.state.Sequence

		err = f.readConnection(ctx, endpoint)
		if cause, ok := errors.AsType[outOfSyncError](err); ok {
			err = f.resync(ctx, cause)
		}

		refusedForGood := isClientError(refusalOf(err).Status) && !asksForRetry(err)
		if errors.Is(err, errDone) || refusedForGood {
			return err
		}

		if f.state.Sequence != sequenceBefore {
			retries = 0
			f.failures = 0
		}

		f.failures++
		if f.failures >= maxAttempts {
			break
		}

		waited := waitToRetry(ctx, retries, err)
		if !waited {
			break
		}
	}

	return fmt.Errorf("the events stop at %d: %w", f.state.Sequence, err)
}

// resync fetches the state afresh and yields it. To have the stream opened again it returns cause, which
// becomes the final error if a fresh state never helps.
func (f *follower) resync(ctx context.Context, cause outOfSyncError) error {
	state, err := f.site.State(ctx, f.state.Scope)
	if err != nil {
		return err
	}
	f.state = state

	wantsMore := f.yield(Change{State: state, Resync: fmt.Sprintf("%.500s", cause)}, nil)
	if !wantsMore || f.stopAtPresent {
		return errDone
	}

	return cause
}

// readConnection reads the events of one connection. It always returns an error, which says why it ended.
func (f *follower) readConnection(ctx context.Context, endpoint *url.URL) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)

	idleTimer := time.AfterFunc(idleTimeout, func() { cancel(errIdle) })
	defer idleTimer.Stop()

	body, err := f.connect(ctx, endpoint)
	if err != nil {
		return err
	}
	defer body.Close()

	f.present = -1
	stream := idleTimedReader{reader: body, timer: idleTimer}

	for message, err := range sse.Read(stream, &sse.ReadConfig{MaxEventSize: document.MaxSize}) {
		if errors.Is(err, bufio.ErrTooLong) {
			return outOfSync("an event is larger than the limit of %d MiB", document.MaxSize>>20)
		}
		if err != nil {
			return f.disconnected(err)
		}

		if err := f.handle(ctx, message); err != nil {
			return err
		}

		if f.stopAtPresent && f.caughtUp() {
			return errDone
		}
	}

	if f.state.Sequence < f.present {
		return outOfSync("a gap: the events end at %d, and the site is at %d", f.state.Sequence, f.present)
	}

	return f.disconnected(errors.New("the site closed the stream"))
}

// connect opens the stream of the events after the follower's state.
func (f *follower) connect(ctx context.Context, endpoint *url.URL) (io.ReadCloser, error) {
	since := strconv.FormatInt(f.state.Sequence, 10)

	resp, err := f.site.send(ctx, request{
		url:    withParameter(endpoint, "since", since),
		header: http.Header{"Accept": {eventStreamType}, "Last-Event-Id": {since}},
	})
	if err != nil {
		code := refusalOf(err).Code
		if code == nativeprotocol.CodeResyncRequired || code == nativeprotocol.CodeInvalidSequence {
			return nil, outOfSyncError{error: err}
		}

		return nil, err
	}

	mediaType := mediaTypeOf(resp.Header)
	if mediaType != eventStreamType {
		resp.Body.Close()
		return nil, fmt.Errorf("the answer is %.100q, not a stream of events", mediaType)
	}

	return resp.Body, nil
}

// caughtUp reports whether the state has reached the sequence that the site announced.
func (f *follower) caughtUp() bool {
	return f.present >= 0 && f.state.Sequence >= f.present
}

// disconnected returns cause, the reason why a connection ended. If the connection had caught up, the earlier
// failures are forgotten, because proxies cut quiet streams that work.
func (f *follower) disconnected(cause error) error {
	if f.caughtUp() {
		f.failures = 0
	}

	return cause
}

// handle acts on one message of the stream. It ignores messages of unknown types.
func (f *follower) handle(ctx context.Context, message sse.Event) error {
	switch message.Type {
	case nativeprotocol.StreamReady:
		return f.handleReady([]byte(message.Data))
	case nativeprotocol.StreamPatch:
		watchdog.From(ctx).Progress()
		return f.handlePatch([]byte(message.Data))
	}

	return nil
}

func (f *follower) handleReady(data []byte) error {
	var ready nativeprotocol.Ready
	if err := unmarshalObject(data, &ready); err != nil {
		return fmt.Errorf("the stream's first event does not fit the contract: %w", err)
	}

	if ready.CurrentSequence < f.state.Sequence {
		return outOfSync("the site has gone back from %d to %d", f.state.Sequence, ready.CurrentSequence)
	}
	f.present = ready.CurrentSequence

	return nil
}

func (f *follower) handlePatch(data []byte) error {
	var event nativeprotocol.Event
	if err := unmarshalObject(data, &event); err != nil {
		return outOfSync("an event does not fit the contract: %w", err)
	}

	if event.Sequence <= event.BaseSequence {
		return outOfSync("an event does not advance the sequence")
	}
	if event.Sequence <= f.state.Sequence {
		return nil // The site has sent this event before.
	}

	next, err := applyEvent(f.state, &event)
	if err != nil {
		return outOfSyncError{error: err}
	}
	f.state = next

	if !f.yield(Change{State: next, Event: &event}, nil) {
		return errDone
	}

	return nil
}

// An idleTimedReader runs a timer only during each Read. So a heartbeat restarts the idle timeout, and the
// time that the caller spends on a change does not count.
type idleTimedReader struct {
	reader io.Reader
	timer  *time.Timer
}

func (r idleTimedReader) Read(buffer []byte) (int, error) {
	r.timer.Reset(idleTimeout)
	defer r.timer.Stop()

	return r.reader.Read(buffer)
}
