//! Checks a lowered rule as a whole, and numbers its types.

use sloyd_ir::{Flags, Opcode};

use super::Lowering;
use crate::error::{Outcome, mistake};
use crate::infer;
use crate::{Case, Node, NodeId, NodeKind, Op, Relation, Shape, TypeClass, TypeId, TypeVar};

/// The matcher keeps a slot for each type on its stack.
pub const MAX_TYPES: usize = 12;
/// Each commutative instruction doubles the forms of a pattern.
const MAX_MATCHED: usize = 10;

impl Lowering<'_, '_> {
    pub(super) fn ids(&self) -> impl Iterator<Item = NodeId> + use<> {
        (0..self.kinds.len() as u8).map(NodeId)
    }

    /// The root and the operands of the pattern's instructions: the nodes that matching gives a value.
    fn bound(&self) -> Vec<NodeId> {
        let (mut bound, mut next) = (vec![self.root], 0);
        while let Some(node) = bound.get(next) {
            if let NodeKind::Match { operands, .. } = self.kinds[node.index()] {
                operands.iter().for_each(|operand| bound.extend(Some(*operand).filter(|new| !bound.contains(new))));
            }
            next += 1;
        }
        bound
    }

    pub(super) fn check_pattern(&self, at: usize) -> Outcome<()> {
        if !matches!(self.kinds[self.root.index()], NodeKind::Match { .. }) {
            return mistake(at, "a pattern must be an instruction with an operand that is not constant");
        }
        if self.kinds.iter().filter(|kind| matches!(kind, NodeKind::Match { .. })).count() > MAX_MATCHED {
            return mistake(at, format!("a pattern can have at most {MAX_MATCHED} instructions"));
        }
        let bound = self.bound();
        let needs_value = |node: &NodeId| {
            matches!(self.kinds[node.index()], NodeKind::Input | NodeKind::Constant | NodeKind::Match { .. })
        };
        match self.ids().filter(needs_value).find(|node| !bound.contains(node)) {
            Some(node) => {
                mistake(self.offsets[node.index()], "this is never an operand by itself, so nothing binds it")
            }
            None => Ok(()),
        }
    }

    /// Only numbers have constants, sizes and known bits. Pointers that are equal may differ in provenance, so
    /// comparing them must not decide which of them is the result, unless the proof follows provenance.
    fn settle_classes(&mut self) -> Outcome<()> {
        let mut numbers = Vec::new();
        for node in self.ids() {
            match self.kinds[node.index()] {
                NodeKind::Constant | NodeKind::Compute(..) => numbers.push(node),
                NodeKind::Width(ty) => numbers.push(NodeId(ty.0)),
                NodeKind::Match { op, operands, .. } | NodeKind::Build { op, operands, .. } => match op {
                    Op::Inst(Opcode::BitCast) => numbers.extend([node, operands[0]]),
                    Op::Inst(Opcode::Select | Opcode::Freeze | Opcode::ExtractElement | Opcode::InsertElement)
                        if !matches!(self.types.get(node.index()).class, TypeClass::Any | TypeClass::Pointer) =>
                    {
                        numbers.push(node);
                    }
                    _ => {}
                },
                _ => {}
            }
            if let NodeKind::Match { op: Op::Inst(Opcode::Select), flags, .. } = self.kinds[node.index()]
                && flags.intersects(Flags::FAST)
            {
                self.require(self.offsets[node.index()], node, infer::FLOAT)?;
            }
        }
        for node in numbers {
            if self.types.get(node.index()).class != TypeClass::Float {
                self.require(self.offsets[node.index()], node, infer::INT)?;
            }
        }
        Ok(())
    }

    /// A type that the pattern does not determine is `i32` if only constants have it, as in `width(x) >u 1`.
    fn settle_free_types(&mut self) -> Outcome<()> {
        let bound: Vec<_> = self.bound().iter().map(|node| self.types.classes.find(node.index())).collect();
        let is_free = |lowering: &Self, node: NodeId| {
            lowering.types.get(node.index()).width.is_none()
                && !bound.contains(&lowering.types.classes.find(node.index()))
        };
        let is_untyped = |node: &NodeId| {
            let is_number = self.is_plain_constant(*node);
            is_free(self, *node) && (!is_number || self.types.get(node.index()).class == TypeClass::Float)
        };
        if let Some(node) = self.ids().find(is_untyped) {
            return mistake(
                self.offsets[node.index()],
                "nothing gives this a type; write `like(x, ...)` for that of `x`",
            );
        }
        for node in self.ids() {
            if is_free(self, node) {
                let width = if self.types.get(node.index()).min_width > 32 { 64 } else { 32 };
                self.require(self.offsets[node.index()], node, infer::sized(TypeClass::Int, width))?;
            }
        }
        Ok(())
    }

    /// A constant takes the shape of the instruction that uses it, so it has none of its own.
    fn shape(&self, node: NodeId) -> Shape {
        if self.kinds[node.index()].is_constant() {
            Shape::Flexible
        } else if self.shapes.find(node.index()) == self.shapes.find(self.root.index()) {
            Shape::Root
        } else {
            Shape::Condition
        }
    }

    pub(super) fn finish(
        mut self,
        guards: Vec<NodeId>,
        profit: Vec<NodeId>,
        may_grow: bool,
        result: NodeId,
    ) -> Outcome<Case> {
        let at = self.offsets[self.root.index()];
        self.settle_pointers()?;
        self.settle_lanes()?;
        self.settle_classes()?;
        self.settle_free_types()?;
        let (types, numbers) = self.number_types();
        if types.len() > MAX_TYPES {
            return mistake(at, format!("this rule has more than {MAX_TYPES} types"));
        }
        let number = |ty: TypeId| numbers[ty.index()];
        let nodes = self.ids().map(|node| {
            let kind = match self.kinds[node.index()] {
                NodeKind::Width(ty) => NodeKind::Width(number(ty)),
                NodeKind::Precision(ty) => NodeKind::Precision(number(ty)),
                kind => kind,
            };
            Node { kind, ty: numbers[node.index()], shape: self.shape(node) }
        });
        let name = |node| self.scope.iter().find(|&&(_, named)| named == node).map_or("", |(name, _)| name).to_owned();
        let relations = renumbered(&self.relations, number);
        if relations.iter().any(|relation| matches!(relation, Relation::Narrower(a, b) if a == b)) {
            return mistake(at, "a cast in this rule goes from a type to the same type");
        }
        let (nodes, names) = (nodes.collect(), self.ids().map(name).collect());
        Ok(Case {
            label: String::new(),
            types,
            relations,
            nodes,
            names,
            root: self.root,
            guards,
            profit,
            may_grow,
            result,
        })
    }

    /// The distinct types, and the number of each node's. Integers of one fixed width are one type.
    fn number_types(&self) -> (Vec<TypeVar>, Vec<TypeId>) {
        let mut seen: Vec<(usize, TypeVar)> = Vec::new();
        let numbers = self.ids().map(|node| {
            let (class, ty) = (self.types.classes.find(node.index()), self.types.get(node.index()));
            let is_same = |&(other_class, other): &(usize, TypeVar)| {
                other_class == class || ty.width.is_some() && (ty.class, ty.width) == (other.class, other.width)
            };
            TypeId(seen.iter().position(is_same).unwrap_or_else(|| {
                seen.push((class, ty));
                seen.len() - 1
            }) as u8)
        });
        let numbers = numbers.collect();
        (seen.into_iter().map(|(_, ty)| ty).collect(), numbers)
    }
}

fn renumbered(relations: &[Relation], number: impl Fn(TypeId) -> TypeId) -> Vec<Relation> {
    let renumber = |&relation: &Relation| match relation {
        Relation::Narrower(a, b) => Relation::Narrower(number(a), number(b)),
        Relation::SameWidth(a, b) => Relation::SameWidth(number(a), number(b)),
        Relation::HoldsWidthOf(a, b) => Relation::HoldsWidthOf(number(a), number(b)),
        Relation::EvenBytes(a) => Relation::EvenBytes(number(a)),
    };
    let is_trivial =
        |relation: &Relation| matches!(relation, Relation::SameWidth(a, b) | Relation::HoldsWidthOf(a, b) if a == b);
    let mut relations: Vec<_> = relations.iter().map(renumber).filter(|relation| !is_trivial(relation)).collect();
    relations.sort();
    relations.dedup();
    relations
}
