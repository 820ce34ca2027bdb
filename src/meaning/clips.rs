//! The sounds of a sequence, which lie under one key and are played one by one.

use super::{Array, Form, Meaning};

/// What the metadata says of each sound of a sequence.
#[derive(Clone, Copy, Debug)]
pub struct ClipFormat {
    pub sample_rate: u32,
    /// 1 for (frames,), and 2 for (frames, channels).
    pub rank: usize,
}

/// One sound of a sequence.
#[derive(Clone, Copy)]
pub struct Clip<'a> {
    /// It is this clip, or a stack of clips of one shape.
    pub array: &'a Array<'a>,
    /// How many clips come before it in the array.
    pub position: u64,
    pub shape: &'a [u64],
    pub sample_rate: u32,
}

impl ClipFormat {
    /// Gives a meaning its clips, each of which takes one of the record's files.
    pub(super) fn apply(self, meaning: &mut Meaning, files_left: &mut usize) {
        match &meaning.form {
            // Nothing says where one sound ends, so they are played as one.
            Form::Numbers(array) if array.shape.len() == 1 && self.rank == 1 && array.is_sound() => {
                meaning.sample_rate = Some(self.sample_rate);
            }
            Form::Numbers(stack) if stack.shape.len() == self.rank + 1 && stack.elements() > 0 => {
                let first = Array::raw(stack.dtype, &stack.shape[1..], &[]);
                if let Some(left) = files_left.checked_sub(stack.shape[0] as usize)
                    && first.is_sound()
                {
                    *files_left = left;
                    meaning.clip_rate = Some(self.sample_rate);
                }
            }
            Form::Many { items, .. }
                if items.iter().all(|item| item.array().is_some_and(Array::is_sound)) =>
            {
                meaning.clip_rate = Some(self.sample_rate);
            }
            _ => {}
        }
    }
}

impl Meaning<'_> {
    pub fn clip_count(&self) -> usize {
        match &self.form {
            _ if self.clip_rate.is_none() => 0,
            Form::Numbers(stack) => stack.shape[0] as usize,
            _ => self.items().len(),
        }
    }

    pub fn clip(&self, index: usize) -> Option<Clip<'_>> {
        let sample_rate = self.clip_rate?;
        if let Form::Numbers(array) = &self.form {
            let position = index as u64;
            return (position < array.shape[0]).then(|| Clip {
                array,
                position,
                shape: &array.shape[1..],
                sample_rate,
            });
        }
        let array = self.items().get(index)?.array()?;
        Some(Clip { array, position: 0, shape: &array.shape, sample_rate })
    }
}
