//! Allocas, saves and restores over a chain of blocks, with branches and loops to tempt a pass into moving them.

use fastrand::Rng;

use crate::{Case, pick};

struct Object {
    name: String,
    is_written: bool,
}

#[derive(Default)]
struct Writer {
    text: String,
    names: u32,
    /// The objects that are alive, oldest first.
    objects: Vec<Object>,
    /// The saves that can be restored, each with how many objects were alive at it.
    saves: Vec<(String, usize)>,
    block: String,
    total: String,
}

impl Writer {
    fn name(&mut self) -> String {
        self.names += 1;
        format!("v{}", self.names)
    }

    fn emit(&mut self, instruction: &str) -> String {
        let name = self.name();
        self.text += &format!("  %{name} = {instruction}\n");
        format!("%{name}")
    }

    fn allocate(&mut self, random: &mut Rng) {
        let name = self.emit(&format!("alloca i8, i8 {}", pick(random, &["1", "4", "%size"])));
        self.objects.push(Object { name, is_written: false });
    }

    fn save(&mut self) {
        let save = self.emit("call ptr @llvm.stacksave.p0()");
        self.saves.push((save, self.objects.len()));
    }

    fn restore(&mut self, which: usize) {
        self.saves.truncate(which + 1);
        let (save, alive) = &self.saves[which];
        self.text += &format!("  call void @llvm.stackrestore.p0(ptr {save})\n");
        self.objects.truncate(*alive);
    }

    fn access(&mut self, which: usize, reads: bool) {
        let (Object { name, is_written }, total) = (&mut self.objects[which], &self.total);
        if std::mem::replace(is_written, true) && reads {
            let (load, total) = (format!("load i8, ptr {name}"), total.clone());
            let loaded = self.emit(&load);
            let tripled = self.emit(&format!("mul i8 {total}, 3"));
            self.total = self.emit(&format!("add i8 {tripled}, {loaded}"));
        } else {
            self.text += &format!("  store i8 {total}, ptr {name}\n");
        }
    }

    fn continue_in(&mut self, block: String) {
        self.text += &format!("{block}:\n");
        self.block = block;
    }

    fn branch(&mut self, random: &mut Rng) {
        let (side, next) = (self.name(), self.name());
        let bit = self.emit(&format!("and i8 %path, {}", 1 << random.u8(..7)));
        let goes_on = self.emit(&format!("icmp ne i8 {bit}, 1"));
        self.text += &format!("  br i1 {goes_on}, label %{next}, label %{side}\n{side}:\n  ret i8 0\n");
        self.continue_in(next);
    }

    /// A loop that frees, in each iteration, what was allocated since a save.
    fn repeat(&mut self, random: &mut Rng) {
        let (body, next, step, before) = (self.name(), self.name(), self.name(), self.block.clone());
        self.text += &format!("  br label %{body}\n");
        self.continue_in(body.clone());
        let counter = self.emit(&format!("phi i8 [ 0, %{before} ], [ %{step}, %{body} ]"));
        self.save();
        self.allocate(random);
        self.access(self.objects.len() - 1, false);
        self.access(self.objects.len() - 1, true);
        self.restore(self.saves.len() - 1);
        self.text += &format!("  %{step} = add i8 {counter}, 1\n");
        let again = self.emit(&format!("icmp ult i8 %{step}, 2"));
        self.text += &format!("  br i1 {again}, label %{body}, label %{next}\n");
        self.continue_in(next);
    }
}

pub(crate) fn case(random: &mut Rng) -> Case {
    let mut writer = Writer { block: "entry".into(), total: "%seed".into(), ..Writer::default() };
    let mut loops = 0;
    for _ in 0..random.u8(10..22) {
        match random.u8(..12) {
            0..3 => writer.allocate(random),
            3 | 4 => writer.save(),
            5 | 6 if !writer.saves.is_empty() => writer.restore(random.usize(..writer.saves.len())),
            7 | 8 if !writer.objects.is_empty() => writer.access(random.usize(..writer.objects.len()), random.bool()),
            9 | 10 if loops < 2 => {
                loops += 1;
                writer.repeat(random);
            }
            _ => writer.branch(random),
        }
    }
    writer.allocate(random);
    let survivors = 0..writer.objects.len();
    let cut = writer.text.rfind("  %").expect("an alloca");
    survivors.for_each(|which| [true; 2].into_iter().for_each(|reads| writer.access(which, reads)));

    // The mistake frees the last object early, as moving it below a save would.
    let (start, rest) = writer.text.split_at(cut);
    let (alloca, uses) = rest.split_once('\n').expect("a line");
    let function = |middle: &str| {
        format!(
            "define i8 @f(i8 %seed, i8 noundef %path) {{\nentry:\n  %few = and i8 %path, 3\n  %size = add i8 %few, 1
{start}{middle}\n{uses}  ret i8 {}\n}}\n",
            writer.total
        )
    };
    let freed =
        format!("  %late = call ptr @llvm.stacksave.p0()\n{alloca}\n  call void @llvm.stackrestore.p0(ptr %late)");
    Case { text: function(alloca), mistaken: function(&freed) }
}
