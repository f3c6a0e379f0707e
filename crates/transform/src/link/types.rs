//! Merging identified structs. Pointers are opaque, so no struct contains itself, and equal fields make equal types.
//!
//! The first struct with some fields lends them its name, with a suffix if that is taken. Opaque structs are told apart
//! by name alone.

use rustc_hash::{FxHashMap, FxHashSet};
use sloyd_ir::{Context, Symbol, TargetType, Type, TypeKind};

use super::LinkInput;

/// What each identified struct of one input has become.
pub(super) type Structs = FxHashMap<Type, Type>;

/// A type of `from` in `to`. `structs` must have the identified structs that are written in it.
pub(super) fn import_type(from: &Context, to: &Context, structs: &Structs, ty: Type) -> Type {
    if ty.is_primitive() {
        return ty;
    }
    let one = |ty: Type| import_type(from, to, structs, ty);
    let all = |types: &[Type]| types.iter().map(|&ty| one(ty)).collect::<Vec<_>>();
    match from.type_kind(ty) {
        TypeKind::Vector(element, lanes) => to.vector_type(one(element), lanes),
        TypeKind::Array(element, length) => to.array_type(one(element), length),
        TypeKind::Struct(structure) if structure.identified => structs[&ty],
        TypeKind::Struct(structure) => to.struct_type(&all(&structure.fields), structure.packed),
        TypeKind::Function(function) => {
            to.function_type(one(function.result), &all(&function.params), function.variadic)
        }
        TypeKind::Target(target) => to.target_type(TargetType {
            name: to.symbol(from.bytes(target.name)),
            types: all(&target.types).into(),
            ints: target.ints.clone(),
        }),
        _ => unreachable!("the rest are primitive"),
    }
}

#[derive(Default)]
struct Merger {
    /// By the literal struct with the same fields.
    by_fields: FxHashMap<Type, Type>,
    opaque: FxHashMap<Symbol, Type>,
    names: FxHashSet<Symbol>,
    next_suffix: u32,
}

pub(super) fn merge_structs(cx: &mut Context, inputs: &[LinkInput]) -> Vec<Structs> {
    let mut merger = Merger::default();
    inputs.iter().map(|input| merger.add_module(&input.module.cx, cx)).collect()
}

impl Merger {
    fn add_module(&mut self, from: &Context, to: &mut Context) -> Structs {
        let mut structs = Structs::default();
        let mut seen = FxHashSet::default();
        for root in from.identified_structs() {
            // In post-order, so that a struct's fields are there before it.
            let mut stack = vec![(root, false)];
            while let Some((ty, is_ready)) = stack.pop() {
                if is_ready {
                    let merged = self.add_struct(from, to, &structs, ty);
                    structs.insert(ty, merged);
                } else if !ty.is_primitive() && seen.insert(ty) {
                    if from.as_struct(ty).is_some_and(|structure| structure.identified) {
                        stack.push((ty, true));
                    }
                    from.for_each_subtype(ty, |inner| stack.push((inner, false)));
                }
            }
        }
        structs
    }

    fn add_struct(&mut self, from: &Context, to: &mut Context, structs: &Structs, ty: Type) -> Type {
        let structure = from.as_struct(ty).expect("an identified struct");
        let name = structure.name.map(|name| to.symbol(from.bytes(name)));
        if structure.opaque {
            if let Some(&known) = name.and_then(|name| self.opaque.get(&name)) {
                return known;
            }
            let new = to.identified_struct(name.map(|name| self.unique(to, name)));
            self.opaque.extend(name.map(|name| (name, new)));
            return new;
        }
        let fields: Vec<Type> = structure.fields.iter().map(|&field| import_type(from, to, structs, field)).collect();
        let literal = to.struct_type(&fields, structure.packed);
        if let Some(&known) = self.by_fields.get(&literal) {
            return known;
        }
        let new = to.identified_struct(name.map(|name| self.unique(to, name)));
        to.set_struct_fields(new, &fields, structure.packed);
        self.by_fields.insert(literal, new);
        new
    }

    fn unique(&mut self, cx: &Context, wanted: Symbol) -> Symbol {
        let mut name = wanted;
        while !self.names.insert(name) {
            name = cx.symbol([cx.bytes(wanted), format!(".{}", self.next_suffix).as_bytes()].concat());
            self.next_suffix += 1;
        }
        name
    }
}
