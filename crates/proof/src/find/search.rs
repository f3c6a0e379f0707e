//! The search for a cheaper equal of one expression: bottom-up enumeration, guided by counterexamples.
//!
//! Expressions of up to two new operations are told apart by their values on some samples. One that agrees with the
//! pattern on all of them goes to the solver, which either finds no difference or adds a sample.

use fastrand::Rng;
use rustc_hash::FxHashSet;
use sloyd_ir::{Flags, Int, Opcode, Predicate};
use sloyd_semantics::{Binary, Bits, Builtin, Operation, Scalar};

use super::expr::{BOOL, Class, Expr, Form, Pattern, Values, apply};
use crate::solve::{Answer, GaveUp, Solver, guess, sample};
use crate::term::Term;

const SAMPLES: usize = 24;
const ROUNDS: usize = 6;
const MOST_CONSTANTS: usize = 16;

#[rustfmt::skip]
const OPERATIONS: [Operation; 20] = {
    use {Builtin::*, Opcode::*, Operation::{Builtin as Call, Compare, Opcode as Plain}, Predicate::*};
    [
        Plain(And), Plain(Or), Plain(Xor), Plain(Add), Plain(Sub), Plain(Shl), Plain(LShr), Plain(AShr), Plain(Mul),
        Compare(Eq), Compare(Ne), Compare(Ult), Compare(Ugt), Compare(Slt), Compare(Sgt),
        Call(UMin), Call(UMax), Call(SMin), Call(SMax), Call(USubSat),
    ]
};

/// An expression, with its value on each sample.
struct Known {
    expr: Expr,
    values: Vec<Int>,
    is_constant: bool,
}

/// One that builds fewer instructions than the pattern frees.
pub fn cheaper_equal(pattern: &Pattern, solver: &mut Solver) -> Option<Expr> {
    let (inputs, numbers) = (variables(pattern), pattern.values_of_constants());
    let budget = (pattern.operations() - pattern.kept().len() - 1).min(2);
    let mut samples = samples(pattern, &numbers);
    // Rare outcomes, such as that of an equality, say the most.
    let is_defined = term(pattern, &pattern.root).poison.not();
    for truth in pattern.instructions().into_iter().filter(|part| part.class == BOOL) {
        let holds = term(pattern, truth).bits;
        for wanted in [holds.not(), holds] {
            if let Some(model) = guess(&wanted.and(&is_defined), 200) {
                samples.insert(0, model.values(&inputs.iter().collect::<Vec<_>>()));
            }
        }
    }
    for _ in 0..ROUNDS {
        let candidate = Search::new(pattern, &numbers, &samples).find(budget)?;
        let Some(sample) = difference(pattern, &candidate, solver).ok()? else { return Some(candidate) };
        samples.insert(0, sample);
    }
    None
}

fn variables(pattern: &Pattern) -> Vec<Term> {
    let variable = |(index, &class): (usize, &Class)| Term::variable(&format!("input {index}"), pattern.widths[class]);
    pattern.inputs.iter().enumerate().map(variable).collect()
}

fn term(pattern: &Pattern, expr: &Expr) -> Scalar<Term> {
    let constants: Vec<_> = pattern.values_of_constants().into_iter().map(Term::Known).collect();
    expr.evaluate(&Values { widths: &pattern.widths, inputs: &variables(pattern), constants: &constants })
}

/// Inputs on which a result does not refine the pattern, if there are any.
pub fn difference(pattern: &Pattern, result: &Expr, solver: &mut Solver) -> Result<Option<Vec<Int>>, GaveUp> {
    let (before, after) = (term(pattern, &pattern.root), term(pattern, result));
    match solver.satisfy(&before.poison.not().and(&after.poison.or(&after.bits.differs(&before.bits)))) {
        Answer::Unsatisfiable => Ok(None),
        Answer::Satisfiable(model) => Ok(Some(model.values(&variables(pattern).iter().collect::<Vec<_>>()))),
        Answer::Unknown(reason) => Err(reason),
    }
}

/// Inputs on which the pattern is not poison, many of them near its constants.
fn samples(pattern: &Pattern, constants: &[Int]) -> Vec<Vec<Int>> {
    let (mut rng, mut samples) = (Rng::with_seed(1), Vec::new());
    for _ in 0..20 * SAMPLES {
        let mut inputs: Vec<Int> = Vec::new();
        for width in pattern.inputs.iter().map(|&class| pattern.widths[class]) {
            let near = [rng.choice(constants), rng.choice(&inputs), None, None, None][rng.usize(..5)].cloned();
            inputs.push(match near {
                Some(near) => near.sext(width).add_i64(rng.i64(-1..=1)),
                None => sample(&mut rng, width),
            });
        }
        let is_defined =
            pattern.root.evaluate(&Values { widths: &pattern.widths, inputs: &inputs, constants }).poison.is_zero();
        if is_defined && samples.len() < SAMPLES && !samples.contains(&inputs) {
            samples.push(inputs);
        }
    }
    samples
}

/// The numbers that a result may mention: the pattern's, and what one step makes of one or two of them.
fn likely_numbers(constants: &[Int], width: u32) -> Vec<Int> {
    let own: Vec<_> = constants.iter().flat_map(|number| [number.sext(width), number.zext(width)]).collect();
    let mut numbers: Vec<_> =
        [0, 1, -1].into_iter().map(|value| Int::from_i64(width, value)).chain(own.clone()).collect();
    for (a, b) in own.iter().flat_map(|a| own.iter().map(move |b| (a, b))).filter(|(a, b)| a != b) {
        numbers.extend(
            [Binary::Add, Binary::Sub, Binary::And, Binary::Or, Binary::Xor, Binary::Mul].map(|op| a.binary(op, b)),
        );
        if b.is_shift_amount().is_one() {
            numbers.extend([Binary::Shl, Binary::LShr].map(|op| a.binary(op, b)));
        }
    }
    for a in &own {
        numbers.extend([a.add_i64(1), a.add_i64(-1), a.neg(), a.not()]);
        if a.is_shift_amount().is_one() {
            let ones = Int::all_ones(width);
            numbers.extend([
                Int::one(width).binary(Binary::Shl, a),
                ones.binary(Binary::Shl, a),
                ones.binary(Binary::LShr, a),
            ]);
        }
    }
    numbers.push(Int::new(width, u64::from(width) - 1));
    let mut seen = FxHashSet::default();
    numbers.retain(|number| seen.insert(number.clone()));
    numbers
}

struct Search<'a> {
    pattern: &'a Pattern,
    goal: Vec<Int>,
    /// What costs nothing.
    atoms: Vec<Known>,
}

impl<'a> Search<'a> {
    fn new(pattern: &'a Pattern, constants: &[Int], samples: &[Vec<Int>]) -> Self {
        let widths = &pattern.widths[..];
        let known = |expr: &Expr| {
            let values =
                samples.iter().map(|inputs| expr.evaluate(&Values { widths, inputs, constants }).bits).collect();
            Known { expr: expr.clone(), values, is_constant: expr.is_constant() }
        };
        let inputs = pattern.inputs.iter().enumerate().map(|(index, &class)| Expr { class, form: Form::Input(index) });
        let mut atoms: Vec<_> = inputs.chain(pattern.kept().into_iter().cloned()).map(|expr| known(&expr)).collect();
        for (class, &width) in widths.iter().enumerate() {
            for number in likely_numbers(constants, width).into_iter().take(2 * MOST_CONSTANTS) {
                atoms.push(known(&Expr { class, form: Form::Literal(number.sext(64).low_u64().cast_signed()) }));
            }
        }
        Self { pattern, goal: known(&pattern.root).values, atoms }
    }

    fn find(&self, budget: usize) -> Option<Expr> {
        let (class, atoms): (_, Vec<_>) = (self.pattern.root.class, self.atoms.iter().collect());
        if self.goal.is_empty() {
            return None;
        }
        if let Some(atom) = atoms.iter().find(|atom| atom.expr.class == class && atom.values == self.goal) {
            return Some(atom.expr.clone());
        }
        let variables: Vec<_> = atoms.iter().copied().filter(|atom| !atom.is_constant).collect();
        if let Some(found) = variables.iter().filter(|_| budget > 0).find_map(|first| self.on_top_of(first, &atoms)) {
            return Some(found);
        }
        let mut seen: FxHashSet<_> = atoms.iter().map(|atom| atom.values.clone()).collect();
        let (mut inner, mut fewer) = (Vec::new(), atoms.clone());
        for class in 0..self.pattern.widths.len() {
            let mut count = 0;
            fewer.retain(|atom| {
                count += usize::from(atom.is_constant && atom.expr.class == class);
                count <= MOST_CONSTANTS || !atom.is_constant || atom.expr.class != class
            });
        }
        for first in variables.iter().filter(|_| budget > 1) {
            self.for_each_use(first, &fewer, None, &mut |operation, class, operands| {
                let values: Option<Vec<_>> =
                    (0..self.goal.len()).map(|index| self.value(operation, class, operands, index)).collect();
                if let Some(values) = values.filter(|values| seen.insert(values.clone())) {
                    inner.push(Known { expr: Self::expr(operation, class, operands), values, is_constant: false });
                }
                false
            });
        }
        inner.iter().find_map(|first| self.on_top_of(first, &fewer))
    }

    fn expr(operation: Operation, class: Class, operands: &[&Known]) -> Expr {
        Expr::apply(operation, class, &operands.iter().map(|operand| &operand.expr).collect::<Vec<_>>())
    }

    /// `None` for poison.
    fn value(&self, operation: Operation, class: Class, operands: &[&Known], sample: usize) -> Option<Int> {
        let scalars: smallvec::SmallVec<[_; 3]> =
            operands.iter().map(|x| Scalar::new(x.values[sample].clone())).collect();
        let value = apply(operation, Flags::empty(), &scalars, self.pattern.widths[class]);
        value.poison.is_zero().then_some(value.bits)
    }

    /// One operation on `first` and some atoms that meets the goal.
    fn on_top_of(&self, first: &Known, atoms: &[&Known]) -> Option<Expr> {
        let mut found = None;
        self.for_each_use(first, atoms, Some(self.pattern.root.class), &mut |operation, class, operands| {
            let mut samples = self.goal.iter().enumerate();
            if samples.all(|(index, goal)| self.value(operation, class, operands, index).as_ref() == Some(goal)) {
                found = Some(Self::expr(operation, class, operands));
            }
            found.is_some()
        });
        found
    }

    /// Each operation on `first` and some atoms, of the `wanted` class if there is one, until `visit` gives true.
    fn for_each_use(
        &self,
        first: &Known,
        atoms: &[&Known],
        wanted: Option<Class>,
        visit: &mut dyn FnMut(Operation, Class, &[&Known]) -> bool,
    ) -> bool {
        let (from, widths) = (first.expr.class, &self.pattern.widths);
        let is_wanted = |class: Class| wanted.is_none_or(|wanted| wanted == class);
        let mut offer = |operation: Operation, class: Class, operands: &[&Known]| {
            is_wanted(class) && visit(operation, class, operands)
        };
        for class in (0..widths.len()).filter(|&class| class != from) {
            let casts = if widths[class] < widths[from] { &[Opcode::Trunc][..] } else { &[Opcode::ZExt, Opcode::SExt] };
            if casts.iter().any(|&cast| offer(Operation::Opcode(cast), class, &[first])) {
                return true;
            }
        }
        for &other in atoms.iter().filter(|other| other.expr.class == from) {
            for operation in if from == BOOL { &OPERATIONS[..3] } else { &OPERATIONS }.iter().copied() {
                let class = if matches!(operation, Operation::Compare(_)) { BOOL } else { from };
                let is_ordered = matches!(operation, Operation::Opcode(opcode) if !opcode.is_commutative());
                if offer(operation, class, &[first, other]) || is_ordered && offer(operation, class, &[other, first]) {
                    return true;
                }
            }
        }
        let select = Operation::Opcode(Opcode::Select);
        for &other in atoms.iter().filter(|other| wanted == Some(other.expr.class)) {
            let class = other.expr.class;
            let is_other_arm = |arm: &&&Known| from == BOOL && arm.expr.class == class;
            let is_condition = |test: &&&Known| from == class && test.expr.class == BOOL && !test.is_constant;
            if atoms.iter().filter(is_other_arm).any(|arm| offer(select, class, &[first, other, arm]))
                || atoms.iter().filter(is_condition).any(|test| {
                    offer(select, class, &[test, first, other]) || offer(select, class, &[test, other, first])
                })
            {
                return true;
            }
        }
        false
    }
}
