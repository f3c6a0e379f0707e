//! The SCEVs of values. A header's phi is an AddRec if it comes round the back edge as itself plus other amounts.

use sloyd_ir::{Flags, Inst, Int, Intrinsic, Loop, Opcode, Predicate, Value};

use super::{AddRec, MinMax, ScalarEvolution, Scev, ScevKind, Scevs};
use crate::{Gep, Inspect, Pointers, Step};

/// How many nodes a value's SCEV may have when written out, since it is walked as a tree.
const MAX_SIZE: u32 = 256;
/// How many instructions are searched for the way from a phi to its next value.
const MAX_INCREMENT_SEARCH: u32 = 32;

/// An instruction that adds to one of its operands.
#[derive(Clone, Copy)]
enum Increment {
    Add(Value, Flags),
    Sub(Value, Flags),
    Gep(Inst),
}

impl ScalarEvolution<'_> {
    /// None for a value that is neither an integer nor a plain pointer.
    pub fn of(&mut self, value: Value) -> Option<Scev> {
        if let Some(&known) = self.cache.of_value.get(&value) {
            return Some(known);
        }
        let function = self.facts.function;
        let width = self.width_of(function.type_of(value))?;
        let found = match (function.as_int(value), value.as_inst()) {
            (Some(int), _) => Some(self.constant(int)),
            (_, Some(inst)) if !self.facts.dominators().is_reachable(function.block_of(inst)) => None,
            (_, Some(inst)) => self.deeper(|scev| scev.of_instruction(inst, width)),
            _ => self.of_gep(value, width),
        };
        let expr = match found {
            Some(expr) if self.summary(expr).size <= MAX_SIZE => expr,
            _ => self.intern(ScevKind::Unknown(value), width),
        };
        self.cache.of_value.insert(value, expr);
        self.cache.record(expr, value);
        Some(expr)
    }

    fn of_instruction(&mut self, inst: Inst, width: u32) -> Option<Scev> {
        use Opcode::*;
        let function = self.facts.function;
        if let Some((opcode, _, a, b)) = self.as_arithmetic(inst) {
            let (a, b) = (self.of(a)?, self.of(b)?);
            let result = self.arithmetic(opcode, a, b);
            return Some(self.with_increment_flags(inst, result));
        }
        let opcode = function[inst].opcode;
        let operands = function.body.operands(inst);
        let constant = operands.get(1).and_then(|&operand| function.as_int(operand));
        Some(match opcode {
            Phi => self.of_phi(inst, width)?,
            GetElementPtr => self.of_gep(inst.into(), width)?,
            UDiv | URem => {
                let (a, b) = (self.of(operands[0])?, self.of(operands[1])?);
                if opcode == UDiv { self.udiv(a, b) } else { self.urem(a, b) }
            }
            Shl | LShr => {
                let shift = constant?.clamp_to(width);
                if shift == width {
                    return None;
                }
                let a = self.of(operands[0])?;
                let power = self.constant(Int::one_bit(width, shift));
                if opcode == Shl { self.mul(&[a, power]) } else { self.udiv(a, power) }
            }
            // This is how `instcombine` writes the sign extension of a truncation.
            AShr => {
                let (whole, amount) = function.with_constant(operands[0], Shl)?;
                let shift = amount.clamp_to(width);
                if constant? != amount || shift == 0 || shift == width {
                    return None;
                }
                let whole = self.of(whole)?;
                let low = self.resize(whole, width - shift, false);
                self.resize(low, width, true)
            }
            And => {
                let power = constant.map(|mask| mask.add_i64(1)).filter(Int::is_power_of_two)?;
                let a = self.of(operands[0])?;
                let power = self.constant(power);
                self.urem(a, power)
            }
            Xor if constant.is_some_and(|mask| mask.is_all_ones()) => {
                let a = self.of(operands[0])?;
                let ones = self.number(a, -1);
                self.sub(ones, a)
            }
            Trunc | PtrToInt => {
                let a = self.of(operands[0])?;
                let a = self.as_integer(a);
                self.resize(a, width, false)
            }
            ZExt | SExt => self.extended(operands[0], width, opcode == SExt)?,
            Select if function[inst].ty.is_int() => self.of_select(inst)?,
            Call => {
                let kind = match function.intrinsic(inst)? {
                    Intrinsic::Umax => MinMax::UMax,
                    Intrinsic::Smax => MinMax::SMax,
                    Intrinsic::Umin => MinMax::UMin,
                    Intrinsic::Smin => MinMax::SMin,
                    _ => return None,
                };
                let pair = [self.of(operands[0])?, self.of(operands[1])?];
                self.min_max(kind, &pair)
            }
            _ => return None,
        })
    }

    /// An `add`, `sub` or `mul` with its no-wrap flags, also where it is written as a disjoint `or` or as the result of
    /// an overflow intrinsic.
    fn as_arithmetic(&self, inst: Inst) -> Option<(Opcode, Flags, Value, Value)> {
        let function = self.facts.function;
        let flags = function[inst].flags;
        match (function[inst].opcode, function.operands(inst)) {
            (opcode @ (Opcode::Add | Opcode::Sub | Opcode::Mul), &[a, b]) => Some((opcode, flags, a, b)),
            (Opcode::Or, &[a, b]) if flags.contains(Flags::DISJOINT) => Some((Opcode::Add, Flags::NO_WRAP, a, b)),
            (Opcode::ExtractValue, &[pair]) if function.indices(inst) == [0] => {
                let (opcode, _, a, b) = self.facts.checked_arithmetic(pair)?;
                Some((opcode, Flags::empty(), a, b))
            }
            _ => None,
        }
    }

    /// `add`, `sub` or `mul`.
    pub fn arithmetic(&mut self, opcode: Opcode, a: Scev, b: Scev) -> Scev {
        match opcode {
            Opcode::Add => self.add(&[a, b]),
            Opcode::Sub => self.sub(a, b),
            _ => self.mul(&[a, b]),
        }
    }

    /// A value, extended. An instruction that does not wrap may be extended operand by operand.
    pub fn extended(&mut self, value: Value, width: u32, signed: bool) -> Option<Scev> {
        let narrow = self.of(value)?;
        let whole = self.resize(narrow, width, signed);
        if self.has_add_rec(narrow)
            && matches!(self.kind(whole), ScevKind::Cast(..))
            && let Some((opcode, flags, a, b)) = value.as_inst().and_then(|inst| self.as_arithmetic(inst))
            && flags.contains(if signed { Flags::NSW } else { Flags::NUW })
            && let Some(a) = self.deeper(|scev| scev.extended(a, width, signed))
            && let Some(b) = self.deeper(|scev| scev.extended(b, width, signed))
        {
            return Some(self.arithmetic(opcode, a, b));
        }
        Some(whole)
    }

    /// The increment of an induction variable is poison unless every increment before it kept its promise.
    fn with_increment_flags(&mut self, inst: Inst, expr: Scev) -> Scev {
        let function = self.facts.function;
        let Some(after) = self.as_affine(expr) else { return expr };
        for &operand in function.body.operands(inst) {
            if let Some(phi) = function.as_op(operand, Opcode::Phi)
                && function.block_of(phi) == self.loops.header(after.of)
                && function.operands(phi).contains(&inst.into())
                && let Some(&own) = self.cache.of_value.get(&operand)
                && let Some(before) = self.as_affine_in(own, after.of)
            {
                return self.add_rec(AddRec { flags: before.flags, ..after });
            }
        }
        expr
    }

    fn of_gep(&mut self, value: Value, width: u32) -> Option<Scev> {
        let gep = self.facts.function.as_gep(value)?;
        let base = self.of(gep.base)?;
        let offset = self.offset_of(&gep, width)?;
        let sum = self.add(&[base, offset]);
        Some(value.as_inst().map_or(sum, |inst| self.with_increment_flags(inst, sum)))
    }

    fn offset_of(&mut self, gep: &Gep, width: u32) -> Option<Scev> {
        let mut terms = Scevs::from_slice(&[self.constant(Int::zero(width))]);
        for (index, step) in self.facts.function.steps(gep) {
            terms.push(match step {
                Step::Field(bytes) => self.constant(Int::new(width, bytes)),
                Step::Stride(bytes) => {
                    let factors = [self.constant(Int::new(width, bytes)), self.extended(index, width, true)?];
                    self.mul(&factors)
                }
                Step::Scalable(_) => return None,
            });
        }
        Some(self.add(&terms))
    }

    fn of_select(&mut self, inst: Inst) -> Option<Scev> {
        let [condition, if_true, if_false] = self.facts.operands_of(inst.into(), Opcode::Select)?;
        let (predicate, a, b) = self.facts.as_icmp(condition)?;
        let predicate = if [a, b] == [if_true, if_false] {
            predicate
        } else if [b, a] == [if_true, if_false] {
            predicate.swapped()
        } else {
            return None;
        };
        let kind = match predicate {
            Predicate::Ugt | Predicate::Uge => MinMax::UMax,
            Predicate::Sgt | Predicate::Sge => MinMax::SMax,
            Predicate::Ult | Predicate::Ule => MinMax::UMin,
            Predicate::Slt | Predicate::Sle => MinMax::SMin,
            _ => return None,
        };
        let pair = [self.of(a)?, self.of(b)?];
        Some(self.min_max(kind, &pair))
    }

    fn of_phi(&mut self, phi: Inst, width: u32) -> Option<Scev> {
        let function = self.facts.function;
        let loops = self.loops;
        let of = loops.headed_by(function.block_of(phi))?;
        let start = function.incoming_from(phi, loops.preheader(&function, of)?)?;
        let next = function.incoming_from(phi, loops.latch(&function, of)?)?;
        let mut increments = Vec::new();
        let mut budget = MAX_INCREMENT_SEARCH;
        if !self.find_increments(phi, next, of, &mut budget, &mut increments) {
            return self.of_trailing_phi(of, start, next);
        }
        // While its amounts are worked out, the phi stands for itself, and so any that depends on it is of no use.
        let itself = self.intern(ScevKind::Unknown(phi.into()), width);
        self.cache.of_value.insert(phi.into(), itself);
        let mut amounts = Scevs::from_slice(&[self.constant(Int::zero(width))]);
        let mut flags = Flags::empty();
        for &increment in &increments {
            let amount;
            (amount, flags) = self.amount(increment, width)?;
            amounts.push(self.as_polynomial(amount, of)?);
        }
        let start = self.of(start)?;
        let step = self.add(&amounts);
        if increments.len() > 1 || !self.is_invariant(step, of) {
            flags = Flags::empty();
        }
        let is_polynomial = self.is_invariant(start, of) && self.degree(step, of) < super::polynomials::MAX_DEGREE;
        is_polynomial.then(|| self.add_rec(AddRec { start, step, of, flags }))
    }

    /// A phi that takes another of its header, and starts one step behind that: `previous = i`.
    fn of_trailing_phi(&mut self, of: Loop, start: Value, next: Value) -> Option<Scev> {
        let function = self.facts.function;
        let source = function.operands_of(next, Opcode::Trunc).map_or(next, |[wide]| wide);
        function.as_op(source, Opcode::Phi).filter(|&ahead| function.block_of(ahead) == self.loops.header(of))?;
        let (start, next) = (self.of(start)?, self.of(next)?);
        let ahead = self.as_affine_in(next, of)?;
        let second = self.add(&[start, ahead.step]);
        if !self.is_pointer(start) && self.are_equal(second, ahead.start) {
            Some(self.add_rec(AddRec { start, flags: Flags::empty(), ..ahead }))
        } else {
            None
        }
    }

    /// Searches backwards, depth first, for a chain of increments that leads from the phi to `value`.
    fn find_increments(&self, phi: Inst, value: Value, of: Loop, budget: &mut u32, chain: &mut Vec<Increment>) -> bool {
        let function = self.facts.function;
        if value == phi {
            return true;
        }
        let Some(inst) = value.as_inst() else { return false };
        if *budget == 0 || !self.loops.contains(of, function.block_of(inst)) {
            return false;
        }
        *budget -= 1;
        let ways = match self.as_arithmetic(inst) {
            Some((Opcode::Add, flags, a, b)) => {
                [Some((a, Increment::Add(b, flags))), Some((b, Increment::Add(a, flags)))]
            }
            Some((Opcode::Sub, flags, a, b)) => [Some((a, Increment::Sub(b, flags))), None],
            _ if function[inst].opcode == Opcode::GetElementPtr => {
                [Some((function.operand(inst, 0), Increment::Gep(inst))), None]
            }
            _ => return false,
        };
        for (previous, increment) in ways.into_iter().flatten() {
            if self.find_increments(phi, previous, of, budget, chain) {
                chain.push(increment);
                return true;
            }
        }
        false
    }

    /// What an increment adds, and the no-wrap flags of that addition.
    fn amount(&mut self, increment: Increment, width: u32) -> Option<(Scev, Flags)> {
        let function = self.facts.function;
        match increment {
            Increment::Add(amount, flags) => Some((self.of(amount)?, flags)),
            Increment::Sub(amount, flags) => {
                let subtracted = self.of(amount)?;
                let can_negate = !self.bounds(subtracted).signed().contains(&Int::signed_min(width));
                Some((self.negated(subtracted), if can_negate { flags & Flags::NSW } else { Flags::empty() }))
            }
            Increment::Gep(inst) => {
                let flags = function[inst].flags;
                let amount = self.offset_of(&function.as_gep(inst.into())?, width)?;
                let rises = flags.contains(Flags::NUSW) && self.bounds(amount).is_non_negative();
                Some((amount, if rises || flags.contains(Flags::NUW) { Flags::NUW } else { Flags::empty() }))
            }
        }
    }
}
