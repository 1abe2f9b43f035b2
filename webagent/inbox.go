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
	"time"

	"github.com/didwba/didwba/internal/document"
	"github.com/didwba/didwba/internal/fairstore"
	"github.com/didwba/didwba/protocol/a2a"
)

// Results are kept on a few shelves of a fixed size. A full shelf drops those of the sender
// who has the most on it, so nobody crowds out a sender who keeps less.
const (
	shelfCount  = 16
	shelfSize   = 4 << 20
	maxKeptSize = 1 << 20
	keptFor     = time.Hour
)

func (v view) agentJSON() []byte {
	type entry struct {
		Name        string          `json:"name"`
		Description string          `json:"description"`
		Parameters  json.RawMessage `json:"parameters"`
		Effect      string          `json:"x-effect"`
	}

	entries := make([]entry, len(v.shown))
	for i, one := range v.shown {
		entries[i] = entry{one.ID, one.summary, one.schema, one.effect()}
	}

	return encode(struct {
		Version        string            `json:"version"`
		Name           string            `json:"name"`
		Description    string            `json:"description"`
		Endpoint       string            `json:"message_endpoint"`
		Authentication map[string]string `json:"authentication"`
		Actions        []entry           `json:"actions"`
		Modes          []string          `json:"response_modes"`
	}{
		Version:        "1.0",
		Name:           v.name,
		Description:    v.introduction(),
		Endpoint:       v.url(pathInbox),
		Authentication: map[string]string{"type": "didwba", "header": "Signature"},
		Actions:        entries,
		Modes:          []string{"sync", "poll"},
	})
}

// Shelves keep the inbox's results. A fleet uses those of a redisstore.Store.
type Shelves interface {
	Keep(ctx context.Context, shelf, id string, value []byte, size int, lifetime time.Duration) error
	Kept(ctx context.Context, shelf, id string) ([]byte, error)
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

func (a *Agent) serveInbox(x *exchange) {
	var message struct {
		Action, Subject, Body string
		Parameters            map[string]json.RawMessage
	}
	if err := x.decode(&message); err != nil {
		x.failPlainly(err)
		return
	}

	one := a.byID[message.Action]
	switch {
	case one != nil:
		a.runMessage(x, one, message.Parameters)
	case message.Action != "":
		x.sendJSON(http.StatusBadRequest, struct {
			Error   string   `json:"error"`
			Actions []string `json:"available_actions"`
		}{fmt.Sprintf("there is no action %.100q", message.Action), x.ids()})
	case message.Subject == "":
		x.failPlainly(badArguments("a message needs an action or a subject"))
	case x.takesWords():
		a.runMessage(x, a.freeForm, a.freeForm.fromWords(message.Subject, message.Body))
	default:
		a.acknowledge(x, newInboxStatus("general"), &inboxResponse{Data: x.menu()})
	}
}

func newInboxStatus(action string) inboxStatus {
	return inboxStatus{ID: "msg_" + rand.Text(), Action: action, ReceivedAt: time.Now().UTC()}
}

// runMessage runs an action before it answers.
func (a *Agent) runMessage(x *exchange, one *action, arguments map[string]json.RawMessage) {
	status := newInboxStatus(one.ID)
	answer, err := x.run(one, arguments)

	switch {
	case err == nil:
		response := &inboxResponse{}
		response.fill(answer)
		a.acknowledge(x, status, response)
	case err.status < http.StatusInternalServerError:
		x.failPlainly(err)
	default:
		status.Status = "failed"
		status.Message = err.message
		a.keep(x, status)
		x.sendJSON(http.StatusBadGateway, status)
	}
}

// acknowledge sends the result too, which spares a client that looks there the poll.
func (a *Agent) acknowledge(x *exchange, status inboxStatus, response *inboxResponse) {
	response.ID = status.ID + "_1"
	response.RespondedAt = time.Now().UTC()

	status.Status = "responded"
	status.Response = response
	status.Message = "The message was run."
	if !a.keep(x, status) { // it has taken effect, so this is no failure
		status.Message += " Its result cannot be kept for polling."
	}

	status.Status = "routed"
	x.sendJSON(http.StatusOK, status)
}

func (r *inboxResponse) fill(a *answer) {
	switch text, data := a.content(); {
	case data != nil && data[0] == '{':
		r.Data = data
	case data != nil:
		r.Data = a2a.Wrap("result", data)
	case a.isText():
		r.Body, r.Data = &text, json.RawMessage("{}")
	default:
		r.Data = encode(map[string]string{"media_type": a.header.Get("Content-Type"), "base64": base64.StdEncoding.EncodeToString(a.body)})
	}
}

// place makes the sender part of the key, so that nobody else can find a result.
func (x *exchange) place(id string) (shelf, key string) {
	return fmt.Sprint(crc32.ChecksumIEEE([]byte(x.Sender)) % shelfCount), fairstore.ID(id, x.Sender)
}

func (a *Agent) keep(x *exchange, s inboxStatus) bool {
	if !x.mayAnswer() {
		return false
	}

	value := encode(s)
	if len(value) > maxKeptSize {
		return false
	}

	shelf, key := x.place(s.ID)
	return a.config.Shelves.Keep(context.WithoutCancel(x.Context()), shelf, key, value, shelfSize, keptFor) == nil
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
