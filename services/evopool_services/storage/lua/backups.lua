-- Copying a run out of Redis and back in. A copy is the run at one moment, without its workers.

local function run_hashes(run)
  return { run_key(run), parts_key(run), results_key(run) }
end

local function list_runs() return call('ZRANGE', RUNS, 0, -1) end

local function copy_out(run)
  if call('EXISTS', run_key(run)) == 0 then return false end
  local hashes = {}
  for index, key in ipairs(run_hashes(run)) do hashes[index] = call('HGETALL', key) end
  return { call('SMEMBERS', run_blobs_key(run)), hashes }
end

-- `blobs` are separated by spaces. The rest of ARGV is triples: a hash's number, a field, a value.
local function copy_in(run, blobs)
  if call('EXISTS', run_key(run)) == 1 then return 'repeated' end
  for blob in blobs:gmatch('%S+') do
    if not has_blob(blob) then return 'missing' end
  end
  local keys = run_hashes(run)
  for at = 3, #ARGV, 3 do call('HSET', keys[tonumber(ARGV[at])], ARGV[at + 1], ARGV[at + 2]) end
  for blob in blobs:gmatch('%S+') do keep_blob(run, blob) end
  -- These belong to the coordinators and the clock of the cluster that the copy was taken from.
  call('HDEL', run_key(run), 'owner', 'takeovers', 'attended', 'received_ms')
  call('HINCRBY', run_key(run), 'fence', 1)
  local created_ms, state, merged, planned =
    unpack(call('HMGET', run_key(run), 'created_ms', 'state', 'merged', 'planned'))
  call('ZADD', RUNS, created_ms, run)
  if state == 'running' then
    start_running(run)
    for task = merged, planned - 1 do requeue_if_unheld(run, task) end
  end
  return 'done'
end
