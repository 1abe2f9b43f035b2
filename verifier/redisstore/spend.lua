-- Spends a nonce, then counts a request in every window or in none.
--
-- KEYS   the windows, then the set of nonces if there is a nonce
-- ARGV   "count" or "look"; each window's limit and span; and if there is a nonce: the
--        nonce, its lifetime, its date or 0, the verifier's time, and the settling time
-- Reply  {-1} for a replay; {-2} for a date before the last loss; {-3, wait} while the set
--        settles; {i, wait} if window i is full for longest; otherwise {0, each window's end}
--
-- A window is a hash of "used" and "end".
local has_nonce = #ARGV > 1 + 2 * #KEYS
local windows = has_nonce and #KEYS - 1 or #KEYS
local now = redis_time()

if has_nonce then
  local set, at = KEYS[#KEYS], 2 * windows + 2
  local nonce, lifetime = ARGV[at], tonumber(ARGV[at + 1])
  local date, verifier_now, settling = tonumber(ARGV[at + 2]), tonumber(ARGV[at + 3]), tonumber(ARGV[at + 4])

  if date > 0 then
    local since = whole_since(set, verifier_now, lifetime)
    if date < since then
      return {-2}
    elseif verifier_now < since + settling then
      return {-3, since + settling - verifier_now}
    end
  end

  if redis.call('ZADD', set, 'NX', string.format('%d', now + lifetime), nonce) == 0 then
    return {-1}
  end
  redis.call('PEXPIRE', set, lifetime)
end

local used, ends, full, wait = {}, {}, nil, 0
for i = 1, windows do
  local window = redis.call('HMGET', KEYS[i], 'used', 'end')
  used[i], ends[i] = tonumber(window[1]), tonumber(window[2]) or 0
  if ends[i] <= now then
    used[i], ends[i] = 0, now + ARGV[2 * i + 1]
  end
  if used[i] >= tonumber(ARGV[2 * i]) and ends[i] - now > wait then
    full, wait = i, ends[i] - now
  end
end
if full then
  return {full, wait}
end

if ARGV[1] == 'count' then
  for i = 1, windows do
    local at = string.format('%d', ends[i]) -- never with an exponent
    redis.call('HSET', KEYS[i], 'used', used[i] + 1, 'end', at)
    if used[i] == 0 then
      redis.call('PEXPIREAT', KEYS[i], at)
    end
  end
end
return {0, unpack(ends)}
