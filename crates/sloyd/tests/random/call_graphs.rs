//! A function sees only what it has waited for, however its call graph is tangled.

use std::fmt::Write;

use fastrand::Rng;

use crate::common::{opt, seeds};

const FUNCTIONS: usize = 48;

/// Cycles of calls and of constant tables, among small and huge functions. Each ends when its argument runs out.
fn module(random: &mut Rng) -> String {
    let mut text = String::from("@sink = global i32 0\n");
    for index in 0..FUNCTIONS {
        // Mostly downwards, so that there are several SCCs, one above the other.
        let callee = |random: &mut Rng| random.usize(index.saturating_sub(12)..FUNCTIONS.min(index + 3));
        writeln!(text, "@t{index} = internal constant ptr @f{}", callee(random)).unwrap();
        writeln!(text, "define i32 @f{index}(i32 %n) {{\n  %done = icmp eq i32 %n, 0").unwrap();
        text += "  br i1 %done, label %end, label %go\nend:\n  ret i32 1\ngo:\n  %v0 = sub i32 %n, 1\n";
        let steps = if random.u8(..8) == 0 { 450 } else { random.usize(..4) };
        for step in 0..steps {
            let (next, rare) = (step + 1, steps < 4 || random.u8(..150) == 0);
            match random.u8(..4) {
                0 if rare => {
                    writeln!(text, "  %p{step} = load ptr, ptr @t{}", callee(random)).unwrap();
                    writeln!(text, "  %v{next} = call i32 %p{step}(i32 %v0)")
                }
                1 | 2 if rare => writeln!(text, "  %v{next} = call i32 @f{}(i32 %v0)", callee(random)),
                _ if steps < 4 => writeln!(text, "  %v{next} = mul i32 %v{step}, %n"),
                _ => writeln!(text, "  %v{next} = atomicrmw add ptr @sink, i32 %v{step} monotonic"),
            }
            .unwrap();
        }
        writeln!(text, "  ret i32 %v{steps}\n}}").unwrap();
    }
    text
}

#[test]
fn the_output_is_the_same_on_any_number_of_threads() {
    for seed in seeds(0..40) {
        let text = module(&mut Rng::with_seed(seed));
        let alone = opt(&["-S", "-O2", "-j1"], &text).ok();
        for threads in ["-j2", "-j7"] {
            assert!(opt(&["-S", "-O2", threads], &text).ok() == alone, "seed {seed}, {threads}");
        }
    }
}

#[test]
fn a_huge_function_in_a_cycle_is_inlined_where_that_is_forced() {
    let stores = "  store volatile i32 0, ptr %p\n".repeat(500);
    for (on_caller, on_call, copies) in [("", "", 1), ("", "alwaysinline", 2), ("flatten", "", 3)] {
        let text = format!(
            "define void @caller(ptr %p) {on_caller} {{
               call void @huge(ptr %p) {on_call}
               call void @huge(ptr %p)
               ret void
             }}
             define void @huge(ptr %p) {{\n{stores} call void @caller(ptr %p) noinline\n ret void\n}}"
        );
        let inlined = opt(&["-S", "-p", "inline"], text).ok();
        assert_eq!(inlined.matches("store volatile").count(), 500 * copies, "{on_caller}{on_call}");
    }
}
