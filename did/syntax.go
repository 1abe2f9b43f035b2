package did

import (
	"errors"
	"net/url"
	"strconv"
	"strings"
)

var (
	errMethod      = errors.New("it must start with 'did:wba:' or 'did:web:'")
	errHost        = errors.New("the host must be a DNS name: labels of letters, digits and inner hyphens (international names in their xn-- form)")
	errIPHost      = errors.New("the host must be a DNS name, not an IP address")
	errPort        = errors.New("the port must be a number from 1 to 65535")
	errEmpty       = errors.New("a path segment is empty")
	errDots        = errors.New("a path segment is '.' or '..'")
	errSegment     = errors.New("a path segment may hold only letters, digits, '-', '_' and '.'")
	errEscape      = errors.New("a path segment has a broken escape, or an escaped separator or control character")
	errFingerprint = errors.New("a last segment that starts with e1_ or k1_ must be a 43-character key fingerprint")
	errNoSubject   = errors.New("a key fingerprint must follow at least one other path segment")
)

func (d DID) check() error {
	web := strings.HasPrefix(d.s, webPrefix)
	if !web && !strings.HasPrefix(d.s, wbaPrefix) {
		return errMethod
	}
	name, port, hasPort := d.hostPort()
	if err := checkHostname(name); err != nil {
		return err
	}
	if hasPort {
		if _, err := strconv.ParseUint(port, 10, 16); err != nil || port[0] == '0' {
			return errPort
		}
	}
	_, path, hasPath := d.split()
	if !hasPath {
		return nil
	}
	for segment := range strings.SplitSeq(path, ":") {
		if err := checkSegment(segment, web); err != nil {
			return err
		}
	}
	// A malformed fingerprint must not pass as a plain DID, which has no binding.
	if p := d.Profile(); p == E1 || p == K1 {
		if fp := d.fingerprint(); len(fp) != fingerprintLength || strings.Contains(fp, ".") {
			return errFingerprint
		}
		if !strings.Contains(path, ":") {
			return errNoSubject
		}
	}
	return nil
}

func checkHostname(name string) error {
	if len(name) > 253 {
		return errHost
	}
	var last string
	for last = range strings.SplitSeq(name, ".") {
		if last == "" || len(last) > 63 || last[0] == '-' || last[len(last)-1] == '-' || !alphanumericOr(last, "-") {
			return errHost
		}
	}
	// System resolvers also read 127.1 and 0x7f000001 as addresses.
	digits := "0123456789"
	if len(last) >= 2 && strings.EqualFold(last[:2], "0x") {
		last, digits = last[2:], "0123456789abcdefABCDEF"
	}
	if strings.Trim(last, digits) == "" {
		return errIPHost
	}
	return nil
}

func checkSegment(segment string, mayEscape bool) error {
	if segment == "" {
		return errEmpty
	}
	if !alphanumericOr(segment, "-_.") {
		if !mayEscape || !alphanumericOr(segment, "-_.%") {
			return errSegment
		}
		var err error
		segment, err = url.PathUnescape(segment)
		if err != nil || strings.ContainsFunc(segment, func(r rune) bool {
			return r == '/' || r == '\\' || r < ' ' || r == 0x7f
		}) {
			return errEscape
		}
	}
	if segment == "." || segment == ".." {
		return errDots
	}
	return nil
}

func alphanumericOr(s, extra string) bool {
	for _, c := range []byte(s) {
		alphanumeric := 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || '0' <= c && c <= '9'
		if !alphanumeric && strings.IndexByte(extra, c) < 0 {
			return false
		}
	}
	return true
}
