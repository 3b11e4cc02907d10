//! The exit status of a command.

use samefate_analysis::verdict::Verdict;

pub const SUCCESS: u8 = 0;
pub const DIFFERENT: u8 = 1;
pub const BAD_INPUT: u8 = 2;
pub const INCONCLUSIVE: u8 = 3;

pub fn of(verdict: Option<Verdict>) -> u8 {
    match verdict {
        None | Some(Verdict::Equivalent | Verdict::Holds) => SUCCESS,
        Some(Verdict::Different | Verdict::Fails) => DIFFERENT,
        Some(_) => INCONCLUSIVE,
    }
}
