//! `sloyd link`, on small named cases and on real programs.

use crate::common::{Folder, files, opt, run};

/// A case starts with `; link ARGUMENTS`, and each of its modules with `; file NAME`. What is expected is the messages,
/// and then the output. `UPDATE_EXPECTED=1` rewrites that.
#[test]
fn links_give_what_is_expected() {
    for file in files("lto/cases", &["txt"]) {
        let (folder, source) = (Folder::new(), std::fs::read_to_string(&file).unwrap());
        let mut parts = source.split("; file ");
        let arguments = parts.next().unwrap().lines().find_map(|line| line.strip_prefix("; link ")).unwrap();
        for (name, text) in parts.map(|part| part.split_once('\n').unwrap()) {
            folder.write(name, text);
        }
        let ran = folder.shell(&format!("sloyd link -S {arguments}"));
        let is_refused = ran.err.contains("error:");
        assert_eq!(ran.status, Some(is_refused.into()), "{file:?}: {}", ran.err);
        assert_eq!(folder.shell(&format!("llvm-link-22 -S {arguments}")).status != Some(0), is_refused, "{file:?}");
        run("opt-22", &["-disable-output"], &ran.out).ok();
        let (path, result) = (file.with_extension("expected"), ran.err + &ran.out);
        if std::env::var_os("UPDATE_EXPECTED").is_some() {
            std::fs::write(&path, &result).unwrap();
        }
        assert_eq!(result, std::fs::read_to_string(path).unwrap(), "{file:?}");
    }
}

/// These files have every kind of type, constant, instruction and node, each of which must reach the new context.
#[test]
fn a_module_linked_alone_keeps_its_bodies() {
    let mut compared = 0;
    let folders = ["read", "inline", "gvn", "sroa", "simplifycfg", "instcombine-vectors", "loop-vectorize"];
    for file in folders.iter().flat_map(|folder| files(&format!("cases/{folder}"), &["ll"])) {
        let read = || sloyd_text::parse(std::fs::read(&file).unwrap()).unwrap();
        let (before, input) = (read(), sloyd_transform::LinkInput::new("alone", read()));
        if sloyd_ir::verify(&before).is_err() {
            continue;
        }
        let after = sloyd_transform::link_modules(vec![input]).unwrap().module;
        assert!(sloyd_ir::verify(&after).is_ok(), "{file:?}");
        // Numbers change, since unused globals go.
        let numbers = regex_lite::Regex::new("[!#@][0-9]+").unwrap();
        let text = |function| numbers.replace_all(&sloyd_text::print_function(function), "N").into_owned();
        for function in after.functions() {
            let Some(id) = before.cx.find_global(after.cx.global_name(function.id)) else { continue };
            assert_eq!(text(function), text(before.function(id).unwrap()), "{file:?}");
            compared += 1;
        }
    }
    assert!(compared > 200, "{compared}");
}

#[test]
fn programs_that_are_split_and_linked_again_do_the_same() {
    for (compiler, name, parts) in [("clang-22", "machine.c", 5), ("clang++-22", "library.cpp", 3)] {
        let folder = Folder::new();
        let source = format!("{}/tests/programs/{name}", env!("CARGO_MANIFEST_DIR"));
        folder.quietly(&format!("{compiler} -w -g -c -emit-llvm {source} -o whole.bc"));
        folder.quietly(&format!("llvm-split-22 -j {parts} -o part whole.bc"));
        folder.quietly("sloyd link -j 1 part? -o one.bc && sloyd link -j 4 part? -o four.bc && cmp one.bc four.bc");
        folder.quietly("opt-22 -disable-output one.bc");
        let [before, after] =
            ["whole", "one"].map(|name| folder.quietly(&format!("{compiler} {name}.bc -lm && ./a.out")));
        assert_eq!(after, before, "{name}");
    }
}

#[test]
fn archives_are_linked_whole_and_bad_inputs_are_named() {
    let folder = Folder::new();
    folder.write("a.ll", "@a = global i8 1");
    folder.write("b.ll", "@b = global i8 2");
    folder
        .quietly("sloyd as a.ll && sloyd as b.ll && llvm-ar-22 rc both.a a.bc b.bc && llvm-ar-22 rcT thin.a a.bc b.bc");
    for archive in ["both.a", "thin.a"] {
        assert!(folder.quietly(&format!("sloyd link -S {archive}")).ends_with("@a = global i8 1\n@b = global i8 2\n"));
    }
    folder.write("out.bc", "kept");
    folder.write("bad.ll", "@c = global i8 @d");
    folder.quietly("head -c 200 both.a > cut.a");
    for (inputs, message) in [
        ("both.a b.ll", "sloyd: error: 'b' is defined twice: in both.a(b.bc) and in b.ll"),
        ("a.ll bad.ll", "bad.ll:1:16: error: "),
        ("a.ll none.ll", "sloyd: error: cannot read none.ll: "),
        ("cut.a", "sloyd: error: cut.a is a damaged archive: "),
    ] {
        let ran = folder.shell(&format!("sloyd link {inputs} -o out.bc"));
        assert!(ran.status == Some(1) && ran.err.starts_with(message), "{ran:?}");
        assert_eq!(folder.read("out.bc"), b"kept");
    }
}

#[test]
fn the_public_names_are_a_list_or_a_file() {
    let folder = Folder::new();
    folder.write("names", "exact\r\n\nlib_?\n");
    let names = folder.0.path().join("names");
    let module =
        ["main", "exact", "exactly", "lib_a", "lib_ab", "x1"].map(|name| format!("@{name} = global i8 0\n")).concat();
    let file = format!("-internalize-public-api-file={}", names.display());
    let arguments = ["-S", "-passes=internalize", "-internalize-public-api-list=main,x[0-9]", &file];
    let ours = opt(&arguments, &module).ok();
    let hidden: Vec<&str> = ours.lines().filter(|line| line.contains("internal")).collect();
    assert_eq!(hidden, ["@exactly = internal global i8 0", "@lib_ab = internal global i8 0"]);
    assert_eq!(ours, run("opt-22", &arguments, &module).ok());
}
