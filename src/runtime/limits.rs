//! Every stated limit. docs/reference/guarantees.md lists them for users.

/// Bytes in one record: protobuf's own limit.
pub const RECORD_BYTES: u64 = i32::MAX as u64;
/// Bytes that one chunk of an ArrayRecord or Riegeli file may take, stored or unpacked.
pub const CHUNK_BYTES: u64 = 1 << 30;
/// Records in one such chunk.
pub const RECORDS_IN_CHUNK: u64 = 1 << 24;
/// Bytes of the window that a zstd or xz stream may need.
pub const WINDOW_BYTES: u64 = 1 << 28;
/// Bytes that one process unpacks into the index folder, to read zstd, bzip2 and xz out of order.
pub const SPILL_BYTES: u64 = 8 << 30;
/// Keys in one record.
pub const KEYS_IN_RECORD: usize = 500_000;
/// Bytes values in one record that get a file each.
pub const FILES_IN_RECORD: usize = 250_000;
/// Steps of all the feature lists in one record.
pub const STEPS_IN_RECORD: usize = 2_000_000;
/// Pixels in one picture.
pub const PIXELS: u64 = 1 << 28;
/// Bytes that one tensor, picture or compressed value may expand to.
pub const EXPANDED_BYTES: u64 = 1 << 30;
/// Bytes that the compressed messages inside one record may inflate to.
pub const INNER_MESSAGE_BYTES: u64 = 64 << 20;
/// Keys of one dataset that get a guess.
pub const GUESSED_KEYS: usize = 128;
/// Bytes in one value of a whole-dataset array, which is made at once.
pub const VALUE_BYTES: u64 = 2 << 30;
/// Dimensions of one array. numpy allows 64, and whole-dataset arrays add some.
pub const DIMENSIONS: usize = 32;
/// Levels of nested messages, metadata and folders made from a key.
pub const DEPTH: usize = 32;
/// Bytes of text shown in full in JSON.
pub const JSON_TEXT_BYTES: usize = 64 << 10;
/// Bytes in a label map or metadata file.
pub const SIDECAR_BYTES: u64 = 32 << 20;
/// Bytes in a file that is looked into because metadata usually has its name.
pub const USUALLY_NAMED_SIDECAR_BYTES: u64 = 4 << 20;
/// Bytes in a file that is looked into whatever its name.
pub const UNNAMED_SIDECAR_BYTES: u64 = 256 << 10;
/// Bytes in a `tfr.toml`.
pub const HINTS_FILE_BYTES: u64 = 1 << 20;
/// Hints in a `tfr.toml`. Each is tried on every key of every record.
pub const HINTS_IN_FILE: usize = 2000;
/// Classes in a label map. Each takes some hundred bytes for as long as its dataset is open.
pub const LABEL_MAP_CLASSES: usize = 100_000;
/// Keys in a dataset's schema.
pub const KEYS_IN_SCHEMA: usize = 10_000;
/// Bytes in a key of a schema.
pub const KEY_BYTES_IN_SCHEMA: usize = 4096;
/// Distinct values counted for an ordinary key.
pub const DISTINCT_VALUES: usize = 64;
/// Distinct classes counted in a dataset.
pub const CLASSES: usize = 32_768;
/// Records named for each kind of problem.
pub const EXAMPLES_OF_PROBLEM: usize = 10;
/// Rows that a list for `--rows` may name, at 8 bytes of memory each.
pub const LISTED_ROWS: u64 = 1 << 28;
/// Warnings that are logged and kept for `tfr status`.
pub const WARNINGS: usize = 200;
/// Bytes of saved state in one index folder.
pub const SAVED_STATE_BYTES: u64 = 4 << 30;
/// Bytes of remote data above which nothing is scanned unasked.
pub const REMOTE_SCAN_BYTES: u64 = 1 << 30;
/// Records among which `tfr check --deep` looks for identical ones, at 32 bytes of memory each.
pub const COMPARED_RECORDS: u64 = 100_000_000;
