package override

import "strings"

const fieldName = "_method"

// A nameReader takes a field's name byte by byte. It keeps only the start of the name, which is
// enough to tell _method from all other names.
type nameReader struct {
	start  [len(fieldName) + 1]byte
	length int
}

func (n *nameReader) add(char byte) {
	// PHP drops leading spaces. Rack and qs read [_method] as _method.
	if n.length == 0 && (char == ' ' || char == '[' || char == ']') {
		return
	}

	if n.length < len(n.start) {
		n.start[n.length] = char
		n.length++
	}
}

// isOverride reports whether some framework takes the name for _method.
func (n *nameReader) isOverride() bool {
	if n.length < len(fieldName) {
		return false
	}

	// PHP turns a dot in a name into an underscore.
	if n.start[0] != '_' && n.start[0] != '.' {
		return false
	}

	if !strings.EqualFold(string(n.start[1:len(fieldName)]), fieldName[1:]) {
		return false
	}

	if n.length == len(fieldName) {
		return true
	}

	// Express takes the first item of _method[], and PHP ends a name at a NUL.
	next := n.start[len(fieldName)]

	return next == '[' || next == ']' || next == 0
}

// A valueReader takes the values of _method fields byte by byte, one value after another.
//
// It reports a known method at the method's last letter, without waiting for the value's end.
// A proxy that holds back the byte which caused a report has therefore not passed on the method.
type valueReader struct {
	start  [len("PROPPATCH") + 1]byte // the longest method, and one more byte
	length int
	found  Set
}

func (v *valueReader) add(char byte) {
	switch {
	case char == ' ', char == '\t', char == '\r', char == '\n':
		return
	case 'a' <= char && char <= 'z':
		char -= 'a' - 'A'
	case 'A' <= char && char <= 'Z', '0' <= char && char <= '9', char == '-', char == '_':
		// The character is kept as it is.
	default:
		// Another character set, or Unicode's case rules, could turn this value into any method.
		v.found = All
	}

	if v.length < len(v.start) {
		v.start[v.length] = char
		v.length++
		v.found |= v.knownMethod()
	}
}

// end ends the current value.
func (v *valueReader) end() {
	if v.length > 0 && v.knownMethod() == 0 {
		v.found |= onlyOther
	}

	v.length = 0
}

// knownMethod returns the set of the method that the current value spells, or the empty set.
func (v *valueReader) knownMethod() Set {
	for bit, method := range methods {
		if method == string(v.start[:v.length]) {
			return 1 << bit
		}
	}

	return 0
}

func hexDigit(char byte) (value byte, ok bool) {
	switch {
	case '0' <= char && char <= '9':
		return char - '0', true
	case 'a' <= char && char <= 'f':
		return char - 'a' + 10, true
	case 'A' <= char && char <= 'F':
		return char - 'A' + 10, true
	default:
		return 0, false
	}
}
