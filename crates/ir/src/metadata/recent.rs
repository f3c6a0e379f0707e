//! Leaving repeats out of a list of metadata, where that is cheap.

use super::Md;

const RECENT: usize = 512;

/// A list in which most items that were added lately are not added again. The first of each but null always is.
pub struct MostlyDistinct {
    pub items: Vec<Md>,
    recent: [Md; RECENT],
}

impl Default for MostlyDistinct {
    fn default() -> Self {
        Self { items: Vec::new(), recent: [Md::NULL; RECENT] }
    }
}

impl MostlyDistinct {
    #[inline]
    pub fn add(&mut self, md: Md) {
        let place = md.0 as usize % RECENT;
        let length = self.items.len() + usize::from(std::mem::replace(&mut self.recent[place], md) != md);
        // Whether it is new cannot be foreseen, so no branch depends on that.
        self.items.push(md);
        self.items.truncate(length);
    }
}

impl Extend<Md> for MostlyDistinct {
    #[inline]
    fn extend<I: IntoIterator<Item = Md>>(&mut self, items: I) {
        items.into_iter().for_each(|md| self.add(md));
    }
}
