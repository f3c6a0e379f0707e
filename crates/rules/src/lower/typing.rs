//! The constraints that operations and annotations put on types and shapes.

use sloyd_ir::Opcode;

use super::Lowering;
use crate::error::Outcome;
use crate::infer::{self, of_class, sized};
use crate::{Builtin, NodeId, NodeKind, Op, Relation, TypeClass, TypeId, TypeVar};

/// The type that an annotation such as `i8(x)` asks for.
fn annotation(name: &str) -> Option<TypeVar> {
    let width = |prefix| name.strip_prefix(prefix)?.parse().ok().filter(|width| (1..=128).contains(width));
    match name {
        "int" => Some(infer::INT),
        "fp" => Some(infer::FLOAT),
        "bool" => Some(infer::BOOL),
        "f32" => Some(sized(TypeClass::Float, 32)),
        "f64" => Some(sized(TypeClass::Float, 64)),
        _ => width('i').map(|width| sized(TypeClass::Int, width)),
    }
}

impl Lowering<'_, '_> {
    pub(super) fn require(&mut self, at: usize, node: NodeId, wanted: TypeVar) -> Outcome<()> {
        self.types.require(node.index(), wanted).or_else(|conflict| self.fail(at, conflict))
    }

    pub(super) fn same_type(&mut self, at: usize, a: NodeId, b: NodeId) -> Outcome<()> {
        self.types.unify(a.index(), b.index()).or_else(|conflict| self.fail(at, conflict))
    }

    pub(super) fn apply_signature(
        &mut self,
        at: usize,
        signature: &str,
        arguments: &[NodeId],
        result: NodeId,
    ) -> Outcome<()> {
        let letters = signature.bytes().filter(|&letter| letter != b'>');
        let typed: Vec<_> = letters.zip(arguments.iter().copied().chain([result])).collect();
        for &(letter, node) in &typed {
            let wanted = match letter {
                b'i' | b'j' | b'n' => infer::INT,
                b'f' | b'g' => infer::FLOAT,
                b'p' => of_class(TypeClass::IntOrPointer),
                b'q' => of_class(TypeClass::Pointer),
                b'b' | b'c' | b'B' => infer::BOOL,
                b'w' | b'W' => infer::WORD,
                _ => infer::ANY,
            };
            self.require(at, node, wanted)?;
            let &(_, first) = typed.iter().find(|(other, _)| *other == letter).expect("it is there itself");
            self.same_type(at, first, node)?;
            if letter.is_ascii_uppercase() && !self.is_plain_constant(node) {
                return self.fail(at, "the last operand must be a constant");
            }
        }
        Ok(())
    }

    /// An instruction that works lane by lane has the shape of its operands, but for the condition of a `select`.
    pub(super) fn join_shapes(&mut self, op: Op, arguments: &[NodeId], result: NodeId) {
        for argument in arguments[op.subject()..].iter().filter(|node| !self.kinds[node.index()].is_constant()) {
            self.shapes.join(argument.index(), result.index());
        }
    }

    /// Adds what an operation needs beyond its signature.
    pub(super) fn relate(&mut self, at: usize, op: Op, arguments: &[NodeId], result: NodeId) -> Outcome<()> {
        let (from, to) = (TypeId(arguments[0].0), TypeId(result.0));
        let is_instruction = !self.kinds[result.index()].is_constant();
        self.relations.push(match op {
            Op::Inst(Opcode::ZExt | Opcode::SExt | Opcode::FpExt) if is_instruction => Relation::Narrower(from, to),
            Op::Inst(Opcode::Trunc | Opcode::FpTrunc) if is_instruction => Relation::Narrower(to, from),
            Op::Inst(Opcode::BitCast) => Relation::SameWidth(from, to),
            Op::Call(Builtin::BSwap) => Relation::EvenBytes(to),
            Op::Call(Builtin::UCmp | Builtin::SCmp) => {
                return self.require(at, result, TypeVar { min_width: 2, ..infer::INT });
            }
            _ => return Ok(()),
        });
        Ok(())
    }

    /// The functions that speak of types: `width(x)`, `precision(x)`, `like(x, e)`, `same(e)` and annotations.
    pub(super) fn type_function(&mut self, at: usize, name: &str, arguments: &[NodeId]) -> Outcome<NodeId> {
        let wanted = annotation(name);
        if wanted.is_none() && !matches!(name, "width" | "precision" | "like" | "same") {
            return self.fail(at, format!("there is no operation called `{name}`"));
        }
        self.check_arity(at, name, if name == "like" { 2 } else { 1 }, arguments)?;
        let subject = arguments[0];
        let size = match name {
            "like" => return self.same_type(at, subject, arguments[1]).map(|()| arguments[1]),
            "width" => NodeKind::Width(TypeId(subject.0)),
            "precision" => {
                self.require(at, subject, infer::FLOAT)?;
                NodeKind::Precision(TypeId(subject.0))
            }
            _ => return self.require(at, subject, wanted.unwrap_or(infer::ANY)).map(|()| subject),
        };
        let node = self.add(at, size, infer::INT)?;
        self.relations.push(Relation::HoldsWidthOf(TypeId(node.0), TypeId(subject.0)));
        Ok(node)
    }
}
