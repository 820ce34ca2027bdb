//! `tfr` as a command.

use crate::support::*;

#[test]
fn the_commands_print_the_trees_files() {
    let scratch = Scratch::with(numbered(0..3));
    let tree = scratch.tree();
    assert_eq!(scratch.tfr("ls data -p records").ok().out, "00000000\n00000001\n00000002\n");
    assert_eq!(
        scratch.tfr("ls data -l -p records/2/n.json").ok().out,
        "-rw-r--r--            4 records/2/n.json\n"
    );
    assert_eq!(scratch.tfr("ls data -R -p by/n").ok().out, "0\n0/00000000\n1\n1/00000001\n2\n2/00000002\n");
    assert_eq!(scratch.tfr("cat data -p /by/n/1/00000001/text.txt").ok().out, "record 1\n");
    assert_eq!(scratch.tfr("show data -n 2").ok().out, tree.text("records/2/record.txt"));
    assert_eq!(
        scratch.tfr("dump data").ok().out,
        (0..3).map(|n| tree.text(&format!("records/{n}/record.json"))).collect::<String>()
    );
    assert_eq!(scratch.tfr("schema data").ok().out, tree.text("summary/schema.txt"));
    assert_eq!(scratch.tfr("schema data --json").ok().out, tree.text("summary/schema.json"));
    assert_eq!(scratch.tfr("count data -v").ok().out, "3\tdata/d.tfrecord\n3\n");
}

#[test]
fn mistakes_get_one_line_and_the_way_out() {
    let scratch = Scratch::with(numbered(0..3));
    scratch.tfr("cat data -p records/0/m.json").refuses(&["records/0/m.json", "tfr ls"]);
    scratch.tfr("cat data -p records").refuses(&["is a folder", "tfr extract"]);
    scratch.tfr("show data -n 3").refuses(&["no record 3", "3 records"]);
    scratch.tfr("extract data data/d.tfrecord").refuses(&["folder"]);
    scratch.tfr("status data").refuses(&["no dataset is mounted"]);
    scratch.tfr("ls ftp://127.0.0.1/x").refuses(&["URL"]);
}

#[test]
fn a_closed_pipe_is_success_and_a_full_disk_is_not() {
    let scratch = Scratch::with(numbered(0..20_000));
    assert_eq!(scratch.shell("tfr dump data | head -c 2; tfr ls data -p records | head -c 2").ok().err, "");
    scratch.shell("tfr dump data > /dev/full").refuses(&["no space"]);
}

#[test]
fn extract_overwrites_nothing_unasked_and_follows_no_link() {
    let scratch = Scratch::with((0..40).map(|n| example([("p", strings([png(2, 2, n)]))])));
    scratch.tfr("extract data out").ok();
    assert_eq!(
        scratch.shell("ls out/records | wc -l; ls out/records/00000039").out,
        "40\np.png\nrecord.json\nrecord.txt\n"
    );
    scratch.shell("mkdir outside; echo mine > outside/file; cd out/records; rm -r 00000001; ln -s ../../outside 00000001; ln -sf ../../../outside/file 00000002/p.png").ok();
    scratch.tfr("extract data out").refuses(&["exists", "--overwrite"]);
    scratch.tfr("extract data out --overwrite").ok();
    assert_eq!(scratch.shell("ls outside; cat outside/file; find out -type l").ok().out, "file\nmine\n");
    assert_eq!(std::fs::read(scratch.path("out/records/00000002/p.png")).unwrap(), png(2, 2, 2));
    scratch.write("in/record.tfrecord", framed(numbered(0..2)));
    scratch.tfr("extract in in -p records/0/record.tfrecord --overwrite").refuses(&["is a source"]);
}

/// The tree, which has had a scan, says what the folder holds.
#[track_caller]
fn assert_extracts_as_the_tree(shards: &[Vec<u8>], status: i32, takes_one_pass: bool) {
    let scratch = Scratch::new();
    for (number, shard) in shards.iter().enumerate() {
        scratch.write(&format!("data/d-0000{number}-of-0000{}.tfrecord", shards.len()), shard);
    }
    scratch.tfr("extract data out -p files/p --index-dir state").exits(status);
    let has_scanned = scratch.shell("ls -R state || true").out.contains("scan");
    assert_eq!(has_scanned, !takes_one_pass);
    scratch.tfr("extract data expected -p files/p --overwrite").exits(status);
    scratch.shell("diff -r expected out && ls out/*.png").ok();
}

#[test]
fn extract_needs_no_scan_for_plain_files_and_writes_the_same_either_way() {
    let pictures = |count: u8| (0..count).map(|shade| example([("p", strings([png(2, 2, shade)]))]));
    assert_extracts_as_the_tree(&[framed(pictures(3)), Vec::new(), framed(pictures(200))], 0, true);

    let odd_records = [
        example([("p", strings(["no picture"]))]),
        example([("p", strings([png(2, 2, 0), png(2, 2, 1)]))]),
        example([("p", strings([png(2, 2, 0)])), ("p/mask", strings([png(2, 2, 1)]))]),
        example([("other", ints([1]))]),
    ];
    for odd in odd_records {
        assert_extracts_as_the_tree(&[framed(pictures(200).chain([odd]))], 0, false);
    }

    let mut damaged = framed(pictures(200));
    *damaged.last_mut().unwrap() ^= 1;
    assert_extracts_as_the_tree(&[damaged], 1, false);
}

#[test]
fn extract_goes_on_past_damage_and_says_so() {
    let (scratch, mut file) = (Scratch::new(), framed(numbered(0..2)));
    file[20] ^= 1;
    scratch.write("data/d.tfrecord", file);
    assert_says(&scratch.tfr("extract data out -p /").exits(1).err, &["record 0", "n.npy is left out"]);
    assert_eq!(
        scratch.shell("ls out/records/00000000 out/arrays; cat out/by/n/1/*/n.json").ok().out,
        "out/arrays:\n\nout/records/00000000:\nDAMAGED.txt\n[1]\n"
    );
}

#[test]
fn help_man_pages_and_completions_know_the_options() {
    let scratch = Scratch::new();
    assert_says(
        &scratch.tfr("check --help").ok().out,
        &["Read everything", "--deep", "--label-map", "Example"],
    );
    assert_says(&scratch.tfr("completions bash").ok().out, &["--skip-damaged"]);
    assert_says(&scratch.shell("tfr man man; cat man/tfr-extract.1").ok().out, &["overwrite"]);
}
