//! Stores that cover a range without gaps, upwards or downwards, become `memset`, `memcpy` or `memmove`.
//!
//! All of the range is then written before the loop, so nothing else in the loop may touch it.

use sloyd_analysis::cfg::terminator_of;
use sloyd_analysis::scev::{AddRec, ScalarEvolution, Scev};
use sloyd_analysis::{AliasAnalysis, Analyses, Effects, Extent, MemIntrinsic, MemoryLocation, disables_builtin};
use sloyd_ir::{Align, Block, Function, Inst, Int, Intrinsic, ModRef, Opcode, Type, Value};
use sloyd_transform::{ScevExpander, build_mem_intrinsic, plain_size, scopes_declared_in};

use super::PlainLoop;

/// One end of a transfer in one iteration.
#[derive(Clone, Copy)]
struct Place {
    pointer: Value,
    rec: AddRec,
    align: Align,
}

#[derive(Clone, Copy)]
enum Source {
    Byte(Value),
    /// With the instruction that reads it.
    Memory(Place, Inst),
}

/// A store, or a call that does what one would.
#[derive(Clone, Copy)]
struct Write {
    inst: Inst,
    target: Place,
    source: Source,
    size: u64,
    stride: i64,
}

/// A call to be made.
pub(super) struct Fill {
    /// Those that it stands for.
    pub stores: Vec<Inst>,
    preheader: Block,
    kind: Intrinsic,
    target: (Scev, Align),
    /// For a `memset`, the byte.
    source: (Scev, Align),
    length: Scev,
}

pub(super) fn find(scev: &mut ScalarEvolution<'_>, analyses: &Analyses, current: &PlainLoop) -> Vec<Fill> {
    let mut writes: Vec<Write> = current.accesses.iter().filter_map(|&inst| Write::of(scev, current, inst)).collect();
    let mut fills = Vec::new();
    while let Some(&first) = writes.first() {
        let group = adjacent(scev, first, &writes);
        writes.retain(|write| write.inst != first.inst && group.iter().all(|member| member.inst != write.inst));
        if !group.is_empty() {
            fills.extend(Fill::of(scev, analyses, current, &group));
        }
    }
    fills
}

impl Write {
    /// None unless it is made in every iteration, the last too.
    fn of(scev: &mut ScalarEvolution<'_>, current: &PlainLoop, inst: Inst) -> Option<Self> {
        let function = scev.facts.function;
        let loops = scev.loops;
        let is_invariant = |value| loops.is_invariant(&function, current.of, value);
        let mut place = |pointer, align| {
            let expr = scev.of(pointer)?;
            Some(Place { pointer, rec: scev.as_affine_in(expr, current.of)?, align })
        };
        let (target, source, size) = if function[inst].opcode == Opcode::Store {
            let value = function.operand(inst, 0);
            let size = plain_size(function.cx, function.type_of(value))?;
            if !function.is_simple_access(inst) || function.attachment(inst, sloyd_ir::MdKind::NONTEMPORAL).is_some() {
                return None;
            }
            let source = if is_invariant(value) {
                Source::Byte(repeated_byte(function, value)?)
            } else {
                let load = function.as_op(value, Opcode::Load).filter(|&load| function.is_simple_access(load))?;
                Source::Memory(place(function.operand(load, 0), function.access(load)?.align)?, load)
            };
            (place(function.operand(inst, 1), function.access(inst)?.align)?, source, size)
        } else {
            let call = MemIntrinsic::of(function, inst).filter(|call| !call.is_volatile)?;
            let source = match call.kind {
                Intrinsic::Memset if is_invariant(call.source) => Source::Byte(call.source),
                Intrinsic::Memset => return None,
                _ => Source::Memory(place(call.source, MemIntrinsic::align(function, inst, 1))?, inst),
            };
            (place(call.target, MemIntrinsic::align(function, inst, 0))?, source, function.as_u64(call.length)?)
        };
        let stride = scev.as_constant(target.rec.step)?.to_i64()?;
        let dominators = scev.facts.dominators();
        let block = function.block_of(inst);
        let is_certain = scev.exiting_blocks(current.of).iter().all(|&exiting| dominators.dominates(block, exiting));
        if is_certain && size > 0 { Some(Self { inst, target, source, size, stride }) } else { None }
    }
}

/// The byte that a value consists of.
fn repeated_byte(function: Function<'_>, value: Value) -> Option<Value> {
    let cx = function.cx;
    if function.type_of(value) == Type::I8 {
        return Some(value);
    }
    let constant = value.as_const()?;
    if cx.is_zero(constant) {
        return Some(cx.zero(Type::I8).into());
    }
    let lane = cx.splat_value(constant).unwrap_or(constant);
    let bits: Int = cx.as_int(lane).or_else(|| Some(cx.as_float(lane)?.to_int_bits()))?;
    let is_repeated = bits.width().is_multiple_of(8) && bits.rotate_left(8) == bits;
    if is_repeated { Some(cx.int(bits.trunc(8)).into()) } else { None }
}

/// The writes that together with `first` cover one stride, the lowest first. Empty if there are gaps.
fn adjacent(scev: &mut ScalarEvolution<'_>, first: Write, writes: &[Write]) -> Vec<Write> {
    if first.size == first.stride.unsigned_abs() {
        return vec![first];
    }
    let Source::Byte(byte) = first.source else { return Vec::new() };
    let mut group = Vec::new();
    for &write in writes {
        if matches!(write.source, Source::Byte(other) if other == byte)
            && write.stride == first.stride
            && let Some(offset) = scev.distance(write.target.rec.start, first.target.rec.start)
            && let Some(offset) = offset.to_i64()
        {
            group.push((i128::from(offset), write));
        }
    }
    group.sort_by_key(|&(offset, _)| offset);
    let is_tiled = group.windows(2).all(|pair| pair[0].0 + i128::from(pair[0].1.size) == pair[1].0);
    let total: u128 = group.iter().map(|(_, write)| u128::from(write.size)).sum();
    if !is_tiled || total != first.stride.unsigned_abs().into() {
        return Vec::new();
    }
    group.into_iter().map(|(_, write)| write).collect()
}

impl Fill {
    fn of(scev: &mut ScalarEvolution<'_>, analyses: &Analyses, current: &PlainLoop, group: &[Write]) -> Option<Self> {
        let function = scev.facts.function;
        let first = group[0];
        let stores: Vec<Inst> = group.iter().map(|write| write.inst).collect();
        let kind = kind_of_call(scev, analyses, current, first, &stores)?;
        let name = kind.name().trim_start_matches("llvm.");
        // The library's own function must not come to call itself.
        if disables_builtin(function.cx, function.header().attrs.function, name)
            || matches!(function.cx.global_name(function.id), b"memset" | b"memcpy" | b"memmove")
        {
            return None;
        }
        let count = scev.backedge_taken_count(current.of)?;
        let width = scev.width(first.target.rec.step);
        if scev.is_zero(count) || scev.width(count) > width {
            return None;
        }
        let count = scev.resize(count, width, false);
        let mut lowest = |place: Place| {
            let travel = scev.mul(&[count, place.rec.step]);
            (if first.stride > 0 { place.rec.start } else { scev.add(&[place.rec.start, travel]) }, place.align)
        };
        let target = lowest(first.target);
        let source = match first.source {
            Source::Memory(place, _) => lowest(place),
            Source::Byte(byte) => (scev.of(byte)?, Align::ONE),
        };
        let factors = [scev.plus(count, 1), scev.constant(Int::new(width, first.stride.unsigned_abs()))];
        Some(Self { stores, preheader: current.preheader, kind, target, source, length: scev.mul(&factors) })
    }

    /// Says whether it could.
    pub fn build(&self, expander: &mut ScevExpander<'_, '_>) -> bool {
        let at = terminator_of(expander.editor, self.preheader);
        let parts = [self.target.0, self.source.0, self.length];
        if !parts.iter().all(|&part| expander.can_expand(part, at)) {
            return false;
        }
        let [target, source, length] = parts.map(|part| expander.expand(part, at));
        let editor = &mut *expander.editor;
        editor.build_at(sloyd_ir::Position::Before(at), editor.location(self.stores[0]));
        build_mem_intrinsic(editor, self.kind, [(target, self.target.1), (source, self.source.1)], length);
        true
    }
}

/// Which call does the work of `stores`, if the rest of the loop lets any.
fn kind_of_call(
    scev: &mut ScalarEvolution<'_>,
    analyses: &Analyses,
    current: &PlainLoop,
    first: Write,
    stores: &[Inst],
) -> Option<Intrinsic> {
    let function = scev.facts.function;
    let aliases = AliasAnalysis::new(function, analyses);
    let header = scev.loops.header(current.of);
    let scopes = scopes_declared_in(function, scev.loops.blocks(current.of));
    let whole = |place: Place, inst: Inst| {
        let location = MemoryLocation::new(place.pointer, Extent::Anywhere).written_by(function, inst);
        aliases.across_cycle(location.outside_scopes(function.cx, &scopes), header)
    };
    // Only a lone store's metadata speaks for the whole range.
    let written = whole(first.target, first.inst);
    let written = if stores.len() == 1 { written } else { written.without_metadata() };
    let mut others = current.accesses.iter().copied().filter(|inst| !stores.contains(inst));
    let Source::Memory(source, reader) = first.source else {
        return others.all(|inst| aliases.mod_ref(inst, &written) == ModRef::None).then_some(Intrinsic::Memset);
    };
    let read = whole(source, reader);
    let disturbs = |inst: Inst| {
        aliases.mod_ref(inst, &written) != ModRef::None
            || function.may_write_memory(inst) && aliases.mod_ref(inst, &read).writes()
    };
    if source.rec.step != first.target.rec.step || others.any(|inst| inst != reader && disturbs(inst)) {
        return None;
    }
    // A call's scopes are about both its ends at once.
    let one_source =
        MemoryLocation::of(function, reader).unwrap_or(MemoryLocation::new(source.pointer, Extent::Onward));
    if !aliases.may_alias(&written, &one_source) {
        return Some(Intrinsic::Memcpy);
    }
    // The source must run ahead of the target, and the loop must not need what it held.
    let lead = scev.distance(source.rec.start, first.target.rec.start)?;
    let is_ahead = if first.stride > 0 { lead.is_positive() } else { lead.is_negative() };
    (is_ahead && (reader == first.inst || function.has_one_use(reader))).then_some(Intrinsic::Memmove)
}
