//! Small changes to valid IR. Those that leave it valid reach corners that no generator was written for.

use fastrand::Rng;

use crate::pick;

/// Words that can stand for one another, if the types allow.
const FAMILIES: &[&str] = &[
    "add sub mul udiv sdiv urem srem and or xor shl lshr ashr",
    "fadd fsub fmul fdiv frem",
    "eq ne ult ule ugt uge slt sle sgt sge",
    "oeq one olt ole ogt oge ord uno ueq une ult ugt",
    "zext sext",
    "uitofp sitofp",
    "fptoui fptosi",
    "nsw nuw",
    "inbounds nusw nuw",
    "nnan ninf nsz reassoc afn",
    "true false",
    "unordered monotonic acquire release seq_cst",
    "internal private weak linkonce_odr available_externally",
    "global constant",
    "noundef nonnull noalias readonly writeonly readnone",
    "nounwind willreturn noreturn mustprogress convergent noinline alwaysinline nofree nosync",
];

/// What may be written after a word.
const ADDITIONS: &[(&str, &str)] = &[
    ("add sub mul shl trunc", "nsw nuw"),
    ("udiv sdiv lshr ashr", "exact"),
    ("or", "disjoint"),
    ("zext uitofp", "nneg"),
    ("icmp", "samesign"),
    ("getelementptr", "inbounds nusw nuw"),
    ("load store", "volatile"),
    ("fadd fsub fmul fdiv fneg fcmp", "nnan ninf nsz"),
];

/// Types, and what they may become throughout a module.
const RETYPINGS: &[(&str, &[&str])] = &[
    ("i8 i16 i32 i64", &["i1", "i2", "i7", "i8", "i33", "i64", "i65", "i128", "i256"]),
    ("i8 i16 i32 i64", &["<1 x i8>", "<3 x i7>", "<vscale x 2 x i32>"]),
    ("float double", &["half", "bfloat", "float", "double", "x86_fp80", "fp128", "ppc_fp128", "<2 x float>"]),
    ("ptr", &["ptr addrspace(1)"]),
];

const LAYOUTS: &[&str] = &["E", "p:16:16", "p:32:32-n8:16:32", "p:64:64:64:32", "p:128:128-p1:8:8", "ni:1"];

const NUMBERS: &[i64] =
    &[0, 1, -1, 2, 3, 7, 8, 31, 32, 63, 64, 127, -128, 255, 1 << 31, (1 << 32) - 1, 1 << 61, i64::MAX, i64::MIN];

/// The text cut into words and single characters of anything else.
fn tokens(text: &str) -> Vec<&str> {
    let is_word = |letter: char| letter.is_ascii_alphanumeric() || "%@.-_#!".contains(letter);
    let (mut rest, mut tokens) = (text, Vec::new());
    while let Some(first) = rest.chars().next() {
        let length = rest.find(|letter| !is_word(letter)).unwrap_or(rest.len()).max(first.len_utf8());
        tokens.push(&rest[..length]);
        rest = &rest[length..];
    }
    tokens
}

fn has(words: &str, word: &str) -> bool {
    words.split(' ').any(|known| known == word)
}

fn one_of(random: &mut Rng, words: &str) -> String {
    pick(random, &words.split(' ').collect::<Vec<_>>()).into()
}

/// Something that may take the place of one token.
fn other_word(random: &mut Rng, word: &str, all: &[&str]) -> Option<String> {
    if word.starts_with('%') {
        let locals: Vec<_> = all.iter().copied().filter(|token| token.starts_with('%')).collect();
        return Some(match random.u8(..5) {
            0 => one_of(random, "poison undef zeroinitializer"),
            _ => pick(random, &locals).into(),
        });
    }
    if let Ok(number) = word.parse::<i64>() {
        let near = number.wrapping_add(random.i64(-2..3));
        return Some(if random.bool() { near } else { pick(random, NUMBERS) }.to_string());
    }
    let addition = ADDITIONS.iter().find(|(words, _)| has(words, word));
    match (FAMILIES.iter().find(|family| has(family, word)), addition) {
        (Some(family), _) if addition.is_none() || random.bool() => Some(one_of(random, family)),
        _ => Some(format!("{word} {}", one_of(random, addition?.1))),
    }
}

fn change_a_word(random: &mut Rng, text: &str) -> Option<String> {
    let (all, body) = (tokens(text), tokens(&text[..text.find("\ndefine ")?]).len());
    (0..50).find_map(|_| {
        let first = if random.u8(..8) == 0 { 0 } else { body };
        let at = random.usize(first..all.len());
        let word = other_word(random, all[at], &all)?;
        Some(all[..at].concat() + &word + &all[at + 1..].concat())
    })
}

fn change_a_type(random: &mut Rng, text: &str) -> String {
    let (from, to) = pick(random, RETYPINGS);
    let (from, to) = (one_of(random, from), pick(random, to));
    tokens(text).into_iter().map(|token| if token == from { to } else { token }).collect()
}

fn move_a_line(random: &mut Rng, text: &str) -> Option<String> {
    let mut lines: Vec<_> = text.lines().collect();
    let instructions: Vec<_> = (0..lines.len()).filter(|&line| lines[line].starts_with("  ")).collect();
    let (from, to) = (*random.choice(&instructions)?, *random.choice(&instructions)?);
    match random.u8(..6) {
        0 => lines[from] = "",
        1 => lines[from] = "  unreachable",
        2 => lines.insert(to, lines[from]),
        3 => lines.swap(from, to),
        _ => lines.swap(from - 1, from),
    }
    Some(lines.join("\n"))
}

/// The text with one change, which often makes it invalid.
pub fn mutate(random: &mut Rng, text: &str) -> Option<String> {
    match random.u8(..20) {
        0 => Some(format!("{text}\ntarget datalayout = \"{}\"\n", pick(random, LAYOUTS))),
        1..4 => Some(change_a_type(random, text)),
        4..8 => move_a_line(random, text),
        _ => change_a_word(random, text),
    }
}

/// A printed module without most of its definitions: one stays, and those that something else names.
pub fn excerpt(random: &mut Rng, module: &str) -> Option<String> {
    let (mut definitions, mut text, mut rest) = (Vec::new(), String::new(), module);
    while let Some(start) = rest.find("\ndefine ") {
        let end = start + rest[start..].find("\n}\n")? + 2;
        text += &rest[..start];
        definitions.push(&rest[start..end]);
        rest = &rest[end..];
    }
    text += rest;
    let mut wanted = Some(random.choice(0..definitions.len())?);
    while let Some(index) = wanted {
        text += definitions.swap_remove(index);
        let words = tokens(&text);
        let is_named = |definition: &&str| {
            let header = tokens(definition[1..].lines().next().unwrap_or_default());
            header.iter().find(|word| word.starts_with('@')).is_some_and(|name| words.contains(name))
        };
        wanted = definitions.iter().position(is_named);
    }
    Some(text + "\n")
}
