//! Demanded bits: which bits of each integer can show in what the function does, by backward data flow.
//!
//! ```text
//! %s = add i32 %a, %b        ; 0x0000_0ff0, and so 0x0000_0fff of %a and %b
//! %h = lshr i32 %s, 4        ; 0x0000_00ff
//! %t = trunc i32 %h to i8    ; 0xff, if it is stored
//! ```
//!
//! Poison is left out of account. Whoever changes a bit that is not demanded must drop the flags of the instructions
//! that see the change, since those may rest on it.

use sloyd_ir::{Function, Inst, Int, Intrinsic, Opcode, Value};

use crate::Inspect;

/// It holds until the function changes. The lanes of a vector share one mask, and an integer of over 64 bits is
/// demanded whole.
pub struct DemandedBits {
    /// For each instruction, the width of its integer or zero, and the mask.
    widths: Vec<u32>,
    masks: Vec<u64>,
}

impl DemandedBits {
    pub fn new(function: Function<'_>) -> Self {
        let mut bits = Self { widths: vec![0; function.inst_slots()], masks: vec![0; function.inst_slots()] };
        let mut pending: Vec<Inst> = function.all_insts().collect();
        let mut is_pending = vec![true; function.inst_slots()];
        for &inst in &pending {
            let width = function.int_width(inst.into()).unwrap_or(0);
            bits.widths[inst.index()] = width;
            if !(1..=64).contains(&width) {
                bits.masks[inst.index()] = u64::MAX;
            }
        }
        // Users mostly come after their operands, so that going backwards visits most instructions once.
        while let Some(user) = pending.pop() {
            is_pending[user.index()] = false;
            for (index, operand) in function.operands(user).iter().enumerate() {
                let Some(operand) = operand.as_inst() else { continue };
                let all = low_bits(bits.widths[operand.index()]);
                let known = bits.masks[operand.index()];
                if known & all == all {
                    continue;
                }
                let wanted = known | bits.of_operand(function, user, index) & all;
                bits.masks[operand.index()] = wanted;
                if wanted != known && !std::mem::replace(&mut is_pending[operand.index()], true) {
                    pending.push(operand);
                }
            }
        }
        bits
    }

    /// The demanded bits of an integer, or of the lanes of an integer vector.
    pub fn of(&self, inst: Inst) -> Int {
        let width = self.widths[inst.index()];
        if width > 64 { Int::all_ones(width) } else { Int::new(width, self.masks[inst.index()]) }
    }

    /// Whether it is an integer with some bit that is not demanded.
    pub fn is_partly_dead(&self, inst: Inst) -> bool {
        let all = low_bits(self.widths[inst.index()]);
        self.masks[inst.index()] & all != all
    }

    /// Whether an instruction demands no bit of this operand, which is then an integer.
    pub fn is_dead_operand(&self, function: Function<'_>, user: Inst, index: usize) -> bool {
        let Some(width) = function.int_width(function.operand(user, index)) else { return false };
        width <= 64 && self.of_operand(function, user, index) & low_bits(width) == 0
    }

    /// Bits beyond the operand's width mean nothing.
    fn of_operand(&self, function: Function<'_>, user: Inst, index: usize) -> u64 {
        use Opcode::*;
        let width = self.widths[user.index()];
        if !(1..=64).contains(&width) {
            return u64::MAX;
        }
        let wanted = self.masks[user.index()];
        let whole = if wanted == 0 { 0 } else { u64::MAX };
        let constant = |value: Value| function.cx.as_splat_int(value.as_const()?).map(|int| int.low_u64());
        let up_to_highest = low_bits(64 - wanted.leading_zeros());
        match (function[user].opcode, index) {
            (Add | Sub | Mul, _) => up_to_highest,
            (And, _) => wanted & constant(function.operand(user, 1 - index)).unwrap_or(u64::MAX),
            (Or, _) => wanted & !constant(function.operand(user, 1 - index)).unwrap_or(0),
            (Xor | Phi | Freeze | Trunc | ZExt | ShuffleVector, _) => wanted,
            (Select, 1 | 2) | (ExtractElement, 0) | (InsertElement, 0 | 1) => wanted,
            (SExt, _) => {
                let narrow = function.int_width(function.operand(user, 0)).expect("an integer");
                wanted | u64::from(wanted >> narrow != 0) << (narrow - 1)
            }
            (opcode @ (Shl | LShr | AShr), 0) => {
                let amount = constant(function.operand(user, 1)).filter(|&amount| amount < width.into());
                match (opcode, amount) {
                    (Shl, Some(amount)) => wanted >> amount,
                    (Shl, None) => up_to_highest,
                    (LShr, Some(amount)) => wanted << amount,
                    (_, Some(amount)) => {
                        let shows_sign = wanted & !low_bits(width - amount as u32) != 0;
                        wanted << amount | u64::from(shows_sign) << (width - 1)
                    }
                    (_, None) => !low_bits(wanted.trailing_zeros()),
                }
            }
            (Shl | LShr | AShr | Select, _) => whole,
            (Call, 0 | 1) => match function.intrinsic(user) {
                Some(Intrinsic::Bswap) => wanted.swap_bytes() >> (64 - width),
                Some(Intrinsic::Bitreverse) => wanted.reverse_bits() >> (64 - width),
                Some(funnel @ (Intrinsic::Fshl | Intrinsic::Fshr)) => {
                    let Some(amount) = constant(function.operand(user, 2)) else { return whole };
                    let amount = (amount % u64::from(width)) as u32;
                    // The result is a window on the two operands side by side.
                    let window = if funnel == Intrinsic::Fshl { width - amount } else { amount };
                    (u128::from(wanted) << window >> if index == 0 { width } else { 0 }) as u64
                }
                _ => u64::MAX,
            },
            _ => u64::MAX,
        }
    }
}

fn low_bits(count: u32) -> u64 {
    if count >= 64 { u64::MAX } else { (1 << count) - 1 }
}
