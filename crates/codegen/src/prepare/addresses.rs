//! An index that no addressing mode can scale is multiplied apart from its `getelementptr`, which is then free to fold into
//! each access.

use sloyd_analysis::{Pointers, Step};
use sloyd_ir::{Editor, Flags, Function, Inst, Opcode, Type, Value};
use sloyd_transform::offset_pointer;

/// So many users are looked at.
const MAX_USERS: usize = 12;

pub fn split_scaling(editor: &mut Editor<'_>, gep: Inst) {
    let function = editor.function();
    if function[gep].ty != Type::PTR || function.operands(gep)[1..].iter().all(|index| index.is_const()) {
        return;
    }
    let Some(parts) = function.as_gep(gep.into()) else { return };
    let (mut scaled, mut offset) = (None, 0_i64);
    for (index, step) in function.steps(&parts) {
        match (step, function.as_int(index).and_then(|index| index.to_i64())) {
            (Step::Field(bytes), _) => offset = offset.wrapping_add(bytes as i64),
            (Step::Stride(bytes), Some(index)) => offset = offset.wrapping_add(index.wrapping_mul(bytes as i64)),
            (Step::Stride(bytes), None) if scaled.is_none() && function.type_of(index) == Type::I64 => {
                scaled = Some((index, bytes))
            }
            _ => return,
        }
    }
    let Some((index, stride)) = scaled.filter(|&(_, stride)| !matches!(stride, 0 | 1 | 2 | 4 | 8)) else { return };
    let field = as_bit_field(function, index, stride);
    let is_local =
        |(count, user): (usize, Inst)| count < MAX_USERS && function.block_of(user) == function.block_of(gep);
    if field.is_none() && (function.has_one_use(gep) || !function.users(gep).enumerate().all(is_local)) {
        return;
    }
    editor.build_before(gep);
    let cx = editor.cx;
    let bytes: Value = match field {
        Some((word, shift, mask)) => {
            let ty = editor.type_of(word);
            let shifted = editor.binary(Opcode::LShr, Flags::empty(), word, cx.int_of(ty, shift));
            let masked = editor.binary(Opcode::And, Flags::empty(), shifted, cx.int_of(ty, mask));
            editor.cast(Opcode::ZExt, masked, Type::I64).into()
        }
        None => editor.binary(Opcode::Mul, Flags::empty(), index, cx.int_of(Type::I64, stride as i64)).into(),
    };
    let indexed = editor.gep(Type::I8, Flags::empty(), &[parts.base, bytes]);
    let address = offset_pointer(editor, indexed.into(), offset, Flags::empty());
    editor.replace(gep, address);
}

/// If an index is a field of a 32-bit word, how to shift and mask that so that it comes out scaled.
fn as_bit_field(function: Function<'_>, index: Value, stride: u64) -> Option<(Value, i64, i64)> {
    let only = |value: Value, opcode: Opcode| function.as_op(value, opcode).filter(|&inst| function.has_one_use(inst));
    let and = only(function.operand(only(index, Opcode::ZExt)?, 0), Opcode::And)?;
    let shift = only(function.operand(and, 0), Opcode::LShr).filter(|&shift| function[shift].ty == Type::I32)?;
    let (count, mask) = (function.as_u64(function.operand(shift, 1))?, function.as_u64(function.operand(and, 1))?);
    let scale = u64::from(stride.trailing_zeros());
    (stride.is_power_of_two() && scale < count && count < 32 && mask << scale < 1 << 31)
        .then(|| (function.operand(shift, 0), (count - scale) as i64, (mask << scale) as i64))
}
