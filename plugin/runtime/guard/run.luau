--!strict
-- Runs the caller's code behind the guard, and then keeps what it did or rolls it back.

local Bounds = require("./bounds")
local Call = require("./call")
local Conclude = require("../conclude")
local Frames = require("./frames")
local Game = require("./game")
local Globals = require("./globals")
local Grant = require("../grant")
local Log = require("../log")
local Membrane = require("./membrane")
local Methods = require("./methods")
local ProtectedPaths = require("../protected/guarded")
local Protocol = require("../protocol")
local Questions = require("./questions")
local Receipt = require("../receipt")
local Recorders = require("./recorders")
local Results = require("./results")
local Shelf = require("./shelf")
local State = require("../state")
local Studio = require("../studio")
local Target = require("../target")
local Text = require("../text")
local Threads = require("./threads")
local Voxels = require("../voxels")
local Writes = require("./writes")
local watchScripts = require("./unseen")

-- How long, in seconds, a write that the engine has begun may take after the call has ended.
local GRACE = 10
-- After a call of more seconds than this, the record gets a frame of its own.
local LONG = 1

local TOO_LARGE = "The call was rolled back: its list of changes is too long for one reply from this bridge, "
	.. "and Studio cannot store it between calls at the moment. Make the change in smaller calls."

local function start(call: Call.Call)
	local dialect = call.request.dialect.results
	local function fail(problem: any)
		if not call.ending then
			Call.finish(call, { failed = Results.failure(dialect, call.frames, problem) })
		end
	end
	local log: (string) -> ()
	local threads = Threads.new(call, function(problem, hasWritten)
		-- Unguarded, an error in another thread is only logged. It is here too, unless it leaves work half done.
		if hasWritten or call.hooks.drive then
			fail(problem)
		elseif not call.ending then
			log(Results.message(call.frames, problem))
		end
	end)
	local writes: Writes.Writes
	local membrane = Membrane.new(call, function(made)
		writes = Writes.new(call, made)
		ProtectedPaths.enclose(call, made.reals, writes)
		local enclose = call.hooks.enclose
		if enclose then
			enclose(call, made.reals, writes, threads.globals)
		end
		local handlers: Membrane.Handlers = {
			assign = writes.assign,
			assignAdmitted = writes.assignAdmitted,
			method = Methods.new(call, made, writes, Recorders.new(call, writes, threads)),
		}
		local scripts = call.request.scripts
		call.hooks.report = scripts and watchScripts(call, scripts, made.reals, handlers)
		return handlers
	end)
	local globals, save = Globals.new(call, membrane, writes, threads)
	log = globals.warn

	local function tick(): number
		return Call.check(call)
	end
	local function main()
		Game.addTables(call, membrane.callShared, globals)
		local extend = call.hooks.extend
		if extend then
			extend(globals, tick)
		end
		local drive = call.hooks.drive
		local program = if drive then drive(call) else call.programs[1]
		local text = Results.returned(dialect, membrane, program(globals, tick))
		if not call.ending then
			threads.drain()
			save()
			Call.finish(call, { returned = text })
		end
	end
	task.spawn(threads.enter, function()
		xpcall(main, fail)
		-- The handler itself fails when the stack is full.
		Call.finish(call, { failed = "stack overflow" })
	end)
end

-- Code that never yields is stopped by its own checks. This stops code that waits.
local function awaitEnd(call: Call.Call)
	-- It looks for itself, and is not woken: the code can make anything fail that runs on its threads.
	while not call.ending and os.clock() <= call.deadline do
		if call.question then
			Questions.serve(call, call.question)
		else
			task.wait()
		end
		if State.get(call.state.operations, `interrupt {call.request.operation}`) then
			Call.finish(call, { failed = "The call was cancelled." })
		end
	end
	call.ending = call.ending or "deadline"
	for _, listener in call.onEnd do
		listener()
	end
	local givenUp = os.clock() + GRACE
	while call.busy > 0 and os.clock() < givenUp do
		task.wait()
	end
	if call.busy > 0 then
		table.insert(
			call.gaps,
			"Studio was still making a change when the call ended, so that change is not recorded."
		)
	end
end

-- Notes what leaves the place, until the function that it gives is called.
local function watchDepartures(log: Log.Log): () -> ()
	local connection = game.DescendantRemoving:Connect(function(instance: Instance)
		log.departed[instance] = true
	end)
	return function()
		connection:Disconnect()
	end
end

local function cleanUp(call: Call.Call): { string }
	for worker in call.workers do
		pcall(task.cancel, worker)
	end
	local cutShort = {}
	for _, cleanup in call.cleanups do
		local done, sentence = pcall(cleanup)
		if done and sentence then
			table.insert(cutShort, sentence)
		end
	end
	return cutShort
end

-- With no state and no copy, nothing could bring a removed instance back.
local function uncopied(call: Call.Call, receipt: Receipt.Receipt): Grant.Need?
	local names = {}
	for _, change in if call.state.lasting then {} else receipt.changes do
		if change.kind == "remove" and not (change.subtree :: any).file then
			table.insert(names, Target.show(change.target))
		end
	end
	table.sort(names)
	local why =
		"placeguard cannot save a copy through this bridge at the moment, so the removal could not be undone."
	return if #names > 0 then Grant.need(call.grants, `removes {table.concat(names, ", ")}`, why) else nil
end

local function conclude(call: Call.Call, log: Log.Log, reply: any, fits: (unknown) -> boolean)
	local state, judge, returned = call.state, call.hooks.judge, reply.ending.returned
	local objection = reply.ending.returned ~= nil and judge and judge(log)
	if objection then
		reply.ending = { failed = objection }
	elseif reply.ending.returned ~= nil then
		reply.receipt = Conclude.keep(state, log, call.dryRun)
		Receipt.shed(reply.receipt, fits, reply)
		local need = not call.dryRun and uncopied(call, reply.receipt)
		local stopped = ProtectedPaths.judge(call, log, reply.receipt)
		local refusal = Bounds.refusal(reply.receipt)
		if refusal then
			reply.ending = { failed = refusal }
		elseif stopped then
			reply.ending = stopped
		elseif need then
			reply.ending = { needs = need }
		elseif not fits(reply.receipt) then
			reply.ending = { failed = TOO_LARGE }
		elseif not call.dryRun then
			Log.claim(log, state.exposed)
			return
		end
	end
	if reply.ending.needs or (call.dryRun and reply.ending.refused) then
		-- The person who is asked sees what the code had done so far. Whatever becomes of that, it is rolled back.
		local listed, soFar = pcall(Conclude.keep, state, log, true)
		listed = listed and not Bounds.refusal(soFar)
		reply.preview = if listed and fits({ reply.ending, soFar } :: { unknown }) then soFar.changes else nil
	end
	log.seal()
	reply.rolled_back = #log.entries > 0
	local shelf = if returned ~= nil and reply.ending.needs and call.pause then Shelf.of(log) else nil
	local left, isExact = Voxels.remembering(Conclude.rollBack, state, log)
	call.isInexact = not isExact
	Receipt.shed(left, fits, left)
	if reply.ending.returned == nil or #left.changes > 0 then
		reply.receipt = left
	else
		reply.residue = left
	end
	for _, note in left.notes or {} do
		table.insert(reply.cut_short, note)
	end
	if #left.changes > 0 then
		local hasFailed = reply.ending.returned == nil and not (reply.ending.wants or reply.ending.needs)
		reply.ending = if hasFailed
			then reply.ending
			else {
				failed = "The call could not be fully rolled back. Its record lists the changes that remain.",
			}
	elseif shelf then
		-- It has finished, so an approval needs none of the code again.
		Shelf.mark(state, shelf)
		Call.endStep(call, false)
		local answer = Questions.ask(call, reply.ending.needs, reply.preview, true)
		reply.ending, reply.preview = { failed = answer.stop }, nil
		if answer.approved then
			local again = Call.newLog(call)
			again.gaps = left.gaps
			again.revives, again.loaded, again.cloned = log.revives, log.loaded, log.cloned
			local trouble = Shelf.apply(state, shelf, again)
			reply.ending = if trouble
				then {
					failed = `The approved changes were not applied: {trouble}.\nLook at the place, then send the call again.`,
				}
				else { returned = returned }
			conclude(call, again, reply, fits)
		end
	end
end

-- Where a cut reply is lost for good, the receipt comes before what the code returned and printed.
local function shrink(reply: any, fits: (unknown) -> boolean)
	local length = nil
	while not fits(reply) and length ~= 0 do
		local key, text = next(reply.ending)
		length = if length then length // 2 else 50000
		if key == "returned" or key == "failed" then
			reply.ending[key] = text and Text.cut(text, length :: number, "... (truncated)")
		end
		reply.output = if #reply.output > 0
			then { Text.cut(table.concat(reply.output, "\n"), length :: number) }
			else {}
	end
end

local function passOutput(call: Call.Call): { string }
	local lines = {}
	for position, line in call.output do
		local values, texts = line.values, {}
		-- A dry run may be one that no person has approved yet, and an agent can read Studio's output.
		if not call.dryRun then
			(if line.warning then call.host.warn else call.host.print)(table.unpack(values, 1, values.n))
		end
		for index = 1, values.n do
			texts[index] = values[index] or "nil"
		end
		lines[position] = (if line.warning then "[warn] " else "") .. table.concat(texts, "\t")
	end
	return lines
end

return function(
	context: Protocol.Context,
	request: Protocol.Code,
	hooks: Call.Hooks,
	rights: Protocol.Rights?
): any
	local state, fits = context.state, context.fits
	local place, dialect = Studio.place(state), request.dialect.results
	local playtest = place.data_model ~= "edit"
	local readOnly, dryRun = rights == nil, rights ~= nil and rights.dryRun
	local live = playtest and not readOnly and not dryRun
	local began = os.clock()
	if not (readOnly or live) and next(Conclude :: any) == nil then
		-- The runtime for a playtest cannot record, as a dry run must, or a call that has reached the place instead.
		return { wants = {} }
	end

	local call: Call.Call = {
		state = state,
		request = request,
		grants = if rights then rights.authority.grants else {},
		protected = if rights then rights.authority.protected else { zones = {}, limits = {} },
		role = rights and rights.role,
		host = context.host,
		hooks = hooks,
		programs = context.programs,
		frames = Frames.new(context.programs, request.units, Results.NAMES[dialect]),
		readOnly = readOnly,
		dryRun = dryRun,
		playtest = playtest,
		live = live,

		fresh = {},
		destroyed = {},
		carried = {},
		deadline = began + request.deadline,
		ending = nil,
		onEnd = {},
		onPause = {},
		cleanups = {},
		threads = setmetatable({}, { __mode = "k" }) :: any,
		pinned = {},
		pause = context.pause,
		parked = {},
		parkings = 0,
		waited = 0,
		workers = {},
		rewritten = {},
		busy = 0,
		unrepeatable = false,
		gaps = {},
		output = {},
	}
	if not (readOnly or live) then
		Call.newLog(call)
	end
	if hooks.isTrial then
		function hooks.vet(_, name, rule)
			if rule.kind ~= "read" or rule.how or rule.remote then
				Call.refuse(call, name)
			end
		end
	end
	local unparsed = request.units[1].error
	local watching, stopWatching = false, nil
	if unparsed then
		call.ending = { failed = Results.syntaxError(dialect, unparsed) }
	else
		start(call)
		if hooks.isTrial then
			-- If it has not ended by now, it has begun to wait.
			Call.finish(call, { refused = true })
		end
		-- Not sooner: nobody else acts before the code first waits, and its own removals may be many.
		if call.log then
			watching, stopWatching = pcall(watchDepartures, call.log)
		end
		awaitEnd(call)
	end

	local reply: any = {
		place = place,
		ending = if call.ending == "deadline" then { deadline = true } else call.ending,
		receipt = { changes = {}, gaps = {} } :: Receipt.Receipt,
		output = {},
		cut_short = cleanUp(call),
		temporary = playtest,
		loaded = call.log and call.log.loaded,
	}
	if hooks.isTrial and reply.ending.refused then
		-- What it has printed goes nowhere.
		return { wants = {} }
	elseif call.log then
		-- The record must not run into what is left of the watchdog's patience. Not before the cleanup,
		-- since a tween would write again after the seal.
		call.log.seal()
		if os.clock() - began > LONG then
			task.wait()
		end
		if watching then
			(stopWatching :: any)()
		end
		local done, problem = pcall(conclude :: any, call, call.log, reply, fits)
		if not done then
			-- A change without a record must not stay.
			reply.ending = { failed = `placeguard could not record this call, and rolled it back: {problem}` }
			done, problem = pcall(Conclude.rollBack :: any, state, call.log)
			reply.receipt = if done then problem else reply.receipt
		end
		Call.endStep(call, #reply.receipt.changes > 0 and not call.dryRun)
		if not done then
			error(problem, 0)
		end
	end
	reply.ending = Questions.deadEnd(call, reply.ending) or reply.ending
	local wants = reply.ending.wants and reply.ending.wants.sources
	if wants then
		return { wants = if fits(wants) then wants else { wants[1] } }
	end
	table.move(call.gaps, 1, #call.gaps, #reply.receipt.gaps + 1, reply.receipt.gaps)
	reply.output = passOutput(call)
	local cut = Bounds.cut(reply.ending)
	if cut then
		table.insert(reply.cut_short, cut)
	end
	shrink(reply, fits)
	if hooks.report then
		-- No trouble with it may cost the record.
		pcall(hooks.report, reply, fits)
	end
	reply.ending = if reply.ending.deadline then "deadline" else reply.ending
	return reply
end
