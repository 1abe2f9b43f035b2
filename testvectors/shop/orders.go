package shop

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"strconv"

	"github.com/didwba/didwba/internal/testenv"
	"github.com/didwba/didwba/verifier"
)

type preview struct {
	action, caller, summary string
	confirm                 bool
	base, cart, orders      int
	patch                   []object
}

type commit struct {
	PreviewID    string `json:"preview_id"`
	Confirmation bool
	key          string
}

func callerOf(r *http.Request) string {
	caller, _ := verifier.CallerFrom(r.Context())
	return caller.DID.String()
}

func (s *Shop) capabilities(*http.Request) (int, object) {
	schema := func(name, kind string) object {
		return object{"type": "object", "required": []string{name}, "properties": object{name: object{"type": kind}}}
	}
	checkout := object{"name": "checkout.place", "risk": "high", "requires_confirmation": true, "input_schema": schema("address", "string"), "available": s.cart > 0}
	if s.cart == 0 {
		checkout["unavailable_reason"] = "the cart is empty"
	}
	return http.StatusOK, object{"protocol": "agent-resource-web", "capabilities": []string{"preview-commit"}, "actions": []object{
		{"name": "cart.add", "description": "Add kettles.", "risk": "low", "input_schema": schema("quantity", "integer"), "available": true}, checkout,
	}}
}

func (s *Shop) state(r *http.Request) (int, object) {
	whole := object{"cart": object{"kettles": s.cart}, "orders": object{"count": s.orders}}
	scope := r.URL.Query().Get("scope")
	state := whole[scope]
	if scope == "all" {
		state = whole
	} else if state == nil {
		return refuse(http.StatusBadRequest, "INVALID_SCOPE")
	}
	return http.StatusOK, object{"sequence": len(s.events), "scope": scope, "state": state}
}

func (s *Shop) preview(r *http.Request) (int, object) {
	var body struct {
		Arguments struct {
			Quantity int    `json:"quantity,omitempty"`
			Address  string `json:"address,omitempty"`
		}
	}
	if !read(r, &body) {
		return refuse(http.StatusBadRequest, "INVALID_ARGUMENT")
	}
	p := &preview{action: r.PathValue("name"), caller: callerOf(r), base: len(s.events), orders: s.orders, confirm: s.fails(Escalate)}
	switch {
	case p.action == "cart.add":
		p.cart, p.summary = s.cart+body.Arguments.Quantity, fmt.Sprint("kettles added: ", body.Arguments.Quantity)
	case s.cart == 0:
		return refuse(http.StatusConflict, "EMPTY_CART")
	default:
		p.orders, p.confirm, p.summary = s.orders+1, true, fmt.Sprint("charged ", s.cart*price)
	}
	p.patch = []object{{"op": "replace", "path": "/cart/kettles", "value": p.cart}, {"op": "replace", "path": "/orders/count", "value": p.orders}}
	id := fmt.Sprint("preview:", len(s.previews)+1)
	s.previews[id] = p
	return http.StatusCreated, object{
		"preview_id": id, "action": p.action, "arguments": body.Arguments, "requires_confirmation": p.confirm,
		"effect": object{"summary": p.summary, "patch": p.patch}, "digest": "of " + id,
	}
}

func (s *Shop) commit(r *http.Request) (int, object) {
	c := commit{key: r.Header.Get("Idempotency-Key")}
	if !read(r, &c) || len(c.key) < 8 || len(c.key) > 200 {
		return refuse(http.StatusBadRequest, "INVALID_ARGUMENT")
	}
	if s.sent[c]++; s.fails(Busy) {
		return refuse(http.StatusTooManyRequests, "BUSY")
	}
	status, answer := s.commitOnce(c, callerOf(r))
	switch {
	case s.fails(DropCommit):
		panic(http.ErrAbortHandler)
	case s.fails(BadGateway):
		return http.StatusBadGateway, nil
	case s.fails(WrongDigest):
		answer["preview_digest"] = "of another"
	}
	return status, answer
}

func (s *Shop) commitOnce(c commit, caller string) (int, object) {
	p, id := s.previews[c.PreviewID], "receipt:"+c.PreviewID
	switch earlier, replay := s.keys[c.key]; {
	case replay && earlier != c:
		return refuse(http.StatusConflict, "IDEMPOTENCY_CONFLICT")
	case p == nil:
		return refuse(http.StatusNotFound, "PREVIEW_NOT_FOUND")
	case p.caller != caller:
		return refuse(http.StatusForbidden, "PREVIEW_PRINCIPAL_MISMATCH")
	case replay:
		receipt := maps.Clone(s.receipts[id])
		receipt["replayed"] = true
		return http.StatusOK, receipt
	case s.fails(Expire):
		return refuse(http.StatusConflict, "PREVIEW_EXPIRED")
	case p.confirm && !c.Confirmation:
		return refuse(http.StatusConflict, "CONFIRMATION_REQUIRED")
	case p.base != len(s.events):
		return refuse(http.StatusConflict, "STALE_PREVIEW")
	}
	s.cart, s.orders, s.keys[c.key] = p.cart, p.orders, c
	s.events = append(s.events, object{"base_sequence": p.base, "sequence": p.base + 1, "type": p.action, "patch": p.patch, "caused_by_receipt": id})
	close(s.changed)
	s.changed = make(chan struct{})
	s.receipts[id] = object{
		"receipt_id": id, "status": "committed", "sequence": p.base + 1, "action": p.action, "summary": p.summary,
		"effect": object{"patch": p.patch}, "preview_id": c.PreviewID, "preview_digest": "of " + c.PreviewID,
	}
	return http.StatusCreated, maps.Clone(s.receipts[id])
}

func (s *Shop) receipt(r *http.Request) (int, object) {
	if receipt := s.receipts[r.PathValue("id")]; receipt != nil {
		return http.StatusOK, receipt
	}
	return refuse(http.StatusNotFound, "RECEIPT_NOT_FOUND")
}

func (s *Shop) stream(w http.ResponseWriter, r *http.Request) {
	since, _ := strconv.Atoi(r.URL.Query().Get("since"))
	s.mu.Lock()
	present, forgotten := len(s.events), s.fails(Forget)
	s.mu.Unlock()
	if forgotten {
		http.Error(w, `{"error": {"code": "RESYNC_REQUIRED"}}`, http.StatusConflict)
		return
	} else if since > present {
		http.Error(w, `{"error": {"code": "INVALID_SEQUENCE"}}`, http.StatusBadRequest)
		return
	}
	w.Header().Set("Content-Type", "text/event-stream")
	fmt.Fprintf(w, ": hello\n\nevent: ready\ndata: {\"current_sequence\": %d}\n\n", present)
	for {
		changed, cut := s.backlog(w, &since)
		if http.NewResponseController(w).Flush() != nil || cut || r.URL.Query().Has("once") {
			return
		}
		select {
		case <-changed:
		case <-r.Context().Done():
			return
		}
	}
}

func (s *Shop) backlog(w http.ResponseWriter, since *int) (changed <-chan struct{}, cut bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for ; *since < len(s.events) && !cut; *since++ {
		if !s.fails(SkipEvent) {
			fmt.Fprintf(w, "id: %d\nevent: patch\ndata: %s\n\n", *since+1, testenv.Must(json.Marshal(s.events[*since])))
		}
		if cut = s.fails(CutStream); cut {
			fmt.Fprint(w, "event: patch\ndata: {\"base_seq")
		}
	}
	return s.changed, cut
}
