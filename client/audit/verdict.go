package audit

import (
	"fmt"
	"strings"
	"unicode"
)

// A Status is how a site did on one signal.
type Status string

// The statuses of a signal.
const (
	// Pass earns the signal's weight.
	Pass Status = "pass"
	// Partial earns half of the weight.
	Partial Status = "partial"
	// Fail earns nothing.
	Fail Status = "fail"
	// NA is for what could not be checked. It is left out of the score.
	NA Status = "na"
)

// A verdict is what a rule says of a site.
type verdict struct {
	status   Status
	evidence string
}

// because returns a verdict with this status and the formatted evidence.
func (s Status) because(format string, args ...any) verdict {
	return verdict{status: s, evidence: safeLine(fmt.Sprintf(format, args...))}
}

// safeLine makes a site's text one bounded line, with no character that could drive a terminal
// or reverse the text.
func safeLine(text string) string {
	oneLine := strings.Join(strings.Fields(text), " ")

	return fmt.Sprintf("%.1000s", strings.Map(replaceControl, oneLine))
}

func replaceControl(r rune) rune {
	if unicode.In(r, unicode.Cc, unicode.Bidi_Control) {
		return unicode.ReplacementChar
	}

	return r
}

// A tally is the outcome of one check on several things.
type tally struct {
	total int
	// faulty names the things that failed the check.
	faulty []string
	// passed is the evidence if none failed, and failed introduces the list of those that did.
	passed string
	failed string
}

// verdict passes if none of the things is faulty, and fails if all are.
func (t tally) verdict() verdict {
	switch len(t.faulty) {
	case 0:
		return Pass.because("%s", t.passed)
	case t.total:
		return Fail.because("%s: %s", t.failed, firstFew(t.faulty, ", "))
	default:
		return Partial.because("%s (%d of %d): %s", t.failed, len(t.faulty), t.total, firstFew(t.faulty, ", "))
	}
}

// firstFew joins the first few items, and counts the rest.
func firstFew(items []string, separator string) string {
	const shown = 4

	if len(items) <= shown+1 {
		return strings.Join(items, separator)
	}

	return fmt.Sprintf("%s%sand %d more", strings.Join(items[:shown], separator), separator, len(items)-shown)
}

// count returns a number with its noun, such as "2 actions".
func count(number int, noun string) string {
	if number != 1 {
		noun += "s"
	}

	return fmt.Sprintf("%d %s", number, noun)
}
