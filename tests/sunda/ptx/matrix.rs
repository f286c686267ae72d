//! The matrix instructions, on small integers, whose sums are exact in every format.

use super::formats::{BF16, E4M3, E5M2, F16, F32, F64};
use super::forms::mask;
use super::{check_threads, module};
use crate::support::{Kernel, array, grid};

/// A, B, C and D start this many bytes apart in the kernel's array.
const SPACING: usize = 4096;

fn bits_of(ty: &str) -> usize {
    if ty.starts_with('e') {
        8
    } else {
        ty.trim_start_matches(char::is_alphabetic).parse().unwrap()
    }
}

fn encode(ty: &str, value: i32) -> u64 {
    let format = [F16, BF16, F32, F64, E4M3, E5M2]
        .into_iter()
        .find(|format| ty.ends_with(format.name) && (ty != "bf16" || *format == BF16));
    format.map_or(value as u64 & mask(bits_of(ty) as u32), |format| format.nearest(value.into()))
}

/// Writes element `index` of an array of `ty` into zeroed memory.
fn put(memory: &mut [u64], ty: &str, index: usize, value: i32) {
    let position = index * bits_of(ty);
    memory[position / 64] |= encode(ty, value) << (position % 64);
}

/// An element of A, B or C. Volta's form computes four products at once.
fn input(matrix: usize, ty: &str, product: usize, (row, column): (usize, usize)) -> i32 {
    let seed =
        [matrix, product, row, column].iter().fold(0, |seed, &part| seed * 1000 + part as u64);
    let range = match ty {
        "b1" => 0..=1,
        "u4" | "u8" => 0..=7,
        _ => -3..=3,
    };
    fastrand::Rng::with_seed(seed).i32(range)
}

struct Form {
    m: usize,
    n: usize,
    k: usize,
    /// Of A, B, C and D.
    types: [&'static str; 4],
    by_rows: [bool; 2],
}

impl Form {
    fn output(&self, product: usize, (row, column): (usize, usize)) -> i32 {
        let element = |matrix, at| input(matrix, self.types[matrix], product, at);
        let term = |k| match (element(0, (row, k)), element(1, (k, column))) {
            (a, b) if self.types[0] == "b1" => a ^ b,
            (a, b) => a * b,
        };
        (0..self.k).map(term).sum::<i32>() + element(2, (row, column))
    }

    fn element(&self, matrix: usize, product: usize, at: (usize, usize)) -> i32 {
        if matrix == 3 {
            self.output(product, at)
        } else {
            input(matrix, self.types[matrix], product, at)
        }
    }

    fn extent(&self, matrix: usize) -> (usize, usize) {
        [(self.m, self.k), (self.k, self.n), (self.m, self.n)][matrix.min(2)]
    }

    fn shape(&self) -> String {
        format!("m{}n{}k{}", self.m, self.n, self.k)
    }

    fn layouts(&self) -> [&str; 2] {
        self.by_rows.map(|by_rows| if by_rows { "row" } else { "col" })
    }

    fn bit_op(&self) -> &str {
        if self.types[0] == "b1" { ".xor.popc" } else { "" }
    }

    /// The width and the names of the registers for `elements` elements of a matrix.
    fn registers(&self, matrix: usize, elements: usize) -> (usize, Vec<String>) {
        let bits = bits_of(self.types[matrix]);
        let (width, prefix) = if bits == 64 { (64, "%d") } else { (32, "%r") };
        (
            width,
            (0..elements * bits / width)
                .map(|index| format!("{prefix}{}", 10 + 10 * matrix + index))
                .collect(),
        )
    }

    /// Runs `body` on memory in which `place` gives the index of each element, with its product,
    /// row and column.
    fn check(&self, body: &str, place: impl Fn(usize) -> Vec<(usize, usize, (usize, usize))>) {
        let mut memory = vec![0u64; 4 * SPACING / 8];
        for (matrix, memory) in memory.chunks_mut(SPACING / 8).enumerate() {
            for (index, product, at) in place(matrix) {
                put(memory, self.types[matrix], index, self.element(matrix, product, at));
            }
        }
        let expected = memory.split_off(3 * SPACING / 8);
        memory.resize(4 * SPACING / 8, 0);
        Kernel::new(&module("", body), "k").run(grid(1, 32), [array(&mut memory)]);
        assert!(memory[3 * SPACING / 8..] == expected, "{body}");
    }

    fn has_quad_pairs(&self) -> bool {
        self.k == 4 && self.types[0] == "f16"
    }

    /// The row and column of a lane's element, as the ISA gives them.
    fn position(&self, matrix: usize, lane: usize, i: usize) -> (usize, usize) {
        let (group, thread, upper) = (lane / 4, lane % 4, lane / 16 * 4);
        let run = (32 / bits_of(self.types[matrix])).max(1);
        match (self.has_quad_pairs(), matrix) {
            (true, 0) if self.by_rows[0] => (thread + upper, i),
            (true, 0) => (i + upper, thread),
            (true, 1) if self.by_rows[1] => (thread, i + upper),
            (true, 1) => (i, thread + upper),
            (true, _) if self.types[matrix] == "f16" => (thread + upper, i),
            (true, _) => ((lane & 1) + (i & 2) + upper, (i & 4) + (lane & 2) + (i & 1)),
            (false, 0) => (
                group + i / run * 8 % self.m,
                thread * run + i % run + i / run * 8 / self.m * 4 * run,
            ),
            (false, 1) => (thread * run + i % run + i / run * 4 * run, group),
            (false, _) => (group + i / 2 * 8, thread * 2 + i % 2),
        }
    }

    fn check_mma(&self) {
        let threads = if self.has_quad_pairs() { 8 } else { 32 };
        let count = |matrix| self.extent(matrix).0 * self.extent(matrix).1 / threads;
        let (mut loads, mut stores, mut lists) = (String::new(), String::new(), Vec::new());
        for matrix in 0..4 {
            let (width, names) = self.registers(matrix, count(matrix));
            for (index, name) in names.iter().enumerate() {
                let start = format!("mad.wide.u32 %d0, t, {}, data;", names.len() * width / 8);
                let address = format!("[%d0 + {}]", matrix * SPACING + index * width / 8);
                match matrix {
                    3 => stores += &format!("{start} st.b{width} {address}, {name};"),
                    _ => loads += &format!("{start} ld.b{width} {name}, {address};"),
                }
            }
            lists.push(format!("{{{}}}", names.join(", ")));
        }
        lists.rotate_right(1);
        let ([a, b, c, d], layouts) = (self.types, self.layouts().join("."));
        let opcode =
            format!("mma.sync.aligned.{}.{layouts}.{d}.{a}.{b}.{c}{}", self.shape(), self.bit_op());
        self.check(&format!("{loads}\n{opcode} {};\n{stores}", lists.join(", ")), |matrix| {
            let element = |index| {
                let lane = index / count(matrix);
                let product = if self.has_quad_pairs() { lane / 4 % 4 } else { 0 };
                (index, product, self.position(matrix, lane, index % count(matrix)))
            };
            (0..32 * count(matrix)).map(element).collect()
        });
    }

    /// C is stored by columns with a gap after each, and D by rows.
    fn check_wmma(&self) {
        let [a, b, c, d] = self.types;
        let list = |matrix| {
            let (rows, columns) = self.extent(matrix);
            let elements = if matrix < 2 && a == "f16" { 16 } else { rows * columns / 32 };
            format!("{{{}}}", self.registers(matrix, elements).1.join(", "))
        };
        let ([ra, rb, rc, rd], [la, lb], shape, stride) =
            ([0, 1, 2, 3].map(list), self.layouts(), self.shape(), self.m + 8);
        let types = if a == "f16" { format!("{d}.{c}") } else { format!("{d}.{a}.{b}.{c}") };
        let body = format!(
            "wmma.load.a.sync.aligned.{la}.{shape}.{a} {ra}, [data];
            wmma.load.b.sync.aligned.{lb}.{shape}.global.{b} {rb}, [data + {SPACING}];
            wmma.load.c.sync.aligned.col.{shape}.{c} {rc}, [data + 2 * {SPACING}], {stride};
            wmma.mma{}.sync.aligned.{la}.{lb}.{shape}.{types} {rd}, {ra}, {rb}, {rc};
            wmma.store.d.sync.aligned.row.{shape}.{d} [data + 3 * {SPACING}], {rd};",
            self.bit_op()
        );
        self.check(&body, |matrix| {
            let (rows, columns) = self.extent(matrix);
            let element = |(row, column)| match matrix {
                2 => (column * stride + row, 0, (row, column)),
                _ if matrix == 3 || self.by_rows[matrix] => {
                    (row * columns + column, 0, (row, column))
                }
                _ => (column * rows + row, 0, (row, column)),
            };
            (0..rows * columns).map(|index| element((index / columns, index % columns))).collect()
        });
    }
}

fn form([m, n, k]: [usize; 3], types: [&'static str; 4]) -> Form {
    Form { m, n, k, types, by_rows: [true, false] }
}

#[test]
fn mma_on_floats() {
    for (shape, types) in [
        ([16, 8, 8], ["f16"; 4]),
        ([16, 8, 16], ["f16", "f16", "f32", "f32"]),
        ([16, 8, 16], ["bf16", "bf16", "f32", "f32"]),
        ([16, 8, 4], ["tf32", "tf32", "f32", "f32"]),
        ([16, 8, 8], ["tf32", "tf32", "f32", "f32"]),
        ([16, 8, 32], ["e4m3", "e5m2", "f32", "f32"]),
        ([8, 8, 4], ["f64"; 4]),
        ([16, 8, 16], ["f64"; 4]),
    ] {
        form(shape, types).check_mma();
    }
}

#[test]
fn mma_on_integers() {
    for (shape, a, b) in [
        ([8, 8, 16], "s8", "u8"),
        ([16, 8, 32], "u8", "s8"),
        ([8, 8, 32], "s4", "u4"),
        ([16, 8, 256], "b1", "b1"),
    ] {
        form(shape, [a, b, "s32", "s32"]).check_mma();
    }
    let saturating = "mma.sync.aligned.m8n8k16.row.col.satfinite.s32.s8.s8.s32 {%r0, %r1}, {0x01010101}, {0x01010101}, {0x7ffffffa, 0};";
    check_threads(32, "", saturating, |_| 0x7fff_ffff);
}

#[test]
fn mma_in_quad_pairs() {
    for (by_rows, c, d) in
        [([true, false], "f16", "f16"), ([false, true], "f32", "f32"), ([true, true], "f16", "f32")]
    {
        Form { by_rows, ..form([8, 8, 4], ["f16", "f16", c, d]) }.check_mma();
    }
}

#[test]
fn wmma_from_memory_to_memory() {
    for (shape, types, by_rows) in [
        ([16, 16, 16], ["f16", "f16", "f32", "f32"], [true, false]),
        ([32, 8, 16], ["f16", "f16", "f16", "f32"], [false, true]),
        ([8, 32, 16], ["bf16", "bf16", "f32", "f32"], [true, true]),
        ([16, 16, 8], ["tf32", "tf32", "f32", "f32"], [false, false]),
        ([8, 32, 16], ["s8", "s8", "s32", "s32"], [false, true]),
        ([8, 8, 4], ["f64"; 4], [true, true]),
        ([8, 8, 32], ["u4", "u4", "s32", "s32"], [true, false]),
        ([8, 8, 128], ["b1", "b1", "s32", "s32"], [true, false]),
    ] {
        Form { by_rows, ..form(shape, types) }.check_wmma();
    }
}

#[test]
fn small_matrices_move_and_transpose() {
    // Each element of the second matrix is 16 times its row plus its column. Rows lie in reverse.
    let fill = ".shared .align 16 .b16 tile[256]; mov.u32 %r1, tile; sub.u32 %r2, 31, t; mad.lo.u32 %r1, %r2, 16, %r1;
        shr.u32 %r2, t, 2; and.b32 %r3, t, 3; mad.lo.u32 %r2, %r2, 8, %r3; mad.lo.u32 %r2, %r2, 0x20002, 0x10000;";
    let straight = |t: u32| (t / 4 * 16 + t % 4 * 2) * 0x10001 + 0x10000;
    let transposed = |t: u32| (t % 4 * 32 + t / 4) * 0x10001 + 0x10_0000;
    let through = |store: &str, load: &str| {
        format!(
            "{fill} stmatrix.sync.aligned.m8n8.x4{store}.shared.b16 [%r1], {{0, %r2, 0, 0}};
            ldmatrix.sync.aligned.m8n8.x2{load}.shared.b16 {{%r4, %r0}}, [%r1];"
        )
    };
    check_threads(32, "", &through("", ""), straight);
    check_threads(32, "", &through(".trans", ""), transposed);
    check_threads(32, "", &through("", ".trans"), transposed);
    check_threads(
        32,
        "",
        &format!("{fill} movmatrix.sync.aligned.m8n8.trans.b16 %r0, %r2;"),
        transposed,
    );
    let last_of_row = format!("{} ld.shared.u16 %r0, [%r1 + 14];", through("", ""));
    check_threads(32, "", &last_of_row, |t| if t / 8 == 1 { t % 8 * 16 + 7 } else { 0 });
}
