package policy

import (
	"strings"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// These are the ways in which servers treat letter case in a path.
const (
	exactCase         = iota
	ignoreASCIICase   // Case is ignored in ASCII letters only.
	ignoreUnicodeCase // Case is ignored in all letters.
	ignoreUnicodeForm // Unicode's other ways to write a letter are ignored too.

	caseModes // the number of ways
)

// foldCase returns a path as it is compared under each way of treating letter case.
func foldCase(path string) [caseModes]string {
	if isASCII(path) {
		lower := strings.ToLower(path)

		return [caseModes]string{path, lower, lower, lower}
	}

	return [caseModes]string{
		exactCase:         path,
		ignoreASCIICase:   foldASCII(path),
		ignoreUnicodeCase: foldUnicode(path),
		ignoreUnicodeForm: foldUnicode(norm.NFKC.String(path)),
	}
}

func foldASCII(path string) string {
	folded := []byte(path)
	for i, char := range folded {
		if 'A' <= char && char <= 'Z' {
			folded[i] += 'a' - 'A'
		}
	}

	return string(folded)
}

// foldUnicode converts to upper case first, which turns ı and ſ into the I and S of ASCII.
func foldUnicode(path string) string {
	return strings.ToLower(strings.ToUpper(path))
}

func isASCII(text string) bool {
	for i := range len(text) {
		if text[i] >= utf8.RuneSelf {
			return false
		}
	}

	return true
}
