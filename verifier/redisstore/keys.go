package redisstore

// Replicas of different releases share one Redis, so the names of keys must not change.
// A cluster places a key by the part of its name that is in braces.

import (
	"crypto/sha256"
	"encoding/base64"
	"hash/crc32"
	"strconv"

	"github.com/valkey-io/valkey-go"

	"github.com/didwba/didwba/did"
	"github.com/didwba/didwba/verifier"
)

// poolTag puts all quota pools in one cluster slot, so that one script counts them together.
// A caller whom one pool refuses then never takes a place in another, even for a moment.
const poolTag = "{pools}"

// clusterNonceSets is how many sets of nonces a cluster has, to spread them over its nodes.
const clusterNonceSets = 16

// keys makes the names of the keys that one caller spends from. Text from callers is
// hashed, so they choose neither the length of a key nor its braces.
type keys struct {
	prefix       string // starts every key
	callerPrefix string // starts the keys of the caller's own quotas
	poolPrefix   string // starts the keys of shared quotas
}

func (s *Store) keys(caller did.DID) keys {
	return keys{
		prefix:       s.prefix,
		callerPrefix: s.prefix + "{" + digest(caller.String()) + "}",
		poolPrefix:   s.prefix + poolTag,
	}
}

// nonce returns the key of the set that a nonce belongs in, and its name in that set.
func (k keys) nonce(nonce string, setCount int) (set, member string) {
	member = digest(k.callerPrefix + nonce)

	// The shift keeps the number positive where an int has 32 bits.
	number := int(crc32.ChecksumIEEE([]byte(member))>>1) % setCount

	return nonceSetKey(k.prefix, number), member
}

// window returns the key of a quota's counter.
func (k keys) window(quota verifier.Quota) string {
	if quota.Pool == "" {
		return k.callerPrefix + "q:" + quota.Per.String()
	}

	return k.poolPrefix + "q:" + quota.Per.String() + ":" + digest(quota.Pool)
}

func nonceSetCount(client valkey.Client) int {
	if client.Mode() == valkey.ClientModeCluster {
		return clusterNonceSets
	}

	return 1
}

func nonceSetKey(prefix string, number int) string {
	return prefix + "{nonces " + strconv.Itoa(number) + "}"
}

// bucketPrefix starts the keys of a bucket of results, which share one cluster slot.
// The word in the braces is part of the stored format.
func (s *Store) bucketPrefix(bucket string) string {
	return s.prefix + "{shelf " + bucket + "}"
}

// digest hashes a text to 120 bits. That is too many for anyone to find a name that has
// another caller's key.
func digest(text string) string {
	sum := sha256.Sum256([]byte(text))

	return base64.RawURLEncoding.EncodeToString(sum[:15])
}
