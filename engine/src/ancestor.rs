//! The Terragrunt that started this process, perhaps by way of an engine, a hook or a wrapper script.

/// A link that a script starts, which an engine of two processes runs, is four levels below Terragrunt.
#[cfg(unix)]
const MAX_LEVELS: usize = 5;

pub struct Ancestor {
    /// The process id and the start time. The system reuses ids, and in a container they are the same in every job.
    pub identity: String,
    /// The command line, with the program's name first.
    pub arguments: Vec<String>,
}

#[cfg(unix)]
pub fn terragrunt() -> Option<Ancestor> {
    use rustix::process::{Pid, getppid};

    let mut id = getppid()?;
    for _ in 0..MAX_LEVELS {
        let (parent, start) = parent_and_start(id.as_raw_nonzero().get())?;
        let arguments = crate::process::Terragrunt::at(id).arguments()?.to_vec();
        let name = arguments.first()?.rsplit('/').next()?;
        if name.starts_with("terragrunt") && !name.starts_with("terragrunt-iac-") {
            return Some(Ancestor { identity: format!("{} {start}", id.as_raw_nonzero()), arguments });
        }
        id = Pid::from_raw(parent)?;
    }
    None
}

/// Windows does not show another process's command line.
#[cfg(not(unix))]
pub fn terragrunt() -> Option<Ancestor> {
    None
}

#[cfg(target_os = "linux")]
fn parent_and_start(id: i32) -> Option<(i32, String)> {
    let status = std::fs::read(format!("/proc/{id}/stat")).ok()?;
    let status = String::from_utf8_lossy(&status);
    // The fields follow the program's name, which is in parentheses and may hold any character.
    let fields = Vec::from_iter(status.rsplit_once(')')?.1.split_whitespace());
    Some((fields.get(1)?.parse().ok()?, (*fields.get(19)?).to_owned()))
}

#[cfg(all(unix, not(target_os = "linux")))]
fn parent_and_start(id: i32) -> Option<(i32, String)> {
    let mut ps = std::process::Command::new("/bin/ps");
    // An empty environment keeps the time's format the same for a link and for an engine.
    let listed = ps.env_clear().args(["-o", "ppid=", "-o", "lstart=", "-p", &id.to_string()]).output().ok()?;
    let listed = String::from_utf8_lossy(&listed.stdout);
    let (parent, start) = listed.trim().split_once(' ')?;
    Some((parent.parse().ok()?, start.trim().to_owned()))
}
