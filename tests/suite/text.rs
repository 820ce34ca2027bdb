//! Text is text, and raw bytes are what their siblings state.

use crate::support::*;

#[test]
fn a_control_character_leaves_a_text_a_text() {
    let reviews = ["Fine.", "Well\u{85} so\u{96}so", "Page\x0cbreak"];
    let scratch = Scratch::with(reviews.map(|review| example([("text", strings([review]))])));
    let tree = scratch.tree();
    assert_eq!(tree.text("arrays/text.txt"), reviews.join("\n") + "\n");
    assert_eq!(tree.text("records/1/text.txt"), format!("{}\n", reviews[1]));
    assert_eq!(tree.json("records/1/record.json")["features"]["text"][0], reviews[1]);
    assert_eq!(tree.ls("arrays"), "text.txt");
    assert_eq!(tree.npy("arrays/text.values.npy").data, reviews.concat().as_bytes());
    scratch.tfr("check data").ok();
}

#[test]
fn a_word_is_no_picture_beside_dimensions() {
    let sizes = [("width", ints([2])), ("height", ints([2])), ("shape", ints([3]))];
    let values =
        [("material", strings(["pine"])), ("color", strings(["red"])), ("image_raw", strings(["ABCD"]))];
    let tree = Scratch::with([example(sizes.into_iter().chain(values))]).into_tree();
    assert_eq!([tree.text("arrays/material.txt"), tree.text("arrays/color.txt")], ["pine\n", "red\n"]);
    assert_eq!(tree.npy("records/0/image_raw.npy"), Npy::new("|u1", &[2, 2], "ABCD"));
}

#[test]
fn a_sibling_states_the_type() {
    let values = [0.5f32, 1.5, 2.5, 3.5];
    let data = || ("data", strings([values.map(f32::to_le_bytes).concat()]));
    for name in ["float32", "<f4", "torch.float32", "<dtype: 'float32'>"] {
        let record = example([data(), ("shape", ints([2, 2])), ("dtype", strings([name]))]);
        assert_eq!(Scratch::with([record]).tree().npy("records/0/data.npy"), Npy::floats(&[2, 2], values));
    }
    let flat = example([data(), ("dtype", strings(["float32"]))]);
    assert_eq!(Scratch::with([flat]).tree().npy("records/0/data.npy"), Npy::floats(&[4], values));

    let ambiguous = example([data(), ("other", strings([[0xff; 4]])), ("dtype", strings(["float32"]))]);
    let big_endian = example([data(), ("dtype", strings([">f4"]))]);
    let too_small = example([data(), ("shape", ints([3])), ("dtype", strings(["float32"]))]);
    for record in [ambiguous, big_endian, too_small] {
        assert!(Scratch::with([record]).tree().find("records/0/data.npy").is_err());
    }
}
