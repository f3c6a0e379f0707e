//! Folds of addresses, memory accesses, aggregates and calls, and the tables that say which to try for each opcode.

mod aggregates;
mod allocation;
mod compare;
mod gep;
mod load;
mod store;
mod transfer;

use sloyd_ir::Opcode;

use crate::folds::{Fold, Simplification, named};
use crate::library;

#[inline]
pub fn simplifications(opcode: Opcode) -> &'static [Simplification] {
    match opcode {
        Opcode::GetElementPtr => named![gep::identity],
        Opcode::ICmp => named![compare::decided],
        Opcode::Sub => named![compare::constant_distance],
        Opcode::ExtractValue => named![aggregates::inserted_part],
        Opcode::InsertValue => named![aggregates::unchanged_whole],
        _ => &[],
    }
}

/// These go after the rules and the other folds.
#[inline]
pub fn folds(opcode: Opcode) -> &'static [Fold] {
    use Opcode::*;
    match opcode {
        GetElementPtr => named![
            gep::byte_offset,
            gep::index_width,
            gep::trim,
            gep::split,
            gep::merge,
            gep::constant_last,
            gep::infer_flags
        ],
        Load => named![load::nowhere, load::forward, load::retype, load::unpack, load::of_select],
        Store => named![store::nowhere, store::useless, store::overwritten, store::retype, store::unpack, store::merge],
        Alloca => named![allocation::unread, allocation::array_type, allocation::copy_of_constant],
        ICmp => named![compare::offsets],
        Sub => named![compare::distance],
        ExtractValue => named![aggregates::through_insert, aggregates::of_load],
        InsertValue => named![aggregates::overwritten, aggregates::rebuilt],
        Call => named![
            transfer::intrinsic,
            transfer::accessed_bytes,
transfer::empty_range,
            allocation::unread,
            allocation::free_null,
            library::call,
            transfer::nonnull_arguments
        ],
        Invoke => named![transfer::nonnull_arguments],
        _ => &[],
    }
}
