-- Takes one request back from each window in KEYS, if it is still the window that
-- ends at the time in ARGV. A window left empty goes, as if it had never opened.
local seen = {}
for i, key in ipairs(KEYS) do
  if not seen[key] and tonumber(redis.call('HGET', key, 'end')) == tonumber(ARGV[i]) then
    seen[key] = true
    if redis.call('HINCRBY', key, 'used', -1) <= 0 then
      redis.call('DEL', key)
    end
  end
end
return 0
