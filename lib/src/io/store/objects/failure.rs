//! Says why a request failed. The crate's own messages quote URLs and replies, which can hold secrets.

use std::error::Error as _;
use std::io;

use object_store::Error;

#[derive(Clone, Debug)]
pub(super) struct Failure {
    kind: io::ErrorKind,
    reason: String,
}

const REFUSED: &str = "the store refuses the credentials";
const NO_BUCKET: &str = "there is no such bucket";
const ARCHIVED: &str = "the object is in an archive storage class, and has to be restored first";
const THROTTLED: &str = "the store throttles the requests";

/// The codes in the replies of S3, Google Cloud Storage and Azure.
const CODES: [(&str, &str); 11] = [
    ("InvalidAccessKeyId", REFUSED),
    ("SignatureDoesNotMatch", REFUSED),
    ("ExpiredToken", REFUSED),
    ("AuthenticationFailed", REFUSED),
    ("NoSuchBucket", NO_BUCKET),
    ("ContainerNotFound", NO_BUCKET),
    ("InvalidObjectState", ARCHIVED),
    ("BlobArchived", ARCHIVED),
    ("SlowDown", THROTTLED),
    ("ServerBusy", THROTTLED),
    ("AccessDenied", "these credentials may not read it"),
];

impl Failure {
    pub(super) fn new(reason: &str) -> Self {
        Failure { kind: io::ErrorKind::Other, reason: reason.into() }
    }

    pub(super) fn changed() -> Self {
        Failure::new("the object changed after it was listed")
    }

    /// Whether the store gave no answer about this object, so that others are likely to fail too.
    pub(super) fn is_an_outage(&self) -> bool {
        self.kind == io::ErrorKind::NotConnected
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        let causes = std::iter::successors(error.source(), |&cause| cause.source());
        let cause = causes.last().map_or_else(|| error.to_string(), ToString::to_string);
        let (kind, reason) = match (&error, reply(&cause)) {
            (Error::Precondition { .. }, _) => return Failure::changed(),
            (Error::NotFound { .. }, _) if !cause.contains("Bucket") => {
                (io::ErrorKind::NotFound, "the object is gone".into())
            }
            (Error::Generic { .. }, Some(reply)) => (io::ErrorKind::NotConnected, reply),
            (_, Some(reply)) => (io::ErrorKind::Other, reply),
            // A parser may quote what it was given.
            (_, None) => {
                (io::ErrorKind::NotConnected, cause.split('"').next().unwrap_or_default().into())
            }
        };
        Failure { kind, reason }
    }
}

/// The status and the code of a reply, and nothing else of it.
fn reply(cause: &str) -> Option<String> {
    let (status, body) = cause.split_once("status code: ")?.1.split_once(':')?;
    let code = body.split_once("<Code>").and_then(|(_, rest)| Some(rest.split_once('<')?.0));
    Some(match (code, CODES.iter().find(|(known, _)| Some(*known) == code)) {
        (_, Some((code, meaning))) => format!("{meaning} ({code})"),
        (Some(code), None) => format!("the store answers {status} ({code:.64})"),
        (None, None) => format!("the store answers {status}"),
    })
}

impl From<Failure> for io::Error {
    fn from(failure: Failure) -> Self {
        io::Error::new(failure.kind, failure.reason)
    }
}
