//! Works out what each expression is, and reports the names and the text that it meets.

use std::rc::Rc;

use full_moon::ast::{self, Expression};
use full_moon::tokenizer::{TokenReference, TokenType};

use super::narrow::is_among;
use super::value::{Root, Table, Text, Value};
use super::walk::{Slot, Walk};
use super::{How, classes, fold, literal};

/// This many letters written as escapes in one string are no accident.
const MANY_ESCAPES: usize = 8;
/// Smaller numbers are levels, counts and Studio's test players.
const LEAST_USER_ID: f64 = 100.0;

/// The globals that keep their meaning for the scanner when a script also assigns to them.
const BUILT_IN: [&str; 4] = ["require", "script", "game", "workspace"];

impl Walk<'_> {
    /// For an expression whose value goes where the scanner cannot follow it.
    pub fn value(&mut self, expression: &Expression) -> Value {
        let value = self.tracked(expression);
        self.let_go(&value);
        value
    }

    pub fn let_go(&mut self, value: &Value) {
        if value.is_global("require") {
            self.hit("require-unproven", "require is passed around as a value");
        }
    }

    pub fn values<'e>(&mut self, all: impl IntoIterator<Item = &'e Expression>) -> Vec<Value> {
        all.into_iter().map(|it| self.value(it)).collect()
    }

    pub fn tracked(&mut self, expression: &Expression) -> Value {
        match expression {
            Expression::Parentheses { expression, .. } => self.tracked(expression),
            Expression::Number(token) => Value::Number(literal::parse_number(&self.word(token))),
            Expression::String(token) => self.literal(token),
            Expression::Symbol(token) => match &*self.word(token) {
                "nil" | "false" => Value::Nil,
                _ => Value::unknown(),
            },
            Expression::Var(ast::Var::Name(name)) => self.variable(name),
            Expression::Var(ast::Var::Expression(it)) => self.chain(it.prefix(), it.suffixes()),
            Expression::FunctionCall(it) => self.chain(it.prefix(), it.suffixes()),
            Expression::TableConstructor(table) => self.table(table),
            Expression::BinaryOperator { lhs, binop, rhs } => self.binary(lhs, binop.token(), rhs),
            Expression::UnaryOperator { unop, expression } => {
                let operand = self.value(expression);
                match unop {
                    ast::UnOp::Minus(_) => Value::Number(operand.number().map(|it| -it)),
                    ast::UnOp::Hash(_) => Value::Number(operand.text().map(|it| it.len() as f64)),
                    _ => Value::unknown(),
                }
            }
            Expression::Function(function) => {
                self.function(function.body(), false);
                Value::unknown()
            }
            Expression::IfExpression(it) => self.choice(it),
            Expression::InterpolatedString(it) => {
                let mut parts = Vec::new();
                for segment in it.segments() {
                    parts.push(self.literal(&segment.literal));
                    parts.push(self.value(&segment.expression));
                }
                parts.push(self.literal(it.last_string()));
                match parts.as_slice() {
                    [only] => only.clone(),
                    _ => self.folded(fold::concat(&parts)),
                }
            }
            _ => {
                self.hit("unreadable", "an expression that placeguard does not know");
                Value::unknown()
            }
        }
    }

    fn choice(&mut self, choice: &ast::luau::IfExpression) -> Value {
        let others = choice.else_if_expressions().into_iter().flatten();
        let others = others.map(|it| (it.condition(), it.expression()));
        let first = [(choice.condition(), choice.if_expression())];
        let mut either = self.scoped(|walk| walk.value(choice.else_expression()));
        for (condition, result) in first.into_iter().chain(others) {
            let value = self.scoped(|walk| {
                walk.value(condition);
                walk.value(result)
            });
            either = either.join(&value);
        }
        either
    }

    fn binary(
        &mut self,
        left: &Expression,
        operator: &TokenReference,
        right: &Expression,
    ) -> Value {
        let (condition, left) = (left, self.value(left));
        let operator = self.word(operator);
        // The right side may not run, so what it shows of a local ends with it.
        let right = self.scoped(|walk| {
            // Each test of a long chain is assumed by the next alone, to keep the walk linear.
            let last = match condition {
                Expression::BinaryOperator { binop, rhs, .. }
                    if binop.token().token().to_string() == *operator =>
                {
                    rhs
                }
                whole => whole,
            };
            if matches!(&*operator, "and" | "or") {
                walk.assume(last, &*operator == "and");
            }
            walk.value(right)
        });
        match &*operator {
            ".." => self.folded(fold::concat([&left, &right])),
            "and" => right,
            "or" => left.join(&right),
            "==" | "~=" => {
                self.compared(&left, &right);
                self.compared(&right, &left);
                Value::unknown()
            }
            "<" | "<=" | ">" | ">=" => Value::unknown(),
            _ => fold::arithmetic(&operator, &left, &right),
        }
    }

    /// `known` is a number or a table that `sought` is compared with or looked up in.
    pub fn compared(&mut self, sought: &Value, known: &Value) {
        let id = match known {
            Value::Table(table) => table.user_id,
            other => user_id(other),
        };
        if let (Some("UserId" | "userId"), Some(id)) = (sought.last(), id) {
            self.hit("admin-id", &format!("user {id}"));
        }
    }

    fn variable(&mut self, name: &TokenReference) -> Value {
        let name = self.word(name);
        if let Some(local) = self.local(&name) {
            return self.with_assigned(local.value.clone(), &Slot::Local(local.declared));
        }
        self.note(How::Global, &Value::Nil, Some(&name));
        let patterns = self.patterns;
        for pattern in patterns.matching(|it| it.globals.iter().any(|own| **own == *name)) {
            self.hit(pattern, &name);
        }
        let global = Value::of(Root::Global(Rc::clone(&name)));
        match self.assigned.get(&Slot::Global(Rc::clone(&name))) {
            Some(assigned) if BUILT_IN.contains(&&*name) => global.join(assigned),
            Some(assigned) => assigned.clone(),
            None => global,
        }
    }

    pub fn literal(&mut self, token: &TokenReference) -> Value {
        self.line = token.token().start_position().line() as u32;
        let (text, escapes) = match token.token_type() {
            TokenType::StringLiteral { literal, .. }
            | TokenType::InterpolatedString { literal, .. } => literal::unescape(literal),
            _ => return Value::unknown(),
        };
        if escapes >= MANY_ESCAPES {
            self.hit("obfuscation", &format!("escapes spell {text}"));
        }
        self.folded(Value::Text(Text {
            start: text.into(),
            whole: true,
            built: escapes > 0,
        }))
    }

    /// Looks at text where it comes into being, and passes it on.
    pub fn folded(&mut self, value: Value) -> Value {
        let Value::Text(text) = &value else {
            return value;
        };
        let (patterns, lower) = (self.patterns, text.start.to_ascii_lowercase());
        for pattern in patterns.matching(|it| it.is_in(&lower)) {
            self.hit(pattern, &text.start);
        }
        let is_telling = (patterns.telling_words.iter()).any(|word| Some(&**word) == value.text());
        if text.built && is_telling {
            self.hit("obfuscation", &format!("it spells out {}", text.start));
        }
        self.address(text);
        value
    }

    pub fn table(&mut self, constructor: &ast::TableConstructor) -> Value {
        let mut table = Table {
            id: (constructor.braces().tokens().0.token().start_position()).bytes(),
            ..Table::default()
        };
        for field in constructor.fields() {
            let (key, value) = match field {
                ast::Field::NameKey { key, value, .. } => (Some(self.word(key)), self.value(value)),
                ast::Field::ExpressionKey { key, value, .. } => {
                    let key = self.value(key);
                    table.user_id = table.user_id.or(user_id(&key));
                    (key.key(), self.value(value))
                }
                ast::Field::NoKey(item) => {
                    let item = self.value(item);
                    table.user_id = table.user_id.or(user_id(&item));
                    table.items.push(item.clone());
                    (Value::Number(Some(table.items.len() as f64)).key(), item)
                }
                _ => continue,
            };
            self.note(How::Set, &Value::Nil, key.as_deref());
            table.any = Some(table.any.take().unwrap_or(Value::Nil).join(&value));
            match key {
                Some(key) => drop(table.fields.insert(key, value)),
                None => self.assign(Slot::Field(Some(table.id), None), &value),
            }
        }
        Value::Table(Rc::new(table))
    }

    /// A name or a bracketed expression, with the indexes and calls that follow it.
    pub fn chain<'s>(
        &mut self,
        prefix: &ast::Prefix,
        suffixes: impl IntoIterator<Item = &'s ast::Suffix>,
    ) -> Value {
        let (mut value, mut name) = match prefix {
            ast::Prefix::Name(name) => (self.variable(name), Some(name)),
            ast::Prefix::Expression(inner) => (self.tracked(inner), None),
            _ => (Value::unknown(), None),
        };
        for suffix in suffixes {
            value = match suffix {
                ast::Suffix::Index(index) => {
                    let key = self.key(index);
                    self.index(&value, &key)
                }
                ast::Suffix::Call(ast::Call::AnonymousCall(arguments)) => {
                    let arguments = self.arguments(arguments);
                    self.call(&value, &arguments)
                }
                ast::Suffix::Call(ast::Call::MethodCall(call)) => {
                    let method = self.word(call.name());
                    self.member_used(&Value::built(&method, true));
                    self.note(How::Member, &value, Some(&method));
                    let arguments = self.arguments(call.args());
                    arguments.iter().for_each(|argument| self.let_go(argument));
                    let tests = &self.patterns.require.class_methods;
                    if let Some(name) = name.filter(|_| is_among(call.name(), tests)) {
                        self.narrow_to_instance(name);
                    }
                    self.method(&value, &method, &arguments)
                }
                _ => value,
            };
            name = None;
        }
        value
    }

    /// A call is reported on the line where it starts.
    fn arguments(&mut self, arguments: &ast::FunctionArgs) -> Vec<Value> {
        let line = self.line;
        let values = match arguments {
            ast::FunctionArgs::Parentheses { arguments, .. } => {
                arguments.iter().map(|it| self.tracked(it)).collect()
            }
            ast::FunctionArgs::String(token) => vec![self.literal(token)],
            ast::FunctionArgs::TableConstructor(table) => vec![self.table(table)],
            _ => Vec::new(),
        };
        self.line = line;
        values
    }

    pub fn key(&mut self, index: &ast::Index) -> Value {
        match index {
            ast::Index::Dot { name, .. } => Value::Text(Text {
                start: self.word(name),
                whole: true,
                built: false,
            }),
            ast::Index::Brackets { expression, .. } => self.value(expression),
            _ => Value::unknown(),
        }
    }

    pub fn member_used(&mut self, key: &Value) {
        let (Some(name), patterns) = (key.text(), self.patterns) else {
            return;
        };
        for pattern in patterns.matching(|it| it.members.iter().any(|own| own == name)) {
            self.hit(pattern, name);
        }
    }

    fn index(&mut self, holder: &Value, key: &Value) -> Value {
        self.member_used(key);
        self.note(How::Member, holder, key.text());
        self.compared(key, holder);
        self.indexed(holder, key);
        match (holder, key.text()) {
            (Value::Path(path), Some(name)) => {
                let class = path.class.as_deref();
                path.then(
                    name,
                    class.is_some_and(|it| classes::holds_instance(it, name)),
                )
            }
            // Modules are often picked by name, and asset ids are kept in tables.
            (Value::Path(_), None) if holder.is_instance() => Value::of(Root::Instance),
            _ => self.element(holder, key.key()),
        }
    }
}

fn user_id(value: &Value) -> Option<f64> {
    match value {
        Value::Number(Some(id)) if *id >= LEAST_USER_ID && id.fract() == 0.0 => Some(*id),
        _ => None,
    }
}
