package httpcache_test

import (
	"bufio"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/textproto"
	"strings"
	"testing"

	"github.com/didwba/didwba/internal/httpcache"
	"github.com/didwba/didwba/internal/testenv"
)

func headerFromLines(lines string) http.Header {
	reader := textproto.NewReader(bufio.NewReader(strings.NewReader(lines + "\n\n")))

	return http.Header(testenv.Must(reader.ReadMIMEHeader()))
}

func TestOnlyPublicAnswersStayOpenToSharedCaches(t *testing.T) {
	const control = "Cache-Control: "

	for _, test := range []struct{ sent, want string }{
		{"", control + "private"},
		{"Expires: never", control + "private\nExpires: never"},
		{control + "max-age=60", control + "private, max-age=60"},
		{control + "S-MaxAge=60,max-age=5\n" + control + "no-transform", control + "private, max-age=5, no-transform"},
		{control + `private="A, public", max-age=5`, control + "private, max-age=5"},
		{control + `note="a, public, b"`, control + `private, note="a, public, b"`},
		{control + "public, private", control + "private"},
		{control + "public=no", control + "private"},
		{control + "no-store", control + "no-store"},
		{control + "no-store, must-understand", control + "private, no-store, must-understand"},
		{"X-Accel-Expires: 60\nSurrogate-Control: max-age=60\nEdge-Control: max-age=1d", control + "private"},
		{"CDN-Cache-Control: public\nCloudflare-CDN-Cache-Control: max-age=9", control + "private"},
		{"X-Accel-Expires: 0", control + "private\nX-Accel-Expires: 0"},
		{control + "Public, s-maxage=9\nX-Accel-Expires: 9", control + "Public, s-maxage=9\nX-Accel-Expires: 9"},
		{control + "public\nX-Accel-Expires: 9\nAuthentication-Info: a", control + "no-store\nAuthentication-Info: a"},
	} {
		header := headerFromLines(test.sent)
		httpcache.KeepPrivate(header)

		if got, want := fmt.Sprint(header), fmt.Sprint(headerFromLines(test.want)); got != want {
			t.Errorf("%q became %s, want %s", test.sent, got, want)
		}
	}
}

func TestAHandlerIsPrivateHoweverItAnswers(t *testing.T) {
	for name, answer := range map[string]func(http.ResponseWriter){
		"nothing": func(http.ResponseWriter) {},
		"status":  func(w http.ResponseWriter) { w.WriteHeader(http.StatusNotModified) },
		"body":    func(w http.ResponseWriter) { fmt.Fprint(w, "mine") },
		"flush":   func(w http.ResponseWriter) { w.(http.Flusher).Flush() },
		"copy":    func(w http.ResponseWriter) { testenv.Must(w.(io.ReaderFrom).ReadFrom(strings.NewReader("mine"))) },
		"hints": func(w http.ResponseWriter) {
			w.WriteHeader(http.StatusEarlyHints)
			w.Header().Set("Cache-Control", "max-age=60")
		},
	} {
		handler := http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Cache-Control", "max-age=60")
			answer(w)
		})
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			httpcache.ServePrivately(handler, w, r)
		}))

		response := testenv.Must(server.Client().Get(server.URL))
		response.Body.Close()
		server.Close()

		if got := response.Header.Get("Cache-Control"); got != "private, max-age=60" {
			t.Errorf("%s: Cache-Control is %q", name, got)
		}
	}
}
