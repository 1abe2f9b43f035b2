package agefile

import (
	"bytes"
	"errors"
	"runtime/metrics"
	"sync"
	"testing"

	"filippo.io/age"

	"github.com/didwba/didwba/internal/testenv"
)

// sealAsGiven seals with the very bytes of a passphrase, as the age command does.
func sealAsGiven(passphrase string) []byte {
	recipient := testenv.Must(age.NewScryptRecipient(passphrase))
	recipient.SetWorkFactor(2)

	return testenv.Must(Encrypt([]byte("text"), recipient))
}

func wantOpens(t *testing.T, sealed []byte, passphrase string) {
	t.Helper()

	if text, err := Unseal(sealed, passphrase); string(text) != "text" {
		t.Errorf("%+q: got %q, %v", passphrase, text, err)
	}
}

const passphrase = "correct horse"

func wantIs(t *testing.T, err, want error) {
	t.Helper()

	if !errors.Is(err, want) {
		t.Errorf("got %v, want %v", err, want)
	}
}

func errOf[T any](_ T, err error) error { return err }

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
			if _, err := Decrypt(sealed, testenv.Must(age.NewScryptIdentity(same[0]))); err != nil {
				t.Errorf("%+q is not sealed as %+q: %v", sealedWith, same[0], err)
			}
		}
	}
}

func TestOtherPassphrasesStayWrong(t *testing.T) {
	sealed := testenv.Must(Seal([]byte("text"), "café noir", 2))
	for _, other := range []string{"cafe noir", "Café noir", "café  noir", "cafénoir", "caf\xe8 noir", ""} {
		wantIs(t, errOf(Unseal(sealed, other)), ErrWrongPassphrase)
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

func TestTooCostlyFileWaitsForNoScrypt(t *testing.T) {
	sealed := sealAsGiven(passphrase)

	scryptMu.Lock()
	defer scryptMu.Unlock()

	for _, workFactor := range []string{"21", "30", "99999999999999999999"} {
		costly := bytes.Replace(sealed, []byte(" 2\n"), []byte(" "+workFactor+"\n"), 1)
		if _, err := Unseal(costly, passphrase); !errors.Is(err, errTooCostly) {
			t.Errorf("work factor %s: got %v", workFactor, err)
		}
	}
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

	wantIs(t, errOf(Unseal(sealed, "wrong")), ErrWrongPassphrase)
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
		group.Go(func() { wantIs(t, errOf(Seal([]byte("text"), passphrase, workFactor)), nil) })
	}
	group.Wait()

	if grown := mapped() - before; grown > 3*size {
		t.Errorf("they took %d MiB", grown>>20)
	}
}
