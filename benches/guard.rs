//! What the guard costs on the headless Studio: `cargo bench --bench guard`.
//!
//! A loop is timed inside Luau, raw and guarded in turn, and the best of several runs counts. A call
//! is timed from Rust, and so includes rewriting the code and making and decoding its record.

#![expect(clippy::unwrap_used, reason = "a benchmark that fails has no figures")]

use std::cell::{Cell, OnceCell};
use std::time::{Duration, Instant};

use futures_util::FutureExt;
use placeguard::headless::{Options, Studio};
use placeguard::studio::runtime::*;

const PARTS: usize = 20_000;
const RUNS: usize = 5;

thread_local! {
    static STUDIO: OnceCell<Studio> = const { OnceCell::new() };
    /// How long the last chunk took, in seconds.
    static IN_STUDIO: Cell<f64> = const { Cell::new(0.0) };
}

fn raw(code: &str) -> String {
    STUDIO.with(|studio| {
        let studio = studio.get_or_init(|| Studio::empty(Options::default()).unwrap());
        studio.evaluate(code).unwrap().value.unwrap_or_default()
    })
}

struct Direct;

impl Carrier for Direct {
    async fn evaluate(&self, code: String) -> Result<String, Fault> {
        let start = Instant::now();
        let reply = raw(&code);
        IN_STUDIO.set(start.elapsed().as_secs_f64());
        Ok(reply)
    }
}

#[derive(Clone, Copy)]
enum Rights {
    ReadOnly,
    Edit,
}

struct Bench(Runtime);

impl Bench {
    /// Gives what the code returns, and how long the call took in seconds.
    fn guarded(&self, code: &str, rights: Rights) -> (String, f64) {
        let operation = placeguard::model::fresh_id();
        let run = Run::new(code, &operation, Duration::from_secs(600));
        let start = Instant::now();
        let ran = match rights {
            Rights::ReadOnly => self.0.query(&Direct, &Query::Run(&run)).now_or_never(),
            Rights::Edit => {
                let (edit, authority) = (
                    Mutation::Run {
                        run,
                        dry_run: false,
                    },
                    Authority::default(),
                );
                self.0.mutate(&Direct, &edit, &authority).now_or_never()
            }
        };
        let ran: Ran = ran.unwrap().unwrap();
        let seconds = start.elapsed().as_secs_f64();
        self.0.forget(&operation);
        let value = match ran.ending {
            Ending::Returned(value) => Ok(value.unwrap_or_default()),
            other => Err(other),
        };
        (value.unwrap(), seconds)
    }

    /// `body` is run for each `part`, with a `value` that differs from run to run.
    fn compare(&self, name: &str, body: &str, rights: Rights) {
        let code = |run: usize| {
            format!(
                "local parts, value = workspace.Parts:GetDescendants(), {run} / 16
                 for index = #parts, 1, -1 do if parts[index].ClassName ~= 'Part' then table.remove(parts, index) end end
                 local start = os.clock()
                 for _, part in parts do {body} end
                 return os.clock() - start"
            )
        };
        let (mut plain, mut looped, mut called) = (f64::MAX, f64::MAX, f64::MAX);
        let mut in_studio = f64::MAX;
        for run in 0..RUNS {
            plain = plain.min(raw(&code(run * 2 + 1)).parse().unwrap());
            let (seconds, call) = self.guarded(&code(run * 2 + 2), rights);
            looped = looped.min(seconds.parse().unwrap());
            called = called.min(call);
            in_studio = in_studio.min(IN_STUDIO.get());
        }
        let each = |seconds: f64| seconds * 1e9 / PARTS as f64;
        println!(
            "{name:<24}{:>8.0}{:>10.0}{:>8.0}{:>8.1}{:>12.0}{:>12.0}",
            each(plain),
            each(looped),
            each(looped - plain),
            looped / plain,
            called * 1e3,
            in_studio * 1e3,
        );
    }

    fn at_size(&self, size: usize) {
        grow(size);
        let scan = "local n = 0 for _, it in workspace:GetDescendants() do if it:IsA('Part') and it.Anchored then n += 1 end end";
        let write = format!(
            "for _, it in workspace:GetDescendants() do if it:IsA('Part') then it.Transparency = {size} / 1e6 end end"
        );
        let one = (0..50).map(|run| {
            let code = format!("workspace.Parts.Group1.Part1.Reflectance = {run} / 64");
            self.guarded(&code, Rights::Edit).1
        });
        let one = one.fold(f64::MAX, f64::min);
        let scanned = self.guarded(scan, Rights::ReadOnly).1;
        // Luau collects in steps, so this is the whole heap, the engine's too, with some garbage in it.
        let heap = format!("{write} return gcinfo()");
        let (kilobytes, written) = self.guarded(&heap, Rights::Edit);
        println!(
            "{size:<10}{:>12.2}{:>14.1}{:>16.1}{:>16.2}",
            scanned * 1e6 / size as f64,
            written * 1e6 / size as f64,
            kilobytes.parse::<f64>().unwrap() / size as f64,
            one * 1e3,
        );
    }
}

/// Folders of 1,000 parts. With `Part1` alone unique, they are as alike as a real place's.
fn grow(size: usize) {
    raw(&format!(
        "local root = workspace:FindFirstChild('Parts') or Instance.new('Folder', workspace)
         root.Name = 'Parts'
         for group = #root:GetChildren() + 1, {size} // 1000 do
             local folder = Instance.new('Folder')
             folder.Name = `Group{{group}}`
             for index = 1, 1000 do
                 local part = Instance.new('Part')
                 part.Name, part.Position = if index == 1 then 'Part1' else 'Part', Vector3.new(group, 0, index)
                 part.Parent = folder
             end
             folder.Parent = root
         end"
    ));
}

fn main() {
    let bench = Bench(Runtime::new(Dialect {
        paths: Paths::Native,
        results: Results::Native,
    }));
    grow(PARTS);
    println!("{PARTS} parts, ns each      raw   guarded   added   ratio   call (ms)   in Studio");
    bench.compare(
        "read a number",
        "local _ = part.Transparency",
        Rights::ReadOnly,
    );
    bench.compare("read a vector", "local _ = part.Size", Rights::ReadOnly);
    bench.compare(
        "read an instance",
        "local _ = part.Parent",
        Rights::ReadOnly,
    );
    bench.compare("call IsA", "part:IsA('Model')", Rights::ReadOnly);
    bench.compare("write a number", "part.Reflectance = value", Rights::Edit);
    bench.compare(
        "write a colour",
        "part.Color = Color3.new(value, 0, 0)",
        Rights::Edit,
    );
    bench.compare(
        "move a part",
        "part.Position += Vector3.yAxis",
        Rights::Edit,
    );

    println!("\nparts      scan (µs each)  write (µs each)  heap (KB each)  one write (ms)");
    for size in [PARTS, 50_000, 100_000, 200_000] {
        bench.at_size(size);
    }
}
