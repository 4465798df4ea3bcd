use super::{Open, Wish};
use crate::gpu::Request;
use crate::model::Unavailable;

pub const SOURCE: &str = "cupti";

pub fn prepare(_: &Wish, _: &mut Request) -> Result<Open, Unavailable> {
    Err(Unavailable::new("this source is not built yet", "use pipeline statistics"))
}
