//! Objects and assembly, and all that a module can say of its globals.

use sloyd::{Assembly, Call, CodeGenerator, Error, Module, Ordering, Pipeline, RemarkKind, Type};

use crate::common::Folder;

#[test]
fn aliases_ifuncs_and_assembly_reach_the_program() {
    let text = "define i32 @three() {\n ret i32 3\n}\ndefine ptr @resolve() {\n ret ptr @three\n}\ndeclare i32 @four()";
    let mut module = Module::parse(text).unwrap();
    let [three, resolve, four] =
        ["three", "resolve", "four"].map(|name| module.find(name).unwrap().as_global().unwrap());
    let ty = module.context().function_type(Type::I32, &[]).unwrap();
    let (alias, ifunc) =
        (module.add_alias("alias", ty, three).unwrap(), module.add_ifunc("ifunc", ty, resolve).unwrap());
    module.add_assembly("four: mov $4, %eax\nret");
    let main = module.add_function("main", ty).unwrap();
    let edited = module.edit(main, |f| {
        let entry = f.add_block("")?;
        let mut b = f.builder(entry);
        let mut sum = b.call_with(&Call::assembly(ty, Assembly::new("movl $$30, $0", "=r"), &[]))?;
        for callee in [alias, ifunc, four] {
            let term = b.call_indirect(ty, callee, &[])?;
            sum = b.add(sum, term)?;
        }
        b.ret(sum)
    });
    edited.unwrap();
    let folder = Folder::new();
    folder.write("a.o", CodeGenerator::for_host().object(&module).unwrap());
    folder.write("b.s", CodeGenerator::default().level(0).position_independent(false).assembly(&module).unwrap());
    assert_eq!(folder.quietly("cc a.o && ./a.out; echo $?; cc -no-pie b.s && ./a.out; echo $?"), "40\n40\n");
}

#[test]
fn the_processor_decides_the_vectors() {
    let text = "define void @f(ptr noalias %p) {
        entry:
          br label %loop
        loop:
          %i = phi i64 [ 0, %entry ], [ %next, %loop ]
          %at = getelementptr inbounds i32, ptr %p, i64 %i
          %old = load i32, ptr %at
          %new = mul i32 %old, %old
          store i32 %new, ptr %at
          %next = add nuw i64 %i, 1
          %more = icmp ult i64 %next, 4096
          br i1 %more, label %loop, label %end
        end:
          ret void
        }";
    let has_avx = |generator: CodeGenerator| {
        let mut module = Module::parse(text).unwrap();
        generator.set_target_of(&mut module).unwrap();
        let report = Pipeline::parse("default<O2>").unwrap().with_remarks().run_with_report(&mut module).unwrap();
        assert!(
            report.remarks.iter().any(|remark| (remark.pass, remark.kind) == ("loop-vectorize", RemarkKind::Passed))
        );
        generator.assembly(&module).unwrap().contains("ymm")
    };
    assert!(has_avx(CodeGenerator::for_processor("znver3")) && has_avx(CodeGenerator::default().features("+avx2")));
    assert!(!has_avx(CodeGenerator::default()));
    assert_eq!(has_avx(CodeGenerator::for_host()), is_x86_feature_detected!("avx2"));
    let error = CodeGenerator::for_processor("z80").object(&Module::parse(text).unwrap()).unwrap_err();
    assert!(error.to_string().contains("the processor 'z80'"), "{error}");
}

#[test]
fn offsets_of_another_layout_are_refused() {
    let text = "define ptr @second(ptr %p) {\n %r = getelementptr { i32, i64 }, ptr %p, i64 0, i32 1\n ret ptr %r\n}";
    let mut module = Module::parse(text).unwrap();
    assert!(CodeGenerator::default().assembly(&module).unwrap().contains("8(%rdi)"));
    Pipeline::parse("instcombine").unwrap().run(&mut module).unwrap();
    module.set_target(CodeGenerator::TRIPLE).unwrap();
    assert!(matches!(CodeGenerator::default().object(&module), Err(Error::CannotCompile { .. })));
}

#[test]
fn packed_structs_scalable_vectors_and_scopes_are_as_in_text() {
    let mut module = Module::new("");
    let header = module.add_packed_struct("header", &[Type::I8, Type::I32]).unwrap();
    let cx = module.context();
    let params = [cx.packed_struct_type(&[header]).unwrap(), cx.scalable_vector_type(Type::I8, 4).unwrap()];
    assert_eq!(cx.ty(header).size(), Some(5));
    let function = module.add_function("f", cx.function_type(Type::VOID, &params).unwrap()).unwrap();
    let edited = module.edit(function, |f| {
        let entry = f.add_block("")?;
        let mut b = f.builder(entry);
        let fence = b.fence(Ordering::SeqCst)?;
        b.set_sync_scope(fence, "singlethread")?;
        let error = b.add(b.context().i32(1), b.context().i64(1)).unwrap_err();
        assert_eq!(error.to_string(), "add: expected a value of type 'i32', not 'i64'");
        b.ret_void()
    });
    edited.unwrap();
    let expected = "%header = type <{ i8, i32 }>\n\ndefine void @f(<{ %header }> %0, <vscale x 4 x i8> %1) {
  fence syncscope(\"singlethread\") seq_cst\n  ret void\n}";
    assert_eq!(module.try_clone().unwrap().to_string().trim(), expected);
}

#[test]
fn a_pipeline_hands_over_the_files_of_its_passes() {
    let mut module = Module::parse("define void @f() {\n ret void\n}").unwrap();
    let report = Pipeline::parse("dot-cfg").unwrap().run_with_report(&mut module).unwrap();
    assert!(matches!(&report.files[..], [(name, graph)] if name == ".f.dot" && graph.starts_with("digraph")));
}
