//! The attributes and metadata that make a value poison, or behaviour undefined.

use sloyd_ir::{Align, Attr, AttrKind, AttrSet, FloatClass, Inst, Int, MdKind, Type};
use sloyd_semantics::{Bits, Sort};

use super::lane::Lane;
use super::{Machine, Modelled, shape};
use crate::term::Term;

/// Something promised of a value.
enum Promise {
    /// It lies in one of these half-open ranges, which may wrap.
    Ranges(Vec<(Int, Int)>),
    NotClass(FloatClass),
    NonNull,
    Aligned(Align),
    WellDefined,
    Dereferenceable {
        bytes: u64,
        or_null: bool,
    },
    Writable,
}

/// Metadata that makes some behaviour undefined, and has no model.
pub const UNMODELLED_METADATA: [MdKind; 5] =
    [MdKind::INVARIANT_LOAD, MdKind::INVARIANT_GROUP, MdKind::FPMATH, MdKind::NOALIAS_ADDRSPACE, MdKind::CAPTURES];

impl Machine<'_, '_> {
    pub(super) fn note_unmodelled_metadata(&mut self, inst: Inst) {
        let function = self.function;
        for (kind, _) in function.attachments(inst).filter(|(kind, _)| UNMODELLED_METADATA.contains(kind)) {
            self.ignore_promise(&format!("`!{}`", String::from_utf8_lossy(function.cx.md_kind_name(kind))));
        }
    }

    /// What an argument or a result becomes under these attributes.
    pub(super) fn apply_attributes(&mut self, lanes: Vec<Lane>, ty: Type, sets: &[AttrSet]) -> Modelled<Vec<Lane>> {
        let cx = self.function.cx;
        let promise = |attr: &Attr| {
            Some(match *attr {
                Attr::Range(low, high) => Promise::Ranges(vec![cx.as_int(low).zip(cx.as_int(high))?]),
                Attr::Int(AttrKind::NoFPClass, mask) => Promise::NotClass(FloatClass::from_bits_truncate(mask as u16)),
                Attr::Flag(AttrKind::NonNull) => Promise::NonNull,
                // With `byval`, it is the copy that is aligned.
                Attr::Int(AttrKind::Align, _) if sets.iter().any(|&set| cx.has_attr(set, AttrKind::ByVal)) => {
                    return None;
                }
                Attr::Int(AttrKind::Align, bytes) => Promise::Aligned(Align::new(bytes)?),
                Attr::Flag(AttrKind::NoUndef) => Promise::WellDefined,
                Attr::Int(AttrKind::Dereferenceable, bytes) => Promise::Dereferenceable { bytes, or_null: false },
                Attr::Int(AttrKind::DereferenceableOrNull, bytes) => Promise::Dereferenceable { bytes, or_null: true },
                Attr::Type(AttrKind::ByVal | AttrKind::ByRef | AttrKind::StructRet, pointee) => {
                    Promise::Dereferenceable { bytes: shape::store_size(cx, pointee).ok()?, or_null: false }
                }
                Attr::Flag(AttrKind::Writable) => Promise::Writable,
                _ => return None,
            })
        };
        // The place for a result is aligned for its type, unless an attribute says how.
        let result_type = sets.iter().find_map(|&set| cx.type_attr(set, AttrKind::StructRet));
        let implied = result_type.filter(|_| sets.iter().all(|&set| cx.align_attr(set).is_none()));
        let implied = implied.and_then(|pointee| cx.abi_align(pointee)).map(Promise::Aligned);
        let promises =
            implied.into_iter().chain(sets.iter().flat_map(|&set| cx.attrs(set)).filter_map(promise)).collect();
        self.keep_promises(lanes, ty, promises)
    }

    /// What the result of a load or a call becomes under its metadata.
    pub(super) fn apply_metadata(&mut self, lanes: Vec<Lane>, inst: Inst) -> Modelled<Vec<Lane>> {
        let (function, cx) = (self.function, self.function.cx);
        let promise = |(kind, node)| {
            let numbers: Vec<_> = cx.md_fields(node).iter().filter_map(|&field| cx.md_int(field)).collect();
            let bytes = numbers.first().map(Int::low_u64);
            Some(match kind {
                MdKind::RANGE => {
                    Promise::Ranges(numbers.chunks_exact(2).map(|pair| (pair[0].clone(), pair[1].clone())).collect())
                }
                MdKind::NONNULL => Promise::NonNull,
                MdKind::ALIGN => Promise::Aligned(Align::new(bytes?)?),
                MdKind::NOUNDEF => Promise::WellDefined,
                MdKind::DEREFERENCEABLE => Promise::Dereferenceable { bytes: bytes?, or_null: false },
                MdKind::DEREFERENCEABLE_OR_NULL => Promise::Dereferenceable { bytes: bytes?, or_null: true },
                _ => return None,
            })
        };
        self.keep_promises(lanes, function[inst].ty, function.attachments(inst).filter_map(promise).collect())
    }

    fn keep_promises(&mut self, mut lanes: Vec<Lane>, ty: Type, mut promises: Vec<Promise>) -> Modelled<Vec<Lane>> {
        if promises.is_empty() {
            return Ok(lanes);
        }
        // Poison comes first, since the others may make it undefined behaviour.
        promises.sort_by_key(|promise| matches!(promise, Promise::WellDefined | Promise::Dereferenceable { .. }));
        for (lane, ty) in lanes.iter_mut().zip(shape::lane_types(self.function.cx, ty)?) {
            for promise in &promises {
                *lane = self.keep_promise(lane.clone(), ty, promise)?;
            }
        }
        Ok(lanes)
    }

    fn keep_promise(&mut self, lane: Lane, ty: Type, promise: &Promise) -> Modelled<Lane> {
        let always = Term::truth(true);
        let is_broken = match (promise, shape::sort(self.function.cx, ty)) {
            (Promise::Ranges(ranges), Sort::Int(width)) if ranges.iter().all(|(low, _)| low.width() == width) => {
                let within = |(low, high): &(Int, Int)| {
                    lane.bits.sub(&Term::Known(low.clone())).ult(&Term::Known(high.sub(low)))
                };
                Term::any(ranges.iter().map(within)).not()
            }
            (&Promise::NotClass(classes), Sort::Float(format)) => lane.bits.is_class(format, classes),
            (Promise::WellDefined, _) => return Ok(self.well_defined_if(&always, &lane)),
            _ if !ty.is_ptr() => Term::truth(false),
            (Promise::NonNull, _) => lane.bits.is_zero(),
            (&Promise::Aligned(align), _) => self.out.memory.is_aligned(&self.pointer(&lane, ty)?, align).not(),
            (Promise::Writable, _) => {
                self.undefined_if(&lane.bits.is_zero().not().and(&self.out.memory.is_constant(&lane.block)));
                Term::truth(false)
            }
            (&Promise::Dereferenceable { bytes: bytes @ 1.., or_null }, _) => {
                let lane = self.well_defined_if(&always, &lane);
                let pointer = self.pointer(&lane, ty)?;
                let applies = Term::truth(or_null).and(&lane.bits.is_zero()).not();
                let is_kept =
                    self.is_dereferenceable(&applies, &pointer, &self.object_size(bytes, pointer.address.width())?);
                self.undefined_if(&applies.and(&is_kept.not()));
                return Ok(lane);
            }
            _ => Term::truth(false),
        };
        Ok(lane.poison_if(&is_broken))
    }
}
