//! x86's intrinsics that move or choose lanes, and those that read only some.

use sloyd_analysis::Inspect;
use sloyd_ir::{Const, Int, Opcode, Predicate, Type, Value};

use super::super::demanded::{LaneSet, operand_lanes};
use super::super::mask::Mask;
use super::super::{forbids_poison, lane_bits, lane_count};
use super::{Site, constant_lanes};
use crate::combiner::Rewrite;

pub fn fold(site: &mut Site<'_, '_, '_>, operation: &str, suffix: &str) -> Option<Value> {
    let function = site.combiner.function();
    let first = *site.args.first()?;
    let count = lane_count(function, first)?;
    // Most permutations stay within each 128 bits.
    let run = 128 / lane_bits(function.cx, function.type_of(first))?;
    let zeros = function.cx.zero(function.type_of(first)).into();
    match (operation, &site.args[1..]) {
        ("pshuf", &[control]) if suffix.starts_with('b') => {
            site.permute([first, zeros], control, |at, by| at / run * run + by % run + by / 128 * count)
        }
        ("vpermilvar", &[control]) => {
            let skipped = u32::from(suffix.starts_with("pd"));
            site.permute([first, first], control, |at, by| at / run * run + (by >> skipped) % run)
        }
        ("permd" | "permps" | "permvar", &[control]) => site.permute([first, first], control, |_, by| by % count),
        ("vpermi2var", &[control, second]) => site.permute([first, second], control, |_, by| by % (2 * count)),
        ("insertps", &[second, control]) => site.insert_float([first, second], control),
        ("pblendvb" | "blendvps" | "blendvpd" | "blendv", &[second, mask]) => site.blend([first, second], mask),
        ("movmsk" | "pmovmskb", []) => site.signs(first),
        _ => None,
    }
}

/// An instruction on single floats reads only the first lane of an operand, unless it passes the others on.
pub fn unread_lanes(site: &mut Site<'_, '_, '_>, operation: &str, suffix: &str) -> Option<Rewrite> {
    let is_single = matches!(suffix, "ss" | "sd");
    let converts = ["cvtss2si", "cvttss2si", "cvtsd2si", "cvttsd2si"].iter().any(|name| operation.starts_with(name));
    let operands: &[usize] = match operation {
        _ if converts => &[0],
        "min" | "max" | "cmp" if is_single => &[1],
        _ if is_single && (operation.starts_with("comi") || operation.starts_with("ucomi")) => &[0, 1],
        _ => return None,
    };
    if forbids_poison(site.combiner.function(), site.inst) {
        return None;
    }
    operands.iter().find_map(|&index| {
        let first: LaneSet = (0..lane_count(site.combiner.function(), site.args[index])?).map(|at| at == 0).collect();
        operand_lanes(site.combiner, site.inst, index, &first)
    })
}

impl Site<'_, '_, '_> {
    /// `pick` gets a lane's place and the low byte of its control, and gives its entry in a `shufflevector`'s mask.
    fn permute(&mut self, sources: [Value; 2], control: Value, pick: impl Fn(u32, u32) -> u32) -> Option<Value> {
        let control = constant_lanes(self.combiner.function(), control)?;
        let mask: Mask = (0..).zip(control).map(|(at, by)| pick(at, by.low_u64() as u32 & 0xff)).collect();
        Some(self.combiner.build_shuffle(sources, &mask))
    }

    /// The control's fields are the lane to take, the lane to replace, and a mask of lanes to clear.
    fn insert_float(&mut self, [vector, donor]: [Value; 2], control: Value) -> Option<Value> {
        let control = self.combiner.function().as_u64(control)? as u32;
        let (from, to, cleared) = (control >> 6, control >> 4 & 3, control & 15);
        let zeros = self.combiner.cx.zero(self.combiner.type_of(vector)).into();
        let mut mask: Mask = (0..4).map(|at| at + 4 * (cleared >> at & 1)).collect();
        if cleared >> to & 1 == 0 {
            if cleared != 0 && vector != donor {
                return None;
            }
            mask[to as usize] = if cleared == 0 { 4 + from } else { from };
        }
        Some(self.combiner.build_shuffle([vector, if cleared == 0 { donor } else { zeros }], &mask))
    }

    /// The sign of each lane of the mask chooses the second value.
    fn blend(&mut self, [first, second]: [Value; 2], mask: Value) -> Option<Value> {
        let combiner = &mut *self.combiner;
        let (function, cx, ty) = (combiner.function(), combiner.cx, combiner[self.inst].ty);
        if first == second {
            return Some(first);
        }
        if let Some(lanes) = constant_lanes(function, mask) {
            let signs: Vec<Const> = lanes.iter().map(|lane| Const::bool(lane.is_negative())).collect();
            return Some(combiner.select(cx.aggregate(cx.with_scalar(ty, Type::I1), &signs), second, first).into());
        }
        let spread = function.operands_of(mask, Opcode::BitCast).map_or(mask, |[inner]| inner);
        let [truths] =
            function.operands_of(spread, Opcode::SExt).filter(|&[truths]| function.int_width(truths) == Some(1))?;
        let (count, own) = (lane_count(function, truths)?, lane_count(function, mask)?);
        if count == own {
            return Some(combiner.select(truths, second, first).into());
        }
        // One truth covers several lanes, and a cast would let poison in one of them spoil the others.
        if count > own || [first, second].iter().any(|&value| !self.has_whole_lanes(value, count)) {
            return None;
        }
        let combiner = &mut *self.combiner;
        let wide = combiner.type_of(spread);
        let [first, second] = [first, second].map(|value| combiner.build_bitcast(value, wide));
        let chosen = combiner.select(truths, second, first);
        Some(combiner.build_bitcast(chosen.into(), ty))
    }

    /// Whether poison in a vector, if there is any, fills whole lanes of one that has `count` of them.
    fn has_whole_lanes(&self, vector: Value, count: u32) -> bool {
        let function = self.combiner.function();
        let source = function.operands_of(vector, Opcode::BitCast).and_then(|[source]| lane_count(function, source));
        source.is_some_and(|own| count.is_multiple_of(own)) || self.combiner.facts().is_not_poison(vector)
    }

    /// The signs of the lanes, as the low bits of an integer.
    fn signs(&mut self, vector: Value) -> Option<Value> {
        let combiner = &mut *self.combiner;
        let (cx, ty) = (combiner.cx, combiner.type_of(vector));
        let (count, width) = (lane_count(combiner.function(), vector)?, lane_bits(cx, ty)?);
        let bits = combiner.build_bitcast(vector, cx.with_scalar(ty, Type::int(width)));
        let signs = combiner.build_compare(Predicate::Slt, bits, combiner.int_like(bits, Int::zero(width)));
        let packed = combiner.build_bitcast(signs, Type::int(count));
        let result = combiner[self.inst].ty;
        Some(combiner.build_resize(packed, result, false))
    }
}
