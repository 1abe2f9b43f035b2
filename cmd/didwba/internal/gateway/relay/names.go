package relay

import "slices"

// overrideHeaders make some servers and frameworks act on another method or
// path than the one in the request line.
var overrideHeaders = []string{
	"x-http-method-override",
	"x-http-method",
	"x-method-override",
	"x-original-url",
	"x-rewrite-url",
}

// Overrides reports whether a header, in any spelling, could make the next
// server act on another method or path than the one that was checked or signed.
func Overrides(headerName string) bool {
	return slices.ContainsFunc(overrideHeaders, func(known string) bool { return IsHeader(headerName, known) })
}

// IsHeader reports whether a server could take a header's name for lowerCaseName. CGI,
// and the frameworks that copy it, ignore case and take any punctuation for a hyphen.
func IsHeader(name, lowerCaseName string) bool {
	return len(name) == len(lowerCaseName) && HeaderHasPrefix(name, lowerCaseName)
}

// HeaderHasPrefix is [IsHeader] for the start of a name.
func HeaderHasPrefix(name, prefix string) bool {
	if len(name) < len(prefix) {
		return false
	}

	for i := range len(prefix) {
		if foldNameByte(name[i]) != prefix[i] {
			return false
		}
	}

	return true
}

func foldNameByte(b byte) byte {
	switch {
	case 'A' <= b && b <= 'Z':
		return b - 'A' + 'a'
	case 'a' <= b && b <= 'z', '0' <= b && b <= '9':
		return b
	default:
		return '-'
	}
}
