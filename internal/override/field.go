package override

import "strings"

const fieldName = "_method"

// A name holds the start of a field's name, which is enough to tell _method from all others.
type name struct {
	start  [len(fieldName) + 1]byte
	length int
}

func (n *name) add(b byte) {
	// PHP drops leading spaces. Rack and qs read [_method] as _method.
	if n.length == 0 && (b == ' ' || b == '[' || b == ']') {
		return
	}

	if n.length < len(n.start) {
		n.start[n.length] = b
		n.length++
	}
}

func (n *name) isOverride() bool {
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

	// Express takes the first item of _method[], and PHP ends a name at a NUL.
	next := n.start[len(fieldName)]

	return n.length == len(fieldName) || next == '[' || next == ']' || next == 0
}

// A valueReader reads the values of _method fields, one after another.
//
// It reports a known method at its last letter, without waiting for the value's end. So a body that
// is cut off before the byte that made the report does not name that method.
type valueReader struct {
	start  [len("PROPPATCH") + 1]byte
	length int
	found  Set
}

func (v *valueReader) add(b byte) {
	switch {
	case b == ' ', b == '\t', b == '\r', b == '\n':
		return
	case 'a' <= b && b <= 'z':
		b -= 'a' - 'A'
	case 'A' <= b && b <= 'Z', '0' <= b && b <= '9', b == '-', b == '_':
	default:
		// Another character set or Unicode's case rules could make any method of it.
		v.found = All
	}

	if v.length < len(v.start) {
		v.start[v.length] = b
		v.length++
		v.found |= v.known()
	}
}

func (v *valueReader) end() {
	const otherBit = 1

	if v.length > 0 && v.known() == 0 {
		v.found |= otherBit
	}

	v.length = 0
}

func (v *valueReader) known() Set {
	for bit, method := range methods {
		if method == string(v.start[:v.length]) {
			return 1 << bit
		}
	}

	return 0
}

func hexDigit(b byte) (value byte, ok bool) {
	switch {
	case '0' <= b && b <= '9':
		return b - '0', true
	case 'a' <= b && b <= 'f':
		return b - 'a' + 10, true
	case 'A' <= b && b <= 'F':
		return b - 'A' + 10, true
	default:
		return 0, false
	}
}
