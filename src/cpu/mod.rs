//! Records what the program's threads do. Each writes to a ring of its own, and the workers read them
//! all.

mod call;
mod reader;
mod record;
mod ring;
mod ticks;

pub use call::Call;
pub use reader::Reader;
pub use record::{MAX_SCOPE_NAME_BYTES, begin_scope, end_scope, group, listen, thread, time};
pub use ticks::{TickClock, ticks};
