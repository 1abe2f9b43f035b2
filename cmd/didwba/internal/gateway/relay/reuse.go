package relay

import (
	"net/http"
	"strings"
	"time"
)

// IdleTimeout is how long a connection to the next server waits for another request.
//
// A request is lost if it is sent just as the server closes the connection, and one that changes
// something cannot be sent again. This side must therefore close first. Keep-Alive announces whole
// seconds, and servers that announce nothing wait two seconds or more, so this timeout is short
// enough for all of them. Under load, connections are still reused.
const IdleTimeout = 500 * time.Millisecond

// SendOnce keeps net/http from repeating a request such as a POST after its connection broke.
//
// net/http repeats a request that has an idempotency key, though the next server may ignore the
// key. It looks only for the canonical header names, so SendOnce moves the keys to lower case.
func SendOnce(header http.Header) {
	for _, name := range [...]string{"Idempotency-Key", "X-Idempotency-Key"} {
		if values, ok := header[name]; ok {
			delete(header, name)
			header[strings.ToLower(name)] = values
		}
	}
}
