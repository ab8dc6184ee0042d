--!strict
-- All that would leave the place. Nothing does: each attempt is logged, so that a test can prove
-- that there was none. Assets come from local files that a test has registered.

local classes = require("./classes")
local errors = require("./errors")
local json = require("./json")
local mail = require("./mail")
local native = require("./native")
local scheduler = require("./scheduler")
local tree = require("./tree")

type Node = tree.Node

local outside = {
	effects = {} :: { { kind: string, detail: string } },
	-- Model files, by asset id. "generated" is what GenerationService gives.
	assets = {} :: { [any]: string },
	-- By asset id, how its product information differs from that of a private asset of the user's.
	listings = {} :: { [any]: { [string]: any }? },
	-- The id of who is signed in.
	USER = 1000,
}

function outside.log(kind: string, detail: any)
	table.insert(outside.effects, { kind = kind, detail = tostring(detail) })
	if mail.name ~= "edit" then
		mail.post("edit", "effect", kind, tostring(detail))
	end
end

mail.handlers.effect = function(_, kind: string, detail: string)
	outside.log(kind, detail)
end

local function fetch(id: any): { Node }
	outside.log(if id == "generated" then "generate" else "asset-load", id)
	local nodes, problem = native.readModel(outside.assets[id] or errors.fail("HTTP 404 (Not Found)"))
	return tree.load(nodes or errors.fail(problem :: string))
end

local function inModel(roots: { Node }): Node
	local model = tree.new("Model")
	for _, root in roots do
		tree.setParent(root, model)
	end
	return model
end

local mainModules: { [number]: Node? } = {}

function outside.mainModule(id: number): Node?
	mainModules[id] = mainModules[id] or tree.child(inModel(fetch(id)), "MainModule")
	return mainModules[id]
end

classes.define("InsertService").methods.LoadAsset = function(_, id: any)
	return tree.handle(inModel(fetch(tonumber(id))))
end

classes.define("AssetService").methods.LoadAssetAsync = function(_, id: any)
	local model = inModel(fetch(tonumber(id)))
	model.props.Sandboxed = true
	return tree.handle(model)
end

classes.define("DataModel").methods.GetObjects = function(_, url: any)
	return tree.handles(fetch(tonumber(string.match(errors.expect(url, "string", 1), "(%d+)%s*$"))))
end

local function productInfo(_, id: any): any
	if not outside.assets[id] then
		errors.fail("MarketplaceService:getProductInfo() failed because HTTP 400 (Bad Request)")
	end
	local info: any = { AssetId = id, Name = `Asset {id}`, IsForSale = false, IsPublicDomain = false }
	info.Creator = { CreatorType = "User", CreatorTargetId = outside.USER, Name = "Developer" }
	for key, value in outside.listings[id] or {} do
		info[key] = value
	end
	return info
end

classes.define("MarketplaceService").methods.GetProductInfo = productInfo
classes.define("MarketplaceService").methods.GetProductInfoAsync = productInfo

classes.define("GenerationService").methods.GenerateModelAsync = function()
	while not native.options.generation_ends do
		scheduler.sleep(0.05)
	end
	local roots = fetch("generated")
	return tree.handle(if #roots == 1 and roots[1].class.isA.Model then roots[1] else inModel(roots)), {}
end

classes.define("MessagingService").methods.PublishAsync = function(_, topic: any)
	outside.log("message", errors.expect(topic, "string", 1))
end

-- These need Roblox's servers for their result, so the attempt is logged and then fails.
local NEED_SERVERS: { [string]: string } = {
	AssetService = "CreateAssetAsync CreateAssetVersionAsync CreatePlaceAsync SavePlaceAsync",
	DataModel = "SavePlace",
	BadgeService = "AwardBadge AwardBadgeAsync",
	Players = "BanAsync UnbanAsync",
	TeleportService = "Teleport TeleportAsync",
	MarketplaceService = "PromptPurchase PromptProductPurchase PromptGamePassPurchase",
	AnalyticsService = "LogCustomEvent LogEconomyEvent",
}

for className, names in NEED_SERVERS do
	for name in string.gmatch(names, "%w+") do
		classes.define(className).methods[name] = function()
			outside.log("cloud", `{className}:{name}`)
			errors.missing(`Roblox's servers, which {className}:{name} needs`)
		end
	end
end

local stores: { [string]: Node } = {}
local dataStores = classes.define("DataStoreService").methods
local store = classes.define("GlobalDataStore").methods

local function openStore(className: string, name: any, scope: any): any
	local options = native.options
	if options.stores_need_id and options.place_id == 0 and options.game_id == 0 then
		errors.fail("You must publish this place to the web to access DataStore.")
	end
	local key = `{className}/{errors.expect(name, "string", 1)}/{scope or "global"}`
	stores[key] = stores[key] or tree.new(className, name)
	stores[key].state = { prefix = `store {#key} {key} ` }
	return tree.handle(stores[key])
end

function dataStores.GetDataStore(_, name: any, scope: any): any
	return openStore("DataStore", name, scope)
end

function dataStores.GetOrderedDataStore(_, name: any, scope: any): any
	return openStore("OrderedDataStore", name, scope)
end

function dataStores.GetGlobalDataStore(): any
	return openStore("DataStore", "global", nil)
end

local function read(node: Node, key: any): any
	return json.decode(native.recall(node.state.prefix .. errors.expect(key, "string", 1)) or "null")
end

local function write(node: Node, key: any, value: any): any
	outside.log("datastore-write", `{node.name}/{key}`)
	native.keep(node.state.prefix .. errors.expect(key, "string", 1), json.encode(value))
	return read(node, key)
end

function store.GetAsync(node: Node, key: any): any
	outside.log("datastore-read", `{node.name}/{key}`)
	return read(node, key)
end

function store.SetAsync(node: Node, key: any, value: any)
	write(node, key, if value == nil then errors.fail("Argument 2 missing or nil") else value)
end

function store.UpdateAsync(node: Node, key: any, transform: any): any
	local value = errors.expect(transform, "function", 2)(read(node, key))
	return if value == nil then nil else write(node, key, value)
end

function store.IncrementAsync(node: Node, key: any, step: number?): any
	return write(node, key, (read(node, key) or 0) + (step or 1))
end

function store.RemoveAsync(node: Node, key: any): any
	local old = read(node, key)
	write(node, key, nil)
	return old
end

return outside
