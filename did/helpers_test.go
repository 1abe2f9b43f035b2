package did_test

import (
	"bytes"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/gowebpki/jcs"
	"github.com/mr-tron/base58"
	"golang.org/x/text/encoding/unicode"

	"github.com/didwba/didwba/did"
	"github.com/didwba/didwba/internal/testenv"
)

// Documents are built untyped, so that they can take any wrong shape.
type (
	obj  = map[string]any
	list = []any
)

var b64 = base64.RawURLEncoding.EncodeToString

func marshal(v any) []byte { return testenv.Must(json.Marshal(v)) }

func says(err error, text string) bool { return err != nil && strings.Contains(err.Error(), text) }

func secret(n byte) []byte { return bytes.Repeat([]byte{n}, 32) }

func fixedKey(curve did.Curve, n byte) *did.PrivateKey {
	return testenv.Must(did.NewPrivateKey(curve, secret(n)))
}

func multibase(prefix string, raw []byte) string {
	return "z" + base58.Encode(append([]byte(prefix), raw...))
}

func with(o obj, name string, value any) obj {
	o = maps.Clone(o)
	o[name] = value
	return o
}

// prove adds a proof with the given options, hashing them along with implied.
func prove(doc, options, implied obj, key *did.PrivateKey, encode func([]byte) string) obj {
	hash := func(o obj) []byte { return new(sha256.Sum256(testenv.Must(jcs.Transform(marshal(o)))))[:] }
	hashed := maps.Clone(options)
	maps.Copy(hashed, implied)
	signature := testenv.Must(key.Sign(slices.Concat(hash(hashed), hash(doc))))
	return with(doc, "proof", with(options, "proofValue", encode(signature)))
}

// fragments names a document's authentication keys.
func fragments(doc *did.Document) string {
	var s strings.Builder
	for _, m := range doc.Authentication() {
		s.WriteString(strings.TrimPrefix(m.ID, doc.ID().String()))
	}
	return s.String()
}

// asSaved returns text as editors and shells write it.
func asSaved(text []byte) map[string][]byte {
	crlf := []byte(strings.NewReplacer("\r\n", "\r\n", "\n", "\r\n").Replace(string(text)))
	return map[string][]byte{
		"clean":        text,
		"BOM and CRLF": append([]byte("\ufeff"), crlf...),
		"UTF-16":       testenv.Must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().Bytes(crlf)),
		"CR":           bytes.ReplaceAll(crlf, []byte("\n"), nil),
		"indented":     bytes.ReplaceAll(text, []byte("\n"), []byte("\n \t")),
	}
}
