//! The edits of unrolling. There are two: to put a copy of the body before the loop, and to repeat the body within it.
//! Instructions are simplified as they are copied.

use sloyd_analysis::Effects;
use sloyd_analysis::cfg::{Insts, conditional_branch, terminator_of};
use sloyd_ir::{Block, Const, Editor, Flags, Inst, Md, Opcode, Position, Predicate, Value};
use sloyd_transform::{
    ClonableLoop, Hint, LoopHints, Simplify, ValueMap, add_phi_entries, branch_on, change_to_unreachable,
    redirect_edges, remove_phi_entries, remove_trivial_phis, set_branch, set_loop_id, split_block, split_predecessors,
};

use super::peeling::PEELED;
use super::{Exit, Plan};
use crate::Settings;

pub(super) struct Unroller<'r, 'a> {
    pub editor: &'r mut Editor<'a>,
    pub settings: &'r Settings,
    pub plan: &'r Plan,
    /// Gets the blocks to be cleaned up.
    pub blocks: &'r mut Vec<Block>,
}

impl Unroller<'_, '_> {
    /// Peels iterations until the loop itself is left as the last.
    pub fn unroll_fully(&mut self, count: u64, exit: Option<Exit>) {
        let target = &self.plan.target;
        let mut entry = target.preheader;
        for _ in 0..count {
            let copies = self.peel_one(entry);
            if let Some(exit) = exit {
                let next = if exit.inside == target.header { target.header } else { copies.block(exit.inside) };
                set_branch(self.editor, copies.block(exit.block), next);
            }
            entry = copies.block(target.latch);
        }
        if let Some(exit) = exit {
            set_branch(self.editor, exit.block, exit.outside);
        }
        break_back_edge(self.editor, target);
        self.blocks.extend(&target.blocks);
    }

    pub fn peel(&mut self, count: u64, decided: &[(Inst, bool)]) {
        let target = &self.plan.target;
        let mut entry = target.preheader;
        for _ in 0..count {
            entry = self.peel_one(entry).block(target.latch);
        }
        for &(test, outcome) in decided {
            self.editor.replace_uses(test, Const::bool(outcome));
        }
        while remove_trivial_phis(self.editor, target.header) {}
        let hints = LoopHints::from_id(self.editor.cx, self.plan.hints);
        let total = hints.int(PEELED).unwrap_or(0) + count;
        set_loop_id(self.editor, target.latch, hints.edited(&[], &[Hint::Int(PEELED, total as u32)]));
        self.blocks.extend(&target.blocks);
    }

    pub fn unroll_partly(&mut self, factor: u64, exit: Option<(Exit, u64)>) {
        let target = &self.plan.target;
        let iterations = self.repeat(factor);
        let mut latch = iterations[iterations.len() - 1].block(target.latch);
        if let Some((exit, count)) = exit {
            for (index, copies) in iterations.iter().enumerate() {
                if index as u64 != count % factor {
                    stay(self.editor, copies.block(exit.block), exit.outside);
                }
            }
        }
        // Cleaning up would drop the hints with a branch that folds.
        if conditional_branch(self.editor, latch).is_some_and(|(condition, _)| condition.is_const()) {
            latch = split_predecessors(self.editor, target.header, &[latch], ".backedge").0;
        }
        let id = self.id_after("llvm.loop.unroll.followup_unrolled");
        set_loop_id(self.editor, latch, id);
    }

    /// `exit` is the latch's, and is taken after `count` back edges.
    pub fn unroll_with_remainder(&mut self, factor: u64, exit: Exit, count: Value) {
        let target = &self.plan.target;
        let check = target.preheader;
        let [is_short, left_over, whole] = self.divide_trips(count, factor);
        let preheader = split_block(self.editor, terminator_of(self.editor, check));
        self.editor.set_name_after(preheader, check, ".new");
        let main = ClonableLoop { preheader, ..target.clone() };
        let remainder = main.copy(self.editor, &mut ValueMap::default(), target.latch, ".epil");
        branch_on(self.editor, check, is_short, [remainder.preheader, preheader]);
        let done = self.lead_to_remainder(&main, &remainder, exit, check, left_over);

        let iterations = self.repeat(factor);
        let (last, others) = iterations.split_last().expect("the factor is at least two");
        for copies in others {
            stay(self.editor, copies.block(target.latch), done);
        }
        let latch = last.block(target.latch);
        self.count_to(whole, factor, preheader, latch);

        let id = self.id_after("llvm.loop.unroll.followup_unrolled");
        set_loop_id(self.editor, latch, id);
        let id = self.id_after("llvm.loop.unroll.followup_remainder");
        set_loop_id(self.editor, remainder.latch, id);
        if factor == 2 {
            break_back_edge(self.editor, &remainder);
        }
        self.blocks.push(done);
        self.blocks.extend(remainder.blocks);
    }

    /// Builds in the preheader whether there are fewer trips than `factor`, how many are left over, and how many are not.
    /// The trip count may wrap to zero.
    fn divide_trips(&mut self, mut count: Value, factor: u64) -> [Value; 3] {
        let editor = &mut *self.editor;
        let target = &self.plan.target;
        let function = editor.function();
        let mut insts = target.blocks.iter().flat_map(|&block| function.body.insts(block));
        let reaches_latch = self.plan.is_innermost
            && insts.all(|inst| function.always_continues(inst))
            && target.blocks.iter().all(|&block| {
                block == target.latch || function.successors(block).all(|next| target.blocks.contains(&next))
            });
        drop(insts);
        editor.build_before(terminator_of(editor, target.preheader));
        // A loop that is left before its latch never branches on a count that is poison.
        if !reaches_latch {
            count = editor.unary(Opcode::Freeze, Flags::empty(), count).into();
        }
        let cx = editor.cx;
        let ty = editor.type_of(count);
        let number = |value: u64| cx.int_of(ty, value as i64);
        let trips = editor.binary(Opcode::Add, Flags::empty(), count, number(1));
        let left_over = if factor.is_power_of_two() {
            editor.binary(Opcode::And, Flags::empty(), trips, number(factor - 1))
        } else {
            let rest = editor.binary(Opcode::URem, Flags::empty(), count, number(factor));
            let rest = editor.binary(Opcode::Add, Flags::empty(), rest, number(1));
            editor.binary(Opcode::URem, Flags::empty(), rest, number(factor))
        };
        editor.set_name(left_over, "xtraiter");
        let whole = editor.binary(Opcode::Sub, Flags::empty(), trips, left_over);
        editor.set_name(whole, "unroll_iter");
        let is_short = editor.compare(Predicate::Ult, count, number(factor - 1));
        [is_short, left_over, whole].map(Value::from)
    }

    /// Gives the main loop an exit block, which goes on to the remainder if any trips are left over.
    fn lead_to_remainder(
        &mut self,
        main: &ClonableLoop,
        remainder: &ClonableLoop,
        exit: Exit,
        check: Block,
        left_over: Value,
    ) -> Block {
        let editor = &mut *self.editor;
        let done = editor.add_block();
        editor.move_block_after(done, main.latch);
        editor.set_name_after(done, exit.outside, ".unr-lcssa");
        redirect_edges(editor, main.latch, exit.outside, done);
        let closed = |editor: &mut Editor<'_>, phi: Inst| {
            let value = editor.incoming_from(phi, main.latch).expect("the latch leads to it");
            editor.build_at(Position::End(done), Md::NULL);
            Value::from(editor.phi(editor[phi].ty, &[(value, main.latch)]))
        };
        for phi in editor.phis(exit.outside).collect::<Insts>() {
            let last = closed(editor, phi);
            editor.add_incoming(phi, last, done);
        }
        remove_phi_entries(editor, main.latch, exit.outside);
        let pairs: Vec<(Inst, Inst)> = editor.phis(main.header).zip(editor.phis(remainder.header)).collect();
        for (phi, twin) in pairs {
            let next = closed(editor, phi);
            let entry = editor.entry_for(twin, remainder.preheader).expect("the preheader leads to it");
            editor.build_at(Position::Start(remainder.preheader), Md::NULL);
            let first = editor.phi(editor[phi].ty, &[(editor.operand(twin, entry), check), (next, done)]);
            editor.set_name_after(first, phi, ".unr");
            editor.set_operand(twin, entry, first);
        }
        editor.build_at(Position::End(done), editor.location(terminator_of(editor, main.latch)));
        let has_more = editor.compare(Predicate::Ne, left_over, editor.cx.zero(editor.type_of(left_over)));
        editor.branch(exit.outside);
        branch_on(editor, done, has_more.into(), [remainder.preheader, exit.outside]);
        done
    }

    /// Makes the latch leave once a new counter, which goes up by `step`, is at `end`.
    fn count_to(&mut self, end: Value, step: u64, preheader: Block, latch: Block) {
        let editor = &mut *self.editor;
        let header = self.plan.target.header;
        let ty = editor.type_of(end);
        editor.build_at(Position::Before(editor.first_non_phi(header).expect("it has a terminator")), Md::NULL);
        let counter = editor.phi(ty, &[(editor.cx.zero(ty).into(), preheader)]);
        editor.set_name(counter, "niter");
        let branch = terminator_of(editor, latch);
        editor.build_before(branch);
        let next = editor.binary(Opcode::Add, Flags::empty(), counter, editor.cx.int_of(ty, step as i64));
        editor.set_name(next, "niter.next");
        editor.add_incoming(counter, next, latch);
        let predicate = if editor.operand(branch, 1) == header { Predicate::Ne } else { Predicate::Eq };
        let test = editor.compare(predicate, next, end);
        editor.set_operand(branch, 0, test);
    }

    /// The id of a loop that unrolling leaves, which is not unrolled again unless a follow-up says so.
    fn id_after(&self, followup: &str) -> Md {
        let hints = LoopHints::from_id(self.editor.cx, self.plan.hints);
        let prescribed = hints.followup(&["llvm.loop.unroll.followup_all", followup]);
        prescribed.unwrap_or_else(|| hints.edited(&["llvm.loop.unroll."], &[Hint::Present("llvm.loop.unroll.disable")]))
    }

    /// Copies the body, with these values for the header's phis. The copy is still a loop, which nothing enters.
    fn copy_body(&mut self, mut copies: ValueMap, after: Block) -> ValueMap {
        let target = &self.plan.target;
        let simplify: Option<&dyn Simplify> = if self.plan.is_innermost { Some(self.settings) } else { None };
        target.copy_blocks(self.editor, &mut copies, after, "", simplify);
        set_loop_id(self.editor, copies.block(target.latch), Md::NULL);
        self.blocks.extend(target.blocks.iter().map(|&block| copies.block(block)));
        copies
    }

    /// Puts a copy of the body on the edge from `entry` to the header.
    fn peel_one(&mut self, entry: Block) -> ValueMap {
        let &ClonableLoop { header, latch, .. } = &self.plan.target;
        let copies = self.copy_body(ValueMap::entering(self.editor, header, entry), entry);
        let editor = &mut *self.editor;
        redirect_edges(editor, copies.block(latch), copies.block(header), header);
        add_phi_entries(editor, copies.block(latch), header, latch, |value| copies.get(value));
        redirect_edges(editor, entry, header, copies.block(header));
        remove_phi_entries(editor, entry, header);
        copies
    }

    /// Makes each trip run the body `factor` times, with all its tests. Gives the copies; the first is the original.
    fn repeat(&mut self, factor: u64) -> Vec<ValueMap> {
        let &ClonableLoop { header, latch, .. } = &self.plan.target;
        self.blocks.extend(&self.plan.target.blocks);
        let mut iterations = vec![ValueMap::default()];
        for previous in 0..factor as usize - 1 {
            let mut copies = ValueMap::default();
            for phi in self.editor.phis(header) {
                let next = self.editor.incoming_from(phi, latch).expect("the latch leads to it");
                copies.set(phi, iterations[previous].get(next));
            }
            let after = iterations[previous].block(latch);
            iterations.push(self.copy_body(copies, after));
        }
        let editor = &mut *self.editor;
        for (index, copies) in iterations.iter().enumerate() {
            let next = &iterations[(index + 1) % iterations.len()];
            redirect_edges(editor, copies.block(latch), copies.block(header), next.block(header));
        }
        let last = &iterations[iterations.len() - 1];
        add_phi_entries(editor, last.block(latch), header, latch, |value| last.get(value));
        remove_phi_entries(editor, latch, header);
        set_loop_id(editor, latch, Md::NULL);
        iterations
    }
}

/// Makes a conditional branch always take the edge that does not lead to `outside`.
fn stay(editor: &mut Editor<'_>, block: Block, outside: Block) {
    let inside = editor.successors(block).find(|&next| next != outside).expect("one edge stays in the loop");
    set_branch(editor, block, inside);
}

/// For a loop that never goes round.
fn break_back_edge(editor: &mut Editor<'_>, target: &ClonableLoop) {
    if editor.successors(target.latch).all(|next| next != target.header) {
        return;
    }
    if conditional_branch(editor, target.latch).is_some() {
        return stay(editor, target.latch, target.header);
    }
    set_loop_id(editor, target.latch, Md::NULL);
    let (never, _) = split_predecessors(editor, target.header, &[target.latch], "");
    change_to_unreachable(editor, terminator_of(editor, never));
}
