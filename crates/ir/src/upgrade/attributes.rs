//! Attributes that no longer exist.

use crate::{MemoryEffects, MemoryKind, ModRef};

/// What a function attribute from before `memory(...)` allows.
pub fn older_memory_attribute(word: &[u8]) -> Option<MemoryEffects> {
    let only = |location| MemoryEffects::only(location, ModRef::ReadWrite);
    Some(match word {
        b"readnone" => MemoryEffects::NONE,
        b"readonly" => MemoryEffects::everywhere(ModRef::Read),
        b"writeonly" => MemoryEffects::everywhere(ModRef::Write),
        b"argmemonly" => only(MemoryKind::Arguments),
        b"inaccessiblememonly" => only(MemoryKind::Inaccessible),
        b"inaccessiblemem_or_argmemonly" => only(MemoryKind::Arguments) | only(MemoryKind::Inaccessible),
        _ => return None,
    })
}
