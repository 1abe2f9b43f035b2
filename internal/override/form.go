package override

// A formParser reads application/x-www-form-urlencoded.
type formParser struct {
	name    nameReader
	inValue bool // whether the current field's "=" has been read
	values  valueReader

	escapeLength int  // how many bytes of a percent-escape have been read
	firstDigit   byte // the value of that escape's first digit
}

func (f *formParser) write(data []byte) {
	for _, char := range data {
		f.add(char)
	}
}

func (f *formParser) add(char byte) {
	if f.escapeLength > 0 {
		if digit, ok := hexDigit(char); ok {
			f.addEscapeDigit(digit)
			return
		}

		// The escape is broken, so its percent sign stands for itself.
		f.escapeLength = 0
		f.addDecoded('%')
	}

	switch {
	case char == '&', char == ';': // Older parsers split at both.
		f.end()
	case char == '=' && !f.inValue:
		f.inValue = true
	case char == '%':
		f.escapeLength = 1
	case char == '+':
		f.addDecoded(' ')
	default:
		f.addDecoded(char)
	}
}

func (f *formParser) addEscapeDigit(digit byte) {
	if f.escapeLength == 1 {
		f.escapeLength = 2
		f.firstDigit = digit
		return
	}

	f.escapeLength = 0
	f.addDecoded(f.firstDigit<<4 | digit)
}

func (f *formParser) addDecoded(char byte) {
	switch {
	case !f.inValue:
		f.name.add(char)
	case f.name.isOverride():
		f.values.add(char)
	}
}

// end ends the current field.
func (f *formParser) end() {
	f.values.end()
	f.name = nameReader{}
	f.inValue = false
}

func (f *formParser) found() Set { return f.values.found }
