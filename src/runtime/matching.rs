//! Bipartite matching, by Kuhn's algorithm.

/// Claimants, each of which needs a seat of its own.
pub(crate) trait Matching {
    type Seat: Copy;

    /// Offers each seat that the claimant could have, until one is accepted.
    fn any_seat(&mut self, claimant: usize, accepts: impl FnMut(&mut Self, Self::Seat) -> bool) -> bool;
    fn holder(&self, seat: Self::Seat) -> Option<usize>;
    fn assign(&mut self, claimant: usize, seat: Self::Seat);
    /// Notes that the current search has asked the claimant to move. False if it had already.
    fn ask(&mut self, claimant: usize) -> bool;

    /// Gives the claimant a free seat, or else one whose holder can move. On failure nobody has moved.
    fn augment(&mut self, claimant: usize) -> bool {
        let take = |this: &mut Self, seat, may_displace: bool| {
            let is_available = match this.holder(seat) {
                Some(holder) => may_displace && this.augment(holder),
                None => true,
            };
            if is_available {
                this.assign(claimant, seat);
            }
            is_available
        };
        self.ask(claimant)
            && (self.any_seat(claimant, |this, seat| take(this, seat, false))
                || self.any_seat(claimant, |this, seat| take(this, seat, true)))
    }
}
