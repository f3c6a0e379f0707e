//! The headers of variables, functions, aliases and ifuncs.

use rustc_hash::FxHashSet;

use super::{Checked, attachments, attributes, require};
use crate::{
    Attr, AttrKind, AttrPlaces, Const, Context, DllStorage, FunctionHeader, Global, GlobalId, GlobalKind, Linkage,
    MdKind, Type, TypeKind, UnnamedAddr, Variable, Visibility,
};

/// The aliases that are known to lead to definitions.
pub(super) type SoundAliases = FxHashSet<GlobalId>;

pub(super) fn check(cx: &Context, id: GlobalId, sound: &mut SoundAliases) -> Checked {
    let global = cx.global(id);
    let (linkage, is_declaration) = (global.linkage, global.is_declaration());
    let is_external = matches!(linkage, Linkage::External | Linkage::ExternWeak);
    require!(!is_declaration || is_external, "a declaration must have external or extern_weak linkage");
    require!(is_declaration || linkage != Linkage::ExternWeak, "only a declaration can have extern_weak linkage");
    require!(global.value_type != crate::Type::VOID, "a global cannot be of type void");
    require!(linkage != Linkage::Common || global.as_variable().is_some(), "only a variable can have common linkage");
    require!(
        linkage != Linkage::Appending || global.value_type.is_array() && global.as_variable().is_some(),
        "only an array can have appending linkage"
    );
    require!(
        global.comdat.is_none() || !is_declaration && linkage != Linkage::AvailableExternally,
        "a declaration cannot be in a comdat"
    );
    if let Some(comdat) = global.comdat.filter(|_| cx.triple.is_windows()) {
        require!(
            linkage != Linkage::Private || global.name != Some(comdat.name),
            "the global that names a comdat cannot be private"
        );
    }
    match global.dll_storage {
        Some(DllStorage::Export) => {
            require!(global.visibility != Visibility::Hidden, "a dllexport global cannot be hidden")
        }
        Some(DllStorage::Import) => {
            require!(
                global.visibility == Visibility::Default && !global.dso_local,
                "a dllimport global cannot be local to this unit"
            );
            require!(
                is_declaration || linkage == Linkage::AvailableExternally,
                "a dllimport global must be a declaration"
            );
        }
        None => {}
    }
    if let Some(node) = global.attachment(MdKind::ASSOCIATED) {
        let is_other = |other: Const| cx.const_type(other).is_ptr() && cx.as_global(other) != Some(id);
        require!(
            matches!(cx.md_fields(node), [only] if only.as_const().is_some_and(is_other)),
            "'!associated' must hold the address of one other global"
        );
    }
    if let Some(node) = global.attachment(MdKind::ABSOLUTE_SYMBOL) {
        let (bounds, width) = (cx.md_fields(node), cx.layout().pointer(global.address_space).bits);
        let is_full =
            matches!(*bounds, [low, high] if low == high && cx.md_int(low).is_some_and(|low| low.is_all_ones()));
        require!(
            is_full || attachments::are_ranges(cx, bounds, width),
            "'!absolute_symbol' must hold ranges of addresses"
        );
    }
    match &global.kind {
        GlobalKind::Variable(data) => variable(cx, id, global, data),
        GlobalKind::Function(header) => function(cx, id, global, header),
        &GlobalKind::Alias(target) | &GlobalKind::IFunc(target) => {
            let is_alias = matches!(global.kind, GlobalKind::Alias(_));
            require!(is_alias || linkage != Linkage::AvailableExternally, "an ifunc cannot have '{linkage}' linkage");
            indirection(cx, id, target, is_alias, sound)
        }
    }
}

fn variable(cx: &Context, id: GlobalId, global: &Global, variable: &Variable) -> Checked {
    let ty = global.value_type;
    require!(cx.alloc_size(ty).is_none_or(|size| !size.scalable), "a variable cannot hold scalable vectors");
    for kind in cx.attrs(variable.attrs).iter().filter_map(Attr::kind).filter(|&kind| kind != AttrKind::Align) {
        require!(kind.places().contains(AttrPlaces::FUNCTION), "the attribute '{kind}' does not apply to variables");
    }
    let Some(initializer) = variable.initializer else { return Ok(()) };
    require!(
        cx.const_type(initializer) == ty && cx.is_sized(ty),
        "the initializer must have the variable's type, of known size"
    );
    if global.linkage == Linkage::Common {
        require!(
            cx.is_zero(initializer) && !variable.constant && global.comdat.is_none(),
            "a common variable must be zero, writable and in no comdat"
        );
    }
    let element = if let TypeKind::Array(element, _) = cx.type_kind(ty) { Some(element) } else { None };
    let is_valid = match cx.global_name(id) {
        b"llvm.used" | b"llvm.compiler.used" => {
            let is_named = |&member: &Const| base_global(cx, member).is_some_and(|id| cx.global(id).name.is_some());
            let members = cx.const_operands(initializer);
            element.is_some_and(Type::is_ptr)
                && cx.element_count(ty) == Some(members.len() as u64)
                && members.iter().all(is_named)
        }
        b"llvm.global_ctors" | b"llvm.global_dtors" => {
            let fields = element.and_then(|entry| cx.as_struct(entry)).map(|entry| &entry.fields[..]);
            matches!(fields, Some(&[Type::I32, function, data]) if function.is_ptr() && data.is_ptr())
        }
        _ => return Ok(()),
    };
    require!(
        is_valid && global.linkage == Linkage::Appending,
        "this special variable must be an appending array of the entries that LLVM defines"
    );
    Ok(())
}

/// The global under any casts and offsets.
fn base_global(cx: &Context, constant: Const) -> Option<GlobalId> {
    std::iter::successors(Some(constant), |&outer| Some(cx.as_expr(outer)?.operands[0]))
        .last()
        .and_then(|base| cx.as_global(base))
}

fn function(cx: &Context, id: GlobalId, global: &Global, header: &FunctionHeader) -> Checked {
    const X86_INTERRUPT: u16 = 83;
    let (signature, attrs) = (cx.signature(global.value_type), &header.attrs);
    let has = |set, kind| cx.has_attr(set, kind);
    attributes::check_list(cx, attrs, signature)?;
    require!(!has(attrs.function, AttrKind::Builtin), "'builtin' applies only to calls");
    require!(
        !has(attrs.function, AttrKind::JumpTable) || global.unnamed_addr == Some(UnnamedAddr::Global),
        "'jumptable' needs 'unnamed_addr'"
    );
    require!(
        signature.result == Type::VOID || !attrs.params().iter().any(|&set| has(set, AttrKind::StructRet)),
        "a function with 'sret' must return void"
    );
    require!(
        !signature.variadic || !matches!(header.convention.0, 8 | 9 | 71 | 72 | 76 | 77 | 87..=91),
        "this calling convention has no variable arguments"
    );
    require!(
        !matches!(header.convention.0, 76 | 91 | 104 | 105) || signature.result == Type::VOID,
        "a kernel must return void"
    );
    require!(
        header.convention.0 != X86_INTERRUPT || signature.params.is_empty() || has(attrs.param(0), AttrKind::ByVal),
        "an interrupt's first parameter must be 'byval'"
    );
    if cx.global_name(id).starts_with(b"llvm.") {
        require!(!header.defined, "an intrinsic cannot be defined");
    } else {
        let is_special = |ty: &Type| [Type::TOKEN, Type::METADATA, Type::X86_AMX].contains(ty);
        require!(
            !signature.params.iter().chain([&signature.result]).any(is_special),
            "only intrinsics take or give tokens, metadata or tiles"
        );
        require!(
            !attrs.params().iter().any(|&set| has(set, AttrKind::ImmArg) || has(set, AttrKind::ElementType)),
            "'immarg' and 'elementtype' apply only to intrinsics"
        );
    }
    require!(
        header.defined || header.personality.is_none() && global.attachment(MdKind::PROF).is_none(),
        "a declaration has no personality or profile"
    );
    if let Some(profile) = global.attachment(MdKind::PROF) {
        let is_valid = match *cx.md_fields(profile) {
            [kind, count, ..] => match cx.md_string(kind) {
                Some(b"function_entry_count" | b"synthetic_function_entry_count") => count.as_const().is_some(),
                kind => kind == Some(b"unknown"),
            },
            _ => false,
        };
        require!(is_valid, "a function's '!prof' must give how often it is entered");
    }
    for kind in [MdKind::PROF, MdKind::KCFI_TYPE] {
        require!(
            global.attachments.iter().filter(|(known, _)| *known == kind).count() <= 1,
            "a function has at most one '!prof' and one '!kcfi_type'"
        );
    }
    Ok(())
}

/// Follows an alias or an ifunc through other aliases to definitions.
fn indirection(cx: &Context, id: GlobalId, target: Const, is_alias: bool, sound: &mut SoundAliases) -> Checked {
    require!(
        cx.as_global(target).is_some() || cx.as_expr(target).is_some(),
        "the target must be a global or an expression"
    );
    let is_available_externally = |global: &Global| global.linkage == Linkage::AvailableExternally;
    // Each open alias comes with the height of the stack at which all that it leads to has been checked.
    let (mut stack, mut open, mut seen) = (vec![target], vec![(id, 0)], FxHashSet::from_iter([id]));
    loop {
        while let Some((finished, _)) = open.pop_if(|(_, height)| *height == stack.len()) {
            sound.insert(finished);
        }
        let Some(constant) = stack.pop() else { return Ok(()) };
        let Some(reached) = cx.as_global(constant) else {
            let is_cast = cx.as_expr(constant).is_some_and(|expr| expr.opcode == crate::Opcode::AddrSpaceCast);
            require!(is_alias || is_cast, "an ifunc's resolver must be a function that returns a pointer");
            stack.extend(cx.const_operands(constant));
            continue;
        };
        require!(reached != id, "aliases cannot form a cycle");
        let global = cx.global(reached);
        require!(
            !global.is_declaration() && is_available_externally(global) == is_available_externally(cx.global(id)),
            "the target must be a definition"
        );
        match global.kind {
            GlobalKind::Alias(next) => {
                require!(!global.linkage.is_interposable(), "the target cannot be an interposable alias");
                let is_sound = sound.contains(&reached);
                require!(is_sound || seen.insert(reached), "aliases cannot form a cycle");
                // An ifunc asks more of the end of the chain than an alias does.
                if !is_sound || !is_alias {
                    open.push((reached, stack.len()));
                    stack.push(next);
                }
            }
            GlobalKind::Function(_) if cx.signature(global.value_type).result.is_ptr() => {}
            _ => require!(is_alias, "an ifunc's resolver must be a function that returns a pointer"),
        }
    }
}
