//! A path, with how sure the text check is of it.

use std::path::{Path, PathBuf};

#[derive(Clone, PartialEq)]
pub enum Whereabouts {
    Known(PathBuf),
    /// It holds unless a sourced file has changed the folder, which few do. That is enough to protect files, since no
    /// later layer would. It is not enough to refuse what the shim or the kernel can judge for certain.
    Presumed(PathBuf),
    Unknown,
}

impl Whereabouts {
    pub fn known(&self) -> Option<&Path> {
        match self {
            Self::Known(path) => Some(path),
            Self::Presumed(_) | Self::Unknown => None,
        }
    }

    pub fn likely(&self) -> Option<&Path> {
        match self {
            Self::Known(path) | Self::Presumed(path) => Some(path),
            Self::Unknown => None,
        }
    }

    pub fn doubted(&self) -> Self {
        match self.likely() {
            Some(path) => Self::Presumed(path.into()),
            None => Self::Unknown,
        }
    }

    /// Another path, which is as sure as this one.
    pub fn map(&self, change: impl FnOnce(&Path) -> PathBuf) -> Self {
        match self {
            Self::Known(path) => Self::Known(change(path)),
            Self::Presumed(path) => Self::Presumed(change(path)),
            Self::Unknown => Self::Unknown,
        }
    }
}
