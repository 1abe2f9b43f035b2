package redisstore

import (
	"crypto/sha256"
	"encoding/base64"
	"hash/crc32"
	"strconv"

	"github.com/valkey-io/valkey-go"

	"github.com/didwba/didwba/did"
	"github.com/didwba/didwba/verifier"
)

// A cluster places a key by the part in braces. All pools share a slot, so that
// they are counted together: a caller whom one pool refuses never holds, even for
// a moment, a place in another that somebody else needs.
const poolTag = "{pools}"

// keys names what one caller spends. Text from callers is hashed, so they choose
// neither the length of a key nor its braces.
type keys struct{ prefix, own, pools string }

func (s *Store) keys(caller did.DID) keys {
	return keys{prefix: s.prefix, own: s.prefix + "{" + digest(caller.String()) + "}", pools: s.prefix + poolTag}
}

// clusterNonceSets is how many sets of nonces a cluster has, to spread them over its nodes.
const clusterNonceSets = 16

func nonceSets(client valkey.Client) int {
	if client.Mode() == valkey.ClientModeCluster {
		return clusterNonceSets
	}

	return 1
}

func nonceSet(prefix string, number int) string {
	return prefix + "{nonces " + strconv.Itoa(number) + "}"
}

// nonce returns the set, of so many, that a nonce belongs in, and its name there.
func (k keys) nonce(nonce string, sets int) (set, member string) {
	member = digest(k.own + nonce)
	number := int(crc32.ChecksumIEEE([]byte(member))>>1) % sets // an int may have 32 bits

	return nonceSet(k.prefix, number), member
}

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
