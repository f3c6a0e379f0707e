//! Computing with addresses: their comparisons, their casts, and `getelementptr`.

use sloyd_ir::{Flags, Int, Opcode, Type};
use sloyd_semantics::{Bits, Scalar};

use super::bytes::with_null_provenance;
use super::chooser::is_wholly_undef;
use super::compute::{Operand, lane_of};
use super::lane::{Lane, block};
use super::memory::{Pointer, Storage};
use super::{Forbids, Machine, Modelled, Side, shape, unmodelled};
use crate::term::Term;

impl Machine<'_, '_> {
    /// Prepares pointers for a comparison.
    pub(super) fn keep_only_addresses(&mut self, operands: &mut [Operand]) -> Modelled<()> {
        let lanes = || operands.iter().flat_map(|(_, lanes)| lanes);
        // The result of an allocation is one of two blocks, since it may fail.
        let may_be_heap = |lane: &Lane| {
            let mut passing = self.out.memory.locals().filter(|x| x.storage == Storage::Heap || x.starts_dead);
            passing.any(|object| !lane.is_in(object.number).is_false())
        };
        if lanes().any(may_be_heap) && !lanes().any(|lane| lane.bits.is_false()) {
            self.doubt("which addresses an object of limited lifetime may be given is not modelled");
        }
        for (ty, lanes) in &mut *operands {
            for lane in lanes {
                lane.bits = self.pointer(lane, *ty)?.address;
            }
        }
        if let (Side::Source, [(_, left), (_, right)]) = (self.side, &*operands) {
            left.iter().zip(right).flat_map(|(a, b)| [(a, b), (b, a)]).for_each(|(a, b)| self.note_coincidence(a, b));
        }
        Ok(())
    }

    /// Where a hidden stack slot lies is the source's choice, so it need not meet an address from elsewhere.
    fn note_coincidence(&mut self, slot: &Lane, other: &Lane) {
        let Some(object) = self.out.memory.object(&slot.block).filter(|object| object.storage == Storage::Stack) else {
            return;
        };
        let meet =
            Term::all([object.escaped.not(), slot.block.equals(&other.block).not(), slot.bits.equals(&other.bits)]);
        self.caveat(&meet, Forbids::Refutation, "placing an alloca away from a guess of its address is not modelled");
    }

    pub(super) fn pointer_cast(&mut self, opcode: Opcode, lane: &Lane, from: Type, to: Type) -> Modelled<Lane> {
        let cx = self.function.cx;
        let space = [from, to].into_iter().find_map(|ty| cx.scalar_type(ty).address_space()).unwrap_or(0);
        let bits = lane.bits.zext(shape::sort(cx, to).width());
        let number = Lane::from(Scalar { bits, poison: lane.poison.clone() });
        match opcode {
            Opcode::AddrSpaceCast => unmodelled("`addrspacecast`"),
            Opcode::PtrToAddr => Ok(number),
            _ if cx.layout().pointer(space).non_integral => unmodelled("the integer of a non-integral pointer"),
            Opcode::PtrToInt => {
                self.out.memory.escape(&self.path.condition, &lane.block);
                self.exposed.extend(lane.bits.as_node().map(|_| lane.clone()));
                Ok(number)
            }
            // An integer that is just what some pointer was turned into is based on that pointer.
            _ => Ok(match self.exposed.iter().find(|pointer| pointer.bits == number.bits) {
                Some(pointer) => Lane { poison: number.poison, ..pointer.clone() },
                None => with_null_provenance(number),
            }),
        }
    }

    /// The bytes that one index adds, and whether computing them breaks a flag. Moves `ty` on to what is indexed.
    fn gep_offset(
        &mut self,
        ty: &mut Type,
        is_first: bool,
        index: &Term,
        flags: Flags,
        width: u32,
    ) -> Modelled<Scalar<Term>> {
        let cx = self.function.cx;
        if let Some(layout) = cx.struct_layout(*ty).filter(|_| !is_first) {
            shape::size(cx, *ty)?;
            let field = index.known().expect("the verifier checked the field").low_u64();
            *ty = cx.element_type(*ty, field).expect("the verifier checked the field");
            return Ok(Scalar::new(Term::Known(Int::new(width, layout.offsets[field as usize]))));
        }
        // Lanes lie side by side, whatever their alignment.
        let lane_bits = (!is_first && ty.is_vector()).then(|| shape::sort(cx, *ty).width());
        if lane_bits.is_some_and(|bits| !bits.is_multiple_of(8)) {
            return unmodelled("indexing into a vector whose lanes are not whole bytes");
        }
        if !is_first {
            cx.for_each_subtype(*ty, |element| *ty = element);
        }
        let size = Term::Known(Int::new(width, lane_bits.map_or(shape::size(cx, *ty)?, |bits| u64::from(bits / 8))));
        let breaks = |flag, signed| {
            let wraps = || index.fits(width, signed).not().or(&index.sext(width).mul_overflows(&size, signed));
            Term::truth(flags.contains(flag)).and_then(wraps)
        };
        Ok(Scalar {
            bits: index.sext(width).mul(&size),
            poison: breaks(Flags::NUSW, true).or(&breaks(Flags::NUW, false)),
        })
    }

    pub(super) fn gep(&mut self, mut ty: Type, flags: Flags, operands: &[Operand], lane: usize) -> Modelled<Lane> {
        let base = lane_of(&operands[0], lane);
        let mut pointer = self.pointer(base, operands[0].0)?;
        let zero = pointer.address.like(0);
        let (mut total, mut poison, mut moves) = (zero.clone(), Term::truth(false), Term::truth(false));
        let mut visited = vec![pointer.clone()];
        for (position, index) in operands[1..].iter().map(|operand| lane_of(operand, lane)).enumerate() {
            let offset = self.gep_offset(&mut ty, position == 0, &index.bits, flags, zero.width())?;
            let next = Pointer { address: pointer.address.add(&offset.bits), ..pointer.clone() };
            let wraps = self.step_wraps(flags, &pointer, &total, &offset.bits);
            poison = Term::any([poison, index.poison.clone(), offset.poison, wraps]);
            (total, moves) = (total.add(&offset.bits), moves.or(&index.bits.is_zero().not()));
            visited.extend((!offset.bits.is_false()).then(|| next.clone()));
            pointer = next;
        }
        if flags.contains(Flags::INBOUNDS) {
            poison = poison.or(&moves.and_then(|| self.leaves_bounds(base, &visited, &moves)));
        }
        let high = (base.bits.width() > zero.width())
            .then(|| base.bits.extract(zero.width(), base.bits.width() - zero.width()));
        Ok(base
            .with_bits(high.map_or(pointer.address.clone(), |high| high.concat(&pointer.address)))
            .poison_if(&poison))
    }

    /// Whether adding `offset`, to the `total` so far or to the address, breaks a flag.
    fn step_wraps(&self, flags: Flags, from: &Pointer, total: &Term, offset: &Term) -> Term {
        // A step within a known object cannot wrap, and saying so keeps that object's address out of the formula.
        let is_within = flags.contains(Flags::INBOUNDS) && self.out.memory.object(&from.block).is_some();
        let falls = if is_within { offset.is_negative() } else { from.address.add(offset).ult(&from.address) };
        let has = |flag| Term::truth(flags.contains(flag) && !offset.is_false());
        let signed =
            has(Flags::NUSW).and_then(|| total.add_overflows(offset, true).or(&falls.xor(&offset.is_negative())));
        signed.or(&has(Flags::NUW).and_then(|| total.add_overflows(offset, false).or(&falls)))
    }

    fn leaves_bounds(&mut self, base: &Lane, visited: &[Pointer], moves: &Term) -> Term {
        let is_unknown = base.is_in(block::NONE);
        let matters = is_unknown.and(moves).and_then(|| base.poison.or(&is_wholly_undef(&base.bits)).not());
        self.caveat(&matters, Forbids::Refutation, "the bounds of a pointer made from an integer are not modelled");
        let is_outside = |pointer: &Pointer| {
            let known = self.out.memory.is_in_bounds(pointer, &pointer.address.like(0)).not();
            let unknown = || {
                Term::function("outside", 1, &[&visited[0].address, &pointer.address]).or(&pointer.address.is_zero())
            };
            if is_unknown.is_false() { known } else { is_unknown.select(&unknown(), &known) }
        };
        Term::any(visited.iter().map(is_outside))
    }
}
