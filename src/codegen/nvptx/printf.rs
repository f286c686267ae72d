//! Which calls of `printf` the driver can serve for a program with 32-bit pointers.

use crate::ir::{self, Conversion, Op};

/// Whether `format` is a literal none of whose arguments has the size of a pointer.
pub fn suits_any_pointer(
    module: &dyn ir::Module,
    function: &ir::Function,
    mut format: ir::Value,
) -> bool {
    let text = loop {
        let inst = &function.values[format];
        match inst.op {
            Op::GlobalAddress(id) => break &module.globals()[id].initial,
            Op::ToGeneric(_) | Op::Convert(Conversion::Truncate | Conversion::ZeroExtend) => {
                format = inst.args[0];
            }
            _ => return false,
        }
    };
    let text = String::from_utf8_lossy(text).replace("%%", "");
    text.split('%').skip(1).all(|directive| {
        let conversion = directive.trim_start_matches(|c: char| !c.is_ascii_alphabetic());
        let is_long = conversion.starts_with('l')
            && conversion[1..].starts_with(['d', 'i', 'o', 'u', 'x', 'X']);
        !is_long && !conversion.starts_with(['s', 'p', 'n', 'z', 't'])
    })
}
