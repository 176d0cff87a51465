//! The one list of checks of a release on GitHub. `verify`, `release` and `publish` all go through it.

use anyhow::Result;

use super::remote::Remote;
use super::rules;
use crate::cli::Flags;
use crate::github::{Published, Release};
use crate::output::actions;
use crate::plan::{CommitSha, Plan};
use crate::signing::Trust;
use crate::system::Faults;
use crate::verify::{self, Evidence, Forecast, Place, Report};

pub struct Review {
    pub report: Report,
    pub evidence: Evidence,
    /// The faults that `publish` mends. They are not in the report yet.
    mendable: Vec<String>,
    /// Why `publish` would refuse even if the report has no fault. Each one can follow "because".
    pub refusals: Vec<String>,
    /// None if the release is already published.
    place: Option<Place>,
}

impl Review {
    /// Downloads the assets and checks them. If `commit` is an error, that is one of the report's faults.
    pub async fn of(
        remote: &Remote,
        plan: &Plan,
        trust: &Trust,
        release: &Release,
        commit: Result<CommitSha>,
        flags: &Flags,
    ) -> Result<Self> {
        let (github, tag, target) = (&remote.github, &plan.tag, commit.as_ref().ok().cloned());
        let judged = async {
            match target.as_ref().filter(|_| release.draft) {
                Some(target) => rules::judge(remote, target).await,
                None => Ok((Published::read(github, tag).await?, Faults::default())),
            }
        };
        let (evidence, (published, broken)) =
            tokio::try_join!(Evidence::download(plan, github, release, commit), judged)?;

        let mut report = verify::assets(plan, trust, &evidence);
        report.faults.extend(broken.into_list());
        report.faults.extend(verify::unsigned_platforms(plan, &report.strays, false));
        report.previous = published.previous(tag);
        if let Some((previous, target)) = report.previous.as_ref().zip(target) {
            report.compare_url = Some(format!("{}/compare/{}...{target}", release.home_url()?, previous.in_url()));
        }
        report.not_checked.extend(
            (!published.is_complete).then(|| {
                "the oldest releases, because GitHub's list of releases could not be read to its end".to_owned()
            }),
        );

        let standing = verify::standing(plan, release, &published);
        report.faults.extend(standing.faults);
        let page = remote.page(plan, trust, &report);
        let mut mendable = standing.mendable;
        let mut refusals = file_refusals(plan, &evidence, &report, &flags.allow_extra);
        if release.draft {
            refusals.extend(Place::check(tag, &published).err().map(|error| error.to_string()));
            refusals.extend(report.is_ok().then(|| page.notes(release).err()).flatten().map(|error| error.to_string()));
        } else if release.withdrawal().is_none() {
            let command = publish_command(plan, report.digest.as_deref().unwrap_or_default(), flags);
            mendable.extend(page.check_notes(release).err().map(|error| {
                format!(
                    "{error}. Either the notes or the files have changed since publishing. If the files are right, \
                     `{command}` writes the section again"
                )
            }));
        }
        let place = release.draft.then(|| Place::of(tag, &published));
        Ok(Self { report, evidence, mendable, refusals, place })
    }

    /// The report for someone who has yet to run `publish`, if the release is a draft, or has published without it.
    pub fn into_report(self, plan: &Plan, flags: &Flags) -> (Report, Evidence) {
        let Self { mut report, evidence, mendable, mut refusals, place } = self;
        if !report.is_ok() {
            refusals.insert(0, "it fails verification".into());
        }
        let command = report.digest.as_deref().map(|digest| publish_command(plan, digest, flags));
        report.forecast = place.map(|place| Forecast::new(place, refusals, command));
        report.faults.extend(mendable);
        (report, evidence)
    }
}

fn file_refusals(plan: &Plan, evidence: &Evidence, report: &Report, allowed: &[String]) -> Vec<String> {
    let mut refusals = Vec::new();
    let strays = Vec::from_iter(report.strays.iter().filter(|name| !allowed.contains(name)));
    if let Some(stray) = strays.first() {
        let delete = plan.gh(format_args!("release delete-asset {} {stray:?}", plan.tag));
        refusals.push(format!(
            "it has files that the signature does not cover: {strays:?}. Delete each file, for example with \
             `{delete}`. To keep a file of your own, pass `--allow-extra {stray:?}`"
        ));
    }
    let unfinished = evidence.assets.iter().filter(|asset| !asset.is_whole() && allowed.contains(&asset.name));
    refusals.extend(
        unfinished.map(|asset| format!("the upload of {:?} never finished. Upload that file again", asset.name)),
    );
    let missing = plan.omitted.iter().find(|artifact| !evidence.names.contains(&artifact.zip_name));
    refusals.extend(missing.map(|artifact| format!("it needs every platform, but has no {}", artifact.zip_name)));
    refusals
}

/// Repeats each flag that decides what `publish` accepts.
fn publish_command(plan: &Plan, digest: &str, flags: &Flags) -> String {
    let mut command = format!("cargo xtask publish {} --expect {digest}", plan.tag);
    // A runner's files are not on the machine where the command will be run.
    let paths = [("--cert", &flags.trust.cert), ("--terragrunt", &flags.trust.terragrunt)];
    let paths = paths.into_iter().filter(|_| !actions::is_in_a_workflow());
    let values = (plan.reachable_from.iter().map(|tip| ("--reachable-from", tip.clone())))
        .chain(flags.allow_extra.iter().map(|name| ("--allow-extra", name.clone())))
        .chain(paths.filter_map(|(flag, path)| Some((flag, path.as_ref()?.display().to_string()))));
    for (flag, value) in values {
        // Only a NUL cannot be quoted, and an argument holds none.
        command += &format!(" {flag} {}", shlex::try_quote(&value).unwrap_or_default());
    }
    command + if plan.skip_notarize { " --skip-notarize" } else { "" } + &format!(" --repo {}", plan.repository)
}
