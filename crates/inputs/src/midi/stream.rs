//! MIDI's bytes, as they come down a cable, into whole messages.

/// Knows running status, and real-time bytes inside other messages. System exclusive is skipped.
#[derive(Default)]
pub struct MidiStream {
    /// The status byte in force, and the data that has followed it.
    partial: Vec<u8>,
}

fn length(status: u8) -> usize {
    match status {
        0xc0..=0xdf | 0xf1 | 0xf3 => 2,
        0x80..=0xef | 0xf2 => 3,
        _ => 1,
    }
}

impl MidiStream {
    /// The message that this byte completes.
    pub fn push(&mut self, byte: u8) -> Option<Vec<u8>> {
        match byte {
            0xf8.. => return Some(vec![byte]),
            0xf0 | 0xf4 | 0xf5 | 0xf7 => self.partial.clear(),
            0x80.. => self.partial = vec![byte],
            _ if self.partial.is_empty() => {}
            _ => self.partial.push(byte),
        }
        let status = *self.partial.first()?;
        (self.partial.len() == length(status)).then(|| {
            let running = if status < 0xf0 { vec![status] } else { Vec::new() };
            std::mem::replace(&mut self.partial, running)
        })
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn parse(bytes: &[u8]) -> Vec<Vec<u8>> {
        let mut stream = MidiStream::default();
        bytes.iter().filter_map(|&byte| stream.push(byte)).collect()
    }

    #[test]
    fn reads_what_a_cable_carries() {
        let bytes = [9, 0x90, 60, 0xf8, 100, 62, 0, 0xf0, 1, 2, 3, 0xf7, 4, 0xc1, 5, 6, 0xf3, 1, 2];
        let expected: [&[u8]; 6] =
            [&[0xf8], &[0x90, 60, 100], &[0x90, 62, 0], &[0xc1, 5], &[0xc1, 6], &[0xf3, 1]];
        assert_eq!(parse(&bytes), expected);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn any_bytes_give_whole_messages_that_read_back(bytes in prop::collection::vec(any::<u8>(), 0..200)) {
            let messages = parse(&bytes);
            for message in &messages {
                prop_assert!(message[0] >= 0x80 && message[1..].iter().all(|&byte| byte < 0x80));
                prop_assert_eq!(message.len(), length(message[0]));
            }
            prop_assert_eq!(parse(&messages.concat()), messages);
        }
    }
}
