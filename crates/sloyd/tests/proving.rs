//! `sloyd check`, `sloyd rules`, and the options of `sloyd opt` that prove, as a user meets them.

mod common;

use std::fs;
use std::process::Command;

use tempfile::TempDir;

/// A folder to run commands in, with a cache of its own.
struct Desk(TempDir);

impl Desk {
    fn with(files: &[(&str, &str)]) -> Self {
        let folder = tempfile::tempdir().unwrap();
        files.iter().for_each(|(name, text)| fs::write(folder.path().join(name), text).unwrap());
        Self(folder)
    }

    fn read(&self, name: &str) -> Option<String> {
        fs::read_to_string(self.0.path().join(name)).ok()
    }

    /// Runs `sloyd` with these words, and checks its exit status and that each of `expected` is in what it says.
    #[track_caller]
    fn expect(&self, words: &str, status: i32, expected: &[&str]) {
        let mut command = Command::new(env!("CARGO_BIN_EXE_sloyd"));
        command.args(words.split(' ')).current_dir(&self.0).env("XDG_CACHE_HOME", self.0.path().join("cache"));
        let output = command.output().unwrap();
        let said = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
        assert_eq!(output.status.code(), Some(status), "{said}");
        expected.iter().for_each(|part| assert!(said.contains(part), "no {part:?} in:\n{said}"));
    }
}

fn function(name: &str, ty: &str, instruction: &str) -> String {
    format!("define {ty} @{name}({ty} noundef %x, {ty} noundef %y) {{\n  %r = {instruction}\n  ret {ty} %r\n}}\n")
}

/// A right transformation that simplification alone does not see through.
fn right_pair(ty: &str) -> String {
    let target = format!("xor {ty} %x, %y\n  %s = and {ty} %x, %y\n  %t = add {ty} %r, %s");
    function("src", ty, &format!("or {ty} %x, %y"))
        + &function("tgt", ty, &target).replace(&format!("ret {ty} %r"), &format!("ret {ty} %t"))
}

fn wrong_pair() -> String {
    function("src", "i32", "add i32 %x, %y") + &function("tgt", "i32", "add nsw i32 %x, %y")
}

#[test]
fn a_pair_is_proved_or_refuted() {
    let desk = Desk::with(&[("right.ll", &right_pair("i32")), ("wrong.ll", &wrong_pair())]);
    desk.expect("check right.ll", 0, &["@src: proved"]);
    desk.expect("check wrong.ll", 1, &["the target is poison", "%x = i32 ", "%y = i32 ", "%r = add: i32 poison"]);
}

#[test]
fn a_formula_past_the_limit_is_undecided() {
    let desk = Desk::with(&[("wrong.ll", &wrong_pair())]);
    desk.expect("check --max-terms 1 wrong.ll", 3, &["@src: undecided", "so large a formula", "operand of a return"]);
}

#[test]
fn two_modules_are_compared_by_name() {
    let before = function("f", "i8", "mul i8 %x, 4") + &function("g", "i8", "sdiv i8 %x, 4");
    let after = function("g", "i8", "ashr i8 %x, 2") + &function("f", "i8", "shl i8 %x, 2");
    let desk = Desk::with(&[("a.ll", &before), ("b.ll", &after), ("c.ll", &function("f", "i8", "shl i8 %x, 2"))]);
    desk.expect("check a.ll b.ll", 1, &["@f: proved\n@g: refuted", "1 proved, 1 refuted, 0 undecided"]);
    desk.expect("check a.ll b.ll --function f", 0, &["@f: proved"]);
    desk.expect("check a.ll c.ll", 3, &["@g: undecided: the second module does not define it"]);
    desk.expect("check a.ll c.ll --function g", 2, &["c.ll defines no function @g"]);
}

#[test]
fn a_changed_constant_is_not_overlooked() {
    let module = |text| {
        let function = "define void @f() {\n  call void @show(ptr @s)\n  ret void\n}";
        format!("@s = constant [2 x i8] c\"{text}\"\ndeclare void @show(ptr)\n{function}\n")
    };
    let desk = Desk::with(&[("a.ll", &module("hi")), ("b.ll", &module("ho"))]);
    desk.expect("check a.ll a.ll", 0, &["@f: proved"]);
    desk.expect("check a.ll b.ll", 3, &["differs between the modules"]);
}

#[test]
fn bad_input_is_refused_with_its_place() {
    let mismatched = function("src", "i8", "add i8 %x, %y") + &function("tgt", "i9", "add i9 %x, %y");
    let desk =
        Desk::with(&[("bad.ll", &function("src", "i8", "add i8 %x, %z")), ("types.ll", &mismatched), ("empty.ll", "")]);
    desk.expect("check bad.ll", 2, &["bad.ll:2:"]);
    desk.expect("check types.ll", 2, &["i8 (i8, i8)", "i9 (i9, i9)"]);
    desk.expect("check empty.ll", 2, &["defines no function @src"]);
    desk.expect("check missing.ll", 2, &["cannot read missing.ll"]);
    desk.expect("check - -", 2, &["only one of the modules"]);
    desk.expect("check --frobnicate empty.ll", 2, &["--frobnicate"]);
}

#[test]
fn without_a_solver_only_few_inputs_are_proved() {
    let desk =
        Desk::with(&[("small.ll", &right_pair("i8")), ("large.ll", &right_pair("i32")), ("wrong.ll", &wrong_pair())]);
    desk.expect("check --no-solver small.ll", 0, &["proved"]);
    desk.expect("check --no-solver wrong.ll", 1, &["refuted"]);
    desk.expect("check --no-solver large.ll", 3, &["install z3"]);
    desk.expect("check --solver ./absent large.ll", 3, &["could not be started"]);
}

#[cfg(unix)]
#[test]
fn names_do_not_reach_the_solver() {
    use std::os::unix::fs::PermissionsExt;
    let pair = right_pair("i32").replace("%x", "%\"odd|) (assert false) (|\"");
    let desk = Desk::with(&[("pair.ll", &pair), ("logging-z3", "#!/bin/sh\ntee queries | z3 \"$@\"")]);
    fs::set_permissions(desk.0.path().join("logging-z3"), fs::Permissions::from_mode(0o755)).unwrap();
    desk.expect("check --solver ./logging-z3 pair.ll", 0, &["@src: proved"]);
    let queries = desk.read("queries").unwrap();
    assert!(queries.contains("(declare-const ") && !queries.contains("odd|"), "{queries}");
}

#[cfg(unix)]
#[test]
fn a_broken_solver_gives_undecided_and_does_not_live_on() {
    let lies = "while read -r line; do case $line in *check-sat*) echo sat ;; \
                *get-value*) echo \"($(seq -f '(t%g #b0)' 30))\" ;; esac; done";
    let solvers = [
        ("crashes", "exit 1", "ended without an answer"),
        ("babbles", "echo perhaps; cat >/dev/null", "makes no sense"),
        ("lies", lies, "does not satisfy"),
        ("hangs", "sleep 600 & echo $! >child; wait", "reached its limit"),
    ];
    let desk = Desk::with(&[("pair.ll", &right_pair("i32"))]);
    for (name, script, reason) in solvers {
        // A shell writes it: a file that this process has open for writing cannot be run by a sibling test's child.
        let mut install = Command::new("sh");
        install
            .args(["-c", r#"printf '#!/bin/sh\n%s\n' "$1" >"$0"; chmod +x "$0""#, name, script])
            .current_dir(&desk.0);
        assert!(install.status().unwrap().success());
        desk.expect(&format!("check --timeout 2 --solver ./{name} pair.ll"), 3, &[reason]);
    }
    let state =
        Command::new("ps").args(["-o", "stat=", "-p", desk.read("child").unwrap().trim()]).output().unwrap().stdout;
    assert!(
        state.trim_ascii().is_empty() || state.trim_ascii().starts_with(b"Z"),
        "the solver's child is still running"
    );
}

const RIGHT_RULE: &str = "my_rule: (x ^ 77) - (x & -78) => 77 & ~x\n";
const WRONG_RULE: &str = "\nmy_mistake: x ^ 77 => x | 77\n";

#[test]
fn rules_are_proved_once_and_then_listed() {
    let desk = Desk::with(&[("my.rules", RIGHT_RULE)]);
    desk.expect("rules list my.rules", 0, &["my_rule\tmy.rules:1:1\tnot proved"]);
    desk.expect("rules prove my.rules", 0, &["1 of 1 rules proved, 0 of them earlier"]);
    desk.expect("rules prove --no-solver my.rules --record proofs.txt", 0, &["1 of them earlier"]);
    desk.expect("rules prove --no-solver --fresh my.rules", 3, &["undecided"]);
    desk.expect("rules show my_rul my.rules", 2, &["the nearest is `my_rule`"]);
    desk.expect("rules show my_rule my.rules", 0, &["my.rules:1:1", RIGHT_RULE, "i64; tested at i65 i128"]);
    assert!(desk.read("proofs.txt").unwrap().starts_with("sloyd proof record, version 1\nmy_rule "));
}

#[test]
fn rules_about_addresses_respect_provenance_bounds_and_strides() {
    let verdict = |rule: &str, status: i32, said: &str| {
        Desk::with(&[("my.rules", rule)]).expect("rules prove my.rules", status, &[said]);
    };
    verdict("r: p == q ? getelementptr(p, i) : getelementptr(q, i) => getelementptr(q, i)", 1, "in object B");
    verdict("r: getelementptr(p, i) <u getelementptr(q, i) => p <u q", 1, "a value that the source cannot");
    verdict("r: getelementptr[nusw](p, i) => getelementptr[inbounds](p, i)", 1, "the target is poison");
    verdict("r: getelementptr[inbounds](p, i) == p => i == 0", 1, "the stride is 0");
    verdict("r: g @ getelementptr(p, i) == p if g.stride == 1 => i == 0", 0, "1 of 1 rules proved");
}

#[test]
fn lint_finds_a_pattern_that_is_not_canonical() {
    let rule = |less: &str| format!("clear_lowest: ctpop(x & ({less})) + zext(x != 0) => ctpop(x)\n");
    let folder = Desk::with(&[("odd.rules", &rule("x - 1")), ("plain.rules", &rule("x + -1"))]);
    folder.expect("rules lint odd.rules", 1, &["odd.rules:1:1: `clear_lowest` never fires", "the `sub`"]);
    folder.expect("rules lint plain.rules", 0, &[]);
}

#[test]
fn find_generalizes_what_the_optimizer_leaves() {
    let body = "%bit = shl i64 1, %x\n  %kept = and i64 %bit, 21037060\n  %r = icmp eq i64 %kept, 0";
    let desk = Desk::with(&[("in.ll", &format!("define i1 @f(i64 %x) {{\n  {body}\n  ret i1 %r\n}}\n"))]);
    desk.expect(
        "rules find in.ll",
        0,
        &["# Fires once", "one(one(1 << x) & A) == 0 => trunc((A ^ -1) >>u x)", "1 rules"],
    );
    desk.expect("rules find --no-solver in.ll", 2, &["install z3"]);
}

#[test]
fn mistakes_in_rules_point_at_their_place() {
    let desk = Desk::with(&[("wrong.rules", WRONG_RULE), ("typo.rules", "a: x + => x"), ("old.txt", "version 0")]);
    desk.expect("rules prove wrong.rules", 1, &["wrong.rules:2:1: error: `my_mistake` is wrong", "x = i"]);
    desk.expect("rules prove typo.rules", 2, &["typo.rules:1:8: error"]);
    desk.expect("rules prove wrong.rules --record old.txt", 2, &["old.txt:1: error"]);
}

#[test]
fn opt_uses_only_proved_rules_unless_told_to_trust() {
    let input = function("f", "i8", "xor i8 %x, 77\n  %m = and i8 %x, -78\n  %s = sub i8 %r, %m")
        .replace("ret i8 %r", "ret i8 %s");
    let desk = Desk::with(&[("in.ll", &input), ("right.rules", RIGHT_RULE), ("wrong.rules", WRONG_RULE)]);
    let opt = "opt -S -passes=instcombine in.ll -o out.ll";
    desk.expect(&format!("{opt} --rules wrong.rules"), 1, &["`my_mistake` is wrong", "--trust-rules"]);
    desk.expect(&format!("{opt} --rules wrong.rules --trust-rules --check"), 1, &["instcombine on @f: refuted"]);
    assert_eq!(desk.read("out.ll"), None);
    desk.expect(&format!("{opt} --rules right.rules --print-rules --check"), 0, &["my_rule", "1 proved, 0 refuted"]);
    assert!(!desk.read("out.ll").unwrap().contains("sub"));
}

#[test]
fn rules_that_undo_each_other_give_a_warning_and_correct_code() {
    let rules = "there: x * 4 => x << 2\nback: x << 2 => x * 4\n";
    let desk = Desk::with(&[("in.ll", &function("f", "i8", "mul i8 %x, 4")), ("cycle.rules", rules)]);
    let opt = "opt -S -passes=instcombine in.ll --rules cycle.rules --trust-rules --check";
    desk.expect(opt, 0, &["warning: instcombine ran out of fuel in '@f'", "rule there, rule back", " 0 refuted"]);
}

#[test]
fn folds_that_rest_on_the_target_or_the_library_are_not_refuted() {
    let input = r#"
        @table = constant [8 x i32] [i32 1, i32 2, i32 3, i32 4, i32 5, i32 6, i32 7, i32 8]
        @buffer = global [8 x i32] zeroinitializer
        @text = constant [3 x i8] c"ab\00"
        declare void @look(ptr readonly captures(none))
        define i64 @strlen(ptr %s) {
          ret i64 2
        }
        define i64 @defined_library_function() {
          %n = call i64 @strlen(ptr @text)
          ret i64 %n
        }
        define i64 @preferred_alignment() {
          %low = and i64 ptrtoint (ptr @buffer to i64), 15
          ret i64 %low
        }
        declare ptr @guess()
        declare void @tell(i1)
        define void @two_guesses_of_an_address() {
          %slot = alloca i16
          %guess = call ptr @guess()
          %first = icmp eq ptr inttoptr (i64 4096 to ptr), %slot
          %second = icmp eq ptr %guess, %slot
          call void @tell(i1 %first)
          call void @tell(i1 %second)
          ret void
        }
        define void @constant_for_its_copy() {
          %copy = alloca [8 x i32], align 4
          call void @llvm.memcpy.p0.p0.i64(ptr %copy, ptr @table, i64 32, i1 false)
          call void @look(ptr noalias %copy)
          ret void
        }"#;
    let desk = Desk::with(&[("in.ll", input)]);
    desk.expect("opt -S -passes=instcombine --check in.ll -o out.ll", 0, &["0 refuted"]);
    let output = desk.read("out.ll").unwrap();
    assert!(output.contains("ret i64 0") && !output.contains("alloca") && !output.contains("call i64"), "{output}");
}

#[test]
fn a_loop_that_allocates_without_end_is_given_up() {
    let source = "define void @f(ptr %out) {\n  br label %loop\nloop:\n  %slot = alloca i8\n  %zero = sub i8 1, 1\n  \
        store i8 %zero, ptr %slot\n  br label %loop\n}";
    let ran = common::opt(&["--check", "-disable-output", "-passes=instsimplify"], source);
    assert!(ran.status == Some(0) && ran.err.contains("more than 256 objects"), "{ran:?}");
}

/// A module whose `@clear` stores to `place` under these attributes, and is called with `@counter`.
fn clearing(place: &str, attributes: &str) -> String {
    format!(
        "@counter = global i32 1
        define internal void @clear(ptr %place) {attributes} {{
          store i32 0, ptr {place}
          ret void
        }}
        define i32 @main() {{
          call void @clear(ptr @counter)
          %status = load i32, ptr @counter
          ret i32 %status
        }}"
    )
}

#[test]
fn a_private_function_is_judged_by_its_callers() {
    let desk = Desk::with(&[
        ("before.ll", &clearing("%place", "memory(argmem: write)")),
        ("right.ll", &clearing("@counter", "memory(write)")),
        ("wrong.ll", &clearing("@counter", "memory(argmem: write)")),
    ]);
    desk.expect("check before.ll right.ll", 0, &["@clear: proved\n@main: proved"]);
    desk.expect("check before.ll wrong.ll", 1, &["when reached from @main", "in @clear: store: undefined behaviour"]);
    desk.expect("check before.ll wrong.ll --function main", 1, &["@main: refuted"]);
    desk.expect("check before.ll right.ll --function clear", 1, &["@clear: refuted"]);
}

#[test]
fn a_function_whose_address_is_known_is_judged_alone() {
    let module = |place| clearing(place, "") + "\n@table = global ptr @clear";
    let desk = Desk::with(&[("before.ll", &module("%place")), ("after.ll", &module("@counter"))]);
    desk.expect("check before.ll after.ll", 1, &["@clear: refuted"]);
}

#[test]
fn opt_checks_the_passes_that_cross_calls() {
    let desk = Desk::with(&[("in.ll", &clearing("%place", ""))]);
    for (pass, proved) in [("ipsccp", 1), ("inline", 1), ("function-attrs", 2)] {
        let tally = format!("check: {proved} proved, 0 refuted, 0 undecided");
        desk.expect(&format!("opt --check -disable-output -passes={pass} in.ll"), 0, &[&tally]);
    }
}

#[test]
fn tags_of_two_modules_are_compared_by_their_names() {
    let module = |stored: &str, other: &str, [first, second]: [u32; 2]| {
        format!(
            r#"define void @f(ptr %p) {{
              store i32 0, ptr %p, !tbaa !{{!{first}, !{first}, i64 0}}
              ret void
            }}
            !0 = !{{!"types"}}
            !{first} = !{{!"{stored}", !0, i64 0}}
            !{second} = !{{!"{other}", !0, i64 0}}"#
        )
    };
    let desk = Desk::with(&[
        ("int.ll", &module("int", "float", [1, 2])),
        ("renumbered.ll", &module("int", "float", [2, 1])),
        ("float.ll", &module("float", "int", [1, 2])),
    ]);
    desk.expect("check int.ll renumbered.ll", 0, &["@f: proved"]);
    desk.expect("check int.ll float.ll", 1, &["the type of the byte", "source: int", "target: float"]);
}

#[test]
fn what_the_default_pipeline_makes_of_tagged_code_is_proved() {
    let input = r#"
        define i32 @f(ptr noundef %p, ptr noundef %q) nounwind {
          %slot = alloca ptr
          store ptr %p, ptr %slot, !tbaa !{!4, !4, i64 0}
          %copy = load ptr, ptr %slot, !tbaa !{!4, !4, i64 0}
          store i32 1, ptr %copy, !tbaa !{!2, !2, i64 0}
          store float 2.0, ptr %q, !tbaa !{!3, !3, i64 0}
          %v = load i32, ptr %p, !tbaa !{!2, !2, i64 0}
          ret i32 %v
        }
        !0 = !{!"types"}
        !1 = !{!"char", !0, i64 0}
        !2 = !{!"int", !1, i64 0}
        !3 = !{!"float", !1, i64 0}
        !4 = !{!"pointer", !1, i64 0}"#;
    let desk = Desk::with(&[("in.ll", input)]);
    desk.expect("opt -S -O2 in.ll -o out.ll", 0, &[]);
    let output = desk.read("out.ll").unwrap();
    assert!(output.contains("ret i32 1") && output.contains("norecurse"), "{output}");
    desk.expect("check in.ll out.ll", 0, &["@f: proved"]);
}
