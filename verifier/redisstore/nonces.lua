-- This file is put before spend.lua and probe.lua. Times are in milliseconds.
--
-- Nonces are the members of a sorted set, and their scores are their expiry times. One more
-- member, the marker, records the time of the last loss: its score is that time, negated.
--
-- A flush or an eviction removes the marker together with the nonces. A snapshot or a replica
-- keeps the marker but may lack the last nonces, so the marker is named after the server's
-- process. In all these cases, a missing marker means a loss.

local function redis_time()
  local clock = redis.call('TIME')

  return clock[1] * 1000 + math.floor(clock[2] / 1000)
end

-- marker_name returns "run_id:" and the 40 digits of the process's id. If the server forbids
-- INFO, the digits are missing.
local function marker_name()
  local info = redis.pcall('INFO', 'server')
  local start = type(info) == 'string' and string.find(info, 'run_id:', 1, true)
  if not start then
    return 'run_id:'
  end

  return string.sub(info, start, start + 46)
end

-- last_loss returns the time in the marker. If the marker is missing, it records a loss at the
-- time now. Both times are by the verifier's clock, since that clock judges signatures.
local function last_loss(set, now, lifetime)
  local marker = marker_name()
  local score = tonumber(redis.call('ZSCORE', set, marker))
  if score and -score < now + lifetime then -- A later time is from a broken clock.
    return -score
  end

  -- ZADD comes first, because a full Redis refuses only the first write of a script.
  redis.call('ZADD', set, string.format('%d', -now), marker)

  for _, other_marker in ipairs(redis.call('ZRANGEBYSCORE', set, '-inf', '(0')) do
    if other_marker ~= marker then
      redis.call('ZREM', set, other_marker)
    end
  end

  redis.call('PEXPIRE', set, lifetime)

  return now
end

