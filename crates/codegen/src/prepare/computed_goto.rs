//! One `indirectbr` in the place of many.
//!
//! A `blockaddress` can name only one place, so only one edge into its block can have code of its own.

use rustc_hash::FxHashMap;
use sloyd_ir::{Block, Detail, DomTree, Editor, Flags, Inst, Md, Opcode, Position, Type, Value};
use sloyd_transform::remove_unreachable;

use super::demote::demote;
use super::rewire::Rewiring;

pub fn merge_all(editor: &mut Editor<'_>) -> Result<(), String> {
    let is_source =
        |&block: &Block| editor.terminator(block).is_some_and(|last| editor[last].opcode == Opcode::IndirectBr);
    let mut sources: Vec<Block> = editor.blocks().filter(is_source).collect();
    if sources.len() > 1 {
        remove_unreachable(editor);
        sources.retain(|&block| !editor.is_block_erased(block));
    }
    if sources.len() > 1 { merge(editor, &sources) } else { Ok(()) }
}

fn merge(editor: &mut Editor<'_>, sources: &[Block]) -> Result<(), String> {
    let hub = editor.add_block();
    let mut operands = Vec::new();
    let mut addresses = Vec::new();
    // For each phi of a target, what it took from each source.
    let mut phis: Vec<(Inst, FxHashMap<Block, Value>)> = Vec::new();
    let mut first_phis: FxHashMap<Block, usize> = FxHashMap::default();
    for &source in sources {
        let branch = editor.terminator(source).expect("a block has a terminator");
        addresses.push((editor.operand(branch, 0), source));
        let targets: Vec<Block> = editor.successors(source).collect();
        let mut rewiring = Rewiring::start(editor, source);
        for target in targets {
            let first = *first_phis.entry(target).or_insert_with(|| {
                let first = phis.len();
                operands.push(Value::from(target));
                phis.extend(rewiring.entries(target).iter().map(|&(phi, _)| (phi, FxHashMap::default())));
                first
            });
            for ((_, taken), &(_, value)) in phis[first..].iter_mut().zip(rewiring.entries(target)) {
                taken.insert(source, value);
            }
        }
        rewiring.end(editor, source, Opcode::Br, &[hub.into()], &[]);
    }
    editor.build_at(Position::End(hub), Md::NULL);
    // Many targets take the same values, and then share a phi.
    let mut made: FxHashMap<Vec<(Value, Block)>, Inst> = FxHashMap::default();
    for (phi, taken) in phis {
        let ty = editor[phi].ty;
        let poison = editor.cx.poison(ty).into();
        let incoming = sources.iter().map(|source| (taken.get(source).copied().unwrap_or(poison), *source)).collect();
        let merged = *made.entry(incoming).or_insert_with_key(|incoming| editor.phi(ty, incoming));
        editor.push_incoming(phi, merged, hub);
    }
    let address = editor.phi(editor.type_of(addresses[0].0), &addresses);
    operands.insert(0, address.into());
    editor.emit(Opcode::IndirectBr, Type::VOID, &operands, Flags::empty(), Detail::None);

    // Where the sources had different targets there are new paths, which the program never takes.
    let dominators = DomTree::new(editor);
    let is_stranded = |&inst: &Inst| editor.uses(inst).any(|used| !dominators.dominates_use(editor, inst.into(), used));
    let stranded: Vec<Inst> = editor.all_insts().filter(is_stranded).collect();
    stranded.into_iter().try_for_each(|inst| demote(editor, inst.into()))
}
