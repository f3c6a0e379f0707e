//! Linking modules: all of them at once, into a fresh context.
//!
//! 1. Identified structs with equal fields become one ([`types`]).
//! 2. Each comdat and each name gets its winner ([`comdats`], [`symbols`]). That fixes the id of every global.
//! 3. The inputs' tables of metadata are laid end to end and loaded as one file's would be, which merges equal nodes,
//!    cycles included, and the debug types that have one identifier.
//! 4. Headers are copied, and the winners' bodies move over in place ([`import`]).
//! 5. Module flags are merged ([`flags`]), and what may be dropped goes unless it is needed.
//!
//! Steps 3 and 4 do nearly all the work, on all cores. Every choice is made serially, in the order of the inputs.

mod comdats;
mod flags;
mod import;
mod symbols;
mod types;

use std::sync::atomic::Ordering;

use rustc_hash::FxHashSet;
use sloyd_ir::{
    Body, Const, Context, Editor, Global, GlobalId, GlobalKind, Linkage, Md, Module, Node, Translator, TypeKind,
    batches, map_tasks,
};

use crate::remove_unused;
use import::{Importer, Tables};
use symbols::{Origin, Resolution, Slot};

/// How many nodes, globals or instructions are worth a task.
const RUN: usize = 8192;

/// A verified module to link.
pub struct LinkInput {
    /// For messages.
    pub name: String,
    pub module: Module,
    pub role: LinkRole,
    /// Its definitions that yield to another, as the system's linker has decided. They count as declarations.
    pub preempted: FxHashSet<GlobalId>,
}

impl LinkInput {
    pub fn new(name: impl Into<String>, module: Module) -> Self {
        Self { name: name.into(), module, role: LinkRole::Whole, preempted: FxHashSet::default() }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LinkRole {
    Whole,
    /// It gives only the definitions that others lack and need.
    OnlyNeeded,
    /// Its definitions replace earlier ones.
    Override,
}

pub struct Linked {
    /// It has no identifier and no source file name.
    pub module: Module,
    /// By global id, the position of the input that gave it.
    pub origins: Vec<usize>,
    pub warnings: Vec<String>,
}

#[derive(Debug)]
pub enum LinkError {
    /// Two strong definitions.
    Duplicate { symbol: String, files: [String; 2] },
    /// Anything else that cannot be in one module.
    Conflict(String),
}

impl std::fmt::Display for LinkError {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Duplicate { symbol, files: [first, second] } => {
                write!(f, "'{symbol}' is defined twice: in {first} and in {second}")
            }
            Self::Conflict(message) => f.write_str(message),
        }
    }
}

impl std::error::Error for LinkError {}

/// One module with all that the inputs define, less the local, `linkonce` and `available_externally` definitions and
/// the declarations that nothing needs.
pub fn link_modules(mut inputs: Vec<LinkInput>) -> Result<Linked, LinkError> {
    let mut module = Module::default();
    let mut warnings = merge_targets(&mut module, &inputs);
    let structs = types::merge_structs(&mut module.cx, &inputs);
    let resolution = Resolution::new(&module.cx, &inputs, &structs)?;
    let bodies = take_bodies(&mut inputs, &resolution);
    let mut tables = Tables::new(&inputs, structs, &resolution);

    module.cx.reserve_nodes(inputs.iter().map(|input| input.module.cx.node_count()).sum());
    let nodes = import_nodes(&module.cx, &tables);
    tables.merged_nodes = module.cx.define_nodes(nodes);
    module.cx.settle();

    let runs = resolution.slots.chunks(RUN / 8).collect();
    let headers = map_tasks(runs, |run: &[Slot]| import_headers(&module.cx, &tables, run));
    module.add_globals(headers.into_iter().flatten().collect());
    for (id, body) in import_bodies(&module.cx, &tables, bodies) {
        module.set_body(id, Some(body));
    }
    if tables.has_too_many_scopes.load(Ordering::Relaxed) {
        return Err(LinkError::Conflict("the modules have more than 256 synchronization scopes in all".into()));
    }
    merge_named_metadata(&mut module.cx, &tables, &mut warnings)?;
    module.cx.settle();

    drop_unneeded(&mut module, &inputs, &resolution);
    // The other names are all taken by now, so it is a local one that gets a suffix.
    for id in module.cx.globals().to_vec() {
        let slot = &resolution.slots[id.index()];
        if slot.is_local {
            module.rename(id, slot.name);
        }
    }
    let origins = resolution.slots.iter().map(|slot| slot.chosen.input).collect();
    map_tasks(inputs, drop);
    Ok(Linked { module, origins, warnings })
}

/// Takes the first triple and the first data layout that are stated, the newest release, and all module-level assembly.
/// Gives warnings.
fn merge_targets(module: &mut Module, inputs: &[LinkInput]) -> Vec<String> {
    let mut warnings = Vec::new();
    let mut first_of = |what: &str, text_of: fn(&Context) -> &str| {
        let mut stating = inputs.iter().filter(|input| !text_of(&input.module.cx).is_empty());
        let first = stating.next()?;
        let kept = text_of(&first.module.cx);
        for input in stating.filter(|input| text_of(&input.module.cx) != kept) {
            let other = text_of(&input.module.cx);
            warnings.push(format!("{} has the {what} '{other}', but {} has '{kept}'", input.name, first.name));
        }
        Some(&first.module.cx)
    };
    if let Some(cx) = first_of("target triple", |cx| cx.triple.as_str()) {
        module.cx.triple = cx.triple.clone();
    }
    if let Some(cx) = first_of("data layout", |cx| cx.layout().as_str()) {
        module.cx.set_layout(cx.layout().clone());
    }
    for input in inputs {
        module.cx.inherit_release(&input.module.cx);
        input.module.inline_asm.pieces().for_each(|(properties, lines)| module.inline_asm.push(properties, lines));
    }
    warnings
}

/// A body on its way: the input that had it, and the function that gets it.
type MovingBody = (usize, GlobalId, Box<Body>);

fn take_bodies(inputs: &mut [LinkInput], resolution: &Resolution) -> Vec<MovingBody> {
    let mut bodies = Vec::new();
    for (index, slot) in resolution.slots.iter().enumerate() {
        let Origin { input, id } = slot.chosen;
        if slot.is_definition()
            && let Some(body) = inputs[input].module.set_body(id, None)
        {
            bodies.push((input, GlobalId::from_index(index), body));
        }
    }
    // So that a task's tables of what it has translated serve for long.
    bodies.sort_by_key(|&(input, ..)| input);
    bodies
}

fn import_nodes(cx: &Context, tables: &Tables<'_>) -> Vec<Node> {
    let mut runs = Vec::new();
    for (input, source) in tables.inputs.iter().enumerate() {
        let count = source.module.cx.node_count();
        runs.extend((0..count).step_by(RUN).map(|start| (input, start..count.min(start + RUN))));
    }
    let nodes = map_tasks(runs, |(input, run)| {
        let mut importer = Importer::new(cx, tables, input);
        run.map(|index| importer.node(Md::node_at(index))).collect::<Vec<_>>()
    });
    nodes.into_iter().flatten().collect()
}

fn import_headers(cx: &Context, tables: &Tables<'_>, slots: &[Slot]) -> Vec<Global> {
    let mut headers = Vec::with_capacity(slots.len());
    for run in slots.chunk_by(|left, right| left.chosen.input == right.chosen.input) {
        let mut importer = Importer::new(cx, tables, run[0].chosen.input);
        for slot in run {
            let mut global = importer.global(slot.chosen.id, slot.is_definition());
            slot.settle(&mut global);
            if !slot.appended.is_empty() {
                append(cx, tables, slot, &mut global);
            }
            headers.push(global);
        }
    }
    headers
}

/// Makes a variable with appending linkage the concatenation of all its parts.
fn append(cx: &Context, tables: &Tables<'_>, slot: &Slot, global: &mut Global) {
    let name = slot.name.map_or(&[][..], |name| cx.bytes(name));
    let mut entries = Vec::new();
    for &Origin { input, id } in &slot.appended {
        let from = &tables.inputs[input].module.cx;
        let is_dropped =
            |constant: Const| from.globals_in(constant).any(|id| !tables.resolution.keeps(Origin { input, id }));
        let is_local = |constant: Const| from.globals_in(constant).all(|id| from.global(id).linkage.is_local());
        let mut importer = Importer::new(cx, tables, input);
        let list = from.global(id).as_variable().and_then(|variable| variable.initializer);
        for entry in list.and_then(|list| from.elements(list)).unwrap_or_default() {
            let goes = match name {
                // A constructor runs only if the data that it is for stays.
                b"llvm.global_ctors" | b"llvm.global_dtors" => from.element(entry, 2).is_some_and(is_dropped),
                b"llvm.used" | b"llvm.compiler.used" => is_local(entry) && is_dropped(entry),
                _ => false,
            };
            if !goes {
                entries.push(importer.constant(entry));
            }
        }
    }
    let TypeKind::Array(element, _) = cx.type_kind(global.value_type) else { unreachable!("the input is verified") };
    global.value_type = cx.array_type(element, entries.len() as u64);
    if let GlobalKind::Variable(variable) = &mut global.kind {
        variable.initializer = Some(cx.aggregate(global.value_type, &entries));
    }
}

fn import_bodies(cx: &Context, tables: &Tables<'_>, mut bodies: Vec<MovingBody>) -> Vec<(GlobalId, Box<Body>)> {
    let lengths = batches(bodies.iter().map(|(.., body)| body.inst_slots()), 2 * RUN);
    let mut rest = &mut bodies[..];
    let tasks = lengths.into_iter().filter_map(|batch| rest.split_off_mut(..batch.len())).collect();
    map_tasks(tasks, |task: &mut [MovingBody]| {
        for run in task.chunk_by_mut(|left, right| left.0 == right.0) {
            let mut importer = Importer::new(cx, tables, run[0].0);
            for (_, id, body) in run {
                Editor::new(cx, *id, body).translate(&mut importer);
            }
        }
    });
    bodies.into_iter().map(|(_, id, body)| (id, body)).collect()
}

fn merge_named_metadata(cx: &mut Context, tables: &Tables<'_>, warnings: &mut Vec<String>) -> Result<(), LinkError> {
    const FLAGS: &str = "llvm.module.flags";
    let flags_name = cx.symbol(FLAGS);
    let mut flags = Vec::new();
    let mut seen = FxHashSet::default();
    for (index, input) in tables.inputs.iter().enumerate() {
        let mut own_flags = Vec::new();
        for (name, nodes) in &input.module.cx.named_metadata {
            let mut importer = Importer::new(cx, tables, index);
            let name = importer.symbol(*name);
            let mut nodes: Vec<Md> = nodes.iter().map(|&node| importer.md(node)).collect();
            if name == flags_name {
                own_flags = std::mem::take(&mut nodes);
            }
            nodes.retain(|&node| seen.insert((name, node)));
            cx.add_named_metadata(name, nodes);
        }
        flags.push((input.name.as_str(), own_flags));
    }
    let merged = flags::merge(cx, &flags, warnings)?;
    if !merged.is_empty() {
        cx.add_named_metadata(flags_name, merged);
    }
    Ok(())
}

fn drop_unneeded(module: &mut Module, inputs: &[LinkInput], resolution: &Resolution) {
    // What is only there in case of need is like a `linkonce` definition, for the time being.
    let mut offered = Vec::new();
    for (index, slot) in resolution.slots.iter().enumerate() {
        let id = GlobalId::from_index(index);
        let linkage = &mut module.cx.global_mut(id).linkage;
        if inputs[slot.chosen.input].role == LinkRole::OnlyNeeded && *linkage != Linkage::Appending {
            offered.push((id, std::mem::replace(linkage, Linkage::LinkOnce)));
        }
    }
    remove_unused(module, |_| true);
    for (id, linkage) in offered {
        module.cx.global_mut(id).linkage = linkage;
    }
}
