package issuer

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"strconv"
	"strings"
	"time"
)

// Precision is the precision of a nonce's date.
const Precision = time.Millisecond

// A nonce is a body followed by the body's MAC. The body is a date, in seconds and
// milliseconds, and six random bytes. All is written in hex, because the official SDKs
// break on some punctuation.
const (
	secondsSize = 8
	dateSize    = secondsSize + 2
	bodySize    = dateSize + 6
	macSize     = 16

	// noncePrefix is the high digits of the seconds, which are zero. It tells a challenge's
	// nonce from one that a client chose at random.
	noncePrefix = "0000000"
)

// NewNonce returns a nonce for a challenge.
func (i *Issuer) NewNonce(now time.Time) string {
	seconds := uint64(now.Unix())                  //nolint:gosec // The date is after 1970.
	milliseconds := uint16(now.UnixMilli() % 1000) //nolint:gosec // It is below 1000.

	body := make([]byte, bodySize)
	binary.BigEndian.PutUint64(body, seconds)
	binary.BigEndian.PutUint16(body[secondsSize:], milliseconds)
	rand.Read(body[dateSize:])

	return encodeWithMAC(i.nonceKeys[0], body)
}

// UnverifiedNonceDate returns the date in a nonce that has the form of a challenge's. It
// checks no MAC, so it does not prove who made the nonce.
func UnverifiedNonceDate(nonce string) (date time.Time, ok bool) {
	if len(nonce) != hex.EncodedLen(bodySize+macSize) || !strings.HasPrefix(nonce, noncePrefix) {
		return time.Time{}, false
	}

	secondsEnd := hex.EncodedLen(secondsSize)
	dateEnd := hex.EncodedLen(dateSize)

	seconds, err := strconv.ParseInt(nonce[:secondsEnd], 16, 64)
	if err != nil {
		return time.Time{}, false
	}

	milliseconds, err := strconv.ParseUint(nonce[secondsEnd:dateEnd], 16, 16)
	if err != nil {
		return time.Time{}, false
	}

	fraction := time.Duration(milliseconds%1000) * time.Millisecond

	return time.Unix(seconds, 0).Add(fraction), true
}

// VerifyNonce reports whether a nonce was made under one of the issuer's secrets, and when.
func (i *Issuer) VerifyNonce(nonce string) (issued time.Time, ok bool) {
	issued, ok = UnverifiedNonceDate(nonce)
	if !ok {
		return time.Time{}, false
	}

	body, err := hex.DecodeString(nonce[:hex.EncodedLen(bodySize)])
	if err != nil {
		return time.Time{}, false
	}

	for _, key := range i.nonceKeys {
		// The texts are compared, and not the bytes. Otherwise the same nonce could be
		// spent a second time in upper case.
		expected := encodeWithMAC(key, body)
		if hmac.Equal([]byte(expected), []byte(nonce)) {
			return issued, true
		}
	}

	return time.Time{}, false
}

// encodeWithMAC returns the nonce that has this body.
func encodeWithMAC(key, body []byte) string {
	mac := hmac.New(sha256.New, key)
	mac.Write(body)

	return hex.EncodeToString(body) + hex.EncodeToString(mac.Sum(nil)[:macSize])
}
