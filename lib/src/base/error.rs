use std::borrow::Cow;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{fmt, io};

/// An operation on a path could not proceed.
///
/// Damage inside a file is never an `Error`: scans yield it as data.
#[derive(Clone, Debug)]
pub struct Error {
    kind: ErrorKind,
    path: PathBuf,
    cause: Cause,
}

/// The broad reason for an [`Error`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The operating system refused. The error's `source` is its [`io::Error`].
    Io,
    /// The path exists, but it is not one of Kafka's files and holds none.
    NotKafka,
    /// An archive ends before its end mark.
    ArchiveTruncated,
    /// An archive's headers or its compression do not decode.
    ArchiveCorrupt,
    /// Loading the file, or listing the archive, would exceed the [`Limits`](crate::Limits).
    TooLarge,
    /// A schema file does not compile, or a path named for its schemas holds none.
    BadSchema,
    /// The consumer group that was asked for has no committed offsets under the paths.
    NoSuchGroup,
    /// A salvage would do harm, or its result did not pass the check. Nothing was written.
    Refused,
    /// A `server.properties` is malformed, or describes none of the log dirs.
    BadConfig,
    /// A file that was named as a decryption key holds none.
    BadKey,
}

#[derive(Clone, Debug)]
enum Cause {
    Io(Arc<io::Error>),
    Text(Cow<'static, str>),
}

impl Error {
    pub(crate) fn io(path: &Path, cause: io::Error) -> Self {
        let is_over_a_limit =
            cause.kind() == io::ErrorKind::FileTooLarge && cause.raw_os_error().is_none();
        let kind = if is_over_a_limit { ErrorKind::TooLarge } else { ErrorKind::Io };
        Error::caused_by(kind, path, cause)
    }

    pub(crate) fn caused_by(kind: ErrorKind, path: &Path, cause: io::Error) -> Self {
        Error { kind, path: path.to_owned(), cause: Cause::Io(cause.into()) }
    }

    pub(crate) fn new(kind: ErrorKind, path: &Path, reason: impl Into<Cow<'static, str>>) -> Self {
        Error { kind, path: path.to_owned(), cause: Cause::Text(reason.into()) }
    }

    pub(crate) fn not_kafka(path: &Path, reason: &'static str) -> Self {
        Error::new(ErrorKind::NotKafka, path, reason)
    }

    pub(crate) fn bad_schema(path: &Path, reason: String) -> Self {
        Error::new(ErrorKind::BadSchema, path, reason)
    }

    pub(crate) fn refused(path: &Path, reason: impl Into<Cow<'static, str>>) -> Self {
        Error::new(ErrorKind::Refused, path, reason)
    }

    pub(crate) fn bad_config(path: &Path, reason: impl Into<Cow<'static, str>>) -> Self {
        Error::new(ErrorKind::BadConfig, path, reason)
    }

    pub(crate) fn interrupted(path: &Path) -> Self {
        Error::io(path, io::ErrorKind::Interrupted.into())
    }

    /// The broad reason.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    /// The file or directory concerned.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The reason alone, without the path.
    pub(crate) fn reason(&self) -> &dyn fmt::Display {
        match &self.cause {
            Cause::Io(cause) => cause,
            Cause::Text(reason) => reason,
        }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.path.display(), self.reason())
    }
}

impl std::error::Error for Error {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        match &self.cause {
            Cause::Io(cause) => Some(cause.as_ref()),
            Cause::Text(_) => None,
        }
    }
}
