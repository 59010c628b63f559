//! What every type of row can say of its fields.

pub(crate) trait Row: Copy {
    const NAME: &'static str;
    const FIELDS: &'static [&'static str];
    fn read(words: &[u32]) -> Self;
    fn write(self, word: impl FnMut(usize));
}
