//! The part of Perfetto's schema that tracereel reads and writes, under Perfetto's own names.
//!
//! Strings are bytes, since producers do not always write valid UTF-8. Repeated numbers are not
//! packed, since Perfetto ignores packed flow ids.

#![allow(missing_docs, reason = "Perfetto's schema documents each field")]

/// Defines messages, and lists their fields so that a test can check them against Perfetto's schema.
macro_rules! messages {
    ($($message:ident { $($field:ident: $type:ty = $tag:literal ($($how:tt)*),)* })*) => {
        $(#[derive(Clone, PartialEq, prost::Message)]
        pub struct $message {
            $(#[prost($($how)*, tag = $tag)] pub $field: $type,)*
        })*

        /// The message, name, number and encoding of every field.
        pub const FIELDS: &[(&str, &str, u32, &str)] =
            &[$($((stringify!($message), stringify!($field), $tag, stringify!($($how)*)),)*)*];

        /// The message, number and Rust type of every field.
        pub(crate) const FIELD_TYPES: &[(&str, u32, &str)] =
            &[$($((stringify!($message), $tag, stringify!($type)),)*)*];
    };
}

messages! {
    TracePacket {
        chrome_events: Option<ChromeEventBundle> = 5 (message, optional),
        clock_snapshot: Option<ClockSnapshot> = 6 (message, optional),
        timestamp: Option<u64> = 8 (uint64, optional),
        trusted_packet_sequence_id: Option<u32> = 10 (uint32, optional),
        track_event: Option<TrackEvent> = 11 (message, optional),
        interned_data: Option<InternedData> = 12 (message, optional),
        sequence_flags: Option<u32> = 13 (uint32, optional),
        incremental_state_cleared: Option<bool> = 41 (bool, optional),
        previous_packet_dropped: Option<bool> = 42 (bool, optional),
        process_descriptor: Option<ProcessDescriptor> = 43 (message, optional),
        thread_descriptor: Option<ThreadDescriptor> = 44 (message, optional),
        compressed_packets: Option<Vec<u8>> = 50 (bytes, optional),
        timestamp_clock_id: Option<u32> = 58 (uint32, optional),
        trace_packet_defaults: Option<TracePacketDefaults> = 59 (message, optional),
        track_descriptor: Option<TrackDescriptor> = 60 (message, optional),
    }
    TracePacketDefaults {
        track_event_defaults: Option<TrackEventDefaults> = 11 (message, optional),
        timestamp_clock_id: Option<u32> = 58 (uint32, optional),
    }
    TrackEventDefaults {
        track_uuid: Option<u64> = 11 (uint64, optional),
        extra_counter_track_uuids: Vec<u64> = 31 (uint64, repeated, packed = "false"),
        extra_double_counter_track_uuids: Vec<u64> = 45 (uint64, repeated, packed = "false"),
    }
    ClockSnapshot {
        clocks: Vec<Clock> = 1 (message, repeated),
        primary_trace_clock: Option<u32> = 2 (uint32, optional),
    }
    Clock {
        clock_id: Option<u32> = 1 (uint32, optional),
        timestamp: Option<u64> = 2 (uint64, optional),
        is_incremental: Option<bool> = 3 (bool, optional),
        unit_multiplier_ns: Option<u64> = 4 (uint64, optional),
    }
    TrackEvent {
        timestamp_delta_us: Option<i64> = 1 (int64, optional),
        thread_time_delta_us: Option<i64> = 2 (int64, optional),
        category_iids: Vec<u64> = 3 (uint64, repeated, packed = "false"),
        debug_annotations: Vec<DebugAnnotation> = 4 (message, repeated),
        legacy_event: Option<LegacyEvent> = 6 (message, optional),
        r#type: Option<i32> = 9 (int32, optional),
        name_iid: Option<u64> = 10 (uint64, optional),
        track_uuid: Option<u64> = 11 (uint64, optional),
        extra_counter_values: Vec<i64> = 12 (int64, repeated, packed = "false"),
        timestamp_absolute_us: Option<i64> = 16 (int64, optional),
        thread_time_absolute_us: Option<i64> = 17 (int64, optional),
        categories: Vec<Vec<u8>> = 22 (bytes, repeated),
        name: Option<Vec<u8>> = 23 (bytes, optional),
        counter_value: Option<i64> = 30 (int64, optional),
        extra_counter_track_uuids: Vec<u64> = 31 (uint64, repeated, packed = "false"),
        flow_ids_old: Vec<u64> = 36 (uint64, repeated, packed = "false"),
        terminating_flow_ids_old: Vec<u64> = 42 (uint64, repeated, packed = "false"),
        double_counter_value: Option<f64> = 44 (double, optional),
        extra_double_counter_track_uuids: Vec<u64> = 45 (uint64, repeated, packed = "false"),
        extra_double_counter_values: Vec<f64> = 46 (double, repeated, packed = "false"),
        flow_ids: Vec<u64> = 47 (fixed64, repeated, packed = "false"),
        terminating_flow_ids: Vec<u64> = 48 (fixed64, repeated, packed = "false"),
    }
    LegacyEvent {
        name_iid: Option<u64> = 1 (uint64, optional),
        phase: Option<i32> = 2 (int32, optional),
        duration_us: Option<i64> = 3 (int64, optional),
        thread_duration_us: Option<i64> = 4 (int64, optional),
        unscoped_id: Option<u64> = 6 (uint64, optional),
        id_scope: Option<Vec<u8>> = 7 (bytes, optional),
        bind_id: Option<u64> = 8 (uint64, optional),
        local_id: Option<u64> = 10 (uint64, optional),
        global_id: Option<u64> = 11 (uint64, optional),
        bind_to_enclosing: Option<bool> = 12 (bool, optional),
        flow_direction: Option<i32> = 13 (int32, optional),
        instant_event_scope: Option<i32> = 14 (int32, optional),
        pid_override: Option<i32> = 18 (int32, optional),
        tid_override: Option<i32> = 19 (int32, optional),
    }
    DebugAnnotation {
        name_iid: Option<u64> = 1 (uint64, optional),
        bool_value: Option<bool> = 2 (bool, optional),
        uint_value: Option<u64> = 3 (uint64, optional),
        int_value: Option<i64> = 4 (int64, optional),
        double_value: Option<f64> = 5 (double, optional),
        string_value: Option<Vec<u8>> = 6 (bytes, optional),
        pointer_value: Option<u64> = 7 (uint64, optional),
        nested_value: Option<NestedValue> = 8 (message, optional),
        legacy_json_value: Option<Vec<u8>> = 9 (bytes, optional),
        name: Option<Vec<u8>> = 10 (bytes, optional),
        dict_entries: Vec<DebugAnnotation> = 11 (message, repeated),
        array_values: Vec<DebugAnnotation> = 12 (message, repeated),
        string_value_iid: Option<u64> = 17 (uint64, optional),
    }
    NestedValue {
        nested_type: Option<i32> = 1 (int32, optional),
        dict_keys: Vec<Vec<u8>> = 2 (bytes, repeated),
        dict_values: Vec<NestedValue> = 3 (message, repeated),
        array_values: Vec<NestedValue> = 4 (message, repeated),
        int_value: Option<i64> = 5 (int64, optional),
        double_value: Option<f64> = 6 (double, optional),
        bool_value: Option<bool> = 7 (bool, optional),
        string_value: Option<Vec<u8>> = 8 (bytes, optional),
    }
    InternedData {
        event_categories: Vec<InternedString> = 1 (message, repeated),
        event_names: Vec<InternedString> = 2 (message, repeated),
        debug_annotation_names: Vec<InternedString> = 3 (message, repeated),
        debug_annotation_string_values: Vec<InternedString> = 29 (message, repeated),
    }
    InternedString {
        iid: Option<u64> = 1 (uint64, optional),
        str: Option<Vec<u8>> = 2 (bytes, optional),
    }
    TrackDescriptor {
        uuid: Option<u64> = 1 (uint64, optional),
        name: Option<Vec<u8>> = 2 (bytes, optional),
        process: Option<ProcessDescriptor> = 3 (message, optional),
        thread: Option<ThreadDescriptor> = 4 (message, optional),
        parent_uuid: Option<u64> = 5 (uint64, optional),
        counter: Option<CounterDescriptor> = 8 (message, optional),
        static_name: Option<Vec<u8>> = 10 (bytes, optional),
        child_ordering: Option<i32> = 11 (int32, optional),
        sibling_order_rank: Option<i32> = 12 (int32, optional),
        atrace_name: Option<Vec<u8>> = 13 (bytes, optional),
    }
    ProcessDescriptor {
        pid: Option<i32> = 1 (int32, optional),
        legacy_sort_index: Option<i32> = 3 (int32, optional),
        process_name: Option<Vec<u8>> = 6 (bytes, optional),
        process_labels: Vec<Vec<u8>> = 8 (bytes, repeated),
    }
    ThreadDescriptor {
        pid: Option<i32> = 1 (int32, optional),
        tid: Option<i64> = 2 (int64, optional),
        legacy_sort_index: Option<i32> = 3 (int32, optional),
        thread_name: Option<Vec<u8>> = 5 (bytes, optional),
        reference_timestamp_us: Option<i64> = 6 (int64, optional),
        reference_thread_time_us: Option<i64> = 7 (int64, optional),
    }
    CounterDescriptor {
        r#type: Option<i32> = 1 (int32, optional),
        unit_multiplier: Option<i64> = 4 (int64, optional),
        is_incremental: Option<bool> = 5 (bool, optional),
    }
    ChromeEventBundle {
        metadata: Vec<ChromeMetadata> = 2 (message, repeated),
    }
    ChromeMetadata {
        name: Option<Vec<u8>> = 1 (bytes, optional),
        string_value: Option<Vec<u8>> = 2 (bytes, optional),
        bool_value: Option<bool> = 3 (bool, optional),
        int_value: Option<i64> = 4 (int64, optional),
        json_value: Option<Vec<u8>> = 5 (bytes, optional),
    }
}

/// Field numbers for the hot paths, which do without the structs.
pub mod field {
    pub const PACKET: u32 = 1;
    pub const TIMESTAMP: u32 = 8;
    pub const TRUSTED_UID: u32 = 3;
    pub const TRACK_DESCRIPTOR: u32 = 60;
    pub const SEQUENCE_ID: u32 = 10;
    pub const TRACK_EVENT: u32 = 11;
    pub const SEQUENCE_FLAGS: u32 = 13;
    pub const COMPRESSED_PACKETS: u32 = 50;
    pub const ZSTD_COMPRESSED_PACKETS: u32 = 133;

    pub const CATEGORY_IIDS: u32 = 3;
    pub const DEBUG_ANNOTATIONS: u32 = 4;
    pub const TYPE: u32 = 9;
    pub const LEGACY_EVENT: u32 = 6;
    pub const CATEGORIES: u32 = 22;
    pub const NAME: u32 = 23;
    pub const NAME_IID: u32 = 10;
    pub const TRACK_UUID: u32 = 11;
    pub const COUNTER_VALUE: u32 = 30;
    pub const DOUBLE_COUNTER_VALUE: u32 = 44;
    pub const FLOW_IDS: u32 = 47;
    pub const TERMINATING_FLOW_IDS: u32 = 48;

    pub const ANNOTATION_NAME_IID: u32 = 1;
    pub const ANNOTATION_NAME: u32 = 10;
    pub const BOOL_VALUE: u32 = 2;
    pub const UINT_VALUE: u32 = 3;
    pub const INT_VALUE: u32 = 4;
    pub const DOUBLE_VALUE: u32 = 5;
    pub const STRING_VALUE: u32 = 6;
    pub const POINTER_VALUE: u32 = 7;
    pub const LEGACY_JSON_VALUE: u32 = 9;
    pub const DICT_ENTRIES: u32 = 11;
    pub const ARRAY_VALUES: u32 = 12;
    pub const STRING_VALUE_IID: u32 = 17;
}

pub const TYPE_SLICE_BEGIN: i32 = 1;
pub const TYPE_SLICE_END: i32 = 2;
pub const TYPE_INSTANT: i32 = 3;
pub const TYPE_COUNTER: i32 = 4;
pub const STATE_CLEARED: u32 = 1;
pub const NEEDS_STATE: u32 = 2;
pub const CLOCK_BOOTTIME: u32 = 6;
/// Clocks with these ids belong to one sequence.
pub const SEQUENCE_CLOCKS: std::ops::Range<u32> = 64..128;
pub const COUNTER_THREAD_TIME: i32 = 1;
pub const ORDER_EXPLICIT: i32 = 3;
