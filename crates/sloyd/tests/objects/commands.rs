//! The flags, files and messages of `sloyd llc`, and what `sloyd cc` leaves to LLVM.

use crate::{Folder, Route, assert_has};

const ANSWER: &str = "define i32 @main() {\n  ret i32 42\n}\n";

#[test]
fn the_output_is_named_after_the_input() {
    let folder = Folder::new();
    folder.write("answer.ll", ANSWER);
    folder.quietly("cp answer.ll other.ir && ln -s $(command -v sloyd) llc");
    folder.quietly("sloyd llc -filetype=null answer.ll");
    assert!(!folder.has("answer.s") && !folder.has("answer.o"));
    folder.quietly(
        "sloyd llc answer.ll && ./llc -O0 --filetype obj -march=x86-64 -code-model=small answer.ll && ./llc other.ir",
    );
    assert!(folder.has("other.ir.s"));
    assert_has(&folder.quietly("sloyd llc < answer.ll"), "main:");
    for file in ["answer.s", "answer.o"] {
        assert_eq!(folder.shell(&format!("clang-22 {file} && ./a.out")).status, Some(42));
    }
}

#[test]
fn what_cannot_be_compiled_is_refused_by_name_and_leaves_the_output_alone() {
    let folder = Folder::new();
    let flag = |value| format!("!llvm.module.flags = !{{!0}}\n!0 = !{{{value}}}");
    let cases = [
        ("-mtriple=aarch64-linux-gnu", ANSWER, "the target 'aarch64-unknown-linux-gnu' is not supported"),
        ("-mtriple=x86_64-linux-gnux32", ANSWER, "gnux32' is not supported"),
        ("", "target triple = \"x86_64-pc-windows-msvc\"", "windows-msvc' is not supported"),
        ("-code-model=large", ANSWER, "invalid value 'large'"),
        ("-emulated-tls", ANSWER, "unexpected argument '--emulated-tls'"),
        ("-O4", ANSWER, "invalid value '4'"),
        ("", &flag("i32 1, !\"Code Model\", i32 4"), "the large code model"),
        ("", "@g = global i8 0, code_model \"large\"", "in '@g': only the small code model"),
        (
            "",
            "@a = external global i8\n@g = global i64 xor (i64 ptrtoint (ptr @a to i64), i64 1)",
            "in '@g': no relocation",
        ),
        (
            "",
            "@a = external global i8\n@b = external global i8\n@g = global i64 sub (i64 ptrtoint (ptr @a to i64), i64 ptrtoint (ptr @b to i64))",
            "in 'g': no relocation gives the difference",
        ),
        ("", "@g = global i32 1, section \".bss\"", "in '@g': its section can hold only zeros"),
        ("", "$g = comdat largest\n@g = global i32 1, comdat", "in '@g': ELF has only"),
        ("", "@g = global i8 1\n@\"\\01g\" = global i8 2", "is defined twice"),
        ("", "@g = constant [1099511627776 x i8] zeroinitializer", "too large for the small code model"),
        (
            "",
            "define void @first() \"split-stack\" { ret void }\ndefine void @second() safestack { ret void }",
            "in function '@first': the attribute \"split-stack\"",
        ),
        (
            "",
            "declare void @never() \"dontcall-error\"=\"too big\"\ndefine void @f() {\ncall void @never()\nret void }",
            "in function '@f': call to '@never' marked \"dontcall-error\": too big",
        ),
        ("", "module asm \"bogus 1\"", "in module-level assembly: no such instruction: `bogus 1'\n    bogus 1"),
    ];
    for (flags, module, message) in cases {
        folder.write("bad.ll", module);
        folder.write("bad.o", "old");
        let ran = folder.shell(&format!("sloyd llc -filetype=obj {flags} bad.ll"));
        assert_eq!(ran.status, Some(1), "{module}: {}", ran.err);
        assert_has(&ran.err, message);
        assert_eq!(folder.read("bad.o"), b"old");
    }
}

#[test]
fn a_bad_asm_gets_the_assemblers_message_and_its_line() {
    let folder = Folder::new();
    folder.write("bad.c", "void f(void) {\n  __asm__(\"nop\\n bogus %eax\");\n}\n");
    let ran = folder.shell("clang-22 -g -c -emit-llvm bad.c && sloyd llc -filetype=obj bad.bc");
    assert_eq!(ran.status, Some(1));
    assert_has(
        &ran.err,
        "in inline assembly of function '@f' at bad.c:2: no such instruction: `bogus %eax'\n    bogus %eax",
    );
    let ran = folder.shell("sloyd cc -O2 -c bad.c");
    assert_eq!(ran.status, Some(1));
    assert_has(&ran.err, "bad.c:2:");
    assert!(!folder.has("bad.o"));
}

#[test]
fn the_environment_picks_the_generator_at_every_level() {
    let folder = Folder::new();
    folder.write(
        "main.c",
        "static inline __attribute__((always_inline)) int two(void) { return 2; }\nint main() { return two(); }",
    );
    for level in ["", "-O0", "-O1", "-Os", "-O3"] {
        folder.cc(Route::Object, &format!("{level} main.c"), "main.o");
        assert!(!folder.quietly("nm main.o").contains("two"), "{level}: it is inlined");
        assert_eq!(folder.shell("clang-22 main.o && ./a.out").status, Some(2));
    }
    for (command, is_ours) in [
        ("SLOYD_CODEGEN=llvm sloyd cc", false),
        ("env -u SLOYD_CODEGEN sloyd cc", true),
        ("env -u SLOYD_CODEGEN sloyd cc --target=aarch64-linux-gnu", false),
    ] {
        for level in ["-O0", "-O2"] {
            let comment = folder.quietly(&format!("{command} {level} -c main.c && readelf -p .comment main.o"));
            assert_eq!(comment.contains("sloyd"), is_ours, "{command} {level}: {comment}");
        }
    }
    let ran = folder.shell("SLOYD_CODEGEN=gcc sloyd cc -c main.c");
    assert_eq!(
        (ran.status, ran.err.as_str()),
        (Some(1), "sloyd: error: SLOYD_CODEGEN is 'gcc', but must be 'sloyd' or 'llvm'\n")
    );
}

#[test]
fn llvm_gets_the_file_for_a_flag_or_a_refusal() {
    let folder = Folder::new();
    folder.write("f.c", "int f(int x) { return x + 1; }");
    folder.write("patch.c", "__attribute__((patchable_function_entry(2))) int f(int x) { return x + 1; }");
    for (arguments, reason) in [
        ("-O2 -fstack-usage f.c", "f.c, because of -stack-usage-file"),
        ("-g -gsplit-dwarf f.c", "f.c, because of -gsplit-dwarf"),
        ("-O1 -mcmodel=large f.c", "f.c, because of -mcmodel=large"),
        ("-O2 --target=aarch64-linux-gnu f.c", "f.c, because of aarch64"),
        ("-O2 patch.c", "patch.c, because of this: in function '@f': the attribute \"patchable-function-entry\""),
        ("-O2 -x c - < patch.c", "-, because of this: in function '@f'"),
    ] {
        let ran =
            folder.shell(&format!("rm -f out.o && sloyd cc -c {arguments} -o out.o && readelf -p .comment out.o"));
        assert_has(&ran.err, &format!("sloyd: note: LLVM generates the code of {reason}"));
        assert!(!ran.ok().contains("sloyd"));
    }
    assert!(folder.has("out.su") && folder.has("out.dwo"));
}

#[test]
fn forbidden_calls_are_still_reported() {
    let folder = Folder::new();
    for (kind, status) in [("warning", 0), ("error", 1)] {
        folder.write(
            "call.c",
            format!("__attribute__(({kind}(\"not this\"))) void g(void);\nvoid f(int x) {{ if (x > LIMIT) g(); }}"),
        );
        let ran = folder.shell("sloyd cc -O2 -DLIMIT=1 -c call.c");
        assert_eq!(ran.status, Some(status));
        assert_has(&ran.err, &format!("call.c:2:32: {kind}: call to 'g' declared with '{kind}' attribute: not this"));
        folder.cc(Route::Object, "-O2 -DLIMIT=__INT_MAX__ call.c", "call.o");
    }
}

#[test]
fn the_output_is_the_same_at_any_number_of_threads() {
    let folder = Folder::new();
    folder.quietly("clang-22 -O1 -g -fPIC -c -emit-llvm $INPUTS/exceptions.cpp -o module.bc");
    for file_type in ["obj", "asm"] {
        let outputs = [1, 2, 7].map(|threads| {
            folder.quietly(&format!(
                "sloyd llc -relocation-model=pic -filetype={file_type} -j{threads} module.bc -o out"
            ));
            folder.read("out")
        });
        assert!(outputs[0].len() > 100_000, "it is large enough to be shared out");
        assert!(outputs.iter().all(|output| *output == outputs[0]), "{file_type}");
    }
}

/// The rule is wrong, so that its effect shows.
#[test]
fn a_build_takes_rules_only_if_they_are_proved_or_trusted() {
    let folder = Folder::new();
    folder.write("my.rules", "forget: x ^ 77 => x");
    folder.write("main.c", "int main(int count, char **words) { return count ^ 77; }");
    for flags in ["-O2", "-O2 -flto"] {
        let build = format!("SLOYD_RULES=my.rules sloyd cc {flags} main.c");
        assert_eq!(folder.quietly(&format!("SLOYD_TRUST_RULES=1 {build} && ./a.out; echo $?")), "1\n");
        let ran = folder.shell(&build);
        assert_eq!(ran.status, Some(1));
        assert_has(&ran.err, "`forget` is wrong");
    }
}
