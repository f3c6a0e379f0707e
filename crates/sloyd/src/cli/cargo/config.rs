//! The wrapper of rustc that cargo would have used, by the order of precedence in the Cargo Book.

use std::env;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use toml::de::{DeTable, DeValue};

/// Cargo refuses a cycle of included files. This only has to end.
const DEEPEST_INCLUDE: usize = 16;

/// It is empty if it is switched off. A configuration that cannot be read is left for cargo to complain of.
pub fn find_wrapper(arguments: &[OsString]) -> Option<PathBuf> {
    let here = env::current_dir().ok()?;
    if let Some(wrapper) = env::var_os("RUSTC_WRAPPER") {
        return Some(program(&wrapper, &here));
    }
    for setting in values_of("--config", arguments).into_iter().rev() {
        let file = here.join(setting);
        let wrapper = if file.is_file() { in_file(&file, 0) } else { in_text(setting, &here) };
        if wrapper.is_some() {
            return wrapper;
        }
    }
    if let Some(wrapper) = env::var_os("CARGO_BUILD_RUSTC_WRAPPER") {
        return Some(program(&wrapper, &here));
    }
    let mut folders: Vec<PathBuf> = Vec::new();
    if let Some(start) = start_of_search(arguments, &here) {
        folders.extend(start.ancestors().map(|folder| folder.join(".cargo")));
    }
    match env::var_os("CARGO_HOME").filter(|home| !home.is_empty()) {
        Some(home) => folders.push(here.join(home)),
        None => folders.extend(env::home_dir().map(|home| home.join(".cargo"))),
    }
    folders.iter().find_map(|folder| {
        let file = ["config", "config.toml"].map(|name| folder.join(name)).into_iter().find(|file| file.is_file())?;
        in_file(&file, 0)
    })
}

/// `cargo install` reads the configuration of the project that it installs, and none of the folder that it runs in.
fn start_of_search(arguments: &[OsString], here: &Path) -> Option<PathBuf> {
    let mut words = arguments.iter().filter_map(|word| word.to_str());
    let mut command = None;
    while let Some(word) = words.next() {
        if matches!(word, "--config" | "--color" | "-Z" | "-C") {
            words.next();
        } else if !word.starts_with(['-', '+']) {
            command = Some(word);
            break;
        }
    }
    if command != Some("install") {
        return Some(here.to_owned());
    }
    here.join(values_of("--path", arguments).pop()?).canonicalize().ok()
}

fn values_of<'a>(option: &str, arguments: &'a [OsString]) -> Vec<&'a str> {
    let mut values = Vec::new();
    let mut words = arguments.iter().filter_map(|word| word.to_str()).take_while(|&word| word != "--");
    while let Some(word) = words.next() {
        match word.strip_prefix(option) {
            Some("") => values.extend(words.next()),
            Some(rest) => values.extend(rest.strip_prefix('=')),
            None => {}
        }
    }
    values
}

fn in_file(file: &Path, depth: usize) -> Option<PathBuf> {
    let text = std::fs::read_to_string(file).ok()?;
    let folder = file.parent()?;
    let own = in_text(&text, folder.parent().unwrap_or(folder));
    if own.is_some() || depth == DEEPEST_INCLUDE {
        return own;
    }
    let table = DeTable::parse(&text).ok()?.into_inner();
    table.get("include")?.get_ref().as_array()?.iter().rev().find_map(|included| {
        let path = match included.get_ref() {
            DeValue::Table(table) => table.get("path")?.get_ref(),
            path => path,
        };
        in_file(&folder.join(path.as_str()?), depth + 1)
    })
}

fn in_text(text: &str, base: &Path) -> Option<PathBuf> {
    let table = DeTable::parse(text).ok()?.into_inner();
    let wrapper = table.get("build")?.get_ref().get("rustc-wrapper")?.get_ref().as_str()?;
    Some(program(wrapper.as_ref(), base))
}

/// A bare name is looked up in `PATH`.
fn program(name: &OsStr, base: &Path) -> PathBuf {
    if name.as_encoded_bytes().contains(&b'/') { base.join(name) } else { name.into() }
}
