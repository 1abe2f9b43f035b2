package textfile_test

import (
	"strings"
	"testing"

	"github.com/didwba/didwba/internal/textfile"
)

func TestSecret(t *testing.T) {
	for _, saved := range []string{"a B", "a B\r", "\ufeff\r\n a B\t\r\n\r\n", "\xff\xfea\x00 \x00B\x00\r\x00\n\x00"} {
		if got, err := textfile.Secret(save(t, saved)); err != nil || got != "a B" {
			t.Errorf("%q: got %q, %v", saved, got, err)
		}
	}
	for saved, want := range map[string]string{"\r\n\r\n": "is empty", "hunter2\nb": "has 2 lines", strings.Repeat("hunter2", 10<<10): "64 KiB"} {
		if _, err := textfile.Secret(save(t, saved)); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%.20q: got %v", saved, err)
		}
	}
}
