//! DWARF, as LLVM's verifier and gdb see it.

use crate::{Folder, ROUTES, Route, assert_has};

fn verify(folder: &Folder, file: &str) {
    assert_has(&folder.quietly(&format!("llvm-dwarfdump-22 --verify {file}")), "No errors.");
}

fn gdb(folder: &Folder, commands: &[&str]) -> String {
    folder.write("commands", &commands.join("\n"));
    let ran = folder.shell("gdb -nx -batch -iex 'set print address off' -x commands a.out");
    assert_eq!(ran.status, Some(0), "{}{}", ran.out, ran.err);
    ran.out
}

#[test]
fn gdb_shows_lines_inlined_frames_arguments_and_locals() {
    let folder = Folder::new();
    folder.quietly("cp $INPUTS/debugged.c .");
    for (route, flags) in [
        (Route::Object, "-O0 -gdwarf-5"),
        (Route::Object, "-O2 -gdwarf-5"),
        (Route::Object, "-O2 -gdwarf-4"),
        (Route::Text, "-O0 -gdwarf-4"),
        (Route::Text, "-O2 -gdwarf-5"),
    ] {
        folder.cc(route, &format!("{flags} debugged.c"), "main.o");
        folder.quietly("clang-22 main.o");
        verify(&folder, "main.o a.out");
        #[rustfmt::skip]
        let shown = gdb(&folder, &[
            "break outer", "run", "print *where", "print palette", "print mixed.bytes[0] + per_thread", "delete",
            "break observe", "continue", "continue", "backtrace", "up", "info locals", "up", "info locals", "delete",
            "break 30", "continue", "print row", "list outer:done,+0",
        ]);
        for part in [
            "outer (count=3, where=<origin>, scale=1.5) at debugged.c:20",
            "$1 = {x = 1, flag = 5, more = 300, weight = 2.5}",
            "$2 = {{RED, GREEN}, {GREEN, RED}}",
            "$3 = 81",
            "#0  observe (value=1203) at debugged.c:10",
            "#1  inner (factor=401, term=3) at debugged.c:14",
            "#2  outer (count=3, where=<origin>, scale=1.5) at debugged.c:25",
            ") at debugged.c:35",
            "\nproduct = 1203\n",
            "\nshifted = 401\n",
            "\ncalls = 41\n",
            "\npair = {low = 3, high = 9}\n",
            "\nconstant = -9\n",
            "\nnext = 4\n",
            "$4 = {0, 2, 4}",
            "29\tdone:",
        ] {
            assert!(shown.contains(part), "{route:?} {flags}: no {part:?} in:\n{shown}");
        }
    }
}

#[test]
fn gdb_shows_classes_templates_and_namespaces() {
    let folder = Folder::new();
    folder.cc(Route::Object, "-g $INPUTS/debugged.cpp", "main.o");
    folder.quietly("clang++-22 main.o");
    verify(&folder, "a.out");
    #[rustfmt::skip]
    let shown = gdb(&folder, &[
        "break total", "run", "print id + items[1] + sides + made", "print kind", "print member", "print N", "whatis T", "up",
        "print box.total(box.items[0])",
    ].map(|command| if command == "up" { "delete\nup" } else { command }));
    for part in [
        "shapes::Box<short, 2, char>::total (this=, start=12)",
        "$1 = 18",
        "$2 = shapes::Kind::Flat",
        "$3 = &shapes::Base::id",
        "$4 = 2",
        "type = short",
        "$5 = 13",
    ] {
        assert_has(&shown, part);
    }
}

#[test]
fn several_units_each_have_their_own_lines() {
    let folder = Folder::new();
    folder.write("first.c", "int second(int);\nint main(int count, char **words) {\n  return second(count);\n}\n");
    folder
        .write("second.c", "volatile int sink;\nint second(int given) {\n  sink = given;\n  return sink - given;\n}\n");
    folder.quietly(
        "clang-22 -O2 -g -c -emit-llvm first.c second.c && llvm-link-22 first.bc second.bc | opt-22 -O2 -o both.bc",
    );
    for route in ROUTES {
        folder.llc(route, "both.bc -relocation-model=pic", "both.o");
        folder.quietly("clang-22 both.o");
        verify(&folder, "both.o a.out");
        let shown = gdb(&folder, &["break second.c:4", "run", "backtrace"]);
        assert_has(&shown, "#0  second (given=1) at second.c:4");
        assert_has(&shown, ") at first.c:3");
    }
}

#[test]
fn much_inlined_code_verifies_and_is_the_same_without_debug_information() {
    let folder = Folder::new();
    for (source, level) in [("exceptions.cpp", "-O2"), ("frames.c", "-O0"), ("debugged.c", "-O2")] {
        folder.quietly(&format!("clang-22 {level} -g -c -emit-llvm $INPUTS/{source} -o with.bc"));
        folder.quietly("opt-22 -strip-debug with.bc -o without.bc");
        let code = |name: &str| {
            folder.llc(Route::Object, &format!("{level} -relocation-model=pic {name}.bc"), "code.o");
            folder.quietly("objdump -dr code.o")
        };
        let without = code("without");
        assert!(without.contains("ret") && without == code("with"), "{source}");
        verify(&folder, "code.o");
        for version in [4, 5] {
            folder.llc(Route::Text, &format!("{level} -dwarf-version={version} with.bc"), "text.o");
            verify(&folder, "text.o");
        }
    }
}
