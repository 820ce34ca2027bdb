//! The saved index and scan.

use std::fs;

use crate::support::*;

#[test]
fn a_rewrite_of_the_same_size_and_time_is_noticed() {
    let scratch = Scratch::with(["aaaaaaaaaaaaaaaaaa".repeat(2)]);
    let (path, other) = (scratch.path("data/d.tfrecord"), ["bbbbbbbbbb", "cccccccccc"]);
    let before = fs::metadata(&path).unwrap();
    scratch.tfr("index data").ok();
    fs::write(&path, framed(other)).unwrap();
    fs::File::open(&path).unwrap().set_modified(before.modified().unwrap()).unwrap();
    assert_eq!(fs::metadata(&path).unwrap().len(), before.len());
    assert_eq!(scratch.tree().text("arrays/value.txt"), "bbbbbbbbbb\ncccccccccc\n");
}

#[test]
fn the_scan_is_saved_for_its_options_and_sidecars() {
    let scratch = Scratch::with([example([("label", ints([1])), ("raw", strings([[1, 0, 2, 0]]))])]);
    assert_eq!(scratch.tree().ls("arrays"), "label.npy raw.bytes.npy raw.guess.npy");
    assert_eq!(scratch.hinted(&["raw=int16[2]"]).npy("arrays/raw.npy").shape, [1, 2]);
    for (id, status) in [(1, 0), (2, 1)] {
        scratch.write("data/map.pbtxt", format!("item {{ id: {id} name: 'x' }}"));
        assert_eq!(scratch.tree().text("summary/problems.txt").contains("class id 1"), status == 1);
    }
}

#[test]
fn processes_that_build_at_once_agree_and_leave_private_files() {
    let scratch = Scratch::with(numbered(0..20_000));
    let sums = scratch.shell("for i in 1 2 3 4; do tfr cat data -p arrays/n.npy | cksum & done; wait; tfr cat data -p arrays/n.npy | cksum").ok();
    assert_eq!(
        (
            sums.out.lines().count(),
            sums.out.lines().collect::<std::collections::HashSet<_>>().len(),
            &*sums.err
        ),
        (5, 1, "")
    );
    assert_eq!(
        scratch.shell("stat -c %a cache/tfr-mount; find cache -type f -printf '%m\n'").ok().out,
        "700\n600\n600\n"
    );
    assert!(scratch.shell("cat cache/tfr-mount/*.index").ok().bytes.len() <= 8 * 20_000);
}

#[test]
fn a_process_killed_at_any_moment_leaves_nothing_wrong() {
    let scratch = Scratch::new();
    scratch.write("data/d.tfrecord", gzip(&framed(numbered(0..30_000))));
    for milliseconds in [5, 30, 60, 120, 250, 500] {
        let script = format!(
            "rm -rf cache; timeout -s KILL 0.{milliseconds:03} tfr index data -q || true; tfr cat data -p arrays/n.npy"
        );
        assert_eq!(Npy::parse(&scratch.shell(&script).ok().bytes), Npy::ints(&[30_000], 0..30_000));
    }
}

/// A limit on the size of files makes the kernel kill the writer at a byte of our choosing.
#[test]
fn a_process_killed_while_it_saves_leaves_nothing_wrong() {
    let scratch = Scratch::new();
    scratch.write("data/d.tfrecord", gzip(&framed(numbered(0..5000))));
    scratch.tfr("index data").ok();
    let size_of = |pattern: &str| -> u64 {
        let script = format!("stat -c %s cache/tfr-mount/{pattern}");
        scratch.shell(&script).ok().out.trim().parse().unwrap()
    };

    let index_size = size_of("*.index");
    // Most of a scan goes to a scratch file first, which a lower limit would stop instead.
    let near_end_of_scan = size_of("*.scan") - 16;
    for (saved, limit) in
        [("*.index", index_size / 2), ("*.index", index_size - 1), ("*.scan", near_end_of_scan)]
    {
        let script = format!(
            "rm -f cache/tfr-mount/{saved} cache/tfr-mount/.tfr-saving-*
            prlimit --core=0 --fsize={limit} tfr index data -q || exit $?"
        );
        scratch.shell(&script).exits(128 + libc::SIGXFSZ);
        assert_eq!(size_of(".tfr-saving-*"), limit, "it was not killed while it wrote {saved}");
        assert_eq!(scratch.shell(&format!("find cache -name '{saved}'")).ok().out, "");

        let next = scratch.tfr("cat data -p arrays/n.npy").ok();
        assert_eq!(Npy::parse(&next.bytes), Npy::ints(&[5000], 0..5000));
        assert_eq!(next.err, "");
        assert!(size_of(saved) > limit, "{saved} was not saved again");
    }
}

#[test]
fn a_full_cache_folder_costs_only_time() {
    let scratch = Scratch::with(numbered(0..5000));
    let run = scratch
        .shell("trap '' XFSZ; ulimit -f 1; tfr ls data -p by/n/4999; find cache -type f ! -name '*.scan'")
        .ok();
    assert_eq!(run.out, "00004999\n");
    assert_says(&run.err, &["cannot be saved"]);
}

#[test]
#[cfg(feature = "fuse")]
fn a_second_mount_reads_no_records_and_a_new_shard_is_all_that_is_scanned() {
    mounted::needs_fuse!();
    let (scratch, shard) = (Scratch::new(), |first| {
        framed((first..first + 50).map(|n| example([("n", ints([n])), ("big", strings([vec![0; 20_000]]))])))
    });
    scratch.write("data/d0", shard(0));
    scratch.tfr("index data").ok();
    for (records, read) in [(50, 0..2000), (100, 1_000_000..1_100_000)] {
        let mount = scratch.mount("data");
        assert_eq!(fs::read_dir(mount.join("records")).unwrap().count(), records);
        assert_eq!(Npy::parse(&mount.read("arrays/n.npy")), Npy::ints(&[records], 0..records as i64));
        assert!(read.contains(&mount.meter("source_bytes_read")), "{}", mount.status());
        scratch.write("data/d1", shard(50));
    }
}

/// A remote shard's state is valid on any machine, which is what lets a fixture hold it.
#[test]
#[cfg(feature = "remote")]
fn the_state_of_every_released_format_opens_whole() {
    let fixtures = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/state");
    let names = ["plain.tfrecord", "packed.tfrecord.gz", "label_map.pbtxt"];
    let server = server::Server::new(
        names.map(|name| (format!("fixture/{name}"), fs::read(format!("{fixtures}/data/{name}")).unwrap())),
    );
    let versions =
        fs::read_dir(fixtures).unwrap().map(|entry| entry.unwrap().file_name().into_string().unwrap());
    let versions: Vec<String> = versions.filter(|name| name.starts_with('v')).collect();
    assert!(!versions.is_empty());
    for version in versions {
        let scratch = Scratch::new();
        scratch.shell(&format!("cp -r '{fixtures}/{version}' saved")).ok();
        let tfr = |command: &str, state: &str| {
            server.run(&scratch, TFR, &format!("{command} s3://bucket/fixture/ --index-dir {state}")).bytes
        };
        let commands = [
            "count -v",
            "schema --json",
            "cat -p plain/export/coco/annotations.json",
            "cat -p packed/arrays/n.npy",
            "cat -p plain/summary/problems.txt",
        ];
        let fresh = commands.map(|command| tfr(command, "fresh"));
        server.state().bytes_sent = 0;
        assert_eq!(commands.map(|command| tfr(command, "saved")), fresh);
        assert!(fresh.iter().all(|output| !output.is_empty()));
        assert!(server.state().bytes_sent < 1000, "more than the label map was read");
        let last_record = tfr("cat -p packed/records/39/record.pb", "saved");
        assert!(!last_record.is_empty());
        assert_eq!(last_record, tfr("cat -p packed/records/39/record.pb", "fresh"));
        // Layouts are saved from version 2 on.
        if version != "v1" {
            let table = "cat -p plain/summary/table.csv";
            assert_eq!(tfr(table, "saved"), tfr(table, "fresh"));
        }
        scratch.shell(&format!("diff -r '{fixtures}/{version}' saved")).ok();
    }
}

#[test]
fn a_scan_under_other_rules_of_meaning_is_made_again() {
    let scratch = Scratch::with(numbered(0..3));
    scratch.tfr("index data").ok();
    let path = scratch.path(scratch.shell("ls cache/tfr-mount/*.scan").ok().out.trim());
    let saved = fs::read(&path).unwrap();

    // The revision is the first byte of the scan, which the counts of records and of damaged ones follow.
    let (content, foot) = saved.split_at(saved.len() - 12);
    let table_start = content.len() - u64::from_le_bytes(*foot.first_chunk().unwrap()) as usize;
    let mut table = content[table_start..].to_vec();
    let revision = table.windows(12).position(|bytes| bytes == b"\x02\x03\x00\x01\x07Example").unwrap();
    table[revision] = 0;
    let crc = crc32c::crc32c(&table).to_le_bytes();
    fs::write(&path, [&content[..table_start], &table, &foot[..8], &crc].concat()).unwrap();

    let run = scratch.tfr("cat data -p arrays/n.npy").ok();
    assert_eq!(Npy::parse(&run.bytes), Npy::ints(&[3], 0..3));
    assert_says(&run.err, &["scanned again"]);
    assert_eq!(fs::read(&path).unwrap(), saved);
}

/// The names are those that the release of commit 1403893 gave the same scans.
#[test]
#[cfg(feature = "remote")]
fn scans_keep_their_file_names_under_every_kind_of_rule() {
    let label_map =
        "item { id: -1 name: \"it's \\\"a\\\" \\\\ \\t\" } item { id: 2 display_name: 'é猫e\u{301}\u{85}' }";
    let features = r#"{"featuresDict": {"features": {
        "image": {"image": {"shape": {"dimensions": ["-1", "4", "3"]}, "dtype": "uint8"}},
        "label": {"classLabel": {"numClasses": "2"}},
        "text": {"text": {}},
        "sound": {"audio": {"shape": {"dimensions": ["-1"]}, "dtype": "int64", "sampleRate": "8000"}},
        "packed": {"tensor": {"shape": {"dimensions": ["-1", "-1"]}, "dtype": "float16", "encoding": "zlib"}},
        "objects": {"sequence": {"length": "-1", "feature": {"featuresDict": {"features": {
            "bbox": {"boundingBox": {"shape": {"dimensions": ["4"]}, "dtype": "float32"}}}}}}}}}}"#;
    let objects = [
        ("bare/d.tfrecord", framed(numbered(0..1))),
        ("mapped/d.tfrecord", framed(numbered(0..1))),
        ("mapped/label_map.pbtxt", label_map.into()),
        ("tfds/d.tfrecord", framed(numbered(0..1))),
        ("tfds/features.json", features.into()),
        ("tfds/label.labels.txt", "cat\ndog\n".into()),
        ("earth/d.tfrecord", framed(numbered(0..1))),
        ("earth/mixer.json", r#"{"patchDimensions": [3, 5]}"#.into()),
    ];
    let server = server::Server::new(objects);
    let dtypes =
        "bool uint8 uint16 uint32 uint64 int8 int16 int32 int64 float16 float32 float64 complex64 complex128";
    let every_dtype: String = dtypes.split(' ').map(|dtype| format!(" --as n={dtype}[]")).collect();
    let cases = [
        ("bare/", "", "406f02ecd918a0a6f2078a5f889a074e"),
        (
            "bare/",
            " --as a=text --as b*=bytes --as c=list --as d=audio:16000",
            "ee21f760c743fb699081cb5e77cec726",
        ),
        (
            "bare/",
            " --as a=zlib:uint8[h,-1,3] --as b=base64:int16[2] --image-key i --class-key c",
            "2a3d923179cfa506c75a03d9b6df3f42",
        ),
        ("bare/", &every_dtype, "50dbd9270b102c4cdd40e6df7e7d6680"),
        ("bare/", " --proto m.proto --message M", "fbc06463be0fae0189d79ff0f9b4d044"),
        ("mapped/", "", "27431525147b2e3c78fdfb4a525d28e0"),
        ("tfds/", "", "982cfbcf0dba8f3e49fc6b3929483b19"),
        ("earth/", "", "5c0603d788383d1bc057b1e42ebc97a0"),
    ];
    for (folder, options, name) in cases {
        let scratch = Scratch::new();
        scratch.write("m.proto", "syntax = 'proto3'; package p; message M { int32 a = 1; }");
        server.run(&scratch, TFR, &format!("index s3://bucket/{folder} --index-dir state{options}")).ok();
        assert_eq!(scratch.shell("cd state; ls *.scan").out, format!("{name}.scan\n"), "{folder}{options}");
    }
}

#[test]
fn check_indexes_a_local_file_afresh_and_saves_that() {
    let scratch = Scratch::with(numbered(0..3));
    scratch.tfr("count data").ok();
    let saved_file = || scratch.shell("ls -i cache/tfr-mount/*.index").ok().out;
    let before = saved_file();
    assert_says(&scratch.tfr("count data -vv").ok().err, &["loaded the saved index"]);
    assert!(!scratch.tfr("check data -vv").ok().err.contains("loaded the saved index"));
    assert_ne!(saved_file(), before);
}
