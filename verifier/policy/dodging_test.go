package policy

import (
	"net/http"
	"strings"
	"testing"
	"unicode"

	"golang.org/x/text/unicode/norm"
)

const reserving = `
levels:
  - {name: admin, dids: did:wba:a.test:admin}
  - {name: user, dids: "*"}
routes:
  - {path: /docs, open: true}
  - {path: /docs/drafts, level: admin}
  - {path: /admin, level: admin}
  - {path: /admin.css, open: true}
  - {path: /robots.txt, open: true}
  - {path: /parcels, methods: DELETE, level: admin}
  - {path: /contact, methods: POST, open: true}
  - {path: /news, methods: GET, open: true}
  - {path: /第１章, open: true}
  - {path: /café, level: admin}
`

// checkLowest takes requests by the lowest caller that they must admit.
func checkLowest(t *testing.T, requestsByLowest map[string][]string) {
	t.Helper()

	p := compile(reserving)

	for want, requests := range requestsByLowest {
		for _, request := range requests {
			if strings.HasPrefix(request, "/") {
				request = "GET " + request
			}

			got := "nobody"
			for _, caller := range []string{"did:wba:a.test:admin", "did:wba:a.test:user", ""} {
				if result := decide(t, p, caller, request); result != "deny" {
					got = result
				}
			}

			if got != want {
				t.Errorf("%s: admits %s, want %s", request, got, want)
			}
		}
	}
}

func TestAFormatSuffixNeitherDodgesNorOpensARoute(t *testing.T) {
	checkLowest(t, map[string][]string{
		"admin": {
			"/admin.json", "/ADMIN.XML/", "/admin.tar.gz?a", "/admin%2ejson", "/admin.json;v=1", "/x/../admin.json",
			"/docs/drafts.json", "DELETE /parcels.json", "/admin%EF%BC%8Ejson", "/caf%C3%A9.json", "/admin.css.map",
		},
		"user": {"/docs.json", "/admins.json", "/admin-notes.txt", "/parcels.json", "/robots", "/robots.txt.bak"},
		"open": {"/robots.txt", "/admin.css", "/docs/a.json", "/docs/admin.json", "/docs/v1.2/"},
	})
}

func TestAMethodInTheQueryNeitherDodgesNorOpensARoute(t *testing.T) {
	checkLowest(t, map[string][]string{
		"admin": {
			"POST /parcels/7?_method=DELETE", "POST /parcels.json?a=1&%5Fmethod=delete", "/parcels?_method=DELETE",
			"POST /parcels?_method=PUT&_method=DELETE", "DELETE /parcels?_method=GET", "POST /parcels?_method=DELETE#x",
		},
		"user": {
			"POST /parcels?_method=PUT", "POST /parcels?pay_method=DELETE", "POST /news?_method=GET",
			"POST /contact?_method=DELETE", "POST /contact?_method=LINK",
		},
		"open": {"POST /contact?_method=post", "POST /contact?_method=", "POST /docs?_method=DELETE"},
	})
}

func TestOddDotsAndSlashesAreReadAsPlainOnes(t *testing.T) {
	checkLowest(t, map[string][]string{
		"admin": {
			"/docs/%c0%ae%c0%ae/admin", "/docs/%e0%80%ae%f0%80%80%ae/admin", "/docs/%c0%2e%c0%2e/admin",
			"/docs/..%c0%afadmin", "/docs/..%c1%9cadmin", "/docs/..%c1%1cadmin", "/docs/%25c0%25ae./admin",
			"/docs/%EF%BC%8E%EF%BC%8E/admin", "/docs/．．／admin", "/docs/‥/admin", "/docs/﹒․＼admin", "/docs/..∕admin",
			"/docs/..¥admin", "/docs/。。/admin", "/docs/..；/admin", "/docs/.%E2%80%8B./admin", "/docs/.%ff./admin",
			"/docs/%u002e%U002E/admin", "/docs/..%u2215admin", "/docs/%uff0e%uff0e/admin", "/docs/％2e％2e/admin",
			"/%u0061dmin", "/%c1%a1dmin", "/ａｄｍｉｎ", "/cafe%CC%81",
		},
		"user": {"/ｄｏｃｓ", "/docs／a", "/第1章"},
		"open": {
			"/docs/caf%C3%A9", "/docs/caf%E9", "/docs/資料。（新）．pdf", "/docs/入力／出力", "/docs/wait…", "/docs/¥100",
			"/docs/%E6%97%A5%E6%9C%AC%EF%BC%8E%20a.pdf", "/docs/100%25usable", "/第１章/a", "/%E7%AC%AC%EF%BC%91%E7%AB%A0",
		},
	})
}

func TestEveryCompatibilityFormOfPunctuationIsKnown(t *testing.T) {
	for r := rune(unicode.MaxASCII + 1); r <= 0xffff; r++ {
		plain := norm.NFKC.String(string(r))
		if strings.Trim(plain, `./\;%?#`) == "" && plain != "??" && lookalikeOf(r) != plain {
			t.Errorf("%U stands for %q", r, plain)
		}
	}
}

func TestARouteThatCouldNeverBeOpenIsRefused(t *testing.T) {
	_, err := New(Config{File: []byte("routes: [{path: /入力／出力, open: true}]")})
	if err == nil || !strings.Contains(err.Error(), "cannot be open") {
		t.Errorf("got %v", err)
	}
}

func TestMethodMattersOnlyWhereAnotherNeedsMore(t *testing.T) {
	p := compile(reserving)

	for target, want := range map[string]bool{
		"/parcels/7": true, "/x/../parcels.json": true, "/contact": true,
		"/docs": false, "/admin": false, "/news": false, "/other": false,
	} {
		if got := p.MethodMatters(&http.Request{Method: http.MethodPost, RequestURI: target}); got != want {
			t.Errorf("%s: got %t", target, got)
		}
	}
}
