//! Blocks of constants.

use sloyd_ir::{
    Const, ConstExpr, ConstKind, Context, Float, FloatFormat, Function, GlobalId, Inst, Int, Lanes, Module, Opcode,
    POISON_LANE, Type,
};
use smallvec::SmallVec;

use super::blocks;
use super::numbering::{Numbering, Table};
use super::stream::Stream;
use crate::codes::{constant, encode_flags, encode_signed, operation_code};

/// Whether an array's or a vector's elements are plain numbers, which its record holds itself.
fn is_data(cx: &Context, ty: Type, elements: &[Const]) -> bool {
    let is_number = |&element: &Const| match cx.const_kind(element) {
        ConstKind::Int(value) => matches!(value.width(), 8 | 16 | 32 | 64),
        ConstKind::Float(value) => value.format().bits() <= 64,
        _ => false,
    };
    !ty.is_struct() && elements.iter().all(is_number)
}

/// A shuffle's mask is a constant in the file.
fn mask(cx: &Context, lanes: &[u32], scalable: bool) -> Const {
    let ty = cx.vector_type(Type::I32, Lanes { count: lanes.len() as u32, scalable });
    let lane = |&lane: &u32| if lane == POISON_LANE { cx.poison(Type::I32) } else { cx.int_of(Type::I32, lane.into()) };
    cx.aggregate(ty, &lanes.iter().map(lane).collect::<Vec<_>>())
}

pub(super) fn mask_of(function: Function<'_>, inst: Inst) -> Option<Const> {
    let data = &function[inst];
    (data.opcode == Opcode::ShuffleVector)
        .then(|| mask(function.cx, function.indices(inst), data.ty.is_scalable_vector()))
}

/// Visits the constants that a constant's record names, in order.
pub(super) fn for_each_part(cx: &Context, constant: Const, mut visit: impl FnMut(Const)) {
    if constant.is_inline() {
        return;
    }
    let ty = cx.const_type(constant);
    match cx.const_kind(constant) {
        ConstKind::Aggregate(elements) if is_data(cx, ty, elements) => {}
        ConstKind::Splat(element) if is_number(cx, element) => {}
        ConstKind::Splat(element) => match cx.lanes(ty).expect("a splat is a vector") {
            Lanes { count, scalable: false } => (0..count).for_each(|_| visit(element)),
            lanes => {
                let first = cx.const_insert_element(cx.poison(ty), element, cx.zero(Type::I64));
                [first, cx.poison(ty), cx.zero(cx.vector_type(Type::I32, lanes))].into_iter().for_each(visit);
            }
        },
        kind => {
            cx.const_operands(constant).iter().copied().for_each(&mut visit);
            if let ConstKind::Expr(ConstExpr { opcode: Opcode::ShuffleVector, mask: lanes, .. }) = kind {
                visit(mask(cx, lanes, ty.is_scalable_vector()));
            }
        }
    }
}

fn is_number(cx: &Context, constant: Const) -> bool {
    matches!(cx.const_kind(constant), ConstKind::Int(_) | ConstKind::Float(_))
}

/// Adds a constant to a table after its parts, except those that have an id elsewhere.
#[inline]
pub(super) fn post_order(cx: &Context, root: Const, table: &mut Table<Const>, is_elsewhere: impl Fn(Const) -> bool) {
    let mut stack: SmallVec<[(Const, bool); 4]> = smallvec::smallvec![(root, false)];
    while let Some((constant, has_parts)) = stack.pop() {
        if has_parts {
            table.add(constant);
        } else if !is_elsewhere(constant) && table.get(&constant).is_none() {
            stack.push((constant, true));
            for_each_part(cx, constant, |part| stack.push((part, false)));
        }
    }
}

pub(super) fn push_words(fields: &mut Vec<u64>, words: &[u64]) {
    fields.extend(words.iter().map(|&word| encode_signed(word as i64)));
}

/// The words of an integer, without the zeros at its top.
pub(super) fn active_words(value: &Int) -> &[u64] {
    &value.words()[..value.active_bits().div_ceil(64).max(1) as usize]
}

/// A width, and two bounds of that width.
pub(super) fn push_range(fields: &mut Vec<u64>, low: &Int, high: &Int) {
    fields.push(low.width().into());
    if low.width() <= 64 {
        return fields.extend([low, high].iter().filter_map(|bound| bound.to_i64()).map(encode_signed));
    }
    let (low, high) = (active_words(low), active_words(high));
    fields.push((high.len() as u64) << 32 | low.len() as u64);
    push_words(fields, low);
    push_words(fields, high);
}

/// Writes a block of constants, unless there are none. `id` gives the value id of any constant.
pub(super) fn write(
    stream: &mut Stream,
    module: &Module,
    numbering: &Numbering,
    constants: &[Const],
    id: impl Fn(Const) -> u64,
) {
    if constants.is_empty() {
        return;
    }
    let (mut writer, mut current) = (Writer { module, numbering, id, fields: Vec::new() }, Type::I32);
    stream.block(blocks::CONSTANTS, |stream| {
        for &constant in constants {
            let ty = module.cx.const_type(constant);
            if std::mem::replace(&mut current, ty) != ty {
                stream.record(constant::SET_TYPE, &[numbering.types.id(&ty)]);
            }
            writer.fields.clear();
            let code = writer.constant(constant, ty);
            stream.record(code, &writer.fields);
        }
    });
}

struct Writer<'a, F> {
    module: &'a Module,
    numbering: &'a Numbering,
    id: F,
    fields: Vec<u64>,
}

impl<F: Fn(Const) -> u64> Writer<'_, F> {
    /// Fills in the fields, and returns the code.
    fn constant(&mut self, value: Const, ty: Type) -> u32 {
        let cx = &self.module.cx;
        match cx.const_kind(value) {
            _ if cx.is_zero(value) => constant::ZERO,
            ConstKind::Undef => constant::UNDEF,
            ConstKind::Poison => constant::POISON,
            ConstKind::Int(value) => self.int(&value),
            ConstKind::Float(value) => self.float(value),
            // A number under a vector's type stands for its splat.
            ConstKind::Splat(element) if is_number(cx, element) => self.constant(element, cx.scalar_type(ty)),
            ConstKind::Splat(_) if ty.is_scalable_vector() => self.parts(value, constant::SHUFFLE),
            ConstKind::Aggregate(elements) if is_data(cx, ty, elements) => {
                let bits = |&element: &Const| cx.as_u64(element).or_else(|| Some(cx.as_float(element)?.bits() as u64));
                self.fields.extend(elements.iter().filter_map(bits));
                constant::DATA
            }
            ConstKind::Aggregate(_) | ConstKind::Splat(_) => self.parts(value, constant::AGGREGATE),
            ConstKind::Bytes(bytes) => {
                let text = bytes.strip_suffix(&[0]).filter(|text| !text.contains(&0));
                self.fields.extend(text.unwrap_or(bytes).iter().map(|&byte| u64::from(byte)));
                if text.is_some() { constant::C_STRING } else { constant::STRING }
            }
            ConstKind::BlockAddress(function, token) => {
                self.global(ty, function);
                let body = self.module.body(function).expect("a block's function has a body");
                let block = body.block_for_token(token);
                self.fields
                    .extend(body.blocks().position(|known| Some(known) == block).map(|position| position as u64));
                constant::BLOCK_ADDRESS
            }
            ConstKind::DsoLocalEquivalent(global) => {
                self.global(ty, global);
                constant::DSO_LOCAL_EQUIVALENT
            }
            ConstKind::NoCfi(global) => {
                self.global(ty, global);
                constant::NO_CFI
            }
            ConstKind::PtrAuth(_) => self.parts(value, constant::PTR_AUTH),
            ConstKind::Expr(expr) => self.expression(value, expr),
            ConstKind::InlineAsm(asm) => {
                let bits = [asm.can_unwind, asm.intel_dialect, asm.align_stack, asm.side_effects];
                self.fields.extend([
                    self.numbering.types.id(&asm.function_type),
                    bits.iter().fold(0, |all, &bit| all << 1 | u64::from(bit)),
                ]);
                for text in [cx.bytes(asm.text), cx.bytes(asm.constraints)] {
                    self.fields.push(text.len() as u64);
                    self.fields.extend(text.iter().map(|&byte| u64::from(byte)));
                }
                constant::INLINE_ASM
            }
            ConstKind::Zero | ConstKind::Global(_) => {
                unreachable!("zero is matched above, and globals have their own ids")
            }
        }
    }

    fn int(&mut self, value: &Int) -> u32 {
        if let Some(value) = value.to_i64().filter(|_| value.width() <= 64) {
            self.fields.push(encode_signed(value));
            return constant::INTEGER;
        }
        push_words(&mut self.fields, active_words(value));
        constant::WIDE_INTEGER
    }

    fn float(&mut self, value: Float) -> u32 {
        let bits = value.bits();
        match value.format() {
            FloatFormat::X87 => self.fields.extend([(bits >> 16) as u64, bits as u64 & 0xffff]),
            FloatFormat::Quad | FloatFormat::PpcDoubleDouble => self.fields.extend([bits as u64, (bits >> 64) as u64]),
            _ => self.fields.push(bits as u64),
        }
        constant::FLOAT
    }

    fn global(&mut self, ty: Type, global: GlobalId) {
        self.fields.extend([self.numbering.types.id(&ty), self.numbering.global_id(global)]);
    }

    fn parts(&mut self, value: Const, code: u32) -> u32 {
        for_each_part(&self.module.cx, value, |part| self.fields.push((self.id)(part)));
        code
    }

    fn typed(&mut self, value: Const) {
        self.fields.extend([self.numbering.types.id(&self.module.cx.const_type(value)), (self.id)(value)]);
    }

    fn expression(&mut self, value: Const, expr: &ConstExpr) -> u32 {
        let (opcode, operands, flags) = (expr.opcode, &expr.operands[..], encode_flags(expr.opcode, expr.flags));
        let (code, typed) = match opcode {
            Opcode::GetElementPtr => {
                self.fields
                    .extend(expr.source.map(|source| self.numbering.types.id(&source)).into_iter().chain([flags]));
                expr.in_range.iter().for_each(|(low, high)| push_range(&mut self.fields, low, high));
                (if expr.in_range.is_some() { constant::GEP_WITH_RANGE } else { constant::GEP }, operands)
            }
            Opcode::ExtractElement => (constant::EXTRACT_ELEMENT, operands),
            Opcode::InsertElement => {
                self.fields.extend([(self.id)(operands[0]), (self.id)(operands[1])]);
                (constant::INSERT_ELEMENT, &operands[2..])
            }
            Opcode::ShuffleVector => {
                self.fields.push(self.numbering.types.id(&self.module.cx.const_type(operands[0])));
                return self.parts(value, constant::RESIZING_SHUFFLE);
            }
            _ if opcode.is_cast() => {
                self.fields.push(operation_code(opcode));
                (constant::CAST, operands)
            }
            _ => {
                self.fields.extend([operation_code(opcode), (self.id)(operands[0]), (self.id)(operands[1]), flags]);
                return constant::BINARY;
            }
        };
        typed.iter().for_each(|&operand| self.typed(operand));
        code
    }
}
