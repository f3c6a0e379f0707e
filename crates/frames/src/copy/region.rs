//! Walking the likely paths of a function, and deciding at each point whether the copy goes on.
//!
//! Paths that meet with different states get a version each of what follows, which is how tails are duplicated and
//! loops peeled. Going back to the original is always possible, so the walk can stop anywhere.

use iced_x86::Mnemonic;
use rustc_hash::FxHashMap;

use super::emitter::Emitter;
use super::estimate::{self, Block, End, Work};
use super::state::State;
use super::{Copy, Mark, Subject, Target};
use crate::analysis::{Flow, Node, NodeId};
use crate::weights::Weights;
use crate::x86::*;

/// How far to follow the function.
#[derive(Clone, Copy)]
pub struct Reach {
    pub least_frequency: f64,
    pub includes_calls: bool,
    pub max_lines: usize,
}

const MAX_VERSIONS: usize = 4;

/// A block that is still to be written.
struct Start {
    block: usize,
    node: NodeId,
    state: State,
    /// Of the edge that leads here.
    frequency: f64,
    kind: Kind,
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Edge,
    /// Other paths may join it.
    Version,
    LandingPad,
}

struct Walk<'a> {
    subject: Subject<'a>,
    weights: &'a Weights,
    reach: Reach,
    preference: &'a [Place],
    is_join: Vec<bool>,
    blocks: Vec<Block>,
    /// The blocks in the order in which they were written, which keeps likely paths straight.
    order: Vec<usize>,
    lines: usize,
    waiting: Vec<Start>,
    versions: FxHashMap<NodeId, Vec<(State, usize)>>,
    /// The blocks that go back to the original at a node.
    exits: FxHashMap<NodeId, Vec<(State, usize)>>,
}

pub fn build(subject: Subject, weights: &Weights, reach: Reach) -> Option<Copy> {
    let nodes = &subject.body.nodes;
    let (mut is_entered, mut is_join) = (vec![false; nodes.len()], vec![false; nodes.len()]);
    let mut writes = [0.0; REGISTERS];
    for (id, node) in subject.body.reached() {
        node.successors().for_each(|next| is_join[next] |= std::mem::replace(&mut is_entered[next], true));
        node.effects.writes.iter().for_each(|register| writes[register] += weights.frequencies[id]);
    }
    // Scratch registers that the original seldom wants; then the first that it pushes, which can be pushes here too.
    let mut preference: Vec<_> = [R11, R10, 9, 8, RSI, RDI, RCX, RDX, RAX].into();
    preference.sort_by(|&left, &right| writes[left].total_cmp(&writes[right]));
    preference.extend(CALLEE_SAVED.iter());
    preference[SCRATCH.count()..].sort_by_key(|&register| subject.body.frame.homes[register]);

    let (blocks, order, waiting, versions, exits) = Default::default();
    let mut walk = Walk {
        subject,
        weights,
        reach,
        preference: &preference,
        is_join,
        blocks,
        order,
        lines: 0,
        waiting,
        versions,
        exits,
    };
    let mut next = Some(walk.start(0, State::at_entry(subject.body.frame.inherited()), 1.0, Kind::Edge));
    while let Some(start) = next.take().or_else(|| walk.likeliest()) {
        next = walk.write(start)?;
    }
    Some(estimate::lay_out(&mut walk.blocks, &walk.order))
}

impl<'a> Walk<'a> {
    fn start(&mut self, node: NodeId, state: State, frequency: f64, kind: Kind) -> Start {
        self.blocks.push(Block::default());
        Start { block: self.blocks.len() - 1, node, state, frequency, kind }
    }

    fn likeliest(&mut self) -> Option<Start> {
        let frequency = |index: &usize| self.waiting[*index].frequency;
        let index = (0..self.waiting.len()).max_by(|left, right| frequency(left).total_cmp(&frequency(right)))?;
        Some(self.waiting.swap_remove(index))
    }

    /// Writes one block, and gives the one that should follow it.
    fn write(&mut self, start: Start) -> Option<Option<Start>> {
        let Subject { body, needs, .. } = self.subject;
        let (frame, preference, state) = (&body.frame, self.preference, start.state);
        let mut emitter = Emitter { frame, preference, state, lines: Vec::new(), original_rsp: 0 };
        let (mut id, mut replaced, mut following) = (start.node, Work::default(), None);
        if start.kind == Kind::LandingPad && body.nodes[id].instruction.mnemonic() == Mnemonic::Endbr64 {
            emitter.emit(body.nodes[id].instruction, None, None)?;
        }
        let mut is_first = true;
        let mut marks = vec![Mark { line: 0, original: body.nodes[id].address(), is_done: false }];
        let end = loop {
            let node = &body.nodes[id];
            emitter.original_rsp = node.pointers.rsp?;
            emitter.state.keep_only(needs.live[id] - frame.slots_below(emitter.original_rsp - RED_ZONE));
            let is_settled = std::mem::take(&mut is_first) && start.kind == Kind::Version;
            if self.is_join[id]
                && !is_settled
                && let Some(end) = self.join(id, &mut emitter, false)
            {
                break end;
            }
            let is_spent = self.lines + emitter.lines.len() > self.reach.max_lines || replaced.instructions > 1000.0;
            let must_go_on = self.is_patched(node);
            if !must_go_on && (start.frequency < self.reach.least_frequency || is_spent) {
                break self.leave(id, &mut emitter, start.block, &mut replaced)?;
            }
            if self.is_join[id] && !is_settled && node.successors().next().is_some() {
                if self.versions.get(&id).is_some_and(|versions| versions.len() == MAX_VERSIONS) {
                    let end = self.join(id, &mut emitter, true);
                    break end.or_else(|| self.leave(id, &mut emitter, start.block, &mut replaced))?;
                }
                emitter.state.generalize();
                let version = self.start(id, emitter.state, start.frequency, Kind::Version);
                self.versions.entry(id).or_default().push((emitter.state, version.block));
                break End::Jump(Target::Inside(following.insert(version).block));
            }
            let before = (emitter.state, emitter.lines.len());
            match self.step(id, &mut emitter) {
                Some(step) => {
                    replaced += Work::of_node(node);
                    marks.push(Mark { line: before.1, original: node.address(), is_done: true });
                    match step {
                        Step::To(next) => id = next,
                        Step::Branch(end, likelier) => {
                            following = Some(*likelier);
                            break end;
                        }
                    }
                }
                None => {
                    emitter.state = before.0;
                    emitter.lines.truncate(before.1);
                    break self.leave(id, &mut emitter, start.block, &mut replaced)?;
                }
            }
        };
        if let End::Stop = end {
            marks.push(Mark { line: emitter.lines.len() - 1, original: body.nodes[id].address(), is_done: true });
        }
        self.lines += emitter.lines.len() + 1;
        self.blocks[start.block] = Block { row: emitter.row(), lines: emitter.lines, marks, replaced, end };
        self.order.push(start.block);
        Some(following)
    }

    /// Whether the jump to the copy overwrites the node.
    fn is_patched(&self, node: &Node) -> bool {
        let patch = self.subject.part().fde.range.start..self.subject.patch_end;
        patch.contains(&node.address()) && !matches!(node.flow, Flow::TailCall(_))
    }

    /// `None` if the instruction cannot be copied.
    fn step(&mut self, id: NodeId, emitter: &mut Emitter) -> Option<Step> {
        let Subject { body, needs, .. } = self.subject;
        let node = &body.nodes[id];
        if node.successors().any(|next| body.nodes[next].pointers.rsp.is_none()) {
            return None;
        }
        match node.flow {
            Flow::Next(next) => emitter.translate(id, node, needs.live[next]).map(|()| Step::To(next)),
            Flow::Jump(next) => Some(Step::To(next)),
            Flow::Branch { taken, fallen } if node.instruction.is_jcc_short_or_near() => {
                let chance = self.weights.taken[id];
                let edge =
                    |(next, chance)| self.start(next, emitter.state, self.weights.frequencies[id] * chance, Kind::Edge);
                let [taken, fallen] = [(taken, chance), (fallen, 1.0 - chance)].map(edge);
                let targets = [taken.block, fallen.block].map(Target::Inside);
                let (likelier, other) = if chance > 0.5 { (taken, fallen) } else { (fallen, taken) };
                self.waiting.push(other);
                Some(Step::Branch(
                    End::Branch { origin: id, instruction: node.instruction, chance, targets },
                    likelier.into(),
                ))
            }
            Flow::Call { next: Some(next), landing_pad, .. } if self.may_copy_call(node, &emitter.state) => {
                let live = node.successors().fold(Places::NONE, |live, next| live | needs.live[next]);
                let pad = landing_pad.map(|_| Target::Inside(self.blocks.len()));
                emitter.call(id, node, needs.contracts[id], live, pad)?;
                if let Some(pad) = landing_pad {
                    let pad = self.start(pad, emitter.state, 0.0, Kind::LandingPad);
                    self.waiting.push(pad);
                }
                Some(Step::To(next))
            }
            _ => None,
        }
    }

    fn may_copy_call(&self, call: &Node, state: &State) -> bool {
        let Subject { body, program, .. } = self.subject;
        let (part, conventions) = (self.subject.part(), &program.conventions);
        // With every register saved there is nothing left to gain.

        (self.reach.includes_calls && state.pending().meets(body.frame.home_slots()) || self.is_patched(call))
            && call.callee().is_some_and(|callee| conventions.is_known(callee))
            && call.row.pushed_arguments == 0
            && part.fde.range.contains(&call.address())
    }

    /// Goes on in a version that exists, if that takes only moves, or stores too if `may_store`.
    fn join(&self, id: NodeId, emitter: &mut Emitter, may_store: bool) -> Option<End> {
        let fitting = self.versions.get(&id)?.iter().filter(|(other, _)| {
            emitter.state.can_become(other) && (may_store || !emitter.state.pending().meets(other.stored))
        });
        let attempts = fitting.filter_map(|(other, block)| {
            let mut attempt = Emitter { lines: Vec::new(), ..*emitter };
            attempt.conform(&self.subject.body.nodes[id], other).map(|()| (attempt, *block))
        });
        let (best, block) = attempts.min_by_key(|(attempt, _)| attempt.lines.len())?;
        emitter.lines.extend(best.lines);
        emitter.state = best.state;
        Some(End::Jump(Target::Inside(block)))
    }

    /// Goes back to the original. An exit or an indirect jump is done on the spot.
    fn leave(&mut self, id: NodeId, emitter: &mut Emitter, block: usize, replaced: &mut Work) -> Option<End> {
        let node = &self.subject.body.nodes[id];
        if emitter.lines.is_empty() && *replaced == Work::default() && !node.is_exit() {
            let exits = self.exits.entry(id).or_default();
            if let Some(&(_, same)) = exits.iter().find(|(state, _)| *state == emitter.state) {
                return Some(End::Jump(Target::Inside(same)));
            }
            exits.push((emitter.state, block));
        }
        emitter.catch_up(node)?;
        if matches!(node.flow, Flow::Return | Flow::Indirect { .. }) {
            *replaced += Work::of_node(node);
            return emitter.emit(node.instruction, Some(id), None).map(|()| End::Stop);
        }
        (!self.is_patched(node)).then_some(End::Jump(Target::Address(node.address())))
    }
}

enum Step {
    To(NodeId),
    /// With the likelier side.
    Branch(End, Box<Start>),
}
