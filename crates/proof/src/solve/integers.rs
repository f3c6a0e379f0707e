//! A formula restated over the integers, where a solver knows the laws of multiplication and division.
//!
//! Each term is an unknown integer, read as unsigned or as signed, and *lemmas* tie it to its operands: a quotient is
//! the `q` of `a = q*b + r`, and a product is the integer one unless that is out of range. Every lemma is true of the bit
//! vectors, so if the formula and the lemmas have no model, the formula has none. Lemmas may say too little, so a model
//! means nothing. The work hardly depends on the width.

use std::fmt::Write;
use std::ops::{Add, Mul, Sub};
use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};
use sloyd_ir::Int;
use sloyd_semantics::{Binary, Bits, Comparison};

use super::products::Expansion;
use crate::term::{Op, Term};

/// A mask with more runs of ones is not taken apart.
const MOST_RUNS: usize = 3;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Reading {
    Unsigned,
    Signed,
    /// Of one bit.
    Truth,
}

use Reading::{Signed, Truth, Unsigned};

/// An integer or a statement.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Expr {
    Value(Term, Reading),
    /// A function of SMT-LIB.
    Apply(&'static str, Rc<[Expr]>),
}

fn apply<const N: usize>(function: &'static str, arguments: [&Expr; N]) -> Expr {
    Expr::Apply(function, arguments.into_iter().cloned().collect())
}

macro_rules! operators {
    ($($name:ident $method:ident $function:literal,)*) => {$(
        impl $name<&Expr> for Expr {
            type Output = Expr;

            fn $method(self, other: &Expr) -> Expr {
                apply($function, [&self, other])
            }
        }

        impl $name<&Expr> for &Expr {
            type Output = Expr;

            fn $method(self, other: &Expr) -> Expr {
                apply($function, [self, other])
            }
        }
    )*};
}

operators! { Add add "+", Sub sub "-", Mul mul "*", }

macro_rules! relations {
    ($($method:ident $function:literal,)*) => {$(
        pub fn $method(&self, other: &Self) -> Self {
            apply($function, [self, other])
        }
    )*};
}

impl Expr {
    relations! { equals "=", below "<", at_most "<=", and "and", or "or", implies "=>", }

    fn not(&self) -> Self {
        apply("not", [self])
    }

    fn select(&self, if_true: &Self, if_false: &Self) -> Self {
        apply("ite", [self, if_true, if_false])
    }

    fn abs(&self) -> Self {
        self.below(&number(0)).select(&(number(0) - self), self)
    }

    fn fits(&self, width: u32, reading: Reading) -> Self {
        let (least, most) = bounds(width, reading);
        least.at_most(self).and(&self.at_most(&most))
    }
}

pub fn number(value: i64) -> Expr {
    Expr::Value(Term::number(64, value), Signed)
}

fn two_to(exponent: u32) -> Expr {
    Expr::Value(Term::Known(Int::one_bit(exponent + 1, exponent)), Unsigned)
}

fn bounds(width: u32, reading: Reading) -> (Expr, Expr) {
    let (least, most) = match reading {
        Signed => (Int::signed_min(width), Int::signed_max(width)),
        _ => (Int::zero(width), Int::all_ones(width)),
    };
    (Expr::Value(Term::Known(least), reading), Expr::Value(Term::Known(most), reading))
}

/// Declarations and assertions that have no model unless the formula has one.
pub fn script(formula: &Term, usual: Reading) -> String {
    let mut printer = Printer::default();
    let mut assertions = String::new();
    for statement in lemmas(formula, usual).iter().chain([&Expr::Value(formula.clone(), Truth)]) {
        assertions += "(assert ";
        printer.print(statement, &mut assertions);
        assertions += ")\n";
    }
    printer.declarations + &assertions
}

/// True statements about the terms of a formula. Where an operation has no sign, it takes the `usual` reading.
pub fn lemmas(formula: &Term, usual: Reading) -> Vec<Expr> {
    let mut all = Lemmas {
        usual,
        stated: Vec::new(),
        seen: FxHashSet::default(),
        pending: Vec::new(),
        expansions: Vec::new(),
        powers: Vec::new(),
    };
    all.truth(formula);
    while let Some((term, reading)) = all.pending.pop() {
        match reading {
            Truth => all.describe_truth(&term),
            _ => all.describe_number(&term, reading),
        }
    }
    let products = super::products::lemmas(&all.stated, &all.expansions);
    [all.stated, products].concat()
}

struct Lemmas {
    usual: Reading,
    stated: Vec<Expr>,
    seen: FxHashSet<(Term, Reading)>,
    /// What is mentioned, and not yet described.
    pending: Vec<(Term, Reading)>,
    expansions: Vec<Expansion>,
    /// The amounts of the shifts so far.
    powers: Vec<Term>,
}

impl Lemmas {
    fn value(&mut self, term: &Term, reading: Reading) -> Expr {
        if term.width() == 1 && reading != Truth {
            return self.truth(term).select(&number(if reading == Signed { -1 } else { 1 }), &number(0));
        }
        if term.known().is_none() && self.seen.insert((term.clone(), reading)) {
            self.pending.push((term.clone(), reading));
        }
        Expr::Value(term.clone(), reading)
    }

    fn truth(&mut self, term: &Term) -> Expr {
        self.value(term, Truth)
    }

    fn state(&mut self, lemma: Expr) {
        if !self.stated.contains(&lemma) {
            self.stated.push(lemma);
        }
    }

    fn describe_truth(&mut self, term: &Term) {
        let Some(parts) = term.parts() else { return };
        let meaning = match parts {
            (Op::Not, [a]) => self.truth(a).not(),
            (Op::Binary(Binary::And), [a, b]) => self.truth(a).and(&self.truth(b)),
            (Op::Binary(Binary::Or), [a, b]) => self.truth(a).or(&self.truth(b)),
            (Op::Binary(Binary::Xor), [a, b]) => self.truth(a).equals(&self.truth(b)).not(),
            (Op::Select, [c, a, b]) => self.truth(c).select(&self.truth(a), &self.truth(b)),
            (&Op::Comparison(op), [a, b]) => {
                let reading = match op {
                    Comparison::Equal => self.usual,
                    Comparison::UnsignedLess | Comparison::UnsignedMulOverflows => Unsigned,
                    Comparison::SignedLess | Comparison::SignedMulOverflows => Signed,
                };
                let (x, y) = (self.value(a, reading), self.value(b, reading));
                match op {
                    Comparison::Equal => x.equals(&y),
                    Comparison::UnsignedLess | Comparison::SignedLess => x.below(&y),
                    _ => (x * &y).fits(a.width(), reading).not(),
                }
            }
            (&Op::Extract(bit), [a]) if bit + 1 == a.width() => match self.usual {
                Signed => self.value(a, Signed).below(&number(0)),
                _ => two_to(bit).at_most(&self.value(a, Unsigned)),
            },
            (&Op::Extract(bit), [a]) => return self.describe_field(term, a, bit),
            _ => return,
        };
        self.state(Expr::Value(term.clone(), Truth).equals(&meaning));
    }

    fn describe_number(&mut self, term: &Term, reading: Reading) {
        use Binary::*;
        let Some((op, operands)) = term.parts() else { return };
        let (it, width) = (Expr::Value(term.clone(), reading), term.width());
        self.state(it.fits(width, reading));
        let natural = match (op, operands) {
            (Op::Binary(Shl), [Term::Known(a), _]) if a.is_one() => Unsigned,
            (Op::Symbol(_) | Op::Float(..) | Op::Not | Op::Select | Op::Binary(Add | Sub | Mul | Shl), _) => reading,
            (Op::SignExtend | Op::Binary(SDiv | SRem | AShr), _) => Signed,
            _ => Unsigned,
        };
        let other = if reading == Signed { Unsigned } else { Signed };
        if natural != reading || self.seen.contains(&(term.clone(), other)) {
            let (unsigned, signed) = (self.value(term, Unsigned), self.value(term, Signed));
            self.state(unsigned.equals(&signed.below(&number(0)).select(&(&signed + &two_to(width)), &signed)));
        }
        if natural != reading {
            return;
        }
        let (least, most) = bounds(width, reading);
        let meaning = match (op, operands) {
            (Op::Not, [a]) => least + &most - &self.value(a, reading),
            (Op::Select, [c, a, b]) => self.truth(c).select(&self.value(a, reading), &self.value(b, reading)),
            (Op::SignExtend, [a]) => self.value(a, Signed),
            (Op::Concat, [a, b]) => self.value(a, Unsigned) * &two_to(b.width()) + &self.value(b, Unsigned),
            (&Op::Binary(op @ (Add | Sub)), [a, b]) => {
                let (x, y, modulus) = (self.value(a, reading), self.value(b, reading), two_to(width));
                let exact = if op == Add { x + &y } else { x - &y };
                let unless_above = exact.below(&least).select(&(&exact + &modulus), &exact);
                most.below(&exact).select(&(&exact - &modulus), &unless_above)
            }
            (&Op::Binary(op @ (Or | Xor)), [a, b]) => {
                let shared = number(if op == Or { 1 } else { 2 }) * &self.value(&a.and(b), Unsigned);
                self.value(a, Unsigned) + &self.value(b, Unsigned) - &shared
            }
            (Op::Binary(And), [a, b]) => return self.describe_and(&it, a, b),
            (&Op::Extract(low), [a]) => return self.describe_field(term, a, low),
            (Op::Binary(Shl), [Term::Known(a), n]) if a.is_one() => return self.describe_power(&it, n),
            (&Op::Binary(op @ (Mul | Shl)), [a, b]) => return self.describe_product(&it, op, a, b, reading),
            (Op::Binary(LShr | AShr), [a, n]) => return self.describe_right_shift(&it, a, n, reading),
            (Op::Binary(UDiv | URem), [a, b]) => return self.describe_division(a, b),
            (Op::Binary(SDiv | SRem), [a, b]) => return self.describe_signed_division(a, b),
            _ => return,
        };
        self.state(it.equals(&meaning));
    }

    /// The number in the lowest `width` bits.
    fn low_bits(&mut self, term: &Term, width: u32) -> Expr {
        if width == 0 { number(0) } else { self.value(&term.trunc(width), Unsigned) }
    }

    fn describe_field(&mut self, field: &Term, whole: &Term, low: u32) {
        let end = low + field.width();
        let mut sum = self.value(field, Unsigned) * &two_to(low) + &self.low_bits(whole, low);
        if end < whole.width() {
            sum = sum + &(self.value(&whole.extract(end, whole.width() - end), Unsigned) * &two_to(end));
        }
        let whole = self.value(whole, Unsigned);
        self.state(whole.equals(&sum));
    }

    fn describe_and(&mut self, it: &Expr, a: &Term, b: &Term) {
        let (x, y) = (self.value(a, Unsigned), self.value(b, Unsigned));
        self.state(it.at_most(&x).and(&it.at_most(&y)).and(&(x + &y - it).fits(a.width(), Unsigned)));
        let Some(mask) = b.known() else { return };
        let is_set = |bit: u32| bit < mask.width() && mask.extract(bit, 1).is_one();
        let edges: Vec<_> = (0..=mask.width()).filter(|&bit| is_set(bit) != is_set(bit.wrapping_sub(1))).collect();
        if edges.len() <= 2 * MOST_RUNS {
            let mut sum = number(0);
            for run in edges.chunks(2) {
                sum = sum + &self.low_bits(a, run[1]) - &self.low_bits(a, run[0]);
            }
            self.state(it.equals(&sum));
        }
    }

    /// Two to the power of a shift amount, or zero if that is out of range.
    fn power(&mut self, amount: &Term) -> Expr {
        self.value(&amount.like(1).shl(amount), Unsigned)
    }

    fn describe_power(&mut self, it: &Expr, amount: &Term) {
        let (n, top) = (self.value(amount, Unsigned), amount.width() - 1);
        let last = number(top.into());
        self.state(last.below(&n).select(&it.equals(&number(0)), &n.below(it)));
        self.state(n.equals(&number(0)).implies(&it.equals(&number(1))));
        self.state(n.equals(&last).select(&it.equals(&two_to(top)), &it.at_most(&two_to(top - 1))));
        match amount.parts() {
            Some((Op::Binary(Binary::Add), [a, b])) => {
                let sum = self.value(a, Unsigned) + &self.value(b, Unsigned);
                let product = self.power(a) * &self.power(b);
                self.state(sum.at_most(&last).implies(&it.equals(&product)));
            }
            Some((Op::Binary(Binary::Sub), [a, b])) => {
                let (x, y) = (self.value(a, Unsigned), self.value(b, Unsigned));
                let is_product = self.power(a).equals(&(it * &self.power(b)));
                self.state(y.at_most(&x).and(&x.at_most(&last)).implies(&is_product));
            }
            _ => {}
        }
        for other in self.powers.clone().iter().filter(|other| other.width() == amount.width()) {
            for (small, large) in [(amount, other), (other, amount)] {
                // Left undescribed, or there would be no end of powers.
                let ratio = Expr::Value(small.like(1).shl(&large.sub(small)), Unsigned);
                let (m, n) = (self.value(small, Unsigned), self.value(large, Unsigned));
                let is_multiple = self.power(large).equals(&(self.power(small) * &ratio));
                let grows = m.equals(&n).select(&ratio.equals(&number(1)), &number(1).below(&ratio));
                self.state(m.at_most(&n).and(&n.at_most(&last)).implies(&is_multiple.and(&grows)));
            }
        }
        self.powers.push(amount.clone());
    }

    fn describe_product(&mut self, it: &Expr, op: Binary, a: &Term, b: &Term, reading: Reading) {
        let factor = if op == Binary::Shl { self.power(b) } else { self.value(b, reading) };
        let exact = self.value(a, reading) * &factor;
        self.state(exact.fits(a.width(), reading).implies(&it.equals(&exact)));
        let factors = [self.value(a, reading), factor];
        self.expansions.push(Expansion { whole: it.clone(), factors, rest: None });
        // Where the product is not linear, this only slows the solver down.
        if a.known().is_some() || b.known().is_some() {
            self.state(apply("mod", [&(exact - it), &two_to(a.width())]).equals(&number(0)));
        }
    }

    fn describe_right_shift(&mut self, it: &Expr, a: &Term, amount: &Term, reading: Reading) {
        let (x, power) = (self.value(a, reading), self.power(amount));
        let is_in_range = self.value(amount, Unsigned).below(&number(a.width().into()));
        let lost = Expr::Value(a.and(&a.like(-1).shl(amount).not()), Unsigned);
        let divides = x.equals(&(it * &power + &lost)).and(&number(0).at_most(&lost)).and(&lost.below(&power));
        let sign = x.below(&number(0)).select(&number(-1), &number(0));
        self.state(is_in_range.select(&divides, &it.equals(&sign)));
        self.expansions.push(Expansion {
            whole: x.clone(),
            factors: [it.clone(), power.clone()],
            rest: Some(lost.clone()),
        });
        self.state(x.below(&number(0)).select(&x.at_most(it).and(&it.below(&number(0))), &it.at_most(&x)));
        // This is how the semantics asks whether a left shift overflows.
        if let Some((Op::Binary(Binary::Shl), [original, same])) = a.parts()
            && same == amount
        {
            let original = self.value(original, reading);
            let is_restored = it.equals(&original).equals(&(original * &power).fits(a.width(), reading));
            self.state(is_in_range.implies(&is_restored.and(&lost.equals(&number(0)))));
        }
    }

    fn describe_division(&mut self, a: &Term, b: &Term) {
        let [x, y, q, r] = [a, b, &a.udiv(b), &a.urem(b)].map(|term| self.value(term, Unsigned));
        self.state(x.equals(&(&q * &y + &r)).and(&r.at_most(&x)));
        let by_zero = q.equals(&bounds(a.width(), Unsigned).1);
        self.state(y.equals(&number(0)).select(&by_zero, &r.below(&y).and(&q.at_most(&x))));
        self.expansions.push(Expansion { whole: x, factors: [q, y], rest: Some(r) });
    }

    fn describe_signed_division(&mut self, a: &Term, b: &Term) {
        let [x, y, q, r] = [a, b, &a.sdiv(b), &a.srem(b)].map(|term| self.value(term, Signed));
        let (zero, least) = (number(0), bounds(a.width(), Signed).0);
        let overflows = x.equals(&least).and(&y.equals(&number(-1)));
        self.state(overflows.select(&q.equals(&least), &x.equals(&(&q * &y + &r))));
        self.state(x.below(&zero).select(&x.at_most(&r).and(&r.at_most(&zero)), &zero.at_most(&r).and(&r.at_most(&x))));
        let by_zero = q.equals(&x.below(&zero).select(&number(1), &number(-1)));
        self.state(y.equals(&zero).select(&by_zero, &r.abs().below(&y.abs()).and(&q.abs().at_most(&x.abs()))));
        self.expansions.push(Expansion { whole: x, factors: [q, y], rest: Some(r) });
    }
}

#[derive(Default)]
struct Printer {
    declarations: String,
    names: FxHashMap<(Term, Reading), usize>,
}

impl Printer {
    fn print(&mut self, expr: &Expr, out: &mut String) {
        match expr {
            Expr::Value(Term::Known(value), Truth) => _ = write!(out, "{}", value.is_one()),
            Expr::Value(Term::Known(value), Signed) if value.is_negative() => {
                _ = write!(out, "(- {})", value.neg().to_unsigned_string());
            }
            Expr::Value(Term::Known(value), _) => *out += &value.to_unsigned_string(),
            Expr::Value(term, reading) => {
                let count = self.names.len();
                let name = *self.names.entry((term.clone(), *reading)).or_insert(count);
                if name == count {
                    let sort = if *reading == Truth { "Bool" } else { "Int" };
                    _ = writeln!(self.declarations, "(declare-const t{name} {sort})");
                }
                _ = write!(out, "t{name}");
            }
            Expr::Apply(function, arguments) => {
                _ = write!(out, "({function}");
                for argument in arguments.iter() {
                    out.push(' ');
                    self.print(argument, out);
                }
                out.push(')');
            }
        }
    }
}
