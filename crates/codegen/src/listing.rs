//! A function's instructions as text, which a backend makes for `-filetype=asm`.

/// How the text is to name things.
pub struct Names<'a> {
    /// What each of the function's relocations refers to.
    pub targets: &'a [&'a [u8]],
    /// A label in the function is this, and then its offset in decimal.
    pub label_prefix: &'a str,
}

#[derive(Default)]
pub struct Listing {
    pub text: Vec<u8>,
    /// For each instruction, its offset in the code and where its lines end in `text`.
    pub instructions: Vec<(u32, usize)>,
    /// The offsets whose labels the text uses.
    pub labels: Vec<u32>,
}
