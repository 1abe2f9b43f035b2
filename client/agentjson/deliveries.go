package agentjson

import (
	"crypto/sha256"
	"maps"
	"strconv"
	"sync"
	"time"

	"github.com/didwba/didwba/protocol/agentjson"
)

const (
	// deliveryLifetime is how long a delivery is remembered. It must outlast the site's one retry,
	// which comes after five minutes with a signature that is good for five more.
	deliveryLifetime = time.Hour
	maxDeliveries    = 100_000
	sweepInterval    = time.Minute
)

// A deliveryKey identifies one answer to one message. It is a hash, since the sender chooses how long
// the ids are.
type deliveryKey [sha256.Size]byte

func deliveryKeyOf(callback agentjson.Callback) deliveryKey {
	return sha256.Sum256([]byte(strconv.Quote(callback.MessageID) + callback.ResponseID))
}

// A deliveryLog remembers which answers have been received, so that a replayed callback is dropped.
//
// It is not a cache: evicting a live entry would let a replay through, so a full log takes no new ones.
type deliveryLog struct {
	now func() time.Time

	mu         sync.Mutex
	deliveries map[deliveryKey]delivery
	lastSweep  time.Time
}

type delivery struct {
	at time.Time
	// received is false while the delivery is under way.
	received bool
}

// A deliveryOutcome says what to do with a callback.
type deliveryOutcome int

const (
	// deliveryBegun means that the answer is new. Pass it on, and then call [deliveryLog.end].
	deliveryBegun deliveryOutcome = iota
	// deliveryRepeated means that the answer has been received before.
	deliveryRepeated
	// deliveryDeferred means that the site must try again later. Either the log is full, or another
	// delivery of the same answer is under way and may yet fail.
	deliveryDeferred
)

func newDeliveryLog(now func() time.Time) *deliveryLog {
	return &deliveryLog{now: now, deliveries: map[deliveryKey]delivery{}}
}

// begin records that the delivery of an answer is under way, if the answer is new.
func (l *deliveryLog) begin(key deliveryKey) deliveryOutcome {
	l.mu.Lock()
	defer l.mu.Unlock()

	now := l.now()
	if now.Sub(l.lastSweep) > sweepInterval {
		maps.DeleteFunc(l.deliveries, func(_ deliveryKey, old delivery) bool {
			return now.Sub(old.at) > deliveryLifetime
		})
		l.lastSweep = now
	}

	earlier, isKnown := l.deliveries[key]
	if earlier.received {
		return deliveryRepeated
	}
	if isKnown || len(l.deliveries) >= maxDeliveries {
		return deliveryDeferred
	}

	l.deliveries[key] = delivery{at: now}
	return deliveryBegun
}

// end remembers an answer that was received, and forgets one that was not.
func (l *deliveryLog) end(key deliveryKey, received bool) {
	l.mu.Lock()
	defer l.mu.Unlock()

	if !received {
		delete(l.deliveries, key)
		return
	}
	l.deliveries[key] = delivery{at: l.now(), received: true}
}
