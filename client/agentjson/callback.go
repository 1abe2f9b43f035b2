package agentjson

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"net/http"
	"strconv"
	"sync"
	"time"

	"github.com/didwba/didwba/internal/document"
)

const (
	maxCallbackSize = 1 << 20
	maxSkew         = 5 * time.Minute
	// A site tries once more after five minutes, and that signature lasts as long again.
	rememberFor   = time.Hour
	maxRemembered = 100_000
)

// A Callback is an answer that a site has delivered.
type Callback struct {
	MessageID   string          `json:"message_id"`
	ResponseID  string          `json:"response_id"`
	Body        string          `json:"body"`
	Data        json.RawMessage `json:"structured_data"`
	RespondedBy string          `json:"responded_by"`
	RespondedAt string          `json:"responded_at"`
}

// CallbackConfig describes the receiver of one site's callbacks. All but Now is required.
type CallbackConfig struct {
	// Token is the site's bearer token, with which any of its holders can sign.
	Token string
	// Sent reports whether the id is that of a message of yours.
	Sent func(messageID string) bool
	// Receive gets each answer once. After an error the site may deliver it again.
	Receive func(context.Context, Callback) error
	// Now defaults to [time.Now].
	Now func() time.Time
}

// NewCallbackHandler returns the handler for a [Sender.CallbackURL]. It takes a
// body of up to 1 MiB, signed within five minutes of now, and drops repeats for an hour.
func NewCallbackHandler(c CallbackConfig) (http.Handler, error) {
	if c.Token == "" || c.Token == "unsigned" {
		return nil, errors.New("agentjson: anyone can sign the callbacks of a site with no token; poll it instead")
	}
	if c.Sent == nil || c.Receive == nil {
		return nil, errors.New("agentjson: Sent and Receive are required")
	}
	if c.Now == nil {
		c.Now = time.Now
	}
	return &receiver{config: c, seen: map[[sha256.Size]byte]delivery{}}, nil
}

type receiver struct {
	config CallbackConfig
	mu     sync.Mutex
	seen   map[[sha256.Size]byte]delivery // hashed, since the sender chooses an id's length
	swept  time.Time
}

type delivery struct {
	at   time.Time
	done bool
}

func (r *receiver) ServeHTTP(w http.ResponseWriter, req *http.Request) {
	if req.Method != http.MethodPost {
		w.Header().Set("Allow", http.MethodPost)
		http.Error(w, "a callback is a POST", http.StatusMethodNotAllowed)
		return
	}
	stamp := req.Header.Get("X-AgentInbox-Timestamp")
	if seconds, err := strconv.ParseInt(stamp, 10, 40); err != nil || r.config.Now().Sub(time.Unix(seconds, 0)).Abs() > maxSkew {
		http.Error(w, "the timestamp is missing, or more than five minutes off", http.StatusUnauthorized)
		return
	}
	body, err := io.ReadAll(http.MaxBytesReader(w, req.Body, maxCallbackSize))
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		http.Error(w, "the body is larger than 1 MiB", http.StatusRequestEntityTooLarge)
		return
	}
	mac := hmac.New(sha256.New, []byte(r.config.Token))
	mac.Write([]byte(stamp + "."))
	mac.Write(body)
	if signature, bad := hex.DecodeString(req.Header.Get("X-AgentInbox-Signature")); err != nil || bad != nil || !hmac.Equal(signature, mac.Sum(nil)) {
		http.Error(w, "the signature is wrong", http.StatusUnauthorized)
		return
	}
	var callback Callback
	switch {
	case document.CheckDepth(body) != nil || json.Unmarshal(body, &callback) != nil || callback.MessageID == "" || callback.ResponseID == "":
		http.Error(w, "the body is not a callback", http.StatusBadRequest)
	case !r.config.Sent(callback.MessageID):
		http.Error(w, "no such message was sent", http.StatusNotFound)
	default:
		w.WriteHeader(r.deliver(req.Context(), callback))
	}
}

func (r *receiver) deliver(ctx context.Context, c Callback) (status int) {
	key := sha256.Sum256([]byte(strconv.Quote(c.MessageID) + c.ResponseID))
	if status = r.claim(key); status != 0 {
		return status
	}
	defer func() { // also after a panic
		r.mu.Lock()
		defer r.mu.Unlock()
		if r.seen[key] = (delivery{r.config.Now(), true}); status != http.StatusNoContent {
			delete(r.seen, key)
		}
	}()
	if r.config.Receive(ctx, c) != nil {
		return http.StatusInternalServerError
	}
	return http.StatusNoContent
}

// claim returns 0 if the answer is the caller's to deliver, or else the status to give.
func (r *receiver) claim(key [sha256.Size]byte) int {
	r.mu.Lock()
	defer r.mu.Unlock()
	now := r.config.Now()
	if now.Sub(r.swept) > time.Minute {
		maps.DeleteFunc(r.seen, func(_ [sha256.Size]byte, d delivery) bool { return now.Sub(d.at) > rememberFor })
		r.swept = now
	}
	switch earlier, repeated := r.seen[key]; {
	case earlier.done:
		return http.StatusNoContent
	case repeated || len(r.seen) >= maxRemembered: // the first delivery may yet fail
		return http.StatusServiceUnavailable
	}
	r.seen[key] = delivery{at: now}
	return 0
}
