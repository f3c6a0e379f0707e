//! Options as LLVM's tools spell them, turned into the spelling that clap takes.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;

use clap::{Arg, Command};

/// LLVM's tools take `-passes` as well as `--passes`, `--S` as well as `-S`, and `-S=false` to undo `-S`.
/// `words` are those after the program's name. Values stay as they are, byte for byte.
pub fn for_clap(mut command: &Command, words: &[OsString]) -> Vec<OsString> {
    let (mut words, mut spelled) = (words.iter(), Vec::<OsString>::new());
    while let Some(word) = words.next() {
        if word == "--" {
            spelled.extend([word].into_iter().chain(words).cloned());
            break;
        }
        let Some((name, value)) = name_and_value(word) else {
            // From the name of a program on, all words are that program's.
            if command.get_positionals().any(Arg::is_trailing_var_arg_set) {
                spelled.extend(["--".into(), word.clone()].into_iter().chain(words.cloned()));
                break;
            }
            command = command.find_subcommand(word).unwrap_or(command);
            spelled.push(word.clone());
            continue;
        };
        let mut option = OsString::from(if is_short(command, name) { "-" } else { "--" });
        option.push(name);
        let known = command.get_arguments().find(|argument| is_called(argument, name));
        match (known.map(|known| known.get_action().takes_values()), value, value.and_then(truth)) {
            (Some(false), _, Some(true)) => spelled.push(option),
            (Some(false), _, Some(false)) => spelled.retain(|earlier| *earlier != option),
            (_, Some(value), _) => spelled.push([&option, OsStr::new("="), value].into_iter().collect()),
            (Some(true), None, _) if !known.is_some_and(Arg::is_require_equals_set) => {
                spelled.extend([option].into_iter().chain(words.next().cloned()));
            }
            _ => spelled.push(option),
        }
    }
    spelled
}

/// The parts of `-name=value` or `--name=value`, if the word is an option.
fn name_and_value(word: &OsStr) -> Option<(&OsStr, Option<&OsStr>)> {
    let option = word.as_bytes().strip_prefix(b"-").filter(|option| !option.is_empty())?;
    let mut parts = option.strip_prefix(b"-").unwrap_or(option).splitn(2, |&byte| byte == b'=').map(OsStr::from_bytes);
    Some((parts.next().filter(|name| !name.is_empty())?, parts.next()))
}

fn is_called(argument: &Arg, name: &OsStr) -> bool {
    argument.get_long().is_some_and(|long| name == long)
        || argument.get_short().is_some_and(|short| *name == *short.to_string())
}

/// An unknown name counts as long, so that `-print-foo` is reported whole and not taken for `-p rint-foo`.
fn is_short(command: &Command, name: &OsStr) -> bool {
    match name.as_bytes() {
        [_] => true,
        [b'O', _] => command.get_arguments().any(|argument| argument.get_short() == Some('O')),
        [b'j', digits @ ..] => digits.iter().all(u8::is_ascii_digit),
        _ => false,
    }
}

fn truth(value: &OsStr) -> Option<bool> {
    match value.to_str()? {
        "true" | "True" | "TRUE" | "1" => Some(true),
        "false" | "False" | "FALSE" | "0" => Some(false),
        _ => None,
    }
}
