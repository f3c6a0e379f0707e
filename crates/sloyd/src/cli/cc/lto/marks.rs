//! What a compilation leaves in a module for the link.

use sloyd_ir::{Align, Context, Global, GlobalKind, Linkage, Md, MdKind, Module, Variable};

use super::inputs::EMBEDDED_BITCODE;

/// Named metadata with the levels at which a module's parts were compiled. Their optimization is still to come.
const LEVELS: &str = "sloyd.levels";

/// They describe the summary that comes with LLVM's bitcode, and differ between thin and full.
pub const FLAGS_OF_SUMMARIES: &[&str] = &["ThinLTO", "EnableSplitLTOUnit", "UnifiedLTO"];

pub fn add_level(cx: &mut Context, level: &str) {
    let node = cx.tuple(&[Md::string(cx.symbol(level))]);
    cx.add_named_metadata(cx.symbol(LEVELS), [node]);
}

/// The level for a whole program: the highest of the link's and the compilations', or one for size if they all were.
pub fn take_level(cx: &mut Context, of_link: u8) -> String {
    let nodes = cx.named_metadata(LEVELS).iter();
    let levels: Vec<&[u8]> = nodes.filter_map(|&node| cx.md_string(*cx.md_fields(node).first()?)).collect();
    let has = |level: &str| levels.contains(&level.as_bytes());
    let level = if of_link == 3 || has("O3") {
        "O3".into()
    } else if has("O2") {
        "O2".into()
    } else if has("Os") {
        "Os".into()
    } else if has("Oz") {
        "Oz".into()
    } else {
        format!("O{}", of_link.max(has("O1").into()))
    };
    let name = cx.symbol(LEVELS);
    cx.named_metadata.retain(|&(known, _)| known != name);
    level
}

/// Makes the module that of a fat object.
pub fn embed(module: &mut Module, bitcode: Vec<u8>) {
    let cx = &module.cx;
    let contents = cx.byte_array(bitcode);
    let variable = Variable { initializer: Some(contents), constant: true, ..Variable::default() };
    let mut global =
        Global::new(Some(cx.symbol("llvm.embedded.object")), cx.const_type(contents), GlobalKind::Variable(variable));
    global.set_linkage(Linkage::Private);
    global.section = Some(cx.symbol(EMBEDDED_BITCODE));
    global.align = Align::new(1);
    global.attachments.push((MdKind::EXCLUDE, cx.tuple(&[])));
    module.add_global(global);
}
