//! Variables, sections and symbols.

use std::collections::BTreeSet;
use std::fmt::Write;

use crate::{Folder, LINKERS, ROUTES, Route, assert_has};

/// What an object says, whatever the order of its sections and symbols.
fn facts(folder: &Folder, object: &str) -> BTreeSet<String> {
    let mut facts = BTreeSet::new();
    let mut heading = String::new();
    for line in folder.quietly(&format!("llvm-objdump-22 -t -r -s {object}")).lines().skip(2) {
        if line.ends_with(':') {
            heading = line.to_owned();
        } else if !line.is_empty() && !line.contains(" df ") {
            facts.insert(format!("{heading} {line}"));
        }
    }
    // The name, type, size, size of entries, flags and alignment of each section with contents.
    for line in folder.quietly(&format!("llvm-readelf-22 -S {object}")).lines() {
        let words: Vec<&str> = line.split_once("] ").map_or("", |(_, rest)| rest).split_whitespace().collect();
        if let [name, ty, _, _, size, entry_size, flags @ .., _, _, align] = &words[..]
            && *size != "000000"
        {
            // The GNU assembler states the size of a pointer there, and LLVM does not.
            let entry_size = if ty.ends_with("_ARRAY") { "" } else { entry_size };
            facts.insert(format!("{name} {ty} {size} {entry_size} {flags:?} {align}"));
        }
    }
    facts
        .retain(|fact| ![".comment", "strtab", ".symtab", ".group", ".rela."].iter().any(|table| fact.contains(table)));
    facts
}

#[test]
fn variables_are_laid_out_as_llvm_does() {
    let folder = Folder::new();
    for model in ["static", "pic"] {
        let arguments = format!("$INPUTS/initializers.ll -data-sections -relocation-model={model}");
        folder.quietly(&format!("llc-22 {arguments} -filetype=obj -o theirs.o"));
        let theirs = facts(&folder, "theirs.o");
        assert!(theirs.len() > 200, "{theirs:#?}");
        for route in ROUTES {
            folder.llc(route, &arguments, "ours.o");
            let ours = facts(&folder, "ours.o");
            let (missing, extra): (Vec<_>, Vec<_>) =
                (theirs.difference(&ours).collect(), ours.difference(&theirs).collect());
            assert!(
                missing.is_empty() && extra.is_empty(),
                "{model}, {route:?}: lacks {missing:#?}, and has {extra:#?}"
            );
        }
    }
}

#[test]
fn unnamed_private_and_awkward_names_stay_apart() {
    let folder = Folder::new();
    folder.write(
        "names.ll",
        r#"@0 = internal global i32 1
           @1 = private global i32 2
           @"a\22b" = internal global i32 3
           @"a\0Ab" = internal global i32 4
           @"%rax" = private global i32 5
           @"." = internal global i32 6
           @"7 $up(,)" = hidden global i32 7
           @all = global [7 x ptr] [ptr @0, ptr @1, ptr @"a\22b", ptr @"a\0Ab", ptr @"%rax", ptr @".", ptr @"7 $up(,)"]
           define i32 @sum() {
             %a = load i32, ptr @"a\22b"
             %b = load i32, ptr @"7 $up(,)"
             %c = add i32 %a, %b
             ret i32 %c
           }"#,
    );
    folder.write("main.c", "extern int *all[7], sum(void); int main() { for (int i = 0; i < 7; i++) __builtin_printf(\"%d \", *all[i]); __builtin_printf(\"%d\", sum()); }");
    for route in ROUTES {
        folder.llc(route, "names.ll -relocation-model=pic -data-sections", "names.o");
        assert_eq!(folder.quietly("clang-22 main.c names.o && ./a.out"), "1 2 3 4 5 6 7 10");
    }
}

#[test]
fn prefix_data_comes_just_before_the_function() {
    let folder = Folder::new();
    folder.write("prefix.ll", "define i32 @f() prefix i32 1234 { ret i32 5 }");
    folder.write("main.c", "int f(void); int main() { __builtin_printf(\"%d %d\", ((int *)f)[-1], f()); }");
    for route in ROUTES {
        folder.llc(route, "prefix.ll", "prefix.o");
        assert_eq!(folder.quietly("clang-22 main.c prefix.o && ./a.out"), "1234 5");
    }
}

#[test]
fn an_object_may_have_more_sections_than_its_header_can_count() {
    const COUNT: usize = 66_000;
    let folder = Folder::new();
    let mut module = String::new();
    for index in 0..COUNT {
        _ = writeln!(module, "@v{index} = global i32 {}", index + 1);
    }
    module.push_str("$last = comdat any\n@own = private global i32 8\n@last = global ptr @own, comdat");
    folder.write("many.ll", &module);
    folder.write(
        "main.c",
        "extern int v0, v65999, *last; int main() { __builtin_printf(\"%d %d %d\", v0, v65999, *last); }",
    );
    folder.llc(Route::Object, "many.ll -data-sections", "many.o");
    assert_has(&folder.quietly("readelf -h many.o"), "0 (660");
    for linker in LINKERS {
        assert_eq!(folder.quietly(&format!("clang-22 {linker} main.c many.o && ./a.out")), "1 66000 8");
    }
}

#[test]
fn the_stack_is_not_executable() {
    let folder = Folder::new();
    folder.write("main.c", "int main() { return 0; }");
    for route in ROUTES {
        folder.cc(route, "main.c", "main.o");
        let headers = folder.quietly("clang-22 main.o && readelf -lW a.out | grep GNU_STACK");
        assert_has(&headers, " RW ");
    }
}
