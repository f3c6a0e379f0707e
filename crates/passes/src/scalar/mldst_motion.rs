//! `mldst-motion`: where both arms of a diamond store to one address, one store at the join does.
//!
//! ```text
//! if (c) *p = a; else *p = b;    =>    *p = c ? a : b;
//! ```

use sloyd_analysis::cfg::{conditional_branch, terminator_of, unconditional_successor};
use sloyd_analysis::{AliasAnalysis, Effects, MemoryLocation};
use sloyd_ir::{Block, Editor, Function, Inst, ModRef, Opcode, Position};
use sloyd_transform::{are_same_operation, erase_dead, merge_into_first};

use crate::options::{Made, check_options};
use crate::{Analyses, FunctionPass, Report, Settings};

/// How many instructions at the end of an arm are looked at.
const MAX_DISTANCE: usize = 24;

struct MergedLoadStoreMotion;

pub fn make<'a>(options: &[String], _: &'a Settings) -> Made<'a> {
    check_options(options, |option| option == "no-split-footer-bb")?;
    Ok(Box::new(MergedLoadStoreMotion))
}

impl FunctionPass for MergedLoadStoreMotion {
    fn run(&mut self, editor: &mut Editor<'_>, analyses: &mut Analyses, report: &mut Report) {
        let diamonds: Vec<([Block; 2], Block)> =
            editor.blocks().filter_map(|head| diamond(editor.function(), head)).collect();
        for (arms, join) in diamonds {
            while let Some(stores) = matching_stores(editor.function(), analyses, arms) {
                sink(editor, stores, join);
                report.count("mldst-motion", "stores merged", 1);
            }
        }
    }
}

/// The arms and the join.
fn diamond(function: Function<'_>, head: Block) -> Option<([Block; 2], Block)> {
    let (_, arms) = conditional_branch(&function, head)?;
    let join = unconditional_successor(&function, arms[0])?;
    let is_diamond = unconditional_successor(&function, arms[1]) == Some(join)
        && join != head
        && arms.iter().all(|&arm| function.single_predecessor(arm).is_some())
        && function.predecessors(join).nth(2).is_none();
    is_diamond.then_some((arms, join))
}

/// A store of each arm, to the same address, which may both move to the end.
fn matching_stores(function: Function<'_>, analyses: &Analyses, arms: [Block; 2]) -> Option<[Inst; 2]> {
    let backwards = |arm: Block| {
        std::iter::successors(Some(terminator_of(&function, arm)), move |&inst| function.previous(inst)).skip(1)
    };
    let stores = |arm: Block| {
        let is_store = move |&inst: &Inst| function[inst].opcode == Opcode::Store && function.is_simple_access(inst);
        backwards(arm).take(MAX_DISTANCE).filter(is_store)
    };
    let may_sink = |store: Inst| {
        let Some(location) = MemoryLocation::of(function, store) else { return false };
        let aliases = AliasAnalysis::new(function, analyses);
        let mut later = backwards(function.block_of(store)).take_while(|&inst| inst != store);
        later.all(|inst| function.always_continues(inst) && aliases.mod_ref(inst, &location) == ModRef::None)
    };
    for first in stores(arms[0]) {
        if let Some(second) = stores(arms[1]).find(|&second| have_one_address(function, [first, second]))
            && are_same_operation(function, first, second)
            && may_sink(first)
            && may_sink(second)
        {
            return Some([first, second]);
        }
    }
    None
}

/// The same value, or like `getelementptr`s of the same operands. Those then come from before the diamond.
fn have_one_address(function: Function<'_>, stores: [Inst; 2]) -> bool {
    let pointers = stores.map(|store| function.operand(store, 1));
    let [Some(a), Some(b)] = pointers.map(|pointer| function.as_op(pointer, Opcode::GetElementPtr)) else {
        return pointers[0] == pointers[1];
    };
    function[a].detail == function[b].detail && function.operands(a) == function.operands(b)
}

fn sink(editor: &mut Editor<'_>, stores: [Inst; 2], join: Block) {
    let [kept, gone] = stores;
    let incoming = stores.map(|store| (editor.operand(store, 0), editor.block_of(store)));
    let pointers = stores.map(|store| editor.operand(store, 1));
    let start = editor.first_insertion_point(join).expect("a branch leads there");
    merge_into_first(editor, &stores);
    editor.move_inst(kept, editor.previous(start).map_or(Position::Start(join), Position::After));
    if incoming[0].0 != incoming[1].0 {
        editor.build_at(Position::Start(join), editor.location(kept));
        let phi = editor.phi(editor.type_of(incoming[0].0), &incoming);
        editor.set_operand(kept, 0, phi);
    }
    if let [Some(a), Some(b)] = pointers.map(|pointer| pointer.as_inst())
        && a != b
    {
        let address = editor.duplicate(a, Position::Before(kept));
        merge_into_first(editor, &[address, b]);
        editor.set_operand(kept, 1, address);
    }
    editor.erase(gone);
    erase_dead(editor, pointers);
}
