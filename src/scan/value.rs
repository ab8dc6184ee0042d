//! What is known of an expression without running it.

use std::collections::BTreeMap;
use std::rc::Rc;

use super::literal::parse_number;

/// Folded text is cut here, since doubling a string 60 times takes 60 lines.
pub const LONGEST_TEXT: usize = 2048;
const LONGEST_PATH: usize = 32;

#[derive(Debug, Clone)]
pub enum Value {
    /// Nothing has been assigned yet.
    Nil,
    /// `None` for some number.
    Number(Option<f64>),
    Text(Text),
    Path(Path),
    Table(Rc<Table>),
    /// A list of instances.
    Instances,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Text {
    pub start: Rc<str>,
    /// Whether `start` is all of it.
    pub whole: bool,
    /// Whether it is anything but a literal that reads as it is.
    pub built: bool,
}

/// Something, and the names that lead on from it: `script.Parent.Config`, `string.char`.
#[derive(Debug, Clone, PartialEq)]
pub struct Path {
    pub root: Root,
    pub steps: Vec<Rc<str>>,
    /// The last step gives an instance: it is a method that finds one, or a property that holds one.
    pub found: bool,
    /// What it is an instance of, where the code shows that.
    pub class: Option<Rc<str>>,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Root {
    Global(Rc<str>),
    Instance,
    /// An instance, from which the first step is a class and not a name.
    ByClass,
    /// What a module returned, or an attribute held.
    Data,
    Unknown,
}

#[derive(Debug, Default)]
pub struct Table {
    /// Where its constructor is in the source.
    pub id: usize,
    pub items: Vec<Value>,
    pub fields: BTreeMap<Rc<str>, Value>,
    /// What all its values have in common.
    pub any: Option<Value>,
    /// The first key or item that is a number large enough for a user's id.
    pub user_id: Option<f64>,
}

impl PartialEq for Value {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Nil, Self::Nil) | (Self::Instances, Self::Instances) => true,
            (Self::Number(a), Self::Number(b)) => a.map(f64::to_bits) == b.map(f64::to_bits),
            (Self::Text(a), Self::Text(b)) => a == b,
            (Self::Path(a), Self::Path(b)) => a == b,
            (Self::Table(a), Self::Table(b)) => a.id == b.id,
            _ => false,
        }
    }
}

impl Path {
    pub fn then(&self, step: &str, found: bool) -> Value {
        if self.steps.len() == LONGEST_PATH {
            return Value::unknown();
        }
        let steps = self.steps.iter().cloned().chain([step.into()]).collect();
        let root = self.root.clone();
        Value::Path(Self {
            root,
            steps,
            found,
            class: None,
        })
    }

    pub fn starts_at(&self, global: &str) -> bool {
        matches!(&self.root, Root::Global(name) if &**name == global)
    }

    pub fn starts_at_instance(&self) -> bool {
        let globals = ["script", "game", "Game", "workspace", "Workspace"];
        matches!(self.root, Root::Instance | Root::ByClass)
            || globals.iter().any(|name| self.starts_at(name))
    }
}

impl Value {
    pub fn of(root: Root) -> Self {
        Self::Path(Path {
            found: root == Root::Instance,
            root,
            steps: Vec::new(),
            class: None,
        })
    }

    pub fn of_class(self, class: Option<Rc<str>>) -> Self {
        match self {
            Self::Path(path) => Self::Path(Path { class, ..path }),
            other => other,
        }
    }

    pub fn unknown() -> Self {
        Self::of(Root::Unknown)
    }

    pub fn built(text: &str, whole: bool) -> Self {
        let kept = text.get(..text.floor_char_boundary(LONGEST_TEXT));
        Self::Text(Text {
            start: kept.unwrap_or_default().into(),
            whole: whole && text.len() <= LONGEST_TEXT,
            built: true,
        })
    }

    pub fn path(&self) -> Option<&Path> {
        match self {
            Self::Path(path) => Some(path),
            _ => None,
        }
    }

    /// The last name of a path.
    pub fn last(&self) -> Option<&str> {
        self.path()?.steps.last().map(|step| &**step)
    }

    /// `string.char`, for a global or a member of one.
    pub fn library_name(&self) -> Option<String> {
        let path = self.path()?;
        match (&path.root, path.steps.as_slice()) {
            (Root::Global(name), []) => Some(name.to_string()),
            (Root::Global(name), [member]) => Some(format!("{name}.{member}")),
            _ => None,
        }
    }

    pub fn is_global(&self, name: &str) -> bool {
        (self.path()).is_some_and(|path| path.steps.is_empty() && path.starts_at(name))
    }

    /// Whether it cannot be a number, whatever the place holds.
    pub fn is_instance(&self) -> bool {
        self.path().is_some_and(|path| {
            let is_child = self
                .last()
                .is_none_or(|it| !super::classes::may_hold_id(it));
            path.found || (path.starts_at_instance() && is_child)
        })
    }

    pub fn text(&self) -> Option<&str> {
        match self {
            Self::Text(text) if text.whole => Some(&text.start),
            _ => None,
        }
    }

    /// Luau does arithmetic on text too.
    pub fn number(&self) -> Option<f64> {
        match self {
            Self::Number(number) => *number,
            other => parse_number(other.text()?.trim()),
        }
    }

    /// As a table's key. A number's is marked, so that it differs from the same digits as text.
    pub fn key(&self) -> Option<Rc<str>> {
        match self {
            Self::Number(number) => Some(format!("#{}", (*number)?).into()),
            Self::Text(text) => text.whole.then(|| Rc::clone(&text.start)),
            _ => None,
        }
    }

    /// What holds of something that is either.
    pub fn join(&self, other: &Self) -> Self {
        match (self, other) {
            (Self::Nil, either) | (either, Self::Nil) => either.clone(),
            _ if self == other || self.is_global("require") => self.clone(),
            _ if other.is_global("require") => other.clone(),
            (Self::Number(_), Self::Number(_)) => Self::Number(None),
            (Self::Text(_), Self::Text(_)) => Self::built("", false),
            _ if self.is_instance() && other.is_instance() => Self::of(Root::Instance),
            _ => Self::unknown(),
        }
    }

    /// The known start of it as text, and whether that is all.
    pub fn spelt(&self) -> (Rc<str>, bool) {
        match self {
            Self::Text(text) => (Rc::clone(&text.start), text.whole),
            Self::Number(Some(number)) => (number.to_string().into(), true),
            _ => ("".into(), false),
        }
    }
}
