//! What a condition, or an edge of a branch or a switch, says of a value.
//!
//! ```text
//! x + 5 <u 10         is true    =>  x in -5..=4
//! x < 0 || x > 99     is false   =>  x in 0..=99
//! ```

use sloyd_ir::{Block, Const, Flags, Function, Int, Opcode, Predicate, Value};

use crate::cfg::{conditional_branch, terminator_of};
use crate::{Inspect, Range};

/// How deep in `&&`, `||` and `!` a comparison may lie.
const MAX_DEPTH: u32 = 4;
/// A switch with more cases says nothing, since each question would read them all.
const MAX_CASES: usize = 256;

/// Gives the range of what the value is compared with, where that is no constant. None stands for any number.
pub(crate) type BoundRange<'a> = &'a dyn Fn(Value) -> Option<Range>;

/// The range of an integer wherever `condition` has the outcome `holds`, if that says anything of it.
pub(crate) fn implied_range(
    function: Function<'_>,
    value: Value,
    condition: Value,
    holds: bool,
    bound_range: BoundRange<'_>,
) -> Option<Range> {
    Query { function, value, bound_range }.condition(condition, holds, 0)
}

/// What taking an edge from `from` to `to` says of an integer.
pub(crate) fn range_on_edge(
    function: Function<'_>,
    value: Value,
    from: Block,
    to: Block,
    bound_range: BoundRange<'_>,
) -> Option<Range> {
    let terminator = terminator_of(&function, from);
    match (function[terminator].opcode, function.operands(terminator)) {
        (Opcode::Br, &[condition, if_true, if_false]) if if_true != if_false => {
            implied_range(function, value, condition, if_true == to, bound_range)
        }
        (Opcode::Switch, [subject, default, cases @ ..]) if *subject == value && cases.len() <= 2 * MAX_CASES => {
            switch_range(function, cases, to, *default == to)
        }
        _ => None,
    }
}

/// The constant that a conditional branch has found an integer to be, on its edge to `to`.
pub fn constant_on_edge(function: Function<'_>, value: Value, from: Block, to: Block) -> Option<Const> {
    if value.is_const() || conditional_branch(&function, from).is_none() {
        return None;
    }
    let range = range_on_edge(function, value, from, to, &|_| None)?;
    Some(function.cx.int(range.as_single()?.clone()))
}

/// `cases` are pairs of a number and a block.
fn switch_range(function: Function<'_>, cases: &[Value], to: Block, is_default: bool) -> Option<Range> {
    let numbers = cases.chunks(2).filter(|case| (case[1] == to) != is_default);
    let numbers = numbers.filter_map(|case| function.as_int(case[0])).map(Range::single);
    if is_default {
        numbers.filter_map(|number| number.complement()).reduce(|all, others| all.refined(&others))
    } else {
        numbers.reduce(|all, number| all.union(&number))
    }
}

#[derive(Clone, Copy)]
struct Query<'a> {
    function: Function<'a>,
    value: Value,
    bound_range: BoundRange<'a>,
}

impl Query<'_> {
    fn condition(self, condition: Value, holds: bool, depth: u32) -> Option<Range> {
        let function = self.function;
        if condition == self.value {
            return Some(Range::single(Int::from_bool(holds)));
        }
        if let Some((predicate, left, right)) = function.as_icmp(condition) {
            let predicate = if holds { predicate } else { predicate.inverse() };
            return self
                .comparison(predicate, left, right)
                .or_else(|| self.comparison(predicate.swapped(), right, left));
        }
        if function.operands_of(condition, Opcode::Trunc) == Some([self.value]) {
            let width = function.int_width(self.value)?;
            if function.flags(condition).contains(Flags::NUW) {
                return Some(Range::single(Int::new(width, holds.into())));
            }
            return Range::single(if holds { Int::zero(width) } else { Int::all_ones(width) }).complement();
        }
        if depth == MAX_DEPTH {
            return None;
        }
        if let Some(inner) = function.as_not(condition) {
            return self.condition(inner, !holds, depth + 1);
        }
        let (opcode, left, right) = function.as_logical(condition)?;
        let left = self.condition(left, holds, depth + 1);
        let right = || self.condition(right, holds, depth + 1);
        let both_hold = holds == (opcode == Opcode::And);
        if !both_hold {
            return Some(left?.union(&right()?));
        }
        Range::both(left, right())
    }

    /// For a true `subject predicate bound`, where the subject is the value, give or take a constant.
    fn comparison(self, predicate: Predicate, subject: Value, bound: Value) -> Option<Range> {
        let function = self.function;
        let offset = if subject == self.value {
            None
        } else {
            Some(function.with_constant(subject, Opcode::Add).filter(|(base, _)| *base == self.value)?.1)
        };
        let width = function.int_width(subject)?;
        let bounds = match function.int(bound) {
            Some(number) => Range::single(number),
            None => (self.bound_range)(bound).unwrap_or_else(|| Range::full(width)),
        };
        let allowed = Range::allowed_by(predicate, &bounds).filter(|allowed| !allowed.is_full())?;
        Some(match offset {
            Some(offset) => allowed.offset(&offset.neg()),
            None => allowed,
        })
    }
}
