package override

// A formParser reads application/x-www-form-urlencoded.
type formParser struct {
	name    name
	inValue bool
	values  valueReader

	escapeLength int  // how much of a percent-escape has come
	escapeHigh   byte // its first digit
}

func (f *formParser) write(data []byte) {
	for _, b := range data {
		f.add(b)
	}
}

func (f *formParser) add(b byte) {
	if f.escapeLength > 0 && f.continueEscape(b) {
		return
	}

	switch {
	case b == '&', b == ';': // older parsers split at both
		f.end()
	case b == '=' && !f.inValue:
		f.inValue = true
	case b == '%':
		f.escapeLength = 1
	case b == '+':
		f.addDecoded(' ')
	default:
		f.addDecoded(b)
	}
}

// continueEscape reports whether b belongs to the escape that is under way.
func (f *formParser) continueEscape(b byte) bool {
	digit, ok := hexDigit(b)

	switch {
	case !ok:
		f.escapeLength = 0
		f.addDecoded('%')
	case f.escapeLength == 1:
		f.escapeLength = 2
		f.escapeHigh = digit
	default:
		f.escapeLength = 0
		f.addDecoded(f.escapeHigh<<4 | digit)
	}

	return ok
}

func (f *formParser) addDecoded(b byte) {
	if !f.inValue {
		f.name.add(b)
	} else if f.name.isOverride() {
		f.values.add(b)
	}
}

// end ends a field.
func (f *formParser) end() {
	f.values.end()
	f.name = name{}
	f.inValue = false
}

func (f *formParser) found() Set { return f.values.found }
