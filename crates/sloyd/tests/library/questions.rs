//! Any question may be put to any value, whether or not it makes sense there.

use std::collections::HashSet;

use sloyd::{AttrKind, Flags, FunctionRef, Module, Strip, Type, ValueRef};

use crate::common::files;

fn ask(value: ValueRef<'_>) {
    let ty = value.ty();
    _ = (value.to_string(), format!("{:?}", value.form()), value.intrinsic(), value.value_type(), value.flags());
    _ = (ty.form(), ty.size(), ty.alignment(), ty.field_offset(0), value.as_int(), value.as_float());
    _ = (value.bundles().count(), value.attachments().count(), value.convention(), value.tail_kind());
    _ = (value.has_attribute(AttrKind::Cold), value.is_swift_error(), value.is_used_by_metadata());
    _ = (value.has_side_effects(), value.calls().count(), value.uses().filter_map(|one| one.block()).count());
    _ = (value.strip_constant_offsets(Flags::empty()), value.underlying_object(), value.can_be_freed());
    let stripped =
        [Strip::CastsAndAliases, Strip::ForAliasAnalysis, Strip::InBoundsOffsets].map(|how| value.strip(how));
    let pointer_facts = (stripped, value.dereferenceable().bytes, value.known_alignment());
    assert!(value.offset_from(value).is_none_or(|offset| offset == 0), "{value:?}");
    if value.as_block().is_some() || ty.id() == Type::I32 && value.opcode().is_none() {
        assert_eq!(pointer_facts, ([value; 3], 0, 1));
    }
}

fn with_parts<'m>(roots: impl Iterator<Item = ValueRef<'m>>) -> Vec<ValueRef<'m>> {
    let (mut pending, mut seen, mut all) = (Vec::from_iter(roots), HashSet::new(), Vec::new());
    while let Some(value) = pending.pop() {
        if seen.insert(value.id()) {
            all.push(value);
            pending.extend(value.operands());
        }
    }
    all
}

fn values_of(function: FunctionRef<'_>) -> Vec<ValueRef<'_>> {
    with_parts(function.arguments().chain(function.instructions()))
}

#[test]
fn every_value_answers_every_question() {
    for path in ["cases/read", "cases/instcombine-vectors", "cases/instcombine-memory"]
        .into_iter()
        .flat_map(|folder| files(folder, &["ll"]))
    {
        let module = Module::read(&path).unwrap();
        with_parts(module.globals()).into_iter().for_each(ask);
        for function in module.functions() {
            let (analyses, first) = (function.analyses().unwrap(), function.instructions().next().unwrap());
            for value in values_of(function) {
                // Seen from the module, a constant has no function around it.
                [value, module.value(value)].into_iter().for_each(ask);
                _ = (analyses.signed_range(value), analyses.is_nonzero(value), analyses.is_well_defined(value));
                _ = (analyses.is_available(value, first), analyses.may_alias(value, first));
                assert!(analyses.known_bits(value).is_none_or(|(zeros, ones)| zeros & ones == 0), "{value:?}");
            }
        }
    }
}

#[test]
fn an_unfinished_body_can_be_shown_and_does_not_verify() {
    let mut module = Module::parse("declare i8 @f(i8)").unwrap();
    let built = module.edit(module.find("f").unwrap().as_global().unwrap(), |f| {
        assert!(f.view().to_string().contains("@f(i8 %0)") && f.view().analyses().is_err());
        let (entry, x) = (f.add_block("entry")?, f.arguments()[0]);
        let sum = f.builder(entry).add(x, x)?;
        f.move_before(sum, sum)?;
        assert!(f.view().analyses().is_err() && f.view().block(entry).successors().count() == 0);
        Ok(())
    });
    built.unwrap();
    values_of(module.find_function("f").unwrap()).into_iter().for_each(ask);
    assert!(module.to_string().contains("%1 = add i8 %0, %0") && module.to_bitcode().is_err());
}

#[test]
fn effects_of_instructions() {
    let text = "declare void @unknown()
        define i32 @f(ptr %p, i32 %x) {
          fence seq_cst
          call void @unknown()
          store i32 0, ptr %p
          %quotient = udiv i32 1, %x
          %half = udiv i32 %x, 2
          ret i32 %half
        }";
    let module = Module::parse(text).unwrap();
    let instructions: Vec<_> = module.functions().flat_map(|function| function.instructions()).take(5).collect();
    let answers = |ask: fn(ValueRef<'_>) -> bool| instructions.iter().map(|&inst| ask(inst)).collect::<Vec<_>>();
    assert_eq!(answers(|inst| inst.is_fence_like()), [true, true, false, false, false]);
    assert_eq!(answers(|inst| inst.may_throw()), [false, true, false, false, false]);
    assert_eq!(answers(|inst| inst.will_return()), [true, false, true, true, true]);
    assert_eq!(answers(|inst| inst.is_removable()), [false, false, false, true, true]);
    assert_eq!(answers(|inst| inst.is_speculatable()), [false, false, false, false, true]);
}
