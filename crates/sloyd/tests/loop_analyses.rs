//! What no pass shows by itself: SCEV's run-time predicates, and branch probabilities.

use sloyd_analysis::scev::{ScalarEvolution, Scev, ScevPredicate};
use sloyd_analysis::{Analyses, Facts};
use sloyd_ir::{Inst, Loop, Module, Value};
use sloyd_proof::{Outcome, interpret};
use sloyd_transform::ScevExpander;

fn parse(text: &str) -> Module {
    sloyd_text::parse(text).unwrap_or_else(|error| panic!("{}\n{text}", error.message))
}

/// `@f(a, b)` runs a loop from `a`, for 40 iterations at most, and returns `{ check, predicted, actual }`. The first two
/// are left for [`predict`] to fill in; `%index` is the counter extended, and `%n` the number of the iteration.
fn counting_loop(step: i32, test: &str, extension: &str, actual: &str) -> String {
    format!(
        "define {{ i1, i8, i8 }} @f(i3 %a, i3 %b) {{
entry:
  %with.check = insertvalue {{ i1, i8, i8 }} zeroinitializer, i1 false, 0
  %with.prediction = insertvalue {{ i1, i8, i8 }} %with.check, i8 0, 1
  br label %loop
loop:
  %i = phi i3 [ %a, %entry ], [ %i.next, %loop ]
  %n = phi i8 [ 0, %entry ], [ %n.next, %loop ]
  %index = {extension} i3 %i to i8
  %i.next = add i3 %i, {step}
  %n.next = add i8 %n, 1
  %go = icmp {test} i3 %i, %b
  %has.fuel = icmp ult i8 %n, 40
  %both = and i1 %go, %has.fuel
  br i1 %both, label %loop, label %exit
exit:
  %all = insertvalue {{ i1, i8, i8 }} %with.prediction, i8 {actual}, 2
  ret {{ i1, i8, i8 }} %all
}}"
    )
}

type Question = fn(&mut ScalarEvolution<'_>, Loop, Value, &mut Vec<ScevPredicate>) -> Option<Scev>;

/// Builds the answer to a question and its check, and runs the loop on all inputs. Wherever the check passes, the answer
/// must be right. Gives the number of inputs for which it passes, of 64.
fn predict(text: &str, question: Question) -> usize {
    let mut module = parse(text);
    let id = module.functions().next().unwrap().id;
    let mut editor = module.edit(id).unwrap();
    let insts: Vec<Inst> = editor.all_insts().collect();
    let (with_check, with_prediction, index) = (insts[0], insts[1], insts[5]);
    let mut analyses = Analyses::default();
    analyses.start_pass(&editor);
    let of = analyses.loops(&editor).inner_first().next().unwrap();
    let mut cache = analyses.take_scev(&editor);
    let mut predicates = Vec::new();
    let mut scev = cache.scev(Facts::new(editor.function(), &analyses));
    let answer = question(&mut scev, of, index.into(), &mut predicates).unwrap_or_else(|| panic!("no answer:\n{text}"));
    let answer = scev.resize(answer, 8, false);
    let simplify = &sloyd_pipeline::Settings::default();
    let mut expander = ScevExpander {
        editor: &mut editor,
        analyses: &analyses,
        cache: &mut cache,
        simplify,
        inserted: &mut Vec::new(),
    };
    let check = expander.expand_check(&predicates, with_check).unwrap();
    let prediction = expander.expand(answer, with_check);
    editor.set_operand(with_check, 1, check);
    editor.set_operand(with_prediction, 1, prediction);

    let function = editor.function();
    let passes = |&input: &i64| {
        let arguments = [input / 8, input % 8].map(|value| function.cx.int_of(sloyd_ir::Type::int(3), value));
        let Outcome::Returned(results) = interpret(function, &arguments) else { panic!("no result:\n{text}") };
        let is_passed = results[0].as_ref().unwrap().is_one();
        assert!(!is_passed || results[1] == results[2], "{arguments:?}: {results:?}\n{text}");
        is_passed
    };
    (0..64).filter(passes).count()
}

const COUNT: Question = |scev, of, _, predicates| scev.predicated_backedge_taken_count(of, predicates);

#[test]
fn predicated_counts_are_right_wherever_their_checks_pass() {
    // With the number of inputs for which the counter neither wraps nor steps over its end.
    let cases = [
        (1, "ult", 64),
        (1, "ule", 56),
        (1, "sle", 56),
        (-1, "uge", 56),
        (2, "ult", 56),
        (3, "sle", 40),
        (2, "ne", 32),
        (-3, "ne", 24),
        (-2, "sgt", 56),
    ];
    for (step, test, passing) in cases {
        assert_eq!(predict(&counting_loop(step, test, "zext", "%n"), COUNT), passing, "{step} {test}");
    }
}

#[test]
fn extended_counters_are_affine_wherever_they_do_not_wrap() {
    let last_index: Question = |scev, of, index, predicates| {
        let index = scev.of(index)?;
        assert!(scev.as_affine(index).is_none());
        let rec = scev.predicated_affine(index, of, predicates)?;
        let count = scev.predicated_backedge_taken_count(of, predicates)?;
        let index = scev.add_rec(rec);
        Some(scev.at_iteration(index, of, count))
    };
    // The counter gets from `a` to `b` without wrapping for 36 pairs.
    for (step, extension) in [(1, "zext"), (1, "sext"), (-1, "zext"), (-1, "sext")] {
        assert_eq!(predict(&counting_loop(step, "ne", extension, "%index"), last_index), 36, "{step} {extension}");
    }
}

#[test]
fn an_edit_drops_what_scev_knew() {
    let mut module = parse(&counting_loop(1, "ult", "zext", "%n"));
    let id = module.functions().next().unwrap().id;
    let mut editor = module.edit(id).unwrap();
    let mut analyses = Analyses::default();
    analyses.start_pass(&editor);
    let insts: Vec<Inst> = editor.all_insts().collect();
    let step = |editor: &sloyd_ir::Editor<'_>| {
        analyses.with_scev(editor.function(), |scev| {
            let counter = scev.of(insts[4].into())?;
            scev.as_constant(scev.as_affine(counter)?.step)?.to_u64()
        })
    };
    assert_eq!(step(&editor), Some(1));
    editor.set_operand(insts[7], 1, editor.cx.int_of(sloyd_ir::Type::I8, 5));
    assert_eq!(step(&editor), Some(5));
}

/// The probability that the branch on `%c` is taken, and the frequency of its block.
fn likelihood(test: &str, suffix: &str, taken: &str) -> (f64, f64) {
    let module = parse(&format!(
        "define void @f(i32 %n, ptr %p, ptr %q, float %x) {{\nentry:\n  br label %top\ntop:\n  %c = {test}
  br i1 %c, label %yes, label %no{suffix}\nyes:\n  {taken}\nno:\n  ret void\n}}
declare void @rare() cold\n!0 = !{{!\"branch_weights\", i32 1, i32 3}}"
    ));
    let function = module.functions().next().unwrap();
    let mut analyses = Analyses::default();
    analyses.start_pass(&function);
    let top = function.blocks().nth(1).unwrap();
    (analyses.probabilities(function).of(top)[0], analyses.frequencies(function).of(top))
}

#[test]
fn each_heuristic_gives_its_probability() {
    let cases = [
        ("icmp ult i32 %n, 9", "", "ret void", 0.5),
        ("icmp eq ptr %p, %q", "", "ret void", 0.375),
        ("icmp ne i32 %n, 0", "", "ret void", 0.625),
        ("icmp slt i32 %n, 0", "", "ret void", 0.375),
        ("fcmp oeq float %x, 1.0", "", "ret void", 0.375),
        ("fcmp uno float %x, 0.0", "", "ret void", 0.0),
        ("icmp ne i32 %n, 0", "", "unreachable", 0.0),
        ("icmp ne i32 %n, 0", "", "call void @rare()\n  ret void", 1.0 / 17.0),
        ("icmp eq i32 %n, 0", "", "br label %top", 31.0 / 32.0),
        ("icmp ne i32 %n, 0", ", !prof !0", "unreachable", 0.25),
    ];
    for (test, suffix, taken, expected) in cases {
        let (found, _) = likelihood(test, suffix, taken);
        assert!((found - expected).abs() < 1e-5, "{test}, {taken}: {found}");
    }
    assert!((likelihood("icmp eq i32 %n, 0", "", "br label %top").1 - 32.0).abs() < 1e-5);
}
