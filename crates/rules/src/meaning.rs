//! What the constants and the queries of a rule mean. The matcher runs these definitions on numbers, and the prover
//! runs the same ones on solver terms.

use sloyd_ir::{Flags, Float, FloatFormat, Int, Opcode};
use sloyd_semantics::{Binary, Bits, Builtin, Effects, Operation, Scalar, Sort, float_sign};

use crate::{Literal, Measure, Op, Primitive, Property};

/// Makes every choice the preferred one and overlooks undefined behaviour, so that each operation is a function.
struct Total;

impl<B: Bits> Effects<B> for Total {
    fn choose(&mut self, width: u32) -> B {
        B::number(width, 0)
    }

    fn undefined_if(&mut self, _: B) {}
}

impl Literal {
    /// Its bits in this sort; none for poison and undef.
    #[inline]
    pub fn bits(self, sort: Sort) -> Option<Int> {
        Some(match (self, sort) {
            (Self::Int(value), _) => Int::from_i64(sort.width(), value),
            (Self::SignedMin, _) => Int::signed_min(sort.width()),
            (Self::SignedMax, Sort::Float(format)) => Float::largest(format).to_int_bits(),
            (Self::SignedMax, _) => Int::signed_max(sort.width()),
            (Self::Float(value), Sort::Float(format)) => {
                Float::from_bits(FloatFormat::Double, value.to_bits().into()).convert(format).0.to_int_bits()
            }
            (Self::Float(_) | Self::Poison | Self::Undef, _) => return None,
        })
    }
}

fn binary(opcode: Opcode) -> Option<Binary> {
    Some(match opcode {
        Opcode::Add => Binary::Add,
        Opcode::Sub => Binary::Sub,
        Opcode::Mul => Binary::Mul,
        Opcode::UDiv => Binary::UDiv,
        Opcode::SDiv => Binary::SDiv,
        Opcode::URem => Binary::URem,
        Opcode::SRem => Binary::SRem,
        Opcode::Shl => Binary::Shl,
        Opcode::LShr => Binary::LShr,
        Opcode::AShr => Binary::AShr,
        Opcode::And => Binary::And,
        Opcode::Or => Binary::Or,
        Opcode::Xor => Binary::Xor,
        _ => return None,
    })
}

impl Primitive {
    /// The result, of sort `to`, for operands of which the first has sort `from`.
    #[inline]
    pub fn evaluate<B: Bits>(self, operands: &[B], (from, to): (Sort, Sort)) -> B {
        let first = &operands[0];
        match self {
            Self::Test(property) => property.holds(operands, from),
            Self::Op(Op::Inst(Opcode::ZExt | Opcode::Trunc)) => first.zext(to.width()),
            Self::Op(Op::Inst(Opcode::SExt)) => first.sext(to.width()),
            Self::Op(Op::Compare(predicate)) if !predicate.is_float() => first.compare(predicate, &operands[1]),
            Self::Op(op) => match binary(op.opcode()) {
                Some(binary) => first.binary(binary, &operands[1]),
                None => apply(op.operation(), operands, (from, to)),
            },
        }
    }
}

fn apply<B: Bits>(operation: Operation, operands: &[B], sorts: (Sort, Sort)) -> B {
    let scalars: [Scalar<B>; 3] = std::array::from_fn(|index| Scalar::new(operands[index % operands.len()].clone()));
    operation.apply(&Flags::empty(), &scalars[..operands.len()], sorts, &mut Total).bits
}

impl Property {
    fn holds<B: Bits>(self, operands: &[B], sort: Sort) -> B {
        let (a, b) = (&operands[0], &operands[operands.len() - 1]);
        match (self, sort) {
            (Self::Pow2, _) => a.is_power_of_two(),
            (Self::Pow2OrZero, _) => a.and(&a.sub(&a.like(1))).is_zero(),
            (Self::LowMask, _) => a.and(&a.add(&a.like(1))).is_zero(),
            (Self::HighMask, _) => a.not().and(&a.not().add(&a.like(1))).is_zero(),
            (Self::Cover, _) => a.or(b).not().is_zero(),
            (Self::Disjoint, _) => a.and(b).is_zero(),
            (Self::Subset, _) => a.and(b).equals(a),
            (Self::AddNuw | Self::AddNsw, _) => a.add_overflows(b, self == Self::AddNsw).not(),
            (Self::SubNuw | Self::SubNsw, _) => a.sub_overflows(b, self == Self::SubNsw).not(),
            (Self::MulNuw | Self::MulNsw, _) => a.mul_overflows(b, self == Self::MulNsw).not(),
            (Self::Never, _) => apply(Operation::Builtin(Builtin::IsFpClass), operands, (sort, Sort::Int(1))).not(),
            (Self::SignClear, Sort::Float(format)) => float_sign(a, format).not(),
            (Self::SignClear, Sort::Int(_)) => a.is_negative().not(),
        }
    }
}

impl Measure {
    /// Whether `answer` is a truthful one for these operands.
    ///
    /// A scalar is never undef and has no lanes, so whoever models those must add what [`Measure::NotUndef`] and
    /// [`Measure::HasLane`] promise. The same goes for pointers and [`Measure::Stride`].
    pub fn allows<B: Bits>(self, answer: &B, operands: &[Scalar<B>]) -> B {
        let Scalar { bits: value, poison } = &operands[0];
        match self {
            Self::KnownZeros => poison.or(&value.and(answer).is_zero()),
            Self::KnownOnes => poison.or(&value.and(answer).equals(answer)),
            Self::SignBits => {
                let spare = answer.sub(&answer.like(1));
                spare.is_shift_amount().and(&poison.or(&value.shl_overflows(&spare, true).not()))
            }
            Self::UnsignedFloor => poison.or(&answer.ule(value)),
            Self::UnsignedCeiling => poison.or(&value.ule(answer)),
            Self::SignedFloor => poison.or(&answer.sle(value)),
            Self::SignedCeiling => poison.or(&value.sle(answer)),
            Self::Sum | Self::Difference => {
                let Scalar { bits: other, poison: other_poison } = &operands[1];
                let exact = if self == Self::Sum { value.add(other) } else { value.sub(other) };
                let declines = answer.is_negative().and(&answer.add(answer).is_zero());
                poison.or(other_poison).or(&declines).or(&answer.equals(&exact))
            }
            Self::NotPoison => answer.implies(&poison.not()),
            Self::PoisonImplies => answer.implies(&poison.implies(&operands[1].poison)),
            _ => B::truth(true),
        }
    }
}
