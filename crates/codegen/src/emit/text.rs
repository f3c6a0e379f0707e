//! Writes text for the GNU assembler.

use super::Object;
use crate::Backend;

pub fn write_text(_: &Object<'_>, _: &dyn Backend) -> Result<Vec<u8>, String> {
    Err("text for an assembler, and so inline assembly, is not supported".into())
}

/// The comments around text that the user wrote. The first goes on to say where it comes from.
const USER_TEXT_START: &str = "\t# begin ";
const USER_TEXT_END: &str = "\t# end of inline assembly";

/// Which inline assembly the last of these lines belongs to, if any.
pub fn origin_of_line(lines: &[&[u8]]) -> Option<String> {
    let mut own = lines.iter().rev().take_while(|line| **line != USER_TEXT_END.as_bytes());
    Some(String::from_utf8_lossy(own.find_map(|line| line.strip_prefix(USER_TEXT_START.as_bytes()))?).into_owned())
}
