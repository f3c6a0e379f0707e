//! The outermost blocks, and the module's own.

use sloyd_ir::{AsmProperties, Context, GlobalId, Module, ModuleAsm, NEWEST_RELEASE, ReadOptions, SyncScope, Triple};

use super::constants::{Constants, Values};
use super::globals::Globals;
use super::record::Record;
use super::stream::{Entry, Span, Stream};
use super::{Fault, LazyModule, Result, Tables, Unread, attributes, metadata, types};
use crate::codes::{MODULE_VERSION, block, module, record};

pub(super) fn read<'a>(bytes: &'a [u8], base: usize, options: &ReadOptions) -> Result<LazyModule<'a>> {
    let outermost = Stream::new(bytes);
    let module = Module::default();
    let (span, strings) = contents(&outermost, &module.cx)?;
    let mut reader = Reader {
        stream: Stream::new(bytes),
        options,
        module,
        tables: Tables::default(),
        globals: Globals::new(strings),
        groups: Default::default(),
        layout: Some((String::new(), span.offset())),
        asm_properties: Vec::new(),
        later: Vec::new(),
    };
    reader.module.identifier.clone_from(&options.name);
    reader.module.source_filename.clone_from(&options.name);
    outermost.open(span).each(|entry| match entry {
        Entry::Record(record) => reader.record(record),
        Entry::Block(span) => reader.block(span),
    })?;
    reader.finish(base).map_err(|fault| fault.at(span.offset()))
}

/// The module's block, and the string table.
fn contents<'a>(stream: &Stream<'a>, cx: &Context) -> Result<(Span, &'a [u8])> {
    let (bytes, mut module, mut strings) = (stream.bytes, None, None);
    for span in stream.outermost_blocks()? {
        match span.id {
            block::IDENTIFICATION => stream.records(span, |record| check_producer(record, cx))?,
            block::MODULE if module.replace(span).is_some() => {
                return Err(
                    Fault::from("this file holds several modules: take one out with llvm-modextract").at(span.offset())
                );
            }
            block::STRING_TABLE => stream.records(span, |record| {
                strings = Some(record.blob(bytes));
                Ok(())
            })?,
            _ => {}
        }
    }
    let lacks = |what: &str| {
        Fault::from(format!("the file has no {what}: it is cut short, or from before LLVM 5")).at(bytes.len())
    };
    Ok((module.ok_or_else(|| lacks("module"))?, strings.ok_or_else(|| lacks("string table"))?))
}

/// A later release may have added fields that change what the known ones mean, so its files are not guessed at.
fn check_producer(mut record: Record<'_>, cx: &Context) -> Result<()> {
    let newer = |what: &str| {
        let advice =
            format!("Sloyd reads that of LLVM 15 to {NEWEST_RELEASE}. Make it with one of those, or use a newer Sloyd");
        Err(format!("this bitcode is from {what}, but {advice}").into())
    };
    match record.code {
        record::PRODUCER => {
            let producer = String::from_utf8_lossy(&record.text()).into_owned();
            let release =
                producer.strip_prefix("LLVM").and_then(|version| version.split('.').next()?.parse::<u32>().ok());
            match release {
                Some(release) if release > NEWEST_RELEASE => return newer(&format!("LLVM {release}")),
                Some(NEWEST_RELEASE) => cx.note_llvm_23(),
                _ => {}
            }
            Ok(())
        }
        record::EPOCH if record.fields != [0] => newer("a newer LLVM"),
        _ => Ok(()),
    }
}

struct Reader<'a, 'o> {
    stream: Stream<'a>,
    options: &'o ReadOptions,
    module: Module,
    tables: Tables,
    globals: Globals<'a>,
    groups: attributes::Groups,
    /// The stated data layout and its offset, until the first global needs it.
    layout: Option<(String, usize)>,
    /// Those of the next assembly.
    asm_properties: AsmProperties,
    /// The blocks that need all the globals.
    later: Vec<Span>,
}

impl<'a> Reader<'a, '_> {
    fn record(&mut self, mut record: Record<'_>) -> Result<()> {
        let text = |mut record: Record<'_>| String::from_utf8_lossy(&record.text()).into_owned();
        match record.code {
            module::VERSION if record.fields != [MODULE_VERSION] => {
                return Err("this version of the format is unknown".into());
            }
            module::TRIPLE | module::LAYOUT if self.layout.is_none() => {
                return Err("the target is stated after a global".into());
            }
            module::TRIPLE => self.module.cx.triple = Triple::new(text(record)),
            module::LAYOUT => self.layout = Some((text(record), record.offset)),
            module::SOURCE_FILENAME => self.module.source_filename = record.text(),
            module::ASM => self.module.inline_asm.push(&std::mem::take(&mut self.asm_properties), &record.text()),
            module::ASM_PROPERTY => {
                let key = record.terminated_text()?;
                if !ModuleAsm::PROPERTIES.iter().any(|known| known.as_bytes() == key) {
                    return Err("this property of module-level assembly is unknown".into());
                }
                self.asm_properties.push((key, record.text()));
            }
            code => {
                if code == module::FUNCTION {
                    self.settle_target()?;
                }
                self.globals.read(&self.module.cx, &self.tables, record)?;
            }
        }
        Ok(())
    }

    fn settle_target(&mut self) -> Result<()> {
        let Some((stated, offset)) = self.layout.take() else { return Ok(()) };
        let cx = &mut self.module.cx;
        let stated = sloyd_ir::upgrade_layout(&stated, &cx.triple);
        self.options.set_target(cx, &stated).map_err(|message| Fault::from(message).at(offset))
    }

    fn block(&mut self, span: Span) -> Result<()> {
        let (stream, cx, tables) = (&mut self.stream, &mut self.module.cx, &mut self.tables);
        let span = stream.met_now(span);
        match span.id {
            block::INFO => stream.learn_abbreviations(span)?,
            block::TYPES => tables.types = types::read(stream, span, cx)?,
            block::ATTRIBUTE_GROUPS => self.groups = attributes::read_groups(stream, span, cx, &tables.types)?,
            block::ATTRIBUTE_LISTS => {
                tables.attribute_lists = attributes::read_lists(stream, span, cx, &self.groups)?;
                cx.settle();
            }
            block::METADATA_KINDS => stream.records(span, |mut record| {
                let id = record.next()?;
                let name =
                    Some(record.text()).filter(|name| !name.is_empty()).ok_or("a kind of metadata has no name")?;
                tables.metadata_kinds.insert(id, cx.md_kind(&name, record.offset as u64));
                Ok(())
            })?,
            block::BUNDLE_TAGS => stream.records(span, |mut record| {
                tables.bundle_tags.push(cx.symbol(record.text()));
                Ok(())
            })?,
            block::SYNC_SCOPES => stream.records(span, |mut record| {
                tables
                    .sync_scopes
                    .push(cx.sync_scope(&record.text()).ok_or("there are too many synchronization scopes")?);
                Ok(())
            })?,
            block::CONSTANTS | block::METADATA | block::FUNCTION => self.later.push(span),
            // Summaries and indexes say nothing that the module does not, and constants keep no lists of uses.
            _ => {}
        }
        Ok(())
    }

    fn finish(mut self, base: usize) -> Result<LazyModule<'a>> {
        self.settle_target()?;
        let Self { stream, mut module, mut tables, mut globals, later, .. } = self;
        // A file need not name the two scopes that every module has.
        if tables.sync_scopes.is_empty() {
            tables.sync_scopes = vec![SyncScope::SINGLE_THREAD, SyncScope::SYSTEM];
        }
        let blocks = |id: u32| later.iter().copied().filter(move |span| span.id == id);
        let cx = &module.cx;
        tables.globals =
            globals.all.iter().map(|global| (global.value_type.is_function(), global.address_space)).collect();
        let address = |(index, &(_, space))| Some(cx.address_in(GlobalId::from_index(index), space).into());
        tables.values.known = tables.globals.iter().enumerate().map(address).collect();
        let (types, outer) = (&tables.types, &Values::default());
        let mut constants = Constants { cx, types, globals: &tables.globals, outer, values: &mut tables.values };
        blocks(block::CONSTANTS).try_for_each(|span| constants.read(&stream, span))?;
        globals.complete(cx, |id| tables.values.constant(id))?;
        module.add_globals(globals.all);
        module.cx.settle();

        let bodies: Vec<_> = blocks(block::FUNCTION).collect();
        if bodies.len() != globals.defined.len() {
            return Err(
                format!("{} functions are defined, but {} have bodies", globals.defined.len(), bodies.len()).into()
            );
        }
        if let Some(second) = blocks(block::METADATA).nth(1) {
            return Err(Fault::from("the module has a second block of metadata").at(second.offset()));
        }
        let mut ids =
            metadata::read(&stream, blocks(block::METADATA).next(), &bodies, &mut module.cx, &tables)?.into_iter();
        sloyd_ir::upgrade_local_imports(&mut module.cx);
        let metadata = ids.next().unwrap_or_default();
        let mut unread: Vec<_> = tables.globals.iter().map(|_| None).collect();
        for ((id, span), metadata) in globals.defined.into_iter().zip(bodies).zip(ids) {
            unread[id.index()] = Some(Unread { span, metadata });
        }
        let awaited_blocks = std::mem::take(&mut tables.values.block_addresses);
        Ok(LazyModule { module, stream, base, tables, metadata, unread, awaited_blocks, is_upgraded: false })
    }
}
