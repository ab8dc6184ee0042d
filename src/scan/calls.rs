//! What calls do: which require something, which find an instance, and which name a destination.

use super::analysis::{Destination, DestinationKind, Required};
use super::fold;
use super::value::{Path, Root, Text, Value};
use super::walk::{Slot, Walk};

/// These call their first argument, with those from this position on.
const CALLERS: [(&str, usize); 4] = [
    ("pcall", 1),
    ("xpcall", 2),
    ("task.spawn", 1),
    ("task.defer", 1),
];
const SCHEMES: [&str; 4] = ["http://", "https://", "ws://", "wss://"];
/// A URL that stands for an asset, which no script sends anything to.
const ASSET_URLS: [&str; 2] = ["www.roblox.com/asset", "roblox.com/asset"];
const LONGEST_NAME: usize = 500;

impl Walk<'_> {
    pub fn call(&mut self, function: &Value, arguments: &[Value]) -> Value {
        let name = function.library_name().unwrap_or_default();
        let first = arguments.first().unwrap_or(&Value::Nil);
        if let Some((_, from)) = CALLERS.iter().find(|(caller, _)| *caller == name)
            && first
                .library_name()
                .is_none_or(|it| CALLERS.iter().all(|(caller, _)| *caller != it))
        {
            (arguments.iter().skip(1)).for_each(|argument| self.let_go(argument));
            self.call(first, arguments.get(*from..).unwrap_or_default());
            return Value::unknown();
        }
        arguments.iter().for_each(|argument| self.let_go(argument));
        match (name.as_str(), arguments) {
            ("require", _) => {
                self.require(first);
                return Value::of(Root::Data);
            }
            ("pairs" | "ipairs" | "assert", _) => return first.clone(),
            ("Instance.new", _) => return Value::of(Root::Instance).of_class(first.key()),
            ("table.find", [list, sought, ..]) => self.compared(sought, list),
            ("table.insert" | "rawset", [Value::Table(table), .., item]) => {
                self.assign(Slot::Field(Some(table.id), None), item);
            }
            _ => {}
        }
        if let Some(result) = fold::library(&name, arguments) {
            return self.folded(result);
        }
        // `store.GetDataStore(store, name)` is a method call too.
        match (function.last(), arguments.split_first()) {
            (Some(method), Some((holder, rest))) if holder.is_instance() => {
                self.method(holder, method, rest)
            }
            _ => Value::unknown(),
        }
    }

    pub fn method(&mut self, holder: &Value, name: &str, arguments: &[Value]) -> Value {
        let first = arguments.first().unwrap_or(&Value::Nil);
        if let Value::Text(_) = holder {
            let arguments = [std::slice::from_ref(holder), arguments].concat();
            let result = fold::library(&format!("string.{name}"), &arguments);
            return self.folded(result.unwrap_or_else(Value::unknown));
        }
        self.destination(holder, name, arguments);
        let prompts = self.patterns.get("purchase-prompt");
        if self.loops > 0 && prompts.is_some_and(|it| it.members.iter().any(|own| own == name)) {
            self.hit("purchase-loop", name);
        }
        // The script's own table can have a method of any name.
        let Some(path) = holder.path() else {
            return Value::unknown();
        };
        let child = |parent: &Path| match first.text() {
            Some(name) => parent.then(name, true),
            None => Value::of(Root::Instance),
        };
        let some_instance = Path {
            root: Root::Instance,
            steps: Vec::new(),
            found: true,
            class: None,
        };
        match name {
            "GetService"
            | "getService"
            | "FindService"
            | "service"
            | "FindFirstChildOfClass"
            | "FindFirstChildWhichIsA" => {
                // Frameworks have a `GetService` of their own, and instances have children.
                let of_game = is_game(holder) || (name.ends_with("ervice") && holder.is_instance());
                if of_game {
                    self.service_named(first);
                }
                let by_class = Path {
                    root: Root::ByClass,
                    ..some_instance
                };
                child(&by_class).of_class(first.key())
            }
            "WaitForChild" | "FindFirstChild" | "findFirstChild" => {
                self.indexed(holder, first);
                // A recursive search may end anywhere below.
                let is_direct = name == "WaitForChild" || arguments.len() < 2;
                child(if is_direct && path.starts_at_instance() {
                    path
                } else {
                    &some_instance
                })
            }
            "Clone" | "clone" => {
                if holder.is_global("script") {
                    self.hit("self-copy", "");
                }
                Value::of(Root::Instance)
            }
            "FindFirstAncestor" => child(&some_instance),
            "FindFirstAncestorOfClass" | "FindFirstAncestorWhichIsA" | "FindFirstDescendant" => {
                Value::of(Root::Instance)
            }
            "GetChildren" | "getChildren" | "children" | "GetDescendants" | "GetTagged"
            | "QueryDescendants" => Value::Instances,
            "GetAttribute" | "GetAttributes" => Value::of(Root::Data),
            _ => Value::unknown(),
        }
    }

    fn require(&mut self, target: &Value) {
        match target {
            Value::Number(Some(id)) => self.hit("require-asset", &format!("require({id})")),
            Value::Number(None) => self.hit("require-unproven", "a computed number"),
            Value::Text(_) if target.number().is_some() => {
                self.hit("require-asset", target.text().unwrap_or_default());
            }
            // A path to a module, such as "./Config" or "@self/Config".
            Value::Text(text) if text.start.starts_with(['.', '@']) => {}
            _ if target.is_instance() => {}
            Value::Path(path) if !path.steps.is_empty() && path.root != Root::Data => {
                self.found.required.push(Required {
                    line: self.line,
                    shown: format!("require(….{})", path.steps.join(".")),
                    steps: path.steps.iter().map(|step| step.to_string()).collect(),
                    from_instance: path.starts_at_instance(),
                    from_class: path.root == Root::ByClass,
                    from_script: path.starts_at("script"),
                });
            }
            _ => self.hit("require-unproven", "a value that is only known at run time"),
        }
    }

    /// A computed name on `game` may be any service, and on a service any of its methods.
    pub fn indexed(&mut self, holder: &Value, key: &Value) {
        if is_game(holder) {
            self.service_named(key);
        } else if let (Some(kind), None) = (self.kind_of(holder), key.text()) {
            self.reaches(kind, &Value::Nil);
        }
    }

    fn service_named(&mut self, name: &Value) {
        if !matches!(name, Value::Text(text) if !text.built) {
            self.reaches(DestinationKind::Service, name);
        }
    }

    fn kind_of(&self, service: &Value) -> Option<DestinationKind> {
        self.patterns.services.get(service.last()?).copied()
    }

    fn destination(&mut self, holder: &Value, method: &str, arguments: &[Value]) {
        let mut kinds = self.patterns.destinations.iter();
        let Some((&kind, _)) = kinds.find(|(_, names)| names.iter().any(|own| own == method))
        else {
            return;
        };
        let mut name = arguments.first().cloned().unwrap_or(Value::Nil);
        match method {
            // A DataStore has a `GetAsync` too, and many modules have a `GetQueue`.
            "GetAsync" | "GetQueue" if self.kind_of(holder) != Some(kind) => return,
            "GetGlobalDataStore" => name = Value::built("(global)", true),
            "GetDataStore" | "GetOrderedDataStore" => {
                let scope = arguments.get(1).filter(|it| **it != Value::Nil);
                if let Some(scope) = scope {
                    name = fold::concat([&name, &Value::built("/", true), scope]);
                }
            }
            "RequestAsync" | "CreateWebStreamClient" => {
                name = self.element(arguments.last().unwrap_or(&Value::Nil), Some("Url".into()));
            }
            _ => {}
        }
        self.reaches(kind, &name);
        if kind == DestinationKind::Url {
            self.hit("network", &shown(&name));
        }
    }

    /// A URL counts wherever it is written: it may be handed to another script.
    pub fn address(&mut self, text: &Text) {
        let start: String = text.start.chars().take(40).collect();
        let start = start.to_ascii_lowercase();
        let rest = SCHEMES.iter().find_map(|scheme| start.strip_prefix(scheme));
        if rest.is_some_and(|rest| {
            !rest.is_empty() && !ASSET_URLS.iter().any(|it| rest.starts_with(it))
        }) {
            self.reaches(DestinationKind::Url, &Value::Text(text.clone()));
        }
    }

    fn reaches(&mut self, kind: DestinationKind, name: &Value) {
        self.found.destinations.push(Destination {
            line: self.line,
            kind,
            name: shown(name),
            computed: kind == DestinationKind::Service || name.text().is_none(),
        });
    }
}

fn is_game(value: &Value) -> bool {
    let above_workspace = |path: &Path| path.starts_at("workspace") && path.steps.len() == 1;
    value.is_global("game")
        || value.is_global("Game")
        || (value.last() == Some("Parent") && value.path().is_some_and(above_workspace))
}

fn shown(name: &Value) -> String {
    match name {
        Value::Text(text) if text.whole => {
            crate::text::shorten(&text.start, LONGEST_NAME).into_owned()
        }
        Value::Text(text) => format!("{}…", crate::text::shorten(&text.start, LONGEST_NAME)),
        _ => "…".to_owned(),
    }
}
