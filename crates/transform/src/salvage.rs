//! Keeps source variables visible when the instruction that computed them goes, by moving it into their expressions.

use sloyd_analysis::Pointers;
use sloyd_ir::expression::{CONSTU, CONVERT, DEREF, FRAGMENT, MINUS, PLUS_UCONST, STACK_VALUE};
use sloyd_ir::{DebugRecord, Editor, Function, Inst, Opcode, RecordKind, Tracked, Value};
use smallvec::{SmallVec, smallvec};

const AND: u64 = 0x1a;
const MUL: u64 = 0x1e;
const OR: u64 = 0x21;
const SHL: u64 = 0x24;
const XOR: u64 = 0x27;
const SIGNED: u64 = 0x05;
const UNSIGNED: u64 = 0x08;

/// A longer expression costs more than its variable is worth.
const MAX_LENGTH: usize = 128;

type Operations = SmallVec<[u64; 8]>;

/// Erases an unused instruction. Debug records that cannot be rewritten to do without it lose their value.
#[inline]
pub fn erase_salvaging(editor: &mut Editor<'_>, inst: Inst) {
    if editor.has_records() && editor.is_tracked(inst.into()) {
        salvage(editor, inst);
    }
    editor.erase(inst);
}

fn salvage(editor: &mut Editor<'_>, inst: Inst) {
    let Some((source, steps)) = as_operations(editor.function(), inst) else { return };
    let (cx, records) = (editor.cx, editor.records_of(inst.into()).collect::<SmallVec<[_; 4]>>());
    for id in records {
        let record = *editor.record(id);
        let is_plain =
            matches!(record.value, Tracked::Value(_)) && editor.tracked_values(record.value) == [Value::from(inst)];
        let old: Option<Operations> =
            cx.md_fields(record.expression).iter().map(|&field| cx.as_md_number(field)).collect();
        if let Some(new) =
            old.filter(|_| is_plain).and_then(|old| prepend(&steps, &old, record.kind != RecordKind::Declare))
        {
            editor.set_tracked_value(record.value, 0, source);
            editor.set_record(id, DebugRecord { expression: cx.expression(&new), ..record });
        }
    }
}

/// The operand from which an instruction can be recomputed, and how.
fn as_operations(function: Function<'_>, inst: Inst) -> Option<(Value, Operations)> {
    let (opcode, source) = (function[inst].opcode, *function.operands(inst).first()?);
    let (from, to) = (function.type_of(source), function[inst].ty);
    let constant = || function.as_int(function.operand(inst, 1))?.to_i64();
    let offset =
        |by: i64| if by < 0 { smallvec![CONSTU, by.unsigned_abs(), MINUS] } else { smallvec![PLUS_UCONST, by as u64] };
    let with = |operation| Some(smallvec![CONSTU, constant()? as u64, operation]);
    let operations = match opcode {
        _ if from.is_vector() || to.is_vector() => return None,
        Opcode::BitCast => Operations::new(),
        Opcode::PtrToInt if function.cx.int_ptr_type(from) == Some(to) => Operations::new(),
        Opcode::IntToPtr if function.cx.int_ptr_type(to) == Some(from) => Operations::new(),
        Opcode::ZExt | Opcode::SExt | Opcode::Trunc => {
            let encoding = if opcode == Opcode::SExt { SIGNED } else { UNSIGNED };
            smallvec![CONVERT, from.int_width()?.into(), encoding, CONVERT, to.int_width()?.into(), encoding]
        }
        Opcode::GetElementPtr => offset(function.constant_offset(&function.as_gep(inst.into())?)?),
        Opcode::Add => offset(constant()?),
        Opcode::Sub => offset(constant()?.checked_neg()?),
        Opcode::Mul => with(MUL)?,
        Opcode::And => with(AND)?,
        Opcode::Or => with(OR)?,
        Opcode::Xor => with(XOR)?,
        Opcode::Shl => with(SHL)?,
        _ => return None,
    };
    Some((source, operations))
}

/// `old`, applied to the result of `steps`. What was a value in a register becomes a computed one.
fn prepend(steps: &[u64], old: &[u64], is_value: bool) -> Option<Operations> {
    let (mut end, mut is_computed) = (0, false);
    while let Some(&operation) = old.get(end).filter(|&&operation| operation != FRAGMENT) {
        is_computed |= operation == STACK_VALUE;
        end += match operation {
            DEREF | AND | MINUS | MUL | OR | SHL | XOR | STACK_VALUE => 1,
            CONSTU | PLUS_UCONST => 2,
            CONVERT => 3,
            _ => return None,
        };
    }
    let (body, fragment) = old.split_at_checked(end)?;
    let marker = (is_value && !is_computed && !steps.is_empty()).then_some(STACK_VALUE);
    Some([steps, body, marker.as_slice(), fragment].concat().into()).filter(|new: &Operations| new.len() <= MAX_LENGTH)
}
