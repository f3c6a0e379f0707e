//! `early-cse`: one walk of the dominator tree that simplifies, and reuses what has already been computed or loaded.
//!
//! Memory has a *generation*, which changes at each write and each join. What was read in one generation holds for
//! all of it. With `<memssa>`, MemorySSA may show that it holds for longer.

mod memory;
mod scoped;

use sloyd_analysis::{Effects, Expression, Inspect};
use sloyd_ir::{AttrKind, Block, Const, Editor, Inst, Intrinsic, Opcode, Value};

use crate::options::{CHANGES_ONLY, Made, check_options};
use crate::simplifying::Simplifying;
use crate::{Analyses, FunctionPass, Report, Settings};
use memory::Memory;
use scoped::Scoped;

struct EarlyCse<'a> {
    settings: &'a Settings,
    changes_only: bool,
    /// With the generation in which each was computed.
    values: Scoped<Expression, (Value, u32)>,
    memory: Memory,
    reused: usize,
}

pub fn make<'a>(options: &[String], settings: &'a Settings) -> Made<'a> {
    check_options(options, |option| matches!(option, "memssa" | CHANGES_ONLY))?;
    let has = |name| options.iter().any(|option| option == name);
    let changes_only = has(CHANGES_ONLY);
    let memory = Memory::new(has("memssa"));
    Ok(Box::new(EarlyCse { settings, changes_only, values: Scoped::default(), memory, reused: 0 }))
}

impl FunctionPass for EarlyCse<'_> {
    fn reads_journal(&self) -> bool {
        self.changes_only
    }

    fn run(&mut self, editor: &mut Editor<'_>, analyses: &mut Analyses, report: &mut Report) {
        let dominators = analyses.dominators(editor);
        self.memory.start_function();
        let mut simplifying = Simplifying::new(editor, self.settings, self.changes_only);
        // For each block from the root down to the current one, the state at its end.
        let mut path = vec![(self.values.mark(), self.memory.mark())];
        for &block in dominators.subtree(editor.entry()) {
            path.truncate(dominators.depth(block) as usize + 1);
            let (values, memory) = path[path.len() - 1];
            self.values.rewind(values);
            self.memory.rewind(memory);
            self.enter(editor, analyses, block);
            let mut next = editor.first_inst(block);
            while let Some(inst) = next {
                next = editor.next(inst);
                if !editor.is_unused(inst)
                    && let Some(value) = simplifying.simplified(editor, analyses, inst)
                {
                    editor.replace_uses(inst, value);
                }
                self.visit(editor, analyses, inst);
            }
            path.push((self.values.mark(), self.memory.mark()));
        }
        self.values.rewind(path[0].0);
        self.memory.rewind(path[0].1);
        report.count("early-cse", "instructions replaced or removed", std::mem::take(&mut self.reused));
    }
}

impl EarlyCse<'_> {
    fn enter(&mut self, editor: &mut Editor<'_>, analyses: &Analyses, block: Block) {
        let Some(from) = editor.single_predecessor(block) else { return self.memory.forget() };
        let branch =
            editor.terminator(from).and_then(|branch| editor.function().operands_of(branch.into(), Opcode::Br));
        let Some([condition, if_true, _]) = branch else { return };
        let outcome = if_true == block;
        let dominators = analyses.dominators(editor);
        let mut pending = vec![condition];
        while let Some(condition) = pending.pop() {
            let Some(key) = condition.as_inst().and_then(|test| self.pure_key(editor, test)) else { continue };
            let known = Value::from(Const::bool(outcome));
            if self.values.get(&key).is_some_and(|(value, _)| value == known) {
                continue;
            }
            self.values.set(key, (known, 0));
            editor.replace_uses_if(condition, known, |body, slot| {
                let user = body.user(slot);
                let is_on_edge = body[user].opcode == Opcode::Phi && body.block_of(user) == block;
                is_on_edge || dominators.dominates(block, body.use_block(slot))
            });
            let parts = editor.function().as_logical(condition).filter(|&(join, ..)| (join == Opcode::And) == outcome);
            pending.extend(parts.into_iter().flat_map(|(_, a, b)| [a, b]));
        }
    }

    fn pure_key(&self, editor: &Editor<'_>, inst: Inst) -> Option<Expression> {
        let function = editor.function();
        let is_pure = !function.may_read_memory(inst) && !function.may_write_memory(inst);
        let found = Expression::of(function, inst)?;
        if is_pure || sloyd_analysis::is_free_of_environment(function, inst) { Some(found) } else { None }
    }

    fn visit(&mut self, editor: &mut Editor<'_>, analyses: &Analyses, inst: Inst) {
        let function = editor.function();
        if function.is_unused(inst) && function.is_removable(inst) {
            self.reused += 1;
            return sloyd_transform::erase_salvaging(editor, inst);
        }
        if function.intrinsic(inst) == Some(Intrinsic::Assume) {
            let key = function.operand(inst, 0).as_inst().and_then(|test| self.pure_key(editor, test));
            if let Some(key) = key {
                self.values.set(key, (Const::TRUE.into(), 0));
            }
            return;
        }
        let is_free = function[inst].opcode == Opcode::Call && sloyd_analysis::is_free_of_environment(function, inst);
        let key = if is_free || !function.may_write_memory(inst) { Expression::of(function, inst) } else { None };
        let Some(key) = key else {
            self.reused += self.memory.visit(editor, analyses, inst);
            return;
        };
        let reads = !is_free && function.may_read_memory(inst);
        let is_convergent = function.call(inst).is_some_and(|call| call.has_attr(AttrKind::Convergent));
        let is_usable = |&(earlier, generation): &(Value, u32)| match earlier.as_inst() {
            Some(earlier) => {
                (!reads || self.memory.is_unchanged_since(function, analyses, earlier, generation, inst))
                    && (!is_convergent || function.block_of(earlier) == function.block_of(inst))
                    && sloyd_transform::may_replace_call(function, earlier, inst)
            }
            None => !is_convergent,
        };
        match self.values.get(&key).filter(is_usable) {
            Some((earlier, _)) => {
                if let Some(earlier) = earlier.as_inst() {
                    sloyd_transform::merge_expressions(editor, earlier, inst);
                }
                editor.replace(inst, earlier);
                self.reused += 1;
            }
            None => {
                self.values.set(key, (inst.into(), self.memory.generation()));
                if !is_free {
                    self.memory.visit(editor, analyses, inst);
                }
            }
        }
    }
}
