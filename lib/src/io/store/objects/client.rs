//! Blocking requests to one bucket, with the providers' usual environment variables.

use std::io;
use std::ops::Range;
use std::sync::{Arc, LazyLock, Mutex, OnceLock};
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
use crate::io::store::lock;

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

/// What a listing finds under a name.
#[derive(Clone)]
pub(super) enum Node {
    /// A prefix that some keys share.
    Directory,
    Object(Arc<Object>),
}

/// An object as it was listed.
pub(super) struct Object {
    pub(super) size: u64,
    e_tag: Option<String>,
    /// A request has been retried before it fails, so nobody tries again.
    pub(super) failure: OnceLock<Failure>,
}

/// The body of a reply. The crate resumes one that breaks off.
pub(super) type Body = BoxStream<'static, object_store::Result<Bytes>>;

impl Client {
    pub(super) fn connect(bucket: &str) -> io::Result<Self> {
        let runtime = RUNTIME.as_ref().map_err(|cause| io::Error::from(cause.kind()))?;
        // A program that has chosen its own provider keeps it.
        #[allow(deprecated, reason = "the other provider takes minutes to build")]
        rustls::crypto::ring::default_provider().install_default().ok();
        let store = build(bucket).map_err(Failure::from)?;
        Ok(Client { runtime, store, outages: Mutex::default() })
    }

    /// Passes on every object under `prefix`, page by page.
    pub(super) fn list_all(
        &self,
        prefix: &Url,
        limit: usize,
        mut take: impl FnMut(Url, Node),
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

    /// The objects directly under `prefix`, and then the longer prefixes.
    pub(super) fn list_one_level(&self, prefix: &Url) -> Result<Vec<(Url, Node)>, Failure> {
        let found = self.request(self.store.list_with_delimiter(Some(&key(prefix)?)))?;
        let objects = found.objects.into_iter().map(|object| listed(prefix, object));
        let prefixes = found.common_prefixes.iter().map(|it| prefix.with_key(it.as_ref()));
        Ok(objects.chain(prefixes.map(|url| (url, Node::Directory))).collect())
    }

    pub(super) fn head(&self, url: &Url) -> Result<Node, Failure> {
        Ok(listed(url, self.request(self.store.head(&key(url)?))?).1)
    }

    pub(super) fn get(
        &self,
        url: &Url,
        object: &Object,
        bytes: Range<Position>,
    ) -> Result<Body, Failure> {
        let (range, if_match) = (Some(bytes.into()), object.e_tag.clone());
        let options = GetOptions { range, if_match, ..GetOptions::default() };
        let reply = self.request(self.store.get_opts(&key(url)?, options))?;
        if reply.meta.size != object.size {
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
        if let Some(outage) = lock(&self.outages).get(MAX_OUTAGES - 1) {
            return Err(outage.clone());
        }
        let outcome = self.runtime.block_on(request).map_err(Failure::from);
        match &outcome {
            Err(failure) if failure.is_an_outage() => lock(&self.outages).push(failure.clone()),
            _ => lock(&self.outages).clear(),
        }
        outcome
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
    Key::parse(&url.key).map_err(|cause| object_store::Error::from(cause).into())
}

fn listed(near: &Url, meta: ObjectMeta) -> (Url, Node) {
    let object = Object { size: meta.size, e_tag: meta.e_tag, failure: OnceLock::new() };
    (near.with_key(meta.location.as_ref()), Node::Object(Arc::new(object)))
}
