//! Lock files, with the real tools' `providers lock` as the judge.

mod bad_input;
mod defaults;
pub mod estate;
mod fetching;
mod full_disk;
mod generated;
mod judged;
mod keys;
mod module_moves;
mod platforms;
mod short_plans;
mod units;
mod unproved;
mod upgrade;
mod upkeep;
