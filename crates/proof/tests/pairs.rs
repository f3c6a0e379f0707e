//! Pairs of functions with known verdicts. In the files, a line `; NAME: VERDICT` speaks of `@NAME.src` and `@NAME.tgt`.
//! The verdict is `proved`, `refuted` and the kind of failure, or `undecided` and a word of the reason.

use sloyd_proof::check::{Options, Subject, Verdict, check_with_callees};
use sloyd_proof::solve::{Solver, SolverOptions};

fn judge_all(text: &str) {
    let module = sloyd_text::parse(text).unwrap();
    sloyd_ir::verify(&module).unwrap();
    let function = |name: &str, side: &str| module.function(module.cx.find_global(format!("{name}.{side}"))?);
    let options = SolverOptions { timeout: std::time::Duration::from_secs(120), ..SolverOptions::find(None) };
    let (mut solver, mut judged, mut wrong) = (Solver::new(options), 0, Vec::new());
    for (name, expected) in text.lines().filter_map(|line| line.strip_prefix("; ")?.split_once(": ")) {
        let (source, target) = function(name, "src").zip(function(name, "tgt")).expect(name);
        let [source, target] = [source, target].map(|side| Subject::new(side).with_callees(|id| module.function(id)));
        let verdict = check_with_callees(&source, &target, Options::default(), &mut solver);
        let is_expected = match (&verdict, expected.split_once(' ')) {
            (Verdict::Proved, None) => expected == "proved",
            (Verdict::Refuted(example), Some(("refuted", kind))) => format!("{:?}", example.failure) == kind,
            (Verdict::Undecided(reason), Some(("undecided", word))) => reason.contains(word),
            _ => false,
        };
        wrong.extend((!is_expected).then(|| format!("{name}: expected {expected}, got {verdict:?}")));
        judged += 2;
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n").replace("\\n", "\n"));
    let names = module.functions().map(|function| module.cx.global_name(function.id));
    let sides = names.filter(|name| name.ends_with(b".src") || name.ends_with(b".tgt"));
    assert_eq!(judged, sides.count(), "some pair has no verdict");
}

#[test]
fn numbers() {
    judge_all(include_str!("pairs/numbers.ll"));
}

#[test]
fn memory() {
    judge_all(include_str!("pairs/memory.ll"));
}

#[test]
fn calls() {
    judge_all(include_str!("pairs/calls.ll"));
}

#[test]
fn aliasing() {
    judge_all(include_str!("pairs/aliasing.ll"));
}

#[test]
fn attributes() {
    judge_all(include_str!("pairs/attributes.ll"));
}

#[test]
fn callees() {
    judge_all(include_str!("pairs/callees.ll"));
}

#[test]
fn loops() {
    judge_all(include_str!("pairs/loops.ll"));
}

#[test]
fn library() {
    judge_all(include_str!("pairs/library.ll"));
}
