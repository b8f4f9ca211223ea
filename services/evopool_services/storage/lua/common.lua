-- Every key, and the steps that several scripts share. This file is put before each of the others.
-- A script that fails midway is not rolled back, so each one checks first and writes last.

local FORMAT = 'evopool:format'             -- the version of this layout
local CLOCK = 'evopool:clock'               -- hash: the service clock, and whose turn it was last
local COUNTS = 'evopool:counts'             -- hash: event -> how often it has happened
local RUNS = 'evopool:runs'                 -- sorted set: every run, by creation time
local LIVE = 'evopool:live'                 -- set: the running ones
local TURNS = 'evopool:turns'               -- sorted set: runs with a task waiting, by work received
local WORKERS = 'evopool:workers'           -- sorted set: by when last heard from
local LEASES = 'evopool:leases'             -- sorted set: workers that hold a task, by deadline
local COORDINATORS = 'evopool:coordinators' -- sorted set: by when last heard from
local ERASURES = 'evopool:erasures'         -- sorted set: runs and blobs, by when they are gone

local function run_key(run) return 'evopool:run:' .. run end        -- hash: the run's record
local function parts_key(run) return run_key(run) .. ':parts' end     -- hash: the serialised pool
local function waiting_key(run) return run_key(run) .. ':waiting' end -- sorted set: task numbers
local function holders_key(run) return run_key(run) .. ':holders' end -- sorted set: worker by task
local function results_key(run) return run_key(run) .. ':results' end -- hash: task -> result
local function failed_attempts_key(run) return run_key(run) .. ':strikes' end -- hash: by task
local function run_blobs_key(run) return run_key(run) .. ':blobs' end -- set: the blobs it needs
local function worker_key(worker) return 'evopool:worker:' .. worker end -- hash: what it offers and holds
local function blob_key(blob) return 'evopool:blob:' .. blob end      -- hash: index -> chunk
local function blob_runs_key(blob) return blob_key(blob) .. ':runs' end -- set: who needs it
local function sign_in_key(digest) return 'evopool:sign-in:' .. digest end -- a link that is unused

local MOST_FAILED_ATTEMPTS = 5
local LONGEST_TICK_MS = 1000  -- a longer gap between two ticks is an outage
local UNATTENDED_MS = 2500    -- a run's clock stops this long after its last sign of a worker
local MOST_CREDIT_MS = 2000   -- the work that a run can catch up on after not being served
local PRESENCE_MS = 8000      -- a worker or coordinator that is silent for longer has gone

local call = redis.call

local function real_ms()
  local time = call('TIME')
  return time[1] * 1000 + math.floor(time[2] / 1000)
end

-- Redis's clock less every outage: it moves only while a store ticks and Redis takes writes.
local function service_ms()
  local clock = call('HMGET', CLOCK, 'ms', 'ticked')
  if not clock[1] then return 0 end
  return clock[1] + math.max(0, math.min(real_ms() - clock[2], LONGEST_TICK_MS))
end

local function present(registry)
  return call('ZCOUNT', registry, real_ms() - PRESENCE_MS, '+inf')
end

local function count(event, amount) call('HINCRBY', COUNTS, event, amount or 1) end

local function announce(topic, text) call('PUBLISH', 'evopool:' .. topic, text) end

-- Store the pool's parts, which are ARGV from `first` on: name, bytes, ... No bytes, no part.
local function write_parts(run, first)
  for index = first, #ARGV, 2 do
    if ARGV[index + 1] == '' then
      call('HDEL', parts_key(run), ARGV[index])
    else
      call('HSET', parts_key(run), ARGV[index], ARGV[index + 1])
    end
  end
end

local function has_blob(blob) return call('HEXISTS', blob_key(blob), 'chunks') == 1 end

local function keep_blob(run, blob)
  call('PERSIST', blob_key(blob))
  call('ZREM', ERASURES, blob)
  call('SADD', blob_runs_key(blob), run)
  call('SADD', run_blobs_key(run), blob)
end

-- Whether a task still needs a result. Such a task is always either waiting or held.
local function is_open(run, task)
  local record = call('HMGET', run_key(run), 'state', 'merged', 'planned', 'cancelling')
  task = tonumber(task)
  return record[1] == 'running' and not record[4]
    and tonumber(record[2]) <= task and task < tonumber(record[3])
    and call('HEXISTS', results_key(run), task) == 0
end

local function within_credit(received_ms)
  return math.max(received_ms, (call('HGET', CLOCK, 'turn_ms') or 0) - MOST_CREDIT_MS)
end

-- Keep a run in the queue for workers exactly while it has a task waiting.
local function update_turn(run)
  if call('EXISTS', waiting_key(run)) == 0 then
    call('ZREM', TURNS, run)
  else
    call('ZADD', TURNS, 'NX', within_credit(call('HGET', run_key(run), 'received_ms') or 0), run)
  end
end

-- A worker offers objectives as NAME@VERSION. A run needs an offer that starts with this text:
-- NAME@ and as much of the version as is settled, or '' if it has no objective.
local function needs(run) return call('HGET', run_key(run), 'needs') or '' end

local function announce_tasks(run, tasks) announce('tasks', tasks .. ' ' .. needs(run)) end

local function requeue_if_unheld(run, task)
  if is_open(run, task) and call('ZCOUNT', holders_key(run), task, task) == 0 then
    call('ZADD', waiting_key(run), task, task)
    update_turn(run)
    announce_tasks(run, 1)
  end
end

local function start_running(run)
  call('HSET', run_key(run), 'state', 'running')
  call('SADD', LIVE, run)
  announce('runs', run)
end

-- The new fence shuts out the run's coordinator, and any report of its that is still on the way.
local function end_run(run, state)
  call('HSET', run_key(run), 'state', state)
  call('HINCRBY', run_key(run), 'fence', 1)
  call('HDEL', run_key(run), 'owner', 'cancelling', 'extension', 'attended', 'takeovers')
  call('UNLINK', waiting_key(run), failed_attempts_key(run)) -- unmerged results are kept
  call('SREM', LIVE, run)
  call('ZREM', TURNS, run)
  count('runs_' .. state)
end

local function fail_run(run, reason)
  end_run(run, 'failed')
  call('HSET', run_key(run), 'error', reason)
end

-- Count a failed attempt at a task, and tell whether that was the end of its run.
local function note_failed_attempt(run, task, reason)
  if not is_open(run, task) then return false end
  local attempts = call('HINCRBY', failed_attempts_key(run), task, 1)
  if attempts < MOST_FAILED_ATTEMPTS then return false end
  fail_run(run, 'task ' .. task .. ' failed ' .. MOST_FAILED_ATTEMPTS .. ' times in a row; '
    .. 'the last time, ' .. reason)
  return true
end

-- The time that counts against a run's limit, and how much longer it will go on counting.
local function attendance(run)
  local record = call('HMGET', run_key(run), 'served_ms', 'attended')
  local served = tonumber(record[1]) or 0
  if not record[2] then return served, 0 end
  local since = math.max(0, math.min(service_ms() - record[2], UNATTENDED_MS))
  return served + since, UNATTENDED_MS - since
end
