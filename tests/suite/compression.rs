//! GZIP and ZLIB.

use crate::support::*;

#[test]
fn the_content_decides_the_compression() {
    let (scratch, written) = (Scratch::new(), numbered(0..7));
    let whole = framed(&written);
    let (first, second) = whole.split_at(100);
    let joined = |pack: fn(&[u8]) -> Vec<u8>| [pack(first), pack(b""), pack(second)].concat();
    for file in [whole.clone(), gzip(&whole), zlib(&whole), joined(gzip), joined(zlib)] {
        scratch.write("data/d.tfrecord", file);
        assert_eq!(scratch.tree().payloads(""), sound(&written));
    }
}

#[test]
fn a_first_length_that_looks_like_a_magic_is_still_plain() {
    for length in [0x8b1f, 0x9c78, 376, 559_903] {
        let written = [vec![b'x'; length]];
        assert_eq!(Scratch::with(&written).tree().payloads(""), sound(&written));
    }
}

/// Some 12 MB that compress about as well as real data, as several members.
fn large(pack: fn(&[u8]) -> Vec<u8>) -> (Scratch, Vec<Vec<u8>>) {
    let payload = |seed| noise(seed, 20_000).iter().map(|byte| b'a' + byte % 8).collect::<Vec<u8>>();
    let (scratch, written) = (Scratch::new(), (0..600).map(payload).collect::<Vec<_>>());
    scratch.write("data/d.tfrecord", framed(&written).chunks(5_000_001).flat_map(pack).collect::<Vec<_>>());
    (scratch, written)
}

#[test]
fn records_are_read_in_any_order_from_saved_checkpoints() {
    for pack in [gzip, zlib] {
        let (scratch, written) = large(pack);
        assert_eq!(scratch.tfr("count data").ok().out, "600\n");
        let saved: u64 = scratch.shell("cat cache/tfr-mount/*.index | wc -c").out.trim().parse().unwrap();
        assert!((20_000..12_000_000 / 50).contains(&saved), "{saved}");
        let tree = scratch.tree_with(|options| options.cache_size = 0);
        for number in [599, 0, 300, 249, 250, 499, 500, 17] {
            assert_eq!(tree.bytes(&format!("records/{number}/record.pb")), written[number]);
        }
        scratch.shell("rm cache/tfr-mount/*.index").ok();
        assert_eq!(tree.bytes("records/400/record.pb"), written[400]);
    }
}

#[test]
#[cfg(feature = "fuse")]
fn a_far_record_inflates_one_span_and_reading_in_order_inflates_once() {
    mounted::needs_fuse!();
    let (scratch, written) = large(gzip);
    scratch.tfr("count data").ok();
    let mount = scratch.mount("data --cache-size 8M");
    assert_eq!(mount.read("records/00000555/record.pb"), written[555]);
    assert!((1..1_500_000).contains(&mount.meter("bytes_inflated")));
    (0..600)
        .for_each(|number| assert_eq!(mount.read(&format!("records/{number}/record.pb")), written[number]));
    assert!(mount.meter("bytes_inflated") < 14_000_000);
}
