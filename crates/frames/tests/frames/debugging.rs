use rayon::prelude::*;

use crate::support::{Folder, is_copied};

/// How often gdb stops at each place, in a run that must end as it does without gdb.
fn stops<const N: usize>(folder: &Folder, places: [&str; N]) -> [usize; N] {
    let breakpoints = places.map(|place| format!(r#"-ex 'dprintf {place},"at {place}\n"'"#)).join(" ");
    let session = folder.shell(&format!("gdb -nx -batch {breakpoints} -ex run ./program 2>&1"));
    assert!(session.contains(&folder.shell("./program")) && session.contains("exited normally"), "{session}");
    places.map(|place| session.lines().filter(|line| *line == format!("at {place}")).count())
}

#[test]
fn breakpoints_stop_in_copies_and_leave_the_jumps_whole() {
    let builds = [
        "gcc -O1 -g",
        "gcc -O2 -gdwarf-3 -fcf-protection -Wl,--emit-relocs",
        "g++ -O1 -g3 -gdwarf64 -fno-omit-frame-pointer -no-pie",
        "clang-22 -O1 -g -mllvm -enable-shrink-wrap=false -fuse-ld=lld -Wl,--gdb-index",
    ];
    builds.par_iter().for_each(|build| {
        let folder = Folder::new();
        folder.shell(&format!("{build} $P/lines.c -o program"));
        let report = folder.rewrite("program", None).report;
        assert!(is_copied(&report, if build.starts_with("g++") { "_Z5oftenlPl" } else { "often" }), "{build}");
        let lines = ["lines.c:7", "lines.c:8", "lines.c:10", "lines.c:11", "lines.c:20", "lines.c:4"];
        assert_eq!(stops(&folder, lines), [3, 3, 1, 1, 1, 2], "{build}");
        let [by_name, _] = stops(&folder, ["often", "lines.c:6"]);
        assert!(by_name >= 3, "{build}");
    });
}

#[test]
fn debug_information_that_cannot_be_edited_is_out_of_a_debuggers_reach() {
    let split_off = "objcopy --only-keep-debug program lines; objcopy -g --add-gnu-debuglink=lines program";
    let builds = [
        ("gcc -gz=zlib", "", "all debug information is dropped"),
        ("gcc", "objcopy --compress-debug-sections=zlib-gnu program", "all debug information is dropped"),
        ("gcc -gsplit-dwarf", "", "all debug information is dropped"),
        ("gcc", split_off, "its separate debug file no longer fits it"),
    ];
    builds.par_iter().for_each(|(build, then, warning)| {
        let folder = Folder::new();
        folder.shell(&format!("{build} -O1 -g -Wl,--build-id $P/lines.c -o program\n{then}"));
        let build_id = || folder.shell("readelf -n program | grep 'Build ID'");
        let (old_id, warnings) = (build_id(), folder.rewrite("program", None).warnings);
        assert!(matches!(&warnings[..], [only] if only.starts_with(warning)), "{build}: {warnings:?}");
        assert_ne!(build_id(), old_id);
        assert_eq!(stops(&folder, ["lines.c:7", "lines.c:20"]), [0, 0], "{build}");
    });
}
