//! Taking an index apart into a constant and the rest.
//!
//! A constant inside an extension can leave it only if the arithmetic between them does not wrap: `sext(x + 1)` is
//! `sext(x) + 1` unless `x` is the greatest number. That the address is `inbounds` says nothing of this, unless
//! its object is known to be too small for an index that has wrapped.

use sloyd_analysis::{Facts, Inspect};
use sloyd_ir::{Editor, Flags, Int, Opcode, Type, Value};

const MAX_DEPTH: u32 = 8;

/// How a value comes to have the width of an index.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Reading {
    /// It is at least that wide, and its higher bits are dropped.
    Wrapping,
    Signed,
    Unsigned,
    /// Sign-extended to this type, and then zero-extended.
    Through(Type),
}

/// Arithmetic at the width of an index.
#[derive(PartialEq, Eq)]
pub enum Term {
    Leaf(Value, Reading),
    Sum(Box<Term>, Box<Term>),
    Difference(Option<Box<Term>>, Box<Term>),
}

/// An index is `constant + rest`, at the width of an index and wrapping.
pub struct Parts {
    pub constant: Int,
    pub rest: Option<Term>,
    /// Whether nothing wraps when both parts are read as unsigned.
    pub is_unsigned_sum: bool,
}

impl Parts {
    /// The address is poison if the index is further than `reach` from zero.
    pub fn of(facts: Facts<'_>, index: Value, width: u32, reach: Option<u64>) -> Self {
        let sum = facts.operands_of(index, Opcode::SExt).map_or(index, |[narrow]| narrow);
        let stays_near = |reach: u64| {
            let added = facts.with_constant(sum, Opcode::Add).map(|(_, added)| added);
            // A sum that wraps ends no further from the end of its range than what was added.
            added.is_some_and(|added| {
                added.width() <= 64 && (1 << (added.width() - 1)) - added.abs().low_u128() > u128::from(reach)
            })
        };
        let bounded = reach.is_some_and(stays_near).then_some(sum);
        Splitter { facts, width, bounded }.split(index, Reading::Signed, 0)
    }
}

#[derive(Clone, Copy)]
struct Splitter<'a> {
    facts: Facts<'a>,
    width: u32,
    /// A sum that makes the address poison if it wraps as a signed number.
    bounded: Option<Value>,
}

impl Splitter<'_> {
    fn split(self, value: Value, reading: Reading, depth: u32) -> Parts {
        let reading = if self.facts.width(value) >= self.width { Reading::Wrapping } else { reading };
        let cut = |[whole]: [Value; 1]| Some(self.facts.function.as_int(whole)?.trunc(self.facts.width(value)));
        let number = self.facts.function.as_int(value).or_else(|| cut(self.facts.operands_of(value, Opcode::Trunc)?));
        if let Some(int) = number {
            let constant = match reading {
                Reading::Signed => int.sext(self.width),
                Reading::Through(ty) => int.sext(ty.int_width().expect("an integer")).zext(self.width),
                _ => int.zext(self.width),
            };
            return Parts { constant, rest: None, is_unsigned_sum: true };
        }
        let inner = (depth < MAX_DEPTH).then(|| self.look_inside(value, reading, depth + 1)).flatten();
        inner.filter(|parts| !parts.constant.is_zero()).unwrap_or_else(|| Parts {
            constant: Int::zero(self.width),
            rest: Some(Term::Leaf(value, reading)),
            is_unsigned_sum: true,
        })
    }

    fn look_inside(self, value: Value, reading: Reading, depth: u32) -> Option<Parts> {
        let function = self.facts.function;
        let inst = value.as_inst()?;
        let opcode = function[inst].opcode;
        let flags = function[inst].flags;
        let first = |reading| Some(self.split(function.operand(inst, 0), reading, depth));
        match (opcode, reading) {
            (Opcode::SExt, Reading::Unsigned) => first(Reading::Through(function[inst].ty)),
            (Opcode::SExt, Reading::Through(_)) => first(reading),
            (Opcode::SExt, _) => first(Reading::Signed),
            (Opcode::ZExt, _) => first(Reading::Unsigned)
                .filter(|parts| !parts.constant.is_zero())
                .or_else(|| flags.contains(Flags::NNEG).then(|| first(Reading::Signed))?),
            (Opcode::Trunc, Reading::Wrapping) => first(reading),
            (Opcode::Trunc, Reading::Signed) if flags.contains(Flags::NSW) => first(reading),
            (Opcode::Trunc, Reading::Unsigned) if flags.contains(Flags::NUW) => first(reading),
            // `~x` is `-1 - x`, which never wraps. An index from the end, `n - 1 - i`, is written so.
            (Opcode::Xor, Reading::Wrapping | Reading::Signed) if self.facts.as_not(value).is_some() => {
                let minus_one = Parts { constant: Int::from_i64(self.width, -1), rest: None, is_unsigned_sum: false };
                Some(join(minus_one, self.split(self.facts.as_not(value)?, reading, depth), true, false))
            }
            (Opcode::Add | Opcode::Sub | Opcode::Or | Opcode::Xor, _) => {
                let [a, b] = function.operands_of(value, opcode)?;
                let wraps_not = self.no_wrap_flags(value, opcode, a, b)?;
                let needed = match reading {
                    Reading::Wrapping => Flags::empty(),
                    Reading::Signed => Flags::NSW,
                    Reading::Unsigned => Flags::NUW,
                    Reading::Through(_) => Flags::NO_WRAP,
                };
                wraps_not.contains(needed).then(|| {
                    let (a, b) = (self.split(a, reading, depth), self.split(b, reading, depth));
                    let is_exact = wraps_not.contains(Flags::NUW) && self.facts.width(value) <= self.width;
                    join(a, b, opcode == Opcode::Sub, is_exact)
                })
            }
            _ => None,
        }
    }

    /// How it is known not to wrap, if it is a sum or a difference at all.
    fn no_wrap_flags(self, value: Value, opcode: Opcode, a: Value, b: Value) -> Option<Flags> {
        let facts = self.facts;
        let flags = self.facts.flags(value);
        let (left, right) = (facts.known_bits(a), facts.known_bits(b));
        if opcode.is_bitwise() {
            return (flags.contains(Flags::DISJOINT) || left.zeros.or(&right.zeros).is_all_ones())
                .then_some(Flags::NO_WRAP);
        }
        let fits = |signed| facts.overflows(opcode, signed, (a, &left), (b, &right)) == Some(false);
        // To wrap while adding what is not negative would give a negative sum.
        let stays_positive = opcode == Opcode::Add
            && (left.is_non_negative() || right.is_non_negative())
            && facts.is_non_negative(value);
        let found =
            [(Flags::NSW, self.bounded == Some(value) || stays_positive || fits(true)), (Flags::NUW, fits(false))];
        Some(found.into_iter().filter(|&(_, holds)| holds).fold(flags, |flags, (flag, _)| flags | flag))
    }
}

fn join(a: Parts, b: Parts, subtracts: bool, is_exact: bool) -> Parts {
    let rest = match (a.rest, b.rest) {
        (left, None) => left,
        (left, Some(right)) if subtracts => Some(Term::Difference(left.map(Box::new), right.into())),
        (None, right) => right,
        (Some(Term::Difference(None, taken)), Some(from)) | (Some(from), Some(Term::Difference(None, taken))) => {
            Some(Term::Difference(Some(from.into()), taken))
        }
        (Some(left), Some(right)) => Some(Term::Sum(left.into(), right.into())),
    };
    let constant = if subtracts { a.constant.sub(&b.constant) } else { a.constant.add(&b.constant) };
    Parts { constant, rest, is_unsigned_sum: is_exact && !subtracts && a.is_unsigned_sum && b.is_unsigned_sum }
}

impl Term {
    /// Builds it at the editor's position, with no flags: those of the whole say nothing of a part.
    pub fn build(&self, editor: &mut Editor<'_>, ty: Type) -> Value {
        let (opcode, left, right) = match *self {
            Self::Leaf(value, _) if editor.type_of(value) == ty => return value,
            Self::Leaf(value, reading) => {
                let (opcode, value) = match reading {
                    Reading::Wrapping => (Opcode::Trunc, value),
                    Reading::Signed => (Opcode::SExt, value),
                    Reading::Unsigned => (Opcode::ZExt, value),
                    Reading::Through(middle) => (Opcode::ZExt, editor.cast(Opcode::SExt, value, middle).into()),
                };
                return editor.cast(opcode, value, ty).into();
            }
            Self::Sum(ref left, ref right) => (Opcode::Add, Some(left), right),
            Self::Difference(ref left, ref right) => (Opcode::Sub, left.as_ref(), right),
        };
        let left = left.map_or(editor.cx.zero(ty).into(), |left| left.build(editor, ty));
        let right = right.build(editor, ty);
        editor.binary(opcode, Flags::empty(), left, right).into()
    }
}
