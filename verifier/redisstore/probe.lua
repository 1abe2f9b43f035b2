-- Tries a write to a set of nonces, and drops those that have expired.
--
-- KEYS   the set
-- ARGV   a nonce's lifetime; the verifier's time
-- Reply  since when the set has been whole, or the write's error
local set, lifetime, now = KEYS[1], tonumber(ARGV[1]), tonumber(ARGV[2])

-- This member has expired already. Nonces are dropped even if it is refused, or a full
-- Redis would stay full.
local written = redis.pcall('ZADD', set, 0, 'probe')
redis.call('ZREMRANGEBYSCORE', set, 0, string.format('(%d', redis_time()))
if type(written) == 'table' then
  return written
end

redis.call('PEXPIRE', set, lifetime)
return whole_since(set, now, lifetime)
