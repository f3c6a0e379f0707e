//! Whether an integer is known not to be zero, or a pointer not to be null: by its definition, its attributes, or a
//! dominating condition.

use sloyd_ir::{
    AttrKind, Const, ConstKind, Flags, GlobalKind, Inst, Int, Intrinsic, Linkage, MdKind, Opcode, Predicate, Value,
};

use super::Facts;
use crate::{Inspect, Pointers, Step};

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
            // Such as the pointer of an empty vector in Rust.
            ConstKind::Expr(expr) if expr.opcode == Opcode::IntToPtr => {
                self.width(expr.operands[0].into()) <= self.width(constant.into())
                    && self.is_nonzero_constant(expr.operands[0])
            }
            ConstKind::Expr(expr) if expr.flags.contains(Flags::INBOUNDS) => self.is_nonzero_constant(expr.operands[0]),
            _ => false,
        }
    }

    fn is_declared_nonzero(self, value: Value) -> bool {
        if self.int_width(value).is_some() {
            return self.declared_range(value).is_some_and(|range| !range.contains(&Int::zero(range.width())));
        }
        let cx = self.function.cx;
        let sets = self.attrs(value);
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
        let data = &self.function[inst];
        let operands = self.function.body.operands(inst);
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
            Opcode::InsertElement | Opcode::ShuffleVector => of(1) && of(0),
            // A lane is made of whole narrower lanes.
            Opcode::BitCast => {
                self.int_width(operands[0]).is_some_and(|part| self.width(inst.into()).is_multiple_of(part)) && of(0)
            }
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
            let flags = self.function[step].flags;
            let amount = self.int(amount);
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
        let starts = || self.function.incoming(phi).filter(|&(value, _)| !self.steps_from(value, phi, 2));
        // With one way in, nothing fans out.
        let is_single = starts().nth(1).is_none();
        self.depth < super::MAX_DEPTH
            && starts().all(|(value, from)| {
                let is_tested = |(test, outcome)| self.excludes_zero(value, test, outcome);
                let there = self.leaving(from);
                self.edge_condition(from, block).is_some_and(is_tested)
                    || Self { depth: if is_single { self.depth } else { there.depth }, ..there }.is_nonzero(value)
            })
    }

    /// Whether a value is the phi, or the phi moved by steps that cannot reach null.
    fn steps_from(self, value: Value, phi: Inst, depth: u32) -> bool {
        let (Some(inst), Some(depth)) = (value.as_inst(), depth.checked_sub(1)) else { return value == phi };
        let (flags, operands) = (self.function[inst].flags, self.function.body.operands(inst));
        match self.function[inst].opcode {
            Opcode::GetElementPtr => {
                (flags.contains(Flags::NUW) || flags.contains(Flags::INBOUNDS) && self.null_is_invalid(value))
                    && self.steps_from(operands[0], phi, depth)
            }
            Opcode::Select => operands[1..].iter().all(|&arm| self.steps_from(arm, phi, depth)),
            _ => inst == phi,
        }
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
}
