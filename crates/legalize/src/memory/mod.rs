//! Loads and stores of any type, which touch exactly its bytes, and the stack slots that expansions use.

mod atomics;
mod blocks;

use sloyd_ir::{Access, Align, Detail, Flags, Opcode, Position, Type};
use sloyd_semantics::fold;
use sloyd_transform::build_alloca;

use crate::driver::Legalizer;
use crate::forms::Form;
use crate::value::{HighBits, Val, Vals};

/// Where an access goes, and how.
#[derive(Clone, Copy)]
pub struct Place {
    pub pointer: Val,
    offset: u64,
    /// That of `pointer`.
    align: Align,
    /// Empty, or volatile.
    flags: Flags,
}

impl Place {
    pub fn new(pointer: Val, align: Align, flags: Flags) -> Self {
        Self { pointer, offset: 0, align, flags: flags & Flags::VOLATILE }
    }

    pub fn unaligned(pointer: Val) -> Self {
        Self::new(pointer, Align::ONE, Flags::empty())
    }

    /// So many bytes further on.
    pub fn at(self, offset: u64) -> Self {
        Self { offset: self.offset + offset, ..self }
    }

    pub fn align(self) -> Align {
        self.align.at_offset(self.offset)
    }

    fn detail(self) -> Detail {
        Detail::Access(Access::plain(self.align()))
    }
}

/// A stack slot. Nothing in it outlives one instruction's expansion, so the next one uses it again.
pub struct Slot {
    place: Place,
    bytes: u64,
    is_taken: bool,
}

/// The powers of two that add up to `count`, none over `largest`, each with the sum of those before it.
fn binary_pieces(count: u32, largest: u32) -> impl Iterator<Item = (u32, u32)> {
    let mut start = 0;
    std::iter::from_fn(move || {
        let size = largest.min(1 << (count - start).checked_ilog2()?);
        start += size;
        Some((start - size, size))
    })
}

impl Legalizer<'_, '_> {
    pub fn slot_for(&self, ty: Type) -> Place {
        let bytes = self.alloc_bytes(ty).max(1);
        // More than the stack has would only make the frame dearer.
        let align = self.cx.preferred_align(ty).expect("a sized type");
        self.slot(bytes, align.min(Align::from_log2(4)))
    }

    pub fn slot(&self, bytes: u64, align: Align) -> Place {
        let mut slots = self.slots.borrow_mut();
        let fits = |slot: &&mut Slot| !slot.is_taken && slot.bytes == bytes && slot.place.align == align;
        if let Some(slot) = slots.iter_mut().find(fits) {
            slot.is_taken = true;
            return slot.place;
        }
        // An array would call for the stack protector.
        let ty = self.cx.struct_type(&vec![Type::I64; bytes.div_ceil(8) as usize], false);
        let mut editor = self.editor();
        let start = Position::Start(editor.entry());
        let pointer = Val::new(Type::PTR, build_alloca(&mut editor, start, Type::PTR, ty, align));
        slots.push(Slot { place: Place::new(pointer, align, Flags::empty()), bytes, is_taken: true });
        slots[slots.len() - 1].place
    }

    pub fn release_slots(&self) {
        self.slots.borrow_mut().iter_mut().for_each(|slot| slot.is_taken = false);
    }

    pub fn uses_slots(&self) -> bool {
        self.slots.borrow().iter().any(|slot| slot.is_taken)
    }

    /// A slot that holds the value.
    pub fn spill(&self, value: Val) -> Place {
        let slot = self.slot_for(value.ty);
        self.store(value, slot);
        slot
    }

    pub fn alloc_bytes(&self, ty: Type) -> u64 {
        self.cx.alloc_size(ty).expect("a sized type").min
    }

    /// A pointer plus a signed number of bytes.
    pub fn offset_by(&self, pointer: Val, bytes: Val) -> Val {
        let bytes = self.resize(true, bytes, Type::I64);
        match (pointer.as_const(), bytes.as_const()) {
            (_, Some(known)) if self.cx.is_zero(known) => return pointer,
            (Some(base), Some(known)) => {
                let address = fold::gep(self.cx, Type::I8, Flags::empty(), &[base, known], None);
                if self.is_address(address) {
                    return self.constant(address);
                }
            }
            _ => {}
        }
        self.emit(Opcode::GetElementPtr, pointer.ty, &[pointer, bytes], Flags::empty(), Detail::Gep(Type::I8))
    }

    pub fn address(&self, place: Place) -> Val {
        self.offset_by(place.pointer, self.int(Type::I64, place.offset as i64))
    }

    /// The element with an unsigned index, in an array that starts at `place`.
    pub fn indexed(&self, place: Place, index: Val, stride: u64) -> Place {
        let bytes = self.mul(self.resize(false, index, Type::I64), stride as i64);
        Place::new(self.offset_by(self.address(place), bytes), place.align().at_offset(stride), place.flags)
    }

    /// Where a part lies in a value that is an aggregate, or is in limbs, registers or scalars of whole bytes.
    fn part_offset(&self, ty: Type, index: u32) -> u64 {
        let part = self.part_type(ty, index);
        match self.cx.struct_layout(ty) {
            Some(layout) => layout.offsets[index as usize],
            None if ty.is_array() => self.alloc_bytes(part) * u64::from(index),
            None => u64::from(self.total_bits(part) / 8) * u64::from(index),
        }
    }

    /// Whether it is a vector whose lanes share bytes.
    fn is_bit_packed(&self, ty: Type) -> bool {
        ty.is_vector() && !self.bits(ty).is_multiple_of(8)
    }

    pub fn load(&self, ty: Type, place: Place) -> Val {
        match self.form(ty) {
            Form::Legal => self.emit(Opcode::Load, ty, &[self.address(place)], place.flags, place.detail()),
            _ if self.is_bit_packed(ty) => self.bitcast(self.load(Type::int(self.total_bits(ty)), place), ty),
            Form::Promoted(_) if ty.is_int() => {
                let pieces = binary_pieces(self.bits(ty).div_ceil(8), 8);
                let piece = |(start, bytes): (u32, u32)| self.load(Type::int(8 * bytes), place.at(start.into()));
                self.trunc(self.concatenate_bits(&pieces.map(piece).collect::<Vals>()), ty)
            }
            Form::Promoted(lane) if self.is_held_as_bits(ty) => {
                self.hold(ty, self.load(self.cx.with_scalar(ty, lane), place), HighBits::Any)
            }
            Form::Promoted(_) => {
                let lane = |lane: u32| self.load(self.cx.scalar_type(ty), self.lane_place(place, ty, lane));
                self.pack(&(0..self.lane_count(ty)).map(lane).collect::<Vals>())
            }
            Form::Registers(lanes) => self.join_with(ty, |index| {
                let count = lanes.min(self.lane_count(ty) - index * lanes);
                self.load_register(self.with_lanes(ty, lanes), count, self.lane_place(place, ty, index * lanes))
            }),
            _ => self.join_with(ty, |at| self.load(self.part_type(ty, at), place.at(self.part_offset(ty, at)))),
        }
    }

    pub fn lane_place(&self, place: Place, vector: Type, lane: u32) -> Place {
        place.at(u64::from(self.bits(vector) / 8) * u64::from(lane))
    }

    /// Loads the first `count` lanes of a legal vector.
    fn load_register(&self, ty: Type, count: u32, place: Place) -> Val {
        let lanes = self.lane_count(ty);
        let mut register = self.poison(ty);
        for (start, size) in binary_pieces(count, lanes) {
            let place = self.lane_place(place, ty, start);
            register = match size {
                1 => self.insert(register, self.load(self.cx.scalar_type(ty), place), start),
                _ => self.insert_subvector(register, self.load(self.with_lanes(ty, size), place), start),
            };
        }
        register
    }

    /// Loads a vector so many lanes at a time.
    pub fn load_in_pieces(&self, ty: Type, place: Place, lanes: u32) -> Val {
        let piece = |start: u32| self.load(self.with_lanes(ty, lanes), self.lane_place(place, ty, start));
        let pieces: Vals = (0..self.lane_count(ty)).step_by(lanes as usize).map(piece).collect();
        self.concatenate(&pieces, self.lane_count(ty))
    }

    pub fn store(&self, value: Val, place: Place) {
        let ty = value.ty;
        match self.form(ty) {
            Form::Legal => {
                self.emit(Opcode::Store, Type::VOID, &[value, self.address(place)], place.flags, place.detail());
            }
            _ if self.is_bit_packed(ty) => self.store(self.bitcast(value, Type::int(self.total_bits(ty))), place),
            Form::Promoted(_) if ty.is_int() => {
                // What `llc` makes counts on zeros in the rest of the last byte.
                let bytes = self.bits(ty).div_ceil(8);
                let holder =
                    self.promoted(value, if 8 * bytes == self.bits(ty) { HighBits::Any } else { HighBits::Zero });
                let limbs = if self.bits(holder.ty) > 64 { self.limbs(holder) } else { [holder][..].into() };
                for (start, size) in binary_pieces(bytes, 8) {
                    self.store(
                        self.bit_field(limbs[start as usize / 8], start % 8 * 8, 8 * size),
                        place.at(start.into()),
                    );
                }
            }
            Form::Promoted(_) if self.is_held_as_bits(ty) => self.store(self.promoted(value, HighBits::Any), place),
            Form::Promoted(_) => {
                for lane in 0..self.lane_count(ty) {
                    self.store(self.extract(value, lane), self.lane_place(place, ty, lane));
                }
            }
            Form::Registers(lanes) => {
                for (start, size) in binary_pieces(self.lane_count(ty), lanes) {
                    let piece = if size == 1 { self.extract(value, start) } else { self.subvector(value, start, size) };
                    self.store(piece, self.lane_place(place, ty, start));
                }
            }
            _ => {
                for index in 0..self.part_count(ty) {
                    self.store(self.part(value, index), place.at(self.part_offset(ty, index)));
                }
            }
        }
    }
}
