package native

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	jsonpatch "github.com/evanphx/json-patch/v5"

	"github.com/didwba/didwba/internal/document"
)

const (
	wholeScope    = "all"
	maxOperations = 1000
)

// A State is what the site holds, or one scope of that, as of an event.
type State struct {
	Sequence int64           `json:"sequence"`
	Scope    string          `json:"scope"`
	Value    json.RawMessage `json:"state,omitempty"`
}

// State returns a scope, such as cart. The empty scope is all of the state.
func (s *Site) State(ctx context.Context, scope string) (State, error) {
	u, err := s.endpoint("state", s.manifest.Endpoints.State)
	if err != nil {
		return State{}, err
	}
	scope = cmp.Or(scope, wholeScope)
	state := State{Sequence: -1, Scope: scope}
	if _, err := s.decode(ctx, request{url: with(u, "scope", scope)}, &state); err != nil {
		return State{}, err
	}
	if state.Sequence < 0 || state.Value == nil || state.Scope != scope {
		return State{}, fmt.Errorf("the site's answer is not a state of the scope %.100q with its sequence", scope)
	}
	return state, nil
}

// after returns the state that an event leads to.
func (s State) after(e *Event) (_ State, err error) {
	if e.BaseSequence != s.Sequence {
		return s, fmt.Errorf("a gap: event %d follows %d, not %d", e.Sequence, e.BaseSequence, s.Sequence)
	}
	if s.Sequence = e.Sequence; s.Value == nil {
		return s, nil
	}
	if s.Value, err = s.patched(e.Patch); err != nil {
		return s, fmt.Errorf("event %d cannot be applied: %w", e.Sequence, err)
	}
	return s, nil
}

// patched applies a patch, whose paths start at the whole state whatever the scope.
func (s State) patched(text json.RawMessage) (json.RawMessage, error) {
	patch, err := jsonpatch.DecodePatch(text)
	if err != nil {
		return nil, err
	}
	if len(patch) > maxOperations {
		return nil, fmt.Errorf("it has more than %d operations", maxOperations)
	}
	if s.Scope == wholeScope {
		return apply(patch, s.Value)
	}
	if patch, err = within(patch, "/"+strings.NewReplacer("~", "~0", "/", "~1").Replace(s.Scope)); err != nil {
		return nil, err
	}
	whole, _ := document.Object{{Name: s.Scope, Value: s.Value}}.MarshalJSON() // it cannot fail
	if whole, err = apply(patch, whole); err != nil {
		return nil, err
	}
	if value := document.Lenient[document.Object](whole).Get(s.Scope); value != nil {
		return value, nil
	}
	return nil, errors.New("it removes the scope")
}

// within returns the operations that change what is below root.
func within(patch jsonpatch.Patch, root string) (kept jsonpatch.Patch, _ error) {
	inside := func(pointer string) bool { return pointer == root || strings.HasPrefix(pointer, root+"/") }
	for _, op := range patch {
		path, _ := op.Path() // DecodePatch has checked both
		from, _ := op.From()
		moves, copies := op.Kind() == "move", op.Kind() == "copy"
		switch {
		case path == "", moves && inside(from) != inside(path), copies && inside(path) && !inside(from):
			return nil, errors.New("it reaches across the edge of the scope")
		case inside(path):
			kept = append(kept, op)
		}
	}
	return kept, nil
}

// apply bounds the result, since each copy in a small patch can double it.
func apply(patch jsonpatch.Patch, value json.RawMessage) (_ json.RawMessage, err error) {
	if len(patch) == 0 {
		return value, nil
	}
	defer func() { // the library panics at some nulls, such as a test of [null]
		if fault := recover(); fault != nil {
			err = fmt.Errorf("the patch library failed: %v", fault)
		}
	}()
	value, err = patch.ApplyWithOptions(value, &jsonpatch.ApplyOptions{AccumulatedCopySizeLimit: document.MaxSize})
	if err != nil {
		return nil, err
	}
	if len(value) > document.MaxSize {
		return nil, fmt.Errorf("the state would pass the limit of %d MiB", document.MaxSize>>20)
	}
	return value, document.CheckDepth(value)
}
