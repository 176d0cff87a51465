//! An HTTP server on loopback, for backends, mirrors and registries. It takes one request a connection.

use std::collections::BTreeMap;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::thread;

#[derive(Clone, Debug)]
pub struct Request {
    pub method: String,
    /// With the query.
    pub path: String,
    /// By lower-case name.
    pub headers: BTreeMap<String, String>,
    pub body: Vec<u8>,
}

type SendBody = Box<dyn FnOnce(&mut TcpStream) -> io::Result<()>>;

pub struct Reply {
    pub status: u16,
    pub headers: Vec<(String, String)>,
    /// Gets the connection once the head is sent, so that it can stall or stop short.
    pub send_body: SendBody,
}

impl Reply {
    pub fn new(status: u16, body: impl AsRef<[u8]> + 'static) -> Self {
        let headers = vec![("Content-Length".into(), body.as_ref().len().to_string())];
        Self { status, headers, send_body: Box::new(move |connection| connection.write_all(body.as_ref())) }
    }

    pub fn with(mut self, name: &str, value: &str) -> Self {
        self.headers.push((name.into(), value.into()));
        self
    }
}

pub struct Server {
    /// Without a final slash.
    pub url: String,
    requests: Arc<Mutex<Vec<Request>>>,
}

impl Server {
    pub fn start(answer: impl Fn(&Request) -> Reply + Send + Sync + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let server = Self { url: format!("http://{}", listener.local_addr().unwrap()), requests: Arc::default() };
        let requests = server.requests.clone();
        let answer = Arc::new(move |request: &Request| {
            requests.lock().unwrap().push(request.clone());
            answer(request)
        });
        thread::spawn(move || {
            for connection in listener.incoming().flatten() {
                let answer = answer.clone();
                thread::spawn(move || serve(connection, &*answer));
            }
        });
        server
    }

    /// The requests since the last call.
    pub fn take_requests(&self) -> Vec<Request> {
        std::mem::take(&mut self.requests.lock().unwrap())
    }
}

fn serve(mut connection: TcpStream, answer: &dyn Fn(&Request) -> Reply) -> io::Result<()> {
    connection.set_nodelay(true)?;
    let reply = answer(&read_request(BufReader::new(&connection))?);
    let headers: String = reply.headers.iter().map(|(name, value)| format!("{name}: {value}\r\n")).collect();
    connection.write_all(format!("HTTP/1.1 {} -\r\nConnection: close\r\n{headers}\r\n", reply.status).as_bytes())?;
    (reply.send_body)(&mut connection)
}

fn read_request(mut connection: impl BufRead) -> io::Result<Request> {
    let mut head = Vec::new();
    while !head.ends_with(b"\r\n\r\n") {
        if connection.read_until(b'\n', &mut head)? == 0 {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
    }
    let mut headers = [httparse::EMPTY_HEADER; 64];
    let mut parsed = httparse::Request::new(&mut headers);
    parsed.parse(&head).map_err(io::Error::other)?;
    let text = |header: &httparse::Header| (header.name.to_lowercase(), String::from_utf8_lossy(header.value).into());
    let headers: BTreeMap<String, String> = parsed.headers.iter().map(text).collect();
    let mut body = Vec::new();
    connection
        .take(headers.get("content-length").map_or(0, |length| length.parse().unwrap()))
        .read_to_end(&mut body)?;
    Ok(Request { method: parsed.method.unwrap().into(), path: parsed.path.unwrap().into(), headers, body })
}
