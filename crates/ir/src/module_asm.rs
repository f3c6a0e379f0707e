//! Module-level assembly.

/// The processor for which a piece of assembly is meant, as pairs such as `target_cpu` and its name. Before LLVM 23 there
/// are none.
pub type AsmProperties = Vec<(Vec<u8>, Vec<u8>)>;

/// The assembly of a module, in pieces that differ in their properties.
#[derive(Clone, Default)]
pub struct ModuleAsm {
    text: Vec<u8>,
    /// Each with where it ends in the text.
    pieces: Vec<(AsmProperties, usize)>,
}

impl ModuleAsm {
    pub const PROPERTIES: [&str; 2] = ["target_features", "target_cpu"];

    /// All pieces, each line ending in a newline.
    pub fn text(&self) -> &[u8] {
        &self.text
    }

    pub fn is_empty(&self) -> bool {
        self.text.is_empty()
    }

    /// Appends whole lines. The last needs no newline.
    pub fn push(&mut self, properties: &AsmProperties, lines: &[u8]) {
        if lines.is_empty() {
            return;
        }
        self.text.extend(lines);
        if !lines.ends_with(b"\n") {
            self.text.push(b'\n');
        }
        match self.pieces.last_mut() {
            Some((last, end)) if last == properties => *end = self.text.len(),
            _ => self.pieces.push((properties.clone(), self.text.len())),
        }
    }

    pub fn pieces(&self) -> impl Iterator<Item = (&AsmProperties, &[u8])> {
        let mut start = 0;
        self.pieces
            .iter()
            .map(move |(properties, end)| (properties, &self.text[std::mem::replace(&mut start, *end)..*end]))
    }
}
