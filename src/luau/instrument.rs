//! Binds a source's free names and adds the deadline checks, without moving a line.

use std::collections::HashMap;
use std::ops::Range;

use full_moon::ast::{self, luau};
use full_moon::node::Node;
use full_moon::tokenizer::TokenReference;
use full_moon::visitors::Visitor;

use super::syntax::{SyntaxError, unused_prefix};

pub fn parse(source: &str) -> Result<ast::Ast, SyntaxError> {
    full_moon::parse_fallible(source, full_moon::LuaVersion::luau())
        .into_result()
        .map_err(|errors| unparsed(errors.first()))
}

pub fn rewrite(source: &str) -> Result<String, SyntaxError> {
    let tree = parse(source)?;
    let prefix = unused_prefix(source);
    let mut walk = Walk::default();
    walk.visit_ast(&tree);
    walk.edits.sort_by_key(|(range, edit)| (range.start, *edit));

    let (globals, tick, fuel) = (
        format!("{prefix}g"),
        format!("{prefix}t"),
        format!("{prefix}f"),
    );
    let mut program = format!("function({globals},{tick},...) local {fuel}=0;");
    let mut done = 0;
    for (range, edit) in walk.edits {
        // What lies inside a dropped range goes with it.
        let Some(kept) = source.get(done..range.start) else {
            continue;
        };
        program.push_str(kept);
        program.push_str(&match edit {
            // Counting down is cheaper than a call. `tick` refuels, or throws.
            Edit::Check => format!(" {fuel}-=1 if {fuel}<0 then {fuel}={tick}() end;"),
            Edit::Bind => format!("{globals}."),
            Edit::Drop => {
                let dropped = source.get(range.clone()).unwrap_or_default();
                format!("do{} end", "\n".repeat(dropped.matches('\n').count()))
            }
        });
        done = range.end;
    }
    program.push_str(source.get(done..).unwrap_or_default());
    program.push_str("\nend");
    Ok(program)
}

fn unparsed(error: Option<&full_moon::Error>) -> SyntaxError {
    let line = error.map_or(1, |error| error.range().0.line());
    let why = error
        .map(full_moon::Error::error_message)
        .unwrap_or_default();
    SyntaxError::new(
        line,
        format!("placeguard cannot parse this line ({why}); write it another way"),
    )
}

/// In the order that they take when they fall on one spot.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Edit {
    Check,
    Drop,
    Bind,
}

#[derive(Default)]
struct Walk {
    edits: Vec<(Range<usize>, Edit)>,
    /// The locals in scope, innermost last, and where each open scope starts among them.
    locals: Vec<String>,
    scopes: Vec<usize>,
    /// The names that a block starts with: parameters and loop variables.
    entering: HashMap<*const ast::Block, Vec<String>>,
    /// The bodies of open `repeat` loops, whose locals last through the condition.
    repeats: Vec<*const ast::Block>,
}

impl Walk {
    fn declare<'a>(&mut self, names: impl IntoIterator<Item = &'a TokenReference>) {
        self.locals.extend(names.into_iter().map(spelling));
    }

    fn declare_in(&mut self, block: &ast::Block, names: impl IntoIterator<Item = String>) {
        self.entering.entry(block).or_default().extend(names);
    }

    fn close_scope(&mut self) {
        let start = self.scopes.pop().unwrap_or_default();
        self.locals.truncate(start);
    }

    fn mention(&mut self, name: &TokenReference) {
        if !self.locals.contains(&spelling(name)) {
            let at = name.token().start_position().bytes();
            self.edits.push((at..at, Edit::Bind));
        }
    }

    fn check_after(&mut self, node: &impl Node) {
        let at = span(node).end;
        self.edits.push((at..at, Edit::Check));
    }
}

fn spelling(name: &TokenReference) -> String {
    name.token().to_string()
}

fn span(node: &impl Node) -> Range<usize> {
    let starts = node.tokens().map(|t| t.token().start_position().bytes());
    let ends = node.tokens().map(|t| t.token().end_position().bytes());
    starts.min().unwrap_or_default()..ends.max().unwrap_or_default()
}

impl Visitor for Walk {
    fn visit_block(&mut self, block: &ast::Block) {
        self.scopes.push(self.locals.len());
        let names = self.entering.remove(&std::ptr::from_ref(block));
        self.locals.extend(names.unwrap_or_default());
    }

    fn visit_block_end(&mut self, block: &ast::Block) {
        if self.repeats.last() != Some(&std::ptr::from_ref(block)) {
            self.close_scope();
        }
    }

    fn visit_repeat(&mut self, node: &ast::Repeat) {
        self.repeats.push(node.block());
        self.check_after(node.repeat_token());
    }

    fn visit_repeat_end(&mut self, _: &ast::Repeat) {
        self.repeats.pop();
        self.close_scope();
    }

    fn visit_while(&mut self, node: &ast::While) {
        self.check_after(node.do_token());
    }

    fn visit_numeric_for(&mut self, node: &ast::NumericFor) {
        self.declare_in(node.block(), [spelling(node.index_variable())]);
        self.check_after(node.do_token());
    }

    fn visit_generic_for(&mut self, node: &ast::GenericFor) {
        self.declare_in(node.block(), node.names().iter().map(spelling));
        self.check_after(node.do_token());
    }

    fn visit_function_body(&mut self, body: &ast::FunctionBody) {
        let names = body
            .parameters()
            .iter()
            .filter_map(|parameter| match parameter {
                ast::Parameter::Name(name) => Some(spelling(name)),
                _ => None,
            });
        self.declare_in(body.block(), names);
        match body.return_type() {
            Some(returns) => self.check_after(returns),
            None => self.check_after(body.parameters_parentheses().tokens().1),
        }
    }

    fn visit_function_declaration(&mut self, node: &ast::FunctionDeclaration) {
        if let Some(first) = node.name().names().iter().next() {
            self.mention(first);
        }
        if node.name().method_name().is_some() {
            self.declare_in(node.body().block(), ["self".to_owned()]);
        }
    }

    fn visit_local_function(&mut self, node: &ast::LocalFunction) {
        self.declare([node.name()]);
    }

    fn visit_const_function(&mut self, node: &luau::ConstFunction) {
        self.declare([node.name()]);
    }

    // At the end: in `local game = game`, the second is still the global.
    fn visit_local_assignment_end(&mut self, node: &ast::LocalAssignment) {
        self.declare(node.names());
    }

    fn visit_const_assignment_end(&mut self, node: &luau::ConstAssignment) {
        self.declare(node.names());
    }

    fn visit_var(&mut self, node: &ast::Var) {
        if let ast::Var::Name(name) = node {
            self.mention(name);
        }
    }

    fn visit_prefix(&mut self, node: &ast::Prefix) {
        if let ast::Prefix::Name(name) = node {
            self.mention(name);
        }
    }

    // A type function never runs, and may not name a local of ours.
    fn visit_stmt(&mut self, node: &ast::Stmt) {
        if matches!(
            node,
            ast::Stmt::TypeFunction(_) | ast::Stmt::ExportedTypeFunction(_)
        ) {
            self.edits.push((span(node), Edit::Drop));
        }
    }
}
