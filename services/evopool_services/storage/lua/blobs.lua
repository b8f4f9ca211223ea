-- Large bytes in chunks. A blob exists once it has a `chunks` field, and expires unless a run needs it.

local function expire_unless_needed(blob, keep_ms)
  if call('EXISTS', blob_runs_key(blob)) == 1 then return end
  call('PEXPIRE', blob_key(blob), keep_ms)
  call('ZADD', ERASURES, real_ms() + keep_ms + 1000, blob)
end

local function refresh(blob, keep_ms)
  if not has_blob(blob) then return 0 end
  expire_unless_needed(blob, keep_ms)
  return 1
end

local function write_chunk(blob, keep_ms, index, chunks, bytes)
  if has_blob(blob) then return 1 end
  call('HSET', blob_key(blob), index, bytes)
  expire_unless_needed(blob, keep_ms)
  if call('HLEN', blob_key(blob)) < tonumber(chunks) then return 0 end
  call('HSET', blob_key(blob), 'chunks', chunks)
  return 1
end

local function discard_incomplete(blob)
  if not has_blob(blob) then call('DEL', blob_key(blob)) end
end

local function read_field(blob, field) return call('HGET', blob_key(blob), field) end

-- The time, if something has been deleted or has expired that may still be on the disk.
local function erasure_due()
  local now = real_ms()
  local gone = call('ZRANGE', ERASURES, '-inf', now, 'BYSCORE')
  for _, name in ipairs(gone) do call('EXISTS', blob_key(name)) end -- a look drops an expired key
  return #gone > 0 and now
end

local function note_erased(started_ms) call('ZREMRANGEBYSCORE', ERASURES, '-inf', started_ms) end
