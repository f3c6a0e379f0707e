//! `loop-interchange`: exchanges an innermost loop with the one around it, where that walks memory in its order.
//!
//! ```text
//! for (j = 0; j < n; j++) {                 for (k = 0; k < m; k++)
//!     s = 0;                                    for (j = 0; j < n; j++)
//!     for (k = 0; k < m; k++)          =>           c[j] = (k == 0 ? 0 : c[j]) + a[k] * b[k][j];
//!         s += a[k] * b[k][j];
//!     c[j] = s;
//! }
//! ```
//!
//! The blocks stay. The two loops swap their trip counts and inductions, and what the outer loop computed for the inner is
//! copied into that. A value that the inner loop carries lives in the memory that it ends up in, so floats keep their
//! order. It is legal if no dependence runs forwards in one loop and backwards in the other.

mod rewrite;

use std::cmp::Ordering::{Greater, Less};

use sloyd_analysis::cfg::{conditional_branch, terminator_of, unconditional_successor};
use sloyd_analysis::scev::{AddRec, ScalarEvolution, Scev};
use sloyd_analysis::{AliasAnalysis, Directions, Facts, LoopAliases, NestAccess, has_only_dependences};
use sloyd_ir::{Block, Editor, Function, Inst, Loop, Loops, Opcode, Value};
use sloyd_transform::{LoopHints, ScevExpander, canonicalize_loops, erase_dead, has_loops, loop_location};

use self::rewrite::Rewriter;
use crate::{Analyses, FunctionPass, Remark, RemarkKind, Report, Settings};

const NAME: &str = "loop-interchange";
/// A nest with a loop of fewer iterations is better unrolled, and stays in the cache.
const LEAST_TRIP_COUNT: u64 = 8;
/// Outside the inner loop. They are copied by recursion.
const MAX_OUTER_INSTRUCTIONS: usize = 128;
const MAX_ACCESSES: usize = 64;
/// Any other hint is about one loop of the source, which an interchange would take apart.
const HARMLESS_HINTS: [&str; 2] = ["llvm.loop.mustprogress", "llvm.loop.distribute.enable"];

pub struct LoopInterchange<'a>(pub &'a Settings);

/// A loop that is left only from its latch.
#[derive(Clone, Copy)]
struct Level {
    of: Loop,
    preheader: Block,
    header: Block,
    latch: Block,
    exit: Block,
}

/// An outer loop that is a straight line to the inner, and another from there to its latch.
struct Nest {
    outer: Level,
    inner: Level,
    before: Vec<Block>,
    after: Vec<Block>,
    /// An invariant condition, and the outcome with which the inner loop is entered.
    guard: Option<(Value, bool)>,
}

/// A phi of the inner loop whose last value is stored to an address that only the outer loop changes.
struct Demotion {
    phi: Inst,
    store: Inst,
    /// Whether it starts with what that address holds.
    starts_there: bool,
}

struct Plan {
    nest: Nest,
    /// The backedge-taken counts of the outer and the inner loop.
    counts: [Scev; 2],
    inductions: Vec<(Inst, AddRec)>,
    demotions: Vec<Demotion>,
}

impl FunctionPass for LoopInterchange<'_> {
    fn run(&mut self, editor: &mut Editor<'_>, analyses: &mut Analyses, report: &mut Report) {
        if !self.0.tuning.interchanges_loops
            || !has_loops(editor, analyses)
            || candidates(editor.function(), analyses.loops(editor)).is_empty()
        {
            return;
        }
        canonicalize_loops(editor, analyses, self.0);
        let mut cache = analyses.take_scev(editor);
        let mut inserted = Vec::new();
        let mut ready = Vec::new();
        for inner in candidates(editor.function(), analyses.loops(editor)) {
            let aliases = AliasAnalysis::new(editor.function(), analyses);
            let Some(plan) = plan(&mut cache.scev(Facts::new(editor.function(), analyses)), aliases, inner) else {
                continue;
            };
            let at = terminator_of(editor, plan.nest.outer.preheader);
            let needed: Vec<Scev> =
                plan.counts.into_iter().chain(plan.inductions.iter().map(|(_, rec)| rec.step)).collect();
            let mut expander =
                ScevExpander { editor, analyses, cache: &mut cache, simplify: self.0, inserted: &mut inserted };
            if let Some(values) = expander.expand_all(&needed, at) {
                ready.push((plan, values));
            }
        }
        for (plan, values) in &ready {
            if self.0.wants_remarks {
                let location = loop_location(editor.function(), analyses.loops(editor), plan.nest.inner.of);
                let message = "loop interchanged with the one around it".to_owned();
                report.remarks.push(Remark::new(
                    RemarkKind::Passed,
                    NAME,
                    "Interchanged",
                    editor.id,
                    location,
                    message,
                ));
            }
            let loops = analyses.loops(editor);
            Rewriter::new(editor, loops, plan, values).run();
        }
        erase_dead(editor, inserted.into_iter().rev());
        analyses.restore_scev(cache);
        report.count(NAME, "loops interchanged", ready.len());
    }
}

/// The loops that are alone in another, and have none in them, where neither has an effect but its stores.
fn candidates(function: Function<'_>, loops: &Loops) -> Vec<Loop> {
    let mut found = loops.in_program_order();
    found.retain(|&inner| {
        let Some(outer) = loops.parent(inner) else { return false };
        loops.blocks(outer).iter().all(|&block| {
            [Some(inner), Some(outer)].contains(&loops.innermost(block))
                && function.insts(block).all(|inst| has_only_dependences(function, inst))
        })
    });
    found
}

fn level(function: Function<'_>, loops: &Loops, of: Loop) -> Option<Level> {
    let latch = loops.latch(&function, of)?;
    let [(exiting, exit)] = loops.exits(&function, of).collect::<Vec<_>>()[..] else { return None };
    let hints = LoopHints::of(function, loops, of);
    if exiting != latch
        || conditional_branch(&function, latch).is_none()
        || hints.names().any(|name| !HARMLESS_HINTS.iter().any(|known| known.as_bytes() == name))
    {
        return None;
    }
    Some(Level { of, preheader: loops.preheader(&function, of)?, header: loops.header(of), latch, exit })
}

fn nest(function: Function<'_>, loops: &Loops, inner: Loop) -> Option<Nest> {
    let outer = level(function, loops, loops.parent(inner)?)?;
    let inner = level(function, loops, inner)?;
    let line = |first: Block, last: Block| {
        let mut blocks = vec![first];
        while blocks[blocks.len() - 1] != last && blocks.len() <= loops.blocks(outer.of).len() {
            blocks.push(unconditional_successor(&function, blocks[blocks.len() - 1])?);
        }
        Some(blocks)
    };
    let after = line(inner.exit, outer.latch)?;
    let (mut before, mut guard) = (vec![outer.header], None);
    while let Some(&block) = before.last().filter(|&&block| block != inner.preheader) {
        if let Some((condition, targets)) = conditional_branch(&function, block) {
            let outcome = after.contains(&targets[1]);
            if guard.is_some()
                || !loops.is_invariant(&function, outer.of, condition)
                || !after.contains(&targets[usize::from(outcome)])
            {
                return None;
            }
            guard = Some((condition, outcome));
            before.push(targets[usize::from(!outcome)]);
        } else {
            before.push(unconditional_successor(&function, block)?);
        }
        if before.len() > loops.blocks(outer.of).len() {
            return None;
        }
    }
    let is_all = before.len() + loops.blocks(inner.of).len() + after.len() == loops.blocks(outer.of).len();
    let stays_inside = |inst: Inst| function.users(inst).all(|user| loops.contains(outer.of, function.block_of(user)));
    let has_results = !loops.blocks(outer.of).iter().all(|&block| function.insts(block).all(stays_inside));
    let has_other_phis = before[1..].iter().any(|&block| function.phis(block).next().is_some());
    let size: usize = before.iter().chain(&after).map(|&block| function.insts(block).count()).sum();
    // A `freeze` that moved into the inner loop could choose anew in each iteration.
    let freezes = before
        .iter()
        .chain(&after)
        .any(|&block| function.insts(block).any(|inst| function[inst].opcode == Opcode::Freeze));
    if is_all && !freezes && !has_results && !has_other_phis && size <= MAX_OUTER_INSTRUCTIONS {
        Some(Nest { outer, inner, before, after, guard })
    } else {
        None
    }
}

fn plan(scev: &mut ScalarEvolution<'_>, aliases: AliasAnalysis<'_>, inner: Loop) -> Option<Plan> {
    let (function, loops) = (scev.facts.function, scev.loops);
    let nest = nest(function, loops, inner)?;
    let outer = nest.outer.of;
    let mut accesses = Vec::new();
    for &block in loops.blocks(outer) {
        for inst in function.insts(block).filter(|&inst| function.access(inst).is_some()) {
            accesses.push(NestAccess::new(scev, outer, loops.innermost(block).filter(|&of| of == inner), inst)?);
        }
    }
    if accesses.len() > MAX_ACCESSES || !NestAccess::favour_interchange(scev, accesses.iter()) {
        return None;
    }
    let counts = [scev.backedge_taken_count(outer)?, scev.backedge_taken_count(inner)?];
    let is_short = |of: Loop| {
        scev.max_backedge_taken_count(of).and_then(|last| last.to_u64()).is_some_and(|last| last < LEAST_TRIP_COUNT - 1)
    };
    if [outer, inner].into_iter().any(is_short) || !scev.is_invariant(counts[1], outer) {
        return None;
    }
    let mut plan = Plan { nest, counts, inductions: Vec::new(), demotions: Vec::new() };
    for level in [plan.nest.outer, plan.nest.inner] {
        for phi in function.phis(level.header) {
            match scev.of(phi.into()).and_then(|own| scev.as_affine_in(own, level.of)) {
                Some(rec) if scev.is_invariant(rec.step, outer) => plan.inductions.push((phi, rec)),
                _ if level.of == inner && plan.nest.guard.is_none() => {
                    plan.demotions.push(demotion(scev, &plan.nest, &accesses, phi)?)
                }
                _ => return None,
            }
        }
    }
    if is_legal(scev, &LoopAliases::new(aliases, loops.blocks(outer)), &plan, &accesses) { Some(plan) } else { None }
}

fn demotion(scev: &mut ScalarEvolution<'_>, nest: &Nest, accesses: &[NestAccess], phi: Inst) -> Option<Demotion> {
    let function = scev.facts.function;
    let next = function.incoming_from(phi, nest.inner.latch)?;
    let stores_next = |access: &&NestAccess| {
        let block = function.block_of(access.inst);
        let value = function.operand(access.inst, 0);
        let closed = function.as_op(value, Opcode::Phi).filter(|&exit| function.block_of(exit) == nest.inner.exit);
        access.is_store
            && !nest.before.contains(&block)
            && closed.map_or(value, |exit| function.operand(exit, 0)) == next
            && scev.facts.dominators().dominates(block, nest.outer.latch)
            && access.step(scev, 1) == Some(0)
            && access.is_consecutive(scev, 0)
    };
    let store = accesses.iter().find(stores_next)?.inst;
    let address = function.operand(store, 1);
    if !is_computable_in_outer(function, scev.loops, nest, address, 0) {
        return None;
    }
    let start = function.incoming_from(phi, nest.inner.preheader)?;
    let load = function
        .as_op(start, Opcode::Load)
        .filter(|&load| nest.before.contains(&function.block_of(load)) && function.has_one_use(load));
    let starts_there = match load {
        Some(load) => {
            let (from, to) = (scev.of(function.operand(load, 0))?, scev.of(address)?);
            scev.are_equal(from, to)
        }
        None => false,
    };
    Some(Demotion { phi, store, starts_there })
}

/// Whether a value rests on nothing that the inner loop computes.
fn is_computable_in_outer(function: Function<'_>, loops: &Loops, nest: &Nest, value: Value, depth: u32) -> bool {
    let Some(inst) = value.as_inst() else { return true };
    let block = function.block_of(inst);
    if !loops.contains(nest.outer.of, block) || nest.before.contains(&block) {
        return true;
    }
    depth < 6
        && nest.after.contains(&block)
        && function[inst].opcode != Opcode::Phi
        && function
            .operands(inst)
            .iter()
            .all(|&operand| is_computable_in_outer(function, loops, nest, operand, depth + 1))
}

fn is_legal(scev: &mut ScalarEvolution<'_>, aliases: &LoopAliases<'_>, plan: &Plan, accesses: &[NestAccess]) -> bool {
    let (function, loops, inner) = (scev.facts.function, scev.loops, plan.nest.inner);
    let is_inside = |access: &NestAccess| loops.contains(inner.of, function.block_of(access.inst));
    // The demotion whose address an access is for.
    let owner = |access: &NestAccess| {
        let is_start = |demotion: &Demotion| {
            demotion.starts_there && function.incoming_from(demotion.phi, inner.preheader) == Some(access.inst.into())
        };
        plan.demotions.iter().position(|demotion| demotion.store == access.inst || is_start(demotion))
    };
    let shares_store = |(index, demotion): (usize, &Demotion)| {
        plan.demotions[..index].iter().any(|other| other.store == demotion.store)
    };
    if plan.demotions.iter().enumerate().any(shares_store)
        || accesses.iter().any(|access| access.is_store && !is_inside(access) && owner(access).is_none())
    {
        return false;
    }
    for (index, first) in accesses.iter().enumerate() {
        for second in &accesses[index..] {
            if owner(first).is_some() && owner(first) == owner(second) {
                continue;
            }
            let directions = first.directions(second, scev, aliases);
            // An access that moves into the inner loop runs at other times altogether.
            let moves = [first, second].into_iter().any(|access| !is_inside(access) || owner(access).is_some());
            if moves && directions != Directions::NONE || directions.has(Less, Greater) || directions.has(Greater, Less)
            {
                return false;
            }
        }
    }
    true
}
