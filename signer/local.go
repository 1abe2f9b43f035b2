package signer

import (
	"context"
	"crypto/rand"
	"encoding/hex"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/didwba/didwba/did"
	"github.com/didwba/didwba/internal/wire"
)

// signatureLifetime is how long a signature is valid, in seconds.
const signatureLifetime = 300

// A localSigner holds its key in this process.
type localSigner struct {
	keyID string
	key   *did.PrivateKey
}

// New returns a signer that holds its key in this process.
func New(credential did.Credential) (Signer, error) {
	id, fragment, _ := strings.Cut(credential.ID, "#")
	if _, err := did.Parse(id); err != nil {
		return nil, err
	}
	if fragment == "" || !wire.Printable(fragment) {
		return nil, fmt.Errorf("key id %q does not end in an ASCII #fragment", credential.ID)
	}

	if credential.Key == nil || credential.Key.Public().Curve() == "" {
		return nil, errors.New("the credential has no key")
	}

	return localSigner{keyID: credential.ID, key: credential.Key}, nil
}

// Sign implements [Signer].
func (s localSigner) Sign(_ context.Context, request Request) (Signed, error) {
	target, err := request.target()
	if err != nil {
		return Signed{}, err
	}

	if request.Nonce == "" {
		request.Nonce = randomNonce()
	}

	var header http.Header
	if request.Legacy {
		header, err = s.legacyHeader(request, target)
	} else {
		header, err = s.signatureHeaders(request, target)
	}
	if err != nil {
		return Signed{}, err
	}

	return Signed{Header: header, keyInProcess: true}, nil
}

func randomNonce() string {
	var random [16]byte
	rand.Read(random[:])

	return hex.EncodeToString(random[:])
}

func (s localSigner) legacyHeader(request Request, target wire.Target) (http.Header, error) {
	value, err := wire.SignLegacy(s.key, s.keyID, request.Nonce, target.Origin.Hostname(), time.Now())
	if err != nil {
		return nil, err
	}

	return http.Header{wire.HeaderAuthorization: {value}}, nil
}

// signatureHeaders returns Signature-Input and Signature, with Content-Digest if there is a body.
func (s localSigner) signatureHeaders(request Request, target wire.Target) (http.Header, error) {
	header := make(http.Header, 3)
	host := target.Origin.Host

	components := make([]string, 0, 4)
	components = append(components, wire.Method, wire.TargetURI)

	// The SDKs disagree on how to spell an IPv6 address in @authority. @target-uri covers the host too.
	isIPv6 := strings.HasPrefix(host, "[")
	if !isIPv6 {
		components = append(components, wire.Authority)
	}

	if len(request.BodyDigest) > 0 {
		components = append(components, wire.ContentDigest)
		header.Set(wire.HeaderContentDigest, wire.FormatDigest(request.BodyDigest))
	}

	created := time.Now().Unix()
	expires := created + signatureLifetime
	params := wire.FormatSignatureParams(components, created, expires, request.Nonce, s.keyID)

	message := wire.Message{
		Method:    request.Method,
		Scheme:    target.Origin.Scheme,
		Host:      host,
		Authority: host,
		URI:       target.URI,
		Header:    header,
	}

	base, err := message.AppendBase(make([]byte, 0, 1024), components, params)
	if err != nil {
		return nil, err
	}

	signature, err := s.key.Sign(base)
	if err != nil {
		return nil, err
	}
	wire.SetSignature(header, params, signature)

	return header, nil
}
