//! From one rewrite to a rule.
//!
//! The pattern's constants become names, and the result's become expressions of those. Then constants are sampled at a
//! small width, and conditions that hold of the original ones are added greedily until they exclude each sample on which
//! the rewrite is wrong. If the prover refuses that, it gets the rewrite with its own constants, and last its own widths.

use fastrand::Rng;
use sloyd_ir::{Flags, Int, Opcode, Predicate};
use sloyd_semantics::{Builtin, Operation};

use super::Found;
use super::expr::{BOOL, Expr, Form, Pattern, Values, Writer, bare};
use crate::solve::{Solver, sample};
use crate::term::Digest;

/// How many ways to write the result's constants are tried.
const MOST_SPELLINGS: usize = 6;
const MOST_GUARDS: usize = 3;
const SAMPLES_OF_CONSTANTS: usize = 1500;
const SAMPLES_OF_INPUTS: usize = 200;
const SMALL_WIDTH: u32 = 5;

/// The same for rewrites that differ only in numbers and flags.
pub fn shape(pattern: &Pattern, result: &Expr) -> u128 {
    fn outline(expr: &Expr) -> u128 {
        match &expr.form {
            Form::Apply(operation, _, operands) => {
                Digest::of((operation, operands.iter().map(outline).collect::<Vec<_>>()))
            }
            Form::Input(index) => Digest::of(index),
            _ => 0,
        }
    }
    Digest::of([&pattern.root, result].map(outline))
}

pub fn proved_rule(pattern: &Pattern, result: &Expr, solver: &mut Solver) -> Option<Found> {
    let pattern = &without_idle_flags(pattern, result, solver);
    let name = name_of(pattern, result);
    let own = Pattern { root: with_numbers(pattern, &pattern.root), ..pattern.clone() };
    let own_result = with_numbers(pattern, result);
    let example = text(&own, &own_result, &[], true, true);
    let mut texts = Vec::new();
    for (result, guards) in general_forms(pattern, result).iter().take(2) {
        texts.push([false, true].map(|names_types| text(pattern, result, guards, false, names_types)));
    }
    for fixes_widths in [false, true] {
        texts.push([false, true].map(|names_types| text(&own, &own_result, &[], fixes_widths, names_types)));
    }
    texts.into_iter().find_map(|spellings| {
        let parse = |text: &String| sloyd_rules::parse("found", &format!("{name}: {text}")).ok()?.pop();
        let rule = spellings.iter().find_map(parse)?;
        crate::rules::prove(&rule, solver).ok().map(|_| Found { rule, example: example.clone() })
    })
}

/// A flag that the rewrite does not need would only keep the rule from firing.
fn without_idle_flags(pattern: &Pattern, result: &Expr, solver: &mut Solver) -> Pattern {
    let mut pattern = pattern.clone();
    for index in 0..pattern.operations() {
        for (flag, _) in Flags::SPELLINGS {
            let Some(&old) = pattern.instructions().get(index) else { break };
            let Form::Apply(operation, flags, operands) = &old.form else { continue };
            if !flags.contains(flag) || result.parts().contains(&old) {
                continue;
            }
            let new = Expr { class: old.class, form: Form::Apply(*operation, *flags - flag, operands.clone()) };
            let weaken = |expr: &Expr| expr.replaced(&mut |part| (part == old).then(|| new.clone()));
            let weaker = Pattern {
                root: weaken(&pattern.root),
                shared: pattern.shared.iter().map(weaken).collect(),
                ..pattern.clone()
            };
            if super::search::difference(&weaker, result, solver).is_ok_and(|sample| sample.is_none()) {
                pattern = weaker;
            }
        }
    }
    pattern
}

/// The operations from the root down, and a few digits to tell alike rules apart.
fn name_of(pattern: &Pattern, result: &Expr) -> String {
    let word = |expr: &Expr| match expr.form {
        Form::Apply(Operation::Opcode(opcode), ..) => opcode.name().into(),
        Form::Apply(Operation::Compare(predicate), ..) => predicate.name().into(),
        Form::Apply(Operation::Builtin(builtin), ..) => builtin.name().replace('.', "_"),
        _ => String::new(),
    };
    let words: Vec<_> = pattern.instructions().into_iter().rev().map(word).collect();
    format!("{}_{:04x}", words.join("_"), shape(pattern, result) as u16)
}

fn with_numbers(pattern: &Pattern, expr: &Expr) -> Expr {
    expr.replaced(&mut |part| {
        let Form::Constant(index) = part.form else { return None };
        Some(part.like(pattern.constants[index].1.sext(64).low_u64().cast_signed()))
    })
}

fn text(pattern: &Pattern, result: &Expr, guards: &[Expr], fixes_widths: bool, names_types: bool) -> String {
    let (parts, built) = (pattern.root.parts(), result.parts());
    let mut inner = pattern.instructions();
    inner.pop();
    let is_repeated = |part: &Expr| parts.iter().filter(|&&other| other == part).count() > 1;
    let is_cast = |part: &Expr| matches!(part.form, Form::Apply(Operation::Opcode(opcode), ..) if opcode.is_cast());
    let named = inner
        .iter()
        .copied()
        .filter(|&part| built.contains(&part) || is_repeated(part) || names_types && !fixes_widths && is_cast(part));
    // It must free more than it builds.
    let builds =
        built.iter().filter(|part| !part.operands().is_empty() && !part.is_constant() && !parts.contains(part)).count();
    let kept: Vec<_> = pattern.kept().into_iter().map(|part| with_numbers(pattern, part)).collect();
    let is_freed = |part: &&Expr| !kept.contains(&with_numbers(pattern, part)) && !is_repeated(part);
    let single = inner.iter().rev().copied().filter(is_freed).take(builds).collect();
    let mut writer = Writer { pattern, fixes_widths, names_types, named: named.collect(), single, written: Vec::new() };
    let matched = writer.pattern(&pattern.root);
    let guards: Vec<_> = guards.iter().map(|guard| bare(&writer.result(guard)).to_owned()).collect();
    let condition = if guards.is_empty() { String::new() } else { format!(" if {}", guards.join(", ")) };
    format!("{}{condition} => {}", bare(&matched), bare(&writer.result(result)))
}

/// Small expressions of the pattern's constants, the simplest first.
fn constant_expressions(pattern: &Pattern) -> Vec<Expr> {
    use Opcode::*;
    let mut all = Vec::new();
    for class in 1..pattern.widths.len() {
        let mut own = Vec::new();
        for (index, &(from, _)) in pattern.constants.iter().enumerate() {
            let constant = Expr { class: from, form: Form::Constant(index) };
            let casts = if pattern.widths[class] < pattern.widths[from] { &[Trunc][..] } else { &[ZExt, SExt] };
            match from == class {
                true => own.insert(0, constant),
                false => {
                    own.extend(casts.iter().map(|&cast| Expr::apply(Operation::Opcode(cast), class, &[&constant])))
                }
            }
        }
        let width = Expr { class, form: Form::Width };
        let [zero, one, ones] = [0, 1, -1].map(|value| width.like(value));
        let top = width.binary(Sub, &one);
        all.extend([zero.clone(), one.clone(), ones.clone()].into_iter().chain(own.clone()).chain([top.clone()]));
        all.push(one.binary(Shl, &top).named("SMIN", &[]));
        for a in &own {
            let zeros = Expr::apply(
                Operation::Builtin(Builtin::Cttz),
                class,
                &[a, &Expr { class: BOOL, form: Form::Literal(0) }],
            );
            all.extend([
                a.binary(Add, &one),
                a.binary(Sub, &one),
                zero.binary(Sub, a),
                a.binary(Xor, &ones),
                zeros.named("ctz", &[a]),
            ]);
            all.extend([one.binary(Shl, a), ones.binary(Shl, a), ones.binary(LShr, a), width.binary(Sub, a)]);
            all.push(ones.binary(Shl, a).binary(Xor, &ones).named("low_bits", &[a]));
            for b in own.iter().filter(|&b| b != a) {
                all.extend([Add, Sub, And, Or, Xor, Mul, Shl, LShr, AShr].map(|opcode| a.binary(opcode, b)));
            }
        }
    }
    all
}

/// What might be asked of the pattern's constants.
fn conditions(pattern: &Pattern, expressions: &[Expr]) -> Vec<Expr> {
    use {Opcode::*, Predicate::*};
    let mut all = Vec::new();
    for (index, &(class, _)) in pattern.constants.iter().enumerate() {
        let a = &Expr { class, form: Form::Constant(index) };
        let (zero, one) = (a.like(0), a.like(1));
        let is_mask = |a: &Expr| a.binary(And, &a.binary(Add, &one)).compare(Eq, &zero);
        let bits = Expr::apply(Operation::Builtin(Builtin::CtPop), class, &[a]);
        all.extend([
            a.compare(Ne, &zero),
            a.compare(Sge, &zero),
            a.compare(Slt, &zero),
            bits.compare(Eq, &one).named("pow2", &[a]),
        ]);
        all.extend([is_mask(a).named("low_mask", &[a]), is_mask(&a.binary(Xor, &a.like(-1))).named("high_mask", &[a])]);
        all.push(a.compare(Ult, &Expr { class, form: Form::Width }).named("in_range", &[a]));
        for b in expressions.iter().filter(|b| b.class == class && !b.parts().contains(&a)) {
            all.extend([Ult, Ule, Ugt, Uge, Slt, Sgt, Eq].map(|predicate| a.compare(predicate, b)));
            all.push(a.binary(And, b).compare(Eq, &zero).named("disjoint", &[a, b]));
            all.extend([(a, b), (b, a)].map(|(a, b)| a.binary(And, b).compare(Eq, a).named("subset", &[a, b])));
        }
    }
    for cast in expressions.iter().filter(|x| matches!(x.form, Form::Apply(Operation::Opcode(Trunc), ..))) {
        let wide = &cast.operands()[0];
        all.extend(
            [ZExt, SExt].map(|back| Expr::apply(Operation::Opcode(back), wide.class, &[cast]).compare(Eq, wide)),
        );
    }
    all
}

/// Results in terms of the pattern's constants, each with its guards. Those that allow the most constants are first.
fn general_forms(pattern: &Pattern, result: &Expr) -> Vec<(Expr, Vec<Expr>)> {
    let numbers = pattern.values_of_constants();
    let own = Values { widths: &pattern.widths, inputs: &[], constants: &numbers };
    let expressions = constant_expressions(pattern);
    let mut conditions = conditions(pattern, &expressions);
    conditions.retain(|condition| holds(condition, &own));
    let (mut forms, mut tried) = (Vec::new(), Vec::new());
    for choice in 0..MOST_SPELLINGS {
        let mut rest = choice;
        let general = result.replaced(&mut |part| {
            if !matches!(part.form, Form::Literal(_)) || part.class == BOOL {
                return pattern.kept().contains(&part).then(|| part.clone());
            }
            let value = part.evaluate(&own);
            let equals: Vec<_> =
                expressions.iter().filter(|x| x.class == part.class && x.evaluate(&own) == value).collect();
            // No bits and all bits mostly mean just themselves.
            let count = if matches!(part.form, Form::Literal(-1..=0)) { 1 } else { equals.len().clamp(1, 3) };
            let chosen = equals.get(rest % count).map_or(part, |chosen| chosen);
            rest /= count;
            Some(chosen.clone())
        });
        if !tried.contains(&general) {
            forms.extend(
                guards(pattern, &general, &conditions).map(|(allowed, guards)| (allowed, general.clone(), guards)),
            );
            tried.push(general);
        }
    }
    forms.sort_by_key(|&(allowed, ..)| std::cmp::Reverse(allowed));
    forms.into_iter().map(|(_, result, guards)| (result, guards)).collect()
}

fn holds(condition: &Expr, values: &Values<'_, Int>) -> bool {
    let value = condition.evaluate(values);
    value.bits.is_one() && value.poison.is_zero()
}

/// Conditions under which no sample shows the rewrite to be wrong, and how many samples they allow.
fn guards(pattern: &Pattern, result: &Expr, conditions: &[Expr]) -> Option<(usize, Vec<Expr>)> {
    let rank = |width: u32| pattern.widths.iter().filter(|&&other| 1 < other && other < width).count() as u32;
    let widths: Vec<_> =
        pattern.widths.iter().map(|&width| if width == 1 { 1 } else { SMALL_WIDTH + 2 * rank(width) }).collect();
    let mut rng = Rng::with_seed(1);
    // Each sample, by which conditions it meets.
    let (mut right, mut wrong, mut seen) = (Vec::new(), Vec::new(), rustc_hash::FxHashSet::default());
    for _ in 0..SAMPLES_OF_CONSTANTS {
        let constants: Vec<_> = pattern.constants.iter().map(|&(class, _)| sample(&mut rng, widths[class])).collect();
        if !seen.insert(constants.clone()) {
            continue;
        }
        let mut outcomes = (0..SAMPLES_OF_INPUTS).filter_map(|_| {
            let inputs: Vec<_> = pattern.inputs.iter().map(|&class| Int::new(widths[class], rng.u64(..))).collect();
            let [before, after] = [&pattern.root, result]
                .map(|x| x.evaluate(&Values { widths: &widths, inputs: &inputs, constants: &constants }));
            before.poison.is_zero().then_some(before == after)
        });
        let Some(first) = outcomes.next() else { continue };
        let is_right = first && outcomes.all(|agrees| agrees);
        let values = Values { widths: &widths, inputs: &[], constants: &constants };
        let met: Vec<_> = conditions.iter().map(|condition| holds(condition, &values)).collect();
        if is_right { &mut right } else { &mut wrong }.push(met);
    }
    let mut guards = Vec::new();
    while !wrong.is_empty() {
        let meeting = |samples: &[Vec<bool>], index: usize| samples.iter().filter(|met| met[index]).count();
        // The share of right samples that it keeps, times that of the wrong ones that it excludes.
        let merit = |&index: &usize| meeting(&right, index) * (wrong.len() - meeting(&wrong, index));
        let best = (0..conditions.len())
            .rev()
            .max_by_key(merit)
            .filter(|best| merit(best) > 0 && guards.len() < MOST_GUARDS)?;
        right.retain(|met| met[best]);
        wrong.retain(|met| met[best]);
        guards.push(conditions[best].clone());
    }
    Some((right.len(), guards))
}
