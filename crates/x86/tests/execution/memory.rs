//! Accesses to memory. Each case works on a buffer that starts as `%a`, and gives it back with what it has read.

use sloyd_ir::RmwOp;

use crate::case::{Case, check, struct_of};
use crate::types::{DOUBLE, FLOAT, HALF, QUAD, Ty, all_floats, all_ints, int};

/// `body` may define `%value`, of type `value`.
fn on_buffer(bytes: u32, params: &[Ty], value: Option<Ty>, body: &str) -> Case {
    let buffer = int(64).times(bytes.div_ceil(8));
    let results: Vec<Ty> = [buffer].into_iter().chain(value).collect();
    let start = format!("%buffer = alloca {buffer}, align 16\nstore {buffer} %a, ptr %buffer, align 16\n");
    let end = match value {
        None => format!("%r = load {buffer}, ptr %buffer, align 16"),
        Some(ty) => format!(
            "%after = load {buffer}, ptr %buffer, align 16\n%first = insertvalue {0} poison, {buffer} %after, 0\n\
             %r = insertvalue {0} %first, {ty} %value, 1",
            struct_of(&results)
        ),
    };
    Case::with_results(&[&[buffer], params].concat(), &results, format!("{start}{body}\n{end}"))
}

fn at(name: &str, offset: impl std::fmt::Display) -> String {
    format!("%{name} = getelementptr i8, ptr %buffer, i64 {offset}\n")
}

#[test]
fn loads_and_stores() {
    let mut cases = Vec::new();
    for ty in [all_ints(), all_floats()].concat() {
        let bytes = ty.bytes() as u32 + 8;
        if (ty.bits() * ty.count()).is_multiple_of(8) {
            cases.push(on_buffer(bytes, &[ty], None, &format!("{}store {ty} %b, ptr %p, align 1", at("p", 3))));
        }
        let outer = format!("{{ i8, [2 x {ty}], i24 }}");
        let body = format!(
            "%slot = alloca {outer}\n%one = insertvalue {outer} zeroinitializer, {ty} %a, 1, 1\n\
             %two = insertvalue {outer} %one, {ty} %b, 1, 0\n%chosen = select i1 %c, {outer} %one, {outer} %two\n\
             store {outer} %chosen, ptr %slot\n%p = getelementptr {outer}, ptr %slot, i8 0, i32 1, i128 1\n\
             %loaded = load {ty}, ptr %p, align 1\n%all = load {outer}, ptr %slot\n%field = extractvalue {outer} %all, 1, 0\n\
             %first = insertvalue {0} poison, {ty} %loaded, 0\n%r = insertvalue {0} %first, {ty} %field, 1",
            struct_of(&[ty, ty])
        );
        cases.push(Case::with_results(&[ty, ty, int(1)], &[ty, ty], body));
    }
    for (from, count) in [8, 16, 32].into_iter().flat_map(|from| [4, 8, 12, 16].map(|count| (from, count))) {
        for (opcode, to) in [("zext", int(64)), ("sext", int(64)), ("uitofp", FLOAT), ("sitofp", DOUBLE)] {
            let (from, to) = (int(from).times(count), to.times(count));
            let body = format!("%narrow = load {from}, ptr %buffer, align 1\n%value = {opcode} {from} %narrow to {to}");
            cases.push(on_buffer(64, &[], Some(to), &body));
        }
    }
    check(cases, 4);
}

#[test]
fn blocks() {
    let mut cases = Vec::new();
    let lengths =
        (0..=9).chain([12, 15, 16, 17, 23, 31, 32, 33, 47, 64, 65, 100]).map(|length| (100, length.to_string()));
    for (room, length) in lengths.chain([(100, "%length".into()), (300, "300".into()), (600, "590".into())]) {
        for name in ["memcpy", "memcpy.inline", "memmove", "memset", "memset.inline"] {
            for (from, to) in [(1, room + 2), (5, 2), (2, 5)].into_iter().take(if name == "memmove" { 3 } else { 1 }) {
                let source = if name.starts_with("memset") { "i8 %c" } else { "ptr %from" };
                let call = |is_volatile: bool| {
                    let start = format!("%length = zext i6 %b to i64\n{}{}", at("from", from), at("to", to));
                    let body =
                        format!("{start}call void @llvm.{name}(ptr %to, {source}, i64 {length}, i1 {is_volatile})");
                    on_buffer(2 * room + 4, &[int(6), int(8)], None, &body)
                };
                if room > 100 {
                    cases.push(call(false).judged_by_llc());
                    continue;
                }
                cases.push(call(false));
                cases.push(Case { attributes: "noimplicitfloat", ..call(true).meaning(call(false).body) });
            }
        }
    }
    for pattern in [int(16), int(128)] {
        let body = format!(
            "%count = zext i2 %c to i64\n\
             call void @llvm.experimental.memset.pattern(ptr %buffer, {pattern} %b, i64 %count, i1 false)"
        );
        cases.push(on_buffer(64, &[pattern, int(2)], None, &body).judged_by_llc());
    }
    check(cases, 3);
}

#[test]
fn masked_accesses() {
    let mut cases = Vec::new();
    for element in [int(8), int(16), int(32), int(64), FLOAT, DOUBLE, HALF] {
        for ty in [1, 2, 3, 4, 8, 12].map(|count| element.times(count)) {
            let (mask, indices, pointers) = (ty.mask(), ty.of(int(4)), format!("<{} x ptr>", ty.count()));
            let start = format!(
                "%indices = zext {indices} %d to {0}\n%p = getelementptr {element}, ptr %buffer, {0} %indices\n",
                ty.of(int(32))
            );
            for active in ["%c".into(), mask.splat(1), mask.constant(|lane| sloyd_ir::Int::new(8, (lane + 1).into()))] {
                let mut add = |value: Option<Ty>, call: String| {
                    let case =
                        on_buffer(16 * element.bytes() as u32, &[ty, mask, indices], value, &format!("{start}{call}"));
                    let is_modelled = !call.contains("expand") && !call.contains("compress");
                    cases.push(if is_modelled { case } else { case.judged_by_llc() });
                };
                let (near, far) = ("ptr align 1 %buffer".to_string(), format!("{pointers} align 1 %p"));
                for (name, address) in [("load", &near), ("gather", &far), ("expandload", &near)] {
                    add(
                        Some(ty),
                        format!("%value = call {ty} @llvm.masked.{name}({address}, {mask} {active}, {ty} %b)"),
                    );
                }
                for (name, address) in [("store", &near), ("scatter", &far), ("compressstore", &near)] {
                    add(None, format!("call void @llvm.masked.{name}({ty} %b, {address}, {mask} {active})"));
                }
            }
            // Inactive lanes are not touched.
            let body = format!(
                "%none = and {mask} %b, %c\n%never = xor {mask} %none, %none\n\
                 call void @llvm.masked.store({ty} %a, ptr align 1 null, {mask} %never)\n\
                 %r = call {ty} @llvm.masked.load(ptr align 1 null, {mask} %never, {ty} %a)"
            );
            cases.push(Case::new(&[ty, mask, mask], ty, body).meaning(format!("%r = freeze {ty} %a")));
        }
    }
    check(cases, 4);
}

#[test]
fn atomics() {
    let mut cases = Vec::new();
    for ty in [int(8), int(16), int(32), int(64), int(128), int(256), HALF, FLOAT, DOUBLE, QUAD] {
        for (offset, align) in [(0, ty.bytes().min(16)), (1, 1)] {
            let mut add = |value: Option<Ty>, body: String| {
                let start = format!("{}store {ty} %c, ptr %p, align {align}\n", at("p", offset));
                cases.push(on_buffer(48, &[ty, ty], value, &(start + &body)).judged_by_llc());
            };
            add(Some(ty), format!("%value = load atomic {ty}, ptr %p acquire, align {align}"));
            add(None, format!("store atomic {ty} %b, ptr %p seq_cst, align {align}"));
            // `llc` cannot compile these on `fp128`.
            for &operation in RmwOp::ALL.iter().filter(|_| ty != QUAD) {
                // The bits of a NaN are open, as is in `llc` the sign of the lesser zero.
                let is_exact = !operation.is_float() && ty.format().is_none() || operation == RmwOp::Xchg;
                let change = format!("atomicrmw {operation} ptr %p, {ty} %b acq_rel, align {align}");
                if is_exact {
                    add(Some(ty), format!("%value = {change}"));
                    add(None, change);
                } else if matches!(operation, RmwOp::FAdd | RmwOp::FSub | RmwOp::FMaximum) && ty.format().is_some() {
                    let end = format!("%value = load {ty}, ptr %p, align 1\nstore {ty} %old, ptr %p, align 1");
                    add(Some(ty), format!("%old = {change}\n{end}"));
                }
            }
            for (field, result) in [(0, ty), (1, int(1))].into_iter().filter(|_| ty.format().is_none()) {
                let exchange = format!("%pair = cmpxchg ptr %p, {ty} %b, {ty} 5 seq_cst monotonic, align {align}");
                add(Some(result), format!("{exchange}\n%value = extractvalue {{ {ty}, i1 }} %pair, {field}"));
            }
        }
    }
    check(cases, 24);
}

#[test]
fn constant_expressions() {
    let [first, second] = [1, 7].map(|index| format!("getelementptr (i32, ptr @numbers, i64 {index})"));
    let address = |pointer: &str, ty: &str| format!("{ty} ptrtoint (ptr {pointer} to {ty})");
    let distance = |ty: &str| format!("sub ({}, {})", address(&second, ty), address(&first, ty));
    let bodies = [
        format!("%r = add i64 %a, {}", distance("i64")),
        format!("%x = add i24 1, {}\n%r = zext i24 %x to i64", distance("i24")),
        format!(
            "%bit = trunc i64 %a to i1\nbr i1 %bit, label %other, label %end\nother:\nbr label %end\n\
             end:\n%r = phi i64 [{}, %entry], [3, %other]",
            distance("i64")
        ),
        format!(
            "%lane = and i64 %a, 1\n%p = extractelement <2 x ptr> <ptr {first}, ptr {second}>, i64 %lane\n\
             %x = load i32, ptr %p\n%r = zext i32 %x to i64"
        ),
        format!("%x = load i8, ptr inttoptr (i64 add ({}, i64 4) to ptr)\n%r = zext i8 %x to i64", address(&first, "i64")),
        "%slot = alloca i64\ncall void @llvm.memcpy(ptr %slot, ptr @numbers, i32 8, i1 false)\n%r = load i64, ptr %slot".into(),
        format!(
            "%x = call i32 asm \"movl ${{1:c}}(%rip), $0\", \"=r,i\"({})\n%r = zext i32 %x to i64",
            address(&first, "i64")
        ),
        format!(
            "%x = call i32 asm \"movl ${{1:c}}(%rip), $0\", \"=r,i\"(i64 add ({}, i64 8))\n%r = zext i32 %x to i64",
            address(&first, "i64")
        ),
        "%p = call ptr @llvm.load.relative(ptr @numbers, i32 12)\n%x = load i8, ptr %p\n%r = zext i8 %x to i64".into(),
    ];
    let support = "@numbers = constant [8 x i32] [i32 1, i32 2, i32 3, i32 4, i32 5, i32 6, i32 7, i32 8]\n";
    let case =
        |body: String| Case { support: vec![support.into()], ..Case::new(&[int(64)], int(64), body).judged_by_llc() };
    check(bodies.map(case).into(), 8);
}
