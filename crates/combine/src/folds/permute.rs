//! Idiom recognition for `bswap` and `bitreverse`: each bit of a tree of shifts, masks and `or`s is traced to its
//! source.
//!
//! ```text
//! (x << 8) | (x >> 8)   =>   bswap(x)     for 16 bits
//! ```

use sloyd_analysis::Inspect;
use sloyd_ir::{Function, Inst, Int, Intrinsic, Opcode, Type, Value};
use sloyd_rules::Builtin;

use crate::combiner::{Combiner, Rewrite};

/// How many instructions are read.
const BUDGET: u32 = 400;
const MAX_WIDTH: u32 = 128;

/// For each bit of a value, the bit of the source that it is, or `None` if it is zero.
type Origins = Vec<Option<u8>>;

struct Tracer<'a> {
    function: Function<'a>,
    /// The one value that all bits must come from.
    source: Option<Value>,
    known: Vec<(Value, Origins)>,
    budget: u32,
}

impl Tracer<'_> {
    fn origins(&mut self, value: Value) -> Option<Origins> {
        if let Some((_, origins)) = self.known.iter().find(|(known, _)| *known == value) {
            return Some(origins.clone());
        }
        self.budget = self.budget.checked_sub(1)?;
        let width = self.function.int_width(value).filter(|&width| width <= MAX_WIDTH)? as usize;
        let origins = match self.rearranged(value, width) {
            Some(origins) => origins?,
            None => {
                (*self.source.get_or_insert(value) == value).then(|| (0..width).map(|bit| Some(bit as u8)).collect())?
            }
        };
        self.known.push((value, origins.clone()));
        Some(origins)
    }

    /// `None` if the value does not just move bits about, and `Some(None)` if its operands are of no use.
    fn rearranged(&mut self, value: Value, width: usize) -> Option<Option<Origins>> {
        let function = self.function;
        let inst = value.as_inst()?;
        let operands = function.body.operands(inst);
        let amount = |index: usize| {
            function
                .int(operands[index])
                .map(|int| int.clamp_to(width as u32) as usize)
                .filter(|&amount| amount < width)
        };
        let mut pick = |from: &dyn Fn(usize) -> Option<usize>| {
            let origins = self.origins(operands[0])?;
            Some((0..width).map(|bit| *origins.get(from(bit)?)?).collect())
        };
        Some(match (function[inst].opcode, function.intrinsic(inst)) {
            (Opcode::Shl, _) => amount(1).map(|by| pick(&|bit| bit.checked_sub(by)))?,
            (Opcode::LShr, _) => amount(1).map(|by| pick(&|bit| Some(bit + by)))?,
            (Opcode::And, _) => {
                function.int(operands[1]).map(|mask| pick(&|bit| mask.bit(bit as u32).then_some(bit)))?
            }
            (Opcode::ZExt | Opcode::Trunc, _) => pick(&Some),
            (_, Some(Intrinsic::Bswap)) => pick(&|bit| Some(swapped(bit, width))),
            (_, Some(Intrinsic::Bitreverse)) => pick(&|bit| Some(width - 1 - bit)),
            (_, Some(Intrinsic::Fshl)) => {
                let by = amount(2)?;
                self.origins(operands[0])
                    .zip(self.origins(operands[1]))
                    .map(|(high, low)| [&low[width - by..], &high[..width - by]].concat())
            }
            (Opcode::Or, _) => self.origins(operands[0]).and_then(|left| {
                let merge =
                    |(a, b): (Option<u8>, Option<u8>)| (a.is_none() || b.is_none() || a == b).then_some(a.or(b));
                left.into_iter().zip(self.origins(operands[1])?).map(merge).collect()
            }),
            _ => return None,
        })
    }
}

/// Where a bit goes when the bytes of a value of this width are reversed.
fn swapped(bit: usize, width: usize) -> usize {
    width - 8 - bit / 8 * 8 + bit % 8
}

pub fn bytes_or_bits(combiner: &mut Combiner<'_, '_>, inst: Inst) -> Option<Rewrite> {
    let function = combiner.function();
    let ty = combiner[inst].ty;
    let moves_bits = |&operand: &Value| {
        matches!(
            function.opcode(operand),
            Some(Opcode::Shl | Opcode::LShr | Opcode::And | Opcode::Or | Opcode::Call | Opcode::ZExt | Opcode::Trunc)
        )
    };
    let is_root = function[inst].opcode == Opcode::Or || function.intrinsic(inst) == Some(Intrinsic::Fshl);
    let swaps_bytes = function.intrinsic(inst) == Some(Intrinsic::Bswap)
        && function.opcode(function.operand(inst, 0)) == Some(Opcode::Or);
    if !swaps_bytes && (!is_root || !function.operands(inst)[..2].iter().all(moves_bits)) {
        return None;
    }
    let mut tracer = Tracer { function, source: None, known: Vec::new(), budget: BUDGET };
    let origins = tracer.origins(inst.into())?;
    let source = tracer.source?;
    let width = origins.iter().rposition(Option::is_some).filter(|&top| top > 0)? + 1;
    let follows = |place: &dyn Fn(usize) -> usize| {
        origins[..width].iter().enumerate().all(|(bit, origin)| origin.is_none_or(|from| from as usize == place(bit)))
    };
    let builtin = if !swaps_bytes && width.is_multiple_of(16) && follows(&|bit| swapped(bit, width)) {
        Builtin::BSwap
    } else {
        follows(&|bit| width - 1 - bit).then_some(Builtin::BitReverse)?
    };
    let mask = (0..width).fold(Int::zero(width as u32), |mask, bit| mask.with_bit(bit as u32, origins[bit].is_some()));
    let narrow = combiner.build_resize(source, combiner.cx.with_scalar(ty, Type::int(width as u32)), false);
    let reversed = combiner.build_call(builtin, &[narrow]);
    let masked = if mask.is_all_ones() { reversed } else { combiner.build_with_int(Opcode::And, reversed, mask) };
    Some(Rewrite::Replace(combiner.build_resize(masked, ty, false)))
}
