package redisstore

import (
	"crypto/sha256"
	"encoding/base64"

	"github.com/didwba/didwba/did"
	"github.com/didwba/didwba/verifier"
)

// A cluster places a key by the part in braces. All pools share a slot, so that
// they are counted together: a caller whom one pool refuses never holds, even for
// a moment, a place in another that somebody else needs.
const poolTag = "{pools}"

// keys names what one caller spends. Text from callers is hashed, so they choose
// neither the length of a key nor its braces.
type keys struct{ own, pools string }

func (s *Store) keys(caller did.DID) keys {
	return keys{own: s.prefix + "{" + digest(caller.String()) + "}", pools: s.prefix + poolTag}
}

func (k keys) nonce(nonce string) string { return k.own + "n:" + digest(nonce) }

func (k keys) window(q verifier.Quota) string {
	if q.Pool == "" {
		return k.own + "q:" + q.Per.String()
	}
	return k.pools + "q:" + q.Per.String() + ":" + digest(q.Pool)
}

// digest has 120 bits, too many to find a name that shares another caller's key.
func digest(s string) string {
	sum := sha256.Sum256([]byte(s))
	return base64.RawURLEncoding.EncodeToString(sum[:15])
}
