-- What coordinators do. Each write names the fence under which its run was claimed.
-- Commits are counted in steps, which shows up a repeated one, and a Redis that has forgotten some.

local function is_lost(run, fence) return call('HGET', run_key(run), 'fence') ~= fence end

local function take_over(run, coordinator)
  if call('HINCRBY', run_key(run), 'takeovers', 1) > MOST_FAILED_ATTEMPTS then
    fail_run(run, MOST_FAILED_ATTEMPTS .. ' coordinators in a row died while opening this run: '
      .. 'see their logs, and whether they have enough memory')
    return false
  end
  call('HSET', run_key(run), 'owner', coordinator, 'step', 0)
  call('HINCRBY', run_key(run), 'fence', 1)
  count('claims')
  return true
end

-- Keep this coordinator's runs, take its share of the ownerless ones, and list them all.
local function claim(coordinator, lease_ms)
  local now = real_ms()
  call('ZADD', COORDINATORS, now, coordinator)
  call('ZREMRANGEBYSCORE', COORDINATORS, '-inf', now - lease_ms)
  local live = call('SMEMBERS', LIVE)
  local share = math.ceil(#live / call('ZCARD', COORDINATORS))
  local owned, ownerless = {}, {}
  for _, run in ipairs(live) do
    local owner = call('HGET', run_key(run), 'owner')
    if owner == coordinator then
      table.insert(owned, run)
    elseif not (owner and call('ZSCORE', COORDINATORS, owner)) then
      table.insert(ownerless, run)
    end
  end
  for _, run in ipairs(ownerless) do
    if #owned < share and take_over(run, coordinator) then table.insert(owned, run) end
  end
  for index, run in ipairs(owned) do owned[index] = { run, call('HGET', run_key(run), 'fence') } end
  return owned
end

local function resign(coordinator)
  call('ZREM', COORDINATORS, coordinator)
  announce('runs', '')
end

local function load(run, fence)
  if is_lost(run, fence) then return false end
  return {
    call('HKEYS', parts_key(run)), unpack(call('HMGET', run_key(run), 'spec', 'extension', 'step')),
  }
end

local function set_prepared(run, fence, blob, hash)
  if is_lost(run, fence) then return false end
  if not has_blob(blob) then return 0 end
  keep_blob(run, blob)
  call('HSET', run_key(run), 'prepared', hash)
  return 1
end

-- The pool's changes, the closing of merged tasks and the queueing of new ones, in one step.
local function commit(run, fence, step, merged, planned)
  if is_lost(run, fence) then return false end
  local before = call('HMGET', run_key(run), 'step', 'merged', 'planned', 'cancelling')
  if tonumber(step) <= tonumber(before[1]) then return true end
  if tonumber(step) > before[1] + 1 then return false end
  write_parts(run, 6)
  call('HSET', run_key(run), 'step', step, 'merged', merged, 'planned', planned)
  call('HDEL', run_key(run), 'extension', 'takeovers')
  local results_merged = 0
  for task = before[2], merged - 1 do
    results_merged = results_merged + call('HDEL', results_key(run), task)
    call('HDEL', failed_attempts_key(run), task)
    call('ZREM', waiting_key(run), task)
  end
  local first_new = math.max(before[3], merged)
  if not before[4] and first_new < tonumber(planned) then
    for task = first_new, planned - 1 do call('ZADD', waiting_key(run), task, task) end
    announce_tasks(run, planned - first_new)
  end
  update_turn(run)
  count('merges', results_merged)
  return true
end

local function collect(run, fence, step, first, most, across_gaps)
  if is_lost(run, fence) or call('HGET', run_key(run), 'step') ~= step then return false end
  local results = {}
  for task = first, call('HGET', run_key(run), 'planned') - 1 do
    local result = call('HGET', results_key(run), task)
    if result then table.insert(results, result) end
    if #results == tonumber(most) or not (result or across_gaps == '1') then break end
  end
  return { results, call('HEXISTS', run_key(run), 'cancelling'), attendance(run) }
end

local function reject(run, fence, task, reason)
  if is_lost(run, fence) then return false end
  if call('HDEL', results_key(run), task) == 1 then
    count('failed_tasks')
    if note_failed_attempt(run, task, reason) then return false end
    requeue_if_unheld(run, task)
  end
  return true
end

local function publish_report(run, fence, headline, result, model)
  if is_lost(run, fence) then return false end
  call('HSET', run_key(run), 'headline', headline, 'result', result, 'model', model)
  return true
end

local function finish(run, fence, state, served_ms, headline, result, model, reason)
  if not publish_report(run, fence, headline, result, model) then return false end
  call('HSET', run_key(run), 'served_ms', served_ms)
  if state == 'failed' then fail_run(run, reason) else end_run(run, state) end
  return true
end

local function fail(run, fence, reason)
  if not is_lost(run, fence) then fail_run(run, reason) end
end
