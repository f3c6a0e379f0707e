//! Inline assembly goes to the system's assembler, by itself or along with the rest of its module.

use std::io::{self, ErrorKind};
use std::path::Path;
use std::process::{Command, ExitStatus, Stdio};

use crate::emit::origin_of_line;
use crate::{FileType, Output};

/// The object and the assembler's warnings, or its errors.
pub type Assembled = Result<(Vec<u8>, Vec<String>), String>;
/// Makes an object of text: [`assemble`], with a folder and a way to run programs.
pub type Assembler = fn(&[u8]) -> Assembled;
/// Runs a program to its end, and gives what it wrote to standard error.
type Run = fn(&mut Command) -> io::Result<(ExitStatus, Vec<u8>)>;

/// The names in the scratch folder, which do not get into the object.
const SOURCE: &str = "module.s";
const OBJECT: &str = "module.o";

impl Output {
    /// Assembles the output if it is text.
    pub fn make_object(&mut self, assembler: Assembler) -> Result<(), String> {
        if self.file_type == FileType::Object {
            return Ok(());
        }
        let (object, warnings) = assembler(&self.bytes)?;
        self.warnings.extend(warnings);
        (self.bytes, self.file_type) = (object, FileType::Object);
        Ok(())
    }
}

pub fn no_room(cause: io::Error) -> String {
    format!("cannot make a file for the assembler: {cause}")
}

/// `scratch` is an empty folder.
pub fn assemble(text: &[u8], scratch: &Path, run: Run) -> Assembled {
    let (source, object) = (scratch.join(SOURCE), scratch.join(OBJECT));
    std::fs::write(&source, text).map_err(no_room)?;
    let program = std::env::var_os("SLOYD_AS").unwrap_or_else(|| "as".into());
    // It runs in the user's folder, where `.include` and `.incbin` look.
    let mut command = Command::new(&program);
    command.arg("--64").arg(&source).arg("-o").arg(&object).env("LC_ALL", "C");
    let (status, said) = match run(command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::piped())) {
        Ok(outcome) => outcome,
        Err(cause) if cause.kind() == ErrorKind::NotFound => {
            let name = program.display();
            return Err(format!(
                "cannot find {name}, which inline assembly needs: install binutils, or name it in SLOYD_AS"
            ));
        }
        Err(cause) => return Err(format!("cannot run {}: {cause}", program.display())),
    };
    let messages = explain(&String::from_utf8_lossy(&said), &format!("{}:", source.display()), text);
    if !status.success() {
        return Err(if messages.is_empty() {
            format!("{} failed: {status}", program.display())
        } else {
            messages.join("\n")
        });
    }
    let object = std::fs::read(object).map_err(|cause| format!("cannot read what the assembler wrote: {cause}"))?;
    Ok((object, messages))
}

/// The assembler's messages, each with the statement that it is about in place of a line of a file that is gone.
fn explain(said: &str, file: &str, text: &[u8]) -> Vec<String> {
    let lines: Vec<&[u8]> = if said.is_empty() { Vec::new() } else { text.split(|&byte| byte == b'\n').collect() };
    let mut messages = Vec::new();
    for message in said.lines().filter(|message| !message.ends_with("Assembler messages:")) {
        let message = message.strip_prefix(file).unwrap_or(message);
        let numbered = message.split_once(": ").and_then(|(number, rest)| Some((number.parse::<usize>().ok()?, rest)));
        let Some((number, cause)) = numbered.filter(|&(number, _)| (1..=lines.len()).contains(&number)) else {
            messages.push(message.trim().to_owned());
            continue;
        };
        let cause = cause.trim_start_matches("Error: ").trim_start_matches("Warning: ");
        let origin = origin_of_line(&lines[..number]).unwrap_or("generated assembly".into());
        messages.push(format!("in {origin}: {cause}\n    {}", String::from_utf8_lossy(lines[number - 1].trim_ascii())));
    }
    messages
}
