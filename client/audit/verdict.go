package audit

import (
	"fmt"
	"strings"
	"unicode"
)

// A Status is how a site did on one signal.
type Status string

// The statuses. NA is for what could not be checked, and is left out of the score.
const (
	Pass    Status = "pass"
	Partial Status = "partial"
	Fail    Status = "fail"
	NA      Status = "na"
)

type verdict struct {
	status   Status
	evidence string
}

// because makes a verdict, whose evidence is one line that can mislead no reader's eye.
func (s Status) because(format string, args ...any) verdict {
	return verdict{s, plain(fmt.Sprintf(format, args...))}
}

func plain(text string) string {
	return fmt.Sprintf("%.1000s", strings.Map(func(r rune) rune {
		if unicode.In(r, unicode.Cc, unicode.Bidi_Control) {
			return unicode.ReplacementChar
		}
		return r
	}, strings.Join(strings.Fields(text), " ")))
}

// share passes if none of so many things has a fault, and fails if all have.
func share(of int, faults []string, passed, failed string) verdict {
	switch len(faults) {
	case 0:
		return Pass.because("%s", passed)
	case of:
		return Fail.because("%s: %s", failed, some(faults, ", "))
	}
	return Partial.because("%s (%d of %d): %s", failed, len(faults), of, some(faults, ", "))
}

// some lists the first few.
func some(items []string, separator string) string {
	const shown = 4
	if len(items) > shown+1 {
		return fmt.Sprintf("%s%sand %d more", strings.Join(items[:shown], separator), separator, len(items)-shown)
	}
	return strings.Join(items, separator)
}

func count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprint(n, " ", noun)
}
