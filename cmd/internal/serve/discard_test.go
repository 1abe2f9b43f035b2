package serve

import (
	"io"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"
)

func TestRefusedClientCannotDripItsBodyForEver(t *testing.T) {
	both(t, Config{}, func(t *testing.T, r *rig) {
		r.stallTimeout = shortStall
		r.start(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusUnauthorized) })

		conn := r.send("POST / HTTP/1.1\r\nHost: a\r\nContent-Length: 200000\r\n\r\n")
		go func() {
			for {
				time.Sleep(shortStall / 10)
				if _, err := io.WriteString(conn, "."); err != nil {
					return
				}
			}
		}()

		if got, err := io.ReadAll(conn); os.IsTimeout(err) || !strings.HasPrefix(string(got), "HTTP/1.1 401") {
			t.Errorf("%q, %v", got, err)
		}
	})
}
