package native_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"net/http"
	"strings"
	"testing"

	"github.com/didwba/didwba/client"
	"github.com/didwba/didwba/client/native"
	"github.com/didwba/didwba/internal/testenv"
	nativeprotocol "github.com/didwba/didwba/protocol/native"
	"github.com/didwba/didwba/testvectors/shop"
)

func TestContentIsChecked(t *testing.T) {
	r := newRig(t)
	media := testenv.Must(r.Media(t.Context(), "media:kettle/front"))
	for _, tc := range []struct {
		region string
		fault  shop.Fault
		want   []byte
	}{
		{"", "", shop.Picture(8, 8)},
		{"lid", "", shop.Picture(4, 2)},
		{"xywh=pixel:1, 1, 3, 5", "", shop.Picture(3, 5)},
		{"", shop.WrongImage, nil},
		{"", shop.WrongRegion, nil},
		{"lid", shop.WrongRegion, nil},
	} {
		r.Fail(tc.fault, 1)
		file, err := r.Content(t.Context(), media, tc.region)
		if tc.want == nil && (file != nil || !errors.Is(err, native.ErrHash)) || tc.want != nil && (err != nil || !bytes.Equal(file.Content, tc.want)) {
			t.Errorf("region %q with fault %q: %v, %v", tc.region, tc.fault, file, err)
		}
	}
}

func TestContentWithNoHashIsRefused(t *testing.T) {
	t.Parallel()
	site := testenv.Must(native.Open(t.Context(), http.DefaultClient, serve(t, map[string]string{
		"/agent/manifest.json": manifest, "/v1/media/m": `{"source": {}}`, "/v1/media/m/content": "pixels",
	})))
	if _, err := site.Content(t.Context(), testenv.Must(site.Media(t.Context(), "m")), ""); !errors.Is(err, native.ErrHash) {
		t.Error(err)
	}
}

func TestReads(t *testing.T) {
	r, ctx := newRig(t), t.Context()
	chart := testenv.Must(r.Media(ctx, "media:sales"))
	for want, got := range map[string]string{
		`"data":[3,5]`:     string(testenv.Must(r.Data(ctx, chart))),
		"for tea":          string(testenv.Must(r.Ask(ctx, "tea")).Items[0]),
		"# Kettle":         testenv.Must(r.Get(ctx, "products/kettle", "text/markdown")).Text,
		`"product:kettle"`: string(testenv.Must(r.Get(ctx, r.URL+"/products/kettle", "application/agent+json")).Data),
		"cart is empty":    testenv.Must(r.Capabilities(ctx)).Actions[1].UnavailableReason,
	} {
		if !strings.Contains(got, want) {
			t.Errorf("got %s, want %s in it", got, want)
		}
	}
	failure := func(_ any, err error) error { return err }
	for name, tc := range map[string]struct{ got, want error }{
		"an id that climbs":  {failure(r.Receipt(ctx, "..")), client.ErrArguments},
		"another origin":     {failure(r.Get(ctx, serve(t, nil), "text/html")), client.ErrArguments},
		"another type":       {failure(r.Get(ctx, "/products/kettle", "application/ld+json")), client.ErrUnavailable},
		"a chart's pixels":   {failure(r.Content(ctx, chart, "")), client.ErrArguments},
		"too high a limit":   {failure(r.Query(ctx, nativeprotocol.Query{Limit: 101})), client.ErrArguments},
		"too large a filter": {failure(r.Query(ctx, nativeprotocol.Query{Filter: client.Arguments{"text": json.RawMessage(strings.Repeat("1", 64<<10))}})), client.ErrArguments},
	} {
		if !errors.Is(tc.got, tc.want) {
			t.Errorf("%s: %v", name, tc.got)
		}
	}
	if refusal, ok := errors.AsType[*client.Error](failure(r.Ask(ctx, ""))); !ok || refusal.Code != "INVALID_QUERY" {
		t.Errorf("a failure with HTTP 200 gave %v", refusal)
	}
}
