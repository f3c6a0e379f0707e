//! What rule files mean, and what is said about those that are wrong.

use sloyd_rules::{Case, NodeKind, Relation, TypeClass, parse};

fn cases(text: &str) -> Vec<Case> {
    parse("t.rules", text).unwrap_or_else(|error| panic!("{error}")).remove(0).cases
}

fn root_class(text: &str, operand: usize) -> TypeClass {
    let case = &cases(text)[0];
    case.types[case.node(case.node(case.root).kind.operands()[operand]).ty.index()].class
}

#[test]
fn choices_with_one_label_vary_together_and_others_apart() {
    let labels: Vec<_> =
        cases("r: {p: EQUALITY}({add, xor}(x, y), x) => p(y, {0, 0})").into_iter().map(|case| case.label).collect();
    assert_eq!(labels, ["eq, add", "eq, xor", "ne, add", "ne, xor"]);
}

#[test]
fn arms_share_a_pattern() {
    let arms = cases("r: x & C\n  if C == 0 => 0\n  if pow2(C) when one(x) => x * C");
    assert_eq!(arms.iter().map(Case::is_simplification).collect::<Vec<_>>(), [true, false]);
    assert_eq!((arms[1].guards.len(), arms[1].profit.len()), (1, 1));
}

#[test]
fn a_test_is_computed_for_constants_and_queried_for_values() {
    let case = &cases("r: x + (y & C) if pow2(C), disjoint(x, C) => x")[0];
    assert!(matches!(case.node(case.guards[0]).kind, NodeKind::Compute(..)));
    assert!(matches!(case.node(case.guards[1]).kind, NodeKind::Known(..)));
}

#[test]
fn casts_relate_widths_and_literals_bound_them() {
    let case = &cases("r: trunc(zext(x)) + 5 => zext(x)")[0];
    assert_eq!(case.relations.iter().filter(|relation| matches!(relation, Relation::Narrower(..))).count(), 3);
    assert_eq!(case.types[case.node(case.root).ty.index()].min_width, 3);
}

#[test]
fn pointers_may_be_compared_or_chosen_but_not_both() {
    assert_eq!(root_class("r: x <u 0 => false", 0), TypeClass::IntOrPointer);
    assert_eq!(root_class("r: c ? x : x => x", 1), TypeClass::Any);
    assert_eq!(root_class("r: x == y ? x : y => y", 1), TypeClass::Int);
}

#[test]
fn mistakes_are_reported_at_their_place() {
    let mistakes = [
        ("r: x + 0 => y", "1:13", "does not bind `y`"),
        ("r: x + 0\n=> x", "1:9", "expected `=>`"),
        ("r: x >> 1 => x", "1:6", "needs a signedness"),
        ("r: frob(x) => x", "1:4", "no operation called `frob`"),
        ("r: x &[nsw] x => x", "1:8", "cannot have the flag"),
        ("r: fneg(x) + 1 => x", "1:12", "types do not agree"),
        ("r: x + (C + 1) => x", "1:9", "nothing binds it"),
        ("r: x + y if one(x) => x", "1:13", "belongs after `when`"),
        ("r: x + y => within(it, 0, 1)", "1:13", "which is a call"),
        ("r: ctpop(x) => -within(it, 0, 1)", "1:17", "must be the whole result"),
        ("r: x + y if x & y == 0 => x", "1:15", "cannot compute with values"),
        ("r: {add, sub}(x, 0) => {x}", "1:24", "varies with one of 2"),
        ("r: x + 1 => trunc(zext(x))", "1:19", "nothing gives this a type"),
        ("r: x + 0 => x\nr: x - 0 => x", "2:1", "already a rule"),
        ("def f(x) = f(x)\nr: f(x) => x", "2:4", "cannot use itself"),
        ("r: fadd(x, 0.1) => x", "1:12", "holds exactly"),
        ("r: x § 1 => x", "1:6", "unexpected `§`"),
        ("r: insertelement(v, x, I) => x", "1:4", "both a vector and a scalar"),
        ("r: extractelement(v /u w, I) => poison", "1:21", "cannot divide"),
        ("r: extractelement(C, i) => C", "1:4", "extracted from a value"),
        ("r: extractelement(c ? v : v, I) => poison", "1:19", "known to be a vector or a scalar"),
        ("r: x + 0 => extractelement(insertelement(poison, x, 0), 0)", "1:28", "if the pattern does"),
        ("r: x + y => getelementptr(x, y)", "1:13", "an integer and a pointer"),
        ("r: c ? p : p => getelementptr(p, i64(0))", "1:17", "if the pattern does"),
        ("r: getelementptr(p, i) if p == 0 => p", "1:29", "cannot compare the pointers"),
        ("r: getelementptr(p, i) if p.stride == 0 => p", "1:27", "only a `getelementptr` has a stride"),
        ("r:", "1:3", "expected an expression"),
    ];
    for (text, place, cause) in mistakes {
        let error = parse("t.rules", text).expect_err(text).to_string();
        assert!(error.starts_with(&format!("t.rules:{place}: error: ")) && error.contains(cause), "{text}\n{error}");
    }
}

#[test]
fn deep_nesting_is_an_error_and_no_overflow() {
    for text in [format!("r: {}x => x", "(".repeat(100_000)), format!("r: x{} => x", " + x".repeat(100_000))] {
        assert!(parse("t.rules", &text).unwrap_err().message.contains("nested more than 64 deep"));
    }
}

#[test]
fn sets_and_definitions_that_multiply_are_errors() {
    let first_line = |text: &str| parse("t.rules", text).unwrap_err().to_string().lines().next().unwrap().to_owned();
    let sets: String = (0..40).map(|n| format!("let s{} = s{n}, s{n}\n", n + 1)).collect();
    assert_eq!(first_line(&sets), "t.rules:11:11: error: this list has more than 1024 alternatives");
    let definitions: String = (0..15).map(|n| format!("def f{}(x) = f{n}(f{n}(f{n}(f{n}(x))))\n", n + 1)).collect();
    assert_eq!(
        first_line(&format!("def f0(x) = x\n{definitions}r: f15(x) + 0 => x")),
        "t.rules:17:4: error: this rule uses definitions more than 1024 times"
    );
}

#[test]
fn a_predicate_takes_any_number_of_modifiers() {
    let nodes = |predicate: &str| cases(&format!("r: {predicate}(x, y) => false")).remove(0).nodes;
    assert_eq!(nodes(&format!("ult{}", ".swapped".repeat(100_001))), nodes("ugt"));
    assert_eq!(nodes(&format!("folt{}", ".or.foeq".repeat(100_000))), nodes("fole"));
}

#[test]
fn shadowed_rules_and_rules_that_undo_each_other_are_found() {
    let overlaps = |text| {
        let rules = parse("t.rules", text).unwrap();
        sloyd_rules::overlaps(&rules).iter().map(ToString::to_string).collect::<Vec<_>>()
    };
    assert_eq!(
        overlaps("a: x & (x | y) => x\nb: (C | z) & z => z"),
        ["t.rules:2:1: `b` is shadowed by `a` at t.rules:1:1"]
    );
    assert_eq!(
        overlaps("a: x + x => x << 1\nb: x << 1 => x + x"),
        ["t.rules:1:1: `a` and `b` at t.rules:2:1 undo each other"]
    );
    assert!(overlaps("a: fadd(x, -0.0) => x\nb: fadd(x, 0.0) => fneg(x)").is_empty());
    assert!(
        overlaps("a: bool(x) + y => x ^ y\nb: x + x => x << 1\nc: x +[nsw] 1 => x | 1\nd: x + 1 => -~x").is_empty()
    );
}
