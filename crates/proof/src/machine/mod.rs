//! Runs a function on terms. On constant inputs that is interpretation; on variables it gives the formulas that say
//! everything that the function may do.
//!
//! What is not modelled is never guessed at. It is recorded as a [`Caveat`], with the condition under which it is met,
//! and a verdict that would depend on it is not given.

mod access;
mod address;
mod allocation;
mod attributes;
mod bytes;
mod call;
mod chooser;
mod compute;
mod constant;
mod event;
mod floats;
mod flow;
mod frame;
mod inputs;
mod intrinsic;
mod lane;
mod library;
mod memory;
mod no_alias;
mod promises;
mod shape;
mod standard_names;
mod strings;
mod subject;
mod tbaa;
mod variadic;
mod world;

use std::cell::Cell;
use std::fmt;
use std::rc::Rc;

use sloyd_ir::{Flags, Function, GlobalId, Inst, Value, ValueKind};
use sloyd_semantics::{Bits, Effects};

use crate::term::Term;
pub use attributes::UNMODELLED_METADATA;
pub use chooser::{Chooser, is_wholly_undef};
pub use event::CallRecord;
pub use lane::{BLOCK_BITS, Lane, Mismatch, block, block_number, is_local};
pub use memory::{Entry, Extent, Memory, Placement, Reader, Region, Storage, outer_base, outer_end};
pub use promises::{Contract, added_promise};
pub use shape::{lane_types, member, parts, size, sort, store_size};
pub use subject::{Subject, direct_callees};
pub use tbaa::{MemoryType, Tag, TagReader};
pub use world::{OpaqueCallees, Side, World, are_alike, counterpart};

/// Names something that has no model, as in "... is not modelled".
#[derive(Clone, Debug)]
pub struct Unmodelled(pub String);

impl fmt::Display for Unmodelled {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} is not modelled", self.0)
    }
}

pub type Modelled<T> = Result<T, Unmodelled>;

fn unmodelled<T>(what: impl Into<String>) -> Modelled<T> {
    Err(Unmodelled(what.into()))
}

/// Which verdicts a caveat rules out, where its condition can hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Forbids {
    /// The model allows less than may happen.
    Proof,
    /// The model allows more than may happen, so a counterexample may not be real.
    Refutation,
    Both,
}

#[derive(Clone, Debug)]
pub struct Caveat {
    pub condition: Term,
    pub forbids: Forbids,
    pub reason: String,
}

/// A way out of the function after which the caller sees memory.
pub struct Exit {
    pub condition: Term,
    /// The moment, in the log of memory.
    pub time: usize,
}

/// Everything that a function does, in terms of its inputs and its choices.
pub struct Execution {
    pub undefined: Term,
    pub returns: Term,
    pub unwinds: Term,
    /// What is returned; empty for `void`, or if nothing ever is.
    pub result: Vec<Lane>,
    /// The exits by unwinding from a call that does not itself see all memory.
    pub unwinding_exits: Vec<Exit>,
    pub calls: Vec<CallRecord>,
    pub memory: Memory,
    pub extents: Vec<Extent>,
    pub chooser: Chooser,
    pub caveats: Vec<Caveat>,
    /// The arguments, before their attributes apply.
    pub inputs: Vec<Vec<Lane>>,
    pub trace: Vec<Step>,
}

/// An instruction that may be run.
pub struct Step {
    pub function: GlobalId,
    pub inst: Inst,
    /// The condition that it is.
    pub reached: Term,
    pub value: Vec<Lane>,
    /// The condition that it then has undefined behaviour.
    pub fault: Term,
}

/// A value in a register.
struct Held {
    lanes: Vec<Lane>,
    /// Whether some use has its `undef` variables, so that the next needs new ones.
    is_used: Cell<bool>,
}

impl Held {
    fn new(lanes: Vec<Lane>) -> Option<Rc<Self>> {
        Some(Rc::new(Self { lanes, is_used: Cell::new(false) }))
    }
}

/// The state on some set of paths.
#[derive(Clone)]
struct Path {
    /// The branches taken. It guards what is done to memory.
    condition: Term,
    /// Conditions that `condition` implies.
    implied: Vec<Term>,
    /// That each call on the way has returned.
    is_running: Term,
    /// By instruction, and then by argument.
    values: Vec<Option<Rc<Held>>>,
    /// How many calls with side effects have been made.
    calls: Term,
    /// Equal on two paths only if the memory that a call can see is.
    version: Term,
    /// How many loops have gone round when they might not have.
    unrolled: u32,
    /// Whether a branch that could go either way has been taken since a loop last went round.
    has_forked: bool,
}

struct Machine<'a, 'w> {
    /// That of the innermost frame.
    function: Function<'a>,
    frames: Vec<frame::Frame<'a>>,
    /// For each origin, that of the pointer which was passed for its parameter.
    parent_origins: Vec<Term>,
    tags: tbaa::TagReader,
    /// How often loops may go round when they need not.
    unroll: u32,
    side: Side,
    world: &'w mut World<'a>,
    /// The source's calls, when this is the target.
    source_calls: &'w [CallRecord],
    path: Path,
    out: Execution,
    /// The instruction being run, and whether it has undefined behaviour.
    current: Option<Inst>,
    fault: Term,
    /// What [`Term::nodes_made`] may reach.
    last_node: u64,
    accesses: Vec<access::AccessRecord>,
    /// The pointers that have been turned into integers.
    exposed: Vec<Lane>,
    /// The key of each allocation so far.
    allocations: Vec<String>,
    /// The blocks of `dereferenceable` arguments, which last throughout.
    lasting: Vec<(Term, Term)>,
}

/// How many terms an execution may make, unless the user says otherwise.
pub const MAX_TERMS: u64 = 1_000_000;

/// What an execution is given besides the function.
pub struct Setup<'w> {
    pub side: Side,
    /// How often loops may go round when they need not.
    pub unroll: u32,
    pub max_terms: u64,
    /// Values for the arguments, in place of variables.
    pub arguments: Option<&'w [sloyd_ir::Const]>,
    pub source_calls: &'w [CallRecord],
}

pub fn execute(world: &mut World<'_>, setup: &Setup<'_>) -> Modelled<Execution> {
    let Subject { function, attrs, .. } = world.subjects[setup.side as usize];
    let path = Path {
        condition: Term::truth(true),
        implied: Vec::new(),
        is_running: Term::truth(true),
        values: vec![None; function.inst_slots() + function.args().len()],
        calls: Term::number(event::IDENTITY_BITS, 0),
        version: Term::number(event::IDENTITY_BITS, 0),
        unrolled: 0,
        has_forked: false,
    };
    let out = Execution {
        undefined: Term::truth(false),
        returns: Term::truth(false),
        unwinds: Term::truth(false),
        result: Vec::new(),
        unwinding_exits: Vec::new(),
        calls: Vec::new(),
        memory: Memory::default(),
        extents: Vec::new(),
        chooser: Chooser::new(setup.side.name()),
        caveats: Vec::new(),
        inputs: Vec::new(),
        trace: Vec::new(),
    };
    let (accesses, exposed, allocations, lasting) = Default::default();
    let (side, source_calls, fault) = (setup.side, setup.source_calls, Term::truth(false));
    let mut machine = Machine {
        function,
        frames: Vec::new(),
        parent_origins: vec![lane::origin_number(lane::NO_ORIGIN)],
        tags: tbaa::TagReader::default(),
        unroll: setup.unroll,
        side,
        world,
        source_calls,
        path,
        out,
        current: None,
        last_node: Term::nodes_made().saturating_add(setup.max_terms),
        fault,
        accesses,
        exposed,
        allocations,
        lasting,
    };
    machine.frames.push(machine.new_frame(function, [attrs; 2]));
    machine.create_globals()?;
    machine.receive_arguments(setup.arguments)?;
    machine.run_frame();
    Ok(machine.out)
}

impl Machine<'_, '_> {
    /// The condition that execution gets here.
    fn reached(&self) -> Term {
        self.path.condition.and(&self.path.is_running)
    }

    fn undefined_if(&mut self, condition: &Term) {
        if !condition.is_false() {
            self.fault = self.fault.or(condition);
            self.out.undefined = self.out.undefined.or(&self.reached().and(condition));
        }
    }

    fn caveat(&mut self, condition: &Term, forbids: Forbids, reason: impl Into<String>) {
        let met = condition.and_then(|| self.reached());
        if met.is_false() {
            return;
        }
        self.out.caveats.push(Caveat { condition: met, forbids, reason: reason.into() });
        if forbids == Forbids::Both {
            // What would follow is not known, so it must not count, least of all as the source's undefined behaviour.
            self.path.is_running = self.path.is_running.and(&condition.not());
        }
    }

    /// From here on, a counterexample may not be real.
    fn doubt(&mut self, reason: impl Into<String>) {
        self.caveat(&Term::truth(true), Forbids::Refutation, reason);
    }

    /// Notes something that only makes more behaviour undefined, and that is being ignored.
    fn ignore_promise(&mut self, what: &str) {
        self.ignore_promise_if(&Term::truth(true), what);
    }

    fn ignore_promise_if(&mut self, condition: &Term, what: &str) {
        let forbids = if self.side == Side::Source { Forbids::Refutation } else { Forbids::Proof };
        self.caveat(condition, forbids, format!("{what} is not modelled"));
    }

    fn slot_of(&self, value: Value) -> Option<usize> {
        match value.kind() {
            ValueKind::Inst(inst) => Some(inst.index()),
            ValueKind::Arg(arg) => Some(self.function.inst_slots() + arg.index()),
            _ => None,
        }
    }

    fn define(&mut self, value: impl Into<Value>, lanes: Vec<Lane>) {
        if let Some(slot) = self.slot_of(value.into()) {
            self.path.values[slot] = Held::new(lanes);
        }
    }

    /// One use of a value.
    fn operand(&mut self, value: Value) -> Modelled<Vec<Lane>> {
        if let Some(constant) = value.as_const() {
            return self.constant(constant);
        }
        let Some(held) = self.slot_of(value).and_then(|slot| self.path.values[slot].clone()) else {
            return unmodelled("an operand that is metadata");
        };
        Ok(if held.is_used.replace(true) { self.out.chooser.use_again(&held.lanes) } else { held.lanes.clone() })
    }

    fn scalar_operand(&mut self, value: Value) -> Modelled<Lane> {
        Ok(self.operand(value)?.swap_remove(0))
    }

    /// The value of a lane that must be neither poison nor undef where `condition` holds.
    fn well_defined_if(&mut self, condition: &Term, lane: &Lane) -> Lane {
        let is_ill_defined = condition.and_then(|| self.out.chooser.is_ill_defined(lane));
        self.undefined_if(&is_ill_defined);
        Lane { poison: Term::truth(false), ..lane.settled() }
    }

    fn well_defined(&mut self, value: Value) -> Modelled<Lane> {
        let lane = self.scalar_operand(value)?;
        Ok(self.well_defined_if(&Term::truth(true), &lane))
    }

    /// Notes the flags that license rewrites without changing any value.
    fn note_rewrite_flags(&mut self, flags: Flags) {
        if self.side == Side::Source && flags.intersects(Flags::REWRITING) {
            self.doubt("`reassoc`, `arcp`, `contract` and `afn` allow results to change in ways that are not modelled");
        }
    }

    fn reader(&mut self) -> Reader<'_> {
        let Execution { memory, chooser, .. } = &mut self.out;
        Reader {
            time: memory.log.len(),
            memory,
            chooser,
            implied: &self.path.implied,
            undef_inputs: self.world.undef_inputs,
        }
    }
}

impl Effects<Term> for Machine<'_, '_> {
    fn choose(&mut self, width: u32) -> Term {
        let kind = self.current.map_or("constant", |inst| self.function[inst].opcode.name());
        self.out.chooser.choose(if kind == "freeze" { kind } else { "float" }, width)
    }

    fn undefined_if(&mut self, condition: Term) {
        Machine::undefined_if(self, &condition);
    }
}
