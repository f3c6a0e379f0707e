//! What liveness needs of a function, in a fifth of the memory of its body. Conventions are inferred over the whole
//! program at once, so only these are kept for all functions.

use iced_x86::Code;

use super::{Action, Body, Callee, Flow, Node, NodeId};
use crate::x86::{Move, Place, Places, RBP, Side};

pub(super) struct Skeleton {
    /// One for each node.
    pub steps: Box<[Step]>,
    successors: Box<[u32]>,
    /// The calls and exits that are reached, in order.
    pub crossings: Box<[Crossing]>,
    pub red_zone: Places,
    /// What is written, pushed and popped on the way to a return.
    pub written: Places,
    pub pushed: Places,
    pub popped: Places,
    pub is_variadic: bool,
}

/// The transfer function of one node.
pub(super) struct Step {
    reads: Places,
    kills: Places,
    /// What the unwinder may read here, or code that the graph does not show.
    pub exposed: Places,
    /// Where its successors end in the list of all.
    end: u32,
    /// To and from.
    copy: Option<[u8; 2]>,
    pub is_reached: bool,
}

/// A node at which control passes to another function.
pub(super) struct Crossing {
    pub node: NodeId,
    pub callee: Option<Callee>,
    pub passage: Passage,
    pub can_return: bool,
    /// It is a call that goes on at the next node.
    pub comes_back: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Passage {
    /// With the slots that the callee may overwrite, and those that it may take as arguments.
    Call {
        below: Places,
        arguments: Places,
    },
    Return,
    TailCall,
    /// An indirect jump that may also stay in the function.
    TailCallOrJump,
}

impl Crossing {
    fn of(body: &Body, id: NodeId, node: &Node) -> Option<Self> {
        let passage = match node.flow {
            Flow::Call { .. } => Passage::Call {
                below: body.frame.slots_below(node.pointers.rsp.unwrap_or(i32::MIN)),
                arguments: body.frame.stack_arguments(&node.row, node.pointers),
            },
            Flow::Return => Passage::Return,
            _ if !node.is_exit() => return None,
            _ if node.successors().next().is_none() => Passage::TailCall,
            _ => Passage::TailCallOrJump,
        };
        let comes_back = matches!(node.flow, Flow::Call { next: Some(_), .. });
        Some(Self { node: id, callee: node.callee(), passage, can_return: node.can_return, comes_back })
    }

    pub fn is_exit(&self) -> bool {
        !matches!(self.passage, Passage::Call { .. })
    }
}

impl Step {
    fn new(body: &Body, node: &Node, saves: Places, end: usize) -> Self {
        let (mut reads, mut kills, mut copy) = (Places::NONE, Places::NONE, None);
        match node.action {
            Action::Nothing => {}
            Action::SetFramePointer => kills = Places::one(RBP),
            Action::Copy { to, from } => (kills, copy) = (Places::one(to), Some([to as u8, from as u8])),
            Action::Compute => {
                (reads, kills) = body.frame.slot_effects(&node.effects, node.pointers);
                reads |= node.effects.reads;
                kills |= node.effects.writes;
            }
        }
        // A register that points into the frame holds no data.
        let addresses = node.pointers.frame_addresses();
        let (reads, kills) = (reads - addresses, kills | addresses);
        let exposed = if node.is_open { saves | (body.frame.everything(node.pointers) - addresses) } else { saves };
        Self { reads, kills, exposed, end: end as u32, copy, is_reached: node.is_reached }
    }

    pub fn before(&self, after: Places) -> Places {
        let mut live = (after - self.kills) | self.reads;
        if let Some([to, from]) = self.copy
            && after.has(to.into())
        {
            live.set(from.into(), true);
        }
        live
    }
}

impl Skeleton {
    pub fn new(body: &Body) -> Self {
        let (mut steps, mut successors) = (Vec::with_capacity(body.nodes.len()), Vec::new());
        let mut last_row = None;
        for node in &body.nodes {
            successors.extend(node.successors().map(|next| next as u32));
            let saves = match last_row {
                // The rows of an epilogue may still name the slots that it has popped.
                _ if node.is_exit() => Places::NONE,
                Some((row, saves)) if row == node.row => saves,
                _ => last_row.insert((node.row, body.frame.saves(&node.row))).1,
            };
            steps.push(Step::new(body, node, saves, successors.len()));
        }
        let (mut written, mut pushed, mut popped) = (Places::NONE, Places::NONE, Places::NONE);
        for (_, node) in body.reached().filter(|(_, node)| node.can_return) {
            written |= node.effects.writes;
            match node.instruction.code() {
                Code::Push_r64 => pushed |= node.effects.reads,
                Code::Pop_r64 => popped |= node.effects.writes,
                _ => {}
            }
        }
        Self {
            steps: steps.into(),
            successors: successors.into(),
            crossings: body.reached().filter_map(|(id, node)| Crossing::of(body, id, node)).collect(),
            red_zone: body.frame.red_zone,
            written,
            pushed,
            popped,
            is_variadic: is_variadic(body),
        }
    }

    pub fn live_after(&self, live: &[Places], id: NodeId) -> Places {
        let start = id.checked_sub(1).map_or(0, |previous| self.steps[previous].end);
        let successors = &self.successors[start as usize..self.steps[id].end as usize];
        successors.iter().fold(Places::NONE, |after, &next| after | live[next as usize])
    }
}

fn is_variadic(body: &Body) -> bool {
    const LAST_ARGUMENT: Place = 9;
    let stores_it = |node: &Node| {
        let copy = node.effects.as_move(&node.instruction);
        matches!(copy, Some(Move { to: Side::Memory(_), from: Side::Register(LAST_ARGUMENT) }))
    };
    let first_use = body.nodes.iter().find(|node| (node.effects.reads | node.effects.writes).has(LAST_ARGUMENT));
    body.frame.is_pinned && first_use.is_some_and(stores_it)
}
