//! One object in memory: binding its symbols, and starting and ending its life.

use std::ffi::{c_char, c_int, c_void};
use std::sync::Arc;

use object::read::elf::{ElfSymbol64, SectionHeader};
use object::{LittleEndian, Object, ObjectSection, ObjectSymbol, SymbolIndex, SymbolSection, elf};

use crate::debugger::{self, Announcement};
use crate::layout::{File, Layout, Place, is_ifunc};
use crate::memory::{Pages, Protection, Writable};
use crate::relocate::{self, ENTRY_SIZE, OWN_BLOCK, Operand, Relocation, SLOT};
use crate::thread_locals::{self, Block, ThreadLocal};
use crate::{Definition, LinkError, host, text, thread_destructors};

#[allow(unsafe_code)]
unsafe extern "C" {
    fn __register_frame(entries: usize);
    fn __deregister_frame(entries: usize);
    fn __cxa_atexit(handler: usize, argument: *mut c_void, handle: usize) -> i32;
    fn __cxa_finalize(handle: usize);
    static environ: *const *mut c_char;
}

type Symbol<'a, 'f> = ElfSymbol64<'a, 'f, LittleEndian>;
pub type Exports = Vec<(Box<[u8]>, Definition)>;
/// Finds what the linker knows by a name.
pub type Find<'a> = &'a mut dyn FnMut(&[u8]) -> Option<Definition>;

pub struct Image {
    /// Its `__dso_handle`, if it may register handlers under that.
    handle: Option<usize>,
    eh_frame: Option<usize>,
    /// The resolver of each ifunc, and the slot for its choice.
    ifuncs: Vec<(usize, usize)>,
    constructors: Vec<usize>,
    destructors: Vec<usize>,
    _announcement: Announcement,
    /// Slots point to these.
    _thread_locals: Vec<Arc<ThreadLocal>>,
    _pages: Pages,
}

struct Loader<'a> {
    file: &'a File<'a>,
    layout: &'a Layout,
    memory: Writable,
    block: Arc<Block>,
    initial_block: Vec<u8>,
    /// By symbol index. None for one in a section that is not loaded.
    definitions: Vec<Option<Definition>>,
    exports: Exports,
    uses_handle: bool,
    ifuncs: Vec<(usize, usize)>,
    thread_locals: Vec<Arc<ThreadLocal>>,
}

impl Image {
    pub fn load(
        mut object: Vec<u8>,
        find: Find<'_>,
        perf_map: Option<&mut std::fs::File>,
    ) -> Result<(Self, Exports), LinkError> {
        let file = File::parse(&object[..])?;
        let layout = Layout::new(&file)?;
        let mut loader = Loader {
            file: &file,
            layout: &layout,
            memory: Writable::new(layout.pages.size, layout.pages.align).map_err(LinkError::Io)?,
            block: Block::new(layout.thread_locals.align),
            initial_block: vec![0; layout.thread_locals.size],
            definitions: vec![None; file.elf_symbol_table().len()],
            exports: Vec::new(),
            uses_handle: false,
            ifuncs: Vec::new(),
            thread_locals: Vec::new(),
        };
        loader.copy_sections()?;
        loader.bind_symbols(find)?;
        relocate::for_each(&file, |relocation| loader.apply(&relocation))?;
        if let Some(map) = perf_map {
            debugger::list_functions(map, loader.functions()).map_err(LinkError::Io)?;
        }
        let is_old_list =
            |name: &&str| matches!(name.split('.').nth(1), Some("ctors" | "dtors")) && name.starts_with('.');
        if let Some(name) = file.sections().filter_map(|section| section.name().ok()).find(is_old_list) {
            return Err(LinkError::Unsupported(format!("the functions that '{name}' lists")));
        }
        let mut constructors = loader.functions_listed_in(elf::SHT_PREINIT_ARRAY)?;
        constructors.extend(loader.functions_listed_in(elf::SHT_INIT_ARRAY)?);
        let destructors = loader.functions_listed_in(elf::SHT_FINI_ARRAY)?;
        let start = loader.memory.start();
        let eh_frame = file.section_by_name(".eh_frame").and_then(|section| loader.address_of(section.index().0));
        let addresses: Vec<_> = (0..layout.sections.len()).map(|index| loader.address_of(index)).collect();
        let Loader { memory, block, initial_block, exports, uses_handle, ifuncs, thread_locals, .. } = loader;
        block.set_initial_bytes(initial_block);
        let parts = [(layout.code.clone(), Protection::Executable), (layout.constants.clone(), Protection::ReadOnly)];
        let pages = memory.protect(parts).map_err(LinkError::Io)?;

        let headers = file.elf_header().e_shoff.get(LittleEndian) as usize;
        state_addresses(&mut object[headers..], &addresses);
        if let Some(entries) = eh_frame {
            // SAFETY: the entries are relocated and terminated, and `drop` takes them back before they are unmapped.
            #[allow(unsafe_code)]
            unsafe {
                __register_frame(entries);
            }
        }
        let image = Self {
            handle: (uses_handle || !destructors.is_empty()).then_some(start),
            eh_frame,
            ifuncs,
            constructors,
            destructors,
            _announcement: Announcement::new(object),
            _thread_locals: thread_locals,
            _pages: pages,
        };
        Ok((image, exports))
    }

    pub fn needs_initialization(&self) -> bool {
        !self.ifuncs.is_empty() || !self.constructors.is_empty() || !self.destructors.is_empty()
    }

    /// # Safety
    ///
    /// As for [`Linker::initialize`](crate::Linker::initialize).
    #[allow(unsafe_code)]
    pub unsafe fn initialize(&self, words: &[*mut c_char]) {
        type Constructor = extern "C-unwind" fn(c_int, *const *mut c_char, *const *mut c_char);
        // SAFETY: these are the addresses of such functions, and each slot lies among the object's variables.
        unsafe {
            for &(resolver, slot) in &self.ifuncs {
                *(slot as *mut usize) = std::mem::transmute::<usize, extern "C" fn() -> usize>(resolver)();
            }
            // Handlers run last first, so these come after all that the constructors register.
            for &destructor in &self.destructors {
                __cxa_atexit(destructor, std::ptr::null_mut(), self.handle.expect("it has destructors"));
            }
            for &constructor in &self.constructors {
                std::mem::transmute::<usize, Constructor>(constructor)(
                    words.len() as c_int - 1,
                    words.as_ptr(),
                    environ,
                );
            }
        }
    }
}

impl Drop for Image {
    #[allow(unsafe_code)]
    fn drop(&mut self) {
        // SAFETY: only code that someone has vouched for can have registered a handler, and the entries were registered.
        unsafe {
            if let Some(handle) = self.handle {
                thread_destructors::finish(handle);
                __cxa_finalize(handle);
                // Those may have made thread-local variables anew.
                thread_destructors::finish(handle);
            }
            if let Some(entries) = self.eh_frame {
                __deregister_frame(entries);
            }
        }
    }
}

/// Writes into the section headers where the sections are, for a debugger.
fn state_addresses(headers: &mut [u8], addresses: &[Option<usize>]) {
    type Header = elf::SectionHeader64<LittleEndian>;
    for (header, address) in headers.chunks_exact_mut(size_of::<Header>()).zip(addresses) {
        header[std::mem::offset_of!(Header, sh_addr)..][..8].copy_from_slice(&address.unwrap_or(0).to_le_bytes());
    }
}

impl<'a> Loader<'a> {
    fn address_of(&self, section: usize) -> Option<usize> {
        match self.layout.sections[section] {
            Place::Mapped(offset) => Some(self.memory.start() + offset),
            _ => None,
        }
    }

    /// All bytes from the start of a section that is loaded.
    fn bytes_from(&mut self, section: usize) -> Option<&mut [u8]> {
        match self.layout.sections[section] {
            Place::Mapped(offset) => Some(&mut self.memory.bytes()[offset..]),
            Place::ThreadLocal(offset) => Some(&mut self.initial_block[offset..]),
            Place::Unloaded => None,
        }
    }

    fn copy_sections(&mut self) -> Result<(), LinkError> {
        for section in self.file.sections() {
            let contents = section.data()?;
            if let Some(bytes) = self.bytes_from(section.index().0) {
                bytes[..contents.len()].copy_from_slice(contents);
            }
        }
        Ok(())
    }

    fn bind_symbols(&mut self, find: Find<'_>) -> Result<(), LinkError> {
        for symbol in self.file.symbols() {
            let name = symbol.name_bytes()?;
            // Any object may have its own `DW.ref.NAME`. To share one would tie unrelated objects together.
            let is_local = symbol.is_local() || symbol.is_definition() && name.starts_with(b"DW.ref.");
            let known = if is_local { None } else { find(name) };
            let definition = match known {
                Some(known) if symbol.is_undefined() || symbol.is_weak() || symbol.is_common() => Some(known),
                Some(_) => return Err(LinkError::Duplicate(text(name))),
                None if symbol.is_undefined() => Some(self.outside_definition(symbol, name)?),
                None => {
                    let own = self.own_definition(symbol);
                    self.exports.extend(own.clone().filter(|_| !is_local).map(|own| (name.into(), own)));
                    own
                }
            };
            if let Some(definition) = &definition {
                self.fill_entry(symbol.index(), definition);
            }
            self.definitions[symbol.index().0] = definition;
        }
        self.fill_entry(OWN_BLOCK, &Definition::ThreadLocal(ThreadLocal::Loaded(self.block.clone(), 0)));
        Ok(())
    }

    fn own_definition(&mut self, symbol: Symbol<'_, '_>) -> Option<Definition> {
        let (start, value) = (self.memory.start(), symbol.address() as usize);
        let address = match symbol.section() {
            SymbolSection::Absolute => value,
            SymbolSection::Common => start + self.layout.variables[&symbol.index()],
            section => match self.layout.sections[section.index()?.0] {
                Place::Mapped(offset) => (start + offset).wrapping_add(value),
                Place::ThreadLocal(offset) => {
                    return Some(Definition::ThreadLocal(ThreadLocal::Loaded(self.block.clone(), offset + value)));
                }
                Place::Unloaded => return None,
            },
        };
        if !is_ifunc(symbol.elf_symbol()) {
            return Some(Definition::Address(address));
        }
        let choice = start + self.layout.variables[&symbol.index()];
        self.ifuncs.push((address, choice));
        Some(Definition::Address(self.stand_in(symbol.index(), &[], Some(choice), 0)))
    }

    /// What the loader itself or the process has for a name.
    fn outside_definition(&mut self, symbol: Symbol<'_, '_>, name: &[u8]) -> Result<Definition, LinkError> {
        let handle = self.memory.start();
        let address = if name == b"__dso_handle" {
            self.uses_handle = true;
            Some(handle)
        } else if name == b"__tls_get_addr" {
            Some(thread_locals::address_in_this_thread as *const () as usize)
        } else if name == b"__cxa_thread_atexit" || name == b"__cxa_thread_atexit_impl" {
            Some(thread_destructors::register as *const () as usize)
        } else if name == b"_GLOBAL_OFFSET_TABLE_" {
            // An assembler names it wherever there is a slot, but no relocation uses it.
            Some(handle)
        } else if let Some(bound) = self.section_bound(name)? {
            Some(bound)
        } else if let Some((worker, prelude)) = relocate::registering_function(name, handle)
            && self.layout.entries.contains_key(&symbol.index())
        {
            self.uses_handle = true;
            host::find(worker).map(|worker| self.stand_in(symbol.index(), &prelude, None, worker))
        } else {
            host::find(name)
        };
        match address {
            Some(_) if symbol.elf_symbol().st_type() == elf::STT_TLS => {
                Ok(Definition::ThreadLocal(ThreadLocal::Host(name.into())))
            }
            Some(address) => Ok(Definition::Address(address)),
            None if symbol.is_weak() => Ok(Definition::Address(0)),
            None => Err(LinkError::Unresolved(text(name))),
        }
    }

    /// What `__start_NAME` or `__stop_NAME` stands for, if the object has such a section.
    fn section_bound(&self, symbol: &[u8]) -> Result<Option<usize>, LinkError> {
        let start = symbol.strip_prefix(b"__start_");
        let Some(name) = start.or(symbol.strip_prefix(b"__stop_")) else { return Ok(None) };
        let mut sections = self.file.sections().filter(|section| section.name_bytes() == Ok(name));
        let Some(section) = sections.next() else { return Ok(None) };
        if sections.next().is_some() {
            return Err(LinkError::Unsupported(format!("the bounds of several sections named '{}'", text(name))));
        }
        let offset = if start.is_some() { 0 } else { section.size() as usize };
        Ok(self.address_of(section.index().0).map(|address| address + offset))
    }

    /// Makes the second half of a symbol's entry a function that stands for it, and gives that one's address. It runs
    /// `prelude`, and goes on to the address that it finds at `choice`, or else to `target`.
    fn stand_in(&mut self, symbol: SymbolIndex, prelude: &[u8], choice: Option<usize>, target: usize) -> usize {
        let offset = self.layout.entries[&symbol] + ENTRY_SIZE;
        let address = self.memory.start() + offset;
        relocate::write_entry(
            &mut self.memory.bytes()[offset..],
            address,
            prelude,
            choice.unwrap_or(address + SLOT),
            target,
        );
        address
    }

    fn fill_entry(&mut self, symbol: SymbolIndex, definition: &Definition) {
        let Some(&offset) = self.layout.entries.get(&symbol) else { return };
        let value = match definition {
            &Definition::Address(address) => address,
            Definition::ThreadLocal(variable) => {
                let variable = Arc::new(variable.clone());
                self.thread_locals.push(variable.clone());
                Arc::as_ptr(&variable).expose_provenance()
            }
        };
        let address = self.memory.start() + offset;
        relocate::write_entry(&mut self.memory.bytes()[offset..], address, &[], address + SLOT, value);
    }

    fn apply(&mut self, relocation: &Relocation) -> Result<(), LinkError> {
        let &Relocation { section, offset, kind, symbol, addend } = relocation;
        let (operand, is_relative, size) = relocate::recipe(kind)?;
        let refusal = |what: &str| {
            let name = self.file.symbol_by_index(symbol).and_then(|symbol| symbol.name_bytes()).unwrap_or_default();
            LinkError::Unsupported(format!("{what} to '{}'", text(name)))
        };
        let place = self.address_of(section.0).map(|start| start + offset);
        let origin =
            if is_relative { place.ok_or_else(|| refusal("a distance from a thread-local variable"))? } else { 0 };
        let field = |target: usize| (target.wrapping_sub(origin) as i64).wrapping_add(addend);
        let fits = |value: i64| size == 8 || i32::try_from(value).is_ok();
        let entry = |symbol| self.memory.start() + self.layout.entries[&symbol];
        let value = match (operand, &self.definitions[symbol.0]) {
            (Operand::SlotOfBlock, _) => field(entry(OWN_BLOCK) + SLOT),
            (Operand::Slot, Some(definition))
                if matches!(definition, Definition::ThreadLocal(_)) == (kind == elf::R_X86_64_TLSGD) =>
            {
                field(entry(symbol) + SLOT)
            }
            (Operand::Code, &Some(Definition::Address(address)))
                if !fits(field(address)) && self.layout.entries.contains_key(&symbol) =>
            {
                field(entry(symbol))
            }
            (Operand::Code | Operand::Address, &Some(Definition::Address(address))) => field(address),
            (Operand::OffsetInBlock, &Some(Definition::ThreadLocal(ThreadLocal::Loaded(_, offset)))) => field(offset),
            _ => return Err(refusal("a reference of the wrong kind, thread-local or not,")),
        };
        if !fits(value) {
            return Err(refusal("a reference of only 32 bits"));
        }
        let bytes = self.bytes_from(section.0).expect("the section is loaded");
        bytes[offset..][..size].copy_from_slice(&value.to_le_bytes()[..size]);
        Ok(())
    }

    fn functions(&self) -> impl Iterator<Item = (usize, u64, &'a [u8])> {
        self.file.symbols().filter(|symbol| symbol.elf_symbol().st_type() == elf::STT_FUNC).filter_map(|symbol| {
            let start = self.address_of(symbol.section_index()?.0)?;
            Some((start + symbol.address() as usize, symbol.size(), symbol.name_bytes().ok()?))
        })
    }

    /// The addresses in the sections of one type, by the priority that ends their names.
    fn functions_listed_in(&mut self, kind: elf::SectionType) -> Result<Vec<usize>, LinkError> {
        let mut listed = Vec::new();
        for section in self.file.sections().filter(|section| section.elf_section_header().sh_type(LittleEndian) == kind)
        {
            let priority = section.name()?.rsplit('.').next().and_then(|last| last.parse().ok()).unwrap_or(u32::MAX);
            let Some(bytes) = self.bytes_from(section.index().0) else { continue };
            let words = bytes[..section.size() as usize].as_chunks().0;
            listed.extend(words.iter().map(|&word| (priority, usize::from_le_bytes(word))));
        }
        listed.sort_by_key(|&(priority, _)| priority);
        Ok(listed.into_iter().map(|(_, address)| address).collect())
    }
}
