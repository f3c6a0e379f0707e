//! `separate-const-offset-from-gep`: splits an address into a variable part, which neighbouring addresses can then
//! share, and one constant, which the processor's addressing modes add for nothing.
//!
//! Constants come out of indices and out of constant steps in the base. The offsets of struct fields come out only
//! where the address is lowered, since a field's index also decides the strides after it.

mod index;
mod reunite;

use sloyd_analysis::{Facts, Gep, MemoryLocation, Pointers, Step};
use sloyd_ir::{Editor, Flags, Function, Inst, Int, Opcode, Type, Value};
use sloyd_target::offset_is_free;
use sloyd_transform::erase_dead;

use crate::options::Made;
use crate::{Analyses, FunctionPass, Report, Settings};
use index::{Parts, Term};

/// How the variable part is written.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Form {
    /// As the `getelementptr` that it was.
    Typed,
    /// As a step in bytes for each index.
    Bytes,
    /// As integer arithmetic, for code generators that use no alias analysis.
    Integers,
}

struct SeparateOffsets(Form);

pub fn make<'a>(options: &[String], _: &'a Settings) -> Made<'a> {
    let form = |option: &String| match option.as_str() {
        "no-lower-gep" => Ok(Form::Typed),
        "lower-gep" => Ok(Form::Bytes),
        "lower-arith" => Ok(Form::Integers),
        _ => Err(format!("unknown option '{option}'")),
    };
    match options {
        [] => Ok(Box::new(SeparateOffsets(Form::Typed))),
        [only] => Ok(Box::new(SeparateOffsets(form(only)?))),
        [_, second, ..] => form(second).and(Err(format!("a second form '{second}'"))),
    }
}

impl FunctionPass for SeparateOffsets {
    fn run(&mut self, editor: &mut Editor<'_>, analyses: &mut Analyses, report: &mut Report) {
        let blocks = analyses.dominators(editor).reverse_postorder().iter();
        let geps: Vec<Inst> = blocks
            .flat_map(|&block| editor.insts(block))
            .filter(|&inst| editor[inst].opcode == Opcode::GetElementPtr)
            .collect();
        let mut count = 0;
        for inst in geps {
            let is_live = !editor.is_erased(inst) && editor[inst].ty.is_ptr();
            if is_live && let Some(split) = Split::of(Facts::new(editor.function(), analyses), inst, self.0) {
                split.replace(editor, inst);
                count += 1;
            }
        }
        reunite::extensions(editor, analyses);
        report.count("separate-const-offset-from-gep", "addresses split", count);
    }
}

/// An address as `base + the sum of its variable indices, each scaled + offset`.
struct Split {
    gep: Gep,
    form: Form,
    /// For each index, what it adds and what is left of it.
    indices: Vec<(Step, Option<Term>)>,
    offset: Int,
    /// Those that stay true of each piece.
    flags: Flags,
}

impl Split {
    /// None where there is no constant to take out, or where that would not pay.
    fn of(facts: Facts<'_>, inst: Inst, form: Form) -> Option<Self> {
        let function = facts.function;
        let cx = facts.function.cx;
        let ty = facts.function[inst].ty;
        let mut gep = function.as_gep(inst.into())?;
        let width = cx.index_type(ty)?.int_width()?;
        let pointer = cx.layout().pointer(ty.address_space()?);
        let is_constant = gep.indices.iter().all(|index| index.is_const());
        let extent = if gep.flags.contains(Flags::INBOUNDS) { function.object_size(gep.base) } else { None };
        let base = function.displaced(gep.base);
        let absorbs_base = gep.base.as_inst().is_some() && base.base != gep.base;
        let mut offset = Int::zero(width);
        let mut flags = gep.flags;
        if absorbs_base {
            (gep.base, offset, flags) = (base.base, Int::from_i64(width, base.offset), flags & base.flags);
        } else if is_constant {
            return None;
        }
        // Pieces can be added in another order, and stay in bounds, only if none goes backwards.
        let mut keeps_order = flags.contains(Flags::NUW);
        let mut is_changed = absorbs_base;
        let mut indices = Vec::new();
        let steps = function.steps(&gep);
        let is_scalable = steps.iter().any(|(_, step)| matches!(step, Step::Scalable(_)));
        let form = if is_scalable { Form::Typed } else { form };
        let is_constant = is_constant && !is_scalable;
        for (index, step) in steps {
            let reach =
                if let Step::Stride(stride) = step { extent.and_then(|bytes| bytes.checked_div(stride)) } else { None };
            let parts = Parts::of(facts, index, width, reach);
            let (bytes, rest) = match step {
                Step::Field(bytes) if form != Form::Typed || is_constant => (Int::new(width, bytes), None),
                Step::Field(_) | Step::Scalable(_) => (Int::zero(width), None),
                Step::Stride(stride) => (parts.constant.mul(&Int::new(width, stride)), parts.rest),
            };
            (keeps_order, is_changed) = (keeps_order && parts.is_unsigned_sum, is_changed || !bytes.is_zero());
            offset = offset.add(&bytes);
            indices.push((step, rest));
        }
        let is_free =
            offset.to_i64().is_some_and(|offset| offset_is_free(cx, ty, offset, access_size(function, inst, &gep)));
        let is_integral = !pointer.non_integral && pointer.bits == width;
        let form = match form {
            _ if is_constant => Form::Bytes,
            Form::Integers if !is_integral => Form::Bytes,
            _ => form,
        };
        let flags = if !keeps_order {
            Flags::empty()
        } else if flags.contains(Flags::INBOUNDS) {
            flags
        } else {
            Flags::NUW
        };
        let split = Self { gep, form, indices, offset, flags };
        if !is_changed || !is_free && form == Form::Typed && !split.shares_a_product(facts, inst) {
            return None;
        }
        Some(split)
    }

    /// Whether another address has the same variable part, and that takes a multiplication. To do it once is worth an
    /// instruction for the constant.
    fn shares_a_product(&self, facts: Facts<'_>, inst: Inst) -> bool {
        const MAX_NEIGHBOURS: usize = 32;
        let function = facts.function;
        let multiplies = |(step, rest): &(Step, Option<Term>)| {
            rest.is_some() && matches!(step, Step::Stride(stride) if !stride.is_power_of_two())
        };
        let is_alike = |other: Gep| {
            let is_same = |((index, step), (own_step, own_rest)): ((Value, Step), &(Step, Option<Term>))| {
                step == *own_step && Parts::of(facts, index, self.offset.width(), None).rest == *own_rest
            };
            other.base == self.gep.base
                && other.indices.len() == self.indices.len()
                && function.steps(&other).into_iter().zip(&self.indices).all(is_same)
        };
        self.indices.iter().any(multiplies)
            && !self.gep.base.is_const()
            && function
                .users(self.gep.base)
                .take(MAX_NEIGHBOURS)
                .any(|other| other != inst && function.as_gep(other.into()).is_some_and(is_alike))
    }

    fn replace(self, editor: &mut Editor<'_>, inst: Inst) {
        let cx = editor.cx;
        let pointer_type = editor[inst].ty;
        let ty = Type::int(self.offset.width());
        let form = self.form;
        let advance = |editor: &mut Editor<'_>, address: Value, bytes: Value| match form {
            Form::Integers => editor.binary(Opcode::Add, Flags::empty(), address, bytes).into(),
            _ => Value::from(editor.gep(Type::I8, self.flags, &[address, bytes])),
        };
        editor.build_before(inst);
        let mut address = self.gep.base;
        if form == Form::Typed {
            let mut operands = vec![address];
            for ((step, rest), &original) in self.indices.iter().zip(&self.gep.indices) {
                let emptied = if matches!(step, Step::Stride(_)) { cx.zero(ty).into() } else { original };
                operands.push(rest.as_ref().map_or(emptied, |rest| rest.build(editor, ty)));
            }
            address = editor.gep(self.gep.source, self.flags, &operands).into();
        } else {
            if form == Form::Integers {
                address = editor.cast(Opcode::PtrToInt, address, ty).into();
            }
            for (step, rest) in &self.indices {
                if let (&Step::Stride(stride @ 1..), Some(rest)) = (step, rest) {
                    let index = rest.build(editor, ty);
                    let bytes = scaled(editor, index, Int::new(self.offset.width(), stride));
                    address = advance(editor, address, bytes);
                }
            }
        }
        if !self.offset.is_zero() {
            address = advance(editor, address, cx.int(self.offset.clone()).into());
        }
        if form == Form::Integers {
            address = editor.cast(Opcode::IntToPtr, address, pointer_type).into();
        }
        if address != self.gep.base {
            editor.take_name(address, inst);
            if let Some(last) = address.as_inst()
                && form != Form::Integers
            {
                editor.copy_attachments(inst, last, |_| true);
            }
        }
        let operands = editor.operands(inst).to_vec();
        editor.replace(inst, address);
        erase_dead(editor, operands);
    }
}

fn scaled(editor: &mut Editor<'_>, index: Value, stride: Int) -> Value {
    let (opcode, amount) = match stride.exact_log2() {
        Some(0) => return index,
        Some(shift) => (Opcode::Shl, Int::new(stride.width(), shift.into())),
        None => (Opcode::Mul, stride),
    };
    editor.binary(opcode, Flags::empty(), index, editor.cx.int(amount)).into()
}

/// The size of what is loaded or stored at an address, or else of what it points at.
fn access_size(function: Function<'_>, inst: Inst, gep: &Gep) -> u64 {
    let accessed = function
        .users(inst)
        .find_map(|user| MemoryLocation::of(function, user).filter(|location| location.pointer == inst)?.size());
    let element =
        || function.cx.store_size(function.cx.gep_indexed_type(gep.source, gep.indices.iter().copied())?)?.fixed();
    accessed.or_else(element).unwrap_or(1)
}
