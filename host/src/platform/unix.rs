//! Linux and macOS.

use std::error::Error;
use std::fs::{DirBuilder, File, Metadata, OpenOptions};
use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::fs::{DirBuilderExt, FileTypeExt, MetadataExt, OpenOptionsExt, fchown};

use cap_std::fs::{MetadataExt as _, Permissions, PermissionsExt};
use rustix::io::Errno;
use rustix::process::{Resource, Rlimit, geteuid, getrlimit, setrlimit};
use tokio::net::UnixStream;
use tokio::net::unix::pipe;
use tokio::signal::unix::{Signal, SignalKind, signal};

use super::{FileVersion, Input, Output};

/// These show the memory, environment and open files of this process.
pub const PROCESS_FOLDERS: &[&str] = &["/proc", "/sys", "/dev/fd"];

/// Makes folders that only this user can enter.
pub fn private_folder() -> DirBuilder {
    let mut builder = DirBuilder::new();
    builder.mode(0o700);
    builder
}

/// Makes files that only this user can read.
pub fn private_file() -> OpenOptions {
    OpenOptions::new().mode(0o600).clone()
}

pub fn others_can_write(metadata: &Metadata) -> bool {
    metadata.uid() != geteuid().as_raw() || metadata.mode() & 0o022 != 0
}

/// Under sudo, a file that replaces `old` must not become root's. Others may be unable to set the group.
pub fn keep_owner(new: &File, old: &Metadata) {
    _ = fchown(new, Some(old.uid()), Some(old.gid()));
}

/// Without set-user-ID and its like.
pub fn plain_permissions(permissions: Permissions) -> Permissions {
    Permissions::from_mode(permissions.mode() & 0o777)
}

pub fn file_version(metadata: &cap_std::fs::Metadata) -> FileVersion {
    (metadata.dev(), metadata.ino(), metadata.ctime(), metadata.ctime_nsec())
}

/// The limit on CPU time also ends a child whose parent was killed.
pub fn limit_this_process(seconds: u64, memory: u64) -> io::Result<()> {
    let cores = std::thread::available_parallelism()?.get() as u64;
    let limits = [(Resource::Cpu, seconds * cores), (Resource::Core, 0)];
    // Only Linux counts mapped memory as data.
    let memory = cfg!(target_os = "linux").then_some((Resource::Data, memory));
    for (resource, most) in limits.into_iter().chain(memory) {
        let most = Some(getrlimit(resource).current.map_or(most, |current| current.min(most)));
        setrlimit(resource, Rlimit { current: most, maximum: most })?;
    }
    Ok(())
}

/// The usual soft limit of 1,024 descriptors is less than two busy plugins may hold.
pub fn raise_descriptor_limit() {
    let limit = getrlimit(Resource::Nofile);
    // macOS refuses more than 10,240 even where the hard limit is unlimited.
    let most = limit.maximum.unwrap_or(10_240);
    _ = setrlimit(Resource::Nofile, Rlimit { current: limit.current.max(Some(most)), ..limit });
}

/// What is left under `ulimit -v`, if that is set.
pub fn free_address_space() -> Option<u64> {
    let limit = getrlimit(Resource::As).current?;
    let sizes = std::fs::read_to_string("/proc/self/statm").ok()?;
    let pages: u64 = sizes.split(' ').next()?.parse().ok()?;
    Some(limit.saturating_sub(pages * rustix::param::page_size() as u64))
}

/// What this process has run out of, if that is the cause of `error`.
pub fn shortage(error: &(dyn Error + 'static)) -> Option<&'static str> {
    match error.downcast_ref().and_then(Errno::from_io_error).or(error.downcast_ref().copied())? {
        Errno::NOMEM => Some("memory"),
        Errno::MFILE | Errno::NFILE => Some("descriptors"),
        _ => None,
    }
}

/// Makes this thread give way to the others.
#[cfg(target_os = "linux")]
pub fn lower_thread_priority() {
    use rustix::process::{getpid, getpriority_process, setpriority_process};

    // From the main thread's, since this one may have been started by one that was lowered already.
    let Ok(sched_nice) = getpriority_process(Some(getpid())).map(|main| main + 10) else { return };
    _ = setpriority_process(None, sched_nice);
    // From Linux 6.12, a thread that wakes takes the core at once from one with a longer slice.
    let attributes = libc::sched_attr {
        size: size_of::<libc::sched_attr>() as u32,
        sched_flags: libc::SCHED_FLAG_KEEP_POLICY as u64,
        sched_nice,
        sched_runtime: 10_000_000,
        sched_policy: 0,
        sched_priority: 0,
        sched_deadline: 0,
        sched_period: 0,
    };
    // SAFETY: the call, which rustix lacks, only reads `attributes`, and that gives its own size.
    unsafe { libc::syscall(libc::SYS_sched_setattr, 0, &raw const attributes, 0) };
}

/// Here only a whole process has a priority.
#[cfg(not(target_os = "linux"))]
pub fn lower_thread_priority() {}

/// Tokio's own streams hop to a blocking thread for every read and write. Pipes and sockets, which
/// are what clients give their servers, need not.
pub fn standard_streams() -> io::Result<(Input, Output)> {
    let input = File::from(io::stdin().as_fd().try_clone_to_owned()?);
    let input: Input = match input.metadata()?.file_type() {
        kind if kind.is_fifo() => Box::new(pipe::Receiver::from_file(widened(input))?),
        kind if kind.is_socket() => Box::new(socket(input)?),
        _ => Box::new(tokio::io::stdin()),
    };
    let output = File::from(io::stdout().as_fd().try_clone_to_owned()?);
    let output: Output = match output.metadata()?.file_type() {
        kind if kind.is_fifo() => Box::new(pipe::Sender::from_file(widened(output))?),
        kind if kind.is_socket() => Box::new(socket(output)?),
        _ => Box::new(tokio::io::stdout()),
    };
    Ok((input, output))
}

/// A large message then takes a quarter as many turns between the two processes.
fn widened(pipe: File) -> File {
    #[cfg(target_os = "linux")]
    let _ = rustix::pipe::fcntl_setpipe_size(&pipe, 256 << 10);
    pipe
}

fn socket(file: File) -> io::Result<UnixStream> {
    let socket = std::os::unix::net::UnixStream::from(OwnedFd::from(file));
    socket.set_nonblocking(true)?;
    UnixStream::from_std(socket)
}

/// Ctrl-C and SIGTERM. Catching them lets calls end, and their audit events be written.
pub struct Signals([Signal; 2]);

impl Signals {
    pub fn new() -> io::Result<Self> {
        Ok(Self([signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?]))
    }

    pub async fn next(&mut self) {
        futures_util::future::select_all(self.0.iter_mut().map(|stream| Box::pin(stream.recv()))).await;
    }
}
