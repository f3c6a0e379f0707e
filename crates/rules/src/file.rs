//! Reads a rule file: its sets, its definitions and its rules.

use rustc_hash::FxHashSet;

use crate::error::{Outcome, mistake, place_of};
use crate::family::{self, Sets};
use crate::lex::{self, Token};
use crate::lower::{Definitions, Lowering};
use crate::parse::Parser;
use crate::{Case, Error, Measure, Op, Property, Rule};

const PRELUDE: &str = include_str!("prelude.rules");

/// The rules of a file, in order. `file` names it in places and errors.
pub fn parse(file: &str, text: &str) -> Result<Vec<Rule>, Error> {
    let mut reader = Reader::default();
    reader.read("prelude.rules", PRELUDE).map_err(|mistake| mistake.locate("prelude.rules", PRELUDE))?;
    reader.read(file, text).map_err(|mistake| mistake.locate(file, text))
}

#[derive(Default)]
struct Reader<'a> {
    sets: Sets<'a>,
    definitions: Definitions<'a>,
    names: FxHashSet<&'a str>,
}

impl<'a> Reader<'a> {
    fn read(&mut self, file: &str, text: &'a str) -> Outcome<Vec<Rule>> {
        let mut rules = Vec::new();
        for item in lex::items(text)? {
            let end = item[item.len() - 1].end();
            match &item[..] {
                [name, colon, body @ ..] if name.is_name() && colon.text == ":" => {
                    if !self.names.insert(name.text) {
                        return mistake(name.at, format!("there is already a rule called `{}`", name.text));
                    }
                    let (place, cases) = (place_of(file, text, name.at), self.cases(body, end)?);
                    rules.push(Rule { name: name.text.to_owned(), place, text: text[name.at..end].to_owned(), cases });
                }
                [keyword, name, equals, members @ ..] if keyword.text == "let" && equals.text == "=" => {
                    if self.sets.insert(name.text, family::alternatives(members, &self.sets)?).is_some() {
                        return mistake(name.at, format!("there is already a set called `{}`", name.text));
                    }
                }
                [keyword, rest @ ..] if keyword.text == "def" => self.define(rest, end)?,
                _ => {
                    return mistake(
                        item[0].at,
                        "expected `name: rule`, `let` or `def`; indent a line that continues one",
                    );
                }
            }
        }
        Ok(rules)
    }

    fn define(&mut self, tokens: &[Token<'a>], end: usize) -> Outcome<()> {
        let (Token { text: name, at }, definition) = Parser::new(tokens, end).definition()?;
        let is_builtin =
            Op::from_name(name).is_some() || Property::from_name(name).is_some() || Measure::from_name(name).is_some();
        if is_builtin || self.definitions.insert(name, definition).is_some() {
            return mistake(at, format!("`{name}` already has a meaning"));
        }
        Ok(())
    }

    fn cases(&self, body: &[Token<'a>], end: usize) -> Outcome<Vec<Case>> {
        let mut cases = Vec::new();
        for member in family::members(body, &self.sets)? {
            let with_context = |mut mistake: crate::error::Mistake| {
                if !member.label.is_empty() {
                    mistake.message += &format!(" (with {})", member.label);
                }
                mistake
            };
            let (pattern, arms) = Parser::new(&member.tokens, end).rule().map_err(with_context)?;
            let lowering = Lowering::new(&self.definitions, &pattern).map_err(with_context)?;
            for (index, arm) in arms.iter().enumerate() {
                let label = match (arms.len(), member.label.as_str()) {
                    (1, label) => label.to_owned(),
                    (_, "") => format!("arm {}", index + 1),
                    (_, label) => format!("{label}; arm {}", index + 1),
                };
                cases.push(Case { label, ..lowering.clone().arm(arm).map_err(with_context)? });
            }
        }
        Ok(cases)
    }
}
