//! The reader.
//!
//! The module's own records are read on one thread, which steps over the blocks of metadata and of functions. Those
//! have their lengths before them, so they can then be read side by side, or one at a time on demand.

mod attributes;
mod calls;
mod constants;
mod function;
mod globals;
mod instructions;
mod metadata;
mod module;
mod node;
mod operands;
mod record;
mod stream;
mod types;

use constants::{BlockAddress, Values, block_token};
use metadata::{Ids, Scope};
use record::{Record, lookup_optional};
use rustc_hash::FxHashMap;
use sloyd_ir::{
    AttrList, Block, Context, GlobalId, Md, MdKind, Module, ReadError, ReadOptions, Symbol, SyncScope, Type,
    map_batches, map_tasks,
};
use stream::{Span, Stream};

use crate::codes::{MAGIC, WRAPPER_MAGIC};

/// How much input is worth a task.
const BATCH_BITS: usize = 8 * (24 << 10);

/// An error on its way out, which the innermost reader that knows an offset gives one. Boxed, so that results stay in
/// registers.
struct Fault(Box<(Option<usize>, String)>);

type Result<T> = std::result::Result<T, Fault>;

impl<T: Into<String>> From<T> for Fault {
    #[cold]
    fn from(message: T) -> Self {
        Self(Box::new((None, message.into())))
    }
}

impl Fault {
    #[cold]
    fn at(mut self, offset: usize) -> Self {
        self.0.0.get_or_insert(offset);
        self
    }

    /// `base` is where the stream starts in the file.
    fn finish(self, base: usize) -> ReadError {
        ReadError { offset: base + self.0.0.unwrap_or(0), message: self.0.1 }
    }
}

/// What the ids in the module's records stand for.
#[derive(Default)]
struct Tables {
    types: Vec<Type>,
    attribute_lists: Vec<AttrList>,
    /// Whether each global is code, and its address space.
    globals: Vec<(bool, u32)>,
    values: Values,
    metadata_kinds: FxHashMap<u64, MdKind>,
    bundle_tags: Vec<Symbol>,
    sync_scopes: Vec<SyncScope>,
}

impl Tables {
    fn attribute_list(&self, field: u64) -> Result<AttrList> {
        Ok(lookup_optional(&self.attribute_lists, field, "attribute list")?.cloned().unwrap_or_default())
    }

    /// A kind, then a node.
    #[inline]
    fn attachment(&self, scope: Scope<'_>, record: &mut Record<'_>) -> Result<(MdKind, Md)> {
        let kind = self.metadata_kinds.get(&record.next()?).ok_or("an attachment's kind is not defined")?;
        Ok((*kind, scope.node(record.next()?)?))
    }
}

/// The name of a global, a comdat or a type. Text could not spell one with a NUL.
fn optional_name(cx: &Context, text: &[u8]) -> Result<Option<Symbol>> {
    if text.contains(&0) {
        return Err("a name cannot hold a NUL".into());
    }
    Ok((!text.is_empty()).then(|| cx.symbol(text)))
}

/// Whether the bytes start as bitcode does, with a wrapper header or without.
pub fn is_bitcode(bytes: &[u8]) -> bool {
    bytes.starts_with(&MAGIC) || bytes.starts_with(&WRAPPER_MAGIC)
}

/// Reads a module and upgrades older IR in it. It does not verify.
pub fn read(bytes: &[u8], options: &ReadOptions) -> std::result::Result<Module, ReadError> {
    let mut lazy = LazyModule::open(bytes, options)?;
    lazy.load_all().map(|()| lazy.into_module())
}

/// The stream inside a file, and its offset.
fn unwrap(bytes: &[u8]) -> Result<(&[u8], usize)> {
    let word = |index: usize| Some(u32::from_le_bytes(*bytes.get(4 * index..)?.first_chunk()?) as usize);
    let wrapped = || Some((bytes.get(word(2)?..)?.get(..word(3)?)?, word(2)?));
    let (stream, base) = match bytes.starts_with(&WRAPPER_MAGIC) {
        true => wrapped().ok_or("the file is shorter than its wrapper header says: it is cut short")?,
        false => (bytes, 0),
    };
    require_padding(bytes, base + stream.len())?;
    if stream.starts_with(&MAGIC) { Ok((stream, base)) } else { Err(Fault::from("this is not bitcode").at(base)) }
}

/// Refuses to drop what lies from `end` on. Linkers pad with zeros, and archivers with a few bytes of anything.
fn require_padding(bytes: &[u8], end: usize) -> Result<()> {
    let start = end + bytes[end..].iter().take_while(|&&byte| byte == 0).count();
    let complaint = match &bytes[start..] {
        rest if rest.len() <= 8 => return Ok(()),
        rest if is_bitcode(rest) => "a second file of bitcode begins here: join modules with llvm-link, not with cat",
        _ => "what follows the last block is not bitcode",
    };
    Err(Fault::from(complaint).at(start))
}

/// A body that is not read yet.
struct Unread {
    span: Span,
    metadata: Ids,
}

/// A module whose function bodies are read on demand. Until then, a function looks like a declaration.
pub struct LazyModule<'a> {
    module: Module,
    stream: Stream<'a>,
    base: usize,
    tables: Tables,
    metadata: Ids,
    /// By global id.
    unread: Vec<Option<Unread>>,
    /// The addresses of blocks whose function is not read yet.
    awaited_blocks: Vec<BlockAddress>,
    is_upgraded: bool,
}

impl<'a> LazyModule<'a> {
    /// Reads all but the bodies.
    pub fn open(bytes: &'a [u8], options: &ReadOptions) -> std::result::Result<Self, ReadError> {
        let (stream, base) = unwrap(bytes).map_err(|fault| fault.finish(0))?;
        module::read(stream, base, options).map_err(|fault| fault.finish(base))
    }

    /// What is read so far.
    pub fn module(&self) -> &Module {
        &self.module
    }

    /// Whether this is a function whose body is still to be read.
    pub fn is_unread(&self, id: GlobalId) -> bool {
        matches!(self.unread.get(id.index()), Some(Some(_)))
    }

    /// Reads one body, if it is unread. Outdated intrinsics can only be upgraded in all bodies at once, so a module
    /// that has any is read whole.
    pub fn load(&mut self, id: GlobalId) -> std::result::Result<(), ReadError> {
        if !self.is_upgraded && sloyd_ir::has_outdated_intrinsics(&self.module.cx) {
            return self.load_all();
        }
        self.is_upgraded = true;
        self.load_bodies(if self.is_unread(id) { vec![id] } else { Vec::new() })
    }

    /// Whether the declarations have stopped changing.
    pub fn is_upgraded(&self) -> bool {
        self.is_upgraded
    }

    /// What is read so far.
    pub fn into_module(self) -> Module {
        self.module
    }

    /// Reads the remaining bodies in parallel, and upgrades older IR.
    pub fn load_all(&mut self) -> std::result::Result<(), ReadError> {
        self.load_bodies((0..self.unread.len()).map(GlobalId::from_index).filter(|&id| self.is_unread(id)).collect())?;
        sloyd_ir::upgrade(&mut self.module);
        self.is_upgraded = true;
        Ok(())
    }

    fn load_bodies(&mut self, ids: Vec<GlobalId>) -> std::result::Result<(), ReadError> {
        let unread = |id: GlobalId| self.unread[id.index()].as_ref().expect("an unread body");
        let sizes: Vec<_> = ids.iter().map(|&id| unread(id).span.bits()).collect();
        let outcomes = map_batches(
            &sizes,
            BATCH_BITS,
            sizes.iter().sum::<usize>() > 2 * BATCH_BITS,
            || function::Reader::new(&self.stream, &self.module.cx, &self.tables),
            |reader, batch| {
                let scope = |id| Scope { outer: &self.metadata, inner: &unread(id).metadata };
                let bodies = ids[batch].iter().map(|&id| reader.read(id, unread(id).span, scope(id)));
                Result::Ok((bodies.collect::<Result<Vec<_>>>()?, reader.take_leftovers()))
            },
        );
        let (mut runs, mut locations) = (Vec::new(), Vec::new());
        for outcome in outcomes {
            let (bodies, (block_addresses, own_locations)) = outcome.map_err(|fault| fault.finish(self.base))?;
            self.awaited_blocks.extend(block_addresses);
            runs.push(bodies);
            locations.push(own_locations);
        }
        let located = runs.iter_mut().zip(self.module.cx.add_nodes(locations)).filter(|(_, nodes)| !nodes.is_empty());
        map_tasks(located.collect(), |(bodies, nodes)| {
            let place = |location: Md| location.node_index().map_or(location, |index| nodes[index]);
            bodies.iter_mut().for_each(|(body, _)| body.map_locations(place));
        });
        for ((body, attachments), &id) in runs.into_iter().flatten().zip(&ids) {
            self.module.set_body(id, Some(body));
            self.module.cx.global_mut(id).attachments.extend(attachments);
            self.unread[id.index()] = None;
        }
        self.module.cx.settle();
        self.bind_blocks().map_err(|fault| fault.finish(self.base))
    }

    fn bind_blocks(&mut self) -> Result<()> {
        for address @ (function, position, offset) in std::mem::take(&mut self.awaited_blocks) {
            if self.is_unread(function) {
                self.awaited_blocks.push(address);
                continue;
            }
            let editor = self.module.edit(function).filter(|editor| position < editor.block_slots() as u64);
            let mut editor = editor.ok_or_else(|| Fault::from("a 'blockaddress' names no block").at(offset))?;
            editor.bind_token(block_token(editor.cx, position), Block::from_index(position as usize));
        }
        Ok(())
    }
}
