//! The way of one function from IR to bytes.

use sloyd_codegen::allocate::{Registers, allocate, check};
use sloyd_codegen::assemble::{Style, assemble};
use sloyd_codegen::compiled::CompiledFunction;
use sloyd_codegen::mir::RegSet;
use sloyd_codegen::{Encode, Options, Preparation, Statements, optimize};
use sloyd_ir::{Align, AttrKind, Editor};
use sloyd_legalize::legalize;

use crate::encode::{self, X86Branches};
use crate::features::Features;
use crate::legality::Processor;
use crate::registers::{ALL, R12, R13, RBP};
use crate::{abi, select};

const FUNCTION_ALIGN: Align = Align::from_log2(4);

pub fn compile(editor: &mut Editor<'_>, options: &Options) -> Result<Encode, String> {
    let function = editor.function();
    let features = Features::of(function, options)?;
    if features.contains(Features::AVX512) && abi::passes_zmm(function) {
        return Err("a 512-bit vector that is passed in an AVX-512 register".into());
    }
    let optimizes = options.level > 0 && !function.has_attr(AttrKind::OptNone);
    let is_small = function.has_attr(AttrKind::OptSize) || function.has_attr(AttrKind::MinSize);
    let usual_align = function.header().preferred_align.unwrap_or(if is_small { Align::ONE } else { FUNCTION_ALIGN });
    let align = function.global().align.map_or(usual_align, |align| align.max(usual_align));

    let mut preparation = Preparation::start(editor, optimizes)?;
    legalize(editor, &Processor { cx: editor.cx, features })?;
    preparation.finish(editor)?;

    let function = editor.function();
    let (mut machine, tables) = select::select(function, &preparation.analyses, features, options, optimizes)?;
    if optimizes {
        optimize(&mut machine);
    }

    let needs = &tables.needs;
    if needs.has_frame_pointer && needs.names_rbp {
        return Err("an `asm` that takes the frame pointer".into());
    }
    let usable = if needs.has_frame_pointer { ALL.without(RBP) } else { ALL };
    let registers = Registers {
        usable,
        saved: usable.intersection(needs.preserved),
        awkward: RegSet::of(&[R12, R13]),
        is_base_above: needs.is_base_above(&machine.slots),
    };
    let allocation = allocate(&machine, registers, optimizes);
    if options.checks_allocation || cfg!(debug_assertions) {
        check(&machine, registers, &allocation)
            .map_err(|fault| format!("it correctly: after register allocation, {fault}"))?;
    }

    let style = Style { optimizes, aligns_loops: optimizes && !is_small };
    Ok(Box::new(move |statements: &Statements| {
        let encoded = encode::encode(&machine, &allocation, &tables, statements, features, optimizes)?;
        let mut compiled = CompiledFunction {
            code: Vec::new(),
            align,
            relocations: Vec::new(),
            constants: tables.constants.clone(),
            jump_tables: Vec::new(),
            block_addresses: Vec::new(),
            paddings: Vec::new(),
            inline_assembly: Vec::new(),
            cfi: Vec::new(),
            exceptions: tables.exceptions.clone(),
            debug: Default::default(),
        };
        assemble::<_, X86Branches>(&machine, encoded, style, &mut compiled);
        Ok(compiled)
    }))
}
