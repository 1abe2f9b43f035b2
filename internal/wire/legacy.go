package wire

import (
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/gowebpki/jcs"

	"github.com/didwba/didwba/did"
)

// A Legacy is the "Authorization: DIDWba" header. It signs the receiver's host
// name, and neither its port nor the method, path or body.
type Legacy struct {
	DID       string
	Fragment  string
	Nonce     string
	Time      time.Time
	timestamp string   // as written, which is what is signed
	members   []string // the names that the host may be signed under
	signature []byte
}

// SignLegacy returns a header of version 1.0, the only one that every
// generation of the official SDKs accepts.
func SignLegacy(key *did.PrivateKey, keyID, nonce, hostname string, now time.Time) (string, error) {
	l := Legacy{Nonce: nonce, timestamp: now.UTC().Format(time.RFC3339)}
	l.DID, l.Fragment, _ = strings.Cut(keyID, "#")
	message, err := l.message("service", hostname)
	if err != nil {
		return "", err
	}
	signature, err := key.Sign(message)
	if err != nil {
		return "", err
	}
	return Scheme + " " + FormatParamList("v", "1.0", "did", l.DID, "nonce", nonce, "timestamp", l.timestamp,
		"verification_method", l.Fragment, "signature", base64.RawURLEncoding.EncodeToString(signature)), nil
}

// ParseLegacy reads an Authorization header of any version.
func ParseLegacy(header string) (*Legacy, error) {
	list, err := ParseAuth(header)
	if err != nil {
		return nil, err
	}
	if len(list) != 1 || !list[0].Is(Scheme) {
		return nil, errors.New("want DIDWba followed by name=\"value\" fields")
	}
	fields := list[0].Params
	for _, name := range []string{"did", "nonce", "timestamp", "verification_method", "signature"} {
		if fields[name] == "" {
			return nil, fmt.Errorf("the %s field is missing", name)
		}
	}
	l := &Legacy{DID: fields["did"], Fragment: fields["verification_method"], Nonce: fields["nonce"], timestamp: fields["timestamp"]}
	if !Printable(l.Nonce) { // JSON would give different bytes one signed form
		return nil, errors.New("the nonce is not printable ASCII")
	}
	if l.Time, err = time.Parse(time.RFC3339, strings.ToUpper(l.timestamp)); err != nil {
		return nil, ErrLegacyTimestamp
	}
	if l.signature, err = base64.RawURLEncoding.DecodeString(strings.TrimRight(fields["signature"], "=")); err != nil {
		return nil, errors.New("the signature is not base64url")
	}
	switch version, err := strconv.ParseFloat(fields["v"], 64); {
	case fields["v"] == "":
		l.members = []string{"service", "aud"}
	case err != nil || strings.Trim(fields["v"], "0123456789.") != "": // ParseFloat also reads NaN
		return nil, errors.New("the v field is not a version number")
	case version < 1.1:
		l.members = []string{"service"}
	default:
		l.members = []string{"aud"}
	}
	return l, nil
}

// ErrLegacyTimestamp is the one error of [ParseLegacy] with a code of its own.
var ErrLegacyTimestamp = errors.New("the timestamp is not RFC 3339 with a time zone")

// Verify reports whether key signed the header for hostname.
func (l *Legacy) Verify(key did.PublicKey, hostname string) bool {
	candidates := [][]byte{l.signature}
	if len(l.signature) == 63 && key.Curve() != did.Ed25519 {
		// Older Python SDKs dropped a leading zero byte of R or of S.
		zero := []byte{0}
		candidates = [][]byte{slices.Concat(zero, l.signature), slices.Concat(l.signature[:32], zero, l.signature[32:])}
	}
	for _, member := range l.members {
		message, err := l.message(member, hostname)
		if err == nil && slices.ContainsFunc(candidates, func(s []byte) bool { return key.Verify(message, s) }) {
			return true
		}
	}
	return false
}

// message is a hash, so ECDSA ends up hashing twice, as every SDK does.
func (l *Legacy) message(member, hostname string) ([]byte, error) {
	text, err := json.Marshal(map[string]string{member: hostname, "did": l.DID, "nonce": l.Nonce, "timestamp": l.timestamp})
	if err != nil {
		return nil, err
	}
	if text, err = jcs.Transform(text); err != nil {
		return nil, err
	}
	sum := sha256.Sum256(text)
	return sum[:], nil
}
