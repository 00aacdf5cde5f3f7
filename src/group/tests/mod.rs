//! Stories of groups, played on the state machine with a clock that the test moves.

mod classic;
mod random;
mod roster;
mod scenario;
