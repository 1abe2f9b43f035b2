package keystore

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime/metrics"
	"strings"
	"sync"
	"testing"

	"filippo.io/age"

	"github.com/didwba/didwba/internal/testenv"
)

// sealAsGiven seals with the very bytes of a passphrase, as the age command does.
func sealAsGiven(passphrase string) []byte {
	recipient := testenv.Must(age.NewScryptRecipient(passphrase))
	recipient.SetWorkFactor(2)

	return testenv.Must(encrypt([]byte("text"), recipient))
}

func wantOpens(t *testing.T, sealed []byte, passphrase string) {
	t.Helper()

	if text, err := Unseal(sealed, passphrase); string(text) != "text" {
		t.Errorf("%+q: got %q, %v", passphrase, text, err)
	}
}

func savePassphrase(t *testing.T, line string) string {
	path := filepath.Join(t.TempDir(), "passphrase")
	testenv.Check(os.WriteFile(path, []byte(line+"\n"), 0o600))

	return path
}

func TestEverySpellingOpensANewFile(t *testing.T) {
	for _, same := range [][]string{
		{"café noir", "cafe\u0301 noir", "café\u00a0noir", "\u00a0cafe\u0301\u202fnoir\u3000"},
		{"한글 a b", "\u1112\u1161\u11ab\u1100\u1173\u11af\u3000a\u2009b"},
		{"Åệ", "\u212be\u0302\u0323", "A\u030aẹ\u0302"},
		{"5 µm²\t❤️"},
	} {
		for _, sealedWith := range same {
			sealed := testenv.Must(Seal([]byte("text"), sealedWith, 2))
			for _, typed := range same {
				wantOpens(t, sealed, typed)
			}

			// The first is what a keyboard gives, and the age command needs.
			if _, err := decrypt(sealed, testenv.Must(age.NewScryptIdentity(same[0]))); err != nil {
				t.Errorf("%+q is not sealed as %+q: %v", sealedWith, same[0], err)
			}
		}
	}
}

func TestOtherPassphrasesStayWrong(t *testing.T) {
	sealed := testenv.Must(Seal([]byte("text"), "café noir", 2))
	for _, other := range []string{"cafe noir", "Café noir", "café  noir", "cafénoir", "caf\xe8 noir", ""} {
		wantOnly(t, errOf(Unseal(sealed, other)), ErrWrongPassphrase)
	}
}

func TestFileSealedWithAnotherSpellingOpens(t *testing.T) {
	for _, spelling := range []string{"cafe\u0301 noir", "café\u00a0noir", "cafe\u0301\u00a0noir", "caf\xe9 noir"} {
		wantOpens(t, sealAsGiven(spelling), spelling)
		wantOpens(t, sealAsGiven(spelling), "café noir")
	}

	for _, spelling := range []string{"é e\u0301\u2009a\u00a0b", "caf\ufffd", "\x81\xff"} {
		wantOpens(t, sealAsGiven(spelling), spelling)
	}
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

func TestWhatMustFailWaitsForNoTurn(t *testing.T) {
	dir := t.TempDir()
	unlocked(dir)
	store := NewFile(FileConfig{Dir: dir, PassphraseFile: savePassphrase(t, "wrong")})
	wantOnly(t, store.Open(), ErrWrongPassphrase)
	sealed := sealAsGiven(passphrase)

	scryptTurn.Lock()
	wantOnly(t, store.Open(), ErrWrongPassphrase)
	for _, workFactor := range []string{"21", "30", "99999999999999999999"} {
		costly := bytes.Replace(sealed, []byte(" 2\n"), []byte(" "+workFactor+"\n"), 1)
		if _, err := Unseal(costly, passphrase); !errors.Is(err, errTooCostly) {
			t.Errorf("work factor %s: got %v", workFactor, err)
		}
	}
	scryptTurn.Unlock()

	testenv.Check(os.WriteFile(store.config.PassphraseFile, []byte(passphrase), 0o600))
	wantOnly(t, store.Open(), nil)
}

func TestScryptGivesItsMemoryBack(t *testing.T) {
	const workFactor, size = 16, 64 << 20

	wantFreed := func(after string) {
		samples := []metrics.Sample{
			{Name: "/memory/classes/total:bytes"},
			{Name: "/memory/classes/heap/released:bytes"},
		}
		metrics.Read(samples)

		if held := samples[0].Value.Uint64() - samples[1].Value.Uint64(); held > size/2 {
			t.Errorf("%d MiB are held after %s", held>>20, after)
		}
	}

	sealed := testenv.Must(Seal([]byte("text"), passphrase, workFactor))
	wantFreed("sealing")

	wantOnly(t, errOf(Unseal(sealed, "wrong")), ErrWrongPassphrase)
	wantFreed("a wrong passphrase")
}

func TestParallelSealsTakeTurns(t *testing.T) {
	const workFactor, size = 16, 64 << 20

	// The address space of a process does not shrink, so it shows the peak.
	mapped := func() uint64 {
		samples := []metrics.Sample{{Name: "/memory/classes/total:bytes"}}
		metrics.Read(samples)
		return samples[0].Value.Uint64()
	}
	before := mapped()

	var group sync.WaitGroup
	for range 12 {
		group.Go(func() { wantOnly(t, errOf(Seal([]byte("text"), passphrase, workFactor)), nil) })
	}
	group.Wait()

	if grown := mapped() - before; grown > 3*size {
		t.Errorf("they took %d MiB", grown>>20)
	}
}
