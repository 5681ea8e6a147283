//! A real S3 server on loopback. It needs `minio` and its client `mc` in the PATH.

use std::net::{SocketAddr, TcpListener};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use tempfile::TempDir;

/// Dummy credentials.
pub const ACCESS_KEY: &str = "dummy-access-key";
/// Nothing may ever print it.
pub const SECRET_KEY: &str = "dummy-secret-key";

/// A server with the bucket `tier`. It stops when it is dropped.
#[derive(Debug)]
pub struct Minio {
    /// Where it listens.
    pub address: SocketAddr,
    server: Child,
    folder: TempDir,
}

impl Minio {
    /// `None` if it is not installed.
    pub fn start() -> Option<Self> {
        Command::new("mc")
            .arg("--help")
            .output()
            .ok()
            .filter(|it| it.stdout.windows(5).any(|it| it == b"alias"))?;
        let folder = TempDir::new().unwrap();
        let address = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
        let mut server = Command::new("minio");
        server
            .arg("server")
            .arg(folder.path().join("data"))
            .arg("--certs-dir")
            .arg(folder.path().join("certs"));
        server
            .args(["--address", &address.to_string()])
            .stdout(Stdio::null())
            .stderr(Stdio::null());
        server.envs([("MINIO_ROOT_USER", ACCESS_KEY), ("MINIO_ROOT_PASSWORD", SECRET_KEY)]);
        server.envs(
            ["MINIO_UPDATE", "MINIO_BROWSER", "MINIO_CALLHOME_ENABLE"].map(|name| (name, "off")),
        );
        let minio = Minio { address, server: server.spawn().ok()?, folder };
        let is_ready = |_| {
            std::thread::sleep(Duration::from_millis(200));
            minio
                .client()
                .args(["mb", "--ignore-existing", "m/tier"])
                .output()
                .unwrap()
                .status
                .success()
        };
        assert!((0..150).any(is_ready), "MinIO did not start");
        Some(minio)
    }

    /// Copies a file to `s3://tier/KEY`, or what is in a folder to under it.
    pub fn upload(&self, from: &Path, key: &str) {
        let verb = if from.is_dir() { "mirror" } else { "cp" };
        let copied =
            self.client().arg(verb).arg(from).arg(format!("m/tier/{key}")).output().unwrap();
        assert!(copied.status.success(), "{}", String::from_utf8_lossy(&copied.stderr));
    }

    fn client(&self) -> Command {
        let mut client = Command::new("mc");
        client.envs(self.environment(self.address));
        client
    }

    /// All that kfsck and `mc` need to reach it at `address`, so that neither looks anywhere else.
    pub fn environment(&self, address: SocketAddr) -> [(&'static str, String); 8] {
        [
            ("AWS_ENDPOINT_URL", format!("http://{address}")),
            ("AWS_ENDPOINT_URL_S3", format!("http://{address}")),
            ("AWS_ACCESS_KEY_ID", ACCESS_KEY.into()),
            ("AWS_SECRET_ACCESS_KEY", SECRET_KEY.into()),
            ("AWS_REGION", "us-east-1".into()),
            ("NO_PROXY", "127.0.0.1".into()),
            ("MC_HOST_m", format!("http://{ACCESS_KEY}:{SECRET_KEY}@{address}")),
            ("MC_CONFIG_DIR", self.folder.path().join("mc").display().to_string()),
        ]
    }
}

impl Drop for Minio {
    fn drop(&mut self) {
        self.server.kill().ok();
        self.server.wait().ok();
    }
}
