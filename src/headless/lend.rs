//! Lending the engine a function of ours.

use mlua::{FromLuaMulti, IntoLuaMulti, Lua, Table};

pub fn add<A: FromLuaMulti, R: IntoLuaMulti>(
    lua: &Lua,
    native: &Table,
    name: &str,
    function: impl Fn(&Lua, A) -> mlua::Result<R> + 'static,
) -> mlua::Result<()> {
    native.set(name, lua.create_function(function)?)
}
