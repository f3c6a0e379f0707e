//! `loop-distribute`: splits a loop into several, so that a part can be vectorized or interchanged by itself.
//!
//! ```text
//! for (i = 0; i < n; i++) {                 for (i = 0; i < n; i++)
//!     a[i] = ...;                      =>       a[i] = ...;
//!     for (j = 0; j < m; j++)               for (i = 0; i < n; i++)
//!         b[j][i] = ...;                        for (j = 0; j < m; j++) b[j][i] = ...;
//! }
//! ```
//!
//! As in Allen and Kennedy's algorithm, the statements are the nodes of a dependence graph, whose SCCs are the least parts
//! and whose topological order is theirs. A statement is a store with all that it is computed from, so parts share no
//! value. Neighbours of one kind stay together. Each part is a copy of the loop without the others' instructions.

use std::cmp::Ordering::{Equal, Greater, Less};

use rustc_hash::FxHashSet;
use sloyd_analysis::cfg::terminator_of;
use sloyd_analysis::scev::ScalarEvolution;
use sloyd_analysis::{AliasAnalysis, LoopAliases, NestAccess, has_only_dependences};
use sloyd_ir::{Block, Editor, Function, Inst, Loop, Loops, Md, Opcode, Sccs};
use sloyd_target::{Operation, VectorUnit, cost};
use sloyd_transform::{
    ClonableLoop, Hint, LoopHints, ValueMap, canonicalize_loops, erase_with_poison, has_loops, loop_location,
    prepare_for_cloning, redirect_edges, remove_phi_entries, remove_trivial_phis, set_branch, set_loop_id, split_block,
};

use crate::{Analyses, FunctionPass, Remark, RemarkKind, Report, Settings};

const NAME: &str = "loop-distribute";
const ENABLE: &str = "llvm.loop.distribute.enable";
const MAX_INSTRUCTIONS: usize = 500;
const MAX_ACCESSES: usize = 64;
/// Unasked, a loop becomes no more than so many.
const MAX_PARTS: usize = 4;
/// A recurrence leaves the processor time for about this much other work, which vectors would then not shorten.
const LEAST_VECTOR_WORK: u32 = 24;
const LEAST_TRIP_COUNT: u64 = 32;

pub struct LoopDistribute<'a>(pub &'a Settings);

/// What is to become of a part.
#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Scalar,
    Vector,
    /// It has this one inner loop, which is better interchanged.
    Nest(Loop),
}

struct Part {
    kind: Kind,
    insts: FxHashSet<Inst>,
}

struct Plan {
    source: ClonableLoop,
    exit: Block,
    /// The blocks, the latch and the exit of each inner loop.
    children: Vec<(Vec<Block>, Block, Block)>,
    /// What decides the branches, which every part has.
    control: FxHashSet<Inst>,
    parts: Vec<Part>,
    id: Md,
    location: Md,
}

impl FunctionPass for LoopDistribute<'_> {
    fn run(&mut self, editor: &mut Editor<'_>, analyses: &mut Analyses, report: &mut Report) {
        if !has_loops(editor, analyses) || self.candidates(editor.function(), analyses).is_empty() {
            return;
        }
        canonicalize_loops(editor, analyses, self.0);
        let function = editor.function();
        let loops = analyses.loops(editor);
        let mut plans: Vec<Plan> = Vec::new();
        let mut taken = FxHashSet::default();
        for of in self.candidates(function, analyses) {
            if loops.parent(of).is_none_or(|outer| !taken.contains(&outer))
                && let Some(plan) =
                    analyses.with_scev(function, |scev| plan(scev, AliasAnalysis::new(function, analyses), of))
            {
                taken.insert(of);
                plans.push(plan);
            }
        }
        prepare_for_cloning(editor, loops, plans.iter().map(|plan| &plan.source));
        for plan in &plans {
            distribute(editor, plan);
            if self.0.wants_remarks {
                let message = format!("loop distributed into {}", plan.parts.len());
                report.remarks.push(Remark::new(
                    RemarkKind::Passed,
                    NAME,
                    "Distribute",
                    editor.id,
                    plan.location,
                    message,
                ));
            }
        }
        report.count(NAME, "loops distributed", plans.len());
    }
}

impl LoopDistribute<'_> {
    /// The loops, outer ones first, that are at most two deep and have two stores and no other effect.
    fn candidates(&self, function: Function<'_>, analyses: &Analyses) -> Vec<Loop> {
        let loops = analyses.loops(&function);
        let is_candidate = |&of: &Loop| {
            let mut stores = 0;
            let mut work = 0;
            let mut is_nest = false;
            let insts = loops.blocks(of).iter().flat_map(|&block| function.insts(block));
            for (position, inst) in insts.enumerate() {
                let depth =
                    loops.innermost(function.block_of(inst)).map_or(0, |own| loops.depth(own)) - loops.depth(of);

                if !has_only_dependences(function, inst) || depth > 1 || position > MAX_INSTRUCTIONS {
                    return false;
                }
                stores += u32::from(function[inst].opcode == Opcode::Store);
                work += cost(function, inst);
                is_nest |= depth == 1;
            }
            let tuning = &self.0.tuning;
            let may_pay =
                if is_nest { tuning.interchanges_loops } else { tuning.vectorizes_loops && work > LEAST_VECTOR_WORK };
            let hints = LoopHints::of(function, loops, of);
            let is_wanted = || {
                may_pay
                    && stores > 1
                    && !hints.names().any(|name| name.starts_with(b"llvm.loop.vectorize"))
                    && !analyses.prefers_small_code(function, loops.header(of))
            };
            hints.bool(ENABLE).unwrap_or_else(is_wanted)
        };
        loops.inner_first().rev().filter(is_candidate).collect()
    }
}

/// These instructions, and those of the loop that they are computed from.
fn slice(function: Function<'_>, loops: &Loops, of: Loop, mut pending: Vec<Inst>) -> FxHashSet<Inst> {
    let mut found = FxHashSet::default();
    while let Some(inst) = pending.pop() {
        if loops.contains(of, function.block_of(inst)) && found.insert(inst) {
            pending.extend(function.operands(inst).iter().filter_map(|operand| operand.as_inst()));
        }
    }
    found
}

/// The one exit of a loop that is sure to end, by its latch.
fn counted_exit(scev: &mut ScalarEvolution<'_>, of: Loop) -> Option<(Block, Block)> {
    let function = scev.facts.function;
    scev.backedge_taken_count(of)?;
    let [(exiting, exit)] = scev.loops.exits(&function, of).collect::<Vec<_>>()[..] else { return None };
    if scev.loops.latch(&function, of) == Some(exiting) { Some((exiting, exit)) } else { None }
}

fn plan(scev: &mut ScalarEvolution<'_>, aliases: AliasAnalysis<'_>, of: Loop) -> Option<Plan> {
    let (function, loops) = (scev.facts.function, scev.loops);
    let hints = LoopHints::of(function, loops, of);
    let (_, exit) = counted_exit(scev, of)?;
    let blocks = loops.blocks(of);
    let mut children = Vec::new();
    let mut accesses = Vec::new();
    for (position, &block) in blocks.iter().enumerate() {
        let child = loops.innermost(block).filter(|&own| own != of);
        if let Some(child) = child.filter(|&child| loops.header(child) == block) {
            let (latch, exit) = counted_exit(scev, child)?;
            children.push((loops.blocks(child).to_vec(), latch, exit));
        }
        // A cycle that is no loop may never end, and has no order.
        if function
            .successors(block)
            .any(|target| blocks[..=position].contains(&target) && loops.headed_by(target).is_none())
        {
            return None;
        }
        for inst in function.insts(block).filter(|&inst| function.access(inst).is_some()) {
            accesses.push(NestAccess::new(scev, of, child, inst)?);
        }
    }
    if accesses.len() > MAX_ACCESSES {
        return None;
    }
    let control = slice(function, loops, of, blocks.iter().map(|&block| terminator_of(&function, block)).collect());
    let stores = accesses.iter().filter(|access| access.is_store);
    let mut statements: Vec<FxHashSet<Inst>> =
        stores.map(|store| slice(function, loops, of, vec![store.inst])).collect();
    // What the loop gives is one more statement, and the last.
    let results = function.phis(exit).filter_map(|phi| function.operand(phi, 0).as_inst()).collect();
    statements.push(slice(function, loops, of, results));
    let precedes = precedence(scev, &LoopAliases::new(aliases, blocks), &accesses);
    let mut parts: Vec<Part> = Vec::new();
    for insts in components(&statements, &control, &accesses, &precedes) {
        let kind = kind_of(scev, of, &insts, &control, &accesses, &precedes);
        match parts.last_mut() {
            _ if insts.is_empty() => {}
            Some(last) if last.kind == kind => last.insts.extend(insts),
            _ => parts.push(Part { kind, insts }),
        }
    }
    // Two copies of a `freeze` could choose differently.
    let is_shared =
        |inst: &Inst| control.contains(inst) || parts.iter().filter(|part| part.insts.contains(inst)).count() > 1;
    let mut freezes =
        blocks.iter().flat_map(|&block| function.insts(block)).filter(|&inst| function[inst].opcode == Opcode::Freeze);
    if parts.len() < 2 || freezes.any(|freeze| is_shared(&freeze)) || !hints.is_set(ENABLE) && !pays(scev, of, &parts) {
        return None;
    }
    let source = ClonableLoop::new(function, loops, of)?;
    Some(Plan { source, exit, children, control, parts, id: hints.id(), location: loop_location(function, loops, of) })
}

/// For each access, the set of those that it may have to come before.
fn precedence(scev: &mut ScalarEvolution<'_>, aliases: &LoopAliases<'_>, accesses: &[NestAccess]) -> Vec<u64> {
    let home = |access: &NestAccess| scev.loops.innermost(scev.facts.function.block_of(access.inst));
    let homes: Vec<Option<Loop>> = accesses.iter().map(home).collect();
    let mut precedes = vec![0; accesses.len()];
    for second in 0..accesses.len() {
        for first in 0..second {
            let directions = accesses[first].directions(&accesses[second], scev, aliases);
            let is_turned_inside =
                accesses[first].is_in_inner_loop() && homes[first] == homes[second] && directions.has(Equal, Greater);
            if directions.has_outer(Less) || directions.has_outer(Equal) {
                precedes[first] |= 1 << second;
            }
            if directions.has_outer(Greater) || is_turned_inside {
                precedes[second] |= 1 << first;
            }
        }
    }
    precedes
}

fn access_set(accesses: &[NestAccess], insts: &FxHashSet<Inst>) -> u64 {
    accesses.iter().enumerate().filter(|(_, access)| insts.contains(&access.inst)).map(|(index, _)| 1 << index).sum()
}

/// The instructions of each SCC of the statements, in an order in which they may run.
fn components(
    statements: &[FxHashSet<Inst>],
    control: &FxHashSet<Inst>,
    accesses: &[NestAccess],
    precedes: &[u64],
) -> Vec<FxHashSet<Inst>> {
    let sets: Vec<u64> =
        statements.iter().map(|insts| access_set(accesses, insts) | access_set(accesses, control)).collect();
    let last = statements.len() - 1;
    let has_edge = |from: usize, to: usize| {
        let depends =
            (0..accesses.len()).any(|access| sets[from] & 1 << access != 0 && precedes[access] & sets[to] != 0);
        !statements[from].is_empty() && !statements[to].is_empty() && (to == last || depends)
    };
    // On the reversed graph, Tarjan's algorithm finishes an SCC after all that must come before it.
    let predecessors = |to: usize| (0..statements.len()).filter(move |&from| has_edge(from, to));
    let sccs = Sccs::new(statements.len(), 0..statements.len(), predecessors);
    let insts_of = |component: usize| sccs.members(component).flat_map(|member| &statements[member]).copied().collect();
    (0..sccs.count()).map(insts_of).collect()
}

fn kind_of(
    scev: &mut ScalarEvolution<'_>,
    of: Loop,
    insts: &FxHashSet<Inst>,
    control: &FxHashSet<Inst>,
    accesses: &[NestAccess],
    precedes: &[u64],
) -> Kind {
    let (function, loops) = (scev.facts.function, scev.loops);
    let own = || {
        accesses.iter().enumerate().filter(|(_, access)| insts.contains(&access.inst) || control.contains(&access.inst))
    };
    let mut children: Vec<Loop> =
        insts.iter().filter_map(|&inst| loops.innermost(function.block_of(inst))).filter(|&own| own != of).collect();
    children.sort_by_key(|child| child.index());
    children.dedup();
    match children[..] {
        [] => {}
        [child] if NestAccess::favour_interchange(scev, own().map(|(_, access)| access)) => return Kind::Nest(child),
        _ => return Kind::Scalar,
    }
    let set = access_set(accesses, insts);
    let is_regular = own().all(|(index, access)| {
        let feeds_earlier = access.is_store && precedes[index] & set & ((1 << index) - 1) != 0;
        !feeds_earlier && (access.is_consecutive(scev, 0) || !access.is_store && access.step(scev, 0) == Some(0))
    });
    let is_lanewise = insts.iter().all(|&inst| match function[inst].opcode {
        Opcode::Phi => function.block_of(inst) != loops.header(of) || control.contains(&inst),
        Opcode::Load | Opcode::Store | Opcode::GetElementPtr => true,
        _ => Operation::of(function, inst).is_some(),
    });
    if is_regular && is_lanewise { Kind::Vector } else { Kind::Scalar }
}

fn pays(scev: &mut ScalarEvolution<'_>, of: Loop, parts: &[Part]) -> bool {
    let function = scev.facts.function;
    let is_short =
        scev.max_backedge_taken_count(of).and_then(|last| last.to_u64()).is_some_and(|last| last < LEAST_TRIP_COUNT);
    if is_short || parts.len() > MAX_PARTS {
        return false;
    }
    let is_scalar_work = |inst: &Inst| parts.iter().any(|part| part.kind != Kind::Vector && part.insts.contains(inst));
    let vectors = parts.iter().filter(|part| part.kind == Kind::Vector).flat_map(|part| &part.insts);
    let saved: u32 = vectors.filter(|inst| !is_scalar_work(inst)).map(|&inst| cost(function, inst)).sum();
    parts.iter().any(|part| matches!(part.kind, Kind::Nest(_)))
        || saved >= LEAST_VECTOR_WORK && VectorUnit::of(function).is_some()
}

/// The original loop is the last part, and so still gives the results.
fn distribute(editor: &mut Editor<'_>, plan: &Plan) {
    let hints = LoopHints::from_id(editor.cx, plan.id);
    let new_id = || {
        hints
            .followup(&["llvm.loop.distribute.followup_all"])
            .unwrap_or_else(|| hints.edited(&[], &[Hint::Bool(ENABLE, false)]))
    };
    let mut before = plan.source.preheader;
    let preheader = split_block(editor, terminator_of(editor, before));
    let source = ClonableLoop { preheader, ..plan.source.clone() };
    let (last, others) = plan.parts.split_last().expect("it has parts");
    for part in others {
        let mut copies = ValueMap::default();
        let after = editor.previous_block(preheader).expect("it is not the entry");
        let copy = source.copy(editor, &mut copies, after, ".part");
        redirect_edges(editor, before, preheader, copy.preheader);
        remove_phi_entries(editor, copy.latch, plan.exit);
        redirect_edges(editor, copy.latch, plan.exit, preheader);
        set_loop_id(editor, copy.latch, new_id());
        keep_only(editor, plan, part, &copies);
        before = copy.latch;
    }
    set_loop_id(editor, source.latch, new_id());
    keep_only(editor, plan, last, &ValueMap::default());
}

fn keep_only(editor: &mut Editor<'_>, plan: &Plan, part: &Part, copies: &ValueMap) {
    let insts_of = |editor: &Editor<'_>, blocks: &[Block]| -> Vec<Inst> {
        blocks.iter().flat_map(|&block| editor.insts(block)).collect()
    };
    let is_idle = |blocks: &[Block]| !insts_of(editor, blocks).iter().any(|inst| part.insts.contains(inst));
    let gives_control = |exit: Block| editor.phis(exit).any(|phi| plan.control.contains(&phi));
    let idle: Vec<_> =
        plan.children.iter().filter(|(blocks, _, exit)| is_idle(blocks) && !gives_control(*exit)).collect();
    for inst in insts_of(editor, &plan.source.blocks) {
        if !part.insts.contains(&inst) && !plan.control.contains(&inst) {
            erase_with_poison(editor, copies.get(inst).as_inst().expect("a copy is an instruction"));
        }
    }
    // An inner loop with nothing left to do runs once, and so is no loop.
    for (blocks, latch, exit) in idle {
        set_branch(editor, copies.block(*latch), copies.block(*exit));
        remove_trivial_phis(editor, copies.block(blocks[0]));
    }
}
