--!strict
-- DateTime, from 1970 on and without locales.

local datatypes = require("./datatypes")
local errors = require("./errors")
local scheduler = require("./scheduler")
local shell = require("./shell")

local function parts(format: string): (any) -> any
	return function(time: any)
		local date: any = (os.date :: any)(format, time.UnixTimestamp) or errors.missing("dates before 1970")
		return {
			Year = date.year,
			Month = date.month,
			Day = date.day,
			Hour = date.hour,
			Minute = date.min,
			Second = date.sec,
			Millisecond = time.UnixTimestampMillis % 1000,
		}
	end
end

local function format()
	errors.missing("DateTime's formatting by locale")
end

local DateTimes = shell.record("DateTime", {
	fields = { "UnixTimestamp", "UnixTimestampMillis" },
	equal = function(a, b)
		return a.UnixTimestampMillis == b.UnixTimestampMillis
	end,
	show = function(time)
		return tostring(time.UnixTimestampMillis)
	end,
	methods = {
		ToUniversalTime = parts("!*t"),
		ToLocalTime = parts("*t"),
		FormatUniversalTime = format,
		FormatLocalTime = format,
		ToIsoDate = function(time: any)
			return (os.date :: any)("!%Y-%m-%dT%H:%M:%SZ", time.UnixTimestamp)
		end,
	},
})

local DateTime = {}

function DateTime.fromUnixTimestampMillis(millis: any): any
	return DateTimes.new({
		UnixTimestampMillis = errors.expect(millis, "number", 1) // 1,
		UnixTimestamp = millis // 1000,
	})
end

function DateTime.fromUnixTimestamp(seconds: any): any
	return DateTime.fromUnixTimestampMillis(errors.expect(seconds, "number", 1) * 1000)
end

function DateTime.now(): any
	return DateTime.fromUnixTimestamp(scheduler.unixTime())
end

function DateTime.fromUniversalTime(
	year: any,
	month: any,
	day: any,
	hour: any,
	min: any,
	sec: any,
	millis: any
): any
	local date: any = {
		year = year or 1970,
		month = month or 1,
		day = day or 1,
		hour = hour or 0,
		min = min or 0,
		sec = sec or 0,
	}
	return DateTime.fromUnixTimestampMillis(
		(os.time(date) or errors.missing("dates before 1970")) * 1000 + (millis or 0)
	)
end

function DateTime.fromIsoDate(text: any): any
	local fields =
		{ string.match(errors.expect(text, "string", 1), "^(%d+)-(%d+)-(%d+)T(%d+):(%d+):(%d+)Z$") }
	return if #fields > 0 then DateTime.fromUniversalTime(table.unpack(fields)) else nil
end

datatypes.DateTime = DateTime

return {}
