//! The language's syntax, and a recursive-descent parser for it.

use crate::Result;

/// A word, a number or another character, with its line and column.
#[derive(Clone, Copy)]
pub struct Token<'s> {
    pub text: &'s str,
    pub line: u32,
    pub column: u32,
}

pub enum Expression<'s> {
    Number(i64),
    Variable(Token<'s>),
    Call(Token<'s>, Vec<Self>),
    Binary(Token<'s>, Box<[Self; 2]>),
    If(Token<'s>, Box<[Self; 3]>),
    /// The variable, its value, and the expression that sees it.
    Let(Token<'s>, Box<[Self; 2]>),
}

pub struct Definition<'s> {
    pub name: Token<'s>,
    pub params: Vec<&'s str>,
    pub body: Expression<'s>,
}

pub struct Parser<'s> {
    tokens: std::iter::Peekable<std::vec::IntoIter<Token<'s>>>,
}

impl<'s> Parser<'s> {
    pub fn new(source: &'s str) -> Self {
        let mut tokens = Vec::new();
        for (whole, line) in source.lines().zip(1..) {
            let mut rest = whole.trim_start();
            while let Some(first) = rest.chars().next() {
                let length = rest.find(|c: char| !c.is_alphanumeric()).unwrap_or(rest.len()).max(first.len_utf8());
                tokens.push(Token { text: &rest[..length], line, column: (whole.len() - rest.len() + 1) as u32 });
                rest = rest[length..].trim_start();
            }
        }
        Self { tokens: tokens.into_iter().peekable() }
    }

    /// Definitions, and then perhaps an expression.
    pub fn program(mut self) -> Result<(Vec<Definition<'s>>, Option<Expression<'s>>)> {
        let mut definitions = Vec::new();
        while self.eat("def") {
            let name = self.next()?;
            self.expect("(")?;
            let params = self.list(|parser| Ok(parser.next()?.text))?;
            self.expect("=")?;
            definitions.push(Definition { name, params, body: self.expression(0)? });
        }
        let expression = if self.tokens.peek().is_some() { Some(self.expression(0)?) } else { None };
        match self.tokens.next() {
            Some(Token { text, line, .. }) => Err(format!("line {line}: unexpected '{text}'").into()),
            None => Ok((definitions, expression)),
        }
    }

    fn next(&mut self) -> Result<Token<'s>> {
        Ok(self.tokens.next().ok_or("the program ends too soon")?)
    }

    fn eat(&mut self, text: &str) -> bool {
        self.tokens.next_if(|next| next.text == text).is_some()
    }

    fn expect(&mut self, text: &str) -> Result<()> {
        let next = self.next()?;
        if next.text == text { Ok(()) } else { Err(format!("line {}: expected '{text}'", next.line).into()) }
    }

    /// The rest of a list in parentheses.
    fn list<T>(&mut self, item: impl Fn(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let mut items = Vec::new();
        while !self.eat(")") {
            if !items.is_empty() {
                self.expect(",")?;
            }
            items.push(item(self)?);
        }
        Ok(items)
    }

    fn expression(&mut self, level: usize) -> Result<Expression<'s>> {
        let Some(operators) = ["<", "+-", "*"].get(level) else { return self.atom() };
        let mut left = self.expression(level + 1)?;
        while let Some(operator) = self.tokens.next_if(|token| operators.contains(token.text)) {
            left = Expression::Binary(operator, Box::new([left, self.expression(level + 1)?]));
        }
        Ok(left)
    }

    fn after(&mut self, keyword: &str) -> Result<Expression<'s>> {
        self.expect(keyword)?;
        self.expression(0)
    }

    fn atom(&mut self) -> Result<Expression<'s>> {
        let token = self.next()?;
        Ok(match token.text {
            "(" => {
                let inner = self.expression(0)?;
                self.expect(")")?;
                inner
            }
            "if" => Expression::If(token, Box::new([self.expression(0)?, self.after("then")?, self.after("else")?])),
            "let" => Expression::Let(self.next()?, Box::new([self.after("=")?, self.after("in")?])),
            _ if self.eat("(") => Expression::Call(token, self.list(|parser| parser.expression(0))?),
            word => word.parse().map_or(Expression::Variable(token), Expression::Number),
        })
    }
}
