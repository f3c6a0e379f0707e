//! Functions on sixteen bytes at `%m`, one of which is poison. They return those bytes.

use fastrand::Rng;

use crate::pick;

fn function(random: &mut Rng, allocas: &str, body: &str) -> String {
    let addresses: String = (0..16).map(|n| format!("  %m{n} = getelementptr i8, ptr %m, i64 {n}\n")).collect();
    format!(
        "target datalayout = \"{}\"
define <16 x i8> @f(i128 noundef %number, i64 noundef %x, i1 noundef %c) {{
  %m = alloca [16 x i8]\n{allocas}{addresses}  %byte = trunc i64 %x to i8
  %bytes = bitcast i128 %number to <16 x i8>
  %spoiled = insertelement <16 x i8> %bytes, i8 poison, i32 {}
  store <16 x i8> %spoiled, ptr %m, align 1
{body}  %result = load <16 x i8>, ptr %m, align 1
  ret <16 x i8> %result\n}}\n",
        pick(random, &["e", "E"]),
        random.u8(..16)
    )
}

/// The offset and the shift of neighbouring pieces, in any order, now and then with a flaw; and their width.
fn pieces(random: &mut Rng) -> (Vec<(u32, u32)>, u32) {
    let size = pick(random, &[1, 1, 1, 2]);
    let count = pick(random, &[2, 3, 4, 4, 8]).min(8 / size);
    let low = random.u32(..=8 - size * count);
    let is_rising = random.bool();
    let piece = |n: u32| (size * if is_rising { n } else { count - 1 - n }, 8 * (low + n * size));
    let mut pieces: Vec<(u32, u32)> = (0..count).map(piece).collect();
    random.shuffle(&mut pieces);
    match random.u8(..8) {
        0 => pieces[0].0 += 1,
        1 => pieces[0].1 ^= 8,
        _ => {}
    }
    (pieces, 8 * size)
}

/// Most often nothing.
fn disturbance(random: &mut Rng, n: usize) -> String {
    let [from, to] = [random.u8(..10), random.u8(..16)];
    match random.u8(..10) {
        0 => format!("  store i8 %byte, ptr %m{from}\n"),
        1 => format!("  %d{n} = load i8, ptr %m{from}\n  store i8 %d{n}, ptr %m{to}\n"),
        _ => String::new(),
    }
}

pub(crate) fn loaded_bytes(random: &mut Rng) -> String {
    let (pieces, bits) = pieces(random);
    let mut body = format!("  %or0 = and i64 %x, {}\n", pick(random, &[0, 1]));
    for (n, (offset, shift)) in pieces.iter().enumerate() {
        body += &format!(
            "  %l{n} = load i{bits}, ptr %m{offset}, align 1\n  %z{n} = zext i{bits} %l{n} to i64
  %s{n} = shl i64 %z{n}, {shift}\n  %or{} = or i64 %or{n}, %s{n}\n{}",
            n + 1,
            disturbance(random, n)
        );
    }
    body += &format!("  store i64 %or{}, ptr %m8, align 1\n", pieces.len());
    function(random, "", &body)
}

pub(crate) fn stored_bytes(random: &mut Rng) -> String {
    let (pieces, bits) = pieces(random);
    let mut body = String::new();
    for (n, (offset, shift)) in pieces.iter().enumerate() {
        body += &format!(
            "  %s{n} = lshr i64 %x, {shift}\n  %t{n} = trunc i64 %s{n} to i{bits}
  store i{bits} %t{n}, ptr %m{offset}, align 1\n{}",
            disturbance(random, n)
        );
    }
    function(random, "", &body)
}

pub(crate) fn diamond(random: &mut Rng) -> String {
    let mut body = "  br i1 %c, label %arm0, label %arm1\n".to_string();
    for arm in 0..2 {
        body += &format!("arm{arm}:\n");
        for n in 10 * arm..10 * arm + random.usize(1..5) {
            let value = pick(random, &["i8 %byte", "i8 1", "i8 2", "i16 515"]);
            let address = format!("  %p{n} = getelementptr i8, ptr %m, i64 {}\n", random.u8(..3));
            body += &format!("{address}  store {value}, ptr %p{n}, align 1\n{}", disturbance(random, n));
        }
        body += "  br label %join\n";
    }
    function(random, "", &(body + "join:\n"))
}

/// Three slots that are copied to each other, whole and in part, on some paths and in a loop that runs twice.
pub(crate) fn copies(random: &mut Rng) -> String {
    let size = pick(random, &[4, 8, 8, 12, 16, 16]);
    let slots = ["%s0", "%s1", "%s2"];
    let copy = |to: &str, from: &str, length: u32| {
        format!("  call void @llvm.memmove.p0.p0.i64(ptr {to}, ptr {from}, i64 {length}, i1 false)\n")
    };
    let allocas: String = slots.iter().map(|slot| format!("  {slot} = alloca [{size} x i8]\n")).collect();
    let mut body = copy("%s0", "%m", size);
    body += "  br label %loop\nloop:\n  %again = phi i1 [ true, %0 ], [ false, %latch ]\n";
    // Only a slot that has been filled is read.
    let mut filled = 1;
    let steps = random.usize(3..9);
    for n in 0..steps {
        let slot = slots[if random.bool() { filled - 1 } else { random.usize(..filled) }];
        if filled < slots.len() && random.u8(..3) == 0 {
            body += &format!("  call void @llvm.lifetime.start.p0(ptr {})\n", slots[filled]);
            body += &copy(slots[filled], slot, size);
            filled += 1;
            continue;
        }
        let (ty, length) = pick(
            random,
            &[("i8", 1), ("i16", 2), ("i32", 4), ("<2 x i16>", 4), ("i64", 8)][..if size > 4 { 5 } else { 4 }],
        );
        let offset = random.u32(..=size - length) & !pick(random, &[length - 1, length - 1, 0]);
        let outside = format!("%m{}", random.u32(..=16 - length));
        let field = format!("%p{n}");
        let step = match random.u8(..9) {
            0 | 1 => format!("  %v{n} = load {ty}, ptr {field}, align 1\n  store {ty} %v{n}, ptr {outside}, align 1\n"),
            2 | 3 => format!("  %v{n} = load {ty}, ptr {outside}, align 1\n  store {ty} %v{n}, ptr {field}, align 1\n"),
            4 => format!("  call void @llvm.memset.p0.i64(ptr {field}, i8 %byte, i64 {length}, i1 false)\n"),
            5 => copy(&field, &outside, length),
            6 => copy(slot, "%m", size),
            7 => copy(slots[random.usize(..filled)], slot, size),
            _ => copy(&outside, &field, length),
        };
        body += &format!("  {field} = getelementptr i8, ptr {slot}, i64 {offset}\n");
        body += &match random.u8(..4) {
            0 => format!(
                "  br i1 {}, label %arm{n}, label %join{n}\narm{n}:\n{step}  br label %join{n}\njoin{n}:\n",
                pick(random, &["%c", "%again"])
            ),
            _ => step,
        };
    }
    body += &copy("%m", slots[filled - 1], size);
    for slot in &slots[1..filled] {
        body += &format!("  call void @llvm.lifetime.end.p0(ptr {slot})\n");
    }
    body += &format!(
        "  br label %latch\nlatch:\n  br i1 {}, label %loop, label %exit\nexit:\n",
        pick(random, &["%again", "false"])
    );
    function(random, &allocas, &body)
}
