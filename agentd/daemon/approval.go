package daemon

import (
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/didwba/didwba/agentd"
	"github.com/didwba/didwba/agentd/internal/api"
	"github.com/didwba/didwba/internal/scope"
	"github.com/didwba/didwba/internal/wire"
	"github.com/didwba/didwba/signer"
)

// maxWaiting keeps one grant from burying the list.
const maxWaiting = 16

// A waitingRoom holds the requests that need the owner's answer.
type waitingRoom struct {
	mu      sync.Mutex
	waiting []*waiter
}

type waiter struct {
	agentd.Pending
	event    agentd.Event
	approved chan bool
}

func (w *waitingRoom) enter(next *waiter) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	fromGrant := 0
	for _, other := range w.waiting {
		if other.Grant == next.Grant {
			fromGrant++
		}
	}
	if fromGrant < maxWaiting {
		w.waiting = append(w.waiting, next)
	}
	return fromGrant < maxWaiting
}

// take removes a request. Whoever takes it decides it, so an answer and a
// deadline cannot both count.
func (w *waitingRoom) take(id string) *waiter {
	w.mu.Lock()
	defer w.mu.Unlock()
	i := slices.IndexFunc(w.waiting, func(other *waiter) bool { return other.ID == id })
	if i < 0 {
		return nil
	}
	taken := w.waiting[i]
	w.waiting = slices.Delete(w.waiting, i, i+1)
	return taken
}

func (s *grantSocket) needsApproval(r signer.Request, target wire.Target) bool {
	if s.Approve != agentd.ApproveWrites {
		return s.Approve != ""
	}

	return r.Legacy || slices.ContainsFunc(scope.Methods(r.Method, target), isWrite)
}

func isWrite(method string) bool {
	return method != http.MethodGet && method != http.MethodHead && method != http.MethodOptions
}

func (s *grantSocket) awaitApproval(c *call, r *record, request signer.Request, target wire.Target) error {
	p, wait := peerOf(c.Context()), time.Duration(s.ApprovalSeconds)*time.Second
	if !s.Expires.IsZero() {
		wait = min(wait, time.Until(s.Expires))
	}
	w := &waiter{event: c.event, approved: make(chan bool, 1), Pending: agentd.Pending{
		ID: newID(), Grant: s.ID, Identity: r.Name, DID: r.DID, UID: p.uid, PID: p.pid, Process: p.name(),
		Method: request.Method, URL: target.String(), BodyDigest: request.BodyDigest, Legacy: request.Legacy,
		Deadline: time.Now().Add(wait).UTC(),
	}}
	if !s.d.room.enter(w) {
		return errorf(agentd.CodeNotApproved, "%d requests of this grant are waiting for approval already", maxWaiting)
	}
	var approved bool
	select {
	case approved = <-w.approved:
	case <-time.After(wait):
	case <-s.life.Done():
	case <-c.Context().Done():
	}
	if s.d.room.take(w.ID) == nil && !approved {
		approved = <-w.approved // true, or closed
		if !approved {
			return errorf(agentd.CodeNotApproved, "the owner denied this request")
		}
	}
	if _, err := s.identity(""); approved || err != nil {
		return err
	}
	if c.Context().Err() != nil {
		return errorf(agentd.CodeNotApproved, "the client left before the owner answered")
	}
	return errorf(agentd.CodeNotApproved, "the owner did not approve this request within %s", wait)
}

func (d *Daemon) listPending(*call, api.Empty) ([]agentd.Pending, error) {
	d.room.mu.Lock()
	defer d.room.mu.Unlock()
	list := []agentd.Pending{}
	for _, w := range d.room.waiting {
		list = append(list, w.Pending)
	}
	return list, nil
}

func (d *Daemon) answer(approve bool) func(*call, api.ID) (agentd.Pending, error) {
	return func(c *call, m api.ID) (agentd.Pending, error) {
		w := d.room.take(strings.ToLower(strings.TrimSpace(m.ID)))
		if w == nil {
			return agentd.Pending{}, errorf(agentd.CodeNotFound, "no request with the id %.40q is waiting; it may have run out of time", m.ID)
		}
		if approve {
			w.approved <- true
		}
		close(w.approved)
		answered := w.event
		answered.Action, answered.UID, answered.PID = c.event.Action, c.event.UID, c.event.PID
		c.event = answered
		return w.Pending, nil
	}
}
