package override

import "unicode/utf8"

// A jsonParser reads the members of a top-level JSON object. Unlike encoding/json, it holds no
// string in memory. It need not notice bad JSON, from which no framework takes a field.
type jsonParser struct {
	depth      int
	inString   bool
	name       name // the latest string, which is a member's name if a colon follows
	inOverride bool // within the value of a top-level _method
	values     valueReader

	afterBackslash bool
	digitsLeft     int // of a \u escape
	escaped        int
}

func (j *jsonParser) write(data []byte) {
	for _, b := range data {
		if j.inString {
			j.addToString(b)
		} else {
			j.addStructure(b)
		}
	}
}

func (j *jsonParser) addStructure(b byte) {
	switch {
	case b == '"':
		j.inString = true
		j.name = name{}
	case b == '{', b == '[':
		j.depth++
	case b == '}', b == ']':
		j.depth--
	case b == ':' && j.depth == 1:
		j.inOverride = j.name.isOverride()
	case b == ',' && j.depth == 1:
		j.inOverride = false
	}
}

func (j *jsonParser) addToString(b byte) {
	switch {
	case j.digitsLeft > 0:
		j.addEscapeDigit(b)
	case j.afterBackslash && b == 'u':
		j.afterBackslash = false
		j.digitsLeft = 4
		j.escaped = 0
	case j.afterBackslash:
		j.afterBackslash = false
		j.addDecoded('\\') // no short escape is a letter, so it does not matter which one this is
	case b == '\\':
		j.afterBackslash = true
	case b == '"':
		j.inString = false
		j.values.end()
	default:
		j.addDecoded(b)
	}
}

func (j *jsonParser) addEscapeDigit(b byte) {
	digit, _ := hexDigit(b) // anything else makes the JSON bad
	j.escaped = j.escaped<<4 | int(digit)
	j.digitsLeft--

	if j.digitsLeft == 0 {
		j.addDecoded(byte(min(j.escaped, utf8.RuneSelf))) //nolint:gosec // at most 128, for all that is not ASCII
	}
}

func (j *jsonParser) addDecoded(b byte) {
	if j.inOverride {
		j.values.add(b)
	} else {
		j.name.add(b)
	}
}

func (j *jsonParser) end() { j.values.end() }

func (j *jsonParser) found() Set { return j.values.found }
