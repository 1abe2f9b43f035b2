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
	nativeprotocol "github.com/didwba/didwba/protocol/native"
)

// maxOperations is the most operations that one patch may have.
const maxOperations = 1000

// State returns one scope of the site's state, such as "cart". The empty scope means the whole state.
func (s *Site) State(ctx context.Context, scope string) (nativeprotocol.State, error) {
	scope = cmp.Or(scope, nativeprotocol.ScopeAll)

	endpoint, err := s.endpoint("state", s.manifest.Endpoints.State)
	if err != nil {
		return nativeprotocol.State{}, err
	}
	endpoint = withParameter(endpoint, "scope", scope)

	// An answer may leave out the scope, but not the sequence: the -1 would stay, and is refused below.
	state := nativeprotocol.State{Sequence: -1, Scope: scope}
	if _, err := s.fetchJSON(ctx, request{url: endpoint}, &state); err != nil {
		return nativeprotocol.State{}, err
	}

	if state.Sequence < 0 || state.Value == nil || state.Scope != scope {
		err := fmt.Errorf("the site's answer is not a state of the scope %.100q with its sequence", scope)
		return nativeprotocol.State{}, err
	}

	return state, nil
}

// applyEvent returns the state that an event leads to. For a state with no Value, only the sequence advances.
func applyEvent(state nativeprotocol.State, event *nativeprotocol.Event) (nativeprotocol.State, error) {
	if event.BaseSequence != state.Sequence {
		return state, fmt.Errorf("a gap: event %d follows %d, not %d",
			event.Sequence, event.BaseSequence, state.Sequence)
	}

	next := nativeprotocol.State{Sequence: event.Sequence, Scope: state.Scope}
	if state.Value == nil {
		return next, nil
	}

	value, err := patchState(state, event.Patch)
	if err != nil {
		return state, fmt.Errorf("event %d cannot be applied: %w", event.Sequence, err)
	}
	next.Value = value

	return next, nil
}

// patchState returns the value of a state after an RFC 6902 patch.
func patchState(state nativeprotocol.State, text json.RawMessage) (json.RawMessage, error) {
	patch, err := jsonpatch.DecodePatch(text)
	if err != nil {
		return nil, err
	}
	if len(patch) > maxOperations {
		return nil, fmt.Errorf("it has more than %d operations", maxOperations)
	}

	if state.Scope == nativeprotocol.ScopeAll {
		return applyPatch(patch, state.Value)
	}

	patch, err = operationsInScope(patch, state.Scope)
	if err != nil {
		return nil, err
	}

	// The patch's paths start at the whole state, so the value is wrapped in a state that has only this scope.
	whole := document.Object{{Name: state.Scope, Value: state.Value}}
	patched, err := applyPatch(patch, whole.JSON())
	if err != nil {
		return nil, err
	}

	value := document.Lenient[document.Object](patched).Get(state.Scope)
	if value == nil {
		return nil, errors.New("it removes the scope")
	}

	return value, nil
}

// operationsInScope returns the operations that change a scope. It refuses a patch whose effect on the scope
// cannot be worked out without the rest of the state.
func operationsInScope(patch jsonpatch.Patch, scope string) (jsonpatch.Patch, error) {
	root := "/" + strings.NewReplacer("~", "~0", "/", "~1").Replace(scope) // The scope as a JSON pointer.
	inScope := func(pointer string) bool { return pointer == root || strings.HasPrefix(pointer, root+"/") }

	var kept jsonpatch.Patch
	for _, operation := range patch {
		// DecodePatch has checked that each operation has the members that its kind needs.
		path, _ := operation.Path()
		from, _ := operation.From()

		targetsWholeState := path == ""
		movesAcross := operation.Kind() == "move" && inScope(from) != inScope(path)
		copiesIn := operation.Kind() == "copy" && inScope(path) && !inScope(from)
		if targetsWholeState || movesAcross || copiesIn {
			return nil, errors.New("it reaches across the edge of the scope")
		}

		if inScope(path) {
			kept = append(kept, operation)
		}
	}

	return kept, nil
}

// applyPatch applies a patch and limits the result, because each copy in a small patch can double the value.
func applyPatch(patch jsonpatch.Patch, value json.RawMessage) (patched json.RawMessage, err error) {
	if len(patch) == 0 {
		return value, nil
	}

	// The library panics at some nulls, such as a test against [null].
	defer func() {
		if fault := recover(); fault != nil {
			err = fmt.Errorf("the patch library failed: %v", fault)
		}
	}()

	patched, err = patch.ApplyWithOptions(value, &jsonpatch.ApplyOptions{AccumulatedCopySizeLimit: document.MaxSize})
	if err != nil {
		return nil, err
	}

	if len(patched) > document.MaxSize {
		return nil, fmt.Errorf("the state would pass the limit of %d MiB", document.MaxSize>>20)
	}
	if err := document.CheckDepth(patched); err != nil {
		return nil, err
	}

	return patched, nil
}
