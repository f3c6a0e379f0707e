//! The options that tell `internalize` which names are used from outside.

use std::path::PathBuf;

use glob::Pattern;
use rustc_hash::FxHashSet;
use sloyd_pipeline::NameFilter;

use super::diagnostic::Error;
use super::text_file;

#[derive(clap::Args)]
pub struct PublicApi {
    /// Names that `internalize` leaves alone. Each may be a pattern, with *, ? and [a-z]
    #[arg(long = "internalize-public-api-list", value_name = "NAMES", value_delimiter = ',', help_heading = "Linking")]
    names: Vec<String>,
    /// A file of such names, one a line
    #[arg(long = "internalize-public-api-file", value_name = "FILE", help_heading = "Linking")]
    file: Option<PathBuf>,
}

impl PublicApi {
    pub fn filter(&self) -> Result<NameFilter, Error> {
        let text = self.file.as_ref().map(|path| text_file::read(path, "a list of names")).transpose()?;
        let lines = text.iter().flat_map(|text| text.lines()).filter(|line| !line.is_empty());
        // A list may have every name of a large library, so only real patterns are tried one by one.
        let (mut exact, mut patterns) = (FxHashSet::<Vec<u8>>::default(), Vec::new());
        for name in self.names.iter().map(String::as_str).chain(lines) {
            exact.insert(name.into());
            if name.contains(['*', '?', '[']) {
                let refusal = |cause| Error::new(format!("'{name}' is no pattern of public names: {cause}"));
                patterns.push(Pattern::new(name).map_err(refusal)?);
            }
        }
        Ok(Box::new(move |name| {
            exact.contains(name) || patterns.iter().any(|pattern| pattern.matches(&String::from_utf8_lossy(name)))
        }))
    }
}
