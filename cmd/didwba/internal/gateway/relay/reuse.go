package relay

import (
	"net/http"
	"strings"
	"time"
)

// IdleTimeout is how long a connection to the next server waits for another request.
//
// A write that meets a connection just as the server closes it is lost, and cannot be sent again.
// So we close first. Keep-Alive announces whole seconds, and servers that announce nothing wait two
// seconds or more, so this is short enough for all. Under load, connections are still reused.
const IdleTimeout = 500 * time.Millisecond

// SendOnce keeps net/http from repeating a write whose connection broke. It does that if it finds
// one of these headers under its canonical name, though the next server may know nothing of them.
func SendOnce(header http.Header) {
	for _, name := range [...]string{"Idempotency-Key", "X-Idempotency-Key"} {
		if values, ok := header[name]; ok {
			delete(header, name)
			header[strings.ToLower(name)] = values
		}
	}
}
