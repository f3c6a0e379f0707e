//! The walk over a function's blocks, in reverse postorder, and the loops that it finds.

use sloyd_ir::{AttrKind, Block, DomTree, Function, Inst, Loops, MdKind, Opcode, Value, ValueKind};

use super::constants::ty_of;
use super::events::Action;
use super::graph::{FALSE, Id, Kind, Lineage, VOID};
use super::private::Slot;
use super::promise::Promises;
use super::{Proof, Simulation, fail};
use crate::machine::Side;
use crate::term::Digest;

/// How far a set of paths has come.
#[derive(Clone, Copy)]
pub struct Position {
    pub guard: Id,
    /// The last event, and so the contents of all memory that is not private.
    pub state: Id,
    /// In the source, the last event that might not have come back.
    pub barrier: Id,
    /// That of the private objects.
    pub history: Id,
}

pub struct LoopRecord {
    pub side: Side,
    /// The same in each walk.
    pub name: u128,
    pub parent: Option<usize>,
    /// The source's event of entering it, which stands for the loop on both sides.
    pub entry: usize,
    pub guard: Id,
    pub latches: Vec<Position>,
}

/// A value at the header of a loop, in any iteration.
pub struct Variable {
    pub name: u128,
    pub home: usize,
    pub node: Id,
    pub initial: Id,
    pub next: Next,
}

pub enum Next {
    /// A phi, with its value on each back edge so far.
    Phi(Inst, Vec<Id>),
    Slot(Slot),
}

/// One run of a function.
pub struct Frame<'a> {
    pub function: Function<'a>,
    /// The same in each walk.
    pub name: u128,
    pub depth: usize,
    pub arguments: Vec<Id>,
    pub values: Vec<Id>,
}

/// The ways into a block: the predecessor of each, and its position.
type Edges = Vec<(Block, Position)>;

impl<'a> Simulation<'a, '_> {
    pub(super) fn walk_function(&mut self) -> Proof {
        let subject = self.subjects[self.side as usize];
        let (function, mut arguments) = (subject.function, Vec::new());
        for (index, argument) in function.args().enumerate() {
            let node = self.graph.node(Kind::Argument(index), ty_of(function.cx, function.type_of(argument))?, &[]);
            // The target promises no more of its parameters than the source does.
            let source = self.subjects[0];
            let promises = Promises::of_attributes(source.function.cx, &[source.attrs.param(index)]);
            arguments.push(self.keep_promises(node, &promises)?);
        }
        let returns = self.walk_frame(Frame { function, name: 0, depth: 0, arguments, values: Vec::new() })?;
        for (position, value) in returns {
            (self.here, self.home) = (position, None);
            let value = self.keep_promises(value, &Promises::of_attributes(function.cx, &[subject.attrs.result]))?;
            self.event(Action::Return, &[value])?;
        }
        Ok(())
    }

    /// Gives each way of returning, with its result.
    pub(super) fn walk_frame(&mut self, mut frame: Frame<'a>) -> Proof<Vec<(Position, Id)>> {
        let (function, outer) = (frame.function, self.home);
        let tree = DomTree::new(&function);
        let forest = Loops::new(&function, &tree);
        frame.values = vec![VOID; function.inst_slots()];
        let mut incoming: Vec<Edges> = vec![Vec::new(); function.block_slots()];
        // For each block that has been reached, its loop if it is a header.
        let mut visited: Vec<Option<Option<usize>>> = vec![None; function.block_slots()];
        let mut returns = Vec::new();
        for (rank, &block) in tree.reverse_postorder().iter().enumerate() {
            let edges = std::mem::take(&mut incoming[block.index()]);
            visited[block.index()] = Some(None);
            if rank > 0 && edges.is_empty() {
                continue;
            }
            if rank > 0 {
                self.join(&mut frame, block, &edges)?;
            }
            let around = forest.innermost(block);
            let is_header = forest.headed_by(block).is_some();
            let enclosing = if is_header { around.and_then(|inner| forest.parent(inner)) } else { around };
            self.home = enclosing.map_or(outer, |inner| visited[forest.header(inner).index()].flatten());
            if is_header {
                self.enter_loop(&mut frame, block)?;
                visited[block.index()] = Some(self.home);
            }
            let Some(terminator) = self.walk_block(&mut frame, block)? else { continue };
            if function[terminator].opcode == Opcode::Ret {
                let value = function.operands(terminator).first().map_or(Ok(VOID), |&x| self.value(&frame, x))?;
                returns.push((self.here, value));
                continue;
            }
            let exits = self.exits(&mut frame, terminator)?;
            let end = self.here;
            for (target, guard) in exits.into_iter().filter(|&(_, guard)| guard != FALSE) {
                self.here = Position { guard, ..end };
                match visited[target.index()] {
                    None => incoming[target.index()].push((block, self.here)),
                    Some(Some(home)) if tree.dominates(target, block) => self.repeat(&frame, terminator, home)?,
                    Some(_) => return fail("an irreducible cycle"),
                }
            }
        }
        self.home = outer;
        Ok(returns)
    }

    /// Gives the terminator, if it is reached.
    fn walk_block(&mut self, frame: &mut Frame<'a>, block: Block) -> Proof<Option<Inst>> {
        let function = frame.function;
        for inst in function.insts(block).filter(|&inst| function[inst].opcode != Opcode::Phi) {
            if self.graph.is_exhausted() {
                return fail("a function of so many paths");
            }
            if self.here.guard == FALSE {
                break;
            }
            if function[inst].opcode.is_terminator() {
                return Ok(Some(inst));
            }
            frame.values[inst.index()] = self.instruction(frame, inst)?;
        }
        Ok(None)
    }

    pub(super) fn value(&mut self, frame: &Frame<'_>, value: Value) -> Proof<Id> {
        match (value.kind(), value.as_const()) {
            (ValueKind::Inst(inst), _) => Ok(frame.values[inst.index()]),
            (ValueKind::Arg(argument), _) => Ok(frame.arguments[argument.index()]),
            (_, Some(constant)) => self.constant(frame.function, constant),
            _ => fail("an operand that is metadata"),
        }
    }

    /// Goes on from all of these positions. Gives what tells them apart.
    pub(super) fn meet(&mut self, positions: &[Position]) -> Vec<Id> {
        let choice = self.graph.choice(positions.iter().map(|position| position.guard));
        self.here = Position {
            guard: positions.iter().fold(FALSE, |all, position| self.graph.or(all, position.guard)),
            state: self.graph.choose(&choice, positions.iter().map(|position| position.state)),
            barrier: self.graph.choose(&choice, positions.iter().map(|position| position.barrier)),
            history: self.graph.choose(&choice, positions.iter().map(|position| position.history)),
        };
        choice
    }

    fn join(&mut self, frame: &mut Frame<'_>, block: Block, edges: &Edges) -> Proof {
        let choice = self.meet(&edges.iter().map(|&(_, position)| position).collect::<Vec<_>>());
        let mut merged = Vec::new();
        for phi in frame.function.phis(block) {
            let values: Proof<Vec<_>> = edges.iter().map(|&(from, _)| self.incoming(frame, phi, from)).collect();
            merged.push((phi, self.graph.choose(&choice, values?.into_iter())));
        }
        for (phi, value) in merged {
            frame.values[phi.index()] = value;
        }
        Ok(())
    }

    fn incoming(&mut self, frame: &Frame<'_>, phi: Inst, from: Block) -> Proof<Id> {
        if self.side == Side::Target && !frame.function[phi].flags.is_empty() {
            return fail("a phi with flags");
        }
        self.value(frame, frame.function.incoming_from(phi, from).expect("the verifier checked the phis"))
    }

    /// The phis have their values on entry.
    fn enter_loop(&mut self, frame: &mut Frame<'_>, header: Block) -> Proof {
        let [(entry, _)] = self.event(Action::Enter, &[])?[..] else { return fail("a loop that stands for several") };
        let (name, home) = (Digest::of((frame.name, header.index())), self.loops.len());
        let guard = self.here.guard;
        self.loops.push(LoopRecord { side: self.side, name, parent: self.home, entry, guard, latches: Vec::new() });
        self.home = Some(home);
        self.here.history = self.graph.node(Kind::Carried(home), self.graph[VOID].ty, &[self.here.history]);
        let phis: Vec<_> = frame.function.phis(header).collect();
        for (position, &phi) in phis.iter().enumerate() {
            let name = Digest::of((self.side, name, phi.index()));
            let variable = self.variable(name, home, frame.values[phi.index()], Next::Phi(phi, Vec::new()));
            frame.values[phi.index()] = match self.side {
                Side::Source => variable,
                Side::Target => self.guess_counterpart(variable, phi, (position, phis.len())).unwrap_or(variable),
            };
        }
        Ok(())
    }

    pub(super) fn variable(&mut self, name: u128, home: usize, initial: Id, next: Next) -> Id {
        self.graph.expose(initial);
        let lineage = Lineage { age: self.loops[home].entry, private: None, ..self.graph.lineage(initial) };
        let node = self.graph.node_with(Kind::Variable(self.variables.len()), self.graph[initial].ty, &[], lineage);
        self.variables.push(Variable { name, home, node, initial, next });
        node
    }

    /// The source's phi that a phi of the target seems to be. To use it in its stead makes their users one node.
    fn guess_counterpart(&mut self, variable: Id, phi: Inst, (position, count): (usize, usize)) -> Option<Id> {
        let entry = self.loops[self.home?].entry;
        let mut phis = Vec::new();
        for other in &self.variables {
            let record = &self.loops[other.home];
            if let (Next::Phi(inst, _), Side::Source, true) = (&other.next, record.side, record.entry == entry) {
                phis.push((*inst, other.node));
            }
        }
        let is_edited = self.subjects[0].function.id == self.subjects[1].function.id
            && std::ptr::eq(self.subjects[0].function.cx, self.subjects[1].function.cx);
        let same = phis.iter().find(|&&(inst, _)| is_edited && inst == phi);
        let &(_, guess) = same.or(phis.get(position).filter(|_| phis.len() == count))?;
        self.refines(guess, variable, self.here.guard).then_some(guess)
    }

    fn repeat(&mut self, frame: &Frame<'_>, terminator: Inst, home: usize) -> Proof {
        let (function, cx) = (frame.function, frame.function.cx);
        let properties = function.attachment(terminator, MdKind::LOOP).map_or(&[][..], |node| cx.md_fields(node));
        let names = properties.iter().filter_map(|&property| cx.md_string(*cx.md_fields(property).first()?));
        let must_progress = names.into_iter().any(|name| name == b"llvm.loop.mustprogress")
            || function.has_attr(AttrKind::MustProgress)
            || self.subjects[0].function.has_attr(AttrKind::MustProgress);
        let position = self.here;
        self.event(Action::Repeat { entry: self.loops[home].entry, must_progress }, &[])?;
        self.loops[home].latches.push(position);
        for index in 0..self.variables.len() {
            let Variable { home: own, next: Next::Phi(phi, _), .. } = self.variables[index] else { continue };
            if own == home {
                let value = self.incoming(frame, phi, function.block_of(terminator))?;
                self.graph.expose(value);
                if let Next::Phi(_, values) = &mut self.variables[index].next {
                    values.push(value);
                }
            }
        }
        Ok(())
    }

    /// A variable's value in the next iteration. Its loop must have been walked.
    pub(super) fn next_value(&mut self, variable: usize) -> Proof<Id> {
        let latches = self.loops[self.variables[variable].home].latches.clone();
        let values = match &self.variables[variable].next {
            Next::Phi(_, values) => values.clone(),
            &Next::Slot(slot) => {
                latches.iter().map(|latch| self.read_slot(latch.history, slot)).collect::<Proof<_>>()?
            }
        };
        let alternatives: Vec<_> = latches.iter().map(|latch| latch.guard).zip(values).collect();
        if alternatives.is_empty() {
            return Ok(self.variables[variable].node);
        }
        let value = self.graph.merge(&alternatives);
        self.graph.expose(value);
        Ok(value)
    }

    /// Reads what the loops carry in private objects, which may show that some are not private.
    pub(super) fn read_all_variables(&mut self) -> Proof {
        let mut index = 0;
        while index < self.variables.len() {
            let next = self.next_value(index)?;
            let Variable { home, node, .. } = self.variables[index];
            // From its second iteration on, the loop has that object's address in hand.
            if self.graph.lineage(next).has_object && !self.graph.lineage(node).has_object {
                self.events[self.loops[home].entry].exposes_object = true;
            }
            index += 1;
        }
        Ok(())
    }

    /// Each successor, with the guard of the edge to it.
    fn exits(&mut self, frame: &mut Frame<'a>, terminator: Inst) -> Proof<Vec<(Block, Id)>> {
        let function = frame.function;
        let block = |value: &Value| value.as_block().expect("the verifier checked the targets");
        let mut edges = Vec::new();
        self.graph.order.place = Some(self.here.guard);
        let otherwise = match (function[terminator].opcode, function.body.operands(terminator)) {
            (Opcode::Br, [target]) => block(target),
            (Opcode::Br, [condition, if_true, if_false]) => {
                let condition = self.value(frame, *condition)?;
                edges.push((block(if_true), self.branch(condition)?));
                block(if_false)
            }
            (Opcode::Switch, [value, default, cases @ ..]) => {
                let value = self.value(frame, *value)?;
                let value = self.switch(value)?;
                for case in cases.chunks(2) {
                    let number = function.as_int(case[0]).filter(|number| number.width() <= 64);
                    let Some(number) = number else { return fail("a switch on so wide a number") };
                    edges.push((block(&case[1]), self.graph.is_between(value, number.low_u64(), number.low_u64())));
                }
                block(default)
            }
            (Opcode::Invoke, [.., normal, unwind, _]) => {
                let (result, unwinding) = self.call(frame, terminator)?;
                frame.values[terminator.index()] = result;
                return Ok(vec![(block(normal), self.here.guard), (block(unwind), unwinding)]);
            }
            (Opcode::Resume, _) => return self.opaque(frame, terminator).map(|_| Vec::new()),
            (Opcode::Unreachable, _) => return self.undefined_under(self.here.guard).map(|()| Vec::new()),
            (opcode, _) => return fail(format!("`{opcode}`")),
        };
        let taken = edges.iter().fold(FALSE, |all, &(_, condition)| self.graph.or(all, condition));
        edges.push((otherwise, self.graph.not(taken)));
        let mut exits: Vec<(Block, Id)> = Vec::new();
        for (target, condition) in edges {
            match exits.iter_mut().find(|(known, _)| *known == target) {
                Some((_, known)) => *known = self.graph.or(*known, condition),
                None => exits.push((target, condition)),
            }
        }
        Ok(exits.into_iter().map(|(target, condition)| (target, self.graph.and(condition, self.here.guard))).collect())
    }
}
