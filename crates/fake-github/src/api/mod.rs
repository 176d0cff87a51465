//! GitHub's answers when nothing goes wrong on its side.

mod assets;
mod context;
mod dispatch;
mod graphql;
mod releases;
mod reply;
mod source;
mod tags;
mod view;

pub use self::assets::Storing;
use self::context::{Answer, Api};
pub use self::dispatch::handle;
pub use self::reply::Reply;
