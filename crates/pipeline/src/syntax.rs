//! The text of `-passes=`: `name<option;option>(inner,inner),next`.

/// A mistake in a pipeline.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PipelineError {
    /// In bytes from the start of the pipeline's text.
    pub offset: usize,
    pub message: String,
}

impl std::fmt::Display for PipelineError {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for PipelineError {}

pub(crate) fn fail<T>(offset: usize, message: impl Into<String>) -> Result<T, PipelineError> {
    Err(PipelineError { offset, message: message.into() })
}

pub(crate) struct Element<'a> {
    pub offset: usize,
    pub name: &'a str,
    pub options: Vec<&'a str>,
    pub inner: Option<Vec<Element<'a>>>,
}

const MAX_DEPTH: usize = 32;

pub(crate) fn parse(text: &str) -> Result<Vec<Element<'_>>, PipelineError> {
    let mut parser = Parser { text, at: 0 };
    let elements = parser.sequence(0)?;
    if parser.at < text.len() { fail(parser.at, "expected ',' or the end of the pipeline") } else { Ok(elements) }
}

struct Parser<'a> {
    text: &'a str,
    at: usize,
}

impl<'a> Parser<'a> {
    fn eat(&mut self, symbol: char) -> bool {
        let found = self.text[self.at..].starts_with(symbol);
        self.at += usize::from(found);
        found
    }

    fn until(&mut self, stops: &[char]) -> &'a str {
        let rest = &self.text[self.at..];
        let taken = &rest[..rest.find(stops).unwrap_or(rest.len())];
        self.at += taken.len();
        taken
    }

    fn sequence(&mut self, depth: usize) -> Result<Vec<Element<'a>>, PipelineError> {
        let mut elements = Vec::new();
        if depth > MAX_DEPTH {
            return fail(self.at, format!("the pipeline is nested more than {MAX_DEPTH} deep"));
        }
        if self.at < self.text.len() && !self.text[self.at..].starts_with(')') {
            while elements.is_empty() || self.eat(',') {
                elements.push(self.element(depth)?);
            }
        }
        Ok(elements)
    }

    fn element(&mut self, depth: usize) -> Result<Element<'a>, PipelineError> {
        let offset = self.at;
        let name = self.until(&[',', '(', ')', '<', '>']).trim();
        let mut element = Element { offset, name, options: Vec::new(), inner: None };
        if name.is_empty() {
            return fail(offset, "expected the name of a pass");
        }
        if self.eat('<') {
            element.options = self.until(&['>']).split(';').filter(|option| !option.is_empty()).collect();
            if !self.eat('>') {
                return fail(self.at, "expected '>'");
            }
        }
        if self.eat('(') {
            element.inner = Some(self.sequence(depth + 1)?);
            if !self.eat(')') {
                return fail(self.at, "expected ')'");
            }
        }
        Ok(element)
    }
}
