//! `sext(a) + sext(b)`, which splitting leaves behind, is `sext(a + b)` where that sum is already known not to wrap.

use rustc_hash::FxHashMap;
use sloyd_analysis::{Analyses, Facts, Inspect};
use sloyd_ir::{Editor, Flags, Inst, Opcode, Value};
use sloyd_transform::erase_dead;

pub fn extensions(editor: &mut Editor<'_>, analyses: &Analyses) {
    let dominators = analyses.dominators(editor);
    let mut sums: FxHashMap<(Opcode, [Value; 2]), Vec<Inst>> = FxHashMap::default();
    for inst in dominators.subtree(editor.entry()).iter().flat_map(|&block| editor.insts(block)).collect::<Vec<_>>() {
        let function = editor.function();
        let opcode = editor[inst].opcode;
        let (Opcode::Add | Opcode::Sub, &[a, b]) = (opcode, function.operands(inst)) else { continue };
        let earlier =
            function.operands_of(a, Opcode::SExt).zip(function.operands_of(b, Opcode::SExt)).and_then(|([a], [b])| {
                // The walk never returns to a subtree that it has left.
                let candidates = sums.get_mut(&(opcode, [a, b]))?;
                while candidates
                    .pop_if(|sum| {
                        function.is_erased(*sum) || !dominators.value_dominates(&function, (*sum).into(), inst)
                    })
                    .is_some()
                {}
                candidates.last().copied()
            });
        if let Some(sum) = earlier {
            editor.build_before(inst);
            let extended = editor.cast(Opcode::SExt, sum, editor[inst].ty);
            editor.take_name(extended, inst);
            editor.replace(inst, extended);
            erase_dead(editor, [a, b]);
        } else if function[inst].flags.contains(Flags::NSW)
            && Facts::new(function, analyses).is_undefined_if_poison(inst)
        {
            let orders = [[a, b], [b, a]];
            for &order in orders[..if opcode == Opcode::Add { 2 } else { 1 }].iter() {
                sums.entry((opcode, order)).or_default().push(inst);
            }
        }
    }
}
