//! A `memcpy` of a word is planned as a load and a store of an integer. These stand beside it only while the pass runs.
//!
//! The scalar loop keeps the `memcpy`, which copies poison byte by byte. The vector loop loads bytes, and freezes them.

use sloyd_ir::{Block, Editor, Function, Inst, Intrinsic, Type, Value};

/// The integer type that is as large as a plain copy of 1, 2, 4 or 8 bytes.
pub(super) fn copied_word(function: Function<'_>, inst: Inst) -> Option<Type> {
    let call =
        function.call(inst).filter(|call| matches!(call.intrinsic(), Some(Intrinsic::Memcpy | Intrinsic::Memmove)))?;
    let size = function.as_u64(call.args[2]).filter(|size| matches!(size, 1 | 2 | 4 | 8))?;
    let is_plain = function.as_u64(call.args[3]) == Some(0)
        && call.args[..2].iter().all(|&pointer| function.type_of(pointer) == Type::PTR);
    if is_plain { Some(Type::int(8 * size as u32)) } else { None }
}

/// Gives the stores, each of which uses its load.
pub(super) fn add_stand_ins(editor: &mut Editor<'_>, blocks: &[Block]) -> Vec<Inst> {
    let insts = blocks.iter().flat_map(|&block| editor.insts(block));
    let copies: Vec<(Inst, Type)> =
        insts.filter_map(|inst| Some((inst, copied_word(editor.function(), inst)?))).collect();
    let mut stores = Vec::new();
    for (copy, ty) in copies {
        let call = editor.function().call(copy).expect("a copy is a call");
        let [to, from] = [0, 1].map(|index| (call.args[index], call.stated_align(index)));
        editor.build_before(copy);
        let word: Value = editor.load(ty, from.0, from.1).into();
        stores.push(editor.store(word, to.0, to.1));
    }
    stores
}

/// Whether an access is one of these stores, or its load.
pub(super) fn is_stand_in(stores: &[Inst], function: Function<'_>, access: Inst) -> bool {
    stores.iter().any(|&store| store == access || function.operand(store, 0) == access)
}

pub(super) fn remove_stand_ins(editor: &mut Editor<'_>, stores: &[Inst]) {
    for &store in stores {
        let load = editor.operand(store, 0).as_inst().expect("it stores its load");
        editor.erase(store);
        editor.erase(load);
    }
}
