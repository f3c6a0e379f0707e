//! Csmith's programs print the same checksum as with clang's unoptimized code.

use std::sync::atomic::{AtomicUsize, Ordering};

use crate::common::Folder;
use crate::{for_seeds, has_v3};

#[test]
fn csmith_programs_behave_as_with_clang() {
    let (compared, endless) = (AtomicUsize::new(0), AtomicUsize::new(0));
    for_seeds(0..24, |seed| {
        let folder = Folder::new();
        let processor = if seed % 2 == 1 && has_v3() { "x86-64-v3" } else { "x86-64" };
        folder.quietly(&format!(
            "csmith --seed {seed} --max-funcs 4 --no-argc -o program.c >/dev/null && \
             clang-22 -w -I/usr/include/csmith -march={processor} -O2 -Xclang -disable-llvm-passes -emit-llvm -c program.c && \
             llc-22 -O0 -relocation-model=pic -filetype=obj program.bc -o theirs.o && cc -fuse-ld=gold theirs.o -o theirs"
        ));
        let expected = folder.shell("ulimit -t 1; ./theirs");
        if expected.status != Some(0) {
            endless.fetch_add(1, Ordering::Relaxed);
            return;
        }
        // Optimized code, and code as the front end left it or with only its variables in registers.
        let (passes, level) = if seed % 4 < 2 { ("verify", "-O0") } else { ("mem2reg", "-O2") };
        for (passes, level) in [("default<O2>", "-O2"), (passes, level)] {
            let printed = folder.quietly(&format!(
                "sloyd opt '-passes={passes}' program.bc | \
                 sloyd llc {level} -verify-machineinstrs -relocation-model=pic -filetype=obj -o ours.o && \
                 cc -fuse-ld=gold ours.o -o ours && ulimit -t 10 && ./ours # seed {seed}"
            ));
            assert_eq!(printed, expected.out, "seed {seed}, {passes}, {level}");
        }
        compared.fetch_add(1, Ordering::Relaxed);
    });
    let (compared, endless) = (compared.into_inner(), endless.into_inner());
    println!("{compared} programs were compared, and {endless} did not end in a second");
    assert!(compared > 2 * endless);
}
