//! Sites for tests.

use tracereel_model::{Field, Holds, Kind, Layout, Packer, SiteRecord, Tables, Track, keys};

/// Tables of one span on thread 7 of process 2, whose arguments are given as JSON.
pub fn tables_of(category: &str, name: &str, args: &str) -> Tables {
    let mut parsed = Packer::default();
    tracereel_json::parse(format!("{args} ").as_bytes(), &mut parsed).unwrap();
    let mut tables = Tables::default();
    let pool = &mut tables.pool;
    let record = SiteRecord {
        kind: Kind::SPAN,
        name: pool.push(name.into()),
        category: pool.push(category.into()),
        track: Track {
            process: pool.push(2.into()),
            thread: pool.push(7.into()),
        },
        ..SiteRecord::default()
    };
    let field = Field {
        key: pool.push(keys::ARGS.into()),
        depth: 0,
        holds: Holds::Constant,
    };
    let constants = [pool.push_packed(&parsed)];
    tables.layouts.extend(Layout::new(true, true, vec![field]));
    crate::add_site(&mut tables, record, &constants);
    tables
}
