//! The checker's own reading of the original's control flow, from its bytes and tables.
//!
//! The symbolic walk follows the analysis's graph, so each node of that is first held against what is decoded here: the
//! instruction, its unwind row, and every address to which it can lead.

use std::collections::BTreeSet;

use iced_x86::{Code, FlowControl, Instruction, Mnemonic, OpKind, Register};

use super::{Checked, require};
use crate::Obstacle;
use crate::analysis::{Flow, Node, NodeId, Part};
use crate::copy::Subject;
use crate::elf::Binary;
use crate::unwind::{ExceptionTable, Row};
use crate::x86::decode;

struct Reading<'a> {
    binary: &'a Binary<'a>,
    nodes: &'a [Node],
    parts: Vec<&'a Part<'a>>,
    /// By address.
    code: Vec<Instruction>,
    /// The instructions that tables and data lead to, but for the entry.
    labels: BTreeSet<u64>,
}

/// `pointers` are the sorted addresses that the program's data holds.
pub fn check_flow(subject: Subject, pointers: &[u64]) -> Result<(), Obstacle> {
    let (binary, nodes) = (subject.program.code.binary, &subject.body.nodes[..]);
    let parts: Vec<_> = subject.program.parts_of(subject.function).collect();
    let mut code = Vec::new();
    for range in parts.iter().map(|part| &part.fde.range) {
        code.extend(decode(&binary.bytes_from(range.start)[..(range.end - range.start) as usize], range.start));
    }
    code.sort_by_key(Instruction::ip);
    let mut reading = Reading { binary, nodes, parts, code, labels: BTreeSet::new() };
    if reading.code.iter().any(Instruction::is_jmp_near_indirect) {
        reading.find_labels(pointers);
    }
    let at = |address: u64| move |cause| Obstacle { cause, address };
    let entry = reading.entry();
    require(nodes[0].address() == entry && !is_outside(&nodes[0]), "the graph starts elsewhere").map_err(at(entry))?;
    nodes.iter().try_for_each(|node| reading.check(node).map_err(at(node.address())))
}

/// Whether it stands for where a jump leaves the function, and not for an instruction.
fn is_outside(node: &Node) -> bool {
    node.instruction.len() == 0
}

impl Reading<'_> {
    fn entry(&self) -> u64 {
        self.parts[0].fde.range.start
    }

    fn instruction_at(&self, address: u64) -> Option<&Instruction> {
        self.code.binary_search_by_key(&address, Instruction::ip).ok().map(|index| &self.code[index])
    }

    fn part_at(&self, address: u64) -> Option<&Part<'_>> {
        self.parts.iter().copied().find(|part| part.fde.range.contains(&address))
    }

    fn is_end(&self, address: u64) -> bool {
        self.parts.iter().any(|part| part.fde.range.end == address)
    }

    /// Any data whose address the function takes may be a table of distances. It ends at the next such address, or with
    /// the first entry that leads out of the function.
    fn find_labels(&mut self, pointers: &[u64]) {
        let mut bases = BTreeSet::new();
        for instruction in &self.code {
            if instruction.mnemonic() == Mnemonic::Lea && instruction.memory_base() == Register::RIP {
                bases.insert(instruction.memory_displacement64());
            } else if instruction.mnemonic() == Mnemonic::Mov
                && !self.binary.is_position_independent()
                && matches!(instruction.op1_kind(), OpKind::Immediate32 | OpKind::Immediate32to64 | OpKind::Immediate64)
            {
                bases.insert(instruction.immediate(1));
            }
        }
        let mut targets = Vec::new();
        for &base in bases.iter().filter(|&&base| self.part_at(base).is_none()) {
            let room = bases.range(base..).nth(1).map_or(u64::MAX, |next| (next - base) / 4);
            for &word in self.binary.bytes_from(base).as_chunks().0.iter().take(room as usize) {
                let target = base.wrapping_add_signed(i32::from_le_bytes(word).into());
                if self.instruction_at(target).is_none() && !self.is_end(target) {
                    break;
                }
                targets.push(target);
            }
        }
        for part in &self.parts {
            let first = pointers.partition_point(|&address| address < part.fde.range.start);
            targets.extend(pointers[first..].iter().take_while(|&&address| address < part.fde.range.end));
        }
        targets.retain(|&target| target != self.entry() && self.instruction_at(target).is_some());
        self.labels = targets.into_iter().collect();
    }

    fn row_at(&self, address: u64) -> Option<Row> {
        self.part_at(address)?.fde.row_at(address)
    }

    fn landing_pad(&self, call: &Instruction) -> Checked<Option<u64>> {
        let fde = &self.part_at(call.ip()).ok_or("a call outside the function")?.fde;
        let Some(address) = fde.exception_table else { return Ok(None) };
        let table = ExceptionTable::read(self.binary.bytes_from(address), address, fde.range.start);
        Ok(table
            .or(Err("the exception table cannot be read"))?
            .site_at(call.next_ip() - 1)
            .and_then(|site| site.landing_pad))
    }

    fn check(&self, node: &Node) -> Checked {
        let address = node.address();
        if is_outside(node) {
            let has_left = address == self.entry() || self.part_at(address).is_none();
            let is_right =
                matches!(node.flow, Flow::TailCall(_)) || matches!(node.flow, Flow::Trap) && self.is_end(address);
            return require(has_left && is_right, "a jump within the function is taken to leave it");
        }
        let instruction = self.instruction_at(address).ok_or("the graph has an instruction that the code lacks")?;
        require(instruction.eq_all_bits(&node.instruction), "the graph has another instruction than the code")?;
        require(self.row_at(address) == Some(node.row), "the graph has another unwind row than the table")?;
        let (next, target) = (instruction.next_ip(), instruction.near_branch_target());
        let leads = |id: NodeId, address: u64| self.nodes[id].address() == address;
        let is_call = instruction.is_call_near() || instruction.is_call_near_indirect();
        let is_right = match (&node.flow, instruction.flow_control()) {
            (&Flow::Call { next: back, landing_pad, .. }, _) if is_call => {
                back.is_none_or(|back| leads(back, next))
                    && landing_pad.map(|pad| self.nodes[pad].address()) == self.landing_pad(instruction)?
            }
            (&Flow::Next(id), FlowControl::Next | FlowControl::Interrupt) => leads(id, next),
            (&Flow::Next(id), _) if instruction.mnemonic() == Mnemonic::Syscall => leads(id, next),
            (&Flow::Jump(id), FlowControl::UnconditionalBranch) => leads(id, target),
            (&Flow::Branch { taken, fallen }, FlowControl::ConditionalBranch) => {
                leads(taken, target) && leads(fallen, next)
            }
            (Flow::Indirect { targets, tail_call }, FlowControl::IndirectBranch) => {
                return self.check_indirect(node, targets, tail_call.is_some());
            }
            (Flow::Return, _) => instruction.code() == Code::Retnq,
            (Flow::Trap, FlowControl::Exception) => true,
            (Flow::Trap, FlowControl::Interrupt) => self.is_end(next),
            (Flow::Trap, _) => instruction.mnemonic() == Mnemonic::Hlt,
            _ => false,
        };
        require(is_right, "the graph has other edges than the code")
    }

    /// A jump can lead to any label that has its frame, and without a frame to any function.
    fn check_indirect(&self, jump: &Node, targets: &[NodeId], may_leave: bool) -> Checked {
        let has_no_frame = jump.row.anchor == Row::ENTRY.anchor;
        require(may_leave || !has_no_frame, "the graph lacks a tail call")?;
        if has_no_frame && jump.instruction.is_ip_rel_memory_operand() {
            return Ok(());
        }
        let known: BTreeSet<u64> = targets.iter().map(|&target| self.nodes[target].address()).collect();
        let has_its_frame = |label: &&u64| self.row_at(**label).is_none_or(|row| row.anchor == jump.row.anchor);
        let is_complete = self.labels.iter().filter(has_its_frame).all(|label| known.contains(label));
        require(is_complete, "the graph lacks a target of an indirect jump")
    }
}
