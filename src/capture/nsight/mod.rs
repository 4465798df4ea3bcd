pub fn prepare(_: &crate::config::Settings) -> Box<dyn crate::capture::Vendor> {
    Box::new(crate::model::Unavailable::new(
        "this build has no back end for it",
        "use another tool",
    ))
}
