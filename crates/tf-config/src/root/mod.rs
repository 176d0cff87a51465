//! The root model. A root is a Terragrunt unit, a folder with a lock file, or a module that nothing calls.

mod assembly;
mod evidence;
mod graph;
mod loader;
mod model;
mod remotes;
mod site;
mod stacks;
mod survey;
mod wanted;

pub use self::evidence::{Evidence, Sign};
pub use self::loader::{Fetched, Inputs, Loader, Move, Supplies};
pub use self::model::{Location, Lock, Remote, RemoteState, Root};
pub use self::survey::{Survey, uncalled_modules};
pub use self::wanted::Wanted;
