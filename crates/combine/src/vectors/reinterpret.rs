//! Lanes that are read or written through a `bitcast`.
//!
//! A lane of a `bitcast` is poison if any lane that it overlaps is, so no fold here may pass through wider lanes than
//! the source did.

use sloyd_analysis::Inspect;
use sloyd_ir::{Context, Flags, Function, Inst, Int, Opcode, POISON_LANE, Type, Value};
use sloyd_rules::Builtin;

use super::extract::scalar_at;
use super::insert::Insertion;
use super::mask::{Mask, Shuffle, follows};
use super::{MAX_LANES, constant_lane, lane_bits, lane_count, shuffle};
use crate::combiner::{Combiner, Rewrite};

/// Which of `count` parts of an integer, from the least significant, is this lane; and the other way round.
fn significance(cx: &Context, lane: u32, count: u32) -> u32 {
    if cx.layout().big_endian { count - 1 - lane } else { lane }
}

fn is_handy_width(cx: &Context, width: u32) -> bool {
    matches!(width, 8 | 16 | 32) || cx.layout().is_native_width(width)
}

fn uncast(function: Function<'_>, value: Value) -> Option<Value> {
    function.operands_of(value, Opcode::BitCast).map(|[source]| source)
}

impl Combiner<'_, '_> {
    /// The bits of a scalar from `offset` up, as a scalar of type `ty`.
    fn build_part(&mut self, whole: Value, offset: u32, ty: Type) -> Option<Rewrite> {
        let from = lane_bits(self.cx, self.type_of(whole))?;
        let to = lane_bits(self.cx, ty)?;
        let mut bits = self.build_bitcast(whole, Type::int(from));
        if offset > 0 {
            bits = self.build_with_int(Opcode::LShr, bits, Int::new(from, offset.into()));
        }
        let part = self.build_cast(Opcode::Trunc, bits, Type::int(to));
        Some(Rewrite::Replace(self.build_bitcast(part, ty)))
    }
}

/// A lane of a reinterpreted integer, or of an inserted scalar, is a part of that.
pub fn extracted(combiner: &mut Combiner<'_, '_>, extract: Inst) -> Option<Rewrite> {
    let function = combiner.function();
    let cx = combiner.cx;
    let ty = combiner[extract].ty;
    let vector = function.operand(extract, 0);
    let source = uncast(function, vector)?;
    let lane = constant_lane(function, extract)?;
    let width = lane_bits(cx, ty)?;
    let count = cx.lanes(function.type_of(vector))?.count;
    let is_sole = function.has_one_use(vector);
    if let Some(whole) = function.type_of(source).int_width() {
        let offset = significance(cx, lane, count) * width;
        return (is_sole && (offset == 0 || is_handy_width(cx, whole)))
            .then(|| combiner.build_part(source, offset, ty))?;
    }
    let source_count = cx.lanes(function.type_of(source))?.count;
    if source_count == count {
        let scalar = scalar_at(function, source, lane)?;
        return Some(Rewrite::Replace(combiner.build_bitcast(scalar, ty)));
    }
    let insertion = Insertion::of(function, source)?;
    if count % source_count != 0 {
        return None;
    }
    let parts = count / source_count;
    let is_private = is_sole && function.has_one_use(source);
    if lane / parts != insertion.lane {
        if !is_private {
            return None;
        }
        let cast = combiner.build_bitcast(insertion.base, combiner.type_of(vector));
        return Some(Rewrite::Replace(combiner.build_extract(cast, lane)));
    }
    let offset = significance(cx, lane % parts, parts) * width;
    let pays = match (function.type_of(insertion.scalar).is_float(), ty.is_float()) {
        (true, true) => false,
        (false, false) => is_sole || offset == 0,
        _ => is_private,
    };
    if !pays {
        return None;
    }
    combiner.build_part(insertion.scalar, offset, ty)
}

/// A part of a lane, or of a vector that was made an integer, is a lane of a vector with narrower ones.
pub fn truncated(combiner: &mut Combiner<'_, '_>, trunc: Inst) -> Option<Rewrite> {
    let function = combiner.function();
    let cx = combiner.cx;
    let ty = combiner[trunc].ty;
    let operand = function.operand(trunc, 0);
    let shifted =
        function.with_constant(operand, Opcode::LShr).or_else(|| function.with_constant(operand, Opcode::AShr));
    let (whole, offset) = shifted.map_or((operand, 0), |(whole, amount)| (whole, amount.clamp_to(u32::MAX)));
    let inst = whole.as_inst()?;
    let (vector, lane) = match function[inst].opcode {
        Opcode::BitCast => (function.operand(inst, 0), None),
        Opcode::ExtractElement => (function.operand(inst, 0), Some(constant_lane(function, inst)?)),
        _ => return None,
    };
    let shape = function.type_of(vector);
    let from = function.int_width(whole)?;
    let to = ty.int_width()?;
    if !shape.is_vector() || !function.has_one_use(operand) || from % to != 0 || offset % to != 0 || offset >= from {
        return None;
    }
    let parts = from / to;
    let wholes = lane.and(cx.lanes(shape)).map_or(1, |lanes| lanes.count);
    let count = wholes.checked_mul(parts).filter(|&count| count <= MAX_LANES)?;
    let narrow = combiner.build_bitcast(vector, combiner.reshaped(shape, ty, count));
    Some(Rewrite::Replace(
        combiner.build_extract(narrow, lane.unwrap_or(0) * parts + significance(cx, offset / to, parts)),
    ))
}

/// A lane is reinterpreted before it is extracted. A vector of one lane is that lane.
pub fn of_lane(combiner: &mut Combiner<'_, '_>, cast: Inst) -> Option<Rewrite> {
    let function = combiner.function();
    let cx = combiner.cx;
    let ty = combiner[cast].ty;
    let operand = function.operand(cast, 0);
    if lane_count(function, operand) == Some(1) {
        let scalar = match Insertion::of(function, operand) {
            Some(insertion) => insertion.scalar,
            None => (!ty.is_vector()).then(|| combiner.build_extract(operand, 0))?,
        };
        return Some(Rewrite::Replace(combiner.build_bitcast(scalar, ty)));
    }
    let [vector, index] = function.operands_of(operand, Opcode::ExtractElement)?;
    if !function.has_one_use(operand) {
        return None;
    }
    if ty.is_vector() {
        return (lane_count(function, vector) == Some(1)).then(|| Rewrite::Replace(combiner.build_bitcast(vector, ty)));
    }
    let recast = combiner.build_bitcast(vector, cx.with_scalar(combiner.type_of(vector), ty));
    Some(Rewrite::Replace(combiner.build_extract_at(recast, index)))
}

/// A vector that is cut or extended as an integer is shuffled.
pub fn resized(combiner: &mut Combiner<'_, '_>, cast: Inst) -> Option<Rewrite> {
    let function = combiner.function();
    let cx = combiner.cx;
    let ty = combiner[cast].ty;
    let operand = Some(function.operand(cast, 0)).filter(|&operand| function.type_of(operand).is_int())?;
    let [bits] = function.operands_of(operand, Opcode::Trunc).or(function.operands_of(operand, Opcode::ZExt))?;
    let vector =
        uncast(function, bits).filter(|&vector| lane_bits(cx, function.type_of(vector)) == lane_bits(cx, ty))?;
    let from = lane_count(function, vector)?;
    let to = lane_count(function, cast.into())?;
    let pick = |lane| {
        Some(significance(cx, lane, to)).filter(|&part| part < from).map_or(from, |part| significance(cx, part, from))
    };
    let like = combiner.reshaped(ty, cx.scalar_type(ty), from);
    let vector = combiner.build_bitcast(vector, like);
    Some(Rewrite::Replace(combiner.build_shuffle([vector, cx.zero(like).into()], &(0..to).map(pick).collect::<Mask>())))
}

/// Finds the scalars that an integer is put together from with `or`, `shl` and `zext`.
struct Assembly<'a> {
    function: Function<'a>,
    width: u32,
    /// From the least significant; none where the integer is zero.
    parts: Vec<Option<Value>>,
}

impl Assembly<'_> {
    /// `value` stands at part `at`, and has room up to part `end`.
    fn gather(&mut self, value: Value, at: u32, end: u32, depth: u32) -> Option<()> {
        let function = self.function;
        let width = self.width;
        let bits = lane_bits(function.cx, function.type_of(value)).filter(|bits| bits % width == 0 && depth > 0)?;
        let end = end.min(at + bits / width);
        if let Some(int) = function.as_int(value) {
            let mut parts =
                (at..end).map(|part| (part, int.extract((part - at) * width, width))).filter(|(_, int)| !int.is_zero());
            return parts.try_for_each(|(part, int)| self.place(part, function.cx.int(int).into()));
        }
        if bits == width {
            let scalar = uncast(function, value).filter(|&source| function.type_of(source).is_float()).unwrap_or(value);
            return if at < end { self.place(at, scalar) } else { Some(()) };
        }
        let inst = value.as_inst().filter(|&inst| function.has_one_use(inst))?;
        match (function[inst].opcode, function.operands(inst)) {
            (Opcode::ZExt, &[narrow]) => self.gather(narrow, at, end, depth - 1),
            (Opcode::Or, &[a, b]) => {
                self.gather(a, at, end, depth - 1).and_then(|()| self.gather(b, at, end, depth - 1))
            }
            (Opcode::Shl, &[shifted, amount]) => {
                let amount = Some(function.as_int(amount)?.clamp_to(bits)).filter(|amount| amount % width == 0)?;
                self.gather(shifted, at + amount / width, end, depth - 1)
            }
            _ => None,
        }
    }

    fn place(&mut self, part: u32, scalar: Value) -> Option<()> {
        if self.parts[part as usize].replace(scalar).is_some() {
            return None;
        }
        Some(())
    }
}

/// An integer that is put together from scalars only to be made a vector is those scalars, inserted.
pub fn assembled(combiner: &mut Combiner<'_, '_>, cast: Inst) -> Option<Rewrite> {
    let function = combiner.function();
    let cx = combiner.cx;
    let ty = combiner[cast].ty;
    let operand = Some(function.operand(cast, 0)).filter(|&operand| function.type_of(operand).is_int())?;
    let count = lane_count(function, cast.into())?;
    let mut assembly = Assembly { function, width: lane_bits(cx, ty)?, parts: vec![None; count as usize] };
    assembly.gather(operand, 0, count, 64).filter(|()| count > 1 || function.type_of(operand) == cx.scalar_type(ty))?;
    let parts = assembly.parts;
    let vector =
        (0..count).fold(cx.zero(ty).into(), |vector, lane| match parts[significance(cx, lane, count) as usize] {
            Some(part) => {
                let scalar = combiner.build_bitcast(part, cx.scalar_type(ty));
                combiner.build_insert(vector, scalar, lane)
            }
            None => vector,
        });
    Some(Rewrite::Replace(vector))
}

/// An integer that is made a vector only to have its low part replaced is masked.
pub fn low_part_replaced(combiner: &mut Combiner<'_, '_>, cast: Inst) -> Option<Rewrite> {
    let function = combiner.function();
    let cx = combiner.cx;
    let ty = combiner[cast].ty;
    let Insertion { inst, base, scalar, lane } = Insertion::of(function, function.operand(cast, 0))?;
    let whole = uncast(function, base).filter(|&whole| function.type_of(whole) == ty)?;
    let width = ty.int_width()?;
    let part = function.int_width(scalar)?;
    let count = lane_count(function, base)?;
    let is_private = function.has_one_use(inst) && function.has_one_use(base);
    if !is_private || count == 1 || significance(cx, lane, count) != 0 || !is_handy_width(cx, width) {
        return None;
    }
    let high = combiner.build_with_int(Opcode::And, whole, Int::all_ones(width).shl(part));
    let low = combiner.build_cast(Opcode::ZExt, scalar, ty);
    Some(Rewrite::Replace(combiner.build_binary(Opcode::Or, Flags::empty(), high, low)))
}

/// A reinterpreted shuffle: of a vector that had the wanted type, or one that reverses bytes or bits.
pub fn of_shuffle(combiner: &mut Combiner<'_, '_>, cast: Inst) -> Option<Rewrite> {
    let function = combiner.function();
    let cx = combiner.cx;
    let ty = combiner[cast].ty;
    let operand = function.operand(cast, 0);
    let shuffle = Shuffle::fixed(function, operand)
        .filter(|shuffle| shuffle.len() == shuffle.count && function.has_one_use(operand))?;
    if let Some(width) = ty.int_width() {
        let builtin = match lane_bits(cx, function.type_of(operand))? {
            8 if width % 16 == 0 && cx.layout().is_native_width(width) => Builtin::BSwap,
            1 if width > 1 => Builtin::BitReverse,
            _ => return None,
        };
        if !follows(&shuffle.mask, |lane| shuffle.count - 1 - lane) {
            return None;
        }
        let bits = combiner.build_bitcast(shuffle.sources[0], ty);
        return Some(Rewrite::Replace(combiner.build_call(builtin, &[bits])));
    }
    let had_type = |&source: &Value| uncast(function, source).is_some_and(|original| function.type_of(original) == ty);
    if lane_count(function, cast.into()) != Some(shuffle.count) || !shuffle.sources.iter().any(had_type) {
        return None;
    }
    let sources = shuffle.sources.map(|source| combiner.build_bitcast(source, ty));
    Some(Rewrite::Replace(combiner.build_shuffle(sources, &shuffle.mask)))
}

/// The mask for `count` lanes that moves the same bits as `mask`, which is for a vector of its own length.
fn rescaled(mask: &[u32], count: usize) -> Option<Mask> {
    if count.is_multiple_of(mask.len()) {
        let parts = (count / mask.len()) as u32;
        let split =
            |&lane: &u32| (0..parts).map(move |part| if lane == POISON_LANE { lane } else { lane * parts + part });
        return Some(mask.iter().flat_map(split).collect());
    }
    let parts = mask.len().is_multiple_of(count).then_some(mask.len() / count)? as u32;
    let join = |lanes: &[u32]| {
        if !lanes[0].is_multiple_of(parts) || !lanes.iter().zip(lanes[0]..).all(|(&a, b)| a == b) {
            return None;
        }
        Some(lanes[0] / parts)
    };
    mask.chunks(parts as usize).map(|lanes| if lanes.contains(&POISON_LANE) { None } else { join(lanes) }).collect()
}

/// A shuffle of a reinterpreted vector that only undoes another, truncates each lane, or gives an inserted scalar.
pub fn shuffled(combiner: &mut Combiner<'_, '_>, inst: Inst) -> Option<Rewrite> {
    let function = combiner.function();
    let cx = combiner.cx;
    let ty = combiner[inst].ty;
    let outer = Shuffle::unary(function, inst.into()).filter(|outer| ty.is_fixed_vector() && !outer.reads(1))?;
    let source = uncast(function, outer.sources[0])?;
    let count = lane_count(function, source)?;
    let shape = function.type_of(source);
    let same_bits = if outer.len() == outer.count {
        let mask = rescaled(&outer.mask, count as usize)?;
        shuffle::existing(function, &Shuffle { sources: [source, cx.poison(shape).into()], mask, count }, shape)?
    } else if outer.len() == count && !outer.is_front() && cx.scalar_type(ty).is_int() && cx.scalar_type(shape).is_int()
    {
        let parts = Some(outer.count / count).filter(|&parts| parts > 1 && outer.count % count == 0)?;
        let is_truncation = follows(&outer.mask, |lane| lane * parts + significance(cx, 0, parts));
        return is_truncation.then(|| Rewrite::Replace(combiner.build_cast(Opcode::Trunc, source, ty)));
    } else {
        let first = Insertion::of(function, source).filter(|first| first.lane == 0 && outer.is_front())?;
        (lane_bits(cx, shape)? == lane_bits(cx, ty)? * outer.len()).then_some(first.scalar)?
    };
    Some(Rewrite::Replace(combiner.build_bitcast(same_bits, ty)))
}

/// A run of lanes that is made a scalar is one lane of a vector of such scalars.
pub fn run_of_lanes(combiner: &mut Combiner<'_, '_>, inst: Inst) -> Option<Rewrite> {
    let function = combiner.function();
    let cx = combiner.cx;
    let run = Shuffle::fixed(function, inst.into()).filter(|run| function.is_poison(run.sources[1]))?;
    let start = run.mask[0];
    let length = run.len();
    let is_run =
        start < run.count && run.mask.iter().zip(start..run.count).filter(|&(&a, b)| a == b).count() == run.mask.len();
    let is_scalar_cast = |&user: &Inst| {
        let is_final = || function.users(user).any(|next| function[next].opcode != Opcode::BitCast);
        function[user].opcode == Opcode::BitCast && !function[user].ty.is_vector() && is_final()
    };
    let casts: Vec<Inst> = function.users(inst).filter(is_scalar_cast).collect();
    if !is_run || length == 1 || run.count % length != 0 || casts.is_empty() {
        return None;
    }
    let (vector, lane) = if start % length == 0 {
        (run.sources[0], start / length)
    } else {
        let mask: Mask = run.mask.iter().copied().chain((length..run.count).map(|_| POISON_LANE)).collect();
        (combiner.build_permutation(run.sources[0], &mask), 0)
    };
    let mut recast: Vec<Value> = Vec::new();
    for cast in casts {
        let wide = combiner.reshaped(combiner[inst].ty, cx.scalar_type(combiner[cast].ty), run.count / length);
        combiner.build_before(inst);
        let known = recast.iter().copied().find(|&known| combiner.type_of(known) == wide);
        let whole = known.unwrap_or_else(|| combiner.build_bitcast(vector, wide));
        recast.push(whole);
        let scalar = combiner.build_extract(whole, lane);
        combiner.replace_uses(cast, scalar);
        combiner.revisit(cast);
    }
    Some(Rewrite::Changed)
}
