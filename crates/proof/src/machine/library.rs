//! The few functions of the C library that have a model.

use sloyd_ir::{Align, AttrKind, Call, Inst, Type};
use sloyd_semantics::{Bits, Builtin, Operation};

use super::allocation::Request;
use super::compute::Operand;
use super::lane::{Lane, block};
use super::memory::{Contents, Storage};
use super::world::{Side, Slot};
use super::{Forbids, Machine, Modelled};
use crate::term::Term;

/// The greatest alignment of a fundamental type on any target, and so the most that an optimizer may expect of `malloc`.
const MALLOC_ALIGN: Align = Align::from_log2(4);

const HEAP: &str = "heap block";

impl Machine<'_, '_> {
    /// `None` unless it calls a standard function that has a model, with the standard type.
    pub(super) fn library_call(
        &mut self,
        inst: Inst,
        call: &Call<'_>,
        arguments: &[Operand],
    ) -> Modelled<Option<Vec<Lane>>> {
        const PTR: Type = Type::PTR;
        let (cx, ty) = (self.function.cx, self.function[inst].ty);
        let attrs = self.function.header().attrs.function;
        let Some(callee) = call.direct_callee().filter(|&id| cx.global(id).is_declaration()) else { return Ok(None) };
        let name = String::from_utf8_lossy(cx.global_name(callee));
        let is_disabled =
            ["no-builtins".into(), format!("no-builtin-{name}")].iter().any(|key| cx.string_attr(attrs, key).is_some());
        if is_disabled || !call.may_be_builtin() || !call.info.bundles.is_empty() {
            return Ok(None);
        }
        let types: Vec<_> = arguments.iter().map(|(ty, _)| *ty).collect();
        let is_size = |ty: Type| cx.index_type(PTR) == Some(ty);
        if matches!(&*name, "malloc" | "calloc" | "free") {
            if !call.memory_effects().anywhere().writes() {
                return Ok(None);
            }
            if self.side == Side::Target && !call.has_attr(AttrKind::NoSync) && self.adds_attr(AttrKind::NoSync) {
                self.ignore_promise("whether the allocator synchronizes");
            }
        }
        Ok(match (&*name, ty, &types[..]) {
            ("malloc", PTR, &[size]) if is_size(size) => Some(vec![self.malloc(arguments)?]),
            ("calloc", PTR, &[count, size]) if is_size(count) && is_size(size) => Some(vec![self.malloc(arguments)?]),
            ("free", Type::VOID, [PTR]) => Some(self.free(&arguments[0].1[0]).map(|()| Vec::new())?),
            ("memcmp" | "bcmp", Type::I32, &[PTR, PTR, size]) if is_size(size) => {
                Some(vec![self.memcmp(call, arguments, name == "memcmp")?])
            }
            ("strlen", _, [PTR]) if is_size(ty) => Some(vec![self.strlen(call, &arguments[0])?]),
            // With nothing to transfer, they leave the stream as it is.
            ("fread" | "fwrite", _, &[PTR, size, count, PTR]) if [ty, size, count].into_iter().all(is_size) => {
                let is_zero = |(_, lanes): &Operand| lanes[0].bits.is_zero().is_true() && lanes[0].poison.is_false();
                arguments[1..3].iter().any(is_zero).then(|| vec![Lane::number(arguments[1].1[0].bits.like(0))])
            }
            ("ffs" | "ffsl" | "ffsll", Type::I32, [number]) if number.is_int() => {
                let Lane { bits, poison, .. } = &arguments[0].1[0];
                let position = bits.trailing_zeros().zext(32).add(&Term::number(32, 1));
                Some(vec![Lane::number(bits.is_zero().select(&position.like(0), &position)).poison_if(poison)])
            }
            _ => exact_math(&name, ty, &types)
                .map(|builtin| self.lane_wise(Operation::Builtin(builtin), self.function[inst].flags, arguments, ty)),
        })
    }

    /// Whether a running function has an attribute that the source does not.
    fn adds_attr(&self, kind: AttrKind) -> bool {
        let source = &self.world.subjects[0];
        self.any_frame_has(kind) && !source.function.cx.has_attr(source.attrs.function, kind)
    }

    /// With two arguments, `calloc`. Either may fail.
    fn malloc(&mut self, arguments: &[Operand]) -> Modelled<Lane> {
        let factors: Vec<_> =
            arguments.iter().map(|(_, lanes)| self.well_defined_if(&Term::truth(true), &lanes[0]).bits).collect();
        let (size, overflows) = match &factors[..] {
            [count, each] => (count.mul(each), count.mul_overflows(each, false)),
            _ => (factors[0].clone(), Term::truth(false)),
        };
        // Failure is the world's choice. A source may still succeed, since an allocation can be optimized away.
        let earlier = self.allocations.iter().filter(|&key| key == HEAP).count();
        let mut fails = Term::variable(&format!("allocation {earlier} fails"), 1);
        if self.side == Side::Source {
            fails = fails.and(&self.out.chooser.choose("success", 1).not());
        }
        let succeeds = Term::any([overflows, size.is_negative(), fails]).not();
        let (slot, storage, pointer) = (Slot::shared(HEAP.into()), Storage::Heap, Type::PTR);
        // A proof may rely on the least that C promises: the alignment of a pointer, where one would fit.
        let fitting = size.known().map_or(0, |size| size.low_u64().max(1).ilog2());
        let align = Align::from_log2(fitting).min(self.function.cx.abi_align(pointer).unwrap_or(Align::ONE));
        let request = Request {
            slot,
            storage,
            pointer,
            size: size.clone(),
            align,
            succeeds: succeeds.clone(),
            starts_dead: false,
        };
        let lane = self.allocate(request)?;
        let is_less_aligned = lane.bits.trunc(MALLOC_ALIGN.log2()).is_zero().not();
        self.caveat(&succeeds.and(&is_less_aligned), Forbids::Refutation, "how `malloc` aligns is not modelled");
        if earlier > 0 {
            self.doubt("heap blocks are matched by their order alone");
        }
        if factors.len() == 2 {
            let zero = Contents::Fill(Lane::number(Term::number(8, 0)));
            self.write(&succeeds, &self.pointer(&lane, Type::PTR)?, &size, zero);
        }
        Ok(Lane::select(&succeeds, &lane, &Lane::pointer(lane.bits.like(0), block::NULL)))
    }

    fn free(&mut self, lane: &Lane) -> Modelled<()> {
        let lane = self.well_defined_if(&Term::truth(true), lane);
        let (pointer, frees) = (self.pointer(&lane, Type::PTR)?, lane.bits.is_zero().not());
        let is_live = self.is_dereferenceable(&frees, &pointer, &pointer.address.like(0));
        let keepers = self.frames.iter().filter(|frame| frame.has_attr(AttrKind::NoFree));
        let is_allowed = Term::all([
            is_live,
            self.out.memory.is_heap(&pointer.block),
            self.out.memory.is_at_start(&pointer),
            self.is_forbidden(&pointer, true).not(),
            Term::all(keepers.map(|frame| self.is_own_block(frame, &pointer.block))),
        ]);
        self.undefined_if(&frees.and(&is_allowed.not()));
        self.set_lifetime(&frees, &pointer.block, false);
        Ok(())
    }
}

/// The intrinsic that a math function is the same as, where it never sets `errno`.
fn exact_math(name: &str, ty: Type, parameters: &[Type]) -> Option<Builtin> {
    use Builtin::*;
    let stem = name.strip_suffix(if ty == Type::FLOAT { "f" } else { "" })?;
    let builtin = Builtin::from_name(stem)?;
    let is_exact = matches!(builtin, FAbs | CopySign | Floor | Ceil | Trunc | Rint | NearbyInt | Round | RoundEven);
    let fits = parameters.len() == builtin.arity() && parameters.iter().all(|&parameter| parameter == ty);
    (is_exact && fits && [Type::FLOAT, Type::DOUBLE].contains(&ty)).then_some(builtin)
}
