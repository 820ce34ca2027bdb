//! A server on loopback that speaks enough HTTP and S3, and misbehaves on request.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::io::{self, BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::ops::Range;
use std::process::Command;
use std::sync::{Arc, Mutex, MutexGuard};
use std::thread::{sleep, spawn};
use std::time::Duration;

use super::{Run, Scratch, TFR, run};

pub const SECRET: &str = "made-up-secret-for-tests";
const PAGE: usize = 400;

#[derive(Clone, Copy)]
pub enum Fault {
    Status(u16),
    Reset,
    ShortBody,
    Stall,
}

#[derive(Clone)]
pub struct Request {
    pub path: String,
    pub query: String,
    /// By their names in lower case.
    headers: BTreeMap<String, String>,
}

pub struct Answer {
    pub status: u16,
    /// By their names in lower case. With `transfer-encoding`, the body goes as one chunk.
    pub headers: BTreeMap<&'static str, String>,
    pub body: Vec<u8>,
}

type Rewrite = Box<dyn FnMut(&Request, &mut Answer) + Send>;

#[derive(Default)]
pub struct State {
    /// By their key in the bucket `bucket`.
    pub objects: BTreeMap<String, Vec<u8>>,
    /// For the next reads of content.
    pub faults: VecDeque<Fault>,
    /// Reads of keys that contain this wait until it is taken away.
    pub held: Option<&'static str>,
    /// Only those that end past this offset do.
    pub held_from: usize,
    pub delay: Duration,
    pub requests: usize,
    pub bytes_sent: usize,
    /// Listings claim that each object is this many times its size.
    pub exaggeration: usize,
    /// The requests that have been answered.
    pub log: Vec<Request>,
    pub keys_listed: usize,
    rewrite: Option<Rewrite>,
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

    /// From now on, this has the last word on each answer.
    pub fn rewrite(&self, rewrite: impl FnMut(&Request, &mut Answer) + Send + 'static) {
        self.state().rewrite = Some(Box::new(rewrite));
    }

    /// The URL of an object as a file on the web.
    pub fn url_of(&self, key: &str) -> String {
        format!("{}/bucket/{key}", self.url)
    }

    /// A program without keys. Every endpoint, metadata server and way to the outside is this server.
    pub fn keyless_command(&self, scratch: &Scratch, program: &str) -> Command {
        let mut command = scratch.command("timeout");
        command.args(["120", program]);
        for variable in ["AWS_ENDPOINT_URL", "STORAGE_EMULATOR_HOST", "AWS_METADATA_ENDPOINT", "HTTPS_PROXY"]
        {
            command.env(variable, &self.url);
        }
        for variable in ["GCE_METADATA_HOST", "GCE_METADATA_IP"] {
            command.env(variable, self.url.trim_start_matches("http://"));
        }
        command
    }

    /// The same with made-up keys.
    pub fn command(&self, scratch: &Scratch, program: &str) -> Command {
        let mut command = self.keyless_command(scratch, program);
        command
            .env("AWS_ACCESS_KEY_ID", "made-up-id")
            .env("AWS_SECRET_ACCESS_KEY", SECRET)
            .env("AWS_SESSION_TOKEN", SECRET);
        command
    }

    pub fn run(&self, scratch: &Scratch, program: &str, arguments: &str) -> Run {
        run(self.command(scratch, program).args(arguments.split(' ')))
    }

    /// Runs `tfr` with more variables.
    pub fn tfr_with(&self, scratch: &Scratch, variables: &[(&str, &str)], arguments: &str) -> Run {
        run(self.command(scratch, TFR).envs(variables.iter().copied()).args(arguments.split(' ')))
    }
}

impl Request {
    fn read(stream: &TcpStream) -> Option<Self> {
        let mut lines = BufReader::new(stream).lines().map_while(Result::ok);
        let first_line = lines.next()?;
        let target = first_line.split(' ').nth(1)?;
        let (path, query) = target.split_once('?').unwrap_or((target, ""));
        let mut headers = BTreeMap::new();
        for line in lines.take_while(|line| !line.is_empty()) {
            let (name, value) = line.split_once(": ")?;
            headers.insert(name.to_lowercase(), value.to_owned());
        }
        Some(Self { path: decoded(path), query: query.into(), headers })
    }

    /// It is empty if there is none.
    pub fn header(&self, name: &str) -> &str {
        self.headers.get(name).map_or("", String::as_str)
    }

    pub fn key(&self) -> &str {
        self.path.rsplit_once("/bucket/").map_or("", |(_, key)| key)
    }

    pub fn range(&self) -> Option<Range<usize>> {
        let (first, last) = self.header("range").strip_prefix("bytes=")?.split_once('-')?;
        Some(first.parse().unwrap()..last.parse::<usize>().unwrap() + 1)
    }

    pub fn is_listing(&self) -> bool {
        self.query.contains("list-type=2")
    }

    pub fn parameter(&self, name: &str) -> String {
        let value = self.query.split('&').find_map(|pair| pair.strip_prefix(name)?.strip_prefix('='));
        decoded(value.unwrap_or(""))
    }
}

impl Answer {
    pub fn new(status: u16, body: impl Into<Vec<u8>>) -> Self {
        let headers = BTreeMap::from([("last-modified", "Mon, 01 Jan 2024 00:00:00 GMT".into())]);
        Self { status, headers, body: body.into() }
    }

    pub fn error(status: u16, code: &str) -> Self {
        Self::new(status, format!("<Error><Code>{code}</Code></Error>"))
    }

    pub fn with(mut self, name: &'static str, value: impl Into<String>) -> Self {
        self.headers.insert(name, value.into());
        self
    }

    /// Sends the head and so many bytes of the body.
    fn send(&self, mut stream: &TcpStream, body_bytes: usize) -> io::Result<()> {
        let mut head = format!("HTTP/1.1 {} X\r\nconnection: close\r\n", self.status);
        for (name, value) in &self.headers {
            head += &format!("{name}: {value}\r\n");
        }
        let mut tail = "";
        if self.headers.contains_key("transfer-encoding") {
            head += &format!("\r\n{:x}\r\n", self.body.len());
            tail = "\r\n0\r\n\r\n";
        } else {
            head += &format!("content-length: {}\r\n\r\n", self.body.len());
        }
        stream.write_all(&[head.as_bytes(), &self.body[..body_bytes], tail.as_bytes()].concat())
    }
}

fn decoded(text: &str) -> String {
    percent_encoding::percent_decode_str(text).decode_utf8_lossy().into()
}

fn tag(bytes: &[u8]) -> String {
    format!("\"{:08x}{:x}\"", crc32c::crc32c(&bytes[..bytes.len().min(100_000)]), bytes.len())
}

fn listing(state: &mut State, request: &Request) -> Answer {
    let prefix = request.parameter("prefix");
    let after = request.parameter("continuation-token");
    let is_shallow = request.parameter("delimiter") == "/";
    let mut names = BTreeSet::new();
    for key in state.objects.keys() {
        let Some(rest) = key.strip_prefix(&prefix) else { continue };
        match rest.find('/') {
            Some(slash) if is_shallow => names.insert(&key[..=prefix.len() + slash]),
            _ => names.insert(key.as_str()),
        };
    }
    let page: Vec<&str> = names.into_iter().filter(|name| **name > *after).take(PAGE).collect();

    let mut xml = "<ListBucketResult>".to_owned();
    for &name in &page {
        if is_shallow && name[prefix.len()..].ends_with('/') {
            xml += &format!("<CommonPrefixes><Prefix>{name}</Prefix></CommonPrefixes>");
            continue;
        }
        let bytes = &state.objects[name];
        xml += &format!("<Contents><Key>{name}</Key><Size>{}</Size>", bytes.len() * state.exaggeration);
        xml += "<LastModified>2024-01-01T00:00:00Z</LastModified>";
        xml += &format!("<ETag>{}</ETag></Contents>", tag(bytes));
    }
    if let Some(last_name) = page.get(PAGE - 1) {
        xml += &format!("<NextContinuationToken>{last_name}</NextContinuationToken>");
    }
    xml += "</ListBucketResult>";
    state.keys_listed += page.len();
    Answer::new(200, xml)
}

fn content(state: &State, request: &Request) -> Answer {
    let Some(bytes) = state.objects.get(request.key()) else { return Answer::new(404, "") };
    let wanted_tag = request.header("if-match");
    if !wanted_tag.is_empty() && wanted_tag != tag(bytes) {
        return Answer::new(412, "");
    }
    let answer = match request.range() {
        None => Answer::new(200, bytes.clone()),
        Some(range) if range.start >= bytes.len() => Answer::new(416, ""),
        Some(range) => {
            let end = range.end.min(bytes.len());
            let content_range = format!("bytes {}-{}/{}", range.start, end - 1, bytes.len());
            Answer::new(206, &bytes[range.start..end]).with("content-range", content_range)
        }
    };
    answer.with("etag", tag(bytes))
}

fn is_held(state: &State, request: &Request) -> bool {
    let is_far_enough = request.range().is_some_and(|range| range.end > state.held_from);
    is_far_enough && state.held.is_some_and(|held| request.key().contains(held))
}

fn serve(stream: &TcpStream, state: &Mutex<State>) -> io::Result<()> {
    let Some(request) = Request::read(stream) else { return Ok(()) };
    while is_held(&state.lock().unwrap(), &request) {
        sleep(Duration::from_millis(10));
    }

    let mut state = state.lock().unwrap();
    let fault = if request.range().is_some() { state.faults.pop_front() } else { None };
    let mut answer = match fault {
        _ if request.is_listing() => listing(&mut state, &request),
        // Real servers quote the request in their errors.
        Some(Fault::Status(status)) => {
            let quoted = format!("{} {:?}", request.query, request.headers);
            Answer::new(status, format!("<Error><Code>Nope</Code>{quoted}</Error>"))
        }
        _ => content(&state, &request),
    };
    if let Some(rewrite) = &mut state.rewrite {
        rewrite(&request, &mut answer);
    }
    state.requests += 1;
    if answer.status == 206 {
        state.bytes_sent += answer.body.len();
    }
    state.log.push(request);
    let delay = state.delay;
    drop(state);

    sleep(delay);
    match fault {
        Some(Fault::Reset) => Ok(()),
        Some(Fault::ShortBody) => answer.send(stream, answer.body.len() / 2),
        Some(Fault::Stall) => {
            answer.send(stream, answer.body.len() / 2)?;
            sleep(Duration::from_secs(100));
            Ok(())
        }
        _ => answer.send(stream, answer.body.len()),
    }
}
