//! CUB and cooperative groups, as nvcc compiles them.

use crate::support::{Kernel, array, grid, random_words, scalar};
use sunda::device::Grid;

const BLOCKS: u32 = 5;
const THREADS: u32 = 128;
const TILE: usize = 512;

fn kernel(name: &str) -> Kernel {
    Kernel::new(include_str!("../kernels/libraries.ptx"), name)
}

/// Runs a kernel in which each block rewrites its own tile.
fn check_tiles<T>(name: &str, tile: usize, element: fn(u32) -> T, rewrite: fn(&mut [T]))
where
    T: bytemuck::Pod + PartialEq + std::fmt::Debug,
{
    let mut values: Vec<T> =
        random_words(BLOCKS as usize * tile).into_iter().map(element).collect();
    let mut expected = values.clone();
    expected.chunks_mut(tile).for_each(rewrite);
    kernel(name).run(grid(BLOCKS, THREADS), [array(&mut values)]);
    assert_eq!(values, expected);
}

fn one_value_for_each_thread() -> Vec<u32> {
    random_words((BLOCKS * THREADS) as usize).iter().map(|word| word >> 8).collect()
}

#[test]
fn block_radix_sort() {
    check_tiles("radix_sort", TILE, u32::cast_signed, <[i32]>::sort_unstable);
}

#[test]
fn block_merge_sort() {
    check_tiles("merge_sort", TILE, f64::from, |tile| tile.sort_by(|a, b| b.total_cmp(a)));
}

#[test]
fn block_scans() {
    for name in ["raking_scan", "warp_scans"] {
        check_tiles(name, TILE, i64::from, |tile| {
            tile.iter_mut().fold(0, |sum, value| sum + std::mem::replace(value, sum));
        });
    }
}

#[test]
fn block_reduce_of_a_partial_tile() {
    let kernel = kernel("partial_reduce");
    let mut values: Vec<f32> = random_words(300).iter().map(|word| (word % 1000) as f32).collect();
    for valid in [1u32, 33, 100] {
        let mut sums = [0f32; 3];
        let grid = Grid { block: [10, 10, 1], ..grid(3, 1) };
        kernel.run(grid, [array(&mut values), scalar(valid), array(&mut sums)]);
        assert_eq!(
            sums,
            [0, 100, 200].map(|first| values[first..][..valid as usize].iter().sum::<f32>())
        );
    }
}

#[test]
fn block_histogram() {
    let (mut samples, mut totals) = (random_words((BLOCKS * THREADS) as usize), [0u32; 256]);
    kernel("histogram").run(grid(BLOCKS, THREADS), [array(&mut samples), array(&mut totals)]);
    let mut expected = [0; 256];
    samples
        .iter()
        .flat_map(|word| word.to_le_bytes())
        .for_each(|byte| expected[usize::from(byte)] += 1);
    assert_eq!(totals, expected);
}

#[test]
fn tiled_partitions_reduce_scan_and_shuffle() {
    let mut values = one_value_for_each_thread();
    let mut out = vec![[0u32; 4]; values.len()];
    kernel("tiles").run(grid(BLOCKS, THREADS), [array(&mut values), array(&mut out)]);
    for (id, found) in out.into_iter().enumerate() {
        let tile = |size: usize| values[id / size * size..][..size].iter().copied();
        let largest = tile(64).max().unwrap();
        let expected = [tile(8).sum(), tile(32).take(id % 32 + 1).sum(), values[id ^ 7], largest];
        assert_eq!(found, expected, "thread {id}");
    }
}

#[test]
fn labelled_partitions_reduce() {
    let mut values = one_value_for_each_thread();
    let mut sums = vec![0u32; values.len()];
    kernel("labelled_groups").run(grid(BLOCKS, THREADS), [array(&mut values), array(&mut sums)]);
    for (id, sum) in sums.into_iter().enumerate() {
        let peers =
            values[id / 32 * 32..][..32].iter().filter(|&value| value % 3 == values[id] % 3);
        assert_eq!(sum, peers.sum::<u32>(), "thread {id}");
    }
}

#[test]
fn coalesced_threads_share_an_atomic() {
    let mut values = one_value_for_each_thread();
    let mut odd: Vec<u32> = values.iter().copied().filter(|value| value % 2 == 1).collect();
    let (mut count, mut kept) = ([0u32], vec![0u32; odd.len()]);
    let arguments = [array(&mut values), array(&mut count), array(&mut kept)];
    kernel("coalesced_filter").run(grid(BLOCKS, THREADS), arguments);
    odd.sort_unstable();
    kept.sort_unstable();
    assert_eq!((count[0] as usize, kept), (odd.len(), odd));
}

#[test]
fn asynchronous_copy() {
    check_tiles("reverse_asynchronously", THREADS as usize, |word| word, <[u32]>::reverse);
}
