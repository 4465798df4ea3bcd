//! Interleaves measurements.

use std::time::Duration;

/// Gives each of `count` turns once in every round, and returns the median of each turn's results.
pub fn interleave(
    rounds: usize,
    count: usize,
    mut take_turn: impl FnMut(usize) -> Option<f64>,
) -> Vec<f64> {
    let mut results = vec![Vec::new(); count];
    for round in 0..rounds {
        // Nobody always follows the same neighbour.
        for turn in (0..count).map(|turn| if round % 2 == 0 { turn } else { count - 1 - turn }) {
            results[turn].extend(take_turn(turn));
            // Lets a worker finish, so that it doesn't run in another's turn.
            std::thread::sleep(Duration::from_millis(6));
        }
    }
    results.into_iter().map(median).collect()
}

pub fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values.get(values.len() / 2).copied().unwrap_or(f64::NAN)
}
