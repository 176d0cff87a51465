//! Lock files, with the real tools' `providers lock` as the judge.

mod bad_input;
mod estate;
mod full_disk;
mod judged;
mod keys;
mod platforms;
mod units;
mod upkeep;
