package scope

import (
	"flag"
	"fmt"
	"net/url"
	"path"
	"regexp"
	"strings"
	"testing"

	"golang.org/x/text/unicode/norm"
	"pgregory.net/rapid"

	"github.com/didwba/didwba/internal/testenv"
	_ "github.com/didwba/didwba/internal/testenv/seeded"
	"github.com/didwba/didwba/internal/wire"
)

const origin = "https://api.example.com" // never contacted

func covers(prefix, rawURL string) bool {
	target, err := wire.ParseTarget(rawURL)
	return err == nil && testenv.Must(Parse(prefix)).Covers(target)
}

var (
	inside = []string{
		"/v1", "/v1/", "/v1?x=/../y", "/v1#/../x", "/v1/a/b", "/v1//a", "/v1/.well-known", "/v1/a..b", "/v1/a;b=..",
		"/v1/a%20b", "/v1/caf%C3%A9", "/v1/café", "/v1/100%25", "/v1/100%25up", "/v1/a%2540b",
	}
	outside = []string{
		"", "/", "/v", "/v10", "/V1", "/v1.json", "/v1;x", "/v1%2fa", "//v1", "/x/../v1", "?/v1", "#/v1",
		"/v1/..", "/v1/./a", "/v1/a/../../x", "/v1/%2e%2E/x", "/v1/.%2e", "/v1/..;/x", "/v1/..%3b/x", "/v1/..%20/x", "/v1/..%00/x",
		"/v1/..%2fx", "/v1/..%5Cx", `/v1/..\x`, "/v1/%252e%252e/x", "/v1/%252525252e%252525252e/x", "/v1/%u002e%u002e/x",
		"/v1/%25u002e%25u002e/x", "/v1/%c0%ae%c0%ae/x", "/v1/．．/x", "/v1/‥/x", "/v1/..%ef%bc%8fx", "/v1/%", "/v1/..%e2%80%a8/x",
		"/v1/..%5c\u0301", "/v1/..%255c%cc%81", "/v1/..%253b%25zz/x", "/v1/..%255%2563%25zz",
	}
)

func TestPaths(t *testing.T) {
	for want, paths := range map[bool][]string{true: inside, false: outside} {
		for _, p := range paths {
			if covers(origin+"/v1", origin+p) != want {
				t.Errorf("%+q: want %t", p, want)
			}
		}
	}
	if covers(origin+"/v1/", origin+"/v1") || !covers(origin+"/v1/", origin+"/v1/a") || covers(origin+"/v1/", origin+"/v1/..") {
		t.Error("a final slash does not mean the paths below")
	}
	if !covers(origin, origin+"/a%2Fb/..") {
		t.Error("a whole origin has no outside to step to")
	}
}

func TestOrigins(t *testing.T) {
	for other, want := range map[string]bool{
		"HTTPS://API.Example.com": true, origin + ":443": true,
		"http://api.example.com": false, "http://api.example.com:443": false, "https://example.com": false, "https://x.api.example.com": false,
		origin + ":4430": false, origin + ":8443": false, origin + ":0443": false, origin + ":443:443": false, origin + ":65979": false,
		origin + ".": false, origin + ".other.test": false, origin + "@other.test": false, origin + ":443@other.test": false,
		origin + `\@other.test`: false, "https://u@api.example.com": false, "https://other.test#@api.example.com": false,
		"https://api%2eexample.com": false, "https://apİ.example.com": false,
	} {
		if covers(origin, other+"/") != want {
			t.Errorf("%s: want %t", other, want)
		}
	}
	if covers(origin+":844", origin+":8443/") || covers(origin+":8443", origin+"/") {
		t.Error("a port is matched in part")
	}
}

func TestParse(t *testing.T) {
	for text, want := range map[string]string{
		"\t HTTPS://API.example.com:443 \r\n": origin + "/", origin + "/V1/": origin + "/V1/",
		"api.example.com": "must start with", origin + "/?a": "no query", origin + "/#a": "no query", origin + "/*": "no wildcard",
		origin + "/a/..": "no dot segment", origin + "/a%2Fb": "escaped separator", "https://u:p@example.com": "user name",
	} {
		if got, err := Parse(text); err == nil && got.String() != want || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %s, %v", text, got, err)
		}
	}
}

// habits are what one server or another does to a path before it routes.
var habits = []func(string) string{
	func(p string) string { // decodes what it can
		return anyEscape.ReplaceAllStringFunc(p, func(e string) string { return testenv.Must(url.PathUnescape(e)) })
	},
	norm.NFKC.String,
	strings.NewReplacer(`\`, "/", "%u002e", ".").Replace,
	func(p string) string { return parameter.ReplaceAllString(p, "") },
	func(p string) string { return padding.ReplaceAllString(p+"/", "/") },
	func(p string) string { return p[:strings.IndexAny(p+"?", "?#\x00")] },
}

var anyEscape, parameter, padding = regexp.MustCompile(`%[0-9a-fA-F]{2}`), regexp.MustCompile(`;[^/]*`), regexp.MustCompile(`\s+/`)

// escapes returns a reading of p that is outside /v1, after some habits in any order.
func escapes(p string, depth int) error {
	if clean := path.Clean(p); clean != "/v1" && !strings.HasPrefix(clean, "/v1/") {
		return fmt.Errorf("can be read as %+q", p)
	}
	for _, habit := range habits {
		if next := habit(p); depth > 0 && next != p {
			if err := escapes(next, depth-1); err != nil {
				return err
			}
		}
	}
	return nil
}

func staysInside(rawURL string) error {
	if !covers(origin+"/v1", rawURL) {
		return nil
	}
	sent, _, _ := strings.Cut(rawURL, "#")
	u, err := url.Parse(sent)
	if err != nil || u.User != nil || u.Scheme != "https" || !strings.EqualFold(u.Hostname(), "api.example.com") || u.Port() != "" && u.Port() != "443" {
		return fmt.Errorf("is another origin to net/url: %v (%w)", u, err)
	}
	sent, _, _ = strings.Cut(sent[len("https://"+u.Host):], "?")
	return escapes(sent, 5)
}

func TestNoSpellingEscapes(t *testing.T) {
	testenv.Check(flag.Set("rapid.checks", "5000"))
	piece := rapid.Custom(func(t *rapid.T) string {
		text := rapid.SampledFrom([]string{"..", ".", "/", `\`, ";", " ", "%", "a", "\u0301", "．", "／", "％", "?", "\x00", "%u002e"}).Draw(t, "text")
		for range rapid.IntRange(0, 3).Draw(t, "layers") {
			i := rapid.IntRange(0, len(text)-1).Draw(t, "byte")
			text = strings.ReplaceAll(text, text[i:i+1], fmt.Sprintf("%%%02x", text[i]))
		}
		return text
	})
	rapid.Check(t, func(t *rapid.T) {
		rawURL := origin + "/v1/" + strings.Join(rapid.SliceOfN(piece, 1, 4).Draw(t, "path"), "")
		if err := staysInside(rawURL); err != nil {
			t.Fatalf("%+q %v", rawURL, err)
		}
	})
}

func FuzzCovers(f *testing.F) {
	for _, p := range append(inside, outside...) {
		f.Add(origin + p)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if err := staysInside(text); err != nil {
			t.Errorf("%+q %v", text, err)
		}
		// A prefix is stored as its String, and parsed again at each start.
		if p, err := Parse(text); err == nil {
			if again, err := Parse(p.String()); err != nil || again != p {
				t.Errorf("%+q is stored as %+q, and read as %+q (%v)", text, p, again, err)
			}
		}
	})
}
