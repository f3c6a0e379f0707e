//! Comparisons and differences of pointers.

use sloyd_analysis::{Gep, Inspect, Pointers, Step};
use sloyd_ir::{Const, Flags, Function, Inst, Int, Opcode, Predicate, Type, Value};

use crate::combiner::{Combiner, Rewrite};
use crate::simplify::Simplifier;

/// Pointers at constant distances from one base, or inside two different objects.
pub fn decided(simplifier: Simplifier<'_, '_>, compare: Inst) -> Option<Value> {
    let function = simplifier.facts.function;
    let (predicate, left, right) =
        simplifier.facts.as_icmp(compare.into()).filter(|&(_, left, _)| function.type_of(left).is_ptr())?;
    let (a, b) = (function.displaced(left), function.displaced(right));
    let order = a.offset.cmp(&b.offset);
    let outcome = match predicate {
        Predicate::Eq | Predicate::Ne if a.base == b.base => order.is_eq() == (predicate == Predicate::Eq),
        Predicate::Eq | Predicate::Ne => {
            let is_inside = |base: Value, offset: i64| {
                function.object_size(base).is_some_and(|size| u64::try_from(offset).is_ok_and(|offset| offset < size))
            };
            // Slots whose lifetimes do not overlap can share an address, and so can constants.
            let is_lasting = |base: Value| {
                function.as_op(base, Opcode::Alloca).is_some_and(|slot| {
                    function.block_of(slot) == function.entry()
                        && function
                            .users(slot)
                            .all(|user| function.intrinsic(user) != Some(sloyd_ir::Intrinsic::LifetimeStart))
                })
            };
            let are_apart = is_inside(a.base, a.offset)
                && is_inside(b.base, b.offset)
                && (is_lasting(a.base) && (is_lasting(b.base) || b.base.is_const())
                    || is_lasting(b.base) && a.base.is_const());
            are_apart.then_some(predicate == Predicate::Ne)?
        }
        _ if a.base != b.base || !(a.flags & b.flags).contains(Flags::INBOUNDS) => return None,
        Predicate::Ult => order.is_lt(),
        Predicate::Ule => order.is_le(),
        Predicate::Ugt => order.is_gt(),
        Predicate::Uge => order.is_ge(),
        _ => return None,
    };
    Some(Const::bool(outcome).into())
}

/// The pointers whose addresses a `sub` subtracts, if it is as wide as their offsets.
fn subtracted(function: Function<'_>, sub: Inst) -> Option<(Value, Value)> {
    let pointer = |index: usize| {
        let value = function.operand(sub, index);
        let of_constant = || {
            function
                .cx
                .as_expr(value.as_const()?)
                .filter(|expr| expr.opcode == Opcode::PtrToInt)
                .map(|expr| expr.operands[0].into())
        };
        function.as_op(value, Opcode::PtrToInt).map(|cast| function.operand(cast, 0)).or_else(of_constant)
    };
    let (left, right) = (pointer(0)?, pointer(1)?);
    let ty = function.type_of(left);
    (ty.is_ptr() && ty == function.type_of(right) && function.cx.index_type(ty) == Some(function[sub].ty))
        .then_some((left, right))
}

pub fn constant_distance(simplifier: Simplifier<'_, '_>, sub: Inst) -> Option<Value> {
    let function = simplifier.facts.function;
    let (left, right) = subtracted(function, sub)?;
    let (a, b) = (function.displaced(left), function.displaced(right));
    a.offset
        .checked_sub(b.offset)
        .filter(|_| a.base == b.base)
        .map(|distance| function.cx.int_of(function[sub].ty, distance).into())
}

/// A pointer's step from the base that it shares with another; none if it is that base.
type Branch = Option<Gep>;

fn common_base(function: Function<'_>, left: Value, right: Value) -> Option<(Branch, Branch)> {
    // The offset is computed anew, which pays only where that is trivial or the address then goes.
    let step = |pointer: Value| {
        function.as_gep(pointer).filter(|gep| {
            let is_cheap = gep.indices.len() == 1 && (gep.source == Type::I8 || gep.indices[0].is_const());
            (is_cheap || function.has_one_use(pointer))
                && function.steps(gep).iter().all(|(_, step)| !matches!(step, Step::Scalable))
        })
    };
    match (step(left), step(right)) {
        (Some(a), _) if a.base == right => Some((Some(a), None)),
        (_, Some(b)) if b.base == left => Some((None, Some(b))),
        (Some(a), Some(b)) if a.base == b.base => Some((Some(a), Some(b))),
        _ => None,
    }
}

impl Combiner<'_, '_> {
    /// The bytes that a step adds, as an integer of the index type `ty`.
    fn build_gep_offset(&mut self, gep: &Branch, ty: Type) -> Value {
        let mut sum = self.cx.zero(ty).into();
        let Some(gep) = gep else { return sum };
        let wrap = (gep.flags & Flags::NUW) | if gep.flags.contains(Flags::NUSW) { Flags::NSW } else { Flags::empty() };
        let bytes = |count: u64| Value::from(self.cx.int(Int::new(ty.int_width().unwrap_or(64), count)));
        let terms: Vec<_> = self
            .function()
            .steps(gep)
            .into_iter()
            .map(|(index, step)| match step {
                Step::Stride(stride) => (Some(index), bytes(stride)),
                Step::Field(offset) => (None, bytes(offset)),
                Step::Scalable => unreachable!("such steps are left alone"),
            })
            .collect();
        for (index, amount) in terms {
            let term = index.map_or(amount, |index| {
                let index = self.build_resize(index, ty, true);
                if self.function().as_u64(amount) == Some(1) {
                    index
                } else {
                    self.build_binary(Opcode::Mul, wrap, index, amount)
                }
            });
            sum = if self.function().is_zero(sum) { term } else { self.build_binary(Opcode::Add, wrap, sum, term) };
        }
        sum
    }
}

fn shared_flags(a: &Branch, b: &Branch) -> Flags {
    a.iter().chain(b).fold(Flags::GEP, |flags, gep| flags & gep.flags)
}

/// Two addresses from one base compare as their offsets do; an address in bounds is null only if its base is.
pub fn offsets(combiner: &mut Combiner<'_, '_>, compare: Inst) -> Option<Rewrite> {
    let function = combiner.function();
    let (predicate, left, right) = function.as_icmp(compare.into()).filter(|(predicate, ..)| !predicate.is_signed())?;
    let space = function.type_of(left).address_space()?;
    if predicate.is_equality()
        && function.is_zero(right)
        && !function.null_is_valid(space)
        && let Some(gep) = function.as_gep(left).filter(|gep| gep.flags.contains(Flags::INBOUNDS))
    {
        return Some(Rewrite::Replace(combiner.build_compare(predicate, gep.base, right)));
    }
    let (a, b) = common_base(function, left, right)?;
    let predicate = match shared_flags(&a, &b) {
        flags if predicate.is_equality() || flags.contains(Flags::NUW) => predicate,
        flags if flags.contains(Flags::NUSW) => predicate.to_signed(),
        _ => return None,
    };
    let ty = function.cx.index_type(Type::ptr(space))?;
    let (a, b) = (combiner.build_gep_offset(&a, ty), combiner.build_gep_offset(&b, ty));
    Some(Rewrite::Replace(combiner.build_compare(predicate, a, b)))
}

pub fn distance(combiner: &mut Combiner<'_, '_>, sub: Inst) -> Option<Rewrite> {
    let (left, right) = subtracted(combiner.function(), sub)?;
    let ((a, b), ty) = (common_base(combiner.function(), left, right)?, combiner[sub].ty);
    let flags = if shared_flags(&a, &b).contains(Flags::INBOUNDS) { Flags::NSW } else { Flags::empty() };
    let (first, second) = (combiner.build_gep_offset(&a, ty), combiner.build_gep_offset(&b, ty));
    Some(Rewrite::Replace(if b.is_none() { first } else { combiner.build_binary(Opcode::Sub, flags, first, second) }))
}
