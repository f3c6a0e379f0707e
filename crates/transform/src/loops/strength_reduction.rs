//! Loop strength reduction, for innermost loops on a processor whose addresses are a base plus a scaled index.
//!
//! An address that is an affine AddRec, and that takes instructions to compute, becomes an invariant base plus an index. The
//! index is an induction variable that the loop has, if a scale makes its step fit, and else one new variable for each step.
//! A variable that is then left only to count the iterations counts towards zero, which needs no comparison.

use sloyd_analysis::scev::{Scev, ScevCache};
use sloyd_analysis::{Analyses, Facts, Loop, Loops, Pointers, Step, fold_with};
use sloyd_ir::{Block, Editor, Flags, Function, Inst, Md, Opcode, Position, Type, Use, Value};

use crate::{ScevExpander, Simplify, can_split, erase_dead, offset_pointer, split_predecessors, stride_type};

/// How many instructions deep an address is followed.
const MAX_DEPTH: u32 = 6;
/// So many bases are made for one loop. Each takes a register.
const MAX_BASES: usize = 10;
/// What computing one base may cost, before the loop.
const MAX_BASE_COST: u32 = 8;
const LOOPS_PER_CACHE: usize = 32;

/// Accesses whose addresses differ by constants.
struct Group {
    start: Scev,
    step: Scev,
    /// Each pointer operand, with its distance from `start`.
    uses: Vec<(Use, i64)>,
    /// How many instructions the dearest of the addresses takes.
    cost: u32,
}

struct Folder;

impl Simplify for Folder {
    fn simplified(&self, function: Function<'_>, _: &Analyses, inst: Inst) -> Option<Value> {
        fold_with(function, inst, Value::as_const).map(Value::from)
    }
}

pub fn reduce_strength(editor: &mut Editor<'_>, analyses: &mut Analyses) {
    let mut work: Vec<(Block, Vec<(Use, u32)>)> = Vec::new();
    let (function, loops) = (editor.function(), analyses.loops(editor));
    let mut unsplit = Vec::new();
    for innermost in loops.inner_first().filter(|&each| loops.is_innermost(each)) {
        let header = loops.header(innermost);
        let (Some(from), Some(latch)) = (loops.entering_node(&function, innermost), loops.latch(&function, innermost))
        else {
            continue;
        };
        let accesses = costly_accesses(function, analyses, innermost, latch);
        let is_worthwhile = !accesses.is_empty()
            || function.phis(header).any(|phi| as_counter(function, loops, innermost, phi).is_some());
        let is_pad = function.first_non_phi(header).is_some_and(|first| function[first].opcode.is_pad());
        if is_worthwhile && !is_pad && can_split(&function, header, &[from]) {
            unsplit.extend(loops.preheader(&function, innermost).is_none().then_some((header, from)));
            work.push((header, accesses));
        }
    }
    if work.is_empty() {
        return;
    }
    for (header, from) in unsplit {
        split_predecessors(editor, header, &[from], "");
    }
    analyses.refresh(editor);
    let (loops, mut cache, mut leftovers) = (analyses.loops(editor), analyses.take_scev(editor), Vec::new());
    for (count, (header, accesses)) in work.iter().enumerate() {
        // The expander searches all the values that it has met for one to reuse.
        if count % LOOPS_PER_CACHE == LOOPS_PER_CACHE - 1 {
            cache = analyses.take_scev(editor);
        }
        let innermost = loops.headed_by(*header).expect("it is still a loop");
        let groups = group(editor.function(), analyses, &mut cache, innermost, accesses);
        let mut expander =
            ScevExpander { editor, analyses, cache: &mut cache, simplify: &Folder, inserted: &mut leftovers };
        rewrite(&mut expander, innermost, groups);
    }
    erase_dead(editor, leftovers);
    for (header, _) in work {
        let innermost = loops.headed_by(header).expect("it is still a loop");
        for phi in editor.phis(header).collect::<Vec<_>>() {
            count_to_zero(editor, loops, innermost, phi);
        }
    }
}

/// The pointer operands of the accesses that run in each iteration and look affine, with what their addresses cost.
fn costly_accesses(function: Function<'_>, analyses: &Analyses, of: Loop, latch: Block) -> Vec<(Use, u32)> {
    let (loops, dominators) = (analyses.loops(&function), analyses.dominators(&function));
    let mut accesses = Vec::new();
    // The indices that are made here have 64 bits.
    if function.cx.index_type(Type::PTR) != Some(Type::I64) {
        return accesses;
    }
    for &block in loops.blocks(of).iter().filter(|&&block| dominators.dominates(block, latch)) {
        for inst in function.insts(block) {
            let operand = match function[inst].opcode {
                Opcode::Load => 0,
                Opcode::Store => 1,
                _ => continue,
            };
            let pointer = function.operand(inst, operand);
            if let Some((cost @ 1.., true)) =
                cost_of(function, loops, of, pointer, 0).filter(|_| function.type_of(pointer) == Type::PTR)
            {
                accesses.push((function.operand_use(inst, operand), cost));
            }
        }
    }
    accesses
}

/// How many instructions a value takes that an addressing mode cannot stand for and that nothing but arithmetic uses, and
/// whether it varies. None if it is no sum of multiples of the header's phis.
fn cost_of(function: Function<'_>, loops: &Loops, of: Loop, value: Value, depth: u32) -> Option<(u32, bool)> {
    let Some(inst) = value.as_inst().filter(|_| !loops.is_invariant(&function, of, value)) else {
        return Some((0, false));
    };
    let operands = function.operands(inst);
    let own = match function[inst].opcode {
        Opcode::Phi => return (function.block_of(inst) == loops.header(of)).then_some((0, true)),
        _ if depth == MAX_DEPTH => return None,
        Opcode::GetElementPtr => {
            let mut steps = function.steps(&function.as_gep(value)?);
            steps.retain(|(index, _)| !index.is_const());
            let is_scaled = |(index, step): &(Value, Step)| {
                matches!(step, Step::Stride(1 | 2 | 4 | 8)) && function.type_of(*index) == Type::I64
            };
            let is_base_plain = function
                .as_op(function.displaced(operands[0]).base, Opcode::GetElementPtr)
                .is_none_or(|base| loops.is_invariant(&function, of, base.into()));
            steps.iter().filter(|step| !is_scaled(step)).count()
                + steps.len().saturating_sub(usize::from(is_base_plain))
        }
        Opcode::Add | Opcode::Or if operands[1].is_const() => usize::from(function[inst].ty != Type::I64),
        Opcode::Mul => 2,
        Opcode::Add | Opcode::Sub | Opcode::Shl | Opcode::SExt | Opcode::ZExt => 1,
        Opcode::Trunc => 0,
        _ => return None,
    };
    let is_address_only = |user: Inst| match function[user].opcode {
        Opcode::Store => function.operand(user, 0) != value,
        opcode => opcode == Opcode::Load || opcode == Opcode::GetElementPtr || opcode.is_binary() || opcode.is_cast(),
    };
    let (mut cost, mut varies) = (own as u32, false);
    for &operand in operands {
        let (more, also_varies) = cost_of(function, loops, of, operand, depth + 1)?;
        (cost, varies) = (cost + more, varies | also_varies);
    }
    Some((if function.users(inst).take(16).all(is_address_only) { cost } else { 0 }, varies))
}

fn group(
    function: Function<'_>,
    analyses: &Analyses,
    cache: &mut ScevCache,
    of: Loop,
    accesses: &[(Use, u32)],
) -> Vec<Group> {
    let mut scev = cache.scev(Facts::new(function, analyses));
    let mut groups: Vec<Group> = Vec::new();
    for &(used, cost) in accesses {
        let Some(rec) = scev.of(function.used_value(used)).and_then(|address| scev.as_affine_in(address, of)) else {
            continue;
        };
        let near = groups.iter_mut().filter(|group| group.step == rec.step).find_map(|group| {
            let distance =
                scev.distance(rec.start, group.start)?.to_i64().filter(|&distance| i32::try_from(distance).is_ok())?;
            Some((group, distance))
        });
        if let Some((group, distance)) = near {
            group.uses.push((used, distance));
            group.cost = group.cost.max(cost);
        } else if groups.len() < MAX_BASES {
            groups.push(Group { start: rec.start, step: rec.step, uses: vec![(used, 0)], cost });
        }
    }
    groups
}

fn rewrite(expander: &mut ScevExpander<'_, '_>, of: Loop, groups: Vec<Group>) {
    let analyses = expander.analyses;
    let loops = analyses.loops(expander.editor);
    let (header, latch) = (loops.header(of), loops.latch(expander.editor, of).expect("it had one"));
    let preheader = loops.preheader(expander.editor, of).expect("one was made");
    let [before, last] = [preheader, latch].map(|block| expander.editor.terminator(block).expect("a block has one"));
    let mut made: Vec<(Scev, Value)> = Vec::new();
    for group in &groups {
        let sharing = groups.iter().filter(|other| other.step == group.step);
        let (scaled, is_alone) = (scaled_variable(expander, of, group), sharing.clone().count() == 1);
        let is_affordable = [group.start, group.step]
            .iter()
            .all(|&part| expander.cost(part, before).is_some_and(|cost| cost <= MAX_BASE_COST));
        if !is_affordable || scaled.is_none() && sharing.map(|other| other.cost).sum::<u32>() < 2 {
            continue;
        }
        let mut base = expander.expand(group.start, before);
        if let Some((phi, scale)) = scaled {
            adopt(expander.editor, phi, preheader, latch);
            base = rebase(expander.editor, base, phi, scale, preheader);
        }
        let known = made.iter().find(|&&(step, _)| step == group.step).map(|&(_, index)| (index, 1));
        let (base, index) = match scaled.map(|(phi, scale)| (phi.into(), scale)).or(known) {
            Some(index) => (base, Some(index)),
            None => {
                let step = expander.expand(group.step, before);
                let editor = &mut *expander.editor;
                let start = if is_alone { base } else { editor.cx.zero(Type::I64).into() };
                editor.build_at(Position::Start(header), Md::NULL);
                let phi = editor.phi(editor.type_of(start), &[(start, preheader)]);
                editor.build_before(last);
                let next = match is_alone {
                    true => editor.gep(Type::I8, Flags::empty(), &[phi.into(), step]),
                    false => editor.binary(Opcode::Add, Flags::empty(), phi, step),
                };
                editor.add_incoming(phi, next, latch);
                made.push((group.step, phi.into()));
                if is_alone { (phi.into(), None) } else { (base, Some((phi.into(), 1))) }
            }
        };
        for &(used, distance) in &group.uses {
            let editor = &mut *expander.editor;
            editor.build_before(editor.user(used));
            let indexed = index.map_or(base, |(index, scale)| {
                editor.gep(stride_type(editor.cx, scale), Flags::empty(), &[base, index]).into()
            });
            let address = offset_pointer(editor, indexed, distance, Flags::empty());
            expander.inserted.push(editor.used_value(used));
            editor.set_use(used, address);
        }
    }
}

/// An induction variable, and the scale that gives it the group's step.
///
/// It may have nothing to do with the address, and be poison. So its SCEV is not trusted, and `adopt` makes it well defined.
fn scaled_variable(expander: &ScevExpander<'_, '_>, of: Loop, group: &Group) -> Option<(Inst, u64)> {
    let (function, loops) = (expander.editor.function(), expander.analyses.loops(expander.editor));
    let (wanted, latch) = (expander.cache.as_constant(group.step)?.to_i64()?, loops.latch(&function, of)?);
    function.phis(loops.header(of)).filter(|&phi| function[phi].ty == Type::I64).find_map(|phi| {
        let next = function
            .as_op(function.incoming_from(phi, latch)?, Opcode::Add)
            .filter(|&next| function.operand(next, 0) == phi)?;
        let step = function.as_int(function.operand(next, 1))?.to_i64()?;
        [1, 2, 4, 8].into_iter().find(|&scale| step.checked_mul(scale) == Some(wanted)).map(|scale| (phi, scale as u64))
    })
}

/// Makes an induction variable fit to index an address: it starts at one definite value, and it wraps without poison.
fn adopt(editor: &mut Editor<'_>, phi: Inst, preheader: Block, latch: Block) {
    let increment = editor.incoming_from(phi, latch).and_then(Value::as_inst).expect("it is an induction variable");
    editor.set_flags(increment, Flags::empty());
    let entry = editor.entry_for(phi, preheader).expect("it leads here");
    let first = editor.operand(phi, entry);
    if editor.function().as_int(first).is_none() && editor.as_op(first, Opcode::Freeze).is_none() {
        editor.build_before(editor.terminator(preheader).expect("a block has one"));
        let frozen = editor.unary(Opcode::Freeze, Flags::empty(), first);
        editor.set_operand(phi, entry, frozen);
    }
}

/// The base to which `phi` times `scale` adds up to `start` in the first iteration.
fn rebase(editor: &mut Editor<'_>, start: Value, phi: Inst, scale: u64, preheader: Block) -> Value {
    editor.build_before(editor.terminator(preheader).expect("a block has one"));
    let first = editor.incoming_from(phi, preheader).expect("it leads here");
    if let Some(number) = editor.function().as_int(first).and_then(|first| first.to_i64()) {
        return offset_pointer(editor, start, number.wrapping_mul(scale as i64).wrapping_neg(), Flags::empty());
    }
    let negated = editor.binary(Opcode::Sub, Flags::empty(), editor.cx.zero(Type::I64), first);
    editor.gep(stride_type(editor.cx, scale), Flags::empty(), &[start, negated.into()]).into()
}

/// The step and the exit test of a phi that has no other use, if it has a test at all.
fn as_counter(function: Function<'_>, loops: &Loops, of: Loop, phi: Inst) -> Option<(Inst, Option<Inst>)> {
    let step = function.user(function.single_use(phi)?);
    let is_step =
        function[step].opcode == Opcode::Add && function.operand(step, 1).is_const() && function[phi].ty.is_int();
    let mut others = function.users(step).filter(|&user| user != phi);
    let (test, None, true) = (others.next(), others.next(), is_step && function.users(step).any(|user| user == phi))
    else {
        return None;
    };
    let Some(test) = test else { return Some((step, None)) };
    let bound = *function.operands(test).get(1)?;
    let is_exit_test = function.predicate(test)?.is_equality()
        && loops.is_invariant(&function, of, bound)
        && loops.contains(of, function.block_of(test));
    (is_exit_test && !bound.as_const().is_some_and(|bound| function.cx.is_zero(bound))).then_some((step, Some(test)))
}

/// `i + s == n` holds just when `(i - n) + s` is zero, so the variable starts lower by `n`.
fn count_to_zero(editor: &mut Editor<'_>, loops: &Loops, of: Loop, phi: Inst) {
    let Some((step, test)) = as_counter(editor.function(), loops, of, phi) else { return };
    let Some(test) = test else {
        editor.replace(step, editor.cx.poison(editor[step].ty));
        return editor.erase(phi);
    };
    let preheader = loops.preheader(editor, of).expect("one was made");
    let (bound, entry) = (editor.operand(test, 1), editor.entry_for(phi, preheader).expect("it leads here"));
    editor.build_before(editor.terminator(preheader).expect("a block has one"));
    let start = crate::binary(editor, Opcode::Sub, editor.operand(phi, entry), bound);
    // The variable gets new values, which debug records must not take for the old.
    for changed in [phi, step] {
        editor.replace_tracked(changed.into(), editor.cx.poison(editor[phi].ty).into());
    }
    editor.set_operand(phi, entry, start);
    editor.set_operand(test, 1, editor.cx.zero(editor[phi].ty));
    editor.set_flags(step, Flags::empty());
    editor.set_flags(test, Flags::empty());
}
