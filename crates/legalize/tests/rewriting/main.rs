//! IR in, IR out. With `UPDATE_EXPECTED=1`, the `.expected` files are rewritten, to be reviewed as a diff.
//!
//! A case with a line `; processor: rich` is for wide vectors and many optional instructions.

mod model;

use std::path::Path;

use model::legalize_module;
use sloyd_ir::Module;

const LAYOUT: &str = "target datalayout = \"e-m:e-i64:64-i128:128-f80:128-n8:16:32:64-S128\"\n";

fn parse(text: &str) -> Module {
    let module = sloyd_text::parse(format!("{LAYOUT}{text}")).unwrap_or_else(|error| panic!("{error:?}\n{text}"));
    sloyd_ir::verify(&module).unwrap_or_else(|error| panic!("{error:?}\n{text}"));
    module
}

fn legalized(text: &str) -> Module {
    let mut module = parse(text);
    legalize_module(&mut module, text.contains("; processor: rich")).unwrap();
    for function in module.functions() {
        sloyd_ir::verify_function(function).unwrap_or_else(|error| panic!("{error:?}\n{text}"));
    }
    module
}

fn printed(module: &Module) -> String {
    module.functions().map(sloyd_text::print_function).collect()
}

fn cases() -> Vec<std::path::PathBuf> {
    let folder = std::fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/rewriting/cases")).unwrap();
    let mut files: Vec<_> = folder.map(|entry| entry.unwrap().path()).collect();
    files.retain(|file| file.extension().is_some_and(|extension| extension == "ll"));
    assert!(!files.is_empty());
    files
}

#[test]
fn cases_give_what_is_expected() {
    for file in cases() {
        let (actual, path) =
            (printed(&legalized(&std::fs::read_to_string(&file).unwrap())), file.with_extension("expected"));
        if std::env::var_os("UPDATE_EXPECTED").is_some() {
            std::fs::write(&path, &actual).unwrap();
        }
        assert_eq!(actual, std::fs::read_to_string(&path).unwrap_or_default(), "{file:?}");
    }
}

#[test]
fn debug_records_do_not_change_the_code() {
    let text = include_str!("cases/debug_records.ll");
    let (mut with, mut without) = (legalized(text), parse(text));
    sloyd_ir::strip_debug_info(&mut with);
    sloyd_ir::strip_debug_info(&mut without);
    legalize_module(&mut without, false).unwrap();
    assert_eq!(printed(&with), printed(&without));
}

#[test]
fn a_legal_function_is_left_alone() {
    let text = "define i64 @f(ptr %p, i64 %n, <4 x float> %v) {
        %x = load i64, ptr %p
        %q = udiv i64 %x, %n
        %w = fmul <4 x float> %v, %v
        store <4 x float> %w, ptr %p
        ret i64 %q
    }";
    let version = |module: &Module| module.functions().next().unwrap().version();
    assert_eq!(version(&legalized(text)), version(&parse(text)));
}

#[test]
fn what_cannot_be_compiled_is_named() {
    let refusals = [
        ("define void @f(<vscale x 4 x i32> %v) { ret void }", "values of type <vscale x 4 x i32>"),
        ("define void @f(ptr %p) { store ppc_fp128 poison, ptr %p\n ret void }", "values of type ppc_fp128"),
        (
            "define void @f(ptr %p, <1 x i8> %n) { call void @llvm.memset.p0.v1i8(ptr %p, i8 0, <1 x i8> %n, i1 0)\n ret void }",
            "llvm.memset with these shapes of vectors",
        ),
        (
            "define void @f(float %x, <3 x i8> %n) { call float @llvm.ldexp.f32.v3i8(float %x, <3 x i8> %n)\n ret void }",
            "llvm.ldexp with these shapes of vectors",
        ),
        ("define void @f(<2147483648 x i32> %v) { ret void }", "values as large as <2147483648 x i32>"),
        (
            "define void @f(ptr %p) { load volatile [4 x [99999 x {}]], ptr %p\n ret void }",
            "values as large as [4 x [99999 x {}]]",
        ),
        ("define i64 @f() { %n = call i64 @llvm.coro.size.i64()\n ret i64 %n }", "the intrinsic llvm.coro.size"),
        ("define void @f(ptr %p) { %x = va_arg ptr %p, i24\n ret void }", "`va_arg` of type i24"),
        (
            "define void @f(i256 %x) { call void asm sideeffect \"\", \"r\"(i256 %x)\n ret void }",
            "an operand of inline assembly of type i256",
        ),
        (
            "define void @f(<16 x float> %v) {
                call <16 x float> @llvm.x86.avx512.max.ps.512(<16 x float> %v, <16 x float> %v, i32 4)
                ret void
            }",
            "the intrinsic llvm.x86.avx512.max.ps.512, on <16 x float>",
        ),
    ];
    for (text, message) in refusals {
        assert_eq!(legalize_module(&mut parse(text), false), Err(message.into()));
    }
}

/// The size of the code for an operation, at ten times the width.
#[test]
fn code_grows_linearly_with_the_width() {
    for operation in ["add", "mul", "sdiv", "lshr"] {
        let size = |width: u32| {
            let text = format!(
                "define void @f(ptr %p, ptr %q) {{
                    %a = load i{width}, ptr %p
                    %b = load i{width}, ptr %q
                    %r = {operation} i{width} %a, %b
                    store i{width} %r, ptr %p
                    ret void
                }}"
            );
            legalized(&text).functions().next().unwrap().inst_slots()
        };
        assert!(size(20_001) < 12 * size(2001), "{operation}: {} and {}", size(2001), size(20_001));
    }
}
