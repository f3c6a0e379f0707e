//! Building vector code: lanewise operations, shuffles and reductions.

use sloyd_ir::{Context, Editor, Flags, Float, Int, Intrinsic, Lanes, Opcode, Type, Value};
use sloyd_target::Operation;

/// An associative and commutative operation, by which the lanes of a vector can be joined in any order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ReductionKind {
    pub operation: Operation,
    reduce: Intrinsic,
}

impl ReductionKind {
    /// None unless the operation is one, or these flags let it count as one.
    pub fn of(operation: Operation, flags: Flags) -> Option<Self> {
        use Intrinsic::*;
        let reduce = match operation {
            Operation::Plain(Opcode::Add) => VectorReduceAdd,
            Operation::Plain(Opcode::Mul) => VectorReduceMul,
            Operation::Plain(Opcode::And) => VectorReduceAnd,
            Operation::Plain(Opcode::Or) => VectorReduceOr,
            Operation::Plain(Opcode::Xor) => VectorReduceXor,
            Operation::Plain(Opcode::FAdd) if flags.contains(Flags::REASSOC) => VectorReduceFadd,
            Operation::Plain(Opcode::FMul) if flags.contains(Flags::REASSOC) => VectorReduceFmul,
            Operation::Intrinsic(Smin) => VectorReduceSmin,
            Operation::Intrinsic(Smax) => VectorReduceSmax,
            Operation::Intrinsic(Umin) => VectorReduceUmin,
            Operation::Intrinsic(Umax) => VectorReduceUmax,
            // A signaling NaN makes these two forget what came before it.
            Operation::Intrinsic(Minnum) if flags.contains(Flags::NNAN) => VectorReduceFmin,
            Operation::Intrinsic(Maxnum) if flags.contains(Flags::NNAN) => VectorReduceFmax,
            Operation::Intrinsic(Minimum) => VectorReduceFminimum,
            Operation::Intrinsic(Maximum) => VectorReduceFmaximum,
            _ => return None,
        };
        Some(Self { operation, reduce })
    }

    /// The value that changes nothing. None for an operation by which a value may as well be joined twice.
    pub fn identity(self, cx: &Context, element: Type) -> Option<Value> {
        let constant = match self.operation {
            Operation::Plain(Opcode::Add | Opcode::Xor) => cx.zero(element),
            Operation::Plain(Opcode::Mul) => cx.int(Int::one(element.int_width()?)),
            Operation::Plain(Opcode::FAdd) => cx.float(Float::zero(element.float_format()?).negate()),
            Operation::Plain(Opcode::FMul) => cx.float(Float::one(element.float_format()?)),
            _ => return None,
        };
        Some(constant.into())
    }

    /// Joins the lanes of a vector. `flags` are the fast-math flags that all the original operations had.
    pub fn build(self, editor: &mut Editor<'_>, vector: Value, flags: Flags) -> Value {
        let element = editor.cx.scalar_type(editor.type_of(vector));
        let call = match self.identity(editor.cx, element) {
            Some(start) if element.is_float() => editor.call_intrinsic(self.reduce, element, &[start, vector]),
            _ => editor.call_intrinsic(self.reduce, element, &[vector]),
        };
        editor.set_flags(call, flags & Flags::FAST);
        call.into()
    }
}

pub fn vector_of(cx: &Context, element: Type, lanes: u32) -> Type {
    cx.vector_type(element, Lanes::fixed(lanes))
}

/// Builds an operation on scalars or on vectors, whose result has the type `ty`.
pub fn build_operation(
    editor: &mut Editor<'_>,
    operation: Operation,
    flags: Flags,
    ty: Type,
    operands: &[Value],
) -> Value {
    let inst = match operation {
        Operation::Plain(opcode) => editor.emit(opcode, ty, operands, Flags::empty(), sloyd_ir::Detail::None),
        Operation::Compare(predicate) => editor.compare(predicate, operands[0], operands[1]),
        Operation::Intrinsic(intrinsic) => editor.call_intrinsic(intrinsic, ty, operands),
    };
    editor.set_flags(inst, flags);
    inst.into()
}

/// A vector with a scalar in all its lanes.
pub fn build_splat(editor: &mut Editor<'_>, scalar: Value, lanes: u32) -> Value {
    let cx = editor.cx;
    let ty = vector_of(cx, editor.type_of(scalar), lanes);
    if let Some(constant) = scalar.as_const() {
        return cx.splat(ty, constant).into();
    }
    let first = build_insert(editor, cx.poison(ty).into(), scalar, 0);
    build_permute(editor, first, std::iter::repeat_n(0, lanes as usize))
}

pub fn build_insert(editor: &mut Editor<'_>, vector: Value, scalar: Value, lane: u32) -> Value {
    editor.insert_element(vector, scalar, editor.cx.int_of(Type::I64, lane.into())).into()
}

pub fn build_extract(editor: &mut Editor<'_>, vector: Value, lane: u32) -> Value {
    editor.extract_element(vector, editor.cx.int_of(Type::I64, lane.into())).into()
}

/// A vector of these scalars.
pub fn build_pack(editor: &mut Editor<'_>, scalars: &[Value]) -> Value {
    let ty = vector_of(editor.cx, editor.type_of(scalars[0]), scalars.len() as u32);
    let mut vector = editor.cx.poison(ty).into();
    for (lane, &scalar) in (0..).zip(scalars) {
        vector = build_insert(editor, vector, scalar, lane);
    }
    vector
}

/// A vector of these lanes of another.
pub fn build_permute(editor: &mut Editor<'_>, vector: Value, lanes: impl Iterator<Item = u32>) -> Value {
    let mask: Vec<u32> = lanes.collect();
    editor.shuffle(vector, editor.cx.poison(editor.type_of(vector)), &mask).into()
}

/// The lanes of these vectors of one type, in order, and then poison up to a power of two of them.
pub fn build_concatenation(editor: &mut Editor<'_>, vectors: &[Value]) -> Value {
    let mut level = vectors.to_vec();
    while level.len() > 1 {
        let ty = editor.type_of(level[0]);
        let lanes = editor.cx.lanes(ty).expect("a vector").count;
        let mask: Vec<u32> = (0..2 * lanes).collect();
        let poison = editor.cx.poison(ty).into();
        let join = |pair: &[Value]| editor.shuffle(pair[0], *pair.get(1).unwrap_or(&poison), &mask).into();
        level = level.chunks(2).map(join).collect();
    }
    level[0]
}

/// A type for a `getelementptr` that steps by so many bytes, of which there are 1, 2, 4 or 8.
pub fn stride_type(cx: &Context, bytes: u64) -> Type {
    let integer = Type::int(8 * bytes as u32);
    if cx.alloc_size(integer).and_then(|size| size.fixed()) == Some(bytes) {
        integer
    } else {
        cx.array_type(Type::I8, bytes)
    }
}
