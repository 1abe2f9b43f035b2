package shop

import (
	"fmt"
	"maps"
	"net/http"

	"github.com/didwba/didwba/verifier"
)

// A preview is a write that has been shown to a caller, and not yet made.
type preview struct {
	action            string
	caller            string
	summary           string
	needsConfirmation bool
	// baseSequence is the number of events when the preview was made.
	baseSequence int

	// The state after the write, and the patch that leads to it.
	cart   int
	orders int
	patch  []object
}

// A commit is the body and the idempotency key of a request to make a write.
type commit struct {
	PreviewID    string `json:"preview_id"`
	Confirmation bool

	key string
}

func callerOf(r *http.Request) string {
	caller, _ := verifier.CallerFrom(r.Context())

	return caller.DID.String()
}

func (s *Shop) capabilities(*http.Request) (int, object) {
	addToCart := object{
		"name":         "cart.add",
		"description":  "Add kettles.",
		"risk":         "low",
		"input_schema": schemaOfOne("quantity", "integer"),
		"available":    true,
	}

	checkout := object{
		"name":                  "checkout.place",
		"risk":                  "high",
		"requires_confirmation": true,
		"input_schema":          schemaOfOne("address", "string"),
		"available":             s.cart > 0,
	}
	if s.cart == 0 {
		checkout["unavailable_reason"] = "the cart is empty"
	}

	return http.StatusOK, object{
		"protocol":     "agent-resource-web",
		"capabilities": []string{"preview-commit"},
		"actions":      []object{addToCart, checkout},
	}
}

// schemaOfOne returns the schema of an object with one required member.
func schemaOfOne(name, jsonType string) object {
	return object{
		"type":       "object",
		"required":   []string{name},
		"properties": object{name: object{"type": jsonType}},
	}
}

func (s *Shop) preview(r *http.Request) (int, object) {
	var request struct {
		Arguments struct {
			Quantity int    `json:"quantity,omitempty"`
			Address  string `json:"address,omitempty"`
		}
	}
	if err := readBody(r, &request); err != nil {
		return refuse(http.StatusBadRequest, "INVALID_ARGUMENT")
	}

	planned := &preview{
		action:            r.PathValue("name"),
		caller:            callerOf(r),
		needsConfirmation: s.fails(Escalate),
		baseSequence:      len(s.events),
		orders:            s.orders,
	}

	switch {
	case planned.action == "cart.add":
		planned.cart = s.cart + request.Arguments.Quantity
		planned.summary = fmt.Sprint("kettles added: ", request.Arguments.Quantity)
	case s.cart == 0:
		return refuse(http.StatusConflict, "EMPTY_CART")
	default:
		planned.orders++
		planned.needsConfirmation = true
		planned.summary = fmt.Sprint("charged ", s.cart*price)
	}

	planned.patch = []object{
		{"op": "replace", "path": "/cart/kettles", "value": planned.cart},
		{"op": "replace", "path": "/orders/count", "value": planned.orders},
	}

	id := fmt.Sprint("preview:", len(s.previews)+1)
	s.previews[id] = planned

	return http.StatusCreated, object{
		"preview_id":            id,
		"action":                planned.action,
		"arguments":             request.Arguments,
		"requires_confirmation": planned.needsConfirmation,
		"effect":                object{"summary": planned.summary, "patch": planned.patch},
		"digest":                "of " + id,
	}
}

// commit answers a request to commit, with whichever faults are switched on.
func (s *Shop) commit(r *http.Request) (int, object) {
	request := commit{key: r.Header.Get("Idempotency-Key")}

	err := readBody(r, &request)
	if err != nil || len(request.key) < 8 || len(request.key) > 200 {
		return refuse(http.StatusBadRequest, "INVALID_ARGUMENT")
	}

	s.attempts[request]++

	if s.fails(Busy) {
		return refuse(http.StatusTooManyRequests, "BUSY")
	}

	status, answer := s.commitOnce(request, callerOf(r))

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

// commitOnce makes a write, or returns the receipt of the same request made earlier.
func (s *Shop) commitOnce(request commit, caller string) (int, object) {
	planned := s.previews[request.PreviewID]
	receiptID := "receipt:" + request.PreviewID
	earlier, isReplay := s.committed[request.key]

	switch {
	case isReplay && earlier != request:
		return refuse(http.StatusConflict, "IDEMPOTENCY_CONFLICT")
	case planned == nil:
		return refuse(http.StatusNotFound, "PREVIEW_NOT_FOUND")
	case planned.caller != caller:
		return refuse(http.StatusForbidden, "PREVIEW_PRINCIPAL_MISMATCH")
	case isReplay:
		receipt := maps.Clone(s.receipts[receiptID])
		receipt["replayed"] = true

		return http.StatusOK, receipt
	case s.fails(Expire):
		return refuse(http.StatusConflict, "PREVIEW_EXPIRED")
	case planned.needsConfirmation && !request.Confirmation:
		return refuse(http.StatusConflict, "CONFIRMATION_REQUIRED")
	case planned.baseSequence != len(s.events):
		return refuse(http.StatusConflict, "STALE_PREVIEW")
	}

	s.cart = planned.cart
	s.orders = planned.orders
	s.committed[request.key] = request
	s.announce(planned, receiptID)

	s.receipts[receiptID] = object{
		"receipt_id":     receiptID,
		"status":         "committed",
		"sequence":       planned.baseSequence + 1,
		"action":         planned.action,
		"summary":        planned.summary,
		"effect":         object{"patch": planned.patch},
		"preview_id":     request.PreviewID,
		"preview_digest": "of " + request.PreviewID,
	}

	return http.StatusCreated, maps.Clone(s.receipts[receiptID])
}

func (s *Shop) receipt(r *http.Request) (int, object) {
	receipt, ok := s.receipts[r.PathValue("id")]
	if !ok {
		return refuse(http.StatusNotFound, "RECEIPT_NOT_FOUND")
	}

	return http.StatusOK, receipt
}
