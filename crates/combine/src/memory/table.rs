//! A test of an element of a constant table is a test of the index.
//!
//! The test is evaluated for every element, and the indices that pass are written as a few comparisons or a bit mask.
//!
//! ```text
//! "abba"[i] == 'b'   =>   i == 1 || i == 2
//! ```

use rustc_hash::FxHashMap;
use sloyd_analysis::{Inspect, Pointers, Step};
use sloyd_ir::{Const, Flags, Function, Inst, Int, Opcode, Predicate, Type, Value};
use sloyd_semantics::fold;

use crate::combiner::{Combiner, Rewrite};

const MAX_ELEMENTS: u64 = 1024;

/// An address in a constant: `stride * index + offset` bytes into `contents`.
struct Lookup {
    contents: Const,
    index: Value,
    stride: u64,
    offset: u64,
    flags: Flags,
}

fn lookup(function: Function<'_>, pointer: Value) -> Option<Lookup> {
    let cx = function.cx;
    let outer = function.displaced(pointer);
    let gep = function.as_gep(outer.base).filter(|gep| gep.base.is_const())?;
    let inner = function.displaced(gep.base);
    let contents = cx.constant_value(cx.global(cx.as_global(inner.base.as_const()?)?))?;
    let steps = function.steps(&gep);
    let mut moving = steps.iter().filter(|&&(index, _)| !function.is_zero(index));
    let (&(index, Step::Stride(stride)), None) = (moving.next()?, moving.next()) else { return None };
    let offset = u64::try_from(inner.offset.checked_add(outer.offset)?).ok().filter(|&offset| offset < stride)?;
    let flags = gep.flags & outer.flags & inner.flags;
    // A product that wraps could land between the elements.
    let is_exact = flags.contains(Flags::INBOUNDS) || stride.is_power_of_two();
    if !is_exact || Some(function.type_of(index)) != cx.index_type(function.type_of(pointer)) {
        return None;
    }
    Some(Lookup { contents, index, stride, offset, flags })
}

pub fn element_test(combiner: &mut Combiner<'_, '_>, compare: Inst) -> Option<Rewrite> {
    let function = combiner.function();
    let cx = combiner.cx;
    let (predicate, subject, bound) = function.as_compare(compare.into())?;
    if function[compare].ty != Type::I1 {
        return None;
    }
    let masked = function.operands_of(subject, Opcode::And).and_then(|[value, mask]| Some((value, mask.as_const()?)));
    let load = function.as_op(masked.map_or(subject, |(value, _)| value), Opcode::Load)?;
    let bound = bound.as_const()?;
    let ty = function[load].ty;
    let table = lookup(function, function.operand(load, 0))?;
    if !function.is_simple_access(load) {
        return None;
    }
    let size = cx.alloc_size(cx.const_type(table.contents))?.fixed()?;
    let last = size.checked_sub(table.offset.checked_add(cx.store_size(ty)?.fixed()?)?)? / table.stride;
    let width = function.int_width(table.index).filter(|&width| width > 16 || size >> (width - 1) == 0)?;
    if last >= MAX_ELEMENTS || ty.is_float() && !combiner.facts().keeps_subnormals() {
        return None;
    }
    // Tables repeat their elements.
    let mut known = FxHashMap::default();
    let mut outcome = |position: u64| {
        let element = fold::load_from(cx, table.contents, (table.offset + position * table.stride) as i64, ty)?;
        *known.entry(element).or_insert_with(|| {
            let element = masked.map_or(Some(element), |(_, mask)| fold::binary(cx, Opcode::And, element, mask))?;
            Some(cx.as_u64(fold::compare(cx, predicate, element, bound)?)? == 1)
        })
    };
    let fits_mask = [8, 16, 32, 64].into_iter().find(|&bits| last < bits.into() && cx.layout().is_native_width(bits));
    let mask_width = if last < width.into() { Some(width) } else { fits_mask };
    let mut outcomes = Vec::new();
    let mut changes = 0;
    for position in 0..=last {
        let next = outcome(position)?;
        changes += u32::from(outcomes.last() == Some(&!next));
        outcomes.push(next);
        // Two single positions make four changes, and a run makes two.
        if changes > 4 && mask_width.is_none() {
            return None;
        }
    }
    let test = IndexTest::of(&outcomes, mask_width)?;
    let mut index = table.index;
    if !table.flags.contains(Flags::INBOUNDS) && table.stride > 1 {
        index = combiner.build_with_int(Opcode::And, index, Int::all_ones(width).lshr(table.stride.trailing_zeros()));
    }
    Some(Rewrite::Replace(test.build(combiner, index, width)))
}

enum IndexTest {
    /// The outcome is this at just these indices.
    Few(bool, Vec<u64>),
    /// The outcome is this from the first index to the second, and only there.
    Run(bool, u64, u64),
    Bits(Int),
}

impl IndexTest {
    fn of(outcomes: &[bool], mask_width: Option<u32>) -> Option<Self> {
        let positions =
            |wanted: bool| (0..).zip(outcomes).filter(|(_, outcome)| **outcome == wanted).map(|(at, _)| at).collect();
        let sides: [(bool, Vec<u64>); 2] = [true, false].map(|outcome| (outcome, positions(outcome)));
        let few = sides.iter().find(|(_, at)| at.len() <= 2).map(|(outcome, at)| Self::Few(*outcome, at.clone()));
        let run = || {
            let (outcome, at) = sides.iter().find(|(_, at)| at[at.len() - 1] - at[0] < at.len() as u64)?;
            Some(Self::Run(*outcome, at[0], at[at.len() - 1]))
        };
        let bits =
            |width| Self::Bits(sides[0].1.iter().fold(Int::zero(width), |bits, &at| bits.with_bit(at as u32, true)));
        few.or_else(run).or_else(|| mask_width.map(bits))
    }

    fn build(self, combiner: &mut Combiner<'_, '_>, index: Value, width: u32) -> Value {
        let number = |combiner: &Combiner<'_, '_>, value: u64| combiner.int_like(index, Int::new(width, value));
        match self {
            Self::Few(outcome, positions) => {
                let (predicate, join) =
                    if outcome { (Predicate::Eq, Opcode::Or) } else { (Predicate::Ne, Opcode::And) };
                let test = |&at: &u64| combiner.build_compare(predicate, index, number(combiner, at));
                let tests: Vec<_> = positions.iter().map(test).collect();
                let joined = tests.into_iter().reduce(|a, b| combiner.build_binary(join, Flags::empty(), a, b));
                joined.unwrap_or(Const::bool(!outcome).into())
            }
            Self::Run(outcome, first, last) => {
                let distance = combiner.build_with_int(Opcode::Add, index, Int::new(width, first).neg());
                let predicate = if outcome { Predicate::Ule } else { Predicate::Ugt };
                combiner.build_compare(predicate, distance, number(combiner, last - first))
            }
            Self::Bits(bits) => {
                let ty = Type::int(bits.width());
                let one = Int::one(bits.width());
                let bits = combiner.cx.int(bits).into();
                let amount = combiner.build_resize(index, ty, false);
                let shifted = combiner.build_binary(Opcode::LShr, Flags::empty(), bits, amount);
                let bit = combiner.build_with_int(Opcode::And, shifted, one);
                combiner.build_compare(Predicate::Ne, bit, combiner.cx.zero(ty).into())
            }
        }
    }
}
