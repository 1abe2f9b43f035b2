-- Stores a value in a bucket, as package fairstore does in memory. It returns 1, or 0 if the
-- value was itself dropped to make room.
local values = KEYS[1]  -- hash: each value, by id
local ledger = KEYS[2]  -- hash: the bucket's size, a counter, and each owner's size
local domains = KEYS[3] -- sorted set: the domains, by size
local owners = KEYS[4]  -- sorted set, by text: "domain size owner"
local items = KEYS[5]   -- sorted set, by text: "domain owner number size id"
local ends = KEYS[6]    -- sorted set: the same items, by the time when they expire

local id = ARGV[1]
local value = ARGV[2]
local capacity = tonumber(ARGV[3])
local lifetime = tonumber(ARGV[4])
local domain = ARGV[5]
local owner = ARGV[6]
local size = tonumber(ARGV[7])

-- padded gives all numbers one width, so that they sort as text.
local function padded(number)
  return string.format('%015.0f', number)
end

-- starting returns the range of the members that start with a word. In ASCII, "!" follows the space.
local function starting(word)
  return '[' .. word .. ' ', '(' .. word .. '!'
end

-- charge adds bytes, which may be negative, to the sizes of the bucket, a domain and an owner.
local function charge(domain, owner, bytes)
  redis.call('HINCRBY', ledger, 'size', bytes)

  if tonumber(redis.call('ZINCRBY', domains, bytes, domain)) <= 0 then
    redis.call('ZREM', domains, domain)
  end

  local size = redis.call('HINCRBY', ledger, 'owner ' .. owner, bytes)
  redis.call('ZREM', owners, domain .. ' ' .. padded(size - bytes) .. ' ' .. owner)
  if size > 0 then
    redis.call('ZADD', owners, 0, domain .. ' ' .. padded(size) .. ' ' .. owner)
  else
    redis.call('HDEL', ledger, 'owner ' .. owner)
  end
end

local function drop(item)
  local domain, owner, size, id = string.match(item, '^(%S*) (%S*) %d+ (%d+) (.*)$')

  redis.call('HDEL', values, id)
  redis.call('ZREM', items, item)
  redis.call('ZREM', ends, item)
  charge(domain, owner, -tonumber(size))
end

-- next_to_drop returns the oldest item of the largest owner in the largest domain.
local function next_to_drop()
  local domain = redis.call('ZREVRANGE', domains, 0, 0)[1]

  local first, last = starting(domain)
  local largest = redis.call('ZREVRANGEBYLEX', owners, last, first, 'LIMIT', 0, 1)[1]

  first, last = starting(domain .. ' ' .. string.match(largest, '%S*$'))
  return redis.call('ZRANGEBYLEX', items, first, last, 'LIMIT', 0, 1)[1]
end

-- If Redis has evicted some of the five bookkeeping keys, the bucket starts afresh.
local present = math.min(redis.call('HLEN', ledger), 1)
for _, key in ipairs({domains, owners, items, ends}) do
  present = present + math.min(redis.call('ZCARD', key), 1)
end
if present > 0 and present < 5 then
  redis.call('DEL', unpack(KEYS))
end

local clock = redis.call('TIME')
local now = clock[1] * 1000 + math.floor(clock[2] / 1000)

for _, item in ipairs(redis.call('ZRANGEBYSCORE', ends, '-inf', now)) do
  drop(item)
end

local number = redis.call('HINCRBY', ledger, 'count', 1)
local item = table.concat({domain, owner, padded(number), size, id}, ' ')
redis.call('HSET', values, id, value)
redis.call('ZADD', items, 0, item)
redis.call('ZADD', ends, now + lifetime, item)
charge(domain, owner, size)

while tonumber(redis.call('HGET', ledger, 'size')) > capacity do
  drop(next_to_drop())
end

for _, key in ipairs(KEYS) do
  redis.call('PEXPIRE', key, lifetime)
end

return redis.call('HEXISTS', values, id)
