-- Tries a write to a set of nonces, and drops the nonces that have expired.
--
-- KEYS   the set
-- ARGV   a nonce's lifetime; the verifier's time
-- Reply  the time of the set's last loss, or the error of the write
local set = KEYS[1]
local lifetime = tonumber(ARGV[1])
local now = tonumber(ARGV[2])

-- The trial member has the score 0, so it is dropped with the expired nonces. They are dropped
-- even if the write is refused, or else a full Redis would stay full.
local write_result = redis.pcall('ZADD', set, 0, 'probe')
redis.call('ZREMRANGEBYSCORE', set, 0, string.format('(%d', redis_time()))

if type(write_result) == 'table' then -- An error is a table.
  return write_result
end

redis.call('PEXPIRE', set, lifetime)

return last_loss(set, now, lifetime)
