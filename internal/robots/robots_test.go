package robots

import (
	"os"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/didwba/didwba/internal/testenv"
)

func TestAllows(t *testing.T) {
	const all = "User-agent: *\n"
	for _, c := range []struct{ name, text, allowed, refused string }{
		{"empty", "", "/ /a", ""},
		{"empty rule", all + "Disallow:", "/a", ""},
		{"rule before any group", "Disallow: /\n" + all, "/a", ""},
		{"everything", all + "Disallow: /", "/robots.txt", "/ /a"},
		{"longest wins", all + "Allow: /a/\nDisallow: /a/b\nAllow: /a/b/c", "/a/x /a/b/c", "/a/b /a/bc"},
		{"allow wins a tie", all + "Disallow: /a\nAllow: /a\nAllow: /b\nDisallow: /b", "/a /b", ""},
		{"paths keep their case", all + "DISALLOW : /A # why", "/a", "/A"},
		{"wildcards", all + "Disallow: *.gif$\nDisallow: /*/x*y\nDisallow: /end$", "/a.gif?b /xy /ends", "/a.gif.gif /a/x-y- /end"},
		{"suffix does not overlap", all + "Disallow: /ab*b$", "/ab", "/abb"},
		{"query", all + "Disallow: /*?to=https://a", "/p?to=b", "/p?to=https%3A%2F%2Fa"},
		{"escapes", all + "Disallow: /ツ\nDisallow: /%62az\nDisallow: /a%2fb", "/a/b", "/%E3%83%84 /baz /b%61z /a%2Fb"},
		{"literal specials", all + "Disallow: /f-%2A.x\nDisallow: /g-%24", "/f-a.x /g-", "/f-*.x /g-$"},
		{"own group replaces *", all + "Disallow: /a\nUser-agent: x\n\nUser-Agent: DIDWBA/2\nDisallow: /b", "/a", "/b"},
		{"own groups combine", "User-agent: didwba\nDisallow: /a\n" + all + "Disallow: /\nUser-agent: didwba\nDisallow: /b", "/c", "/a /b"},
		{"own empty group", all + "Disallow: /\nUser-agent: didwba", "/a", ""},
		{"another's group", "User-agent: didwba-x\nDisallow: /", "/a", ""},
		{"other lines end no group", all + "Sitemap: /s\nUser-agent: x\nDisallow: /a", "", "/a"},
		{"commented rule", all + "# Disallow: /", "/a", ""},
		{"cut line", all + "Disallow: /a\n#" + strings.Repeat("x", MaxSize-39) + "\nDisallow: /b-and-more", "/b", "/a"},
		{"many wildcards", all + "Disallow: /" + strings.Repeat("*a", 500) + "b", "/" + strings.Repeat("a", 2000), ""},
	} {
		texts := []string{c.text}
		if len(c.text) < MaxSize {
			texts = append(texts, "\ufeff"+strings.ReplaceAll(c.text, "\n", "\r\n"), strings.ReplaceAll(c.text, "\n", "\r"))
		}
		for _, text := range texts {
			f := Parse([]byte(text))
			for want, uris := range map[bool]string{true: c.allowed, false: c.refused} {
				for uri := range strings.FieldsSeq(uris) {
					if f.Allows("didwba", uri) != want {
						t.Errorf("%s: Allows(%.40q) is not %v", c.name, uri, want)
					}
				}
			}
		}
	}
}

func TestHintsInBothStyles(t *testing.T) {
	for name, want := range map[string]Hints{
		"directives": {Manifest: "/.well-known/ai-actions.json", Rates: []Rate{{60, time.Minute}}, Credentials: []string{"Bearer"}},
		"comment-hints": {
			Manifest: "/.well-known/ai-actions.json", Capabilities: "/.well-known/ai-capabilities", Sitemap: "/.well-known/ai-sitemap.json",
			Rates: []Rate{{60, time.Minute}, {10, BurstWindow}}, Concurrent: 3, Credentials: []string{"a session"},
			Allowed:        []string{"search", "filter", "view", "compare"},
			Restricted:     []string{"purchase", "checkout", "payment", "account-modification"},
			HumanVerified:  []string{"checkout", "payment", "account-deletion"},
			RespectPrivacy: true, NoTraining: true,
		},
	} {
		text := string(testenv.Must(os.ReadFile(testenv.Data(t, "sites/awas/"+name+".robots.txt"))))
		for _, text := range []string{text, "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n")} {
			if got := Parse([]byte(text)).Hints; !reflect.DeepEqual(got, want) {
				t.Errorf("%s: got %+v", name, got)
			}
		}
	}
}

func TestParseRate(t *testing.T) {
	for text, want := range map[string]Rate{
		"60/minute": {60, time.Minute}, " 100 / 2H": {100, 2 * time.Hour}, "5 requests per second": {5, time.Second},
		"1/99999d": {1, 99999 * 24 * time.Hour}, "3/10 mins": {3, 10 * time.Minute}, "1/5ms": {}, "-1/s": {}, "often": {}, "60": {},
	} {
		if got := ParseRate(text); got != want {
			t.Errorf("%q: got %v, want %v", text, got, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add("User-agent: *\nDisallow: /*a%2F$\nAllow: /b\n# ai-rate-limit: 6/1m", "/a%2f")
	f.Add("user-agent:didwba\rdisallow:*\rAI-Burst-Limit: 1", "/%")
	f.Fuzz(func(t *testing.T, text, uri string) {
		file := Parse([]byte(text))
		for _, rate := range file.Hints.Rates {
			if rate.Requests <= 0 || rate.Window <= 0 {
				t.Errorf("the rate %v is no limit", rate)
			}
		}
		if len(text) < MaxSize/2 && file.Allows("didwba", uri) != Parse([]byte(strings.ReplaceAll(text, "\n", "\r\n"))).Allows("didwba", uri) {
			t.Error("line ends change the answer")
		}
	})
}
