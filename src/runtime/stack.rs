//! A vector that needs no allocator. Generated Rust backs it with arrays sized for its description.

pub(crate) trait Room<T>: AsRef<[T]> + AsMut<[T]> + Clone {
    /// Room for at least `count` items, if there can be.
    fn with(count: usize) -> Self;

    fn grow(&mut self) {}
}

impl<T: Copy + Default, const N: usize> Room<T> for [T; N] {
    #[inline]
    fn with(_count: usize) -> Self {
        [T::default(); N]
    }
}

/// Room for `M * N` items.
#[derive(Clone)]
#[allow(dead_code)] // The compiler's own room grows.
pub(crate) struct Fixed<T, const M: usize, const N: usize>([[T; M]; N]);

impl<T, const M: usize, const N: usize> AsRef<[T]> for Fixed<T, M, N> {
    #[inline]
    fn as_ref(&self) -> &[T] {
        self.0.as_flattened()
    }
}

impl<T, const M: usize, const N: usize> AsMut<[T]> for Fixed<T, M, N> {
    #[inline]
    fn as_mut(&mut self) -> &mut [T] {
        self.0.as_flattened_mut()
    }
}

impl<T: Copy + Default, const M: usize, const N: usize> Room<T> for Fixed<T, M, N> {
    #[inline]
    fn with(_count: usize) -> Self {
        Fixed([[T::default(); M]; N])
    }
}

#[derive(Clone)]
pub(crate) struct Stack<T, R> {
    room: R,
    length: usize,
    item_type: core::marker::PhantomData<T>,
}

impl<T, R: Room<T>> Stack<T, R> {
    #[inline]
    pub fn new() -> Self {
        Stack { room: R::with(0), length: 0, item_type: core::marker::PhantomData }
    }

    /// `None` if it is full.
    #[inline]
    pub fn push(&mut self, item: T) -> Option<()> {
        if self.length == self.room.as_ref().len() {
            self.room.grow();
        }
        *self.room.as_mut().get_mut(self.length)? = item;
        self.length += 1;
        Some(())
    }

    pub fn remove(&mut self, range: core::ops::Range<usize>) {
        self[range.start..].rotate_left(range.len());
        self.length -= range.len();
    }

    #[inline]
    pub fn truncate(&mut self, length: usize) {
        self.length = self.length.min(length);
    }
}

impl<T, R: Room<T>> core::ops::Deref for Stack<T, R> {
    type Target = [T];

    #[inline]
    fn deref(&self) -> &[T] {
        &self.room.as_ref()[..self.length]
    }
}

impl<T, R: Room<T>> core::ops::DerefMut for Stack<T, R> {
    #[inline]
    fn deref_mut(&mut self) -> &mut [T] {
        &mut self.room.as_mut()[..self.length]
    }
}
