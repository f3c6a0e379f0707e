//! Turns a syntax tree into the nodes of a [`Case`]: resolves names, expands definitions and decides what is constant.

mod finish;
mod flags;
mod lanes;
mod modifiers;
mod pointers;
mod typing;

pub use finish::MAX_TYPES;

use rustc_hash::FxHashMap;
use sloyd_ir::Opcode;

use crate::error::{Outcome, mistake};
use crate::infer::{self, Classes, Types};
use crate::parse::{Arm, Call, Definition, Expr, ExprKind};
use crate::{
    Case, Literal, Measure, NodeId, NodeKind, Op, Operands, Primitive, Property, Relation, TypeClass, TypeVar,
};

/// The matcher keeps a slot for each node on its stack.
pub const MAX_NODES: usize = 128;
const MAX_EXPANSION_DEPTH: usize = 16;
/// A definition need not add a node, so [`MAX_NODES`] does not bound the work of expanding them.
const MAX_EXPANSIONS: usize = 1024;

pub(crate) type Definitions<'a> = FxHashMap<&'a str, Definition<'a>>;

/// The part of a rule that is being read.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Part {
    Pattern,
    Guard,
    Profit,
    Result,
}

/// Until `finish`, each node has a type variable and a shape variable of its own number.
#[derive(Clone)]
pub(crate) struct Lowering<'a, 'd> {
    definitions: &'d Definitions<'a>,
    part: Part,
    scope: Vec<(&'a str, NodeId)>,
    /// Inside a definition, where the rule uses it, and how deeply definitions are nested.
    expansion: Option<(usize, usize)>,
    expansions_so_far: usize,
    kinds: Vec<NodeKind>,
    offsets: Vec<usize>,
    types: Types,
    shapes: Classes,
    relations: Vec<Relation>,
    /// What `one` and `fixed` in the pattern have asked for.
    marked: Vec<(Measure, NodeId)>,
    root: NodeId,
}

impl<'a, 'd> Lowering<'a, 'd> {
    /// Reads the pattern, which all the arms of a rule share.
    pub fn new(definitions: &'d Definitions<'a>, pattern: &Expr<'a>) -> Outcome<Self> {
        let mut lowering = Self {
            definitions,
            part: Part::Pattern,
            scope: Vec::new(),
            expansion: None,
            expansions_so_far: 0,
            kinds: Vec::new(),
            offsets: Vec::new(),
            types: Types::default(),
            shapes: Classes::default(),
            relations: Vec::new(),
            marked: Vec::new(),
            root: NodeId(0),
        };
        lowering.root = lowering.expr(pattern)?;
        lowering.scope.push(("it", lowering.root));
        lowering.check_pattern(pattern.at)?;
        Ok(lowering)
    }

    pub fn arm(mut self, arm: &Arm<'a>) -> Outcome<Case> {
        self.part = Part::Guard;
        let guards = self.conditions(arm.guards.iter())?;
        self.part = Part::Profit;
        let is_growth = |expr: &&Expr<'_>| matches!(expr.kind, ExprKind::Name("growing"));
        let mut profit = Vec::new();
        for (mark, node) in self.marked.clone() {
            profit.push(self.measure(self.offsets[node.index()], mark, &[node])?);
        }
        profit.extend(self.conditions(arm.profit.iter().filter(|expr| !is_growth(expr)))?);
        self.part = Part::Result;
        let (last, bindings) = arm.results.split_last().expect("a list is never empty");
        for binding in bindings {
            if !matches!(binding.kind, ExprKind::Bind(..)) {
                return mistake(binding.at, "only `name = expression` may come before the result");
            }
            self.expr(binding)?;
        }
        let result = self.expr(last)?;
        let is_bounded = |kind: &NodeKind| matches!(kind, NodeKind::Build { op: Op::Within, .. });
        if let Some(node) = self.kinds.iter().position(is_bounded).filter(|&node| node != result.index()) {
            return mistake(self.offsets[node], "`within` must be the whole result");
        }
        self.same_type(last.at, self.root, result)?;
        self.shapes.join(self.root.index(), result.index());
        self.finish(guards, profit, arm.profit.iter().any(|expr| is_growth(&expr)), result)
    }

    fn conditions<'e>(&mut self, clauses: impl Iterator<Item = &'e Expr<'a>>) -> Outcome<Vec<NodeId>>
    where
        'a: 'e,
    {
        let mut conditions = Vec::new();
        for clause in clauses {
            match clause.kind {
                ExprKind::Bind(..) => drop(self.expr(clause)?),
                _ => conditions.push(self.condition(clause)?),
            }
        }
        Ok(conditions)
    }

    fn condition(&mut self, expr: &Expr<'a>) -> Outcome<NodeId> {
        let node = self.expr(expr)?;
        if !self.is_plain_constant(node) {
            return self.fail(expr.at, "a condition cannot be a value of the program; compare it, as in `c == true`");
        }
        self.require(expr.at, node, infer::BOOL)?;
        Ok(node)
    }

    /// A mistake inside a definition is reported where the rule uses it.
    fn fail<T>(&self, at: usize, message: impl Into<String>) -> Outcome<T> {
        mistake(self.expansion.map_or(at, |(used_at, _)| used_at), message)
    }

    fn add(&mut self, at: usize, kind: NodeKind, ty: TypeVar) -> Outcome<NodeId> {
        if self.kinds.len() == MAX_NODES {
            return self.fail(at, format!("this rule has more than {MAX_NODES} parts"));
        }
        self.kinds.push(kind);
        self.offsets.push(self.expansion.map_or(at, |(used_at, _)| used_at));
        self.types.fresh(ty);
        Ok(NodeId(self.shapes.fresh() as u8))
    }

    fn lookup(&self, name: &str) -> Option<NodeId> {
        self.scope.iter().find(|(known, _)| *known == name).map(|&(_, node)| node)
    }

    fn is_plain_constant(&self, node: NodeId) -> bool {
        self.kinds[node.index()].is_plain_constant()
    }

    fn expr(&mut self, expr: &Expr<'a>) -> Outcome<NodeId> {
        let at = expr.at;
        match &expr.kind {
            &ExprKind::Int(value) => self.int(at, value),
            &ExprKind::Float(value) => self.add(at, NodeKind::Literal(Literal::Float(value)), infer::FLOAT),
            ExprKind::Name(name) => self.name(at, name),
            ExprKind::Flag(step, word) if word.text == "stride" => {
                let step = self.name(at, step)?;
                self.measure(at, Measure::Stride, &[step])
            }
            ExprKind::Flag(instruction, flag) => self.has_flag(at, instruction, *flag),
            ExprKind::Call(call) => self.call(at, call),
            ExprKind::Bind(name, inner) => {
                let node = self.expr(inner)?;
                if self.lookup(name).is_some() || *name == "it" {
                    return self.fail(at, format!("`{name}` already has a meaning"));
                }
                self.scope.push((name, node));
                Ok(node)
            }
        }
    }

    fn int(&mut self, at: usize, value: i64) -> Outcome<NodeId> {
        let min_width = if value < 0 { 65 - value.leading_ones() } else { (64 - value.leading_zeros()).max(1) };
        let class = if value == 0 { TypeClass::IntOrPointer } else { TypeClass::Int };
        self.add(at, NodeKind::Literal(Literal::Int(value)), TypeVar { class, width: None, min_width })
    }

    fn name(&mut self, at: usize, name: &'a str) -> Outcome<NodeId> {
        if let Some(node) = self.lookup(name) {
            return Ok(node);
        }
        let (literal, ty) = match name {
            "true" => (Literal::Int(-1), infer::BOOL),
            "false" => (Literal::Int(0), infer::BOOL),
            "poison" => (Literal::Poison, infer::ANY),
            "undef" => (Literal::Undef, infer::ANY),
            "SMIN" => (Literal::SignedMin, infer::INT),
            "SMAX" => (Literal::SignedMax, infer::INT),
            "LARGEST" => (Literal::SignedMax, infer::FLOAT),
            "INF" => (Literal::Float(f64::INFINITY), infer::FLOAT),
            "NAN" => (Literal::Float(f64::NAN), infer::FLOAT),
            _ => return self.variable(at, name),
        };
        self.add(at, NodeKind::Literal(literal), ty)
    }

    fn variable(&mut self, at: usize, name: &'a str) -> Outcome<NodeId> {
        if let Some(definition) = self.definitions.get(name).filter(|definition| definition.parameters.is_empty()) {
            return self.expand(at, definition, &[]);
        }
        if self.part != Part::Pattern || self.expansion.is_some() || name == "it" {
            return self.fail(at, format!("the pattern does not bind `{name}`"));
        }
        let is_constant = name.starts_with(|first: char| first.is_ascii_uppercase());
        let node = self.add(at, if is_constant { NodeKind::Constant } else { NodeKind::Input }, infer::ANY)?;
        if name != "_" {
            self.scope.push((name, node));
        }
        Ok(node)
    }

    fn expand(&mut self, at: usize, definition: &Definition<'a>, arguments: &[NodeId]) -> Outcome<NodeId> {
        let (used_at, depth) = self.expansion.unwrap_or((at, 0));
        if depth == MAX_EXPANSION_DEPTH {
            let cause = format!("a definition cannot use itself, or nest others more than {MAX_EXPANSION_DEPTH} deep");
            return self.fail(at, cause);
        }
        if self.expansions_so_far == MAX_EXPANSIONS {
            return self.fail(at, format!("this rule uses definitions more than {MAX_EXPANSIONS} times"));
        }
        self.expansions_so_far += 1;
        let parameters = definition.parameters.iter().copied().zip(arguments.iter().copied()).collect();
        let outer = (std::mem::replace(&mut self.scope, parameters), self.expansion.replace((used_at, depth + 1)));
        let node = self.expr(&definition.body);
        (self.scope, self.expansion) = outer;
        node
    }

    fn call(&mut self, at: usize, call: &Call<'a>) -> Outcome<NodeId> {
        let arguments = call.arguments.iter().map(|argument| self.expr(argument)).collect::<Outcome<Vec<_>>>()?;
        let name = call.name;
        if let Some(op) = Op::from_name(name) {
            let op = self.with_modifiers(op, &call.modifiers)?;
            self.check_arity(at, name, op.arity(), &arguments)?;
            if op == Op::Within {
                self.check_bounded(at, &arguments)?;
            }
            return self.operation(at, op, call, &arguments);
        }
        if !call.modifiers.is_empty() || !call.flags.is_empty() {
            return self.fail(at, format!("`{name}` is not an instruction, so it takes no flags or modifiers"));
        }
        if let Some(definition) = self.definitions.get(name) {
            self.check_arity(at, name, definition.parameters.len(), &arguments)?;
            self.expand(at, definition, &arguments)
        } else if let Some(property) = Property::from_name(name) {
            self.check_arity(at, name, property.signature().len() - 2, &arguments)?;
            self.primitive(at, Primitive::Test(property), &arguments)
        } else if let (Part::Pattern, Some(mark @ (Measure::OneUse | Measure::Fixed)), &[node]) =
            (self.part, Measure::from_name(name), &arguments[..])
        {
            self.marked.push((mark, node));
            Ok(node)
        } else if let Some(measure) = Measure::from_name(name) {
            self.check_arity(at, name, measure.signature().len() - 2, &arguments)?;
            self.measure(at, measure, &arguments)
        } else {
            self.type_function(at, name, &arguments)
        }
    }

    fn check_arity(&self, at: usize, name: &str, expected: usize, arguments: &[NodeId]) -> Outcome<()> {
        match arguments.len() {
            found if found == expected => Ok(()),
            found => self.fail(at, format!("`{name}` takes {expected} operands, not {found}")),
        }
    }

    fn check_bounded(&self, at: usize, arguments: &[NodeId]) -> Outcome<()> {
        let is_fit = self.part == Part::Result
            && arguments[0] == self.root
            && matches!(self.kinds[self.root.index()], NodeKind::Match { op: Op::Call(builtin), .. } if builtin.wrapping_opcode().is_none())
            && arguments[1..].iter().all(|&bound| self.is_plain_constant(bound));
        if is_fit { Ok(()) } else { self.fail(at, "`within` is a result, of `it`, which is a call, and two constants") }
    }

    /// An operation on constants is computed. On values it is matched, queried or built, according to the part.
    fn operation(&mut self, at: usize, op: Op, call: &Call<'a>, arguments: &[NodeId]) -> Outcome<NodeId> {
        let is_constant = arguments.iter().all(|&argument| self.is_plain_constant(argument));
        if is_constant || matches!(self.part, Part::Guard | Part::Profit) {
            if op.names_lane() || op == Op::STEP {
                return self.fail(at, format!("`{op}` needs a value, and stands in a pattern or a result"));
            }
            return self.primitive(at, Primitive::Op(op), arguments);
        }
        let operands = Operands::new(arguments);
        let kind = match self.part {
            Part::Pattern => NodeKind::Match { op, operands, flags: self.required_flags(op, &call.flags)? },
            _ => NodeKind::Build { op, operands, flags: self.granted_flags(at, op, &call.flags)? },
        };
        let node = self.add(at, kind, infer::ANY)?;
        self.apply_signature(at, op.signature(), arguments, node)?;
        if !op.names_lane() {
            self.join_shapes(op, arguments, node);
        }
        self.relate(at, op, arguments, node)?;
        Ok(node)
    }

    fn primitive(&mut self, at: usize, primitive: Primitive, arguments: &[NodeId]) -> Outcome<NodeId> {
        let operands = Operands::new(arguments);
        let kind = if primitive == Primitive::Op(Op::Inst(Opcode::Freeze)) {
            return self.fail(at, "only a value can be frozen, and only in a pattern or a result");
        } else if arguments.iter().all(|&argument| self.is_plain_constant(argument)) {
            NodeKind::Compute(primitive, operands)
        } else if primitive.is_query() {
            self.check_queried(at, arguments)?;
            NodeKind::Known(primitive, operands)
        } else {
            return self.fail(at, "a condition cannot compute with values; name the instruction in the pattern, or ask a query such as `disjoint`");
        };
        let node = self.add(at, kind, infer::ANY)?;
        self.apply_signature(at, primitive.signature(), arguments, node)?;
        if let Primitive::Op(op) = primitive {
            self.relate(at, op, arguments, node)?;
        }
        Ok(node)
    }

    fn measure(&mut self, at: usize, measure: Measure, arguments: &[NodeId]) -> Outcome<NodeId> {
        if measure.is_about_profit() && self.part != Part::Profit {
            return self.fail(at, format!("`{}` is about profit, so it belongs after `when`", measure.name()));
        }
        self.check_queried(at, arguments)?;
        let node = self.add(at, NodeKind::Measure(measure, Operands::new(arguments)), infer::ANY)?;
        self.apply_signature(at, measure.signature(), arguments, node)?;
        Ok(node)
    }

    fn check_queried(&self, at: usize, arguments: &[NodeId]) -> Outcome<()> {
        let is_unfit = |&argument: &NodeId| {
            matches!(
                self.kinds[argument.index()],
                NodeKind::Build { .. } | NodeKind::Literal(Literal::Poison | Literal::Undef)
            )
        };
        if self.part == Part::Pattern {
            self.fail(at, "a query belongs after `if`")
        } else if arguments.iter().any(is_unfit) {
            self.fail(at, "a query can only ask about constants and the values of the pattern")
        } else {
            Ok(())
        }
    }
}
