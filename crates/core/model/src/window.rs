//! Runs of a batch's events that are small enough to write out in full.
//!
//! A batch holds a string once however many sites share it, and a site once however many events do.
//! A sink that copies them must not do so for a whole batch at once.

use std::ops::Range;

use crate::{Contents, Result, Site};

/// A window ends once its copies come to this size.
const WINDOW_BYTES: usize = 48 << 20;

/// How often a sink holds a copy of a site's names and values.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Copies {
    /// Once, as a template does.
    PerSite,
    /// For each of its events, as a table's rows do.
    PerEvent,
}

/// A run of a batch's events.
#[derive(Clone, Debug)]
pub struct Window {
    /// Their rows.
    pub rows: Range<usize>,
    /// For each site of the batch its expanded size, if any of these events has it.
    site_bytes: Vec<Option<u32>>,
}

impl Window {
    /// Every site of `batch` in order, with `None` for those that these events do not use.
    pub fn sites<'a>(&self, batch: &'a Contents) -> impl Iterator<Item = Option<Site<'a>>> {
        batch
            .sites()
            .zip(&self.site_bytes)
            .map(|(site, bytes)| bytes.map(|_| site))
    }
}

impl Contents {
    /// The window that starts at `first_row`. It is empty only if no event is left.
    ///
    /// # Errors
    /// Fails if one event alone is past the limit of [`Site::expanded_bytes`].
    pub fn window(&self, first_row: usize, copies: Copies) -> Result<Window> {
        let mut window = Window {
            rows: first_row..first_row,
            site_bytes: vec![None; self.tables.sites.len()],
        };
        let mut total = 0;
        for &site in &self.rows.sites[first_row..] {
            if total >= WINDOW_BYTES {
                break;
            }
            match window.site_bytes[site as usize] {
                Some(_) if copies == Copies::PerSite => {}
                Some(bytes) => total += bytes as usize,
                None => {
                    let bytes = self.tables.site(site as usize).expanded_bytes()?;
                    window.site_bytes[site as usize] = Some(bytes as u32);
                    total += bytes;
                }
            }
            window.rows.end += 1;
        }
        Ok(window)
    }

    /// Gives `take` each [`window`](Self::window) in turn.
    pub fn for_each_window(
        &self,
        copies: Copies,
        mut take: impl FnMut(&Window) -> Result<()>,
    ) -> Result<()> {
        let mut row = 0;
        while row < self.len() {
            let window = self.window(row, copies)?;
            take(&window)?;
            row = window.rows.end;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Layout, SiteRecord};

    /// The lengths of the windows over events of these sites, which all have one long name.
    fn window_lengths(sites: &[u32], copies: Copies) -> Vec<usize> {
        let mut contents = Contents::default();
        let name = contents
            .tables
            .pool
            .push("x".repeat(WINDOW_BYTES / 3).as_str().into());
        contents
            .tables
            .layouts
            .extend(Layout::new(true, false, Vec::new()));
        contents.tables.sites = vec![
            SiteRecord {
                name,
                ..SiteRecord::default()
            };
            sites.len()
        ];
        for &site in sites {
            contents.rows.end_row(site, 0, 0);
        }
        let mut lengths = Vec::new();
        let note_length = |window: &Window| {
            lengths.push(window.rows.len());
            Ok(())
        };
        contents.for_each_window(copies, note_length).unwrap();
        lengths
    }

    #[test]
    fn a_shared_string_counts_for_each_copy_that_is_made_of_it() {
        let sites = [0, 0, 0, 1, 2, 0, 3];
        assert_eq!(window_lengths(&sites, Copies::PerSite), [5, 2]);
        assert_eq!(window_lengths(&sites, Copies::PerEvent), [3, 3, 1]);
    }
}
