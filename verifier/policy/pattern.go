package policy

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"strings"

	"github.com/didwba/didwba/did"
)

// A scope is how much a pattern covers, narrowest first.
type scope int

const (
	oneDID scope = iota
	belowDID
	oneDomain
	belowDomain
	oneMethod
	everyone
)

// methodLength is that of "did:wba:" and of "did:web:".
const methodLength = len("did:wba:")

// A key is a pattern in the one spelling by which it is looked up.
type key struct {
	scope scope
	name  string
}

// An entry is a pattern where it was written.
type entry struct {
	text  string
	line  int
	level *level // nil on the deny list
}

// An index finds a DID's pattern with one look-up for each of the DID's segments
// and labels, however many patterns it holds.
type index struct {
	by   [everyone + 1]map[string]*entry
	size int
}

func parseDIDPattern(text string) (key, error) {
	switch lower := strings.ToLower(text); lower {
	case "*":
		return key{scope: everyone}, nil
	case "did:wba:*", "did:web:*":
		return key{oneMethod, lower[:methodLength]}, nil
	}
	k := key{scope: oneDID}
	if prefix, ok := strings.CutSuffix(text, ":*"); ok {
		k.scope, text = belowDID, prefix
	}
	if strings.Contains(text, "*") {
		return key{}, errors.New("a * stands alone, or last and after a colon, as in did:wba:example.com:*")
	}
	if len(text) > methodLength {
		text = strings.ToLower(text[:methodLength]) + text[methodLength:]
	}
	id, err := did.Parse(text)
	if err != nil {
		return key{}, err
	}
	k.name = canonical(id)
	return k, nil
}

func parseDomainPattern(text string) (key, error) {
	k := key{scope: oneDomain}
	if parent, ok := strings.CutPrefix(text, "*."); ok {
		k.scope, text = belowDomain, parent
	}
	if strings.ContainsAny(text, ":%/*") {
		return key{}, errors.New("want a domain such as example.com or *.example.com, with no scheme, port or path")
	}
	id, err := did.Parse("did:wba:" + strings.TrimSuffix(text, "."))
	if err != nil {
		return key{}, fmt.Errorf("not a domain: %w", err)
	}
	k.name = id.Hostname()
	return k, nil
}

// canonical spells a DID with its host in lower case and no default port.
func canonical(id did.DID) string {
	s := id.String()
	written, _, _ := strings.Cut(s[methodLength:], ":")
	host := strings.TrimSuffix(strings.ToLower(written), "%3a443")
	if host == written {
		return s
	}
	return s[:methodLength] + host + s[methodLength+len(written):]
}

// location reduces a canonical DID to where its document is: no method, and one
// spelling of each escape.
func location(name string) string {
	name = name[methodLength:]
	host, path, _ := strings.Cut(name, ":")
	if !strings.Contains(path, "%") {
		return name
	}
	segments := strings.Split(path, ":")
	for i, segment := range segments {
		decoded, _ := url.PathUnescape(segment) // did.Parse has checked it
		segments[i] = url.QueryEscape(decoded)
	}
	return host + ":" + strings.Join(segments, ":")
}

// stable is [did.DID.Stable] for a location, so that it covers a did:web too.
// A bare domain's document is at .well-known, which makes the two one place.
func stable(location string) string {
	const fingerprintLength = len("e1_") + 43
	for strings.Count(location, ":") >= 2 {
		i := strings.LastIndexByte(location, ':')
		last := location[i+1:]
		if len(last) != fingerprintLength || last[:3] != "e1_" && last[:3] != "k1_" {
			break
		}
		location = location[:i]
	}
	if host, path, _ := strings.Cut(location, ":"); path == ".well-known" {
		return host
	}
	return location
}

// deny files a pattern under the names that [index.denial] looks for.
func (x *index) deny(k key, e *entry) {
	if k.scope == oneDID || k.scope == belowDID {
		k.name = location(k.name)
		if k.scope == belowDID {
			x.add(k, e)
		}
		k = key{oneDID, stable(k.name)} // a prefix covers its own DID too
	}
	x.add(k, e)
}

// add keeps the first entry for a key, and returns the one that it kept.
func (x *index) add(k key, e *entry) *entry {
	if first := x.by[k.scope][k.name]; first != nil {
		return first
	}
	if x.by[k.scope] == nil {
		x.by[k.scope] = map[string]*entry{}
	}
	x.by[k.scope][k.name] = e
	x.size++
	return e
}

// denial returns the deny pattern that covers any spelling of a canonical DID, or nil.
func (x *index) denial(name string) *entry {
	if x.size == 0 {
		return nil
	}
	at := location(name)
	return x.find(name, stable(at), at)
}

// grant returns the most specific pattern that covers a canonical DID, or nil.
func (x *index) grant(name string) *entry { return x.find(name, name, name) }

func (x *index) find(name, exact, prefix string) *entry {
	if e := x.by[oneDID][exact]; e != nil {
		return e
	}
	for end := len(prefix); end > 0 && x.by[belowDID] != nil; end = strings.LastIndexByte(prefix[:end], ':') {
		if e := x.by[belowDID][prefix[:end]]; e != nil {
			return e
		}
	}
	domain := before(before(name[methodLength:], ":"), "%")
	for s := oneDomain; domain != ""; s = belowDomain {
		if e := x.by[s][domain]; e != nil {
			return e
		}
		_, domain, _ = strings.Cut(domain, ".")
	}
	return cmp.Or(x.by[oneMethod][name[:methodLength]], x.by[everyone][""])
}
