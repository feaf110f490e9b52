-- Where inside a function its self time goes: the time between each two of its calls, added up.
--
-- usage: callsight script -S gaps.lua [COUNT]

local count = 10
local threads = {}
local totals = {}

function uftrace_begin(context)
	count = tonumber(context.cmds[1]) or count
end

local function stack_of(tid)
	threads[tid] = threads[tid] or {}
	return threads[tid]
end

local function add_gap(call, now, next_step)
	local place = call.name .. ": " .. call.last_step .. " to " .. next_step

	totals[place] = (totals[place] or 0) + now - call.since
end

function uftrace_entry(context)
	local stack = stack_of(context.tid)
	local caller = stack[context.depth - 1]

	if caller and caller.since then
		add_gap(caller, context.timestamp, context.name .. "()")
		caller.since = nil
	end
	stack[context.depth] = { name = context.name, last_step = "entry", since = context.timestamp }
end

function uftrace_exit(context)
	local stack = stack_of(context.tid)
	local call, caller = stack[context.depth], stack[context.depth - 1]

	if call and call.since then
		add_gap(call, context.timestamp, "return")
	end
	stack[context.depth] = nil
	if caller then
		caller.last_step, caller.since = context.name .. "()", context.timestamp
	end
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
