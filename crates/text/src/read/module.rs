//! The order in which a file's items are read.

use parking_lot::Mutex;
use rayon::prelude::*;
use rustc_hash::FxHashMap;
use sloyd_ir::{
    AsmProperties, Block, BlockToken, Const, ConstKind, Context, GlobalId, Holder, Md, Module, ModuleAsm, Node,
    NodeKind, References, Site, Symbol, Triple, map_batches,
};

use super::function::Scratch;
use super::globals::Ordered;
use super::scan::{self, Item, Items, Kind, SMALL_FILE};
use super::{Deferred, Name, Parser, ReadError, ReadOptions, Result, Tables};
use crate::BATCH_BYTES;

/// The module, and the offset of `wanted`.
pub(super) fn read(source: &[u8], options: &ReadOptions, wanted: Option<Site>) -> Result<(Module, Option<usize>)> {
    let mark = if source.starts_with(b"\xef\xbb\xbf") { 3 } else { 0 };
    let source = &source[mark..];
    let attempt = |items: Items| Reader::new(source, &items.others, wanted).read(&items.nodes, options);
    match attempt(scan::guess(source)).or_else(|_| attempt(scan::exact(source))) {
        Ok((module, offset)) => Ok((module, offset.map(|offset| offset + mark))),
        Err(error) => Err(Box::new(ReadError { offset: error.offset + mark, ..*error })),
    }
}

struct Reader<'a> {
    source: &'a [u8],
    items: &'a [Item],
    module: Module,
    tables: Tables<'a>,
    deferred: Vec<(usize, Deferred)>,
    wanted: Option<Site>,
    /// Reading goes on past an error where it can, since a later phase may find an earlier one.
    first_error: Option<Box<ReadError>>,
}

impl<'a> Reader<'a> {
    fn new(source: &'a [u8], items: &'a [Item], wanted: Option<Site>) -> Self {
        let (module, tables, deferred) = Default::default();
        Self { source, items, module, tables, deferred, wanted, first_error: None }
    }

    fn read(mut self, nodes: &[Item], options: &ReadOptions) -> Result<(Module, Option<usize>)> {
        self.settings(options);
        let globals = self.select(|kind| matches!(kind, Kind::Global | Kind::Declaration | Kind::Definition));
        self.module.cx.expect_symbols(self.items.len() + nodes.len() / 4);
        self.name_nodes(nodes);
        self.name_globals(&globals);
        self.types();
        self.groups();
        self.nodes(nodes);
        let bodies = self.headers(&globals);
        let block_names = self.bodies(&globals, &bodies);
        self.module.apply_requests();
        let located = self.resolve_deferred(&block_names);
        self.use_list_orders(&block_names);
        self.select(|kind| kind == Kind::Summary)
            .into_iter()
            .for_each(|item| _ = self.parse(item, |parser| parser.summary_entry()));
        if let Some(error) = self.first_error {
            return Err(error);
        }
        let start = |items: &[Item], index: Option<usize>| Some(items.get(index?)?.start);
        let located = located.or_else(|| match self.wanted? {
            Site::Global(id) | Site::Inst(id, _) => start(&globals, Some(id.index())),
            Site::Node(node) => start(nodes, node.node_index()),
        });
        sloyd_ir::upgrade(&mut self.module);
        Ok((self.module, located))
    }

    fn select(&self, wanted: impl Fn(Kind) -> bool) -> Vec<Item> {
        self.items.iter().copied().filter(|item| wanted(item.kind)).collect()
    }

    fn report(&mut self, offset: usize, message: String) {
        self.check::<()>(Err(Box::new(ReadError { offset, message })));
    }

    fn check<T>(&mut self, result: Result<T>) -> Option<T> {
        let keep_first = |error: Box<ReadError>| {
            if self.first_error.as_ref().is_none_or(|first| error.offset < first.offset) {
                self.first_error = Some(error);
            }
        };
        result.map_err(keep_first).ok()
    }

    /// Parses one whole item.
    fn parse<T>(&mut self, item: Item, parse: impl FnOnce(&mut Parser<'_>) -> Result<T>) -> Option<T> {
        let mut parser = Parser::new(self.source, &self.module.cx, &self.tables, item.start);
        let result = parse(&mut parser).and_then(|found| parser.finish(item).map(|()| found));
        self.deferred.append(&mut parser.deferred);
        self.check(result)
    }

    /// Parses many items in parallel batches. Each thread has its own parser and `State`.
    fn parse_all<State: Default, T: Send>(
        &mut self,
        sizes: impl Iterator<Item = usize>,
        parse: impl Fn(&mut Parser<'_>, &mut State, usize) -> Result<T> + Sync,
        failed: impl Fn(&Context) -> T + Sync,
    ) -> Vec<T> {
        let (sizes, parallel): (Vec<_>, _) = (sizes.collect(), self.source.len() >= SMALL_FILE);
        let start = || (Parser::new(self.source, &self.module.cx, &self.tables, 0), State::default());
        let outcomes = map_batches(&sizes, BATCH_BYTES, parallel, start, |(parser, state), batch| {
            let mut error = None;
            let results = batch.map(|index| {
                parse(parser, state, index).unwrap_or_else(|found| {
                    error.get_or_insert(found);
                    failed(parser.cx)
                })
            });
            (results.collect::<Vec<T>>(), std::mem::take(&mut parser.deferred), error)
        });
        let mut all = Vec::with_capacity(sizes.len());
        for (mut results, deferred, error) in outcomes {
            all.append(&mut results);
            self.deferred.extend(deferred);
            self.check(error.map_or(Ok(()), Err));
        }
        all
    }

    fn settings(&mut self, options: &ReadOptions) {
        self.module.identifier.clone_from(&options.name);
        self.module.source_filename.clone_from(&options.name);
        let mut layout = (0, String::new());
        for item in self.select(|kind| kind == Kind::Setting) {
            match self.parse(item, |parser| parser.setting()) {
                Some(Setting::Triple(text)) => self.module.cx.triple = Triple::new(String::from_utf8_lossy(&text)),
                Some(Setting::Layout(text)) => layout = (item.start, String::from_utf8_lossy(&text).into_owned()),
                Some(Setting::SourceFilename(name)) => self.module.source_filename = name,
                Some(Setting::Asm(_, lines)) if lines == b"\n" => {}
                Some(Setting::Asm(properties, lines)) => self.module.inline_asm.push(&properties, &lines),
                None => {}
            }
        }
        if let Err(message) = options.set_target(&mut self.module.cx, &layout.1) {
            self.report(layout.0, message);
        }
    }

    /// The name at `offset`, borrowed from the source alone.
    fn name_at(&mut self, offset: usize, sigil: u8) -> Option<Name<'static>> {
        let name = Parser::new(self.source, &self.module.cx, &self.tables, offset).name(sigil).map(Name::detached);
        self.check(name)
    }

    fn name_nodes(&mut self, nodes: &[Item]) {
        self.module.cx.reserve_nodes(nodes.len());
        self.tables.nodes.dense.resize(nodes.len(), None);
        for (index, item) in nodes.iter().enumerate() {
            if self.tables.nodes.insert(Name::Number(item.number), Md::node_at(index)).is_some() {
                self.report(item.start, "a node of this number is already defined".into());
            }
        }
    }

    fn name_globals(&mut self, globals: &[Item]) {
        let mut next_number = 0;
        self.tables.globals.other.reserve(globals.len());
        let source = self.source;
        let find = |&item: &Item| {
            let offset = scan::function_name(source, item);
            (offset, scan::plain_global_name(source, offset))
        };
        let found: Vec<_> = match source.len() < SMALL_FILE {
            true => globals.iter().map(find).collect(),
            false => globals.par_iter().with_min_len(256).map(find).collect(),
        };
        for (index, (offset, plain)) in found.into_iter().enumerate() {
            let name = match plain.map(|text| Name::Text(text.into())).or_else(|| self.name_at(offset, b'@')) {
                Some(Name::Text(text)) if text.is_empty() => Name::Number(next_number),
                Some(name) => name,
                None => continue,
            };
            if let Name::Number(number) = name {
                if number < next_number {
                    self.report(offset, format!("this global must be numbered '@{next_number}' or higher"));
                }
                next_number = number.saturating_add(1);
            }
            if self.tables.globals.insert(name, GlobalId::from_index(index)).is_some() {
                self.report(offset, "a global of this name is already defined".into());
            }
        }
    }

    fn types(&mut self) {
        let mut structs = Vec::new();
        let mut aliases = Vec::new();
        for item in self.select(|kind| kind == Kind::Type) {
            let mut parser = Parser::new(self.source, &self.module.cx, &self.tables, item.start);
            let head = parser.type_definition_head();
            let Some((name, identified, start)) = self.check(head) else { continue };
            match identified {
                Some(ty) => {
                    structs.push((ty, Item { start, ..item }));
                    self.define_type(name, ty, item);
                }
                None => aliases.push((name, Item { start, ..item })),
            }
        }
        let mut depths = FxHashMap::default();
        for (name, item) in aliases {
            let Some(ty) = self.parse(item, |parser| parser.ty()) else { continue };
            match self.module.cx.is_shallow(ty, &mut depths) {
                true => self.define_type(name, ty, item),
                false => self.report(item.start, "this type is nested too deeply".into()),
            }
        }
        let bodies: Vec<_> =
            structs.iter().map(|&(_, item)| self.parse(item, |parser| parser.struct_definition())).collect();
        for (&(ty, _), body) in structs.iter().zip(bodies) {
            if let Some(Some((fields, packed))) = body {
                self.module.cx.set_struct_fields(ty, &fields, packed);
            }
        }
        // Structs have their fields now, so depths are measured anew.
        depths.clear();
        for (ty, item) in structs {
            if !self.module.cx.is_shallow(ty, &mut depths) {
                self.report(item.start, "this struct contains itself, or is nested too deeply".into());
                self.module.cx.set_struct_fields(ty, &[], false);
            }
        }
    }

    fn define_type(&mut self, name: Name<'a>, ty: sloyd_ir::Type, item: Item) {
        if self.tables.types.insert(name, ty).is_some() {
            self.report(item.start, "a type of this name is already defined".into());
        }
    }

    /// Comdats and attribute groups.
    fn groups(&mut self) {
        for item in self.select(|kind| kind == Kind::Attributes) {
            if let Some((number, attrs)) = self.parse(item, |parser| parser.attribute_group()) {
                self.tables.attribute_groups.entry(number).or_default().extend(attrs);
            }
        }
        let items = self.select(|kind| kind == Kind::Comdat);
        let parse = |parser: &mut Parser<'_>, (): &mut (), index: usize| {
            parser.at = items[index].start;
            let comdat = parser.comdat_definition()?;
            parser.finish(items[index]).map(|()| Some(comdat))
        };
        let comdats = self.parse_all(items.iter().map(|item| item.end - item.start), parse, |_| None);
        self.tables.comdats.reserve(comdats.len());
        for (item, comdat) in items.iter().zip(comdats) {
            if comdat.is_some_and(|comdat| self.tables.comdats.insert(comdat.name, comdat).is_some()) {
                self.report(item.start, "a comdat of this name is already defined".into());
            }
        }
        self.module.cx.settle();
    }

    /// Like [`Self::parse_all`], but nodes are so many and so small that each goes straight to its place.
    fn parse_nodes(&mut self, items: &[Item]) -> Vec<Node> {
        let (errors, deferred) = (Mutex::new(Vec::new()), Mutex::new(Vec::new()));
        let start = || Parser::new(self.source, &self.module.cx, &self.tables, 0);
        let parse = |parser: &mut Parser<'_>, &item: &Item| {
            parser.at = item.start;
            let node = parser.node_definition().and_then(|node| parser.finish(item).map(|()| node));
            if !parser.deferred.is_empty() {
                deferred.lock().append(&mut parser.deferred);
            }
            node.unwrap_or_else(|error| {
                errors.lock().push(error);
                Node::new(NodeKind::Tuple, true, &[])
            })
        };
        let nodes = if self.source.len() < SMALL_FILE {
            let mut parser = start();
            items.iter().map(|item| parse(&mut parser, item)).collect()
        } else {
            let _fork = sloyd_ir::trace::even_fork(items.len() / 512);
            items.par_iter().with_min_len(512).with_max_len(2048).map_init(start, parse).collect()
        };
        let mut deferred = deferred.into_inner();
        deferred.sort_by_key(|&(offset, _)| offset);
        self.deferred.extend(deferred);
        errors.into_inner().into_iter().for_each(|error| _ = self.check::<()>(Err(error)));
        nodes
    }

    fn nodes(&mut self, items: &[Item]) {
        let nodes = self.parse_nodes(items);
        if let Some(merged) = self.module.cx.define_nodes(nodes) {
            let table = &mut self.tables.nodes;
            for node in table.dense.iter_mut().flatten().chain(table.other.values_mut()) {
                *node = node.node_index().map_or(*node, |index| merged[index]);
            }
        }
        for item in self.select(|kind| kind == Kind::NamedMetadata) {
            let Some((name, nodes)) = self.parse(item, |parser| parser.named_metadata()) else { continue };
            self.module.cx.add_named_metadata(name, nodes);
        }
    }

    /// Returns each definition, with the offsets of its parameter list and its body.
    fn headers(&mut self, items: &[Item]) -> Vec<(GlobalId, usize, usize)> {
        let parse = |parser: &mut Parser<'_>, (): &mut (), index: usize| {
            let item = items[index];
            parser.at = item.start;
            let (global, params) = match item.kind {
                Kind::Global => (parser.global_definition()?, 0),
                _ => parser.function_header()?,
            };
            match item.kind {
                Kind::Definition => Ok((global, Some((GlobalId::from_index(index), params, parser.at)))),
                _ => parser.finish(item).map(|()| (global, None)),
            }
        };
        let unknown = |cx: &Context| {
            let kind = sloyd_ir::GlobalKind::Function(Default::default());
            (sloyd_ir::Global::new(None, cx.function_type(sloyd_ir::Type::VOID, &[], true), kind), None)
        };
        let size = |item: &Item| if item.kind == Kind::Definition { 400 } else { item.end - item.start };
        let (globals, bodies): (Vec<_>, Vec<_>) =
            self.parse_all(items.iter().map(size), parse, unknown).into_iter().unzip();
        self.module.add_globals(globals);
        self.module.cx.settle();
        bodies.into_iter().flatten().collect()
    }

    fn bodies(&mut self, items: &[Item], bodies: &[(GlobalId, usize, usize)]) -> BlockNames {
        let wanted = self.wanted;
        let parse = |parser: &mut Parser<'_>, scratch: &mut Scratch, index: usize| {
            let (id, params, start) = bodies[index];
            let body = parser.function_body(id, params, start, scratch, wanted)?;
            parser.finish(items[id.index()]).map(|()| Some(body))
        };
        let sizes = bodies.iter().map(|&(id, _, start)| items[id.index()].end.saturating_sub(start));
        let mut block_names = BlockNames::default();
        for (&(id, ..), parsed) in bodies.iter().zip(self.parse_all(sizes, parse, |_| None)) {
            if let Some((body, numbered_blocks)) = parsed {
                self.module.set_body(id, Some(body));
                block_names.extend((!numbered_blocks.is_empty()).then_some((id, numbered_blocks)));
            }
        }
        block_names
    }

    fn find_block(&self, names: &BlockNames, function: GlobalId, name: &Name<'_>) -> Option<Block> {
        match name {
            Name::Number(number) => {
                names.get(&function)?.iter().find(|(known, _)| known == number).map(|&(_, block)| block)
            }
            Name::Text(text) => {
                self.module.body(function).and_then(|body| body.blocks().find(|&block| body.name(block) == &**text))
            }
        }
    }

    fn use_list_orders(&mut self, names: &BlockNames) {
        let mut references = None;
        for item in self.select(|kind| kind == Kind::UseListOrder) {
            let fits = match self.parse(item, |parser| parser.module_use_list_order()) {
                Some((Ordered::Block(function, name), order)) => self
                    .find_block(names, function, &name)
                    .zip(self.module.edit(function))
                    .is_some_and(|(block, mut editor)| super::function::sort_uses(&mut editor, block.into(), &order)),
                // A body with an error of its own is missing, and its uses with it.
                Some((Ordered::Constant(constant), order)) if self.first_error.is_none() => {
                    let references = references.get_or_insert_with(|| References::new(&self.module));
                    may_have_uses(&self.module.cx, references, constant, order.len())
                }
                _ => true,
            };
            if !fits {
                self.report(item.start, "this names nothing with that many uses".into());
            }
        }
    }

    /// Returns the offset of the wanted instruction, if it was met.
    fn resolve_deferred(&mut self, names: &BlockNames) -> Option<usize> {
        let (mut located, mut undeclared) = (None, FxHashMap::default());
        for (offset, deferred) in std::mem::take(&mut self.deferred) {
            let cx = &self.module.cx;
            match deferred {
                Deferred::AddressSpace(id, used) if cx.global(id).address_space != used => {
                    let defined = cx.global(id).address_space;
                    self.report(offset, format!("this global is in address space {defined}, not {used}"));
                }
                Deferred::Function(id) if !cx.global(id).value_type.is_function() => {
                    self.report(offset, "expected a function, or an alias of one".into());
                }
                Deferred::BlockAddress(function, name) => {
                    let token = block_token(cx, &name);
                    match self.find_block(names, function, &name).zip(self.module.edit(function)) {
                        Some((block, mut editor)) => editor.bind_token(token, block),
                        // A body with an error of its own is missing, which is not this constant's fault.
                        None if self.first_error.is_some() => {}
                        None => self.report(offset, format!("the function has no block '%{name}'")),
                    }
                }
                Deferred::Undeclared(id, name) => {
                    let key = (name, std::cmp::Reverse(offset));
                    if undeclared.get(&id).is_none_or(|known| key < *known) {
                        undeclared.insert(id, key);
                    }
                }
                Deferred::Located => located = Some(offset),
                Deferred::AddressSpace(..) | Deferred::Function(_) => {}
            }
        }
        if !undeclared.is_empty() {
            // They go last, by the name under which they were used, and among those the last used first.
            let declared = self
                .items
                .iter()
                .filter(|item| matches!(item.kind, Kind::Global | Kind::Declaration | Kind::Definition))
                .count();
            self.module.sort_globals(|id| undeclared.get(id).filter(|_| id.index() >= declared).cloned());
        }
        located
    }
}

/// Whether LLVM may count so many uses of a constant. It keeps no list here, so the order itself has no effect.
fn may_have_uses(cx: &Context, references: &References, constant: Const, count: usize) -> bool {
    // LLVM counts each lane of a splat and no `blockaddress`, and it counts constants that only metadata holds.
    let is_counted_alike = |&(holder, _): &(Holder, usize)| !matches!(holder, Holder::Const(outer) if matches!(cx.const_kind(outer), ConstKind::Splat(_) | ConstKind::BlockAddress(..)));
    let uses = references.of(constant);
    cx.as_global(constant).is_none()
        || !uses.iter().all(is_counted_alike)
        || count == uses.len()
        || count > uses.len() && cx.node_count() > 0
}

/// The numbered blocks of each function, for `blockaddress` and `uselistorder_bb` to find.
type BlockNames = FxHashMap<GlobalId, Vec<(u32, Block)>>;

pub(super) fn block_token(cx: &Context, name: &Name<'_>) -> BlockToken {
    let symbol: Symbol = match name {
        // No name holds a NUL, so this cannot clash with one.
        Name::Number(number) => cx.symbol(format!("\0{number}")),
        Name::Text(text) => cx.symbol(text),
    };
    BlockToken(symbol)
}

impl Parser<'_> {
    fn finish(&self, item: Item) -> Result<()> {
        if self.at == item.end { Ok(()) } else { self.expected("a definition or declaration") }
    }

    fn setting(&mut self) -> Result<Setting> {
        const STARTS: [&str; 3] = ["target", "module", "source_filename"];
        let setting = match self.expect_keyword("a definition or declaration", among(&STARTS))? {
            "module" => return self.module_asm(),
            "source_filename" => Setting::SourceFilename,
            _ => match self.expect_keyword("'triple' or 'datalayout'", among(&["triple", "datalayout"]))? {
                "triple" => Setting::Triple,
                _ => Setting::Layout,
            },
        };
        self.expect(b'=')?;
        Ok(setting(self.string()?.into_owned()))
    }

    fn module_asm(&mut self) -> Result<Setting> {
        self.expect_keyword("'asm'", among(&["asm"]))?;
        let mut properties = AsmProperties::new();
        if self.eat(b'(') {
            self.cx.note_llvm_23();
            self.list(b')', |parser| {
                let key = parser.expect_keyword("'target_features' or 'target_cpu'", among(&ModuleAsm::PROPERTIES))?;
                parser.expect(b':')?;
                properties.push((key.into(), parser.string()?.into_owned()));
                Ok(())
            })?;
        }
        let mut lines = Vec::new();
        while lines.is_empty() || self.peek() == b'"' {
            let line = self.string()?;
            lines.extend(line.strip_suffix(b"\n").unwrap_or(&line));
            lines.push(b'\n');
        }
        Ok(Setting::Asm(properties, lines))
    }
}

enum Setting {
    Triple(Vec<u8>),
    Layout(Vec<u8>),
    SourceFilename(Vec<u8>),
    Asm(AsmProperties, Vec<u8>),
}

fn among(names: &'static [&'static str]) -> impl Fn(&[u8]) -> Option<&'static str> {
    move |word| names.iter().copied().find(|name| name.as_bytes() == word)
}
