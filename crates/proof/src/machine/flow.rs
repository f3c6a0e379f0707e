//! Control flow: runs every path, merging the paths that wait at a block before it runs.

use std::collections::BTreeMap;
use std::rc::Rc;

use sloyd_ir::{AttrKind, Block, DomTree, Inst, OpClass, Opcode, Value};
use sloyd_semantics::Bits;

use super::lane::Lane;
use super::{Forbids, Held, Machine, Modelled, Path, Step, Unmodelled, shape, unmodelled};
use crate::term::Term;

/// How many instructions one execution may run, however certain its loops are.
const FUEL: usize = 20_000;
/// How many events of memory it may have: each access looks at all those before it.
const MOST_EVENTS: usize = 4096;

/// The blocks that control may go to next, each with the condition that it does.
type Edges = Vec<(Block, Term)>;

impl Machine<'_, '_> {
    /// Runs the function of the innermost frame, whose arguments have their values.
    pub(super) fn run_frame(&mut self) {
        let entry = self.path.clone();
        self.run_blocks();
        self.path = entry;
        self.check_no_alias_parameters();
        self.check_alias_scopes();
    }

    fn run_blocks(&mut self) {
        let tree = DomTree::new(&self.function);
        let order = tree.reverse_postorder();
        let mut rank = vec![0; self.function.block_slots()];
        order.iter().enumerate().for_each(|(position, block)| rank[block.index()] = position);

        // The earliest block runs first, so a loop is finished before what follows it.
        let mut waiting = BTreeMap::from([(0, self.path.clone())]);
        while let Some((position, path)) = waiting.pop_first() {
            self.path = path;
            let edges = self.run_block(order[position]).unwrap_or_else(|error| self.give_up(error));
            let before = self.path.clone();
            for (target, condition) in edges {
                self.path = before.clone();
                let next = rank[target.index()];
                if self.take_edge(&condition, next <= position) {
                    match self.run_phis(order[position], target) {
                        Ok(()) => {
                            let merged =
                                waiting.remove(&next).map_or(self.path.clone(), |other| other.merge(&self.path));
                            waiting.insert(next, merged);
                        }
                        Err(error) => self.give_up(error),
                    }
                }
            }
        }
    }

    fn give_up<T: Default>(&mut self, obstacle: Unmodelled) -> T {
        self.caveat(&Term::truth(true), Forbids::Both, obstacle.to_string());
        T::default()
    }

    /// Narrows the path to those that take an edge. False if none is left to follow.
    fn take_edge(&mut self, condition: &Term, goes_back: bool) -> bool {
        let unroll = self.unroll;
        let path = &mut self.path;
        if !condition.is_true() {
            path.condition = path.condition.and(condition);
            path.implied.push(path.condition.clone());
            path.has_forked = true;
        }
        if goes_back {
            path.unrolled += u32::from(std::mem::take(&mut path.has_forked));
        }
        if path.unrolled > unroll {
            let reason = format!("a loop may go round more than {unroll} times; --unroll raises the bound");
            self.caveat(&Term::truth(true), Forbids::Both, reason);
            return false;
        }
        !self.reached().is_false()
    }

    fn run_phis(&mut self, from: Block, to: Block) -> Modelled<()> {
        let function = self.function;
        let mut incoming = Vec::new();
        for phi in function.phis(to) {
            self.current = Some(phi);
            let lanes = self.operand(function.incoming_from(phi, from).expect("the verifier checked the phis"))?;
            incoming.push((phi, self.with_fast_math(lanes, function[phi].ty, function[phi].flags)?));
        }
        for (phi, lanes) in incoming {
            self.out.trace.push(Step {
                function: function.id,
                inst: phi,
                reached: self.reached(),
                value: lanes.clone(),
                fault: Term::truth(false),
            });
            self.define(phi, lanes);
        }
        Ok(())
    }

    fn run_block(&mut self, block: Block) -> Modelled<Edges> {
        let (function, mut edges) = (self.function, Edges::new());
        for inst in function.insts(block).filter(|&inst| function[inst].opcode != Opcode::Phi) {
            if self.out.trace.len() > FUEL {
                return unmodelled(format!("running more than {FUEL} instructions"));
            }
            if Term::nodes_made() > self.last_node || self.out.memory.log.len() > MOST_EVENTS {
                return unmodelled("a function of so large a formula");
            }
            if self.out.chooser.is_exhausted() {
                return unmodelled("so many uses of values that may be undef");
            }
            (self.current, self.fault) = (Some(inst), Term::truth(false));
            let reached = self.reached();
            let lanes = match function[inst].opcode {
                Opcode::Invoke => self.invoke(inst, &mut edges)?,
                opcode if opcode.class() == OpClass::Terminator => self.terminator(inst, &mut edges)?,
                _ => self.instruction(inst)?,
            };
            self.out.trace.push(Step {
                function: function.id,
                inst,
                reached,
                value: lanes.clone(),
                fault: self.fault.clone(),
            });
            self.define(inst, lanes);
        }
        Ok(edges)
    }

    fn instruction(&mut self, inst: Inst) -> Modelled<Vec<Lane>> {
        self.note_unmodelled_metadata(inst);
        match self.function[inst].opcode {
            Opcode::Alloca => self.alloca(inst),
            Opcode::Load | Opcode::Store if !self.function.is_simple_access(inst) => self.opaque_instruction(inst),
            Opcode::Load => self.load_instruction(inst),
            Opcode::Store => self.store_instruction(inst),
            Opcode::Fence | Opcode::CmpXchg | Opcode::AtomicRmw => self.opaque_instruction(inst),
            Opcode::VaArg => self.va_arg(inst),
            Opcode::Call => self.call(inst, None),
            Opcode::LandingPad => self.landing_pad(inst),
            Opcode::CatchPad | Opcode::CleanupPad => unmodelled("a funclet"),
            _ => self.compute_instruction(inst),
        }
    }

    fn invoke(&mut self, inst: Inst, edges: &mut Edges) -> Modelled<Vec<Lane>> {
        let mut unwinds = Term::truth(false);
        let lanes = self.call(inst, Some(&mut unwinds))?;
        edges.extend(self.function.successors(self.function.block_of(inst)).zip([unwinds.not(), unwinds]));
        Ok(lanes)
    }

    fn terminator(&mut self, inst: Inst, edges: &mut Edges) -> Modelled<Vec<Lane>> {
        let block = |value: &Value| value.as_block().expect("the verifier checked the targets");
        match (self.function[inst].opcode, self.function.body.operands(inst)) {
            (Opcode::Br, [target]) => edges.push((block(target), Term::truth(true))),
            (Opcode::Br, [condition, if_true, if_false]) => {
                let condition = self.well_defined(*condition)?.bits;
                edges.extend([(block(if_true), condition.clone()), (block(if_false), condition.not())]);
            }
            (Opcode::Switch, [value, default, cases @ ..]) => {
                let value = self.well_defined(*value)?.bits;
                for case in cases.chunks(2) {
                    edges.push((block(&case[1]), value.equals(&self.scalar_operand(case[0])?.bits)));
                }
                edges.push((block(default), Term::any(edges.iter().map(|(_, taken)| taken.clone())).not()));
            }
            (Opcode::Unreachable, _) => self.undefined_if(&Term::truth(true)),
            (Opcode::Ret, values) => return self.ret(values.first().copied()),
            (Opcode::Resume, _) => self.resume(inst)?,
            (opcode, _) => return unmodelled(format!("`{opcode}`")),
        }
        Ok(Vec::new())
    }

    fn ret(&mut self, value: Option<Value>) -> Modelled<Vec<Lane>> {
        let (function, reached) = (self.function, self.reached());
        let lanes = value.map_or(Ok(Vec::new()), |value| self.operand(value))?;
        self.undefined_if(&Term::truth(self.frame().has_attr(AttrKind::NoReturn)));
        self.end_frame(&lanes)?;
        if self.frames.len() > 1 {
            self.return_to_caller(&lanes);
            return Ok(lanes);
        }
        let attrs = self.world.subjects[self.side as usize].attrs.result;
        let lanes = self.apply_attributes(lanes, function.signature().result, &[attrs])?;
        self.out.result = match &self.out.result[..] {
            [] => lanes.clone(),
            others => lanes.iter().zip(others).map(|(lane, other)| Lane::select(&reached, lane, other)).collect(),
        };
        self.out.returns = self.out.returns.or(&reached);
        Ok(lanes)
    }

    /// The exception is whatever the last call made it. Which clauses catch it is the personality's affair.
    fn landing_pad(&mut self, inst: Inst) -> Modelled<Vec<Lane>> {
        if !self.function.operands(inst).is_empty() {
            return unmodelled("a `landingpad` with clauses");
        }
        self.doubt("what a `landingpad` receives is not modelled");
        let types = shape::lane_types(self.function.cx, self.function[inst].ty)?;
        Ok(self.values_from_call("exception", &self.path.calls.clone(), &types))
    }
}

impl Path {
    /// The two never both happen.
    pub(super) fn merge(mut self, other: &Self) -> Self {
        let pick = other.condition.clone();
        for (own, theirs) in self.values.iter_mut().zip(&other.values) {
            *own = match (own.take(), theirs) {
                (Some(a), Some(b)) if Rc::ptr_eq(&a, b) => Some(a),
                (Some(a), Some(b)) => {
                    let lanes = a.lanes.iter().zip(&b.lanes).map(|(a, b)| Lane::select(&pick, b, a)).collect();
                    Some(Rc::new(Held { lanes, is_used: (a.is_used.get() || b.is_used.get()).into() }))
                }
                _ => None,
            };
        }
        self.condition = self.condition.or(&pick);
        self.implied.retain(|condition| other.implied.contains(condition));
        self.implied.push(self.condition.clone());
        self.is_running = pick.select(&other.is_running, &self.is_running);
        self.calls = pick.select(&other.calls, &self.calls);
        self.version = pick.select(&other.version, &self.version);
        self.unrolled = self.unrolled.max(other.unrolled);
        self.has_forked |= other.has_forked;
        self
    }
}
