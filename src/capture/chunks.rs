//! Keeps a large snapshot as pieces, so that the versions of a file share what they have in common.
//!
//! The pieces are cut where their contents say, so an edit changes one or two of them wherever it
//! is. Each is a file named by its hash, and the snapshot is a list of those names.

use fastcdc::v2020::FastCDC;

/// A smaller snapshot is one file. Its pieces would fill as many blocks of the disk.
pub(super) const SMALLEST_CUT: usize = 64 << 10;
/// What is added to the name of a snapshot, for the name of its list.
pub(super) const LIST_ENDING: &str = ".list";

const SMALLEST_AVERAGE: usize = 8 << 10;
/// About how many pieces a file has at most. Each costs a call to the system in every hook.
const MOST_PIECES: usize = 128;

/// Cuts `bytes` into pieces.
pub(super) fn cut(bytes: &[u8]) -> impl Iterator<Item = &[u8]> {
    // The size changes only when a file doubles, since a new one shares no piece with the old.
    let average = (bytes.len() / MOST_PIECES).next_power_of_two();
    let average = average.max(SMALLEST_AVERAGE) as u32;
    let pieces = FastCDC::new(bytes, average / 2, average, average * 4);
    pieces.map(|piece| &bytes[piece.offset..piece.offset + piece.length])
}
