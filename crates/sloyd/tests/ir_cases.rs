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

fn check_pass(folder: &str, passes: &str) {
    check_against(folder, passes, "expected");
}

fn check_against(folder: &str, passes: &str, extension: &str) {
    for file in files(&format!("cases/{folder}"), &["ll"]) {
        let actual = opt(&["-S", "-verify-each", "-p", passes], std::fs::read(&file).unwrap()).ok();
        run("opt-22", &["-disable-output"], &actual).ok();
        let expected = file.with_extension(extension);
        if std::env::var_os("UPDATE_EXPECTED").is_some() {
            std::fs::write(&expected, &actual).unwrap();
        }
        assert_same_text(&actual, &std::fs::read_to_string(&expected).unwrap(), &file);
    }
}

#[test]
fn mem2reg() {
    check_pass("mem2reg", "mem2reg");
}

#[test]
fn dce() {
    check_pass("dce", "dce");
}

#[test]
fn instcombine() {
    check_pass("instcombine", "instcombine");
}

#[test]
fn instsimplify() {
    check_pass("instsimplify", "instsimplify");
}

#[test]
fn memory_folds() {
    check_pass("memory", "instcombine");
}

#[test]
fn vector_folds() {
    check_pass("vectors", "instcombine");
}

#[test]
fn float_folds() {
    check_pass("floats", "instcombine");
}

#[test]
fn sink() {
    check_pass("sink", "sink");
    check_against("sink", "instcombine", "combined.expected");
}

#[test]
fn early_cse() {
    check_pass("early-cse", "early-cse<memssa>");
}

#[test]
fn indvars() {
    check_pass("indvars", "indvars");
}

#[test]
fn scalar_and_loop_passes() {
    ["sroa", "sccp", "gvn", "dse", "licm"].into_iter().for_each(|pass| check_pass(pass, pass));
    check_pass("simplifycfg", "simplifycfg<switch-to-lookup;sink-common-insts>");
    check_pass("threading", "jump-threading");
}

#[test]
fn module_passes() {
    check_pass("inline", "inline");
    check_pass("globals", "globalopt,ipsccp,function-attrs,globaldce");
}

#[test]
fn whole_pipeline() {
    check_pass("whole", "default<O2>");
}

#[test]
fn split_addresses() {
    check_pass("addresses", "separate-const-offset-from-gep,early-cse");
    for form in ["lower-gep", "lower-arith"] {
        let passes = format!("separate-const-offset-from-gep<{form}>,early-cse");
        check_against("addresses", &passes, &format!("{form}.expected"));
    }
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
    let settings = sloyd_passes::Settings::default();
    let passes = "mem2reg,instsimplify,instcombine,sink,indvars,separate-const-offset-from-gep,early-cse,dce";
    let pipeline = sloyd_passes::Pipeline::parse(passes, &settings).unwrap();
    let (mut accepted, mut refused) = (0, 0);
    for file in ["read", "mem2reg", "memory", "vectors", "indvars"]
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
                sloyd_passes::RunOptions { verify_each: true, ..Default::default() },
            );
            assert!(outcome.failure.is_none(), "{:?}\n{text}", outcome.failure);
            let printed = sloyd_text::print_to_string(&module);
            assert!(sloyd_text::parse(&printed).is_ok(), "{printed}");
        }
    }
    assert!(accepted > 500 && refused > 500, "{accepted} accepted, {refused} refused");
}
