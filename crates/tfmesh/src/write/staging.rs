//! Replaces several files so that either all of them change or none does.

use std::collections::BTreeMap;
use std::fs::{self, Permissions};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail, ensure};
use signed_sums::Digest;
use tempfile::{Builder, TempPath};
use tf_config::File;

use super::interrupt::{self, Deferral};
use super::writer_lock::WriterLock;
use crate::workspace::leftovers::{PREFIX, RANDOM_LETTERS, SUFFIX};

/// New contents that wait in temporary files. Dropping this without `commit` leaves every file as it was.
pub struct Staging {
    // The fields are dropped in this order, so a signal ends the process only after every temporary file is gone.
    /// By the real path of the file to replace.
    files: BTreeMap<PathBuf, Staged>,
    /// In the order of their replacement. One file may be here twice.
    replaced: Vec<Replaced>,
    /// The lent files that could not be put back.
    stuck: Vec<PathBuf>,
    lock: WriterLock,
    signals: Deferral,
}

struct Staged {
    new: Version,
    /// Restored if a later file cannot be replaced.
    old: Version,
    permissions: Permissions,
}

/// A file's contents, in a temporary file beside it.
struct Version {
    file: TempPath,
    digest: Digest,
}

impl Staging {
    /// `folder` is the one that the run works in. This removes the `leftovers` of a killed run.
    pub fn new(folder: &Path, leftovers: &[PathBuf]) -> Result<Self> {
        let signals = Deferral::start()?;
        let mut staging = Self {
            files: BTreeMap::new(),
            replaced: Vec::new(),
            stuck: Vec::new(),
            lock: WriterLock::new(folder),
            signals,
        };
        for path in leftovers.iter().filter_map(|path| path.canonicalize().ok()) {
            // If the lock is taken, the file is not left over: another run is using it.
            if staging.lock.cover(&path).is_ok() {
                staging.lock.remove_leftover(&path);
            }
        }
        Ok(staging)
    }

    /// `old` is what the run read from `path`, and computed `new` from. A link stays a link.
    pub fn add(&mut self, path: &Path, old: &[u8], new: &[u8]) -> Result<()> {
        let mut add = || {
            self.signals.check()?;
            let real = path.canonicalize()?;
            if let Some(staged) = self.files.get(&real) {
                ensure!(
                    staged.new.digest == Digest::of(new),
                    "several links lead to this file, and they need different contents; replace a link with a copy"
                );
                return Ok(());
            }
            self.lock.cover(&real)?;
            let staged = Staged::new(&real, old, new)?;
            self.files.insert(real, staged);
            Ok(())
        };
        add().with_context(|| format!("cannot change {}, so no file was changed", path.display()))
    }

    /// Replaces the files that were added so far, in a way that can still be undone.
    pub fn put_in_place(&mut self) -> Result<()> {
        for (path, Staged { new, old, permissions }) in std::mem::take(&mut self.files) {
            let written = new.digest;
            if let Err(cause) = self.signals.check().and_then(|()| replace(&path, old.digest, &permissions, new.file)) {
                bail!("cannot change {} ({cause:#}), so {}", path.display(), self.undo());
            }
            self.replaced.push(Replaced { path, written, permissions, backup: old.file });
        }
        Ok(())
    }

    pub fn commit(mut self) -> Result<()> {
        self.put_in_place()?;
        if !std::mem::take(&mut self.replaced).is_empty() {
            self.signals.set_outcome("every change was written".into());
        }
        Ok(())
    }

    /// Returns the outcome in words.
    pub fn undo(&mut self) -> String {
        let outcome = undo(std::mem::take(&mut self.replaced), &self.stuck);
        self.signals.set_outcome(outcome.clone());
        outcome
    }

    /// Lets `work` write these files, and then puts each back as it was, or removes it if there was none. `work` gets a
    /// function that fails once a signal has arrived.
    pub fn lend<T>(&mut self, paths: &[PathBuf], work: impl FnOnce(&dyn Fn() -> Result<()>) -> Result<T>) -> Result<T> {
        paths.iter().try_for_each(|path| self.lock.cover(path))?;
        let keep =
            |path: &PathBuf| Lent::new(path).with_context(|| format!("cannot keep a copy of {}", path.display()));
        let lent: Vec<_> = paths.iter().map(keep).collect::<Result<_>>()?;
        let worked = work(&|| self.signals.check());
        self.stuck
            .extend(paths.iter().zip(lent).filter_map(|(path, lent)| lent.restore(path).err().map(|_| path.clone())));
        ensure!(self.stuck.is_empty(), "a file cannot be put back as it was");
        worked
    }
}

impl Drop for Staging {
    fn drop(&mut self) {
        if !self.replaced.is_empty() {
            self.undo();
        }
    }
}

struct Replaced {
    path: PathBuf,
    written: Digest,
    permissions: Permissions,
    backup: TempPath,
}

/// Restores each file, unless someone has saved it since. Returns the outcome in words.
fn undo(replaced: Vec<Replaced>, lost: &[PathBuf]) -> String {
    let restore = |Replaced { path, written, permissions, backup }| {
        replace(&path, written, &permissions, backup).err().map(|_| path)
    };
    match Vec::from_iter(replaced.into_iter().rev().filter_map(restore).chain(lost.iter().cloned())) {
        stuck if stuck.is_empty() => interrupt::UNCHANGED.into(),
        stuck => format!("these files were changed and could not be restored: {stuck:?}"),
    }
}

/// An editor takes no lock, so the file is compared at the last moment before the rename.
fn replace(path: &Path, expected: Digest, permissions: &Permissions, replacement: TempPath) -> Result<()> {
    let now = path.symlink_metadata()?;
    ensure!(
        now.is_file() && now.permissions() == *permissions && Digest::of(&File::read(path)?.bytes) == expected,
        "the file has changed since tfmesh read it; run the command again"
    );
    replacement.persist(path).map_err(|failure| anyhow!(failure.error))
}

/// A file as it was before another program got it.
enum Lent {
    Absent,
    File {
        real: PathBuf,
        staged: Staged,
        /// A second name for the symbolic link, if the path is one. The program may replace that link with a file.
        link: Option<TempPath>,
    },
}

impl Lent {
    fn new(path: &Path) -> Result<Self> {
        if !path.try_exists()? {
            return Ok(Self::Absent);
        }
        let real = path.canonicalize()?;
        let bytes = File::read(&real)?.bytes;
        let second_name = || temporary_names().make_in(path.parent().unwrap_or(path), |name| fs::hard_link(path, name));
        let link = path.is_symlink().then(second_name).transpose()?.map(|link| link.into_temp_path());
        Ok(Self::File { staged: Staged::new(&real, &bytes, &bytes)?, real, link })
    }

    fn restore(self, path: &Path) -> io::Result<()> {
        let Self::File { real, staged, link } = self else {
            return if path.exists() { fs::remove_file(path) } else { Ok(()) };
        };
        let has_its_mode = real.metadata().is_ok_and(|now| now.permissions() == staged.permissions);
        if !has_its_mode || File::read(&real).ok().is_none_or(|now| Digest::of(&now.bytes) != staged.new.digest) {
            staged.new.file.persist(&real)?;
        }
        link.filter(|_| !path.is_symlink()).map_or(Ok(()), |link| Ok(link.persist(path)?))
    }
}

fn temporary_names() -> Builder<'static, 'static> {
    let mut names = Builder::new();
    names.prefix(PREFIX).rand_bytes(RANDOM_LETTERS).suffix(SUFFIX);
    names
}

impl Staged {
    fn new(path: &Path, old: &[u8], new: &[u8]) -> io::Result<Self> {
        let names = temporary_names();
        let folder = path.parent().unwrap_or(path);
        let was = fs::metadata(path)?;
        let write = |bytes: &[u8]| {
            let mut file = names.tempfile_in(folder)?;
            file.write_all(bytes)?;
            #[cfg(unix)]
            {
                use std::os::unix::fs::{MetadataExt, fchown};
                // Keep the owner when root, as in a container, edits a user's files. For other users this call may
                // fail, which is harmless.
                let _ = fchown(file.as_file(), Some(was.uid()), Some(was.gid()));
            }
            file.as_file().set_permissions(was.permissions())?;
            file.as_file().sync_all()?;
            io::Result::Ok(file.into_temp_path())
        };
        // Not every file system has hard links.
        let linked = names.make_in(folder, |name| fs::hard_link(path, name)).map(|link| link.into_temp_path());
        Ok(Self {
            old: Version { file: linked.or_else(|_| write(old))?, digest: Digest::of(old) },
            new: Version { file: write(new)?, digest: Digest::of(new) },
            permissions: was.permissions(),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn staged_in(folder: &Path) -> Staging {
        let mut staging = Staging::new(folder, &[]).unwrap();
        for name in ["a", "b"] {
            fs::write(folder.join(name), "old").unwrap();
            staging.add(&folder.join(name), b"old", b"new").unwrap();
        }
        staging
    }

    #[test]
    fn an_earlier_file_is_put_back_if_a_later_one_has_changed_in_any_way() {
        let changes: [fn(&Path) -> io::Result<()>; 4] = [
            |path| fs::remove_file(path).and_then(|()| fs::create_dir(path)),
            |path| fs::write(path, "own"),
            |path| fs::remove_file(path).and_then(|()| fs::write(path, "own")),
            |path| {
                let mut permissions = path.metadata()?.permissions();
                permissions.set_readonly(true);
                fs::set_permissions(path, permissions)
            },
        ];
        for change in changes {
            let folder = tempfile::tempdir().unwrap();
            let staging = staged_in(folder.path());
            let later = folder.path().join("b");
            change(&later).unwrap();
            let saved = fs::read(&later).ok();
            assert!(staging.commit().unwrap_err().to_string().ends_with("so no file was changed"));
            assert_eq!(fs::read_to_string(folder.path().join("a")).unwrap(), "old");
            assert_eq!((fs::read(&later).ok(), folder.path().read_dir().unwrap().count()), (saved, 2));
        }
    }

    #[test]
    fn undoing_keeps_what_was_saved_after_the_rename() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("a");
        fs::write(&path, "old").unwrap();
        let Staged { new, old, permissions } = Staged::new(&path, b"old", b"new").unwrap();
        replace(&path, old.digest, &permissions, new.file).unwrap();
        fs::write(&path, "own").unwrap();
        let outcome =
            undo(vec![Replaced { path: path.clone(), written: new.digest, permissions, backup: old.file }], &[]);
        assert!(outcome.contains("could not be restored"), "{outcome}");
        assert_eq!(fs::read_to_string(path).unwrap(), "own");
    }

    #[cfg(unix)]
    #[test]
    fn lent_files_come_back_with_their_bytes_their_modes_and_their_links() {
        use std::os::unix::fs::{PermissionsExt, symlink};

        let folder = tempfile::tempdir().unwrap();
        let [own, link, target, absent] = ["own", "link", "target", "absent"].map(|name| folder.path().join(name));
        [&own, &target].iter().for_each(|path| fs::write(path, "old").unwrap());
        fs::set_permissions(&own, Permissions::from_mode(0o600)).unwrap();
        symlink("target", &link).unwrap();
        let work = |_: &dyn Fn() -> Result<()>| {
            fs::write(&link, "new")?;
            [&own, &link].iter().try_for_each(fs::remove_file)?;
            Ok([&own, &link, &absent].iter().try_for_each(|path| fs::write(path, "new"))?)
        };
        Staging::new(folder.path(), &[]).unwrap().lend(&[own.clone(), link.clone(), absent.clone()], work).unwrap();
        assert_eq!([&own, &link].map(|path| fs::read_to_string(path).unwrap()), ["old", "old"]);
        assert_eq!(own.metadata().unwrap().permissions().mode() & 0o777, 0o600);
        assert!(link.is_symlink() && folder.path().read_dir().unwrap().count() == 3);
    }

    #[test]
    fn a_file_that_is_added_twice_needs_the_same_contents() {
        let folder = tempfile::tempdir().unwrap();
        let mut staging = staged_in(folder.path());
        let path = folder.path().join("a");
        staging.add(&path, b"old", b"other").unwrap_err();
        staging.add(&path, b"old", b"new").unwrap();
        staging.commit().unwrap();
        assert_eq!(fs::read_to_string(path).unwrap(), "new");
    }
}
