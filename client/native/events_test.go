package native_test

import (
	"fmt"
	"iter"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/didwba/didwba/client/native"
	"github.com/didwba/didwba/internal/testenv"
	nativeprotocol "github.com/didwba/didwba/protocol/native"
	"github.com/didwba/didwba/testvectors/shop"
)

func collect(t *testing.T, changes iter.Seq2[native.Change, error]) (all []native.Change) {
	t.Helper()
	for change, err := range changes {
		if err != nil {
			t.Fatal(err)
		}
		all = append(all, change)
	}
	return all
}

func describe(c native.Change) string {
	return strings.TrimSpace(fmt.Sprintf("%d %s %s", c.Sequence, c.Value, c.Resync))
}

func TestCatchUp(t *testing.T) {
	both := []string{`1 {"kettles":2}`, `2 {"kettles":4}`}
	for name, tc := range map[string]struct {
		fault shop.Fault
		times int
		ahead int64
		want  []string
	}{
		"whole":              {want: both},
		"cut":                {shop.CutStream, 2, 0, both},
		"gap":                {shop.SkipEvent, 1, 0, []string{`2 {"kettles":4} a gap: event 2 follows 1, not 0`}},
		"gap at the end":     {shop.SkipEvent, 2, 0, []string{`2 {"kettles":4} a gap: the events end at 0, and the site is at 2`}},
		"too old":            {shop.Forget, 1, 0, []string{`2 {"kettles":4} the site answered HTTP 409: RESYNC_REQUIRED`}},
		"site has gone back": {ahead: 9, want: []string{`2 {"kettles":4} the site answered HTTP 400: INVALID_SEQUENCE`}},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			from := testenv.Must(r.State(t.Context(), "cart"))
			from.Sequence += tc.ahead
			r.add()
			r.add()
			r.Fail(tc.fault, tc.times)
			got := collect(t, r.CatchUp(t.Context(), from))
			if !slices.EqualFunc(got, tc.want, func(c native.Change, want string) bool { return strings.HasPrefix(describe(c), want) }) {
				t.Errorf("got %+v", got)
			}
		})
	}
}

func TestFollowGoesOnAfterCutsAndGaps(t *testing.T) {
	r := newRig(t)
	from := testenv.Must(r.State(t.Context(), "cart"))
	r.add()
	var got []string
	for change, err := range r.Follow(t.Context(), from) {
		if got = append(got, describe(testenv.Must(change, err))); len(got) == 4 {
			break
		}
		switch change.Sequence {
		case 1:
			r.Fail(shop.CutStream, 1)
		case 2:
			r.Fail(shop.SkipEvent, 1)
			r.add()
		}
		r.add()
	}
	if want := []string{`1 {"kettles":2}`, `2 {"kettles":4}`, `4 {"kettles":8} a gap: event 4 follows 3, not 2`, `5 {"kettles":10}`}; !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

func TestFollowGivesUp(t *testing.T) {
	t.Parallel()
	for want, events := range map[string]string{
		"not a stream": "<html>",
		"HTTP 404":     "",
		"a gap":        "event: ready\ndata: {\"current_sequence\": 5}\n\n",
	} {
		t.Run(want, func(t *testing.T) {
			t.Parallel()
			site := testenv.Must(native.Open(t.Context(), http.DefaultClient, serve(t, map[string]string{
				"/agent/manifest.json": manifest, "/v1/events": events, "/v1/state": `{"sequence": 0, "state": {}}`,
			})))
			var last error
			for _, last = range site.Follow(t.Context(), nativeprotocol.State{}) { //nolint:revive // only the end matters
			}
			if last == nil || !strings.Contains(last.Error(), want) {
				t.Error(last)
			}
		})
	}
}
