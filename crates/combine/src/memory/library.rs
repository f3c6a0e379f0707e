//! Calls of the C library's string and memory functions.

use sloyd_analysis::Library;
use sloyd_ir::{Align, Attr, Const, Flags, Function, Inst, Int, Intrinsic, Opcode, Predicate, Type, Value};
use sloyd_semantics::fold;

use crate::combiner::{Combiner, Rewrite};

/// The most bytes of a constant that are looked at.
const MAX_BYTES: u64 = 1 << 16;

/// The first `count` bytes at a constant address.
fn bytes(function: Function<'_>, pointer: Value, count: u64) -> Option<Vec<u8>> {
    fold::bytes_at(function.cx, pointer.as_const()?, count.min(MAX_BYTES)).filter(|bytes| bytes.len() as u64 == count)
}

/// A constant string, without its terminator, or its first `most` characters.
fn prefix(function: Function<'_>, pointer: Value, most: u64) -> Option<Vec<u8>> {
    let mut text = fold::bytes_at(function.cx, pointer.as_const()?, most.min(MAX_BYTES))?;
    let length = text.iter().position(|&byte| byte == 0).or((text.len() as u64 == most).then_some(text.len()))?;
    text.truncate(length);
    Some(text)
}

fn string(function: Function<'_>, pointer: Value) -> Option<Vec<u8>> {
    prefix(function, pointer, u64::MAX)
}

/// What a call comes to, where its arguments decide that.
enum Answer {
    Number(i64),
    /// A position in the first argument, or null.
    Found(Option<usize>),
}

fn evaluate(function: Function<'_>, name: &str, args: &[Value]) -> Option<Answer> {
    use Answer::{Found, Number};
    let text = |index: usize| string(function, args[index]);
    let count = |index: usize| function.as_u64(args[index]);
    let character = || function.as_int(args[1]).map(|value| value.low_u64() as u8);
    let terminated = || text(0).map(|text| [&text[..], &[0]].concat());
    let span = |inside: bool| {
        text(0)
            .zip(text(1))
            .map(|(text, set)| (text.iter().take_while(|byte| set.contains(byte) == inside).count(), text.len()))
    };
    Some(match name {
        "strcmp" | "strncmp" | "memcmp" | "bcmp" if args[0] == args[1] => Number(0),
        "strncmp" | "memcmp" | "bcmp" if count(2) == Some(0) => Number(0),
        "memchr" | "memrchr" if count(2) == Some(0) => Found(None),
        "strnlen" if count(1) == Some(0) => Number(0),
        "strlen" => Number(text(0)?.len() as i64),
        "strnlen" => Number(prefix(function, args[0], count(1)?)?.len() as i64),
        "strcmp" => Number(text(0)?.cmp(&text(1)?) as i64),
        "strncmp" => Number(prefix(function, args[0], count(2)?)?.cmp(&prefix(function, args[1], count(2)?)?) as i64),
        "memcmp" | "bcmp" => {
            Number(bytes(function, args[0], count(2)?)?.cmp(&bytes(function, args[1], count(2)?)?) as i64)
        }
        "strchr" => {
            character().zip(terminated()).map(|(wanted, text)| Found(text.iter().position(|&byte| byte == wanted)))?
        }
        "strrchr" => {
            character().zip(terminated()).map(|(wanted, text)| Found(text.iter().rposition(|&byte| byte == wanted)))?
        }
        "memchr" => character()
            .zip(bytes(function, args[0], count(2)?))
            .map(|(wanted, text)| Found(text.iter().position(|&byte| byte == wanted)))?,
        "memrchr" => character()
            .zip(bytes(function, args[0], count(2)?))
            .map(|(wanted, text)| Found(text.iter().rposition(|&byte| byte == wanted)))?,
        "strspn" | "strcspn" => Number(span(name == "strspn")?.0 as i64),
        "strpbrk" => span(false).map(|(length, whole)| Found((length < whole).then_some(length)))?,
        "strstr" if args[0] == args[1] || text(1).is_some_and(|needle| needle.is_empty()) => Found(Some(0)),
        "strstr" => text(0)
            .zip(text(1))
            .map(|(text, needle)| Found(text.windows(needle.len()).position(|window| window == needle)))?,
        _ => return None,
    })
}

pub fn call(combiner: &mut Combiner<'_, '_>, inst: Inst) -> Option<Rewrite> {
    let (function, cx, ty) = (combiner.function(), combiner.cx, combiner[inst].ty);
    let name = function.library_function(inst)?;
    let args = function.call(inst)?.args.to_vec();
    let result = match evaluate(function, name, &args) {
        Some(Answer::Number(number)) => cx.int_of(ty, number).into(),
        Some(Answer::Found(None)) => cx.zero(ty).into(),
        Some(Answer::Found(Some(position))) => combiner.build_offset(args[0], position as i64, Flags::GEP),
        None => lower(combiner, name, &args, ty)?,
    };
    if let Some(built) = result.as_inst().filter(|built| built.index() > inst.index() && !args.contains(&result)) {
        combiner.take_name(built, inst);
    }
    combiner.replace(inst, result);
    Some(Rewrite::Changed)
}

/// A call as instructions and intrinsics, of which more is known.
fn lower(combiner: &mut Combiner<'_, '_>, name: &str, args: &[Value], ty: Type) -> Option<Value> {
    let (function, cx) = (combiner.function(), combiner.cx);
    let number = |value: u64| Some(Value::from(cx.int(Int::new(ty.int_width()?, value))));
    Some(match name {
        "memcpy" | "memmove" => transfer(
            combiner,
            if name == "memcpy" { Intrinsic::Memcpy } else { Intrinsic::Memmove },
            args[0],
            args[1],
            args[2],
        ),
        "memset" => {
            let byte = combiner.build_resize(args[1], Type::I8, false);
            transfer(combiner, Intrinsic::Memset, args[0], byte, args[2])
        }
        "strcpy" | "stpcpy" => {
            let length = string(function, args[1])?.len() as i64;
            transfer(
                combiner,
                Intrinsic::Memcpy,
                args[0],
                args[1],
                cx.int_of(cx.index_type(Type::PTR)?, length + 1).into(),
            );
            combiner.build_offset(args[0], if name == "stpcpy" { length } else { 0 }, Flags::GEP)
        }
        "strncmp" | "memcmp" | "bcmp" if function.as_u64(args[2]) == Some(1) => {
            let [left, right] = [args[0], args[1]].map(|pointer| first_character(combiner, pointer, ty));
            combiner.build_binary(Opcode::Sub, Flags::empty(), left, right)
        }
        "strcmp" if string(function, args[1]).is_some_and(|text| text.is_empty()) => {
            first_character(combiner, args[0], ty)
        }
        "abs" => combiner.call_intrinsic(Intrinsic::Abs, ty, &[args[0], Const::TRUE.into()]).into(),
        "toascii" => combiner.build_binary(Opcode::And, Flags::empty(), args[0], number(0x7f)?),
        "isascii" | "isdigit" => {
            let (first, count) = if name == "isdigit" { (b'0'.into(), 10) } else { (0, 128) };
            let distance = combiner.build_binary(Opcode::Sub, Flags::empty(), args[0], number(first)?);
            let is_inside = combiner.build_compare(Predicate::Ult, distance, number(count)?);
            combiner.build_resize(is_inside, ty, false)
        }
        _ => return None,
    })
}

fn first_character(combiner: &mut Combiner<'_, '_>, pointer: Value, ty: Type) -> Value {
    let byte = combiner.load(Type::I8, pointer, Align::ONE);
    combiner.build_resize(byte.into(), ty, false)
}

/// Returns the target, as the library's functions do.
fn transfer(
    combiner: &mut Combiner<'_, '_>,
    intrinsic: Intrinsic,
    target: Value,
    source: Value,
    length: Value,
) -> Value {
    let call = combiner.call_intrinsic(intrinsic, Type::VOID, &[target, source, length, Const::FALSE.into()]);
    let unaligned = combiner.cx.attr_set([Attr::align(Align::ONE)]);
    let pointers = if intrinsic == Intrinsic::Memset { 1 } else { 2 };
    combiner.update_call(call, |info| (0..pointers).for_each(|index| info.attrs.set_param(index, unaligned)));
    target
}
