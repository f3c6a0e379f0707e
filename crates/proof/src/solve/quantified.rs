//! Refinement's one alternation of quantifiers: is there an input for which *every* choice of the source fails?
//!
//! Solvers are poor at this, but the right choice for the source is nearly always one that the target made. So the
//! source's choices are instantiated, first by that guess and then with whatever defeats each candidate input.

use rustc_hash::{FxHashMap, FxHashSet};
use sloyd_semantics::Bits;

use super::outline::outline;
use super::search::exhaust;
use super::{Answer, GaveUp, QUICK_SEARCH, Solver, guess};
use crate::term::{Model, Term};

/// A variable that the source is free to pick.
#[derive(Clone, Debug)]
pub struct Choice {
    pub variable: Term,
    /// Likely good picks, the best first. They mention no choice of the source.
    pub hints: Vec<Term>,
}

/// The question whether some input makes `failure` true whatever the `choices` are.
pub struct Game<'a> {
    pub failure: Term,
    pub choices: &'a [Choice],
    /// Variables that may depend on the choices: where to look for a difference.
    pub probes: &'a [Term],
}

/// Rounds of instantiation before the solver gets the quantifier itself, and in all.
const ROUNDS_BEFORE_QUANTIFIER: usize = 3;
const ROUNDS: usize = 16;
/// With so few bits to choose, instantiation soon runs out of cases, and is given the time to.
const FEW_BITS: u32 = 20;
const ROUNDS_WITH_FEW_BITS: usize = 96;

/// Once a guess has failed, the next is likely to fail too, and sampling finds out sooner than a solver starts.
const SAMPLES_PER_ROUND: u64 = 1000;

type Picks = FxHashMap<Term, Term>;

/// Picks that were needed in one game, to start from in others like it.
#[derive(Default)]
pub struct Openings(Vec<Picks>);

impl Solver {
    /// A model gives the input; in it, the choices are zero.
    pub fn play(&mut self, game: &Game<'_>) -> Answer {
        self.play_from(game, &mut Openings::default())
    }

    fn play_from(&mut self, game: &Game<'_>, openings: &mut Openings) -> Answer {
        let mut rounds = Rounds::new(game, openings);
        if rounds.choices.is_empty() {
            return self.satisfy(&game.failure);
        }
        let is_finite = self.options.program.is_some() && !rounds.has_wide_choice();
        if let Some(failure) = is_finite.then(|| outline(&game.failure)).flatten() {
            // Picks are found far sooner without the arithmetic, and are mostly the same.
            let sketch = Game { failure, ..*game };
            match Rounds::new(&sketch, openings).run(self, openings) {
                Ok(Answer::Satisfiable(_)) => rounds = Rounds::new(game, openings),
                answer => return answer.unwrap_or_else(Answer::Unknown),
            }
        }
        rounds.run(self, openings).unwrap_or_else(Answer::Unknown)
    }

    /// Plays several games, and gives the first answer that is not `Unsatisfiable`, with the index of its game.
    pub fn play_all(&mut self, games: &[Game<'_>], openings: &mut Openings) -> (usize, Answer) {
        let mut open: Vec<_> = games.iter().map(|game| Rounds::new(game, openings).conjunction()).enumerate().collect();
        // Most games are settled by the first guesses at the choices, and so all together.
        open.retain(|(_, formula)| !matches!(exhaust(formula, QUICK_SEARCH), Some(Answer::Unsatisfiable)));
        if open.len() > 1 {
            match self.satisfy(&Term::any(open.iter().map(|(_, formula)| formula.clone()))) {
                Answer::Satisfiable(_) => {}
                answer => return (open[open.len() - 1].0, answer),
            }
        }
        let mut answers = open.into_iter().map(|(index, _)| (index, self.play_from(&games[index], openings)));
        answers.find(|(_, answer)| !matches!(answer, Answer::Unsatisfiable)).unwrap_or((0, Answer::Unsatisfiable))
    }

    /// Tries the picks that are known, and splits into cases what is too hard.
    pub fn play_by_cases(&mut self, game: &Game<'_>, openings: &Openings) -> Answer {
        let rounds = Rounds::new(game, openings);
        match self.satisfy_by_cases(&rounds.conjunction()) {
            Answer::Satisfiable(model) if !matches!(rounds.defeat(self, &model), Ok(None)) => {
                Answer::Unknown(GaveUp::Limit)
            }
            answer => answer,
        }
    }

    /// Looks for such an input by sampling alone.
    pub fn test(&mut self, game: &Game<'_>, tries: u64, openings: &Openings) -> Option<Model> {
        let mut rounds = Rounds::new(game, openings);
        for _ in 0..ROUNDS {
            let candidate = guess(&rounds.conjunction(), tries)?;
            match rounds.defeat(self, &candidate).ok()? {
                Some(picks) => rounds.instantiate(picks),
                None => return Some(candidate),
            }
        }
        None
    }
}

struct Rounds<'a> {
    failure: &'a Term,
    choices: Vec<&'a Choice>,
    probes: Vec<Term>,
    /// `failure` at each set of picks so far, each with probes of its own.
    instances: Vec<Term>,
}

impl<'a> Rounds<'a> {
    fn new(game: &'a Game<'_>, openings: &Openings) -> Self {
        let present = game.failure.variables();
        let choices = game.choices.iter().filter(|choice| present.contains(&choice.variable)).collect();
        let probes = game.probes.iter().filter(|probe| present.contains(probe)).cloned().collect();
        let mut rounds = Self { failure: &game.failure, choices, probes, instances: Vec::new() };
        let best = |choice: &Choice| choice.hints.first().cloned().unwrap_or_else(|| choice.variable.like(0));
        rounds.instantiate(rounds.picks(best));
        for picks in &openings.0 {
            if rounds.choices.iter().any(|choice| picks.contains_key(&choice.variable)) {
                rounds.instantiate(
                    rounds.picks(|choice| picks.get(&choice.variable).cloned().unwrap_or_else(|| best(choice))),
                );
            }
        }
        rounds
    }

    /// Whether a whole value is to be chosen, rather than one of a few behaviours.
    fn has_wide_choice(&self) -> bool {
        self.choices.iter().any(|choice| choice.variable.width() > 5)
    }

    fn conjunction(&self) -> Term {
        Term::all(self.instances.iter().cloned())
    }

    fn run(&mut self, solver: &mut Solver, openings: &mut Openings) -> Result<Answer, GaveUp> {
        let few_bits = self.choices.iter().map(|choice| choice.variable.width()).sum::<u32>() <= FEW_BITS;
        let has_wide_choice = self.has_wide_choice();
        for round in 0..if few_bits { ROUNDS_WITH_FEW_BITS } else { ROUNDS } {
            if round == ROUNDS_BEFORE_QUANTIFIER
                && (has_wide_choice || !few_bits)
                && let Some(answer) = self.quantify(solver)
            {
                return Ok(answer);
            }
            let formula = self.conjunction();
            let sampled = if round > 0 { guess(&formula, solver.affordable(SAMPLES_PER_ROUND)) } else { None };
            let candidate = match sampled.map_or_else(|| solver.satisfy(&formula), Answer::Satisfiable) {
                Answer::Satisfiable(model) => model,
                other => return Ok(other),
            };
            match self.defeat(solver, &candidate)? {
                Some(picks) => {
                    openings.0.extend((!has_wide_choice).then(|| picks.clone()));
                    self.instantiate(picks);
                }
                None => return Ok(Answer::Satisfiable(candidate)),
            }
        }
        Err(if solver.options.program.is_some() { GaveUp::Limit } else { GaveUp::NoSolver })
    }

    fn picks(&self, mut pick: impl FnMut(&Choice) -> Term) -> Picks {
        self.choices.iter().map(|choice| (choice.variable.clone(), pick(choice))).collect()
    }

    fn probes_of(&self, instance: usize) -> Picks {
        let copy = |(index, probe): (usize, &Term)| {
            (probe.clone(), Term::variable(&format!("probe {index} of instance {instance}"), probe.width()))
        };
        self.probes.iter().enumerate().filter(|_| instance > 0).map(copy).collect()
    }

    fn instantiate(&mut self, mut picks: Picks) {
        picks.extend(self.probes_of(self.instances.len()));
        self.instances.push(self.failure.substitute(&picks));
    }

    /// Picks with which the source does not fail on the candidate input, if there are any.
    fn defeat(&self, solver: &mut Solver, candidate: &Model) -> Result<Option<Picks>, GaveUp> {
        let open: FxHashSet<_> = self.choices.iter().map(|choice| &choice.variable).collect();
        let copies = if self.probes.is_empty() { 1 } else { self.instances.len() };
        let fails = Term::any((0..copies).map(|instance| self.failure.substitute(&self.probes_of(instance))));
        let escapes = candidate.specialize(&fails, |variable| open.contains(variable)).not();
        let Some(escape) = found(solver.satisfy(&escapes))? else { return Ok(None) };

        // A hint generalizes to other inputs as a constant does not, so prefer an escape made of hints.
        let hints: Vec<_> = self.choices.iter().flat_map(|choice| &choice.hints).collect();
        let hinted: FxHashMap<_, _> = hints.iter().copied().zip(candidate.values(&hints)).collect();
        let takes_hint = |choice: &&Choice| {
            let options = choice.hints.iter().map(|hint| choice.variable.equals(&Term::Known(hinted[hint].clone())));
            Term::any(options).or(&Term::truth(choice.hints.is_empty()))
        };
        let by_hints = escapes.and(&Term::all(self.choices.iter().map(takes_hint)));
        let escape = if hints.is_empty() { None } else { found(solver.satisfy(&by_hints))? }.unwrap_or(escape);
        Ok(Some(self.picks(|choice| {
            let value = escape.value(&choice.variable);
            choice.hints.iter().find(|hint| hinted[hint] == value).cloned().unwrap_or(Term::Known(value))
        })))
    }

    /// Lets the solver try the quantifier, which it manages when a choice must be solved for.
    fn quantify(&self, solver: &mut Solver) -> Option<Answer> {
        let universal: Vec<_> = self.choices.iter().map(|choice| choice.variable.clone()).collect();
        let formula = self.failure.and(&self.conjunction());
        match solver.ask(&formula, &universal) {
            // Here one probe serves all choices, which asks too much of a counterexample, unless the choices are all
            // uses of `undef`: those are made afresh for each byte that is read.
            Answer::Unsatisfiable if self.probes.is_empty() || universal.iter().all(Term::has_undef) => {
                Some(Answer::Unsatisfiable)
            }
            Answer::Satisfiable(model) => {
                matches!(self.defeat(solver, &model), Ok(None)).then_some(Answer::Satisfiable(model))
            }
            _ => None,
        }
    }
}

fn found(answer: Answer) -> Result<Option<Model>, GaveUp> {
    match answer {
        Answer::Satisfiable(model) => Ok(Some(model)),
        Answer::Unsatisfiable => Ok(None),
        Answer::Unknown(reason) => Err(reason),
    }
}
