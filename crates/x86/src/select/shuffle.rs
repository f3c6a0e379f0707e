//! `shufflevector`. A mask is read as one of bytes, matched against each instruction in order of cost, and otherwise split
//! into simpler masks: one for each source, or for each half.
//!
//! Most instructions do the same in both halves of a 256-bit register, so one routine serves 128 bits and such masks.

use iced_x86::Code::{self, *};
use sloyd_codegen::mir::VReg;
use sloyd_ir::{Inst, Opcode, POISON_LANE, Value};
use smallvec::SmallVec;

use super::X86Selector;
use super::constants::Bytes;
use super::emit::Arg;
use super::vector::Shape;
use super::vector_casts::Fit;
use crate::features::Features;

pub const UNPACK_LOW: [Code; 4] =
    [Punpcklbw_xmm_xmmm128, Punpcklwd_xmm_xmmm128, Punpckldq_xmm_xmmm128, Punpcklqdq_xmm_xmmm128];
pub const UNPACK_HIGH: [Code; 4] =
    [Punpckhbw_xmm_xmmm128, Punpckhwd_xmm_xmmm128, Punpckhdq_xmm_xmmm128, Punpckhqdq_xmm_xmmm128];

/// In a mask, a place whose value does not matter. The others count through the first source, and then the second.
const ANY: i8 = -1;

type Mask = SmallVec<[i8; 32]>;

/// The mask for units of so many places, if it moves only whole ones.
fn widen(mask: &[i8], unit: usize) -> Option<Mask> {
    let mut wide = Mask::new();
    for places in mask.chunks(unit) {
        let first = (0..).zip(places).find(|&(_, &place)| place != ANY).map(|(index, place)| place - index);
        if first.is_some_and(|first| first % unit as i8 != 0 || first < 0 || !fits(places, |index| first + index)) {
            return None;
        }
        wide.push(first.map_or(ANY, |first| first / unit as i8));
    }
    Some(wide)
}

fn fits(mask: &[i8], expected: impl Fn(i8) -> i8) -> bool {
    (0..).zip(mask).all(|(index, &place)| place == ANY || place == expected(index))
}

/// The places that come from `start` and the `length` after it, counted from there.
fn only(mask: &[i8], start: i8, length: i8) -> Mask {
    mask.iter().map(|&place| if (start..start + length).contains(&place) { place - start } else { ANY }).collect()
}

fn is_unused(mask: &[i8]) -> bool {
    mask.iter().all(|&place| place == ANY)
}

fn narrow(mask: &[i8], unit: i8) -> [i8; 16] {
    std::array::from_fn(|byte| match mask[byte / unit as usize] {
        ANY => ANY,
        place => place * unit + byte as i8 % unit,
    })
}

/// The immediate with two bits for each of four places.
fn selector(places: &[i8]) -> Arg {
    Arg::Imm(
        (0..)
            .zip(places)
            .map(|(index, &place)| i64::from(if place == ANY { index } else { place & 3 }) << (2 * index))
            .sum(),
    )
}

/// The immediate with a bit for each place that comes from the second source.
fn second_bits(mask: &[i8]) -> Arg {
    Arg::Imm((0..).zip(mask).map(|(index, &place)| i64::from(place >= mask.len() as i8) << index).sum())
}

/// The distinct places, if there are at most two.
fn two_of(places: impl Iterator<Item = i8>) -> Option<[i8; 2]> {
    let mut found = [ANY; 2];
    for place in places.filter(|&place| place != ANY) {
        *found.iter_mut().find(|slot| **slot == ANY || **slot == place)? = place;
    }
    Some(found)
}

impl X86Selector<'_> {
    pub(super) fn permute_dwords(&mut self, reg: VReg, bits: u32, places: [i8; 4]) -> VReg {
        if bits > 128 && !self.has(Features::AVX2) {
            return self.compute(VEX_Vpermilps_ymm_ymmm256_imm8, &[Arg::Use(reg), selector(&places)]);
        }
        self.sse_compute(Pshufd_xmm_xmmm128_imm8, bits, &[Arg::Use(reg), selector(&places)])
    }

    pub(super) fn shuffle_vectors(&mut self, inst: Inst) -> VReg {
        let function = self.function;
        let (sources, to) = (function.operands(inst), self.shape(function[inst].ty));
        let mut truncations = Vec::new();
        if self.collect_truncations(inst, &mut truncations) {
            let is_wide = |&truncation: &Inst| self.bits_of(self.type_of(function.operand(truncation, 0))) == 256;
            if to.bits <= 128 || self.has(Features::AVX2) && truncations.len() == 2 && is_wide(&truncations[0]) {
                return self.truncate(&truncations);
            }
        }
        let (width, length) = (to.lane / 8, self.bits_of(self.type_of(sources[0])) / to.lane);
        let is_undefined = |source: Value| source.as_const().is_some_and(|source| self.cx.is_undef_or_poison(source));
        let mut mask = [ANY; 32];
        for (places, &lane) in mask.chunks_mut(width as usize).zip(function.indices(inst)) {
            if lane != POISON_LANE && !is_undefined(sources[(lane / length) as usize]) {
                let side = if sources[0] == sources[1] { 0 } else { lane / length };
                (0..).zip(places).for_each(|(byte, place)| *place = (32 * side + lane % length * width + byte) as i8);
            }
        }
        self.tables.needs.uses_ymm |= to.bits > 128;
        if is_unused(&mask) {
            return self.arbitrary(function[inst].ty);
        }
        if let Some(splat) = self.broadcast(sources[0], &mask, to) {
            return splat;
        }
        let [first, second] =
            [0, 1].map(|side| (!is_unused(&only(&mask, 32 * side, 32))).then(|| self.reg(sources[side as usize])));
        match (first, second) {
            (Some(first), Some(second)) => self.shuffle_wide(first, second, &mask),
            (first, second) => {
                let reg = first.or(second).expect("one is used");
                self.shuffle_wide(reg, reg, &mask.map(|place| if place == ANY { ANY } else { place % 32 }))
            }
        }
    }

    /// Whether a shuffle only joins truncations of whole registers of one type, directly or through more such shuffles.
    fn collect_truncations(&self, shuffle: Inst, found: &mut Vec<Inst>) -> bool {
        let function = self.function;
        let (lanes, sources) = (function.indices(shuffle), function.operands(shuffle));
        let is_joining = self.bits_of(function[shuffle].ty) == 2 * self.bits_of(self.type_of(sources[0]));
        if !is_joining || !(0..).zip(lanes).all(|(index, &lane)| lane == index) {
            return false;
        }
        sources.iter().all(|&source| {
            if let Some(inner) = self.foldable(source, Opcode::ShuffleVector) {
                return self.collect_truncations(inner, found);
            }
            let Some(truncation) = self.foldable(source, Opcode::Trunc) else { return false };
            found.push(truncation);
            let from = |inst: Inst| self.type_of(function.operand(inst, 0));
            from(truncation) == from(found[0]) && self.bits_of(from(truncation)) >= 128
        })
    }

    /// The lowest lane in all, where one instruction does that.
    fn broadcast(&mut self, source: Value, mask: &[i8; 32], to: Shape) -> Option<VReg> {
        let function = self.function;
        let width = to.lane as i8 / 8;
        if !self.has(Features::AVX) || !fits(mask, |byte| byte % width) || is_unused(&mask[width as usize..]) {
            return None;
        }
        let forms = match to.bits > 128 {
            false => [
                VEX_Vpbroadcastb_xmm_xmmm8,
                VEX_Vpbroadcastw_xmm_xmmm16,
                VEX_Vbroadcastss_xmm_m32,
                VEX_Vmovddup_xmm_xmmm64,
            ],
            true => [
                VEX_Vpbroadcastb_ymm_xmmm8,
                VEX_Vpbroadcastw_ymm_xmmm16,
                VEX_Vbroadcastss_ymm_m32,
                VEX_Vbroadcastsd_ymm_m64,
            ],
        };
        let insertion = self
            .foldable(source, Opcode::InsertElement)
            .filter(|&inst| self.number(function.operand(inst, 2)) == Some(0));
        if let Some(load) = insertion.and_then(|inst| self.foldable_load(function.operand(inst, 1)))
            && (to.lane >= 32 || self.has(Features::AVX2))
        {
            let address = self.address(function.operand(load, 0));
            return Some(self.compute(to.pick(forms), &[Arg::Mem(address)]));
        }
        let code = match to.pick(forms) {
            _ if !self.has(Features::AVX2) => return None,
            VEX_Vbroadcastss_xmm_m32 => VEX_Vbroadcastss_xmm_xmm,
            VEX_Vbroadcastss_ymm_m32 => VEX_Vbroadcastss_ymm_xmm,
            VEX_Vbroadcastsd_ymm_m64 => VEX_Vbroadcastsd_ymm_xmm,
            code => code,
        };
        let reg = self.reg(source);
        Some(self.compute(code, &[Arg::Use(reg)]))
    }

    /// Any shuffle of two registers of 32 bytes.
    fn shuffle_wide(&mut self, a: VReg, b: VReg, mask: &[i8; 32]) -> VReg {
        let reads_upper = mask.iter().any(|&place| place != ANY && place % 32 >= 16);
        let (is_narrow, has_avx2) = (is_unused(&mask[16..]), self.has(Features::AVX2));
        if !is_narrow {
            if let Some(repeated) = in_each_half(mask) {
                return self.shuffle_lanes(a, b, repeated, 256);
            }
            if let Some(&[low, high]) = widen(mask, 16).as_deref() {
                let source = |half: i8| if half >= 2 { b } else { a };
                if low % 2 != 1 && high % 2 == 0 {
                    return self.join_halves(source(low), source(high));
                }
                let halves = Arg::Imm(i64::from(low.max(0) | high << 4));
                return self.compute(VEX_Vperm2f128_ymm_ymm_ymmm256_imm8, &[Arg::Use(a), Arg::Use(b), halves]);
            }
        }
        let dwords = widen(mask, 4);
        if let Some(dwords) = dwords.as_ref().filter(|_| !is_narrow && fits(&mask.map(|place| place % 32), |byte| byte))
        {
            return self.compute(VEX_Vblendps_ymm_ymm_ymmm256_imm8, &[Arg::Use(a), Arg::Use(b), second_bits(dwords)]);
        }
        if has_avx2
            && !is_narrow
            && a != b
            && let Some(result) = self.shuffle_by_halves(a, b, mask)
        {
            return result;
        }
        let crosses = |start: i8| !is_unused(&only(mask, start, 16)) && !is_unused(&only(mask, start + 16, 16));
        if let Some(dwords) = dwords.filter(|_| has_avx2) {
            if a == b && (!is_narrow || crosses(0)) {
                return self.permute_wide(a, &dwords);
            }
            if !is_narrow && reads_upper {
                let [a, b] = [(a, 0), (b, 8)].map(|(reg, start)| self.permute_wide(reg, &only(&dwords, start, 8)));
                return self
                    .compute(VEX_Vblendps_ymm_ymm_ymmm256_imm8, &[Arg::Use(a), Arg::Use(b), second_bits(&dwords)]);
            }
        }
        if has_avx2
            && a == b
            && !is_narrow
            && fits(&mask.map(|place| if place == ANY { ANY } else { place / 16 }), |byte| byte / 16)
        {
            let control = self.pooled(mask.iter().map(|&place| place as u8 & 15).collect(), 32);
            return self.sse(Pshufb_xmm_xmmm128, 256, a, &[Arg::Mem(control)]);
        }
        let mut halves = [Some(a), None, Some(b), None];
        let low = self.gather_half(&mut halves, &mask[..16]);
        match self.gather_half(&mut halves, &mask[16..]) {
            Some(high) => self.join_halves(low.unwrap_or(high), high),
            None => low.expect("one place is used"),
        }
    }

    /// Shuffles of two registers that one within halves and one across them do together.
    fn shuffle_by_halves(&mut self, a: VReg, b: VReg, mask: &[i8; 32]) -> Option<VReg> {
        const MIDDLE_SWAPPED: [usize; 4] = [0, 2, 1, 3];
        // Taking the even or the odd lanes.
        if let Some(repeated) = in_each_half(&std::array::from_fn(|byte| mask[MIDDLE_SWAPPED[byte / 8] * 8 + byte % 8]))
        {
            let mixed = self.shuffle_lanes(a, b, repeated, 256);
            return Some(self.swap_middle_quadwords(mixed));
        }
        let pick_halves = |selector: &mut Self, first: VReg, second: VReg, low: i8, high: i8| {
            let halves = Arg::Imm(i64::from(low | high << 4));
            selector.compute(VEX_Vperm2f128_ymm_ymm_ymmm256_imm8, &[Arg::Use(first), Arg::Use(second), halves])
        };
        // Interleaving the upper halves.
        if mask.iter().all(|&place| place == ANY || place % 32 >= 16) {
            let [low, high] = [0, 16].map(|start| {
                let local = |place: i8| if place == ANY { ANY } else { place / 32 * 16 + place % 16 };
                self.shuffle_lanes(a, b, std::array::from_fn(|byte| local(mask[start + byte])), 256)
            });
            return Some(pick_halves(self, low, high, 1, 3));
        }
        // A window that starts in the upper half of the first.
        let start = (17..32).find(|&start| fits(mask, |byte| start + byte))?;
        let middle = pick_halves(self, a, b, 1, 2);
        Some(self.shuffle_lanes(middle, b, std::array::from_fn(|byte| start - 16 + byte as i8), 256))
    }

    pub(super) fn swap_middle_quadwords(&mut self, reg: VReg) -> VReg {
        self.compute(VEX_Vpermq_ymm_ymmm256_imm8, &[Arg::Use(reg), selector(&[0, 2, 1, 3])])
    }

    fn permute_wide(&mut self, reg: VReg, dwords: &[i8]) -> VReg {
        if fits(dwords, |index| index) {
            return reg;
        }
        if let Some(quadwords) = widen(dwords, 2) {
            return self.compute(VEX_Vpermq_ymm_ymmm256_imm8, &[Arg::Use(reg), selector(&quadwords)]);
        }
        let indices = self.vector_constant(dwords.iter().flat_map(|&place| [place.max(0) as u8, 0, 0, 0]).collect());
        self.compute(VEX_Vpermd_ymm_ymm_ymmm256, &[Arg::Use(indices), Arg::Use(reg)])
    }

    /// Sixteen bytes from any of the four halves of the sources, whose upper ones are extracted when first needed.
    fn gather_half(&mut self, halves: &mut [Option<VReg>; 4], mask: &[i8]) -> Option<VReg> {
        let mut gathered: Option<(VReg, [i8; 16])> = None;
        for half in 0..4 {
            let wanted = only(mask, 16 * half as i8, 16);
            if is_unused(&wanted) {
                continue;
            }
            let whole = halves[half & 2].expect("the lower halves are given");
            let reg = *halves[half].get_or_insert_with(|| self.upper_half(whole));
            gathered = Some(match gathered {
                None => (reg, narrow(&wanted, 1)),
                Some((so_far, places)) => {
                    let both =
                        std::array::from_fn(|byte| if wanted[byte] == ANY { places[byte] } else { 16 + wanted[byte] });
                    let in_place = std::array::from_fn(|byte| if both[byte] == ANY { ANY } else { byte as i8 });
                    (self.shuffle_lanes(so_far, reg, both, 128), in_place)
                }
            });
        }
        gathered.map(|(reg, places)| self.permute(reg, places, 128))
    }

    /// Any shuffle of two registers of 16 bytes, or the same one in each half of two of 32.
    pub(super) fn shuffle_lanes(&mut self, a: VReg, b: VReg, mask: [i8; 16], bits: u32) -> VReg {
        let (from_a, from_b) = (narrow(&only(&mask, 0, 16), 1), narrow(&only(&mask, 16, 16), 1));
        if a == b || is_unused(&from_a) || is_unused(&from_b) {
            let reg = if is_unused(&from_a) { b } else { a };
            return self.permute(reg, mask.map(|place| if place == ANY { ANY } else { place % 16 }), bits);
        }
        if fits(&from_a, |byte| byte)
            && fits(&from_b, |byte| byte)
            && (self.has(Features::SSE41) || widen(&mask, 8).is_none())
        {
            return self.blend(a, b, mask, bits);
        }
        let swapped = mask.map(|place| if place == ANY { ANY } else { place ^ 16 });
        let orders = [(a, b, mask), (b, a, swapped)];
        for (a, b, mask) in orders {
            if let Some(result) = self.one_instruction(a, b, &mask, bits) {
                return result;
            }
        }
        for (a, b, mask) in orders {
            if let Some(result) = self.one_among_three(a, b, &mask, bits) {
                return result;
            }
        }
        if let Some(dwords) = widen(&mask, 4)
            && let (Some(left), Some(right)) =
                (two_of(only(&dwords, 0, 4).into_iter()), two_of(only(&dwords, 4, 4).into_iter()))
        {
            let gathered =
                self.sse(Shufps_xmm_xmmm128_imm8, bits, a, &[Arg::Use(b), selector(&[left, right].concat())]);
            let position = |place: i8| match place {
                ANY => ANY,
                ..4 => i8::from(left[0] != place),
                _ => 2 + i8::from(right[0] != place - 4),
            };
            return self.permute_dwords(gathered, bits, std::array::from_fn(|index| position(dwords[index])));
        }
        for (unit, odd) in [(1, 0), (1, 1), (2, 0), (2, 1)] {
            if widen(&mask, unit).is_some_and(|units| fits(&units, |index| 2 * index + odd)) {
                return self.deinterleave([a, b], Shape { bits, lane: 16 * unit as u32 }, odd == 1);
            }
        }
        if self.has(Features::SSSE3) && widen(&mask, 4).is_none() {
            let (a, b) = (self.shuffle_bytes(a, &from_a, bits), self.shuffle_bytes(b, &from_b, bits));
            return self.bitwise(Por_xmm_xmmm128, bits, a, Arg::Use(b));
        }
        let (a, b) = (self.permute(a, from_a, bits), self.permute(b, from_b, bits));
        self.blend(a, b, mask, bits)
    }

    /// One doubleword of `a` and three of `b`. The one is first put beside its neighbour.
    fn one_among_three(&mut self, a: VReg, b: VReg, mask: &[i8; 16], bits: u32) -> Option<VReg> {
        let mut dwords = widen(mask, 4).filter(|dwords| !dwords.contains(&ANY))?;
        let mut from_a = (0..4).filter(|&place| dwords[place] < 4);
        let (Some(lone), None) = (from_a.next(), from_a.next()) else { return None };
        let (own, neighbour) = (dwords[lone], dwords[lone ^ 1]);
        let pair =
            self.sse(Shufps_xmm_xmmm128_imm8, bits, a, &[Arg::Use(b), selector(&[own, own, neighbour, neighbour])]);
        (dwords[lone], dwords[lone ^ 1]) = (0, 2);
        let (low, high) = if lone < 2 { (pair, b) } else { (b, pair) };
        Some(self.sse(Shufps_xmm_xmmm128_imm8, bits, low, &[Arg::Use(high), selector(&dwords)]))
    }

    /// The even or the odd halves of the lanes of two registers.
    fn deinterleave(&mut self, mut regs: [VReg; 2], shape: Shape, is_odd: bool) -> VReg {
        if is_odd {
            regs = regs.map(|reg| self.shift_lanes(Opcode::AShr, shape, reg, Arg::Imm((shape.lane / 2).into())));
        }
        self.pack(&mut regs, shape, shape.lane / 2, if is_odd { Fit::Signed } else { Fit::Unknown })
    }

    fn one_instruction(&mut self, a: VReg, b: VReg, mask: &[i8; 16], bits: u32) -> Option<VReg> {
        let other = if a == b { 0 } else { 16 };
        for (forms, start) in [(UNPACK_LOW, 0), (UNPACK_HIGH, 8)] {
            for (code, unit) in forms.into_iter().zip([1, 2, 4, 8]) {
                if fits(mask, |byte| start + byte / (2 * unit) * unit + byte % unit + byte / unit % 2 * other) {
                    let code = match (unit, start) {
                        _ if bits <= 128 || self.has(Features::AVX2) => code,
                        (4, 0) => Unpcklps_xmm_xmmm128,
                        (4, _) => Unpckhps_xmm_xmmm128,
                        (8, 0) => Unpcklpd_xmm_xmmm128,
                        (8, _) => Unpckhpd_xmm_xmmm128,
                        _ => code,
                    };
                    return Some(self.sse_binary(code, bits, a, b));
                }
            }
        }
        if let Some(dwords) = widen(mask, 4)
            .filter(|dwords| dwords[..2].iter().all(|&at| at < 4) && !dwords[2..].iter().any(|at| (0..4).contains(at)))
        {
            return Some(self.sse(Shufps_xmm_xmmm128_imm8, bits, a, &[Arg::Use(b), selector(&dwords)]));
        }
        let start = (1..16).find(|&start| fits(mask, |byte| (start + byte) % (16 + other)))?;
        if !self.has(Features::SSSE3) && start % 4 == 0 {
            return None;
        }
        if self.has(Features::SSSE3) {
            return Some(self.sse(Palignr_xmm_xmmm128_imm8, bits, b, &[Arg::Use(a), Arg::Imm(start.into())]));
        }
        let low = self.sse(Psrldq_xmm_imm8, bits, a, &[Arg::Imm(start.into())]);
        let high = self.sse(Pslldq_xmm_imm8, bits, b, &[Arg::Imm((16 - start).into())]);
        Some(self.sse_binary(Por_xmm_xmmm128, bits, low, high))
    }

    /// Takes each byte from its own place in the source that the mask names.
    fn blend(&mut self, a: VReg, b: VReg, mask: [i8; 16], bits: u32) -> VReg {
        let mask: [i8; 16] =
            std::array::from_fn(|byte| if mask[byte] == ANY { ANY } else { mask[byte] & 16 | byte as i8 });
        match (widen(&mask, 4), widen(&mask, 2), self.has(Features::SSE41)) {
            (Some(dwords), _, true) => {
                let Arg::Imm(half) = second_bits(&dwords) else { unreachable!("it is an immediate") };
                return self.sse(Blendps_xmm_xmmm128_imm8, bits, a, &[Arg::Use(b), Arg::Imm(half * 0x11)]);
            }
            (_, Some(words), true) => {
                return self.sse(Pblendw_xmm_xmmm128_imm8, bits, a, &[Arg::Use(b), second_bits(&words)]);
            }
            (Some(dwords), _, false) if fits(&dwords, |index| if index == 0 { 4 } else { index }) => {
                return self.modify(Movss_xmm_xmmm32, a, &[Arg::Use(b)]);
            }
            (Some(dwords), _, false) if fits(&dwords, |index| if index == 0 { 0 } else { index + 4 }) => {
                return self.modify(Movss_xmm_xmmm32, b, &[Arg::Use(a)]);
            }
            _ => {}
        }
        let seconds: Bytes = mask
            .iter()
            .cycle()
            .take(bits.max(128) as usize / 8)
            .map(|&place| if place >= 16 { 0xff } else { 0 })
            .collect();
        let seconds = self.pooled(seconds, 16);
        let differences = self.bitwise(Pxor_xmm_xmmm128, bits, b, Arg::Use(a));
        let changes = self.bitwise(Pand_xmm_xmmm128, bits, differences, Arg::Mem(seconds));
        self.bitwise(Pxor_xmm_xmmm128, bits, changes, Arg::Use(a))
    }

    /// `pshufb`, which clears the places that do not matter.
    fn shuffle_bytes(&mut self, reg: VReg, mask: &[i8; 16], bits: u32) -> VReg {
        let control =
            self.pooled(mask.iter().cycle().take(bits.max(128) as usize / 8).map(|&place| place as u8).collect(), 16);
        self.sse(Pshufb_xmm_xmmm128, bits, reg, &[Arg::Mem(control)])
    }

    /// Any shuffle of one source.
    fn permute(&mut self, reg: VReg, mask: [i8; 16], bits: u32) -> VReg {
        if fits(&mask, |byte| byte) {
            return reg;
        }
        if let Some(dwords) = widen(&mask, 4) {
            return self.permute_dwords(reg, bits, std::array::from_fn(|index| dwords[index]));
        }
        for (code, sign) in [(Psrldq_xmm_imm8, 1), (Pslldq_xmm_imm8, -1)] {
            if let Some(count) = (1..16).find(|count| fits(&mask, |byte| byte + sign * count)) {
                return self.sse(code, bits, reg, &[Arg::Imm(count.into())]);
            }
        }
        let words = widen(&mask, 2);
        let stays_in_half =
            |words: &&Mask| (0..).zip(words.iter()).all(|(index, &place)| place == ANY || place / 4 == index / 4);
        let is_one_step = |words: &&Mask| fits(&words[..4], |index| index) || fits(&words[4..], |index| index + 4);
        if let Some(words) =
            words.as_ref().filter(stays_in_half).filter(|words| is_one_step(words) || !self.has(Features::SSSE3))
        {
            return self.permute_words_in_halves(reg, words, bits);
        }
        if let Some(result) = self.one_instruction(reg, reg, &mask, bits) {
            return result;
        }
        if self.has(Features::SSSE3) {
            return self.shuffle_bytes(reg, &mask, bits);
        }
        match words {
            Some(words) => self.permute_words(reg, &words),
            None => self.permute_bytes(reg, &mask),
        }
    }

    fn permute_words_in_halves(&mut self, mut reg: VReg, words: &[i8], bits: u32) -> VReg {
        for (code, start) in [(Pshuflw_xmm_xmmm128_imm8, 0), (Pshufhw_xmm_xmmm128_imm8, 4)] {
            let half = &words[start as usize..][..4];
            if !fits(half, |index| start + index) {
                reg = self.sse_compute(code, bits, &[Arg::Use(reg), selector(half)]);
            }
        }
        reg
    }

    /// With SSE2 alone: doublewords are first brought into the halves that want their words.
    fn permute_words(&mut self, reg: VReg, words: &[i8]) -> VReg {
        let dwords_of = |half: &[i8]| two_of(half.iter().map(|&word| word >> 1));
        if let (Some(low), Some(high)) = (dwords_of(&words[..4]), dwords_of(&words[4..])) {
            let moved = self.permute(reg, narrow(&[low, high].concat(), 4), 128);
            let position = |(index, &word): (usize, &i8)| match word {
                ANY => ANY,
                _ => (index as i8 & 4) + 2 * i8::from([low, high][index / 4][0] != word >> 1) + (word & 1),
            };
            return self.permute_words_in_halves(moved, &words.iter().enumerate().map(position).collect::<Mask>(), 128);
        }
        // Each of these two has only the two doublewords of one half to draw on.
        let [low, high] = [0, 4].map(|start| {
            let part: Mask = words.iter().map(|&word| if word / 4 * 4 == start { word } else { ANY }).collect();
            self.permute_words(reg, &part)
        });
        let sources: Mask = words.iter().map(|&word| if word >= 4 { 8 } else { word.min(0) }).collect();
        self.blend(low, high, narrow(&sources, 2), 128)
    }

    /// With SSE2 alone: bytes are unpacked to words, shuffled as those, and packed again.
    fn permute_bytes(&mut self, reg: VReg, mask: &[i8; 16]) -> VReg {
        let pairs: Option<Mask> = mask
            .chunks(2)
            .map(|pair| two_of(pair.iter().copied()).filter(|found| found[1] == ANY).map(|found| found[0]))
            .collect();
        if let Some(pairs) = pairs {
            let [low, high] = [(UNPACK_LOW, 0), (UNPACK_HIGH, 8)].map(|(forms, start)| {
                if is_unused(&only(&pairs, start, 8)) { reg } else { self.sse_binary(forms[0], 128, reg, reg) }
            });
            return self.shuffle_lanes(low, high, narrow(&pairs, 2), 128);
        }
        let zero = self.vector_zero();
        let [low, high] = [(UNPACK_LOW, 0), (UNPACK_HIGH, 8)].map(|(forms, start)| {
            if is_unused(&only(mask, start, 8)) { reg } else { self.sse_binary(forms[0], 128, reg, zero) }
        });
        let first = self.shuffle_lanes(low, high, narrow(&mask[..8], 2), 128);
        let second =
            if is_unused(&mask[8..]) { first } else { self.shuffle_lanes(low, high, narrow(&mask[8..], 2), 128) };
        self.sse_binary(Packuswb_xmm_xmmm128, 128, first, second)
    }
}

/// The mask of 16 bytes that this one repeats in both halves, if it does.
fn in_each_half(mask: &[i8; 32]) -> Option<[i8; 16]> {
    let mut repeated = [ANY; 16];
    for (byte, &place) in mask.iter().enumerate().filter(|&(_, &place)| place != ANY) {
        let local = place / 32 * 16 + place % 16;
        let slot = &mut repeated[byte % 16];
        if (place % 32 / 16) as usize != byte / 16 || *slot != ANY && *slot != local {
            return None;
        }
        *slot = local;
    }
    Some(repeated)
}
