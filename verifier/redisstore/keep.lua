-- Keeps a value on a shelf, and drops the oldest until the shelf is within its size.
-- KEYS: the values by id, and the ids in order. ARGV: id, value, size, lifetime in ms.
local values, order = KEYS[1], KEYS[2]
redis.call('HSET', values, ARGV[1], ARGV[2])
redis.call('RPUSH', order, ARGV[1])
local size = redis.call('HINCRBY', values, '', #ARGV[2])
while size > tonumber(ARGV[3]) do
  local oldest = redis.call('LPOP', order)
  if not oldest then -- the list was evicted, so the count is void
    redis.call('DEL', values)
    break
  end
  size = redis.call('HINCRBY', values, '', -redis.call('HSTRLEN', values, oldest))
  redis.call('HDEL', values, oldest)
end
redis.call('PEXPIRE', values, ARGV[4])
redis.call('PEXPIRE', order, ARGV[4])
return 0
