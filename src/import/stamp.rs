//! The first line of an imported or measured file, which tells whether anyone has edited it since.

/// How the line starts.
#[derive(Clone, Copy)]
pub struct Stamp(&'static str);

pub const IMPORTED: Stamp = Stamp("// Imported from LLVM's TableGen by mdlc. Checksum ");
pub const MEASURED: Stamp = Stamp("// Measured by mdlc. Checksum ");

/// FNV-1a, which must stay as it is for old stamps to be recognized. Line endings do not count.
fn checksum(text: &[u8]) -> u64 {
    text.iter()
        .filter(|&&byte| byte != b'\r')
        .fold(0xCBF2_9CE4_8422_2325, |hash, &byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01B3))
}

impl Stamp {
    pub fn add(self, text: &str) -> String {
        format!("{}{:016x}.\n{text}", self.0, checksum(text.as_bytes()))
    }

    pub fn is_untouched(self, file: &[u8]) -> bool {
        let (first, rest) =
            file.split_at(file.iter().position(|&byte| byte == b'\n').map_or(0, |end| end + 1));
        first.trim_ascii_end() == format!("{}{:016x}.", self.0, checksum(rest)).as_bytes()
    }
}
