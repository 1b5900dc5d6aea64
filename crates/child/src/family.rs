//! A child and whatever it starts, which end together.

/// Kills them all when dropped.
pub struct Family {
    #[cfg(unix)]
    group: u32,
    #[cfg(windows)]
    _job: Option<std::os::windows::io::OwnedHandle>,
}

#[cfg(unix)]
impl Family {
    /// `id` is that of a child that was [kept apart](crate::keep_apart), and has just started.
    pub fn of(id: u32) -> Self {
        Self { group: id }
    }
}

#[cfg(unix)]
impl Drop for Family {
    fn drop(&mut self) {
        // SAFETY: `killpg` takes no pointer. The group is the one made for this child.
        unsafe { libc::killpg(self.group.cast_signed(), libc::SIGKILL) };
    }
}

#[cfg(windows)]
impl Family {
    /// `id` is that of a child that has just started.
    pub fn of(id: u32) -> Self {
        Self { _job: job_with(id) }
    }
}

/// `None` if the child has ended already, or the system refuses.
#[cfg(windows)]
fn job_with(id: u32) -> Option<std::os::windows::io::OwnedHandle> {
    use std::{
        os::windows::io::{AsRawHandle, HandleOrNull, OwnedHandle},
        ptr::null,
    };

    use windows_sys::Win32::System::{JobObjects::*, Threading::*};

    let mut limits = JOBOBJECT_EXTENDED_LIMIT_INFORMATION::default();
    // A deck that the child starts breaks away, and plays on.
    limits.BasicLimitInformation.LimitFlags =
        JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE | JOB_OBJECT_LIMIT_BREAKAWAY_OK;
    // SAFETY: each handle is new, so ours to close, and `limits` outlives the call that reads it.
    unsafe {
        let owned = |handle| OwnedHandle::try_from(HandleOrNull::from_raw_handle(handle)).ok();
        let job = owned(CreateJobObjectW(null(), null()))?;
        let child = owned(OpenProcess(PROCESS_SET_QUOTA | PROCESS_TERMINATE, 0, id))?;
        let (handle, kind) = (job.as_raw_handle(), JobObjectExtendedLimitInformation);
        let size = size_of_val(&limits) as u32;
        let is_set = SetInformationJobObject(handle, kind, (&raw const limits).cast(), size) != 0;
        (is_set && AssignProcessToJobObject(handle, child.as_raw_handle()) != 0).then_some(job)
    }
}
