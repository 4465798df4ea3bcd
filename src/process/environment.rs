//! Short-lived changes to the process's variables, which leave other threads' changes alone.
//!
//! Any change can race with another thread's `getenv`, but drivers and RenderDoc give us no other way.

use std::collections::BTreeMap;
use std::env;
use std::ffi::OsString;

use parking_lot::Mutex;

/// The variables that we have set at the moment.
static OVERRIDES: Mutex<BTreeMap<&str, Override>> = Mutex::new(BTreeMap::new());

/// A value that we have given to a variable for the time of a call.
struct Override {
    value: OsString,
    /// The value to put back afterwards, if the variable had one.
    before: Option<OsString>,
    /// How many calls of [`with_variables`] need it, since two threads may create instances at once.
    users: usize,
}

/// Returns a variable as the user or the program set it. An empty value counts as none.
pub fn users_variable(name: &str) -> Option<OsString> {
    let overrides = OVERRIDES.lock();
    env::var_os(name).filter(|value| !value.is_empty() && !overrides.contains_key(name))
}

/// Runs `work`, and then puts back the named variables, which it is known to change.
pub fn keeping_variables<T>(names: &[&str], work: impl FnOnce() -> T) -> T {
    let before = Vec::from_iter(names.iter().map(env::var_os));
    let result = work();
    let _changing = OVERRIDES.lock();
    names.iter().zip(before).for_each(|(name, value)| set(name, value));
    result
}

/// Runs `work` with these variables set.
pub fn with_variables<T>(variables: Vec<(&'static str, OsString)>, work: impl FnOnce() -> T) -> T {
    struct Restore(Vec<&'static str>);
    impl Drop for Restore {
        fn drop(&mut self) {
            self.0.iter().copied().for_each(release);
        }
    }
    let _restore =
        Restore(variables.into_iter().map(|(name, value)| acquire(name, value)).collect());
    work()
}

fn acquire(name: &'static str, value: OsString) -> &'static str {
    let mut overrides = OVERRIDES.lock();
    let entry = overrides.entry(name).or_insert_with(|| Override {
        value,
        before: env::var_os(name),
        users: 0,
    });
    entry.users += 1;
    set(name, Some(entry.value.clone()));
    name
}

fn release(name: &'static str) {
    let mut overrides = OVERRIDES.lock();
    overrides.entry(name).and_modify(|entry| entry.users -= 1);
    let unused = overrides.extract_if(name..=name, |_, entry| entry.users == 0).next();
    // A value that the program has set meanwhile is the program's to keep.
    if let Some((_, entry)) =
        unused.filter(|(_, entry)| env::var_os(name).as_ref() == Some(&entry.value))
    {
        set(name, entry.before);
    }
}

fn set(name: &str, value: Option<OsString>) {
    if env::var_os(name) == value {
        return;
    }
    // SAFETY: our own changes are made under one lock. The race with the program is the one that the
    // module's comment accepts.
    unsafe {
        match value {
            Some(value) => env::set_var(name, value),
            None => env::remove_var(name),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_variable_stays_set_until_its_last_user_is_done() {
        const NAME: &str = "VKSHUTTER_TEST_SHARED";
        with_variables(vec![(NAME, "on".into())], || {
            with_variables(vec![(NAME, "on".into())], || assert_eq!(users_variable(NAME), None));
            assert_eq!(env::var(NAME).unwrap(), "on");
        });
        assert_eq!(env::var_os(NAME), None);
    }

    #[test]
    fn what_the_program_sets_meanwhile_survives() {
        const NAMES: [&str; 3] =
            ["VKSHUTTER_TEST_OURS", "VKSHUTTER_TEST_TOOLS", "VKSHUTTER_TEST_THEIRS"];
        with_variables(vec![(NAMES[0], "ours".into())], || {
            keeping_variables(&NAMES[1..2], || {
                NAMES.iter().for_each(|name| set(name, Some("new".into())))
            });
        });
        assert_eq!(
            NAMES.map(|name| env::var(name).ok()),
            [Some("new".into()), None, Some("new".into())]
        );
    }
}
