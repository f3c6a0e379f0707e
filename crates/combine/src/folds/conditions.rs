//! Pairs of integer comparisons that test the range, the bits or the parts of the same values.
//!
//! Each comparison is read as a range or a masked test, and two such are intersected or united.
//!
//! ```text
//! x >= 4 && x < 8   =>   x - 4 <u 4
//! ```

use sloyd_analysis::{Inspect, Range};
use sloyd_ir::{Const, Flags, Function, Inst, Int, Opcode, Predicate, Type, Value};

use crate::combiner::{Combiner, Rewrite};
use crate::expr::Expr;
use crate::matcher::is_min_max_pattern;

/// A comparison, as it must come out for a conjunction to hold or a disjunction to fail.
#[derive(Clone, Copy)]
struct Test {
    value: Value,
    predicate: Predicate,
    left: Value,
    right: Value,
}

impl Test {
    fn of(function: Function<'_>, value: Value, holds: bool) -> Option<Self> {
        let (predicate, left, right) = function.as_icmp(value).or_else(|| {
            let [source] = function.operands_of(value, Opcode::Trunc)?;
            Some((Predicate::Ne, value, function.cx.zero(function.type_of(source)).into()))
        })?;
        Some(Self { value, predicate: if holds { predicate } else { predicate.inverse() }, left, right })
    }
}

/// The two tests of an `and` or an `or`. The folds find their conjunction, and `holds` is false where it is the
/// negation of that which is wanted.
struct Pair<'p, 'e, 'a> {
    combiner: &'p mut Combiner<'e, 'a>,
    tests: [Test; 2],
    holds: bool,
}

pub fn pair(combiner: &mut Combiner<'_, '_>, inst: Inst) -> Option<Rewrite> {
    let function = combiner.function();
    if combiner[inst].opcode == Opcode::Xor {
        return exactly_one(combiner, inst);
    }
    let (opcode, left, right) = function.as_logical(inst.into())?;
    if let Some(merged) = merge(combiner, opcode, left, right) {
        return Some(Rewrite::Replace(merged));
    }
    // `(a & b) & c`, where `c` merges with one of the others. The merged test takes the place of the earlier of the two,
    // so it is shielded from poison as that was.
    let is_select =
        |combiner: &Combiner<'_, '_>, value: Value| combiner.function().opcode(value) == Some(Opcode::Select);
    [(left, right), (right, left)].into_iter().find_map(|(inner, c)| {
        let (_, a, b) =
            combiner.function().as_logical(inner).filter(|found| found.0 == opcode && combiner.has_one_use(inner))?;
        let leads = c == left && is_select(combiner, inst.into());
        let is_plain = !is_select(combiner, inst.into());
        let mut with = |other: Value| {
            let are_tests = [c, other].iter().all(|&test| combiner.function().as_compare(test).is_some());
            let expr = Expr::binary(combiner.function(), opcode, c, other);
            merge(combiner, opcode, c, other)
                .or_else(|| (is_plain && are_tests).then(|| combiner.merge_by_rules(inst, expr))?)
        };
        let (x, y) = with(a).map(|merged| (merged, b)).or_else(|| {
            let merged = with(b)?;
            Some(if leads { (merged, a) } else { (a, merged) })
        })?;
        let decisive = combiner.cx.splat(combiner[inst].ty, Const::bool(opcode == Opcode::Or));
        Some(Rewrite::Replace(match opcode {
            _ if !leads && !is_select(combiner, inner) => combiner.build_binary(opcode, Flags::empty(), x, y),
            Opcode::And => combiner.select(x, y, decisive).into(),
            _ => combiner.select(x, decisive, y).into(),
        }))
    })
}

/// The result uses only values that both tests use, and none of their flags, so it is poison only if both are.
fn merge(combiner: &mut Combiner<'_, '_>, opcode: Opcode, left: Value, right: Value) -> Option<Value> {
    let function = combiner.function();
    let holds = opcode == Opcode::And;
    let mut pair =
        Pair { tests: [Test::of(function, left, holds)?, Test::of(function, right, holds)?], combiner, holds };
    pair.masks().or_else(|| pair.ranges()).or_else(|| pair.parts())
}

/// The value that a test confines, and to what.
fn confinement(function: Function<'_>, test: Test, strips_offset: bool) -> Option<(Value, Range)> {
    let range = Range::satisfying(test.predicate, &function.int(test.right)?)?;
    if test.left == test.value {
        return None;
    }
    if let Some((base, offset)) = function.with_constant(test.left, Opcode::Add)
        && strips_offset
    {
        return Some((base, range.offset(&offset.neg())));
    }
    let aligned = function
        .with_constant(test.left, Opcode::And)
        .filter(|(_, mask)| strips_offset && mask.is_negated_power_of_two());
    let block = aligned
        .zip(function.int(test.right))
        .filter(|((_, mask), start)| test.predicate.is_equality() && start.is_subset_of(mask));
    let Some(((base, mask), start)) = block else { return Some((test.left, range)) };
    let block = Range::new(start.clone(), start.or(&mask.not()));
    Some((base, if test.predicate == Predicate::Eq { block } else { block.complement()? }))
}

fn build_range_test(combiner: &mut Combiner<'_, '_>, value: Value, range: Option<Range>) -> Value {
    let Some(range) = range.clone().filter(|range| !range.is_full()) else {
        return combiner
            .cx
            .splat(combiner.cx.with_scalar(combiner.type_of(value), Type::I1), Const::bool(range.is_some()))
            .into();
    };
    let (predicate, bound, offset) = range.as_comparison();
    let value = if offset.is_zero() { value } else { combiner.build_with_int(Opcode::Add, value, offset) };
    combiner.build_compare(predicate, value, combiner.int_like(value, bound))
}

/// A test that `value & mask` is `bits`, or with `is_equal` false that it is not.
struct MaskTest {
    value: Value,
    mask: Int,
    bits: Int,
    is_equal: bool,
}

impl MaskTest {
    fn of(function: Function<'_>, test: Test) -> Option<Self> {
        let bound = function.int(test.right)?;
        let width = bound.width();
        let is_equal = test.predicate == Predicate::Eq;
        let (value, mask, bits, is_equal) = if test.left == test.value {
            (function.operand(test.value.as_inst()?, 0), Int::one(width), bound, is_equal)
        } else if test.predicate.is_equality() {
            let (value, mask) =
                function.with_constant(test.left, Opcode::And).unwrap_or((test.left, Int::all_ones(width)));
            (value, mask, bound, is_equal)
        } else {
            let range = Range::satisfying(test.predicate, &bound)?;
            let is_block = |range: &Range| range.span().is_mask() && !range.first().intersects(&range.span());
            let (block, is_equal) =
                if is_block(&range) { (range, true) } else { (range.complement().filter(is_block)?, false) };
            (test.left, block.span().not(), block.first().clone(), is_equal)
        };
        let flips = !is_equal && mask.is_power_of_two();
        if !bits.is_subset_of(&mask) {
            return None;
        }
        Some(Self { value, bits: if flips { bits.xor(&mask) } else { bits }, mask, is_equal: is_equal || flips })
    }

    /// The same test on the value from which this one was truncated, perhaps after a shift.
    fn widened(self, function: Function<'_>) -> Self {
        let Some(Part { whole, low, .. }) = Part::of_any(function, self.value) else { return self };
        let widen = |int: Int| int.zext(function.int_width(whole).expect("an integer")).shl(low);
        Self { value: whole, mask: widen(self.mask), bits: widen(self.bits), is_equal: self.is_equal }
    }

    /// Whether the other's bits being as it names them makes this one's so too.
    fn follows_from(&self, other: &Self) -> bool {
        self.mask.is_subset_of(&other.mask) && other.bits.and(&self.mask) == self.bits
    }
}

/// Bits `low..low + width` of a value.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Part {
    whole: Value,
    low: u32,
    width: u32,
}

impl Part {
    fn of(function: Function<'_>, value: Value) -> Option<Self> {
        let found = Self::of_any(function, value)?;
        if function.has_one_use(value) { Some(found) } else { None }
    }

    fn of_any(function: Function<'_>, value: Value) -> Option<Self> {
        let [source] = function.operands_of(value, Opcode::Trunc)?;
        let width = function.int_width(value)?;
        let shifted = function
            .with_constant(source, Opcode::LShr)
            .filter(|(_, by)| function.has_one_use(source) && by.clamp_to(by.width()) + width <= by.width());
        Some(shifted.map_or(Self { whole: source, low: 0, width }, |(whole, by)| Self {
            whole,
            low: by.low_u64() as u32,
            width,
        }))
    }

    /// The two parts that a test requires to be equal.
    fn compared(function: Function<'_>, test: Test) -> Option<[Self; 2]> {
        if test.predicate == Predicate::Eq {
            return Some([Self::of(function, test.left)?, Self::of(function, test.right)?]);
        }
        // Equal high parts are canonically a small `xor`.
        let limit = Range::satisfying(test.predicate, &function.int(test.right)?)
            .filter(|range| range.first().is_zero() && range.last().is_mask())?;
        let low = limit.last().active_bits();
        Some(function.operands_of(test.left, Opcode::Xor)?.map(|whole| Self { whole, low, width: limit.width() - low }))
    }
}

impl Pair<'_, '_, '_> {
    fn outcome(&self, conjunction: bool) -> Value {
        self.combiner
            .cx
            .splat(self.combiner.type_of(self.tests[0].value), Const::bool(conjunction == self.holds))
            .into()
    }

    fn equality(&self, is_equal: bool) -> Predicate {
        if is_equal == self.holds { Predicate::Eq } else { Predicate::Ne }
    }

    fn are_sole_uses(&self) -> bool {
        self.tests.iter().all(|test| self.combiner.has_one_use(test.value))
    }

    fn ranges(&mut self) -> Option<Value> {
        let function = self.combiner.function();
        let [first, second] =
            self.tests.map(|test| confinement(function, test, self.tests[0].left != self.tests[1].left));
        let ((mut value, first), (_, second)) = first.zip(second).filter(|(a, b)| a.0 == b.0)?;
        let a = first.complement()?;
        let b = second.complement()?;
        let excluded = match a.exact_union(&b) {
            Some(union) => union,
            None => {
                // Two ranges that are alike but for one bit are one range once that bit is cleared.
                let bit = a.first().xor(b.first());
                let is_plain = |range: &Range| range.first().ule(range.last());
                if !self.are_sole_uses()
                    || !is_plain(&a)
                    || !is_plain(&b)
                    || !bit.is_power_of_two()
                    || a.last().xor(b.last()) != bit
                    || a.span() != b.span()
                {
                    return None;
                }
                value = self.combiner.build_with_int(Opcode::And, value, bit.not());
                if a.first().ult(b.first()) { a } else { b }
            }
        };
        Some(build_range_test(self.combiner, value, if self.holds { excluded.complement() } else { Some(excluded) }))
    }

    fn masks(&mut self) -> Option<Value> {
        let function = self.combiner.function();
        let is_masked = |test: &Test| test.left == test.value || function.opcode(test.left) == Some(Opcode::And);
        let [a, b] = self.tests.map(|test| MaskTest::of(function, test));
        let (a, b) = a.zip(b)?;
        if !self.tests.iter().any(is_masked) {
            return None;
        }
        let (a, b) = if a.value == b.value { (a, b) } else { (a.widened(function), b.widened(function)) };
        if a.value != b.value {
            return None;
        }
        let (a, b) = if a.is_equal { (a, b) } else { (b, a) };
        let value = a.value;
        let conflict = a.bits.xor(&b.bits).intersects(&a.mask.and(&b.mask));
        let extra = b.mask.and_not(&a.mask);
        let (mask, bits, is_equal) = match (a.is_equal, b.is_equal) {
            (true, true) if conflict => return Some(self.outcome(false)),
            (true, true) => (a.mask.or(&b.mask), a.bits.or(&b.bits), true),
            (true, false) if conflict => (a.mask, a.bits, true),
            (true, false) if extra.is_zero() => return Some(self.outcome(false)),
            (true, false) if extra.is_power_of_two() => (a.mask.or(&extra), a.bits.or(&extra.and_not(&b.bits)), true),
            (false, _) if a.follows_from(&b) => (a.mask, a.bits, false),
            (false, _) if b.follows_from(&a) => (b.mask, b.bits, false),
            (false, _) if a.mask == b.mask && a.bits.xor(&b.bits).is_power_of_two() => {
                (a.mask.and_not(&a.bits.xor(&b.bits)), a.bits.and(&b.bits), false)
            }
            _ => return None,
        };
        let is_same = |test: &&Test| {
            // A flag or a poison lane in a shielded test must not come out from behind its shield.
            !function.flags(test.value).intersects(Flags::POISON)
                && !function.type_of(test.value).is_vector()
                && MaskTest::of(function, **test).is_some_and(|own| {
                    own.value == value && own.mask == mask && own.bits == bits && own.is_equal == is_equal
                })
        };
        if let Some(test) = self.tests.iter().find(is_same) {
            return Some(test.value);
        }
        let masked = self.combiner.build_with_int(Opcode::And, value, mask);
        let predicate = self.equality(is_equal);
        Some(self.combiner.build_compare(predicate, masked, self.combiner.int_like(value, bits)))
    }

    /// Adjacent parts of two values that are equal make one wider part that is.
    fn parts(&mut self) -> Option<Value> {
        let function = self.combiner.function();
        let [first, second] = self.tests.map(|test| Part::compared(function, test));
        let (first, second) = first.zip(second)?;
        if !self.are_sole_uses() {
            return None;
        }
        let second = if first[0].whole == second[0].whole { second } else { [second[1], second[0]] };
        let is_below = |low: [Part; 2], high: [Part; 2]| {
            (0..2).all(|side| low[side].whole == high[side].whole && low[side].low + low[side].width == high[side].low)
        };
        let low = [(first, second), (second, first)].into_iter().find(|&(low, high)| is_below(low, high))?.0;
        let scalar = Type::int(first[0].width + second[0].width);
        let [left, right] = low.map(|Part { whole, low, .. }| {
            let width = self.combiner.facts().width(whole);
            let ty = self.combiner.cx.with_scalar(self.combiner.type_of(whole), scalar);
            let shifted = if low == 0 {
                whole
            } else {
                self.combiner.build_with_int(Opcode::LShr, whole, Int::new(width, low.into()))
            };
            self.combiner.build_cast(Opcode::Trunc, shifted, ty)
        });
        let predicate = self.equality(true);
        Some(self.combiner.build_compare(predicate, left, right))
    }
}

/// The `xor` of two range tests of one value.
fn exactly_one(combiner: &mut Combiner<'_, '_>, xor: Inst) -> Option<Rewrite> {
    let function = combiner.function();
    let operands = [combiner.operand(xor, 0), combiner.operand(xor, 1)];
    let [first, second] = operands.map(|test| confinement(function, Test::of(function, test, true)?, false));
    let ((value, a), (_, b)) = first.zip(second).filter(|(a, b)| a.0 == b.0)?;
    let neither = a.exact_union(&b)?.complement();
    let both = a.complement()?.exact_union(&b.complement()?)?.complement();
    let range = match (neither, both) {
        (Some(neither), Some(both)) => neither.exact_union(&both)?.complement(),
        (neither, both) => neither.or(both).map_or(Some(Range::full(a.width())), |excluded| excluded.complement()),
    };
    let needed = range
        .as_ref()
        .filter(|range| !range.is_full())
        .map_or(0, |range| 1 + usize::from(!range.as_comparison().2.is_zero()));
    let freed = operands.iter().filter(|&&test| function.has_one_use(test)).count();
    if needed > freed {
        // The narrower test is inverted for its other users, which costs nothing.
        let narrower = operands[usize::from(a.includes(&b))].as_inst()?;
        if freed == 0 || !a.includes(&b) && !b.includes(&a) {
            return None;
        }
        if !function.has_one_use(narrower) {
            if !super::invert::users_absorb(function, narrower, Some(xor)) {
                return None;
            }
            super::invert::invert_compare(combiner, narrower, Some(xor));
        }
    }
    Some(Rewrite::Replace(build_range_test(combiner, value, range)))
}

/// An order that a dominating comparison narrows down to an equality.
pub fn dominated(combiner: &mut Combiner<'_, '_>, compare: Inst) -> Option<Rewrite> {
    let facts = combiner.facts();
    let function = combiner.function();
    let (predicate, value, bound) =
        function.as_icmp(compare.into()).filter(|(predicate, ..)| !predicate.is_equality())?;
    let accepted = Range::satisfying(predicate, &function.int(bound)?)?;
    // A branch on the sign is cheaper than one on any other constant.
    let is_sign_branch =
        accepted.span().is_signed_max() && function.users(compare).any(|user| function[user].opcode == Opcode::Br);
    if is_sign_branch || is_min_max_pattern(facts, compare.into()) {
        return None;
    }
    let possible = facts.settled_range(value)?;
    let only = |range: &Range| possible.intersection(range)?.as_single().cloned();
    let (predicate, constant) = only(&accepted)
        .map(|only| (Predicate::Eq, only))
        .or_else(|| Some((Predicate::Ne, only(&accepted.complement()?)?)))?;
    Some(Rewrite::Replace(combiner.build_compare(predicate, value, combiner.int_like(value, constant))))
}
