//! From a `DIExpression` and the places of its values to a DWARF expression.
//!
//! Frame addresses count from the CFA, which is every function's frame base. Conversions become masks and shifts of
//! the generic type, which all versions of DWARF have.

use gimli::DwOp;
use gimli::constants::*;
use gimli::leb128::write::Leb128;
use sloyd_ir::expression::{ARG, CONVERT, DEREF, FRAGMENT, STACK_VALUE, operations};
use sloyd_ir::{Const, ConstKind, Context, Int};
use smallvec::SmallVec;

use crate::compiled::{FrameAddress, Place};

pub type Bytecode = SmallVec<[u8; 16]>;

const TAG_OFFSET: u64 = 0x1002;
const EXTRACT_SIGNED: u64 = 0x1006;
const EXTRACT_UNSIGNED: u64 = 0x1007;
/// The bits of the generic type.
const WORD: u64 = 64;

#[derive(Clone, Copy)]
pub enum Input {
    /// With its width in bits.
    Value(Place, u32),
    Pair(Place, Place),
    Const(Const),
    Address(FrameAddress),
}

/// A location description.
pub struct Described {
    pub bytecode: Bytecode,
    /// How many bits it has in finished pieces. Its last piece is still open.
    pub pieced_bits: u64,
}

impl Described {
    /// The location of a variable that this is all of.
    pub fn whole(&self) -> Bytecode {
        let mut bytecode = self.bytecode.clone();
        // The halves of a pair have one size.
        push_piece(&mut bytecode, self.pieced_bits);
        bytecode
    }
}

pub fn push_piece(bytecode: &mut Bytecode, bits: u64) {
    let mut code = Builder(std::mem::take(bytecode));
    if !bits.is_multiple_of(8) {
        code.op(DW_OP_bit_piece).unsigned(bits).unsigned(0);
    } else if bits > 0 {
        code.op(DW_OP_piece).unsigned(bits / 8);
    }
    *bytecode = code.0;
}

/// The location that a record gives, if DWARF can say it. `is_address` is for a `#dbg_declare`.
pub fn describe(cx: &Context, inputs: &[Input], numbers: &[u64], is_address: bool) -> Option<Described> {
    let mut steps: SmallVec<[(u64, &[u64]); 8]> =
        operations(numbers).filter(|(operation, _)| !matches!(*operation, FRAGMENT | TAG_OFFSET)).collect();
    if !steps.iter().any(|(operation, _)| *operation == ARG) && !inputs.is_empty() {
        steps.insert(0, (ARG, &[0]));
    }
    let mut code = Builder::default();
    if let (false, [(ARG, [index])] | [(ARG, [index]), (STACK_VALUE, _)]) = (is_address, &steps[..]) {
        let pieced_bits = code.locate(cx, *inputs.get(*index as usize)?)?;
        return Some(Described { bytecode: code.0, pieced_bits });
    }
    // A value that is loaded last is in that memory.
    if !is_address && matches!(steps.last(), Some((DEREF, _))) {
        steps.pop();
    }
    code.run(cx, inputs, &steps)?;
    Some(Described { bytecode: code.0, pieced_bits: 0 })
}

/// The operations of an expression that takes no values of a function, without its fragment.
pub fn translate(cx: &Context, numbers: &[u64]) -> Option<Bytecode> {
    let steps: Vec<_> = operations(numbers).filter(|(operation, _)| *operation != FRAGMENT).collect();
    let mut code = Builder::default();
    code.run(cx, &[], &steps)?;
    Some(code.0)
}

/// The bits of a number or of a null pointer.
pub fn bits_of(cx: &Context, constant: Const) -> Option<Int> {
    match cx.const_kind(constant) {
        ConstKind::Int(value) => Some(value),
        ConstKind::Float(value) => Some(value.to_int_bits()),
        ConstKind::Zero => {
            Some(Int::zero(u32::try_from(cx.bit_size(cx.const_type(constant))?.fixed()?).ok()?.clamp(1, 512)))
        }
        ConstKind::Expr(expr) if expr.opcode == sloyd_ir::Opcode::IntToPtr => cx.as_int(expr.operands[0]),
        _ => None,
    }
}

/// In whole words.
pub fn bytes_of(value: &Int) -> Vec<u8> {
    value.words().iter().flat_map(|word| word.to_le_bytes()).collect()
}

#[derive(Default)]
struct Builder(Bytecode);

impl Builder {
    fn op(&mut self, operation: DwOp) -> &mut Self {
        self.0.push(operation.0);
        self
    }

    fn unsigned(&mut self, number: u64) -> &mut Self {
        self.0.extend_from_slice(Leb128::unsigned(number).bytes());
        self
    }

    fn signed(&mut self, number: i64) -> &mut Self {
        self.0.extend_from_slice(Leb128::signed(number).bytes());
        self
    }

    fn constant(&mut self, number: u64) -> &mut Self {
        match number as i64 {
            small @ 0..32 => self.op(DwOp(DW_OP_lit0.0 + small as u8)),
            negative @ ..0 => self.op(DW_OP_consts).signed(negative),
            _ => self.op(DW_OP_constu).unsigned(number),
        }
    }

    /// The first 32 registers have operations of their own.
    fn register(&mut self, first: DwOp, general: DwOp, register: u16) -> &mut Self {
        if register < 32 { self.op(DwOp(first.0 + register as u8)) } else { self.op(general).unsigned(register.into()) }
    }

    fn address(&mut self, address: FrameAddress) -> &mut Self {
        match address.base {
            Some(register) => self.register(DW_OP_breg0, DW_OP_bregx, register),
            None => self.op(DW_OP_fbreg),
        }
        .signed(address.offset.into())
    }

    fn place(&mut self, place: Place) -> &mut Self {
        match place {
            Place::Register(register) => self.register(DW_OP_reg0, DW_OP_regx, register),
            Place::Spilled(address) => self.address(address),
        }
    }

    /// Says where an input is. Gives how many bits are in finished pieces.
    fn locate(&mut self, cx: &Context, input: Input) -> Option<u64> {
        match input {
            Input::Value(place, _) => self.place(place),
            Input::Pair(low, high) => {
                self.place(low).op(DW_OP_piece).unsigned(WORD / 8).place(high);
                return Some(WORD);
            }
            Input::Address(address) => self.address(address).op(DW_OP_stack_value),
            Input::Const(constant) => {
                let value = bits_of(cx, constant)?;
                if u64::from(value.width()) <= WORD {
                    self.constant(value.low_u64()).op(DW_OP_stack_value)
                } else {
                    let bytes = bytes_of(&value);
                    self.op(DW_OP_implicit_value).unsigned(bytes.len() as u64).0.extend(bytes);
                    self
                }
            }
        };
        Some(0)
    }

    /// Pushes an input, with garbage above its width, which it gives.
    fn push(&mut self, cx: &Context, input: Input) -> Option<u64> {
        match input {
            Input::Value(Place::Register(register), width) => {
                self.register(DW_OP_breg0, DW_OP_bregx, register).signed(0);
                Some(width.into())
            }
            Input::Value(Place::Spilled(address), width) => {
                self.address(address).op(DW_OP_deref);
                Some(width.into())
            }
            Input::Address(address) => {
                self.address(address);
                Some(WORD)
            }
            Input::Const(constant) => {
                let value = bits_of(cx, constant)?;
                self.constant(value.low_u64());
                Some(value.width().into())
            }
            Input::Pair(..) => None,
        }
        .filter(|width| (1..=WORD).contains(width))
    }

    /// Extends the low bits of the top of the stack.
    fn extend(&mut self, bits: u64, is_signed: bool) {
        if bits < WORD && is_signed {
            self.constant(WORD - bits).op(DW_OP_shl).constant(WORD - bits).op(DW_OP_shra);
        } else if bits < WORD {
            self.constant((1 << bits) - 1).op(DW_OP_and);
        }
    }

    fn run(&mut self, cx: &Context, inputs: &[Input], steps: &[(u64, &[u64])]) -> Option<()> {
        // The width of the integers that are being computed with, above which the stack may hold garbage.
        let mut width = WORD;
        for &(operation, arguments) in steps {
            match (operation, arguments) {
                (ARG, &[index]) => width = self.push(cx, *inputs.get(index as usize)?)?,
                (CONVERT, &[bits, encoding]) => {
                    let is_signed =
                        encoding == u64::from(DW_ATE_signed.0) || encoding == u64::from(DW_ATE_signed_char.0);
                    if bits == 0 || encoding == u64::from(DW_ATE_float.0) || bits > WORD {
                        return None;
                    }
                    self.extend(bits, is_signed);
                    width = bits;
                }
                (EXTRACT_SIGNED | EXTRACT_UNSIGNED, &[start, bits]) => {
                    if bits == 0 || start.saturating_add(bits) > WORD {
                        return None;
                    }
                    self.constant(start).op(DW_OP_shr).extend(bits, operation == EXTRACT_SIGNED);
                    width = WORD;
                }
                _ => {
                    let operation = DwOp(u8::try_from(operation).ok()?);
                    self.run_standard(operation, arguments, width);
                    if matches!(operation, DW_OP_deref | DW_OP_deref_size) {
                        width = WORD;
                    }
                }
            }
        }
        Some(())
    }

    fn run_standard(&mut self, operation: DwOp, arguments: &[u64], width: u64) {
        // These see the high bits of their operands.
        let is_signed = matches!(operation, DW_OP_div | DW_OP_shra | DW_OP_lt | DW_OP_le | DW_OP_gt | DW_OP_ge);
        if width < WORD && (is_signed || matches!(operation, DW_OP_mod | DW_OP_shr | DW_OP_shl | DW_OP_eq | DW_OP_ne)) {
            for _ in 0..2 {
                self.extend(width, is_signed);
                self.op(DW_OP_swap);
            }
        }
        self.op(operation);
        match (operation, arguments) {
            (DW_OP_deref_size, &[size]) => self.0.push(size as u8),
            (DW_OP_bregx, &[register, offset]) => _ = self.unsigned(register).signed(offset as i64),
            (DW_OP_constu | DW_OP_plus_uconst | DW_OP_regx, &[number]) => _ = self.unsigned(number),
            (_, &[number]) => _ = self.signed(number as i64),
            _ => {}
        }
    }
}
