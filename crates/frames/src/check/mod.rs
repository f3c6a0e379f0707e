//! The independent checker: symbolic dataflow over the original and the new code, side by side.
//!
//! It decodes the bytes that will be written, and reads their tables as an unwinder would. Instructions that only move
//! values are run on each side as they come. Every other instruction must be the same on both sides, in the same order,
//! and read the same values. Where the copy jumps into the original, the walk goes on through it with both sides in
//! step, until nothing differs any more: so the checker needs no liveness, and trusts none.
//!
//! It shares with the rewriter the instruction tables, the readers of ELF and unwind tables, and the contracts of calls and
//! exits. The [control flow](flow) and the choice of slots are checked, and nothing in `copy` is trusted. Nor is any jump
//! table, or a guess that a call does not return: where the [survey] cannot tell how the program goes on, nothing may differ.

mod compare;
mod facts;
mod flow;
mod survey;
#[cfg(all(test, target_os = "linux", target_arch = "x86_64"))]
mod tests;
mod wiring;

use iced_x86::{Instruction, Mnemonic};
use rustc_hash::FxHashMap;

use self::facts::Facts;
pub use self::survey::Survey;
pub use self::wiring::check_wiring;
use crate::Obstacle;
use crate::analysis::{Action, Flow, Node, NodeId};
use crate::copy::{Assembled, Subject};
use crate::unwind::{ExceptionTable, Fde, read_fdes};
use crate::x86::*;

type Checked<T = ()> = Result<T, &'static str>;

fn require(condition: bool, complaint: &'static str) -> Checked {
    if condition { Ok(()) } else { Err(complaint) }
}

/// Where both sides are about to do the same thing.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Point {
    /// By its index, an instruction that has an origin.
    Copy(usize),
    Original(NodeId),
}

struct Checker<'a> {
    subject: Subject<'a>,
    survey: &'a Survey<'a>,
    code: Vec<Instruction>,
    origins: &'a [Option<NodeId>],
    fde: Fde,
    table: Option<ExceptionTable>,
    facts: FxHashMap<Point, Facts>,
    work: std::collections::VecDeque<Point>,
    /// Of the instruction in hand, for the report.
    address: u64,
}

pub fn check(subject: Subject, survey: &Survey, copy: &Assembled) -> Result<(), Obstacle> {
    flow::check_flow(subject, survey)?;
    let at_start = |cause| Obstacle { cause, address: copy.placement.code };
    let mut checker = Checker::new(subject, survey, copy).map_err(at_start)?;
    checker.run().map_err(|cause| Obstacle { cause, address: checker.address })
}

impl<'a> Checker<'a> {
    fn new(subject: Subject<'a>, survey: &'a Survey<'a>, copy: &'a Assembled) -> Checked<Self> {
        let (address, placement) = (copy.placement.code, copy.placement);
        let code: Vec<_> = decode(&copy.code, address).collect();
        require(
            code.len() == copy.origins.len() && !code.iter().any(Instruction::is_invalid),
            "the code does not decode",
        )?;
        let fde = read_fdes(&copy.unwind_entry, placement.unwind_entry).ok().and_then(|mut fdes| fdes.pop());
        let fde = fde.filter(|fde| fde.range == (address..address + copy.code.len() as u64));
        let fde = fde.ok_or("the unwind entry does not cover the code")?;
        let table = fde.exception_table.map(|table| {
            require(table == placement.exception_table, "the exception table is elsewhere")?;
            ExceptionTable::read(&copy.exception_table, table, address).or(Err("the exception table cannot be read"))
        });
        let (facts, work) = Default::default();
        Ok(Self { subject, survey, code, origins: &copy.origins, fde, table: table.transpose()?, facts, work, address })
    }

    fn node(&self, id: NodeId) -> &'a Node {
        &self.subject.body.nodes[id]
    }

    fn is_patched(&self, address: u64) -> bool {
        (self.node(0).address()..self.subject.patch_end).contains(&address)
    }

    fn run(&mut self) -> Checked {
        let frame = &self.subject.body.frame;
        let facts = Facts::at_entry(frame.inherited(), frame.slots.len());
        self.advance(facts, 0, self.address)?;
        while let Some(point) = self.work.pop_front() {
            let facts = self.facts[&point].clone();
            match point {
                Point::Copy(index) => self.in_copy(facts, index)?,
                Point::Original(id) => self.in_original(facts, id)?,
            }
        }
        Ok(())
    }

    fn reach(&mut self, point: Point, facts: Facts) {
        let has_changed = match self.facts.get_mut(&point) {
            Some(known) => known.meet(&facts),
            None => self.facts.insert(point, facts).is_none(),
        };
        if has_changed && !self.work.contains(&point) {
            self.work.push_back(point);
        }
    }

    /// Runs the new side from `address` as far as it only moves values, and then the old from `id` to the same point.
    fn advance(&mut self, mut facts: Facts, id: NodeId, mut address: u64) -> Checked {
        let frame = &self.subject.body.frame;
        let mut highest_rsp = facts.new.rsp;
        for _ in 0..=self.code.len() {
            self.address = address;
            let Ok(index) = self.code.binary_search_by_key(&address, Instruction::ip) else {
                let is_patched = self.is_patched(address);
                let is_goal = |_, node: &Node| node.address() == address && (!is_patched || node.is_exit());
                let id = self.catch_up(&mut facts, id, is_goal)?;
                require(!is_patched || matches!(self.node(id).flow, Flow::TailCall(_)), "a jump to overwritten code")?;
                facts.require_safe(highest_rsp)?;
                require(facts.old == facts.new, "rsp or rbp is wrong on the way back to the original")?;
                self.reach(Point::Original(id), facts);
                return Ok(());
            };
            let instruction = &self.code[index];
            facts.require_true(frame, &self.fde.row_at(address).ok_or("an unwind row cannot be read")?)?;
            if let Some(origin) = self.origins[index] {
                self.catch_up(&mut facts, id, |id, _| id == origin)?;
                facts.require_safe(highest_rsp)?;
                self.reach(Point::Copy(index), facts);
                return Ok(());
            }
            if instruction.is_jmp_short_or_near() {
                address = instruction.near_branch64();
            } else {
                require(facts.move_new(frame, instruction), "an instruction that the original does not have")?;
                highest_rsp = highest_rsp.max(facts.new.rsp);
                address = instruction.next_ip();
            }
        }
        Err("a loop that does nothing")
    }

    fn catch_up(&self, facts: &mut Facts, mut id: NodeId, is_goal: impl Fn(NodeId, &Node) -> bool) -> Checked<NodeId> {
        for _ in &self.subject.body.nodes {
            let node = self.node(id);
            id = match node.flow {
                _ if is_goal(id, node) => return Ok(id),
                Flow::Jump(next) => next,
                Flow::Next(next) if facts.move_old(&self.subject.body.frame, &node.instruction) => next,
                _ => break,
            };
        }
        Err("an instruction of the original is left out")
    }

    fn in_copy(&mut self, mut facts: Facts, index: usize) -> Checked {
        let (new, id) = (self.code[index], self.origins[index].ok_or("an instruction with no origin")?);
        let node = self.node(id);
        self.address = new.ip();
        let is_negated =
            matches!(node.flow, Flow::Branch { .. }) && new.condition_code() != node.instruction.condition_code();
        self.execute(&mut facts, id, &new, is_negated)?;
        match node.flow {
            Flow::Next(next) => self.advance(facts, next, new.next_ip()),
            Flow::Branch { taken, fallen } => {
                let (taken, fallen) = if is_negated { (fallen, taken) } else { (taken, fallen) };
                self.advance(facts.clone(), taken, new.near_branch64())?;
                self.advance(facts, fallen, new.next_ip())
            }
            Flow::Call { next: Some(next), landing_pad, .. } => {
                require(!self.survey.sees_its_caller(&new), "a call that may return twice")?;
                let pad = self.landing_pad(node, &new)?;
                require(pad.is_some() == landing_pad.is_some(), "a landing pad is missing or added")?;
                if let Some((old, new)) = landing_pad.zip(pad) {
                    require(self.fde.range.contains(&new), "a landing pad outside the copy")?;
                    self.advance(facts.clone(), old, new)?;
                }
                self.advance(facts, next, new.next_ip())
            }
            Flow::Return | Flow::Indirect { .. } => self.go_on(facts, node),
            _ => Err("an instruction that cannot be copied"),
        }
    }

    /// Where an exception from the new call lands, given that it is treated as one from the old.
    fn landing_pad(&self, old: &Node, new: &Instruction) -> Checked<Option<u64>> {
        let original = self.subject.part();
        require(
            original.fde.range.contains(&old.address()) && old.row.pushed_arguments == 0,
            "a call that cannot be copied",
        )?;
        let (old_table, new_table) = match (original.exception_table(), &self.table) {
            (None, None) => return Ok(None),
            (Some(old), Some(new))
                if old.handlers.begins_with(&new.handlers) && original.fde.personality == self.fde.personality =>
            {
                (old, new)
            }
            _ => return Err("the exception tables differ"),
        };
        let (old_site, new_site) =
            (old_table.site_at(old.instruction.next_ip() - 1), new_table.site_at(new.next_ip() - 1));
        require(
            old_site.map(|site| site.action) == new_site.map(|site| site.action),
            "a call catches other exceptions",
        )?;
        Ok(new_site.and_then(|site| site.landing_pad))
    }

    fn in_original(&mut self, mut facts: Facts, id: NodeId) -> Checked {
        let (node, frame) = (self.node(id), &self.subject.body.frame);
        self.address = node.address();
        if facts.is_identity() {
            return Ok(());
        }
        let is_patched = self.is_patched(node.address());
        require(!is_patched || matches!(node.flow, Flow::TailCall(_)), "the original runs into overwritten code")?;
        require(
            node.is_exit() || facts.are_same(frame.saves(&node.row)),
            "an unwind row of the original is no longer true",
        )?;
        let is_move = !matches!(frame.action(&node.instruction, &node.effects, facts.old), Action::Compute);
        if is_move && matches!(node.flow, Flow::Next(_)) {
            facts.move_both(frame, &node.instruction);
        } else {
            self.execute(&mut facts, id, &node.instruction, false)?;
            facts.new = facts.old;
        }
        self.go_on(facts, node)
    }

    fn go_on(&mut self, facts: Facts, node: &Node) -> Checked {
        for next in node.successors() {
            let mut facts = facts.clone();
            if matches!(node.flow, Flow::Call { landing_pad, .. } if landing_pad == Some(next)) {
                facts.old = facts.old.at_landing_pad(node.row.pushed_arguments);
                facts.new = facts.old;
            }
            self.reach(Point::Original(next), facts);
        }
        Ok(())
    }

    /// Runs on both sides an instruction that does more than move a value.
    fn execute(&self, facts: &mut Facts, id: NodeId, new: &Instruction, is_negated: bool) -> Checked {
        let (node, frame) = (self.node(id), &self.subject.body.frame);
        let contract = self.subject.needs.contracts[id];
        let effects = Effects::of(&node.instruction);
        let mut results = compare::operands(facts, &node.instruction, new, is_negated)?;
        let for_caller = if node.is_exit() { contract.keeps } else { Places::NONE };
        require(facts.are_same(contract.reads | for_caller), "a register is wrong at a call or an exit")?;
        let is_open = match node.flow {
            Flow::Indirect { .. } => true,
            Flow::Call { next: None, .. } => self.survey.may_return(&node.instruction),
            Flow::Trap => !is_trap(&node.instruction),
            _ => false,
        };
        require(
            !is_open || facts.old == facts.new && facts.are_same(frame.everything(facts.old)),
            "something differs where the program may go on unseen",
        )?;
        let is_call = node.instruction.mnemonic() == Mnemonic::Call;
        let shows_rsp =
            node.instruction.is_stack_instruction() || matches!(node.flow, Flow::Indirect { .. }) || node.is_exit();
        require(!shows_rsp || facts.old.rsp == facts.new.rsp, "rsp is wrong")?;
        if node.is_exit() {
            require(
                facts.new.rsp == Some(0) && facts.are_same(CALLEE_SAVED),
                "a saved register or rsp is wrong at an exit",
            )?;
            require(node.tail_callee().is_none() || facts.are_same(frame.red_zone), "a slot is wrong at a tail call")?;
        }
        let mut slots_written = facts.touch_frame(frame, &node.instruction, &effects)?;
        if is_call {
            let arguments = frame.stack_arguments(&node.row, facts.old);
            require(facts.are_same(arguments), "an argument on the stack is wrong")?;
            require(facts.old.rbp.is_none() || facts.old.rbp == facts.new.rbp, "the frame pointer is wrong at a call")?;
            slots_written = arguments - facts.undefined();
            let kept: Places = contract.keeps.iter().filter(|&register| facts.is_same(register, register)).collect();
            facts.clobber(SCRATCH | frame.slots_below(facts.old.rsp.unwrap_or(i32::MIN)));
            facts.estrange(contract.keeps - kept);
            results.extend((contract.defines | kept).iter().map(|register| (register, register)));
        }
        results.extend(slots_written.iter().map(|slot| (slot, slot)));
        facts.define(&results);
        facts.pass(frame, &node.instruction, &effects, new)
    }
}
