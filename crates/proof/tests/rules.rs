//! The prover must refute every wrong rule, for the right reason, and prove every right one.

use sloyd_proof::Failure;
use sloyd_proof::rules::{Record, Unproved, fingerprint, prove};
use sloyd_proof::solve::{Solver, SolverOptions};
use sloyd_rules::Rule;

fn parse(text: &str) -> Vec<Rule> {
    sloyd_rules::parse("test.rules", text).unwrap_or_else(|error| panic!("{error}"))
}

fn solver() -> Solver {
    Solver::new(SolverOptions { effort: 1_000_000, ..SolverOptions::find(None) })
}

#[test]
fn wrong_rules_are_refuted() {
    let mut solver = solver();
    for rule in parse(include_str!("rules/wrong.rules")) {
        let expected = match rule.name.split('_').next() {
            Some("poison") => Failure::Poison,
            Some("behaviour") => Failure::UndefinedBehaviour,
            Some("undef") => Failure::Undef,
            _ => Failure::Value,
        };
        match prove(&rule, &mut solver) {
            Err(Unproved::Refuted(text)) => assert!(text.contains(&expected.to_string()), "{}{text}", rule.name),
            other => panic!("{}: {other:?}", rule.name),
        }
    }
}

#[test]
fn right_rules_are_proved() {
    let mut solver = solver();
    for rule in parse(include_str!("rules/right.rules")) {
        let coverage = prove(&rule, &mut solver).unwrap_or_else(|reason| panic!("{} {reason}", rule.name));
        assert!(coverage.starts_with("proved at "), "{}: {coverage}", rule.name);
    }
}

#[test]
fn types_beyond_the_solver_are_not_called_proved() {
    let rules = parse("easy: x ^ x => 0\nhard: x * z == y * z if subset(1, z) => x == y");
    let [easy, hard] = [0, 1].map(|index| prove(&rules[index], &mut solver()).unwrap());
    assert_eq!(easy, "proved at i1-i8 i16 i32 i64; tested at i65 i128");
    assert!(hard.starts_with("proved at i1") && hard.ends_with("i32 i64 i65 i128"), "{hard}");
}

#[test]
fn a_rule_that_cannot_fire_is_refused() {
    for text in ["a: x + C if pow2(C), C == 0 => x", "b: x + y if x == 0, x != 0 => y"] {
        assert!(matches!(prove(&parse(text)[0], &mut solver()), Err(Unproved::NeverFires(_))), "{text}");
    }
}

#[test]
fn without_a_solver_a_rule_can_be_refuted_but_not_proved() {
    let mut solver = Solver::new(SolverOptions { program: None, ..SolverOptions::find(None) });
    let rules = parse("wrong: x + y => x | y\nright: x - (x & y) => x & ~y");
    assert!(matches!(prove(&rules[0], &mut solver), Err(Unproved::Refuted(_))));
    assert!(matches!(prove(&rules[1], &mut solver), Err(Unproved::Undecided(text)) if text.contains("install z3")));
}

#[test]
fn a_record_holds_only_for_the_rule_that_was_proved() {
    let rules = parse("a: x - (x & y) => x & ~y\nrenamed: p - (p & q) => p & ~q\nchanged: x - (x & y) => x & y");
    let mut record = Record::default();
    record.insert(fingerprint(&rules[0]), "a", "proved at i8");
    let record = Record::parse(&record.to_string()).unwrap();
    let found: Vec<_> = rules.iter().map(|rule| record.coverage(fingerprint(rule))).collect();
    assert_eq!(found, [Some("proved at i8"), Some("proved at i8"), None]);
    assert_eq!(Record::parse("sloyd proof record, version 2\n").unwrap_err().0, 1);
}

#[test]
fn products_quotients_and_shifts_are_proved_at_64_bits() {
    let text = "power: x * C if pow2(C) => x << log2(C)
undone: (x *[nuw] y) /u y => x
rebuilt: x %u y + (x /u y) * y => x
distributed: (x + C) << N if in_range(N) => (x << N) + (C << N)";
    for rule in parse(text) {
        assert_eq!(
            prove(&rule, &mut solver()).unwrap(),
            "proved at i1-i8 i16 i32 i64; tested at i65 i128",
            "{}",
            rule.name
        );
    }
}

#[test]
fn a_rule_that_is_wrong_in_one_wide_case_is_refuted() {
    let rule = &parse(
        "rare: x * C if pow2(C) => (x << log2(C)) + (x * x == 1 && log2(C) * 3 == 81 && width(x) >u 27 ? 1 : 0)",
    );
    assert!(matches!(prove(&rule[0], &mut solver()), Err(Unproved::Refuted(_))));
}
