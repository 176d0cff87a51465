//! What tfmesh does not know about a root, and which moves that leaves unproved.

use tf_config::{Cause, Place, Remote, RemoteState, Root, Unknown, VersionFile};

use super::context::Context;
use super::group::Stop;
use super::moving::Touch;
use crate::output::redacted;
use crate::remote::Unfetched;
use crate::workspace::LockRole;

/// A part of a root that could hold any constraint.
#[derive(Clone)]
pub struct Doubt {
    /// Names the part and its place.
    pub part: String,
    pub place: Place,
    pub is_failed_fetch: bool,
    /// False if the real `init` would show nothing either.
    pub init_resolves: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Subject {
    Tool,
    Providers,
}

impl Context<'_> {
    /// Every part that could constrain the subject. A failed fetch comes last, because a move that is held for another
    /// reason did not need that module.
    pub fn doubts(&self, root: &Root, subject: Subject) -> Vec<Doubt> {
        let base = self.scope.base;
        let plain = |part, place: &Place, init_resolves| Doubt {
            part,
            place: place.clone(),
            is_failed_fetch: false,
            init_resolves,
        };
        let counts = |unknown: &&Unknown| match subject {
            _ if self.proof.is_none() && unknown.cause != Cause::Unevaluated => false,
            Subject::Tool => unknown.affects.tool_version(),
            Subject::Providers => unknown.affects.providers(),
        };
        let of_unknown = |unknown: &Unknown| match root.missing().find(|remote| remote.place == unknown.place) {
            Some(remote) if unknown.cause == Cause::NotFetched => self.doubt_about_remote(root, remote),
            _ => plain(redacted(&base.unknown(root, unknown)), &unknown.place, true),
        };
        let mut all = Vec::from_iter(root.unknowns().filter(counts).map(of_unknown));
        if self.proof.is_none() {
            return all;
        }
        // A copy on disk shows nothing about a fresh clone, if the source may have changed since.
        let on_disk = root.remotes.iter().filter(|remote| matches!(remote.state, RemoteState::OnDisk(_)));
        all.extend(on_disk.filter(|it| self.fetch_failure(it).is_some()).map(|it| self.doubt_about_remote(root, it)));
        if let Some(path) = self.scope.ignored_override(root) {
            let part = format!("{}, an override file that git ignores", base.path(path).display());
            all.push(plain(part, &Place::start_of(path), false));
        }
        all.sort_by_key(|doubt| (doubt.init_resolves, doubt.is_failed_fetch));
        all
    }

    pub(super) fn doubt_about_remote(&self, root: &Root, remote: &Remote) -> Doubt {
        let subject =
            if remote.name.is_empty() { "the unit's source".into() } else { format!("module {}", remote.name) };
        let place = self.scope.base.place_in(root, &remote.place);
        let failure = self.fetch_failure(remote);
        let problem =
            failure.map_or("only the real tool can download".into(), |cause| format!("cannot be fetched: {cause}"));
        let part = format!("{subject} ({place}), which {problem}");
        Doubt { part, place: remote.place.clone(), is_failed_fetch: failure.is_some(), init_resolves: true }
    }

    pub(super) fn fetch_failure(&self, remote: &Remote) -> Option<&String> {
        match self.proof.as_ref()?.unfetched.get(&remote.source.package)? {
            Unfetched::Failed(cause) => Some(cause),
            Unfetched::Unsupported => None,
        }
    }

    /// Why the root's pins of the tool must stay. No module is fetched for a root that is not certain, so its unknown
    /// parts count only in the roots that are.
    pub(super) fn stop_for_tool(&self, root: &Root, is_certain: bool) -> Option<(Stop, String)> {
        let base = self.scope.base;
        if let Some(VersionFile::System(place)) = &root.version_file {
            let reason = format!("{} selects the tool on PATH, whose version is not known", base.place(place));
            return Some((Stop::LeftAlone, reason));
        }
        if self.roots.has_unknown_tool(root) {
            let unit = base.path(&root.location.folder.join("terragrunt.hcl"));
            let reason = format!("the `terraform_binary` of {} is computed; name the tool with --tool", unit.display());
            return Some((Stop::LeftAlone, reason));
        }
        self.stop_for(root, self.doubts(root, Subject::Tool).first().filter(|_| is_certain)?, "the tool's version")
    }

    /// Why the root's pins of providers must stay. Without a lock file, nothing unknown holds them.
    pub(super) fn stop_for_providers(&self, root: &Root) -> Option<(Stop, String)> {
        if let Some(reason) = self.held.folders.get(&root.location.folder) {
            return Some((Stop::LeftAlone, reason.clone()));
        }
        let role = self.scope.lock_role(root);
        let lock = root.lock.as_ref().filter(|_| self.proof.is_some() && role.counts())?;
        match (&lock.file, role) {
            (Err(_), LockRole::Outside) => {
                let path = self.scope.base.path(&lock.path);
                Some((Stop::LeftAlone, format!("{} cannot be read{}", path.display(), self.scope.advice(root))))
            }
            // The locked versions satisfy the unknown parts, and those versions stay.
            (_, LockRole::Outside) => None,
            _ => self.stop_for(root, &self.doubt_about_lock_file(root)?, "the lock file"),
        }
    }

    pub fn doubt_about_lock_file(&self, root: &Root) -> Option<Doubt> {
        self.doubts(root, Subject::Providers).into_iter().next().or_else(|| {
            let lock = root.lock.as_ref()?;
            let part = self.held.lock_files.get(&lock.real_path)?.clone();
            Some(Doubt { part, place: Place::start_of(&lock.path), is_failed_fetch: false, init_resolves: true })
        })
    }

    /// None if the real `init` will prove the move.
    pub(super) fn stop_for(&self, root: &Root, doubt: &Doubt, what: &str) -> Option<(Stop, String)> {
        let stop = match doubt {
            _ if self.leaves_to_init(root, doubt) => return None,
            _ if self.proof.is_none() => Stop::LeftAlone,
            Doubt { is_failed_fetch: true, .. } => Stop::Failed,
            _ => Stop::Unproved,
        };
        Some((stop, format!("{what} also depends on {}{}", doubt.part, self.scope.advice(root))))
    }

    pub fn leaves_to_init(&self, root: &Root, doubt: &Doubt) -> bool {
        doubt.init_resolves && self.may_run_init(root)
    }

    pub fn may_run_init(&self, root: &Root) -> bool {
        self.proof.as_ref().is_some_and(|proof| proof.runs_init) && self.suits_init(root)
    }

    /// A stack's unit has no folder to run in, and the tools would replace a linked lock file with a copy.
    pub fn suits_init(&self, root: &Root) -> bool {
        self.scope.includes(root)
            && root.location.stack.is_none()
            && root.lock.as_ref().is_none_or(|lock| !self.scope.is_shared(lock))
    }

    /// Whether one of the root's moves is made only because the real `init` will run there.
    pub fn needs_init(&self, root: &Root, touch: Touch) -> bool {
        if !self.may_run_init(root) {
            return false;
        }
        let is_locked = self.scope.lock_role(root) == LockRole::Selected;
        let of_tool = self.doubts(root, Subject::Tool).into_iter();
        let of_tool = of_tool.filter(|doubt| touch.tool || (touch.modules && (is_locked || doubt.is_failed_fetch)));
        let of_lock = self.doubt_about_lock_file(root).filter(|_| is_locked && touch.reaches_providers());
        of_tool.chain(of_lock).any(|doubt| doubt.init_resolves)
    }
}
