package wire_test

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"reflect"
	"strings"
	"testing"

	"github.com/didwba/didwba/internal/wire"
)

const (
	keyID    = "did:wba:example.com#k"
	required = `;created=1;keyid="` + keyID + `"`
	input    = `sig1=("@method")` + required
	value    = "sig1=:AQID:"
)

func says(err error, text string) bool { return err != nil && strings.Contains(err.Error(), text) }

// signed takes a header's lines apart at each line feed.
func signed(input, value string) http.Header {
	return http.Header{wire.HeaderSignatureInput: strings.Split(input, "\n"), wire.HeaderSignature: strings.Split(value, "\n")}
}

func TestParseSignature(t *testing.T) {
	const params = `("@method" "X-A");keyid="` + keyID + `";tag=t;alg="ed25519";nonce="a\"\\,=;";expires=0;created=-7;flag;n=1.5`
	want := wire.Signature{
		Components: []string{"@method", "X-A"}, Params: params, KeyID: keyID, Nonce: `a"\,=;`,
		Alg: "ed25519", Created: -7, HasExpires: true, Value: []byte{1, 2, 3},
	}
	respelled := strings.NewReplacer(`("`, `( "`, `" "`, `"  "`, ";tag", "; tag", "-7", "-007", "flag", "flag=?1", "1.5", "1.50").Replace(params)
	const proxy = `p=();created=1;keyid="proxy"`
	for name, h := range map[string]http.Header{
		"any label":           signed("*a.b="+params, "*a.b=:AQID:"),
		"not canonical":       signed(" sig1="+respelled+" ", value+";x"),
		"after a proxy's":     signed(proxy+", sig1="+params, value+",p=:AA==:"),
		"on several lines":    signed("x=1\nsig1="+params+"\n"+proxy, "p=:AA==:\n"+value),
		"the first of two":    signed("sig1="+params+", sig2=()"+required, "sig2=:AA==:, "+value),
		"a label given twice": signed(input+", sig1="+params, "sig1=:AA==:, "+value),
		"a parameter twice":   signed("sig1="+strings.Replace(params, "tag=t", "tag=u", 1)+";tag=t", value),
	} {
		if got, err := wire.ParseSignature(h); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %+v, %v", name, got, err)
		}
	}
}

func TestCovers(t *testing.T) {
	s := wire.Signature{Components: []string{"@method", "@TARGET-URI", "Content-Digest"}}
	for name, want := range map[string]bool{wire.Method: true, wire.ContentDigest: true, wire.TargetURI: false, wire.Authority: false} {
		if s.Covers(name) != want {
			t.Errorf("%s: want %t", name, want)
		}
	}
}

func TestParseSignatureRefuses(t *testing.T) {
	var many strings.Builder
	for i := range 65 {
		fmt.Fprintf(&many, `"h%d" `, i)
	}
	for cause, headers := range map[string][]http.Header{
		"is missing": {{}, signed(input, ""), signed("", value)},
		"dictionary": {
			signed(input+",", value), signed("Sig1=()", value), signed(input+`;nonce="é"`, value), signed(input+`;nonce="\n"`, value),
			signed(input+";expires=1234567890123456", value), signed(`sig1=("a""b")`+required, value), signed(input, "sig1=:-_-_:"),
			signed(input+";x=@", value), signed(input+";x=%", value), signed(input+`;x=%"%`, value),
		},
		"longer than":      {signed(input+";x="+strings.Repeat("a", wire.MaxHeaderSize), value)},
		"parentheses":      {signed("sig1=1"+required, value)},
		"double quotes":    {signed("sig1=(date)"+required, value)},
		"has parameters":   {signed(`sig1=("date";sf)`+required, value)},
		"listed twice":     {signed(`sig1=("date" "Date")`+required, value), signed(`sig1=("@method" "@method")`+required, value)},
		"more than 64":     {signed("sig1=("+many.String()+")"+required, value)},
		"are required":     {signed("sig1=();created=1", value), signed(`sig1=();keyid="k"`, value)},
		"wrong type":       {signed(input+";nonce=n", value), signed(input+`;created="1"`, value), signed(input+";expires=1.0", value), signed(input+";alg", value)},
		"no byte sequence": {signed(input, "sig2=:AQID:"), signed(input, `sig1="AQID"`), signed(input, "sig1=(:AQID:)")},
	} {
		for _, h := range headers {
			if _, err := wire.ParseSignature(h); !says(err, cause) {
				t.Errorf("%.100q: %v, want %q", h, err, cause)
			}
		}
	}
}

func TestAppendBase(t *testing.T) {
	m := wire.Message{
		Method: "GET", Scheme: "https", Host: "Example.com:443", Authority: "example.com", URI: "/a%2Fb/../é?",
		Header: http.Header{"X-A": {" 1\t", "2"}, "X-Empty": {""}, "@METHOD": {"GET"}},
	}
	for name, want := range map[string]string{
		"@method": "GET", "@scheme": "https", "@authority": "example.com", "@target-uri": "https://Example.com:443/a%2Fb/../é?",
		"@request-target": "/a%2Fb/../é?", "@path": "/a%2Fb/../é", "@query": "?", "host": "Example.com:443", "x-a": "1, 2", "X-A": "1, 2", "x-empty": "",
	} {
		if got, err := m.AppendBase([]byte(">"), []string{name}, "P"); err != nil || string(got) != `>"`+name+`": `+want+"\n\"@signature-params\": P" {
			t.Errorf("%s: got %q, %v", name, got, err)
		}
	}
	for _, name := range []string{"date", "content-digest", "", "@status", "@signature-params", "@METHOD"} {
		if _, err := m.AppendBase(nil, []string{name}, "P"); !says(err, "does not have") {
			t.Errorf("%q: got %v", name, err)
		}
	}
}

const (
	emptySHA256 = "sha-256=:47DEQpj8HBSa+/TImW+5JCeuQeRkm5NMpJWZG3hSuFU=:"
	emptySHA512 = "sha-512=:z4PhNX7vuL3xVChQ1m2AB9Yg5AULVxXcg/SpIdNs6c5H0NE8XYXysP+DGNKHfuwvY7kxvUdBeoGlODJ6+SfaPg==:"
)

func TestDigest(t *testing.T) {
	if got := wire.FormatDigest(sha256.New().Sum(nil)); got != emptySHA256 {
		t.Errorf("got %s", got)
	}
	check := func(header, body string) error {
		return wire.CheckDigest(http.Header{wire.HeaderContentDigest: strings.Split(header, "\n")}, []byte(body))
	}
	for _, header := range []string{emptySHA256, emptySHA512, emptySHA512 + "\n" + emptySHA256, "md5=:AA==:, " + emptySHA256} {
		if same, other := check(header, ""), check(header, "x"); same != nil || !says(other, "does not match") {
			t.Errorf("%s: got %v, and %v for another body", header, same, other)
		}
	}
	for header, cause := range map[string]string{
		"": "missing", "md5=:AA==:": "neither", "SHA-256=abc": "dictionary", "sha-256": "its sha-256", emptySHA256 + ", sha-512=:AA==:": "its sha-512",
	} {
		if err := check(header, ""); !says(err, cause) {
			t.Errorf("%s: got %v, want %q", header, err, cause)
		}
	}
}

// What is written is read back, whatever the nonce holds.
func FuzzFormatParams(f *testing.F) {
	f.Add("n", int32(1))
	f.Add(`\";keyid="did:x`, int32(-1))
	f.Fuzz(func(t *testing.T, nonce string, created int32) {
		if !wire.Printable(nonce) || len(nonce) > 512 {
			return
		}
		want := wire.Signature{Components: []string{wire.Method, wire.TargetURI}, KeyID: keyID, Nonce: nonce, Created: int64(created), Expires: 9, HasExpires: true, Value: []byte("v")}
		want.Params = wire.FormatSignatureParams(want.Components, want.Created, want.Expires, nonce, keyID)
		h := http.Header{}
		wire.SetSignature(h, want.Params, want.Value)
		if got, err := wire.ParseSignature(h); err != nil || !reflect.DeepEqual(got, want) {
			t.Fatalf("%q: got %+v, %v", h, got, err)
		}
	})
}

// The signed parameters say all that was read, and spacing changes nothing.
func FuzzParseSignature(f *testing.F) {
	f.Add(input, value)
	f.Add(`sig1=("@method" "@target-uri");created=1;expires=2;nonce="n";keyid="`+keyID+`"`, value)
	f.Add(`p=1, sig1=( "a" );x=?0;y=:AA==:;z=1.50;d=@1;s=%"%c3%a9"`+required, value+";a, "+emptySHA256)
	f.Fuzz(func(t *testing.T, input, value string) {
		if wire.CheckDigest(http.Header{wire.HeaderContentDigest: {value}}, nil) == nil && !strings.Contains(value, "sha-") {
			t.Fatal("a digest passed with no algorithm")
		}
		s, err := wire.ParseSignature(signed(input, value))
		if err != nil || len(input)+len(value) > wire.MaxHeaderSize/4 {
			return
		}
		rewritten := http.Header{}
		wire.SetSignature(rewritten, s.Params, s.Value)
		for _, h := range []http.Header{rewritten, signed(" "+input, " "+value)} {
			if again, err := wire.ParseSignature(h); err != nil || !reflect.DeepEqual(again, s) || !wire.Printable(s.Params) {
				t.Fatalf("%+v became %+v, %v", s, again, err)
			}
		}
	})
}
