//! What is set through the library can be read back, and shows in the text and in the object.

use sloyd::{CodeGenerator, Module, Type, UnnamedAddr};

use crate::common::Folder;

#[test]
fn a_variable_takes_its_properties() {
    let mut module = Module::parse("@g = external global i32\ndeclare void @f() \"key\"=\"value\"").unwrap();
    let [g, f] = ["g", "f"].map(|name| module.find(name).unwrap().as_global().unwrap());
    assert_eq!(module.value(g).stated_alignment(), None);
    let seven = module.context().i32(7);
    module.set_initializer(g, Some(seven)).unwrap();
    module.set_dso_local(g, true).unwrap();
    module.set_unnamed_addr(g, Some(UnnamedAddr::Local)).unwrap();
    module.set_alignment(g, Some(8)).unwrap();
    assert_eq!(module.value(g).to_string(), "@g = dso_local local_unnamed_addr global i32 7, align 8");
    assert_eq!(module.value(g).stated_alignment(), Some(8));
    assert!(module.set_initializer(f, Some(seven)).is_err());
    assert_eq!(module.value(f).string_attribute("key").as_deref(), Some("value"));
    assert_eq!(module.value(f).string_attribute("other"), None);
}

#[test]
fn a_join_is_dominated_by_its_fork() {
    let text = "define void @f(i1 %c) {
        fork:
          br i1 %c, label %arm, label %join
        arm:
          br label %join, !own !0
        join:
          ret void, !shared !1
        }
        !0 = distinct !{}
        !1 = !{}";
    let module = Module::parse(text).unwrap();
    let f = module.find_function("f").unwrap();
    let analyses = f.analyses().unwrap();
    let blocks: Vec<_> = f.blocks().map(|block| block.id()).collect();
    let dominators = blocks.iter().map(|&block| analyses.immediate_dominator(block).map(|above| above.id()));
    assert!(dominators.eq([None, Some(blocks[0]), Some(blocks[0])]));
    let nodes = f.instructions().flat_map(|inst| inst.attachments());
    assert!(nodes.map(|(_, node)| node.is_distinct()).eq([true, false]));
}

#[test]
fn fields_and_metadata_are_operands() {
    let mut module =
        Module::parse("declare i64 @llvm.read_register.i64(metadata)\n!named = !{!0}\n!0 = !{!\"rsp\"}").unwrap();
    let read = module.find("llvm.read_register.i64").unwrap().as_global().unwrap();
    let register = module.named_metadata("named").next().unwrap().id();
    let pair = module.add_struct("pair", &[Type::I32, Type::I64]).unwrap();
    let ty = module.context().function_type(Type::VOID, &[Type::PTR]).unwrap();
    let function = module.add_function("f", ty).unwrap();
    let edited = module.edit(function, |f| {
        let (entry, base, name) = (f.add_block("")?, f.arguments()[0], f.metadata_as_operand(register)?);
        let mut b = f.builder(entry);
        let (address, value) = (b.field_address(pair, base, 1)?, b.call(read, &[name])?);
        b.store(value, address)?;
        b.ret_void()
    });
    edited.unwrap();
    let text = module.to_string();
    assert!(text.contains("getelementptr inbounds nuw %pair, ptr %0, i32 0, i32 1"), "{text}");
    assert!(text.contains("call i64 @llvm.read_register.i64(metadata !0)"), "{text}");
}

#[test]
fn separate_sections_are_named_after_their_globals() {
    let module = Module::parse("@g = global i32 1\ndefine void @f() {\n ret void\n}").unwrap();
    let folder = Folder::new();
    for (generator, is_separate) in
        [(CodeGenerator::default(), false), (CodeGenerator::default().separate_sections(), true)]
    {
        folder.write("a.o", generator.object(&module).unwrap());
        let sections = folder.quietly("readelf -SW a.o");
        assert_eq!([".text.f", ".data.g"].map(|name| sections.contains(name)), [is_separate; 2], "{sections}");
    }
}
