package did

import (
	"errors"
	"net/url"
	"strconv"
	"strings"
)

// The limits of DNS.
const (
	maxHostnameLength = 253
	maxLabelLength    = 63
)

// Each rule of the grammar has its own error, which tells the user what part of a DID is wrong.
var (
	errMethod = errors.New("it must start with 'did:wba:' or 'did:web:'")
	errHost   = errors.New("the host must be a DNS name: labels of letters, digits and inner hyphens " +
		"(international names in their xn-- form)")
	errIPHost      = errors.New("the host must be a DNS name, not an IP address")
	errPort        = errors.New("the port must be a number from 1 to 65535")
	errEmpty       = errors.New("a path segment is empty")
	errDots        = errors.New("a path segment is '.' or '..'")
	errSegment     = errors.New("a path segment may hold only letters, digits, '-', '_' and '.'")
	errEscape      = errors.New("a path segment has a broken escape, or an escaped separator or control character")
	errFingerprint = errors.New("a last segment that starts with e1_ or k1_ must be a 43-character key fingerprint")
	errNoSubject   = errors.New("a key fingerprint must follow at least one other path segment")
)

func (d DID) checkSyntax() error {
	isWeb := strings.HasPrefix(d.text, webPrefix)
	if !isWeb && !strings.HasPrefix(d.text, wbaPrefix) {
		return errMethod
	}

	hostname, port, hasPort := d.hostPort()
	if err := checkHostname(hostname); err != nil {
		return err
	}
	if hasPort && !validPort(port) {
		return errPort
	}

	_, path, hasPath := d.split()
	if !hasPath {
		return nil
	}

	// Only did:web allows percent-encoding in its path.
	for segment := range strings.SplitSeq(path, ":") {
		if err := checkSegment(segment, isWeb); err != nil {
			return err
		}
	}

	if !d.hasFingerprint() {
		return nil
	}

	// A malformed fingerprint must not pass as a plain DID, which no key is bound to.
	fingerprint := d.fingerprint()
	if len(fingerprint) != fingerprintLength || strings.Contains(fingerprint, ".") {
		return errFingerprint
	}
	if !strings.Contains(path, ":") {
		return errNoSubject
	}

	return nil
}

func checkHostname(hostname string) error {
	if len(hostname) > maxHostnameLength {
		return errHost
	}

	var lastLabel string
	for label := range strings.SplitSeq(hostname, ".") {
		if !validLabel(label) {
			return errHost
		}
		lastLabel = label
	}

	// System resolvers also read 127.1 and 0x7f000001 as addresses.
	if isNumber(lastLabel) {
		return errIPHost
	}

	return nil
}

// validLabel reports whether one label of a DNS name has only letters, digits and inner hyphens.
func validLabel(label string) bool {
	if label == "" || len(label) > maxLabelLength {
		return false
	}
	if label[0] == '-' || label[len(label)-1] == '-' {
		return false
	}

	return alphanumericOr(label, "-")
}

// isNumber reports whether a label is all decimal digits, or 0x followed by nothing but hexadecimal ones.
func isNumber(label string) bool {
	if len(label) >= 2 && strings.EqualFold(label[:2], "0x") {
		return strings.Trim(label[2:], "0123456789abcdefABCDEF") == ""
	}

	return strings.Trim(label, "0123456789") == ""
}

// validPort reports whether a port is from 1 to 65535, with no leading zero.
func validPort(port string) bool {
	_, err := strconv.ParseUint(port, 10, 16)

	return err == nil && port[0] != '0'
}

func checkSegment(segment string, mayEscape bool) error {
	if segment == "" {
		return errEmpty
	}

	if !alphanumericOr(segment, "-_.") {
		if !mayEscape || !alphanumericOr(segment, "-_.%") {
			return errSegment
		}

		decoded, err := url.PathUnescape(segment)
		if err != nil || strings.ContainsFunc(decoded, isSeparatorOrControl) {
			return errEscape
		}
		segment = decoded
	}

	if segment == "." || segment == ".." {
		return errDots
	}

	return nil
}

func isSeparatorOrControl(char rune) bool {
	return char == '/' || char == '\\' || char < ' ' || char == 0x7f
}

// alphanumericOr reports whether text has only ASCII letters, digits and the extra characters.
func alphanumericOr(text, extra string) bool {
	for _, char := range []byte(text) {
		isLetter := ('a' <= char && char <= 'z') || ('A' <= char && char <= 'Z')
		isDigit := '0' <= char && char <= '9'

		if !isLetter && !isDigit && strings.IndexByte(extra, char) < 0 {
			return false
		}
	}

	return true
}
