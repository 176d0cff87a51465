//! Finds and kills a process's descendants.

use rustix::process::{Pid, Signal, kill_process};

/// Each process is stopped before its children are listed, so that it can start no further one.
pub fn kill_tree(id: u32) {
    let send = |id: u32, signal| Pid::from_raw(id as i32).map(|id| kill_process(id, signal));
    let mut tree = vec![id];
    let mut stopped = 0;
    while stopped < tree.len() {
        tree[stopped..].iter().for_each(|id| _ = send(*id, Signal::STOP));
        stopped = tree.len();
        let is_new_child = |(id, parent): &(u32, u32)| tree.contains(parent) && !tree.contains(id);
        let children = Vec::from_iter(ids_and_parents().into_iter().filter(is_new_child).map(|(id, _)| id));
        tree.extend(children);
    }
    tree.into_iter().for_each(|id| _ = send(id, Signal::KILL));
}

/// A container may have no `ps`.
#[cfg(target_os = "linux")]
fn ids_and_parents() -> Vec<(u32, u32)> {
    let read = |entry: std::fs::DirEntry| {
        let id = entry.file_name().to_str()?.parse().ok()?;
        let status = std::fs::read(entry.path().join("status")).ok()?;
        let status = String::from_utf8_lossy(&status);
        Some((id, status.lines().find_map(|line| line.strip_prefix("PPid:"))?.trim().parse().ok()?))
    };
    std::fs::read_dir("/proc").into_iter().flatten().flatten().filter_map(read).collect()
}

#[cfg(not(target_os = "linux"))]
fn ids_and_parents() -> Vec<(u32, u32)> {
    let read = |line: &str| {
        let (id, parent) = line.trim().split_once(' ')?;
        id.parse().ok().zip(parent.trim().parse().ok())
    };
    let listing = duct::cmd!("/bin/ps", "-A", "-o", "pid=", "-o", "ppid=").read().unwrap_or_default();
    listing.lines().filter_map(read).collect()
}
