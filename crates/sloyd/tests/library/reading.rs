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

#[test]
fn retired_constant_expressions_become_instructions() {
    let text = "@g = extern_weak global [2 x ptr]
    @slot = global ptr getelementptr inbounds ({ [2 x ptr] }, ptr @g, i32 0, inrange i32 0, i32 1)
    define { i8, i64 } @f() {
      br label %out
    out:
      ret { i8, i64 } { i8 1, i64 add (i64 zext (i1 icmp ne (ptr @g, ptr null) to i64), i64 ptrtoint (ptr @g to i64)) }
    }";
    let module = Module::parse(text).unwrap();
    let expected = "  %1 = icmp ne ptr @g, null
  %2 = zext i1 %1 to i64
  %3 = add i64 %2, ptrtoint (ptr @g to i64)
  %4 = insertvalue { i8, i64 } poison, i8 1, 0
  %5 = insertvalue { i8, i64 } %4, i64 %3, 1
  br label %out";
    assert_eq!(module.find_function("f").unwrap().blocks().next().unwrap().as_value().to_string(), expected);
    assert!(module.find("slot").unwrap().to_string().ends_with("ptr @g, i32 0, i32 0, i32 1)"));
    let deep = format!("define i8 @f() {{\n  ret i8 {}", "mul (i8 1, i8 ".repeat(100_000));
    assert!(Module::parse(deep).unwrap_err().to_string().contains("nested more than 256 deep"));
}

#[test]
fn an_error_in_text_from_a_newer_release_says_so() {
    let error =
        |release| Module::parse(format!("@g = global q8 0\n!0 = !{{!\"clang version {release}.1.0\"}}")).unwrap_err();
    assert!(error(24).to_string().contains("this file is from LLVM 24") && !error(23).to_string().contains("LLVM"));
}

#[test]
fn an_error_in_text_has_its_line_and_column() {
    let error = |text: &str| Module::parse(text).unwrap_err().to_string();
    assert!(error("; One.\r\n\r\n@g = global i8 @h").starts_with("at line 3, column 16: "));
    assert!(error("\u{feff}@g = global i8 @h").starts_with("at line 1, column 16: "));
}
