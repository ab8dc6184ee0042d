//! The table of `docs/internals/architecture.md` that has the column "May import".
//!
//! A row's first cell names folders or files in backticks, such as `src/journal` or `src/home.rs`.
//! A file belongs to the longest of all those that holds it. The column names others without
//! `src/`, where `features/*` is each one under `features`, and "all below" is each of a later row.

const COLUMN: &str = "May import";
const ALL_BELOW: &str = "all below";

pub struct Layout<'a>(Vec<Row<'a>>);

struct Row<'a> {
    parts: Vec<&'a str>,
    imports: Vec<&'a str>,
    imports_all_below: bool,
}

impl<'a> Layout<'a> {
    pub fn read(page: &'a str) -> Self {
        let cells = |line: &'a str| Vec::from_iter(line.trim().split('|').skip(1).map(str::trim));
        let mut lines = page.lines().map(cells);
        let column = lines.find_map(|cells| cells.iter().position(|cell| *cell == COLUMN));
        let column = column.unwrap_or_else(|| panic!("no table has the column {COLUMN:?}"));
        let rows = lines.skip(1).take_while(|cells| !cells.is_empty());
        let rows = rows.map(|cells| Row {
            parts: quoted(cells[0]),
            imports: quoted(cells[column]),
            imports_all_below: cells[column].to_lowercase().contains(ALL_BELOW),
        });
        Self(rows.collect())
    }

    pub fn parts(&self) -> impl Iterator<Item = &'a str> {
        self.0.iter().flat_map(|row| row.parts.iter().copied())
    }

    pub fn part_of(&self, module: &str) -> Option<&'a str> {
        let holders = self.parts().filter(|part| is_within(module, part));
        holders.max_by_key(|part| part.len())
    }

    pub fn allows(&self, from: &str, to: &str) -> bool {
        let position = |part| self.0.iter().position(|row| row.parts.contains(&part));
        let row = &self.0[position(from).unwrap()];
        let covers = |name: &&str| match name.strip_suffix("/*") {
            Some(folder) => is_within(to, folder),
            None => *name == to,
        };
        let is_below = position(to) > position(from);
        from == to || (row.imports_all_below && is_below) || row.imports.iter().any(covers)
    }
}

pub fn is_within(module: &str, folder: &str) -> bool {
    let rest = module.strip_prefix(folder);
    rest.is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}

fn quoted(cell: &str) -> Vec<&str> {
    let names = cell.split('`').skip(1).step_by(2);
    let names = names.map(|name| name.trim_start_matches("src/").trim_end_matches(".rs"));
    names.collect()
}
