//! Values and edges that a reading of the code easily misses.

use rayon::prelude::*;
use sloyd_frames::Report;

use crate::support::{Folder, is_copied};

fn prints(build: &str, expected: &str) -> Report {
    let folder = Folder::new();
    assert_eq!(folder.shell(&format!("{build} -w -o program; ./program")), expected, "{build}");
    let report = folder.rewrite("program", None).report;
    assert_eq!(folder.shell("./program"), expected, "{build}, rewritten");
    report
}

#[test]
fn a_static_chain_that_is_only_moved() {
    ["-O1", "-O2", "-Os"].par_iter().for_each(|level| {
        prints(&format!("gcc {level} $P/nested.c"), "5");
    });
}

#[test]
fn a_private_result_that_is_only_passed_on() {
    assert!(is_copied(&prints("clang-22 -O2 $P/swift.c", "1 20 300 6000 0"), "make"));
}

#[test]
fn jump_tables_of_every_form() {
    let builds = ["gcc -fPIC -mcmodel=large", "clang-22 -fPIC -mcmodel=large", "gcc -no-pie -fno-pic", "gcc"];
    builds.par_iter().for_each(|build| {
        prints(&format!("{build} -O2 $P/tables.c"), "173129 146357 27238 2928 276 21 1 150 20 ");
    });
}

#[test]
fn setjmp_without_its_name() {
    ["gcc", "clang-22"].par_iter().for_each(|compiler| {
        prints(&format!("{compiler} -O2 -s -static -Wl,--eh-frame-hdr $P/returns_twice.c"), "42");
    });
}

#[test]
fn misleading_assembly() {
    let cases = [
        ("bare_caller", 2),
        ("bare_code_runs_on", 3),
        ("result_passed_on", 2),
        ("chain_passed_on", 50),
        ("other_anchor", 2),
        ("callee_runs_on", 9),
        ("call_runs_on", 5),
        ("tail_call_past_the_end", 302),
        ("jump_past_the_end", 13),
        ("odd_table", 22),
        ("bare_jump", 43),
        ("bare_address", 53),
        ("short_table", 63),
        ("long_table", 73),
        ("untyped_label", 5),
        ("computed_loop", 5),
        ("wrapped_return_address", 25),
        ("escaped_return_address", 25),
    ];
    let builds = [
        ("gcc -I$P -shared $P/unseen.s -o library; gcc $P/unseen.c -Wl,--no-as-needed ./library", "library"),
        ("gcc -I$P -no-pie -rdynamic $P/unseen.s $P/unseen.c", "program"),
    ];
    for (build, rewritten) in builds {
        let folder = Folder::new();
        let run_all = |when| {
            for (name, expected) in cases {
                assert_eq!(folder.shell(&format!("./program {name}")), expected.to_string(), "{name}, {when}");
            }
        };
        folder.shell(&format!("{build} -o program"));
        run_all("as built");
        let report = folder.rewrite(rewritten, None).report;
        run_all("rewritten");
        for name in ["gives_to_bare_code", "gives_to_a_callee", "other_anchor", "jump_past_the_end", "odd_table"] {
            assert!(is_copied(&report, name), "{name}\n{}", report.table());
        }
    }
}
