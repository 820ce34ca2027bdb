//! Which scans of the first revision of the rules were wrong about pictures.

use super::key_stats::KeyStats;
use super::nature::Nature;
use super::problem::Problem;
use super::sizes::Bounds;
use super::stats::Stats;
use crate::meaning::{DeclaredPicture, FileType, PictureFormat, Rules, is_channels_first};

pub(super) fn are_pictures_corrected(stats: &Stats, rules: &Rules) -> bool {
    // Many kinds of JPEG and TIFF were called broken.
    if stats.problems.contains_key(&Problem::BrokenPicture) {
        return true;
    }
    stats.keys.iter().any(|(key, stats)| {
        may_have_other_channels(stats)
            || may_have_channels_first(stats)
            || rules.declared_picture(&key.name).is_some_and(|declared| may_be_converted(stats, declared))
    })
}

/// TIFFs lost their inks and their bands beyond blue, and BMPs in black and white counted as having a palette.
fn may_have_other_channels(stats: &KeyStats) -> bool {
    let has = |format| stats.file_types.contains(&FileType::Picture(format));
    has(PictureFormat::Tiff) || has(PictureFormat::Bmp) && stats.palettes > 0
}

/// Such arrays were no pictures, or were drawn with their width for channels.
fn may_have_channels_first(stats: &KeyStats) -> bool {
    let (dtype, dims) = match (stats.nature(), &stats.dims[..]) {
        (Nature::Numbers(dtype), dims) if !stats.is_list => (dtype, dims),
        // The axes of a list come before those of its values.
        (Nature::Array(dtype), [_, .., channels, height, width]) if !stats.is_scalar() => {
            (dtype, &[*channels, *height, *width][..])
        }
        (Nature::Array(dtype), dims) if stats.is_scalar() => (dtype, dims),
        _ => return false,
    };
    let [channels, height, width] = *dims else { return false };
    let Bounds { min, max } = channels;
    (min..=max.min(4)).any(|channels| match (height.fixed(), width.fixed()) {
        (Some(height), Some(width)) => is_channels_first(dtype, &[channels, height, width]),
        _ => width.max > 4,
    })
}

/// Files kept their own type, and unless channels were declared, their palette or their inks.
fn may_be_converted(stats: &KeyStats, declared: &DeclaredPicture) -> bool {
    let has_other_dtype =
        stats.natures.iter().any(|(nature, _)| nature.dtype().is_some_and(|dtype| dtype != declared.dtype));
    // Palettes and channels are not counted in lists.
    let may_have_other_colours = stats.is_list || stats.palettes > 0 || stats.channels.max == 4;
    has_other_dtype || declared.channels.is_none() && may_have_other_colours
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::meaning::DType;
    use crate::message::{FeatureKey, Kind};
    use crate::scan::problem::Tally;

    /// A key with one bytes value in each record.
    fn key(nature: Nature, shape: &[u64]) -> KeyStats {
        KeyStats {
            kinds: vec![(Kind::Bytes, Tally::default())],
            natures: vec![(nature, Tally::default())],
            length: Bounds::of(1),
            dims: shape.iter().copied().map(Bounds::of).collect(),
            ..KeyStats::default()
        }
    }

    fn files(format: PictureFormat, palettes: u64) -> KeyStats {
        let file_types = [FileType::Picture(format)].into();
        KeyStats { file_types, palettes, ..key(Nature::Picture(DType::U8), &[3, 20, 30]) }
    }

    fn is_corrected(key_stats: KeyStats) -> bool {
        let key = FeatureKey { name: b"image"[..].into(), is_steps: false };
        let stats = Stats { keys: [(key, key_stats)].into(), ..Stats::default() };
        are_pictures_corrected(&stats, &Rules::default())
    }

    #[test]
    fn only_some_formats_are_scanned_again() {
        assert!(is_corrected(files(PictureFormat::Tiff, 0)));
        assert!(is_corrected(files(PictureFormat::Bmp, 1)));
        assert!(!is_corrected(files(PictureFormat::Bmp, 0)));
        assert!(!is_corrected(files(PictureFormat::Jpeg, 0)));
        assert!(!is_corrected(files(PictureFormat::Png, 1)));

        let problems = [(Problem::BrokenPicture, Tally::default())].into();
        assert!(are_pictures_corrected(&Stats { problems, ..Stats::default() }, &Rules::default()));
    }

    #[test]
    fn only_arrays_with_their_channels_first_are_scanned_again() {
        let array = |shape: &[u64]| key(Nature::Array(DType::U8), shape);
        let list = |shape: &[u64]| KeyStats { is_list: true, ..array(shape) };
        assert!(is_corrected(array(&[3, 4, 4])));
        assert!(is_corrected(array(&[1, 28, 28])));
        assert!(is_corrected(list(&[10, 3, 64, 64])));
        assert!(is_corrected(key(Nature::Numbers(DType::F32), &[3, 32, 32])));
        for shape in [&[28, 28][..], &[4, 4, 3], &[64, 64, 3], &[8, 16, 16], &[10, 3, 64, 64]] {
            assert!(!is_corrected(array(shape)), "{shape:?}");
        }
        assert!(!is_corrected(list(&[3, 64, 64])));

        let varying = Bounds { min: 2, max: 500 };
        assert!(is_corrected(KeyStats { dims: vec![Bounds::of(3), varying, varying], ..array(&[]) }));
        assert!(!is_corrected(KeyStats { dims: vec![varying, varying, Bounds::of(3)], ..array(&[]) }));
    }

    #[test]
    fn only_declared_pictures_that_differ_from_their_files_are_scanned_again() {
        let open = |dtype| DeclaredPicture::new(dtype, &[]);
        let mut grey = open(DType::U8);
        grey.channels = Some(1);
        assert!(may_be_converted(&files(PictureFormat::Png, 0), &open(DType::U16)));
        assert!(may_be_converted(&files(PictureFormat::Png, 1), &open(DType::U8)));
        assert!(!may_be_converted(&files(PictureFormat::Png, 0), &open(DType::U8)));
        assert!(!may_be_converted(&files(PictureFormat::Png, 1), &grey));
    }
}
