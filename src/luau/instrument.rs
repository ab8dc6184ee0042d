//! Binds a source's free names and adds the deadline checks, without moving a line.

use super::outline::{Mark, outline};
use super::respell::line_feeds;
use super::syntax::{SyntaxError, unused_prefix};

/// Where a program keeps its globals, its `tick` and its fuel.
#[derive(Debug, Clone, Copy)]
pub enum Storage {
    /// The fastest. They take three of the 200 locals of the source's top level.
    Locals,
    /// One table, in a function around the source's own. It takes none.
    Table,
}

pub fn rewrite(source: &str, storage: Storage) -> Result<String, SyntaxError> {
    let prefix = unused_prefix(source);
    let (head, holder, tail) = match storage {
        Storage::Locals => (format!("local {prefix}f=0;"), prefix.clone(), "end"),
        Storage::Table => (
            format!("local {prefix}={{g={prefix}g,t={prefix}t,f=0}} return (function(...) "),
            format!("{prefix}."),
            "end)(...) end",
        ),
    };
    let [globals, tick, fuel] = ["g", "t", "f"].map(|name| format!("{holder}{name}"));
    let mut program = format!("function({prefix}g,{prefix}t,...) {head}");
    let mut done = 0;
    for (range, mark) in outline(source)? {
        let text = match mark {
            // Counting down is cheaper than a call. `tick` refuels, or throws.
            Mark::Body => format!(" {fuel}-=1 if {fuel}<0 then {fuel}={tick}() end;"),
            Mark::Global => format!("{globals}."),
            // A type function never runs, and may not name a local of ours.
            Mark::TypeFunction => {
                let dropped = source.get(range.clone()).unwrap_or_default();
                format!("do{} end", line_feeds(dropped))
            }
            Mark::StatementEnd | Mark::Annotation | Mark::TypeAlias => continue,
        };
        program.push_str(source.get(done..range.start).unwrap_or_default());
        program.push_str(&text);
        done = range.end;
    }
    let rest = source.get(done..).unwrap_or_default();
    Ok(format!("{program}{rest}\n{tail}"))
}
