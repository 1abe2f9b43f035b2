-- Spends a nonce, and then counts a request in every window or in none.
--
-- KEYS   the windows, and then the set of nonces if there is a nonce
-- ARGV   "count" or "look"; each window's limit and length; and if there is a nonce: the
--        nonce, its lifetime, its date or 0, the verifier's time, and the recovery time
-- Reply  {-1} for a replay
--        {-2} for a date before the last loss
--        {-3, wait} during the recovery from a loss
--        {i, wait} if window i is the full one with the longest wait
--        {0, each window's end} otherwise
--
-- A window is a hash with the fields "used" and "end".
local has_nonce = #ARGV > 1 + 2 * #KEYS
local window_count = has_nonce and #KEYS - 1 or #KEYS
local now = redis_time()

if has_nonce then
  local set = KEYS[#KEYS]
  local first_argument = 2 * window_count + 2
  local nonce = ARGV[first_argument]
  local lifetime = tonumber(ARGV[first_argument + 1])
  local date = tonumber(ARGV[first_argument + 2])
  local verifier_now = tonumber(ARGV[first_argument + 3])
  local recovery_time = tonumber(ARGV[first_argument + 4])

  if date > 0 then
    local loss = last_loss(set, verifier_now, lifetime)
    if date < loss then
      return {-2}
    elseif verifier_now < loss + recovery_time then
      return {-3, loss + recovery_time - verifier_now}
    end
  end

  if redis.call('ZADD', set, 'NX', string.format('%d', now + lifetime), nonce) == 0 then
    return {-1}
  end
  redis.call('PEXPIRE', set, lifetime)
end

local used = {}
local ends = {}
local full_window = nil
local longest_wait = 0

for i = 1, window_count do
  local limit = tonumber(ARGV[2 * i])
  local length = tonumber(ARGV[2 * i + 1])

  local window = redis.call('HMGET', KEYS[i], 'used', 'end')
  used[i] = tonumber(window[1])
  ends[i] = tonumber(window[2]) or 0

  if ends[i] <= now then -- The window has closed, so this request opens a new one.
    used[i] = 0
    ends[i] = now + length
  end

  if used[i] >= limit and ends[i] - now > longest_wait then
    full_window = i
    longest_wait = ends[i] - now
  end
end

if full_window then
  return {full_window, longest_wait}
end

if ARGV[1] == 'count' then
  for i = 1, window_count do
    local window_end = string.format('%d', ends[i]) -- Lua's own format could have an exponent.

    redis.call('HSET', KEYS[i], 'used', used[i] + 1, 'end', window_end)
    if used[i] == 0 then
      redis.call('PEXPIREAT', KEYS[i], window_end)
    end
  end
end

return {0, unpack(ends)}
