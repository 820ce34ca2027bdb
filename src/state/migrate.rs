//! Reading a file of any released version as the latest.

use super::{latest, v1, v2};

/// What a saved file holds besides its blobs.
pub trait Saved: Sized {
    /// One of [`EXTENSIONS`].
    const EXTENSION: &str;
    /// The version that [`Self::encode`] writes.
    const VERSION: u32;

    fn encode(&self) -> postcard::Result<Vec<u8>>;

    /// None if the bytes are spoilt, or a later release wrote them.
    fn decode(version: u32, bytes: &[u8]) -> Option<Self>;
}

pub const EXTENSIONS: [&str; 5] = [
    latest::Index::EXTENSION,
    latest::PackedIndex::EXTENSION,
    latest::ChunkIndex::EXTENSION,
    latest::Scan::EXTENSION,
    latest::Layout::EXTENSION,
];

impl Saved for latest::Index {
    const EXTENSION: &str = "index";
    const VERSION: u32 = 1;

    fn encode(&self) -> postcard::Result<Vec<u8>> {
        postcard::to_stdvec(self)
    }

    fn decode(version: u32, bytes: &[u8]) -> Option<Self> {
        match version {
            1 => postcard::from_bytes::<v1::Index>(bytes).ok(),
            _ => None,
        }
    }
}

impl Saved for latest::PackedIndex {
    const EXTENSION: &str = "packed";
    const VERSION: u32 = 1;

    fn encode(&self) -> postcard::Result<Vec<u8>> {
        postcard::to_stdvec(self)
    }

    fn decode(version: u32, bytes: &[u8]) -> Option<Self> {
        match version {
            1 => postcard::from_bytes::<v2::PackedIndex>(bytes).ok(),
            _ => None,
        }
    }
}

impl Saved for latest::ChunkIndex {
    const EXTENSION: &str = "chunks";
    const VERSION: u32 = 1;

    fn encode(&self) -> postcard::Result<Vec<u8>> {
        postcard::to_stdvec(self)
    }

    fn decode(version: u32, bytes: &[u8]) -> Option<Self> {
        match version {
            1 => postcard::from_bytes::<v2::ChunkIndex>(bytes).ok(),
            _ => None,
        }
    }
}

impl Saved for latest::Scan {
    const EXTENSION: &str = "scan";
    const VERSION: u32 = 2;

    fn encode(&self) -> postcard::Result<Vec<u8>> {
        postcard::to_stdvec(self)
    }

    fn decode(version: u32, bytes: &[u8]) -> Option<Self> {
        match version {
            1 => v1::Scan::from_bytes(bytes).ok().map(scan_of_version_1),
            2 => postcard::from_bytes::<v2::Scan>(bytes).ok(),
            _ => None,
        }
    }
}

/// The file stays as it is, so an older release that shares the folder can go on using it.
fn scan_of_version_1(scan: v1::Scan) -> v2::Scan {
    let groups = scan.stats.keys.len() as u32;
    let mut chunks = Vec::new();
    for v1::ChunkEntry { records, damaged, blob } in scan.chunks {
        chunks.push(v2::ChunkEntry { records, damaged, blob, groups });
    }
    let stats = stats_of_version_1(scan.stats);
    v2::Scan { rules_revision: scan.rules_revision, stats, chunks, has_whole_chunks: true }
}

fn stats_of_version_1(stats: v1::Stats) -> v2::Stats {
    let keys = stats.keys.into_iter().map(|(key, stats)| (key, key_stats_of_version_1(stats)));
    let problems = stats.problems.into_iter().map(|(problem, tally)| (problem.into(), tally));
    v2::Stats {
        keys: keys.collect(),
        problems: problems.collect(),
        records: stats.records,
        damaged: stats.damaged,
        message_types: stats.message_types,
        has_more_keys: stats.has_more_keys,
        pictures: stats.pictures,
        annotated: stats.annotated,
        classes: stats.classes,
        box_classes: stats.box_classes,
        with_boxes: stats.with_boxes,
        with_unusable_boxes: stats.with_unusable_boxes,
    }
}

fn key_stats_of_version_1(stats: v1::KeyStats) -> v2::KeyStats {
    // Version 1 counted no floats, so counts that another shard adds would be incomplete.
    let has_floats = stats.kinds.iter().any(|(kind, _)| matches!(kind, v1::Kind::Float | v1::Kind::Double));
    let is_over_limit = stats.distinct.is_over_limit || (has_floats && stats.total.values > 0);
    let mut natures = Vec::new();
    for (nature, mut tally) in stats.natures {
        // Version 1 counted an empty list as numbers.
        if matches!(nature, v1::Nature::Numbers(_)) && stats.kinds.len() == 1 && stats.origins.is_empty() {
            tally.count = tally.count.saturating_sub(stats.empty);
        }
        if tally.count > 0 {
            natures.push((nature.into(), tally));
        }
    }
    v2::KeyStats {
        natures,
        odd: 0,
        role: v2::Role::Stored,
        stated: if stats.origins.is_empty() { 0 } else { stats.present },
        present: stats.present,
        empty: stats.empty,
        kinds: stats.kinds,
        origins: stats.origins,
        is_list: stats.is_list,
        length: stats.length,
        step_length: stats.step_length,
        shaped: stats.shaped,
        dims: stats.dims,
        is_irregular: stats.is_irregular,
        value_size: stats.value_size,
        total: sizes_of_version_1(stats.total),
        lines: stats.lines,
        pictures: stats.pictures,
        channels: stats.channels,
        picture_dtypes: stats.picture_dtypes,
        palettes: stats.palettes,
        file_types: stats.file_types.into_iter().map(Into::into).collect(),
        has_media: stats.has_media,
        range: stats.range,
        distinct: v2::Distinct { is_over_limit, ..stats.distinct },
    }
}

/// Gives each variant of an older enum to its namesake in a later one.
macro_rules! carry_over {
    ($older:ty => $later:ty: $($variant:ident $(($content:ident))?),+ $(,)?) => {
        impl From<$older> for $later {
            fn from(older: $older) -> Self {
                type Older = $older;
                match older {
                    $(Older::$variant $(($content))? => Self::$variant $(($content.into()))?,)+
                }
            }
        }
    };
}

carry_over!(v1::PictureFormat => v2::PictureFormat: Jpeg, Png, Gif, WebP, Bmp, Tiff);
carry_over!(v1::FileType => v2::FileType:
    Picture(format), Wav, Flac, Mp3, Ogg, M4a, Mp4, WebM, Avi, Avif, Heic, Jp2, Exr, Dicom, Pdf, Npy, Zip);
carry_over!(v1::Nature => v2::Nature:
    Numbers(dtype), Text, Picture(dtype), Array(dtype), File, Strings, Opaque, Assorted);
carry_over!(v1::Problem => v2::Problem:
    Damage, UnreadableFile, MissingShard, EmptyShard, WrongCount, UnreadableSidecar, KindChanges,
    MeaningChanges, Misfit, OverLimit, BrokenPicture, WrongFormat, WrongSize, InvertedBox, BoxOutOfRange,
    UnevenBoxes, UnknownClass, WrongClassName, NotFinite, UndecodablePicture, Duplicate);

/// A blob of a scan that has whole chunks.
pub fn whole_chunk(blob: &[u8]) -> Option<latest::Chunk> {
    let chunk: v1::Chunk = postcard::from_bytes(blob).ok()?;
    let mut features = Vec::new();
    for v1::FeatureSummary { key, size_runs, inline_values } in chunk.features {
        let size_runs = size_runs.into_iter().map(run_of_version_1).collect();
        features.push(v2::FeatureSummary { key, size_runs, inline_values, odd_positions: Vec::new() });
    }
    let pictures = chunk.pictures.into_iter().map(picture_of_version_1).collect();
    Some(v2::Chunk { features, pictures })
}

fn run_of_version_1(run: v1::SizeRun) -> v2::SizeRun {
    v2::SizeRun { end: run.end, sizes: run.sizes.map(sizes_of_version_1) }
}

fn sizes_of_version_1(sizes: v1::FeatureSizes) -> v2::FeatureSizes {
    let v1::FeatureSizes { values, steps, elements, stored, json, media } = sizes;
    let media = media.map(|media| match media {
        v1::Media::File { file_type, size } => v2::Media::File { file_type: file_type.into(), size },
        v1::Media::Folder => v2::Media::Folder,
    });
    v2::FeatureSizes { values, steps, elements, stored, json, media }
}

fn picture_of_version_1(picture: v1::LabelledPicture) -> v2::LabelledPicture {
    let v1::LabelledPicture { position, file_type, size, width, height, annotated_size, class, boxes } =
        picture;
    let file_type = file_type.into();
    v2::LabelledPicture { position, file_type, size, width, height, annotated_size, class, boxes }
}

impl Saved for latest::Layout {
    const EXTENSION: &str = "layout";
    const VERSION: u32 = 1;

    fn encode(&self) -> postcard::Result<Vec<u8>> {
        postcard::to_stdvec(self)
    }

    fn decode(version: u32, bytes: &[u8]) -> Option<Self> {
        match version {
            1 => postcard::from_bytes::<v2::Layout>(bytes).ok(),
            _ => None,
        }
    }
}
