//! An HTTP proxy on loopback that delays, refuses or cuts the requests of a reader.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{Shutdown, SocketAddr, TcpListener, TcpStream};
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::SeqCst;
use std::thread;
use std::time::Duration;

/// What becomes of a request.
#[derive(Clone, Copy, Debug)]
pub enum Fate {
    /// It is passed on after this time.
    After(Duration),
    /// It gets this status and this code of S3's, in a reply that quotes its headers.
    Refused(u16, &'static str),
    /// It is passed on, and the connection is closed after this many bytes of the reply.
    Cut(u64),
}

/// No fault.
pub const PASSED: Fate = Fate::After(Duration::ZERO);

/// It runs until the process ends.
#[derive(Debug)]
pub struct Proxy {
    /// Where it listens.
    pub address: SocketAddr,
    /// The bytes of all replies so far.
    pub bytes: Arc<AtomicU64>,
}

impl Proxy {
    /// `fate` is given the first line of each request.
    pub fn start(server: SocketAddr, fate: impl Fn(&str) -> Fate + Send + Sync + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let proxy = Proxy { address: listener.local_addr().unwrap(), bytes: Arc::default() };
        let (fate, bytes) = (Arc::new(fate), Arc::clone(&proxy.bytes));
        thread::spawn(move || {
            for client in listener.incoming().flatten() {
                let (fate, bytes) = (Arc::clone(&fate), Arc::clone(&bytes));
                thread::spawn(move || serve(&client, server, &*fate, &bytes));
            }
        });
        proxy
    }
}

fn serve(
    client: &TcpStream,
    server: SocketAddr,
    fate: &dyn Fn(&str) -> Fate,
    bytes: &AtomicU64,
) -> io::Result<()> {
    let (server, allowed) = (TcpStream::connect(server)?, AtomicU64::new(u64::MAX));
    client.set_nodelay(true)?;
    thread::scope(|scope| {
        scope.spawn(|| {
            relay(&server, client, &allowed, bytes).ok();
            client.shutdown(Shutdown::Both)
        });
        let mut requests = BufReader::new(client);
        while let Some(head) = read_head(&mut requests) {
            let sent = match fate(head.lines().next().unwrap_or_default()) {
                Fate::After(delay) => {
                    thread::sleep(delay);
                    (&server).write_all(head.as_bytes())
                }
                Fate::Cut(len) => {
                    allowed.store(len, SeqCst);
                    (&server).write_all(head.as_bytes())
                }
                Fate::Refused(status, code) => {
                    let body =
                        format!("<Error><Code>{code}</Code><Message>{head}</Message></Error>");
                    write!(
                        &*client,
                        "HTTP/1.1 {status} No\r\nContent-Length: {}\r\n\r\n{body}",
                        body.len()
                    )
                }
            };
            if sent.is_err() {
                break;
            }
        }
        server.shutdown(Shutdown::Both)
    })
}

/// A reader's requests have no body.
fn read_head(requests: &mut impl BufRead) -> Option<String> {
    let mut head = String::new();
    while !head.ends_with("\r\n\r\n") {
        requests.read_line(&mut head).ok().filter(|&len| len > 0)?;
    }
    Some(head)
}

fn relay(
    mut from: &TcpStream,
    mut to: &TcpStream,
    allowed: &AtomicU64,
    bytes: &AtomicU64,
) -> io::Result<()> {
    let mut buffer = vec![0; 256 << 10];
    while let read @ 1.. = from.read(&mut buffer)? {
        let len = allowed.load(SeqCst).min(read as u64);
        bytes.fetch_add(len, SeqCst);
        to.write_all(&buffer[..len as usize])?;
        if allowed.fetch_sub(len, SeqCst) == len {
            break;
        }
    }
    Ok(())
}
