package did_test

import (
	"encoding/json"
	"errors"
	"net/url"
	"strings"
	"testing"

	"github.com/didwba/didwba/did"
)

const fp = "RfdmtK_McXAgc6fbIC55GcOjXyXGPWixGhrDaiLsv28"

var validDIDs = []struct {
	id, url string
	profile did.Profile
}{
	{"did:wba:example.com", "example.com/.well-known", did.Plain},
	{"did:wba:example.com:user:Al.b-c_d", "example.com/user/Al.b-c_d", did.Plain},
	{"did:wba:example.com:al:e1_" + fp, "example.com/al/e1_" + fp, did.E1},
	{"did:wba:example.com:al:k1_" + fp, "example.com/al/k1_" + fp, did.K1},
	{"did:wba:example.com:e1_x:al", "example.com/e1_x/al", did.Plain},
	{"did:wba:example.com%3A8800:al", "example.com:8800/al", did.Plain},
	{"did:wba:localhost%3a65535", "localhost:65535/.well-known", did.Plain},
	{"did:wba:1.Example.COM%3A443", "1.example.com/.well-known", did.Plain},
	{"did:web:example.com", "example.com/.well-known", did.Web},
	{"did:web:example.com:a%20b%3F", "example.com/a%20b%3F", did.Web},
	{"did:web:example.com:al:e1_" + fp, "example.com/al/e1_" + fp, did.Web},
	{"did:web:example.com:k1_x", "example.com/k1_x", did.Web},
}

func TestParse(t *testing.T) {
	for _, c := range validDIDs {
		id, err := did.Parse(c.id)
		if err != nil || id.String() != c.id || id.URL() != "https://"+c.url+"/did.json" || id.Profile() != c.profile {
			t.Errorf("Parse(%q) = %s at %s, %v", c.id, id.Profile(), id.URL(), err)
		}
		stable := c.id
		if c.profile == did.E1 || c.profile == did.K1 {
			stable = "did:wba:example.com:al"
		}
		if id.Stable().String() != stable {
			t.Errorf("%s: Stable() = %s", id, id.Stable())
		}
		var back did.DID
		if err := json.Unmarshal(marshal(id), &back); err != nil || back != id {
			t.Errorf("%s came back from JSON as %s, %v", id, back, err)
		}
	}
}

func TestParseRefuses(t *testing.T) {
	const wba, web = "did:wba:example.com", "did:web:example.com"
	for cause, ids := range map[string][]string{
		"must start":   {"", "did:wba", "did:key:z6Mk", "DID:WBA:example.com", " " + wba},
		"labels":       {"did:wba:", "did:wba:a..test", "did:wba:-a.test", "did:wba:bücher.test", "did:wba:u@a.test", "did:wba:[::1]", "did:wba:" + strings.Repeat("a", 64), wba + ".", wba + "/a", wba + "%2Fa", wba + "#key-1", wba + "\n"},
		"IP address":   {"did:wba:127.0.0.1", "did:web:192.0.2.1%3A80", "did:wba:127.1", "did:wba:2130706433", "did:wba:0X7f000001"},
		"port":         {wba + "%3A", wba + "%3A0", wba + "%3A080", wba + "%3A65536", wba + "%3A+1", wba + "%3A1%3A2"},
		"empty":        {wba + ":", wba + "::a"},
		"'.' or '..'":  {wba + ":.", wba + ":a:..:b", web + ":%2e%2E"},
		"only letters": {wba + ":a%20b", wba + ":a/b", wba + ":a?b", web + ":a#b"},
		"escape":       {web + ":a%2Fb", web + ":a%5cb", web + ":a%0A", web + ":a%2"},
		"43-character": {wba + ":a:e1_", wba + ":a:k1_" + fp + "A", wba + ":a:e1_." + fp[1:]},
		"must follow":  {wba + ":e1_" + fp},
		"longer":       {wba + strings.Repeat(":a", 512)},
	} {
		for _, s := range ids {
			if id, err := did.Parse(s); !errors.Is(err, did.ErrSyntax) || !says(err, cause) || !id.IsZero() {
				t.Errorf("Parse(%q): %v, want %q", s, err, cause)
			}
		}
	}
}

func TestFromURL(t *testing.T) {
	for want, locations := range map[string][]string{
		"example.com":           {"example.com", "HTTPS://Example.COM/", "example.com:443", "example.com/.well-known/did.json", "example.com/.well-known/"},
		"example.com:agents:Al": {" example.com/agents/Al\r\n", "https://EXAMPLE.com/agents/Al//", "example.com/agents/Al/did.json"},
		"example.com%3A8443:al": {"example.com:8443/al", "example.com%3A8443/al"},
		// This document is not the one that example.com/al names.
		"example.com:al:.well-known": {"example.com/al/.well-known/did.json"},
	} {
		for _, location := range locations {
			if id, err := did.FromURL(location); err != nil || id.String() != "did:wba:"+want {
				t.Errorf("FromURL(%q) = %s, %v", location, id, err)
			}
		}
	}
	for location, cause := range map[string]string{
		"": "DNS name", "http://example.com": "https", "did:wba:example.com": "not a DID", "[::1]:80/a": "IP address",
		"192.0.2.1/a": "IP address", "al:hunter2@example.com": "password", "example.com/a:b": "only letters",
		"example.com/a//b": "empty", "example.com/../a": "..", "example.com:x": "port",
		"example.com/a?token=hunter2": "query", "example.com#hunter2": "fragment",
	} {
		if _, err := did.FromURL(location); !errors.Is(err, did.ErrSyntax) || !says(err, cause) || says(err, "hunter2") {
			t.Errorf("FromURL(%q): %v, want %q", location, err, cause)
		}
	}
}

// No DID steers its URL away from the host and path that it names.
func FuzzParse(f *testing.F) {
	for _, c := range validDIDs {
		f.Add(c.id)
		f.Add(c.url)
	}
	f.Fuzz(func(t *testing.T, s string) {
		id, err := did.Parse(s)
		if err != nil {
			if id, err = did.FromURL(s); err != nil {
				return
			}
		}
		u, err := url.Parse(id.URL())
		if err != nil || u.Host != id.Host() || u.RawQuery+u.Fragment != "" || strings.Contains(u.Path, "/../") ||
			strings.Count(u.Path, "/") != max(1, len(id.Segments()))+1 {
			t.Fatalf("%s is at %s (%v)", id, id.URL(), err)
		}
	})
}
