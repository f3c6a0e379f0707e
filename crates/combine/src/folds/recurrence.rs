//! Simple recurrences: phis that a loop computes from their own previous values.
//!
//! ```text
//! {0,+,1} + {0,+,2}   =>   {0,+,3}     if the two serve nothing else
//! ```

use sloyd_analysis::Inspect;
use sloyd_ir::{Block, Flags, Function, Inst, Opcode, Value};
use smallvec::SmallVec;

use crate::combiner::{Combiner, Rewrite};
use crate::expr::Expr;

/// `phi [start, entry], [step, ...]`, where `step` is a binary operation on the phi and `amount`.
struct Recurrence {
    phi: Inst,
    start: Value,
    entry: Block,
    step: Inst,
    amount: Value,
}

impl Recurrence {
    fn stepped_by(function: Function<'_>, step: Value) -> Option<Self> {
        let step = step.as_inst().filter(|&step| function[step].opcode.is_binary())?;
        function.operands(step).iter().find_map(|&operand| {
            let phi = function.as_op(operand, Opcode::Phi)?;
            let index = match *function.operands(phi) {
                [_, next] if next == step => 0,
                [next, _] if next == step => 1,
                _ => return None,
            };
            let amount = function.other_operand(step.into(), function[step].opcode, operand)?;
            Some(Self {
                phi,
                start: function.operand(phi, index),
                entry: function.incoming_block(phi, index),
                step,
                amount,
            })
        })
    }
}

/// The sum of two counters that serve nothing else is one counter; and so for other commutative operations.
pub fn join(combiner: &mut Combiner<'_, '_>, inst: Inst) -> Option<Rewrite> {
    let function = combiner.function();
    let opcode = combiner[inst].opcode;
    let of = |index| {
        let step = Some(function.operand(inst, index)).filter(|&step| function.opcode(step) == Some(opcode))?;
        Recurrence::stepped_by(function, step)
            .filter(|found| function.has_one_use(found.phi) && function.uses(step).nth(2).is_none())
    };
    let (a, b) = (of(0)?, of(1)?);
    if function.block_of(a.phi) != function.block_of(b.phi) || a.entry != b.entry {
        return None;
    }
    let fold = |x, y| Expr::binary(function, opcode, x, y).fold(function.cx).map(Value::from);
    let start = fold(a.start, b.start)?;
    let amount = fold(a.amount, b.amount)?;
    // Only a sum that grows all the way has no earlier value that overflows.
    let shared = function[inst].flags & function[a.step].flags & function[b.step].flags;
    let flags = if opcode == Opcode::Add && shared.contains(Flags::NUW) { shared } else { Flags::empty() };
    let incoming: SmallVec<[_; 2]> = function.incoming(a.phi).map(|(_, from)| (start, from)).collect();
    let ty = function[inst].ty;
    combiner.build_before(a.phi);
    let phi = combiner.phi(ty, &incoming);
    combiner.build_before(a.step);
    let step = combiner.build_binary(opcode, flags, phi.into(), amount);
    combiner.set_operand(phi, usize::from(incoming[0].1 == a.entry), step);
    Some(Rewrite::Replace(step))
}

/// To `and` or `or` the same value in again changes nothing.
pub fn idempotent(combiner: &mut Combiner<'_, '_>, step: Inst) -> Option<Rewrite> {
    let Recurrence { phi, start, entry, amount, .. } = Recurrence::stepped_by(combiner.function(), step.into())?;
    let end = combiner.terminator(entry).filter(|&end| start != end && amount != end)?;
    let dominators = combiner.facts().dominators();
    let header = combiner.block_of(phi);
    if entry == header
        || !dominators.dominates(entry, header)
        || !combiner.simplifier().is_available_at_phi(amount, phi)
    {
        return None;
    }
    combiner.build_before(end);
    Some(Rewrite::Replace(combiner.build_binary(combiner[step].opcode, Flags::empty(), start, amount)))
}

/// `phi [base, ...], [base + next, ...]` is `base + counter`, for a counter that goes from 0 to `next`.
pub fn dependent(combiner: &mut Combiner<'_, '_>, phi: Inst) -> Option<Rewrite> {
    let (function, &[first, second]) = (combiner.function(), combiner.operands(phi)) else { return None };
    let (base, next, counter) =
        [(first, second, 0), (second, first, 1)].into_iter().find_map(|(base, next, index)| {
            let (next, is_address) = (next.as_inst()?, function.opcode(next) == Some(Opcode::GetElementPtr));
            let offset = match *function.operands(next) {
                [pointer, offset] if is_address && pointer == base => offset,
                [_, _] if function[next].opcode.is_commutative() => {
                    function.other_operand(next.into(), function[next].opcode, base)?
                }
                _ => return None,
            };
            let counter = Recurrence::stepped_by(function, offset)?;
            let start =
                function.as_int(counter.start).or_else(|| function.cx.as_splat_int(counter.start.as_const()?))?;
            let is_neutral = match function[next].opcode {
                Opcode::And => start.is_all_ones(),
                Opcode::Mul => start.is_one() && start.width() > 1,
                _ => start.is_zero(),
            };
            let is_in_step = function.block_of(counter.phi) == function.block_of(phi)
                && counter.entry == function.incoming_block(phi, index);
            if !is_neutral || !is_in_step || !combiner.simplifier().is_available_at_phi(base, phi) {
                return None;
            }
            Some((base, next, counter.phi))
        })?;
    let opcode = function[next].opcode;
    let ty = function[next].ty;
    let flags = function[next].flags;
    let detail = function[next].detail;
    let operands = if opcode == Opcode::GetElementPtr { [base, counter.into()] } else { [counter.into(), base] };
    let place = function.first_insertion_point(function.block_of(phi))?;
    if counter == phi {
        return None;
    }
    combiner.build_before(place);
    Some(Rewrite::Replace(combiner.emit(opcode, ty, &operands, flags, detail).into()))
}
