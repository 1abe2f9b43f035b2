package policy

import "strings"

// An index finds the pattern that covers a DID. It makes one look-up for each of the DID's
// segments and labels, however many patterns it holds. The zero value is an empty index.
type index struct {
	byScope [everyone + 1]map[string]*pattern
	size    int
}

// add enters a pattern, unless the key has one already. It returns the key's pattern.
func (x *index) add(key patternKey, added *pattern) *pattern {
	if first := x.byScope[key.scope][key.name]; first != nil {
		return first
	}

	if x.byScope[key.scope] == nil {
		x.byScope[key.scope] = map[string]*pattern{}
	}
	x.byScope[key.scope][key.name] = added
	x.size++

	return added
}

// addDenial adds a pattern under the names that [index.findDenial] looks for. A DID is
// denied by its location, so that no other spelling, method or key gets around the denial.
func (x *index) addDenial(key patternKey, denied *pattern) {
	if key.scope != oneDID && key.scope != belowDID {
		x.add(key, denied)
		return
	}

	location := locationOf(key.name)
	if key.scope == belowDID {
		x.add(patternKey{scope: belowDID, name: location}, denied)
	}

	// A prefix covers its own DID too.
	x.add(patternKey{scope: oneDID, name: stableLocation(location)}, denied)
}

// findDenial returns the pattern that covers any spelling of a canonical DID, or nil.
func (x *index) findDenial(name string) *pattern {
	if x.size == 0 {
		return nil
	}

	location := locationOf(name)
	if found := x.byScope[oneDID][stableLocation(location)]; found != nil {
		return found
	}

	if found := x.findByPrefix(location); found != nil {
		return found
	}

	return x.findByHost(name)
}

// findGrant returns the most specific pattern that covers a canonical DID, or nil.
func (x *index) findGrant(name string) *pattern {
	if found := x.byScope[oneDID][name]; found != nil {
		return found
	}

	if found := x.findByPrefix(name); found != nil {
		return found
	}

	return x.findByHost(name)
}

// findByPrefix returns the pattern ending in ":*" that has the longest prefix of name, or nil.
func (x *index) findByPrefix(name string) *pattern {
	prefixes := x.byScope[belowDID]
	if prefixes == nil {
		return nil
	}

	for end := len(name); end > 0; end = strings.LastIndexByte(name[:end], ':') {
		if found := prefixes[name[:end]]; found != nil {
			return found
		}
	}

	return nil
}

// findByHost returns the most specific pattern that covers a canonical DID whatever its
// path is, or nil.
func (x *index) findByHost(name string) *pattern {
	authority := before(name[methodLength:], ":")
	hostname := before(authority, "%")

	if found := x.byScope[oneDomain][hostname]; found != nil {
		return found
	}

	for parent := parentDomain(hostname); parent != ""; parent = parentDomain(parent) {
		if found := x.byScope[belowDomain][parent]; found != nil {
			return found
		}
	}

	if found := x.byScope[oneMethod][name[:methodLength]]; found != nil {
		return found
	}

	return x.byScope[everyone][""]
}

// parentDomain drops a domain's first label. It returns "" for a domain of one label.
func parentDomain(domain string) string {
	_, parent, _ := strings.Cut(domain, ".")

	return parent
}
