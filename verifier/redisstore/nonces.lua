-- The start of spend.lua and probe.lua. Times are in milliseconds.
--
-- Nonces are the members of a sorted set, and their scores are when they expire. One more
-- member, the marker, says since when the set has been whole: its score is that time,
-- negated. A flush or an eviction takes the marker with the nonces. A snapshot or a replica
-- keeps it but may lack the last nonces, so the marker is named after the server's process.

local function redis_time()
  local clock = redis.call('TIME')
  return clock[1] * 1000 + math.floor(clock[2] / 1000)
end

local function marker_name()
  local info = redis.pcall('INFO', 'server') -- some servers forbid it
  local at = type(info) == 'string' and string.find(info, 'run_id:', 1, true)
  return at and string.sub(info, at, at + 46) or 'run_id:'
end

-- whole_since returns the marker's time, and makes it now if there has been a loss. Both are
-- by the verifier's clock, which is the one that judges signatures.
local function whole_since(set, now, lifetime)
  local marker = marker_name()
  local score = tonumber(redis.call('ZSCORE', set, marker))
  if score and -score < now + lifetime then -- a later time is from a broken clock
    return -score
  end

  -- ZADD comes first: a full Redis refuses only the first write of a script.
  redis.call('ZADD', set, string.format('%d', -now), marker)
  for _, other in ipairs(redis.call('ZRANGEBYSCORE', set, '-inf', '(0')) do
    if other ~= marker then
      redis.call('ZREM', set, other)
    end
  end

  redis.call('PEXPIRE', set, lifetime)
  return now
end

