//! The one derivation of a distance. Queries add its terms up; the compiler also prints, compares and
//! lowers them.

/// The tags of rules that tie in phase.
pub(crate) trait Tags {
    type Tag: Copy;

    /// Visits the tags that the writes give.
    fn each_given(&self, visit: &mut dyn FnMut(Self::Tag));

    /// The most cycles that one of the reads gains from a write with this tag.
    fn gain(&self, tag: Self::Tag) -> Option<i32>;
}

/// Each tag with its gain, which a write does not use.
impl<T: Copy + PartialEq> Tags for [(T, i32)] {
    type Tag = T;

    fn each_given(&self, visit: &mut dyn FnMut(T)) {
        self.iter().for_each(|&(tag, _)| visit(tag));
    }

    fn gain(&self, wanted: T) -> Option<i32> {
        self.iter().filter(|&&(tag, _)| tag == wanted).map(|&(_, cycles)| cycles).max()
    }
}

/// The write or the read that counts.
pub(crate) struct End<'a, T: ?Sized> {
    pub phase: i64,
    pub tags: &'a T,
}

#[derive(Clone, Copy)]
pub(crate) struct Gain<Tag> {
    pub tag: Tag,
    pub cycles: i32,
}

/// The largest gain that the read has from any of the write's tags.
pub(crate) fn bypass<T: Tags + ?Sized>(write: &T, read: &T) -> Option<Gain<T::Tag>> {
    let mut largest: Option<Gain<T::Tag>> = None;
    write.each_given(&mut |tag| {
        let Some(cycles) = read.gain(tag) else { return };
        if largest.map(|gain| gain.cycles) < Some(cycles) {
            largest = Some(Gain { tag, cycles });
        }
    });
    largest
}

#[derive(Clone, Copy)]
pub(crate) struct Terms<Tag> {
    /// D.
    pub write: i64,
    /// U.
    pub read: i64,
    /// F, between the two units.
    pub forward: i64,
    /// B.
    pub bypass: Option<Gain<Tag>>,
}

impl<Tag: Copy> Terms<Tag> {
    pub fn bypass_cycles(self) -> i64 {
        self.bypass.map_or(0, |gain| gain.cycles.into())
    }

    /// `D - U + 1 - F - B`. The distance from the write to the read is this, or 0 if it is negative.
    pub fn sum(self) -> i64 {
        self.write - self.read + 1 - self.forward - self.bypass_cycles()
    }

    /// The other way round: how long the writer must wait if the read is to see the old value.
    pub fn reversed(self) -> i64 {
        1 - self.sum()
    }
}

/// What a distance takes from the CPU.
#[derive(Clone, Copy)]
pub(crate) struct Pipeline {
    pub first_execute: i64,
    pub itineraries: bool,
}

impl Pipeline {
    /// The terms of a result that has no reader.
    pub fn unread<Tag>(self, write: i64) -> Terms<Tag> {
        Terms { write, read: self.first_execute, forward: 0, bypass: None }
    }

    /// The latency of a write in `phase`. It is negative for one well before the first execute phase.
    pub fn latency(self, phase: i64) -> i64 {
        self.unread::<()>(phase).sum()
    }

    /// The terms from a write to a read; `read` is `None` if no rule mentions the operand.
    /// Gives `None` where the rules of itineraries put the writer's default latency in their place.
    pub fn derive<T: Tags + ?Sized>(
        self,
        write: End<T>,
        read: Option<End<T>>,
        forward: i64,
    ) -> Option<Terms<T::Tag>> {
        let Some(read) = read else {
            return (!self.itineraries).then(|| Terms { forward, ..self.unread(write.phase) });
        };
        if self.itineraries && read.phase > write.phase + 1 {
            return None;
        }
        Some(Terms { write: write.phase, read: read.phase, forward, bypass: bypass(write.tags, read.tags) })
    }

    /// The latency of a result that has no terms: that of its kind of instruction, or with itineraries
    /// the end of the last stage if that is later.
    pub fn default_latency(self, of_kind: i64, stages_end: i64) -> i64 {
        if self.itineraries { of_kind.max(stages_end) } else { of_kind }
    }
}
