//! The writer.
//!
//! Once the module's tables are numbered, nothing in a function's block depends on another's, and each starts at a
//! whole word. So runs of functions are written side by side, and their bytes go out one after the other.

mod blocks;
mod constants;
mod function;
mod globals;
mod instructions;
mod metadata;
mod numbering;
mod stream;
mod tables;

use std::io::{self, Write};

use globals::StringTable;
use numbering::Numbering;
use sloyd_ir::{Arch, GlobalId, Module, Triple, batches, map_tasks};
use stream::Stream;

use crate::codes::{MAGIC, MODULE_VERSION, WRAPPER_MAGIC, block, module, record};

/// How many instructions are worth a task.
const BATCH_INSTS: usize = 4096;

/// Writes a module as the bitcode of its release of LLVM. It may panic on a module that does not verify.
pub fn write(module: &Module, out: &mut (impl Write + ?Sized)) -> io::Result<()> {
    let (pieces, is_wrapped) = (pieces(module)?, needs_wrapper(&module.cx.triple));
    let length: usize = pieces.iter().map(Vec::len).sum();
    if is_wrapped {
        out.write_all(wrapper(&module.cx.triple, length).as_flattened())?;
    }
    pieces.iter().try_for_each(|piece| out.write_all(piece))?;
    let padding = if is_wrapped { (WRAPPER_BYTES + length).wrapping_neg() % 16 } else { 0 };
    out.write_all(&[0; 16][..padding])
}

fn pieces(module: &Module) -> io::Result<Vec<Vec<u8>>> {
    let defined: Vec<GlobalId> = module.functions().map(|function| function.id).collect();
    let sizes = module.functions().map(|function| function.inst_slots() + 8);
    let runs: Vec<_> = batches(sizes, BATCH_INSTS).into_iter().map(|run| &defined[run]).collect();
    let numbering = Numbering::new(module, &runs);
    tables::check_attributes(&module.cx, &numbering)?;

    // `None` stands for the module's tables, which are written beside the functions.
    let tasks = [None].into_iter().chain(runs.into_iter().map(Some)).collect();
    let (mut pieces, strings): (Vec<_>, Vec<_>) = map_tasks(tasks, |run| {
        let (mut stream, mut locals) = (Stream::inside(blocks::MODULE), Default::default());
        let strings = run.is_none().then(|| tables(&mut stream, module, &numbering));
        for function in run.into_iter().flatten().filter_map(|&id| module.function(id)) {
            function::write(&mut stream, module, &numbering, function, &mut locals);
        }
        (stream.into_bytes(), strings)
    })
    .into_iter()
    .unzip();

    let mut end = Stream::inside(blocks::MODULE);
    end.end();
    pieces.push(end.into_bytes());
    pieces.insert(0, start(module.cx.release(), pieces.iter().map(Vec::len).sum()));
    pieces.extend(strings.into_iter().flatten().map(|strings| string_table(module, &strings)));
    Ok(pieces)
}

/// All that comes before the contents of the module's block, which have this length.
fn start(release: u32, length: usize) -> Vec<u8> {
    let mut stream = Stream::outermost();
    stream.fixed(u32::from_le_bytes(MAGIC).into(), 32);
    stream.block(blocks::plain(block::IDENTIFICATION), |stream| {
        let producer = format!("LLVM{release}.1.0-sloyd-{}", env!("CARGO_PKG_VERSION"));
        stream.text(record::PRODUCER, &[], producer.as_bytes());
        stream.record(record::EPOCH, &[0]);
    });
    stream.enter(block::MODULE, length);
    stream.into_bytes()
}

/// All of the module's block but the functions. It ends with a block, and so at a whole word.
fn tables(stream: &mut Stream, module: &Module, numbering: &Numbering) -> StringTable {
    let cx = &module.cx;
    stream.record(module::VERSION, &[MODULE_VERSION]);
    stream.define_shared_abbreviations(&blocks::SHARED);
    tables::types(stream, cx, numbering);
    tables::attributes(stream, cx, numbering);
    let strings = globals::write(stream, module, numbering);
    let id = |constant| numbering.constant_id(cx, constant).expect("a constant's parts are numbered before it");
    constants::write(stream, module, numbering, &numbering.constants.items, id);
    tables::names(stream, cx, numbering);
    metadata::write(stream, cx, numbering);
    strings
}

fn string_table(module: &Module, table: &StringTable) -> Vec<u8> {
    let mut stream = Stream::outermost();
    stream.block(blocks::STRING_TABLE, |stream| {
        stream.define_own_abbreviations();
        stream.blob(record::STRING_TABLE, &[], table.strings.items.iter().map(|&name| module.cx.bytes(name)));
    });
    stream.into_bytes()
}

const WRAPPER_BYTES: usize = 20;

/// Apple's linker wants a header before the stream, and a multiple of 16 bytes in all.
fn needs_wrapper(triple: &Triple) -> bool {
    triple.is_darwin() || triple.as_str().ends_with("macho")
}

fn wrapper(triple: &Triple, length: usize) -> [[u8; 4]; 5] {
    // The processor types of Mach-O.
    const WIDE: u32 = 1 << 24;
    let processor = match (triple.arch(), triple.arch_name()) {
        (Arch::X86, _) => 7,
        (Arch::X86_64, _) => 7 | WIDE,
        (Arch::Arm, _) => 12,
        (Arch::PowerPc, name) => 18 | if name.contains("64") { WIDE } else { 0 },
        _ => u32::MAX,
    };
    [u32::from_le_bytes(WRAPPER_MAGIC), 0, WRAPPER_BYTES as u32, length as u32, processor].map(u32::to_le_bytes)
}
