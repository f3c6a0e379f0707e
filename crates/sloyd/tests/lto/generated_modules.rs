//! Generated sets of modules, whose globals meet with every linkage, against `llvm-link-22`.

use std::fmt::Write;

use rayon::prelude::*;

use crate::common::{Folder, seeds};

const NAMES: usize = 8;

/// Every value tells which module it is from. The last two names are one comdat, in the modules that define them.
fn module(random: &mut fastrand::Rng, file: usize, owners: &[usize], comdat: &str) -> String {
    let mut text = String::new();
    let mut used = Vec::new();
    let pick = |random: &mut fastrand::Rng, choices: &[&'static str]| *random.choice(choices).unwrap();
    for (name, &owner) in owners.iter().enumerate() {
        let linkage = match random.u8(..40) {
            0 => "",
            _ if owner == file => "",
            1..6 => continue,
            6..14 => "external",
            _ => pick(random, &["weak", "weak_odr", "linkonce", "linkonce_odr", "available_externally", "common"]),
        };
        let visibility = pick(random, &["", "", "", "hidden", "protected"]);
        let address = pick(random, &["", "unnamed_addr", "unnamed_addr", "local_unnamed_addr"]);
        let (size, align) = (random.u8(1..4), 1 << random.u8(..4));
        used.push(format!("ptr @g{name}"));
        let head = format!("@g{name} = {linkage} {visibility} {address} global");
        _ = match (name % 2 == 0, linkage) {
            (true, "external") => writeln!(text, "{head} i8"),
            (true, "common") => writeln!(text, "{head} [{size} x i32] zeroinitializer, align {align}"),
            (true, _) => writeln!(text, "{head} {{ i32, ptr }} {{ i32 {file}, ptr @g{name} }}, align {align}"),
            (false, "external" | "common") => writeln!(text, "declare {visibility} i32 @g{name}() {address}"),
            (false, _) => writeln!(text, "define {linkage} {visibility} i32 @g{name}() {address} {{ ret i32 {file} }}"),
        };
    }
    if random.bool() {
        let size = if comdat == "samesize" { 1 + u8::from(random.u8(..8) == 0) } else { random.u8(1..4) };
        _ = writeln!(text, "$key = comdat {comdat}\n@key = weak_odr global [{size} x i8] zeroinitializer, comdat");
        _ = writeln!(text, "@member = weak_odr global i32 {file}, comdat($key)");
        used.extend(["ptr @key".into(), "ptr @member".into()]);
    }
    _ = writeln!(text, "@list = appending global [1 x i32] [i32 {file}]");
    _ = writeln!(text, "@uses{file} = global [{} x ptr] [{}]", used.len(), used.join(", "));
    let (most, least, word) = (random.u8(..4), random.u8(..4), random.u8(..3));
    _ = writeln!(text, "!llvm.module.flags = !{{!0, !1, !2, !3}}");
    _ = writeln!(text, "!0 = !{{i32 7, !\"max\", i32 {most}}}\n!1 = !{{i32 8, !\"min\", i32 {least}}}");
    _ = writeln!(text, "!2 = !{{i32 2, !\"warning\", i32 {word}}}");
    _ = writeln!(text, "!3 = !{{i32 1, !\"error\", i32 {}}}", u8::from(random.u8(..50) == 0));
    text
}

/// The globals and nodes of a module, in an order of their own.
fn contents(text: &str) -> Vec<String> {
    let joined = text.replace("{\n", "{");
    let mut lines: Vec<String> = joined.lines().filter(|line| !line.is_empty()).map(String::from).collect();
    lines.sort();
    lines
}

#[test]
fn the_winners_are_those_of_llvm_link() {
    let is_linked = |seed: u64| {
        let (mut random, folder) = (fastrand::Rng::with_seed(seed), Folder::new());
        let count = random.usize(2..5);
        let owners: Vec<usize> = (0..NAMES).map(|_| random.usize(..3 * count)).collect();
        let comdat = *random.choice(&["any", "largest", "samesize"]).unwrap();
        for file in 0..count {
            folder.write(&format!("{file}.ll"), module(&mut random, file, &owners, comdat));
        }
        let (ours, theirs) = (folder.shell("sloyd link -S ?.ll"), folder.shell("llvm-link-22 -S ?.ll"));
        let inputs = || folder.quietly("tail -n +1 ?.ll");
        assert_eq!(ours.status, theirs.status, "seed {seed}: {}{}{}", ours.err, theirs.err, inputs());
        assert_eq!(contents(&ours.out), contents(&theirs.out), "seed {seed}:\n{}", inputs());
        ours.status == Some(0)
    };
    let outcomes: Vec<bool> = seeds(0..120).into_par_iter().map(is_linked).collect();
    let linked = outcomes.iter().filter(|&&is_linked| is_linked).count();
    assert!(linked > outcomes.len() / 2 && linked < outcomes.len(), "{linked} of {} were linked", outcomes.len());
}
