//! Merging module flags, each by the behaviour that it states, as the language reference defines them.

use rustc_hash::FxHashSet;
use sloyd_ir::{Context, Md};

use super::LinkError;

const ERROR: u64 = 1;
const WARNING: u64 = 2;
const REQUIRE: u64 = 3;
const OVERRIDE: u64 = 4;
const APPEND: u64 = 5;
const APPEND_UNIQUE: u64 = 6;
const MAX: u64 = 7;
const MIN: u64 = 8;

#[derive(Clone, Copy)]
struct Flag<'a> {
    behaviour: Md,
    key: Md,
    value: Md,
    /// The file that the value is from.
    file: &'a str,
}

fn number(cx: &Context, md: Md) -> Option<u64> {
    cx.md_int(md)?.to_u64()
}

/// `inputs` has each file's name and flags, which are nodes of `cx` already.
pub(super) fn merge(
    cx: &Context,
    inputs: &[(&str, Vec<Md>)],
    warnings: &mut Vec<String>,
) -> Result<Vec<Md>, LinkError> {
    // Each with the number of inputs that have it.
    let mut merged: Vec<(Flag<'_>, usize)> = Vec::new();
    let is_requirement = |flag: &Flag<'_>| number(cx, flag.behaviour) == Some(REQUIRE);
    for &(file, ref nodes) in inputs {
        for &node in nodes {
            let [behaviour, key, value] = *cx.md_fields(node) else { unreachable!("the input is verified") };
            let new = Flag { behaviour, key, value, file };
            let is_same = |old: &Flag<'_>| {
                old.key == key
                    && is_requirement(old) == is_requirement(&new)
                    && (!is_requirement(old) || old.value == value)
            };
            match merged.iter_mut().find(|(old, _)| is_same(old)) {
                Some((old, count)) => {
                    *old = merge_two(cx, *old, new, warnings)?;
                    *count += 1;
                }
                None => merged.push((new, 1)),
            }
        }
    }
    for (flag, count) in &mut merged {
        // A module without the flag counts as having zero.
        if number(cx, flag.behaviour) == Some(MIN)
            && *count < inputs.len()
            && let Some(value) = flag.value.as_const()
        {
            flag.value = cx.zero(cx.const_type(value)).into();
        }
    }
    for (requirement, _) in merged.iter().filter(|(flag, _)| is_requirement(flag)) {
        let [key, wanted] = *cx.md_fields(requirement.value) else { unreachable!("the input is verified") };
        if let Some((flag, _)) = merged.iter().find(|(flag, _)| flag.key == key && !is_requirement(flag))
            && flag.value != wanted
        {
            return Err(LinkError::Conflict(describe(cx, flag, requirement, "is not what the other requires")));
        }
    }
    Ok(merged.iter().map(|(flag, _)| cx.tuple(&[flag.behaviour, flag.key, flag.value])).collect())
}

fn describe(cx: &Context, old: &Flag<'_>, new: &Flag<'_>, how: &str) -> String {
    let key = String::from_utf8_lossy(cx.md_string(old.key).unwrap_or_default());
    format!("in {} and {}, the module flag '{key}' {how}", old.file, new.file)
}

fn merge_two<'a>(
    cx: &Context,
    old: Flag<'a>,
    new: Flag<'a>,
    warnings: &mut Vec<String>,
) -> Result<Flag<'a>, LinkError> {
    let behaviours = [old, new].map(|flag| number(cx, flag.behaviour).unwrap_or(0));
    let differs = || describe(cx, &old, &new, "has different values");
    if behaviours.contains(&WARNING) && !behaviours.contains(&OVERRIDE) && old.value != new.value {
        warnings.push(differs());
    }
    match behaviours {
        [ERROR, ERROR] | [OVERRIDE, OVERRIDE] if old.value != new.value => Err(LinkError::Conflict(differs())),
        [ERROR, ERROR] | [WARNING, WARNING] | [REQUIRE, REQUIRE] | [OVERRIDE, _] => Ok(old),
        [_, OVERRIDE] => Ok(new),
        [APPEND, APPEND] | [APPEND_UNIQUE, APPEND_UNIQUE] => {
            let mut entries = [cx.md_fields(old.value), cx.md_fields(new.value)].concat();
            if behaviours[0] == APPEND_UNIQUE {
                let mut seen = FxHashSet::default();
                entries.retain(|&entry| seen.insert(entry));
            }
            Ok(Flag { value: cx.tuple(&entries), ..old })
        }
        [MAX, MAX | WARNING] | [WARNING, MAX] | [MIN, MIN | WARNING] | [WARNING, MIN] => {
            let (Some(before), Some(after)) = (number(cx, old.value), number(cx, new.value)) else {
                return Err(LinkError::Conflict(describe(cx, &old, &new, "must be a number")));
            };
            let is_new = if behaviours.contains(&MAX) { after > before } else { after < before };
            let behaviour = if behaviours[0] == WARNING { new.behaviour } else { old.behaviour };
            Ok(Flag { behaviour, ..if is_new { new } else { old } })
        }
        _ => Err(LinkError::Conflict(describe(cx, &old, &new, "has different behaviours"))),
    }
}
