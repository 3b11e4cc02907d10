//! Joins neighbours in a safe order into steps, each of which is safe with any subset of its devices done.
//!
//! Devices that affect only themselves are covered by one graph in which each acts as either version. The subsets of the
//! others are judged one by one, so a step has few of those.

use itertools::Itertools;

use super::search::Search;
use super::versions::Mix;
use crate::limit::Stopped;
use crate::topology::DeviceId;

/// Returns the steps, and whether a limit kept some devices from being tried together.
pub(super) fn join<B>(order: &[DeviceId], search: &mut Search<B>) -> (Vec<Vec<DeviceId>>, bool) {
    let (mut steps, mut done, mut is_cut_short) = (Vec::new(), 0, false);
    while done < order.len() {
        let (before, rest) = order.split_at(done);
        let before: Mix = before.iter().copied().collect();
        let mut fits = |size: usize| {
            let answer = if is_cut_short { Ok(false) } else { is_safe_together(&before, &rest[..size], search) };
            is_cut_short |= answer.is_err();
            answer.unwrap_or(false)
        };
        // A part of a safe step is safe, so the size can be found by doubling and halving.
        let (mut size, mut stride) = (1, 1);
        while stride > 0 && size < rest.len() {
            let tried = rest.len().min(size + stride);
            (size, stride) = if fits(tried) { (tried, stride * 2) } else { (size, (tried - size) / 2) };
        }
        steps.push(rest[..size].to_vec());
        done += size;
    }
    (steps, is_cut_short)
}

/// The most devices whose subsets are judged one by one. A mix of a large network takes long.
fn most_enumerated(devices: usize) -> usize {
    match devices {
        0..=20 => 6,
        21..=60 => 4,
        _ => 2,
    }
}

fn is_safe_together<B>(before: &Mix, step: &[DeviceId], search: &mut Search<B>) -> Result<bool, Stopped> {
    let (versions, step) = (search.judge.versions, step.iter().copied().collect::<Mix>());
    let (far_reaching, others) = (&step & &versions.far_reaching, &step - &versions.far_reaching);
    let most = most_enumerated(versions.device_count());
    if far_reaching.len() > most || search.has_ban_between(before, &(before | &step)) {
        return Ok(false);
    }
    // The caller's rules are about one network at a time.
    if others.len() > 1
        && search.judge.rules.is_none()
        && all_subsets(before, &far_reaching, |mix| search.judge.is_safe_either_way(mix, &others))?
    {
        return Ok(true);
    }
    Ok(step.len() <= most && all_subsets(before, &step, |mix| search.is_safe(mix))?)
}

fn all_subsets(
    before: &Mix,
    devices: &Mix,
    mut is_safe: impl FnMut(&Mix) -> Result<bool, Stopped>,
) -> Result<bool, Stopped> {
    let answers = devices.iter().powerset().map(|subset| is_safe(&before.iter().chain(subset).copied().collect()));
    answers.process_results(|mut answers| answers.all(|is_safe| is_safe))
}
