package document

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"strconv"
	"strings"
)

// ErrExternalRef is wrapped by the error for a $ref that leaves its document.
var ErrExternalRef = errors.New("external references are never fetched")

// Refs resolves the references within one document. It is not safe for concurrent use.
//
// References can make a small document stand for a huge one, so all the work on a document shares one budget.
type Refs struct {
	// values caches what each reference points to.
	values map[string]json.RawMessage
	// children caches the members or items of each value that a reference has led through.
	children map[string]map[string]json.RawMessage

	// budget and spent are in bytes that were read or written.
	budget int
	spent  int
	// spentOnLarge is the part of spent that went on large schemas.
	spentOnLarge int
}

// NewRefs returns the Refs of a document.
func NewRefs(root json.RawMessage) *Refs {
	return &Refs{
		values:   map[string]json.RawMessage{"#": root},
		children: map[string]map[string]json.RawMessage{},
		budget:   MaxSize + 7*len(root), // A larger document needs more, if only to be read at several levels.
	}
}

// Find returns what a reference such as #/components/schemas/Pet points to.
func (r *Refs) Find(ref string) (json.RawMessage, error) {
	if value, ok := r.values[ref]; ok {
		return value, nil
	}
	if !strings.HasPrefix(ref, "#") {
		return nil, fmt.Errorf("$ref %.200q: %w", ref, ErrExternalRef)
	}

	lastSlash := strings.LastIndexByte(ref, '/')
	if lastSlash < 0 || strings.Count(ref, "/") > MaxDepth {
		return nil, danglingRef(ref)
	}

	siblings := r.childrenOf(ref[:lastSlash])
	value, ok := siblings[unescapePointerToken(ref[lastSlash+1:])]
	if !ok || r.spent > r.budget {
		return nil, danglingRef(ref)
	}
	r.values[ref] = value

	return value, nil
}

func danglingRef(ref string) error {
	return fmt.Errorf("$ref %.200q points to nothing", ref)
}

// childrenOf returns the members of the object that a reference points to, or the items of the list by their
// index. It returns nil if the reference points to nothing.
func (r *Refs) childrenOf(ref string) map[string]json.RawMessage {
	if children, ok := r.children[ref]; ok {
		return children
	}

	parent, err := r.Find(ref)
	if err != nil {
		return nil
	}

	children := Lenient[map[string]json.RawMessage](parent)
	if children == nil {
		children = map[string]json.RawMessage{}
		for i, item := range Lenient[[]json.RawMessage](parent) {
			children[strconv.Itoa(i)] = item
		}
	}

	r.children[ref] = children
	r.spent += len(parent)

	return children
}

// unescapePointerToken returns the name that one step of a JSON pointer in a URL stands for.
func unescapePointerToken(token string) string {
	name, _ := url.PathUnescape(token) // A malformed escape gives the empty name.

	return strings.NewReplacer("~1", "/", "~0", "~").Replace(name)
}
