-- Where inside a function its self time goes: the time between each two of its calls, added up.
--
-- usage: callsight script -S gaps.lua [COUNT]

local count = 10
local stacks = {}
local last_times = {}
local totals = {}

function uftrace_begin(context)
	count = tonumber(context.cmds[1]) or count
end

-- A fiber has a stack of its own, and may move from thread to thread.
local function stack_of(context)
	local owner = context.fiber and "fiber " .. context.fiber or context.tid

	stacks[owner] = stacks[owner] or {}
	return stacks[owner]
end

-- Gives `call`, if there is one, the time since the thread's last entry or exit.
local function add_gap(call, context, next_step)
	local since = last_times[context.tid]

	last_times[context.tid] = context.timestamp
	if call and since then
		local place = call.name .. ": " .. call.last_step .. " to " .. next_step

		totals[place] = (totals[place] or 0) + context.timestamp - since
		call.last_step = next_step
	end
end

function uftrace_entry(context)
	local stack = stack_of(context)

	add_gap(stack[context.depth - 1], context, context.name .. "()")
	stack[context.depth] = { name = context.name, last_step = "entry" }
end

function uftrace_exit(context)
	local stack = stack_of(context)
	local call = stack[context.depth]

	-- After a longjmp, this depth still holds a call that was left.
	add_gap(call and call.name == context.name and call, context, "return")
	stack[context.depth] = nil
end

function uftrace_end()
	local places = {}

	for place in pairs(totals) do
		places[#places + 1] = place
	end
	table.sort(places, function(a, b)
		return totals[a] > totals[b] or (totals[a] == totals[b] and a < b)
	end)
	print(string.format("%14s  %s", "MICROSECONDS", "WHERE"))
	for i = 1, math.min(count, #places) do
		print(string.format("%14.3f  %s", totals[places[i]] / 1000, places[i]))
	end
end
