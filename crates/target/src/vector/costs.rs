//! The costs of computing lane by lane: arithmetic, comparisons, conversions and reductions.

use sloyd_ir::{Context, Function, Inst, Intrinsic, Opcode, Predicate, Type, Value};

use super::table::*;
use super::{Isa, VectorUnit};

/// A call of a function of the math library, with the registers that it spoils.
const MATH_CALL: u32 = 30;

/// What an instruction does to each lane.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Operation {
    Plain(Opcode),
    Compare(Predicate),
    Intrinsic(Intrinsic),
}

/// What is known of a factor, a divisor or the amount of a shift.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SecondOperand {
    Varying,
    /// The same in all lanes.
    Uniform,
    /// The same number in all lanes.
    Constant,
    PowerOfTwo,
}

impl SecondOperand {
    /// For a scalar that fills all lanes.
    pub fn splat_of(cx: &Context, value: Value) -> Self {
        match value.as_const().and_then(|constant| cx.as_int(constant)) {
            Some(number) if number.is_power_of_two() => Self::PowerOfTwo,
            Some(_) => Self::Constant,
            None => Self::Uniform,
        }
    }
}

impl Operation {
    /// None unless the instruction has a form for vectors that does the same to each lane.
    pub fn of(function: Function<'_>, inst: Inst) -> Option<Self> {
        use Opcode::*;
        match function[inst].opcode {
            ICmp | FCmp => function.predicate(inst).map(Self::Compare),
            Call => {
                let call = function.call(inst)?;
                let intrinsic = call.intrinsic()?;
                if is_lanewise(intrinsic) && call.info.bundles.is_empty() {
                    Some(Self::Intrinsic(intrinsic))
                } else {
                    None
                }
            }
            opcode @ (FNeg | Select | Freeze) => Some(Self::Plain(opcode)),
            opcode if opcode.is_binary() || opcode.is_cast() => Some(Self::Plain(opcode)),
            _ => None,
        }
    }

    /// Whether this operand is a scalar in the form for vectors too.
    pub fn keeps_scalar(self, operand: usize) -> bool {
        use Intrinsic::*;
        operand == 1 && matches!(self, Self::Intrinsic(Abs | Ctlz | Cttz | Powi | IsFpclass))
    }

    /// The operand that a [`SecondOperand`] describes.
    pub fn second_operand(self) -> usize {
        if matches!(self, Self::Intrinsic(Intrinsic::Fshl | Intrinsic::Fshr)) { 2 } else { 1 }
    }

    /// For how many simple instructions there is time while a result is waited for.
    pub fn latency(self, element: Type) -> u32 {
        match self {
            _ if element.is_float() => 12,
            Self::Plain(Opcode::Mul) => 9,
            _ => 3,
        }
    }
}

fn is_lanewise(intrinsic: Intrinsic) -> bool {
    use Intrinsic::*;
    matches!(intrinsic, Umin | Umax | Smin | Smax | Abs | Ctpop | Ctlz | Cttz | Bswap | Bitreverse | Fshl | Fshr)
        || matches!(intrinsic, Ucmp | Scmp | UaddSat | SaddSat | UsubSat | SsubSat | FptosiSat | FptouiSat)
        || matches!(intrinsic, Fabs | Copysign | Sqrt | Fma | Fmuladd | IsFpclass | Lrint | Llrint)
        || matches!(intrinsic, Floor | Ceil | Trunc | Rint | Nearbyint | Round | Roundeven)
        || matches!(intrinsic, Minnum | Maxnum | Minimum | Maximum | Minimumnum | Maximumnum)
        || matches!(intrinsic, Sin | Cos | Tan | Pow | Powi | Exp | Exp2 | Exp10 | Log | Log2 | Log10)
}

impl VectorUnit {
    /// `from` is the type of the lanes of the operands, a select's condition aside, and `to` that of the result's.
    pub fn cost(&self, operation: Operation, from: Type, to: Type, second: SecondOperand, lanes: u32) -> u32 {
        let integer = |row: IntegerRow| self.integer_cost(row, from, lanes);
        match operation {
            Operation::Compare(predicate) if predicate.is_float() => self.float_cost(FLOAT_SIMPLE, from, lanes),
            Operation::Compare(predicate) if predicate.is_equality() => integer(EQUAL),
            Operation::Compare(predicate) if predicate.is_signed() => integer(SIGNED_ORDER),
            Operation::Compare(_) => integer(UNSIGNED_ORDER),
            Operation::Plain(opcode) if opcode.is_cast() => self.cast_cost(opcode, from, to, lanes),
            Operation::Plain(opcode) => self.arithmetic_cost(opcode, from, second, lanes),
            Operation::Intrinsic(intrinsic) => self.intrinsic_cost(intrinsic, from, to, second, lanes),
        }
    }

    /// That of an instruction as it is. Addresses, phis and branches are taken to be free.
    pub fn scalar_cost(&self, function: Function<'_>, inst: Inst) -> u32 {
        let opcode = function[inst].opcode;
        let operands = function.operands(inst);
        let Some(operation) = Operation::of(function, inst) else {
            return match opcode {
                Opcode::Load | Opcode::Store => 1,
                Opcode::Switch => operands.len() as u32 / 2,
                _ => 0,
            };
        };
        // A load can extend what it loads.
        if matches!(opcode, Opcode::ZExt | Opcode::SExt) && function.as_op(operands[0], Opcode::Load).is_some() {
            return 0;
        }
        let second = operands.get(operation.second_operand());
        let second = second.map_or(SecondOperand::Varying, |&value| SecondOperand::splat_of(function.cx, value));
        self.cost(
            operation,
            function.type_of(operands[usize::from(opcode == Opcode::Select)]),
            function[inst].ty,
            second,
            1,
        )
    }

    /// That of a product whose factors fit half of its width.
    pub fn widening_multiply_cost(&self, element: Type, is_signed: bool, lanes: u32) -> u32 {
        let is_missing = is_signed && self.isa == Isa::Sse2 && self.lane_bits(element) == 64;
        self.integer_cost(if is_missing { MULTIPLY } else { WIDENING_MULTIPLY }, element, lanes)
    }

    /// That of counting the lanes in which a comparison of such elements holds.
    pub fn count_cost(&self, compared: Type, lanes: u32) -> u32 {
        let ones = self.cost(Operation::Intrinsic(Intrinsic::Ctpop), Type::I64, Type::I64, SecondOperand::Varying, 1);
        2 * self.parts(compared, lanes) + lanes.div_ceil(64) * ones + if self.isa == Isa::Neon { 4 } else { 0 }
    }

    /// That of joining all the lanes into a scalar, by halving the vector.
    pub fn reduction_cost(&self, operation: Operation, element: Type, lanes: u32) -> u32 {
        if element == Type::I1 {
            return 2 + self.parts(Type::I32, lanes);
        }
        let in_one = lanes.min(self.lanes_per_register(element));
        let step = self.cost(operation, element, element, SecondOperand::Varying, in_one);
        (self.parts(element, lanes) - 1) * step + in_one.ilog2() * (step + 1) + u32::from(!element.is_float())
    }

    /// The entry of a table. None if the operation is done lane by lane.
    pub(super) fn entry(&self, (_, columns): IntegerRow, element: Type) -> Option<u32> {
        let cost = columns[self.isa as usize][(self.lane_bits(element).ilog2().clamp(3, 6) - 3) as usize];
        if cost == NO { None } else { Some(cost.into()) }
    }

    fn integer_cost(&self, row: IntegerRow, element: Type, lanes: u32) -> u32 {
        match self.entry(row, element) {
            Some(cost) if lanes > 1 => cost * self.parts(element, lanes),
            _ => self.scalarized(row.0.into(), element, lanes),
        }
    }

    fn float_cost(&self, (scalar, columns): FloatRow, element: Type, lanes: u32) -> u32 {
        match columns[self.isa as usize][usize::from(self.lane_bits(element) > 32)] {
            NO => self.scalarized(MATH_CALL, element, lanes),
            _ if lanes == 1 => scalar.into(),
            cost => u32::from(cost) * self.parts(element, lanes),
        }
    }

    fn scalarized(&self, each: u32, element: Type, lanes: u32) -> u32 {
        if lanes == 1 {
            return each;
        }
        lanes * each + 2 * self.unpack_cost(element, lanes) + self.pack_cost(element, lanes)
    }

    fn arithmetic_cost(&self, opcode: Opcode, element: Type, second: SecondOperand, lanes: u32) -> u32 {
        use Opcode::*;
        use SecondOperand::*;
        let integer = |row: IntegerRow| self.integer_cost(row, element, lanes);
        let float = |row: FloatRow| self.float_cost(row, element, lanes);
        match (opcode, second) {
            (Freeze, _) => 0,
            (Select, _) if element.is_float() => float(FLOAT_SELECT),
            (Select, _) => integer(SELECT),
            (FDiv, _) => float(FLOAT_DIVIDE),
            (FRem, _) => self.scalarized(MATH_CALL, element, lanes),
            (FNeg | FAdd | FSub | FMul, _) => float(FLOAT_SIMPLE),
            (Shl, Varying) => integer(SHL_EACH),
            (LShr, Varying) => integer(LSHR_EACH),
            (AShr, Varying) => integer(ASHR_EACH),
            (Shl | LShr, _) | (Mul | UDiv, PowerOfTwo) => integer(SHIFT_ALL),
            (AShr, _) => integer(ASHR_ALL),
            (Mul, _) => integer(MULTIPLY),
            (URem, PowerOfTwo) => integer(SIMPLE),
            (SDiv | SRem, PowerOfTwo) => 2 * integer(ASHR_ALL) + 2 * integer(SIMPLE),
            (UDiv | SDiv, Constant) => integer(DIVIDE_BY_CONSTANT),
            (URem | SRem, Constant) => integer(DIVIDE_BY_CONSTANT) + integer(MULTIPLY) + integer(SIMPLE),
            (UDiv | SDiv | URem | SRem, _) => integer(DIVIDE),
            _ => integer(SIMPLE),
        }
    }

    fn intrinsic_cost(&self, intrinsic: Intrinsic, from: Type, to: Type, second: SecondOperand, lanes: u32) -> u32 {
        use Intrinsic::*;
        let integer = |row: IntegerRow| self.integer_cost(row, from, lanes);
        let float = |row: FloatRow| self.float_cost(row, from, lanes);
        match intrinsic {
            Smin | Smax => integer(SIGNED_MIN_MAX),
            Umin | Umax => integer(UNSIGNED_MIN_MAX),
            Abs => integer(ABS),
            UaddSat | UsubSat => integer(UNSIGNED_SATURATE),
            SaddSat | SsubSat => integer(SIGNED_SATURATE),
            Ctpop if lanes == 1 && self.isa == Isa::Sse2 => 15,
            Ctpop if lanes == 1 && self.isa != Isa::Neon => 2,
            Ctpop => integer(COUNT_ONES),
            Ctlz | Cttz => integer(COUNT_ZEROS),
            Bswap => integer(SWAP_BYTES),
            Bitreverse => integer(REVERSE_BITS),
            Fshl | Fshr if second == SecondOperand::Varying && lanes > 1 => {
                integer(SHL_EACH) + integer(LSHR_EACH) + 4 * integer(SIMPLE)
            }
            Fshl | Fshr => integer(ROTATE),
            Ucmp | Scmp => 2 * integer(UNSIGNED_ORDER) + integer(SIMPLE) + self.resize_cost(from, to, true, lanes),
            Fabs => float(FLOAT_SIMPLE),
            Fma | Fmuladd if self.has_fma => float(FLOAT_SIMPLE),
            Fmuladd => 2 * float(FLOAT_SIMPLE),
            IsFpclass => 3 * float(FLOAT_SIMPLE),
            Copysign => float(COPY_SIGN),
            Sqrt => float(SQUARE_ROOT),
            Floor | Ceil | Trunc | Rint | Nearbyint | Roundeven => float(ROUND),
            Round => float(ROUND_AWAY),
            Minnum | Maxnum => float(MIN_NUMBER),
            Minimum | Maximum | Minimumnum | Maximumnum => float(MINIMUM),
            Lrint | Llrint => self.cast_cost(Opcode::FpToSi, from, to, lanes),
            FptosiSat | FptouiSat if self.isa == Isa::Neon => self.cast_cost(Opcode::FpToSi, from, to, lanes),
            FptosiSat | FptouiSat => self.scalarized(5, to, lanes),
            _ => self.scalarized(MATH_CALL, from, lanes),
        }
    }

    fn cast_cost(&self, opcode: Opcode, from: Type, to: Type, lanes: u32) -> u32 {
        use Opcode::*;
        let (integer, float) = if from.is_float() { (to, from) } else { (from, to) };
        match opcode {
            BitCast | AddrSpaceCast => 0,
            FpExt | FpTrunc if lanes == 1 => 2,
            FpExt | FpTrunc => 2 * self.parts(from, lanes).max(self.parts(to, lanes)),
            SiToFp | UiToFp | FpToSi | FpToUi => {
                let is_signed = matches!(opcode, SiToFp | FpToSi);
                let row = if is_signed { CONVERT_SIGNED } else { CONVERT_UNSIGNED };
                let (Some(each), 2..) = (self.entry(row, integer), lanes) else {
                    let is_hard = !is_signed && self.lane_bits(integer) == 64 && self.entry(row, integer).is_none();
                    let each = if is_hard { 6 } else { u32::from(row.0) };
                    return if lanes == 1 {
                        each
                    } else {
                        lanes * each + self.unpack_cost(from, lanes) + self.pack_cost(to, lanes)
                    };
                };
                // A narrow integer is converted by way of 32 bits.
                let word = Type::int(self.lane_bits(integer).max(32));
                let (narrow, wide) = if from.is_float() { (word, integer) } else { (integer, word) };
                let changes_width = self.lane_bits(word) != self.lane_bits(float);
                (each + u32::from(changes_width)) * self.parts(word, lanes).max(self.parts(float, lanes))
                    + self.resize_cost(narrow, wide, is_signed, lanes)
            }
            _ => self.resize_cost(from, to, opcode == SExt, lanes),
        }
    }

    /// That of extending or truncating integers.
    pub fn resize_cost(&self, from: Type, to: Type, is_signed: bool, lanes: u32) -> u32 {
        let (source, target) = (self.lane_bits(from), self.lane_bits(to));
        if from == Type::I1 || to == Type::I1 {
            return self.parts(from, lanes).max(self.parts(to, lanes));
        }
        if lanes == 1 || source == target {
            return u32::from(target > source);
        }
        let parts = |bits: u32| self.parts(Type::int(bits), lanes);
        // Each step doubles or halves the lanes. These are the widths at their wider ends.
        let steps = (source.min(target).ilog2() + 1..=source.max(target).ilog2()).map(|log| 1 << log);
        match self.isa {
            Isa::Sse2 if target > source => steps.map(parts).sum::<u32>() + u32::from(is_signed) * parts(target),
            Isa::Neon if target > source => steps.map(parts).sum(),
            _ if target > source => 2 * parts(target) - parts(source),
            Isa::Neon => steps.map(|bits| parts(bits / 2)).sum(),
            Isa::Avx512 => 2 * parts(source),
            _ => {
                let packs: u32 = steps.map(|bits| parts(bits / 2)).sum();
                let masks = if target < 32 { parts(source) } else { 0 };
                packs * (1 + u32::from(self.crosses_halves(from, lanes))) + masks
            }
        }
    }
}
