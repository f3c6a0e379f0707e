//! The entries of a ThinLTO summary. Like `opt`, the reader checks their outline and drops them.

use super::{Parser, Result};

impl Parser<'_> {
    /// `^n = kind: ...`
    pub(super) fn summary_entry(&mut self) -> Result<()> {
        self.at += 1;
        self.number::<u32>()?;
        self.expect(b'=')?;
        let is_number = self.expect_keyword("a kind of summary entry", |word| match word {
            b"gv" | b"module" | b"typeid" | b"typeidCompatibleVTable" => Some(false),
            b"flags" | b"blockcount" => Some(true),
            _ => None,
        })?;
        self.expect(b':')?;
        if is_number {
            return self.number::<u64>().map(drop);
        }
        self.expect(b'(')?;
        let mut depth = 1;
        while depth > 0 {
            match self.peek() {
                _ if self.at >= self.source.len() => return self.expected("')'"),
                b'"' => _ = self.string()?,
                byte => {
                    depth += i64::from(byte == b'(') - i64::from(byte == b')');
                    self.advance(1);
                }
            }
        }
        Ok(())
    }
}
