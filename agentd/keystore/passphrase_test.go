package keystore

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/didwba/didwba/internal/testenv"
)

func savePassphrase(t *testing.T, line string) string {
	path := filepath.Join(t.TempDir(), "passphrase")
	testenv.Check(os.WriteFile(path, []byte(line+"\n"), 0o600))

	return path
}

// The fixtures are what users' stores hold. Add others, and never change them.
func TestVersion1StoresOpenWithTheirPassphraseFiles(t *testing.T) {
	for dir, line := range map[string]string{
		"decomposed":   "cafe\u0301\u00a0noir",
		"windows-1252": "caf\xe9 noir",
		"comment":      "# put the passphrase here",
	} {
		store := NewFile(FileConfig{Dir: "testdata/spelled-v1/" + dir, PassphraseFile: savePassphrase(t, line)})
		if err := store.Open(); err != nil {
			t.Errorf("%s: %v", dir, err)
		}
	}
}

func TestNoStoreIsMadeWithAMisreadPassphrase(t *testing.T) {
	for line, want := range map[string]string{
		"caf\xe9":                   "not UTF-8",
		"caf\ufffd":                 "not UTF-8",
		"# put the passphrase here": "reads as a comment",
	} {
		dir := t.TempDir()

		err := NewFile(FileConfig{Dir: dir, PassphraseFile: savePassphrase(t, line), WorkFactor: 2}).Open()
		if !errors.Is(err, ErrNewPassphrase) || !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%+q: got %v", line, err)
		}
		if files := testenv.Must(os.ReadDir(dir)); len(files) > 0 {
			t.Errorf("%+q: made %v", line, files)
		}
	}
}

func TestKnownWrongPassphraseRunsNoScrypt(t *testing.T) {
	const workFactor, scryptSize = 14, 16 << 20

	dir := t.TempDir()
	testenv.Check(NewFile(FileConfig{Dir: dir, WorkFactor: workFactor}).Unlock(passphrase))

	store := NewFile(FileConfig{Dir: dir, PassphraseFile: savePassphrase(t, "wrong")})
	openRunsScrypt := func() bool {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		wantOnly(t, store.Open(), ErrWrongPassphrase)
		runtime.ReadMemStats(&after)

		return after.TotalAlloc-before.TotalAlloc >= scryptSize
	}

	if !openRunsScrypt() {
		t.Error("the first attempt ran no scrypt")
	}
	if openRunsScrypt() {
		t.Error("the same attempt ran scrypt again")
	}

	testenv.Check(os.WriteFile(store.config.PassphraseFile, []byte(passphrase), 0o600))
	wantOnly(t, store.Open(), nil)
}
