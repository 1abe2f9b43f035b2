// Package override finds the methods that a request asks for in a _method field.
//
// Rails, Laravel, Symfony, Spring and Express can act on that field in place of the request's own
// method, so whoever judges a request by its method must judge these too. The frameworks differ in
// how they parse. This package reports what any of them could find, and [All] where it cannot tell.
//
// Call [InQuery] for a request target, and [NewScanner] for a body.
package override

import (
	"iter"
	"slices"
	"strings"
)

// other stands for every method that [Known] does not know.
const other = "OTHER"

// methods gives each method its bit in a [Set]. None is the start of another.
var methods = [...]string{
	other, "GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS", "TRACE", "CONNECT", "QUERY",
	"PROPFIND", "PROPPATCH", "MKCOL", "COPY", "MOVE", "LOCK", "UNLOCK", "REPORT", "SEARCH", "PURGE",
}

// Known reports whether a name in upper case is a standard or WebDAV method, or PURGE.
func Known(method string) bool {
	return method != other && slices.Contains(methods[:], method)
}

// A Set is a set of methods.
type Set uint32

// All is what a request may be asking for if it cannot be read with certainty.
const All Set = 1<<len(methods) - 1

// Methods yields the methods in upper case. "OTHER" stands for all that are not [Known].
func (s Set) Methods() iter.Seq[string] {
	return func(yield func(string) bool) {
		for bit := 0; s>>bit != 0; bit++ {
			if s&(1<<bit) != 0 && !yield(methods[bit]) {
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
		// A fragment ends the query for some servers.
		if query[i] == '#' {
			parser.add('&')
		} else {
			parser.add(query[i])
		}
	}
	parser.end()

	return parser.found()
}

// mayNameField rules out most queries quickly. Any spelling of _method has "th" or an escape.
func mayNameField(query string) bool {
	const lowerCaseBit = 0x20

	for i := 1; i < len(query); i++ {
		if query[i-1] == '%' || query[i-1]|lowerCaseBit == 't' && query[i]|lowerCaseBit == 'h' {
			return true
		}
	}

	return false
}
