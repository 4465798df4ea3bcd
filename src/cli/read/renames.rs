//! The user's own rules for names, from `--rename`.

use clap::{Arg, ArgAction, ArgMatches, arg};
use regex::Regex;

const ARROW: &str = "=>";

/// The rules, in the order in which they apply.
#[derive(Default)]
pub struct Renames(Vec<(Regex, String)>);

impl Renames {
    pub fn argument() -> Arg {
        arg!(--rename <RULE> "Rewrite names before they are added up, as in 'tile \\d+=>tile'; may be repeated")
            .value_name("REGEX=>TEXT")
            .value_parser(parse)
            .allow_hyphen_values(true)
            .action(ArgAction::Append)
    }

    pub fn of(arguments: &ArgMatches) -> Self {
        Self(arguments.get_many("rename").into_iter().flatten().cloned().collect())
    }

    /// Returns the new name, if a rule changes it and leaves something of it.
    pub fn apply(&self, name: &str) -> Option<String> {
        let mut renamed = None::<String>;
        for (pattern, text) in &self.0 {
            let current = renamed.as_deref().unwrap_or(name);
            if pattern.is_match(current) {
                renamed = Some(pattern.replace_all(current, text).into());
            }
        }
        renamed.map(|it| it.trim().to_owned()).filter(|it| !it.is_empty())
    }
}

fn parse(rule: &str) -> Result<(Regex, String), String> {
    let (pattern, text) = rule
        .rsplit_once(ARROW)
        .ok_or("expected REGEX=>TEXT, in quotes so that the shell leaves the > alone")?;
    // A space on only one side of the arrow belongs to the pattern or the text.
    let is_spaced = pattern.ends_with(' ') && (text.starts_with(' ') || text.is_empty());
    let (pattern, text) =
        if is_spaced { (pattern.trim_end(), text.trim_start()) } else { (pattern, text) };
    if pattern.is_empty() {
        return Err("the pattern before => is empty".into());
    }
    // The library's message has a drawing of several lines, and ends in the cause.
    let cause = |error: regex::Error| {
        format!(
            "the pattern is no regular expression: {}",
            error.to_string().rsplit("error: ").next().unwrap_or_default()
        )
    };
    Ok((Regex::new(pattern).map_err(cause)?, text.into()))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn renamed(rules: &[&str], name: &str) -> Option<String> {
        Renames(rules.iter().map(|rule| parse(rule).unwrap()).collect()).apply(name)
    }

    #[test]
    fn rules_apply_in_turn_and_take_spaces_around_the_arrow() {
        assert_eq!(renamed(&[r"tile \d+ => tile", "(t)ile=>${1}ap"], "tile 12").unwrap(), "tap");
        assert_eq!(renamed(&[r" \[.*\]=>"], "sky [0x7f]").unwrap(), "sky");
        assert_eq!((renamed(&["a=>b"], "sky"), renamed(&[".*=>"], "sky")), (None, None));
    }

    #[test]
    fn a_bad_rule_is_refused_with_its_cause() {
        for (rule, cause) in
            [("tile", "expected REGEX"), ("=>x", "is empty"), ("(a=>b", ": unclosed group")]
        {
            assert!(parse(rule).unwrap_err().contains(cause), "{rule}");
        }
    }
}
