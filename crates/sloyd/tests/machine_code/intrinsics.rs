//! Every `llvm.x86.*` intrinsic of the supported levels gives what `llc`'s code does, on random operands.

use std::fmt::Write;

use fastrand::Rng;

use crate::common::Folder;
use crate::has_v3;

const NAMES: &str = include_str!("../../../ir/src/intrinsic/generated/names.txt");
const SIGNATURES: &str = include_str!("../../../ir/src/intrinsic/generated/signatures.txt");
const ATTRIBUTES: &str = include_str!("../../../ir/src/intrinsic/generated/attributes.txt");

const LEGACY: [&str; 10] =
    ["sse.", "sse2.", "sse3.", "ssse3.", "sse41.", "sse42.", "aesni.", "pclmulqdq", "addcarry", "subborrow"];
const VEX: [&str; 5] = ["avx.", "avx2.", "fma.", "bmi.", "vcvtps2ph"];
/// Those of later processors, and those that change the processor's own state.
const LEFT_OUT: [&str; 8] =
    [".512", "aesni.aesdec.", "aesni.aesenc.", "last.256", "pclmulqdq.256", "avx2.vpdp", "mxcsr", "sse3.m"];

/// Each function reads its operands from `in`, 32 bytes apart, and writes to `out`.
const DRIVER: &str = r#"
#include <stdio.h>
#include <string.h>
extern struct { const char *name; void (*run)(void *, void *); } table[];
int main(void) {
    static const unsigned special[] = {0, 1, 7, 31, -1u, 0x80000000, 0x7fffffff, 0x3f800000, 0x7f800000, 0x7ff00000};
    unsigned long state = 1;
    for (int row = 0; table[row].name; row++) {
        unsigned long hash = 0;
        for (int trial = 0; trial < 300; trial++) {
            unsigned in[128], out[32] = {0};
            for (int i = 0; i < 128; i++) {
                state = state * 6364136223846793005 + 1442695040888963407;
                in[i] = (state >> 60) < 5 * (trial % 4) ? special[(state >> 32) % (trial % 8 == 7 ? 2 : 10)] : state >> 24;
            }
            if (trial % 5 == 0) memcpy(in + 8, in, 32);
            table[row].run(in, out);
            for (int i = 0; i < 32; i++) hash = hash * 1000003 + out[i];
        }
        printf("%s %lx\n", table[row].name, hash);
    }
}
"#;

fn spelled(pattern: &str) -> String {
    match pattern.split(':').collect::<Vec<_>>()[..] {
        ["v", lanes, element] => format!("<{lanes} x {}>", spelled(element)),
        ["f32"] => "float".into(),
        ["f64"] => "double".into(),
        ["p0"] => "ptr".into(),
        _ => pattern.into(),
    }
}

fn line_at<'a>(table: &'a str, offset: &str) -> &'a str {
    table[offset.parse().unwrap()..].lines().next().unwrap_or_default()
}

/// The body of a function that calls the intrinsic once.
fn call(name: &str, signature: &str, attributes: &str, random: &mut Rng) -> String {
    let (results, params) = signature.split_once("<-").unwrap();
    let results: Vec<String> = results.split_whitespace().map(spelled).collect();
    let (mut body, mut arguments) = (String::new(), Vec::new());
    for (index, ty) in params.split_whitespace().map(spelled).enumerate() {
        let is_count = name.contains("li.") || name.contains("ai.");
        let value = if attributes.contains(&format!("{index}:immarg")) {
            match name {
                _ if name.contains("gather") => 1 << random.u32(..4),
                _ if name.contains(".cmp.") => random.i32(0..if name.starts_with("avx") { 32 } else { 8 }),
                _ if name.contains("round") || name.contains("ps2ph") => random.i32(0..16),
                _ => random.i32(0..128),
            }
            .to_string()
        } else if is_count && ty == "i32" && random.bool() {
            random.u32(..70).to_string()
        } else if ty == "ptr" {
            if results.is_empty() { "%out" } else { "%in" }.into()
        } else {
            writeln!(
                body,
                "  %p{index} = getelementptr i8, ptr %in, i64 {}\n  %a{index} = load {ty}, ptr %p{index}, align 1",
                32 * index
            )
            .unwrap();
            if name.contains("gather") && index == 2 {
                writeln!(
                    body,
                    "  %near = and {ty} %a2, splat ({} 31)",
                    ty.rsplit(' ').next().unwrap().trim_end_matches('>')
                )
                .unwrap();
                "%near".into()
            } else {
                format!("%a{index}")
            }
        };
        arguments.push(format!("{ty} {value}"));
    }
    let call = format!("@llvm.x86.{name}({})", arguments.join(", "));
    let ty = match &results[..] {
        [] => return format!("{body}  call void {call}\n"),
        [only] => only.clone(),
        _ => format!("{{ {} }}", results.join(", ")),
    };
    // Which of several NaNs comes out of a fused operation depends on the form that was chosen for it.
    let kept = match name.starts_with("fma") {
        true => format!(
            "%ordered = fcmp ord {ty} %r, %r\n  %kept = select {} i1> %ordered, {ty} %r, {ty} zeroinitializer",
            &ty[..4]
        ),
        false => format!("%kept = freeze {ty} %r"),
    };
    format!("{body}  %r = call {ty} {call}\n  {kept}\n  store {ty} %kept, ptr %out, align 1\n")
}

fn compare(families: &[&str], features: &str) {
    let (mut module, mut table, mut count) = (String::new(), String::new(), 0);
    let mut random = Rng::with_seed(1);
    for line in NAMES.lines().filter_map(|line| line.strip_prefix("x86.")) {
        let [name, signature, attributes] = line.split(' ').collect::<Vec<_>>()[..] else { panic!("{line}") };
        let (signature, attributes) = (line_at(SIGNATURES, signature), line_at(ATTRIBUTES, attributes));
        let is_mmx = signature.contains("v:1:i64");
        if is_mmx
            || !families.iter().any(|family| name.starts_with(family))
            || LEFT_OUT.iter().any(|part| name.contains(part))
        {
            continue;
        }
        for _ in 0..if attributes.contains("immarg") { 8 } else { 2 } {
            let body = call(name, signature, attributes, &mut random);
            writeln!(module, "define void @f{count}(ptr %in, ptr %out) {{\n{body}  ret void\n}}").unwrap();
            writeln!(module, "@n{count} = constant [{} x i8] c\"{name}\\00\"", name.len() + 1).unwrap();
            write!(table, "ptr @n{count}, ptr @f{count}, ").unwrap();
            count += 1;
        }
    }
    writeln!(module, "@table = constant [{} x ptr] [{table}ptr null]", 2 * count + 1).unwrap();
    let folder = Folder::new();
    folder.write("module.ll", module);
    folder.write("driver.c", DRIVER);
    let [ours, theirs] = ["sloyd llc -verify-machineinstrs", "llc-22 -O0 -mtriple=x86_64-linux-gnu"].map(|llc| {
        folder.quietly(&format!("{llc} -mattr={features} -relocation-model=pic -filetype=obj module.ll && cc -O driver.c module.o && ./a.out"))
    });
    assert_eq!(theirs.lines().count(), count);
    let wrong: Vec<&str> =
        ours.lines().zip(theirs.lines()).filter(|(ours, theirs)| ours != theirs).map(|(ours, _)| ours).collect();
    assert_eq!((wrong, ours.len()), (Vec::new(), theirs.len()));
}

#[test]
fn intrinsics_in_legacy_encodings() {
    let sha: &[&str] = if is_x86_feature_detected!("sha") { &["sha1", "sha256"] } else { &[] };
    compare(&[&LEGACY, sha].concat(), "+sse4.2,+aes,+pclmul,+sha,+crc32");
}

#[test]
fn intrinsics_in_vex_encodings() {
    if has_v3() {
        compare(&[&LEGACY[..], &VEX].concat(), "+avx2,+fma,+f16c,+bmi,+bmi2,+aes,+pclmul,+crc32");
    }
}
