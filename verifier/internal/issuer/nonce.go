package issuer

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"time"
)

// A nonce is its time, random bytes and a MAC of both, in hex: the official
// SDKs break on some punctuation.
const (
	timeSize = 8
	bodySize = timeSize + 8
	macSize  = 16
)

// Nonce returns a new nonce for a challenge.
func (i *Issuer) Nonce(now time.Time) string {
	body := make([]byte, bodySize, bodySize+macSize)
	binary.BigEndian.PutUint64(body, uint64(now.Unix())) //nolint:gosec // NonceTime undoes it
	rand.Read(body[timeSize:])
	return seal(i.nonceKeys[0], body)
}

// NonceTime returns when a nonce was issued, if it is one of ours.
func (i *Issuer) NonceTime(nonce string) (_ time.Time, ours bool) {
	if len(nonce) != hex.EncodedLen(bodySize+macSize) {
		return time.Time{}, false
	}
	body, _ := hex.DecodeString(nonce[:hex.EncodedLen(bodySize)]) // if cut short, no seal matches
	for _, key := range i.nonceKeys {
		// The text is compared, so that no second spelling can be spent again.
		if hmac.Equal([]byte(seal(key, body)), []byte(nonce)) {
			return time.Unix(int64(binary.BigEndian.Uint64(body)), 0), true //nolint:gosec // as written
		}
	}
	return time.Time{}, false
}

func seal(key, body []byte) string {
	mac := hmac.New(sha256.New, key)
	mac.Write(body)
	return hex.EncodeToString(body) + hex.EncodeToString(mac.Sum(nil)[:macSize])
}
