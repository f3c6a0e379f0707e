//! `argpromotion`: a function whose calls are all known, and which only loads a few fields through a pointer, is given
//! their values. The caller's variable may then need no memory.
//!
//! ```text
//! static int f(int *p) { return *p + 1; }  ... f(&x)    =>    static int f(int v) { return v + 1; }  ... f(x)
//! ```
//!
//! Each load must read what was there at the call, and must be safe to do there.

use std::collections::VecDeque;

use rustc_hash::FxHashMap;
use sloyd_analysis::{AliasAnalysis, Dereferenceability, Effects, MemoryLocation, MemorySsa, Pointers};
use sloyd_ir::{
    Align, Arg, Attr, AttrKind, AttrSet, Context, Editor, Flags, Function, GlobalId, Inst, MemoryEffects, MemoryKind,
    Module, Opcode, References, Type, Value,
};
use sloyd_transform::{Calls, NewSignature, Param, erase_dead, offset_pointer, private_calls};

use crate::{Analyses, Report, Settings};

/// More arguments than this for one would not stay in registers.
const MAX_FIELDS: usize = 2;
const MAX_USES: usize = 64;
/// A pointer that was loaded may be promoted in its turn, and in a recursion that need not end.
const MAX_ROUNDS: u8 = 3;

/// What is loaded at one offset.
struct Field {
    offset: u64,
    size: u64,
    ty: Type,
    /// What is known of its address at every call.
    align: Align,
    loads: Vec<Inst>,
}

pub fn run(module: &mut Module, _: &Settings, report: &mut Report) {
    let references = References::of_globals(module);
    let mut private: FxHashMap<GlobalId, (Calls, u8)> = FxHashMap::default();
    let mut pending = VecDeque::new();
    for function in module.functions() {
        if let Some(calls) = private_calls(module, &references, function) {
            private.insert(function.id, (calls, MAX_ROUNDS));
            pending.push_back(function.id);
        }
    }
    let mut is_pending = vec![true; module.cx.global_slots()];
    while let Some(id) = pending.pop_front() {
        is_pending[id.index()] = false;
        let Some((calls, rounds_left @ 1..)) = private.get_mut(&id) else { continue };
        let promoted = promotable(module, module.function(id).expect("a definition"), calls);
        if promoted.is_empty() {
            continue;
        }
        *rounds_left -= 1;
        report.count("argpromotion", "parameters promoted", promoted.len());
        promote(module, id, calls, &promoted);
        // A caller may now only load through a pointer that it used to pass on.
        for changed in calls.iter().map(|&(caller, _)| caller).chain([id]) {
            if !std::mem::replace(&mut is_pending[changed.index()], true) {
                pending.push_back(changed);
            }
        }
    }
}

fn promotable(module: &Module, function: Function<'_>, calls: &Calls) -> Vec<(Arg, Vec<Field>)> {
    let cx = function.cx;
    // An `sret` parameter must stay among the first two.
    let result = function.header().attrs.params().iter().position(|&set| cx.has_attr(set, AttrKind::StructRet));
    let pointers = function.args().filter(|&arg| function.type_of(arg).is_ptr() && Some(arg.index()) > result);
    let mut found: Vec<(Arg, Vec<Field>)> = pointers.filter_map(|arg| Some((arg, fields(function, arg)?))).collect();
    if found.is_empty() || calls.is_empty() || function.has_attr(AttrKind::MinSize) || function.has_second_returns() {
        return Vec::new();
    }
    // Other features may mean other registers for floats.
    let features = |function: Function<'_>| cx.string_attr(function.header().attrs.function, "target-features");
    let callers = || calls.iter().map(|&(caller, call)| (module.function(caller).expect("it has the call"), call));
    if callers().any(|(caller, _)| features(caller) != features(function)) {
        return Vec::new();
    }
    let mut analyses = Analyses::default();
    analyses.refresh(function.body);
    let memory = MemorySsa::new(function, analyses.dominators(&function));
    let aliases = AliasAnalysis::new(function, &analyses);
    let at_entry = memory.at_start(function.entry()).expect("the entry is reachable");
    let reads_original = |&load: &Inst| {
        let location = MemoryLocation::of(function, load).expect("a load");
        memory.at_start(function.block_of(load)).is_some()
            && memory.is_unclobbered(aliases, at_entry, memory.before(function.body, load), &location)
    };
    let first_doubt = function.insts(function.entry()).find(|&inst| !function.always_continues(inst));
    let always_runs = |&&load: &&Inst| {
        function.block_of(load) == function.entry()
            && first_doubt.is_none_or(|doubt| function.comes_before(load, doubt))
    };
    found.retain_mut(|(arg, fields)| {
        let attrs = function.header().attrs.param(arg.index());
        let is_copy = cx.has_attr(attrs, AttrKind::ByVal);
        fields.iter_mut().all(|field| {
            let end = field.offset + field.size;
            let is_passed_whole = |(caller, call): (Function<'_>, Inst)| {
                caller.is_dereferenceable(caller.operand(call, arg.index()), end, Align::ONE)
            };
            if let Some(&load) = field.loads.iter().find(always_runs).filter(|_load| !is_copy) {
                field.align = function.access(load).expect("a load").align;
            } else if function.dereferenceable((*arg).into()).certain_bytes() >= end {
                field.align = cx.align_attr(attrs).unwrap_or(Align::ONE).at_offset(field.offset);
            } else if !callers().all(is_passed_whole) {
                return false;
            }
            field.loads.iter().all(reads_original)
        })
    });
    found
}

/// The fields in order, if a parameter is only used to load a few scalars that do not overlap.
fn fields(function: Function<'_>, arg: Arg) -> Option<Vec<Field>> {
    let mut fields: Vec<Field> = Vec::new();
    let mut pending: smallvec::SmallVec<[(Value, i64); 4]> = smallvec::smallvec![(arg.into(), 0)];
    let mut uses_left = MAX_USES;
    while let Some((pointer, offset)) = pending.pop() {
        for user in function.users(pointer) {
            uses_left = uses_left.checked_sub(1)?;
            let ty = function[user].ty;
            if let Some(gep) = function.as_gep(user.into()).filter(|gep| gep.base == pointer && ty.is_ptr()) {
                pending.push((user.into(), offset.checked_add(function.constant_offset(&gep)?)?));
                continue;
            }
            let is_scalar = ty.is_ptr()
                || ty.int_width().is_some_and(|width| width <= 64)
                || ty == Type::FLOAT
                || ty == Type::DOUBLE;
            if function[user].opcode != Opcode::Load || !function.is_simple_access(user) || !is_scalar {
                return None;
            }
            let offset = u64::try_from(offset).ok()?;
            let size = function.cx.store_size(ty)?.fixed()?;
            match fields.iter_mut().find(|field| field.offset < offset + size && offset < field.offset + field.size) {
                Some(field) if field.offset == offset && field.ty == ty => field.loads.push(user),
                None => fields.push(Field { offset, size, ty, align: Align::ONE, loads: vec![user] }),
                Some(_) => return None,
            }
        }
    }
    fields.sort_by_key(|field| field.offset);
    (1..=MAX_FIELDS).contains(&fields.len()).then_some(fields)
}

fn promote(module: &mut Module, id: GlobalId, calls: &Calls, promoted: &[(Arg, Vec<Field>)]) {
    let all_fields = || promoted.iter().flat_map(|(arg, fields)| fields.iter().map(move |field| (*arg, field)));
    let mut params = Vec::new();
    for arg in module.body(id).expect("a definition").args() {
        match promoted.iter().find(|(own, _)| *own == arg) {
            Some((_, fields)) => params.extend(fields.iter().map(|field| Param::New(field.ty))),
            None => params.push(Param::Kept(arg)),
        }
    }
    let passes_pointer = all_fields().any(|(_, field)| field.ty.is_ptr());
    let pass = |editor: &mut Editor<'_>, call: Inst| {
        let cx = editor.cx;
        if passes_pointer {
            editor.update_call(call, |info| info.attrs.function = with_new_pointer(cx, info.attrs.function));
        }
        let load = |(arg, field): (Arg, &Field)| {
            let address =
                offset_pointer(editor, editor.operand(call, arg.index()), field.offset as i64, Flags::empty());
            let align = field.align.max(editor.function().known_align(address));
            editor.load(field.ty, address, align).into()
        };
        all_fields().map(load).collect()
    };
    let receive = |editor: &mut Editor<'_>, values: &[Value]| {
        for ((arg, field), &value) in all_fields().zip(values) {
            if editor.is_named(arg) {
                editor.set_name_after(value, arg, &format!(".{}.val", field.offset));
            }
            for &load in &field.loads {
                editor.replace_uses(load, value);
                erase_dead(editor, [Value::from(load)]);
            }
        }
    };
    NewSignature { params, drops_result: false }.apply(module, id, calls, pass, receive);
    if passes_pointer {
        let attrs = with_new_pointer(&module.cx, module.function(id).expect("a definition").header().attrs.function);
        module.cx.global_mut(id).as_function_mut().expect("a function").attrs.function = attrs;
    }
}

/// What was done through a loaded pointer is now done to the memory of an argument.
fn with_new_pointer(cx: &Context, attrs: AttrSet) -> AttrSet {
    let stated = cx.memory_attr(attrs);
    let effects = stated | MemoryEffects::only(MemoryKind::Arguments, stated.anywhere());
    if effects == stated { attrs } else { cx.with_attr(attrs, Attr::memory(effects)) }
}
