package webagent

import (
	"context"
	"crypto/rand"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/didwba/didwba/internal/a2awire"
	"github.com/didwba/didwba/internal/document"
)

// Results are kept on a few shelves, by sender, so that one sender can crowd out
// only a share of the others.
const (
	shelfCount  = 16
	shelfSize   = 4 << 20
	maxKeptSize = 1 << 20
	keptFor     = time.Hour
)

// Shelves keep the inbox's results. A fleet uses those of a redisstore.Store.
type Shelves interface {
	Keep(ctx context.Context, shelf, id string, value []byte, size int, lifetime time.Duration) error
	Kept(ctx context.Context, shelf, id string) ([]byte, error)
}

func (a *Agent) agentJSON() []byte {
	type entry struct {
		Name        string          `json:"name"`
		Description string          `json:"description"`
		Parameters  json.RawMessage `json:"parameters"`
		Effect      string          `json:"x-effect"`
	}
	var entries []entry
	for _, one := range a.actions {
		entries = append(entries, entry{one.ID, one.summary(), one.schema, one.effect()})
	}
	return encode(struct {
		Version        string            `json:"version"`
		Name           string            `json:"name"`
		Description    string            `json:"description"`
		Endpoint       string            `json:"message_endpoint"`
		Authentication map[string]string `json:"authentication"`
		Actions        []entry           `json:"actions"`
		Modes          []string          `json:"response_modes"`
	}{"1.0", a.name, a.about, a.url(pathInbox), map[string]string{"type": "didwba", "header": "Signature"}, entries, []string{"sync", "poll"}})
}

type inboxStatus struct {
	ID         string         `json:"id"`
	Status     string         `json:"status"`
	Action     string         `json:"action"`
	AutoReply  *string        `json:"auto_reply"`
	RoutedTo   *string        `json:"routed_to"`
	Message    string         `json:"message,omitempty"`
	ReceivedAt time.Time      `json:"received_at"`
	Response   *inboxResponse `json:"response"`
}

type inboxResponse struct {
	ID          string          `json:"id"`
	Body        *string         `json:"body"`
	Data        json.RawMessage `json:"structured_data"`
	RespondedAt time.Time       `json:"responded_at"`
}

// serveInbox runs a message before it answers. The acknowledgement has the result
// too, which spares a client that looks there the poll.
func (a *Agent) serveInbox(x *exchange) {
	var m struct {
		Action, Subject, Body string
		Parameters            map[string]json.RawMessage
	}
	if err := x.decode(&m); err != nil {
		x.failPlainly(err)
		return
	}
	s := inboxStatus{ID: "msg_" + rand.Text(), Status: "responded", Action: "general", ReceivedAt: time.Now().UTC()}
	one, response := a.byID[m.Action], &inboxResponse{ID: s.ID + "_1"}
	switch {
	case m.Action != "" && one == nil:
		x.sendJSON(http.StatusBadRequest, struct {
			Error   string   `json:"error"`
			Actions []string `json:"available_actions"`
		}{fmt.Sprintf("there is no action %.100q", m.Action), a.ids()})
		return
	case m.Action == "" && m.Subject == "":
		x.failPlainly(badArguments("a message needs an action or a subject"))
		return
	case m.Action == "" && a.freeForm != nil:
		one, m.Parameters = a.freeForm, a.freeForm.fromWords(m.Subject, m.Body)
	}
	if one == nil {
		response.Data = a.menu()
	} else {
		answer, err := x.run(one, m.Parameters)
		if s.Action = one.ID; err != nil && err.status < http.StatusInternalServerError {
			x.failPlainly(err)
			return
		} else if err != nil {
			s.Status, s.Message = "failed", err.message
			a.keep(x, s)
			x.sendJSON(http.StatusBadGateway, s)
			return
		}
		response.fill(answer)
	}
	response.RespondedAt, s.Response = time.Now().UTC(), response
	s.Message = "The message was run."
	if !a.keep(x, s) { // it has taken effect, so this is no failure
		s.Message += " Its result cannot be kept for polling."
	}
	s.Status = "routed"
	x.sendJSON(http.StatusOK, s)
}

func (r *inboxResponse) fill(a *answer) {
	switch text, data := a.content(); {
	case data != nil && data[0] == '{':
		r.Data = data
	case data != nil:
		r.Data = a2awire.Wrap("result", data)
	case a.isText():
		r.Body, r.Data = &text, json.RawMessage("{}")
	default:
		r.Data = encode(map[string]string{"media_type": a.header.Get("Content-Type"), "base64": base64.StdEncoding.EncodeToString(a.body)})
	}
}

// place makes the sender part of the key, so that nobody else can find a result.
func (x *exchange) place(id string) (shelf, key string) {
	return fmt.Sprint(crc32.ChecksumIEEE([]byte(x.Sender)) % shelfCount), id + " " + x.Sender
}

func (a *Agent) keep(x *exchange, s inboxStatus) bool {
	if !x.mayAnswer() {
		return false
	}
	shelf, key := x.place(s.ID)
	value := encode(s)
	return len(value) <= maxKeptSize && a.config.Shelves.Keep(context.WithoutCancel(x.Context()), shelf, key, value, shelfSize, keptFor) == nil
}

func (a *Agent) servePoll(x *exchange) {
	shelf, key := x.place(strings.TrimPrefix(x.URL.Path, pathInbox+"/"))
	value, err := a.config.Shelves.Kept(x.Context(), shelf, key)
	received := document.Lenient[struct {
		At time.Time `json:"received_at"`
	}](value).At
	switch {
	case err != nil:
		x.failPlainly(&fault{status: http.StatusServiceUnavailable, message: "results cannot be read now; try again shortly"})
	case time.Since(received) > keptFor:
		x.failPlainly(&fault{status: http.StatusNotFound, message: "there is no such message of yours, or its result is no longer kept"})
	default:
		x.reached = true
		x.sendJSON(http.StatusOK, json.RawMessage(value))
	}
}

type memoryShelves struct {
	mu      sync.Mutex
	shelves map[string]*memoryShelf
}

type memoryShelf struct {
	values map[string][]byte
	order  []string
	size   int
}

func (m *memoryShelves) Keep(_ context.Context, name, id string, value []byte, size int, _ time.Duration) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	s := m.shelves[name]
	if s == nil {
		s = &memoryShelf{values: map[string][]byte{}}
		m.shelves[name] = s
	}
	s.values[id], s.order, s.size = value, append(s.order, id), s.size+len(id)+len(value)
	for s.size > size {
		oldest := s.order[0]
		s.order, s.size = s.order[1:], s.size-len(oldest)-len(s.values[oldest])
		delete(s.values, oldest)
	}
	return nil
}

func (m *memoryShelves) Kept(_ context.Context, name, id string) ([]byte, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if s := m.shelves[name]; s != nil {
		return s.values[id], nil
	}
	return nil, nil
}
