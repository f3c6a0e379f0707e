//! Pairs of functions with known verdicts. In the files, a line `; NAME: VERDICT` speaks of `@NAME.src` and `@NAME.tgt`.
//! The verdict is `proved`, `refuted` and the kind of failure, or `undecided` and a word of the reason.

use sloyd_proof::check::{Options, Verdict, check};
use sloyd_proof::solve::{Solver, SolverOptions};

fn judge_all(text: &str) {
    let module = sloyd_text::parse(text).unwrap();
    sloyd_ir::verify(&module).unwrap();
    let function = |name: &str, side: &str| module.function(module.cx.find_global(format!("{name}.{side}"))?);
    let options = SolverOptions { timeout: std::time::Duration::from_secs(120), ..SolverOptions::find(None) };
    let (mut solver, mut judged, mut wrong) = (Solver::new(options), 0, Vec::new());
    for (name, expected) in text.lines().filter_map(|line| line.strip_prefix("; ")?.split_once(": ")) {
        let (source, target) = function(name, "src").zip(function(name, "tgt")).expect(name);
        let verdict = check(source, target, Options::default(), &mut solver);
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
    assert_eq!(judged, module.functions().count(), "some pair has no verdict");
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
