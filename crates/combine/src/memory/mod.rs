//! Folds of addresses, memory accesses, aggregates and calls, and the tables that say which to try for each opcode.

mod aggregates;
mod atomics;
mod calls;
mod choice;
mod compare;
mod gep;
mod load;
mod managed;
mod markers;
mod mask;
mod offsets;
mod slots;
mod store;
mod table;
mod transfer;
mod unobserved;

use sloyd_ir::{Function, Inst, Intrinsic, Opcode};

pub use load::{is_sanitized, was_accessed};
pub use markers::UsedScopes;

use crate::folds::{Fold, Simplification, named};
use crate::library;

#[inline]
pub fn simplifications(function: Function<'_>, inst: Inst) -> &'static [Simplification] {
    match function[inst].opcode {
        Opcode::GetElementPtr => named![gep::identity, compare::pointer_reached],
        Opcode::PtrToInt => named![compare::address_reached],
        Opcode::Load => named![load::uniform],
        Opcode::ICmp => named![compare::decided],
        Opcode::Sub => named![compare::constant_distance],
        Opcode::ExtractValue => named![aggregates::inserted_part],
        Opcode::InsertValue => named![aggregates::unchanged_whole],
        Opcode::Call => match function.intrinsic(inst) {
            Some(Intrinsic::Ptrmask) => named![mask::idle],
            Some(Intrinsic::LaunderInvariantGroup | Intrinsic::StripInvariantGroup) => {
                named![markers::group_of_nothing]
            }
            Some(Intrinsic::ExperimentalGcRelocate) => named![managed::relocated_nothing],
            None => named![calls::never_returned],
            _ => &[],
        },
        _ => &[],
    }
}

/// These go after the rules and the other folds.
#[inline]
pub fn folds(function: Function<'_>, inst: Inst) -> &'static [Fold] {
    use Opcode::*;
    match function[inst].opcode {
        GetElementPtr => named![
            gep::byte_offset,
            gep::index_width,
            gep::trim,
            gep::byte_index,
            gep::split,
            gep::merge,
            choice::step_from,
            gep::constant_first,
            gep::constant_last,
            gep::infer_flags
        ],
        Load => named![load::nowhere, load::forward, load::of_copy, load::retype, load::unpack, load::of_select],
        Store => named![store::nowhere, store::useless, store::overwritten, store::retype, store::unpack, store::merge],
        AtomicRmw => named![atomics::canonical_update],
        Fence => named![atomics::covered_fence],
        Alloca => named![unobserved::object, slots::count, slots::copy_of_constant],
        ICmp => named![
            compare::reached_operand,
            compare::offsets,
            table::element_test,
            unobserved::address,
            markers::group_null_test,
            atomics::exchanged
        ],
        FCmp => named![table::element_test],
        Sub => named![compare::distance],
        PtrToInt => named![mask::address, compare::address],
        Select => named![atomics::expected_or_found],
        Ret => named![choice::nonnull_result],
        ExtractValue => named![aggregates::through_insert, aggregates::of_load, aggregates::of_select],
        InsertValue => named![aggregates::overwritten, aggregates::rebuilt],
        Call => function.intrinsic(inst).map_or(ORDINARY_CALL, of_intrinsic),
        Invoke => named![unobserved::object, calls::nonnull_arguments, calls::allocated_extent],
        CallBr => named![calls::nonnull_arguments],
        _ => &[],
    }
}

const ORDINARY_CALL: &[Fold] = named![
    calls::undefined,
    unobserved::object,
    calls::free,
    library::call,
    calls::nonnull_arguments,
    choice::nonnull_argument,
    calls::returned_argument,
    calls::allocated_extent
];

#[inline]
fn of_intrinsic(intrinsic: Intrinsic) -> &'static [Fold] {
    use Intrinsic::*;
    match intrinsic {
        Memcpy | Memmove | Memset => named![
            transfer::idle,
            transfer::cannot_overlap,
            transfer::align,
            transfer::as_store,
            transfer::accessed_bytes,
            calls::nonnull_arguments
        ],
        MemcpyInline
        | MemsetInline
        | MemcpyElementUnorderedAtomic
        | MemmoveElementUnorderedAtomic
        | MemsetElementUnorderedAtomic => named![transfer::idle, transfer::as_store, calls::nonnull_arguments],
        LifetimeEnd => named![markers::empty_range, calls::nonnull_arguments],
        VaEnd => named![markers::empty_range],
        Assume => named![markers::idle_bundles],
        ExperimentalGuard => named![managed::guard],
        PtrauthAuth | PtrauthResign => named![managed::signed_pointer],
        Stackrestore => named![markers::idle_restore],
        ExperimentalNoaliasScopeDecl => named![markers::unused_scope],
        LaunderInvariantGroup | StripInvariantGroup => named![markers::last_group, calls::nonnull_arguments],
        Objectsize => named![markers::object_size],
        ThreadlocalAddress => named![markers::thread_local_align],
        Ptrmask => named![mask::refine, calls::nonnull_arguments],
        _ => named![calls::nonnull_arguments],
    }
}
