package override

import "unicode/utf8"

// A jsonParser reads the members of a top-level JSON object. Unlike encoding/json, it holds no
// string in memory. It need not notice invalid JSON, from which no framework takes a field.
type jsonParser struct {
	depth      int
	inString   bool
	name       nameReader // the latest string, which is a member's name if a colon follows
	inOverride bool       // whether the parser is within the value of a top-level _method
	values     valueReader

	afterBackslash bool
	digitsLeft     int // how many digits of a \u escape are still to come
	escapedCode    int // the value of that escape's digits so far
}

func (j *jsonParser) write(data []byte) {
	for _, char := range data {
		if j.inString {
			j.addInString(char)
		} else {
			j.addOutsideString(char)
		}
	}
}

func (j *jsonParser) addOutsideString(char byte) {
	switch {
	case char == '"':
		j.inString = true
		j.name = nameReader{}
	case char == '{', char == '[':
		j.depth++
	case char == '}', char == ']':
		j.depth--
	case char == ':' && j.depth == 1:
		j.inOverride = j.name.isOverride()
	case char == ',' && j.depth == 1:
		j.inOverride = false
	}
}

func (j *jsonParser) addInString(char byte) {
	switch {
	case j.digitsLeft > 0:
		j.addEscapeDigit(char)
	case j.afterBackslash && char == 'u':
		j.afterBackslash = false
		j.digitsLeft = 4
		j.escapedCode = 0
	case j.afterBackslash:
		// No escape such as \n stands for a letter, so a backslash serves for all of them.
		j.afterBackslash = false
		j.addDecoded('\\')
	case char == '\\':
		j.afterBackslash = true
	case char == '"':
		j.inString = false
		j.values.end()
	default:
		j.addDecoded(char)
	}
}

func (j *jsonParser) addEscapeDigit(char byte) {
	digit, _ := hexDigit(char) // Any other character makes the JSON invalid.
	j.escapedCode = j.escapedCode<<4 | int(digit)

	j.digitsLeft--
	if j.digitsLeft > 0 {
		return
	}

	// Characters beyond ASCII need not be told apart, so one byte stands for all of them.
	j.addDecoded(byte(min(j.escapedCode, utf8.RuneSelf))) //nolint:gosec // The value is at most 128.
}

func (j *jsonParser) addDecoded(char byte) {
	if j.inOverride {
		j.values.add(char)
	} else {
		j.name.add(char)
	}
}

func (j *jsonParser) end() { j.values.end() }

func (j *jsonParser) found() Set { return j.values.found }
