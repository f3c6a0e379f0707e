//! How far a rule's proof reaches, as the record and the reports say it.

use std::collections::BTreeSet;
use std::fmt;

/// Whether it is a float, its width and its name: the order in which types are listed.
pub type SortKey = (bool, u32, String);

/// The types at which all of a rule is proved, and those at which some of it is only tested.
#[derive(Default)]
pub struct Coverage {
    pub proved: BTreeSet<SortKey>,
    pub tested: BTreeSet<SortKey>,
}

impl fmt::Display for Coverage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let list = |sorts: &mut dyn Iterator<Item = &SortKey>| {
            sorts.map(|(.., name)| &name[..]).collect::<Vec<_>>().join(" ").replace("i1 i2 i3 i4 i5 i6 i7 i8", "i1-i8")
        };
        let fully = list(&mut self.proved.difference(&self.tested));
        let partly = list(&mut self.proved.intersection(&self.tested));
        let tested = list(&mut self.tested.difference(&self.proved));
        let parts = [("proved", fully), ("partly proved", partly), ("tested", tested)];
        let present = parts.iter().filter(|(_, sorts)| !sorts.is_empty());
        f.write_str(&present.map(|(what, sorts)| format!("{what} at {sorts}")).collect::<Vec<_>>().join("; "))
    }
}
