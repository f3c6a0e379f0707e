//! What the program does: its functions, their control flow and frames, and how they call each other.

mod callees;
mod conventions;
mod flow;
mod frame;
mod liveness;
mod parts;

use rayon::prelude::*;

pub use conventions::{Contract, Conventions};
pub use flow::{Callee, Flow, Node, NodeId};
pub use frame::{Action, Frame};
pub use liveness::Needs;
pub use parts::{Code, Part};

use crate::elf::Binary;
use crate::{Error, Obstacle};

pub struct Program<'a> {
    pub code: Code<'a>,
    /// By address.
    pub functions: Vec<Function>,
    pub conventions: Conventions,
}

pub struct Function {
    pub entry: u64,
    /// Indices in [`Code::parts`], that of the entry first.
    pub parts: Vec<usize>,
    pub body: Result<Body, Obstacle>,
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
        let callees = callees::Callees::new(&code, &groups);
        let functions = groups.into_par_iter().map(|parts| {
            let body = flow::nodes(&code, &callees, &parts).and_then(|mut nodes| {
                let frame = frame::analyze(&mut nodes)?;
                Ok(Body { nodes, frame })
            });
            Function { entry: code.parts[parts[0]].fde.range.start, parts, body }
        });
        let functions: Vec<_> = functions.collect();
        let unknown = functions.iter().filter(|function| function.body.is_err()).flat_map(|function| &function.parts);
        let targets = unknown.flat_map(|&part| &code.parts[part].instructions).filter_map(parts::direct_target);
        let conventions = Conventions::infer(&functions, targets.map(|target| callees.at(target).0));
        Ok(Self { code, functions, conventions })
    }

    pub fn parts_of(&self, function: &Function) -> impl Iterator<Item = &Part> {
        function.parts.iter().map(|&part| &self.code.parts[part])
    }

    pub fn name(&self, function: &Function) -> String {
        match self.code.binary.symbols_in(function.entry..function.entry + 1) {
            [symbol, ..] => String::from_utf8_lossy(symbol.name).into_owned(),
            [] => format!("{:#x}", function.entry),
        }
    }
}

impl Body {
    pub fn reached(&self) -> impl DoubleEndedIterator<Item = (NodeId, &Node)> + Clone {
        self.nodes.iter().enumerate().filter(|(_, node)| node.is_reached)
    }
}
