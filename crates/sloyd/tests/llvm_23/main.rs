//! The IR of LLVM 23: reading and writing it, and what its new forms mean to the passes and the code generator.

#[path = "../common/mod.rs"]
mod common;

use common::{Folder, SLOYD, assert_same_text, files, opt, product, run};

const FORMS: &str = include_str!("forms.ll");

fn clang_23(input: impl AsRef<[u8]>, action: &str) -> Vec<u8> {
    let arguments = ["-cc1", "-triple", "x86_64-unknown-linux-gnu", "-disable-llvm-passes", action, "-xir", "-"];
    product("clang-23", &arguments, input)
}

/// Without the lines that name the file.
fn contents(text: &[u8]) -> String {
    str::from_utf8(text).unwrap().lines().skip(2).flat_map(|line| [line, "\n"]).collect()
}

#[test]
fn every_new_form_survives_text_and_bitcode() {
    assert_same_text(&opt(&["-S"], FORMS).ok(), FORMS, "text");
    assert_same_text(&opt(&["-S"], product(SLOYD, &["as"], FORMS)).ok(), FORMS, "bitcode");
}

#[test]
fn bitcode_names_the_release_that_the_module_is_from() {
    let release = |text: &str| {
        let bitcode = product(SLOYD, &["as"], text);
        sloyd_bitcode::read(&bitcode, &sloyd_ir::ReadOptions::default()).unwrap().cx.release()
    };
    assert_eq!(release("@a = global float 1.0"), 22);
    assert_eq!(release("@a = global float f0x3F800000"), 23);
    assert_eq!(release("declare void @f() noipa"), 23);
    assert_eq!(release("!llvm.ident = !{!0}\n!0 = !{!\"clang version 23.1.0\"}"), 23);
}

#[test]
fn float_literals_have_the_right_bits() {
    for (ty, new, old) in [
        ("float", "f0x3F800000", "1.000000e+00"),
        ("float", "0.1", "0x3FB99999A0000000"),
        ("float", "-inf", "0xFFF0000000000000"),
        ("float", "+snan(0x1)", "0x7FF0000020000000"),
        ("double", "-qnan", "0xFFF8000000000000"),
        ("double", "+nan(0x5)", "0x7FF8000000000005"),
        ("double", "-0x1.8p+1", "-3.000000e+00"),
        ("half", "0.1", "0xH2E66"),
        ("x86_fp80", "1.5", "0xK3FFFC000000000000000"),
        ("fp128", "f0x3FFF0000000000000000000000000001", "0xL00000000000000013FFF000000000000"),
    ] {
        let printed = opt(&["-S"], format!("@a = global {ty} {new}")).ok();
        assert!(printed.ends_with(&format!("{ty} {old}\n")), "{new}: {printed}");
    }
    for wrong in ["float f0x3F8", "float 1.0e99", "half 1.0e-99", "float +nan(0x400000)", "float +nan(0x1"] {
        let ran = opt(&["-S"], format!("@a = global {wrong}"));
        assert!(ran.status == Some(1) && ran.err.contains("this is no value of type"), "{wrong}: {ran:?}");
    }
}

#[test]
fn byte_types_and_bit_deposits_run_right() {
    let folder = Folder::new();
    let mut source = include_str!("bytes.ll").to_owned();
    if !is_x86_feature_detected!("bmi2") {
        source = source.replace("+bmi2", "");
    }
    folder.write("bytes.ll", source);
    for (passes, level) in [("", "-O0"), ("-O2", "-O2")] {
        let build = format!(
            "sloyd opt {passes} bytes.ll -o a.bc && sloyd llc {level} -relocation-model=pic -filetype=obj a.bc"
        );
        assert_eq!(
            folder.quietly(&format!("{build} && clang-22 a.o && ./a.out")),
            "7 9 42 a0b0 13 1f 5050\n",
            "{level}"
        );
    }
}

#[test]
fn a_store_beyond_the_dead_bytes_stays() {
    let keeps_store = |attribute: &str| {
        let source = format!(
            "define void @f(ptr {attribute} %p) {{
              %later = getelementptr i8, ptr %p, i64 4
              store i32 1, ptr %later
              ret void
            }}"
        );
        opt(&["-S", "-p", "dse"], source).ok().contains("store")
    };
    assert!(keeps_store("dead_on_return(4)") && !keeps_store("dead_on_return"));
}

#[test]
fn attributes_are_inferred_by_the_rules_of_the_release() {
    let inferred = |attributes: &str, ordering: &str| {
        let source = format!("define void @f(ptr %p) {attributes} {{\n store {ordering}, align 4\n ret void\n}}");
        opt(&["-S", "-p", "function-attrs"], source).ok()
    };
    let (plain, releasing) = ("i32 1, ptr %p", "atomic i32 1, ptr %p release");
    assert!(inferred("", releasing).contains("nofree"));
    assert!(!inferred("nooutline", releasing).contains("nofree"));
    assert!(inferred("nooutline", plain).contains("nofree"));
    assert!(!inferred("noipa", plain).contains("nounwind"));
}

#[test]
fn flatten_inlines_at_any_cost_what_may_be_inlined() {
    let keeps_call = |caller: &str, callee: &str| {
        let body = "call void @other()\n".repeat(100);
        let source = format!(
            "declare void @other()
            define void @large() {callee} {{\n{body} ret void\n}}
            define void @f() {caller} {{\n call void @large()\n ret void\n}}"
        );
        opt(&["-S", "-p", "cgscc(inline)"], source).ok().contains("call void @large")
    };
    assert!(keeps_call("", "") && !keeps_call("flatten", ""));
    assert!(keeps_call("flatten", "noinline") && keeps_call("flatten", "denormal_fpenv(preservesign)"));
}

#[test]
fn an_elementwise_atomic_is_refused_by_name() {
    let ran = run(SLOYD, &["llc", "-filetype=null"], FORMS);
    assert!(ran.status == Some(1) && ran.err.contains("elementwise `atomicrmw`"), "{ran:?}");
}

#[test]
#[ignore = "needs clang-23, which .ci/run installs"]
fn clang_23_sees_the_same_module_after_every_route() {
    let expected = contents(&clang_23(FORMS, "-emit-llvm"));
    for input in [FORMS.into(), clang_23(FORMS, "-emit-llvm"), clang_23(FORMS, "-emit-llvm-bc")] {
        for format in [&["opt", "-S"][..], &["opt"]] {
            let written = product(SLOYD, format, &input);
            assert_same_text(&contents(&clang_23(written, "-emit-llvm")), &expected, format);
        }
    }
}

#[test]
#[ignore = "needs clang-23, which .ci/run installs"]
fn programs_from_clang_23_run_right() {
    let folder = Folder::new();
    for source in files("programs", &["c", "cpp"]) {
        let build = |compiler: &str| {
            let source = source.display();
            folder.quietly(&format!("{compiler} -w -O2 -g --target=x86_64-linux-gnu -c {source} -o a.o"));
            folder.quietly("llvm-dwarfdump-22 --verify --quiet a.o && clang++-22 a.o && ./a.out")
        };
        let expected = build("clang-22");
        assert_eq!(build("SLOYD_CLANG=clang-23 sloyd cc"), expected, "{source:?}");
        assert_eq!(build("SLOYD_CLANG=clang-23 SLOYD_CODEGEN=llvm sloyd cc"), expected, "{source:?}");
    }
}

#[test]
#[ignore = "needs clang-23, which .ci/run installs"]
fn a_static_local_from_clang_23_has_a_location() {
    let folder = Folder::new();
    folder.write("a.c", "int next(void) { static int count; return ++count; }");
    folder.quietly("SLOYD_CLANG=clang-23 sloyd cc -O2 -g -c a.c");
    assert!(folder.quietly("llvm-dwarfdump-22 --name=count a.o").contains("DW_AT_location"));
}
