-- Who holds which task. A worker holds at most one, so asking twice gives the same task twice.

local STRAGGLER_FACTOR = 2     -- a task straggles after this many times its run's usual duration
local STRAGGLER_SLACK_MS = 500
local FIRST_DURATION_MS = 20   -- the usual duration, until a run has had a result
local FRESH_MS = 100           -- a sign of life is not noted again so soon: a write waits for the disk
local IDLE_MS = 2000           -- a worker that has had no task for so long has no rate

local function usual_ms(run)
  return tonumber(call('HGET', run_key(run), 'usual_ms')) or FIRST_DURATION_MS
end

local function kind(run) return cjson.decode(call('HGET', run_key(run), 'spec')).kind end

local function holding(worker)
  return unpack(call('HMGET', worker_key(worker), 'run', 'task', 'since'))
end

-- Note a sign of life. A request that was on its way when its worker left is none.
local function check_in(worker)
  if call('HEXISTS', worker_key(worker), 'left') == 1 then return false end
  if real_ms() > (call('ZSCORE', WORKERS, worker) or 0) + FRESH_MS then
    call('ZADD', WORKERS, real_ms(), worker)
  end
  return true
end

local function attend(run)
  local served, remaining = attendance(run)
  call('HSET', run_key(run), 'served_ms', served, 'attended', service_ms())
  if remaining == 0 then announce('results', run) end
end

local function hold(worker, run, task, lease_ms)
  call('HSET', worker_key(worker), 'run', run, 'task', task)
  call('HSETNX', worker_key(worker), 'since', service_ms())
  call('ZADD', LEASES, service_ms() + lease_ms, worker)
  call('ZADD', holders_key(run), task, worker)
  call('ZREM', waiting_key(run), task)
  update_turn(run)
  attend(run)
end

local function release(worker)
  local run, task = holding(worker)
  if not run then return end
  call('HDEL', worker_key(worker), 'run', 'task', 'since')
  call('ZREM', LEASES, worker)
  call('ZREM', holders_key(run), worker)
  requeue_if_unheld(run, task)
end

-- Tell whether a worker can serve a run. The first that can settles the objective's version.
local function enlist(worker, run)
  local needed = needs(run)
  if needed == '' then return true end
  for offer in (call('HGET', worker_key(worker), 'offers') or ''):gmatch('[^ ]+') do
    if offer:sub(1, #needed) == needed then
      if offer ~= needed then call('HSET', run_key(run), 'needs', offer) end
      return true
    end
  end
  return false
end

-- Of the runs that this worker can serve, the one that has had the least of the workers' time.
local function next_in_turn(worker)
  for _, run in ipairs(call('ZRANGE', TURNS, 0, -1)) do
    if enlist(worker, run) then
      local received = within_credit(call('ZSCORE', TURNS, run))
      call('HSET', CLOCK, 'turn_ms', received)
      call('ZADD', TURNS, received + usual_ms(run), run)
      call('HSET', run_key(run), 'received_ms', received + usual_ms(run))
      return run, call('ZRANGE', waiting_key(run), 0, 0)[1]
    end
  end
end

-- A task that holds up its run's merging, is overdue, and has no second copy yet.
-- The call of an objective never gets one: it is costly, and may not be safe to make twice at once.
local function find_straggler()
  for _, run in ipairs(call('SMEMBERS', LIVE)) do
    local task = call('HGET', run_key(run), 'merged')
    local holders = call('ZRANGE', holders_key(run), task, task, 'BYSCORE')
    if #holders == 1 and is_open(run, task) and needs(run) == '' then
      local _, _, since = holding(holders[1])
      if service_ms() - since > STRAGGLER_FACTOR * usual_ms(run) + STRAGGLER_SLACK_MS then
        return run, task
      end
    end
  end
end

local function lease(worker, lease_ms, offers)
  if not check_in(worker) then return false end
  if offers and offers ~= '' then call('HSETNX', worker_key(worker), 'offers', offers) end
  local run, task = holding(worker)
  local second_copy = false
  if not (run and is_open(run, task)) then
    release(worker)
    local resting_until = call('HGET', worker_key(worker), 'resting_until')
    if resting_until and service_ms() < tonumber(resting_until) then return false end
    run, task = next_in_turn(worker)
    if not run then
      run, task = find_straggler()
      if not run then return false end
      second_copy = true
      call('HINCRBY', run_key(run), 'repeated_tasks', 1)
      count('second_copies')
    end
    count('leases')
  end
  hold(worker, run, task, lease_ms)
  local prepared = call('HGET', run_key(run), 'prepared')
  local stored_task = call('HGET', parts_key(run), 'task/' .. task)
  return { run, task, kind(run), prepared, stored_task, second_copy }
end

-- A lease that ran out is taken up again, as long as its task still needs a result.
local function renew(worker, run, task, lease_ms)
  local held_run, held_task = holding(worker)
  local holds_another = held_run and (held_run ~= run or held_task ~= task)
  if holds_another or not is_open(run, task) or not check_in(worker) then return false end
  hold(worker, run, task, lease_ms)
  return true
end

local function read_open_task(run, task)
  return is_open(run, task) and { call('HGET', parts_key(run), 'task/' .. task), kind(run) }
end

local function note_work(worker, spent, ms)
  local key = worker_key(worker)
  local recent = call('HMGET', key, 'recent_evaluations', 'recent_ms')
  call('HSET', key, 'recent_evaluations', 0.8 * (recent[1] or 0) + spent,
    'recent_ms', 0.8 * (recent[2] or 0) + ms, 'worked', real_ms())
  call('HINCRBY', key, 'tasks', 1)
  call('HINCRBY', key, 'evaluations', spent)
end

local function push(worker, run, task, spent, result, next_lease_ms)
  local held_run, held_task, since = holding(worker)
  local held = held_run == run and held_task == task
  local is_first = result ~= '' and is_open(run, task)
  local lease_name = run .. '.' .. task
  if is_first then
    call('HSET', results_key(run), task, result)
    call('ZREM', waiting_key(run), task)
    update_turn(run)
    attend(run)
    if held then
      local usual = 0.8 * usual_ms(run) + 0.2 * (service_ms() - since)
      call('HSET', run_key(run), 'usual_ms', math.ceil(usual))
      note_work(worker, spent, service_ms() - since)
    end
    if call('HGET', run_key(run), 'merged') == task then announce('results', run) end
    count('results')
  elseif call('HGET', worker_key(worker), 'pushed') ~= lease_name
    and call('HGET', run_key(run), 'state') == 'running' then
    call('HINCRBY', run_key(run), 'repeated_evaluations', spent)
    count('late_results')
  end
  if check_in(worker) then call('HSET', worker_key(worker), 'pushed', lease_name) end
  if held then release(worker) end
  return { is_first, next_lease_ms ~= '' and lease(worker, next_lease_ms) }
end

local function give_up(worker, reason)
  local run, task = holding(worker)
  if is_open(run, task) then call('HINCRBY', run_key(run), 'repeated_tasks', 1) end
  local run_failed = note_failed_attempt(run, task, reason)
  release(worker)
  return run_failed
end

-- The worker then rests, so that a broken one cannot use up a task's attempts before others try.
local function fail(worker, run, task, reason, rest_ms)
  local held_run, held_task = holding(worker)
  if held_run ~= run or held_task ~= task then return false end
  call('HSET', worker_key(worker), 'resting_until', service_ms() + rest_ms)
  count('failed_tasks')
  return give_up(worker, reason)
end

local function forget(worker)
  call('DEL', worker_key(worker))
  call('ZREM', WORKERS, worker)
end

local function leave(worker)
  release(worker)
  forget(worker)
  call('HSET', worker_key(worker), 'left', 1)
  call('PEXPIRE', worker_key(worker), PRESENCE_MS)
end

local function tick()
  local expired = {}
  if call('EXISTS', LIVE, LEASES) > 0 then
    call('HSET', CLOCK, 'ms', service_ms(), 'ticked', real_ms())
  end
  for index, worker in ipairs(call('ZRANGE', LEASES, '-inf', service_ms(), 'BYSCORE')) do
    local run, task = holding(worker)
    local reason = 'worker ' .. worker .. ' stopped answering. The task may be killing its '
      .. 'workers: see their logs, and whether they have enough memory'
    expired[index] = { worker, run, task, give_up(worker, reason) }
    count('expired_leases')
  end
  for _, worker in ipairs(call('ZRANGE', WORKERS, '-inf', real_ms() - PRESENCE_MS, 'BYSCORE')) do
    if not holding(worker) then forget(worker) end
  end
  local waiting = find_straggler() and { '' } or {}
  for _, run in ipairs(call('ZRANGE', TURNS, 0, -1)) do table.insert(waiting, needs(run)) end
  return { waiting, expired }
end

local function list_workers()
  local workers = {}
  for index, worker in ipairs(call('ZRANGE', WORKERS, real_ms() - PRESENCE_MS, '+inf', 'BYSCORE')) do
    local run, task, since = holding(worker)
    local offers, tasks, evaluations, recent, recent_ms, worked = unpack(call('HMGET',
      worker_key(worker), 'offers', 'tasks', 'evaluations', 'recent_evaluations', 'recent_ms',
      'worked'))
    local has_rate = worked and (run or real_ms() < worked + IDLE_MS)
    workers[index] = {
      worker, real_ms() - call('ZSCORE', WORKERS, worker), run, task, since and service_ms() - since,
      offers or '', tasks or 0, evaluations or 0,
      has_rate and tostring(1000 * recent / math.max(1, recent_ms)) or 0,
    }
  end
  return workers
end
