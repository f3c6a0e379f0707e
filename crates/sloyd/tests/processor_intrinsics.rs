//! The folds of x86's intrinsics against the instructions themselves, on random operands.
#![cfg(target_arch = "x86_64")]

mod common;

use std::fmt::Write;

use common::{opt, run, seeds};
use fastrand::Rng;

/// The name after `llvm.x86.`, the result and the operands. `4x32` is a vector of integers, `4xf` and `2xd` are of floats,
/// and `imm` is a byte that must be a constant.
const INTRINSICS: &str = "
    sse2.pslli.w 8x16 8x16 32, sse2.psrli.d 4x32 4x32 32, sse2.psrai.w 8x16 8x16 32, avx2.pslli.q 4x64 4x64 32,
    sse2.psll.d 4x32 4x32 4x32, sse2.psra.w 8x16 8x16 8x16, sse2.psrl.q 2x64 2x64 2x64, avx2.psra.d 8x32 8x32 4x32,
    avx2.psllv.d 4x32 4x32 4x32, avx2.psrlv.q.256 4x64 4x64 4x64, avx2.psrav.d.256 8x32 8x32 8x32,
    sse2.packsswb.128 16x8 8x16 8x16, sse41.packusdw 8x16 4x32 4x32, avx2.packuswb 32x8 16x16 16x16,
    avx2.packssdw 16x16 8x32 8x32, sse2.pmulh.w 8x16 8x16 8x16, avx2.pmulhu.w 16x16 16x16 16x16,
    ssse3.pmul.hr.sw.128 8x16 8x16 8x16, sse2.pmadd.wd 4x32 8x16 8x16, avx2.pmadd.ub.sw 16x16 32x8 32x8,
    ssse3.pshuf.b.128 16x8 16x8 16x8, avx2.pshuf.b 32x8 32x8 32x8, avx.vpermilvar.ps.256 8xf 8xf 8x32,
    avx.vpermilvar.pd.256 4xd 4xd 4x64, avx2.permd 8x32 8x32 8x32, avx2.permps 8xf 8xf 8x32,
    sse41.insertps 4xf 4xf 4xf imm, sse41.pblendvb 16x8 16x8 16x8 16x8, sse41.blendvps 4xf 4xf 4xf 4xf,
    avx.blendv.pd.256 4xd 4xd 4xd 4xd, sse2.pmovmskb.128 32 16x8, avx.movmsk.ps.256 32 8xf, sse2.movmsk.pd 32 2xd,
    bmi.bextr.32 32 32 32, bmi.bextr.64 64 64 64, bmi.bzhi.64 64 64 64, bmi.pext.32 32 32 32, bmi.pdep.64 64 64 64,
    sse.cvttss2si 32 4xf, sse2.min.sd 2xd 2xd 2xd, sse.comilt.ss 32 4xf 4xf";

/// The number of lanes, the type of one, and its bits.
fn shape(name: &str) -> (Option<usize>, String, u32) {
    let (count, lane) = name.split_once('x').map_or((None, name), |(count, lane)| (count.parse().ok(), lane));
    match lane {
        "f" => (count, "float".into(), 32),
        "d" => (count, "double".into(), 64),
        "imm" => (count, "i8".into(), 8),
        bits => (count, format!("i{bits}"), bits.parse().unwrap()),
    }
}

fn spell(count: Option<usize>, lane: &str) -> String {
    count.map_or(lane.into(), |count| format!("<{count} x {lane}>"))
}

fn number(random: &mut Rng, bits: u32, style: u8) -> u64 {
    let any = match style {
        0 => 0,
        1 => 1,
        2 | 3 => random.u64(..u64::from(bits) + 3),
        4 => random.u64(..40) << 8 | random.u64(..40),
        5 => (u64::MAX >> random.u32(..64)) << random.u32(..bits),
        _ => random.u64(..),
    };
    any & u64::MAX >> (64 - bits)
}

/// Writes the instructions that make an operand, which is a constant or is hidden from the optimizer.
fn operand(random: &mut Rng, name: &str, body: &mut String) -> String {
    let (count, lane, bits) = shape(name);
    let (ints, ty, style, id) = (spell(count, &format!("i{bits}")), spell(count, &lane), random.u8(..9), body.len());
    let mut lanes: Vec<u64> = (0..count.unwrap_or(1)).map(|_| number(random, bits, style)).collect();
    if style == 3 {
        lanes[1.min(count.unwrap_or(1) - 1)..].fill(0);
    }
    let listed: Vec<String> = lanes.iter().map(|lane| format!("i{bits} {lane}")).collect();
    let mut value = if count.is_some() { format!("{ints} <{}>", listed.join(", ")) } else { listed[0].clone() };
    if name == "imm" {
        return value;
    }
    if random.bool() {
        writeln!(body, "store volatile {value}, ptr @cell\n%h{id} = load volatile {ints}, ptr @cell").unwrap();
        value = format!("{ints} %h{id}");
        let (truths, small) =
            (spell(count, "i1"), if count.is_some() { format!("splat (i{bits} 7)") } else { "7".into() });
        match random.u8(..4) {
            0 => writeln!(body, "%m{id} = and {value}, {small}").unwrap(),
            1 => writeln!(body, "%t{id} = trunc {value} to {truths}\n%m{id} = sext {truths} %t{id} to {ints}").unwrap(),
            _ => writeln!(body, "%m{id} = bitcast {value} to {ints}").unwrap(),
        }
        value = format!("{ints} %m{id}");
    }
    writeln!(body, "%v{id} = bitcast {value} to {ty}").unwrap();
    format!("{ty} %v{id}")
}

#[test]
fn folded_intrinsics_give_what_the_processor_does() {
    if !is_x86_feature_detected!("avx2") || !is_x86_feature_detected!("bmi2") {
        return;
    }
    let mut module = String::from(
        "@cell = global <4 x i64> zeroinitializer\n@form = constant [22 x i8] c\"%ld: %lx %lx %lx %lx\\0A\\00\"\n",
    );
    module += "declare i32 @printf(ptr, ...)\n";
    let (mut main, intrinsics) = (String::new(), INTRINSICS.split(',').collect::<Vec<_>>());
    for seed in seeds(0..1500) {
        let mut random = Rng::with_seed(seed);
        let words: Vec<&str> = random.choice(&intrinsics).unwrap().split_whitespace().collect();
        let mut body = String::new();
        let arguments: Vec<String> = words[2..].iter().map(|name| operand(&mut random, name, &mut body)).collect();
        let (count, lane, _) = shape(words[1]);
        let ty = spell(count, &lane);
        writeln!(module, "define void @f{seed}() \"target-cpu\"=\"haswell\" {{\n{body}").unwrap();
        writeln!(module, "%r = call {ty} @llvm.x86.{}({})", words[0], arguments.join(", ")).unwrap();
        writeln!(
            module,
            "store volatile <4 x i64> zeroinitializer, ptr @cell\nstore volatile {ty} %r, ptr @cell\nret void\n}}"
        )
        .unwrap();
        writeln!(main, "call void @f{seed}()\ncall void @show(i64 {seed})").unwrap();
    }
    module += "define void @show(i64 %seed) {\n%all = load <4 x i64>, ptr @cell\n";
    module.extend((0..4).map(|at| format!("%w{at} = extractelement <4 x i64> %all, i32 {at}\n")));
    module += "call i32 (ptr, ...) @printf(ptr @form, i64 %seed, i64 %w0, i64 %w1, i64 %w2, i64 %w3)\nret void\n}\n";
    module += &format!("define i32 @main() {{\n{main}ret i32 0\n}}\n");

    let folded = opt(&["-S", "-passes=instcombine"], &module).ok();
    let calls = |text: &str| text.lines().filter(|line| line.contains("call") && line.contains("@llvm.x86")).count();
    assert!(3 * calls(&folded) < 2 * calls(&module), "{} of {} calls are left", calls(&folded), calls(&module));
    let expected = run("lli-22", &["-O0", "-jit-kind=mcjit"], &module).ok();
    common::assert_same_text(
        &run(common::SLOYD, &["run", "-"], &folded).ok(),
        &expected,
        "the line starts with the seed",
    );
}
