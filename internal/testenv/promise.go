package testenv

import (
	"os"
	"slices"
	"strings"
	"testing"
)

// Promised holds today's features, one a line, to the record in a file of the
// folder api. A recorded one must still be there, and a new one must be recorded.
// DIDWBA_TEST_RECORD adds the new ones; nothing but an editor removes any.
func Promised(t testing.TB, file string, today []string) {
	t.Helper()
	recorded := strings.FieldsFunc(string(Must(os.ReadFile(file))), func(r rune) bool { return r == '\n' })
	for _, line := range recorded {
		if !slices.Contains(today, line) {
			t.Errorf("%s: promised, but removed or changed: %s", file, line)
		}
	}
	added := slices.DeleteFunc(slices.Clone(today), func(line string) bool { return slices.Contains(recorded, line) })
	if len(added) == 0 {
		return
	}
	if os.Getenv("DIDWBA_TEST_RECORD") == "" {
		t.Errorf("%s lacks these; to promise them for good, run this test with DIDWBA_TEST_RECORD=1:\n%s", file, strings.Join(added, "\n"))
		return
	}
	all := slices.Compact(slices.Sorted(slices.Values(append(recorded, added...))))
	Check(os.WriteFile(file, []byte(strings.Join(all, "\n")+"\n"), 0o600))
}
