//! Older forms of metadata.

use crate::{Context, GlobalId, Md, MdKind, Module, NodeKind, Type, map_tasks};

const DEBUG_INFO_VERSION: u64 = 3;

pub(super) fn upgrade(module: &mut Module) {
    let cx = &module.cx;
    let nodes = || (0..cx.node_count()).filter_map(|index| cx.node(Md::node_at(index)));
    let is_current = cx.module_flag("Debug Info Version").and_then(|version| cx.md_int(version)?.to_u64())
        == Some(DEBUG_INFO_VERSION);
    // Debug information of an unknown version cannot be trusted.
    let has_debug_info = || {
        nodes().any(|node| node.kind != NodeKind::Tuple)
            || cx.named_metadata.iter().any(|&(name, _)| cx.bytes(name).starts_with(b"llvm.dbg."))
            || module.functions().any(|f| f.has_locations() || f.global().attachment(MdKind::DBG).is_some())
    };
    if !is_current && cx.node_count() > 0 && has_debug_info() {
        crate::strip_debug_info(module);
    }
    if module.cx.node_count() > 0 {
        access_tags(module);
    }
    module_flags(&mut module.cx);
}

/// Type-based alias tags once named a type alone. Now they give a base type, an access type and an offset.
fn access_tags(module: &mut Module) {
    /// How many functions are worth a task.
    const RUN: usize = 128;
    let is_older =
        |cx: &Context, tag: Md| !matches!(cx.md_fields(tag), [first, _, _, ..] if first.node_index().is_some());
    let has_older = |&id: &GlobalId| {
        module
            .body(id)
            .is_some_and(|body| body.any_attachment(|kind, tag| kind == MdKind::TBAA && is_older(&module.cx, tag)))
    };
    let search = |run: &[GlobalId]| run.iter().copied().filter(has_older).collect::<Vec<_>>();
    for id in map_tasks(module.cx.globals().chunks(RUN).collect(), search).concat() {
        let mut editor = module.edit(id).expect("it has instructions");
        let cx = editor.cx;
        for inst in editor.all_insts().collect::<Vec<_>>() {
            let Some(tag) = editor.attachment(inst, MdKind::TBAA).filter(|&tag| is_older(cx, tag)) else { continue };
            let zero = cx.zero(Type::I64).into();
            let upgraded = match *cx.md_fields(tag) {
                [] => tag,
                [name, parent, constant] => {
                    cx.tuple(&[cx.tuple(&[name, parent]), cx.tuple(&[name, parent]), zero, constant])
                }
                _ => cx.tuple(&[tag, tag, zero]),
            };
            editor.set_attachment(inst, MdKind::TBAA, upgraded);
        }
    }
}

/// Flags whose way of merging has changed, and Objective-C's.
fn module_flags(cx: &mut Context) {
    const ERROR: u64 = 1;
    const OVERRIDE: i64 = 4;
    const MAX: u64 = 7;
    const MIN: u64 = 8;
    let Some(position) = cx.named_metadata.iter().position(|&(name, _)| cx.bytes(name) == b"llvm.module.flags") else {
        return;
    };
    let int = |ty: Type, value: i64| Md::from(cx.int_of(ty, value));
    let upgraded = |flag: Md| {
        let [behaviour, key, value] = *cx.md_fields(flag) else { return None };
        let behaviour = match (cx.md_string(key)?, cx.md_int(behaviour)?.to_u64()?) {
            (b"PIC Level", ERROR | MAX) | (b"branch-target-enforcement", ERROR) => MIN,
            (name, ERROR) if name.starts_with(b"sign-return-address") => MIN,
            (b"PIE Level", ERROR) => MAX,
            (b"Objective-C Image Info Section", _) => {
                let section: Vec<u8> = cx.md_string(value)?.iter().copied().filter(|&byte| byte != b' ').collect();
                return Some(cx.tuple(&[behaviour, key, Md::string(cx.symbol(section))]));
            }
            (b"Objective-C Garbage Collection", _) => {
                let bits = cx.md_int(value).filter(|bits| bits.width() != 8)?.to_i64().filter(|bits| bits >> 8 == 0)?;
                return Some(cx.tuple(&[int(Type::I32, ERROR as i64), key, int(Type::I8, bits)]));
            }
            (b"amdgpu_code_object_version", _) => {
                return Some(cx.tuple(&[behaviour, Md::string(cx.symbol("amdhsa_code_object_version")), value]));
            }
            _ => return None,
        };
        Some(cx.tuple(&[int(Type::I32, behaviour as i64), key, value]))
    };
    let mut flags: Vec<Md> = cx.named_metadata[position].1.iter().map(|&flag| upgraded(flag).unwrap_or(flag)).collect();
    const CLASS_PROPERTIES: &str = "Objective-C Class Properties";
    if cx.module_flag("Objective-C Image Info Version").is_some() && cx.module_flag(CLASS_PROPERTIES).is_none() {
        flags.push(cx.tuple(&[int(Type::I32, OVERRIDE), Md::string(cx.symbol(CLASS_PROPERTIES)), int(Type::I32, 0)]));
    }
    cx.named_metadata[position].1 = flags;
}
