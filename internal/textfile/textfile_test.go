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

func TestOtherEncodingsAreRefusedWithTheLine(t *testing.T) {
	for saved, line := range map[string]string{
		"a\xe9b":                   "line 1", // Windows-1252
		"\ufeffa\xe9b":             "line 1",
		"é\r\n\r\n\x83e\x83X\x83g": "line 3", // Shift JIS
		"a\ncut short: \xe2\x82":   "line 2",
		"\xed\xa0\x80":             "line 1", // half of a surrogate pair
	} {
		_, err := textfile.Read(save(t, saved), 1024)
		if !errors.Is(err, textfile.ErrNotUTF8) || !strings.Contains(err.Error(), line) {
			t.Errorf("%q: got %v, want it refused at %s", saved, err, line)
		}
	}
}
