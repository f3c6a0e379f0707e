//! A function to test, and the comparison of what it gives with what it should.

use std::fmt::Write;

use sloyd_ir::{Float, Int};

use crate::oracle::{Trial, trials};
use crate::program::{Compiler, LEVELS, Level, Outputs, run};
use crate::types::Ty;

/// How many wrong cases are shown.
const SHOWN: usize = 12;

#[derive(Clone, Default)]
pub struct Case {
    /// They are named `%a`, `%b` and so on.
    pub params: Vec<Ty>,
    /// Several are returned in a struct.
    pub results: Vec<Ty>,
    /// Instructions that end with the definition of `%r`.
    pub body: String,
    /// A body that means the same, for the oracle.
    pub reference: Option<String>,
    /// Definitions that the body needs. Cases may share them.
    pub support: Vec<String>,
    pub attributes: &'static str,
    /// Whether `llc` is the oracle. The body must then be defined for all inputs.
    pub is_judged_by_llc: bool,
}

impl Case {
    pub fn new(params: &[Ty], result: Ty, body: String) -> Self {
        Self::with_results(params, &[result], body)
    }

    pub fn with_results(params: &[Ty], results: &[Ty], body: String) -> Self {
        Self { params: params.into(), results: results.into(), body, ..Self::default() }
    }

    pub fn meaning(self, reference: String) -> Self {
        Self { reference: Some(reference), ..self }
    }

    pub fn judged_by_llc(self) -> Self {
        Self { is_judged_by_llc: true, ..self }
    }

    pub fn result_type(&self) -> String {
        if let [only] = *self.results { only.to_string() } else { struct_of(&self.results) }
    }

    pub fn definition(&self, name: &str, body: &str) -> String {
        let params: Vec<String> = self.params.iter().zip('a'..).map(|(ty, name)| format!("{ty} %{name}")).collect();
        let ty = self.result_type();
        format!("define {ty} @{name}({}) {} {{\nentry:\n{body}\nret {ty} %r\n}}\n", params.join(", "), self.attributes)
    }

    /// The oracle's version.
    pub fn as_reference(&self) -> Self {
        Self { body: self.reference.as_ref().unwrap_or(&self.body).clone(), ..self.clone() }
    }

    /// The lanes of all results, with their types.
    pub fn decode(&self, mut bytes: &[u8]) -> Vec<(Ty, Int)> {
        let mut lanes = Vec::new();
        for &ty in &self.results {
            lanes.extend((0..ty.count()).map(|lane| (ty, ty.decode(bytes, lane))));
            bytes = &bytes[ty.bytes()..];
        }
        lanes
    }

    /// What is wrong with the output of a trial.
    fn fault(&self, trial: &Trial, output: &Result<Vec<u8>, u8>) -> Option<String> {
        let bytes = match output {
            Ok(bytes) => bytes,
            Err(signal) => return Some(format!("signal {signal}")),
        };
        for (index, ((ty, actual), expected)) in self.decode(bytes).iter().zip(&trial.expected).enumerate() {
            let Some(expected) = expected else { continue };
            let is_nan =
                |bits: &Int| ty.format().is_some_and(|format| Float::from_bits(format, bits.low_u128()).is_nan());
            if actual != expected && !(trial.allows_any_nan && is_nan(actual) && is_nan(expected)) {
                return Some(format!("lane {index} is {}, not {}", hex(actual), hex(expected)));
            }
        }
        None
    }
}

pub fn struct_of(fields: &[Ty]) -> String {
    format!("{{ {} }}", fields.iter().map(Ty::to_string).collect::<Vec<_>>().join(", "))
}

fn hex(bits: &Int) -> String {
    let digits: String = bits.words().iter().rev().map(|word| format!("{word:016x}")).collect();
    format!("0x{:0>1}", digits.trim_start_matches('0'))
}

pub fn chosen(mut cases: Vec<Case>) -> Vec<Case> {
    if let Ok(wanted) = std::env::var("CASES") {
        cases.retain(|case| case.definition("f", &case.body).contains(&wanted));
    }
    cases
}

/// Runs every case on so many inputs, at every level of features.
pub fn check(cases: Vec<Case>, inputs: usize) {
    let cases = chosen(cases);
    let trials = trials(&cases, inputs);
    for (case, trials) in cases.iter().zip(&trials) {
        assert!(!trials.is_empty(), "no input has a known result:\n{}", case.definition("f", &case.body));
    }
    for level in LEVELS.iter().filter(|level| level.is_available()) {
        compare(&cases, &trials, level, [Compiler::Sloyd(2); 2]);
    }
}

/// `compilers` are those of the cases and of their callers.
pub fn compare(cases: &[Case], trials: &[Vec<Trial>], level: &Level, compilers: [Compiler; 2]) {
    let outputs: Outputs = run(cases, trials, level, compilers);
    let (mut report, mut wrong) = (String::new(), 0);
    for ((case, trials), outputs) in cases.iter().zip(trials).zip(&outputs) {
        let mut faults =
            trials.iter().zip(outputs).filter_map(|(trial, output)| Some((trial, case.fault(trial, output)?)));
        let Some((trial, fault)) = faults.next() else { continue };
        wrong += 1;
        if wrong <= SHOWN {
            let show = |lanes: &Vec<Int>| lanes.iter().map(hex).collect::<Vec<_>>().join(" ");
            let arguments: Vec<String> = trial.arguments.iter().map(show).collect();
            writeln!(report, "{}on ({}): {fault}\n", case.definition("f", &case.body), arguments.join(", ")).unwrap();
        }
    }
    assert!(wrong == 0, "{report}{wrong} of {} cases are wrong for {level:?} by {compilers:?}", cases.len());
}
