//! Proves rule files through the library: `cargo run -p sloyd-proof --example prove_rules -- RECORD FILE...`

use std::error::Error;
use std::fs;

use sloyd_proof::rules::{DEFAULT_EFFORT, Record, prove_all};
use sloyd_proof::solve::SolverOptions;

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let (record_path, files) = arguments.split_first().ok_or("usage: prove_rules RECORD FILE...")?;
    let mut record = Record::parse(&fs::read_to_string(record_path).unwrap_or_default()).map_err(|(_, cause)| cause)?;
    let mut rules = Vec::new();
    for file in files {
        rules.extend(sloyd_rules::parse(file, &fs::read_to_string(file)?).map_err(|error| error.to_string())?);
    }
    let options = SolverOptions { effort: DEFAULT_EFFORT, ..SolverOptions::find(None) };
    for (rule, report) in rules.iter().zip(prove_all(&rules, &record, &options, |_, _| {})) {
        match report.outcome {
            Ok(coverage) => record.insert(report.fingerprint, &rule.name, &coverage),
            Err(reason) => println!("{}: `{}` {reason}", rule.place, rule.name),
        }
    }
    Ok(fs::write(record_path, record.to_string())?)
}
