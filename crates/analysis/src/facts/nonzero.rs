//! Whether a value is zero, a power of two, or equal to another.

use sloyd_ir::{
    AttrKind, Const, ConstKind, Flags, GlobalKind, Inst, Int, Intrinsic, Linkage, MdKind, Opcode, Predicate, Value,
};

use super::Facts;
use crate::{Inspect, Pointers, Range, Step};

impl Facts<'_> {
    /// Whether an integer is not zero, or a pointer not null.
    pub fn is_nonzero(self, value: Value) -> bool {
        if let Some(constant) = value.as_const() {
            return self.is_nonzero_constant(constant);
        }
        self.is_declared_nonzero(value)
            || value.as_inst().zip(self.deeper()).is_some_and(|(inst, facts)| facts.is_nonzero_instruction(inst))
            || self.is_settled_nonzero(value)
    }

    /// Whether it is a pointer into an address space in which no object lies at address zero.
    fn null_is_invalid(self, value: Value) -> bool {
        let space = self.function.cx.scalar_type(self.function.type_of(value)).address_space();
        space.is_some_and(|space| !self.function.null_is_valid(space))
    }

    fn is_nonzero_constant(self, constant: Const) -> bool {
        let cx = self.function.cx;
        match cx.const_kind(constant) {
            ConstKind::Int(value) => !value.is_zero(),
            ConstKind::Poison => true,
            ConstKind::Splat(lane) => self.is_nonzero_constant(lane),
            ConstKind::Aggregate(lanes) => lanes.iter().all(|&lane| self.is_nonzero_constant(lane)),
            ConstKind::Global(id) => {
                let global = cx.global(id);
                matches!(global.kind, GlobalKind::Variable(_) | GlobalKind::Function(_))
                    && global.linkage != Linkage::ExternWeak
                    && global.address_space == 0
                    && global.attachment(MdKind::ABSOLUTE_SYMBOL).is_none()
            }
            ConstKind::Expr(expr) if expr.flags.contains(Flags::INBOUNDS) => self.is_nonzero_constant(expr.operands[0]),
            _ => false,
        }
    }

    fn is_declared_nonzero(self, value: Value) -> bool {
        if self.int_width(value).is_some() {
            return self.declared_range(value).is_some_and(|range| !range.contains(&Int::zero(range.width())));
        }
        let (cx, sets) = (self.function.cx, self.attrs(value));
        let has = |kind| sets.iter().any(|&set| cx.has_attr(set, kind));
        let is_attached = |kind| value.as_inst().is_some_and(|inst| self.function.attachment(inst, kind).is_some());
        let points_at_object = || {
            sets.iter().any(|&set| cx.int_attr(set, AttrKind::Dereferenceable).is_some_and(|bytes| bytes > 0))
                || has(AttrKind::ByVal)
                || is_attached(MdKind::DEREFERENCEABLE)
        };
        has(AttrKind::NonNull) || is_attached(MdKind::NONNULL) || points_at_object() && self.null_is_invalid(value)
    }

    fn is_settled_nonzero(self, value: Value) -> bool {
        let mut found = false;
        self.for_each_condition(value, |test, outcome| found = found || self.excludes_zero(value, test, outcome));
        if !found && self.function.type_of(value).is_ptr() {
            self.for_each_assumed(value, "nonnull", |_| found = true);
            return found || self.is_used_as_address(value);
        }
        found
    }

    /// Whether an access that would be undefined on a null pointer has already happened.
    fn is_used_as_address(self, pointer: Value) -> bool {
        let (Some(context), function) = (self.context, self.function) else { return false };
        let needs_object = |slot| {
            let user = function.user(slot);
            let is_access = matches!(function[user].opcode, Opcode::Load | Opcode::Store)
                && !function[user].flags.contains(Flags::VOLATILE)
                && function.accessed_pointer(user) == Some(pointer);
            let is_promised = || {
                let index = function.operand_index(slot);
                function.call(user).filter(|call| index < call.args.len()).is_some_and(|call| {
                    let sets = call.param_attrs(index);
                    let has = |kind| sets.iter().any(|&set| function.cx.has_attr(set, kind));
                    has(AttrKind::NonNull) && has(AttrKind::NoUndef) || has(AttrKind::Dereferenceable)
                })
            };
            user != context
                && (is_access || is_promised())
                && self.dominators().value_dominates(&function, user.into(), context)
        };
        self.null_is_invalid(pointer) && function.uses(pointer).take(20).any(needs_object)
    }

    fn excludes_zero(self, value: Value, test: Value, outcome: bool) -> bool {
        let Some((predicate, left, right)) = self.as_icmp(test) else { return false };
        let predicate = if outcome { predicate } else { predicate.inverse() };
        let (predicate, other) = if left == value { (predicate, right) } else { (predicate.swapped(), left) };
        let is_excluded = |bound: Int| !Int::zero(bound.width()).compare(predicate, &bound);
        (left == value || right == value)
            && (predicate == Predicate::Ugt
                || predicate == Predicate::Ne && self.is_zero(other)
                || self.int(other).is_some_and(is_excluded))
    }

    fn is_nonzero_instruction(self, inst: Inst) -> bool {
        let (data, operands) = (&self.function[inst], self.function.body.operands(inst));
        let of = |index: usize| self.is_nonzero(operands[index]);
        let keeps_bits = data.flags.intersects(Flags::NO_WRAP | Flags::EXACT);
        let by_structure = match data.opcode {
            Opcode::Alloca => return self.null_is_invalid(inst.into()) || data.ty == sloyd_ir::Type::PTR,
            Opcode::Load | Opcode::Invoke => return false,
            Opcode::GetElementPtr => return self.is_nonzero_address(inst),
            Opcode::ZExt | Opcode::SExt | Opcode::ExtractElement => return of(0),
            Opcode::PtrToInt | Opcode::IntToPtr => self.width(operands[0]) <= self.width(inst.into()) && of(0),
            Opcode::Trunc | Opcode::Shl | Opcode::LShr | Opcode::AShr | Opcode::UDiv | Opcode::SDiv if keeps_bits => {
                of(0)
            }
            Opcode::Shl => self.known_bits(operands[0]).ones.bit(0),
            Opcode::LShr | Opcode::AShr => self.known_bits(operands[0]).is_negative(),
            Opcode::Or => {
                of(1)
                    || of(0)
                    || self.fills_zero(operands[0], operands[1])
                    || self.are_settled_apart(operands[0], operands[1])
            }
            Opcode::Sub | Opcode::Xor => {
                self.differ(operands[0], operands[1]) || self.fills_zero(operands[0], operands[1])
            }
            Opcode::ExtractValue if self.function.indices(inst) == [0] => match self.checked_arithmetic(operands[0]) {
                Some((Opcode::Add, _, a, b)) => self.is_nonzero_sum(a, b, Flags::empty()),
                Some((Opcode::Sub, _, a, b)) => self.differ(a, b),
                Some((_, _, a, b)) => self.is_nonzero_product(a, b, false),
                None => false,
            },
            Opcode::Add => self.is_nonzero_sum(operands[0], operands[1], data.flags),
            Opcode::Mul => self.is_nonzero_product(operands[0], operands[1], keeps_bits),
            Opcode::Select => [(true, operands[1]), (false, operands[2])].into_iter().all(|(outcome, arm)| {
                self.is_nonzero(arm) || self.excludes_zero(arm, operands[0], outcome) && self.is_stable(arm)
            }),
            Opcode::Phi => self.is_nonzero_phi(inst),
            Opcode::Freeze => of(0) && self.is_not_poison(operands[0]),
            Opcode::Call => self.is_nonzero_call(inst),
            _ => false,
        };
        by_structure || self.depth <= 2 && data.opcode != Opcode::Phi && self.has_set_bit(inst.into())
    }

    fn has_set_bit(self, value: Value) -> bool {
        self.int_width(value).is_some() && !Self { depth: self.depth - 1, ..self }.known_bits(value).ones.is_zero()
    }

    /// Whether one of the two is an extension of a test that the other is zero.
    fn fills_zero(self, a: Value, b: Value) -> bool {
        [(a, b), (b, a)].into_iter().any(|(value, filler)| {
            let test = self.operands_of(filler, Opcode::ZExt).or(self.operands_of(filler, Opcode::SExt));
            test.and_then(|[test]| self.as_icmp(test)).is_some_and(|(predicate, left, right)| {
                predicate == Predicate::Eq && left == value && self.is_zero(right) && self.is_stable(value)
            })
        })
    }

    fn is_nonzero_sum(self, a: Value, b: Value, flags: Flags) -> bool {
        let either = || self.is_nonzero(b) || self.is_nonzero(a);
        if flags.contains(Flags::NUW) {
            return either();
        }
        let (left, right) = (self.known_bits(a), self.known_bits(b));
        let exceeds_min = |known: &crate::KnownBits| known.ones.count_ones() > 1;
        left.is_non_negative() && right.is_non_negative() && either()
            || left.is_negative() && right.is_negative() && (exceeds_min(&left) || exceeds_min(&right))
            || left.is_non_negative() && self.is_pow2(b, false)
            || right.is_non_negative() && self.is_pow2(a, false)
            || self.fills_zero(a, b)
    }

    fn is_nonzero_product(self, a: Value, b: Value, is_exact: bool) -> bool {
        let is_odd = |factor| self.known_bits(factor).ones.bit(0);
        self.is_nonzero(b) && self.is_nonzero(a) && (is_exact || is_odd(a) || is_odd(b))
    }

    fn is_nonzero_address(self, gep: Inst) -> bool {
        let flags = self.function[gep].flags;
        let stays_in_object = flags.contains(Flags::INBOUNDS) && self.null_is_invalid(gep.into());
        let moves = || {
            // No partial sum of the offsets wraps or leaves the object, so one that is not zero is enough.
            let width = self.function.cx.index_type(self.function[gep].ty).and_then(|ty| ty.int_width()).unwrap_or(0);
            let is_some = |bytes: u64| bytes > 0 && (width >= 64 || bytes >> width == 0);
            let adds = |&(index, step): &(Value, Step)| match step {
                Step::Field(bytes) => is_some(bytes),
                Step::Stride(bytes) | Step::Scalable(bytes) => {
                    is_some(bytes) && self.width(index) <= width && self.is_nonzero(index)
                }
            };
            self.function.as_gep(gep.into()).is_some_and(|gep| self.function.steps(&gep).iter().any(adds))
        };
        (stays_in_object || flags.contains(Flags::NUW)) && (self.is_nonzero(self.function.operand(gep, 0)) || moves())
    }

    fn is_nonzero_phi(self, phi: Inst) -> bool {
        if let Some((start, _, step, amount)) = self.recurrence(phi)
            && let Some(start) = self.int(start).filter(|start| !start.is_zero())
        {
            let (flags, amount) = (self.function[step].flags, self.int(amount));
            let stays = match self.function[step].opcode {
                Opcode::Add if flags.contains(Flags::NUW) => true,
                Opcode::Add => {
                    flags.contains(Flags::NSW) && amount.is_some_and(|by| by.is_negative() == start.is_negative())
                }
                Opcode::Mul => flags.intersects(Flags::NO_WRAP) && amount.is_some_and(|by| !by.is_zero()),
                Opcode::Shl | Opcode::LShr | Opcode::AShr => !flags.is_empty(),
                _ => false,
            };
            if stays {
                return true;
            }
        }
        let block = self.function.block_of(phi);
        self.depth < super::MAX_DEPTH
            && self.function.incoming(phi).all(|(value, from)| {
                let is_tested = |(test, outcome)| self.excludes_zero(value, test, outcome);
                value == phi
                    || self.edge_condition(from, block).is_some_and(is_tested)
                    || self.leaving(from).is_nonzero(value)
            })
    }

    fn is_nonzero_call(self, call: Inst) -> bool {
        use Intrinsic::*;
        let Some((intrinsic, arguments)) = self.as_intrinsic(call.into()) else { return false };
        let of = |index: usize| self.is_nonzero(arguments[index]);
        let is_positive = |index: usize| self.is_non_negative(arguments[index]) && of(index);
        match intrinsic {
            Abs | Bswap | Bitreverse | Ctpop | UshlSat | SshlSat | VectorReverse => of(0),
            VectorReduceOr | VectorReduceUmax | VectorReduceUmin | VectorReduceSmax | VectorReduceSmin => of(0),
            Fshl | Fshr => arguments[0] == arguments[1] && of(0),
            Umax | UaddSat => of(1) || of(0) || self.fills_zero(arguments[0], arguments[1]),
            Smax if is_positive(1) || is_positive(0) => true,
            Umin | Smin | Smax => of(1) && of(0),
            SsubSat | Ucmp | Scmp => self.differ(arguments[0], arguments[1]),
            SaddSat => self.is_nonzero_sum(arguments[0], arguments[1], Flags::NSW),
            Ctlz | Cttz => self.count_range(call.into()).is_some_and(|range| !range.first().is_zero()),
            Vscale => true,
            _ => false,
        }
    }

    /// Whether an integer has exactly one bit set, or with `or_zero` at most one.
    pub fn is_pow2(self, value: Value, or_zero: bool) -> bool {
        let cx = self.function.cx;
        let fits = |int: Int| int.is_power_of_two() || or_zero && int.is_zero();
        match value.as_const().map(|constant| cx.const_kind(constant)) {
            Some(ConstKind::Aggregate(lanes)) => {
                lanes.iter().all(|&lane| cx.is_poison(lane) || cx.as_int(lane).is_some_and(fits))
            }
            Some(_) => self.int(value).is_some_and(fits),
            None => {
                let mut found = or_zero && self.width(value) == 1;
                self.for_each_condition(value, |test, outcome| {
                    found = found || self.counts_one_bit(value, test, outcome, or_zero)
                });
                found
                    || value
                        .as_inst()
                        .zip(self.deeper())
                        .is_some_and(|(inst, facts)| facts.is_pow2_instruction(inst, or_zero))
            }
        }
    }

    fn counts_one_bit(self, value: Value, test: Value, outcome: bool, or_zero: bool) -> bool {
        let counts = self.as_icmp(test).and_then(|(predicate, count, bound)| {
            self.as_intrinsic(count).filter(|&call| call == (Intrinsic::Ctpop, &[value][..]))?;
            Range::satisfying(if outcome { predicate } else { predicate.inverse() }, &self.int(bound)?)
        });
        counts.is_some_and(|counts| {
            counts.last().is_one() && (counts.first().is_one() || or_zero && counts.first().is_zero())
        })
    }

    fn is_pow2_instruction(self, inst: Inst, or_zero: bool) -> bool {
        let (data, operands) = (&self.function[inst], self.function.body.operands(inst));
        let of = |index: usize| self.is_pow2(operands[index], or_zero);
        let keeps_bit = or_zero || data.flags.intersects(Flags::NO_WRAP | Flags::EXACT);
        let first_is = |test: fn(&Int) -> bool| self.int(operands[0]).is_some_and(|first| test(&first));
        match data.opcode {
            Opcode::ZExt => of(0),
            Opcode::Trunc => or_zero && of(0),
            Opcode::Shl => first_is(Int::is_one) || keeps_bit && of(0),
            Opcode::LShr => first_is(Int::is_signed_min) || keeps_bit && of(0),
            Opcode::UDiv => data.flags.contains(Flags::EXACT) && of(0),
            Opcode::Mul => keeps_bit && of(1) && of(0),
            Opcode::And => {
                let is_lowest_bit = |a: usize, b: usize| {
                    self.as_neg(operands[a]) == Some(operands[b])
                        && self.is_stable(operands[b])
                        && (or_zero || self.is_nonzero(operands[b]))
                };
                or_zero && (of(1) || of(0)) || is_lowest_bit(0, 1) || is_lowest_bit(1, 0)
            }
            Opcode::Add => {
                let is_mask =
                    self.operands_of(operands[0], Opcode::LShr).is_some_and(|[ones, _]| self.is_all_ones(ones));
                is_mask
                    && (or_zero || data.flags.contains(Flags::NUW))
                    && self.int(operands[1]).is_some_and(|int| int.is_one())
            }
            Opcode::Select => of(1) && of(2),
            Opcode::Phi => self.is_pow2_phi(inst, or_zero),
            Opcode::Call => match self.function.intrinsic(inst) {
                Some(Intrinsic::Umin | Intrinsic::Umax | Intrinsic::Smin | Intrinsic::Smax) => of(1) && of(0),
                Some(Intrinsic::Bswap | Intrinsic::Bitreverse) => of(0),
                Some(Intrinsic::Fshl | Intrinsic::Fshr) => {
                    operands[0] == operands[1] && self.is_stable(operands[0]) && of(0)
                }
                Some(Intrinsic::Vscale) => self.function.has_attr(AttrKind::VScaleRange),
                _ => false,
            },
            _ => false,
        }
    }

    fn is_pow2_phi(self, phi: Inst, or_zero: bool) -> bool {
        let by_induction = self.recurrence(phi).is_some_and(|(start, from, step, amount)| {
            let keeps_bit = or_zero || !self.function[step].flags.is_empty();
            let is_positive = self.int(start).is_some_and(|start| start.is_positive());
            let stays = match self.function[step].opcode {
                Opcode::Shl | Opcode::LShr => true,
                Opcode::AShr => is_positive,
                Opcode::SDiv => {
                    is_positive && self.int(amount).is_some_and(|by| by.is_power_of_two() && by.is_positive())
                }
                Opcode::Mul | Opcode::UDiv => self.at(step).is_pow2(amount, false),
                _ => false,
            };
            keeps_bit && stays && self.leaving(from).is_pow2(start, or_zero)
        });
        by_induction
            || self.depth < super::MAX_DEPTH && self.all_incoming(phi, |facts, value| facts.is_pow2(value, or_zero))
    }

    /// Whether two integers or pointers are unequal.
    pub fn differ(self, a: Value, b: Value) -> bool {
        if a == b {
            return false;
        }
        if self.is_zero(a) || self.is_zero(b) {
            return self.is_nonzero(if self.is_zero(a) { b } else { a });
        }
        let by_bits = || {
            let right = self.known_bits(b);
            !right.is_unknown() && right.both(&self.known_bits(a)).is_contradictory()
        };
        self.differ_by_structure(a, b) || self.int_width(a).is_some() && by_bits() || self.are_settled_apart(a, b)
    }

    fn are_settled_apart(self, a: Value, b: Value) -> bool {
        !a.is_const() && !b.is_const() && self.settled_comparison(Predicate::Ne, a, b) == Some(true)
    }

    pub(super) fn differ_by_structure(self, a: Value, b: Value) -> bool {
        let Some(facts) = self.deeper() else { return false };
        facts.moves_away(a, b)
            || facts.moves_away(b, a)
            || facts.through_injection(a, b).is_some_and(|(a, b)| facts.differ(a, b))
            || [(a, b), (b, a)].into_iter().any(|(choice, other)| {
                let arms = self.operands_of(choice, Opcode::Select).filter(|_| self.depth < 2);
                arms.is_some_and(|[_, x, y]| facts.differ(x, other) && facts.differ(y, other))
            })
    }

    /// Whether `result` is an operation on `base` that cannot leave it as it is.
    fn moves_away(self, result: Value, base: Value) -> bool {
        let Some(opcode) = self.opcode(result).filter(|opcode| opcode.is_binary()) else { return false };
        let (Some(other), flags) = (self.other_operand(result, opcode, base), self.flags(result)) else { return false };
        let scales = |identity: i64| {
            let changes = self.int(other).is_some_and(|by| by != Int::from_i64(by.width(), identity));
            flags.intersects(Flags::NO_WRAP) && changes && self.is_nonzero(base)
        };
        let moves = match opcode {
            Opcode::Add | Opcode::Sub | Opcode::Xor => self.is_nonzero(other),
            Opcode::Or => flags.contains(Flags::DISJOINT) && self.is_nonzero(other),
            Opcode::Mul => scales(1),
            Opcode::Shl => scales(0),
            Opcode::LShr | Opcode::UDiv => {
                let least = u32::from(opcode == Opcode::UDiv);
                self.int(other).is_some_and(|by| by.active_bits() > least) && self.is_nonzero(base)
            }
            _ => false,
        };
        moves && self.is_stable(base)
    }

    /// The `x` and `y` of `f(x)` and `f(y)`, where `f` gives different results for different operands.
    fn through_injection(self, a: Value, b: Value) -> Option<(Value, Value)> {
        let opcode = self.opcode(a).filter(|&opcode| self.opcode(b) == Some(opcode))?;
        let (left, right) = (self.function.body.operands(a.as_inst()?), self.function.body.operands(b.as_inst()?));
        let is_exact = (self.flags(a) & self.flags(b)).intersects(Flags::NO_WRAP | Flags::EXACT | Flags::DISJOINT);
        let apart = |shared: usize, other: usize| {
            (left[shared] == right[other] && self.is_stable(left[shared])).then(|| (left[1 - shared], right[1 - other]))
        };
        match opcode {
            Opcode::ZExt | Opcode::SExt => {
                Some((left[0], right[0])).filter(|&(x, y)| self.function.type_of(x) == self.function.type_of(y))
            }
            Opcode::Or if !is_exact => None,
            Opcode::Add | Opcode::Xor | Opcode::Or => apart(0, 0).or(apart(1, 1)).or(apart(0, 1)).or(apart(1, 0)),
            Opcode::Sub => apart(0, 0).or(apart(1, 1)),
            Opcode::Mul if is_exact && self.is_nonzero(left[1]) => apart(1, 1),
            Opcode::Shl | Opcode::LShr | Opcode::AShr if is_exact => apart(1, 1),
            _ => None,
        }
    }
}
