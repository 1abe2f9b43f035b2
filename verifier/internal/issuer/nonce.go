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

// Precision is that of a nonce's date.
const Precision = time.Millisecond

// A nonce is its date in seconds and milliseconds, random bytes and a MAC of all
// that, in hex: the official SDKs break on some punctuation.
const (
	secondsSize = 8
	dateSize    = secondsSize + 2
	bodySize    = dateSize + 6
	macSize     = 16

	// The high bytes of the seconds are zero, which a random nonce's are not.
	noncePrefix = "0000000"
)

// Nonce returns a new nonce for a challenge.
func (i *Issuer) Nonce(now time.Time) string {
	body := make([]byte, bodySize, bodySize+macSize)
	binary.BigEndian.PutUint64(body, uint64(now.Unix()))                         //nolint:gosec // NonceDate undoes it
	binary.BigEndian.PutUint16(body[secondsSize:], uint16(now.UnixMilli()%1000)) //nolint:gosec // below 1000
	rand.Read(body[dateSize:])

	return seal(i.nonceKeys[0], body)
}

// NonceDate returns the date in a nonce that has the form of a challenge's. It needs
// no secret, so it does not prove who made the nonce.
func NonceDate(nonce string) (_ time.Time, ok bool) {
	if len(nonce) != hex.EncodedLen(bodySize+macSize) || !strings.HasPrefix(nonce, noncePrefix) {
		return time.Time{}, false
	}

	seconds, err := strconv.ParseInt(nonce[:hex.EncodedLen(secondsSize)], 16, 64)
	if err != nil {
		return time.Time{}, false
	}

	milliseconds, err := strconv.ParseUint(nonce[hex.EncodedLen(secondsSize):hex.EncodedLen(dateSize)], 16, 16)
	if err != nil {
		return time.Time{}, false
	}

	return time.Unix(seconds, 0).Add(time.Duration(milliseconds%1000) * time.Millisecond), true
}

// NonceTime returns when a nonce was issued, if it is one of ours.
func (i *Issuer) NonceTime(nonce string) (_ time.Time, ours bool) {
	issued, ok := NonceDate(nonce)
	if !ok {
		return time.Time{}, false
	}

	body, _ := hex.DecodeString(nonce[:hex.EncodedLen(bodySize)]) // if cut short, no seal matches
	for _, key := range i.nonceKeys {
		// The text is compared, so that no second spelling can be spent again.
		if hmac.Equal([]byte(seal(key, body)), []byte(nonce)) {
			return issued, true
		}
	}

	return time.Time{}, false
}

func seal(key, body []byte) string {
	mac := hmac.New(sha256.New, key)
	mac.Write(body)
	return hex.EncodeToString(body) + hex.EncodeToString(mac.Sum(nil)[:macSize])
}
