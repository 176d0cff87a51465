//! Where a Mach-O file keeps its signature, and what signing changes.

use std::io::{Read, Seek, SeekFrom};
use std::ops::Range;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use fs_err::File;
use object::LittleEndian;
use object::macho::{LC_CODE_SIGNATURE, LinkeditDataCommand, MachHeader64};
use object::read::macho::{MachHeader, Segment};
use signed_sums::Digest;

/// How much to read at each end of the code. The load commands at the start and the padding before the signature are
/// each a few kilobytes.
const EDGE: u64 = 64 << 10;
/// A signature holds 32 bytes for each 4 KiB of code, and a few certificates.
const MAX_SIGNATURE: u64 = 8 << 20;

pub struct Layout {
    file: File,
    size: u64,
    /// Where the code ends and the signature starts; the file's size if there is none.
    pub code_end: u64,
    /// The start of the file as it would be with no signature, and with `__LINKEDIT`'s sizes blanked.
    neutral_start: Vec<u8>,
}

impl Layout {
    pub fn read(path: &Path) -> Result<Self> {
        let size = fs_err::metadata(path)?.len();
        let mut layout = Self { file: File::open(path)?, size, code_end: size, neutral_start: Vec::new() };
        let start = layout.bytes(0..size.min(EDGE))?;
        let header =
            MachHeader64::<LittleEndian>::parse(&*start, 0).context("the binary is not a 64-bit Mach-O file")?;
        let header_size = size_of_val(header);

        let (mut kept, mut count) = (Vec::new(), 0_u32);
        let mut commands = header.load_commands(LittleEndian, &*start, 0)?;
        while let Some(command) = commands.next()? {
            if command.cmd() == LC_CODE_SIGNATURE {
                let place: &LinkeditDataCommand<LittleEndian> = command.data()?;
                layout.code_end = place.dataoff.get(LittleEndian).into();
                let end = layout.code_end + u64::from(place.datasize.get(LittleEndian));
                ensure!(
                    end == size,
                    "the code signature does not end where the file ends, so bytes were added or cut after signing"
                );
                continue;
            }
            let mut bytes = command.raw_data().to_vec();
            if command.segment_64()?.is_some_and(|(segment, _)| segment.name() == b"__LINKEDIT") {
                bytes[32..40].fill(0); // vmsize
                bytes[48..56].fill(0); // filesize
            }
            kept.extend(bytes);
            count += 1;
        }

        let mut neutral = start.clone();
        neutral[16..20].copy_from_slice(&count.to_le_bytes());
        neutral[20..24].copy_from_slice(&u32::try_from(kept.len())?.to_le_bytes());
        neutral[header_size..][..header.sizeofcmds(LittleEndian) as usize].fill(0);
        neutral[header_size..][..kept.len()].copy_from_slice(&kept);
        layout.neutral_start = neutral;
        Ok(layout)
    }

    pub fn bytes(&self, range: Range<u64>) -> Result<Vec<u8>> {
        let mut bytes = vec![0; usize::try_from(range.end - range.start)?];
        let mut file = &self.file;
        let read = file.seek(SeekFrom::Start(range.start)).and_then(|_| file.read_exact(&mut bytes));
        read.with_context(|| format!("cannot read {}", self.file.path().display()))?;
        Ok(bytes)
    }

    pub fn signature(&self) -> Result<Vec<u8>> {
        ensure!(
            self.size - self.code_end <= MAX_SIGNATURE,
            "the code signature is over the limit of {} MiB",
            MAX_SIGNATURE >> 20
        );
        self.bytes(self.code_end..self.size)
    }

    /// Leaves out the signature, its load command, the zeros that align it and the two sizes that count it.
    pub fn digest_without_signature(&self) -> Result<Digest> {
        let tail = self.bytes(self.code_end.saturating_sub(EDGE)..self.code_end)?;
        let end = self.code_end - tail.iter().rev().take_while(|byte| **byte == 0).count() as u64;
        let mut rest = File::open(self.file.path())?;
        rest.seek_relative(self.neutral_start.len() as i64)?;
        Ok(Digest::of_reader(self.neutral_start.as_slice().chain(rest).take(end))?)
    }
}
