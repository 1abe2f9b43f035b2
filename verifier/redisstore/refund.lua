-- Takes one request back out of each window in KEYS, if that is still the window which ends
-- at the time in ARGV. A window that is left empty is deleted, as if it had never opened.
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
