//! Goes through a script's statements, and keeps track of what its variables hold.
//!
//! A variable holds whatever is assigned to it anywhere, so the order in which code runs plays no
//! part. The walk is repeated until that stops growing.

use std::collections::HashMap;
use std::rc::Rc;

use full_moon::ast::punctuated::Punctuated;
use full_moon::ast::{self, Ast, Block, Expression, Stmt};
use full_moon::tokenizer::TokenReference;

use super::value::{Root, Value};
use super::{Analysis, How, Patterns, classes};

/// After this many walks, all that is assigned counts as unknown.
const MOST_WALKS: usize = 4;

/// Something that can be assigned to.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum Slot {
    /// By where it is declared.
    Local(usize),
    Global(Rc<str>),
    /// A table and a key; `None` where either is not known.
    Field(Option<usize>, Option<Rc<str>>),
}

#[derive(Clone)]
pub struct Local {
    pub name: Rc<str>,
    pub declared: usize,
    pub value: Value,
    /// It is no new local, but what a test has shown of one.
    pub narrowed: bool,
}

pub struct Walk<'a> {
    pub patterns: &'static Patterns,
    pub found: Analysis,
    /// The locals in scope, innermost last.
    pub locals: Vec<Local>,
    /// What the walk before this one saw assigned, and what this one has.
    pub assigned: &'a HashMap<Slot, Value>,
    assigning: HashMap<Slot, Value>,
    /// The line of the last token that was looked at.
    pub line: u32,
    /// How many `while` and `repeat` loops are open.
    pub loops: usize,
}

pub fn walk(tree: &Ast, patterns: &'static Patterns, start: &Analysis) -> Analysis {
    let once = |assigned: &HashMap<Slot, Value>| {
        let mut walk = Walk {
            patterns,
            found: start.clone(),
            locals: Vec::new(),
            assigned,
            assigning: assigned.clone(),
            line: 1,
            loops: 0,
        };
        walk.block(tree.nodes(), []);
        (walk.found, walk.assigning)
    };
    let mut assigned = HashMap::new();
    for _ in 0..MOST_WALKS {
        let (found, now) = once(&assigned);
        if now == assigned {
            return found;
        }
        assigned = now;
    }
    for value in assigned.values_mut() {
        *value = value.join(&Value::unknown());
    }
    once(&assigned).0
}

impl Walk<'_> {
    /// A token's text. Findings are reported on its line from here on.
    pub fn word(&mut self, token: &TokenReference) -> Rc<str> {
        self.line = token.token().start_position().line() as u32;
        token.token().to_string().into()
    }

    pub fn hit(&mut self, pattern: &'static str, detail: &str) {
        self.found.hit(pattern, self.line, detail);
    }

    pub fn assign(&mut self, slot: Slot, value: &Value) {
        let held = self.assigning.entry(slot).or_insert(Value::Nil);
        *held = held.join(value);
    }

    pub fn with_assigned(&self, first: Value, slot: &Slot) -> Value {
        match self.assigned.get(slot) {
            Some(later) => first.join(later),
            None => first,
        }
    }

    pub fn local(&self, name: &str) -> Option<&Local> {
        self.locals.iter().rev().find(|local| &*local.name == name)
    }

    /// Forgets the locals that `work` declares.
    pub fn scoped<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.locals.len();
        let result = work(self);
        self.locals.truncate(outer);
        result
    }

    fn declare(&mut self, name: &TokenReference, value: Value) {
        self.locals.push(Local {
            name: name.token().to_string().into(),
            declared: name.token().start_position().bytes(),
            value,
            narrowed: false,
        });
    }

    fn block<'t>(
        &mut self,
        block: &Block,
        names: impl IntoIterator<Item = (&'t TokenReference, Value)>,
    ) {
        self.scoped(|walk| {
            for (name, value) in names {
                walk.declare(name, value);
            }
            walk.statements(block);
        });
    }

    fn statements(&mut self, block: &Block) {
        for statement in block.stmts() {
            self.statement(statement);
        }
        if let Some(ast::LastStmt::Return(returned)) = block.last_stmt() {
            self.values(returned.returns());
        }
    }

    pub fn function(&mut self, body: &ast::FunctionBody, is_method: bool) {
        let names = body.parameters().iter().filter_map(|it| match it {
            ast::Parameter::Name(name) => Some((name, Value::unknown())),
            _ => None,
        });
        self.scoped(|walk| {
            walk.locals.extend(is_method.then(|| Local {
                name: "self".into(),
                declared: body.end_token().token().start_position().bytes(),
                value: Value::unknown(),
                narrowed: false,
            }));
            walk.block(body.block(), names);
        });
    }

    fn statement(&mut self, statement: &Stmt) {
        match statement {
            Stmt::LocalAssignment(it) => self.declare_all(it.names(), it.expressions()),
            Stmt::ConstAssignment(it) => self.declare_all(it.names(), it.expressions()),
            Stmt::Assignment(it) => {
                let mut values = self.values(it.expressions()).into_iter();
                for variable in it.variables() {
                    self.store(variable, &values.next().unwrap_or_else(Value::unknown));
                }
            }
            Stmt::CompoundAssignment(it) => {
                self.value(it.rhs());
                let changed = match it.compound_operator() {
                    ast::CompoundOp::TwoDotsEqual(_) => Value::built("", false),
                    _ => Value::Number(None),
                };
                self.store(it.lhs(), &changed);
            }
            Stmt::FunctionCall(it) => {
                self.chain(it.prefix(), it.suffixes());
                self.assume_asserted(it);
            }
            Stmt::LocalFunction(it) => self.local_function(it.name(), it.body()),
            Stmt::ConstFunction(it) => self.local_function(it.name(), it.body()),
            Stmt::FunctionDeclaration(it) => {
                let is_method = it.name().method_name().is_some();
                let mut names = it.name().names().iter();
                if let (Some(name), None, false) = (names.next(), names.next(), is_method) {
                    self.store_name(name, &Value::unknown());
                }
                self.function(it.body(), is_method);
            }
            Stmt::Do(it) => self.block(it.block(), []),
            Stmt::If(it) => self.branches(it),
            Stmt::While(it) => self.looping(|walk| walk.branch(it.condition(), it.block())),
            Stmt::Repeat(it) => self.looping(|walk| {
                let outer = walk.locals.len();
                walk.statements(it.block());
                // A `continue` gets here without passing the body's tests.
                let inner = walk.locals.split_off(outer).into_iter();
                walk.locals.extend(inner.filter(|local| !local.narrowed));
                walk.value(it.until());
            }),
            Stmt::NumericFor(it) => {
                for bound in [it.start(), it.end()].into_iter().chain(it.step()) {
                    self.value(bound);
                }
                self.block(it.block(), [(it.index_variable(), Value::Number(None))]);
            }
            Stmt::GenericFor(it) => {
                // In `next, list`, the list comes second.
                let over = self.values(it.expressions());
                let list = over.iter().find(|value| !value.is_global("next"));
                let item = self.element(list.unwrap_or(&Value::Nil), None);
                let values = [Value::unknown(), item].into_iter();
                let values = values.chain(std::iter::repeat_with(Value::unknown));
                self.block(it.block(), it.names().iter().zip(values));
            }
            _ => self.hit("unreadable", "a statement that placeguard does not know"),
        }
    }

    fn declare_all(&mut self, names: &Punctuated<TokenReference>, from: &Punctuated<Expression>) {
        let mut values: Vec<_> = from.iter().map(|it| self.tracked(it)).collect();
        // The last expression may be a call with several results.
        let rest = values.last().map_or(Value::Nil, |_| Value::unknown());
        values.resize(names.len(), rest);
        for (name, value) in names.iter().zip(values) {
            self.declare(name, value);
        }
    }

    fn local_function(&mut self, name: &TokenReference, body: &ast::FunctionBody) {
        self.declare(name, Value::unknown());
        self.function(body, false);
    }

    fn looping(&mut self, work: impl FnOnce(&mut Self)) {
        self.loops += 1;
        self.scoped(work);
        self.loops -= 1;
    }

    fn branches(&mut self, choice: &ast::If) {
        self.branch(choice.condition(), choice.block());
        self.scoped(|walk| {
            walk.assume(choice.condition(), false);
            for other in choice.else_if().into_iter().flatten() {
                walk.branch(other.condition(), other.block());
                walk.assume(other.condition(), false);
            }
            if let Some(block) = choice.else_block() {
                walk.block(block, []);
            }
        });
        if self.leaves(choice.block()) {
            self.assume(choice.condition(), false);
        }
    }

    /// What the first test of a condition shows of a local holds after the block too.
    fn branch(&mut self, condition: &Expression, block: &Block) {
        let mut tests = vec![];
        let mut first = condition;
        while let Expression::BinaryOperator {
            lhs,
            binop: ast::BinOp::And(_),
            rhs,
        } = first
        {
            tests.push(&**rhs);
            first = lhs;
        }
        self.value(first);
        self.scoped(|walk| {
            walk.assume(first, true);
            for test in tests.iter().rev() {
                walk.value(test);
                walk.assume(test, true);
            }
            walk.block(block, []);
        });
    }

    fn store(&mut self, variable: &ast::Var, value: &Value) {
        let path = match variable {
            ast::Var::Name(name) => return self.store_name(name, value),
            ast::Var::Expression(path) => path,
            _ => return,
        };
        let mut suffixes: Vec<_> = path.suffixes().collect();
        let Some(ast::Suffix::Index(index)) = suffixes.pop() else {
            return;
        };
        let holder = self.chain(path.prefix(), suffixes);
        let key = self.key(index);
        self.member_used(&key);
        self.note(How::Set, &holder, key.text());
        self.found.enables |= matches!(key.text(), Some("Enabled" | "Disabled"));
        let class = holder.path().and_then(|path| path.class.as_deref());
        if let (Some("Name" | "name"), Some(name)) = (key.text(), value.text())
            && class.is_none_or(|class| self.may_keep_id(class))
        {
            self.found.names_given.insert(name.to_owned());
        }
        match (holder, key.key()) {
            (Value::Table(table), key) => {
                self.assign(Slot::Field(Some(table.id), key), value);
                self.assign(Slot::Field(Some(table.id), Some(ANY_KEY.into())), value);
            }
            (holder, Some(key)) if !holder.is_instance() => {
                self.assign(Slot::Field(None, Some(key)), value)
            }
            _ => {}
        }
    }

    fn may_keep_id(&self, class: &str) -> bool {
        let is_harmless = |name: &String| {
            classes::holds_instance(class, name)
                || (classes::is_creatable(class) && !classes::has_property(class, name))
        };
        !self.patterns.require.id_properties.iter().all(is_harmless)
    }

    fn store_name(&mut self, name: &TokenReference, value: &Value) {
        let name = self.word(name);
        let slot = match self.local(&name) {
            Some(local) => Slot::Local(local.declared),
            None => Slot::Global(name),
        };
        if slot == Slot::Global("script".into()) {
            self.hit("script-reassigned", "");
        }
        self.assign(slot, value);
    }

    /// What `holder[key]` may be, where that is a table or a list. `None` is any key.
    pub fn element(&self, holder: &Value, key: Option<Rc<str>>) -> Value {
        let table = match holder {
            Value::Table(table) => table,
            Value::Instances => return Value::of(Root::Instance),
            _ => return Value::unknown(),
        };
        let first = match &key {
            Some(key) => table.fields.get(key),
            None => table.any.as_ref(),
        };
        let key = Some(key.unwrap_or_else(|| ANY_KEY.into()));
        let slots = [
            Slot::Field(Some(table.id), key.clone()),
            Slot::Field(Some(table.id), None),
            Slot::Field(None, key),
        ];
        let first = first.cloned().unwrap_or(Value::Nil);
        (slots.iter()).fold(first, |value, slot| self.with_assigned(value, slot))
    }
}

/// The key under which every assignment to a table is also noted.
const ANY_KEY: &str = "#any";
