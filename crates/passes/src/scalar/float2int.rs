//! `float2int`: float arithmetic from integers to integers is done on integers, where interval arithmetic shows that
//! nothing is ever rounded.
//!
//! ```text
//! (int)((float)a * 3.0f + (float)b)    =>    a * 3 + b        for bytes a and b
//! ```
//!
//! An expression ends in a conversion or a comparison, neither of which tells -0.0 from 0.0.

use sloyd_analysis::Facts;
use sloyd_ir::{Editor, Flags, Function, Inst, Opcode, Predicate, Type, Value};
use sloyd_transform::{binary, erase_dead, resize};

use crate::{Analyses, FunctionPass, Report};

const MAX_DEPTH: u32 = 16;

#[derive(Default)]
pub struct Float2Int;

impl FunctionPass for Float2Int {
    fn run(&mut self, editor: &mut Editor<'_>, analyses: &mut Analyses, report: &mut Report) {
        let is_root = |&inst: &Inst| matches!(editor[inst].opcode, Opcode::FpToSi | Opcode::FpToUi | Opcode::FCmp);
        let roots: Vec<Inst> = editor.all_insts().filter(is_root).collect();
        for root in roots {
            if editor.is_erased(root) {
                continue;
            }
            if let Some(ty) = integer_type(editor.function(), analyses, root) {
                convert(editor, root, ty);
                report.count("float2int", "expressions converted", 1);
            }
        }
    }
}

/// The type in which the operands of `root` can be computed exactly.
fn integer_type(function: Function<'_>, analyses: &Analyses, root: Inst) -> Option<Type> {
    let precision = match function.type_of(function.operand(root, 0)) {
        Type::FLOAT => 24,
        Type::DOUBLE => 53,
        _ => return None,
    };
    if let Some(predicate) = function.predicate(root) {
        predicate.on_whole_numbers()?;
    }
    let mut bounds = Bounds { function, facts: Facts::new(function, analyses), limit: 1 << precision, largest: 0 };
    for &operand in function.operands(root) {
        bounds.of(operand, 0)?;
    }
    Some(if bounds.largest <= i32::MAX.into() { Type::I32 } else { Type::I64 })
}

struct Bounds<'a> {
    function: Function<'a>,
    facts: Facts<'a>,
    /// Up to here, every integer is a float.
    limit: i128,
    /// The largest magnitude so far.
    largest: i128,
}

impl Bounds<'_> {
    /// The least and the greatest value of a float that is always a whole number, and exact.
    fn of(&mut self, value: Value, depth: u32) -> Option<(i128, i128)> {
        let (low, high) = match value.as_inst() {
            Some(inst) if depth < MAX_DEPTH => self.of_inst(inst, depth + 1)?,
            _ => whole_number(self.function, value).map(|number| (number.into(), number.into()))?,
        };
        self.largest = self.largest.max(-low).max(high);
        (self.largest <= self.limit).then_some((low, high))
    }

    fn of_inst(&mut self, inst: Inst, depth: u32) -> Option<(i128, i128)> {
        let function = self.function;
        let opcode = function[inst].opcode;
        match opcode {
            Opcode::SiToFp => {
                let source = function.operand(inst, 0);
                let bits = function.type_of(source).int_width()? - self.facts.sign_bits(source);
                (bits < 64).then(|| (-(1 << bits), (1 << bits) - 1))
            }
            Opcode::UiToFp => Some((0, self.facts.known_bits(function.operand(inst, 0)).umax().to_u64()?.into())),
            // Arithmetic that stays for another user would be done twice.
            _ if !function.has_one_use(inst) => None,
            Opcode::FNeg => self.of(function.operand(inst, 0), depth).map(|(low, high)| (-high, -low)),
            Opcode::FAdd | Opcode::FSub | Opcode::FMul => {
                let (a, b) = self.of(function.operand(inst, 0), depth)?;
                let (c, d) = self.of(function.operand(inst, 1), depth)?;
                let corners = [a * c, a * d, b * c, b * d];
                Some(match opcode {
                    Opcode::FAdd => (a + c, b + d),
                    Opcode::FSub => (a - d, b - c),
                    _ => (corners.into_iter().min()?, corners.into_iter().max()?),
                })
            }
            _ => None,
        }
    }
}

fn whole_number(function: Function<'_>, value: Value) -> Option<i64> {
    let number = function.cx.as_float(value.as_const()?)?;
    if !number.is_integer() {
        return None;
    }
    number.to_int(64, true)?.to_i64()
}

fn convert(editor: &mut Editor<'_>, root: Inst, ty: Type) {
    let floats = editor.operands(root).to_vec();
    editor.build_before(root);
    let numbers: Vec<Value> = floats.iter().map(|&float| build(editor, float, ty)).collect();
    let result = match editor.predicate(root).and_then(Predicate::on_whole_numbers) {
        Some(predicate) => editor.compare(predicate, numbers[0], numbers[1]).into(),
        None => resize(editor, Opcode::SExt, numbers[0], editor[root].ty),
    };
    editor.replace(root, result);
    erase_dead(editor, floats);
}

fn build(editor: &mut Editor<'_>, float: Value, ty: Type) -> Value {
    let Some(inst) = float.as_inst() else {
        return editor.cx.int_of(ty, whole_number(editor.function(), float).expect("it has bounds")).into();
    };
    let first = editor.operand(inst, 0);
    let opcode = match editor[inst].opcode {
        Opcode::SiToFp => return resize(editor, Opcode::SExt, first, ty),
        Opcode::UiToFp => return resize(editor, Opcode::ZExt, first, ty),
        Opcode::FNeg => {
            let number = build(editor, first, ty);
            return binary(editor, Opcode::Sub, editor.cx.zero(ty).into(), number);
        }
        Opcode::FAdd => Opcode::Add,
        Opcode::FSub => Opcode::Sub,
        _ => Opcode::Mul,
    };
    let left = build(editor, first, ty);
    let right = build(editor, editor.operand(inst, 1), ty);
    editor.binary(opcode, Flags::NSW, left, right).into()
}
