//! Hands one trace to the Perfetto UI.

use std::fs::File;
use std::io::{self, Seek};
use std::path::Path;

use tiny_http::{Header, Method, Request, Response, Server};
use tracereel_model::{Error, Notes, Result};
use tracereel_reader::Capture;

use crate::input::restore::restore;
use crate::input::{Input, InputFormat};
use crate::job::Job;
use crate::output::{Encoding, encode};

/// The only local address that the public UI's content policy lets it read.
const ADDRESS: &str = "127.0.0.1:9001";

const NO_CONTENT: u16 = 204;
const NOT_FOUND: u16 = 404;

/// A trace that is ready to be fetched once, by one origin, under a path that cannot be guessed.
pub struct Viewing {
    server: Server,
    trace: File,
    path: String,
    origin: String,
    /// The address that opens the trace in the UI.
    pub link: String,
    /// What was repaired, and what the conversion could not carry.
    pub notes: Notes,
}

impl Viewing {
    /// Converts any trace for the Perfetto UI at the URL `ui`, and starts listening.
    pub fn new(input: &Path, ui: &str, job: &Job) -> Result<Self> {
        let origin = origin_of(ui)?;
        let opened = Input::open(input, job)?;
        let server = Server::http(ADDRESS).map_err(|error| {
            let remedy = "stop the trace processor or other `tracereel open` that is using it";
            Error::invalid(format!("cannot listen on {ADDRESS} ({error}); {remedy}"))
        })?;
        let mut trace = tempfile::tempfile()?;
        let notes = write_as_perfetto(opened, &mut trace).map_err(|error| error.in_file(input))?;
        let mut secret = [0; size_of::<u128>()];
        getrandom::fill(&mut secret).map_err(|error| Error::invalid(error.to_string()))?;
        let path = format!("/{:032x}/trace.pftrace", u128::from_le_bytes(secret));
        let page = ui.split('#').next().unwrap_or(ui).trim_end_matches('/');
        let link = format!("{page}/#!/?url=http://{ADDRESS}{path}");
        Ok(Self {
            server,
            trace,
            path,
            origin,
            link,
            notes,
        })
    }

    /// Answers requests until the UI has fetched the trace.
    pub fn serve(mut self) -> Result<()> {
        // A failure to answer means that the asker has gone, and the UI may yet come.
        loop {
            let request = self.server.recv()?;
            let is_allowed = self.allows(&request);
            match request.method() {
                Method::Get if is_allowed => {
                    self.trace.rewind()?;
                    let file = Response::from_file(self.trace.try_clone()?);
                    if self
                        .answer(request, file.with_chunked_threshold(usize::MAX))
                        .is_ok()
                    {
                        return Ok(());
                    }
                }
                // Browsers ask before a public page may read a local address.
                Method::Options if is_allowed => {
                    _ = self.answer(request, Response::empty(NO_CONTENT));
                }
                _ => _ = request.respond(Response::empty(NOT_FOUND)),
            }
        }
    }

    fn allows(&self, request: &Request) -> bool {
        let header = |name: &'static str| {
            let found = request
                .headers()
                .iter()
                .find(|header| header.field.equiv(name))?;
            Some(found.value.as_str())
        };
        request.url() == self.path
            && header("Origin") == Some(&self.origin)
            && header("Host") == Some(ADDRESS)
    }

    fn answer(&self, request: Request, mut response: Response<impl io::Read>) -> io::Result<()> {
        let headers = [
            ("Access-Control-Allow-Origin", &*self.origin),
            ("Access-Control-Allow-Private-Network", "true"),
            ("Cache-Control", "no-store"),
        ];
        for (name, value) in headers {
            if let Ok(header) = Header::from_bytes(name, value) {
                response.add_header(header);
            }
        }
        request.respond(response)
    }
}

/// The origin that a browser states for the page at `url`.
fn origin_of(url: &str) -> Result<String> {
    let (scheme, rest, usual_port) = match url.split_once("://") {
        Some((scheme @ "http", rest)) => (scheme, rest, ":80"),
        Some((scheme @ "https", rest)) => (scheme, rest, ":443"),
        _ => {
            return Err(Error::invalid(
                "the UI's address must start with http:// or https://",
            ));
        }
    };
    let host = rest
        .split(['/', '?', '#'])
        .next()
        .unwrap_or(rest)
        .to_ascii_lowercase();
    Ok(format!(
        "{scheme}://{}",
        host.strip_suffix(usual_port).unwrap_or(&host)
    ))
}

/// A Perfetto trace is passed on whole, since it has more in it than the events that a conversion would carry.
fn write_as_perfetto(input: Input, output: &mut File) -> Result<Notes> {
    let holds_perfetto = |capture: Capture| {
        capture.summary().original.as_deref() == Some(tracereel_perfetto::FORMAT)
    };
    if input.mapped()?.is_some_and(holds_perfetto) {
        restore(&mut *input.stored()?, output)?;
    } else if input.format() == InputFormat::Perfetto {
        io::copy(&mut input.into_bytes(), output)?;
    } else {
        return encode(
            &mut *input.source()?,
            Encoding::Perfetto,
            output,
            &std::env::temp_dir(),
        );
    }
    Ok(Notes::default())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_origin_is_spelt_as_a_browser_spells_it() {
        assert_eq!(
            origin_of("https://UI.example:443/v1/#x").unwrap(),
            "https://ui.example"
        );
        assert_eq!(
            origin_of("http://localhost:443").unwrap(),
            "http://localhost:443"
        );
        assert!(origin_of("file:///ui").is_err());
    }
}
