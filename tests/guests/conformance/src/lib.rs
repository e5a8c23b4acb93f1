//! What the official conformance suite expects a server to offer. The suite fixes the names.

mod forms;
mod media;
mod notices;
mod prompts;
mod questions;
mod resources;
mod results;
mod schemas;
mod tasks;

corral_sdk::plugin! {
    tools = [
        forms::test_elicitation,
        forms::test_elicitation_sep1034_defaults,
        forms::test_elicitation_sep1330_enums,
        notices::test_logging_tool,
        notices::test_tool_with_logging,
        notices::test_tool_with_progress,
        notices::test_trigger_prompt_change,
        notices::test_trigger_tool_change,
        questions::test_input_required_result_capabilities,
        questions::test_input_required_result_elicitation,
        questions::test_input_required_result_list_roots,
        questions::test_input_required_result_multi_round,
        questions::test_input_required_result_multiple_inputs,
        questions::test_input_required_result_request_state,
        questions::test_input_required_result_sampling,
        questions::test_input_required_result_tampered_state,
        questions::test_missing_capability,
        questions::test_sampling,
        questions::test_streaming_elicitation,
        results::test_audio_content,
        results::test_embedded_resource,
        results::test_error_handling,
        results::test_image_content,
        results::test_multiple_content_types,
        results::test_reconnection,
        results::test_simple_text,
        schemas::json_schema_2020_12_tool,
        schemas::route,
        tasks::confirm_delete,
        tasks::failing_job,
        tasks::greet,
        tasks::multi_input,
        tasks::protocol_error_job,
        tasks::slow_compute,
        tasks::test_tool_with_task,
    ],
    resources = [resources::text, resources::binary, resources::watched, resources::record],
    prompts = [
        prompts::test_input_required_result_prompt,
        prompts::test_prompt_with_arguments,
        prompts::test_prompt_with_embedded_resource,
        prompts::test_prompt_with_image,
        prompts::test_simple_prompt,
    ],
    completions = [prompts::words],
    dynamic = (),
}
