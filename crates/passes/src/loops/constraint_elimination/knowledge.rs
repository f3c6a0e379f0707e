//! Comparisons as rows of two systems, one that reads values as unsigned and one as signed.
//!
//! Arithmetic that does not wrap is taken apart. The value that is asked about, or that a branch has tested, may be
//! supposed not to be poison, and so may its parts. Nothing else may: what a minimum or an induction variable is bound by
//! is therefore added only once a question or a fact mentions it.

use rustc_hash::FxHashMap;
use sloyd_analysis::{Inspect, Pointers, Step};
use sloyd_ir::{Flags, Function, Inst, Intrinsic, Opcode, Predicate, Value};
use smallvec::SmallVec;

use super::system::{Sum, System};

const MAX_DEPTH: u32 = 4;

/// How many rows the two systems had.
#[derive(Clone, Copy)]
pub(super) struct Mark([usize; 2]);

#[derive(Default)]
pub(super) struct Knowledge {
    systems: [System; 2],
    /// For a phi, the rows that hold wherever it is not poison, and whether each is signed.
    bounds_of_phis: FxHashMap<Value, SmallVec<[(bool, Sum); 2]>>,
    /// A loop's limit that is in question. It may be poison, so what holds only where it is not must not bound it.
    limit: Option<Value>,
    /// Whether that is the value that is being taken apart.
    is_in_doubt: bool,
}

/// `low + gap <= high`
#[derive(Clone, Copy)]
struct Order {
    low: Value,
    high: Value,
    gap: i128,
    signed: bool,
}

impl Order {
    fn of(predicate: Predicate, a: Value, b: Value) -> Self {
        use Predicate::*;
        let (low, high) = if matches!(predicate, Ult | Ule | Slt | Sle) { (a, b) } else { (b, a) };
        Self { low, high, gap: matches!(predicate, Ult | Slt | Ugt | Sgt).into(), signed: predicate.is_signed() }
    }
}

/// The width of a value that a system can hold.
pub(super) fn width_of(function: Function<'_>, value: Value) -> Option<u32> {
    let ty = function.type_of(value);
    let width = match ty.address_space() {
        Some(space) => {
            let spec = function.cx.layout().pointer(space);
            if spec.non_integral || spec.bits != spec.index_bits {
                return None;
            }
            spec.bits
        }
        None => ty.int_width()?,
    };
    if (2..=64).contains(&width) { Some(width) } else { None }
}

fn limits(function: Function<'_>, value: Value, signed: bool) -> [i128; 2] {
    let count = 1_i128 << width_of(function, value).expect("a variable has a width");
    if signed { [-count / 2, count / 2 - 1] } else { [0, count - 1] }
}

impl Knowledge {
    pub fn mark(&self) -> Mark {
        Mark(self.systems.each_ref().map(System::len))
    }

    pub fn forget_since(&mut self, mark: Mark) {
        for (system, len) in self.systems.iter_mut().zip(mark.0) {
            system.truncate(len);
        }
    }

    pub fn learn(&mut self, function: Function<'_>, predicate: Predicate, a: Value, b: Value) {
        use Predicate::*;
        match predicate {
            Eq => {
                for each in [Ule, Uge, Sle, Sge] {
                    self.add(function, Order::of(each, a, b));
                }
            }
            // It sharpens an order that is known.
            Ne if function.is_zero(b) => self.add(function, Order::of(Ugt, a, b)),
            Ne => {
                for (weak, strict) in [(Ule, Ult), (Uge, Ugt), (Sle, Slt), (Sge, Sgt)] {
                    if self.follows(function, Order::of(weak, a, b)) {
                        self.add(function, Order::of(strict, a, b));
                    }
                }
            }
            _ => {
                let order = Order::of(predicate, a, b);
                self.add(function, order);
                if self.is_same_either_way(function, order) {
                    let zero = function.cx.zero(function.type_of(a)).into();
                    self.add(function, Order { signed: !order.signed, ..order });
                    self.add(function, Order::of(Sge, order.low, zero));
                }
            }
        }
    }

    /// Notes a bound on a phi that holds in every iteration.
    pub fn learn_of_phi(&mut self, function: Function<'_>, phi: Inst, predicate: Predicate, bound: Value) {
        let order = Order::of(predicate, phi.into(), bound);
        let mark = self.mark();
        self.limit = Some(bound);
        let row = self.row(function, order);
        self.limit = None;
        self.forget_since(mark);
        self.bounds_of_phis.entry(phi.into()).or_default().extend(row.map(|row| (order.signed, row)));
    }

    pub fn outcome(&mut self, function: Function<'_>, predicate: Predicate, a: Value, b: Value) -> Option<bool> {
        if self.proves(function, predicate, a, b) {
            Some(true)
        } else if self.proves(function, predicate.inverse(), a, b) {
            Some(false)
        } else {
            None
        }
    }

    /// Whether a counter starts in this order to its limit. The limit may be poison until the loop tests it, so the
    /// proof must hold whatever number stands for it then.
    pub fn proves_of_limit(
        &mut self,
        function: Function<'_>,
        predicate: Predicate,
        start: Value,
        limit: Value,
    ) -> bool {
        self.limit = Some(limit);
        let follows = self.follows(function, Order::of(predicate, start, limit));
        self.limit = None;
        follows
    }

    fn proves(&mut self, function: Function<'_>, predicate: Predicate, a: Value, b: Value) -> bool {
        use Predicate::*;
        match predicate {
            Eq => [Ule, Uge].into_iter().all(|each| self.follows(function, Order::of(each, a, b))),
            Ne => [Ult, Ugt, Slt, Sgt].into_iter().any(|each| self.follows(function, Order::of(each, a, b))),
            _ => {
                let order = Order::of(predicate, a, b);
                let other = Order { signed: !order.signed, ..order };
                self.follows(function, order)
                    || self.follows(function, other) && self.is_same_either_way(function, other)
            }
        }
    }

    /// Whether an order that holds shows that neither side is negative.
    fn is_same_either_way(&mut self, function: Function<'_>, order: Order) -> bool {
        let ty = function.type_of(order.low);
        let outer = if order.signed { order.low } else { order.high };
        ty.is_int() && self.follows(function, Order::of(Predicate::Sge, outer, function.cx.zero(ty).into()))
    }

    fn add(&mut self, function: Function<'_>, order: Order) {
        if let Some(row) = self.row(function, order) {
            self.systems[usize::from(order.signed)].push(row);
        }
    }

    fn follows(&mut self, function: Function<'_>, order: Order) -> bool {
        let mark = self.mark();
        let follows = self.row(function, order).is_some_and(|row| self.implies(function, &row, order.signed));
        self.forget_since(mark);
        follows
    }

    fn implies(&self, function: Function<'_>, row: &Sum, signed: bool) -> bool {
        self.systems[usize::from(signed)].implies(row, |variable| limits(function, variable, signed))
    }

    fn row(&mut self, function: Function<'_>, order: Order) -> Option<Sum> {
        let [low, high] = [order.low, order.high].map(|side| {
            self.is_in_doubt = self.limit == Some(side);
            self.sum(function, side, order.signed, 0)
        });
        low.at_most(&high, order.gap)
    }

    /// A value as a sum. Adds the rows that bound its variables.
    fn sum(&mut self, function: Function<'_>, value: Value, signed: bool, depth: u32) -> Sum {
        if let Some(int) = function.as_int(value) {
            let number = if signed { int.to_i64().map(i128::from) } else { int.to_u64().map(i128::from) };
            return Sum::of_constant(number.expect("it has at most 64 bits"));
        }
        if function.is_zero(value) {
            return Sum::default();
        }
        if let Some(inst) = value.as_inst()
            && depth < MAX_DEPTH
        {
            if let Some(sum) = self.taken_apart(function, inst, signed, depth + 1) {
                return sum;
            }
            self.add_bounds(function, inst, signed, depth + 1);
        }
        Sum::of_variable(value)
    }

    fn taken_apart(&mut self, function: Function<'_>, inst: Inst, signed: bool, depth: u32) -> Option<Sum> {
        let flags = function[inst].flags;
        let is_exact = flags.contains(if signed { Flags::NSW } else { Flags::NUW });
        let operands = function.operands(inst);
        let constant = operands.get(1).and_then(|&operand| function.as_int(operand));
        let mut part = |index: usize| self.sum(function, operands[index], signed, depth);
        match function[inst].opcode {
            Opcode::Add if is_exact => part(0).plus(1, &part(1)),
            Opcode::Or if flags.contains(Flags::DISJOINT) => part(0).plus(1, &part(1)),
            Opcode::Sub if is_exact => part(0).plus(-1, &part(1)),
            Opcode::Mul if is_exact => part(0).times(constant?.to_i64().filter(|&factor| signed || factor >= 0)?),
            Opcode::Shl if is_exact => part(0).times(1 << constant?.to_u64().filter(|&shift| shift < 62)?),
            Opcode::ZExt if !signed || flags.contains(Flags::NNEG) => width_of(function, operands[0]).map(|_| part(0)),
            Opcode::SExt if signed => width_of(function, operands[0]).map(|_| part(0)),
            Opcode::Trunc if is_exact => width_of(function, operands[0]).map(|_| part(0)),
            // Without the flag, what is known may still show that it does not wrap.
            Opcode::Add => {
                let amount = constant?.to_i64()?;
                let sum = part(0).plus(1, &Sum::of_constant(amount.into()))?;
                self.within_limits(function, inst, sum, signed, amount > 0)
            }
            Opcode::Sub if !signed => {
                let difference = part(0).plus(-1, &part(1))?;
                self.within_limits(function, inst, difference, signed, false)
            }
            Opcode::GetElementPtr if !signed && function[inst].ty.is_ptr() => self.address(function, inst, depth),
            _ => None,
        }
    }

    fn within_limits(&self, function: Function<'_>, inst: Inst, sum: Sum, signed: bool, rises: bool) -> Option<Sum> {
        let [least, greatest] = limits(function, inst.into(), signed).map(Sum::of_constant);
        let row = if rises { sum.clone().at_most(&greatest, 0) } else { least.at_most(&sum, 0) }?;
        self.implies(function, &row, signed).then_some(sum)
    }

    fn address(&mut self, function: Function<'_>, inst: Inst, depth: u32) -> Option<Sum> {
        let gep = function.as_gep(inst.into())?;
        if !gep.flags.intersects(Flags::NUW | Flags::NUSW) {
            return None;
        }
        let mut sum = self.sum(function, gep.base, false, depth);
        if !gep.flags.contains(Flags::NUW) {
            return sum.plus(1, &Sum::of_constant(function.constant_offset(&gep)?.into()));
        }
        for (index, step) in function.steps(&gep) {
            sum = match step {
                Step::Field(bytes) => sum.plus(1, &Sum::of_constant(bytes.into()))?,
                Step::Stride(bytes) if width_of(function, index) == width_of(function, gep.base) => {
                    sum.plus(bytes.try_into().ok()?, &self.sum(function, index, false, depth))?
                }
                _ => return None,
            };
        }
        Some(sum)
    }

    /// For an instruction that stays a variable.
    fn add_bounds(&mut self, function: Function<'_>, inst: Inst, signed: bool, depth: u32) {
        let operands = function.operands(inst);
        let (others, is_below) = match (function[inst].opcode, function.intrinsic(inst), signed) {
            (Opcode::Phi, ..) if !self.is_in_doubt => {
                let rows = self.bounds_of_phis.get(&inst.into()).into_iter().flatten();
                for (_, row) in rows.filter(|&&(own, _)| own == signed) {
                    self.systems[usize::from(signed)].push(row.clone());
                }
                return;
            }
            (_, Some(Intrinsic::Umin), false) | (_, Some(Intrinsic::Smin), true) | (Opcode::And, _, false) => {
                (&operands[..2], true)
            }
            (_, Some(Intrinsic::Umax), false) | (_, Some(Intrinsic::Smax), true) => (&operands[..2], false),
            (_, Some(Intrinsic::UsubSat), false) | (Opcode::LShr | Opcode::UDiv, _, false) => (&operands[..1], true),
            (Opcode::URem, _, false) => (operands, true),
            _ => return,
        };
        for (index, &other) in others.iter().enumerate() {
            let own = Sum::of_variable(inst.into());
            let bound = self.sum(function, other, signed, if self.is_in_doubt { MAX_DEPTH } else { depth });
            let gap = i128::from(function[inst].opcode == Opcode::URem && index == 1);
            let row = match divisor_of(function, inst) {
                Some(divisor) => own.times(divisor).and_then(|whole| whole.at_most(&bound, 0)),
                None if is_below => own.at_most(&bound, gap),
                None => bound.at_most(&own, 0),
            };
            if let Some(row) = row {
                self.systems[usize::from(signed)].push(row);
            }
        }
    }
}

/// The constant by which an unsigned division or a shift divides.
fn divisor_of(function: Function<'_>, inst: Inst) -> Option<i64> {
    let constant = function.as_u64(*function.operands(inst).get(1)?)?;
    match function[inst].opcode {
        Opcode::UDiv => constant.try_into().ok(),
        Opcode::LShr if constant < 62 => Some(1 << constant),
        _ => None,
    }
}
