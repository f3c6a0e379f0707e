//! Evaluation in a different type: a whole expression is computed in the type that it is cast to, and the cast goes.
//!
//! ```text
//! trunc(zext(a) + zext(b))   =>   a + b
//! ```

use sloyd_analysis::{Facts, Inspect};
use sloyd_ir::{Flags, Inst, Int, Opcode, Type, Value};
use sloyd_rules::{Builtin, Op};

use super::term::{Placement, Term};
use crate::combiner::{Combiner, Rewrite};
use crate::expr::Expr;
use crate::matcher::should_retype;

const MAX_DEPTH: u32 = 16;

pub fn narrow(combiner: &mut Combiner<'_, '_>, trunc: Inst) -> Option<Rewrite> {
    let retyper = Retyper::of(combiner, trunc)?;
    let (term, _) = retyper.retyped(combiner.operand(trunc, 0), 0)?;
    Some(Rewrite::Replace(combiner.build_term(trunc, term, Placement::AtModels(""))))
}

/// The wide result has the right low bits. Its high bits are then cleared or filled, unless they are right already.
pub fn widen(combiner: &mut Combiner<'_, '_>, extension: Inst) -> Option<Rewrite> {
    let is_narrowed_again =
        combiner.single_use(extension).is_some_and(|slot| combiner[combiner.user(slot)].opcode == Opcode::Trunc);
    let retyper = Retyper::of(combiner, extension)?;
    if is_narrowed_again {
        return None;
    }
    let Retyper { from, to, cast, .. } = retyper;
    let (term, spoiled) = retyper.retyped(combiner.operand(extension, 0), 0)?;
    let wide = combiner.build_term(extension, term, Placement::AtModels(""));
    let kept = Int::low_mask(to, from - spoiled);
    let gap = Int::new(to, (to - from).into());
    Some(Rewrite::Replace(match cast {
        Opcode::ZExt if combiner.facts().known_bits(wide).zeros.or(&kept).is_all_ones() => wide,
        Opcode::ZExt => combiner.build_with_int(Opcode::And, wide, kept),
        _ if combiner.facts().sign_bits(wide) > to - from => wide,
        _ => {
            let raised = combiner.build_with_int(Opcode::Shl, wide, gap.clone());
            combiner.build_with_int(Opcode::AShr, raised, gap)
        }
    }))
}

#[derive(Clone, Copy)]
struct Retyper<'a> {
    facts: Facts<'a>,
    cast: Opcode,
    ty: Type,
    from: u32,
    to: u32,
}

impl<'a> Retyper<'a> {
    fn of(combiner: &'a Combiner<'_, '_>, cast: Inst) -> Option<Self> {
        let facts = combiner.facts();
        let ty = combiner[cast].ty;
        let source = combiner.operand(cast, 0);
        // Rules deal with a cast of a cast.
        facts.opcode(source).filter(|opcode| {
            !opcode.is_cast()
                || (*opcode, combiner[cast].opcode) == (Opcode::SExt, Opcode::ZExt)
                || *opcode == Opcode::Trunc && combiner[cast].opcode != Opcode::Trunc && facts.flags(source).is_empty()
        })?;
        let from = facts.width(source);
        let to = facts.width(cast.into());
        let cast = combiner[cast].opcode;
        if !(if ty.is_vector() { cast == Opcode::Trunc } else { should_retype(combiner.cx, from, to) }) {
            return None;
        }
        Some(Self { facts, cast, ty, from, to })
    }

    /// The value in the new type. For a `zext`, also how many of the old type's top bits are wrong, where they
    /// should be zero.
    fn retyped(self, value: Value, depth: u32) -> Option<(Term, u32)> {
        use Opcode::*;
        let function = self.facts.function;
        let ty = self.ty;
        if value.is_const() {
            let cast = Expr::new(Op::Inst(self.cast), ty, &[value]).fold(function.cx)?;
            if !function.is_immediate(value) {
                return None;
            }
            return Some((Value::from(cast).into(), 0));
        }
        let model = value.as_inst()?;
        if depth >= MAX_DEPTH {
            return None;
        }
        let opcode = function[model].opcode;
        let operands = function.operands(model);
        if matches!(opcode, ZExt | SExt | Trunc) && function.type_of(operands[0]) == ty {
            return Some((operands[0].into(), 0));
        }
        if !function.has_one_use(model) {
            return None;
        }
        let of = |index: usize| self.retyped(operands[index], depth + 1);
        let apply = |op, operands: Vec<Term>| Term::Apply {
            op,
            ty,
            flags: function[model].flags & Flags::EXACT,
            operands,
            model,
        };
        Some(match opcode {
            ZExt | SExt | Trunc => {
                let resize = if self.facts.width(operands[0]) > self.to {
                    Trunc
                } else if opcode == SExt {
                    SExt
                } else {
                    ZExt
                };
                (apply(Op::Inst(resize), vec![operands[0].into()]), 0)
            }
            Select => {
                let ((a, spoiled), (b, _)) = of(1).zip(of(2)).filter(|(a, b)| a.1 == b.1)?;
                (apply(Op::Inst(Select), vec![operands[0].into(), a, b]), spoiled)
            }
            Phi => {
                let incoming = (0..operands.len())
                    .map(|index| of(index).filter(|(_, spoiled)| *spoiled == 0).map(|(term, _)| term));
                (Term::Phi { ty, incoming: incoming.collect::<Option<_>>()?, model }, 0)
            }
            Call => {
                let op = Expr::of(function, value)?.op;
                let is_unsigned = matches!(op, Op::Call(Builtin::UMin | Builtin::UMax));
                if !is_unsigned || self.cast != Trunc || !self.fits(model, 0) || !self.fits(model, 1) {
                    return None;
                }
                let ((a, _), (b, _)) = of(0).zip(of(1))?;
                (apply(op, vec![a, b]), 0)
            }
            _ if opcode.is_binary() => {
                let ((a, left), (b, right)) = (of(0)?, of(1)?);
                let spoiled = if self.cast == Trunc {
                    self.narrows(model).then_some(0)?
                } else {
                    if right != 0 {
                        return None;
                    }
                    self.widens(model, left)?
                };
                (apply(Op::Inst(opcode), vec![a, b]), spoiled)
            }
            _ => return None,
        })
    }

    /// Whether an operand loses nothing in the narrow type. Like every fact here, that must hold where `inst` runs: beyond
    /// a phi, what is known at the cast may be of another turn of a loop.
    fn fits(self, inst: Inst, index: usize) -> bool {
        self.facts.at(inst).known_bits(self.facts.function.operand(inst, index)).leading_zeros() >= self.from - self.to
    }

    /// Whether the low bits of a binary operation follow from the low bits of its operands.
    fn narrows(self, inst: Inst) -> bool {
        use Opcode::*;
        let facts = self.facts.at(inst);
        let operands = self.facts.function.operands(inst);
        let farthest = || facts.known_bits(operands[1]).umax().clamp_to(self.to);
        let shifts_in_zeros = || {
            let incoming = Int::low_mask(self.from, (self.to + farthest()).min(self.from))
                .and_not(&Int::low_mask(self.from, self.to));
            incoming.is_subset_of(&facts.known_bits(operands[0]).zeros)
        };
        match facts.function[inst].opcode {
            Add | Sub | Mul | And | Or | Xor => true,
            UDiv | URem => self.fits(inst, 0) && self.fits(inst, 1),
            Shl => farthest() < self.to,
            LShr => farthest() < self.to && shifts_in_zeros(),
            AShr => farthest() < self.to && facts.sign_bits(operands[0]) > self.from - self.to,
            _ => false,
        }
    }

    /// How many top bits of a binary operation are spoiled in the wide type, given how many of its first operand are.
    fn widens(self, inst: Inst, spoiled: u32) -> Option<u32> {
        use Opcode::*;
        let facts = self.facts.at(inst);
        let right = self.facts.function.operand(inst, 1);
        let amount = || if self.cast == ZExt { Some(facts.int(right)?.clamp_to(self.from)) } else { None };
        match facts.function[inst].opcode {
            Add | Sub | Mul | And | Or | Xor if spoiled == 0 => Some(0),
            opcode @ (And | Or | Xor) if facts.known_bits(right).leading_zeros() >= spoiled => {
                Some(if opcode == And && right.is_const() { 0 } else { spoiled })
            }
            Shl => Some(spoiled.saturating_sub(amount()?)),
            LShr if spoiled == 0 || !facts.function[inst].flags.contains(Flags::EXACT) => {
                Some((spoiled + amount()?).min(self.from))
            }
            _ => None,
        }
    }
}
