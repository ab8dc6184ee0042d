//! What a test of a local's class shows of it, in the code that runs only after that test.

use std::rc::Rc;

use full_moon::ast::{self, BinOp, Block, Expression, LastStmt, Stmt, Suffix, UnOp};
use full_moon::tokenizer::{TokenReference, TokenType};

use super::value::{Root, Value};
use super::walk::{Local, Slot, Walk};

impl Walk<'_> {
    /// Code that has got past `name:IsA(…)` does not hold a number in `name`.
    pub fn narrow_to_instance(&mut self, name: &TokenReference) {
        let local = self.local(&name.token().to_string());
        if let Some(local) = local.filter(|local| !local.value.is_instance()).cloned() {
            self.narrow(local, Value::of(Root::Instance));
        }
    }

    /// Until the scope ends, `condition` is known to have been true, or false.
    pub fn assume(&mut self, condition: &Expression, truth: bool) {
        match condition {
            Expression::Parentheses { expression, .. } => self.assume(expression, truth),
            Expression::UnaryOperator {
                unop: UnOp::Not(_),
                expression,
            } => self.assume(expression, !truth),
            Expression::BinaryOperator { lhs, binop, rhs } => match (binop, truth) {
                (BinOp::And(_), true) | (BinOp::Or(_), false) => {
                    self.assume(lhs, truth);
                    self.assume(rhs, truth);
                }
                (BinOp::TwoEqual(_), true) | (BinOp::TildeEqual(_), false) => {
                    self.assume_equal(lhs, rhs);
                    self.assume_equal(rhs, lhs);
                }
                _ => {}
            },
            Expression::FunctionCall(call) if truth => {
                if let Some((name, Suffix::Call(ast::Call::MethodCall(method)))) =
                    one_step(call.prefix(), call.suffixes())
                    && is_among(method.name(), &self.patterns.require.class_methods)
                    && let Some(class) = first_argument(method.args())
                {
                    self.narrow_to_class(name, class);
                }
            }
            _ => {}
        }
    }

    pub fn assume_asserted(&mut self, call: &ast::FunctionCall) {
        if let Some(condition) = self.call_of("assert", call).and_then(first_argument) {
            self.assume(condition, true);
        }
    }

    /// Whether the statement after `block` is never reached through it.
    pub fn leaves(&self, block: &Block) -> bool {
        let throws = |statement: &Stmt| match statement {
            Stmt::FunctionCall(call) => self.call_of("error", call).is_some(),
            _ => false,
        };
        matches!(
            block.last_stmt(),
            Some(LastStmt::Return(_) | LastStmt::Break(_) | LastStmt::Continue(_))
        ) || block.stmts().any(throws)
    }

    fn call_of<'c>(
        &self,
        global: &str,
        call: &'c ast::FunctionCall,
    ) -> Option<&'c ast::FunctionArgs> {
        let is_luaus = self.local(global).is_none()
            && !self.assigned.contains_key(&Slot::Global(global.into()));
        match one_step(call.prefix(), call.suffixes())? {
            (name, Suffix::Call(ast::Call::AnonymousCall(arguments))) => {
                (is_luaus && name.token().to_string() == global).then_some(arguments)
            }
            _ => None,
        }
    }

    fn assume_equal(&mut self, read: &Expression, class: &Expression) {
        if let Expression::Var(ast::Var::Expression(path)) = read
            && let Some((name, Suffix::Index(ast::Index::Dot { name: property, .. }))) =
                one_step(path.prefix(), path.suffixes())
            && is_among(property, &self.patterns.require.class_properties)
        {
            self.narrow_to_class(name, class);
        }
    }

    fn narrow_to_class(&mut self, name: &TokenReference, class: &Expression) {
        let Expression::String(class) = class else {
            return;
        };
        let TokenType::StringLiteral { literal, .. } = class.token_type() else {
            return;
        };
        self.narrow_to_instance(name);
        // A table can pass the test, and then have any `Value`.
        let name = name.token().to_string();
        let mut locals = self.locals.iter().rev();
        let declared = locals.find(|local| !local.narrowed && *local.name == *name);
        if let Some(local) = declared.filter(|local| local.value.is_instance()).cloned() {
            let value = local
                .value
                .clone()
                .of_class(Some(Rc::from(literal.as_str())));
            self.narrow(local, value);
        }
    }

    fn narrow(&mut self, local: Local, value: Value) {
        self.locals.push(Local {
            value,
            narrowed: true,
            ..local
        });
    }
}

/// A name with one index or one call after it.
fn one_step<'t>(
    prefix: &'t ast::Prefix,
    mut suffixes: impl Iterator<Item = &'t Suffix>,
) -> Option<(&'t TokenReference, &'t Suffix)> {
    match (prefix, suffixes.next(), suffixes.next()) {
        (ast::Prefix::Name(name), Some(suffix), None) => Some((name, suffix)),
        _ => None,
    }
}

fn first_argument(arguments: &ast::FunctionArgs) -> Option<&Expression> {
    match arguments {
        ast::FunctionArgs::Parentheses { arguments, .. } => arguments.iter().next(),
        _ => None,
    }
}

pub fn is_among(name: &TokenReference, names: &[String]) -> bool {
    names.contains(&name.token().to_string())
}
