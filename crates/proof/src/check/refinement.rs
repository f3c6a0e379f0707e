//! The formula that says that a target does something that its source cannot.

use rustc_hash::FxHashMap;
use sloyd_semantics::Bits;

use super::Options;
use crate::machine::{
    BLOCK_BITS, CallRecord, Caveat, Entry, Execution, Forbids, Lane, Memory, MemoryType, Mismatch, Modelled, Reader,
    Region, Setup, Side, Storage, Unmodelled, World, added_promise, block, block_number, counterpart, execute,
    is_local, is_wholly_undef,
};
use crate::term::Term;
use crate::verdict::Failure;

/// Where positions are not known, each call is compared with each on the other side, up to this many pairs.
const MOST_PAIRS: usize = 600;
/// Even to rule a pair out takes time.
const MOST_CALLS: usize = 2000;
/// The most pairs of places, one on each side, from which a call may unwind.
const MOST_EXIT_PAIRS: usize = 40_000;

/// A source and a target, run on the same inputs.
pub struct Refinement<'a> {
    pub world: World<'a>,
    pub source: Execution,
    pub target: Execution,
    /// Each counts only where the source's behaviour is defined.
    pub failures: Vec<(Failure, Mismatch)>,
    pub caveats: Vec<Caveat>,
    /// The block and the address at which memory is compared. They are free, so they stand for every place.
    pub probe: [Term; 2],
    /// For each comparison of memory, the condition that it fails and the two bytes.
    pub compared_bytes: Vec<(Term, [Lane; 2])>,
    /// The same for the types of the two bytes.
    pub compared_types: Vec<(Term, [Types; 2])>,
    /// Whether either side writes with a tag. If not, the types of memory cannot differ in a way that counts.
    has_tags: bool,
    looks: FxHashMap<(Side, usize, Term), Look>,
}

/// The types that a byte may have, each with the condition that it does.
pub type Types = Vec<(Term, MemoryType)>;

/// The probed byte of a block at some moment.
#[derive(Clone)]
struct Look {
    byte: Lane,
    types: Types,
    is_alive: Term,
}

impl<'a> Refinement<'a> {
    pub fn new(mut world: World<'a>, Options { unroll, max_terms, .. }: Options) -> Modelled<Self> {
        let setup = Setup { side: Side::Source, unroll, max_terms, arguments: None, source_calls: &[] };
        let source = execute(&mut world, &setup)?;
        let target = execute(&mut world, &Setup { side: Side::Target, source_calls: &source.calls, ..setup })?;
        let written = source.memory.log.iter().chain(&target.memory.log).filter_map(|entry| match entry {
            Entry::Write { to, .. } => Some(to.address.width()),
            _ => None,
        });
        let probe =
            [Term::variable("probed block", BLOCK_BITS), Term::variable("probed address", written.max().unwrap_or(64))];
        let caveats = [&source.caveats[..], &target.caveats].concat();
        let mut log = source.memory.log.iter().chain(&target.memory.log);
        let has_tags = log.any(|entry| matches!(entry, Entry::Write { tags, .. } if !tags.is_empty()));
        let mut refinement = Self {
            world,
            source,
            target,
            failures: Vec::new(),
            caveats,
            probe,
            compared_bytes: Vec::new(),
            compared_types: Vec::new(),
            has_tags,
            looks: FxHashMap::default(),
        };
        refinement.compare()?;
        refinement.add_caveats();
        Ok(refinement)
    }

    fn compare(&mut self) -> Modelled<()> {
        let (source, target) = (&self.source, &self.target);
        let ends_otherwise = source.returns.xor(&target.returns).or(&source.unwinds.xor(&target.unwinds));
        let both_return = source.returns.and(&target.returns);
        let undefined = Mismatch::certain(target.undefined.clone());
        let pairs = || source.result.iter().zip(&target.result);
        let poison = Mismatch::certain(Term::any(pairs().map(|(old, new)| old.is_less_poisonous(new))));
        let value = Mismatch::any(pairs().map(|(old, new)| old.differs(new, false)));

        let [old, new] = self.second_look(&self.source.result.clone(), &self.target.result.clone());
        let undef = Mismatch::any(old.iter().zip(&new).map(|(old, new)| old.mismatch(new, false)));
        let (calls, memory) = (self.compare_calls()?, self.compare_final_memory(&both_return)?);
        self.failures = vec![
            (Failure::UndefinedBehaviour, undefined),
            (Failure::Calls, calls),
            (Failure::Termination, Mismatch::certain(ends_otherwise)),
            (Failure::Poison, poison.when(&both_return)),
            (Failure::Value, value.when(&both_return)),
            (Failure::Undef, undef.when(&both_return)),
            (Failure::Memory, memory),
        ];
        Ok(())
    }

    /// Two values as another use sees them; nothing, where that cannot matter. A source that has frozen something can
    /// match any one look at an undef target, but not two.
    fn second_look(&mut self, old: &[Lane], new: &[Lane]) -> [Vec<Lane>; 2] {
        if !self.source.chooser.has_frozen || !new.iter().any(Lane::has_undef) {
            return Default::default();
        }
        [self.source.chooser.use_again(old), self.target.chooser.use_again(new)]
    }

    /// Each call with side effects must have its like at the same position on the other side.
    fn compare_calls(&mut self) -> Modelled<Mismatch> {
        let [old, new] = [&mut self.source, &mut self.target].map(|side| std::mem::take(&mut side.calls));
        let events =
            |calls| -> Vec<&CallRecord> { <[_]>::iter(calls).filter(|call: &&CallRecord| call.has_effects).collect() };
        let (old_events, new_events) = (events(&old[..]), events(&new[..]));
        let coincide =
            |a: &CallRecord, b: &CallRecord| a.identity.equals(&b.identity).and_then(|| a.happens.and(&b.happens));
        let mut parts = Vec::new();
        let candidates =
            |a: &&CallRecord| new_events.iter().filter(|b| !a.identity.equals(&b.identity).is_false()).count();
        if old_events.len().max(new_events.len()) > MOST_CALLS
            || old_events.iter().map(candidates).sum::<usize>() > MOST_PAIRS
        {
            return Err(Unmodelled("matching so many calls".into()));
        }
        for (own, others) in [(&old_events, &new_events), (&new_events, &old_events)] {
            let is_alone = |call: &&CallRecord| {
                call.happens.and(&Term::any(others.iter().map(|other| coincide(call, other))).not())
            };
            parts.push(Mismatch::certain(Term::any(own.iter().map(is_alone))));
        }
        for (a, b) in old_events.iter().flat_map(|a| new_events.iter().map(move |b| (a, b))) {
            let both = coincide(a, b);
            if both.is_false() {
                continue;
            }
            let differs = a.mismatch(b, &b.arguments);
            if !differs.certain.is_true() {
                let [old, new] = self.second_look(&a.arguments, &b.arguments);
                parts.extend(old.iter().zip(&new).map(|(old, new)| old.mismatch(new, false).when(&both)));
                parts.push(self.compare_memory(&both, [a.time, b.time], &a.readable)?);
            }
            parts.push(differs.when(&both));
        }
        (self.source.calls, self.target.calls) = (old, new);
        Ok(Mismatch::any(parts))
    }

    fn compare_final_memory(&mut self, both_return: &Term) -> Modelled<Mismatch> {
        let ends = [self.source.memory.log.len(), self.target.memory.log.len()];
        let visible = Region { outer: true, blocks: self.source.memory.escaped() };
        let mut parts = vec![self.compare_memory(both_return, ends, &visible)?];
        let exits = |side: &Execution| {
            side.unwinding_exits.iter().map(|exit| (exit.condition.clone(), exit.time)).collect::<Vec<_>>()
        };
        let outer = Region { outer: true, blocks: Vec::new() };
        if self.source.unwinding_exits.len() * self.target.unwinding_exits.len() > MOST_EXIT_PAIRS {
            return Err(Unmodelled("unwinding from so many places".into()));
        }
        for (old, old_time) in exits(&self.source) {
            for (new, new_time) in exits(&self.target) {
                parts.push(self.compare_memory(&old.and(&new), [old_time, new_time], &outer)?);
            }
        }
        Ok(Mismatch::any(parts))
    }

    /// Compares what each side's memory holds at a moment of its own, within a region.
    fn compare_memory(&mut self, condition: &Term, times: [usize; 2], region: &Region) -> Modelled<Mismatch> {
        let mut parts = Vec::new();
        if condition.is_false() {
            return Ok(Mismatch::any(parts));
        }
        // Local blocks are probed one by one, so that their numbers are known.
        let locals = self.source.memory.locals().map(|object| block_number(object.number));
        let outer = Memory::block_from_outside(&self.probe[0], None);
        let null = self.world.functions[0].null_is_valid(0) || self.writes_to_null();
        let blocks: Vec<_> = locals.chain([outer]).chain(null.then(|| block_number(block::NULL))).collect();
        for block in blocks {
            let is_probed = condition.and(&region.contains(&block));
            if !is_probed.is_false() {
                parts.push(self.compare_block(&is_probed, times, &block)?);
            }
        }
        Ok(Mismatch::any(parts))
    }

    fn writes_to_null(&self) -> bool {
        let mut log = self.source.memory.log.iter().chain(&self.target.memory.log);
        log.any(|entry| matches!(entry, Entry::Write { to, .. } if to.null_is_valid))
    }

    fn look(&mut self, side: Side, time: usize, block: &Term) -> Modelled<Look> {
        let key = (side, time, block.clone());
        if !self.looks.contains_key(&key) {
            let Execution { memory, chooser, .. } =
                if side == Side::Source { &mut self.source } else { &mut self.target };
            let exists = is_local(block).is_false() || memory.object(block).is_some();
            let mut reader = Reader { memory, chooser, implied: &[], undef_inputs: self.world.undef_inputs, time };
            let seen = Look {
                byte: reader.byte(block, &self.probe[1])?,
                types: if self.has_tags { reader.types(block, &self.probe[1]) } else { Vec::new() },
                is_alive: reader.is_alive(block).and(&Term::truth(exists)),
            };
            self.looks.insert(key.clone(), seen);
        }
        Ok(self.looks[&key].clone())
    }

    fn compare_block(&mut self, condition: &Term, times: [usize; 2], block: &Term) -> Modelled<Mismatch> {
        let address = self.probe[1].clone();
        let Look { byte: old, types: old_types, is_alive: was_alive } = self.look(Side::Source, times[0], block)?;
        let Look { byte: new, types: new_types, is_alive } = self.look(Side::Target, times[1], block)?;
        let same_life = Term::truth(was_alive == is_alive);
        let mut parts = vec![old.mismatch(&new, true), Mismatch::certain(is_alive.or(&same_life).not())];
        let [again_old, again_new] = self.second_look(std::slice::from_ref(&old), std::slice::from_ref(&new));
        parts.extend(again_old.iter().zip(&again_new).map(|(old, new)| old.mismatch(new, true)));
        let mut matters = condition.and(&was_alive).and(&self.source.memory.is_constant(block).not());
        let objects = [&self.source, &self.target].map(|side| side.memory.object(block));
        let mut shrinks = Term::truth(false);
        if let [Some(old), Some(new)] = objects {
            shrinks = matters.and(&new.size.zext(64).ult(&old.size.zext(64)));
            matters = matters.and(&address.zext(old.base.width()).sub(&old.base).ult(&old.size));
        }
        let mismatch = Mismatch::any(parts).when(&matters);
        // A byte that holds nothing is not worth reading, under any type.
        let holds_value = || matters.and(&old.poison.not()).and(&is_wholly_undef(&old.bits).not());
        let is_retyped = types_differ(&old_types, &new_types).and_then(holds_value);
        self.compared_types.push((is_retyped.clone(), [old_types, new_types]));
        self.compared_bytes.push((mismatch.either(), [old, new]));
        // Whether a heap block that is no longer freed counts as a leak is not for this model to say.
        let lingers =
            condition.and(&self.source.memory.is_heap(block)).and(&was_alive.or(&same_life).not()).and(&is_alive);
        Ok(Mismatch::any([mismatch, Mismatch { certain: shrinks.or(&is_retyped), doubtful: lingers }]))
    }

    /// The caveats that come from seeing both sides.
    fn add_caveats(&mut self) {
        let [source, target] = &self.world.subjects;
        let mut add =
            |forbids, reason: String| self.caveats.push(Caveat { condition: Term::truth(true), forbids, reason });
        if let Some(promise) = added_promise((source.function, source.attrs), (target.function, target.attrs)) {
            add(Forbids::Proof, format!("the target changes {promise}, which is not modelled"));
        }
        for new in target.functions().skip(1) {
            let name = String::from_utf8_lossy(new.cx.global_name(new.id));
            let old = counterpart(new.cx, new.id, source.function.cx).and_then(|id| source.callee(id));
            // Against a callee that the source does not have, all of its promises are new.
            let bare = sloyd_ir::AttrList::default();
            let old = old.map_or((new, &bare), |old| (old, &old.header().attrs));
            if let Some(promise) = added_promise(old, (new, &new.header().attrs)) {
                add(Forbids::Proof, format!("the target changes {promise} of @{name}, which is not modelled"));
            }
        }
        if self.world.drops_a_variable() {
            add(
                Forbids::Refutation,
                "what the rest of the module does with a variable that is gone is not modelled".into(),
            );
        }
        if self.world.may_confuse_unnamed_globals() {
            add(Forbids::Refutation, "globals without names are matched by their order alone".into());
        }
        if self.world.has_leaking_callee_object() {
            add(Forbids::Refutation, "which object stands for a callee's local that escapes is not modelled".into());
        }
        if self.world.changes_a_constant() {
            add(Forbids::Proof, "a constant that the function uses differs between the modules".into());
        }
        if let Some(promise) = source.functions().find_map(relied_promise) {
            add(Forbids::Refutation, format!("{promise} is not modelled"));
        }
        let names = |side: &Execution| {
            side.calls.iter().filter(|call| call.has_effects).map(|call| call.name.clone()).collect::<Vec<_>>()
        };
        let movable = self.source.calls.iter().filter(|call| call.has_effects && call.is_movable).count();
        if movable > 1 || movable == 1 && names(&self.source) != names(&self.target) {
            add(Forbids::Refutation, "when a call with limited effects may be moved or dropped is not modelled".into());
        }
        let has_escapes =
            self.source.memory.locals().any(|object| object.storage == Storage::Stack && !object.escaped.is_false());
        if self.world.guessed_slots && has_escapes {
            add(
                Forbids::Refutation,
                "it is not known which of the target's allocas stands for which of the source's".into(),
            );
        }
    }
}

/// Whether the target's byte has a type under which some read that the source allows is undefined behaviour.
fn types_differ(source: &Types, target: &Types) -> Term {
    let mut cases = Vec::new();
    for (had_it, old) in source {
        for (has_it, new) in target {
            cases.push(old.is_not_refined_by(new).and_then(|| had_it.and(has_it)));
        }
    }
    Term::any(cases)
}

/// An attribute without a model that lets the target leave things undone.
fn relied_promise(source: sloyd_ir::Function<'_>) -> Option<String> {
    use sloyd_ir::AttrKind::{DeadOnReturn, DeadOnUnwind, Initializes, Returned};
    let has = |kind| source.header().attrs.params().iter().any(|&set| source.cx.has_attr(set, kind));
    [DeadOnReturn, DeadOnUnwind, Initializes, Returned]
        .into_iter()
        .find(|&kind| has(kind))
        .map(|kind| format!("`{kind}`"))
}
