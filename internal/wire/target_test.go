package wire_test

import (
	"strings"
	"testing"

	"github.com/didwba/didwba/internal/wire"
)

var targets = map[string]string{
	"HTTPS://Example.COM:443":           "https://example.com/",
	"http://example.com:80?a=/b#c":      "http://example.com/?a=/b",
	"http://example.com:443/":           "http://example.com:443/",
	"https://example.com:/":             "https://example.com/",
	"https://example.com:4430/@":        "https://example.com:4430/@",
	"https://[2001:DB8::443]:443/":      "https://[2001:db8::443]/",
	"https://example.com//A%2f/../é%z?": "https://example.com//A%2f/../é%z?",
}

func TestParseTarget(t *testing.T) {
	for raw, want := range targets {
		if got, err := wire.ParseTarget(raw); err != nil || got.String() != want || !strings.Contains(raw, "//"+got.Host) {
			t.Errorf("%s: got %#v, %v", raw, got, err)
		}
	}
	for cause, urls := range map[string][]string{
		"must start":     {"", "example.com/", "ftp://example.com/"},
		"percent-encode": {"https://example.com/a b", "https://example.com/\n"},
		"password":       {"https://u:hunter2@example.com/"},
		"xn--":           {"https://bücher.test/"},
		"valid host": {
			"https://", "https://:1", "https://a.test:x", `https://a.test\b`, "https://[::1", "https://%61.test",
			"https://a.test:65536", "https://a.test:0", "https://a.test:443:443",
		},
	} {
		for _, raw := range urls {
			if _, err := wire.ParseTarget(raw + "?hunter2"); !says(err, cause) || says(err, "hunter2") {
				t.Errorf("%q: got %v, want %q", raw, err, cause)
			}
		}
	}
}

func TestParseOrigin(t *testing.T) {
	for raw, want := range map[string]string{
		"\tHTTPS://API.example.com:443/\r\n": "https://api.example.com", "http://LocalHost:80": "http://localhost",
		"http://a.localhost:1": "http://a.localhost:1", "http://127.0.0.2": "http://127.0.0.2", "http://[::1]:1": "http://[::1]:1",
	} {
		if got, err := wire.ParseOrigin(raw); err != nil || got.String() != want {
			t.Errorf("%q: got %s, %v", raw, got, err)
		}
	}
	for raw, cause := range map[string]string{
		"example.com": "must start", "https://example.com/api": "no path", "https://example.com?a": "no path",
		"http://localhost.example.com": "loopback", "http://notlocalhost": "loopback", "http://192.0.2.1": "loopback",
	} {
		if _, err := wire.ParseOrigin(raw); !says(err, cause) {
			t.Errorf("%q: got %v, want %q", raw, err, cause)
		}
	}
}

// A signed URL is one line, and is its own normal form.
func FuzzParseTarget(f *testing.F) {
	for raw := range targets {
		f.Add(raw)
	}
	f.Fuzz(func(t *testing.T, raw string) {
		target, err := wire.ParseTarget(raw)
		if err != nil {
			return
		}
		again, err := wire.ParseTarget(target.String())
		if err != nil || again.String() != target.String() || strings.ContainsAny(target.String(), "\r\n #") {
			t.Fatalf("%s became %s, %v", target, again, err)
		}
	})
}
