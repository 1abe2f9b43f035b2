package serve

import (
	"bufio"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/didwba/didwba/internal/testenv"
)

const shortStall = 500 * time.Millisecond

func TestStalledClientsAreDropped(t *testing.T) {
	both(t, Config{}, func(t *testing.T, r *rig) {
		r.stallTimeout, r.http.ReadHeaderTimeout, r.http.IdleTimeout = shortStall, 4*shortStall, shortStall
		r.start(func(w http.ResponseWriter, req *http.Request) {
			switch req.URL.Path {
			case "/read":
				if _, err := io.ReadAll(req.Body); os.IsTimeout(err) {
					w.WriteHeader(http.StatusRequestTimeout)
				}
			case "/close":
				req.Body.Close()
			case "/flush":
				w.(http.Flusher).Flush()
			case "/abandon": // as a reverse proxy does when its upstream answers early
				go func() { _, _ = io.ReadAll(req.Body) }()
				time.Sleep(shortStall / 5)
			}
		})
		const half = " HTTP/1.1\r\nHost: a\r\nContent-Length: 9\r\n\r\nhalf"
		with := func(header string) string { return strings.Replace(half, "Host", header+"\r\nHost", 1) }
		cases := map[string]string{
			get:                    "HTTP/1.1 200", // idle
			"GET / HTTP/1.1\r\nHo": "",
			"POST /read" + half:    "HTTP/1.1 408",
			"POST /ignore" + half:  "HTTP/1.1 200",
			"POST /close" + half:   "HTTP/1.1 200",
			"POST /flush" + half:   "HTTP/1.1 200",
			"OPTIONS *" + half:     "HTTP/1.1 200",
			get + "POST /" + half:  "HTTP/1.1 200",

			"POST /abandon" + with("Connection: close"): "HTTP/1.1 200",
			"POST /" + with("Expect: 100-continue"):     "HTTP/1.1 200",
			"POST /" + with("Expect: other"):            "HTTP/1.1 417",

			"POST /read HTTP/1.1\r\nHost: a\r\nTransfer-Encoding: chunked\r\n\r\n1\r\na\r\n": "HTTP/1.1 408",
		}
		conns := map[string]io.Reader{}
		for request := range cases {
			conns[request] = r.send(request)
		}
		for request, want := range cases {
			if got, err := io.ReadAll(conns[request]); os.IsTimeout(err) || !strings.HasPrefix(string(got), want) {
				t.Errorf("%q: %q, %v", request, got, err)
			}
		}
	})
}

func TestStalledHTTP2Body(t *testing.T) {
	t.Parallel()
	r := listenTLS(t, Config{})
	r.stallTimeout = shortStall
	r.start(func(w http.ResponseWriter, req *http.Request) {
		_, err := io.ReadAll(req.Body)
		fmt.Fprint(w, req.Proto, " ", err)
	})
	body, rest := io.Pipe()
	defer rest.Close()
	if got, err := r.post("localhost", body); got != "HTTP/2.0 i/o timeout" {
		t.Errorf("%q, %v", got, err)
	}
}

// A drip is a body of so many bytes, which come well within the limit on silence.
type drip int

func (d *drip) Read(p []byte) (int, error) {
	if *d == 0 {
		return 0, io.EOF
	}
	*d--
	time.Sleep(shortStall / 20)
	return copy(p, "."), nil
}

func TestSlowUploadsAndStreamsAreNotCut(t *testing.T) {
	both(t, Config{}, func(t *testing.T, r *rig) {
		r.stallTimeout = shortStall
		r.start(func(w http.ResponseWriter, req *http.Request) {
			switch req.URL.Path {
			case "/socket":
				echo(w, req)
				return
			case "/late":
				time.Sleep(2 * shortStall)
			case "/":
				body, _ := io.ReadAll(req.Body)
				fmt.Fprint(w, len(body))
			}
			w.(http.Flusher).Flush()
			time.Sleep(2 * shortStall)
			fmt.Fprint(w, req.Context().Err())
		})
		socket := r.send("GET /socket HTTP/1.1\r\nHost: a\r\n\r\n")
		wantEcho(t, socket)
		whole := " HTTP/1.1\r\nHost: a\r\nContent-Length: 9000\r\n\r\n" + strings.Repeat(".", 9000)
		streams := []io.Reader{r.send(get), r.send("POST /" + whole), r.send("POST /unread" + whole), r.send("POST /late" + whole)}

		if got, err := r.post("localhost", new(drip(30))); got != "30<nil>" {
			t.Errorf("the upload: %q, %v", got, err)
		}
		for i, stream := range streams {
			resp := testenv.Must(http.ReadResponse(bufio.NewReader(stream), nil))
			if got, err := io.ReadAll(resp.Body); err != nil || resp.Close || !strings.HasSuffix(string(got), "<nil>") {
				t.Errorf("stream %d: %q, %v", i, got, err)
			}
		}
		wantEcho(t, socket)
	})
}

func TestHeaderBound(t *testing.T) {
	r := listen(t, Config{}).start(proto)
	for size, want := range map[int]int{63 << 10: http.StatusOK, 70 << 10: http.StatusRequestHeaderFieldsTooLarge} {
		conn := r.send("GET / HTTP/1.1\r\nHost: a\r\nX: " + strings.Repeat("x", size) + "\r\n\r\n")
		if got := testenv.Must(http.ReadResponse(bufio.NewReader(conn), nil)).StatusCode; got != want {
			t.Errorf("%d bytes: %d", size, got)
		}
	}
}
