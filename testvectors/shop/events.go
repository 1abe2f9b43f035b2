package shop

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strconv"

	"github.com/didwba/didwba/internal/testenv"
)

func (s *Shop) state(r *http.Request) (int, object) {
	whole := object{
		"cart":   object{"kettles": s.cart},
		"orders": object{"count": s.orders},
	}

	scope := r.URL.Query().Get("scope")

	state := whole[scope]
	if scope == "all" {
		state = whole
	}

	if state == nil {
		return refuse(http.StatusBadRequest, "INVALID_SCOPE")
	}

	return http.StatusOK, object{"sequence": len(s.events), "scope": scope, "state": state}
}

// announce adds the event of a write, and wakes the open streams.
func (s *Shop) announce(write *preview, receiptID string) {
	s.events = append(s.events, object{
		"base_sequence":     write.baseSequence,
		"sequence":          write.baseSequence + 1,
		"type":              write.action,
		"patch":             write.patch,
		"caused_by_receipt": receiptID,
	})

	close(s.changed)
	s.changed = make(chan struct{})
}

// stream sends the events after a sequence number, and then each new one.
func (s *Shop) stream(w http.ResponseWriter, r *http.Request) {
	sent, _ := strconv.Atoi(r.URL.Query().Get("since")) // the default is 0

	s.mu.Lock()
	current := len(s.events)
	forgotten := s.fails(Forget)
	s.mu.Unlock()

	if forgotten {
		http.Error(w, `{"error": {"code": "RESYNC_REQUIRED"}}`, http.StatusConflict)

		return
	}

	if sent > current {
		http.Error(w, `{"error": {"code": "INVALID_SEQUENCE"}}`, http.StatusBadRequest)

		return
	}

	w.Header().Set("Content-Type", "text/event-stream")
	fmt.Fprintf(w, ": hello\n\nevent: ready\ndata: {\"current_sequence\": %d}\n\n", current)

	for {
		changed, cut := s.sendBacklog(w, &sent)

		err := http.NewResponseController(w).Flush()
		if err != nil || cut || r.URL.Query().Has("once") {
			return
		}

		select {
		case <-changed:
		case <-r.Context().Done():
			return
		}
	}
}

// sendBacklog writes the events that a stream has not had yet, and adds their number to sent.
// It returns a channel that closes at the next event, or reports that a fault has cut the stream.
func (s *Shop) sendBacklog(w http.ResponseWriter, sent *int) (changed <-chan struct{}, cut bool) {
	s.mu.Lock()
	defer s.mu.Unlock()

	for _, event := range s.events[*sent:] {
		*sent++

		if !s.fails(SkipEvent) {
			fmt.Fprintf(w, "id: %d\nevent: patch\ndata: %s\n\n", *sent, testenv.Must(json.Marshal(event)))
		}

		if s.fails(CutStream) {
			fmt.Fprint(w, "event: patch\ndata: {\"base_seq")

			return nil, true
		}
	}

	return s.changed, false
}
