package daemon

import (
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/didwba/didwba/agentd"
	"github.com/didwba/didwba/agentd/internal/api"
	"github.com/didwba/didwba/internal/scope"
	"github.com/didwba/didwba/internal/wire"
	"github.com/didwba/didwba/signer"
)

// maxPendingPerGrant keeps one grant from flooding the list of waiting requests.
const maxPendingPerGrant = 16

// An approvalQueue holds the requests that wait for the owner's answer, oldest first.
type approvalQueue struct {
	mu      sync.Mutex
	pending []*pendingRequest
}

// A pendingRequest is a request to sign whose handler waits for the owner's answer.
type pendingRequest struct {
	agentd.Pending
	// event is the request as the audit log describes it.
	event agentd.Event
	// answer gets one value if the owner answers: true to approve. The send never blocks.
	answer chan bool
}

// add queues a request, and reports whether its grant had room for it.
func (q *approvalQueue) add(request *pendingRequest) bool {
	q.mu.Lock()
	defer q.mu.Unlock()

	sameGrant := 0
	for _, other := range q.pending {
		if other.Grant == request.Grant {
			sameGrant++
		}
	}
	if sameGrant >= maxPendingPerGrant {
		return false
	}

	q.pending = append(q.pending, request)

	return true
}

// take removes a request and returns it, or returns nil. Only the caller that takes
// a request decides it, so an answer and a timeout cannot both count.
func (q *approvalQueue) take(id string) *pendingRequest {
	q.mu.Lock()
	defer q.mu.Unlock()

	i := slices.IndexFunc(q.pending, func(request *pendingRequest) bool { return request.ID == id })
	if i < 0 {
		return nil
	}

	taken := q.pending[i]
	q.pending = slices.Delete(q.pending, i, i+1)

	return taken
}

func (q *approvalQueue) list() []agentd.Pending {
	q.mu.Lock()
	defer q.mu.Unlock()

	list := []agentd.Pending{}
	for _, request := range q.pending {
		list = append(list, request.Pending)
	}

	return list
}

func (g *grantSocket) needsApproval(request signer.Request, target wire.Target) bool {
	switch g.Approve {
	case "":
		return false
	case agentd.ApproveWrites:
		// A legacy header is valid for any method, so it counts as a write.
		return request.Legacy || slices.ContainsFunc(scope.Methods(request.Method, target), isWrite)
	default:
		return true
	}
}

func isWrite(method string) bool {
	return method != http.MethodGet && method != http.MethodHead && method != http.MethodOptions
}

// awaitApproval returns nil only if the owner approves a request in time.
func (g *grantSocket) awaitApproval(
	call *apiCall, identity *identityRecord, request signer.Request, target wire.Target,
) error {
	timeout := time.Duration(g.ApprovalSeconds) * time.Second
	if !g.Expires.IsZero() {
		timeout = min(timeout, time.Until(g.Expires))
	}

	caller := peerOf(call.Context())
	pending := &pendingRequest{
		Pending: agentd.Pending{
			ID:         newID(),
			Grant:      g.ID,
			Identity:   identity.Name,
			DID:        identity.DID,
			UID:        caller.uid,
			PID:        caller.pid,
			Process:    caller.processName(),
			Method:     request.Method,
			URL:        target.String(),
			BodyDigest: request.BodyDigest,
			Legacy:     request.Legacy,
			Deadline:   time.Now().Add(timeout).UTC(),
		},
		event:  call.event,
		answer: make(chan bool, 1),
	}
	if !g.daemon.approvals.add(pending) {
		return errorf(agentd.CodeNotApproved,
			"%d requests of this grant are waiting for approval already", maxPendingPerGrant)
	}

	select {
	case approved := <-pending.answer:
		return errUnlessApproved(approved)
	case <-time.After(timeout):
	case <-g.lifetime.Done():
	case <-call.Context().Done():
	}

	// If the owner has taken the request at the last moment, the answer is on its way and counts.
	if g.daemon.approvals.take(pending.ID) == nil {
		return errUnlessApproved(<-pending.answer)
	}

	if _, err := g.checkInForce(); err != nil {
		return err
	}
	if call.Context().Err() != nil {
		return errorf(agentd.CodeNotApproved, "the client left before the owner answered")
	}

	return errorf(agentd.CodeNotApproved, "the owner did not approve this request within %s", timeout)
}

func errUnlessApproved(approved bool) error {
	if !approved {
		return errorf(agentd.CodeNotApproved, "the owner denied this request")
	}

	return nil
}

func (d *Daemon) handleListPending(*apiCall, api.Empty) ([]agentd.Pending, error) {
	return d.approvals.list(), nil
}

func (d *Daemon) handleApprove(call *apiCall, message api.ID) (agentd.Pending, error) {
	return d.answerPending(call, message.ID, true)
}

func (d *Daemon) handleDeny(call *apiCall, message api.ID) (agentd.Pending, error) {
	return d.answerPending(call, message.ID, false)
}

func (d *Daemon) answerPending(call *apiCall, id string, approve bool) (agentd.Pending, error) {
	pending := d.approvals.take(normalizeID(id))
	if pending == nil {
		return agentd.Pending{}, errorf(agentd.CodeNotFound,
			"no request with the id %.40q is waiting; it may have run out of time", id)
	}

	pending.answer <- approve

	// The log shows the request that was answered, with the owner's action and process.
	event := pending.event
	event.Action = call.event.Action
	event.UID = call.event.UID
	event.PID = call.event.PID
	call.event = event

	return pending.Pending, nil
}
