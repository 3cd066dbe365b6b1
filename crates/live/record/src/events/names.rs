//! The names of the events that stand for calls.

use tracereel_model::{Kind, Symbol};
use tracereel_shims::callbacks::{
    BEGIN_DEEP_COPY, PARALLEL_BEGIN, REDUCTION, SYNC_REGION, SYNC_REGION_WAIT, TARGET,
    TARGET_DATA_OP, TARGET_DATA_OP_EMI, TARGET_EMI, TASK_SCHEDULE, Type, WORK, position,
};

use super::call_event::CallEvent;

pub fn name_of(event: &CallEvent<'_>) -> String {
    match &event.row.context.label {
        Some(section) if event.signature.is_kokkos() => section.to_string(),
        Some(function) => format!("{} in {function}", name_of_call(event)),
        None => name_of_call(event),
    }
}

fn name_of_call(event: &CallEvent<'_>) -> String {
    let signature = event.signature;
    if let Some(index) = signature.position_of(Type::Name) {
        return event.call.lossy_text(index);
    }
    if let Some(kind) = construct_kind(event) {
        return match signature.id {
            SYNC_REGION_WAIT => format!("{kind} wait"),
            // The kinds of these say it all, as `loop` and `taskwait` do.
            WORK | SYNC_REGION | REDUCTION | TARGET | TARGET_EMI | TARGET_DATA_OP
            | TARGET_DATA_OP_EMI => kind.to_owned(),
            _ => format!("{} {kind}", signature.name),
        };
    }
    match signature.id {
        BEGIN_DEEP_COPY => {
            let destination = event.call.lossy_text(position::COPY_DESTINATION);
            let source = event.call.lossy_text(position::COPY_SOURCE);
            format!("{destination} <- {source}")
        }
        PARALLEL_BEGIN => "parallel".to_owned(),
        TASK_SCHEDULE if event.row.kind != Kind::INSTANT => "task".to_owned(),
        _ => signature.name.trim_end_matches("_emi").to_owned(),
    }
}

/// The name of the call's parameter `kind`, if it has one and the value is known.
fn construct_kind(event: &CallEvent<'_>) -> Option<&'static str> {
    let index = event.signature.position_of_key("kind")?;
    let Type::Enum(vocabulary) = event.signature.type_at(index)? else {
        return None;
    };
    let value = *event.call.parameters().get(index)? as i32;
    Symbol { vocabulary, value }.name()
}
