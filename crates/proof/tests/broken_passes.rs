//! Small versions of three passes, each with a switch that breaks it. The right ones are proved, and the wrong ones refuted.

use sloyd_ir::{DomTree, Editor, Flags, Function, Inst, Loops, Opcode, Position};
use sloyd_proof::check::{Options, Verdict, check};
use sloyd_proof::solve::{Solver, SolverOptions};

const PROGRAM: &str = "
define i8 @f(ptr %p, ptr %q, i8 noundef %start, i8 noundef %n, i8 %x) {
entry:
  br label %loop
loop:
  %i = phi i8 [ %start, %entry ], [ %next, %loop ]
  %sum = phi i8 [ 0, %entry ], [ %total, %loop ]
  %scale = mul i8 %x, 3
  %before = load i8, ptr %p
  %same = load i8, ptr %p
  store i8 %i, ptr %q
  %after = load i8, ptr %p
  %a = add i8 %before, %same
  %b = add i8 %after, %scale
  %c = xor i8 %a, %b
  %total = add i8 %sum, %c
  %next = add i8 %i, 1
  %again = icmp ne i8 %next, %n
  br i1 %again, label %loop, label %done
done:
  ret i8 %total
}";

/// Broken, it takes loads for invariant whatever the loop stores.
fn licm(editor: &mut Editor<'_>, is_broken: bool) {
    let loops = Loops::new(&editor.function(), &DomTree::new(&editor.function()));
    for each in loops.inner_first() {
        let end = editor.terminator(loops.preheader(editor, each).unwrap()).unwrap();
        for inst in editor.insts(loops.header(each)).collect::<Vec<_>>() {
            let may_move = editor[inst].opcode.is_binary() || is_broken && editor[inst].opcode == Opcode::Load;
            if may_move && editor.operands(inst).iter().all(|&operand| loops.is_invariant(editor, each, operand)) {
                editor.move_inst(inst, Position::Before(end));
            }
        }
    }
}

/// Broken, it forgets nothing at a store.
fn gvn(editor: &mut Editor<'_>, is_broken: bool) {
    let mut available: Vec<Inst> = Vec::new();
    for inst in editor.all_insts().collect::<Vec<_>>() {
        match editor[inst].opcode {
            Opcode::Store if !is_broken => available.clear(),
            Opcode::Load => {
                match available.iter().find(|&&earlier| editor.operands(earlier) == editor.operands(inst)) {
                    Some(&earlier) => editor.replace(inst, earlier),
                    None => available.push(inst),
                }
            }
            _ => {}
        }
    }
}

/// It tests a counter before its step, against one less. Broken, it also takes the counter never to wrap.
fn indvars(editor: &mut Editor<'_>, is_broken: bool) {
    for test in editor.all_insts().filter(|&inst| editor[inst].opcode == Opcode::ICmp).collect::<Vec<_>>() {
        let (step, limit) = (editor.operand(test, 0).as_inst().unwrap(), editor.operand(test, 1));
        editor.build_before(test);
        let less = editor.binary(Opcode::Sub, Flags::empty(), limit, editor.operand(step, 1));
        editor.set_operand(test, 0, editor.operand(step, 0));
        editor.set_operand(test, 1, less);
        if is_broken {
            editor.set_flags(step, Flags::NSW);
        }
    }
}

#[test]
fn a_pass_is_refuted_just_if_it_is_broken() {
    let mut solver = Solver::new(SolverOptions::find(None));
    for (name, pass) in [("licm", licm as fn(&mut Editor<'_>, bool)), ("gvn", gvn), ("indvars", indvars)] {
        for is_broken in [false, true] {
            let module = sloyd_text::parse(PROGRAM).unwrap();
            let source = module.functions().next().unwrap();
            let mut body = source.body.clone();
            pass(&mut Editor::new(source.cx, source.id, &mut body), is_broken);
            let target = Function { body: &body, ..source };
            sloyd_ir::verify_function(target).unwrap();
            assert_ne!(target.version(), source.version(), "{name} did nothing");
            let verdict = check(source, target, Options { unroll: 2, ..Options::default() }, &mut solver);
            let is_expected = matches!((&verdict, is_broken), (Verdict::Proved, false) | (Verdict::Refuted(_), true));
            assert!(is_expected, "{name}, broken: {is_broken}: {verdict:?}");
        }
    }
}
