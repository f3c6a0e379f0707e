//! Instruction selection, by greedy tiling in one backward walk.
//!
//! Blocks are taken in postorder and their instructions last first, so every use is seen before its definition. A
//! processor's [`Selector`] covers an instruction and as many of its operands as one tile can take, and asks for the
//! registers of the rest. An instruction whose registers nobody has used, and that has no effect, is passed over: that is
//! how a folded operand disappears.
//!
//! A value gets its registers at its first use. Its definition computes into fresh ones and makes the first aliases of
//! those, so a cast that changes no bits, or taking an aggregate apart, costs nothing.

mod builder;
mod finish;
mod parts;

use std::ops::DerefMut;

use sloyd_analysis::Effects;
use sloyd_ir::{Block, Inst, Opcode, Type, Value};

pub use builder::{Builder, Regs};
pub use parts::{I128, Part, class_of, is_single, part_count, parts_of};

use crate::mir::{BlockId, RegSet, VReg};

/// A processor's patterns.
pub trait Selector<'a>: DerefMut<Target = Builder<'a, Self::Inst>> + Sized {
    type Inst: Clone;

    /// The payload of a jump to a block's only successor.
    const JUMP: Self::Inst;

    /// The payload of an instruction that does nothing.
    const NOTHING: Self::Inst;

    /// Defines the function's parameters.
    fn select_entry(&mut self);

    /// Any instruction but a phi, a landing pad, and those that only take aggregates apart or put them together.
    fn select(&mut self, inst: Inst);

    /// The registers of any operand. A constant or an address in the frame is computed here and now.
    fn regs(&mut self, value: Value) -> Regs;

    /// Ends a block with a jump. A landing pad gets the `exception`'s registers after its phis' values.
    fn jump(&mut self, target: Block, exception: &[VReg]) {
        let (function, source) = (self.function, self.block);
        let mut arguments = Regs::new();
        for phi in function.phis(target) {
            if !function.is_unused(phi) {
                let value = function.incoming_from(phi, source).expect("a phi has an entry for each edge");
                let ty = function[phi].ty;
                if is_single(ty)
                    && ty != Type::I1
                    && value.as_const().is_some_and(|value| function.cx.is_undef_or_poison(value))
                {
                    arguments.push(self.new_constant(Self::NOTHING, class_of(ty), 4));
                } else {
                    arguments.extend(self.regs(value));
                }
            }
        }
        arguments.extend_from_slice(exception);
        self.push(Self::JUMP, &[], RegSet::EMPTY);
        self.pass_to(target, &arguments);
    }

    /// Adds a successor to a terminator that has several, or has operands. It is a block of its own unless the edge is
    /// the only way into `target`.
    fn edge(&mut self, target: Block) -> BlockId {
        let function = self.function;
        if function.single_predecessor(target).is_some() && function.phis(target).next().is_none() {
            return self.add_successor(target);
        }
        self.edge_with(target, |_| Regs::new())
    }

    /// Adds a successor that runs what `prelude` selects and then jumps to `target`, with the exception that it gives.
    fn edge_with(&mut self, target: Block, prelude: impl FnOnce(&mut Self) -> Regs) -> BlockId {
        let outer = self.open_edge(target);
        let exception = prelude(self);
        self.jump(target, &exception);
        self.close_edge(outer)
    }

    /// Selects the whole function, or names the first thing in it that the selector has refused.
    fn select_function(&mut self) -> Result<(), String> {
        let function = self.function;
        for &block in self.dominators.reverse_postorder().iter().rev() {
            self.start_block(block);
            let mut next = function.last_inst(block);
            while let Some(inst) = next {
                next = function.previous(inst);
                let opcode = function[inst].opcode;
                if opcode == Opcode::Phi {
                    break;
                }
                let is_needed = self.is_used(inst) || has_effect(self, inst);
                if is_needed && !self.is_covered(inst) {
                    self.start_inst(inst);
                    match opcode {
                        Opcode::ExtractValue => extract_value(self, inst),
                        Opcode::InsertValue => insert_value(self, inst),
                        Opcode::LandingPad => {}
                        _ => self.select(inst),
                    }
                    self.finish_inst()?;
                }
                self.note_records(inst);
            }
            if block == function.entry() {
                self.start_entry();
                self.select_entry();
                self.finish_inst()?;
            }
            self.finish_block();
        }
        Ok(())
    }
}

fn has_effect<I>(builder: &Builder<'_, I>, inst: Inst) -> bool {
    let function = builder.function;
    match function[inst].opcode {
        Opcode::Load => !function.is_simple_access(inst),
        Opcode::Call => !function.is_removable(inst) || builder.is_strict,
        Opcode::Store | Opcode::Fence | Opcode::CmpXchg | Opcode::AtomicRmw | Opcode::VaArg => true,
        // These may raise an exception flag.
        Opcode::FAdd | Opcode::FSub | Opcode::FMul | Opcode::FDiv | Opcode::FCmp => builder.is_strict,
        Opcode::FpExt | Opcode::FpTrunc | Opcode::FpToSi | Opcode::SiToFp => builder.is_strict,
        opcode => opcode.is_terminator(),
    }
}

fn extract_value<'a>(selector: &mut impl Selector<'a>, inst: Inst) {
    let function = selector.function;
    let aggregate = function.operand(inst, 0);
    let first = parts::first_part(function.cx, function.type_of(aggregate), function.indices(inst));
    let count = part_count(function.cx, function[inst].ty);
    let regs = selector.regs(aggregate);
    selector.define(inst.into(), &regs[first..first + count]);
}

/// A chain of insertions is taken at once, so that building an aggregate takes linear time.
fn insert_value<'a>(selector: &mut impl Selector<'a>, inst: Inst) {
    let function = selector.function;
    let (cx, ty) = (function.cx, function[inst].ty);
    let mut regs = Regs::from_elem(VReg::INVALID, part_count(cx, ty));
    let mut link = inst;
    let base = loop {
        let first = parts::first_part(cx, ty, function.indices(link));
        for (slot, reg) in regs[first..].iter_mut().zip(selector.regs(function.operand(link, 1))) {
            if *slot == VReg::INVALID {
                *slot = reg;
            }
        }
        let base = function.operand(link, 0);
        match function.as_op(base, Opcode::InsertValue) {
            Some(earlier) if function.has_one_use(earlier) => link = earlier,
            _ => break base,
        }
    };
    if regs.contains(&VReg::INVALID) {
        for (slot, reg) in regs.iter_mut().zip(selector.regs(base)) {
            if *slot == VReg::INVALID {
                *slot = reg;
            }
        }
    }
    selector.define(inst.into(), &regs);
}
