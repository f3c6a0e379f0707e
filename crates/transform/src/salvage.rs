//! Salvaging debug values: when an instruction goes, its work moves into the DWARF expressions of the variables that it
//! described.
//!
//! ```text
//! %y = add i64 %x, %k                  #dbg_value(!DIArgList(%x, %k), !y,
//! #dbg_value(%y, !y, !DIExpression())    =>    !DIExpression(arg 0, arg 1, plus, stack_value))
//! ```
//!
//! DWARF computes in the width of an address, and a debugger cuts the result to the variable's size. That is right for
//! sums, products and bitwise operations. Operands of the others are first extended.

use sloyd_analysis::{Pointers, Step};
use sloyd_ir::expression::{self, ARG, CONSTU, CONVERT, ENTRY_VALUE, FRAGMENT, MINUS, PLUS_UCONST, STACK_VALUE};
use sloyd_ir::{DebugRecord, Editor, Function, Inst, Opcode, Predicate, Record, RecordKind, Tracked, Value};
use smallvec::{SmallVec, smallvec};

const AND: u64 = 0x1a;
const DIV: u64 = 0x1b;
const MOD: u64 = 0x1d;
const MUL: u64 = 0x1e;
const OR: u64 = 0x21;
const PLUS: u64 = 0x22;
const SHL: u64 = 0x24;
const SHR: u64 = 0x25;
const SHRA: u64 = 0x26;
const XOR: u64 = 0x27;
const EQ: u64 = 0x29;
const GE: u64 = 0x2a;
const GT: u64 = 0x2b;
const LE: u64 = 0x2c;
const LT: u64 = 0x2d;
const NE: u64 = 0x2e;
const SIGNED: u64 = 0x05;
const UNSIGNED: u64 = 0x07;

/// A longer expression, or one of more values, costs more than its variable is worth.
const MAX_LENGTH: usize = 128;
const MAX_VALUES: usize = 16;

type Operations = SmallVec<[u64; 8]>;

/// Erases an unused instruction. Debug records that cannot be rewritten to do without it lose their value.
#[inline]
pub fn erase_salvaging(editor: &mut Editor<'_>, inst: Inst) {
    salvage(editor, inst);
    editor.erase(inst);
}

/// Erases instructions, given with definitions before uses, that only each other use.
pub fn erase_all_salvaging(editor: &mut Editor<'_>, insts: &[Inst]) {
    // All are salvaged before any loses an operand, users first.
    for &inst in insts.iter().rev() {
        salvage(editor, inst);
    }
    for &inst in insts.iter().rev() {
        crate::erase_with_poison(editor, inst);
    }
}

/// Lets the debug records that name an instruction name its operands instead, where they can.
#[inline]
fn salvage(editor: &mut Editor<'_>, inst: Inst) {
    if editor.has_records()
        && editor.is_tracked(inst.into())
        && let Some(recipe) = Recipe::of(editor.function(), inst)
    {
        recipe.substitute_for(editor, inst.into());
    }
}

/// Lets the debug records that name a narrow integer name one that is an extension of it. That must dominate them.
pub fn salvage_as_truncation(editor: &mut Editor<'_>, narrow: Inst, wide: Value) {
    let mut recipe = Recipe { values: smallvec![wide], operations: Operations::new() };
    let width = editor[narrow].ty.int_width().expect("an integer");
    if !editor.has_records() || width > 64 {
        return;
    }
    recipe.convert(editor.type_of(wide).int_width().expect("an integer"), width, false);
    recipe.substitute_for(editor, narrow.into());
}

/// How to compute a value. The first of `values` is on the stack at the start; `ARG n` pushes another.
struct Recipe {
    values: SmallVec<[Value; 2]>,
    operations: Operations,
}

impl Recipe {
    fn of(function: Function<'_>, inst: Inst) -> Option<Self> {
        let opcode = function[inst].opcode;
        let to = function[inst].ty;
        let source = *function.operands(inst).first()?;
        let from = function.type_of(source);
        if from.is_vector() || to.is_vector() {
            return None;
        }
        let mut recipe = Self { values: smallvec![source], operations: Operations::new() };
        match opcode {
            Opcode::BitCast | Opcode::Freeze => {}
            Opcode::PtrToInt | Opcode::IntToPtr | Opcode::ZExt | Opcode::SExt | Opcode::Trunc => {
                let width = |ty| function.cx.int_ptr_type(ty).unwrap_or(ty).int_width();
                recipe.convert(width(from)?, width(to)?, opcode == Opcode::SExt);
            }
            Opcode::GetElementPtr => recipe.add_steps(function, inst)?,
            _ if opcode == Opcode::ICmp || opcode.is_binary() => recipe.apply_binary(function, inst)?,
            _ => return None,
        }
        Some(recipe)
    }

    fn convert(&mut self, from: u32, to: u32, signed: bool) {
        let encoding = if signed { SIGNED } else { UNSIGNED };
        if from != to {
            self.operations.extend([CONVERT, from.into(), encoding, CONVERT, to.into(), encoding]);
        }
    }

    fn add_constant(&mut self, amount: i64) {
        if amount < 0 {
            self.operations.extend([CONSTU, amount.unsigned_abs(), MINUS]);
        } else if amount > 0 {
            self.operations.extend([PLUS_UCONST, amount as u64]);
        }
    }

    fn push_operand(&mut self, function: Function<'_>, value: Value) {
        if let Some(constant) = function.as_int(value).and_then(|int| int.to_i64()) {
            self.operations.extend([CONSTU, constant as u64]);
        } else {
            self.operations.extend([ARG, self.values.len() as u64]);
            self.values.push(value);
        }
    }

    /// Makes the upper bits of the top of the stack, of which a register may hold anything, those of an extension.
    fn extend(&mut self, width: u32, signed: bool) {
        let spare = u64::from(64 - width);
        if spare > 0 && signed {
            self.operations.extend([CONSTU, spare, SHL, CONSTU, spare, SHRA]);
        } else if spare > 0 {
            self.operations.extend([CONSTU, u64::MAX >> spare, AND]);
        }
    }

    fn add_steps(&mut self, function: Function<'_>, inst: Inst) -> Option<()> {
        let gep = function.as_gep(inst.into())?;
        let mut constant = 0_i64;
        for (index, step) in function.steps(&gep) {
            match (step, function.as_int(index)) {
                (Step::Scalable(_), _) => return None,
                (Step::Field(bytes), _) => constant = constant.wrapping_add(bytes as i64),
                (Step::Stride(bytes), Some(index)) => {
                    constant = constant.wrapping_add(index.to_i64()?.wrapping_mul(bytes as i64));
                }
                (Step::Stride(bytes), None) => {
                    self.push_operand(function, index);
                    self.extend(function.type_of(index).int_width().filter(|&width| width <= 64)?, true);
                    self.operations.extend([CONSTU, bytes, MUL, PLUS]);
                }
            }
        }
        self.add_constant(constant);
        Some(())
    }

    fn apply_binary(&mut self, function: Function<'_>, inst: Inst) -> Option<()> {
        let opcode = function[inst].opcode;
        let right = function.operand(inst, 1);
        let ty = function.type_of(right);
        let width = function.cx.int_ptr_type(ty).unwrap_or(ty).int_width().filter(|&width| width <= 64)?;
        let constant = function.as_int(right).and_then(|int| int.to_i64());
        // With each operation: whether its operands are to be extended, and if so whether with their signs.
        let (operation, extension) = match (opcode, constant) {
            (Opcode::Add | Opcode::Sub, Some(amount)) => {
                self.add_constant(if opcode == Opcode::Add { amount } else { amount.wrapping_neg() });
                return Some(());
            }
            (Opcode::Add, _) => (PLUS, None),
            (Opcode::Sub, _) => (MINUS, None),
            (Opcode::Mul, _) => (MUL, None),
            (Opcode::And, _) => (AND, None),
            (Opcode::Or, _) => (OR, None),
            (Opcode::Xor, _) => (XOR, None),
            (Opcode::Shl, Some(_)) => (SHL, None),
            (Opcode::Shl, None) => (SHL, Some(false)),
            (Opcode::LShr, _) => (SHR, Some(false)),
            (Opcode::AShr, _) => (SHRA, Some(true)),
            (Opcode::SDiv, _) => (DIV, Some(true)),
            // DWARF divides and compares with signs, which narrow unsigned numbers do not have.
            (Opcode::UDiv, _) if width < 64 => (DIV, Some(false)),
            (Opcode::URem, _) if width < 64 => (MOD, Some(false)),
            (Opcode::ICmp, _) => {
                let predicate = function.predicate(inst)?;
                let operation = match predicate.to_unsigned() {
                    Predicate::Eq => EQ,
                    Predicate::Ne => NE,
                    _ if width == 64 && !predicate.is_signed() => return None,
                    Predicate::Ult => LT,
                    Predicate::Ule => LE,
                    Predicate::Ugt => GT,
                    _ => GE,
                };
                (operation, Some(predicate.is_signed()))
            }
            _ => return None,
        };
        if let Some(signed) = extension {
            self.extend(width, signed);
        }
        self.push_operand(function, right);
        if let Some(signed) = extension
            && constant.is_none_or(|constant| constant < 0)
        {
            self.extend(width, signed);
        }
        self.operations.push(operation);
        Some(())
    }

    fn substitute_for(&self, editor: &mut Editor<'_>, old: Value) {
        let mut records: SmallVec<[Record; 4]> = editor.records_of(old).collect();
        records.sort_unstable();
        records.dedup();
        for id in records {
            self.substitute_in(editor, id, old);
        }
    }

    fn substitute_in(&self, editor: &mut Editor<'_>, id: Record, old: Value) {
        let record = *editor.record(id);
        let mut values: SmallVec<[Value; 4]> = editor.tracked_values(record.value).into();
        let Some(node) = editor.cx.node(record.expression) else { return };
        let numbers = expression::numbers(editor.cx, node);
        let was_list = expression::operations(&numbers).any(|(operation, _)| operation == ARG);
        let is_list = was_list || self.values.len() > 1;
        let is_address = matches!(record.kind, RecordKind::Declare | RecordKind::DeclareValue);
        if !values.contains(&old) || is_list && record.kind != RecordKind::Value || !expression::is_valid(&numbers) {
            return;
        }

        let first_new = values.len() as u64;
        let mut steps = Operations::new();
        for (operation, arguments) in expression::operations(&self.operations) {
            steps.push(operation);
            steps
                .extend(arguments.iter().map(|&number| if operation == ARG { first_new + number - 1 } else { number }));
        }
        let mut new = Operations::new();
        if !was_list {
            if is_list {
                new.extend([ARG, 0]);
            }
            new.extend_from_slice(&steps);
        }
        // An expression that neither is empty nor ends in `stack_value` gives an address, and goes on doing so.
        let mut is_register = !is_address;
        let mut fragment: &[u64] = &[];
        for (operation, arguments) in expression::operations(&numbers) {
            match operation {
                ENTRY_VALUE => return,
                FRAGMENT => fragment = &numbers[numbers.len() - 3..],
                _ => {
                    is_register &= operation == ARG;
                    new.push(operation);
                    new.extend_from_slice(arguments);
                    if operation == ARG && values.get(arguments[0] as usize) == Some(&old) {
                        new.extend_from_slice(&steps);
                    }
                }
            }
        }
        if is_register && !steps.is_empty() {
            new.push(STACK_VALUE);
        }
        new.extend_from_slice(fragment);

        for value in values.iter_mut().filter(|value| **value == old) {
            *value = self.values[0];
        }
        values.extend_from_slice(&self.values[1..]);
        if new.len() > MAX_LENGTH || values.len() > MAX_VALUES {
            return;
        }
        let is_list = is_list || matches!(record.value, Tracked::List(_));
        let value = if is_list { editor.track_list(&values) } else { editor.track(values[0]) };
        editor.set_record(id, DebugRecord { value, expression: editor.cx.expression(&new), ..record });
    }
}
