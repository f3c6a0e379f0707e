//! IR in, IR out. With `UPDATE_EXPECTED=1`, the `.expected` files are rewritten, to be reviewed as a diff.

mod common;

use common::{assert_same_text, files, opt, run};

#[test]
fn reading_and_printing_match_llvm() {
    for file in files("cases/read", &["ll"]) {
        let source = std::fs::read(&file).unwrap();
        let printed = opt(&["-S"], &source).ok();
        assert_same_text(&printed, &run("opt-22", &["-S"], &source).ok(), &file);
        assert_same_text(&opt(&["-S"], &printed).ok(), &run("opt-22", &["-S"], &printed).ok(), &file);
    }
}

/// The pipelines that a case names. `; passes: P` is held against NAME.expected, and `; passes(X): P` against
/// NAME.X.expected.
fn pipelines(source: &str) -> Vec<(String, &str)> {
    let lines = source.lines().filter_map(|line| line.strip_prefix("; passes")?.split_once(": "));
    let extension =
        |label: &str| label.strip_prefix('(').map_or("expected".into(), |label| label.replace(')', ".expected"));
    lines.map(|(label, passes)| (extension(label), passes)).collect()
}

fn pass_folders() -> Vec<String> {
    let entries = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/cases")).unwrap();
    let names = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap());
    names.filter(|name| !matches!(name.as_str(), "errors" | "read")).collect()
}

/// `CASES=gvn` takes only the files whose path has that in it.
#[test]
fn passes_give_what_is_expected() {
    let wanted = std::env::var("CASES").unwrap_or_default();
    let mut failures = Vec::new();
    for file in pass_folders().iter().flat_map(|folder| files(&format!("cases/{folder}"), &["ll"])) {
        if !file.to_str().unwrap().contains(&wanted) {
            continue;
        }
        let source = std::fs::read_to_string(&file).unwrap();
        assert!(!pipelines(&source).is_empty(), "{file:?} has no `; passes:` line");
        for (extension, passes) in pipelines(&source) {
            let ran = opt(&["-S", "-verify-each", "-p", passes], &source);
            assert_eq!((ran.status, ran.err.as_str()), (Some(0), ""), "{file:?}");
            run("opt-22", &["-disable-output"], &ran.out).ok();
            let path = file.with_extension(extension);
            if std::env::var_os("UPDATE_EXPECTED").is_some() {
                std::fs::write(&path, &ran.out).unwrap();
            }
            let expected = std::fs::read_to_string(&path).unwrap_or_default();
            if ran.out != expected {
                failures
                    .push(format!("{path:?}\n{}", similar::TextDiff::from_lines(&expected, &ran.out).unified_diff()));
            }
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

/// Each paragraph of these files is a module whose first line is `; line:column: cause`.
#[test]
fn invalid_modules_are_refused_at_their_place() {
    for file in files("cases/errors", &["txt"]) {
        for case in std::fs::read_to_string(file).unwrap().split("\n\n") {
            let (place, cause) = case.lines().next().unwrap().strip_prefix("; ").unwrap().split_once(": ").unwrap();
            let ran = opt(&["-S"], case);
            assert_eq!((ran.status, ran.out.as_str()), (Some(1), ""), "{case}");
            assert_eq!(ran.err.lines().next().unwrap(), format!("<stdin>:{place}: error: {cause}"));
            assert_ne!(run("opt-22", &["-S"], case).status, Some(0), "LLVM accepts:\n{case}");
        }
    }
}

/// Seeded damage to valid files gives a result or an error, and what is accepted goes through every pass.
#[test]
fn damaged_files_never_crash() {
    let mut random = fastrand::Rng::with_seed(22);
    let settings = sloyd_pipeline::Settings::default();
    let passes = "mem2reg,instsimplify,instcombine,sink,indvars,separate-const-offset-from-gep,early-cse,dce";
    let pipeline = sloyd_pipeline::Pipeline::parse(passes, &settings).unwrap();
    let (mut accepted, mut refused) = (0, 0);
    for file in ["read", "mem2reg", "instcombine-memory", "instcombine-vectors", "indvars"]
        .iter()
        .flat_map(|folder| files(&format!("cases/{folder}"), &["ll"]))
    {
        let source = std::fs::read_to_string(file).unwrap();
        let words: Vec<&str> = source.split_inclusive([' ', '\n', ',', '(', ')']).collect();
        for _ in 0..1500 {
            let mut damaged = words.clone();
            let (at, from) = (random.usize(..words.len()), random.usize(..words.len()));
            damaged[at] = if random.u8(..4) == 0 { "" } else { words[from] };
            let text = damaged.concat();
            let Some(mut module) = sloyd_text::parse(&text).ok().filter(|module| sloyd_ir::verify(module).is_ok())
            else {
                refused += 1;
                continue;
            };
            accepted += 1;
            let outcome = pipeline.run(
                &mut module,
                &settings,
                sloyd_pipeline::RunOptions { verify_each: true, ..Default::default() },
            );
            assert!(outcome.failure.is_none(), "{:?}\n{text}", outcome.failure);
            let printed = sloyd_text::print_to_string(&module);
            assert!(sloyd_text::parse(&printed).is_ok(), "{printed}");
        }
    }
    assert!(accepted > 500 && refused > 500, "{accepted} accepted, {refused} refused");
}

/// `count` variables are each set once, in a row of ten times as many steps that may all leave for a block that
/// reads them.
fn variables_live_over_many_exits(count: usize) -> String {
    let mut text = String::from("declare i1 @fails()\ndeclare void @use(i32)\ndefine void @f(i32 %x) {\n");
    for index in 0..count {
        text += &format!("  %v{index} = alloca i32\n  store i32 0, ptr %v{index}\n");
    }
    text += "  br label %step0\n";
    for step in 0..10 * count {
        text += &format!("step{step}:\n  %c{step} = call i1 @fails()\n");
        if step % 10 == 5 {
            text += &format!("  store i32 %x, ptr %v{}\n", step / 10);
        }
        text += &format!("  br i1 %c{step}, label %exit, label %step{}\n", step + 1);
    }
    text += &format!("step{}:\n  br label %end\nexit:\n", 10 * count);
    for index in 0..count {
        text += &format!("  %l{index} = load i32, ptr %v{index}\n  call void @use(i32 %l{index})\n");
    }
    text + "  br label %end\nend:\n  ret void\n}\n"
}

#[test]
fn promotion_stops_short_of_quadratic_ssa_form() {
    let allocas_and_phis = |count: usize| {
        let ran = opt(&["-S", "-verify-each", "-p", "mem2reg"], variables_live_over_many_exits(count));
        assert_eq!(ran.status, Some(0), "{}", ran.err);
        (ran.out.matches("= alloca").count(), ran.out.matches("= phi").count())
    };
    // Liveness is given up here, and the phis that this puts in the last block must go again.
    assert_eq!(allocas_and_phis(60), (0, 60));
    assert_eq!(allocas_and_phis(120), (120, 0));
}
