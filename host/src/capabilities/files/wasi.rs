//! `wasi:filesystem`. Each path is resolved and checked here, and the stock implementation then
//! gets only its last name, in a folder that is already open.

use std::sync::Arc;

use cap_fs_ext::DirExt;
use wasmtime::component::{HasSelf, Linker, Resource};
use wasmtime_wasi::filesystem::{Descriptor, WasiFilesystemCtxView, WasiFilesystemView};
use wasmtime_wasi::p2::bindings::filesystem::preopens;
use wasmtime_wasi::p2::bindings::filesystem::types::{
    self, Advice, DescriptorFlags, DescriptorStat, DescriptorType, DirectoryEntryStream, ErrorCode,
    HostDescriptor, MetadataHashValue, NewTimestamp, OpenFlags, PathFlags,
};
use wasmtime_wasi::p2::{DynInputStream, DynOutputStream, FsError, FsResult};

use super::Fd;
use super::checks::{Intent, Place, refuse, spend_disk};
use super::preopens::Ungranted;
use crate::capabilities::Sandbox;
use crate::capabilities::denial::Denial;
use crate::capabilities::streams::{guard_input, guard_output, pass_on};

/// What a new file or folder costs of `disk`, which bounds their number.
const ENTRY_BYTES: u64 = 4096;

/// How a folder above a grant looks.
const BARE_FOLDER: DescriptorStat = DescriptorStat {
    type_: DescriptorType::Directory,
    link_count: 1,
    size: 0,
    data_access_timestamp: None,
    data_modification_timestamp: None,
    status_change_timestamp: None,
};

pub fn link<T: AsMut<Sandbox> + Send + 'static>(linker: &mut Linker<T>) -> wasmtime::Result<()> {
    types::add_to_linker::<T, HasSelf<Sandbox>>(linker, T::as_mut)?;
    preopens::add_to_linker::<T, HasSelf<Sandbox>>(linker, T::as_mut)
}

fn lend(fd: &Fd) -> Fd {
    Resource::new_borrow(fd.rep())
}

fn follows(flags: PathFlags) -> bool {
    flags.contains(PathFlags::SYMLINK_FOLLOW)
}

/// Runs a stock `*_at` operation in the folder that holds `$found`.
macro_rules! in_parent {
    ($self:ident, $parent:expr, |$fd:ident| $operation:expr) => {{
        let parent = $self.push_folder($parent)?;
        let $fd = lend(&parent);
        let result = $operation.await;
        $self.table.delete(parent)?;
        result
    }};
}

impl Sandbox {
    fn stock(&mut self) -> WasiFilesystemCtxView<'_> {
        self.filesystem()
    }

    fn granted(&self, fd: Fd) -> FsResult<Fd> {
        self.place(&fd).map(|_| fd)
    }

    /// Checks a change to an open file, and charges for the hole that reaching `offset` would leave.
    fn check_write(&self, fd: &Fd, offset: u64) -> FsResult<Arc<Place>> {
        let place = self.place(fd)?;
        place.check_change(&self.scope)?;
        if let Descriptor::File(file) = self.table.get(fd)? {
            spend_disk(&self.scope, offset.saturating_sub(file.file.metadata()?.len()))?;
        }
        Ok(place)
    }

    fn guard_writes(&mut self, place: Arc<Place>, stream: &Resource<DynOutputStream>) -> FsResult<()> {
        let scope = self.scope.clone();
        Ok(guard_output(&mut self.table, stream, move |bytes| {
            place.check_change(&scope).or(Err(std::io::ErrorKind::PermissionDenied))?;
            spend_disk(&scope, bytes as u64).or(Err(std::io::ErrorKind::StorageFull.into()))
        })?)
    }

    fn refuse_link(&self, path: &str) -> FsResult<()> {
        Err(refuse(&self.scope, Denial::of(format!("making the link {path}: plugins make no links"))))
    }
}

impl types::Host for Sandbox {
    fn convert_error_code(&mut self, error: FsError) -> wasmtime::Result<ErrorCode> {
        let code = error.downcast()?;
        // WASI has no code for a lack of descriptors, and by here the system's own is lost.
        if code == ErrorCode::Io {
            self.scope.deny(Denial::of_host("has run out of descriptors, or its disk has failed"));
        }
        Ok(code)
    }

    pass_on! { types::Host, stock;
        fn filesystem_error_code(error: Resource<wasmtime::Error>) -> wasmtime::Result<Option<ErrorCode>>;
    }
}

impl HostDescriptor for Sandbox {
    async fn open_at(
        &mut self,
        fd: Fd,
        path_flags: PathFlags,
        path: String,
        open: OpenFlags,
        flags: DescriptorFlags,
    ) -> FsResult<Fd> {
        let changes = open.intersects(OpenFlags::CREATE | OpenFlags::TRUNCATE)
            || flags.contains(DescriptorFlags::WRITE);
        let intent = if changes { Intent::Change } else { Intent::Read };
        let follow = follows(path_flags) && !open.contains(OpenFlags::CREATE | OpenFlags::EXCLUSIVE);
        let (mount, found) = self.find(&fd, &path, follow, intent)?;
        let shown = || mount.guest_path_of(&found.names);
        match &found.metadata {
            Some(it) if it.is_file() || it.is_dir() || it.is_symlink() => {}
            Some(_) => {
                let action = format!("opening {}, which is not a regular file or folder", shown());
                return Err(refuse(&self.scope, Denial::of(action)));
            }
            None if !open.contains(OpenFlags::CREATE) => return Err(ErrorCode::NoEntry.into()),
            None if path.ends_with('/') => return Err(ErrorCode::IsDirectory.into()),
            None => spend_disk(&self.scope, ENTRY_BYTES)?,
        }
        if !changes {
            self.scope.touch(|| format!("read {}", shown()));
        }
        let permit = self.scope.descriptor().ok_or(ErrorCode::InsufficientMemory)?;
        let name = found.name().to_owned();
        let opened = in_parent!(self, found.parent, |fd| self.stock().open_at(
            fd,
            PathFlags::empty(),
            name,
            open,
            flags
        ))?;
        let place = Place { mount, names: found.names, rule: found.rule, _open: Some(permit) };
        self.files.0.insert(opened.rep(), Arc::new(place));
        Ok(opened)
    }

    fn drop(&mut self, fd: Fd) -> wasmtime::Result<()> {
        match self.files.0.remove(&fd.rep()) {
            Some(_) => drop(self.table.delete(fd)?),
            None => _ = self.table.delete(Resource::<Ungranted>::new_own(fd.rep()))?,
        }
        Ok(())
    }

    async fn stat_at(&mut self, fd: Fd, flags: PathFlags, path: String) -> FsResult<DescriptorStat> {
        if self.is_above_grant(&fd, &path) {
            return Ok(BARE_FOLDER);
        }
        let (_, found) = self.find(&fd, &path, follows(flags), Intent::Read)?;
        let name = found.name().to_owned();
        in_parent!(self, found.parent, |fd| self.stock().stat_at(fd, PathFlags::empty(), name))
    }

    async fn metadata_hash_at(
        &mut self,
        fd: Fd,
        flags: PathFlags,
        path: String,
    ) -> FsResult<MetadataHashValue> {
        if self.is_above_grant(&fd, &path) {
            return Ok(MetadataHashValue { lower: path.len() as u64, upper: 0 });
        }
        let (_, found) = self.find(&fd, &path, follows(flags), Intent::Read)?;
        let name = found.name().to_owned();
        in_parent!(self, found.parent, |fd| self.stock().metadata_hash_at(fd, PathFlags::empty(), name))
    }

    async fn readlink_at(&mut self, fd: Fd, path: String) -> FsResult<String> {
        if self.is_above_grant(&fd, &path) {
            return Err(ErrorCode::Invalid.into());
        }
        // A link that leads out would show the name of what it leads to.
        let (mount, target) = self.find(&fd, &path, true, Intent::Read)?;
        let (_, found) = self.find(&fd, &path, false, Intent::Read)?;
        let text = found.parent.read_link_contents(found.name())?;
        if text.is_absolute() {
            return Ok(mount.guest_path_of(&target.names));
        }
        Ok(text.into_os_string().into_string().or(Err(ErrorCode::IllegalByteSequence))?)
    }

    async fn read_directory(&mut self, fd: Fd) -> FsResult<Resource<DirectoryEntryStream>> {
        self.list(&fd)
    }

    async fn create_directory_at(&mut self, fd: Fd, path: String) -> FsResult<()> {
        if self.is_above_grant(&fd, &path) {
            return Err(ErrorCode::Exist.into());
        }
        let (_, found) = self.find(&fd, &path, false, Intent::Change)?;
        if found.metadata.is_some() {
            return Err(ErrorCode::Exist.into());
        }
        spend_disk(&self.scope, ENTRY_BYTES)?;
        Ok(found.parent.create_dir(found.name())?)
    }

    async fn remove_directory_at(&mut self, fd: Fd, path: String) -> FsResult<()> {
        let (_, found) = self.find_entry(&fd, &path)?;
        Ok(found.parent.remove_dir(found.name())?)
    }

    async fn unlink_file_at(&mut self, fd: Fd, path: String) -> FsResult<()> {
        let (_, found) = self.find_entry(&fd, &path)?;
        Ok(found.parent.remove_file_or_symlink(found.name())?)
    }

    async fn rename_at(&mut self, fd: Fd, path: String, new_fd: Fd, new_path: String) -> FsResult<()> {
        self.rename(&fd, &path, &new_fd, &new_path)
    }

    async fn set_times_at(
        &mut self,
        fd: Fd,
        flags: PathFlags,
        path: String,
        accessed: NewTimestamp,
        modified: NewTimestamp,
    ) -> FsResult<()> {
        let (_, found) = self.find(&fd, &path, follows(flags), Intent::Change)?;
        let name = found.name().to_owned();
        in_parent!(self, found.parent, |fd| self.stock().set_times_at(
            fd,
            PathFlags::empty(),
            name,
            accessed,
            modified
        ))
    }

    async fn link_at(&mut self, _: Fd, _: PathFlags, _: String, _: Fd, path: String) -> FsResult<()> {
        self.refuse_link(&path)
    }

    async fn symlink_at(&mut self, _: Fd, _: String, path: String) -> FsResult<()> {
        self.refuse_link(&path)
    }

    fn read_via_stream(&mut self, fd: Fd, offset: u64) -> FsResult<Resource<DynInputStream>> {
        let place = self.place(&fd)?;
        let stream = self.stock().read_via_stream(fd, offset)?;
        // The stream keeps the file open, so it keeps the file's place in the count.
        guard_input(&mut self.table, &stream, move |_| Ok(_ = &place))?;
        Ok(stream)
    }

    fn write_via_stream(&mut self, fd: Fd, offset: u64) -> FsResult<Resource<DynOutputStream>> {
        let place = self.check_write(&fd, offset)?;
        let stream = self.stock().write_via_stream(fd, offset)?;
        self.guard_writes(place, &stream).map(|()| stream)
    }

    fn append_via_stream(&mut self, fd: Fd) -> FsResult<Resource<DynOutputStream>> {
        let place = self.check_write(&fd, 0)?;
        let stream = self.stock().append_via_stream(fd)?;
        self.guard_writes(place, &stream).map(|()| stream)
    }

    async fn write(&mut self, fd: Fd, bytes: Vec<u8>, offset: u64) -> FsResult<u64> {
        self.check_write(&fd, offset)?;
        spend_disk(&self.scope, bytes.len() as u64)?;
        self.stock().write(fd, bytes, offset).await
    }

    async fn set_size(&mut self, fd: Fd, size: u64) -> FsResult<()> {
        self.check_write(&fd, size)?;
        self.stock().set_size(fd, size).await
    }

    async fn set_times(&mut self, fd: Fd, accessed: NewTimestamp, modified: NewTimestamp) -> FsResult<()> {
        self.check_write(&fd, 0)?;
        self.stock().set_times(fd, accessed, modified).await
    }

    async fn get_flags(&mut self, fd: Fd) -> FsResult<DescriptorFlags> {
        let Ok(place) = self.place(&fd) else { return Ok(DescriptorFlags::empty()) };
        Ok(match self.table.get(&fd)? {
            Descriptor::File(_) => self.stock().get_flags(fd).await?,
            Descriptor::Dir(_) if place.mount.writable => {
                DescriptorFlags::READ | DescriptorFlags::MUTATE_DIRECTORY
            }
            Descriptor::Dir(_) => DescriptorFlags::READ,
        })
    }

    async fn get_type(&mut self, fd: Fd) -> FsResult<DescriptorType> {
        let Ok(fd) = self.granted(fd) else { return Ok(DescriptorType::Directory) };
        self.stock().get_type(fd).await
    }

    async fn stat(&mut self, fd: Fd) -> FsResult<DescriptorStat> {
        let Ok(fd) = self.granted(fd) else { return Ok(BARE_FOLDER) };
        self.stock().stat(fd).await
    }

    async fn metadata_hash(&mut self, fd: Fd) -> FsResult<MetadataHashValue> {
        let Ok(fd) = self.granted(fd) else { return Ok(MetadataHashValue { lower: 0, upper: 0 }) };
        self.stock().metadata_hash(fd).await
    }

    async fn is_same_object(&mut self, a: Fd, b: Fd) -> wasmtime::Result<bool> {
        match (self.granted(a), self.granted(b)) {
            (Ok(a), Ok(b)) => self.stock().is_same_object(a, b).await,
            (a, b) => Ok(a.is_err() && b.is_err()),
        }
    }

    async fn read(&mut self, fd: Fd, length: u64, offset: u64) -> FsResult<(Vec<u8>, bool)> {
        let fd = self.granted(fd)?;
        self.stock().read(fd, length, offset).await
    }

    async fn advise(&mut self, fd: Fd, offset: u64, length: u64, advice: Advice) -> FsResult<()> {
        let fd = self.granted(fd)?;
        self.stock().advise(fd, offset, length, advice).await
    }

    async fn sync(&mut self, fd: Fd) -> FsResult<()> {
        let fd = self.granted(fd)?;
        self.stock().sync(fd).await
    }

    async fn sync_data(&mut self, fd: Fd) -> FsResult<()> {
        let fd = self.granted(fd)?;
        self.stock().sync_data(fd).await
    }
}
