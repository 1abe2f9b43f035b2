package wire

import (
	"net/http"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/didwba/didwba/internal/testenv"
)

const (
	usualInput = `sig1=("@method" "@target-uri" "content-digest");created=1700000000;expires=1700000300;nonce="a1";keyid="did:wba:example.com#k"`
	usualValue = "sig1=:AQIDBA==:"
)

// agree reports whether the short cut read the headers, and fails the test if
// httpsfv reads them in any other way.
func agree(t *testing.T, input, value string) bool {
	t.Helper()
	h := http.Header{HeaderSignatureInput: {input}, HeaderSignature: {value}}
	got, ok := parseCanonical(h)
	if !ok {
		return false
	}
	if want, err := parseStructured(h); err != nil || !reflect.DeepEqual(got, want) {
		t.Fatalf("%q and %q:\nshort cut %+v\nhttpsfv   %+v, %v", input, value, got, want, err)
	}
	return true
}

func FuzzParseCanonical(f *testing.F) {
	f.Add(usualInput, usualValue)
	for _, more := range []string{`;alg="ed25519"`, `;alg=""`, `;nonce="b"`, `;created=2`, `;tag="t"`, `, p=()`, " "} {
		f.Add(usualInput+more, usualValue)
	}
	for _, created := range []string{"0", "01", "-1", "1.0", "999999999999999", "1000000000000000"} {
		f.Add(strings.Replace(usualInput, "1700000000", created, 1), usualValue)
	}
	for _, components := range []string{`"@method"`, `"Content-Digest"`, `""`, `"a\\b"`, `"a";sf`} {
		f.Add(strings.Replace(usualInput, `"@target-uri"`, components, 1), usualValue)
	}
	f.Add(strings.Replace(usualInput, "a1", strings.Repeat("n", MaxHeaderSize), 1), usualValue)
	if root := os.Getenv("DIDWBA_TEST_DATA"); root != "" { // the seeds above need no data
		for _, path := range testenv.Must(filepath.Glob(filepath.Join(root, "standards/structured-fields/*.json"))) {
			for _, c := range testenv.ReadJSON[[]struct{ Raw []string }](path) {
				raw := strings.Join(c.Raw, ", ")
				_, params, _ := strings.Cut(raw, ";")
				f.Add(raw, raw)
				f.Add(usualInput+";"+params, usualValue)
				f.Add(usualInput, usualValue+";"+params)
			}
		}
	}
	f.Fuzz(func(t *testing.T, input, value string) { agree(t, input, value) })
}

func TestParseCanonicalAgreesAfterAnyEditOfOneByte(t *testing.T) {
	if !agree(t, usualInput, usualValue) {
		t.Fatal("the usual headers took the long way")
	}
	edits := func(text string, try func(string)) {
		for i := range len(text) + 1 {
			after := text[min(i+1, len(text)):]
			try(text[:i] + after)
			for c := range 256 {
				b := string([]byte{byte(c)})
				try(text[:i] + b + after)
				try(text[:i] + b + text[i:])
			}
		}
	}
	edits(usualInput, func(input string) { agree(t, input, usualValue) })
	edits(usualValue, func(value string) { agree(t, usualInput, value) })
	edits("sig1", func(label string) { agree(t, label+usualInput[4:], label+usualValue[4:]) })
}
