//! What reading checks and upgrades.

use sloyd::Module;

#[test]
fn debug_information_must_fit_its_variables() {
    let verdict = |records: &str, more: &str| {
        let text = format!(
            r#"define void @f(i32 %x) !dbg !3 {{
              {records}
              ret void {more}
            }}
            !llvm.module.flags = !{{!0}}
            !llvm.dbg.cu = !{{!1}}
            !0 = !{{i32 2, !"Debug Info Version", i32 3}}
            !1 = distinct !DICompileUnit(language: DW_LANG_C11, file: !DIFile(filename: "a.c", directory: ""))
            !2 = !DIBasicType(name: "long", size: 64)
            !3 = distinct !DISubprogram(name: "f", unit: !1)
            !4 = !DILocalVariable(name: "x", arg: 1, scope: !3, type: !2)
            !5 = !DILocalVariable(name: "y", arg: 1, scope: !3, type: !2)
            !6 = !DILocation(line: 1, scope: !3)
            !7 = distinct !DISubprogram(name: "g", unit: !1)
            !8 = distinct !DIAssignID()"#
        );
        Module::parse(text).err().map(|error| error.to_string()).unwrap_or_default()
    };
    let record = |variable, expression| format!("#dbg_value(i32 %x, !{variable}, !DIExpression({expression}), !6)\n");
    assert_eq!(verdict(&record(4, "DW_OP_LLVM_fragment, 32, 32"), ""), "");
    for (records, more, cause) in [
        (record(4, "DW_OP_LLVM_fragment, 40, 32"), "", "a part of its variable"),
        (record(4, "DW_OP_LLVM_fragment, 0, 64"), "", "a part of its variable"),
        (record(4, "") + &record(5, ""), "", "the same parameter"),
        (record(4, "DW_OP_LLVM_entry_value, 1"), "", "entry value"),
        (String::new(), ", !llvm.loop !{!DILocation(scope: !7)}", "another function's subprogram"),
        (String::new(), ", !DIAssignID !8", "'!DIAssignID'"),
    ] {
        assert!(verdict(&records, more).contains(cause), "{records}{more}");
    }
}

#[test]
fn retired_forms_of_splices_and_coroutines_are_upgraded() {
    let text = "define i1 @f(<4 x i8> %v, ptr %frame) {
      %s = call <4 x i8> @llvm.vector.splice.v4i8(<4 x i8> %v, <4 x i8> %v, i32 -3)
      %resumed = call i1 @llvm.coro.end(ptr %frame, i1 true, token none)
      ret i1 %resumed
    }
    declare <4 x i8> @llvm.vector.splice.v4i8(<4 x i8>, <4 x i8>, i32)
    declare i1 @llvm.coro.end(ptr, i1, token)";
    let module = Module::parse(text).unwrap();
    let lines: Vec<_> = module.find_function("f").unwrap().instructions().map(|inst| inst.to_string()).collect();
    let expected = [
        "%1 = call <4 x i8> @llvm.vector.splice.right.v4i8(<4 x i8> %v, <4 x i8> %v, i32 3)",
        "%2 = call i1 @llvm.coro.is_in_ramp()",
        "%3 = xor i1 %2, true",
        "call void @llvm.coro.end(ptr %frame, i1 true, token none)",
        "ret i1 %3",
    ];
    assert_eq!(lines, expected);
}
