//! AArch64's intrinsics for NEON and AES.

use sloyd_analysis::Inspect;
use sloyd_ir::{Flags, Opcode, Value};

use super::super::mask::Mask;
use super::{Site, constant_lanes};
use crate::combiner::Rewrite;

pub fn fold(site: &mut Site<'_, '_, '_>, name: &str) -> Option<Rewrite> {
    let &[first, second] = &site.args[..] else { return None };
    match name.split('.').take(2).collect::<Vec<_>>()[..] {
        ["neon", "tbl1"] => site.look_up(first, second).map(Rewrite::Replace),
        ["neon", "smull"] => site.long_product([first, second], true).map(Rewrite::Replace),
        ["neon", "umull"] => site.long_product([first, second], false).map(Rewrite::Replace),
        ["crypto", "aese" | "aesd"] => site.round_without_key([first, second]),
        _ => None,
    }
}

impl Site<'_, '_, '_> {
    /// An index beyond the table's 16 bytes gives zero.
    fn look_up(&mut self, table: Value, indices: Value) -> Option<Value> {
        let function = self.combiner.function();
        if function.int_width(indices) != Some(8) {
            return None;
        }
        let mask: Mask = constant_lanes(function, indices)?.iter().map(|index| index.clamp_to(16)).collect();
        let zeros = function.cx.zero(function.type_of(table)).into();
        Some(self.combiner.build_shuffle([table, zeros], &mask))
    }

    /// A product of twice the factors' width.
    fn long_product(&mut self, factors: [Value; 2], is_signed: bool) -> Option<Value> {
        let combiner = &mut *self.combiner;
        let (function, ty) = (combiner.function(), combiner[self.inst].ty);
        let is_trivial = |factor: &Value| function.int(*factor).is_some_and(|int| int.is_zero() || int.is_one());
        if !factors.iter().any(is_trivial) && factors.iter().any(|&factor| constant_lanes(function, factor).is_none()) {
            return None;
        }
        let [left, right] = factors.map(|factor| combiner.build_resize(factor, ty, is_signed));
        Some(combiner.build_binary(Opcode::Mul, Flags::empty(), left, right))
    }

    /// A round starts with the `xor` of its operands, so with a key of zeros it can take over another `xor`.
    fn round_without_key(&mut self, operands: [Value; 2]) -> Option<Rewrite> {
        let function = self.combiner.function();
        let key = operands.iter().position(|&operand| function.is_zero(operand))?;
        let parts: [Value; 2] = function.operands_of(operands[1 - key], Opcode::Xor)?;
        for (index, part) in parts.into_iter().enumerate() {
            self.combiner.set_operand(self.inst, index, part);
        }
        Some(Rewrite::Changed)
    }
}
