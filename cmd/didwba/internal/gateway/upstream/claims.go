package upstream

import (
	"strings"

	"github.com/didwba/didwba/cmd/didwba/internal/gateway/relay"
)

// proxyClaims are the headers by which proxies tell a service who called and how, and which
// frameworks believe. A name that ends in "*" stands for all that start that way.
var proxyClaims = [...]string{
	// Several kinds of claim at once.
	"forwarded*", "x-forwarded*", "x-original-for*", "x-envoy-*", "x-arr-*", "cloudfront-*",

	// The address.
	"x-real-ip", "x-client-ip", "client-ip", "true-client-ip", "x-true-client-ip", "x-cluster-client-ip",
	"x-originating-ip", "x-remote-ip", "x-remote-addr", "remote-addr", "remote-host", "x-proxyuser-ip",
	"proxy-client-ip", "wl-proxy-*", "cf-connecting-*", "cf-pseudo-ipv4", "cf-ipcountry", "fastly-client-ip",
	"fly-client-ip", "fly-forwarded-*", "do-connecting-ip", "x-azure-clientip", "x-azure-socketip",
	"x-appengine-*", "x-vercel-forwarded-for", "x-nf-client-connection-ip", "x-original-ip",
	"x-original-remote-addr",

	// The host, the scheme and the prefix.
	"x-host", "x-real-host", "x-http-host-override", "x-scheme", "x-url-scheme", "x-real-proto", "x-real-port",
	"front-end-https", "cf-visitor", "fastly-ssl", "x-script-name", "script-name", "x-ingress-path",
	"x-replaced-path", "x-sendfile-type", "x-accel-mapping", "x-original-host", "x-original-proto",
	"x-original-scheme", "x-original-port", "x-original-prefix", "x-original-uri", "x-original-method",

	// The client certificate.
	"client-cert*", "x-client-cert*", "x-client-dn", "x-client-verify", "ssl-*", "x-ssl*", "x-tls-client-*",
	"x-amzn-mtls-*", "cf-client-cert-*", "cf-cert-*",

	// The user whom a proxy has signed in.
	"remote-user", "remote-email", "remote-name", "remote-groups", "x-remote-user", "x-remote-group*",
	"x-remote-extra-*", "x-auth-request-*", "x-webauth-*", "x-authenticated-*", "x-authentik-*", "x-pomerium-claim-*",
	"x-goog-authenticated-user-*", "x-ms-client-principal*", "x-amzn-oidc-*",
	"cf-access-authenticated-user-*", "tailscale-user-*", "oidc-claim-*",
	"x-consumer-id", "x-consumer-custom-id", "x-consumer-username", "x-consumer-groups",
}

// A claimIndex holds [proxyClaims] by their first letter, since every header of a request is looked up.
type claimIndex [26][]string

func newClaimIndex() *claimIndex {
	var index claimIndex
	for _, claim := range proxyClaims {
		letter := claim[0] - 'a'
		index[letter] = append(index[letter], claim)
	}

	return &index
}

// has reports whether a header, in any spelling, is one of [proxyClaims].
func (index *claimIndex) has(name string) bool {
	const lowerCaseBit = 0x20

	letter := int(name[0]|lowerCaseBit) - 'a'
	if letter < 0 || letter >= len(index) {
		return false
	}

	return matchesAny(name, index[letter])
}

// matchesAny reports whether a header, in any spelling, is one of some claims.
func matchesAny(name string, claims []string) bool {
	for _, claim := range claims {
		prefix, isPattern := strings.CutSuffix(claim, "*")
		lengthFits := isPattern || len(name) == len(claim)

		if lengthFits && relay.HeaderHasPrefix(name, prefix) {
			return true
		}
	}

	return false
}
