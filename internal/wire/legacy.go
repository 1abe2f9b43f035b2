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

// The legacy header signs a JSON object. Its member for the host name was renamed in version 1.1.
const (
	hostMemberV10 = "service"
	hostMemberV11 = "aud"
)

// ErrLegacyTimestamp is the one error of [ParseLegacy] that has a protocol error code of its own.
var ErrLegacyTimestamp = errors.New("the timestamp is not RFC 3339 with a time zone")

// A Legacy is the "Authorization: DIDWba" header. It signs the receiver's host name, but not the port,
// method, path or body.
type Legacy struct {
	DID      string
	Fragment string // of the key's DID URL
	Nonce    string
	Time     time.Time

	timestamp   string   // Time as it was written, which is what is signed
	hostMembers []string // the JSON members under which the host name may have been signed
	signature   []byte
}

// SignLegacy returns a header of version 1.0, the only one that every generation of the official SDKs
// accepts.
func SignLegacy(key *did.PrivateKey, keyID, nonce, hostname string, now time.Time) (string, error) {
	id, fragment, _ := strings.Cut(keyID, "#")
	legacy := Legacy{DID: id, Nonce: nonce, timestamp: now.UTC().Format(time.RFC3339)}

	message, err := legacy.message(hostMemberV10, hostname)
	if err != nil {
		return "", err
	}

	signature, err := key.Sign(message)
	if err != nil {
		return "", err
	}

	fields := FormatAuthParams(
		"v", "1.0",
		"did", id,
		"nonce", nonce,
		"timestamp", legacy.timestamp,
		"verification_method", fragment,
		"signature", base64.RawURLEncoding.EncodeToString(signature),
	)

	return AuthScheme + " " + fields, nil
}

// ParseLegacy reads an Authorization header of any version.
func ParseLegacy(header string) (*Legacy, error) {
	credentials, err := ParseAuth(header)
	if err != nil {
		return nil, err
	}
	if len(credentials) != 1 || !credentials[0].Is(AuthScheme) {
		return nil, errors.New(`want DIDWba followed by name="value" fields`)
	}

	fields := credentials[0].Params
	for _, name := range []string{"did", "nonce", "timestamp", "verification_method", "signature"} {
		if fields[name] == "" {
			return nil, fmt.Errorf("the %s field is missing", name)
		}
	}

	// JSON replaces invalid bytes, so two different nonces could otherwise share one signature.
	if !Printable(fields["nonce"]) {
		return nil, errors.New("the nonce is not printable ASCII")
	}

	signedAt, err := time.Parse(time.RFC3339, strings.ToUpper(fields["timestamp"]))
	if err != nil {
		return nil, ErrLegacyTimestamp
	}

	signature, err := base64.RawURLEncoding.DecodeString(strings.TrimRight(fields["signature"], "="))
	if err != nil {
		return nil, errors.New("the signature is not base64url")
	}

	hostMembers, err := hostMembersOf(fields["v"])
	if err != nil {
		return nil, err
	}

	return &Legacy{
		DID:         fields["did"],
		Fragment:    fields["verification_method"],
		Nonce:       fields["nonce"],
		Time:        signedAt,
		timestamp:   fields["timestamp"],
		hostMembers: hostMembers,
		signature:   signature,
	}, nil
}

// hostMembersOf returns the JSON members that can hold the host name in a version of the header.
func hostMembersOf(version string) ([]string, error) {
	if version == "" {
		return []string{hostMemberV10, hostMemberV11}, nil
	}

	number, err := strconv.ParseFloat(version, 64)
	isDecimal := strings.Trim(version, "0123456789.") == "" // ParseFloat also reads "NaN"
	if err != nil || !isDecimal {
		return nil, errors.New("the v field is not a version number")
	}

	if number < 1.1 {
		return []string{hostMemberV10}, nil
	}

	return []string{hostMemberV11}, nil
}

// Verify reports whether key signed the header for hostname.
func (l *Legacy) Verify(key did.PublicKey, hostname string) bool {
	signatures := [][]byte{l.signature}

	// Older Python SDKs dropped a leading zero byte of R or of S.
	if len(l.signature) == 63 && key.Curve() != did.Ed25519 {
		zero := []byte{0}
		paddedR := slices.Concat(zero, l.signature)
		paddedS := slices.Concat(l.signature[:32], zero, l.signature[32:])
		signatures = [][]byte{paddedR, paddedS}
	}

	for _, hostMember := range l.hostMembers {
		message, err := l.message(hostMember, hostname)
		if err != nil {
			continue
		}

		for _, signature := range signatures {
			if key.Verify(message, signature) {
				return true
			}
		}
	}

	return false
}

// message returns what the key signs: the SHA-256 of the fields as canonical JSON. ECDSA hashes that
// once more, as it does in every SDK.
func (l *Legacy) message(hostMember, hostname string) ([]byte, error) {
	text, err := json.Marshal(map[string]string{
		hostMember:  hostname,
		"did":       l.DID,
		"nonce":     l.Nonce,
		"timestamp": l.timestamp,
	})
	if err != nil {
		return nil, err
	}

	canonical, err := jcs.Transform(text)
	if err != nil {
		return nil, err
	}

	sum := sha256.Sum256(canonical)

	return sum[:], nil
}
