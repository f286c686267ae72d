//! Host memory behind a header that is not really there.

use super::addresses::{next_transient, region_of};
use crate::codegen::vector::abi::{Frame, Window};
use crate::device::{Guest, HostSpan};

const HEADER_BYTES: u64 = size_of::<[u64; 2]>() as u64;

/// How far each guest's entry in the cache of windows is from the neighbour's. An array takes one
/// more entry for each 16 MB, and its header takes the opposite one, so these keep all of them apart.
const CACHE_DISTANCES: [usize; 14] = [8, 16, 24, 32, 40, 48, 56, 12, 20, 28, 36, 44, 52, 60];
/// So many regions in a row begin in every entry of that cache.
const CANDIDATES: u32 = 64;

pub fn addresses(neighbour: u64) -> Vec<u64> {
    let starts = (0..CANDIDATES).map(next_transient(CANDIDATES)).collect::<Vec<_>>();
    let at_distance = |distance: &usize| {
        let entry = Frame::cache_entry(neighbour) ^ distance;
        starts.iter().find(|&&start| Frame::cache_entry(start) == entry)
    };
    CACHE_DISTANCES.iter().filter_map(at_distance).map(|start| start - HEADER_BYTES).collect()
}

/// The header or the elements of the guest in whose region an address lies.
pub fn window(guests: &[Guest], spans: &[HostSpan], address: u64) -> Option<Window> {
    let (guest, span) = guests
        .iter()
        .zip(spans)
        .find(|(guest, _)| region_of(guest.address) == region_of(address))?;
    let (elements, bytes) = (guest.address + HEADER_BYTES, span.bytes as u64);
    Some(if (guest.address..elements).contains(&address) {
        let host = guest.header.as_ptr().cast_mut().cast();
        Window { host, start: guest.address, readable: HEADER_BYTES, writable: 0 }
    } else {
        Window { host: span.start, start: elements, readable: bytes, writable: bytes }
    })
}
