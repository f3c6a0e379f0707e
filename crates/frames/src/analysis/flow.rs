//! The control-flow graph, with one node for each instruction.

use iced_x86::{FlowControl, Instruction, Mnemonic};
use rustc_hash::FxHashMap;

use super::callees::Callees;
use super::{Action, Code, Part};
use crate::Obstacle;
use crate::unwind::Row;
use crate::x86::{Effects, Pointers, RSP, is_nop, is_trap};

pub type NodeId = usize;

pub struct Node {
    pub instruction: Instruction,
    pub effects: Effects,
    pub row: Row,
    pub flow: Flow,
    /// It is no instruction, but stands for where control leaves the function's code.
    pub is_outside: bool,
    /// Control may go on where `flow` does not say, so everything is live here. No jump table is known to be complete,
    /// and a call that seems not to return may do so all the same.
    pub is_open: bool,
    // The frame's analysis fills in the rest.
    pub is_reached: bool,
    pub can_return: bool,
    pub pointers: Pointers,
    pub action: Action,
}

#[derive(Clone, Debug)]
pub enum Flow {
    Next(NodeId),
    Jump(NodeId),
    Branch {
        taken: NodeId,
        fallen: NodeId,
    },
    Call {
        callee: Callee,
        next: Option<NodeId>,
        landing_pad: Option<NodeId>,
    },
    /// To any of `targets`, or to another function if the frame is gone.
    Indirect {
        targets: Box<[NodeId]>,
        tail_call: Option<Callee>,
    },
    Return,
    /// Not an instruction of this function, but the entry that a tail call jumps to.
    TailCall(Callee),
    Trap,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Callee {
    Local(usize),
    /// Imported, or reached through a pointer: it follows the System V convention.
    Standard,
    /// It may read or keep any register.
    Unknown,
}

impl Node {
    fn new(instruction: Instruction, row: Row, flow: Flow) -> Self {
        let (effects, pointers) = (Effects::of(&instruction), Pointers::ENTRY);
        Self {
            instruction,
            effects,
            row,
            flow,
            is_outside: false,
            is_open: false,
            is_reached: false,
            can_return: false,
            pointers,
            action: Action::Compute,
        }
    }

    pub fn address(&self) -> u64 {
        self.instruction.ip()
    }

    pub fn successors(&self) -> impl Iterator<Item = NodeId> {
        let (few, many) = match self.flow {
            Flow::Next(next) | Flow::Jump(next) => ([Some(next), None], &[][..]),
            Flow::Branch { taken, fallen } => ([Some(taken), Some(fallen)], &[][..]),
            Flow::Call { next, landing_pad, .. } => ([next, landing_pad], &[][..]),
            Flow::Indirect { ref targets, .. } => ([None; 2], &targets[..]),
            Flow::Return | Flow::TailCall(_) | Flow::Trap => ([None; 2], &[][..]),
        };
        few.into_iter().flatten().chain(many.iter().copied())
    }

    pub fn tail_callee(&self) -> Option<Callee> {
        match self.flow {
            Flow::TailCall(callee) => Some(callee),
            Flow::Indirect { tail_call, .. } => tail_call,
            _ => None,
        }
    }

    pub fn callee(&self) -> Option<Callee> {
        if let Flow::Call { callee, .. } = self.flow { Some(callee) } else { self.tail_callee() }
    }

    /// Whether the frame must be gone here.
    pub fn is_exit(&self) -> bool {
        matches!(self.flow, Flow::Return) || self.tail_callee().is_some()
    }

    pub fn is_nop(&self) -> bool {
        is_nop(&self.instruction)
    }
}

struct Builder<'a> {
    callees: &'a Callees<'a>,
    /// Each with the node of its first instruction.
    parts: Vec<(&'a Part<'a>, NodeId)>,
    nodes: Vec<Node>,
    /// By address, and whether control gets there without a frame.
    outside: FxHashMap<(u64, bool), NodeId>,
    /// Where indirect jumps may lead.
    labels: Vec<NodeId>,
}

pub fn nodes(code: &Code, callees: &Callees, parts: &[usize]) -> Result<Vec<Node>, Obstacle> {
    let has_indirect_jump = parts.iter().any(|&part| code.parts[part].has_indirect_jump());
    // A restartable sequence, for one, is known to the kernel by its address, and would not be one in a copy.
    let expects_pointers = has_indirect_jump && code.binary.section_named(b"__rseq_cs").is_none();
    let (nodes, outside, labels) = Default::default();
    let mut builder = Builder { callees, parts: Vec::new(), nodes, outside, labels };
    for (position, &part) in parts.iter().enumerate() {
        let part = &code.parts[part];
        require_one_entry(code, part, position == 0, expects_pointers)?;
        builder.add(part)?;
    }
    let parts = builder.parts.clone();

    if has_indirect_jump {
        let labels = parts.iter().flat_map(|(part, _)| part.table_targets.iter().chain(code.pointers_into(part)));
        builder.labels = labels.filter_map(|&label| builder.node_at(label)).collect();
        builder.labels.sort_unstable();
        builder.labels.dedup();
    }
    for &(part, first) in &parts {
        for id in first..first + part.instruction_count() {
            builder.nodes[id].flow = builder.flow(part, id)?;
        }
    }
    builder.cut_unlikely_returns();
    builder.mark_open_nodes();
    if has_indirect_jump {
        builder.require_no_orphans()?;
    }
    Ok(builder.nodes)
}

fn require_one_entry(code: &Code, part: &Part, is_first: bool, expects_pointers: bool) -> Result<(), Obstacle> {
    let range = &part.fde.range;
    let symbols = code.binary.symbols_in(range.start + 1..range.end).iter().map(|symbol| symbol.address);
    let pointers = if expects_pointers { &[] } else { code.pointers_into(part) };
    let mut entries = code.named_in(part).iter().chain(pointers).copied().chain(symbols);
    match entries.find(|&address| !is_first || address != range.start) {
        _ if part.overlaps => Obstacle::at(range.start, "two unwind entries for the same code"),
        _ if is_first && !code.is_entry(part) => Obstacle::at(range.start, "a cold part of no known function"),
        Some(address) => Obstacle::at(address, "a second entry, a probe, or a label whose address is taken"),
        None => Ok(()),
    }
}

impl<'a> Builder<'a> {
    fn add(&mut self, part: &'a Part) -> Result<(), Obstacle> {
        if matches!(part.exceptions, Some(Err(_))) {
            return Obstacle::at(part.fde.range.start, "an exception table that cannot be read");
        }
        self.parts.push((part, self.nodes.len()));
        self.nodes.reserve(part.instruction_count());
        for instruction in part.instructions() {
            match part.fde.row_at(instruction.ip()) {
                _ if instruction.is_invalid() => return Obstacle::at(instruction.ip(), "bytes that do not decode"),
                None => return Obstacle::at(instruction.ip(), "unusual unwind rules"),
                Some(row) => self.nodes.push(Node::new(instruction, row, Flow::Trap)),
            }
        }
        Ok(())
    }

    /// The entry is not found, since a jump to it is a tail call.
    fn node_at(&self, address: u64) -> Option<NodeId> {
        self.parts.iter().find_map(|(part, first)| Some(first + part.index_at(address)?)).filter(|&id| id != 0)
    }

    /// `row` is that of the instruction which leads there.
    fn target(&mut self, address: u64, row: Row) -> Result<NodeId, Obstacle> {
        let key = (address, row.is_frameless());
        if let Some(id) = self.node_at(address).or_else(|| self.outside.get(&key).copied()) {
            return Ok(id);
        }
        if address != self.nodes[0].address() && self.parts.iter().any(|(part, _)| part.fde.range.contains(&address)) {
            return Obstacle::at(address, "a jump into an instruction");
        }
        let mut place = Instruction::with(iced_x86::Code::Nopd);
        place.set_ip(address);
        // Compilers send cases that cannot happen to just past the code. Without a frame, that may be a tail call.
        let is_past_end = self.parts.iter().any(|(part, _)| part.fde.range.end == address);
        let flow = match self.callees.at(address).0 {
            Callee::Unknown if is_past_end && !row.is_frameless() => Flow::Trap,
            callee => Flow::TailCall(callee),
        };
        self.nodes.push(Node { is_outside: true, ..Node::new(place, Row::ENTRY, flow) });
        self.outside.insert(key, self.nodes.len() - 1);
        Ok(self.nodes.len() - 1)
    }

    fn flow(&mut self, part: &Part, id: NodeId) -> Result<Flow, Obstacle> {
        let Node { instruction, row, .. } = self.nodes[id];
        let next = (instruction.next_ip() < part.fde.range.end).then_some(id + 1);
        let is_plain_return = instruction.code() == iced_x86::Code::Retnq;
        Ok(match (instruction.flow_control(), next) {
            _ if instruction.is_call_near() || instruction.is_call_near_indirect() => {
                let (callee, may_return) = self.callees.of(&instruction);
                let site = part.exception_table().and_then(|table| table.site_at(instruction.next_ip() - 1));
                let landing_pad =
                    site.and_then(|site| site.landing_pad).map(|pad| self.target(pad, row)).transpose()?;
                Flow::Call { callee, next: next.filter(|_| may_return), landing_pad }
            }
            (FlowControl::UnconditionalBranch, _) => Flow::Jump(self.target(instruction.near_branch_target(), row)?),
            (FlowControl::ConditionalBranch, _) => {
                let taken = self.target(instruction.near_branch_target(), row)?;
                Flow::Branch { taken, fallen: next.map_or_else(|| self.target(instruction.next_ip(), row), Ok)? }
            }
            (FlowControl::IndirectBranch, _) if instruction.is_jmp_near_indirect() => {
                let is_through_one_pointer = instruction.is_ip_rel_memory_operand() && row.is_frameless();
                let labels = self.labels.iter().copied().filter(|_| !is_through_one_pointer);
                let targets: Box<[_]> = labels.filter(|&label| self.nodes[label].row.anchor == row.anchor).collect();
                let tail_call = row.is_frameless().then(|| self.callees.of(&instruction).0);
                if targets.is_empty() && tail_call.is_none() {
                    return Obstacle::at(instruction.ip(), "a jump whose targets are unknown");
                }
                Flow::Indirect { targets, tail_call }
            }
            (FlowControl::Return, _) if is_plain_return => Flow::Return,
            (FlowControl::Exception, _) | (FlowControl::Interrupt, None) => Flow::Trap,
            _ if instruction.mnemonic() == Mnemonic::Hlt => Flow::Trap,
            (FlowControl::Next | FlowControl::Interrupt, Some(next)) => Flow::Next(next),
            (FlowControl::Call, Some(next)) if instruction.mnemonic() == Mnemonic::Syscall => Flow::Next(next),
            (FlowControl::Next, None) => {
                // The instruction may be the one that takes the frame down.
                let row = if Effects::of(&instruction).writes.has(RSP) { Row::ENTRY } else { row };
                Flow::Next(self.target(instruction.next_ip(), row)?)
            }
            _ => return Obstacle::at(instruction.ip(), "an unusual transfer of control"),
        })
    }

    /// For each node, whether anything but the one before it leads there.
    fn block_starts(&self) -> Vec<bool> {
        let mut is_target = vec![false; self.nodes.len()];
        for (id, node) in self.nodes.iter().enumerate() {
            let follows = |next: &NodeId| match node.flow {
                Flow::Next(_) | Flow::Call { next: Some(_), .. } => *next == id + 1,
                _ => false,
            };
            node.successors().filter(|next| !follows(next)).for_each(|target| is_target[target] = true);
        }
        is_target
    }

    /// A call hardly returns if a block with another frame lies behind it.
    fn cut_unlikely_returns(&mut self) {
        let is_target = self.block_starts();
        // The first node behind this one that is no padding.
        let mut block: Option<NodeId> = None;
        for id in (0..self.nodes.len()).rev() {
            let differs = |block: NodeId| is_target[block] && self.nodes[block].row.anchor != self.nodes[id].row.anchor;
            if block.is_some_and(differs)
                && let Flow::Call { next, .. } = &mut self.nodes[id].flow
            {
                *next = None;
            }
            if is_target[id] || !self.nodes[id].is_nop() {
                block = Some(id);
            }
        }
    }

    fn mark_open_nodes(&mut self) {
        for node in &mut self.nodes {
            node.is_open = match node.flow {
                Flow::Indirect { .. } => true,
                Flow::Call { next: None, .. } => self.callees.of(&node.instruction).1,
                Flow::Trap => !is_trap(&node.instruction),
                _ => false,
            };
        }
    }

    /// Code behind a jump that nothing leads to is the sign of a table that was missed.
    fn require_no_orphans(&self) -> Result<(), Obstacle> {
        let mut is_entered = true;
        for (node, is_target) in self.nodes.iter().zip(self.block_starts()) {
            is_entered |= is_target;
            if !is_entered && !node.is_nop() && !matches!(node.instruction.mnemonic(), Mnemonic::Int3 | Mnemonic::Ud2) {
                return Obstacle::at(node.address(), "code that only an unknown jump can reach");
            }
            is_entered &= !matches!(node.flow, Flow::Jump(_) | Flow::Indirect { .. } | Flow::Return);
        }
        Ok(())
    }
}
