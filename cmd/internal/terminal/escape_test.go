package terminal

import (
	"io"
	"strings"
	"testing"

	"github.com/didwba/didwba/internal/testenv"
)

func TestTerminalGetsOnlyText(t *testing.T) {
	for written, want := range map[string]string{
		"größe\t1\n":        "größe\t1\n",
		"\x1b]0;title\a":    "\uFFFD]0;title\uFFFD",
		"a\rb":              "a b",
		"\u009b2J \x9b2J":   "\uFFFD2J \uFFFD2J",
		"a\u202eb\u2028c\b": "a\uFFFDb\uFFFDc\uFFFD",
	} {
		var got strings.Builder
		terminal := inertWriter(&got)
		for i := range len(written) { // a network splits text anywhere
			testenv.Must(io.WriteString(terminal, written[i:i+1]))
		}
		if got.String() != want {
			t.Errorf("%q: got %q, want %q", written, &got, want)
		}
	}
}
