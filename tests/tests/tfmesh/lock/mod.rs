//! Lock files, with the real tools' `providers lock` as the judge.

mod bad_input;
mod estate;
mod judged;
mod units;
mod upkeep;
