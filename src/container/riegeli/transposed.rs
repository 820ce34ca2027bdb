//! Transposed chunks, in which protobuf records have been taken apart into a buffer for each field.
//!
//! The body holds a *plan*, the buffers, and *moves*. The plan describes a machine whose states each
//! give one piece of a record, and the moves steer it from state to state. It puts the records
//! together backwards, from the last byte of the last one, because a nested message's length comes
//! before the message and is known only after it.

use bytes::{Buf, Bytes};
use prost::encoding::{encode_varint, encoded_len_varint};
use smallvec::SmallVec;

use super::chunk::{MISCOUNTED, Records};
use super::framing::Header;
use super::packing::{CUT, Fault, Packing, take_bytes, take_varint};
use crate::message::wire::{CONTINUES, MAX_VARINT_BYTES};
use crate::runtime::limits;

const BAD_PLAN: Fault = "has a plan that makes no sense";
/// No real chunk takes more steps than this for each byte or record that it gives, nor a larger plan.
const MOST_WORK_PER_BYTE: u64 = 64;
/// So much is allowed besides, however small the chunk.
const LEAST_WORK: u64 = 1 << 16;

/// What a state gives. A tag is that of a protobuf field.
#[derive(Clone, Copy)]
enum Action {
    Nothing,
    /// A whole record that is no protobuf message. The last buffer has its length.
    OpaqueRecord,
    StartOfRecord,
    StartOfMessage,
    EndOfMessage {
        tag: u64,
    },
    /// Its bytes are stored without the bit that says that more follow.
    Varint {
        tag: u64,
        length: usize,
    },
    SmallVarint {
        tag: u64,
        value: u8,
    },
    Fixed {
        tag: u64,
        length: u64,
    },
    Delimited {
        tag: u64,
    },
    Tag {
        tag: u64,
    },
}

struct State {
    action: Action,
    /// Its position among the buffers, if the action reads one.
    buffer: usize,
    successor: usize,
    /// Going on to its successor takes no move.
    is_free: bool,
}

struct Plan {
    states: Vec<State>,
    first_state: usize,
    /// Each is used up from its front.
    buffers: Vec<Bytes>,
}

pub fn decode(header: &Header, mut body: Bytes) -> Result<Records, Fault> {
    let most_work = LEAST_WORK + MOST_WORK_PER_BYTE * (header.decoded_bytes + header.records);
    let most_bytes = most_work.min(limits::CHUNK_BYTES);
    let packing = Packing::take(&mut body)?;
    let plan_length = take_varint(&mut body)?;
    let mut description = packing.unpack(take_bytes(&mut body, plan_length)?, most_bytes)?;
    let buffer_room = header.decoded_bytes + header.records * MAX_VARINT_BYTES as u64;
    let buffers = take_buffers(&mut description, &mut body, packing, buffer_room)?;
    let plan = Plan::parse(description, buffers)?;
    let moves = packing.unpack(body, most_bytes)?;
    plan.run(&moves, header, most_work)
}

/// So many varints. The count is believed only as far as there are bytes for it.
fn take_varints(bytes: &mut Bytes, count: u64) -> Result<Vec<u64>, Fault> {
    const MOST: u64 = 1 << 22;
    if count > MOST.min(bytes.len() as u64) {
        return Err(BAD_PLAN);
    }
    (0..count).map(|_| take_varint(bytes)).collect()
}

/// The buffers are compressed in *buckets* of several.
fn take_buffers(
    plan: &mut Bytes,
    body: &mut Bytes,
    packing: Packing,
    mut room: u64,
) -> Result<Vec<Bytes>, Fault> {
    let bucket_count = take_varint(plan)?;
    let buffer_count = take_varint(plan)?;
    let mut bucket_lengths = take_varints(plan, bucket_count)?.into_iter();
    let mut next_bucket = |length| {
        let bucket = packing.unpack(take_bytes(body, length)?, room)?;
        room = room.saturating_sub(bucket.len() as u64);
        Ok::<_, Fault>(bucket)
    };
    let mut buffers = Vec::new();
    let mut bucket = Bytes::new();
    for length in take_varints(plan, buffer_count)? {
        while bucket.is_empty() && length > 0 {
            bucket = next_bucket(bucket_lengths.next().ok_or(BAD_PLAN)?)?;
        }
        buffers.push(take_bytes(&mut bucket, length)?);
    }
    for length in bucket_lengths {
        next_bucket(length)?;
    }
    Ok(buffers)
}

impl Action {
    /// Only a varint has a subtype, which is taken from the plan.
    fn parse(tag: u64, plan: &mut Bytes) -> Result<Self, Fault> {
        /// Subtypes from this one on are the value itself. Those below are one less than its length.
        const FIRST_SMALL_VARINT: u8 = 10;
        Ok(match (tag, tag % 8) {
            (0, _) => Self::Nothing,
            (1, _) => Self::OpaqueRecord,
            (2, _) => Self::StartOfMessage,
            (3, _) => Self::StartOfRecord,
            (4..8, _) | (_, 7) => return Err(BAD_PLAN),
            (_, 0) => match plan.try_get_u8().map_err(|_| CUT)? {
                subtype @ ..FIRST_SMALL_VARINT => Self::Varint { tag, length: usize::from(subtype) + 1 },
                subtype @ ..138 => Self::SmallVarint { tag, value: subtype - FIRST_SMALL_VARINT },
                _ => return Err(BAD_PLAN),
            },
            (_, 1) => Self::Fixed { tag, length: 8 },
            (_, 5) => Self::Fixed { tag, length: 4 },
            (_, 2) => Self::Delimited { tag },
            // This wire type is the format's own, and stands for 2.
            (_, 6) => Self::EndOfMessage { tag: tag - 4 },
            _ => Self::Tag { tag },
        })
    }

    fn reads_a_buffer(self) -> bool {
        matches!(self, Self::OpaqueRecord | Self::Varint { .. } | Self::Fixed { .. } | Self::Delimited { .. })
    }
}

impl Plan {
    fn parse(mut plan: Bytes, buffers: Vec<Bytes>) -> Result<Self, Fault> {
        let count = take_varint(&mut plan)?;
        let tags = take_varints(&mut plan, count)?;
        let successors = take_varints(&mut plan, count)?;
        let mut states = Vec::new();
        for (tag, successor) in tags.into_iter().zip(successors) {
            let is_free = successor >= count;
            let successor = if is_free { successor - count } else { successor };
            states.push(State {
                action: Action::parse(tag, &mut plan)?,
                buffer: 0,
                successor: position(successor, count)?,
                is_free,
            });
        }
        for state in states.iter_mut().filter(|state| state.action.reads_a_buffer()) {
            state.buffer = position(take_varint(&mut plan)?, buffers.len() as u64)?;
        }
        let first_state = position(take_varint(&mut plan)?, count)?;
        Ok(Self { states, first_state, buffers })
    }

    fn run(mut self, moves: &[u8], header: &Header, most_steps: u64) -> Result<Records, Fault> {
        let mut output = Output::new(header)?;
        let mut moves = moves.iter();
        let mut current = self.first_state;
        // A move may say that the next few states go on to their successors without one.
        let mut credit = 0;
        for _ in 0..most_steps {
            let state = self.states.get(current).ok_or(BAD_PLAN)?;
            output.perform(state, &mut self.buffers)?;
            current = state.successor;
            if state.is_free {
                continue;
            }
            if credit > 0 {
                credit -= 1;
                continue;
            }
            let Some(next_move) = moves.next() else { return output.finish() };
            current += usize::from(next_move >> 2);
            credit = next_move & 0b11;
        }
        Err("has a plan that does not end")
    }
}

fn position(number: u64, count: u64) -> Result<usize, Fault> {
    if number < count { Ok(number as usize) } else { Err(BAD_PLAN) }
}

/// The records, as they are filled from their end.
struct Output {
    bytes: Vec<u8>,
    /// All from here on has been written.
    start: usize,
    /// Of the records that are finished, from the last on.
    record_starts: Vec<u32>,
    records: u64,
    open_messages: Vec<OpenMessage>,
}

struct OpenMessage {
    end: usize,
    tag: u64,
}

impl Output {
    fn new(header: &Header) -> Result<Self, Fault> {
        let start = header.decoded_bytes as usize;
        let bytes = bytemuck::allocation::try_zeroed_vec(start).map_err(|()| "does not fit in memory")?;
        Ok(Self {
            bytes,
            start,
            record_starts: Vec::new(),
            records: header.records,
            open_messages: Vec::new(),
        })
    }

    #[inline]
    fn perform(&mut self, state: &State, buffers: &mut [Bytes]) -> Result<(), Fault> {
        /// The writer takes nothing apart that lies deeper than a tenth of this.
        const MOST_DEPTH: usize = 1000;
        match state.action {
            Action::Nothing => Ok(()),
            Action::OpaqueRecord => {
                let length = take_varint(buffers.last_mut().ok_or(BAD_PLAN)?)?;
                self.move_from(&mut buffers[state.buffer], length)?;
                self.finish_record()
            }
            Action::StartOfRecord => self.finish_record(),
            Action::StartOfMessage => {
                let OpenMessage { end, tag } = self.open_messages.pop().ok_or(BAD_PLAN)?;
                self.prepend_varint((end - self.start) as u64)?;
                self.prepend_varint(tag)
            }
            Action::EndOfMessage { .. } if self.open_messages.len() == MOST_DEPTH => Err(BAD_PLAN),
            Action::EndOfMessage { tag } => {
                self.open_messages.push(OpenMessage { end: self.start, tag });
                Ok(())
            }
            Action::Varint { tag, length } => {
                self.move_from(&mut buffers[state.buffer], length as u64)?;
                for byte in &mut self.bytes[self.start..][..length - 1] {
                    *byte |= CONTINUES;
                }
                self.prepend_varint(tag)
            }
            Action::SmallVarint { tag, value } => {
                self.room_for(1)?[0] = value;
                self.prepend_varint(tag)
            }
            Action::Fixed { tag, length } => {
                self.move_from(&mut buffers[state.buffer], length)?;
                self.prepend_varint(tag)
            }
            Action::Delimited { tag } => {
                let buffer = &mut buffers[state.buffer];
                let mut content = &buffer[..];
                let length = take_varint(&mut content)?;
                let prefix_length = (buffer.len() - content.len()) as u64;
                self.move_from(buffer, length.saturating_add(prefix_length))?;
                self.prepend_varint(tag)
            }
            Action::Tag { tag } => self.prepend_varint(tag),
        }
    }

    #[inline]
    fn room_for(&mut self, length: usize) -> Result<&mut [u8], Fault> {
        self.start = self.start.checked_sub(length).ok_or(MISCOUNTED)?;
        Ok(&mut self.bytes[self.start..][..length])
    }

    #[inline]
    fn move_from(&mut self, buffer: &mut Bytes, length: u64) -> Result<(), Fault> {
        if length > buffer.len() as u64 {
            return Err(CUT);
        }
        buffer.copy_to_slice(self.room_for(length as usize)?);
        Ok(())
    }

    #[inline]
    fn prepend_varint(&mut self, value: u64) -> Result<(), Fault> {
        encode_varint(value, &mut self.room_for(encoded_len_varint(value))?);
        Ok(())
    }

    fn finish_record(&mut self) -> Result<(), Fault> {
        if !self.open_messages.is_empty() || self.record_starts.len() as u64 == self.records {
            return Err(MISCOUNTED);
        }
        self.record_starts.push(self.start as u32);
        Ok(())
    }

    fn finish(self) -> Result<Records, Fault> {
        let first_start = self.record_starts.last().map_or(self.bytes.len(), |&start| start as usize);
        if first_start != 0
            || !self.open_messages.is_empty()
            || self.record_starts.len() as u64 != self.records
        {
            return Err(MISCOUNTED);
        }
        // Each record ends where the next starts.
        let mut ends: SmallVec<_> = self.record_starts.into_iter().rev().skip(1).collect();
        if self.records > 0 {
            ends.push(self.bytes.len() as u32);
        }
        Ok(Records { bytes: self.bytes.into(), ends })
    }
}
