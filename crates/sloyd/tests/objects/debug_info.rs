//! DWARF, as LLVM's verifier and gdb see it.

use std::fmt::Write;

use crate::{Folder, ROUTES, Route, assert_has};

fn verify(folder: &Folder, file: &str) {
    assert_has(&folder.quietly(&format!("llvm-dwarfdump-22 --verify {file}")), "No errors.");
}

fn gdb(folder: &Folder, commands: &[&str]) -> String {
    folder.write("commands", commands.join("\n"));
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
            "#0  observe (value=1257) at debugged.c:10",
            "#1  inner (factor=419, term=3) at debugged.c:14",
            "#2  outer (count=3, where=<origin>, scale=1.5) at debugged.c:25",
            ") at debugged.c:35",
            "\nproduct = 1257\n",
            "\nshifted = 419\n",
            "\ncalls = 41\n",
            "\npair = {low = 6, high = 6}\n",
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
        "print box.items", "ptype box",
    ]);
    for part in [
        "shapes::Box<short, 2, char>::total (this=, start=12)",
        "$1 = 18",
        "$2 = shapes::Kind::Flat",
        "$3 = &shapes::Base::id",
        "$4 = 2",
        "type = short",
        "$5 = {4, 5}",
        "public virtual shapes::Base {",
        "T total(const T &) const;",
    ] {
        assert_has(&shown, part);
    }
}

#[test]
fn gdb_shows_rust_enums_and_fortran_arrays() {
    let folder = Folder::new();
    for route in ROUTES {
        folder.llc(route, "$INPUTS/described.ll", "main.o");
        folder.quietly("clang-22 -no-pie main.o");
        verify(&folder, "main.o a.out");
        #[rustfmt::skip]
        let shown = gdb(&folder, &[
            "break main", "run", "set language rust", "print choice::SOME", "print choice::NONE", "print choice::SPLIT",
            "set language fortran", "print store::numbers(0)", "print store::greeting", "print store::second",
        ]);
        let values =
            "$1 = choice::Maybe::Just(77)\n$2 = choice::Maybe::Nothing\n$3 = [6, 7]\n$4 = 20\n$5 = 'hello'\n$6 = 9\n";
        assert_has(&shown, values);
    }
}

#[test]
fn a_node_that_holds_itself_makes_no_endless_tree() {
    let folder = Folder::new();
    folder.write(
        "cycles.ll",
        r#"!llvm.dbg.cu = !{!1}
           !llvm.module.flags = !{!0}
           !0 = !{i32 2, !"Debug Info Version", i32 3}
           !1 = distinct !DICompileUnit(language: DW_LANG_C_plus_plus, file: !2, emissionKind: FullDebug, retainedTypes: !{!4})
           !2 = !DIFile(filename: "cycles.cpp", directory: "/")
           !3 = distinct !DICompositeType(tag: DW_TAG_array_type, baseType: !4, elements: !{!3})
           !4 = distinct !DICompositeType(tag: DW_TAG_structure_type, name: "own", scope: !4, templateParams: !{!5, !6})
           !5 = distinct !DITemplateValueParameter(name: "value", type: !3, value: !{!5})
           !6 = distinct !DITemplateValueParameter(tag: DW_TAG_GNU_template_parameter_pack, name: "pack", value: !{!6})"#,
    );
    folder.llc(Route::Object, "cycles.ll", "cycles.o");
    assert_has(&folder.quietly("readelf -p .debug_str cycles.o"), "pack");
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
        assert_has(&shown, "#0  second (given=1) at ");
        assert_has(&shown, "second.c:4\n#1  main (count=1, ");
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

/// A function with more variables than registers, in random loops and branches. `truth[N]` is always the value of `vN`.
fn crowded_function(random: &mut fastrand::Rng, variables: usize) -> String {
    let mut text = String::from("long fresh(int), sink;\nint flip(void);\nvoid crowded(void) {\n");
    for index in 0..variables {
        _ = writeln!(text, "long v{index} = fresh({index});");
    }
    let mut depth = 0;
    for _ in 0..60 {
        let [first, second] = [(); 2].map(|()| random.usize(..variables));
        match random.u8(..8) {
            0 | 1 if depth < 3 => {
                _ = writeln!(text, "{} (flip()) {{", if random.bool() { "if" } else { "while" });
                depth += 1;
            }
            2 | 3 if depth > 0 => {
                text.push_str("}\n");
                depth -= 1;
            }
            4 | 5 => _ = writeln!(text, "v{first} = fresh({first});"),
            _ => _ = writeln!(text, "sink += v{first} * v{second};"),
        }
    }
    let sum: Vec<String> = (0..variables).step_by(2).map(|index| format!("v{index}")).collect();
    text + &"}\n".repeat(depth) + &format!("sink ^= {};\n}}\n", sum.join(" ^ "))
}

#[test]
fn optimized_variables_have_their_true_values_at_every_instruction() {
    const VARIABLES: usize = 18;
    let folder = Folder::new();
    folder.write(
        "main.c",
        "long truth[32], ticks; unsigned state = 1; void crowded(void);
         long fresh(int index) { return truth[index] = ++ticks * 1000 + index; }
         int flip(void) { state = state * 1103515245 + 12345; return (state >> 16) % 5 < 3; }
         int main() { crowded(); }",
    );
    let (mut known, mut unknown) = (0, 0);
    for seed in 0..4 {
        folder.write("crowded.c", crowded_function(&mut fastrand::Rng::with_seed(seed), VARIABLES));
        folder.cc(ROUTES[seed as usize % 2], "-O2 -g crowded.c", "crowded.o");
        folder.quietly("clang-22 -g main.c crowded.o");
        #[rustfmt::skip]
        let shown = gdb(&folder, &[
            "set print repeats unlimited", "break crowded", "run",
            "while $_caller_is(\"main\")", "echo truth", "output truth", "echo \\n", "info locals", "nexti", "end",
        ]);
        let mut previous: Vec<&str> = Vec::new();
        for step in shown.split("truth{").skip(1) {
            let (truth, locals) = step.split_once('}').unwrap();
            let truth: Vec<&str> = truth.split(", ").collect();
            for (index, value) in locals.lines().filter_map(|line| line.strip_prefix('v')?.split_once(" = ")) {
                let index: usize = index.parse().unwrap();
                if value == "<optimized out>" {
                    unknown += 1;
                    continue;
                }
                // Just after a call, its result is yet to be assigned.
                assert!(
                    value == truth[index] || previous.get(index) == Some(&value),
                    "seed {seed}: v{index} in {step}"
                );
                known += 1;
            }
            previous = truth;
        }
    }
    // Half of the variables die early.
    assert!(known > 4000 && known > unknown, "{known} values are known, and {unknown} are not");
}
