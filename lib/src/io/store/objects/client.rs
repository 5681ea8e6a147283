//! Blocking requests to one bucket, with the providers' usual environment variables.

use std::io;
use std::ops::Range;
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use bytes::Bytes;
use futures_util::StreamExt;
use futures_util::stream::BoxStream;
use object_store::aws::AmazonS3Builder;
use object_store::azure::MicrosoftAzureBuilder;
use object_store::gcp::{GoogleCloudStorageBuilder, GoogleConfigKey};
use object_store::path::Path as Key;
use object_store::{
    BackoffConfig, ClientConfigKey, GetOptions, ObjectMeta, ObjectStore, ObjectStoreExt,
    RetryConfig,
};
use tokio::runtime::Runtime;

use super::failure::Failure;
use super::url::Url;
use crate::base::Position;

/// After this many requests in a row have used up their retries, the rest fail at once.
const MAX_OUTAGES: usize = 16;

/// It only moves bytes from sockets. Those who wait for them do the work.
static RUNTIME: LazyLock<io::Result<Runtime>> = LazyLock::new(|| {
    tokio::runtime::Builder::new_multi_thread().worker_threads(2).enable_all().build()
});

pub(super) struct Client {
    runtime: &'static Runtime,
    store: Box<dyn ObjectStore>,
    outages: Mutex<Vec<Failure>>,
}

/// An object as it was listed.
pub(super) struct Version {
    pub(super) size: u64,
    e_tag: Option<String>,
}

/// The body of a reply. The crate resumes one that breaks off.
pub(super) type Body = BoxStream<'static, object_store::Result<Bytes>>;

impl Client {
    pub(super) fn connect(bucket: &Url) -> io::Result<Self> {
        let runtime = RUNTIME.as_ref().map_err(|cause| io::Error::from(cause.kind()))?;
        // A program that has chosen its own provider keeps it.
        #[allow(deprecated, reason = "the other provider takes minutes to build")]
        rustls::crypto::ring::default_provider().install_default().ok();
        let store = build(&bucket.to_string()).map_err(Failure::from)?;
        Ok(Client { runtime, store, outages: Mutex::default() })
    }

    /// Passes on every object under `prefix`, page by page.
    pub(super) fn list_all<T: From<Version>>(
        &self,
        prefix: &Url,
        limit: usize,
        mut take: impl FnMut(Url, T),
    ) -> io::Result<()> {
        let mut objects = self.store.list(Some(&key(prefix)?)).enumerate();
        self.runtime.block_on(async {
            while let Some((number, object)) = objects.next().await {
                if number >= limit {
                    let reason = "it holds more objects than `Limits::max_members` allows";
                    return Err(io::Error::new(io::ErrorKind::FileTooLarge, reason));
                }
                let (url, object) = listed(prefix, object.map_err(Failure::from)?);
                take(url, object);
            }
            Ok(())
        })
    }

    /// Passes on the objects directly under `prefix`, and gives the longer prefixes.
    pub(super) fn list_one_level<T: From<Version>>(
        &self,
        prefix: &Url,
        mut take: impl FnMut(Url, T),
    ) -> Result<Vec<Url>, Failure> {
        let found = self.request(self.store.list_with_delimiter(Some(&key(prefix)?)))?;
        for (url, object) in found.objects.into_iter().map(|object| listed(prefix, object)) {
            take(url, object);
        }
        Ok(found.common_prefixes.iter().map(|it| prefix.with_key(it.as_ref())).collect())
    }

    pub(super) fn head<T: From<Version>>(&self, url: &Url) -> Result<T, Failure> {
        Ok(listed(url, self.request(self.store.head(&key(url)?))?).1)
    }

    pub(super) fn get(
        &self,
        url: &Url,
        version: &Version,
        bytes: Range<Position>,
    ) -> Result<Body, Failure> {
        let (range, if_match) = (Some(bytes.into()), version.e_tag.clone());
        let options = GetOptions { range, if_match, ..GetOptions::default() };
        let reply = self.request(self.store.get_opts(&key(url)?, options))?;
        if reply.meta.size != version.size {
            return Err(Failure::changed());
        }
        Ok(reply.into_stream())
    }

    pub(super) fn next_piece(&self, body: &mut Body) -> Result<Bytes, Failure> {
        let piece = self.runtime.block_on(body.next());
        Ok(piece.ok_or_else(|| Failure::new("the reply was cut short"))??)
    }

    /// Reads a body to its end in the background, so that its connection can be used again.
    pub(super) fn drain(&self, body: Body) {
        self.runtime.spawn(body.count());
    }

    fn request<T>(
        &self,
        request: impl Future<Output = object_store::Result<T>>,
    ) -> Result<T, Failure> {
        if let Some(outage) = self.outages().get(MAX_OUTAGES - 1) {
            return Err(outage.clone());
        }
        let outcome = self.runtime.block_on(request).map_err(Failure::from);
        match &outcome {
            Err(failure) if failure.is_an_outage() => self.outages().push(failure.clone()),
            _ => self.outages().clear(),
        }
        outcome
    }

    fn outages(&self) -> MutexGuard<'_, Vec<Failure>> {
        self.outages.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Plain HTTP is used only where the user has named such an endpoint.
fn build(url: &str) -> object_store::Result<Box<dyn ObjectStore>> {
    let backoff = BackoffConfig { max_backoff: Duration::from_secs(2), ..BackoffConfig::default() };
    let retry = RetryConfig { backoff, max_retries: 6, ..RetryConfig::default() };
    Ok(if url.starts_with("s3") {
        let builder = AmazonS3Builder::from_env().with_allow_http(true);
        Box::new(builder.with_url(url).with_retry(retry).build()?)
    } else if url.starts_with("az") {
        let builder = MicrosoftAzureBuilder::from_env().with_allow_http(true);
        Box::new(builder.with_url(url).with_retry(retry).build()?)
    } else {
        let allow_http = GoogleConfigKey::Client(ClientConfigKey::AllowHttp);
        let builder = GoogleCloudStorageBuilder::from_env().with_config(allow_http, "true");
        Box::new(builder.with_url(url).with_retry(retry).build()?)
    })
}

fn key(url: &Url) -> Result<Key, Failure> {
    Key::parse(url.key()).map_err(|cause| object_store::Error::from(cause).into())
}

fn listed<T: From<Version>>(near: &Url, object: ObjectMeta) -> (Url, T) {
    let version = Version { size: object.size, e_tag: object.e_tag };
    (near.with_key(object.location.as_ref()), version.into())
}
