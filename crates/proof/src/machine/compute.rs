//! Instructions that only compute: arithmetic, casts, vectors, aggregates and addresses.

use sloyd_ir::{Detail, Flags, Inst, Int, Opcode, POISON_LANE, Predicate, Type};
use sloyd_semantics::{Bits, Operation, Scalar};
use smallvec::SmallVec;

use super::access::with_null_provenance;
use super::chooser::is_wholly_undef;
use super::lane::{BLOCK_BITS, Lane, UNKNOWN_ORIGIN, block, origin_number};
use super::memory::{Pointer, Storage};
use super::{Forbids, Machine, Modelled, Side, shape, unmodelled};
use crate::term::{Term, any_number};

pub(super) type Operand = (Type, Vec<Lane>);

/// An instruction or a constant expression, with the values of its operands.
pub(super) struct Computation<'a> {
    pub opcode: Opcode,
    pub flags: Flags,
    pub ty: Type,
    /// What a `getelementptr` steps over.
    pub source: Option<Type>,
    pub predicate: Option<Predicate>,
    pub indices: &'a [u32],
    pub operands: Vec<Operand>,
}

/// Lane `index` of a vector, or a scalar that serves every lane.
fn lane_of((_, lanes): &Operand, index: usize) -> &Lane {
    &lanes[index.min(lanes.len() - 1)]
}

impl Machine<'_, '_> {
    pub(super) fn typed_operands(&mut self, values: &[sloyd_ir::Value]) -> Modelled<Vec<Operand>> {
        values.iter().map(|&value| Ok((self.function.type_of(value), self.operand(value)?))).collect()
    }

    pub(super) fn compute_instruction(&mut self, inst: Inst) -> Modelled<Vec<Lane>> {
        let function = self.function;
        let sloyd_ir::InstData { opcode, flags, ty, detail, .. } = function[inst];
        let source = if let Detail::Gep(source) = detail { Some(source) } else { None };
        let operands = self.typed_operands(function.body.operands(inst))?;
        let (predicate, indices) = (function.predicate(inst), function.indices(inst));
        self.compute(Computation { opcode, flags, ty, source, predicate, indices, operands })
    }

    pub(super) fn compute(&mut self, computation: Computation<'_>) -> Modelled<Vec<Lane>> {
        let Computation { opcode, flags, ty, source, predicate, indices, mut operands } = computation;
        let cx = self.function.cx;
        let types = shape::lane_types(cx, ty)?;
        let first = &operands[0].1;
        Ok(match opcode {
            Opcode::Select => {
                let pick = |(index, if_true)| {
                    let condition = lane_of(&operands[0], index);
                    Lane::select(&condition.bits, if_true, &operands[2].1[index]).poison_if(&condition.poison)
                };
                self.with_fast_math(operands[1].1.iter().enumerate().map(pick).collect(), ty, flags)?
            }
            Opcode::Freeze => first.iter().zip(types).map(|(lane, ty)| self.freeze(lane, ty)).collect(),
            Opcode::ExtractValue => first[shape::member(cx, operands[0].0, indices)?].to_vec(),
            Opcode::InsertValue => {
                let (part, mut whole) = (operands.remove(1).1, operands.remove(0).1);
                whole.splice(shape::member(cx, ty, indices)?, part);
                whole
            }
            Opcode::ExtractElement => {
                let (index, outside) = (&operands[1].1[0], Lane::poison(first[0].bits.width()));
                let pick = |otherwise, (position, lane)| Lane::select(&is_position(index, position), lane, &otherwise);
                vec![first.iter().enumerate().fold(outside, pick).poison_if(&index.poison)]
            }
            Opcode::InsertElement => {
                let (new, index) = (&operands[1].1[0], &operands[2].1[0]);
                let poison =
                    Term::any((0..first.len()).map(|position| is_position(index, position))).not().or(&index.poison);
                let put = |(position, old)| Lane::select(&is_position(index, position), new, old).poison_if(&poison);
                first.iter().enumerate().map(put).collect()
            }
            Opcode::ShuffleVector => self.shuffle(&[&first[..], &operands[1].1].concat(), indices),
            Opcode::GetElementPtr => {
                let source = source.expect("a getelementptr has a source type");
                (0..types.len()).map(|lane| self.gep(source, flags, &operands, lane)).collect::<Modelled<_>>()?
            }
            Opcode::BitCast => self.bitcast(first.clone(), ty),
            Opcode::PtrToInt | Opcode::PtrToAddr | Opcode::IntToPtr | Opcode::AddrSpaceCast => {
                first.iter().map(|lane| self.pointer_cast(opcode, lane, operands[0].0, ty)).collect::<Modelled<_>>()?
            }
            _ => {
                if cx.scalar_type(operands[0].0).is_ptr() {
                    self.keep_only_addresses(&mut operands)?;
                }
                self.lane_wise(predicate.map_or(Operation::Opcode(opcode), Operation::Compare), flags, &operands, ty)
            }
        })
    }

    pub(super) fn lane_wise(
        &mut self,
        operation: Operation,
        flags: Flags,
        operands: &[Operand],
        ty: Type,
    ) -> Vec<Lane> {
        self.note_rewrite_flags(flags);
        let cx = self.function.cx;
        let sorts = (shape::sort(cx, operands[0].0), shape::sort(cx, ty));
        let lanes = (0..shape::lane_count(cx, ty)).map(|index| {
            let scalars: SmallVec<[_; 3]> = operands.iter().map(|operand| lane_of(operand, index).scalar()).collect();
            operation.apply(&flags, &scalars, sorts, self).into()
        });
        lanes.collect()
    }

    pub(super) fn with_fast_math(&mut self, lanes: Vec<Lane>, ty: Type, flags: Flags) -> Modelled<Vec<Lane>> {
        if !flags.intersects(Flags::FAST) {
            return Ok(lanes);
        }
        self.note_rewrite_flags(flags);
        let cx = self.function.cx;
        let typed = lanes.iter().zip(shape::lane_types(cx, ty)?);
        Ok(typed.map(|(lane, ty)| lane.scalar().with_fast_math(&flags, shape::sort(cx, ty), self).into()).collect())
    }

    fn freeze(&mut self, lane: &Lane, ty: Type) -> Lane {
        if lane.poison.is_false() && !lane.has_undef() {
            return lane.clone();
        }
        self.out.chooser.has_frozen = true;
        let is_arbitrary = lane.poison.or(&is_wholly_undef(&lane.bits));
        let pinned = self.out.chooser.pin(&[Lane { poison: is_arbitrary, ..lane.clone() }]).remove(0);
        let sort = shape::sort(self.function.cx, ty);
        let mut any = Lane::number(any_number(self.out.chooser.choose("freeze", sort.width()), sort));
        if ty.is_ptr() {
            (any.block, any.origin) = (self.out.chooser.choose("freeze", BLOCK_BITS), origin_number(UNKNOWN_ORIGIN));
        }
        Lane { poison: Term::truth(false), ..Lane::select(&pinned.poison, &any, &pinned) }
    }

    /// A lane that is taken twice is used twice.
    fn shuffle(&mut self, lanes: &[Lane], mask: &[u32]) -> Vec<Lane> {
        let pick = |(position, &index): (usize, &u32)| match index {
            POISON_LANE => Lane::poison(lanes[0].bits.width()),
            _ if mask[..position].contains(&index) => {
                self.out.chooser.use_again(&lanes[index as usize..][..1]).remove(0)
            }
            _ => lanes[index as usize].clone(),
        };
        mask.iter().enumerate().map(pick).collect()
    }

    pub(super) fn bitcast(&self, lanes: Vec<Lane>, ty: Type) -> Vec<Lane> {
        let cx = self.function.cx;
        if cx.scalar_type(ty).is_ptr() || ty.is_aggregate() {
            return lanes;
        }
        self.by_significance(shape::regroup(&self.by_significance(lanes), shape::sort(cx, ty).width()))
    }

    /// Prepares pointers for a comparison.
    fn keep_only_addresses(&mut self, operands: &mut [Operand]) -> Modelled<()> {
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

    fn pointer_cast(&mut self, opcode: Opcode, lane: &Lane, from: Type, to: Type) -> Modelled<Lane> {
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
        if !is_first {
            if ty.is_vector() && shape::size(cx, cx.scalar_type(*ty))? * 8 != shape::sort(cx, *ty).width().into() {
                return unmodelled("indexing into a vector of padded lanes");
            }
            cx.for_each_subtype(*ty, |element| *ty = element);
        }
        let size = Term::Known(Int::new(width, shape::size(cx, *ty)?));
        let breaks = |flag, signed| {
            let wraps = || index.fits(width, signed).not().or(&index.sext(width).mul_overflows(&size, signed));
            Term::truth(flags.contains(flag)).and_then(wraps)
        };
        Ok(Scalar {
            bits: index.sext(width).mul(&size),
            poison: breaks(Flags::NUSW, true).or(&breaks(Flags::NUW, false)),
        })
    }

    fn gep(&mut self, mut ty: Type, flags: Flags, operands: &[Operand], lane: usize) -> Modelled<Lane> {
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

fn is_position(index: &Lane, position: usize) -> Term {
    let fits = (position as u64).checked_shr(index.bits.width()).unwrap_or(0) == 0;
    Term::truth(fits).and_then(|| index.bits.equals(&Term::Known(Int::new(index.bits.width(), position as u64))))
}
