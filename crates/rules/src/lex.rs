//! Splits a rule file into items, and items into tokens.

use crate::error::{Outcome, mistake};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Token<'a> {
    pub text: &'a str,
    /// Its offset in the file.
    pub at: usize,
}

impl Token<'_> {
    pub fn is_name(self) -> bool {
        self.text.starts_with(|first: char| first.is_ascii_alphabetic() || first == '_')
    }

    pub fn is_number(self) -> bool {
        self.text.starts_with(|first: char| first.is_ascii_digit())
    }

    pub fn end(self) -> usize {
        self.at + self.text.len()
    }
}

/// Longest first. Those of `SIGNED` may be followed by `u` or `s`.
const SIGNED: [&str; 7] = [">>", "<=", ">=", "<", ">", "/", "%"];
const LONG: [&str; 6] = ["=>", "==", "!=", "&&", "||", "<<"];
const SHORT: &str = "()[]{},:?@.=+-*&|^~!";

/// The tokens of each item. An item starts in the first column and goes on over indented lines.
pub(crate) fn items(text: &str) -> Outcome<Vec<Vec<Token<'_>>>> {
    let mut items: Vec<Vec<Token<'_>>> = Vec::new();
    let mut at = 0;
    while let Some(first) = text[at..].chars().next() {
        let rest = &text[at..];
        if first.is_whitespace() {
            at += first.len_utf8();
        } else if first == '#' {
            at += rest.find('\n').unwrap_or(rest.len());
        } else {
            let Some(length) = token_length(rest) else { return mistake(at, format!("unexpected `{first}`")) };
            let token = Token { text: &rest[..length], at };
            match items.last_mut() {
                Some(item) if !text[..at].ends_with('\n') => item.push(token),
                _ => items.push(vec![token]),
            }
            at += length;
        }
    }
    Ok(items)
}

fn word_length(text: &str) -> usize {
    text.bytes().take_while(|&byte| byte.is_ascii_alphanumeric() || byte == b'_').count()
}

fn token_length(text: &str) -> Option<usize> {
    let word = word_length(text);
    if word > 0 {
        let fraction = text[word..].strip_prefix('.').filter(|_| text.as_bytes()[0].is_ascii_digit());
        return Some(word + fraction.map_or(0, |digits| 1 + word_length(digits)));
    }
    if let Some(long) = LONG.iter().find(|&long| text.starts_with(long)) {
        return Some(long.len());
    }
    if let Some(operator) = SIGNED.iter().find(|&operator| text.starts_with(operator)) {
        let rest = &text[operator.len()..];
        return Some(operator.len() + usize::from(matches!(&rest[..word_length(rest)], "u" | "s")));
    }
    text.starts_with(|first| SHORT.contains(first)).then_some(1)
}
