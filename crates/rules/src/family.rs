//! Expands a family, written once with `{a, b}` choices, into the tokens of each member.
//!
//! Choices with the same label, or with none, vary together. Different labels vary independently, and a label on its
//! own stands for the first choice that bears it.

use rustc_hash::FxHashMap;

use crate::error::{Outcome, mistake};
use crate::lex::Token;

const MAX_MEMBERS: usize = 1024;

pub(crate) type Alternatives<'a> = Vec<Vec<Token<'a>>>;
/// The lists that `let` has named.
pub(crate) type Sets<'a> = FxHashMap<&'a str, Alternatives<'a>>;

pub(crate) struct Member<'a> {
    /// What was chosen, for messages.
    pub label: String,
    pub tokens: Vec<Token<'a>>,
}

enum Piece<'a> {
    Plain(Token<'a>),
    Choice { axis: usize, alternatives: Alternatives<'a> },
}

/// A label, and the first choice that bears it.
struct Axis<'a> {
    label: &'a str,
    first: Alternatives<'a>,
}

/// Splits at the commas outside brackets, and puts the members of named sets in place of their names.
pub(crate) fn alternatives<'a>(tokens: &[Token<'a>], sets: &Sets<'a>) -> Outcome<Alternatives<'a>> {
    let mut depth = 0;
    let parts = tokens.split(|token| {
        depth += i32::from(matches!(token.text, "(" | "[")) - i32::from(matches!(token.text, ")" | "]"));
        depth == 0 && token.text == ","
    });
    let expand = |part: &[Token<'a>]| match part {
        [name] if sets.contains_key(name.text) => {
            let moved = |member: &Vec<Token<'a>>| member.iter().map(|&token| Token { at: name.at, ..token }).collect();
            sets[name.text].iter().map(moved).collect()
        }
        _ => vec![part.to_vec()],
    };
    // A set may name another twice, and so double with each line.
    let all: Vec<_> = parts.flat_map(expand).take(MAX_MEMBERS + 1).collect();
    if all.len() > MAX_MEMBERS {
        return mistake(tokens[0].at, format!("this list has more than {MAX_MEMBERS} alternatives"));
    }
    Ok(all)
}

pub(crate) fn members<'a>(tokens: &[Token<'a>], sets: &Sets<'a>) -> Outcome<Vec<Member<'a>>> {
    let (pieces, axes) = pieces(tokens, sets)?;
    let count = axes.iter().fold(1usize, |count, axis| count.saturating_mul(axis.first.len()));
    if count > MAX_MEMBERS {
        return mistake(tokens[0].at, format!("this family has more than {MAX_MEMBERS} members"));
    }
    Ok((0..count).map(|number| member(&pieces, &axes, number)).collect())
}

fn member<'a>(pieces: &[Piece<'a>], axes: &[Axis<'a>], mut number: usize) -> Member<'a> {
    let mut chosen = vec![0; axes.len()];
    for (choice, axis) in chosen.iter_mut().zip(axes).rev() {
        *choice = number % axis.first.len();
        number /= axis.first.len();
    }
    let mut tokens = Vec::new();
    for piece in pieces {
        match piece {
            Piece::Choice { axis, alternatives } => push_grouped(&mut tokens, &alternatives[chosen[*axis]]),
            Piece::Plain(token) => match axes.iter().position(|axis| axis.label == token.text) {
                Some(axis) => {
                    tokens.extend(axes[axis].first[chosen[axis]].iter().map(|&t| Token { at: token.at, ..t }))
                }
                None => tokens.push(*token),
            },
        }
    }
    let spell = |(axis, &choice): (&Axis<'a>, &usize)| axis.first[choice].iter().map(|token| token.text).collect();
    Member { label: axes.iter().zip(&chosen).map(spell).collect::<Vec<String>>().join(", "), tokens }
}

/// An alternative with an operator in it is one operand, as if in parentheses. In a list of flags it stays bare.
fn push_grouped<'a>(tokens: &mut Vec<Token<'a>>, alternative: &[Token<'a>]) {
    let count = |text| tokens.iter().filter(|token| token.text == text).count();
    let mut depth = 0;
    let is_operator = |token: &&Token<'_>| {
        depth += i32::from(matches!(token.text, "(" | "[")) - i32::from(matches!(token.text, ")" | "]"));
        depth == 0 && !token.is_name() && !token.is_number() && !matches!(token.text, ")" | "]" | ".")
    };
    match alternative.iter().find(is_operator).filter(|_| count("[") == count("]")) {
        Some(&Token { at, .. }) => {
            tokens.push(Token { text: "(", at });
            tokens.extend(alternative);
            tokens.push(Token { text: ")", at });
        }
        None => tokens.extend(alternative),
    }
}

fn pieces<'a>(mut tokens: &[Token<'a>], sets: &Sets<'a>) -> Outcome<(Vec<Piece<'a>>, Vec<Axis<'a>>)> {
    let (mut pieces, mut axes) = (Vec::new(), Vec::<Axis<'a>>::new());
    while let [open, rest @ ..] = tokens {
        tokens = rest;
        if open.text != "{" {
            pieces.push(Piece::Plain(*open));
            continue;
        }
        let close = rest.iter().position(|token| matches!(token.text, "{" | "}"));
        let Some(close) = close.filter(|&close| rest[close].text == "}") else {
            return mistake(open.at, "this `{` is not closed; choices do not nest");
        };
        let (label, inside) = match &rest[..close] {
            [label, colon, inside @ ..] if label.is_name() && colon.text == ":" => (label.text, inside),
            inside => ("", inside),
        };
        let alternatives = alternatives(inside, sets)?;
        let axis = axes.iter().position(|axis| axis.label == label).unwrap_or_else(|| {
            axes.push(Axis { label, first: alternatives.clone() });
            axes.len() - 1
        });
        let (expected, found) = (axes[axis].first.len(), alternatives.len());
        if expected != found {
            return mistake(
                open.at,
                format!("this choice has {found} alternatives, but varies with one of {expected}"),
            );
        }
        pieces.push(Piece::Choice { axis, alternatives });
        tokens = &rest[close + 1..];
    }
    Ok((pieces, axes))
}
