// Package override finds the methods that a request asks for in a _method field.
//
// Rails, Laravel, Symfony, Spring and Express can act on that field in place of the request's own
// method. Code that admits a request by its method must therefore check these methods too. The
// frameworks differ in how they parse a request. This package reports every method that any of them
// could find, and reports [All] if it cannot tell.
//
// Call [InQuery] for a request target, and [NewScanner] for a body.
package override

import (
	"iter"
	"slices"
	"strings"
)

// otherMethod stands for every method that is not [Known].
const otherMethod = "OTHER"

// methods gives each method its bit in a [Set], by its index. No name may be a prefix of
// another, since a method is reported as soon as its last letter is read.
var methods = [...]string{
	otherMethod, "GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS", "TRACE", "CONNECT", "QUERY",
	"PROPFIND", "PROPPATCH", "MKCOL", "COPY", "MOVE", "LOCK", "UNLOCK", "REPORT", "SEARCH", "PURGE",
}

// Known reports whether a name in upper case is a standard or WebDAV method, or PURGE.
func Known(method string) bool {
	return method != otherMethod && slices.Contains(methods[:], method)
}

// A Set is a set of methods. The zero value is empty, and | joins two sets.
type Set uint32

const (
	// All has every method. It is the result for a request that cannot be read with certainty.
	All Set = 1<<len(methods) - 1

	// onlyOther is the set of otherMethod, which has the first bit.
	onlyOther Set = 1
)

// Methods yields the methods in upper case. "OTHER" stands for all that are not [Known].
func (s Set) Methods() iter.Seq[string] {
	return func(yield func(string) bool) {
		for bit := 0; s>>bit != 0; bit++ {
			if s&(1<<bit) == 0 {
				continue
			}
			if !yield(methods[bit]) {
				return
			}
		}
	}
}

// InQuery returns the methods that the query of a request target asks for.
func InQuery(target string) Set {
	_, query, _ := strings.Cut(target, "?")
	if !mayNameField(query) {
		return 0
	}

	var parser formParser
	for i := range len(query) {
		// For some servers a "#" ends the query, and for others it does not. Ending only the
		// field finds what either kind would find.
		if query[i] == '#' {
			parser.add('&')
		} else {
			parser.add(query[i])
		}
	}
	parser.end()

	return parser.found()
}

// mayNameField rules out most queries quickly. Every spelling of _method has the letters "th",
// in either case, or else a percent-escape.
func mayNameField(query string) bool {
	const lowerCaseBit = 0x20

	for i := 1; i < len(query); i++ {
		isTH := query[i-1]|lowerCaseBit == 't' && query[i]|lowerCaseBit == 'h'
		if isTH || query[i-1] == '%' {
			return true
		}
	}

	return false
}
