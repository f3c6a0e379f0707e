//! Proof by simulation: the target does what the source does, step by step, however long their loops run.
//!
//! Each function is walked once, in reverse postorder, into one [value graph](graph). A block gets a *guard*, the
//! [decision diagram](diagram) of the paths to it, and a phi a diagram of values, so the shape of the control flow leaves
//! no trace. Stores, calls, returns, and the entries and back edges of loops are *events*. The source's are recorded, and
//! each of the target's must be the one that the source would make next, with operands that [refine](refine) its own.
//! What a loop carries is a variable, and two variables are related by induction: on entry, and on each back edge.
//!
//! What both sides compute alike is one node and costs nothing, so the solver sees only [what differs](local). Whatever
//! could be undefined behaviour in the target must be so in the source, on the same paths.
//!
//! This only proves. Where it cannot, as when stores change places or a loop is unrolled, it says what did not match.

mod calls;
mod conditions;
mod constants;
mod defined;
mod diagram;
mod events;
mod facts;
mod graph;
mod instructions;
mod local;
mod memory;
mod private;
mod promise;
mod refine;
mod signature;
mod walk;

use rustc_hash::{FxHashMap, FxHashSet};
use sloyd_ir::Opcode;

use crate::machine::{Side, Subject, Tag, TagReader};
use crate::solve::Solver;
use graph::{FALSE, Graph, Id, Kind, TRUE, Ty, VOID};
use walk::Position;

/// What did not match, or has no model.
pub struct Stuck(pub String);

type Proof<T = ()> = Result<T, Stuck>;

fn fail<T>(what: impl Into<String>) -> Proof<T> {
    Err(Stuck(what.into()))
}

/// How often a wrong guess of which variables go together is taken back.
const MOST_GUESSES: usize = 4;
/// The steps that one attempt may take.
const LEAST_WORK: usize = 400_000;
const WORK_PER_INSTRUCTION: usize = 500;
/// Nodes and diagrams are walked by recursion, to a depth that grows with the function.
const STACK_BYTES_PER_INSTRUCTION: usize = 16 << 10;

/// The source's calls are followed into those of its callees that `source` has. The target's are not.
pub fn prove(source: &Subject<'_>, target: &Subject<'_>, undef_inputs: bool, solver: &mut Solver) -> Proof {
    signature::compare(source, target)?;
    let bytes = (size_of_all(source, target) + 64) * STACK_BYTES_PER_INSTRUCTION;
    stacker::maybe_grow(bytes, bytes, || {
        let (mut layouts, mut wrong_guesses) = (<[private::Layout; 2]>::default(), FxHashSet::default());
        // Which of the target's allocas are private is found by walking it alone, as if it were a source.
        while target.function.all_insts().any(|inst| target.function[inst].opcode == Opcode::Alloca) {
            let mut alone =
                Simulation::new([target; 2], [layouts[1].clone(), Default::default()], undef_inputs, solver);
            if !alone.walk_source()? {
                break;
            }
            layouts[1] = std::mem::take(&mut alone.layouts[0]);
        }
        loop {
            let mut simulation = Simulation::new([source, target], layouts, undef_inputs, solver);
            if !simulation.walk_source()? {
                simulation.wrong_guesses.clone_from(&wrong_guesses);
                let outcome = simulation.walk_target();
                if outcome.is_ok() || simulation.wrong_guesses == wrong_guesses || wrong_guesses.len() >= MOST_GUESSES {
                    return outcome;
                }
                wrong_guesses = simulation.wrong_guesses;
            }
            layouts = simulation.layouts;
        }
    })
}

fn size_of_all(source: &Subject<'_>, target: &Subject<'_>) -> usize {
    source.functions().chain([target.function]).map(|function| function.all_insts().count()).sum()
}

struct Simulation<'a, 's> {
    subjects: [&'s Subject<'a>; 2],
    undef_inputs: bool,
    solver: &'s mut Solver,
    graph: Graph,
    /// The side that is being walked, and how far it has come.
    side: Side,
    here: Position,
    /// The innermost loop around that place.
    home: Option<usize>,

    events: Vec<events::Event>,
    /// For each state, the events that may come next, with the guards under which they do.
    successors: FxHashMap<Id, Vec<(usize, Id)>>,
    waiting: facts::Waiting,
    /// The paths on which the source has undefined behaviour.
    undefined: Id,
    /// What else the source does that could be undefined behaviour.
    loads: Vec<memory::LoadRecord>,
    divisions: Vec<(Id, Id)>,
    /// Pointers that are not null under a guard, since something in their bounds is accessed.
    accessed: FxHashMap<Id, Id>,
    extents: Vec<promise::Extent>,
    demands: defined::Demands,

    loops: Vec<walk::LoopRecord>,
    variables: Vec<walk::Variable>,
    /// For each run of an operation that has a choice, its guard and its loop.
    choices: Vec<(Id, Option<usize>)>,
    first_target_choice: usize,
    globals: Vec<constants::GlobalRecord>,
    objects: Vec<private::Object>,
    private: private::Histories,
    layouts: [private::Layout; 2],
    tags: Vec<std::rc::Rc<Tag>>,
    tag_readers: [TagReader; 2],
    reads: FxHashMap<(Id, memory::Location, Ty), Id>,

    relation: refine::Relation,
    /// Pairs of variables, by their names, that an earlier attempt has found not to go together.
    wrong_guesses: FxHashSet<[u128; 2]>,
}

impl<'a, 's> Simulation<'a, 's> {
    fn new(
        subjects: [&'s Subject<'a>; 2],
        layouts: [private::Layout; 2],
        undef_inputs: bool,
        solver: &'s mut Solver,
    ) -> Self {
        Self {
            subjects,
            undef_inputs,
            solver,
            graph: Graph::new(LEAST_WORK + WORK_PER_INSTRUCTION * size_of_all(subjects[0], subjects[1])),
            side: Side::Source,
            here: Position { guard: TRUE, state: VOID, barrier: VOID, history: VOID },
            home: None,
            events: vec![events::Event::start()],
            successors: FxHashMap::default(),
            waiting: facts::Waiting::default(),
            undefined: FALSE,
            loads: Vec::new(),
            divisions: Vec::new(),
            accessed: FxHashMap::default(),
            extents: Vec::new(),
            demands: defined::Demands::default(),
            loops: Vec::new(),
            variables: Vec::new(),
            choices: Vec::new(),
            first_target_choice: 0,
            globals: Vec::new(),
            objects: Vec::new(),
            private: private::Histories::default(),
            layouts,
            tags: Vec::new(),
            tag_readers: Default::default(),
            reads: FxHashMap::default(),
            relation: refine::Relation::default(),
            wrong_guesses: FxHashSet::default(),
        }
    }

    /// True if it must be walked again, with the layout that is known now.
    fn walk_source(&mut self) -> Proof<bool> {
        self.walk_subject(Side::Source)?;
        self.read_all_variables()?;
        Ok(self.settle_layout())
    }

    fn walk_target(&mut self) -> Proof {
        self.first_target_choice = self.choices.len();
        self.sort_facts();
        self.release_facts(0, TRUE);
        let outcome = self.walk_subject(Side::Target).and_then(|()| self.check_inductions());
        if self.graph.is_exhausted() {
            return fail("a function of so many paths");
        }
        if self.settle_layout() {
            return fail("an alloca whose address is taken in so roundabout a way");
        }
        outcome
    }

    fn walk_subject(&mut self, side: Side) -> Proof {
        let state = self.graph.node(Kind::State(0), Ty::Memory, &[]);
        (self.side, self.here, self.home) =
            (side, Position { guard: TRUE, state, barrier: state, history: VOID }, None);
        self.walk_function()
    }
}
