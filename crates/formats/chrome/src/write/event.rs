//! The template from which the events of one site are printed.

use tracereel_json::{Hole, TemplateBuilder, print_text};
use tracereel_model::{Kind, Site, Value};

/// An event's object while its members are being added.
struct EventObject<'a> {
    templates: &'a mut TemplateBuilder,
    /// What goes before the next key.
    separator: &'static [u8],
    /// The keys that the site itself has filled, and that no field may repeat.
    taken: Vec<&'static str>,
}

impl EventObject<'_> {
    fn add_key(&mut self, key: &str) {
        let text = self.templates.text();
        text.extend_from_slice(self.separator);
        print_text(text, key);
        text.push(b':');
        self.separator = b",";
    }

    fn add_identity(&mut self, key: &'static str, value: Option<Value<'_>>) {
        if let Some(value) = value {
            self.add_key(key);
            self.templates.value(value);
            self.taken.push(key);
        }
    }

    fn add_time(&mut self, key: &'static str, hole: Hole) {
        self.add_key(key);
        self.templates.hole(hole);
        self.taken.push(key);
    }
}

/// Adds the text of a site's events, each after a comma and on a line of its own.
pub fn add_template(templates: &mut TemplateBuilder, site: Site<'_>) {
    /// Phase, category, name, process, thread, start and duration.
    const OWN_KEYS: usize = 7;
    let mut object = EventObject {
        templates,
        separator: b",\n{",
        taken: Vec::with_capacity(OWN_KEYS),
    };
    if site.kind() != Kind::NONE {
        let mut buffer = [0; 4];
        let phase = char::from(site.kind().0).encode_utf8(&mut buffer);
        object.add_identity("ph", Some(Value::Text(phase)));
    }
    let record = site.record();
    object.add_identity("cat", site.value(record.category));
    object.add_identity("name", site.value(record.name));
    object.add_identity("pid", site.value(record.track.process));
    object.add_identity("tid", site.value(record.track.thread));
    if site.layout().has_start {
        object.add_time("ts", Hole::Start);
    }
    if site.layout().has_duration {
        object.add_time("dur", Hole::Duration);
    }
    for (key, value) in site.fields() {
        if !object.taken.contains(&key) {
            object.add_key(key);
            object.templates.value(value);
        }
    }
    templates.text().push(b'}');
}
