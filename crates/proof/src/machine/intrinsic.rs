//! The intrinsics that have a model. Any other is an unknown function with its attributes.

use sloyd_ir::{Align, Call, Flags, Inst, Intrinsic, TailKind, Type};
use sloyd_semantics::{Bits, Builtin, Operation};

use super::access::{AccessRecord, overlap};
use super::compute::Operand;
use super::lane::Lane;
use super::memory::{Contents, Pointer};
use super::{Machine, Modelled, shape, unmodelled};
use crate::term::Term;

impl Machine<'_, '_> {
    /// `None` if it has no model.
    pub(super) fn intrinsic(
        &mut self,
        inst: Inst,
        intrinsic: Intrinsic,
        call: &Call<'_>,
        arguments: &[Operand],
    ) -> Modelled<Option<Vec<Lane>>> {
        use Intrinsic::*;
        let (ty, flags) = (self.function[inst].ty, self.function[inst].flags);
        shape::lane_types(self.function.cx, ty)?;
        let name = intrinsic.name().trim_start_matches("llvm.");
        if let Some(builtin) = Builtin::from_name(name) {
            return Ok(Some(self.builtin(builtin, flags, arguments, ty)));
        }
        if let Some(step) = Operation::reduction(name) {
            let result = self.reduce(step, flags, arguments, ty);
            // A single lane goes through no step, which would have applied the flags.
            let has_steps = arguments.iter().map(|(_, lanes)| lanes.len()).sum::<usize>() > 1;
            return if has_steps { Ok(Some(result)) } else { self.with_fast_math(result, ty, flags).map(Some) };
        }
        let first = || &arguments[0].1[0];
        let is_volatile = || !arguments[3].1[0].bits.is_false();
        let mut lanes = Vec::new();
        match intrinsic {
            Donothing => {}
            Expect | ExpectWithProbability => lanes.clone_from(&arguments[0].1),
            VectorReverse => lanes.extend(arguments[0].1.iter().rev().cloned()),
            Frexp => match self.frexp(ty, &arguments[0])? {
                Some(parts) => lanes = parts,
                None => return Ok(None),
            },
            VaStart | VaCopy | VaEnd if self.change_list(intrinsic, call.args)? => {}
            Assume => self.assume(first(), call)?,
            LifetimeStart | LifetimeEnd => {
                let pointer = first().settled();
                self.set_lifetime(&pointer.poison.not(), &pointer.block, intrinsic == LifetimeStart);
            }
            Stacksave => lanes.push(self.save_stack(inst)),
            Stackrestore => {
                let token = self.well_defined_if(&Term::truth(true), first());
                self.restore_stack(&token);
            }
            Ptrmask => {
                let masked = arguments[0].1.iter().zip(&arguments[1].1).map(|(pointer, mask)| {
                    let kept = mask.bits.not().zext(pointer.bits.width()).not();
                    pointer.with_bits(pointer.bits.and(&kept)).poison_if(&mask.poison)
                });
                lanes.extend(masked);
            }
            Memset | MemsetInline if !is_volatile() => self.memset(call, arguments)?,
            Memcpy | MemcpyInline | Memmove if !is_volatile() => {
                self.transfer(call, arguments, intrinsic == Memmove)?
            }
            MaskedLoad | MaskedGather => lanes = self.masked_load(call, arguments)?,
            MaskedStore | MaskedScatter => self.masked_store(call, arguments)?,
            _ => return Ok(None),
        }
        self.with_fast_math(lanes, ty, flags).map(Some)
    }

    fn builtin(&mut self, builtin: Builtin, flags: Flags, arguments: &[Operand], ty: Type) -> Vec<Lane> {
        let Some(opcode) = builtin.wrapping_opcode() else {
            return self.lane_wise(Operation::Builtin(builtin), flags, arguments, ty);
        };
        let flag_type = self.function.cx.with_scalar(arguments[0].0, Type::I1);
        let mut lanes = self.lane_wise(Operation::Opcode(opcode), flags, arguments, arguments[0].0);
        lanes.extend(self.lane_wise(Operation::Builtin(builtin), flags, arguments, flag_type));
        lanes
    }

    /// In order from the starting value, if there is one, through the lanes.
    fn reduce(&mut self, step: Operation, flags: Flags, arguments: &[Operand], ty: Type) -> Vec<Lane> {
        let lanes = arguments.iter().flat_map(|(_, lanes)| lanes).map(|lane| vec![lane.clone()]);
        lanes.reduce(|sum, lane| self.lane_wise(step, flags, &[(ty, sum), (ty, lane)], ty)).unwrap_or_default()
    }

    fn assume(&mut self, condition: &Lane, call: &Call<'_>) -> Modelled<()> {
        let (cx, always) = (self.function.cx, Term::truth(true));
        let holds = self.well_defined_if(&always, condition).bits;
        self.undefined_if(&holds.not());
        for (tag, inputs) in call.bundles() {
            let holds = match (cx.bytes(tag), inputs) {
                (b"ignore" | b"cold", _) => continue,
                (b"noundef", &[value]) => {
                    for lane in self.operand(value)? {
                        self.well_defined_if(&always, &lane);
                    }
                    continue;
                }
                (b"nonnull", &[pointer]) => self.well_defined(pointer)?.bits.is_zero().not(),
                (b"align", &[pointer, align, ref offset @ ..]) => {
                    let mut address = self.pointer_operand(pointer, &always)?.address;
                    let align = self.well_defined(align)?.bits.zext(address.width());
                    if let [offset] = *offset {
                        address = address.sub(&self.well_defined(offset)?.bits.sext(address.width()));
                    }
                    // Only null has an alignment that is no power of two.
                    let mask = align.is_power_of_two().select(&align.sub(&align.like(1)), &align.like(-1));
                    address.and(&mask).is_zero()
                }
                (b"dereferenceable", &[pointer, bytes]) => {
                    let pointer = self.pointer_operand(pointer, &always)?;
                    let length = self.well_defined(bytes)?.bits.zext(pointer.address.width());
                    length.is_zero().or(&self.is_dereferenceable(&always, &pointer, &length))
                }
                _ => {
                    self.ignore_promise(&format!("the assumption \"{}\"", cx.text(tag)));
                    continue;
                }
            };
            self.undefined_if(&holds.not());
        }
        Ok(())
    }

    /// Checks that `length` bytes can be accessed at argument `index`, unless there are none.
    pub(super) fn byte_range(
        &mut self,
        call: &Call<'_>,
        (ty, lanes): &Operand,
        length: &Term,
        writes: bool,
    ) -> Modelled<(Pointer, Term)> {
        let condition = length.is_zero().not();
        let lane = self.well_defined_if(&condition, &lanes[0]);
        let pointer = self.pointer(&lane, *ty)?;
        let width = pointer.address.width();
        self.undefined_if(&length.fits(width, false).not());
        if matches!(call.info.tail, TailKind::Tail | TailKind::MustTail) {
            self.undefined_if(&condition.and(&self.is_in_frame(&pointer.block)));
        }
        let length = length.zext(width);
        self.check_access(
            AccessRecord { condition, pointer: pointer.clone(), length: length.clone(), writes },
            Align::ONE,
        );
        Ok((pointer, length))
    }

    fn memset(&mut self, call: &Call<'_>, arguments: &[Operand]) -> Modelled<()> {
        let length = self.well_defined_if(&Term::truth(true), &arguments[2].1[0]).bits;
        let (to, length) = self.byte_range(call, &arguments[0], &length, true)?;
        self.write(&Term::truth(true), &to, &length, Contents::Fill(arguments[1].1[0].clone()));
        Ok(())
    }

    fn transfer(&mut self, call: &Call<'_>, arguments: &[Operand], may_overlap: bool) -> Modelled<()> {
        let length = self.well_defined_if(&Term::truth(true), &arguments[2].1[0]).bits;
        let (from, _) = self.byte_range(call, &arguments[1], &length, false)?;
        let (to, length) = self.byte_range(call, &arguments[0], &length, true)?;
        if from.address.width() != to.address.width() {
            return unmodelled("a copy between address spaces of different sizes");
        }
        if !may_overlap {
            self.undefined_if(&overlap((&to, &length), (&from, &length)).and(&to.address.differs(&from.address)));
        }
        self.copy(&to, &from, &length)
    }

    /// For each lane of `vector`, whether the mask selects it, where it lies, and its alignment.
    fn masked_lanes(
        &mut self,
        call: &Call<'_>,
        at: usize,
        arguments: &[Operand],
        vector: Type,
    ) -> Modelled<Vec<(Term, Pointer, Align)>> {
        let cx = self.function.cx;
        let ((pointer_type, pointers), (_, mask)) = (&arguments[at], &arguments[at + 1]);
        let width = shape::sort(cx, vector).width();
        if !width.is_multiple_of(8) {
            return unmodelled("a masked access to parts of bytes");
        }
        let mut lanes = Vec::new();
        for (index, selected) in mask.iter().enumerate() {
            // The reference does not say what a poison mask does; LLVM treats the lane as if it could be either.
            let selected = self.out.chooser.pin(std::slice::from_ref(selected)).remove(0);
            let either =
                if selected.poison.is_false() { selected.bits.clone() } else { self.out.chooser.choose("mask", 1) };
            let selected = selected.poison.select(&either, &selected.bits);
            let lane = self.well_defined_if(&selected, &pointers[index.min(pointers.len() - 1)]);
            let offset = if pointer_type.is_vector() { 0 } else { index as u64 * u64::from(width / 8) };
            let align = cx.align_attr(call.info.attrs.param(at)).unwrap_or(Align::ONE).at_offset(offset);
            lanes.push((selected, self.pointer(&lane, *pointer_type)?.offset(offset), align));
        }
        Ok(lanes)
    }

    fn masked_load(&mut self, call: &Call<'_>, arguments: &[Operand]) -> Modelled<Vec<Lane>> {
        let (ty, kept) = &arguments[2];
        let (element, mut lanes) = (self.function.cx.scalar_type(*ty), Vec::new());
        for (index, (selected, pointer, align)) in self.masked_lanes(call, 0, arguments, *ty)?.into_iter().enumerate() {
            let loaded = self.load(&selected, &pointer, element, align)?;
            lanes.push(Lane::select(&selected, &loaded[0], &kept[index]).poison_if(&arguments[1].1[index].poison));
        }
        Ok(lanes)
    }

    fn masked_store(&mut self, call: &Call<'_>, arguments: &[Operand]) -> Modelled<()> {
        let (ty, lanes) = &arguments[0];
        let element = self.function.cx.scalar_type(*ty);
        for ((selected, pointer, align), lane) in self.masked_lanes(call, 1, arguments, *ty)?.into_iter().zip(lanes) {
            self.store(&selected, &pointer, (element, std::slice::from_ref(lane)), align)?;
        }
        Ok(())
    }
}
