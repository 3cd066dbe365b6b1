//! Finds the function that each OpenMP call is about, and what the runtime leaves unreported.

use std::collections::BTreeMap;
use std::sync::Arc;

use foldhash::HashMap;
use tracereel_model::Notes;
use tracereel_model::ompt::{Callback, SetResult};
use tracereel_shims::callbacks::{
    IMPLICIT_TASK, PARALLEL_BEGIN, PARALLEL_END, SCOPE_BEGIN, Signature, TASK_CREATE,
    TASK_SCHEDULE, Type, is_last_status, position,
};
use tracereel_shims::wire::WireRecord;

use super::symbols::Symbols;

#[derive(Default)]
pub struct OpenMpState {
    pub symbols: Symbols,
    /// The function in which each running region was created.
    region_functions: HashMap<u64, Arc<str>>,
    /// The function in which each running task was created.
    task_functions: HashMap<u64, Arc<str>>,
    /// For each thread, the functions of the regions that it is in. They name code that has no
    /// name.
    enclosing_functions: HashMap<u32, Vec<Option<Arc<str>>>>,
}

impl OpenMpState {
    /// Takes in a thread's call, and tells the function that it is about, if that is known.
    pub fn take(
        &mut self,
        thread: u32,
        signature: &Signature,
        record: WireRecord<'_>,
    ) -> Option<Arc<str>> {
        let enclosing = self.enclosing_functions.entry(thread).or_default();
        let mut function = None;
        if let Some(code) = signature.position_of(Type::Code) {
            let own = self.symbols.function_at(record.get(code));
            function = own.or_else(|| enclosing.last()?.clone());
        }
        match (signature.id, record.parameters()) {
            (PARALLEL_BEGIN, _) => {
                let region = record.get(position::PARALLEL_BEGIN_PARALLEL);
                self.region_functions.insert(region, function.clone()?);
            }
            (PARALLEL_END, _) => {
                let region = record.get(position::PARALLEL_END_PARALLEL);
                self.region_functions.remove(&region);
            }
            (IMPLICIT_TASK, &[SCOPE_BEGIN, region, ..]) => {
                function = self.region_functions.get(&region).cloned();
                enclosing.push(function.clone());
            }
            (IMPLICIT_TASK, _) => {
                enclosing.pop();
            }
            (TASK_CREATE, _) => {
                let task = record.get(position::TASK_CREATE_TASK);
                self.task_functions.insert(task, function.clone()?);
            }
            (TASK_SCHEDULE, &[prior, status, next]) => {
                if is_last_status(status) {
                    self.task_functions.remove(&prior);
                }
                function = self.task_functions.get(&next).cloned();
            }
            _ => {}
        }
        function
    }
}

/// Says which callbacks the runtime does not always make, given the call that initialized it.
pub fn remark_on_gaps(signature: &Signature, initialize: WireRecord<'_>, notes: &mut Notes) {
    let repeated = initialize.parameters().get(signature.parameters.len()..);
    let (promises, _) = repeated.unwrap_or_default().as_chunks();
    let mut gaps: BTreeMap<SetResult, Vec<String>> = BTreeMap::new();
    for &[callback, result] in promises {
        let result = SetResult(result as i32);
        if result != SetResult::ALWAYS {
            let name = Callback(callback as i32).to_string();
            gaps.entry(result).or_default().push(name);
        }
    }
    for (result, callbacks) in gaps {
        let gap = if result < SetResult::SOMETIMES {
            "cannot report"
        } else {
            "does not always report"
        };
        let callbacks = callbacks.join(", ");
        notes.remark(&format!("the OpenMP runtime {gap} ({result}): {callbacks}"));
    }
}
