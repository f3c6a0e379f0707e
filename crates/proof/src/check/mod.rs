//! Translation validation: does one function refine another?
//!
//! It does if, for all inputs, everything that the target may do is something that the source may do. A source whose
//! behaviour is undefined may do anything, and a poison value may become any value.
//!
//! A [simulation](crate::simulation) proves most changes, whatever their loops. For the rest, both functions are run
//! whole on symbolic inputs with their loops unrolled to a bound, which can also refute.

mod callees;
mod modules;
mod refinement;
mod report;

use sloyd_ir::Function;
use sloyd_semantics::Bits;

pub use crate::machine::Subject;
use crate::machine::{
    Entry, Forbids, MAX_TERMS, Mismatch, OpaqueCallees, Placement, Storage, World, block, lane_types,
};
use crate::simulation;
use crate::solve::{Answer, Choice, Game, Openings, Solver};
use crate::term::{Model, Term};
use crate::verdict::Failure;
pub use callees::check_with_callees;
pub use modules::ModulePair;
use refinement::Refinement;

#[derive(Clone, Copy, Debug)]
pub struct Options {
    /// How often loops may go round when they need not.
    pub unroll: u32,
    /// How many terms the run of one function may make. The paths that are not finished by then are not modelled.
    pub max_terms: u64,
    /// Whether arguments, memory and the results of calls may be undef, as the language allows.
    pub undef_inputs: bool,
    /// Whether the transformation cannot have looked into other functions, as a function pass cannot.
    pub is_local: bool,
    /// Whether a proof by simulation is tried first.
    pub simulates: bool,
}

impl Default for Options {
    fn default() -> Self {
        Self { unroll: 8, max_terms: MAX_TERMS, undef_inputs: true, is_local: false, simulates: true }
    }
}

#[derive(Clone, Debug)]
pub enum Verdict {
    Proved,
    Refuted(Counterexample),
    /// With the reason.
    Undecided(String),
}

#[derive(Clone, Debug)]
pub struct Counterexample {
    pub failure: Failure,
    /// The inputs, and each value on both sides, in indented lines.
    pub details: String,
}

/// Where nothing else has decided, a few more inputs are tried, undef ones among them: as many as the effort pays for.
const MOST_TRIES: u64 = 300;
const FEWEST_TRIES: u64 = 16;
/// No solver finishes on more terms than this, and merely reading them takes it long.
const LARGEST_FORMULA: usize = 40_000;

/// Whether two functions take and give values of the same shapes, so that it makes sense to compare them.
pub fn have_same_type(source: Function<'_>, target: Function<'_>) -> bool {
    let shape = |function: Function<'_>| {
        let signature = function.signature();
        let types = signature.params.iter().chain([&signature.result]);
        (signature.variadic, types.map(|&ty| lane_types(function.cx, ty).ok()).collect::<Vec<_>>())
    };
    shape(source) == shape(target)
}

/// Proves or refutes that `target` refines `source`. Both must have passed the verifier. No call is followed.
pub fn check(source: Function<'_>, target: Function<'_>, options: Options, solver: &mut Solver) -> Verdict {
    check_with_callees(&Subject::new(source), &Subject::new(target), options, solver)
}

/// Proves that the target keeps step with the source, or says where it does not. The source's callees are followed.
pub fn simulate(
    source: &Subject<'_>,
    target: &Subject<'_>,
    options: Options,
    solver: &mut Solver,
) -> Result<(), String> {
    let target = Subject { callees: Vec::new(), ..target.clone() };
    simulation::prove(source, &target, options.undef_inputs, solver).map_err(|stuck| stuck.0)
}

/// Follows all the calls that the subjects have callees for.
fn compare(sides: &[Subject<'_>; 2], others: OpaqueCallees, options: Options, solver: &mut Solver) -> Verdict {
    // Without undef the formulas are smaller, and a counterexample is easier to understand.
    let plain = match refine(sides, others, options, false) {
        Ok(refinement) => Query::new(&refinement).decide(solver),
        Err(reason) => return Verdict::Undecided(reason),
    };
    match plain {
        Verdict::Proved if options.undef_inputs => {}
        Verdict::Undecided(_) => {
            let effort = solver.options.effort;
            let tries = |terms: u64| (effort / terms.max(1)).clamp(FEWEST_TRIES, MOST_TRIES);
            return sample(sides, options, solver, tries).map_or(plain, Verdict::Refuted);
        }
        _ => return plain,
    }
    let refinement = match refine(sides, others, options, true) {
        Ok(refinement) => refinement,
        Err(reason) => return Verdict::Undecided(reason),
    };
    let query = Query::new(&refinement);
    match query.needs_undef().then(|| query.decide(solver)) {
        Some(Verdict::Undecided(reason)) => {
            Verdict::Undecided(format!("proved unless an input is undef, and then {reason}"))
        }
        verdict => verdict.unwrap_or(plain),
    }
}

/// Looks for a counterexample by evaluating both functions on so many inputs. Finding none proves nothing.
pub fn search(
    source: Function<'_>,
    target: Function<'_>,
    options: Options,
    solver: &mut Solver,
    tries: u64,
) -> Option<Counterexample> {
    sample(&[source, target].map(Subject::new), options, solver, |_| tries)
}

/// `tries` says how many inputs a formula of so many terms gets.
fn sample(
    sides: &[Subject<'_>; 2],
    options: Options,
    solver: &mut Solver,
    tries: impl Fn(u64) -> u64,
) -> Option<Counterexample> {
    let refinement = refine(sides, OpaqueCallees::Trusted, options, options.undef_inputs).ok()?;
    let query = Query::new(&refinement);
    let placement = query.placement(&query.certain);
    let failure = Term::all([query.certain.clone(), placement.basic, placement.disjoint]);
    let tries = tries(failure.size() as u64);
    let model = solver.test(
        &Game { failure, choices: &query.choices, probes: &refinement.probe },
        tries,
        &Openings::default(),
    )?;
    placement.is_complete.then(|| report::counterexample(&refinement, &model))
}

fn refine<'a>(
    sides: &[Subject<'a>; 2],
    others: OpaqueCallees,
    options: Options,
    undef_inputs: bool,
) -> Result<Refinement<'a>, String> {
    let [source, target] = sides.each_ref().map(|side| side.function);
    if !have_same_type(source, target) {
        return Err("the functions have different types".into());
    }
    if source.cx.layout().as_str() != target.cx.layout().as_str() {
        return Err("the modules have different data layouts".into());
    }
    let mut world =
        World::new(sides.clone(), undef_inputs, options.is_local).map_err(|obstacle| obstacle.to_string())?;
    world.opaque_callees = others;
    Refinement::new(world, options).map_err(|obstacle| obstacle.to_string())
}

struct Query<'r, 'a> {
    refinement: &'r Refinement<'a>,
    /// Unless this can hold, the target refines the source.
    possible: Term,
    /// If this can hold, it does not.
    certain: Term,
    choices: Vec<Choice>,
}

impl<'r, 'a> Query<'r, 'a> {
    fn new(refinement: &'r Refinement<'a>) -> Self {
        let Refinement { source, target, failures, caveats, .. } = refinement;
        let unless = |allowed| Term::any(caveats.iter().filter(|x| x.forbids != allowed).map(|x| x.condition.clone()));
        let mismatch = Mismatch::any(failures.iter().map(|(_, mismatch)| mismatch.clone()));
        let is_defined = source.undefined.not();
        let possible = is_defined.and(&mismatch.either().or(&unless(Forbids::Refutation)));
        let certain = is_defined.and(&mismatch.certain).and(&unless(Forbids::Proof).not());

        let outputs = target.result.iter().chain(target.calls.iter().flat_map(|call| &call.arguments));
        let probed = refinement.compared_bytes.iter().map(|(_, [_, byte])| byte);
        let outputs: Vec<_> = outputs.chain(probed).flat_map(|lane| [lane.bits.clone(), lane.block.clone()]).collect();
        let live = possible.variables().into_iter().chain(certain.variables()).collect();
        Self { refinement, possible, certain, choices: source.chooser.choices(&target.chooser, &live, &outputs) }
    }

    /// If the target uses each undef input once and does not care that it is undef, and the source pins none, then the
    /// source can see the same value at each of its own uses, which is the case that has been proved.
    fn needs_undef(&self) -> bool {
        let Refinement { source, target, .. } = self.refinement;
        source.chooser.has_pinned
            || target.chooser.has_tested_undef
            || !target.chooser.uses_each_undef_once(&self.possible.variables())
    }

    fn placement(&self, formula: &Term) -> Placement {
        let Refinement { world, source, target, .. } = self.refinement;
        let objects = source.memory.objects.iter().chain(&target.memory.objects);
        let is_shared = |number: u32| !world.globals[(number - block::OUTER) as usize].contains(&None);
        let globals: Vec<_> =
            objects.filter(|x| x.storage == Storage::Global).map(|x| (x, is_shared(x.number))).collect();
        let is_free = |entry: &Entry| match entry {
            Entry::Lifetime { block, .. } => !source.memory.is_heap(block).is_false(),
            _ => matches!(entry, Entry::Free { .. }),
        };
        let frees = source.memory.log.iter().chain(&target.memory.log).any(is_free);
        Placement::new(formula, &[&source.extents[..], &target.extents].concat(), &globals, frees)
    }

    /// Whether some input, with memory laid out as it can be, makes `formula` hold whatever the source chooses.
    fn solve(&self, formula: &Term, solver: &mut Solver) -> Result<Option<Model>, String> {
        let placement = self.placement(formula);
        let play = |solver: &mut Solver, assumed: Term| match solver.play(&Game {
            failure: formula.and(&assumed),
            choices: &self.choices,
            probes: &self.refinement.probe,
        }) {
            Answer::Satisfiable(model) => Ok(Some(model)),
            Answer::Unsatisfiable => Ok(None),
            Answer::Unknown(reason) => Err(reason.to_string()),
        };
        let model = play(solver, placement.basic.clone())?;
        if model.is_none() || placement.disjoint.is_true() {
            return Ok(model);
        }
        let assumed = placement.basic.and(&placement.disjoint);
        match play(solver, assumed.clone())? {
            Some(_) if !placement.is_complete => Err("so many objects in memory are not modelled".into()),
            None if matches!(solver.satisfy(&assumed), Answer::Unsatisfiable) => {
                Err("the objects do not fit in memory".into())
            }
            model => Ok(model),
        }
    }

    fn decide(&self, solver: &mut Solver) -> Verdict {
        let refuted = |model| Verdict::Refuted(report::counterexample(self.refinement, &model));
        if self.possible.size() > LARGEST_FORMULA {
            return Verdict::Undecided(self.certain_obstacle().unwrap_or_else(|| "the function is too large".into()));
        }
        let obstacle = match self.solve(&self.possible, solver) {
            Ok(None) => return Verdict::Proved,
            Ok(Some(model)) if self.possible == self.certain => return refuted(model),
            Ok(Some(model)) => self.obstacle(&model),
            Err(reason) => return Verdict::Undecided(self.certain_obstacle().unwrap_or(reason)),
        };
        match self.solve(&self.certain, solver) {
            Ok(Some(model)) => refuted(model),
            Ok(None) => Verdict::Undecided(obstacle.unwrap_or_else(|| PROVENANCE.into())),
            Err(reason) => Verdict::Undecided(obstacle.unwrap_or(reason)),
        }
    }

    /// The caveat that the model runs into, the gravest first.
    fn obstacle(&self, model: &Model) -> Option<String> {
        let met = self.refinement.caveats.iter().filter(|caveat| model.holds(&caveat.condition));
        met.min_by_key(|caveat| caveat.forbids == Forbids::Refutation).map(|caveat| caveat.reason.clone())
    }

    fn certain_obstacle(&self) -> Option<String> {
        let mut caveats = self.refinement.caveats.iter();
        caveats.find(|x| x.forbids != Forbids::Refutation && x.condition.is_true()).map(|caveat| caveat.reason.clone())
    }
}

const PROVENANCE: &str =
    "the two differ only in what is not modelled: the provenance of integers, or an attribute of a call";
