//! Finding room for one more segment.
//!
//! Nothing that the program can address moves. The table of segments must stay behind the file header for GNU `strip`
//! to keep it, so it grows in place, and the few sections in its way, which only headers refer to, go to the new segment.
//! If code or data is in its way, the new header takes the place of one that the program can run without.

use std::ops::Range;

use object::LittleEndian as LE;
use object::elf::{self, ProgramHeader64, SectionHeader64};
use object::read::elf::{FileHeader, ProgramHeader, SectionHeader};

use super::{Binary, Section, loaded_bytes};
use crate::Error;

pub(super) const CODE_SECTION: &[u8] = b".text.lean";
pub(super) const PAGE: u64 = 4096;
const ALIGNMENT: u64 = 64;

/// Where the new segment lies. It begins with the evicted sections.
pub struct Layout {
    /// Offsets in the file.
    pub(super) evicted: Range<u64>,
    /// The index of the segment header that makes way, if the table cannot grow.
    pub(super) given_up: Option<usize>,
    pub(super) loaded_end: u64,
    pub(super) offset: u64,
    pub(super) address: u64,
    /// The first free address.
    pub start: u64,
}

pub(super) fn file_range(section: &Section) -> Range<u64> {
    let start = section.header.sh_offset(LE);
    start..start.saturating_add(section.bytes.len() as u64)
}

fn segment_range(segment: &ProgramHeader64<LE>) -> Range<u64> {
    segment.p_offset(LE)..segment.p_offset(LE).saturating_add(segment.p_filesz(LE))
}

fn loads<'a>(binary: &Binary<'a>) -> impl Iterator<Item = &'a ProgramHeader64<LE>> {
    binary.segments.iter().filter(|segment| segment.p_type(LE) == elf::PT_LOAD)
}

impl Layout {
    pub fn new(binary: &Binary) -> Result<Self, Error> {
        if binary.section_named(CODE_SECTION).is_some() {
            return Err(Error::program("it has been rewritten already: start from the linker's output"));
        }
        if !binary.segments.iter().any(|segment| segment.p_type(LE) == elf::PT_GNU_EH_FRAME) {
            return Err(Error::program("it has no index of unwind tables: link it with -Wl,--eh-frame-hdr"));
        }
        if binary.sections.len() > 0xf000 || binary.segments.len() > 0xf000 {
            return Err(Error::program("it has too many sections or segments"));
        }
        require_agreement(binary)?;
        let loaded_end = loads(binary).map(|segment| segment_range(segment).end).max().unwrap_or(0);
        let headers_end = binary.header.e_shoff(LE) + (binary.sections.len() * size_of::<SectionHeader64<LE>>()) as u64;
        let contents = binary.sections.iter().filter(|section| !section.bytes.is_empty());
        let end = contents.map(|section| file_range(section).end).fold(loaded_end.max(headers_end), u64::max);
        if binary.bytes.iter().skip(end as usize).any(|&byte| byte != 0) {
            return Err(Error::program(format!("data that would be lost is appended to it, at offset {end:#x}")));
        }
        let (evicted, given_up) = match evict(binary).filter(|evicted| evicted.end <= loaded_end) {
            Some(evicted) => (evicted, None),
            None => {
                const NO_ROOM: &str = "there is no room for another segment's header: link it with -Wl,--build-id";
                (0..0, Some(needless_segment(binary).ok_or_else(|| Error::program(NO_ROOM))?))
            }
        };
        let top = loads(binary).map(|segment| segment.p_vaddr(LE) + segment.p_memsz(LE)).max().unwrap_or(0);
        let skew = evicted.start % ALIGNMENT;
        let (offset, address) = (loaded_end.next_multiple_of(PAGE) + skew, top.next_multiple_of(PAGE) + skew);
        let start = (address + evicted.end - evicted.start).next_multiple_of(ALIGNMENT);
        Ok(Self { evicted, given_up, loaded_end, offset, address, start })
    }

    pub(super) fn offset_of(&self, address: u64) -> u64 {
        address - self.address + self.offset
    }

    /// The new address of what lay at `offset`, if it moves.
    pub(super) fn moved(&self, offset: u64) -> Option<u64> {
        self.evicted.contains(&offset).then(|| offset - self.evicted.start + self.address)
    }
}

/// The program is read by its sections and runs by its segments, so both must put the same bytes at each address.
fn require_agreement(binary: &Binary) -> Result<(), Error> {
    let damaged = |cause: String| Err(Error::program(format!("the file is damaged: {cause}")));
    let mut end = 0;
    for segment in loads(binary) {
        let address = segment.p_vaddr(LE);
        if address < end {
            return damaged(format!("the segment at {address:#x} does not lie behind the one before it"));
        }
        if segment.p_filesz(LE) > segment.p_memsz(LE) {
            return damaged(format!("the segment at {address:#x} is larger in the file than in memory"));
        }
        end = address + segment.p_memsz(LE);
    }
    let mut sections: Vec<_> =
        binary.sections.iter().filter(|each| each.is_loaded() && !each.bytes.is_empty()).collect();
    sections.sort_by_key(|section| section.address);
    let mut end = 0;
    for section in sections {
        let (name, address) = (section.name.escape_ascii(), section.address);
        let loaded = loaded_bytes(binary.bytes, address, section.bytes.len());
        if !loaded.is_some_and(|loaded| std::ptr::eq(loaded, section.bytes)) {
            return damaged(format!("no segment loads the section {name} at its address, {address:#x}"));
        }
        if address < end {
            return damaged(format!("the section {name} overlaps another, at {address:#x}"));
        }
        end = section.range().end;
    }
    Ok(())
}

/// The bytes that must move for one more program header to fit.
fn evict(binary: &Binary) -> Option<Range<u64>> {
    let table_end = binary.header.e_phoff(LE) + size_of_val(binary.segments) as u64;
    let needed = table_end + size_of::<ProgramHeader64<LE>>() as u64;
    let first = loads(binary).find(|segment| segment.p_offset(LE) == 0)?;
    if first.p_filesz(LE) < needed && !can_grow(binary, first, needed) {
        return None;
    }
    let mut sections: Vec<_> = binary.sections.iter().filter(|section| !section.bytes.is_empty()).collect();
    sections.sort_by_key(|section| file_range(section).start);
    let start = file_range(sections.first()?).start;
    let (mut end, mut reach) = (start, needed);
    for section in sections {
        let range = file_range(section);
        if range.start >= reach {
            break;
        }
        let kinds = [elf::SHT_NOTE, elf::SHT_HASH, elf::SHT_GNU_HASH, elf::SHT_DYNSYM];
        if section.name != b".interp" && !kinds.contains(&section.header.sh_type(LE)) {
            return None;
        }
        // Notes that share a segment stay together.
        let notes = binary.segments.iter().filter(|segment| segment.p_type(LE) == elf::PT_NOTE).map(segment_range);
        reach = notes.filter(|notes| notes.contains(&range.start)).fold(reach, |reach, notes| reach.max(notes.end));
        end = end.max(range.end);
    }
    (start >= table_end).then_some(start..end)
}

/// Whether only padding follows the first segment up to this size. Without a C library, it is little but the headers.
fn can_grow(binary: &Binary, first: &ProgramHeader64<LE>, size: u64) -> bool {
    let addresses = first.p_vaddr(LE)..first.p_vaddr(LE).saturating_add(size);
    let is_in_the_way = |other: &ProgramHeader64<LE>| {
        addresses.contains(&other.p_vaddr(LE)) || (other.p_filesz(LE) > 0 && other.p_offset(LE) < size)
    };
    first.p_memsz(LE) == first.p_filesz(LE)
        && !loads(binary).any(|other| !std::ptr::eq(other, first) && is_in_the_way(other))
}

/// The header of the table itself, where nothing is relocated by it, or else that of a note with only the build id.
fn needless_segment(binary: &Binary) -> Option<usize> {
    let position = |kind| binary.segments.iter().position(|segment| segment.p_type(LE) == kind);
    if let Some(table) = position(elf::PT_PHDR)
        && position(elf::PT_DYNAMIC).is_none()
        && binary.header.e_type(LE) == elf::ET_EXEC
    {
        return Some(table);
    }
    let id = binary.sections.iter().find(|section| section.name == b".note.gnu.build-id")?;
    binary
        .segments
        .iter()
        .position(|segment| segment.p_type(LE) == elf::PT_NOTE && segment_range(segment) == file_range(id))
}
