--!strict
-- Serves one request: a query or a mutation of `protocol`.

local Pace = require("./pace")
local Protocol = require("./protocol")
local State = require("./state")
local Studio = require("./studio")
local Text = require("./text")
local Wire = require("./wire")

type Request = Protocol.Envelope & { query: string?, mutation: string? }

-- What `chunks/call` hands over.
type Call = { request: string, part: string, programs: { Protocol.Program }, host: Protocol.Host }

-- No carrier is known to cut a reply shorter than this.
local NEVER_CUT = 2000
-- What a reply needs besides the part that is measured against the carrier's limit.
local ENVELOPE = 1000

local function compress(body: string): string
	local bytes = Studio.service("EncodingService")
		:CompressBuffer(buffer.fromstring(body), Enum.CompressionAlgorithm.Zstd, 3)
	return "z" .. Text.toBase64(bytes)
end

local function encode(reply: unknown, limit: number?, pace: Pace.Step?): string
	local body = Wire.encode(reply, pace)
	if limit and #body > limit then
		local done, packed = pcall(compress, body)
		return if done and #packed < #body then packed else body
	end
	return body
end

-- The one place where a decoded message is taken to have the type that its tag names.
local function dispatch(context: Protocol.Context, request: Request): any
	local handlers: any = if request.query then require("./queries") else require("./mutations")
	return handlers[request.query or request.mutation](context, request)
end

return function(store: any, call: Call): string
	Pace.begin()
	local request: Request = Wire.decode(call.request, Pace.step)
	Studio.aimedAtPlaytest = request.within ~= "edit"
	local state = State.open(store, request.id)
	for _, key in request.forget do
		State.drop(state.receipts, key)
		State.drop(state.replies, key)
		State.drop(state.watches, key)
	end

	-- Where nothing is kept, a reply that the carrier cuts is lost for good.
	local function fits(reply: unknown): boolean
		local limit: number? = request.limit
		return state.lasting or limit == nil or #encode(reply, limit) <= limit - ENVELOPE
	end
	local context: Protocol.Context =
		{ state = state, host = call.host, programs = call.programs, fits = fits }
	local _, body = xpcall(function()
		local reply: any = if request.session and request.session ~= state.session
			then { stopped = "other place" }
			else dispatch(context, request)
		reply.room = store and store[call.part].room
		return encode(reply, request.limit, Pace.step)
	end, function(problem)
		return Wire.encode({ crashed = tostring(problem) })
	end)

	if request.slice then
		return `<{string.sub(body, request.slice[1] + 1, request.slice[1] + request.slice[2])}>`
	end
	local held = state.lasting and #body > NEVER_CUT
	if held then
		State.put(state.replies, request.id, body)
	end
	return `placeguard {#body} {Text.digest(body, Pace.step)} {if held then "held" else "sent"} {body}`
end
