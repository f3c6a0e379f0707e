//! What moves or joins lanes: shuffles, bit casts, masks and reductions.

use fastrand::Rng;
use sloyd_ir::Int;

use crate::case::{Case, check, struct_of};
use crate::types::{DOUBLE, FLOAT, HALF, Ty, float_vectors, int, int_vectors};

fn all_vectors() -> Vec<Ty> {
    [int_vectors(), float_vectors()].concat()
}

fn shuffle(ty: Ty, mask: &[Option<u32>]) -> Case {
    let result = ty.times(mask.len() as u32);
    let lane = |lane: &Option<u32>| lane.map_or("i32 poison".into(), |lane| format!("i32 {lane}"));
    let lanes = mask.iter().map(lane).collect::<Vec<String>>().join(", ");
    Case::new(&[ty, ty], result, format!("%r = shufflevector {ty} %a, {ty} %b, {} <{lanes}>", result.of(int(32))))
}

#[test]
fn shuffles() {
    let (mut cases, mut random) = (Vec::new(), Rng::with_seed(3));
    for ty in all_vectors() {
        let count = ty.count();
        let mut add = |length: u32, source: &mut dyn FnMut(u32) -> Option<u32>| {
            let mask: Vec<Option<u32>> = (0..length).map(source).collect();
            if mask.iter().any(Option::is_some) {
                cases.push(shuffle(ty, &mask));
            }
        };
        add(count, &mut |_| Some(0));
        add(count, &mut |_| Some(count - 1));
        add(count, &mut |lane| Some(count - 1 - lane));
        add(count, &mut |lane| Some(lane + 1));
        add(count, &mut |lane| Some(lane + count - 1));
        add(count, &mut |lane| Some(lane + lane % 2 * count));
        add(2 * count, &mut Some);
        add(2 * count, &mut |lane| Some(lane / 2 + lane % 2 * count));
        add(count / 2, &mut |lane| Some(count / 2 + lane));
        for stride in [2, 3, 4] {
            add(2 * count / stride, &mut |lane| Some(lane * stride));
            add(2 * count / stride, &mut |lane| Some(lane * stride + 1));
        }
        for round in 0..10 {
            let length = if round < 6 { count } else { random.u32(1..=2 * count + 1) };
            let sources = if round % 2 == 0 { count } else { 2 * count };
            add(length, &mut |_| (random.u32(..8) != 0).then(|| random.u32(..sources)));
        }
    }
    check(cases, 4);
}

#[test]
fn single_lanes() {
    let mut cases = Vec::new();
    for ty in all_vectors() {
        let (element, count) = (ty.scalar(), ty.count());
        let variable = format!("%index = urem i16 %c, {count}\n");
        let indices = [("", "i32 0".into()), ("", format!("i64 {}", count / 2)), ("", format!("i8 {}", count - 1))];
        for (start, index) in indices.into_iter().chain([(&variable[..], "i16 %index".into())]) {
            let params = [ty, element, int(16)];
            cases.push(Case::new(&params, element, format!("{start}%r = extractelement {ty} %a, {index}")));
            cases.push(Case::new(&params, ty, format!("{start}%r = insertelement {ty} %a, {element} %b, {index}")));
        }
        // A chain of insertions, one of whose links is used again.
        let body = format!(
            "%one = insertelement {ty} %a, {element} %b, i32 0\n%two = insertelement {ty} %one, {element} %c, i32 {0}\n\
             %three = insertelement {ty} %two, {element} %b, i32 {0}\n%four = insertelement {ty} %three, {element} %c, i32 0\n\
             %first = insertvalue {1} poison, {ty} %two, 0\n%r = insertvalue {1} %first, {ty} %four, 1",
            count - 1,
            struct_of(&[ty, ty])
        );
        cases.push(Case::with_results(&[ty, element, element], &[ty, ty], body));
        // An index beyond the lanes gives poison, but must not touch memory that is not there.
        let body = format!(
            "%new = insertelement {ty} %a, {element} %b, i64 %c\n%lane = extractelement {ty} %new, i64 %c\n\
             %is_within = icmp ult i64 %c, {count}\n%r = select i1 %is_within, {element} %lane, {element} %b"
        );
        cases.push(Case::new(&[ty, element, int(64)], element, body));
        for opcode in ["shl", "lshr", "ashr"].into_iter().filter(|_| ty.format().is_none() && ty.bits() > 1) {
            let body = format!(
                "%amount = urem {element} %b, {}\n%first = insertelement {ty} poison, {element} %amount, i32 0\n\
                 %all = shufflevector {ty} %first, {ty} poison, {} zeroinitializer\n%r = {opcode} {ty} %a, %all",
                ty.bits(),
                ty.of(int(32))
            );
            cases.push(Case::new(&[ty, element], ty, body));
        }
    }
    check(cases, 12);
}

#[test]
fn bit_casts() {
    let mut cases = Vec::new();
    for total in [2, 4, 8, 12, 16, 24, 32, 48, 64, 96, 128, 160, 192, 256, 384, 512] {
        let elements = [1, 4, 8, 16, 24, 32, 64, 128].map(int).into_iter().chain([HALF, FLOAT, DOUBLE]);
        let fitting = elements.filter(|element| total % element.bits() == 0 && total / element.bits() <= 96);
        let mut types = vec![int(total)];
        for element in fitting {
            types.push(element.times(total / element.bits()));
            types.extend([element].into_iter().filter(|element| element.bits() == total && element.format().is_some()));
        }
        for (&from, &to) in types.iter().flat_map(|from| types.iter().map(move |to| (from, to))) {
            cases.push(Case::new(&[from], to, format!("%r = bitcast {from} %a to {to}")));
        }
    }
    check(cases, 4);
}

#[test]
fn masks_of_mixed_widths() {
    let mut cases = Vec::new();
    let elements = [int(8), int(16), int(32), int(64), FLOAT, DOUBLE];
    for count in [2, 3, 4, 8, 16, 32] {
        for (first, second) in elements.into_iter().flat_map(|first| elements.map(|second| (first, second))) {
            let (x, y) = (first.times(count), second.times(count));
            let (mask, bits) = (x.mask(), int(count));
            let test = |ty: Ty| if ty.format().is_some() { "fcmp olt" } else { "icmp slt" };
            let start = format!("%p = {} {x} %a, %b\n%q = {} {y} %c, %d\n", test(x), test(y));
            let mut add =
                |result: Ty, rest: String| cases.push(Case::new(&[x, x, y, y], result, format!("{start}{rest}")));
            add(y, format!("%r = select {mask} %p, {y} %c, {y} %d"));
            add(bits, format!("%both = xor {mask} %p, %q\n%r = bitcast {mask} %both to {bits}"));
            add(
                x,
                format!(
                    "br label %loop\nloop:\n%turn = phi i8 [0, %entry], [%next, %loop]\n\
                     %old = phi {mask} [%p, %entry], [%new, %loop]\n%new = xor {mask} %old, %q\n\
                     %next = add i8 %turn, 1\n%again = icmp ult i8 %next, 3\nbr i1 %again, label %loop, label %end\n\
                     end:\n%r = select {mask} %new, {x} %a, {x} %b"
                ),
            );
        }
    }
    check(cases, 6);
}

#[test]
fn reductions() {
    let mut cases = Vec::new();
    for ty in all_vectors() {
        let element = ty.scalar();
        let names = if ty.format().is_some() {
            "fmin fmax fminimum fmaximum"
        } else {
            "add mul and or xor smin smax umin umax"
        };
        for name in names.split(' ') {
            cases.push(Case::new(&[ty], element, format!("%r = call {element} @llvm.vector.reduce.{name}({ty} %a)")));
        }
        for name in ["fadd", "fmul"].into_iter().filter(|_| ty.format().is_some()) {
            let call = |flags: &str, vector: &str| {
                format!("%r = call {flags} {element} @llvm.vector.reduce.{name}({element} %b, {ty} {vector})")
            };
            cases.push(Case::new(&[ty, element], element, call("", "%a")));
            // With lanes this small, the order does not matter.
            let small = ty.of(int(2));
            let start = format!("%x = sitofp {small} %a to {ty}\n%b = uitofp i1 true to {element}\n");
            cases.push(Case::new(&[small], element, start + &call("reassoc", "%x")));
        }
    }
    check(cases, 16);
}

/// Each idiom, and beside it what is almost one.
#[test]
fn idioms() {
    let mut cases = Vec::new();
    for (narrow, wide) in [(8, 16), (8, 32), (8, 64), (16, 24), (16, 32), (16, 64), (32, 64)] {
        for count in [3, 4, 8, 12, 16, 32] {
            let (small, large) = (int(narrow).times(count), int(wide).times(count));
            let (element, mask, all) = (large.scalar(), small.mask(), (1_i64 << narrow) - 1);
            let mut add = |result: Ty, extension: &str, rest: String| {
                let start = format!("%x = {extension} {small} %a to {large}\n%y = {extension} {small} %b to {large}\n");
                cases.push(Case::new(&[small, small, large], result, start + &rest));
            };
            let shifted = |value: &str, amount: u32| {
                format!("%down = lshr {large} {value}, {}\n%r = trunc {large} %down to {small}", large.splat(amount))
            };
            let distance = format!("%d = sub {large} %x, %y\n%t = call {large} @llvm.abs({large} %d, i1 false)\n");
            for extension in ["zext", "sext"] {
                for bias in [1, 2] {
                    let sum = format!("%s = add {large} %x, {}\n%t = add {large} %s, %y\n", large.splat(bias));
                    add(small, extension, sum + &shifted("%t", 1));
                }
                for factor in ["%y".into(), large.splat(all), large.splat(-3)] {
                    add(small, extension, format!("%t = mul {large} %x, {factor}\n{}", shifted("%t", narrow)));
                }
                add(large, extension, format!("{distance}%r = add {large} %t, %c"));
                for term in [
                    &distance,
                    &format!("%t = mul {large} %x, %y\n"),
                    &format!("%t = {extension} {small} %a to {large}\n"),
                ] {
                    let sum =
                        format!("%s = add {large} %t, %c\n%r = call {element} @llvm.vector.reduce.add({large} %s)");
                    add(element, extension, format!("{term}{sum}"));
                }
            }
            for (least, most) in [(0, all), (-all / 2 - 1, all / 2), (0, all / 2), (-1, all)] {
                for (inner, outer) in [("smax", "smin"), ("smax", "umin"), ("smin", "smax")] {
                    let [first, second] =
                        if inner == "smax" { [least, most] } else { [most, least] }.map(|bound| large.splat(bound));
                    let clamp = format!(
                        "%s = call {large} @llvm.{inner}({large} %c, {large} {first})\n\
                         %t = call {large} @llvm.{outer}({large} %s, {large} {second})\n%r = trunc {large} %t to {small}"
                    );
                    add(small, "zext", clamp);
                }
            }
            add(small, "sext", format!("%t = mul {large} %x, %c\n%r = trunc {large} %t to {small}"));
            let test = format!("%p = icmp ult {small} %a, %b\n%t = zext {mask} %p to {large}\n");
            add(large, "zext", format!("{test}%r = add {large} %t, %c"));
        }
    }
    check(cases, 4);
}

#[test]
fn intrinsics() {
    let mut cases = Vec::new();
    for ty in [int(1).times(8), int(8).times(4), int(16).times(16), int(32).times(6), int(64).times(4), FLOAT.times(8)]
    {
        let (count, mask, element) = (ty.count(), ty.mask(), ty.scalar());
        let (half, double) = (ty.times(count / 2), ty.times(2 * count));
        let mut call = |name: &str, params: &[Ty], results: &[Ty], immediate: &str, is_judged_by_llc: bool| {
            let arguments: Vec<String> = params.iter().zip('a'..).map(|(ty, name)| format!("{ty} %{name}")).collect();
            let result = if let [only] = results { only.to_string() } else { struct_of(results) };
            let body = format!("%r = call {result} @llvm.{name}({}{immediate})", arguments.join(", "));
            cases.push(Case { is_judged_by_llc, ..Case::with_results(params, results, body) });
        };
        call("vector.reverse", &[ty], &[ty], "", false);
        call("vector.extract", &[ty], &[half], &format!(", i64 {}", count / 2), false);
        call("vector.insert", &[ty, half], &[ty], &format!(", i64 {}", count / 2), false);
        call("vector.interleave2", &[ty, ty], &[double], "", false);
        call("vector.interleave3", &[ty, ty, ty], &[ty.times(3 * count)], "", false);
        call("vector.deinterleave2", &[double], &[ty, ty], "", false);
        call("vector.splice.left", &[ty, ty], &[ty], ", i32 1", true);
        call("vector.splice.right", &[ty, ty], &[ty], ", i32 3", true);
        call("get.active.lane.mask", &[int(64), int(64)], &[mask], "", false);
        call("get.active.lane.mask", &[int(8), int(8)], &[mask], "", false);
        call("experimental.cttz.elts", &[mask], &[int(32)], ", i1 false", true);
        if ty.bits() > 1 && count.is_power_of_two() {
            call("experimental.vector.compress", &[ty, mask, ty], &[ty], "", true);
        }
        let (mut last, mut chain) = ("%c".to_string(), String::new());
        for lane in 0..count {
            chain += &format!(
                "%x{lane} = extractelement {ty} %a, i32 {lane}\n%is{lane} = extractelement {mask} %b, i32 {lane}\n\
                 %last{lane} = select i1 %is{lane}, {element} %x{lane}, {element} {last}\n"
            );
            last = format!("%last{lane}");
        }
        let body = format!(
            "%r = call {element} @llvm.experimental.vector.extract.last.active({ty} %a, {mask} %b, {element} %c)"
        );
        cases.push(
            Case::new(&[ty, mask, element], element, body).meaning(format!("{chain}%r = freeze {element} {last}")),
        );
        if ty.bits() > 1 && ty.format().is_none() {
            let steps = format!("%r = or {ty} zeroinitializer, {}", ty.constant(|lane| Int::new(32, lane.into())));
            cases.push(Case::new(&[], ty, format!("%r = call {ty} @llvm.stepvector()")).meaning(steps));
        }
    }
    check(cases, 24);
}

#[test]
fn pointers() {
    let mut cases = Vec::new();
    for count in [1, 2, 3, 4, 8] {
        let (pointers, addresses) = (format!("<{count} x ptr>"), int(64).times(count));
        for index in [8, 32, 64].map(|width| int(width).times(count)) {
            for (start, base) in [("ptr", int(64)), (&pointers[..], addresses)] {
                let body = format!(
                    "%base = inttoptr {base} %a to {start}\n\
                     %p = getelementptr {{ i8, [5 x i16] }}, {start} %base, {index} %b, i32 1, i32 %c\n\
                     %r = ptrtoint {pointers} %p to {index}"
                );
                cases.push(Case::new(&[base, index, int(32)], index, body).judged_by_llc());
            }
        }
        let body = format!(
            "%p = inttoptr {addresses} %a to {pointers}\n%q = call {pointers} @llvm.ptrmask({pointers} %p, {addresses} %b)\n\
             %below = icmp ult {pointers} %q, %p\n%s = select {} %below, {pointers} %q, {pointers} zeroinitializer\n\
             %r = ptrtoint {pointers} %s to {addresses}",
            addresses.mask()
        );
        cases.push(Case::new(&[addresses, addresses], addresses, body).judged_by_llc());
    }
    check(cases, 8);
}
