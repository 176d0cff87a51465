//! Warns about commands whose output is meant for a file or a program. With any engine, Terragrunt's logger changes
//! that output.

use super::job::Job;

/// `output -json` gets no warning, because Terragrunt itself runs that for each dependency.
pub fn warning(job: &Job) -> Option<String> {
    let command = match job.subcommand() {
        "state" if job.words().nth(1) == Some("pull") => "state pull",
        "show" if job.has_flag("json") => "show -json",
        "output" if job.has_flag("raw") => "output -raw",
        _ => return None,
    };
    Some(format!(
        "through an engine, Terragrunt puts log prefixes on the output of `{command}`, or drops that output if its log \
         is disabled, and still exits 0. To save or pipe the output, run the command with --no-engine"
    ))
}
