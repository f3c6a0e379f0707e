//! The user's rules in a build, which has no command line of Sloyd's to name them on.

use std::path::PathBuf;

use sloyd_pipeline::Settings;

use super::diagnostic::Error;
use super::{rules, solver};

/// The files that `SLOYD_RULES` lists, as `PATH` lists folders.
pub fn files() -> Vec<PathBuf> {
    let list = std::env::var_os("SLOYD_RULES").unwrap_or_default();
    std::env::split_paths(&list).filter(|path| !path.as_os_str().is_empty()).collect()
}

/// The default settings, with those rules once they are proved. Proofs are remembered, so only the first file waits.
pub fn settings() -> Result<Settings, Error> {
    let (mut settings, files) = (Settings::default(), files());
    if files.is_empty() {
        return Ok(settings);
    }
    let own = rules::load(&files)?;
    if std::env::var_os("SLOYD_TRUST_RULES").is_none_or(|value| value != "1") {
        rules::require_proofs(&own, &solver::Arguments::default(), "SLOYD_TRUST_RULES is 1")?;
    }
    settings.combine.set_user_rules(&own);
    Ok(settings)
}

/// A line that changes whenever the rules do, for a cache to take into its keys. Empty if there are none.
pub fn fingerprint() -> Result<String, Error> {
    let files = files();
    if files.is_empty() {
        return Ok(String::new());
    }
    let texts: Vec<String> = rules::load(&files)?.into_iter().map(|rule| rule.text).collect();
    Ok(format!("sloyd rules: {:016x}\n", xxhash_rust::xxh3::xxh3_64(texts.join("\n").as_bytes())))
}
