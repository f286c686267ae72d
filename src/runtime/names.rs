//! Finding a program's kernel by the name that a caller gives.

use std::sync::OnceLock;

use rustc_hash::FxHashSet;

use super::Error;
use super::descriptor::Descriptor;
use super::mangled::Prototype;

const MAX_LISTED: usize = 20;

pub struct KernelNames {
    symbols: FxHashSet<String>,
    /// In the order of the source. Read only when a name is no symbol.
    prototypes: OnceLock<Vec<(String, Option<Prototype>)>>,
}

impl KernelNames {
    pub fn new(symbols: Vec<String>) -> Self {
        Self { symbols: symbols.into_iter().collect(), prototypes: OnceLock::new() }
    }

    /// The symbol of the kernel. A descriptor chooses among overloads. Needs a deep stack.
    pub fn resolve<'a>(
        &'a self,
        name: &'a str,
        descriptor: Option<&Descriptor>,
        in_order: impl FnOnce() -> Vec<String>,
    ) -> Result<&'a str, Error> {
        if self.symbols.contains(name) {
            return Ok(name);
        }
        let all = self.prototypes.get_or_init(|| {
            in_order().iter().map(|symbol| (symbol.clone(), Prototype::parse(symbol))).collect()
        });
        let mut named: Vec<_> = (all.iter())
            .filter_map(|(symbol, prototype)| Some((&**symbol, prototype.as_ref()?)))
            .filter(|(_, prototype)| prototype.is_called(name))
            .collect();
        // Or a kernel outside any namespace could not be told from its namesake inside one.
        if named.iter().any(|(_, prototype)| prototype.name == name) {
            named.retain(|(_, prototype)| prototype.name == name);
        }
        let fitting: Vec<_> =
            named.iter().filter(|(_, own)| descriptor.is_some_and(|it| own.matches(it))).collect();
        match (&*named, &*fitting) {
            ([(symbol, _)], _) | (_, [(symbol, _)]) => Ok(symbol),
            ([], _) => {
                let plain = |(symbol, prototype): &(String, Option<Prototype>)| {
                    prototype.as_ref().map_or(symbol, |prototype| &prototype.name).clone()
                };
                Err(not_found("kernel", name, all.iter().map(plain).collect()))
            }
            _ => Err(Error::Argument(format!(
                "the name {name:?} fits {}; choose one by its whole name, its symbol or a \
                 descriptor of its types",
                list(named.iter().map(|(symbol, own)| format!("{own} as {symbol}")).collect())
            ))),
        }
    }
}

pub fn not_found(noun: &str, name: &str, present: Vec<String>) -> Error {
    Error::Argument(format!("the program has no {noun} {name:?}; it has {}", list(present)))
}

fn list(mut items: Vec<String>) -> String {
    if items.len() > MAX_LISTED {
        let rest = items.drain(MAX_LISTED..).len();
        items.push(format!("and {rest} more"));
    }
    if items.is_empty() { "none".into() } else { items.join(", ") }
}
