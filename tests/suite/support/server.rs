//! A server on loopback that speaks enough HTTP and S3, and misbehaves on request.

use std::collections::{BTreeMap, VecDeque};
use std::io::{self, BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::process::Command;
use std::sync::{Arc, Mutex, MutexGuard};
use std::thread::{sleep, spawn};
use std::time::Duration;

use super::{Run, Scratch, run};

pub const SECRET: &str = "made-up-secret-for-tests";
const PAGE: usize = 400;

#[derive(Clone, Copy)]
pub enum Fault {
    Status(u16),
    Reset,
    ShortBody,
    Stall,
}

#[derive(Default)]
pub struct State {
    /// By their key in the bucket `bucket`.
    pub objects: BTreeMap<String, Vec<u8>>,
    /// For the next reads of content.
    pub faults: VecDeque<Fault>,
    /// Reads of keys that contain this wait until it is taken away.
    pub held: Option<&'static str>,
    pub delay: Duration,
    pub requests: usize,
    pub bytes_sent: usize,
    /// Listings claim that each object is this many times its size.
    pub exaggeration: usize,
}

pub struct Server {
    pub url: String,
    state: Arc<Mutex<State>>,
}

impl Server {
    pub fn new<K: Into<String>>(objects: impl IntoIterator<Item = (K, Vec<u8>)>) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let objects = objects.into_iter().map(|(key, bytes)| (key.into(), bytes)).collect();
        let state = Arc::new(Mutex::new(State { objects, exaggeration: 1, ..State::default() }));
        let server = Self { url: format!("http://{}", listener.local_addr().unwrap()), state: state.clone() };
        spawn(move || {
            for stream in listener.incoming().flatten() {
                let state = state.clone();
                spawn(move || serve(&stream, &state));
            }
        });
        server
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    /// A program with made-up keys, whose only endpoint is this server.
    pub fn command(&self, scratch: &Scratch, program: &str) -> Command {
        let mut command = scratch.command("timeout");
        command
            .args(["120", program])
            .env("AWS_ENDPOINT_URL", &self.url)
            .env("STORAGE_EMULATOR_HOST", &self.url);
        command
            .env("AWS_ACCESS_KEY_ID", "made-up-id")
            .env("AWS_SECRET_ACCESS_KEY", SECRET)
            .env("AWS_SESSION_TOKEN", SECRET);
        command
    }

    pub fn run(&self, scratch: &Scratch, program: &str, arguments: &str) -> Run {
        run(self.command(scratch, program).args(arguments.split(' ')))
    }
}

fn tag(bytes: &[u8]) -> String {
    format!("\"{:08x}{:x}\"", crc32c::crc32c(&bytes[..bytes.len().min(100_000)]), bytes.len())
}

fn parameter(query: &str, name: &str) -> String {
    let value = query.split('&').find_map(|pair| pair.strip_prefix(name)?.strip_prefix('='));
    value.unwrap_or_default().replace("%2F", "/")
}

fn listing(state: &State, query: &str) -> Vec<u8> {
    let prefix = parameter(query, "prefix");
    let after = parameter(query, "continuation-token");
    let is_shallow = query.contains("delimiter=");
    let is_listed = |key: &String| {
        *key > after && key.strip_prefix(&prefix).is_some_and(|rest| !is_shallow || !rest.contains('/'))
    };
    let page: Vec<_> = state.objects.iter().filter(|(key, _)| is_listed(key)).take(PAGE).collect();

    let mut xml = "<ListBucketResult>".to_owned();
    for (key, bytes) in &page {
        xml += &format!("<Contents><Key>{key}</Key><Size>{}</Size>", bytes.len() * state.exaggeration);
        xml += "<LastModified>2024-01-01T00:00:00Z</LastModified>";
        xml += &format!("<ETag>{}</ETag></Contents>", tag(bytes));
    }
    if let Some((last_key, _)) = page.get(PAGE - 1) {
        xml += &format!("<NextContinuationToken>{last_key}</NextContinuationToken>");
    }
    xml += "</ListBucketResult>";
    xml.into()
}

fn key_of(path: &str) -> String {
    // The GCS client escapes more than it must.
    let path = path.replace("%2F", "/").replace("%2E", ".").replace("%2D", "-").replace("%5F", "_");
    path.trim_start_matches("/bucket/").to_owned()
}

fn serve(mut stream: &TcpStream, state: &Mutex<State>) -> io::Result<()> {
    let lines: Vec<String> =
        BufReader::new(stream).lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
    let header = |name: &str| lines.iter().find_map(|line| line.strip_prefix(name));
    let Some((method, target)) =
        lines.first().and_then(|line| line.strip_suffix(" HTTP/1.1")?.split_once(' '))
    else {
        return Ok(());
    };
    let (path, query) = target.split_once('?').unwrap_or((target, ""));
    let key = key_of(path);
    let range = header("range: bytes=").and_then(|range| range.split_once('-'));
    let reads_content = range.is_some();
    while reads_content && state.lock().unwrap().held.is_some_and(|held| key.contains(held)) {
        sleep(Duration::from_millis(10));
    }

    let mut state = state.lock().unwrap();
    let fault = if reads_content { state.faults.pop_front() } else { None };
    let mut headers = "Connection: close\r\nLast-Modified: Mon, 01 Jan 2024 00:00:00 GMT\r\n".to_owned();
    let (status, body) = match (state.objects.get(&key), fault) {
        _ if query.contains("list-type=2") => (200, listing(&state, query)),
        // Real servers quote the request in their errors.
        (_, Some(Fault::Status(status))) => {
            (status, format!("<Error><Code>Nope</Code>{lines:?}</Error>").into())
        }
        (None, _) => (404, Vec::new()),
        (Some(bytes), _) if header("if-match: ").is_some_and(|wanted| wanted != tag(bytes)) => {
            (412, Vec::new())
        }
        (Some(bytes), _) => {
            headers += &format!("ETag: {}\r\n", tag(bytes));
            if let Some((first, last)) = range {
                let first: usize = first.parse().unwrap();
                let last = last.parse::<usize>().unwrap().min(bytes.len() - 1);
                headers += &format!("Content-Range: bytes {first}-{last}/{}\r\n", bytes.len());
                (206, bytes[first..=last].into())
            } else {
                (200, bytes.clone())
            }
        }
    };
    state.requests += 1;
    if status == 206 {
        state.bytes_sent += body.len();
    }
    let delay = state.delay;
    drop(state);
    sleep(delay);
    let sent = match fault {
        Some(Fault::Reset) => return Ok(()),
        Some(Fault::ShortBody | Fault::Stall) => body.len() / 2,
        _ if method == "HEAD" => 0,
        _ => body.len(),
    };
    stream.write_all(
        format!("HTTP/1.1 {status} X\r\n{headers}Content-Length: {}\r\n\r\n", body.len()).as_bytes(),
    )?;
    stream.write_all(&body[..sent])?;
    if matches!(fault, Some(Fault::Stall)) {
        sleep(Duration::from_secs(100));
    }
    Ok(())
}
