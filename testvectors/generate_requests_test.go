package testvectors

import (
	"cmp"
	"crypto/sha512"
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/didwba/didwba/internal/testenv"
)

// A recipe says how a case departs from a GET by the e1 document's request key.
type recipe struct {
	name, expect, document string
	key                    key
	url, body              string
	age                    int // seconds from signing to verifying

	components []string
	params     string // in place of the usual four; takes created, nonce and keyid
	sha512     bool
	legacy     *legacyForm
	edit       func(*request) // after signing
}

type legacyForm struct{ version, member string }

const rpcBody = `{"method":"ping"}`

func replace(header, old, replacement string) func(*request) {
	return func(r *request) { r.Headers[header] = strings.Replace(r.Headers[header], old, replacement, 1) }
}

func sendTo(url string) func(*request) { return func(r *request) { r.URL = url } }

var recipes = []recipe{
	{name: "e1-get"},
	{name: "e1-post", body: rpcBody},
	{name: "e1-binding-key", key: bindingKey},
	{name: "e1-port-and-escapes", url: "https://api.example.com:8443/a%2Fb/../c%20d?q=%7e&q="},
	{name: "e1-oldest", age: 300},
	{name: "e1-furthest-ahead", age: -60},
	{name: "k1-post", document: "k1", key: k1Key, body: rpcBody},
	{name: "plain-get", document: "plain", key: k1Key},
	{name: "bare-domain-get", document: "bare-domain"},
	{name: "web-get", document: "web"},
	{name: "web-p256-post", document: "web", key: p256Key, body: rpcBody},
	{name: "other-parameters", params: `;keyid="%[3]s";alg="ed25519";tag="t";nonce="%[2]s";created=%[1]d`},
	{name: "other-components", components: []string{"@target-uri", "@method"}},
	{name: "sha-512", body: rpcBody, sha512: true},
	{name: "legacy-e1", legacy: &legacyForm{"1.0", "service"}},
	{name: "legacy-k1", document: "k1", key: k1Key, legacy: &legacyForm{"1.0", "service"}},
	{name: "legacy-web-port-unsigned", document: "web", url: "https://api.example.com:8443/", legacy: &legacyForm{"1.0", "service"}},
	{name: "legacy-plain-v1.1", document: "plain", key: k1Key, legacy: &legacyForm{"1.1", "aud"}},
	{name: "legacy-no-version-service", legacy: &legacyForm{"", "service"}},
	{name: "legacy-no-version-aud", legacy: &legacyForm{"", "aud"}},

	{name: "bad-unsigned", expect: "invalid_request", edit: func(r *request) { clear(r.Headers) }},
	{name: "bad-labels-differ", expect: "invalid_request", edit: replace("Signature", "sig1", "sig2")},
	{name: "bad-target-not-covered", expect: "invalid_request", components: []string{"@method", "@authority"}},
	{name: "bad-body-not-covered", expect: "invalid_request", body: rpcBody, components: []string{"@method", "@target-uri"}},
	{name: "bad-body-changed", expect: "invalid_content_digest", body: rpcBody, edit: func(r *request) { r.Body = []byte("{}") }},
	{name: "bad-body-removed", expect: "invalid_content_digest", body: rpcBody, edit: func(r *request) { r.Body = []byte{} }},
	{name: "bad-too-old", expect: "invalid_timestamp", age: 301},
	{name: "bad-too-far-ahead", expect: "invalid_timestamp", age: -61},
	{name: "bad-far-expiry-extends-nothing", expect: "invalid_timestamp", age: 301, params: `;created=%[1]d;expires=4000000000;nonce="%[2]s";keyid="%[3]s"`},
	{name: "bad-no-nonce", expect: "invalid_nonce", params: `;created=%[1]d;keyid="%[3]s"`},
	{name: "bad-method-changed", expect: "invalid_signature", edit: func(r *request) { r.Method = "DELETE" }},
	{name: "bad-host-changed", expect: "invalid_signature", edit: sendTo("https://other.test/rpc?x=1")},
	{name: "bad-query-changed", expect: "invalid_signature", document: "k1", key: k1Key, edit: sendTo("https://api.example.com/rpc?x=2")},
	{name: "bad-path-escaped", expect: "invalid_signature", url: "https://api.example.com/a/b", edit: sendTo("https://api.example.com/a%2Fb")},
	{name: "bad-unsigned-parameter", expect: "invalid_signature", edit: replace("Signature-Input", ";nonce", `;tag="t";nonce`)},
	{name: "bad-key-unknown", expect: "invalid_verification_method", key: p256Key},
	{name: "bad-key-unlisted", expect: "invalid_verification_method", document: "e1-request-key-unlisted"},
	{name: "bad-k1-second-key", expect: "invalid_verification_method", document: "k1-no-proof-second-key"},
	{name: "bad-document-edited", expect: "invalid_did", document: "bad-e1-edited"},
	{name: "bad-document-of-another-did", expect: "invalid_did", document: "bad-id-of-another-did"},
	{name: "bad-deactivated", expect: "invalid_did", document: "e1-deactivated"},
	{name: "bad-superseded", expect: "did_superseded", document: "e1-superseded"},
	{name: "bad-legacy-host-changed", expect: "invalid_signature", legacy: &legacyForm{"1.1", "aud"}, edit: sendTo("https://other.test/")},
	{name: "bad-legacy-wrong-member", expect: "invalid_signature", legacy: &legacyForm{"1.1", "service"}},
	{name: "bad-legacy-too-old", expect: "invalid_timestamp", legacy: &legacyForm{"1.1", "aud"}, age: 301},
}

func generateRequests(documents []documentCase) (cases []requestCase) {
	for _, p := range recipes {
		p.key = cmp.Or(p.key, requestKey)
		c := requestCase{
			Name: p.name, Document: cmp.Or(p.document, "e1"), Expect: cmp.Or(p.expect, "ok"),
			Now:     created.Add(time.Duration(p.age) * time.Second),
			Request: request{"GET", cmp.Or(p.url, "https://api.example.com/rpc?x=1"), map[string]string{}, []byte(p.body)},
		}
		if p.body != "" {
			c.Request.Method = "POST"
		}
		s := &signing{
			KeyID: named(documents, c.Document).DID + "#" + p.key.name, Curve: p.key.curve, Secret: hex.EncodeToString(p.key.secret()),
			Created: created.Unix(), Nonce: hex.EncodeToString(hash([]byte(p.name))[:16]), Legacy: p.legacy != nil,
		}
		if s.Legacy {
			p.signLegacy(&c.Request, s)
		} else {
			p.sign(&c.Request, s)
		}
		if p.edit != nil {
			p.edit(&c.Request)
		}
		if c.Expect == "ok" {
			c.Signing = s
		}
		cases = append(cases, c)
	}
	return cases
}

func named(documents []documentCase, name string) documentCase {
	return documents[slices.IndexFunc(documents, func(d documentCase) bool { return d.Name == name })]
}

func (p recipe) sign(r *request, s *signing) {
	s.Canonical = p.components == nil && p.params == "" && !p.sha512
	encode := base64.StdEncoding.EncodeToString
	components := []string{"@method", "@target-uri", "@authority"}
	if p.body != "" {
		components = append(components, "content-digest")
		r.Headers["Content-Digest"] = "sha-256=:" + encode(hash(r.Body)) + ":"
		if p.sha512 {
			r.Headers["Content-Digest"] = "sha-512=:" + encode(new(sha512.Sum512(r.Body))[:]) + ":"
		}
	}
	if p.components != nil {
		components = p.components
	}
	values := map[string]string{
		"@method": r.Method, "@target-uri": r.URL, "@authority": testenv.Must(url.Parse(r.URL)).Host, "content-digest": r.Headers["Content-Digest"],
	}
	var base strings.Builder
	for _, name := range components {
		fmt.Fprintf(&base, "%q: %s\n", name, values[name])
	}
	format := cmp.Or(p.params, `;created=%[1]d;expires=%[4]d;nonce="%[2]s";keyid="%[3]s"`)
	params := `("` + strings.Join(components, `" "`) + `")` + fmt.Sprintf(format, s.Created, s.Nonce, s.KeyID, s.Created+300)
	s.Base = base.String() + `"@signature-params": ` + params
	r.Headers["Signature-Input"] = "sig1=" + params
	r.Headers["Signature"] = "sig1=:" + encode(p.key.sign([]byte(s.Base))) + ":"
}

func (p recipe) signLegacy(r *request, s *signing) {
	s.Canonical = p.legacy.version == "1.0"
	id, fragment, _ := strings.Cut(s.KeyID, "#")
	timestamp := created.Format(time.RFC3339)
	s.Base = string(canonical(obj{p.legacy.member: testenv.Must(url.Parse(r.URL)).Hostname(), "did": id, "nonce": s.Nonce, "timestamp": timestamp}))
	var version string
	if p.legacy.version != "" {
		version = fmt.Sprintf("v=%q, ", p.legacy.version)
	}
	r.Headers["Authorization"] = fmt.Sprintf("DIDWba %sdid=%q, nonce=%q, timestamp=%q, verification_method=%q, signature=%q",
		version, id, s.Nonce, timestamp, fragment, b64u(p.key.sign(hash([]byte(s.Base)))))
}
