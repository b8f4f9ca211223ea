-- Links that sign in to the dashboard once.

local function offer(digest, seconds) call('SET', sign_in_key(digest), 1, 'EX', seconds) end

local function redeem(digest) return call('DEL', sign_in_key(digest)) end
