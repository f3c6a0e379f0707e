//! The checker's own reading of the original's control flow, from its bytes and tables.
//!
//! The symbolic walk follows the analysis's graph, so each node of that is first held against what is decoded here: the
//! instruction, its unwind row, its callee, and every address to which it leads directly.
//!
//! A copy is entered only at its start, and never again once it is left. So it does not matter to this check how parts are
//! grouped into functions, or where else the original is entered, as long as that is not in the patch.

use iced_x86::{Code, FlowControl, Instruction, Mnemonic};

use super::survey::Destination;
use super::{Checked, Survey, require};
use crate::Obstacle;
use crate::analysis::{Callee, Flow, Function, Node, NodeId, Part, imported};
use crate::copy::Subject;
use crate::unwind::{ExceptionTable, Row};
use crate::x86::{decode, is_jump_to_register};

struct Reading<'a> {
    survey: &'a Survey<'a>,
    functions: &'a [Function],
    nodes: &'a [Node],
    parts: Vec<&'a Part<'a>>,
    /// For each part.
    tables: Vec<Option<gimli::Result<ExceptionTable>>>,
    /// By address.
    code: Vec<Instruction>,
}

pub fn check_flow(subject: Subject, survey: &Survey) -> Result<(), Obstacle> {
    let (binary, nodes) = (subject.program.code.binary, &subject.body.nodes[..]);
    let parts: Vec<_> = subject.program.parts_of(subject.function).collect();
    let (mut code, mut tables) = (Vec::new(), Vec::new());
    for Part { fde, .. } in &parts {
        let start = fde.range.start;
        code.extend(decode(&binary.bytes_from(start)[..(fde.range.end - start) as usize], start));
        tables.push(fde.exception_table.map(|table| ExceptionTable::read(binary.bytes_from(table), table, start)));
    }
    code.sort_by_key(Instruction::ip);
    let reading = Reading { survey, functions: &subject.program.functions, nodes, parts, tables, code };
    let at = |address: u64| move |cause| Obstacle { cause, address };
    let entry = reading.entry();
    let starts_right = nodes[0].address() == entry && !nodes[0].is_outside && nodes[0].row == Row::ENTRY;
    require(starts_right, "the graph starts elsewhere").map_err(at(entry))?;
    nodes.iter().try_for_each(|node| reading.check(node).map_err(at(node.address())))?;
    reading.check_patch(subject.patch_end)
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

    fn row_at(&self, address: u64) -> Option<Row> {
        self.part_at(address)?.fde.row_at(address)
    }

    fn landing_pad(&self, call: &Instruction) -> Checked<Option<u64>> {
        let part = self.parts.iter().position(|part| part.fde.range.contains(&call.ip()));
        let Some(table) = &self.tables[part.ok_or("a call outside the function")?] else { return Ok(None) };
        let table = table.as_ref().or(Err("the exception table cannot be read"))?;
        Ok(table.site_at(call.next_ip() - 1).and_then(|site| site.landing_pad))
    }

    /// Nothing may lead into the bytes that the jump to the copy replaces. A computed jump may lead to any instruction
    /// that has its frame.
    fn check_patch(&self, end: u64) -> Result<(), Obstacle> {
        let refuse = |address| Obstacle::at(address, "something leads into the jump at an entry");
        if let Some(address) = self.survey.way_into(self.entry() + 1..end) {
            return refuse(address);
        }
        let anchor = |instruction: &Instruction| self.row_at(instruction.ip()).map(|row| row.anchor);
        let mut patch = self.code.iter().filter(|each| (self.entry()..end).contains(&each.ip())).peekable();
        patch.next_if(|first| first.mnemonic() == Mnemonic::Endbr64);
        for overwritten in patch.skip(1) {
            if self.code.iter().any(|jump| is_jump_to_register(jump) && anchor(jump) == anchor(overwritten)) {
                return refuse(overwritten.ip());
            }
        }
        Ok(())
    }

    /// The contract of a call is that of its callee. One that is unknown promises nothing.
    fn check_callee(&self, callee: Callee, destination: Destination) -> Checked {
        let is_right = match (callee, destination) {
            (Callee::Unknown, _) | (Callee::Standard, Destination::Pointer) => true,
            (Callee::Local(index), Destination::Address(address)) => self.functions[index].entry == address,
            (Callee::Standard, Destination::Import(name)) => imported(name).0 == Callee::Standard,
            _ => false,
        };
        require(is_right, "the graph has another callee than the code")
    }

    fn check(&self, node: &Node) -> Checked {
        let address = node.address();
        if node.is_outside {
            let has_left = address == self.entry() || self.part_at(address).is_none();
            require(has_left && node.is_nop(), "a jump within the function is taken to leave it")?;
            return match node.flow {
                Flow::TailCall(callee) => self.check_callee(callee, self.survey.destination_at(address)),
                _ => require(matches!(node.flow, Flow::Trap), "the graph has other edges than the code"),
            };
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
            // The walk does not rely on its targets.
            (Flow::Indirect { tail_call, .. }, FlowControl::IndirectBranch) => {
                tail_call.is_some() || !node.row.is_frameless()
            }
            (Flow::Return, _) => instruction.code() == Code::Retnq,
            (Flow::Trap, FlowControl::Exception) => true,
            (Flow::Trap, FlowControl::Interrupt) => self.is_end(next),
            (Flow::Trap, _) => instruction.mnemonic() == Mnemonic::Hlt,
            _ => false,
        };
        require(is_right, "the graph has other edges than the code")?;
        node.callee().map_or(Ok(()), |callee| self.check_callee(callee, self.survey.destination(instruction)))
    }
}
