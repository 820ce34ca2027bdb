//! A mask in COCO's compressed run-length form, as pycocotools reads it.

use crate::render::json;

pub struct Rle {
    height: usize,
    width: usize,
    /// Down each column in turn. They alternate, and begin with the background.
    runs: Vec<i64>,
}

impl Rle {
    /// `is_set` is given a pixel's number in row-major order.
    pub fn of(height: usize, width: usize, is_set: impl Fn(usize) -> bool) -> Self {
        let mut runs = Vec::new();
        let mut length = 0;
        let mut is_object = false;
        for column in 0..width {
            for row in 0..height {
                if is_set(row * width + column) != is_object {
                    runs.push(length);
                    length = 0;
                    is_object = !is_object;
                }
                length += 1;
            }
        }
        runs.push(length);
        Self { height, width, runs }
    }

    /// The pixels of the object.
    pub fn area(&self) -> i64 {
        self.runs.iter().skip(1).step_by(2).sum()
    }

    pub fn write(&self, out: &mut Vec<u8>) {
        let mut counts = String::new();
        for (index, &run) in self.runs.iter().enumerate() {
            // From the fourth on, a run is given as the difference from the last of its sort.
            push_count(if index > 2 { run - self.runs[index - 2] } else { run }, &mut counts);
        }
        out.extend_from_slice(
            format!(r#"{{"size": [{}, {}], "counts": "#, self.height, self.width).as_bytes(),
        );
        json::string(&counts, out);
        out.push(b'}');
    }
}

/// Five bits to a character, the lowest first. The highest of the last five is the sign.
fn push_count(mut count: i64, out: &mut String) {
    const SIGN: u8 = 0x10;
    const MORE: u8 = 0x20;
    loop {
        let bits = (count & 0x1f) as u8;
        count >>= 5;
        let only_the_sign_is_left = count == if bits & SIGN == 0 { 0 } else { -1 };
        if only_the_sign_is_left {
            out.push(char::from(b'0' + bits));
            return;
        }
        out.push(char::from(b'0' + (bits | MORE)));
    }
}
