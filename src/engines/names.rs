//! Takes out of labels and objects' names what an engine has added to them.

use crate::vk::ObjectType;

/// Text that an engine appends to every label, and that changes when unrelated work does: an opening, a number and a
/// closing parenthesis, and then perhaps some words in parentheses, joined by `+`.
#[derive(Debug)]
pub struct LabelSuffix {
    pub(super) opening: &'static str,
    pub(super) words: &'static [&'static str],
}

/// How an engine names objects: it appends an opening, a number that differs between runs, and a closing parenthesis.
#[derive(Debug)]
pub struct ObjectNames {
    pub(super) opening: &'static str,
    pub(super) own: OwnNames,
}

/// The names that are wholly the engine's.
#[derive(Debug)]
pub(super) enum OwnNames {
    /// This stands before the number where the program has given no name.
    Only(&'static str),
    /// A module's name is the engine's too, and is absent from a pipeline that comes out of its cache.
    NumberedAndModules,
}

impl LabelSuffix {
    /// Returns a label without the suffix, if it has one.
    pub fn strip<'a>(&self, label: &'a str) -> &'a str {
        strip_number(self.strip_words(label).unwrap_or(label), self.opening).unwrap_or(label)
    }

    /// Returns whether a label ends in the whole suffix, with its words.
    pub(super) fn ends(&self, label: &str) -> bool {
        self.strip_words(label).and_then(|rest| strip_number(rest, self.opening)).is_some()
    }

    fn strip_words<'a>(&self, label: &'a str) -> Option<&'a str> {
        let (rest, words) = label.strip_suffix(')')?.rsplit_once(" (")?;
        words.split('+').all(|word| self.words.contains(&word)).then_some(rest)
    }
}

impl ObjectNames {
    /// Returns the program's part of an object's name, or `None` if the name is the engine's own.
    pub(crate) fn programs<'a>(&self, kind: ObjectType, name: &'a str) -> Option<&'a str> {
        match (&self.own, strip_number(name, self.opening)) {
            (OwnNames::Only(own), Some(rest)) => Some(rest).filter(|rest| rest != own),
            (OwnNames::NumberedAndModules, Some(_)) => None,
            (OwnNames::NumberedAndModules, None) if kind == ObjectType::SHADER_MODULE => None,
            (_, None) => Some(name),
        }
    }
}

fn strip_number<'a>(name: &'a str, opening: &str) -> Option<&'a str> {
    let (rest, number) = name.strip_suffix(')')?.rsplit_once(opening)?;
    number.parse::<i64>().is_ok().then_some(rest)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::engines::Engine;

    #[test]
    fn the_translators_counters_and_own_names_are_left_out() {
        let of = |engine, kind, name| {
            Engine::named([engine]).unwrap().object_names.as_ref().unwrap().programs(kind, name)
        };
        assert_eq!(of("DXVK", ObjectType::IMAGE, "Shadows (2) (4711)"), Some("Shadows (2)"));
        assert_eq!(of("DXVK", ObjectType::IMAGE, "Image (4711)"), None);
        assert_eq!(of("vkd3d", ObjectType::IMAGE_VIEW, "ImageView (cookie 4711)"), None);
        assert_eq!(of("vkd3d", ObjectType::SHADER_MODULE, "00c0ffee00c0ffee"), None);
        assert_eq!(of("vkd3d", ObjectType::IMAGE, "Shadows (2)"), Some("Shadows (2)"));
    }

    #[test]
    fn godots_suffix_is_its_level_and_its_kinds_of_work() {
        let suffix =
            Engine::of_label("Glow (L9) (Copy+Draw)").unwrap().label_suffix.as_ref().unwrap();
        for label in ["Glow (L9) (Compute)", "Glow (L-1)", "Glow"] {
            assert_eq!(suffix.strip(label), "Glow");
        }
        for label in ["Glow (Draw)", "Glow (Low)", "Glow (L9) (half)"] {
            assert_eq!(suffix.strip(label), label);
        }
        assert!(Engine::of_label("Flush (L2)").is_none());
    }
}
