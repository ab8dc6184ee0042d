//! Joins some of the dashboard's modules into one script, since a page on `file://` can import none.
//!
//! It knows only the forms that they use: `import { a } from "./b.js";`, and `export` before a declaration.

use regex_lite::{Captures, Regex};

use super::files;
use crate::problem::{Context, Problem, Result};

const IMPORT: &str = r#"(?m)^import (\{[\w\s,]*\}) from "\./([\w.-]+)";"#;
const EXPORT: &str = r"(?m)^export ((?:async function|function|class|const) (\w+))";

struct Linker {
    import: Regex,
    export: Regex,
    begun: Vec<String>,
    script: String,
}

/// `entry` and all that it imports, each in a scope of its own.
pub(super) fn link(entry: &str) -> Result<String> {
    let mut linker = Linker {
        import: Regex::new(IMPORT).context("Bad pattern")?,
        export: Regex::new(EXPORT).context("Bad pattern")?,
        begun: Vec::new(),
        script: "const modules = {};\n".to_owned(),
    };
    linker.add(entry)?;
    Ok(linker.script)
}

/// With the line ends that a browser hashes, whichever the checkout had.
pub(super) fn source(name: &str) -> Result<String> {
    let text = files::text(name).ok_or_else(|| Problem::new(format!("{name} is not embedded.")))?;
    Ok(text.replace("\r\n", "\n"))
}

impl Linker {
    fn add(&mut self, name: &str) -> Result<()> {
        if self.begun.iter().any(|it| it == name) {
            return Ok(());
        }
        self.begun.push(name.to_owned());
        let (text, mut needs, mut gives) = (source(name)?, Vec::new(), Vec::new());
        let text = self.import.replace_all(&text, |found: &Captures| {
            let (_, [names, module]) = found.extract();
            needs.push(module.to_owned());
            format!("const {names} = modules[{module:?}];")
        });
        let text = self.export.replace_all(&text, |found: &Captures| {
            let (_, [declaration, own]) = found.extract();
            gives.push(own.to_owned());
            declaration.to_owned()
        });
        needs.iter().try_for_each(|module| self.add(module))?;
        let gives = gives.join(", ");
        self.script +=
            &format!("modules[{name:?}] = (() => {{\n{text}return {{ {gives} }};\n}})();\n");
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_report_needs_no_server_and_cannot_end_its_own_element() {
        let script = super::link("report.js").unwrap().to_lowercase();
        for text in ["\nimport ", "\nexport ", "fetch(", "</script", "<!--"] {
            assert!(!script.contains(text), "{text}");
        }
    }
}
