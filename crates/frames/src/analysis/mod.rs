//! What the program does: its functions, their control flow and frames, and how they call each other.
//!
//! A [`Body`] takes fifty times the memory of its code, so none is kept: a thread builds one again when it needs it.

mod callees;
mod conventions;
mod flow;
mod frame;
mod liveness;
mod parts;
mod references;
mod skeleton;

use rayon::prelude::*;

pub use callees::imported;
pub use conventions::{Contract, Conventions};
pub use flow::{Callee, Flow, Node, NodeId};
pub use frame::{Action, Frame};
pub use liveness::Needs;
pub use parts::{Code, Part};

use self::callees::{Callees, Entries};
use self::skeleton::Skeleton;
use crate::elf::Binary;
use crate::{Error, Obstacle};

pub struct Program<'a> {
    pub code: Code<'a>,
    /// By address.
    pub functions: Vec<Function>,
    pub conventions: Conventions,
    entries: Entries,
}

pub struct Function {
    pub entry: u64,
    /// Indices in [`Code::parts`], that of the entry first.
    pub parts: Vec<usize>,
    /// If it is understood.
    pub frame: Result<Frame, Obstacle>,
    /// The addresses of its direct calls and jumps that can run and lead to the entry of a function, if it is understood.
    pub calls: Box<[u64]>,
}

/// A function that is understood.
pub struct Body {
    /// The entry is first.
    pub nodes: Vec<Node>,
    pub frame: Frame,
}

impl<'a> Program<'a> {
    pub fn analyze(binary: &'a Binary<'a>) -> Result<Self, Error> {
        let code = Code::decode(binary)?;
        let groups = code.group_parts();
        let entries = callees::entries(&code, &groups);
        let callees = Callees { code: &code, functions: &entries };
        let summarize = |parts: Vec<usize>| {
            let body = Body::new(&callees, &parts);
            let skeleton = body.as_ref().ok().map(Skeleton::new);
            let mut calls = Vec::new();
            for (_, node) in body.iter().flat_map(Body::reached) {
                if parts::direct_target(&node.instruction).is_some_and(|target| entries.contains_key(&target)) {
                    calls.push(node.address());
                }
            }
            let blind = called_blindly(&callees, &parts, body.as_ref().ok());
            let (entry, frame) = (code.parts[parts[0]].fde.range.start, body.map(|body| body.frame));
            (Function { entry, parts, frame, calls: calls.into() }, (skeleton, blind))
        };
        let (functions, (skeletons, blind)): (Vec<_>, (Vec<_>, Vec<_>)) = groups.into_par_iter().map(summarize).unzip();
        let from_gaps = code.targets_of_gaps.iter().filter_map(|&target| callees.function_from(target));
        let conventions = Conventions::infer(&skeletons, blind.into_iter().flatten().chain(from_gaps));
        Ok(Self { code, functions, conventions, entries })
    }

    pub fn body(&self, function: &Function) -> Result<Body, Obstacle> {
        Body::new(&Callees { code: &self.code, functions: &self.entries }, &function.parts)
    }

    pub fn parts_of(&self, function: &Function) -> impl Iterator<Item = &Part<'a>> {
        function.parts.iter().map(|&part| &self.code.parts[part])
    }

    pub fn name(&self, function: &Function) -> String {
        match self.code.binary.symbols_in(function.entry..function.entry + 1) {
            [symbol, ..] => String::from_utf8_lossy(symbol.name).into_owned(),
            [] => format!("{:#x}", function.entry),
        }
    }
}

/// The functions that these parts lead to in ways that the body, if there is one, does not account for.
fn called_blindly(callees: &Callees, parts: &[usize], body: Option<&Body>) -> Vec<usize> {
    let (code, mut blind) = (callees.code, Vec::new());
    for part in parts.iter().map(|&part| &code.parts[part]) {
        if code.may_run_past(part) {
            blind.extend(callees.function_from(part.fde.range.end));
        }
        if body.is_none() {
            blind.extend(part.instructions().filter_map(|instruction| callees.function_of(&instruction)));
        }
    }
    for node in body.iter().flat_map(|body| &body.nodes) {
        if !node.is_reached || node.is_open || node.callee() == Some(Callee::Unknown) {
            blind.extend(match node.is_outside {
                true => callees.function_from(node.address()),
                false => callees.function_of(&node.instruction),
            });
        }
    }
    blind
}

impl Body {
    fn new(callees: &Callees, parts: &[usize]) -> Result<Self, Obstacle> {
        let mut nodes = flow::nodes(callees.code, callees, parts)?;
        let frame = frame::analyze(&mut nodes)?;
        Ok(Self { nodes, frame })
    }

    pub fn reached(&self) -> impl DoubleEndedIterator<Item = (NodeId, &Node)> + Clone {
        self.nodes.iter().enumerate().filter(|(_, node)| node.is_reached)
    }
}
