//! The printer. Its output is that of LLVM 22, byte for byte.
//!
//! Functions are searched in parallel for what they refer to, those things are numbered serially in LLVM's order, and
//! then the text is formatted in parallel, in pieces that are written out as their turn comes.

mod attributes;
mod constants;
mod function;
mod globals;
mod in_order;
mod instructions;
mod metadata;
mod numbering;
mod parts;
mod types;
mod writer;

use std::io::{self, Write};
use std::ops::Range;

use in_order::InOrder;
use numbering::Numbering;
pub use parts::{FunctionPrinter, Numbers, Part};
use sloyd_ir::{
    Context, Function, GlobalId, GlobalKind, Inst, Module, Site, Type, Value, VerifyError, batches, share_jobs,
};
use writer::Writer;

use crate::BATCH_BYTES;

/// A part of the output that one thread formats.
enum Piece<'a> {
    Prelude,
    /// Globals of one kind, and whether they are the first of it.
    Globals(&'a [GlobalId], bool),
    Groups,
    Nodes(Range<usize>),
}

/// About how many bytes a global takes as text.
fn weight(module: &Module, id: GlobalId) -> usize {
    300 + module.body(id).map_or(0, |body| 50 * body.inst_slots())
}

/// The variables, aliases, ifuncs and functions.
fn by_kind(module: &Module) -> [Vec<GlobalId>; 4] {
    let mut by_kind: [Vec<GlobalId>; 4] = Default::default();
    for &id in module.cx.globals() {
        let section = match module.cx.global(id).kind {
            GlobalKind::Variable(_) => 0,
            GlobalKind::Alias(_) => 1,
            GlobalKind::IFunc(_) => 2,
            GlobalKind::Function(_) => 3,
        };
        by_kind[section].push(id);
    }
    by_kind
}

/// Writes a module as text.
pub fn print(module: &Module, out: &mut (impl Write + Send)) -> io::Result<()> {
    let by_kind = by_kind(module);
    let numbering = Numbering::new(module, &by_kind);
    let mut pieces = vec![Piece::Prelude];
    for ids in &by_kind {
        let runs = batches(ids.iter().map(|&id| weight(module, id)), BATCH_BYTES);
        pieces.extend(runs.into_iter().map(|run| Piece::Globals(&ids[run.clone()], run.start == 0)));
    }
    pieces.push(Piece::Groups);
    pieces.extend(batches(numbering.nodes.iter().map(|_| 80), BATCH_BYTES).into_iter().map(Piece::Nodes));

    let out = InOrder::new(out);
    share_jobs(pieces.len(), pieces.len() > 8, |jobs| {
        let mut writer = Writer::new(&module.cx, Some(module), &numbering);
        for index in jobs {
            writer.piece(module, &pieces[index], &by_kind);
            writer.out = out.put(index, std::mem::take(&mut writer.out));
        }
    });
    out.finish()
}

impl<'a> Writer<'a> {
    fn piece(&mut self, module: &'a Module, piece: &Piece<'_>, by_kind: &[Vec<GlobalId>; 4]) {
        match *piece {
            Piece::Prelude => self.prelude(module, by_kind),
            Piece::Globals(ids, first) => {
                for (index, &id) in ids.iter().enumerate() {
                    let is_function = self.cx.global(id).as_function().is_some();
                    self.text_if(is_function || first && index == 0, "\n");
                    if is_function { self.function(id, module.function(id)) } else { self.global(id) }
                }
            }
            Piece::Groups => self.attribute_groups().named_metadata(),
            Piece::Nodes(ref numbers) => {
                self.cx.prefetch_nodes(&self.numbering.nodes[numbers.clone()]);
                numbers.clone().for_each(|number| self.node_definition(number));
            }
        }
    }
}

/// A module as text. Names and strings are escaped, so only a module's identifier could be other than UTF-8.
pub fn print_to_string(module: &Module) -> String {
    let mut text = Vec::new();
    print(module, &mut text).expect("a vector takes all that is written");
    String::from_utf8_lossy(&text).into_owned()
}

/// Formats a part of a module. Only the module as a whole numbers metadata and attribute groups, so those show as `?`.
fn fragment<'a>(cx: &'a Context, function: Option<Function<'a>>, write: impl FnOnce(&mut Writer<'_>)) -> String {
    let numbering = Numbering::default();
    let mut writer = Writer::new(cx, None, &numbering);
    function.into_iter().for_each(|function| writer.enter(function));
    write(&mut writer);
    String::from_utf8_lossy(&writer.out).into_owned()
}

pub fn type_to_string(cx: &Context, ty: Type) -> String {
    fragment(cx, None, |writer| _ = writer.ty(ty))
}

/// A value as an operand, with its type: `i32 %x`.
pub fn value_to_string(function: Function<'_>, value: Value) -> String {
    fragment(function.cx, Some(function), |writer| _ = writer.typed(value))
}

/// An instruction, without indentation.
fn inst_to_string(function: Function<'_>, inst: Inst) -> String {
    fragment(function.cx, Some(function), |writer| writer.instruction(inst))
}

/// One function's definition, for messages and traces.
pub fn print_function(function: Function<'_>) -> String {
    fragment(function.cx, Some(function), |writer| writer.function(function.id, writer.current))
}

/// A broken rule, with the global and the instruction that break it. `function` is the one in which it is broken.
pub fn explain(cx: &Context, function: Option<Function<'_>>, error: &VerifyError) -> String {
    let place = error.site.global().map(|id| format!("in '@{}': ", String::from_utf8_lossy(cx.global_name(id))));
    let text = place.unwrap_or_default() + &error.message;
    match (error.site, function) {
        (Site::Inst(_, inst), Some(function)) => format!("{text}\n  {}", inst_to_string(function, inst)),
        _ => text,
    }
}
