//! Functions with parameters and results that no C compiler makes call between our code and `llc`'s, in both directions.

use crate::common::Folder;

const TYPES: [&str; 14] = [
    "{ i64, i128 }",
    "[1 x i128]",
    "{ i24, i128 }",
    "i128",
    "i192",
    "{ i192 }",
    "<3 x half>",
    "<3 x bfloat>",
    "<1 x i128>",
    "<1 x i192>",
    "<2 x i192>",
    "<1 x i320>",
    "<3 x double>",
    "<5 x i16>",
];

/// Each value goes from `@in` through a call to `@out`, after 0 to 6 integers and before one more.
#[test]
fn odd_types_are_passed_as_llc_passes_them() {
    let mut callees = String::new();
    let mut callers = "@in = external global [64 x i8]\n@out = external global [64 x i8]\n".to_string();
    let mut checks = String::new();
    for (number, (ty, before)) in TYPES.iter().flat_map(|ty| (0..7).map(move |before| (ty, before))).enumerate() {
        let [types, zeros] = ["i64, ", "i64 0, "].map(|each| each.repeat(before));
        callees += &format!(
            "define {ty} @f{number}({types}{ty} %value, i64 %last) {{\n  %is_right = icmp eq i64 %last, 77
  %result = select i1 %is_right, {ty} %value, {ty} zeroinitializer\n  ret {ty} %result\n}}\n"
        );
        callers += &format!(
            "declare {ty} @f{number}({types}{ty}, i64)\ndefine void @c{number}() {{\n  %value = load {ty}, ptr @in, align 1
  %result = call {ty} @f{number}({zeros}{ty} %value, i64 77)\n  store {ty} %result, ptr @out, align 1\n  ret void\n}}\n"
        );
        checks += &format!("void c{number}(void); show(c{number}, \"{ty} after {before}\");\n");
    }
    let folder = Folder::new();
    folder.write("callees.ll", callees);
    folder.write("callers.ll", callers);
    folder.write(
        "main.c",
        format!(
            "#include <stdio.h>\nunsigned char in[64], out[64];\nstatic void show(void (*call)(void), const char *name) {{
               for (int i = 0; i < 64; i++) in[i] = i + 1, out[i] = 0;
               call();
               for (int i = 0; i < 64; i++) printf(\"%d \", in[i] == out[i]);
               puts(name);\n}}\nint main(void) {{\n{checks}}}\n"
        ),
    );
    folder.quietly(
        "cc -c main.c && for side in callees callers; do \
         llc-22 -relocation-model=pic -filetype=obj $side.ll -o $side.theirs.o && \
         sloyd llc -verify-machineinstrs -relocation-model=pic -filetype=obj $side.ll -o $side.ours.o || exit; done",
    );
    let run = |callees: &str, callers: &str| {
        folder.quietly(&format!("cc main.o callees.{callees}.o callers.{callers}.o -o program && ./program"))
    };
    let expected = run("theirs", "theirs");
    assert!(expected.lines().all(|line| line.starts_with("1 1 1 ")), "{expected}");
    for (callees, callers) in [("ours", "theirs"), ("theirs", "ours"), ("ours", "ours")] {
        let printed = run(callees, callers);
        let wrong: Vec<&str> = expected.lines().filter(|line| !printed.contains(line)).collect();
        assert!(wrong.is_empty(), "{callers} calls {callees}: {wrong:#?}");
    }
}
