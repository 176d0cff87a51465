//! Lock files, with the real tools' `providers lock` as the judge.

mod bad_input;
mod estate;
mod fetching;
mod full_disk;
mod generated;
mod judged;
mod keys;
mod platforms;
mod units;
mod upkeep;
