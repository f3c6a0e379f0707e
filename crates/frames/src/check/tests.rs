//! The rewriter's output, broken on purpose.

use std::collections::BTreeSet;
use std::process::Command;

use iced_x86::{Code, Instruction, Register};

use super::Survey;
use crate::analysis::{Callee, Flow, Needs, Node, Program};
use crate::copy::{Line, Placement, Subject, Target, assemble};
use crate::elf::{Binary, Layout};
use crate::link::{Linked, link};
use crate::plan::Planner;
use crate::unwind::Row;
use crate::weights::Weights;
use crate::x86::RBX;

fn compile(compiler: &str, source: &str) -> Vec<u8> {
    let folder = tempfile::tempdir().unwrap();
    let (sources, program) = (concat!(env!("CARGO_MANIFEST_DIR"), "/tests/programs"), folder.path().join("a"));
    let mut command = Command::new(compiler);
    command.current_dir(sources).args(["-O2", "-w"]).args(source.split(' ')).arg("-o").arg(&program);
    assert!(command.status().unwrap().success());
    std::fs::read(program).unwrap()
}

/// Calls `test` for each copy in a program, with its name, its lines, and the checker's complaint about any lines.
fn for_each_copy(bytes: &[u8], mut test: impl FnMut(&str, &[Line], &dyn Fn(&[Line]) -> Option<&'static str>)) {
    let binary = Binary::parse(bytes).unwrap();
    let (program, start) = (Program::analyze(&binary).unwrap(), Layout::new(&binary).unwrap().start);
    let placement = Placement { code: start, exception_table: start + 0x10000, unwind_entry: start + 0x20000 };
    let (planner, survey) = (Planner::new(&program, None), Survey::new(&program.code));
    for plan in (0..program.functions.len()).flat_map(|index| planner.plan(index)) {
        plan.with_subject(&program, |subject| {
            let complaint = |lines: &[Line]| {
                let copy = assemble(subject, lines, placement).unwrap();
                super::check(subject, &survey, &copy).err().map(|obstacle| obstacle.cause)
            };
            assert_eq!(complaint(&plan.copy.lines), None);
            test(&program.name(plan.function), &plan.copy.lines, &complaint);
        });
    }
}

fn complaint_about(function: &str, damage: impl Fn(&mut [Line])) -> &'static str {
    let mut found = None;
    for_each_copy(&compile("gcc", "conventions.s"), |name, lines, complaint| {
        if name == function {
            let mut lines = lines.to_vec();
            damage(&mut lines);
            found = Some(complaint(&lines).unwrap_or("none"));
        }
    });
    found.expect("it is not copied")
}

fn erase(line: &mut Line) {
    *line = Line { instruction: Instruction::with(Code::Nopd), origin: None, target: None, ..*line };
}

#[test]
fn a_missing_restore() {
    let complaint = complaint_about("frugal", |lines| {
        let [.., restore, exit] = lines else { panic!() };
        // rsp and the rows are made to fit, so that only the register is wrong.
        let register = crate::x86::place_of(restore.instruction.op0_register()).unwrap();
        let offset = restore.row.saves().find_map(|(saved, offset)| offset.filter(|_| saved == register)).unwrap();
        restore.instruction.set_op0_register(Register::RDI);
        exit.row = exit.row.with_save(register, offset).unwrap();
    });
    assert_eq!(complaint, "a register is wrong at a call or an exit");
}

#[test]
fn wrong_unwind_rows() {
    let forgets_a_save =
        |lines: &mut [Line]| lines.iter_mut().for_each(|line| line.row = Row::at_depth(line.row.anchor.1));
    assert_eq!(complaint_about("frugal", forgets_a_save), "an unwind row is wrong about a saved register");
    let invents_a_save = |lines: &mut [Line]| lines[1].row = lines[1].row.with_save(RBX, -8).unwrap();
    assert_eq!(complaint_about("peculiar", invents_a_save), "an unwind row is wrong about a saved register");
    assert_eq!(
        complaint_about("peculiar", |lines| lines[1].row.anchor.1 -= 8),
        "an unwind row has the wrong frame address"
    );
}

/// As BOLT does to this function.
#[test]
fn locals_below_the_red_zone() {
    let complaint = complaint_about("deep_leaf", |lines| {
        for line in lines {
            let rsp = std::mem::take(&mut line.row.anchor.1);
            if line.instruction.op0_register() == Register::RSP {
                erase(line);
            } else if line.instruction.memory_base() == Register::RSP {
                let displacement = line.instruction.memory_displacement64().wrapping_add_signed(rsp.into());
                line.instruction.set_memory_displacement64(displacement);
                line.instruction.set_memory_displ_size(1);
            }
        }
    });
    assert_eq!(complaint, "something live lies below the red zone");
}

#[test]
fn a_scratch_register_that_the_caller_relies_on() {
    let complaint = complaint_about("frugal", |lines| {
        for line in lines {
            line.instruction =
                crate::x86::renamed(&line.instruction, |_, place| if place == crate::x86::RAX { 11 } else { place });
        }
    });
    assert_eq!(complaint, "a register is wrong at a call or an exit");
}

#[test]
fn any_changed_byte_of_the_finished_code() {
    let bytes = compile("gcc", "traces.c");
    let binary = Binary::parse(&bytes).unwrap();
    let (program, layout) = (Program::analyze(&binary).unwrap(), Layout::new(&binary).unwrap());
    let planner = Planner::new(&program, None);
    let mut plans: Vec<_> = (0..program.functions.len()).map(|index| planner.plan(index)).collect();
    let Linked { additions, copies } = link(&program, &layout, &mut plans).unwrap().unwrap();
    let plans: Vec<_> = plans.iter().flatten().collect();
    let image = crate::elf::write(&binary, &layout, &additions).unwrap();
    assert_eq!(super::check_wiring(&program, &plans, &copies, &image), Ok(()));

    // Nothing runs what follows a jump in a patch.
    let is_dead = |address: &u64| plans.iter().any(|plan| (plan.patch.start + 5..plan.patch.end).contains(address));
    let originals = binary.section_named(b".text").unwrap().range().filter(|address| !is_dead(address));
    let copied = copies.iter().flat_map(|copy| (copy.placement.code..).take(copy.code.len()));
    let (result, mut complaints) = (Binary::parse(&image).unwrap(), BTreeSet::new());
    for address in originals.chain(copied) {
        let mut damaged = image.clone();
        damaged[result.file_offset(address).unwrap()] ^= 1;
        complaints.insert(super::check_wiring(&program, &plans, &copies, &damaged).unwrap_err().cause);
    }
    let expected = [
        "a call or a jump does not lead to its target's copy",
        "an entry does not lead to its copy",
        "code has changed that was to stay as it was",
    ];
    assert_eq!(complaints, expected.into());
}

#[test]
fn no_instruction_or_landing_pad_can_go_missing() {
    let mut counts = [0; 4];
    for (compiler, source) in [("clang-22", "shapes.c"), ("g++", "throws.cpp")] {
        for_each_copy(&compile(compiler, source), |name, lines, complaint| {
            for (index, line) in lines.iter().enumerate() {
                let mut is_caught = |kind: usize, damage: &dyn Fn(&mut Line)| {
                    let mut lines = lines.to_vec();
                    damage(&mut lines[index]);
                    counts[kind] += 1;
                    assert!(
                        complaint(&lines).is_some(),
                        "{name}, line {index}, damage {kind}: {:?}",
                        line.instruction.code()
                    );
                };
                // A move between registers may be for nothing, and a jump may lead to code like the next.
                if line.origin.is_some()
                    || line.row != lines.get(index + 1).unwrap_or(line).row && line.instruction.is_stack_instruction()
                {
                    is_caught(0, &erase);
                }
                if line.instruction.is_jcc_short_or_near() {
                    is_caught(1, &|line| line.instruction.negate_condition_code());
                }
                if line.instruction.is_call_near() && line.target.is_some() {
                    is_caught(2, &|line| line.target = None);
                    is_caught(3, &|line| line.target = Some(Target::Inside(index + 1)));
                }
            }
        });
    }
    assert!(counts.iter().all(|&count| count >= 2), "{counts:?}");
}

/// Each way to misread one node: an edge that is missing or leads elsewhere, or another callee.
fn misreadings(flow: &Flow, id: usize) -> Vec<(&'static str, Flow)> {
    let other = |callee| if callee == Callee::Local(0) { Callee::Standard } else { Callee::Local(0) };
    match flow.clone() {
        Flow::Next(_) => vec![("fall-through", Flow::Next(id)), ("fall-through", Flow::Trap)],
        Flow::Jump(target) if target != id => vec![("jump", Flow::Jump(id))],
        Flow::Branch { taken, fallen } if taken != fallen => {
            vec![("branch", Flow::Next(fallen)), ("branch", Flow::Branch { taken: fallen, fallen: taken })]
        }
        Flow::Call { callee, next, landing_pad: Some(_) } => {
            vec![("landing pad", Flow::Call { callee, next, landing_pad: None })]
        }
        Flow::Call { callee, next, landing_pad } => {
            vec![("callee", Flow::Call { callee: other(callee), next, landing_pad })]
        }
        Flow::TailCall(callee) => vec![("tail callee", Flow::TailCall(other(callee)))],
        Flow::Indirect { targets, tail_call: Some(_) } => {
            vec![("tail callee", Flow::Indirect { targets, tail_call: None })]
        }
        _ => Vec::new(),
    }
}

#[test]
fn a_misreading_of_the_control_flow() {
    let mut kinds = BTreeSet::new();
    for (compiler, source) in [("clang-22", "shapes.c"), ("gcc", "shapes.c"), ("g++", "throws.cpp")] {
        let bytes = compile(compiler, source);
        let binary = Binary::parse(&bytes).unwrap();
        let program = &Program::analyze(&binary).unwrap();
        let survey = Survey::new(&program.code);
        let needs = &Needs { live: Vec::new(), contracts: Vec::new() };
        for function in &program.functions {
            let Ok(mut body) = program.body(function) else { continue };
            let check =
                |body: &_| super::flow::check_flow(Subject { program, function, body, needs, patch_end: 0 }, &survey);
            assert_eq!(check(&body), Ok(()));
            for id in 0..body.nodes.len() {
                for (kind, wrong) in misreadings(&body.nodes[id].flow, id) {
                    let right = std::mem::replace(&mut body.nodes[id].flow, wrong);
                    let address = check(&body).err().map(|obstacle| obstacle.address);
                    assert_eq!(address, Some(body.nodes[id].address()), "{kind} in {}", program.name(function));
                    body.nodes[id].flow = right;
                    kinds.insert(kind);
                }
            }
        }
    }
    assert_eq!(kinds, ["branch", "callee", "fall-through", "jump", "landing pad", "tail callee"].into());
}

fn index_of(program: &Program, name: &str) -> usize {
    program.functions.iter().position(|function| program.name(function) == name).expect(name)
}

/// The copy is planned from a graph that lacks an edge, with nothing kept alive for the code behind it.
#[test]
fn a_copy_that_relies_on_a_missing_edge() {
    let bytes = compile("gcc", "-shared unseen.s");
    let binary = Binary::parse(&bytes).unwrap();
    let (program, start) = (&Program::analyze(&binary).unwrap(), Layout::new(&binary).unwrap().start);
    let placement = Placement { code: start, exception_table: start + 0x10000, unwind_entry: start + 0x20000 };
    let survey = Survey::new(&program.code);
    for name in ["other_anchor", "callee_runs_on", "call_runs_on", "jump_past_the_end", "odd_table"] {
        let index = index_of(program, name);
        let function = &program.functions[index];
        let mut body = program.body(function).unwrap();
        for Node { flow, is_open, .. } in &mut body.nodes {
            *is_open = false;
            if let Flow::Call { next, .. } = flow {
                *next = None;
            }
        }
        let needs = &program.conventions.needs(index, &body).unwrap();
        let patch_end = body.nodes.iter().map(Node::address).find(|&end| end >= function.entry + 5).unwrap();
        let subject = Subject { program, function, body: &body, needs, patch_end };
        let lines = crate::copy::plan(subject, &Weights::estimated(&body), 100).expect(name).lines;
        let verdict = super::check(subject, &survey, &assemble(subject, &lines, placement).unwrap());
        let cause = verdict.expect_err(name).cause;
        assert_eq!(cause, "something differs where the program may go on unseen", "{name}");
    }
}

#[test]
fn every_way_into_a_patch() {
    let bytes = compile("gcc", "-shared unseen.s");
    let binary = Binary::parse(&bytes).unwrap();
    let program = &Program::analyze(&binary).unwrap();
    let survey = Survey::new(&program.code);
    for way in ["jump", "address", "short_table", "long_table", "symbol"] {
        let entry = program.functions[index_of(program, &format!("entered_by_{way}"))].entry;
        let offset = if way == "symbol" { 2 } else { 4 };
        assert_eq!(survey.way_into(entry + 1..entry + 5), Some(entry + offset), "{way}");
    }
    let needs = &Needs { live: Vec::new(), contracts: Vec::new() };
    for (name, is_entered) in [("entered_by_short_table", true), ("computed_loop", true), ("callee_runs_on", false)] {
        let function = &program.functions[index_of(program, name)];
        let subject =
            Subject { program, function, body: &program.body(function).unwrap(), needs, patch_end: function.entry + 5 };
        let cause = super::flow::check_flow(subject, &survey).err().map(|obstacle| obstacle.cause);
        assert_eq!(cause, is_entered.then_some("something leads into the jump at an entry"), "{name}");
    }
}

#[test]
fn callees_that_see_their_return_address() {
    let bytes = compile("gcc", "-shared unseen.s");
    let binary = Binary::parse(&bytes).unwrap();
    let program = &Program::analyze(&binary).unwrap();
    let survey = Survey::new(&program.code);
    let sees_its_caller = |name| {
        let entry = program.functions[index_of(program, name)].entry;
        survey.sees_its_caller(&Instruction::with_branch(Code::Call_rel32_64, entry).unwrap())
    };
    assert!(["reads_return_address", "wraps_it", "points_at_return_address"].into_iter().all(sees_its_caller));
    assert!(!["triples", "wrapped_return_address", "chain_passed_on"].into_iter().any(sees_its_caller));
}
