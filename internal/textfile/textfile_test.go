package textfile_test

import (
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/didwba/didwba/internal/testenv"
	"github.com/didwba/didwba/internal/textfile"
)

func save(t *testing.T, text string) string {
	path := filepath.Join(t.TempDir(), "file")
	testenv.Check(os.WriteFile(path, []byte(text), 0o600))
	return path
}

func TestRead(t *testing.T) {
	for saved, want := range map[string]string{
		"":                      "",
		"a":                     "a",
		"é\r\n":                 "é\r\n",
		"\ufeff":                "",
		"\ufeffabcd":            "abcd",
		"\xff\xfe\xe9\x00a\x00": "éa",
		"\xfe\xff\x00\xe9\x00a": "éa",
		"a\xe9b":                "a\xe9b", // left for the parser to refuse
		"\ufeffa\xe9b":          "a\xe9b",
	} {
		if got, err := textfile.Read(save(t, saved), 4); err != nil || string(got) != want {
			t.Errorf("%q: got %q, %v", saved, got, err)
		}
	}
}

func TestReadRefuses(t *testing.T) {
	path := save(t, strings.Repeat("a", 1025))
	if _, err := textfile.Read(path, 1024); !errors.Is(err, textfile.ErrTooLarge) || err.Error() != path+" is larger than the limit of 1 KiB" {
		t.Errorf("one byte too many: %v", err)
	}
	if _, err := textfile.ReadFrom(rand.Reader, "stdin", 1024); !errors.Is(err, textfile.ErrTooLarge) {
		t.Errorf("an endless stream: %v", err)
	}
	if _, err := textfile.Read(path+"x", 1024); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("no file: %v", err)
	}
}

func TestReadPEM(t *testing.T) {
	got, err := textfile.ReadPEM(save(t, "\ufeff  -----BEGIN X-----\r\n\tAAAA \r\r\n  -----END X-----"))
	if err != nil || string(got) != "-----BEGIN X-----\nAAAA\n-----END X-----\n" {
		t.Errorf("got %q, %v", got, err)
	}
}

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
