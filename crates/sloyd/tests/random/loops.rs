//! Loops with two counters, up to two exits and a sum. The counters are narrow, so that they wrap within few rounds.

use fastrand::Rng;

use crate::{Case, pick};

const PREDICATES: [&str; 10] = ["eq", "ne", "ult", "ule", "ugt", "uge", "slt", "sle", "sgt", "sge"];

struct Writer<'a> {
    random: &'a mut Rng,
    ty: &'static str,
}

impl Writer<'_> {
    fn invariant(&mut self) -> String {
        if self.random.bool() { pick(self.random, &["%a", "%b"]).into() } else { self.random.i8(-4..4).to_string() }
    }

    fn flags(&mut self) -> &'static str {
        pick(self.random, &["", "", "nsw", "nsw", "nuw", "nuw nsw"])
    }

    fn counter(&mut self, name: &str) -> (String, String) {
        let (ty, start, flags) = (self.ty, self.invariant(), self.flags());
        let operation = pick(self.random, &["add", "add", "add", "sub"]);
        let step = pick(self.random, &["1", "1", "1", "1", "-1", "-1", "2", "3", "-2", "%b"]);
        (
            format!("  %{name} = phi {ty} [ {start}, %before ], [ %{name}.next, %latch ]\n"),
            format!("  %{name}.next = {operation} {flags} {ty} %{name}, {step}\n"),
        )
    }

    fn varying(&mut self) -> &'static str {
        pick(self.random, &["%i", "%i", "%i.next", "%i.next", "%j", "%j.next", "%derived"])
    }

    fn extended(&mut self, name: &str, value: &str) -> String {
        format!("  %{name} = {} {} {value} to i8\n", pick(self.random, &["sext", "zext", "zext nneg"]), self.ty)
    }

    fn test(&mut self, name: &str, subject: &str) -> String {
        let predicate = pick(self.random, &PREDICATES);
        let bound = if self.random.u8(..8) == 0 && name != "guard" { self.varying().into() } else { self.invariant() };
        if self.random.u8(..5) == 0 {
            let wide =
                self.extended(&format!("{name}.subject"), subject) + &self.extended(&format!("{name}.bound"), &bound);
            return format!("{wide}  %{name} = icmp {predicate} i8 %{name}.subject, %{name}.bound\n");
        }
        let (a, b) = if self.random.u8(..4) == 0 { (&bound[..], subject) } else { (subject, &bound[..]) };
        format!("  %{name} = icmp {predicate} {} {a}, {b}\n", self.ty)
    }

    fn branch(&mut self, name: &str, stay: &str, leave: &str) -> String {
        let subject = if name == "guard" { self.invariant() } else { self.varying().into() };
        let (first, second) = if self.random.bool() { (stay, leave) } else { (leave, stay) };
        self.test(name, &subject) + &format!("  br i1 %{name}, label %{first}, label %{second}\n")
    }

    fn exit(&mut self, name: &str, error: &str) -> String {
        let value = self.varying();
        let combined = match self.random.u8(..4) {
            0 => "i8 0, 0".into(),
            1 => format!("i8 %{name}.last, 0"),
            2 => "i8 %sum, 0".into(),
            _ => format!("i8 %{name}.last, %sum"),
        };
        let last = self.extended(&format!("{name}.last"), value);
        format!(
            "{name}:\n{last}  %{name}.both = xor {combined}\n  %{name}.result = add i8 %{name}.both, {error}\n  ret i8 %{name}.result\n"
        )
    }
}

pub(crate) fn case(random: &mut Rng) -> Case {
    let ty = pick(random, &["i3", "i3", "i4"]);
    let mut writer = Writer { random, ty };
    let ((i, i_next), (j, j_next)) = (writer.counter("i"), writer.counter("j"));
    let guard =
        if writer.random.bool() { writer.branch("guard", "before", "skip") } else { "  br label %before\n".into() };
    let derived =
        match pick(writer.random, &["add", "sub", "mul", "shl", "udiv", "sdiv", "urem", "srem", "ashr", "and"]) {
            operation @ ("add" | "sub" | "mul" | "shl") => format!("{operation} {}", writer.flags()),
            operation => operation.into(),
        };
    let derived =
        format!("  %derived = {derived} {ty} {}, {}\n", pick(writer.random, &["%i", "%j"]), writer.invariant());
    let early =
        if writer.random.bool() { writer.branch("first", "latch", "early") } else { "  br label %latch\n".into() };
    let (tested, added) = (writer.varying(), writer.varying());
    let body = writer.test("inner", tested) + &writer.extended("wide", added);
    let addend = pick(writer.random, &["%wide", "%wide", "%chosen", "3"]);
    let latch = writer.branch("second", "header", "late");
    let exits = writer.exit("early", "ERROR") + &writer.exit("late", "ERROR");
    let progress = pick(writer.random, &["", "mustprogress"]);
    let text = format!(
        "target datalayout = \"n3:4:8\"\ndefine i8 @f({ty} %a, {ty} %b) {progress} {{\n{guard}skip:\n  ret i8 0\nbefore:
  br label %header\nheader:\n{i}{j}  %sum = phi i8 [ 0, %before ], [ %sum.next, %latch ]\n{i_next}{j_next}{derived}{early}latch:
{body}  %chosen = select i1 %inner, i8 %wide, i8 5\n  %sum.next = add i8 %sum, {addend}\n{latch}{exits}}}\n"
    );
    Case { text: text.replace("ERROR", "0"), mistaken: text.replace("ERROR", "1") }
}
