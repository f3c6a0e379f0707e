//! Exchanges two loops in place: each gets the other's count and inductions, and the outer one's work is copied inwards.

use rustc_hash::FxHashMap;
use sloyd_analysis::cfg::{inner_insts, terminator_of};
use sloyd_analysis::scev::Scev;
use sloyd_ir::{Editor, Flags, Inst, Loops, Opcode, Position, Predicate, Type, Value};
use sloyd_transform::erase_with_poison;

use super::{Demotion, Level, Nest, Plan};

pub(super) struct Rewriter<'a, 'e> {
    editor: &'a mut Editor<'e>,
    loops: &'a Loops,
    plan: &'a Plan,
    /// The counts and the steps, from before the nest.
    values: &'a FxHashMap<Scev, Value>,
    /// The instructions of the outer loop itself, but for its branches. They all go.
    old: Vec<Inst>,
    /// What stands in the inner loop for each value of the outer.
    copies: FxHashMap<Value, Value>,
}

impl<'a, 'e> Rewriter<'a, 'e> {
    pub fn new(
        editor: &'a mut Editor<'e>,
        loops: &'a Loops,
        plan: &'a Plan,
        values: &'a FxHashMap<Scev, Value>,
    ) -> Self {
        let blocks = plan.nest.before.iter().chain(&plan.nest.after);
        let old = blocks.flat_map(|&block| editor.phis(block).chain(inner_insts(editor, block))).collect();
        Self { editor, loops, plan, values, old, copies: FxHashMap::default() }
    }

    pub fn run(mut self) {
        let (plan, cx) = (self.plan, self.editor.cx);
        let Nest { outer, inner, .. } = plan.nest;
        let body: Vec<Inst> = self.loops.blocks(inner.of).iter().flat_map(|&block| self.editor.insts(block)).collect();

        let old_phis: Vec<Inst> = self.editor.phis(inner.header).collect();
        let top = self.editor.first_non_phi(inner.header).expect("a block has a terminator");

        let mut outer_last = self.values[&plan.counts[1]];
        if let Some((condition, outcome)) = plan.nest.guard {
            self.editor.build_before(terminator_of(self.editor, outer.preheader));
            let arms = [outer_last, cx.zero(self.editor.type_of(outer_last)).into()];
            outer_last = self.editor.select(condition, arms[usize::from(!outcome)], arms[usize::from(outcome)]).into();
        }
        let outer_counter = self.count_to(outer, outer_last);
        self.count_to(inner, self.values[&plan.counts[0]]);
        for &(phi, rec) in &plan.inductions {
            let step = self.values[&rec.step];
            if rec.of == outer.of {
                let start = self.editor.incoming_from(phi, outer.preheader).expect("a header's phi");
                let new = self.induction(inner, start, step, rec.flags);
                self.copies.insert(phi.into(), new.into());
                continue;
            }
            let start = self.editor.incoming_from(phi, inner.preheader).expect("a header's phi");
            let new = if self.loops.is_invariant(self.editor, outer.of, start) {
                self.induction(outer, start, step, rec.flags)
            } else {
                let travelled = self.induction(outer, cx.zero(self.editor.type_of(step)).into(), step, Flags::empty());
                let start = self.copy(start, top);
                self.editor.build_before(top);
                self.sum(start, travelled.into(), Flags::empty())
            };
            self.editor.replace_uses(phi, new);
        }
        for demotion in &plan.demotions {
            self.demote(demotion, outer_counter, top);
        }
        for inst in body.into_iter().filter(|inst| !old_phis.contains(inst)) {
            for index in 0..self.editor.operands(inst).len() {
                let copy = self.copy(self.editor.operand(inst, index), top);
                self.editor.set_operand(inst, index, copy);
            }
        }
        for inst in old_phis.into_iter().chain(self.old) {
            if !self.editor.is_erased(inst) {
                erase_with_poison(self.editor, inst);
            }
        }
    }

    fn sum(&mut self, from: Value, amount: Value, flags: Flags) -> Inst {
        if self.editor.type_of(from).is_ptr() {
            self.editor.gep(Type::I8, Flags::empty(), &[from, amount])
        } else {
            self.editor.binary(Opcode::Add, flags, from, amount)
        }
    }

    fn induction(&mut self, level: Level, start: Value, step: Value, flags: Flags) -> Inst {
        let back_edge = terminator_of(self.editor, level.latch);
        self.editor.build_at(Position::Start(level.header), self.editor.location(back_edge));
        let phi = self.editor.phi(self.editor.type_of(start), &[(start, level.preheader)]);
        self.editor.build_before(back_edge);
        let next = self.sum(phi.into(), step, flags);
        self.editor.add_incoming(phi, next, level.latch);
        phi
    }

    /// Makes a loop end after its iteration number `last`, and gives the counter.
    fn count_to(&mut self, level: Level, last: Value) -> Inst {
        let (cx, ty) = (self.editor.cx, self.editor.type_of(last));
        let counter = self.induction(level, cx.zero(ty).into(), cx.int_of(ty, 1).into(), Flags::NUW);
        let back_edge = terminator_of(self.editor, level.latch);
        let predicate = if self.editor.operand(back_edge, 1) == level.exit { Predicate::Eq } else { Predicate::Ne };
        let test = self.editor.compare(predicate, counter, last);
        self.editor.set_operand(back_edge, 0, test);
        counter
    }

    /// A value of the outer loop, computed again before `top`.
    fn copy(&mut self, value: Value, top: Inst) -> Value {
        if let Some(&known) = self.copies.get(&value) {
            return known;
        }
        let Some(inst) = value.as_inst().filter(|inst| self.old.contains(inst)) else { return value };
        let operands: Vec<Value> =
            self.editor.operands(inst).to_vec().into_iter().map(|operand| self.copy(operand, top)).collect();
        let copy = self.editor.duplicate(inst, Position::Before(top));
        self.editor.set_operands(copy, &operands);
        self.copies.insert(value, copy.into());
        copy.into()
    }

    fn demote(&mut self, demotion: &Demotion, outer_counter: Inst, top: Inst) {
        let inner = self.plan.nest.inner;
        let (phi, store) = (demotion.phi, demotion.store);
        let align = self.editor.access(store).expect("a store").align;
        let [start, next] =
            [inner.preheader, inner.latch].map(|from| self.editor.incoming_from(phi, from).expect("a header's phi"));
        let address = self.copy(self.editor.operand(store, 1), top);
        self.editor.build_before(top);
        let mut current = self.editor.load(self.editor[phi].ty, address, align);
        if !demotion.starts_there {
            let start = self.copy(start, top);
            let zero = self.editor.cx.zero(self.editor[outer_counter].ty);
            let is_first = self.editor.compare(Predicate::Eq, outer_counter, zero);
            current = self.editor.select(is_first, start, current);
        }
        let next = self.copy(next, top);
        if !self.loops.contains(inner.of, self.editor.block_of(store)) {
            let moved = self.editor.duplicate(store, Position::Before(terminator_of(self.editor, inner.latch)));
            self.editor.set_operands(moved, &[next, address]);
        }
        self.editor.replace_uses(phi, current);
    }
}
