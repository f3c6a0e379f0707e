use object::{Object, ObjectSection, ObjectSymbol, RelocationKind, RelocationTarget};
use rayon::prelude::*;
use sloyd_frames::x86::decode;
use sloyd_frames::{Optimized, Outcome, Report};

use crate::support::{Folder, is_copied, outcome};

/// Builds `program`, which must print the same once rewritten, and again once stripped.
fn survives(build: &str) -> Report {
    let folder = Folder::new();
    folder.shell(&format!("{build} -o program"));
    let expected = folder.shell("./program");
    let Optimized { report, .. } = folder.rewrite("program", None);
    assert_eq!(folder.shell("./program"), expected, "{build}");
    assert_eq!(folder.shell("strip program 2>&1; ./program"), expected, "{build}, stripped");
    report
}

fn every_build(compilers: [&str; 2], source: &str) -> Vec<String> {
    let flags = ["-O1", "-O2", "-Os"].map(|level| ["", "no-"].map(|no| format!("{level} -f{no}omit-frame-pointer")));
    compilers
        .iter()
        .flat_map(|compiler| flags.as_flattened().iter().map(move |flags| format!("{compiler} {flags} -w {source}")))
        .collect()
}

#[test]
fn frames_of_every_shape_are_understood_and_behave_the_same() {
    every_build(["gcc", "clang-22"], "$P/shapes.c").par_iter().for_each(|build| {
        let report = survives(build);
        let unknown = report.functions.iter().filter(|function| function.frame.is_none());
        assert_eq!(unknown.map(|function| &function.name).collect::<Vec<_>>(), ["_start"], "{build}");
        assert!(is_copied(&report, "early") && report.copied() >= 4, "{build}\n{}", report.table());
    });
}

#[test]
fn every_way_to_link() {
    let builds = [
        "gcc -no-pie -fno-pic",
        "gcc -Wl,--emit-relocs -fcf-protection -fno-plt",
        "gcc -s",
        "gcc -static -Wl,--eh-frame-hdr",
        "gcc -static-pie",
        "gcc -Wl,-z,noseparate-code,--build-id=none -fstack-protector-all -fstack-clash-protection",
        "clang-22 -fuse-ld=lld -Wl,--emit-relocs",
        "clang-22 -fuse-ld=lld -no-pie -fno-pic -g -gz",
    ];
    builds.par_iter().for_each(|build| assert!(survives(&format!("{build} -O2 $P/shapes.c")).copied() >= 4, "{build}"));
}

/// Every relative relocation must give the bytes that are there, and every reference out of a copy must have one.
#[test]
fn the_linkers_relocations_stay_true() {
    for compiler in ["g++", "clang++-22 -fuse-ld=lld"] {
        let folder = Folder::new();
        folder.shell(&format!("{compiler} -O2 -std=c++17 -Wl,--emit-relocs $P/throws.cpp -o program"));
        let image = folder.rewrite("program", None).image;
        let file = object::read::elf::ElfFile64::<object::LittleEndian>::parse(&image[..]).unwrap();
        let mut counts = [0; 2];
        for (name, count) in [".text", ".text.lean"].into_iter().zip(&mut counts) {
            let section = file.section_by_name(name).unwrap();
            let (start, bytes) = (section.address(), section.data().unwrap());
            for (field, relocation) in section.relocations() {
                let RelocationTarget::Symbol(symbol) = relocation.target() else { panic!("{relocation:?}") };
                let symbol = file.symbol_by_index(symbol).unwrap();
                if matches!(relocation.kind(), RelocationKind::Relative | RelocationKind::PltRelative)
                    && !symbol.is_undefined()
                {
                    let distance = (symbol.address() as i64 + relocation.addend() - field as i64) as i32;
                    assert_eq!(
                        bytes[(field - start) as usize..][..4],
                        distance.to_le_bytes(),
                        "{compiler}: {field:#x}"
                    );
                    *count += 1;
                }
            }
            for each in decode(bytes, start).filter(|_| name == ".text.lean") {
                let leaves = each.is_ip_rel_memory_operand() || (1..start).contains(&each.near_branch_target());
                assert!(
                    !leaves || section.relocations().any(|(field, _)| (each.ip()..each.next_ip()).contains(&field))
                );
            }
        }
        assert!(counts.iter().all(|&count| count > 10), "{counts:?}");
    }
}

#[test]
fn shared_libraries() {
    ["gcc", "clang-22 -fuse-ld=lld"].par_iter().for_each(|compiler| {
        let folder = Folder::new();
        folder
            .shell(&format!("{compiler} -O2 -fPIC -shared $P/shapes.c -o libshapes.so; gcc ./libshapes.so -o program"));
        let expected = folder.shell("./program");
        assert!(is_copied(&folder.rewrite("libshapes.so", None).report, "early"));
        assert_eq!(folder.shell("./program"), expected);
        assert_eq!(folder.shell("strip libshapes.so 2>&1; gcc ./libshapes.so -o program 2>&1; ./program"), expected);
    });
}

#[test]
fn exceptions_pass_through_copies_and_land_in_them() {
    let builds = [
        "g++ -O2",
        "g++ -O1 -fno-omit-frame-pointer -no-pie -fno-pic",
        "clang++-22 -O2 -fuse-ld=lld",
        "g++ -O2 -static-pie",
    ];
    builds.par_iter().for_each(|build| {
        let report = survives(&format!("{build} -std=c++17 $P/throws.cpp"));
        assert!(is_copied(&report, "cleans") && is_copied(&report, "catches"), "{build}\n{}", report.table());
    });
}

#[test]
fn rust_panics() {
    let report = survives("rustc -O --edition 2021 $P/panics.rs");
    assert!(report.copied() > 50 && report.understood_share() > 0.95, "{}", report.table());
}

#[test]
fn copies_can_be_interrupted_and_unwound_at_every_instruction() {
    ["gcc -O2", "gcc -O1 -fno-omit-frame-pointer", "clang-22 -O2"].par_iter().for_each(|compiler| {
        let folder = Folder::new();
        let expected = folder.shell(&format!("{compiler} -w -Wl,-z,now $P/steps.c -o program; ./program"));
        folder.rewrite("program", None);
        let printed = folder.shell("./program");
        let (results, steps) = printed.trim_end().rsplit_once('\n').unwrap();
        assert_eq!(format!("{results}\n0\n"), expected);
        assert!(results.ends_with(", 0 failures") && steps.parse::<u32>().unwrap() > 200, "{printed}");
    });
}

#[test]
fn backtraces_and_debug_information() {
    let folder = Folder::new();
    let expected = folder.shell("gcc -O2 -g $P/traces.c -o program; ./program");
    let Optimized { report, warnings, .. } = folder.rewrite("program", None);
    assert!(is_copied(&report, "middle") && !is_copied(&report, "deepest"), "{}", report.table());
    assert_eq!(warnings, ["the changed functions have lost the debug information for their variables"]);
    assert_eq!(folder.shell("./program"), expected);
    let session =
        folder.shell("gdb -nx -batch -ex 'info scope middle' -ex 'break deepest' -ex run -ex bt ./program 2>&1");
    let frames: Vec<_> = session.lines().filter(|line| line.starts_with('#')).collect();
    let names = ["deepest (a=1) at ", "middle () at ", "main (count="];
    assert!(frames.len() == 3 && frames.iter().zip(names).all(|(frame, name)| frame.contains(name)), "{session}");
    assert!(!session.contains("Symbol b is"), "{session}");
}

#[test]
fn conventions_are_taken_from_the_code() {
    let report = survives("gcc -I$P $P/conventions.s");
    let accesses_saved = |name| match outcome(&report, name) {
        Outcome::Copied { accesses_saved, .. } => accesses_saved,
        other => panic!("{name}: {other:?}"),
    };
    assert_eq!(
        ["frugal", "peculiar", "deep_leaf", "wasteful", "binds_lazily"].map(accesses_saved),
        [2.0, 2.0, 4.0, 3.0, 2.0]
    );
    assert_eq!(outcome(&report, "loops_early"), Outcome::Left("a jump leads into its first five bytes"));
    assert_eq!(outcome(&report, "dispatches"), Outcome::Left("it saves and spills nothing"));
    let obstacles = [
        ("restartable", "a second entry, a probe, or a label whose address is taken"),
        ("sees_return_address", "a use of the return address"),
        ("forgets_a_row", "a stack pointer that is not where the unwind table says"),
    ];
    for (name, cause) in obstacles {
        assert!(
            matches!(outcome(&report, name), Outcome::NotUnderstood(obstacle) if obstacle.cause == cause),
            "{name}"
        );
    }
}

#[test]
fn a_profile_may_have_names_in_any_encoding() {
    let folder = Folder::new();
    folder.shell(r"gcc -O1 $P/traces.c -o program; objcopy --redefine-sym middle=$(printf 'caf\351') program");
    let profile = b"0 [unknown] 0 1 caf\xe9 0 0 900\r\n";
    let report = sloyd_frames::optimize(&folder.read("program"), Some(profile)).unwrap().report;
    assert!(report.json().contains(r#""calls": 900"#), "{}", report.json());
}

#[test]
fn a_profile_chooses_the_path() {
    let folder = Folder::new();
    let listing =
        folder.shell("gcc -O1 $P/traces.c -o program; objdump -d --no-show-raw-insn --disassemble=middle program");
    let lines: Vec<_> = listing.lines().filter_map(|line| line.trim().split_once(":\t")).collect();
    let hexadecimal = |text: &str| u64::from_str_radix(text, 16).unwrap();
    let branch = lines.iter().position(|(_, text)| text.starts_with("jg ")).expect(&listing);
    let targets = [lines[branch].0, lines[branch + 1].0, lines[branch].1.split_whitespace().nth(1).unwrap()];
    let [branch, common, rare] = targets.map(|address| hexadecimal(address) - hexadecimal(lines[0].0));
    let outcome_with = |target: u64| {
        let profile = format!("0 [unknown] 0 1 middle 0 0 900\n1 middle {branch:x} 1 middle {target:x} 0 900\n");
        let report = sloyd_frames::optimize(&folder.read("program"), Some(profile.as_bytes())).unwrap().report;
        assert!(report.json().contains(r#""calls": 900, "frame": {"size": "#), "{}", report.json());
        outcome(&report, "middle")
    };
    assert!(matches!(outcome_with(common), Outcome::Copied { accesses_saved, .. } if accesses_saved >= 8.0));
    assert_eq!(outcome_with(rare), Outcome::Left("its likely paths need their frame"));
}

#[test]
fn the_output_is_the_same_at_any_thread_count() {
    let folder = Folder::new();
    folder.shell("gcc -O2 -static-pie $P/traces.c -o program");
    let [one, many] = [1, 5].map(|threads| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        pool.install(|| sloyd_frames::optimize(&folder.read("program"), None).unwrap())
    });
    assert!(one.report.copied() > 100 && one.image == many.image && one.report.json() == many.report.json());
}

/// `CSMITH_SEEDS=500` makes a long run of it.
#[test]
fn generated_programs() {
    let seeds = std::env::var("CSMITH_SEEDS").map_or(12, |count| count.parse().unwrap());
    let builds = every_build(["gcc", "clang-22"], "-I/usr/include/csmith -fno-inline program.c");
    let copied = (1..=seeds).into_par_iter().filter_map(|seed: usize| {
        let folder = Folder::new();
        folder.shell(&format!(
            "csmith --seed {seed} --max-funcs 6 -o program.c; {} -o program",
            builds[seed % builds.len()]
        ));
        // Some of them never end.
        let expected = Some(folder.shell("timeout 1 ./program || true")).filter(|printed| !printed.is_empty())?;
        let copied = folder.rewrite("program", None).report.copied();
        assert_eq!(folder.shell("timeout 60 ./program"), expected, "seed {seed}");
        Some(copied)
    });
    let copied: Vec<_> = copied.collect();
    println!("{} programs ended, with {} copies", copied.len(), copied.iter().sum::<usize>());
    assert!(copied.iter().sum::<usize>() >= seeds / 2, "{copied:?}");
}

#[test]
fn programs_without_the_c_library() {
    for linking in [
        "-static",
        "-static -Wl,--build-id=none",
        "-static -Wl,-z,noseparate-code",
        "-static -fuse-ld=lld-22",
        "-static -fuse-ld=lld-22 -Wl,--build-id=none",
        "-static -fuse-ld=gold",
        "-static-pie",
        "-static-pie -Wl,--build-id=none",
        "-static-pie -fuse-ld=lld-22",
    ] {
        let build = format!(
            "clang-22 -O2 -mllvm -enable-shrink-wrap=false -nostdlib -Wl,--eh-frame-hdr {linking} $P/freestanding.c"
        );
        assert!(is_copied(&survives(&build), "pick"), "{linking}");
    }
}
