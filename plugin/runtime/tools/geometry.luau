--!strict
-- The geometry rules: parts should not intersect, and should not be children of parts.

local Log = require("../log")
local Shapes = require("./shapes")
local Target = require("../target")
local Text = require("../text")

local Geometry = {}

-- With no `other`, the part is the child of a part.
export type Finding = { part: Instance, other: Instance?, depth: number?, certain: boolean }

type Changed = { [Instance]: { [string]: Log.Entry } }

local MOST_SENTENCES = 10
local LONGEST_SENTENCE = 400
-- In seconds. The check cannot yield, since it is part of the edit.
local PATIENCE: { [string]: number } = { warn = 0.25, reject = 5 }
-- So many parts are checked whatever the clock says: one hitch of Studio's must not skip a small edit.
local ALWAYS_CHECKED = 20
local DEEPEST = 10000

local PLACEMENT = { CFrame = true, Size = true, Shape = true }

function Geometry.isNested(instance: Instance): boolean
	local parent = instance.Parent
	return parent ~= nil and Shapes.isPart(instance) and Shapes.isPart(parent)
end

-- Calls `found` for each part that `part` intersects, until it answers true. It leaves out those in
-- `done`, and adds `part` to them if it intersects any, so that a pair is found once.
function Geometry.intersections(
	part: Instance,
	solid: Shapes.Solid,
	done: { [Instance]: boolean },
	found: (Finding) -> boolean?,
	pace: () -> ()
)
	for _, other in Shapes.near(workspace, solid) do
		if other ~= part and not done[other] then
			pace()
			local depth, certain = Shapes.overlap(solid, Shapes.of(other))
			if depth then
				done[part] = true
				if found({ part = part, other = other, depth = depth, certain = certain }) then
					return
				end
			end
		end
	end
end

function Geometry.sentence(finding: Finding, show: (Instance) -> string): string
	local part, other = show(finding.part), finding.other
	if not other then
		return `{part} is a part inside a part. Group them in a Model.`
	elseif not finding.certain then
		return `{part} may intersect {show(other)}.`
	end
	return `{part} intersects {show(other)} by {math.round((finding.depth or 0) * 100) / 100} studs.`
end

local function before(changed: Changed, instance: any, key: string): any
	local entry = changed[instance] and changed[instance][key]
	return if entry then entry.before else instance[key]
end

local function wasIn(changed: Changed, instance: Instance?, root: Instance): boolean
	-- A person's moves during the call can make a loop of old parents.
	for _ = 1, DEEPEST do
		if instance == nil or instance == root then
			break
		end
		instance = before(changed, instance, "Parent")
	end
	return instance == root
end

local function didIntersect(changed: Changed, first: Instance, second: Instance): boolean
	local function was(part: Instance): Shapes.Solid
		local kind = if part:IsA("Part") then before(changed, part, "Shape").Name else Shapes.of(part).kind
		return Shapes.new(kind, before(changed, part, "CFrame"), before(changed, part, "Size"))
	end
	return wasIn(changed, first, workspace)
		and wasIn(changed, second, workspace)
		and Shapes.overlap(was(first), was(second)) ~= nil
end

-- The parts that an edit put somewhere in the workspace, and those that it put inside a part.
local function touched(entries: { Log.Entry }, changed: Changed): ({ Instance }, { Instance })
	local placed, nested = {}, {}
	local isPlaced: { [Instance]: boolean }, isNested: { [Instance]: boolean } = {}, {}
	local function place(instance: Instance)
		if not isPlaced[instance] and Shapes.isSolid(instance) and instance:IsDescendantOf(workspace) then
			isPlaced[instance] = true
			table.insert(placed, instance)
		end
	end
	local function nest(instance: Instance)
		if not isNested[instance] and Geometry.isNested(instance) then
			isNested[instance] = true
			table.insert(nested, instance)
		end
	end
	for _, entry in entries do
		local instance = entry.instance
		if entry.before == entry.after then
			continue
		elseif PLACEMENT[entry.key] then
			place(instance)
		elseif entry.key == "Parent" and instance:IsDescendantOf(game) then
			nest(instance)
			-- Regrouping inside the workspace moves nothing.
			if not wasIn(changed, instance, workspace) then
				local isNew = not wasIn(changed, instance, game)
				place(instance)
				for _, member in instance:GetDescendants() do
					place(member)
					if isNew then
						nest(member)
					end
				end
			end
		end
	end
	return placed, nested
end

local function judge(entries: { Log.Entry }, changed: Changed, rule: string): ({ string }, boolean)
	local placed, nested = touched(entries, changed)
	local certain: { Finding }, doubtful: { Finding } = {}, {}
	for _, part in nested do
		table.insert(certain, { part = part, certain = true })
	end
	local done, givenUp, checked = {}, os.clock() + PATIENCE[rule], 0
	local function isEnough(): boolean
		return #certain + (if rule == "warn" then #doubtful else 0) > MOST_SENTENCES
	end
	local function note(finding: Finding): boolean
		if not didIntersect(changed, finding.part, finding.other :: Instance) then
			table.insert(if finding.certain then certain else doubtful, finding)
		end
		return isEnough()
	end
	while checked < #placed and not isEnough() and (checked < ALWAYS_CHECKED or os.clock() < givenUp) do
		checked += 1
		Geometry.intersections(placed[checked], Shapes.of(placed[checked]), done, note, function() end)
	end

	local rejected = rule == "reject" and (#certain > 0 or checked < #placed)
	local findings, sentences = table.move(doubtful, 1, #doubtful, #certain + 1, certain), {}
	local show = Target.shower()
	for position = 1, math.min(#findings, MOST_SENTENCES) do
		sentences[position] = Text.cut(Geometry.sentence(findings[position], show), LONGEST_SENTENCE)
	end
	if #findings > MOST_SENTENCES then
		table.insert(sentences, "There are more like these.")
	elseif checked < #placed then
		table.insert(
			sentences,
			`Only {checked} of {#placed} parts were checked for intersections, because time ran out.`
		)
	end
	return sentences, rejected
end

-- What an edit did against the rules, a sentence each, and whether `rule` rejects it for that.
-- The cost follows the size of the edit. What was so before it is not held against it.
function Geometry.judge(entries: { Log.Entry }, changed: Changed, rule: string): ({ string }, boolean)
	local done, sentences: any, rejected = pcall(judge, entries, changed, rule)
	if done then
		return sentences, rejected
	end
	-- A sandbox may withhold the engine's queries, and a rule that only warns must not fail the edit.
	local why = Text.cut(Text.reason(sentences), LONGEST_SENTENCE)
	return { `The geometry could not be checked: {why}` }, rule == "reject"
end

return Geometry
