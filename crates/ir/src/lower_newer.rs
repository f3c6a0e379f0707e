//! Lowers the forms of LLVM 23 that the passes and the code generator do not know to those of LLVM 22.
//!
//! - A conversion from an integer loses its fast-math flags, which only permit and never require.
//! - A byte type becomes the integer of its width, in place. Sloyd's integers carry a pointer's provenance as bytes do,
//!   but an integer is poison as a whole where one bit of a byte is. So whatever puts a wide byte together, a load or a
//!   cast, first freezes the parts.

use std::sync::atomic::Ordering;

use rustc_hash::FxHashMap;

use crate::{
    Attr, AttrList, AttrSet, CallInfo, Const, ConstExpr, ConstKind, Context, Detail, Editor, Flags, GlobalKind,
    InlineAsm, Inst, Lanes, Md, MdKind, Module, Opcode, Position, Symbol, TargetType, Translator, Type, TypeKind,
    Value,
};

/// The module must verify. Afterwards it does nothing that it could not do before.
pub fn lower_newer_forms(module: &mut Module) {
    if !module.cx.is_llvm_23() {
        return;
    }
    for mut editor in module.edit_all() {
        let function = editor.function();
        let has_newer_flags = |&inst: &Inst| {
            matches!(function[inst].opcode, Opcode::SiToFp | Opcode::UiToFp)
                && function[inst].flags.intersects(Flags::FAST)
        };
        for inst in function.all_insts().filter(has_newer_flags).collect::<Vec<_>>() {
            editor.set_flags(inst, editor[inst].flags - Flags::FAST);
        }
    }
    if module.cx.has_byte_types() {
        lower_byte_types(module);
        module.cx.has_byte_types.store(false, Ordering::Relaxed);
    }
}

fn lower_byte_types(module: &mut Module) {
    for mut editor in module.edit_all() {
        lower_function(&mut editor);
    }
    for id in module.cx.globals().to_vec() {
        let mut lowering = Lowering::new(&module.cx);
        let mut global = module.cx.global(id).clone();
        global.value_type = lowering.ty(global.value_type);
        let constants = match &mut global.kind {
            GlobalKind::Variable(variable) => vec![variable.initializer.as_mut()],
            GlobalKind::Alias(target) | GlobalKind::IFunc(target) => vec![Some(target)],
            GlobalKind::Function(header) => {
                header.attrs = lowering.attr_list(&header.attrs);
                vec![header.prefix.as_mut(), header.prologue.as_mut(), header.personality.as_mut()]
            }
        };
        for constant in constants.into_iter().flatten() {
            *constant = lowering.constant(*constant);
        }
        *module.cx.global_mut(id) = global;
    }
    module.cx.map_metadata_constants(|cx, constant| Lowering::new(cx).constant(constant).into());
    // Identified structs keep their handles, so they change last.
    for ty in module.cx.identified_structs().collect::<Vec<_>>() {
        let structure = module.cx.as_struct(ty).expect("a struct");
        let mut lowering = Lowering::new(&module.cx);
        let fields: Vec<Type> = structure.fields.iter().map(|&field| lowering.ty(field)).collect();
        if fields[..] != structure.fields[..] {
            module.cx.set_struct_fields(ty, &fields, structure.packed);
        }
    }
    // The names of overloaded intrinsics spell their types.
    crate::upgrade(module);
}

fn lower_function(editor: &mut Editor<'_>) {
    let cx = editor.cx;
    let holds_bytes = |ty: Type| cx.scalar_type(ty).is_byte();
    // Listed first, since the translation forgets which integers were bytes.
    let (mut loads, mut casts) = (Vec::new(), Vec::new());
    for inst in editor.function().all_insts() {
        let ty = editor[inst].ty;
        if editor[inst].opcode == Opcode::Load && has_wide_bytes(cx, ty) {
            loads.push(inst);
        } else if editor[inst].opcode == Opcode::BitCast {
            let from = editor.type_of(editor.operand(inst, 0));
            if from != ty && (holds_bytes(from) || holds_bytes(ty)) {
                let regroups_lanes = holds_bytes(ty) && cx.lanes(from).is_some() && cx.lanes(from) != cx.lanes(ty);
                casts.push((inst, regroups_lanes));
            }
        }
    }
    editor.translate(&mut Lowering::new(cx));
    for load in loads {
        freeze_loaded_bytes(editor, load);
    }
    for (cast, regroups_lanes) in casts {
        spell_out_cast(editor, cast, regroups_lanes);
    }
}

/// Whether a value of this type has a byte type inside that spans several bytes of memory.
fn has_wide_bytes(cx: &Context, ty: Type) -> bool {
    let mut is_found = ty.byte_width().is_some_and(|width| width > 8);
    cx.for_each_subtype(ty, |inner| is_found |= has_wide_bytes(cx, inner));
    is_found
}

fn freeze_loaded_bytes(editor: &mut Editor<'_>, load: Inst) {
    let (cx, ty, detail) = (editor.cx, editor[load].ty, editor[load].detail);
    let (pointer, flags) = (editor.operand(load, 0), editor[load].flags);
    let bits = cx.primitive_bits(ty).filter(|&(bits, _)| bits % 8 == 0 && editor.is_simple_access(load));
    // No pass looks through a volatile load, so none sees the poison in it.
    let (loaded, flags) = match bits {
        Some((bits, scalable)) => (cx.vector_type(Type::I8, Lanes { count: (bits / 8) as u32, scalable }), flags),
        None => (ty, flags | Flags::VOLATILE),
    };
    let parts = emit(editor, load, Opcode::Load, loaded, pointer, flags, detail);
    let frozen = emit(editor, load, Opcode::Freeze, loaded, parts, Flags::empty(), Detail::None);
    let whole = cast(editor, load, Opcode::BitCast, frozen, ty);
    editor.replace(load, whole);
}

/// Rewrites what was a bit cast to or from a byte type into casts that are right for integers.
fn spell_out_cast(editor: &mut Editor<'_>, inst: Inst, must_freeze: bool) {
    let (cx, mut value) = (editor.cx, editor.operand(inst, 0));
    let (from, to) = (editor.type_of(value), editor[inst].ty);
    if must_freeze {
        value = emit(editor, inst, Opcode::Freeze, from, value, Flags::empty(), Detail::None);
    }
    for (opcode, ty) in steps_of_cast(cx, from, to) {
        value = cast(editor, inst, opcode, value, ty);
    }
    editor.replace(inst, value);
}

/// The casts that stand for a bit cast between types of which one was a byte type, and the other may hold pointers.
fn steps_of_cast(cx: &Context, from: Type, to: Type) -> Vec<(Opcode, Type)> {
    let bytes = if cx.scalar_type(from).is_ptr() { to } else { from };
    let as_ints = |pointers: Type| {
        let lanes = cx.lanes(pointers).map_or(1, |lanes| lanes.count);
        let bits = cx.primitive_bits(bytes).map_or(0, |(bits, _)| bits) / u64::from(lanes);
        cx.with_scalar(pointers, Type::int(bits as u32))
    };
    if cx.scalar_type(from).is_ptr() {
        vec![(Opcode::PtrToInt, as_ints(from)), (Opcode::BitCast, to)]
    } else if cx.scalar_type(to).is_ptr() {
        vec![(Opcode::BitCast, as_ints(to)), (Opcode::IntToPtr, to)]
    } else {
        vec![(Opcode::BitCast, to)]
    }
}

fn cast(editor: &mut Editor<'_>, before: Inst, opcode: Opcode, value: Value, to: Type) -> Value {
    if editor.type_of(value) == to {
        return value;
    }
    emit(editor, before, opcode, to, value, Flags::empty(), Detail::None)
}

fn emit(
    editor: &mut Editor<'_>,
    before: Inst,
    opcode: Opcode,
    ty: Type,
    operand: Value,
    flags: Flags,
    detail: Detail,
) -> Value {
    let inst = editor.insert(Position::Before(before), opcode, ty, &[operand], flags, detail);
    editor.set_location(inst, editor.location(before));
    inst.into()
}

/// Puts integers in the place of byte types.
struct Lowering<'a> {
    cx: &'a Context,
    constants: FxHashMap<Const, Const>,
}

impl<'a> Lowering<'a> {
    fn new(cx: &'a Context) -> Self {
        Self { cx, constants: FxHashMap::default() }
    }

    fn types(&mut self, types: &[Type]) -> Vec<Type> {
        types.iter().map(|&ty| self.ty(ty)).collect()
    }

    fn attr_set(&mut self, set: AttrSet) -> AttrSet {
        let cx = self.cx;
        cx.attr_set(cx.attrs(set).iter().map(|attr| match *attr {
            Attr::Type(kind, ty) => Attr::Type(kind, self.ty(ty)),
            _ => attr.clone(),
        }))
    }

    fn attr_list(&mut self, old: &AttrList) -> AttrList {
        let mut list = old.clone();
        list.function = self.attr_set(old.function);
        for (index, &set) in old.params().iter().enumerate() {
            list.set_param(index, self.attr_set(set));
        }
        list
    }

    fn new_constant(&mut self, constant: Const) -> Const {
        let cx = self.cx;
        let ty = self.ty(cx.const_type(constant));
        let parts: Vec<Const> = cx.const_operands(constant).iter().map(|&part| self.constant(part)).collect();
        match cx.const_kind(constant) {
            ConstKind::Zero => cx.zero(ty),
            ConstKind::Undef => cx.undef(ty),
            ConstKind::Poison => cx.poison(ty),
            ConstKind::Aggregate(_) => cx.aggregate(ty, &parts),
            ConstKind::Splat(_) => cx.splat(ty, parts[0]),
            ConstKind::PtrAuth(_) => cx.ptr_auth(parts[..].try_into().expect("as many parts as before")),
            ConstKind::Expr(expr)
                if expr.opcode == Opcode::BitCast && !cx.is_valid_cast(expr.opcode, cx.const_type(parts[0]), ty) =>
            {
                let steps = steps_of_cast(cx, cx.const_type(parts[0]), ty);
                steps.into_iter().fold(parts[0], |value, (opcode, ty)| cx.const_cast(opcode, value, ty))
            }
            ConstKind::Expr(expr) => {
                let source = expr.source.map(|source| self.ty(source));
                cx.const_expr(ty, &ConstExpr { source, ..expr.clone() }, &parts)
            }
            ConstKind::InlineAsm(asm) => cx.inline_asm(InlineAsm { function_type: self.ty(asm.function_type), ..*asm }),
            _ => constant,
        }
    }
}

impl Translator for Lowering<'_> {
    fn ty(&mut self, ty: Type) -> Type {
        let cx = self.cx;
        match cx.type_kind(ty) {
            TypeKind::Byte(width) => Type::int(width),
            TypeKind::Vector(element, lanes) => cx.vector_type(self.ty(element), lanes),
            TypeKind::Array(element, length) => cx.array_type(self.ty(element), length),
            TypeKind::Struct(structure) if !structure.identified => {
                cx.struct_type(&self.types(&structure.fields), structure.packed)
            }
            TypeKind::Function(function) => {
                cx.function_type(self.ty(function.result), &self.types(&function.params), function.variadic)
            }
            TypeKind::Target(target) => {
                cx.target_type(TargetType { types: self.types(&target.types).into(), ..target.clone() })
            }
            _ => ty,
        }
    }

    fn constant(&mut self, constant: Const) -> Const {
        if constant.is_inline() {
            return constant;
        }
        if let Some(&known) = self.constants.get(&constant) {
            return known;
        }
        let new = self.new_constant(constant);
        self.constants.insert(constant, new);
        new
    }

    fn detail(&mut self, detail: Detail) -> Detail {
        match detail {
            Detail::Alloca(ty, align) => Detail::Alloca(self.ty(ty), align),
            Detail::Gep(source) => Detail::Gep(self.ty(source)),
            Detail::Call(site) => {
                let old = self.cx.call_info(site);
                let (function_type, attrs) = (self.ty(old.function_type), self.attr_list(&old.attrs));
                Detail::Call(self.cx.call_site(CallInfo { function_type, attrs, ..old.clone() }))
            }
            _ => detail,
        }
    }

    fn md(&mut self, md: Md) -> Md {
        md.as_const().map_or(md, |constant| self.constant(constant).into())
    }

    fn symbol(&mut self, symbol: Symbol) -> Symbol {
        symbol
    }

    fn md_kind(&mut self, kind: MdKind) -> MdKind {
        kind
    }
}
