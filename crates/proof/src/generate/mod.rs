//! Random small functions, as IR text. The same seed gives the same function.
//!
//! They are built to meet the folds of an optimizer: few types, few inputs that are used again and again, constants at
//! the edges of arithmetic, and every flag.

pub(crate) mod spelling;
pub mod trees;

use fastrand::Rng;
use sloyd_ir::{Flags, FloatFormat, Int, OpClass, Opcode, Predicate};
use sloyd_semantics::{Builtin, Operation, Sort};

use crate::solve::sample;
use spelling::Shape;

/// What a function may contain.
#[derive(Clone, Copy, Debug)]
pub struct Recipe {
    pub most_instructions: u32,
    pub has_arguments: bool,
    /// `undef` and `poison` constants.
    pub has_undefined: bool,
    pub has_flags: bool,
}

/// The definition of a function called `name`. The intrinsics that it calls are not declared.
pub fn function(name: &str, seed: u64, recipe: Recipe) -> String {
    let mut rng = Rng::with_seed(seed.wrapping_mul(0x9e37_79b9_7f4a_7c15));
    let lanes = (rng.u32(..5) == 0).then(|| rng.u32(2..=4));
    let widths = [(); 2].map(|()| [1, 2, 3, 4, 5, 8, 8, 8, 16, 32, 32, 33, 64, 64, 128][rng.usize(..15)]);
    let format = [FloatFormat::Half, FloatFormat::Single, FloatFormat::Double][rng.usize(..3)];
    let first = if rng.u32(..5) == 0 { Sort::Float(format) } else { Sort::Int(widths[0]) };
    let count = rng.u32(1..=recipe.most_instructions);
    let (values, parameters, body) = Default::default();
    let mut writer = Writer { rng, recipe, widths, format, values, parameters, body };
    let mut last = writer.operand(Shape { sort: first, lanes }, false);
    for _ in 0..count {
        let start = if writer.rng.u32(..4) == 0 { writer.rng.choice(&writer.values).cloned() } else { None };
        last = writer.extend(start.unwrap_or(last));
    }
    let (shape, result) = last;
    format!("define {shape} @{name}({}) {{\n{}  ret {shape} {result}\n}}\n", writer.parameters.join(", "), writer.body)
}

type Operand = (Shape, String);

struct Writer {
    rng: Rng,
    recipe: Recipe,
    /// The integer widths and the float format that it prefers.
    widths: [u32; 2],
    format: FloatFormat,
    values: Vec<Operand>,
    parameters: Vec<String>,
    body: String,
}

impl Writer {
    fn pick<T: Copy>(&mut self, options: impl IntoIterator<Item = T>) -> T {
        let options: Vec<_> = options.into_iter().collect();
        options[self.rng.usize(..options.len())]
    }

    fn constant(&mut self, shape: Shape) -> Operand {
        let (rng, has_undefined) = (&mut self.rng, self.recipe.has_undefined);
        let (shared, is_splat) = (sample(rng, shape.sort.width()), rng.u32(..4) > 0);
        let text = shape.constant(|| match rng.u32(..24) {
            0 if has_undefined => "undef".into(),
            1 if has_undefined => "poison".into(),
            _ if is_splat => spelling::number(&shared, shape.sort),
            _ => spelling::number(&sample(rng, shape.sort.width()), shape.sort),
        });
        (shape, text)
    }

    fn operand(&mut self, shape: Shape, may_be_constant: bool) -> Operand {
        let known: Vec<_> = self.values.iter().filter(|(own, _)| *own == shape).cloned().collect();
        match self.rng.u32(..10) {
            0..=3 if may_be_constant => self.constant(shape),
            0..=7 if !known.is_empty() => known[self.rng.usize(..known.len())].clone(),
            _ if !self.recipe.has_arguments => self.constant(shape),
            _ => {
                let name = format!("%a{}", self.parameters.len());
                self.parameters.push(format!("{shape}{} {name}", if self.rng.bool() { " noundef" } else { "" }));
                self.values.push((shape, name.clone()));
                (shape, name)
            }
        }
    }

    fn define(&mut self, shape: Shape, text: &str) -> Operand {
        let value = (shape, format!("%v{}", self.body.lines().count()));
        self.body += &format!("  {} = {text}\n", value.1);
        self.values.push(value.clone());
        value
    }

    fn emit(&mut self, operation: Operation, operands: &[Operand], result: Shape) -> Operand {
        let gives_float = matches!(result.sort, Sort::Float(_));
        let permitted = match operation {
            Operation::Compare(predicate) => predicate.opcode().permitted_flags(),
            Operation::Opcode(Opcode::Select) | Operation::Builtin(_) if !gives_float => Flags::empty(),
            Operation::Opcode(opcode) => opcode.permitted_flags(),
            Operation::Builtin(_) => Flags::FAST,
        };
        let random = Flags::from_bits_retain(self.rng.u32(..) & self.rng.u32(..)) & (Flags::POISON | Flags::NSZ);
        let flags = if self.recipe.has_flags { permitted & random } else { Flags::empty() };
        self.define(result, &spelling::instruction(operation, flags, operands, result))
    }

    /// `value` and `count - 1` more operands of its shape, mostly in that order.
    fn with_others(&mut self, value: &Operand, count: usize) -> Vec<Operand> {
        let mut operands = vec![value.clone()];
        operands.extend((1..count).map(|_| self.operand(value.0, true)));
        if self.rng.u32(..4) == 0 {
            self.rng.shuffle(&mut operands);
        }
        operands
    }

    /// An instruction that uses `value`.
    fn extend(&mut self, value: Operand) -> Operand {
        let (shape, is_float) = (value.0, matches!(value.0.sort, Sort::Float(_)));
        let truth = shape.with_sort(Sort::Int(1));
        match self.rng.u32(..32) {
            0..=11 if shape == truth => {
                let Some((chosen, _)) = self.rng.choice(&self.values).cloned() else { return self.cast(value) };
                let chosen = if shape.lanes.is_none() { chosen } else { shape.with_sort(chosen.sort) };
                let operands = [value, self.operand(chosen, true), self.operand(chosen, true)];
                self.emit(Operation::Opcode(Opcode::Select), &operands, chosen)
            }
            0..=16 => {
                let class = if is_float { OpClass::FloatBinary } else { OpClass::IntBinary };
                let mut opcode = || self.pick(Opcode::ALL.iter().copied().filter(|opcode| opcode.class() == class));
                // Division often has undefined behaviour, which hides everything else.
                let opcode = Some(opcode()).filter(|opcode| !opcode.is_int_division()).unwrap_or_else(opcode);
                let operands = self.with_others(&value, 2);
                self.emit(Operation::Opcode(opcode), &operands, shape)
            }
            17..=21 => {
                let predicate = if is_float { self.pick(Predicate::FLOAT) } else { self.pick(Predicate::INT) };
                let operands = self.with_others(&value, 2);
                self.emit(Operation::Compare(predicate), &operands, truth)
            }
            22..=25 => self.cast(value),
            26..=28 => self.call(value),
            29 if is_float => self.emit(Operation::Opcode(Opcode::FNeg), &[value], shape),
            29 if self.recipe.has_arguments => self.emit(Operation::Opcode(Opcode::Freeze), &[value], shape),
            _ if shape.lanes.is_some() => self.rearrange(value),
            _ => {
                let operands = [vec![self.operand(truth, false)], self.with_others(&value, 2)].concat();
                self.emit(Operation::Opcode(Opcode::Select), &operands, shape)
            }
        }
    }

    fn cast(&mut self, value: Operand) -> Operand {
        use Opcode::*;
        let from = value.0.sort;
        let floats = [self.format, FloatFormat::Single].map(Sort::Float);
        let ints = [self.widths[0], self.widths[1], self.widths[1], self.widths[0] + 8, from.width()].map(Sort::Int);
        let take_floats = if matches!(from, Sort::Float(_)) || self.rng.u32(..4) == 0 { 2 } else { 0 };
        let to = self.pick(ints.into_iter().chain(floats.into_iter().take(take_floats)).filter(|&to| to != from));
        let opcode = match (from, to) {
            _ if from.width() == to.width() && self.rng.bool() => BitCast,
            (Sort::Int(a), Sort::Int(b)) if a > b => Trunc,
            (Sort::Int(_), Sort::Int(_)) => self.pick([ZExt, SExt]),
            (Sort::Int(_), Sort::Float(_)) => self.pick([UiToFp, SiToFp]),
            (Sort::Float(_), Sort::Int(_)) => self.pick([FpToUi, FpToSi]),
            _ if from.width() > to.width() => FpTrunc,
            _ => FpExt,
        };
        let result = value.0.with_sort(to);
        self.emit(Operation::Opcode(opcode), &[value], result)
    }

    fn call(&mut self, value: Operand) -> Operand {
        use Builtin::*;
        let (shape, is_float) = (value.0, matches!(value.0.sort, Sort::Float(_)));
        let fits =
            |builtin: &Builtin| builtin.is_float() == is_float && (*builtin != BSwap || shape.sort.width() % 16 == 0);
        let builtin = self.pick(Builtin::ALL.iter().copied().filter(fits));
        let mut immediate = |width: u32, limit: u64| {
            (Shape::scalar(Sort::Int(width)), Int::new(width, self.rng.u64(..limit)).to_unsigned_string())
        };
        let operands = match builtin {
            Abs | Ctlz | Cttz => vec![value, immediate(1, 2)],
            IsFpClass => vec![value, immediate(32, 1024)],
            _ => self.with_others(&value, builtin.arity()),
        };
        let (operation, truth) = (Operation::Builtin(builtin), shape.with_sort(Sort::Int(1)));
        match builtin {
            IsFpClass => self.emit(operation, &operands, truth),
            SCmp | UCmp | FpToSiSat | FpToUiSat => {
                self.emit(operation, &operands, shape.with_sort(Sort::Int(self.widths[1].max(2))))
            }
            _ if builtin.wrapping_opcode().is_some() => {
                let (_, pair) = self.emit(operation, &operands, truth);
                self.values.pop();
                let field = self.rng.usize(..2);
                self.define([shape, truth][field], &format!("extractvalue {{{shape}, {truth}}} {pair}, {field}"))
            }
            _ => self.emit(operation, &operands, shape),
        }
    }

    /// An instruction in which the lanes of a vector meet.
    fn rearrange(&mut self, (shape, vector): Operand) -> Operand {
        let (lanes, element) = (shape.lanes.unwrap_or(1), Shape::scalar(shape.sort));
        let index = self.rng.u32(..lanes);
        match self.rng.u32(..5) {
            0 => self.define(element, &format!("extractelement {shape} {vector}, i32 {index}")),
            1 => {
                let (_, new) = self.operand(element, true);
                self.define(shape, &format!("insertelement {shape} {vector}, {element} {new}, i32 {index}"))
            }
            2 if shape.sort.width() <= 64 => {
                let whole = Shape::scalar(Sort::Int(shape.sort.width() * lanes));
                self.define(whole, &format!("bitcast {shape} {vector} to {whole}"))
            }
            _ => {
                let (indices, (_, other)) = (shape.with_sort(Sort::Int(32)), self.operand(shape, true));
                let may_be_poison = u32::from(self.recipe.has_undefined);
                let mask = indices.constant(|| match self.rng.u32(..2 * lanes + may_be_poison) {
                    lane if lane == 2 * lanes => "poison".into(),
                    lane => lane.to_string(),
                });
                self.define(shape, &format!("shufflevector {shape} {vector}, {shape} {other}, {indices} {mask}"))
            }
        }
    }
}
