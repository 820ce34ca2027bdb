//! The daemon and its mount.

use std::fs;
use std::os::unix::fs::MetadataExt;

use nix::dir::Dir;
use nix::fcntl::OFlag;
use nix::sys::signal::Signal;
use nix::sys::stat::Mode;

use crate::support::mounted::*;
use crate::support::*;

#[test]
fn a_mount_is_usable_on_return_and_leaves_nothing_behind() {
    needs_fuse!();
    let scratch = Scratch::with(numbered(0..3));
    let mount = scratch.mount("data/d.tfrecord");
    assert_eq!(mount.read("records/00000002/text.txt"), b"record 2\n");
    assert_says(&mount.announcement.out, &["Mounted d (", "tfr-mount -u mnt"]);
    let (file, source) = (
        fs::metadata(mount.join("records/1/n.npy")).unwrap(),
        fs::metadata(scratch.path("data/d.tfrecord")).unwrap(),
    );
    assert_eq!(
        (file.mode(), file.blksize(), file.modified().unwrap()),
        (0o100644, 4096, source.modified().unwrap())
    );
    assert_eq!(fs::write(mount.join("README.txt"), "x").unwrap_err().raw_os_error(), Some(libc::EROFS));
    scratch.tfr_mount("data mnt").refuses(&["already mounted"]);
    assert_says(&scratch.tfr("status mnt").ok().out, &["3 records", "not needed yet"]);
    eventually("it is unmounted", || scratch.tfr_mount("-u mnt").status == 0);
    eventually("the daemon ends", || !mount.is_alive());
    assert_eq!(scratch.shell("ls . cache/tfr-mount/logs").out, ".:\ncache\ndata\n\ncache/tfr-mount/logs:\n");
    scratch.tfr_mount("-u mnt").refuses(&["no dataset is mounted"]);
}

#[test]
fn signals_unmount_even_while_busy() {
    needs_fuse!();
    let scratch = Scratch::with(numbered(0..3));
    for signal in [Signal::SIGINT, Signal::SIGTERM, Signal::SIGHUP] {
        let mount = scratch.mount("data");
        let _in_use = fs::File::open(mount.join("README.txt")).unwrap();
        scratch.tfr_mount("-u mnt").refuses(&["busy"]);
        mount.stop(signal);
        assert!(!is_mounted(&mount) && !mount.exists());
    }
}

#[test]
fn the_foreground_ends_with_its_mount() {
    needs_fuse!();
    let scratch = Scratch::with(numbered(0..3));
    let script = "timeout 60 tfr-mount -fq data mnt & until [ -e mnt/records ]; do sleep 0.02; done; cat mnt/records/1/n.json; tfr-mount -u mnt; wait $!; ls";
    assert_eq!(scratch.shell(script).ok().out, "[1]\ncache\ndata\n");
}

#[test]
fn a_mount_killed_while_it_reads_is_cleared_by_the_next() {
    needs_fuse!();
    let scratch = Scratch::new();
    scratch.write("data/d.tfrecord", gzip(&framed(numbered(0..50_000))));
    let killed = scratch.mount("data");
    std::thread::scope(|scope| {
        scope.spawn(|| fs::read_dir(scratch.path("mnt/arrays")).map(Iterator::count));
        eventually("the scan starts", || killed.meter("bytes_to_scan") > 0);
        killed.stop(Signal::SIGKILL);
    });
    eventually("the mount is stale", || {
        fs::metadata(killed.join("other")).is_err_and(|error| error.raw_os_error() == Some(libc::ENOTCONN))
    });
    let mount = scratch.mount("data");
    assert_says(&mount.announcement.err, &["stale"]);
    assert_eq!(Npy::parse(&mount.read("arrays/n.npy")), Npy::ints(&[50_000], 0..50_000));
}

#[test]
fn a_failure_reaches_the_caller() {
    let scratch = Scratch::with(numbered(0..1));
    scratch.write("full/file", "<html>an error page</html>");
    for (arguments, words) in [
        ("absent mnt", "no such file"),
        ("full/file mnt", "HTML"),
        ("data", "mount point is missing"),
        ("data full/file", "forgotten"),
        ("data full", "not empty"),
        ("data data/mnt", "overlaps"),
        ("data mnt -o nonsense", "nonsense"),
        ("data mnt -o uid=me", "uid=1000"),
        ("data mnt --as x", "image_raw="),
    ] {
        scratch.tfr_mount(arguments).refuses(&[words]);
    }
    assert!(!scratch.path("mnt").exists() && !scratch.path("data/mnt").exists());
}

#[test]
fn empty_files_joins_and_damage_are_announced_or_logged() {
    needs_fuse!();
    let (scratch, mut file) = (Scratch::new(), framed(numbered(0..2)));
    file[20] ^= 1;
    scratch.write("data/d1.tfrecord", "");
    scratch.write("data/d2.tfrecord", file);
    let mount = scratch.mount("data");
    assert_eq!(fs::read(mount.join("arrays/n.npy")).unwrap_err().raw_os_error(), Some(libc::EIO));
    let log = scratch.shell("stat -c %a cache/tfr-mount/logs/*; cat cache/tfr-mount/logs/*").out;
    assert_says(
        &(log + &mount.announcement.out + &mount.announcement.err),
        &["600\n", "Joined 2 files as d", "d1.tfrecord is empty", "record 0 is damaged"],
    );
    assert_says(&scratch.tfr("status mnt").out, &["--skip-damaged"]);
}

#[test]
fn fstab_options_and_ours_pass_through_o() {
    needs_fuse!();
    let scratch = Scratch::with([example([("n", ints(0..4))])]);
    let mount = scratch.mount("data -o rw,nosuid,nodev,noatime,_netdev,x-systemd.automount,as=n=int8[2,2],views=records,arrays,cache_size=1M,fmask=077");
    assert_eq!(
        scratch.shell("ls mnt; stat -c %a mnt/README.txt").ok().out,
        "README.txt\narrays\nrecords\n600\n"
    );
    assert_eq!(
        (Npy::parse(&mount.read("arrays/n.npy")).shape, mount.meter("cache_size")),
        (vec![1, 2, 2], 1 << 20)
    );
}

#[test]
fn only_the_owner_gets_in_unless_others_are_allowed_and_then_modes_hold() {
    needs_fuse!();
    if lacks("root, to act as another user", nix::unistd::getuid().is_root()) {
        return;
    }
    let scratch = Scratch::with(numbered(0..1));
    scratch.shell("chmod 755 .").ok();
    for (options, status) in
        [("ro", 1), ("allow_other", 0), ("allow_other,umask=077", 1), ("allow_other,umask=077,uid=65534", 0)]
    {
        let _mount = scratch.mount(&format!("data -o {options}"));
        scratch
            .shell("setpriv --reuid 65534 --regid 65534 --clear-groups cat mnt/records/0/n.json")
            .exits(status);
    }
}

/// Each gets a `/dev` of its own, so the machine's is left as it is.
#[test]
fn an_ordinary_user_mounts_with_fusermount3_and_is_told_when_there_is_no_device() {
    needs_fuse!();
    let scratch = Scratch::with(numbered(0..1));
    let can_pretend = scratch.shell("unshare -m true; command -v fusermount3").status == 0;
    if lacks("root and fusermount3", can_pretend) {
        return;
    }
    let as_user = |device: &str| {
        let prepare = format!("mount -t tmpfs -o mode=755 none /dev; mknod -m 666 /dev/null c 1 3; {device}");
        let script = "./tfr-mount -q data mnt && cat mnt/records/0/n.json && ./tfr-mount -u mnt";
        scratch.shell(&format!("unshare -m sh -ec '{prepare}; setpriv --reuid 65534 --regid 65534 --clear-groups sh -c \"{script}\"'"))
    };
    scratch.shell(&format!("cp '{TFR_MOUNT}' .; chown -R 65534 .")).ok();
    assert_eq!(as_user("mknod -m 666 /dev/fuse c 10 229").ok().out, "[0]\n");
    as_user("mknod -m 600 /dev/fuse c 10 229").refuses(&["/dev/fuse", "permission denied", "tfr extract"]);
    as_user("true").refuses(&["/dev/fuse", "does not exist", "tfr extract"]);
}

/// Listing defers the size of text files by a kernel behaviour that nothing documents.
#[test]
fn sizes_after_a_listing_are_exact_and_decode_no_pixels() {
    needs_fuse!();
    let scratch = Scratch::with([example(
        detection(&[([0.0, 0.0, 1.0, 1.0], 1, "a")])
            .into_iter()
            .chain([("big".into(), strings([png(2000, 2000, 0)]))]),
    )]);
    let (mount, tree) = (scratch.mount("data"), scratch.tree());
    let sizes = scratch.shell("cd mnt; find records -type f -printf '%p %s\n' | LC_ALL=C sort").ok().out;
    assert_eq!(
        sizes,
        tree.files("records")
            .keys()
            .map(|path| format!("{path} {}\n", tree.bytes(path).len()))
            .collect::<String>()
    );
    assert!(mount.meter("cache_used") < 1_000_000);
}

#[test]
fn ordinary_tools_copy_what_extract_writes() {
    needs_fuse!();
    let scratch = Scratch::new();
    let _mount = scratch.mount(&format!("{SAMPLE}/test"));
    scratch.tfr(&format!("extract {SAMPLE}/test extracted -p / --derived list")).ok();
    let script = "cp -r mnt copied; mkdir untarred; tar -C mnt -c . | tar -C untarred -x; df mnt; du -s mnt
        for copy in extracted copied untarred; do diff -r --no-dereference mnt $copy; done; cp -r mnt/records/3 short; diff -r short mnt/records/00000003";
    assert_eq!(scratch.shell(script).ok().err, "");
}

/// A file in one of our own mounts is a source that can be made to fail.
#[test]
fn read_errors_from_the_source_are_errors_and_are_not_saved_as_damage() {
    needs_fuse!();
    let outer = framed([example([("inner", strings([framed(numbered(0..20_000))]))])]);
    let scratch = Scratch::new();
    scratch.write("data/d.tfrecord", &outer);
    let _mount = scratch.mount("data");
    let script = "stat mnt/arrays/inner.bytes.npy >/dev/null; : > data/d.tfrecord
        ln -s mnt/arrays/inner.bytes.npy failing.tfrecord; rm -r cache/tfr-mount/*.*; tfr index failing.tfrecord";
    scratch.shell(script).refuses(&["failing.tfrecord", "input/output error"]);
    assert_eq!(scratch.shell("ls cache/tfr-mount").out, "logs\n");
}

#[test]
fn a_value_far_larger_than_the_cache_is_read_from_the_source_once() {
    needs_fuse!();
    let value = noise(1, 40 << 20);
    let scratch = Scratch::with([example([("v", strings([&value]))])]);
    let mount = scratch.mount("data --cache-size 1M");
    assert!(mount.read("records/00000000/v.bin") == value);
    assert!(mount.meter("source_bytes_read") < 41 << 20);
}

#[test]
fn the_links_of_by_work_without_the_view_of_the_records() {
    needs_fuse!();
    let scratch = Scratch::with([example([("label", ints([1])), ("n", strings(["one"]))])]);
    scratch.write("data/m.pbtxt", "item { id: 1 name: 'cat' }");
    let mount = scratch.mount("data --views by");
    assert_eq!(mount.read("by/label/cat/00000000/n.txt"), b"one\n");
    assert_eq!(scratch.shell("ls mnt").ok().out, "README.txt\nby\n");
}

#[test]
fn two_dots_are_listed_with_the_number_of_the_parent() {
    needs_fuse!();
    let scratch = Scratch::with([example([("a/b", ints([1]))])]);
    let mount = scratch.mount("data");
    for path in ["records", "records/00000000", "records/00000000/a", "arrays/a"] {
        let path = mount.join(path);
        let mut folder = Dir::open(&path, OFlag::O_RDONLY, Mode::empty()).unwrap();
        let dots = folder.iter().map(Result::unwrap).find(|entry| entry.file_name() == c"..").unwrap();
        assert_eq!(dots.ino(), fs::metadata(path.parent().unwrap()).unwrap().ino());
    }
}
