//! Attributes that no longer exist.

use crate::{MemoryEffects, MemoryLocation, ModRef};

/// What a function attribute from before `memory(...)` allows.
pub fn older_memory_attribute(word: &[u8]) -> Option<MemoryEffects> {
    let only = |location| MemoryEffects::only(location, ModRef::ReadWrite);
    Some(match word {
        b"readnone" => MemoryEffects::NONE,
        b"readonly" => MemoryEffects::everywhere(ModRef::Read),
        b"writeonly" => MemoryEffects::everywhere(ModRef::Write),
        b"argmemonly" => only(MemoryLocation::Arguments),
        b"inaccessiblememonly" => only(MemoryLocation::Inaccessible),
        b"inaccessiblemem_or_argmemonly" => only(MemoryLocation::Arguments) | only(MemoryLocation::Inaccessible),
        _ => return None,
    })
}
