//! Hands one trace to the Perfetto UI.

use std::fs::File;
use std::io::Seek;
use std::path::Path;

use tiny_http::{Header, Method, Request, Response, Server};
use tracereel_model::{Error, Notes, Result};

use crate::convert::{Encoding, encode};
use crate::{Input, InputFormat, Job};

/// The only local address that the public UI's content policy lets it read.
const ADDRESS: &str = "127.0.0.1:9001";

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
        let (scheme, rest) =
            ui.split_once("://")
                .filter(|(scheme, _)| matches!(*scheme, "http" | "https"))
                .ok_or_else(|| Error::invalid("the UI's address must start with http:// or https://"))?;
        let host = rest.split(['/', '?', '#']).next().unwrap_or(rest).to_ascii_lowercase();
        let origin = format!(
            "{scheme}://{}",
            host.strip_suffix(if scheme == "http" { ":80" } else { ":443" }).unwrap_or(&host)
        );
        let opened = Input::open(input, job)?;
        let server = Server::http(ADDRESS).map_err(|error| {
            Error::invalid(format!("cannot listen on {ADDRESS} ({error}); stop the trace processor or other `tracereel open` that is using it"))
        })?;
        let (mut trace, mut notes) = (tempfile::tempfile()?, Notes::default());
        // A Perfetto trace has more in it than the events that a conversion would carry.
        if opened
            .mapped()?
            .is_some_and(|capture| capture.summary().original.as_deref() == Some(tracereel_perfetto::FORMAT))
        {
            crate::unpack::restore(&mut *opened.source()?, &mut trace)?;
        } else if opened.format() == InputFormat::Perfetto {
            std::io::copy(&mut opened.into_bytes(), &mut trace)
                .map_err(|error| Error::from(error).in_file(input))?;
        } else {
            notes = encode(&mut *opened.source()?, Encoding::Perfetto, &mut trace, &std::env::temp_dir())?;
        }
        let mut secret = [0; 16];
        getrandom::fill(&mut secret).map_err(|error| Error::invalid(error.to_string()))?;
        let path = format!("/{:032x}/trace.pftrace", u128::from_le_bytes(secret));
        let link = format!(
            "{}/#!/?url=http://{ADDRESS}{path}",
            ui.split('#').next().unwrap_or(ui).trim_end_matches('/')
        );
        Ok(Self { server, trace, path, origin, link, notes })
    }

    /// Answers requests until the UI has fetched the trace.
    pub fn serve(mut self) -> Result<()> {
        loop {
            let request = self.server.recv()?;
            let header = |name: &'static str| {
                request
                    .headers()
                    .iter()
                    .find(|header| header.field.equiv(name))
                    .map(|header| header.value.as_str())
            };
            let is_allowed = request.url() == self.path
                && header("Origin") == Some(&self.origin)
                && header("Host") == Some(ADDRESS);
            match request.method() {
                Method::Get if is_allowed => {
                    self.trace.rewind()?;
                    if self
                        .allow(
                            request,
                            Response::from_file(self.trace.try_clone()?).with_chunked_threshold(usize::MAX),
                        )
                        .is_ok()
                    {
                        return Ok(());
                    }
                }
                // Browsers ask before a public page may read a local address.
                Method::Options if is_allowed => _ = self.allow(request, Response::empty(204)),
                _ => _ = request.respond(Response::empty(404)),
            }
        }
    }

    fn allow(&self, request: Request, response: Response<impl std::io::Read>) -> std::io::Result<()> {
        let headers = [
            ("Access-Control-Allow-Origin", &*self.origin),
            ("Access-Control-Allow-Private-Network", "true"),
            ("Cache-Control", "no-store"),
        ];
        request.respond(
            headers
                .into_iter()
                .filter_map(|(name, value)| Header::from_bytes(name, value).ok())
                .fold(response, Response::with_header),
        )
    }
}
