//! `loop-load-elim`: store-to-load forwarding across the back edge.
//!
//! ```text
//! for (i = 0; i < n; i++)          t = a[0];
//!     a[i + 1] = f(a[i]);    =>    for (i = 0; i < n; i++) a[i + 1] = t = f(t);
//! ```
//!
//! The store's address must be the load's in the next iteration, by SCEV. Each other write in the loop must be apart from
//! the load in the same iteration and the next, by SCEV or by alias analysis.

use sloyd_analysis::cfg::terminator_of;
use sloyd_analysis::scev::{AddRec, ScalarEvolution, Scev};
use sloyd_analysis::{AliasAnalysis, Effects, Extent, MemoryLocation};
use sloyd_ir::{Block, Editor, Inst, Loop, Md, Opcode, Position};
use sloyd_transform::{ScevExpander, canonicalize_loops, erase_dead, scopes_declared_in, without_line};

use crate::{Analyses, FunctionPass, Report, Settings};

/// Loops with more blocks, or more writes, are left alone.
const MAX_BLOCKS: usize = 16;
const MAX_WRITES: usize = 16;

pub struct LoopLoadElim<'a>(pub &'a Settings);

struct Plan {
    load: Inst,
    store: Inst,
    /// What the load reads first.
    start: Scev,
    preheader: Block,
    latch: Block,
}

impl FunctionPass for LoopLoadElim<'_> {
    fn run(&mut self, editor: &mut Editor<'_>, analyses: &mut Analyses, report: &mut Report) {
        if !canonicalize_loops(editor, analyses, self.0) {
            return;
        }
        let mut plans = Vec::new();
        for of in analyses.loops(editor).inner_first() {
            analyses.with_scev(editor.function(), |scev| find(scev, analyses, of, &mut plans));
        }
        if plans.is_empty() {
            return;
        }
        let mut cache = analyses.take_scev(editor);
        let mut maybe_dead = Vec::new();
        let mut expander =
            ScevExpander { editor, analyses, cache: &mut cache, simplify: self.0, inserted: &mut maybe_dead };
        for plan in plans {
            let at = terminator_of(expander.editor, plan.preheader);
            if !expander.can_expand(plan.start, at) {
                continue;
            }
            let address = expander.expand(plan.start, at);
            let editor = &mut *expander.editor;
            let ty = editor[plan.load].ty;
            editor.build_at(Position::Before(at), without_line(editor.cx, editor.location(plan.load)));
            let first = editor.load(ty, address, editor.access(plan.load).expect("a load").align);
            editor.set_name(first, "load_initial");
            editor.build_at(Position::Start(editor.block_of(plan.load)), Md::NULL);
            let phi = editor.phi(ty, &[(first.into(), plan.preheader), (editor.operand(plan.store, 0), plan.latch)]);
            editor.set_name(phi, "store_forwarded");
            editor.replace_uses(plan.load, phi);
            expander.inserted.push(plan.load.into());
            report.count("loop-load-elim", "loads forwarded", 1);
        }
        erase_dead(editor, maybe_dead);
    }
}

fn find(scev: &mut ScalarEvolution<'_>, analyses: &Analyses, of: Loop, plans: &mut Vec<Plan>) {
    let function = scev.facts.function;
    let loops = scev.loops;
    let blocks = loops.blocks(of);
    let (Some(preheader), Some(latch)) = (loops.preheader(&function, of), loops.latch(&function, of)) else { return };
    if blocks.len() > MAX_BLOCKS || !loops.is_innermost(of) {
        return;
    }
    let insts = blocks.iter().flat_map(|&block| function.body.insts(block));
    let writes: Vec<Inst> = insts.filter(|&inst| function.may_write_memory(inst)).collect();
    if writes.is_empty() || writes.len() > MAX_WRITES {
        return;
    }
    // The first load moves to the preheader, so the first iteration must be bound to come to it.
    for load in function.insts(blocks[0]).take_while(|&inst| function.always_continues(inst)) {
        if function[load].opcode != Opcode::Load || !function.is_simple_access(load) {
            continue;
        }
        let is_source = |&&store: &&Inst| {
            function[store].opcode == Opcode::Store
                && function.is_simple_access(store)
                && function.type_of(function.operand(store, 0)) == function[load].ty
                && scev.facts.dominators().dominates(function.block_of(store), latch)
                && Overlap::of(scev, of, load, store).is_some_and(|overlap| overlap.lead == overlap.stride)
        };
        let Some(&store) = writes.iter().find(is_source) else { continue };
        let Some(read) = MemoryLocation::of(function, load) else { continue };
        let aliases = AliasAnalysis::new(function, analyses);
        let read = read.outside_scopes(function.cx, &scopes_declared_in(function, blocks));
        let whole = aliases.across_cycle(read.moved_to(read.pointer, 0, Extent::Anywhere), blocks[0]);
        let is_harmless = |&write: &Inst| match Overlap::of(scev, of, load, write) {
            Some(overlap) => !overlap.meets(0) && (write == store || !overlap.meets(1)),
            None => !aliases.may_clobber(write, &whole),
        };
        if writes.iter().all(is_harmless)
            && let Some(rec) = address(scev, of, load)
        {
            plans.push(Plan { load, store, start: rec.start, preheader, latch });
        }
    }
}

fn address(scev: &mut ScalarEvolution<'_>, of: Loop, access: Inst) -> Option<AddRec> {
    let expr = scev.of(scev.facts.function.accessed_pointer(access)?)?;
    scev.as_affine_in(expr, of)
}

/// How a store lies to a load that takes the same steps, in bytes.
struct Overlap {
    /// From the load's address to the store's, in one iteration.
    lead: i64,
    stride: i64,
    read: i64,
    written: i64,
}

impl Overlap {
    fn of(scev: &mut ScalarEvolution<'_>, of: Loop, load: Inst, store: Inst) -> Option<Self> {
        let function = scev.facts.function;
        if !function.is_simple_access(store) {
            return None;
        }
        let (from, to) = (address(scev, of, load)?, address(scev, of, store)?);
        if from.step != to.step {
            return None;
        }
        // Small numbers, so that no sum of them wraps round the address space.
        let small = |number: i64| i16::try_from(number).ok().map(i64::from);
        let size = |access| small(MemoryLocation::of(function, access)?.size()?.try_into().ok()?);
        Some(Self {
            lead: small(scev.distance(to.start, from.start)?.to_i64()?)?,
            stride: small(scev.as_constant(from.step)?.to_i64()?)?,
            read: size(load)?,
            written: size(store)?,
        })
    }

    /// Whether the load reads, so many iterations later, any of what the store wrote.
    fn meets(&self, iterations: i64) -> bool {
        let offset = self.lead - iterations * self.stride;
        -self.written < offset && offset < self.read
    }
}
