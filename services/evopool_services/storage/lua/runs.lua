-- What users do with runs.

local function create(run, most_live, spec, needed, served_ms, upload, input, headline, result, model)
  if call('EXISTS', run_key(run)) == 1 then return 'repeated' end
  if call('SCARD', LIVE) >= tonumber(most_live) then return 'full' end
  if not (has_blob(upload) and has_blob(input)) then return 'missing' end
  local now = real_ms()
  call('HSET', run_key(run), 'spec', spec, 'created_ms', now, 'merged', 0,
    'planned', 0, 'fence', 0, 'headline', headline, 'result', result, 'model', model)
  call('HSET', run_key(run), 'needs', needed, 'served_ms', served_ms)
  write_parts(run, 11)
  keep_blob(run, upload)
  keep_blob(run, input)
  call('ZADD', RUNS, now, run)
  start_running(run)
  count('runs_started')
  return 'done'
end

local function cancel(run)
  local state = call('HGET', run_key(run), 'state')
  if not state then return 'missing' end
  if state ~= 'running' then return 'repeated' end
  call('HSET', run_key(run), 'cancelling', 1)
  call('DEL', waiting_key(run))
  update_turn(run)
  announce('results', run)
  return 'done'
end

local function extend(run, most_live, request_key, extension)
  local state = call('HGET', run_key(run), 'state')
  if not state then return 'missing' end
  if call('HEXISTS', run_key(run), 'extended:' .. request_key) == 1 then return 'repeated' end
  if state == 'running' then return 'running' end
  if call('SCARD', LIVE) >= tonumber(most_live) then return 'full' end
  call('HSET', run_key(run), 'extension', extension, 'extended:' .. request_key, 1)
  call('HDEL', run_key(run), 'error')
  start_running(run)
  return 'done'
end

local function delete(run)
  if call('EXISTS', run_key(run)) == 0 then return 'missing' end
  for _, blob in ipairs(call('SMEMBERS', run_blobs_key(run))) do
    call('SREM', blob_runs_key(blob), run)
    if call('EXISTS', blob_runs_key(blob)) == 0 then call('DEL', blob_key(blob)) end
  end
  call('DEL', run_key(run), parts_key(run), waiting_key(run), holders_key(run), results_key(run),
    failed_attempts_key(run), run_blobs_key(run))
  call('SREM', LIVE, run)
  call('ZREM', TURNS, run)
  call('ZREM', RUNS, run)
  call('ZADD', ERASURES, real_ms(), run)
  return 'done'
end

local function describe(run, ledger_part)
  if call('EXISTS', run_key(run)) == 0 then return false end
  return {
    run, call('HGET', parts_key(run), ledger_part), call('ZCARD', holders_key(run)),
    unpack(call('HMGET', run_key(run), 'state', 'spec', 'created_ms', 'headline', 'error',
      'extension', 'cancelling', 'repeated_tasks', 'repeated_evaluations', 'needs')),
  }
end

local function describe_newest(ledger_part, offset, limit)
  local records = {}
  for index, run in ipairs(call('ZRANGE', RUNS, '+inf', '-inf', 'BYSCORE', 'REV', 'LIMIT', offset,
    limit)) do
    records[index] = describe(run, ledger_part)
  end
  return records
end

local function read_field(run, field) return call('HGET', run_key(run), field) end

local function part_names(run) return call('HKEYS', parts_key(run)) end

local function read_parts(run)
  local parts = {}
  for index = 2, #ARGV do parts[index - 1] = call('HGET', parts_key(run), ARGV[index]) end
  return parts
end

local function census()
  local info = call('INFO', 'memory')
  local function memory(field) return tonumber(info:match('\n' .. field .. ':(%d+)')) end
  local waiting = 0
  for _, run in ipairs(call('ZRANGE', TURNS, 0, -1)) do
    waiting = waiting + call('ZCARD', waiting_key(run))
  end
  local offers = {}
  for _, worker in ipairs(call('ZRANGE', WORKERS, real_ms() - PRESENCE_MS, '+inf', 'BYSCORE')) do
    table.insert(offers, call('HGET', worker_key(worker), 'offers') or '')
  end
  return {
    call('ZCARD', RUNS), call('SCARD', LIVE), waiting, present(WORKERS), call('ZCARD', LEASES),
    present(COORDINATORS), memory('used_memory'), memory('maxmemory'), table.concat(offers),
    call('HGETALL', COUNTS),
  }
end

local function format_version(ours)
  local stored = call('GET', FORMAT)
  if not stored then call('SET', FORMAT, ours) end
  return stored or ours
end
