//! `licm`: what a loop computes the same each time round is computed before it, what only its exits need is computed
//! there, and a place in memory that it alone uses is kept in a register.

mod promote;

use rustc_hash::FxHashSet;
use sloyd_analysis::{Aliases, Effects, Loop, Loops};
use sloyd_ir::{AttrKind, Block, DomTree, Editor, Function, Inst, Md, MdKind, Opcode, Position, Value};

use crate::edit::{Insts, end_of, may_speculate, middle, speculate};
use crate::mem2reg::Mem2Reg;
use crate::table::Made;
use crate::{Analyses, FunctionPass, Report, Settings};

/// With more instructions than this that touch memory, a loop is taken to touch all of it.
const MAX_ACCESSES: usize = 250;

pub(crate) struct Licm<'a> {
    settings: &'a Settings,
    speculates: bool,
    promotion: Mem2Reg,
}

pub(crate) fn make<'a>(options: &[String], settings: &'a Settings) -> Made<'a> {
    crate::table::check_options(options, |option| matches!(option, "allowspeculation" | "no-allowspeculation"))?;
    let speculates = options.last().is_none_or(|option| option == "allowspeculation");
    Ok(Box::new(Licm { settings, speculates, promotion: Mem2Reg::default() }))
}

impl FunctionPass for Licm<'_> {
    fn run(&mut self, editor: &mut Editor<'_>, analyses: &mut Analyses, report: &mut Report) {
        if !super::prepare(editor, analyses, self.settings, report) {
            return;
        }
        let (dominators, loops, mut slots) = (analyses.dominators(editor), analyses.loops(editor), Vec::new());
        for of in loops.inner_first() {
            let is_wanted = !super::has_hint(editor.function(), loops, of, "llvm.licm.disable");
            let Some(preheader) = loops.preheader(editor, of).filter(|_| is_wanted) else { continue };
            let mut scope = Scope::new(editor.function(), dominators, loops, of, preheader);
            report.count("licm", "instructions sunk", scope.sink(editor));
            report.count("licm", "instructions hoisted", scope.hoist(editor, self.speculates));
            scope.promote(editor, &mut slots);
        }
        report.count("licm", "places kept in registers", slots.len());
        if !slots.is_empty() {
            self.promotion.promote(editor, analyses, slots.into_iter());
            super::CloseLoops.run(editor, analyses, report);
        }
    }
}

/// One loop, and what it does to memory.
struct Scope<'r> {
    dominators: &'r DomTree,
    loops: &'r Loops,
    of: Loop,
    preheader: Block,
    exits: Vec<(Block, Block)>,
    accesses: Vec<Inst>,
    writers: Vec<Inst>,
    /// Whether each time round is bound to come to an exit or back to the header.
    always_goes_on: bool,
    may_throw: bool,
}

impl<'r> Scope<'r> {
    fn new(function: Function<'_>, dominators: &'r DomTree, loops: &'r Loops, of: Loop, preheader: Block) -> Self {
        let (exits, accesses, writers) = (loops.exits(&function, of).collect(), Vec::new(), Vec::new());
        // The blocks are in reverse postorder, so an edge to an earlier one closes a cycle, which need not be a loop.
        let mut earlier = FxHashSet::default();
        let has_inner_cycle = loops.blocks(of)[1..].iter().any(|&block| {
            earlier.insert(block);
            function.successors(block).any(|target| earlier.contains(&target))
        });
        let always_goes_on = !has_inner_cycle || function.has_attr(AttrKind::WillReturn);
        let mut scope =
            Self { dominators, loops, of, preheader, exits, accesses, writers, always_goes_on, may_throw: false };
        for inst in loops.blocks(of).iter().flat_map(|&block| function.insts(block)) {
            let writes = function.may_write_memory(inst);
            scope.writers.extend(writes.then_some(inst));
            scope.accesses.extend((writes || function.may_read_memory(inst)).then_some(inst));
            scope.always_goes_on &= function.always_continues(inst);
            scope.may_throw |= function.may_throw(inst);
        }
        scope
    }

    fn is_invariant(&self, function: Function<'_>, value: Value) -> bool {
        self.loops.is_invariant(&function, self.of, value)
    }

    /// Whether an instruction of the loop reads the same wherever in it it stands.
    fn reads_the_same(&self, function: Function<'_>, inst: Inst) -> bool {
        let is_constant = || function.place(inst).is_some_and(|place| function.is_unchanging(place));
        let is_spared = |&writer: &Inst| function.is_erased(writer) || !function.may_change_result(writer, inst);
        !function.may_read_memory(inst)
            || is_constant()
            || self.writers.len() <= MAX_ACCESSES && self.writers.iter().all(is_spared)
    }

    /// Memory that never changes can still be freed.
    fn may_free(&self, function: Function<'_>) -> bool {
        self.writers.iter().any(|&writer| !function.is_erased(writer) && !function.is_simple_access(writer))
    }

    /// Whether an instruction runs whenever the loop is entered.
    fn is_bound_to_run(&self, function: Function<'_>, inst: Inst) -> bool {
        let (block, header) = (function.block_of(inst), self.loops.header(self.of));
        if block == header {
            return function
                .insts(block)
                .take_while(|&earlier| earlier != inst)
                .all(|earlier| function.always_continues(earlier));
        }
        let latches = function.predecessors(header).filter(|&from| from != self.preheader);
        self.always_goes_on
            && self.exits.iter().map(|&(from, _)| from).chain(latches).all(|end| self.dominators.dominates(block, end))
    }

    /// Those of inner loops have had their turn.
    fn own_blocks(&self) -> impl DoubleEndedIterator<Item = Block> + use<'r> {
        let (loops, of) = (self.loops, self.of);
        loops.blocks(of).iter().copied().filter(move |&block| loops.innermost(block) == Some(of))
    }

    fn hoist(&self, editor: &mut Editor<'_>, speculates: bool) -> usize {
        let (end, mut hoisted) = (end_of(editor, self.preheader), 0);
        for block in self.own_blocks() {
            let mut next = editor.first_non_phi(block);
            while let Some(inst) = next {
                next = editor.next(inst);
                let function = editor.function();
                let is_free = |&operand: &Value| {
                    self.is_invariant(function, operand)
                        && (operand.as_meta().is_none() || function.operand_md(operand).is_some())
                };
                if !function.operands(inst).iter().all(is_free) || !function.may_move(inst) {
                    continue;
                }
                let is_bound = self.is_bound_to_run(function, inst);
                if !(is_bound || speculates && may_speculate(function, inst)) || !self.reads_the_same(function, inst) {
                    continue;
                }
                if is_bound {
                    editor.move_inst(inst, Position::Before(end));
                    editor.set_location(inst, crate::edit::without_line(editor.cx, editor.location(inst)));
                } else {
                    speculate(editor, inst, end);
                }
                hoisted += 1;
            }
        }
        hoisted
    }

    /// An instruction whose only users are the phis by which it leaves the loop is computed in their place.
    fn sink(&self, editor: &mut Editor<'_>) -> usize {
        let mut sunk = 0;
        for block in self.own_blocks().rev() {
            for inst in middle(editor, block).collect::<Insts>().into_iter().rev() {
                let function = editor.function();
                let is_exit = |user: Inst| {
                    function[user].opcode == Opcode::Phi
                        && !self.loops.contains(self.of, function.block_of(user))
                        && function
                            .incoming(user)
                            .all(|(value, from)| value == inst && self.loops.contains(self.of, from))
                        && function.first_insertion_point(function.block_of(user)).is_some()
                };
                let is_plain = |&operand: &Value| {
                    operand.as_meta().is_none() && !function.cx.is_token_like(function.type_of(operand))
                };
                if !function.users(inst).all(is_exit)
                    || !function.may_move(inst)
                    || function[inst].opcode == Opcode::Freeze && function.uses(inst).nth(1).is_some()
                    || !function.operands(inst).iter().all(is_plain)
                    || !self.reads_the_same(function, inst)
                    || function.attachment(inst, MdKind::INVARIANT_LOAD).is_some() && self.may_free(function)
                {
                    continue;
                }
                while let Some(phi) = editor.uses(inst).next().map(|slot| editor.user(slot)) {
                    let copy = self.copy_to_exit(editor, inst, editor.block_of(phi));
                    editor.replace(phi, copy);
                }
                sloyd_combine::erase_salvaging(editor, inst);
                sunk += 1;
            }
        }
        sunk
    }

    fn copy_to_exit(&self, editor: &mut Editor<'_>, inst: Inst, exit: Block) -> Inst {
        let copy = editor.duplicate(inst, Position::Before(editor.first_insertion_point(exit).expect("it has room")));
        editor.set_name_after(copy, inst, ".le");
        for index in 0..editor.operands(copy).len() {
            let operand = editor.operand(copy, index);
            if !self.is_invariant(editor.function(), operand) {
                let incoming: Vec<_> = editor.predecessors(exit).map(|from| (operand, from)).collect();
                editor.build_at(Position::Start(exit), Md::NULL);
                let phi = editor.phi(editor.type_of(operand), &incoming);
                editor.set_name_after(phi, operand, ".lcssa");
                editor.set_operand(copy, index, phi);
            }
        }
        copy
    }
}
