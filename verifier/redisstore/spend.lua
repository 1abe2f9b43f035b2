-- Spends a nonce, then counts a request in every window or in none.
--
-- KEYS   the windows, then the nonce if there is one
-- ARGV   the nonce's lifetime; "count" or "look"; each window's limit and span
-- Reply  {-1} for a replay; {i, wait} if window i is full for longest;
--        otherwise {0, the end of each window}
--
-- Times are in milliseconds. A window is a hash of "used" and "end".
local windows = (#ARGV - 2) / 2
local nonce = KEYS[windows + 1]
if nonce and not redis.call('SET', nonce, '1', 'NX', 'PX', ARGV[1]) then
  return {-1}
end

local clock = redis.call('TIME')
local now = clock[1] * 1000 + math.floor(clock[2] / 1000)
local used, ends, full, wait = {}, {}, nil, 0
for i = 1, windows do
  local window = redis.call('HMGET', KEYS[i], 'used', 'end')
  used[i], ends[i] = tonumber(window[1]), tonumber(window[2]) or 0
  if ends[i] <= now then
    used[i], ends[i] = 0, now + ARGV[2 * i + 2]
  end
  if used[i] >= tonumber(ARGV[2 * i + 1]) and ends[i] - now > wait then
    full, wait = i, ends[i] - now
  end
end
if full then
  return {full, wait}
end

if ARGV[2] == 'count' then
  for i = 1, windows do
    local at = string.format('%d', ends[i]) -- never with an exponent
    redis.call('HSET', KEYS[i], 'used', used[i] + 1, 'end', at)
    if used[i] == 0 then
      redis.call('PEXPIREAT', KEYS[i], at)
    end
  end
end
return {0, unpack(ends)}
