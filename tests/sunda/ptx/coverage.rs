//! Keeps `docs/ptx.md` true.

use std::collections::BTreeSet;

use sunda::ptx::{lowered_opcodes, refused_instructions};

use super::diagnostics::compile;
use super::module;

const PAGE: &str = include_str!("../../../docs/ptx.md");

/// The code spans in one column of the tables under a heading.
fn column(heading: &str, index: usize) -> Vec<&'static str> {
    let section = PAGE.split("\n## ").find(|section| section.starts_with(heading)).expect(heading);
    let cells = section.lines().filter_map(|line| line.strip_prefix("| ")?.split(" | ").nth(index));
    cells.flat_map(|cell| cell.split('`').skip(1).step_by(2)).collect()
}

pub fn examples() -> Vec<&'static str> {
    column("Instructions", 2)
}

/// A module with the names that the examples use.
pub fn with_example(example: &str) -> String {
    let body = format!(
        ".reg .pred p; .reg .b16 h; .reg .b32 r; .reg .b64 d; L: list: .branchtargets L; {};",
        example.replace("\\|", "|")
    );
    module(".func (.reg .b32 y) f(.reg .b32 x) {}", &body)
}

#[test]
fn the_page_lists_every_instruction() {
    assert_eq!(BTreeSet::from_iter(column("Instructions", 0)), lowered_opcodes().collect());
    let refused: BTreeSet<_> = column("Refused", 1).into_iter().map(str::to_owned).collect();
    assert_eq!(refused, refused_instructions().collect());
}

#[test]
fn the_examples_compile() {
    for example in examples() {
        compile(&with_example(example)).unwrap_or_else(|error| panic!("{example}: {error}"));
    }
}

#[test]
fn refusals_name_the_instruction() {
    for name in column("Refused", 1) {
        let message = compile(&with_example(name)).expect_err(name).message;
        assert!(message.starts_with(&format!("`{name}` is not supported")), "{message}");
    }
}

#[test]
fn the_special_registers_can_be_read() {
    for name in column("Special registers", 0) {
        let reads = [
            format!("mov.u32 r, {name}"),
            format!("mov.u32 r, {name}.x"),
            format!("mov.pred p, {name}"),
        ];
        assert!(reads.iter().any(|read| compile(&with_example(read)).is_ok()), "{name}");
    }
}
